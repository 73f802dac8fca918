//! Which kernels does a toolkit really change? The device code of each cell on two toolkits.

mod along;
mod answer;
mod compare;
mod disassemble;
mod listing;
mod pairing;
mod search;

pub use along::{CodeBisection, CodeEdge, Watched, bisect_code};
pub use answer::{
    BuildChange, CodeDiff, Diff, KernelDiff, KernelStatus, Listing, Stretch, Uncompared, Usage,
};
pub use listing::add_listings;
pub use search::{compare_code, diff};
