//! Steps that settle each `#if` that always goes the same way.
//!
//! The preprocessor says which way: it gets the source with a word of ours in each branch.

use std::{collections::HashMap, ops::Range, sync::LazyLock};

use regex::Regex;

use super::draft::{Draft, Edit, Key, Step, TestSource};
use crate::model::tokens::{directive, lines, span, tokens};

static SIGN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"curegress_branch_(\d+)_(\d+)").expect("valid"));

/// The lines of one conditional, from its `#if` to its `#endif`.
type Conditional = Vec<Range<usize>>;

/// For each conditional that is settled, the number of its branch. Nothing if it takes none.
pub struct TakenBranches(HashMap<Key, Option<usize>>);

fn conditionals(text: &str) -> Vec<Conditional> {
    let (mut open, mut closed) = (Vec::<Conditional>::new(), Vec::new());
    for line in lines(&tokens(text)) {
        let name = directive(line).map_or("", |it| it.0);
        if name.starts_with("if") {
            open.push(Vec::new());
        }
        if name.starts_with("if") || name.starts_with("el") || name == "endif" {
            open.last_mut().into_iter().for_each(|it| it.push(span(line)));
        }
        if name == "endif" {
            closed.extend(open.pop());
        }
    }
    closed
}

/// The source with the words in it, unless it has no conditional. Sign 0 of each stands before it.
pub fn with_branch_markers(draft: &Draft) -> Option<TestSource> {
    let mut signs = Vec::new();
    for (number, lines) in conditionals(&draft.text).iter().enumerate() {
        let branches = lines[..lines.len() - 1].iter().map(|it| it.end);
        let places = [lines[0].start].into_iter().chain(branches).enumerate();
        signs
            .extend(places.map(|(sign, at)| (at, format!("\ncuregress_branch_{number}_{sign}\n"))));
    }
    signs.sort();
    let (mut text, mut copied) = (String::new(), 0);
    for (at, sign) in &signs {
        text.extend([&draft.text[copied..*at], sign]);
        copied = *at;
    }
    (!signs.is_empty())
        .then(|| TestSource { text: text + &draft.text[copied..], ..draft.candidate() })
}

impl TakenBranches {
    /// `passes` are what the preprocessor made of the signposted `draft`, in each way that it runs.
    pub fn new(draft: &Draft, passes: &[String]) -> Self {
        let mut taken: HashMap<usize, Vec<Option<usize>>> = HashMap::new();
        for pass in passes {
            let signs = SIGN
                .captures_iter(pass)
                .filter_map(|it| it[1].parse().ok().zip(it[2].parse::<usize>().ok()));
            let last: HashMap<usize, _> = signs.collect();
            last.into_iter()
                .for_each(|(it, sign)| taken.entry(it).or_default().push(sign.checked_sub(1)));
        }
        let settled = |(number, lines): (usize, &Conditional)| {
            let ways = taken.get(&number).filter(|ways| ways.iter().all(|it| *it == ways[0]))?;
            Some((key(draft, lines), ways[0]))
        };
        Self(conditionals(&draft.text).iter().enumerate().filter_map(settled).collect())
    }

    pub fn steps(&self, draft: &Draft) -> Vec<Step> {
        let step = |lines: &Conditional| {
            let (key, whole) = (key(draft, lines), lines[0].start..lines[lines.len() - 1].end);
            let edits = match *self.0.get(&key)? {
                Some(way) => Edit::around(whole, lines[way].end..lines.get(way + 1)?.start),
                None => vec![Edit::delete(whole)],
            };
            Some(Step { key, edits, risk: 0.0 })
        };
        conditionals(&draft.text).iter().filter_map(step).collect()
    }
}

fn key(draft: &Draft, lines: &Conditional) -> Key {
    draft.key(lines[0].start, "conditional")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_goes_one_way_in_every_pass_is_settled() {
        let text =
            "#if A\na\n#elif B\n#ifdef DEVICE\nb\n#endif\n#else\nc\n#endif\n#if 0\nd\n#endif\n";
        let draft = Draft::new(text, Vec::new(), true);
        let signs = with_branch_markers(&draft).unwrap().text;
        assert!(signs.contains("#elif B\ncuregress_branch_1_2\n"), "{signs}");
        let pass = |signs: &str| signs.replace('#', " curegress_branch_");
        let ways =
            TakenBranches::new(&draft, &[pass("#1_0#1_2#0_0#0_1#2_0"), pass("#1_0#1_2#0_0#2_0")]);
        assert_eq!(draft.with(&ways.steps(&draft)).candidate().text, "#ifdef DEVICE\nb\n#endif\n");
    }
}
