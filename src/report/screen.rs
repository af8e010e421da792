//! Text for a terminal. Every line is made printable here, so no view can forget.

use anstyle::Style;
use jiff::Timestamp;
use textwrap::{Options, WordSplitter};

use crate::util::text::printable;

pub struct Screen {
    /// In columns.
    pub width: usize,
    /// What times are told against.
    pub now: Timestamp,
    has_colour: bool,
    text: String,
}

impl Screen {
    pub fn new(width: usize, has_colour: bool, now: Timestamp) -> Self {
        Self { width, now, has_colour, text: String::new() }
    }

    pub fn into_text(self) -> String {
        self.text
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.text.extend([&*printable(text.as_ref()), "\n"]);
    }

    /// One line of pieces, each in its own style.
    pub fn styled(&mut self, pieces: &[(String, Style)]) {
        let mut line = String::new();
        for (text, style) in pieces {
            let text = printable(text);
            let (words, padding) = text.split_at(text.trim_end().len());
            let style = if self.has_colour && !words.is_empty() { *style } else { Style::new() };
            line += &format!("{style}{words}{style:#}{padding}");
        }
        self.text.extend([line.trim_end(), "\n"]);
    }

    /// Wraps at spaces, so that a path stays whole. Lines after the first are indented by at least
    /// two.
    pub fn paragraph(&mut self, indent: usize, text: &str, style: Style) {
        let first = " ".repeat(indent);
        let rest = " ".repeat(indent.max(2));
        let options = Options::new(self.width)
            .initial_indent(&first)
            .subsequent_indent(&rest)
            .word_splitter(WordSplitter::NoHyphenation)
            .break_words(false);
        for line in textwrap::wrap(&printable(text), options) {
            self.styled(&[(line.into_owned(), style)]);
        }
    }
}
