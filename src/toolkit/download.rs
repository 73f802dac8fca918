//! Downloads: checked against their hashes, and retried after transient errors.

use std::{io::Write, path::Path, time::Duration};

use backon::{ExponentialBuilder, Retryable};
use reqwest::{Client, Response, StatusCode, header};
use sha2::{Digest, Sha256};
use url::Url;

use crate::model::{Context, Events, InfraError};

const ATTEMPTS: usize = 4;
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
pub(super) const NETWORK_HINT: &str =
    "check the network and run again: installed toolkits need none";

/// The URL in the environment `variable`, else `default`, with a trailing slash.
pub(super) fn source(variable: &str, default: &str) -> Result<Url, InfraError> {
    let named = std::env::var(variable).ok().filter(|it| !it.is_empty());
    let text = format!("{}/", named.as_deref().unwrap_or(default).trim_end_matches('/'));
    Url::parse(&text).context(format!("{variable} is not an address"))
}

/// A URL without its credentials, for messages.
pub(super) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

enum DownloadError {
    /// Worth another try, after the wait that the server asked for.
    Transient(InfraError, Option<Duration>),
    Permanent(InfraError),
}

#[derive(Clone)]
pub(super) struct Downloader {
    pub(super) client: Client,
    pub(super) events: Events,
}

impl Downloader {
    pub(super) fn new(events: Events) -> Result<Self, InfraError> {
        let client = Client::builder()
            .user_agent(concat!("curegress/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(15))
            .read_timeout(Duration::from_secs(90))
            .build();
        Ok(Self { client: client.context("cannot set up downloads")?, events })
    }

    /// A small document, or `None` if the server answers 404.
    pub(super) async fn document(
        &self,
        url: &Url,
        accept: &str,
    ) -> Result<Option<bytes::Bytes>, InfraError> {
        retrying(url, async || match self.get(url, accept).await? {
            Some(response) => response.bytes().await.map(Some).map_err(transient),
            None => Ok(None),
        })
        .await
    }

    pub(super) async fn file(
        &self,
        url: &Url,
        sha256: &str,
        path: &Path,
    ) -> Result<(), InfraError> {
        let task = self.events.step(path.file_name().unwrap_or_default().to_string_lossy());
        let unwritable = |error| {
            let cause = format!("cannot write {}: {error}", path.display());
            DownloadError::Permanent(InfraError::quoting(cause))
        };
        let missing = || {
            let hint = "run `curegress toolkits --update`, or try another provider";
            DownloadError::Permanent(InfraError::new("the server does not have it").hint(hint))
        };
        retrying(url, async || {
            let mut response = self.get(url, "*/*").await?.ok_or_else(missing)?;
            let mut file = std::fs::File::create(path).map_err(unwritable)?;
            let (total, mut done, mut hasher) = (response.content_length(), 0, Sha256::new());
            while let Some(chunk) = response.chunk().await.map_err(transient)? {
                file.write_all(&chunk).map_err(unwritable)?;
                hasher.update(&chunk);
                done += chunk.len() as u64;
                task.progress(done, total);
            }
            if !hex::encode(hasher.finalize()).eq_ignore_ascii_case(sha256) {
                let error = InfraError::new("the file does not match its SHA-256 hash");
                return Err(DownloadError::Transient(error, None));
            }
            Ok(())
        })
        .await
    }

    async fn get(&self, url: &Url, accept: &str) -> Result<Option<Response>, DownloadError> {
        let request = self.client.get(url.clone()).header(header::ACCEPT, accept);
        let response = request.send().await.map_err(transient)?;
        let status = response.status();
        let error = || InfraError::new(format!("the server answered {status}"));
        let retry_after = response.headers().get(header::RETRY_AFTER);
        let wait = || retry_after?.to_str().ok()?.parse().ok().map(Duration::from_secs);
        match status {
            StatusCode::NOT_FOUND => Ok(None),
            StatusCode::TOO_MANY_REQUESTS => {
                let error = error().hint("wait for the rate limit to pass");
                Err(DownloadError::Transient(error, wait()))
            }
            _ if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT => {
                Err(DownloadError::Transient(error(), wait()))
            }
            _ if status.is_success() => Ok(Some(response)),
            _ => Err(DownloadError::Permanent(error())),
        }
    }
}

fn transient(error: reqwest::Error) -> DownloadError {
    let error = InfraError::from_error("the transfer failed", &error.without_url());
    DownloadError::Transient(error, None)
}

async fn retrying<T>(
    url: &Url,
    attempt: impl AsyncFn() -> Result<T, DownloadError>,
) -> Result<T, InfraError> {
    let waits = ExponentialBuilder::new().with_min_delay(FIRST_WAIT).with_max_times(ATTEMPTS - 1);
    let next_wait = |error: &DownloadError, usual: Option<Duration>| match error {
        DownloadError::Transient(_, asked) => usual.map(|it| asked.unwrap_or(it).min(LONGEST_WAIT)),
        DownloadError::Permanent(_) => None,
    };
    (|| attempt()).retry(waits).adjust(next_wait).await.map_err(|error| {
        let (DownloadError::Transient(error, _) | DownloadError::Permanent(error)) = error;
        error.during(format!("cannot download {}", shown(url))).hint(NETWORK_HINT)
    })
}
