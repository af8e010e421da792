//! Makes names that git and any file system accept. Pure.

const LONGEST_SLUG: usize = 40;

/// The ASCII letters and digits of `text`, with one dash for each gap between them.
pub fn slug(text: &str) -> String {
    let words = text.split(|character: char| !character.is_ascii_alphanumeric());
    let mut slug = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    slug.truncate(LONGEST_SLUG);
    slug.trim_end_matches('-').to_owned()
}

/// The name of a worktree. `random` tells apart the attempts of one key, and keys with one slug.
pub fn worktree(key: &str, random: u32) -> String {
    match slug(key).as_str() {
        "" => format!("{random:08x}"),
        slug => format!("{slug}-{random:08x}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_only_letters_and_digits() {
        for (key, expected) in [
            ("T-7", "T-7-000000ff"),
            ("../a b@{1}.lock", "a-b-1-lock-000000ff"),
            ("--force", "force-000000ff"),
            ("課題", "000000ff"),
        ] {
            assert_eq!(worktree(key, 255), expected);
        }
    }

    #[test]
    fn a_long_key_is_cut() {
        assert_eq!(slug(&"abc ".repeat(300)), ["abc"; 10].join("-"));
    }
}
