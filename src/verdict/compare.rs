//! Compares a kernel's output with the reference's.

use itertools::Itertools;

use crate::model::{
    Difference, Element, Mismatch, Number, Outcome, Phase, Region, Signature, Stage, Tolerance,
    Verdict,
};

const SHOWN: usize = 8;
const REGIONS: u64 = 128;

/// `(abs, rel)`, by default those of PyTorch's `assert_close`. Once any part of the tolerance is
/// set, the unset parts are zero: `{ulp: 1}` must not be loosened by a default.
pub fn bounds(element: Element, tolerance: Tolerance) -> (f64, f64) {
    if tolerance != Tolerance::default() {
        return (tolerance.abs.unwrap_or(0.0), tolerance.rel.unwrap_or(0.0));
    }
    match element {
        Element::F16 => (1e-5, 1e-3),
        Element::Bf16 => (1e-5, 1.6e-2),
        Element::F32 => (1e-5, 1.3e-6),
        _ => (1e-7, 1e-7),
    }
}

/// Whether two floats of type `element` match.
pub(super) fn close(element: Element, tolerance: Tolerance, got: f64, want: f64) -> bool {
    if got == want || (got.is_nan() && want.is_nan()) {
        return true;
    }
    if !got.is_finite() || !want.is_finite() {
        return false;
    }
    let (abs, rel) = bounds(element, tolerance);
    (got - want).abs() <= abs + rel * want.abs()
        || tolerance.ulp.is_some_and(|ulp| ulps_apart(element, got, want) <= u128::from(ulp))
}

/// How many floats of type `element` lie between two.
pub fn ulps_apart(element: Element, a: f64, b: f64) -> u128 {
    let rank = |value: f64| {
        let steps = i128::from(element.encode(Number::Float(value.abs())));
        if value < 0.0 { -steps } else { steps }
    };
    rank(a).abs_diff(rank(b))
}

/// Gathers the mismatches of one buffer, which arrive in order.
pub(super) struct Tally(Difference);

impl Tally {
    pub(super) fn new(buffer: &str, len: usize) -> Self {
        Self(Difference { buffer: buffer.to_owned(), len: len as u64, ..Difference::default() })
    }

    /// `show` gives got and want, and is called only for the few that are kept.
    pub(super) fn add(&mut self, index: usize, error: f64, show: impl Fn() -> (String, String)) {
        let (tally, index) = (&mut self.0, index as u64);
        let error = error.is_finite().then_some(error);
        let mismatch = || {
            let (got, want) = show();
            Mismatch { index, got, want, error }
        };
        tally.differing += 1;
        if tally.first.len() < SHOWN {
            tally.first.push(mismatch());
        }
        let size = |error: Option<f64>| error.unwrap_or(f64::INFINITY);
        if tally.worst.as_ref().is_none_or(|worst| size(error) > size(worst.error)) {
            tally.worst = Some(mismatch());
        }
        if tally.regions.last().is_none_or(|region| index >= region.end) {
            let width = tally.len.div_ceil(REGIONS).max(1);
            let start = index / width * width;
            let end = (start + width).min(tally.len);
            tally.regions.push(Region { start, end, differing: 0, worst_error: None });
        }
        if let Some(region) = tally.regions.last_mut() {
            region.differing += 1;
            if error > region.worst_error {
                region.worst_error = error;
            }
        }
    }

    pub(super) fn finish(self) -> Option<Difference> {
        (self.0.differing > 0).then_some(self.0)
    }
}

/// How `got` differs from `want`, if it does. Both hold the same number of elements.
pub fn compare_buffer(
    name: &str,
    element: Element,
    tolerance: Tolerance,
    got: &[u8],
    want: &[u8],
) -> Option<Difference> {
    if got == want {
        return None;
    }
    let (size, poison) = (element.size(), element.poison());
    let mut tally = Tally::new(name, want.len() / size);
    for (index, (got, want)) in got.chunks_exact(size).zip(want.chunks_exact(size)).enumerate() {
        let (got, want) = (element.bits(got), element.bits(want));
        if got == want {
            continue;
        }
        // Poison is found by its bits first: as a NaN it would match a NaN.
        let error = match (element.decode(got), element.decode(want)) {
            _ if got == poison || want == poison => f64::NAN,
            (Number::Int(got), Number::Int(want)) => got.abs_diff(want) as f64,
            (got, want) if close(element, tolerance, got.as_f64(), want.as_f64()) => continue,
            (got, want) => (got.as_f64() - want.as_f64()).abs(),
        };
        let show = |bits| if bits == poison { "unwritten".into() } else { element.show(bits) };
        tally.0.unwritten += u64::from(got == poison);
        tally.add(index, error, || (show(got), show(want)));
    }
    tally.finish()
}

/// `pass` if there are no differences, else `wrong`.
pub fn differences_outcome(differences: Vec<Difference>) -> Outcome {
    if differences.is_empty() {
        return Outcome::new(Verdict::Pass, Phase::Run);
    }
    let names = differences.iter().map(|difference| &difference.buffer).join(", ");
    let signature = Signature::new(Stage::Output, &format!("wrong values in {names}"));
    Outcome { differences, ..Outcome::failure(Verdict::Wrong, Phase::Run, signature) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn floats(tolerance: Tolerance, got: &[f32], want: &[f32]) -> Option<Difference> {
        let bytes =
            |values: &[f32]| values.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>();
        compare_buffer("y", Element::F32, tolerance, &bytes(got), &bytes(want))
    }

    #[test]
    fn floats_match_within_the_tolerance() {
        let default = Tolerance::default();
        assert_eq!(floats(default, &[1.000001, -0.0, -f32::NAN], &[1.0, 0.0, f32::NAN]), None);
        assert!(floats(default, &[1.0001], &[1.0]).is_some());
        assert!(floats(default, &[f32::MAX], &[f32::INFINITY]).is_some());
        let one_ulp = Tolerance { ulp: Some(1), ..default };
        assert_eq!(floats(one_ulp, &[1f32.next_up()], &[1.0]), None);
        assert!(floats(one_ulp, &[1f32.next_up().next_up()], &[1.0]).is_some());
    }

    #[test]
    fn an_unwritten_element_does_not_match_a_nan() {
        let poison = f32::from_bits(Element::F32.poison() as u32);
        let difference = floats(Tolerance::default(), &[poison], &[f32::NAN]).unwrap();
        assert_eq!((difference.unwritten, difference.first[0].got.as_str()), (1, "unwritten"));
    }

    #[test]
    fn large_integers_match_exactly() {
        let (got, want) = (u64::MAX.to_le_bytes(), (u64::MAX - 1).to_le_bytes());
        let loose = Tolerance { abs: Some(10.0), ..Tolerance::default() };
        let difference = compare_buffer("n", Element::U64, loose, &got, &want).unwrap();
        assert_eq!(difference.worst.unwrap().error, Some(1.0));
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn every_changed_element_is_counted_once(pairs in prop::collection::vec((0u8..3, 0u8..3), 1..600)) {
            let (got, want): (Vec<u8>, Vec<u8>) = pairs.iter().copied().unzip();
            let changed = pairs.iter().filter(|(got, want)| got != want).count() as u64;
            let difference = compare_buffer("b", Element::U8, Tolerance::default(), &got, &want);
            prop_assert_eq!(difference.as_ref().map_or(0, |it| it.differing), changed);
            let regions = difference.map(|it| it.regions).unwrap_or_default();
            prop_assert_eq!(regions.iter().map(|it| it.differing).sum::<u64>(), changed);
            prop_assert!(regions.len() as u64 <= REGIONS);
        }
    }
}
