//! `workaround`: the flags that make a failing cell pass, the nearest toolkits that pass it, and
//! the stage that is to blame.

mod answer;
mod blame;
mod flag_changes;
mod search;

pub use answer::{Cost, FlagTrial, Workarounds};
pub use blame::{Blame, StageSwap};
pub use flag_changes::FlagChange;
pub use search::workarounds;
