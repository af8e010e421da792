//! Fits a transcript of any length into a number of bytes, in bounded memory.

use crate::sessions::Priority;

pub const DEFAULT_BYTES: usize = 24_000;
/// Items are dropped rather than made shorter than this.
const SHORTEST_ITEM: usize = 200;
const LONGEST_ITEM: usize = 4000;
/// Room for a line's number, and for a note on the records left out before it.
const FRAME: usize = 40;
const CUT: &str = " […] ";

struct Item {
    number: u64,
    text: String,
    priority: Priority,
}

pub struct Digest {
    bytes: usize,
    items: Vec<Item>,
}

impl Digest {
    pub fn new(bytes: usize) -> Self {
        Self { bytes, items: Vec::new() }
    }

    /// Adds a record. `text` must be redacted already, because a secret that is cut in half is no
    /// longer recognised.
    pub fn push(&mut self, text: &str, priority: Priority) {
        let number = self.items.last().map_or(1, |last| last.number + 1);
        self.items.push(Item { number, text: shorten(text, LONGEST_ITEM), priority });
        if self.items.len() > self.bytes / (SHORTEST_ITEM + FRAME) {
            self.drop_one_item();
        }
    }

    /// Drops the item in the middle that leaves the smallest hole, so that the rest stay spread.
    fn drop_one_item(&mut self) {
        let items = &self.items;
        let count = self.items.len();
        let loss = |&at: &usize| {
            let hole = items[at + 1].number - items[at - 1].number;
            let weight = if items[at].priority == Priority::Novel { 4 } else { 1 };
            (items[at].priority == Priority::Suspect, hole * weight)
        };
        let middle = count / 8 + 1..count.saturating_sub(count / 4 + 1);
        if let Some(at) = middle.min_by_key(loss) {
            self.items.remove(at);
        }
    }

    /// Returns the digest, with one numbered line for each item.
    pub fn finish(self) -> String {
        let mut lines = String::new();
        let mut previous = 0;
        let limit = self.item_limit();
        for Item { number, text, .. } in self.items {
            if number > previous + 1 {
                lines += &format!("({} left out)\n", number - previous - 1);
            }
            lines += &format!("[{number}] {}\n", shorten(&text, limit));
            previous = number;
        }
        lines
    }

    /// The greatest length at which all items fit. Short items leave their room to long ones.
    fn item_limit(&self) -> usize {
        let size = |limit: usize| -> usize {
            self.items.iter().map(|item| item.text.len().min(limit) + FRAME).sum()
        };
        let mut limits = (SHORTEST_ITEM..=LONGEST_ITEM).rev().step_by(20);
        limits.find(|&limit| size(limit) <= self.bytes).unwrap_or(SHORTEST_ITEM)
    }
}

/// Cuts the middle out of a long text. The end is kept because a command's status is there.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let room = limit.saturating_sub(CUT.len());
    let head = text.floor_char_boundary(room - room / 3);
    let tail = text.ceil_char_boundary(text.len() - room / 3);
    [&text[..head], CUT, &text[tail..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_transcript_keeps_its_start_its_end_and_what_is_suspect() {
        for bytes in [2000, 5000, DEFAULT_BYTES] {
            let mut digest = Digest::new(bytes);
            for number in 1..=3000 {
                let priority = if number == 1234 { Priority::Suspect } else { Priority::Novel };
                digest.push(&format!("<{number}> {} end", "é".repeat(number)), priority);
            }
            let lines = digest.finish();
            assert!((bytes / 2..=bytes).contains(&lines.len()), "{} of {bytes}", lines.len());
            for kept in ["[1] <1>", "[1234] <1234>", "[3000] <3000>", "left out)"] {
                assert!(lines.contains(kept), "{kept} in {lines}");
            }
            assert!(lines.ends_with("é end\n"));
        }
    }
}
