//! `curegress workaround`.

use clap::Args;

use super::{
    failing_case::{Otherwise, Subject, other_toolkits, print},
    options::Options,
    output,
    setup::{Setup, with_engine},
};
use crate::{
    model::{Answer, Error},
    report,
    triage::{Trial, Workarounds, workarounds},
};

/// Find flags that make a failing case pass, the nearest good toolkits, and the guilty stage
#[derive(Args)]
#[command(
    after_help = "Examples:\n  curegress workaround cases/max3-negated --toolkit 12.9\n  curegress workaround solver.cu --toolkit 13.5 --toolkits '>=12.8' --compile-only"
)]
pub(super) struct Workaround {
    #[command(flatten)]
    subject: Subject,

    #[command(flatten)]
    options: Options,
}

impl Workaround {
    pub async fn run(self) -> Result<Answer, Error> {
        with_engine(&self.options, async |setup| self.ask(setup).await).await
    }

    async fn ask(&self, setup: &Setup) -> Result<Answer, Error> {
        let (initial, failing) = self.subject.find_failure(setup).await?;
        let Some(failing) = failing else {
            let answer = initial.without_failure(self.options.compile_only);
            let text = report::no_failure(&initial, "work around");
            return print(setup, &initial, Workarounds::default(), text, answer);
        };
        let others = other_toolkits(setup, &failing, Otherwise::EveryMinor).await?;
        let found = workarounds(&setup.engine, &failing, &others).await?;
        let failure = Trial::from(&failing.result);
        let text = report::workaround_table(&initial, &failure, &found, output::terminal());
        print(setup, &initial, &found, text, found.answer())
    }
}
