//! Runs the shell's tokenizer. It is slow for each character, and most of a script is often one
//! here-document, such as a file or a commit message. So that text is kept from it.

use brush_parser::{Token, TokenizerError, TokenizerOptions, uncached_tokenize_str};

use crate::util::text::split_at;

/// Takes a document's place. It is a private character.
const STAND_IN: char = '\u{e001}';
/// A shorter document costs less than tokenising what comes before it twice.
const LONG: usize = 128;

pub fn of(text: &str, options: &TokenizerOptions) -> Result<Vec<Token>, TokenizerError> {
    around_document(text, options).map_or_else(|| uncached_tokenize_str(text, options), Ok)
}

/// `None` unless the first `<<` opens a long document that has a quoted tag.
fn around_document(text: &str, options: &TokenizerOptions) -> Option<Vec<Token>> {
    let (header, rest) = split_at(text, "<<")?.1.split_once('\n')?;
    let (tag, after_tag) = header.trim_start().strip_prefix('\'')?.split_once('\'')?;
    let (document, _) = split_at(rest, &format!("\n{tag}\n"))?;
    let (before, after) = (&text[..text.len() - rest.len()], &rest[document.len()..]);
    // After some of the other characters, the document need not start on the next line.
    let is_simple = after_tag.chars().all(|c| c.is_alphanumeric() || " >|&/._-".contains(c));
    let is_empty = rest.starts_with(tag);
    if document.len() < LONG.max(before.len()) || !is_simple || is_empty || text.contains(STAND_IN)
    {
        return None;
    }
    // Only the tokenizer can say that this `<<` is not in a quotation or a comment.
    let Err(TokenizerError::UnterminatedHereDocuments(..)) = uncached_tokenize_str(before, options)
    else {
        return None;
    };
    let mut tokens = uncached_tokenize_str(&format!("{before}{STAND_IN}{after}"), options).ok()?;
    let (word, at) = tokens.iter_mut().find_map(|token| match token {
        Token::Word(word, _) => word.find(STAND_IN).map(|at| (word, at)),
        Token::Operator(..) => None,
    })?;
    word.replace_range(at..at + STAND_IN.len_utf8(), document);
    Some(tokens)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::panics::silenced;
    use super::*;

    fn texts(tokens: Vec<Token>) -> Vec<String> {
        tokens.iter().map(|token| token.to_str().to_owned()).collect()
    }

    fn script(opening: &str, document: &str, closing: &str) -> String {
        format!("{opening}\n{document}\n{}\nEOF\n{closing}\n", "x".repeat(LONG))
    }

    #[test]
    fn only_a_real_document_is_left_out() {
        let is_left_out = |opening, closing| {
            around_document(&script(opening, "a", closing), &Default::default()).is_some()
        };
        assert!(is_left_out("cat > a <<'EOF'", "git commit"));
        assert!(is_left_out("git commit -m \"$(cat <<'EOF'", ")\""));
        assert!(!is_left_out("# cat <<'EOF'", ""));
        assert!(!is_left_out("echo \"<<'EOF'", "\""));
        assert!(!is_left_out("cat <<'EOF' \\", ""));
        assert!(!is_left_out("a=$(cat <<'EOF' # note", ")"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn the_tokens_are_the_same(
            opening in r#"(|# |echo '|echo "|a=\$\(|b "\$\(|\(\( )cat <<<? ?'EOF'(| > a| \||\)| "| # c| &&)"#,
            document in r#"(EOF|[ \t\n'"`()#\\aé]|\$\(|git commit){0,12}"#,
            closing in r#"(|\)|\)"|'|"|git commit|EOF)"#,
        ) {
            // The tokenizer alone takes this for the end of a substitution, which bash does not.
            prop_assume!(!document.starts_with(')'));
            let (text, options) = (script(&opening, &document, &closing), Default::default());
            let whole = silenced(|| uncached_tokenize_str(&text, &options).ok()).flatten();
            let ours = silenced(|| of(&text, &options).ok()).flatten();
            prop_assert_eq!(ours.map(texts), whole.map(texts));
        }
    }
}
