//! Reads the options of a harness's command.

/// The words of a command, up to the `--` that ends its options.
#[derive(Clone, Copy)]
pub struct Options<'a>(&'a [&'a str]);

/// An option's value, and where it is in the command.
pub struct OptionValue<'a> {
    pub position: usize,
    /// What comes before the value in the same word, such as `--add-dir=`.
    pub prefix: &'a str,
    pub text: &'a str,
}

impl<'a> Options<'a> {
    pub fn of(words: &'a [&'a str]) -> Self {
        Self(words.split(|word| *word == "--").next().unwrap_or_default())
    }

    pub fn has(self, flag: &str) -> bool {
        self.0.contains(&flag)
    }

    /// The values of an option that has these names, in order.
    pub fn values(self, names: &[&str]) -> Vec<OptionValue<'a>> {
        let value_at = |position: usize| {
            let word = self.0[position];
            if position > 0 && names.contains(&self.0[position - 1]) {
                return Some(OptionValue { position, prefix: "", text: word });
            }
            let text = names.iter().find_map(|name| attached_value(word, name))?;
            Some(OptionValue { position, prefix: word.strip_suffix(text)?, text })
        };
        (0..self.0.len()).filter_map(value_at).collect()
    }

    pub fn last_value(self, names: &[&str]) -> Option<&'a str> {
        self.values(names).pop().map(|value| value.text)
    }
}

/// The value in `--name=value`, `-n=value` or `-nvalue`.
fn attached_value<'a>(word: &'a str, name: &str) -> Option<&'a str> {
    let rest = word.strip_prefix(name)?;
    let is_short = !name.starts_with("--");
    rest.strip_prefix('=').or((is_short && !rest.is_empty()).then_some(rest))
}
