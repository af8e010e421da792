//! A command's output, gathered piece by piece in bounded memory.

use crate::sessions::event::Output;
use crate::util::hash;

#[derive(Clone, Default)]
pub struct Captured {
    text: String,
    /// Some of the output is missing.
    pub clipped: bool,
}

impl Captured {
    /// The size is limited, so that a process which is polled for hours cannot fill the memory.
    const LIMIT: usize = 1 << 20;

    pub fn whole(text: &str) -> Self {
        Self { text: text.to_owned(), clipped: false }
    }

    /// Text that may lack some or all of the output.
    pub fn partial(text: &str) -> Self {
        Self { text: text.to_owned(), clipped: true }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Adds a piece, which may end inside a line. Past the limit, the middle of the output is
    /// dropped.
    pub fn append(&mut self, piece: &Self) {
        self.push(&piece.text);
        self.clipped |= piece.clipped;
    }

    pub fn append_lines(&mut self, lines: &dyn Output) {
        lines.each_line(&mut |line| {
            self.push(line);
            self.text.push('\n');
        });
        self.clipped |= lines.is_clipped();
    }

    fn push(&mut self, text: &str) {
        self.text.push_str(text);
        if self.text.len() > Self::LIMIT {
            let from = self.text.floor_char_boundary(Self::LIMIT / 4);
            let to = self.text.floor_char_boundary(self.text.len() - Self::LIMIT / 4);
            self.text.replace_range(from..to, "\n");
            self.clipped = true;
        }
    }

    /// The part that follows the end of `seen`.
    pub fn after(&self, seen: &Self) -> Self {
        let ending =
            &seen.text[seen.text.floor_char_boundary(seen.text.len().saturating_sub(200))..];
        let rest = self.text.strip_prefix(&seen.text);
        let rest = rest.or_else(|| self.text.rsplit_once(ending).map(|(_, rest)| rest));
        match rest {
            Some(rest) => Self { text: rest.to_owned(), clipped: self.clipped },
            None => Self::partial(""),
        }
    }

    /// Those of these lines that `later` does not repeat, followed by `later`.
    pub fn followed_by<'a>(&'a self, later: &'a dyn Output) -> impl Output + 'a {
        Joined { earlier: self, later }
    }
}

impl Output for Captured {
    fn each_line(&self, visit: &mut dyn FnMut(&str)) {
        self.text.each_line(visit);
    }

    fn is_clipped(&self) -> bool {
        self.clipped
    }
}

struct Joined<'a> {
    earlier: &'a Captured,
    later: &'a dyn Output,
}

impl Output for Joined<'_> {
    fn each_line(&self, visit: &mut dyn FnMut(&str)) {
        let mut unrepeated: hash::Set<&str> = self.earlier.text.lines().collect();
        self.later.each_line(&mut |line| {
            unrepeated.remove(line);
        });
        self.earlier.text.lines().filter(|line| unrepeated.contains(line)).for_each(&mut *visit);
        self.later.each_line(visit);
    }

    fn is_clipped(&self) -> bool {
        self.earlier.clipped || self.later.is_clipped()
    }
}
