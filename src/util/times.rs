//! Reads times. Every record has one, nearly always in one form, and `jiff` takes twice as
//! long over it, since it knows all forms.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

/// A zero stands for any digit.
const FORM: &[u8; 20] = b"0000-00-00T00:00:00.";
/// The nanoseconds in the last of one to nine digits after the point.
const SCALES: [i32; 9] = [100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];

/// An RFC 3339 time with an offset.
pub fn instant(text: &str) -> Option<Timestamp> {
    match text.strip_suffix('Z').and_then(usual) {
        Some(time) => Offset::UTC.to_timestamp(time).ok(),
        None => text.parse().ok(),
    }
}

/// Only a time like `2026-12-25T09:30:00.125`, with up to nine digits after the point.
pub fn usual(text: &str) -> Option<DateTime> {
    let (whole, fraction) = text.as_bytes().split_first_chunk::<20>()?;
    let scale = SCALES.get(fraction.len().checked_sub(1)?)?;
    let fits = |(byte, form): (&u8, &u8)| byte.wrapping_sub(*form) <= 9 * u8::from(*form == b'0');
    // With no early exit, all bytes are compared at once.
    let has_form = whole.iter().zip(FORM).map(fits).fold(true, |all, one| all & one);
    (has_form && fraction.iter().all(u8::is_ascii_digit)).then_some(())?;
    let part = |at: usize| number(&whole[at..at + 2]) as i8;
    let (year, nanoseconds) = (number(&whole[..4]) as i16, number(fraction) * scale);
    DateTime::new(year, part(5), part(8), part(11), part(14), part(17), nanoseconds).ok()
}

#[inline(always)]
fn number(digits: &[u8]) -> i32 {
    digits.iter().fold(0, |sum, digit| sum * 10 + i32::from(digit - b'0'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const DATE: &str = r"(2026|2028|0000|9999|20x6)(-|-|-|/)(0[0-9]|1[0-3])-[0-3][0-9]";
    const CLOCK: &str = r"(T|T|T| )[0-2][0-9]:[0-6][09]:[0-6][09](\.[0-9]{0,10}|\.1é|,5)?";

    #[test]
    fn the_usual_form_needs_no_full_parser() {
        let time = jiff::civil::date(2026, 12, 25).at(9, 30, 0, 125_000_000);
        assert_eq!(usual("2026-12-25T09:30:00.125"), Some(time));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4000, ..Default::default() })]

        #[test]
        fn times_read_as_jiff_reads_them(date in DATE, clock in CLOCK, zone in r"Z|Z|z|\+01:00|") {
            let text = date + &clock + &zone;
            prop_assert_eq!(instant(&text), text.parse().ok());
            prop_assert!(usual(&text).is_none_or(|time| text.parse().ok() == Some(time)));
        }
    }
}
