//! `curegress nvrtc`.

use clap::Args;

use super::output;
use crate::{
    model::{Answer, Error},
    nvrtc::compile,
};

/// Build one source with the libnvrtc.so on the library path, as a case's build does
#[derive(Args)]
#[command(
    after_help = "Example:\n  curegress exec --toolkit 12.9 --with nvrtc -- curegress nvrtc -arch=sm_90 k.cu -o k.cubin"
)]
pub(super) struct Nvrtc {
    /// NVRTC's options, each as one word; the source; and -o FILE
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

impl Nvrtc {
    pub fn run(self) -> Result<Answer, Error> {
        let report = compile(&self.arguments);
        output::print(&report.log).map(|()| if report.succeeded { Answer::Yes } else { Answer::No })
    }
}
