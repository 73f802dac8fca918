//! `curegress init`.

use std::path::PathBuf;

use clap::Args;

use super::output;
use crate::{
    matrix::MATRIX_FILE,
    model::{Answer, Error, Place, UserError},
    process::files,
};

const FILES: &[(&str, &str)] = &[
    ("cases/saxpy/case.cu", include_str!("starter/kernel.cu")),
    ("cases/saxpy/case.yaml", include_str!("starter/kernel.yaml")),
    ("cases/count-threads/case.cu", include_str!("starter/program.cu")),
    ("cases/template-sum/case.cu", include_str!("starter/compile.cu")),
    (MATRIX_FILE, include_str!("starter/matrix.yaml")),
];

/// Write a small matrix, with one case of each kind
#[derive(Args)]
#[command(after_help = "Example:\n  curegress init && curegress run")]
pub(super) struct Init {
    /// Where to write it [default: here]
    dir: Option<PathBuf>,
}

impl Init {
    pub fn run(self) -> Result<Answer, Error> {
        let dir = self.dir.unwrap_or_default();
        let mut paths = FILES.iter().rev().map(|(name, _)| dir.join(name));
        if let Some(taken) = paths.find(|path| path.symlink_metadata().is_ok()) {
            let error = UserError::new("this file is there already, so nothing was written");
            let hint = "name another folder: curegress init DIR";
            return Err(error.at(Place::file(taken)).hint(hint).into());
        }
        for (name, text) in FILES {
            files::write(&dir.join(name), text)?;
            output::say(&format!("Wrote {}", dir.join(name).display()));
        }
        output::say("Next, in that folder: curegress run");
        Ok(Answer::Yes)
    }
}
