//! Is it fixed? The bug is first reproduced, then tried on the toolkit, then looked for in hiding.

mod answer;
mod baseline;
mod hiding;
mod search;
mod status;

pub use answer::{Doubt, Status, Variation, Verification};
pub use baseline::baselines;
pub(super) use hiding::REPEATS_IF_FLAKY;
pub use search::verify;
