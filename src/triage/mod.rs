//! Questions over cells: upgrade, verify, bisect, reduce, workaround. Answers are values.

mod change;
mod checkup;
mod upgrade;

pub use change::{Change, basis, passes, same_failure};
pub use checkup::{Ability, Check, Checkup, Health, checkup};
pub use upgrade::{
    Candidate, Finding, MovedFloats, ResourceChange, Safety, Slowdown, UPGRADE_FILE,
    UPGRADE_SCHEMA, Upgrade, compare_toolkits, measure_costs,
};
