//! One model's price.

/// Dollars for a million tokens: input, output, cache read, cache write, and cache write for an
/// hour.
pub type Rates = [f64; 5];

/// The lengths of a prompt, in thousands of tokens, above which some maker charges more.
pub const LONG_PROMPTS: [u64; 7] = [32, 100, 128, 200, 256, 272, 512];

#[derive(Clone, Debug, PartialEq)]
pub struct Price {
    pub usual: Rates,
    /// The rates above some of [`LONG_PROMPTS`], shortest first.
    pub long: Vec<(u64, Rates)>,
}

impl Price {
    pub const fn flat(usual: Rates) -> Self {
        Self { usual, long: Vec::new() }
    }

    /// The rates for a prompt of more than so many thousand tokens.
    pub fn above(&self, thousands: u64) -> Rates {
        self.long.iter().rfind(|(from, _)| *from <= thousands).map_or(self.usual, |long| long.1)
    }
}
