//! `bug-report`: a failure in a form that needs nothing but nvcc, and all that is known of it.

mod gather;
mod redact;
mod reproducer;

pub use gather::{BugReport, gather_bug_report};
pub use redact::Redactor;
pub use reproducer::{Launch, Reproducer};
