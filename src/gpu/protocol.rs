//! The worker's protocol, one line of JSON each: a request is a `Task`, and a reply a [`Message`].

use serde::{Deserialize, Serialize};

use crate::model::Outcome;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Message {
    /// The case's time limit runs from here ...
    Launching,
    /// ... to here.
    Returned,
    /// The outputs follow as plain bytes, of these lengths.
    Done { outcome: Outcome, seconds: Option<f64>, outputs: Vec<usize> },
}
