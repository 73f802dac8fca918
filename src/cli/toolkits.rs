//! `curegress toolkits`.

use clap::Args;

use super::{
    options::{Format, Options},
    output,
    setup::{Setup, with_matrix},
};
use crate::{
    matrix::{Matrix, Overrides},
    model::{Answer, Error, Provider, UserError},
    report,
    toolkit::Freshness,
};

/// List the toolkits that can be had, and those that are installed
#[derive(Args)]
#[command(
    after_help = "Examples:\n  curegress toolkits\n  curegress toolkits --install 12.4,12.9\n  curegress toolkits --update"
)]
pub(super) struct Toolkits {
    /// Read the providers' lists again, and move each minor release to its newest patch
    #[arg(long)]
    update: bool,

    /// Install these from packages, and print their folders
    #[arg(long, value_name = "LIST")]
    install: Option<String>,

    /// Only this provider: docker, conda or pypi
    #[arg(long)]
    provider: Option<Provider>,

    /// What goes to standard output
    #[arg(long, value_parser = Format::table_or_json(), default_value = "table")]
    format: Format,
}

impl Toolkits {
    pub async fn run(self) -> Result<Answer, Error> {
        let matrix =
            Matrix::without_file(&Overrides { provider: self.provider, host_compiler: None });
        with_matrix(&Options::default(), matrix, async |setup| {
            let provider = self.provider.unwrap_or_default();
            let freshness = if self.update { Freshness::Now } else { Freshness::Today };
            for (from, to) in if self.update {
                setup.engine.toolkits.packages.update(provider).await?
            } else {
                Vec::new()
            } {
                output::say(&format!(
                    "{} now means {to}, and no longer {from}.",
                    to.minor_release()
                ));
            }
            if let Some(list) = &self.install {
                return self.install(setup, list).await;
            }
            let (offers, errors) = setup.engine.toolkits.locator.offers(provider, freshness).await;
            setup.progress.clear();
            output::print(&match self.format {
                Format::Json => report::json(&serde_json::json!({"toolkits": offers})),
                _ => report::offers(&offers, output::terminal()),
            })?;
            errors.iter().for_each(|infra_error| output::error(&infra_error.clone().into()));
            Ok(if errors.is_empty() { Answer::Yes } else { Answer::Unknown })
        })
        .await
    }

    async fn install(&self, setup: &Setup, list: &str) -> Result<Answer, Error> {
        if matches!(self.provider, Some(Provider::Docker | Provider::Local)) {
            return Err(UserError::new("--install takes toolkits from conda or pypi")
                .hint("`curegress run` pulls the images that it needs")
                .into());
        }
        let engine = &setup.engine;
        let mut folders = Vec::new();
        for spec in
            engine.toolkits.locator.resolve(&engine.matrix.select(list)?, Freshness::Today).await?
        {
            folders.push(
                engine.toolkits.packages.install_from_packages(&spec).await?.display().to_string(),
            );
        }
        setup.progress.clear();
        output::print(&match self.format {
            Format::Json => report::json(&serde_json::json!({"folders": folders})),
            _ => folders.join("\n") + "\n",
        })?;
        Ok(Answer::Yes)
    }
}
