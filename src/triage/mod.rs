//! Questions over cells: upgrade, verify, bisect, reduce, workaround. Answers are values.

mod checkup;

pub use checkup::{Ability, Check, Checkup, Health, checkup};
