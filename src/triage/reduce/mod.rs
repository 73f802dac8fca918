//! `reduce`: the smallest source and flags that still fail a build in the same way.
//!
//! `inline` makes one text of a source and its headers. `branches`, `macros`, `items`, `rewrites`,
//! `linked` and `anonymize` find steps that would change it, and `search` and `risks` choose which
//! to try. Only `compilers` builds anything.

mod anonymize;
mod answer;
mod branches;
mod compilers;
mod draft;
mod inline;
mod items;
mod linked;
mod macros;
mod names;
mod rewrites;
mod risks;
mod search;
mod shrink;
mod syntax;

pub use answer::{Ending, Reduction};
pub(super) use inline::IncludeInliner;
pub use shrink::{ReduceOptions, reduce};
