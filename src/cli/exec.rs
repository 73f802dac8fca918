//! `curegress exec` and `curegress env`.

use std::{ffi::OsString, os::unix::process::CommandExt, path::PathBuf, process::Command};

use clap::Args;

use super::{
    options::{Options, Sources},
    output,
    setup::with_engine,
};
use crate::{
    model::{Answer, Error, Provider, UserError, shell},
    toolkit::{Component, CudaHome},
};

#[derive(Args)]
struct ToolkitChoice {
    /// A version, or a name from the matrix
    #[arg(long, value_name = "V")]
    toolkit: String,

    /// Libraries to add to the toolkit: cublas,cufft
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    with: Vec<Component>,

    /// The matrix file [default: matrix.yaml, if there is one]
    #[arg(long, value_name = "FILE")]
    matrix: Option<PathBuf>,

    /// auto, conda, pypi or local
    #[arg(long)]
    provider: Option<Provider>,

    /// A C++ compiler, or a number for that g++ from conda-forge
    #[arg(long, value_name = "COMPILER")]
    host_compiler: Option<String>,
}

/// Run a command with one toolkit as its CUDA_HOME, and exit as it does
#[derive(Args)]
#[command(after_help = "Example:\n  curegress exec --toolkit 12.9 --with cublas -- cmake -B build")]
pub(super) struct Exec {
    #[command(flatten)]
    choice: ToolkitChoice,

    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Print the shell lines that make one toolkit this shell's CUDA_HOME
#[derive(Args)]
#[command(after_help = "Example:\n  eval \"$(curegress env --toolkit 12.9)\"")]
pub(super) struct Env {
    #[command(flatten)]
    choice: ToolkitChoice,
}

impl ToolkitChoice {
    async fn variables(self) -> Result<Vec<(&'static str, OsString)>, Error> {
        let Self { toolkit, with, matrix, provider, host_compiler } = self;
        let sources = Sources { matrix, provider, host_compiler, toolkits: Vec::new() };
        with_engine(&Options { sources, ..Options::default() }, async |setup| {
            let toolkits = &setup.engine.toolkits;
            let spec =
                toolkits.locator.without_auto_image(&*setup.toolkit(&toolkit).await?).await?;
            let home = CudaHome::of(toolkits, &spec, &with).await?;
            Ok(home.variables(|name| std::env::var_os(name)))
        })
        .await
    }
}

impl Exec {
    /// The command takes this process's place, so it gets the terminal and the signals itself.
    pub async fn run(self) -> Result<Answer, Error> {
        let (program, variables) = (&self.command[0], self.choice.variables().await?);
        let error = Command::new(program).args(&self.command[1..]).envs(variables).exec();
        Err(UserError::unreadable(format!("cannot run `{}`", program.display()), &error).into())
    }
}

impl Env {
    pub async fn run(self) -> Result<Answer, Error> {
        let mut lines = String::new();
        for (name, value) in self.choice.variables().await? {
            let not_text =
                || UserError::new(format!("{name} is not UTF-8")).hint("use `curegress exec`");
            lines +=
                &format!("export {name}={}\n", shell::quote(value.to_str().ok_or_else(not_text)?));
        }
        output::print(&lines).map(|()| Answer::Yes)
    }
}
