//! Results and answers as text for people and for programs. Nothing here prints.

mod grid;
mod machine;
mod summary;
mod table;
mod text;
mod upgrade;
mod upgrade_words;

pub use machine::{checkup, offers};
pub use table::table;
pub use text::{Terminal, columns, json, printable};
pub use upgrade::upgrade_table;
