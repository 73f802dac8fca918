//! The shared words as types: version, architecture, case, cell, outcome, event, results.
//! Nothing here does I/O.

mod arch;
mod case;
mod cell;
pub mod cuda_errors;
mod element;
mod error;
mod event;
pub mod flags;
mod kernel;
mod outcome;
pub mod passed_on;
mod range;
mod results;
mod shard;
pub mod shell;
mod target;
mod toolkit;
mod version;

pub use arch::{Arch, ArchChoice, ArchRange};
pub use case::{
    Case, Expectation, Kind, KindName, Limits, Program, ProgramRules, Reference, Requires,
    Tolerance,
};
pub use cell::{Cell, CellId, Variant};
pub use element::{Element, Number};
pub use error::{Context, Error, InfraError, Place, UserError};
pub use event::{Event, Events};
pub use kernel::{Argument, Buffer, Direction, Fill, Kernel, Value};
pub use outcome::{
    Checked, Difference, Exit, KernelResources, Mismatch, Outcome, Phase, Region, Verdict,
};
pub use range::VersionRange;
pub use results::{Answer, CellResult, GpuInfo, RESULTS_SCHEMA, Results};
pub use shard::{Shard, ShardInfo};
pub use target::Target;
pub use toolkit::{HostCompiler, Provider, ToolkitInfo, ToolkitRequest, ToolkitSpec};
pub use version::Version;

/// Stores a type as the text that its `Display` writes and its `FromStr` reads.
macro_rules! stored_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string"})
            }
        }
    };
}
use stored_as_text;

/// Gives a fieldless enum its words: `ALL`, `as_str`, `Display` and `FromStr`.
macro_rules! words {
    ($type:ident, $what:literal, { $($variant:ident => $word:literal),+ $(,)? }) => {
        impl $type {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $type {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let found = Self::ALL.iter().find(|it| it.as_str().eq_ignore_ascii_case(text));
                found.copied().ok_or_else(|| {
                    format!("`{text}` is not {}: use one of {}", $what, [$($word),+].join(", "))
                })
            }
        }
    };
}
pub(crate) use words;

/// `1 cell`, `2 cells`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Property tests run from a fixed seed, so that a failure repeats.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(0xC0DA),
        failure_persistence: None,
        ..Default::default()
    }
}
