//! What gptme's editing tools do to the text of a file.

use super::request::Request;
use crate::json::{Json, with_json};
use crate::sessions::event::{Change, Edit, Text};

const OPEN: &str = "<<<<<<< ORIGINAL\n";
const DIVIDER: &str = "=======\n";
const CLOSE: &str = ">>>>>>> UPDATED";

/// `paths` are the files that the call names.
pub fn of(request: &Request, arguments: Json<'_>, paths: &[String]) -> Vec<Edit> {
    let given = |key| Text::of(arguments.get(key)).or(request.body.clone());
    let on = |path: &str, changes: Vec<Change>| {
        Vec::from_iter(changes.into_iter().map(|change| Edit { path: path.to_owned(), change }))
    };
    match (&*request.name, paths, &request.body) {
        ("save", [path], _) => on(path, Vec::from_iter(given("content").map(Change::Whole))),
        ("append", [path], _) => on(path, Vec::from_iter(given("content").map(Change::Append))),
        ("patch", [path], _) => {
            on(path, given("patch").map_or_else(Vec::new, |text| replacements(&text.decode())))
        }
        ("patch_many", _, Some(body)) => match body.decode() {
            body if body.contains("=== PATH: ") => {
                let sections =
                    body.split("=== PATH: ").filter_map(|section| section.split_once(" ==="));
                sections.flat_map(|(path, patch)| on(path, replacements(patch))).collect()
            }
            body => paths
                .iter()
                .zip(replacements(&body))
                .flat_map(|(path, change)| on(path, vec![change]))
                .collect(),
        },
        ("patch_many", ..) => with_patches(arguments, |patches| {
            let edits =
                |it: Json<'_>| on(&it.get("path").text(), replacements(&it.get("patch").text()));
            patches.items().flat_map(edits).collect()
        }),
        _ => Vec::new(),
    }
}

/// The list may come as JSON inside a string.
pub fn with_patches<T>(arguments: Json<'_>, read: impl FnOnce(Json<'_>) -> T) -> T {
    let patches = arguments.get("patches");
    match patches.str() {
        Some(text) => with_json(&text, read),
        None => read(patches),
    }
}

fn replacements(patch: &str) -> Vec<Change> {
    let block = |block: &str| {
        let (old, new) = block.split_once(CLOSE)?.0.split_once(DIVIDER)?;
        let [old, new] = [old, new].map(|text| text.strip_suffix('\n').unwrap_or(text).into());
        Some(Change::Replace { old, new })
    };
    patch.split(OPEN).skip(1).filter_map(block).collect()
}
