//! The program that builds a case's sources.

use serde::Serialize;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[derive(strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = super::unknown_word::<Self>)]
pub enum Compiler {
    #[default]
    Nvcc,
    /// The toolkit's host compiler alone, with the toolkit's headers.
    Host,
}
