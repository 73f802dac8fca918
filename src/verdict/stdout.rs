//! Compares a program's standard output with what it should be.

use std::sync::LazyLock;

use regex::Regex;

use super::compare::{Tally, close};
use crate::model::{Difference, Element, Tolerance};

/// A number, a word, or one other visible character. White space only separates.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"0[xX]\w+|[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[-+]?(?i:nan|inf)\b|\w+|\S")
        .expect("valid")
});

/// How `got` differs from `want`, token by token. Two integers match exactly, and other numbers
/// within the tolerance, by default that of f32.
pub fn compare_stdout(tolerance: Tolerance, got: &str, want: &str) -> Option<Difference> {
    fn tokens(text: &str) -> impl Iterator<Item = &str> {
        TOKEN.find_iter(text.trim_start_matches('\u{feff}')).map(|token| token.as_str())
    }
    let len = tokens(got).count().max(tokens(want).count());
    let mut tally = Tally::new("stdout", len);
    let (mut gots, mut wants) = (tokens(got), tokens(want));
    for index in 0..len {
        let (got, want) = (gots.next().unwrap_or("(end)"), wants.next().unwrap_or("(end)"));
        let integers = got.parse::<i128>().ok().zip(want.parse::<i128>().ok());
        let error = match (integers, got.parse::<f64>(), want.parse::<f64>()) {
            _ if got == want => continue,
            (Some((got, want)), ..) if got == want => continue,
            (Some((got, want)), ..) => got.abs_diff(want) as f64,
            (_, Ok(got), Ok(want)) if close(Element::F32, tolerance, got, want) => continue,
            (_, Ok(got), Ok(want)) => (got - want).abs(),
            _ => f64::NAN,
        };
        let short = |token: &str| token.chars().take(60).collect();
        tally.add(index, error, || (short(got), short(want)));
    }
    tally.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differing(got: &str, want: &str) -> u64 {
        compare_stdout(Tolerance::default(), got, want).map_or(0, |it| it.differing)
    }

    #[test]
    fn numbers_match_within_the_tolerance_wherever_they_stand() {
        assert_eq!(differing("sum=1.0000001, -nan\n", "\u{feff}sum=1, nan\r\n"), 0);
        assert_eq!(differing("sum=1.01", "sum=1.0"), 1);
        assert_eq!(differing("10000001", "10000000"), 1);
    }

    #[test]
    fn words_and_missing_output_count() {
        assert_eq!(differing("FAIL", "PASS"), 1);
        assert_eq!(differing("1 2", "1 2 3 4"), 2);
    }
}
