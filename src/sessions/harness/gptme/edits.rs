//! What gptme's editing tools do to the text of a file.

use super::request::Request;
use crate::json::{Json, with_json};
use crate::sessions::event::{Change, Edit, Text};

const OPEN: &str = "<<<<<<< ORIGINAL\n";
const DIVIDER: &str = "=======\n";
const CLOSE: &str = ">>>>>>> UPDATED";

/// Returns the edits of a call. `paths` are the files that the call names.
pub fn of(request: &Request, arguments: Json<'_>, paths: &[String]) -> Vec<Edit> {
    let given = |key| Text::of(arguments.get(key)).or(request.body.clone());
    match (&*request.name, paths, &request.body) {
        ("save", [path], _) => edits_to(path, given("content").map(Change::Whole)),
        ("append", [path], _) => edits_to(path, given("content").map(Change::Append)),
        ("patch", [path], _) => match given("patch") {
            Some(patch) => edits_to(path, replacements(&patch.decode())),
            None => Vec::new(),
        },
        ("patch_many", _, Some(body)) => edits_in_block(&body.decode(), paths),
        ("patch_many", ..) => with_patches(arguments, |patches| {
            let edits = |entry: Json<'_>| {
                edits_to(&entry.get("path").text(), replacements(&entry.get("patch").text()))
            };
            patches.items().flat_map(edits).collect()
        }),
        _ => Vec::new(),
    }
}

/// Reads a `patch_many` block, which has either a section for each file or one replacement for
/// each of `paths`.
fn edits_in_block(body: &str, paths: &[String]) -> Vec<Edit> {
    if body.contains("=== PATH: ") {
        let sections = body.split("=== PATH: ").filter_map(|section| section.split_once(" ==="));
        sections.flat_map(|(path, patch)| edits_to(path, replacements(patch))).collect()
    } else {
        let pairs = paths.iter().zip(replacements(body));
        pairs.map(|(path, change)| Edit { path: path.clone(), change }).collect()
    }
}

fn edits_to(path: &str, changes: impl IntoIterator<Item = Change>) -> Vec<Edit> {
    changes.into_iter().map(|change| Edit { path: path.to_owned(), change }).collect()
}

/// Passes the `patches` argument to `read`. The list may come as JSON inside a string.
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
