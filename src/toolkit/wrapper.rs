//! A script that stands for a compiler. It can come to call another one, or to add a flag, with no
//! change to its own text, so what it would do is a part of its identity.

use std::{
    fs::{self, File},
    io::Read,
    path::Path,
    sync::LazyLock,
};

use regex::Regex;

use super::{
    ToolkitManager,
    facts::{Tool, stamp},
};
use crate::{model::InfraError, process::Site};

static SHELL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^#!.*sh\b").expect("valid"));

/// What lets a shell script depend on more than its text, its arguments and the programs it names.
static READING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\(|[`<\[]|/\S*\*|\bexec\s+.?\$|(?:^|[\s;])(?:\.|source|read|test|module)\s")
        .expect("valid")
});

impl ToolkitManager {
    /// What `program` prints with the `arguments` of a dry run, if it is a script. One that reads
    /// nothing is asked once, and any other in every run.
    pub(super) async fn dry_run(
        &self,
        program: &Path,
        arguments: &str,
    ) -> Result<Option<String>, InfraError> {
        let mut start = [0; 2];
        let _ = File::open(program).and_then(|mut it| it.read_exact(&mut start));
        if start != *b"#!" {
            return Ok(None);
        }
        let shell = Tool { site: &Site::Host, program: Path::new("sh"), identity: "" };
        let (line, path) = (format!(r#""$0" {arguments} 2>&1 || true"#), program.to_string_lossy());
        let ask = async || self.ask(&shell, &["-c", &line, &path]).await;
        let text = fs::read_to_string(program).unwrap_or_default();
        let said = match shlex::split(&text)
            .filter(|_| SHELL.is_match(&text) && !READING.is_match(&text))
        {
            Some(words) => {
                let named = words.iter().flat_map(which::which).chain([program.to_owned()]);
                self.store.remember(&("dry run", stamp(&Vec::from_iter(named))), ask).await?
            }
            None => ask().await?,
        };
        Ok(Some(said))
    }
}
