//! The files that common programs write, told from their arguments.

use super::args::Args;
use super::paths::UNKNOWN;
use super::{patch, paths, programs, python, rewriters};
use crate::sessions::event::{Change, Edit};

/// The paths as the command spells them. `is_folder` knows the folders that the script made.
pub fn written(
    program: &str,
    words: &[String],
    stdin: &str,
    is_folder: &dyn Fn(&str) -> bool,
) -> Vec<String> {
    let paths = match program {
        "cp" | "mv" | "install" => return copied(program, words, is_folder),
        "patch" => return patched(words, stdin),
        "apply_patch" | "applypatch" => {
            patch::written(words.first().map_or(stdin, String::as_str)).collect()
        }
        "find" | "xargs" => return written_for_each(program, words),
        "awk" | "gawk" if words.iter().any(|word| word == "inplace") => {
            let operands = Args::parse(words, &["-i", "-v", "-F"]).operands;
            operands.into_iter().skip(1).collect()
        }
        "yq" => in_place(words, &["--from-file"]),
        "sd" => Args::parse(words, &["-f", "--flags", "-n"]).operands.into_iter().skip(2).collect(),
        "tee" | "sponge" => Args::parse(words, &[]).operands,
        "touch" => Args::parse(words, &["-d", "-r", "-t", "--date", "--reference"]).operands,
        "dd" => words.iter().filter_map(|word| word.strip_prefix("of=")).collect(),
        "sed" | "gsed" => in_place(words, &["-e", "-f", "--expression", "--file"]),
        "perl" | "ruby" => in_place(words, &["-e", "-E"]),
        "Set-Content" | "Add-Content" | "Out-File" | "Tee-Object" => {
            Vec::from_iter(cmdlet_argument(words, &["-path", "-literalpath", "-filepath"], 0))
        }
        "New-Item" if !words.iter().any(|word| word.eq_ignore_ascii_case("directory")) => {
            Vec::from_iter(cmdlet_argument(words, &["-path"], 0))
        }
        "Copy-Item" | "Move-Item" => Vec::from_iter(cmdlet_argument(words, &["-destination"], 1)),
        _ if python::is_interpreter(program) => return python::written(words, stdin),
        _ => Vec::new(),
    };
    paths.into_iter().map(str::to_owned).collect()
}

/// The patterns that are written by a command which `find -exec` or `xargs` runs on each file.
fn written_for_each(program: &str, words: &[String]) -> Vec<String> {
    let (command, placeholder, file) = if program == "find" {
        let command = words
            .split(|word| matches!(word.as_str(), "-exec" | "-execdir"))
            .nth(1)
            .unwrap_or_default();
        let command =
            command.split(|word| matches!(word.as_str(), ";" | "+")).next().unwrap_or_default();
        let folder = words.first().filter(|word| !word.starts_with(['-', '(', '!']));
        (command, Some("{}"), format!("{}/{UNKNOWN}", folder.map_or(".", String::as_str)))
    } else {
        let (options, command) =
            Args::leading(words, &["-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s"]);
        (command, options.value(&["-I"]), UNKNOWN.to_string())
    };
    let mut command = match command {
        [program, option, script, ..] if programs::is_shell(program) && option == "-c" => {
            shlex::split(&script.replace(['$', '*'], &UNKNOWN.to_string())).unwrap_or_default()
        }
        _ => command.to_vec(),
    };
    match placeholder.filter(|placeholder| !placeholder.is_empty()) {
        Some(placeholder) => {
            for word in &mut command {
                *word = word.replacen(placeholder, &file, 1);
            }
        }
        None => command.push(file),
    }
    let Some((program, words)) = command.split_first() else { return Vec::new() };
    match paths::program(program) {
        "find" | "xargs" => Vec::new(),
        program => {
            [written(program, words, "", &|_| false), rewriters::rewritten(program, words, "")]
                .concat()
        }
    }
}

/// A cmdlet's argument, given by one of its `names` or at a position.
fn cmdlet_argument<'a>(words: &'a [String], names: &[&str], position: usize) -> Option<&'a str> {
    const SWITCHES: &[&str] = &["-force", "-nonewline", "-append", "-recurse", "-passthru"];
    let mut words = words.iter();
    let mut positional = Vec::new();
    while let Some(word) = words.next() {
        match &*word.to_ascii_lowercase() {
            name if names.contains(&name) => return words.next().map(String::as_str),
            name if SWITCHES.contains(&name) => {}
            name if name.starts_with('-') => {
                // Any other parameter has a value, which is not positional.
                words.next();
            }
            _ => positional.push(word.as_str()),
        }
    }
    positional.get(position).copied()
}

/// The files of an editor that takes `-i`, and its program as an option or the first operand.
fn in_place<'a>(words: &'a [String], program_options: &[&str]) -> Vec<&'a str> {
    let valued = [program_options, &["-M", "-I"]].concat();
    let args = Args::parse_with_optional(words, &valued, &["-i"]);
    if !args.has(&["-i", "--in-place"]) {
        return Vec::new();
    }
    let program_operands = usize::from(!args.has(program_options));
    // BSD sed takes an empty backup suffix as a word of its own.
    args.operands.into_iter().filter(|word| !word.is_empty()).skip(program_operands).collect()
}

pub fn copied(program: &str, words: &[String], is_folder: &dyn Fn(&str) -> bool) -> Vec<String> {
    let args = Args::parse(
        words,
        &["-t", "--target-directory", "-S", "--suffix", "-m", "--mode", "-o", "-g"],
    );
    if program == "install" && args.has(&["-d", "--directory"]) {
        return Vec::new();
    }
    let (folder, sources) = match (args.value(&["-t", "--target-directory"]), &args.operands[..]) {
        (Some(folder), sources) => (folder, sources),
        (None, [_, to])
            if !(to.ends_with('/')
                || matches!(paths::name(to), "." | ".." | "~")
                || *to == "/tmp"
                || is_folder(to)) =>
        {
            return vec![(*to).to_owned()];
        }
        (None, [sources @ .., folder]) => (*folder, sources),
        (None, []) => return Vec::new(),
    };
    sources.iter().map(|source| format!("{folder}/{}", paths::name(source))).collect()
}

fn patched(words: &[String], diff: &str) -> Vec<String> {
    let args = Args::parse(
        words,
        &[
            "-p",
            "--strip",
            "-d",
            "--directory",
            "-i",
            "--input",
            "-o",
            "--output",
            "-F",
            "-r",
            "-z",
        ],
    );
    if args.has(&["--dry-run", "--help", "--version"]) {
        return Vec::new();
    }
    let dir = args.value(&["-d", "--directory"]).unwrap_or_default();
    let strip = args.value(&["-p", "--strip"]).and_then(|n| n.parse().ok()).unwrap_or(usize::MAX);
    match args.value(&["-o", "--output"]).or(args.operands.first().copied()) {
        Some(file) => vec![paths::resolve(dir, file)],
        None => written_by_diff(diff, strip, dir),
    }
}

/// A diff that the script does not hold, as when it comes from a file, may write anything in `dir`.
pub fn written_by_diff(diff: &str, strip: usize, dir: &str) -> Vec<String> {
    if diff.contains("--- ") || diff.contains("diff --git ") {
        patch::written_by_diff(diff, strip).map(|file| paths::resolve(dir, file)).collect()
    } else {
        vec![format!("{}/{UNKNOWN}", if dir.is_empty() { "." } else { dir })]
    }
}

/// What a command does to the text of files. `files` are those that it writes.
pub fn edits(program: &str, words: &[String], stdin: Option<&str>, files: &[String]) -> Vec<Edit> {
    if !matches!(program, "apply_patch" | "applypatch" | "patch" | "git" | "tee" | "rm" | "mv") {
        return Vec::new();
    }
    let args = Args::parse(words, &["-C", "-c", "-s", "--source"]);
    let each = |paths: &[&str], change: Change| -> Vec<Edit> {
        let edit = |&path: &&str| Edit { path: path.to_owned(), change: change.clone() };
        paths.iter().map(edit).collect()
    };
    match (program, &args.operands[..], stdin) {
        ("apply_patch" | "applypatch", ..) => {
            patch::edits(words.first().map_or(stdin.unwrap_or_default(), String::as_str))
        }
        ("patch", _, Some(diff)) | ("git", ["apply", ..], Some(diff))
            if !args.has(&["-R", "--reverse"]) =>
        {
            patch::edits_of_diff(diff, files)
        }
        ("tee", paths, Some(text)) if args.has(&["-a", "--append"]) => {
            each(paths, Change::Append(text.into()))
        }
        ("tee", paths, Some(text)) => each(paths, Change::Whole(text.into())),
        ("rm", paths, _) | ("git", ["rm", paths @ ..], _)
            if !args.has(&["--cached", "-n", "--dry-run"]) =>
        {
            each(paths, Change::Delete)
        }
        ("mv", paths, _) | ("git", ["mv", paths @ ..], _) => moves(paths, files),
        ("git", ["restore", paths @ ..], _) if !args.has(&["-S", "--staged", "-s", "--source"]) => {
            each(paths, Change::Restore)
        }
        ("git", ["checkout", paths @ ..], _) if words.get(1).is_some_and(|word| word == "--") => {
            each(paths, Change::Restore)
        }
        _ => Vec::new(),
    }
}

fn moves(sources: &[&str], destinations: &[String]) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (&from, to) in sources.iter().zip(destinations) {
        edits.push(Edit { path: from.to_owned(), change: Change::MoveTo(to.clone()) });
    }
    edits
}
