//! Sets of versions: `12.4`, `>=12.8, <13.3`, `12.0, 12.4`, `12.x`, `12.4..12.9`.

use std::{cmp::Ordering, fmt, str::FromStr};

use itertools::Itertools;
use regex::regex;
use schemars::JsonSchema;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::{Version, version::parts};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
pub(super) enum Operator {
    #[strum(to_string = "")]
    Is,
    #[strum(to_string = "!=")]
    IsNot,
    #[strum(to_string = "<")]
    Below,
    #[strum(to_string = "<=")]
    AtMost,
    #[strum(to_string = ">")]
    Above,
    #[strum(to_string = ">=")]
    AtLeast,
}

impl Operator {
    fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Is => order.is_eq(),
            Self::IsNot => order.is_ne(),
            Self::Below => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Above => order.is_gt(),
            Self::AtLeast => order.is_ge(),
        }
    }

    fn is_lower_bound(self) -> bool {
        matches!(self, Self::Above | Self::AtLeast)
    }
}

/// Alternatives, each of which is a list of comparisons that must all hold.
///
/// A bare value is an alternative of its own. Comparisons join up until `||`, or until a second
/// lower bound starts the next interval.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Set<T>(Vec<Vec<(Operator, T)>>);

impl<T> Set<T> {
    pub(super) fn parse(text: &str, value: impl Fn(&str) -> Option<T>) -> Option<Self> {
        let mut alternatives = Vec::new();
        let mut open: Vec<(Operator, T)> = Vec::new();
        let term_pattern = regex!(r"^[\s,]*(?:(\|\|)|(>=|<=|==|!=|>|<|=)?\s*([^\s,|<>=!]+))[\s,]*");
        let mut rest = text;
        while !rest.is_empty() {
            let term = term_pattern.captures(rest)?;
            rest = &rest[term[0].len()..];
            let Some(word) = term.get(3).map(|word| word.as_str()) else {
                alternatives.push(std::mem::take(&mut open));
                continue;
            };
            let written = term.get(2).and_then(|symbol| symbol.as_str().parse().ok());
            let operator = written.unwrap_or(Operator::Is);
            let has_lower = open.iter().any(|(other, _)| other.is_lower_bound());
            if operator == Operator::Is || (operator.is_lower_bound() && has_lower) {
                alternatives.push(std::mem::take(&mut open));
            }
            if operator != Operator::Is {
                open.push((operator, value(word)?));
            } else if let Some((low, high)) = word.split_once("..").or(word.split_once('-')) {
                let (low, high) = (value(low)?, value(high)?);
                alternatives.push(vec![(Operator::AtLeast, low), (Operator::AtMost, high)]);
            } else {
                alternatives.push(vec![(Operator::Is, value(word)?)]);
            }
        }
        alternatives.push(open);
        alternatives.retain(|comparisons| !comparisons.is_empty());
        (!alternatives.is_empty()).then_some(Self(alternatives))
    }

    pub(super) fn holds(&self, compare: impl Fn(&T) -> Ordering) -> bool {
        let all_hold = |comparisons: &Vec<(Operator, T)>| {
            comparisons.iter().all(|(operator, bound)| operator.holds(compare(bound)))
        };
        self.0.iter().any(all_hold)
    }
}

impl<T: fmt::Display> fmt::Display for Set<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comparison = |(operator, bound): &(Operator, T)| format!("{operator}{bound}");
        let mut alternatives = self.0.iter().map(|all| all.iter().map(comparison).join(", "));
        f.write_str(&alternatives.join(" || "))
    }
}

/// One to three numbers. A version is compared with it on those that both have, so `<=12.4`
/// holds for 12.4.131.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Bound(Vec<u32>);

impl Bound {
    fn version(&self) -> Option<Version> {
        let minor = Version::new(self.0[0], *self.0.get(1)?);
        Some(self.0.get(2).map_or(minor, |&patch| minor.with_patch(patch)))
    }

    fn compare(&self, version: Version) -> Ordering {
        let numbers = [Some(version.major), Some(version.minor), version.patch];
        let orders = numbers.into_iter().flatten().zip(&self.0).map(|(own, bound)| own.cmp(bound));
        orders.fold(Ordering::Equal, Ordering::then)
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().join("."))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String")]
pub struct VersionRange(Set<Bound>);

impl VersionRange {
    /// For toolkits: a release and nvcc's own number mean the same on either side.
    pub fn contains(&self, toolkit: Version) -> bool {
        let toolkit = toolkit.nvcc().unwrap_or(toolkit);
        self.0.holds(|bound| match bound.version().and_then(Version::nvcc) {
            Some(nvcc) if toolkit.patch.is_some() => toolkit.cmp(&nvcc),
            _ => bound.compare(toolkit),
        })
    }

    /// For host compilers, whose versions are compared literally.
    pub fn contains_compiler(&self, compiler: Version) -> bool {
        self.0.holds(|bound| bound.compare(compiler))
    }

    /// Each alternative as a range of its own, in the order written.
    pub fn alternatives(&self) -> impl Iterator<Item = Self> {
        self.0.0.iter().map(|comparisons| Self(Set(vec![comparisons.clone()])))
    }

    /// The version, if this is just one.
    pub fn single(&self) -> Option<Version> {
        let [comparisons] = self.0.0.as_slice() else { return None };
        let [(Operator::Is, bound)] = comparisons.as_slice() else { return None };
        bound.version()
    }
}

impl FromStr for VersionRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bound = |word: &str| {
            let numbers =
                parts(word.strip_suffix(".x").or(word.strip_suffix(".*")).unwrap_or(word));
            numbers.filter(|numbers| numbers.len() <= 3).map(Bound)
        };
        Set::parse(text, bound).map(Self).ok_or_else(|| {
            format!("`{text}` is not a version or a range, such as 12.4 or \">=12.8, <13.3\"")
        })
    }
}

impl fmt::Display for VersionRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn members(range: &str) -> String {
        let range: VersionRange = range.parse().unwrap();
        let all = ["12.0.76", "12.1.105", "12.4.99", "12.4.131", "12.10.30", "13.0.88"];
        all.into_iter().filter(|version| range.contains(version.parse().unwrap())).join(" ")
    }

    #[test]
    fn ranges_hold_what_they_say() {
        assert_eq!(members("12.1"), "12.1.105");
        assert_eq!(members(">=12.1, <=12.4"), "12.1.105 12.4.99 12.4.131");
        assert_eq!(members("12.1..12.4"), "12.1.105 12.4.99 12.4.131");
        assert_eq!(members("> 12.4"), "12.10.30 13.0.88");
        assert_eq!(members("12.0, 13.x"), "12.0.76 13.0.88");
        assert_eq!(members(">=12.4.1 <13"), "12.4.131 12.10.30");
        assert_eq!(members("<12.1 || >12.10"), "12.0.76 13.0.88");
        assert_eq!(members(">=12.0,<12.1,>=13.0,<14"), "12.0.76 13.0.88");
        assert_eq!(members(">=12.1, !=12.4, <13"), "12.1.105 12.10.30");
    }

    #[test]
    fn a_compiler_version_is_not_read_as_a_release() {
        let range: VersionRange = "12.2.0".parse().unwrap();
        assert!(range.contains_compiler("12.2.0".parse().unwrap()));
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", ",", ">=", "latest", ">=12.4, <", "=>12.4", "12.4.1.2", "||"] {
            assert!(text.parse::<VersionRange>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn what_parses_prints_as_the_same_range(
            text in r"((>=|<|<=|>|!=|\|\||é)? ?1[23](\.[0-9x]{1,2}){0,3}[, .-]{0,2}){0,4}",
        ) {
            if let Ok(range) = text.parse::<VersionRange>() {
                prop_assert_eq!(range.to_string().parse::<VersionRange>(), Ok(range));
            }
        }

        #[test]
        fn a_bound_splits_the_versions_in_two(bound in 0u32..12, minor in 0u32..12, patch in 10u32..200) {
            let version = Version::new(12, minor).with_patch(patch);
            let holds = |op: &str| format!("{op}12.{bound}").parse::<VersionRange>().unwrap().contains(version);
            prop_assert_eq!(holds(">="), minor >= bound);
            prop_assert_ne!(holds(">="), holds("<"));
            prop_assert_ne!(holds(">"), holds("<="));
        }
    }
}
