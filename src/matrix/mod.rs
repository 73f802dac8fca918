//! `matrix.yaml` and `case.yaml` into checked types, and those into cells.

mod case_file;
mod data;
mod discover;
mod expect_file;
mod helpers;
mod import;
mod kernel_file;
mod matrix_file;
pub mod npy;
mod options_file;
mod plan;
mod sources;
mod yaml;

pub use case_file::{CASE_FILE, CaseFile};
pub use discover::find_cases;
pub use expect_file::{amended_case_file, expect_line};
pub use import::{Import, LeftOut, OldToolkit, Omission, import, is_guest_header};
pub use matrix_file::{MATRIX_FILE, Matrix, MatrixFile, Overrides};
pub use options_file::{expand_options, options_text};
pub use plan::plan;
pub use sources::is_cuda;
