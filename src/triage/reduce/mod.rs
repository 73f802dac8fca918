//! `reduce`: the smallest source and flags that still fail a build in the same way.
//!
//! `start` and `inline` make one text of the sources and their headers, and `cuts` takes whole
//! libraries and kernels out of it. `branches`, `macros`, `items`, `rewrites`, `linked`, `ptx_steps`
//! and `anonymize` find steps that would change it, and `search` and `risks` choose which to try.
//! Only `compilers` builds anything.

mod anonymize;
mod answer;
mod branches;
mod bug;
mod compilers;
mod cuts;
mod draft;
mod files;
mod inline;
mod items;
mod library;
mod linked;
mod macros;
mod mend;
mod names;
mod ptx_steps;
mod ptx_text;
mod rewrites;
mod risks;
mod search;
mod shrink;
mod slice;
mod start;
mod syntax;

pub use answer::{Ending, Reduction};
pub(super) use bug::is_crash_of_same_stage;
pub(super) use draft::tidied;
pub(super) use files::numbered;
pub(super) use inline::IncludeInliner;
pub(super) use mend::includes;
pub use shrink::{ReduceOptions, reduce};
