//! Markup that is safe by construction: a literal of ours, with everything put into it escaped.

use std::fmt;

use crate::text::printable;

/// No text from a log is longer than this on the page.
const LONGEST_TEXT: usize = 400;

#[derive(Default)]
pub struct Html(String);

/// Like `format!`, but each argument becomes [`Html`] first. `concat!` turns off the capture of
/// variables by name, which would go around that. Attributes must be in quotes.
macro_rules! html {
    ($template:expr $(, $value:expr)* $(,)?) => {
        $crate::report::dashboard::html::Html::from_template(format_args!(
            concat!($template)
            $(, $crate::report::dashboard::html::Html::from($value))*
        ))
    };
}
pub(super) use html;

impl Html {
    /// For [`html!`] alone.
    pub(super) fn from_template(filled: fmt::Arguments<'_>) -> Self {
        Self(filled.to_string())
    }

    pub(super) fn stylesheet() -> Self {
        Self(include_str!("style.css").to_owned())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Html {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl From<&str> for Html {
    fn from(text: &str) -> Self {
        let mut safe = String::new();
        for (index, character) in printable(text).chars().enumerate() {
            match character {
                _ if index == LONGEST_TEXT => return Self(safe + "…"),
                '&' => safe += "&amp;",
                '<' => safe += "&lt;",
                '>' => safe += "&gt;",
                '"' => safe += "&quot;",
                '\'' => safe += "&#39;",
                plain => safe.push(plain),
            }
        }
        Self(safe)
    }
}

impl From<&String> for Html {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Html {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

/// A coordinate.
impl From<f64> for Html {
    fn from(number: f64) -> Self {
        Self(format!("{number:.1}"))
    }
}

impl FromIterator<Self> for Html {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}
