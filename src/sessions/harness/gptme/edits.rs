//! What gptme's editing tools do to the text of a file.

use super::request::Request;
use crate::json::{Index, Json};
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
        ("patch_many", ..) => {
            let (mut index, text) = (Index::default(), arguments.get("patches").text());
            let patches = index.parse(&text).unwrap_or(arguments.get("patches")).items();
            patches
                .flat_map(|it| on(&it.get("path").text(), replacements(&it.get("patch").text())))
                .collect()
        }
        _ => Vec::new(),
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
