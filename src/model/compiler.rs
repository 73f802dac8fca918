//! The program that builds a case's sources.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[derive(strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = super::unknown_word::<Self>)]
pub enum Compiler {
    #[default]
    Nvcc,
    /// The toolkit's host compiler alone, with the toolkit's headers.
    Host,
    Ptxas,
    Nvrtc,
}

impl Compiler {
    /// Whether it can be had without the rest of its toolkit, and needs no host compiler.
    pub fn is_part(self) -> bool {
        matches!(self, Self::Ptxas | Self::Nvrtc)
    }

    /// The names of `parts` in prose. With none, a toolkit is whole, and is known by its nvcc.
    pub fn titles(parts: &[Self]) -> String {
        let names: Vec<_> = parts.iter().map(|compiler| compiler.title()).collect();
        if names.is_empty() { Self::Nvcc.title().into() } else { names.join(" and ") }
    }

    /// As prose spells it.
    pub fn title(self) -> &'static str {
        match self {
            Self::Nvcc => "nvcc",
            Self::Host => "the host compiler",
            Self::Ptxas => "ptxas",
            Self::Nvrtc => "NVRTC",
        }
    }
}
