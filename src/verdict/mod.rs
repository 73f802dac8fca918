//! What an outcome means: crash or error, signatures, comparing outputs, repeats and
//! expectations. Everything here is pure.

mod attempts;
mod compare;
mod compiler;
mod cuda_error;
mod expectation;
mod outputs;
mod probe_log;
mod program;
mod signature;
mod stdout;

pub use attempts::settle;
pub use compare::bounds;
pub use compiler::{CompilerLog, Missing, UNSUPPORTED_HOST, at_memory_limit};
pub use cuda_error::device_failure;
pub use expectation::{applicable, judge};
pub use outputs::{Writes, compare_outputs, writes};
pub use probe_log::{CallKind, ProbeLog};
pub use program::{ProgramRun, output_pattern};
pub use signature::demangle;
