//! Can we upgrade? One toolkit's cells, set against those of each candidate.

mod answer;
mod compare;
mod measure;
mod pairs;
mod resources;

pub use answer::{
    Candidate, Finding, HostChange, MovedFloats, ResourceChange, Safety, Slowdown, UPGRADE_FILE,
    UPGRADE_SCHEMA, Upgrade,
};
pub use compare::compare_toolkits;
pub use measure::measure_costs;
