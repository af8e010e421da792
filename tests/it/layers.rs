//! The modules form layers, as `docs/contributing.md` draws them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use regex::Regex;

use crate::support::project_file;

/// Top first. A module may use those in later rows, and none in its own.
const LAYERS: &[&[&str]] = &[
    &["cli"],
    &["daemon"],
    &["rpc", "config"],
    &["report"],
    &["queries"],
    &["store", "judge", "launch", "exchange", "lessons"],
    &["ledger"],
    &["policy", "outcome", "runs"],
    &["repository", "sessions"],
    &["json"],
    &["util"],
    &["platform"],
];

/// Words that only the modules below these paths may have in their code.
const CONFINED: &[(&str, &[&str])] = &[
    (r"rustix::|sd_notify|listenfd|/proc/sys", &["platform"]),
    (
        r#""(SELECT|INSERT|UPDATE|DELETE|REPLACE) "#,
        &["store", "sessions/source/database", "sessions/harness/opencode/schema"],
    ),
    (r"git2::", &["repository", "cli/demo/project"]),
    (r"\bstore::|\bStore::", &["store", "queries", "daemon", "cli"]),
];

/// These decide, and so touch neither the world nor the clock.
const PURE: &[&str] = &[
    "ledger",
    "runs",
    "policy",
    "outcome",
    "queries",
    "report",
    "sessions/work",
    "sessions/assembly",
];
/// The one exception below those.
const ASKS_REPOSITORIES: &str = "outcome/tracker";
const IMPURE: &str = r"std::fs|std::env|std::process|Timestamp::now|Instant::now|(path|file|log)\.exists\(\)|Repository::open|History::open";

/// Each file's module path, such as `daemon/ingest/watch`, with its code less comments and tests.
fn modules() -> BTreeMap<String, String> {
    let root = project_file("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let sources = files.filter(|path| path.extension().is_some_and(|end| end == "rs"));
    let module = |path: std::path::PathBuf| {
        let name = path.strip_prefix(&root).unwrap().with_extension("").display().to_string();
        let text = fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code = code.filter(|line| !line.trim_start().starts_with("//"));
        (name.trim_end_matches("/mod").to_owned(), Vec::from_iter(code).join("\n"))
    };
    sources.map(module).filter(|(name, _)| !name.contains("tests")).collect()
}

fn is_below(module: &str, parent: &str) -> bool {
    module == parent || module.starts_with(&format!("{parent}/"))
}

/// The paths that a module names from `crate::` or `super::`, with one level of braces opened.
fn uses(module: &str, code: &str) -> BTreeSet<String> {
    let path = Regex::new(r"(?-u)\b(crate|super)\b(\)?(?:::\w+)*)(?:::\{([\w\s,:]*)\})?").unwrap();
    let mut used = BTreeSet::new();
    for found in path.captures_iter(code) {
        if &found[2] == ")" {
            continue;
        }
        let items = found.get(3).map_or("self", |items| items.as_str());
        for item in items.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let mut full: Vec<&str> = module.split('/').collect();
            for step in [&found[1], &found[2], item].into_iter().flat_map(|it| it.split("::")) {
                match step {
                    "crate" => full.clear(),
                    "super" => drop(full.pop()),
                    "" | "self" => {}
                    name => full.push(name),
                }
            }
            used.extend(Some(full.join("/")).filter(|path| !path.is_empty()));
        }
    }
    used
}

#[test]
fn a_module_uses_only_the_layers_below_it() {
    let layer = |name: &str| LAYERS.iter().position(|layer| layer.contains(&name));
    for (module, code) in
        modules().iter().filter(|(name, _)| !["lib", "main"].contains(&name.as_str()))
    {
        let own = module.split('/').next().unwrap();
        assert!(layer(own).is_some(), "{own} is in no layer");
        for used in uses(module, code) {
            let top = used.split('/').next().unwrap();
            assert!(top == own || layer(top) > layer(own), "{module} uses {used}");
        }
    }
}

#[test]
fn no_files_import_each_other() {
    let all = modules();
    let owner = |path: &str| all.keys().rfind(|module| is_below(path, module)).cloned();
    let mut needs: BTreeMap<&String, BTreeSet<String>> = BTreeMap::new();
    for (module, code) in all.iter().filter(|(name, _)| !["lib", "main"].contains(&name.as_str())) {
        let children = all.keys().filter(|other| is_below(other, module)).cloned();
        let named = uses(module, code).into_iter().filter_map(|path| owner(&path));
        needs.insert(module, named.chain(children).filter(|other| other != module).collect());
    }
    while let Some(leaf) = needs
        .iter()
        .find(|(_, it)| it.iter().all(|other| !needs.contains_key(other)))
        .map(|(name, _)| *name)
    {
        needs.remove(leaf);
    }
    assert!(needs.is_empty(), "a cycle among {:?}", needs.keys());
}

#[test]
fn sql_linux_and_the_world_stay_where_they_belong() {
    let all = modules();
    let having = |pattern: &str| {
        let pattern = Regex::new(&format!("(?-u){pattern}")).unwrap();
        Vec::from_iter(all.iter().filter(|(_, code)| pattern.is_match(code)).map(|(name, _)| name))
    };
    for (pattern, homes) in CONFINED {
        assert!(!having(pattern).is_empty(), "nothing has {pattern}");
        for module in having(pattern) {
            assert!(homes.iter().any(|home| is_below(module, home)), "{module} has {pattern}");
        }
    }
    for module in having(IMPURE).into_iter().filter(|it| !is_below(it, ASKS_REPOSITORIES)) {
        assert!(!PURE.iter().any(|pure| is_below(module, pure)), "{module} is not pure");
    }
}
