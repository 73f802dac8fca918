//! Turns a recipe and a toolkit into an artefact or a failure, and keeps the build cache.

mod builder;
mod cache;
mod closure;
mod compile;
mod dependencies;
mod elf;
mod entries;
mod gate;
mod named;
mod other_toolkit;
mod paths;
mod probe;
mod product;
mod recipe;
mod view;

pub use builder::{Builder, Need};
pub use cache::BuildCache;
pub use closure::{Closure, plain_flags};
pub use entries::find_kernel;
pub use product::{Artefact, Build};
pub use recipe::{Product, Recipe};
