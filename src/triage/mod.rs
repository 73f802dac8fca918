//! Questions over cells: upgrade, verify, bisect, reduce, workaround. Answers are values.

mod bisect;
mod change;
mod checkup;
mod dossier;
mod drift;
mod reduce;
mod selftest;
mod sighting;
mod trial;
mod upgrade;
mod verify;
mod workaround;

pub use bisect::{Amendment, Bisection, Edge, PatchEdge, Search, bisect};
pub use change::{Change, basis, passes, same_failure};
pub use checkup::{Ability, Check, Checkup, Health, checkup};
pub use dossier::{Dossier, Exhibit, Launch, Private, dossier};
pub use drift::{CellDrift, Drift, Shift};
pub use reduce::{Ending, Reduction, Wishes, reduce};
pub use selftest::{ControlResult, Selftest, newest_that_runs, selftest};
pub use sighting::{Failing, Sighting, Surroundings, sight};
pub use trial::Trial;
pub use upgrade::{
    Candidate, Finding, MovedFloats, ResourceChange, Safety, Slowdown, UPGRADE_FILE,
    UPGRADE_SCHEMA, Upgrade, compare_toolkits, measure_costs,
};
pub use verify::{Doubt, Status, Variation, Verification, baselines, verify};
pub use workaround::{Cost, Lever, Mix, Pulled, Workarounds, workarounds};
