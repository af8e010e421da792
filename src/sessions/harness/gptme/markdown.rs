//! Finds the fenced blocks of a reply where gptme finds them, which is not where CommonMark
//! does: fences of equal length nest, and a fence inside a script's string is text.

const SHELLS: &[&str] = &["shell", "sh", "bash", "zsh", "fish", "ksh", "nu", "ps1", "powershell"];
const THINKING: [(&str, &str); 2] = [("<thinking>", "</thinking>"), ("<think>", "</think>")];

/// How many lines ahead gptme looks for the end of a here-document, for the end of a nested
/// block, and for text after that block.
const HEREDOC_REACH: usize = 200;
const NESTED_REACH: usize = 19;
const SEQUEL_REACH: usize = 4;

pub struct Block<'a> {
    /// What follows the opening fence, such as `save src/app.py`.
    pub info: &'a str,
    pub body: String,
}

/// The reply's closed top-level blocks.
pub fn blocks(reply: &str) -> Vec<Block<'_>> {
    let text = if has_fence(reply) { after_thinking(reply) } else { "" };
    let mut lines: Vec<&str> = text.lines().collect();
    let mut blocks = Vec::new();
    let mut at = 0;
    while let Some(&line) = lines.get(at) {
        at += 1;
        let width = match fence(line) {
            None => continue,
            // Two fences run together.
            Some(6) if line[6..].starts_with(|c: char| !c.is_whitespace()) => 3,
            Some(width) => width,
        };
        let info = line.trim_start_matches('`').trim();
        let Some(length) = body_length(info, width, &lines[at..]) else { break };
        blocks.push(Block { info, body: lines[at..at + length].join("\n") });
        at += length;
        // The next block may open on the line that closes this one.
        lines[at] = lines[at].get(width..).unwrap_or_default();
    }
    blocks
}

pub fn has_fence(text: &str) -> bool {
    text.contains("```")
}

/// The number of backticks in the fence that starts a line.
#[inline]
pub fn fence(line: &str) -> Option<usize> {
    Some(line.bytes().take_while(|&byte| byte == b'`').count()).filter(|&width| width >= 3)
}

/// The same, for a line that holds nothing else.
pub fn bare_fence(line: &str) -> Option<usize> {
    fence(line).filter(|&width| width == line.trim_end().len())
}

fn after_thinking(reply: &str) -> &str {
    if !reply.contains("think") {
        return reply;
    }
    let opens_a_line = |text: &str, tag| text.lines().any(|line| line.starts_with(tag));
    for (open, close) in THINKING {
        match reply.split_once(close) {
            Some((thought, rest)) if opens_a_line(thought, open) || !thought.contains(open) => {
                return rest;
            }
            _ => {}
        }
    }
    let unclosed = |(open, close)| opens_a_line(reply, open) && !reply.contains(close);
    if THINKING.into_iter().any(unclosed) { "" } else { reply }
}

/// How many of `lines` come before the closing fence, if there is one.
fn body_length(info: &str, width: usize, lines: &[&str]) -> Option<usize> {
    let is_shell = SHELLS.contains(&info);
    let is_script = is_shell || info == "ipython";
    let mut script = Script::default();
    let mut nested = 0_usize;
    for (at, line) in lines.iter().enumerate() {
        let ahead = &lines[at + 1..];
        if nested == 0 && closes_and_goes_on(line, width) {
            return Some(at);
        }
        if is_shell {
            script.read_shell(line, ahead);
        } else if is_script {
            script.read_python(line);
        }
        match bare_fence(line) {
            Some(_) if script.quote.is_some() => {}
            Some(_) if nested > 0 => nested -= 1,
            Some(found) if found == width => {
                let text_follows = ahead.first().is_some_and(|l| has_text(l) && fence(l).is_none());
                if !text_follows || (is_script && script.heredoc.is_none()) {
                    return Some(at);
                }
                nested += usize::from(nested_block_ends(ahead));
            }
            _ if !is_shell && script.quote.is_some() => {}
            _ => nested += usize::from(names_a_language(line)),
        }
    }
    None
}

fn closes_and_goes_on(line: &str, width: usize) -> bool {
    let Some(found) = fence(line).filter(|&found| found >= width) else { return false };
    let rest = &line[found..];
    (found >= width + 3 && rest.starts_with(|c: char| !c.is_whitespace()))
        || (found == width && THINKING.iter().any(|(open, _)| rest.starts_with(open)))
}

fn names_a_language(line: &str) -> bool {
    let starts_a_name = |c: char| c.is_alphanumeric() || "_/.~".contains(c);
    fence(line).is_some_and(|width| line[width..].trim_start().starts_with(starts_a_name))
}

/// Whether the next fence is a bare one with more text after it.
fn nested_block_ends(ahead: &[&str]) -> bool {
    let is_bare = |line: &str| bare_fence(line.trim()).is_some();
    let next = ahead.iter().take(NESTED_REACH).position(|l| is_bare(l) || fence(l).is_some());
    next.is_some_and(|at| {
        is_bare(ahead[at]) && ahead[at + 1..].iter().take(SEQUEL_REACH).any(|l| has_text(l))
    })
}

fn has_text(line: &str) -> bool {
    !line.trim().is_empty()
}

/// The string or here-document that is open at the end of a script's line.
#[derive(Default)]
struct Script<'a> {
    /// What opened the string.
    quote: Option<&'static str>,
    heredoc: Option<&'a str>,
}

impl<'a> Script<'a> {
    fn read_shell(&mut self, line: &'a str, ahead: &[&str]) {
        if let Some(end) = self.heredoc {
            self.heredoc = Some(end).filter(|&end| end != line.trim());
            return;
        }
        let mut rest = line;
        let mut starts_word = true;
        while !rest.is_empty() {
            if self.quote.is_none() {
                if starts_word && rest.starts_with('#') {
                    return;
                }
                rest = rest.strip_prefix("<<<").unwrap_or(rest);
                if let Some(end) = heredoc_end(rest) {
                    let is_real = ahead.iter().take(HEREDOC_REACH).any(|line| line.trim() == end);
                    self.heredoc = is_real.then_some(end);
                    return;
                }
            }
            starts_word = rest.starts_with(char::is_whitespace);
            rest = self.advance(rest, &["$'", "'", "\""], self.quote != Some("'"));
        }
    }

    fn read_python(&mut self, line: &str) {
        let mut rest = line;
        while !rest.is_empty() && (self.quote.is_some() || !rest.starts_with('#')) {
            rest = self.advance(rest, &["'''", "\"\"\"", "'", "\""], true);
        }
        self.quote = self.quote.filter(|quote| quote.len() == 3);
    }

    /// Steps over one quote, escape or character.
    fn advance<'t>(&mut self, text: &'t str, quotes: &[&'static str], escapes: bool) -> &'t str {
        let toggled = match self.quote {
            Some(open) => text.strip_prefix(open.trim_start_matches('$')).map(|rest| (None, rest)),
            None => quotes.iter().find_map(|&open| Some((Some(open), text.strip_prefix(open)?))),
        };
        if let Some((quote, rest)) = toggled {
            self.quote = quote;
            return rest;
        }
        let mut characters = text.chars();
        if characters.next() == Some('\\') && escapes {
            characters.next();
        }
        characters.as_str()
    }
}

/// The word that ends the here-document which `text` opens. A number is a bit shift's operand.
fn heredoc_end(text: &str) -> Option<&str> {
    const QUOTING: [char; 3] = ['\'', '"', '\\'];
    let word = text.strip_prefix("<<")?.trim_start_matches('-').trim_start();
    let word = word.strip_prefix(QUOTING).unwrap_or(word);
    let word = word.split(|c: char| c.is_whitespace() || QUOTING.contains(&c)).next()?;
    word.contains(|c: char| !c.is_ascii_digit()).then_some(word)
}
