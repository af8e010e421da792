//! The files that common programs write, told from their arguments.

use super::args::{Args, among};
use super::{patch, paths, python};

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
        "tee" => Args::parse(words, "").operands,
        "touch" => Args::parse(words, "-d -r -t --date --reference").operands,
        "dd" => words.iter().filter_map(|word| word.strip_prefix("of=")).collect(),
        "sed" | "gsed" => in_place(words, "-e -f --expression --file"),
        "perl" | "ruby" => in_place(words, "-e -E"),
        "Set-Content" | "Add-Content" | "Out-File" | "Tee-Object" => {
            Vec::from_iter(cmdlet_argument(words, "-path -literalpath -filepath", 0))
        }
        "New-Item" if !words.iter().any(|word| word.eq_ignore_ascii_case("directory")) => {
            Vec::from_iter(cmdlet_argument(words, "-path", 0))
        }
        "Copy-Item" | "Move-Item" => Vec::from_iter(cmdlet_argument(words, "-destination", 1)),
        _ if python::is_interpreter(program) => return python::written(words, stdin),
        _ => Vec::new(),
    };
    paths.into_iter().map(str::to_owned).collect()
}

/// A cmdlet's argument, given by one of its `names` or at a position.
fn cmdlet_argument<'a>(words: &'a [String], names: &str, position: usize) -> Option<&'a str> {
    const SWITCHES: &str = "-force -nonewline -append -recurse -passthru";
    let (mut words, mut positional) = (words.iter(), Vec::new());
    while let Some(word) = words.next() {
        match &*word.to_ascii_lowercase() {
            name if among(name, names) => return words.next().map(String::as_str),
            name if among(name, SWITCHES) => {}
            name if name.starts_with('-') => drop(words.next()),
            _ => positional.push(word.as_str()),
        }
    }
    positional.get(position).copied()
}

/// The files of an editor that takes `-i`, and its program as an option or the first operand.
fn in_place<'a>(words: &'a [String], program_options: &str) -> Vec<&'a str> {
    let args = Args::parse(words, &format!("{program_options} -i? -M -I"));
    if !args.has("-i --in-place") {
        return Vec::new();
    }
    let program_operands = usize::from(!args.has(program_options));
    // BSD sed takes an empty backup suffix as a word of its own.
    args.operands.into_iter().filter(|word| !word.is_empty()).skip(program_operands).collect()
}

pub fn copied(program: &str, words: &[String], is_folder: &dyn Fn(&str) -> bool) -> Vec<String> {
    let args = Args::parse(words, "-t --target-directory -S --suffix -m --mode -o -g");
    if program == "install" && args.has("-d --directory") {
        return Vec::new();
    }
    let (folder, sources) = match (args.value("-t --target-directory"), &args.operands[..]) {
        (Some(folder), sources) => (folder, sources),
        (None, [_, to])
            if !(to.ends_with('/')
                || among(paths::name(to), ". .. ~ ")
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
    let args = Args::parse(words, "-p --strip -d --directory -i --input -o --output -F -r -z");
    if args.has("--dry-run") {
        return Vec::new();
    }
    let dir = args.value("-d --directory").unwrap_or_default();
    let strip = args.value("-p --strip").and_then(|n| n.parse().ok()).unwrap_or(usize::MAX);
    match args.value("-o --output").or(args.operands.first().copied()) {
        Some(file) => vec![paths::resolve(dir, file)],
        None => patch::written_by_diff(diff, strip).map(|file| paths::resolve(dir, file)).collect(),
    }
}
