//! `curegress completions`.

use clap::{Args, Command};
use clap_complete::Shell;

use super::output;
use crate::model::{Answer, Error};

/// Print a shell's completions
#[derive(Args)]
#[command(
    after_help = "Example:\n  curegress completions bash > ~/.local/share/bash-completion/completions/curegress"
)]
pub(super) struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut cli: Command) -> Result<Answer, Error> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, "curegress", &mut script);
        output::print(&String::from_utf8_lossy(&script)).map(|()| Answer::Yes)
    }
}
