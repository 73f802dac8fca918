//! `curegress completions`.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{commands::Cli, output};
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
    pub fn run(self) -> Result<Answer, Error> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "curegress", &mut script);
        output::print(&String::from_utf8_lossy(&script)).map(|()| Answer::Yes)
    }
}
