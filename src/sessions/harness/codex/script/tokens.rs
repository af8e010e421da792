//! Splits JavaScript into tokens, so that strings, comments and patterns are never taken for code.
//!
//! `oxc_parser` would add 55 crates to save this file.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A name, a keyword or a number.
    Word(&'a str),
    Text(String),
    Punct(&'a str),
    /// A regular expression.
    Pattern,
}

const LONG_OPERATORS: [&str; 7] = ["...", "=>", "&&", "||", "??", "?.", "=="];

/// A template comes out as the sum that it stands for: `` `a${b}` `` is `("a" + (b) + "")`.
pub fn tokens(source: &str) -> Vec<Token<'_>> {
    let mut lexer = Lexer { rest: source, tokens: Vec::new(), braces: Vec::new() };
    while let Some(first) = lexer.rest.chars().next() {
        lexer.step(first);
    }
    lexer.tokens
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Escapes {
    Decoded,
    Raw,
}

struct Lexer<'a> {
    rest: &'a str,
    tokens: Vec<Token<'a>>,
    /// For each open brace, the template that resumes when it closes.
    braces: Vec<Option<Escapes>>,
}

impl<'a> Lexer<'a> {
    fn step(&mut self, first: char) {
        let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
        if first.is_whitespace() {
            self.rest = self.rest.trim_start();
        } else if self.eat("//") {
            self.skip_past("\n");
        } else if self.eat("/*") {
            self.skip_past("*/");
        } else if self.eat("String.raw`") {
            self.tokens.push(Token::Punct("("));
            self.template(Escapes::Raw);
        } else if is_word(first) {
            let word = self.take(self.rest.find(|c| !is_word(c)).unwrap_or(self.rest.len()));
            self.tokens.push(Token::Word(word));
        } else {
            let long = LONG_OPERATORS.iter().find(|mark| self.rest.starts_with(**mark));
            let mark = self.take(long.map_or(first.len_utf8(), |mark| mark.len()));
            self.mark(mark);
        }
    }

    fn mark(&mut self, mark: &'a str) {
        match mark {
            "\"" | "'" => {
                self.text(&[mark], Escapes::Decoded);
            }
            "`" => {
                self.tokens.push(Token::Punct("("));
                self.template(Escapes::Decoded);
            }
            "/" if self.expects_operand() => self.pattern(),
            "{" => {
                self.braces.push(None);
                self.tokens.push(Token::Punct(mark));
            }
            "}" => match self.braces.pop().flatten() {
                Some(escapes) => {
                    self.tokens.extend([")", "+"].map(Token::Punct));
                    self.template(escapes);
                }
                None => self.tokens.push(Token::Punct(mark)),
            },
            _ => self.tokens.push(Token::Punct(mark)),
        }
    }

    fn template(&mut self, escapes: Escapes) {
        if self.text(&["`", "${"], escapes) == Some("${") {
            self.braces.push(Some(escapes));
            self.tokens.extend(["+", "("].map(Token::Punct));
        } else {
            self.tokens.push(Token::Punct(")"));
        }
    }

    /// Reads text up to one of `ends`, and says which.
    fn text<'e>(&mut self, ends: &[&'e str], escapes: Escapes) -> Option<&'e str> {
        let mut text = String::new();
        let end = loop {
            let plain = self.rest.find(['"', '\'', '`', '$', '\\']).unwrap_or(self.rest.len());
            text.push_str(self.take(plain));
            if let Some(end) = ends.iter().find(|end| self.eat(end)) {
                break Some(*end);
            }
            match self.next() {
                Some('\\') if escapes == Escapes::Raw => {
                    text.push('\\');
                    text.extend(self.next());
                }
                Some('\\') => text.extend(self.escape()),
                Some(other) => text.push(other),
                None => break None,
            }
        };
        self.tokens.push(Token::Text(text));
        end
    }

    fn escape(&mut self) -> Option<char> {
        match self.next()? {
            'n' => Some('\n'),
            'r' => Some('\r'),
            't' => Some('\t'),
            'b' => Some('\u{8}'),
            'f' => Some('\u{c}'),
            'v' => Some('\u{b}'),
            '0' => Some('\0'),
            '\n' => None,
            'x' => self.hex(2).and_then(char::from_u32),
            'u' => Some(self.unicode().unwrap_or(char::REPLACEMENT_CHARACTER)),
            other => Some(other),
        }
    }

    fn unicode(&mut self) -> Option<char> {
        if self.eat("{") {
            let digits = self.rest.bytes().take_while(u8::is_ascii_hexdigit).count();
            return char::from_u32(self.hex(digits).filter(|_| self.eat("}"))?);
        }
        let first = self.hex(4)?;
        if let Some(character) = char::from_u32(first) {
            return Some(character);
        }
        // The first escape was half of a surrogate pair.
        if !self.eat("\\u") {
            return None;
        }
        let second = self.hex(4)?;
        char::decode_utf16([first.try_into().ok()?, second.try_into().ok()?]).next()?.ok()
    }

    fn hex(&mut self, digits: usize) -> Option<u32> {
        let value = u32::from_str_radix(self.rest.get(..digits)?, 16).ok()?;
        self.take(digits);
        Some(value)
    }

    /// Whether a slash here opens a pattern, as opposed to dividing.
    fn expects_operand(&self) -> bool {
        match self.tokens.last() {
            Some(Token::Punct(mark)) => !matches!(*mark, ")" | "]"),
            Some(Token::Word(word)) => matches!(*word, "return" | "typeof" | "case"),
            other => other.is_none(),
        }
    }

    fn pattern(&mut self) {
        let mut in_class = false;
        while let Some(character) = self.next() {
            match character {
                '\\' => {
                    self.next();
                }
                '[' | ']' => in_class = character == '[',
                '/' if !in_class => break,
                '\n' => break,
                _ => {}
            }
        }
        self.tokens.push(Token::Pattern);
    }

    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.take(character.len_utf8());
        Some(character)
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(length).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    fn skip_past(&mut self, end: &str) {
        self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
    }
}
