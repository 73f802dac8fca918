//! What the tests share: a folder to work in, the command's outcome, and the fake GPU.

mod fakes;
mod outcome;
mod project;

pub use fakes::fake_kernel;
pub use outcome::Outcome;
pub use project::{Project, repository};

/// The toolkits that tests use, so that few are downloaded. The last comes from PyPI.
pub const OLD: &str = "12.4";
pub const NEW: &str = "12.9";
pub const NEWEST: &str = "13.5";
