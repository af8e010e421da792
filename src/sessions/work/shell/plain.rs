//! Builds the syntax tree of a script that only joins simple commands. Most scripts are like that,
//! and the full parser takes many times as long over them.
//!
//! On the published logs `grade` takes 9% more CPU time without this file.

use std::sync::LazyLock;

use brush_parser::ast::{
    self, AndOr, CommandPrefixOrSuffixItem as Item, IoFileRedirectKind as Kind,
    IoFileRedirectTarget as Target,
};
use regex::bytes::Regex;

/// An operator, or a word that has no substitution but plain variables.
const TOKEN: &str = r#"(?x-u) ^(?: && | \|\|? | [;\n] | \d*>[>&]?
    | (?: [^\ \t\n;&|<>()'"`\\$] | \\. | \$\w | '[^']*' | "(?: [^"`\\$] | \\. | \$\w )*" )+ )"#;
const KEYWORDS: &[&str] = &[
    "!", "{", "}", "[[", "]]", "case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for",
    "function", "if", "in", "select", "then", "time", "until", "while",
];
/// The one substitution that is common: agents pass the message of a commit in it.
const MESSAGE: [&str; 3] = ["\"$(cat <<'EOF'", "\nEOF\n", ")\""];

/// Parses a plain script. Returns `None` for any other, whether it is valid or not.
pub fn program(text: &str) -> Option<ast::Program> {
    let list = |line: &[&str]| {
        let item = |chain| ast::CompoundListItem(chain, ast::SeparatorOperator::Sequence);
        let items = line.split(|&token| token == ";").map(|tokens| chain(tokens).map(item));
        items.collect::<Option<_>>().map(ast::CompoundList)
    };
    let tokens = tokens(text)?;
    let lines = tokens.split(|&token| token == "\n").filter(|line| !line.is_empty());
    Some(ast::Program { complete_commands: lines.map(list).collect::<Option<_>>()? })
}

fn tokens(mut text: &str) -> Option<Vec<&str>> {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(TOKEN).ok());
    let mut tokens = Vec::new();
    while !text.is_empty() {
        if let Some(rest) = [" \\\n", " ", "\t"].iter().find_map(|gap| text.strip_prefix(gap)) {
            text = rest;
            continue;
        }
        let by_pattern = || Some(PATTERN.as_ref()?.find(text.as_bytes())?.end());
        let (token, rest) = text.split_at_checked(message_length(text).or_else(by_pattern)?)?;
        // The pattern stops short in a word that has a part which is not plain.
        let is_whole =
            !is_word(token) || rest.chars().next().is_none_or(|c| " \t\n;&|>".contains(c));
        if !is_whole || token.starts_with('#') {
            return None;
        }
        tokens.push(token);
        text = rest;
    }
    Some(tokens)
}

fn message_length(text: &str) -> Option<usize> {
    let [opening, tag, closing] = MESSAGE;
    let document = text.strip_prefix(opening).filter(|rest| rest.starts_with('\n'))?;
    Some(text.len() - document.split_once(tag)?.1.strip_prefix(closing)?.len())
}

fn is_word(token: &str) -> bool {
    !token.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['&', '|', ';', '\n', '>'])
}

fn chain(tokens: &[&str]) -> Option<ast::AndOrList> {
    let is_link = |token: &&str| matches!(*token, "&&" | "||");
    let mut pipelines = tokens.split(is_link).map(pipeline);
    let first = pipelines.next()??;
    let links = tokens.iter().copied().filter(is_link).zip(pipelines);
    let additional =
        links.map(|(link, it)| it.map(if link == "&&" { AndOr::And } else { AndOr::Or }));
    Some(ast::AndOrList { first, additional: additional.collect::<Option<_>>()? })
}

fn pipeline(tokens: &[&str]) -> Option<ast::Pipeline> {
    let seq = tokens.split(|&token| token == "|").map(command).collect::<Option<_>>()?;
    Some(ast::Pipeline { timed: None, bang: false, seq })
}

fn command(tokens: &[&str]) -> Option<ast::Command> {
    let mut items = Vec::with_capacity(tokens.len());
    let mut tokens = tokens.iter().copied();
    let name = tokens.next().filter(|name| !name.contains('=') && !KEYWORDS.contains(name))?;
    while let Some(token) = tokens.next() {
        items.push(match word(token) {
            Some(word) => Item::Word(word),
            None => Item::IoRedirect(redirect(token, word(tokens.next()?)?)?),
        });
    }
    let suffix = (!items.is_empty()).then_some(ast::CommandSuffix(items));
    Some(ast::Command::Simple(ast::SimpleCommand {
        prefix: None,
        word_or_name: Some(word(name)?),
        suffix,
    }))
}

fn word(token: &str) -> Option<ast::Word> {
    is_word(token).then(|| ast::Word::new(token))
}

fn redirect(operator: &str, target: ast::Word) -> Option<ast::IoRedirect> {
    let (descriptor, mode) = operator.split_once('>')?;
    let descriptor = if descriptor.is_empty() { None } else { Some(descriptor.parse().ok()?) };
    Some(match mode {
        "&" => ast::IoRedirect::File(descriptor, Kind::DuplicateOutput, Target::Duplicate(target)),
        ">" => ast::IoRedirect::File(descriptor, Kind::Append, Target::Filename(target)),
        _ => ast::IoRedirect::File(descriptor, Kind::Write, Target::Filename(target)),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::here_tags::restored;
    use super::super::parse::parse;
    use super::*;

    fn agrees_with_the_full_parser(script: &str) -> bool {
        program(script).is_none_or(|ours| {
            parse(script).is_ok_and(|full| restored(&full.to_string()) == ours.to_string())
        })
    }

    #[test]
    fn the_usual_scripts_are_plain() {
        for script in [
            "cargo test 2>&1 | tail -5; echo \"in $PWD: \\\"é\\\"\" >> log || true",
            "gh api repos/o/r/issues/7/comments \\\n  -f body='a; b'\n\nrm a#b 2>/dev/null\n",
            "git add . && git commit -m \"$(cat <<'EOF'\nSay \"it's `done`\" (again)\nEOF\n)\" -q",
        ] {
            assert!(program(script).is_some() && agrees_with_the_full_parser(script), "{script}");
        }
    }

    const PIECE: &str = concat!(
        r"(a|é|2|12|-b|a=b|if|done|time|!|\{|\}|\*|#|\$a|\$",
        r#"|\\[a"' \n]|'[a"$ ;\\]'|"([a' ;\n]|\\["$]|\$a)")"#,
    );
    const JOINT: &str =
        r"( | | | |||\t|\n| \\\n|;| ; |&&| && | \|\| |\|| \| |&|>| >> |>&| 2>|<|\(|\))";
    const DOCUMENT: &str = r#"(EOF|[ \n'"`(#\\a]|a\)|\$\(){0,6}"#;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            cases: 4000,
            ..Default::default()
        })]

        #[test]
        fn the_tree_is_the_same(
            parts in prop::collection::vec((prop_oneof![
                9 => PIECE,
                1 => DOCUMENT.prop_map(|text| format!("\"$(cat <<'EOF'\n{text}\nEOF\n)\"")),
            ], JOINT), 1..6),
        ) {
            let script: String = parts.into_iter().map(|(piece, joint)| piece + &joint).collect();
            prop_assert!(agrees_with_the_full_parser(&script), "{script}");
        }
    }
}
