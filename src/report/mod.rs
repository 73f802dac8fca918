//! Results and answers as text for people and for programs. Nothing here prints.

mod bisect;
mod drift;
mod grid;
mod html;
mod import;
mod junit;
mod machine;
mod markdown;
mod outline;
mod reduce;
mod sighting;
mod summary;
mod table;
mod text;
mod trials;
mod upgrade;
mod upgrade_outline;
mod upgrade_words;
mod verify;
mod workaround;

pub use bisect::bisection;
pub use drift::drift_table;
pub use html::html;
pub use import::{imported, left_out};
pub use junit::junit;
pub use machine::{checkup, offers};
pub use markdown::markdown;
pub use outline::Outline;
pub use reduce::{reduced_case_file, reduction};
pub use sighting::no_failure;
pub use table::table;
pub use text::{Terminal, columns, json, printable};
pub use upgrade::upgrade_table;
pub use verify::verification;
pub use workaround::workaround_table;
