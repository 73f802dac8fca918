//! Steps that take the user's words out of a source, and the words that are still in it.

use std::collections::HashSet;

use indexmap::IndexSet;
use itertools::Itertools;

use super::{
    draft::{Edit, Key, Step, own_words},
    items::Outline,
};
use crate::{
    model::tokens::{Token, TokenKind, tokens},
    nvcc::Role,
};

const KEYWORDS: &str = "alignas alignof and asm auto bool break case catch char class concept const \
    const_cast consteval constexpr constinit continue decltype default define defined delete do \
    double dynamic_cast elif else endif enum explicit extern false final float for friend goto if \
    ifdef ifndef inline int long main mutable namespace new no_unique_address noexcept not nullptr \
    operator or override pragma private protected public reinterpret_cast requires return short \
    signed size_t sizeof static static_assert static_cast std struct switch template this throw \
    true try typedef typeid typename undef union unsigned using virtual void volatile while \
    threadIdx blockIdx blockDim gridDim";

/// Renames each word that may be the user's, and empties each string.
pub fn anonymizing_steps(outline: &Outline) -> Vec<Step> {
    let (draft, all) = (outline.draft, &outline.syntax.tokens);
    let taken: HashSet<_> = all.iter().map(|it| it.text).collect();
    let is_free =
        |name: &String| !taken.contains(name.as_str()) && !draft.renamed.contains_key(name);
    let mut fresh = (1..).map(|number| format!("v{number}")).filter(is_free);
    let rename = |(word, is_own): (String, bool)| Step {
        key: Key::of(("rename", &word)),
        edits: vec![Edit::Rename(word, fresh.next().unwrap_or_default())],
        risk: if is_own { 0.01 } else { 0.5 },
    };
    let empty = |token: &Token| Step {
        key: draft.key(token.start, "string"),
        edits: vec![Edit::Replace(token.range(), "\"\"".into())],
        risk: if token.text.len() <= 4 || token.text.contains('%') { 0.5 } else { 0.1 },
    };
    words(outline).into_iter().map(rename).chain(strings(all).map(empty)).collect()
}

/// The names that the source defines, its strings and its flags' texts, where they are as written.
pub fn remaining_names(outline: &Outline) -> Vec<String> {
    let names = words(outline).into_iter().filter(|(_, is_own)| *is_own).map(|(word, _)| word);
    let texts = strings(&outline.syntax.tokens).map(|it| it.text.to_owned());
    let has_text = |words: &[String]| words.iter().any(|it| it.contains(['/', '"']));
    let flags = outline.draft.flags.iter().filter(|it| it.takes_paths() || has_text(&it.words));
    let flags = flags.map(|it| it.words.join(" "));
    let comments = (!outline.draft.tidies()).then(|| "its comments".to_owned());
    names.chain(texts).chain(flags).chain(comments).unique().collect()
}

fn strings<'a, 'b>(tokens: &'a [Token<'b>]) -> impl Iterator<Item = &'a Token<'b>> {
    tokens.iter().filter(|it| it.kind == TokenKind::String && it.text.len() > 2)
}

/// Each word that can be renamed, and whether it is known to be defined here. One that is not may
/// be defined where the parser failed, so the compiler is asked about those too.
fn words(outline: &Outline) -> IndexSet<(String, bool)> {
    let (draft, all) = (outline.draft, &outline.syntax.tokens);
    let defines = draft.flags.iter().filter(|it| it.is(Role::Macro));
    let macros: Vec<_> =
        defines.filter_map(|it| tokens(it.value.as_ref()?).first().copied()).collect();
    let defined = outline.names.definitions.iter().map(|it| it.node.text());
    let own: HashSet<_> = defined.chain(macros.iter().map(|it| it.text)).collect();
    let keywords: HashSet<_> = KEYWORDS.split_whitespace().collect();
    let can_rename = |word: &&str| {
        !keywords.contains(word)
            && !draft.renamed.contains_key(*word)
            && (own.contains(word) || !word.starts_with("__"))
    };
    let found = own_words(all).chain(&macros).map(|it| it.text).filter(can_rename);
    found.map(|word| (word.to_owned(), own.contains(word))).collect()
}
