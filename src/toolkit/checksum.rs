//! The hash that a package source lists for a file.

use sha2::{Digest, digest::DynDigest};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub(super) enum Algorithm {
    // From the weakest to the strongest.
    #[strum(to_string = "MD5")]
    Md5,
    #[strum(to_string = "SHA-256", serialize = "sha256")]
    Sha256,
    #[strum(to_string = "SHA-384", serialize = "sha384")]
    Sha384,
    #[strum(to_string = "SHA-512", serialize = "sha512")]
    Sha512,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Checksum {
    pub(super) algorithm: Algorithm,
    pub(super) hex: String,
}

impl Checksum {
    /// The strongest of these hashes, each under the name of its algorithm, that we can check.
    pub(super) fn best<'a>(hashes: impl IntoIterator<Item = (&'a str, &'a str)>) -> Option<Self> {
        let known = |(name, hex): (&str, &str)| {
            let algorithm = name.parse().ok().filter(|_| !hex.is_empty())?;
            Some(Self { algorithm, hex: hex.to_ascii_lowercase() })
        };
        hashes.into_iter().filter_map(known).max()
    }

    pub(super) fn hasher(&self) -> Box<dyn DynDigest + Send> {
        match self.algorithm {
            Algorithm::Md5 => Box::new(md5::Md5::new()),
            Algorithm::Sha256 => Box::new(sha2::Sha256::new()),
            Algorithm::Sha384 => Box::new(sha2::Sha384::new()),
            Algorithm::Sha512 => Box::new(sha2::Sha512::new()),
        }
    }
}
