//! `workaround`: the flags that make a failing cell pass, the nearest toolkits that pass it, and
//! the stage that is to blame.

mod answer;
mod blame;
mod levers;
mod search;

pub use answer::{Cost, Pulled, Workarounds};
pub use blame::{Blame, Mix};
pub use levers::Lever;
pub use search::workarounds;
