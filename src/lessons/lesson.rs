//! Reads one lesson file.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};

use super::front_matter::FrontMatter;
use crate::platform::files::open_with_metadata;

const LONGEST_FILE: u64 = 256 << 10;

pub struct Lesson {
    pub(super) front_matter: FrontMatter,
    /// The text that a model is given.
    pub body: String,
}

impl Lesson {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let (file, metadata) = open_with_metadata(path)?;
        ensure!(metadata.len() <= LONGEST_FILE, "it has more than {LONGEST_FILE} bytes");
        let text = std::io::read_to_string(file.take(LONGEST_FILE));
        Self::parse(&text.context("cannot read it as UTF-8 text")?)
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        ensure!(!text.contains('\0'), "it has NUL characters; save it as UTF-8");
        let text = text.trim_start_matches('\u{feff}').trim_start().replace("\r\n", "\n");
        let is_rule = |line: &str| line.trim_end() == "---";
        let mut lines = text.split_inclusive('\n');
        let (yaml, body) = match lines.next().filter(|line| is_rule(line)) {
            None => ("", &*text),
            Some(opening) => {
                let length: usize = lines.take_while(|line| !is_rule(line)).map(str::len).sum();
                // The opening line stays, so that an error names the right line of the file.
                let (yaml, rest) = text.split_at(opening.len() + length);
                (yaml, rest.strip_prefix("---").context("its front matter has no closing `---`")?)
            }
        };
        Ok(Self { front_matter: FrontMatter::parse(yaml)?, body: body.trim().to_owned() })
    }

    pub(super) fn title(&self) -> &str {
        self.body.lines().find_map(|line| line.strip_prefix("# ")).unwrap_or_default()
    }
}

pub(super) fn is_skill(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        for text in [
            "---\nname: a---b\n---\nOne\n\n---\nTwo\n",
            "\u{feff}---\r\nname: a---b\r\n--- \r\n\r\nOne\r\n\r\n---\r\nTwo",
            "\n--- \nname: a---b\n---\nOne\n\n---\nTwo",
        ] {
            let lesson = Lesson::parse(text).unwrap();
            assert_eq!(lesson.front_matter.name.unwrap(), "a---b");
            assert_eq!(lesson.body, "One\n\n---\nTwo");
        }
    }

    #[test]
    fn front_matter_must_be_closed() {
        let error = Lesson::parse("---\nstatus: archived\nBody").err().unwrap();
        assert!(error.to_string().contains("no closing"));
    }
}
