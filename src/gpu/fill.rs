//! What a buffer holds before a launch. The same case gives the same bytes on every machine and in
//! every release: recorded verdicts depend on them.

use std::{io, path::Path};

use rand_pcg::{Pcg64, rand_core::Rng};

use crate::model::{Buffer, Element, Fill, Number};

/// `seed` is the kernel's, and `read` gives the elements of a file.
pub(super) fn fill(
    buffer: &Buffer,
    seed: u64,
    read: impl Fn(&Path, Element) -> io::Result<Vec<u8>>,
) -> io::Result<Vec<u8>> {
    let element = buffer.element;
    let made = |mut bits: Box<dyn FnMut(usize) -> u64 + '_>| {
        let mut bytes = Vec::with_capacity(buffer.len * element.size());
        (0..buffer.len).for_each(|index| element.push(bits(index), &mut bytes));
        bytes
    };
    let repeated = |values: &[u64]| {
        let mut once = Vec::new();
        values.iter().for_each(|&bits| element.push(bits, &mut once));
        let mut bytes = once.repeat(buffer.len.div_ceil(values.len().max(1)));
        bytes.resize(buffer.len * element.size(), 0);
        bytes
    };
    Ok(match &buffer.fill {
        Fill::Poison => repeated(&[element.poison()]),
        Fill::Zeros => repeated(&[0]),
        Fill::Values(values) => repeated(values),
        Fill::Edges => repeated(&edges(element)),
        Fill::Iota => made(Box::new(|index| element.encode(Number::Int(index as i128)))),
        Fill::Random { min, max, seed: own } => {
            let mut random = Pcg64::new(u128::from(seed) << 64 | u128::from(*own), 0);
            let (min, max) = (element.decode(*min), element.decode(*max));
            made(Box::new(move |_| element.encode(between(min, max, random.next_u64()))))
        }
        Fill::File(name) => {
            let changed = || io::Error::other(format!("{} has changed its length", name.display()));
            let size = buffer.len * element.size();
            Some(read(name, element)?).filter(|bytes| bytes.len() == size).ok_or_else(changed)?
        }
    })
}

/// The number that lies `random / 2^64` of the way from `min` to `max`, both included.
fn between(min: Number, max: Number, random: u64) -> Number {
    if let (Number::Int(min), Number::Int(max)) = (min, max) {
        return Number::Int(min + (((max - min + 1) as u128 * u128::from(random)) >> 64) as i128);
    }
    let (min, max, part) =
        (min.as_f64(), max.as_f64(), (random >> 11) as f64 / (1_u64 << 53) as f64);
    Number::Float((min * (1.0 - part) + max * part).max(min).min(max))
}

fn edges(element: Element) -> Vec<u64> {
    if !element.is_float() {
        let (min, max) = element.integer_range();
        let values = [0, 1, -1, min, max, min + 1, max - 1, max / 2, max / 2 + 1];
        return values.map(|value| element.encode(Number::Int(value))).into();
    }
    let bits = |value| element.encode(Number::Float(value));
    let (infinity, sign) = (bits(f64::INFINITY), bits(-0.0));
    let least_normal = 1 << infinity.trailing_zeros();
    let positive = [0, bits(1.0), 1, least_normal - 1, least_normal, infinity - 1, infinity];
    let nan = infinity | least_normal >> 1;
    positive.into_iter().flat_map(|bits| [bits, bits | sign]).chain([nan]).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::Direction;

    fn numbers(element: Element, len: usize, with: Fill, seed: u64) -> Vec<Number> {
        let buffer = Buffer { direction: Direction::In, element, len, fill: with };
        let bytes = fill(&buffer, seed, |_, _| unreachable!()).unwrap();
        bytes.chunks(element.size()).map(|it| element.decode(element.bits(it))).collect()
    }

    #[test]
    fn edges_hold_the_values_that_break_code() {
        let values: Vec<_> =
            numbers(Element::F32, 20, Fill::Edges, 0).iter().map(|it| it.as_f64() as f32).collect();
        for wanted in
            [0.0, -0.0, f32::MAX, f32::MIN, f32::MIN_POSITIVE, f32::from_bits(1), f32::NEG_INFINITY]
        {
            assert!(values.iter().any(|it| it.to_bits() == wanted.to_bits()), "{wanted}");
        }
        assert!(values.iter().any(|it| it.is_nan()));
        assert_eq!(numbers(Element::I8, 5, Fill::Edges, 0), [0, 1, -1, -128, 127].map(Number::Int));
    }

    #[test]
    fn a_random_fill_never_changes() {
        let random = || Fill::Random { min: 0, max: 999, seed: 1 };
        assert_eq!(numbers(Element::U32, 4, random(), 0), [442, 27, 684, 639].map(Number::Int));
        assert_ne!(numbers(Element::U32, 4, random(), 0), numbers(Element::U32, 4, random(), 1));
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn random_values_stay_in_their_range(element in prop::sample::select(<Element as strum::VariantArray>::VARIANTS), a: u64, b: u64, seed: u64) {
            let mut ends = [a, b].map(|bits| element.decode(bits >> (64 - 8 * element.size())));
            prop_assume!(ends.iter().all(|it| it.as_f64().is_finite()));
            ends.sort_by(|a, b| a.as_f64().total_cmp(&b.as_f64()));
            let [min, max] = ends.map(|it| element.encode(it));
            for value in numbers(element, 20, Fill::Random { min, max, seed }, seed) {
                prop_assert!((ends[0].as_f64()..=ends[1].as_f64()).contains(&value.as_f64()));
            }
        }
    }
}
