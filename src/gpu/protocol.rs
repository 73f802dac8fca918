//! What the worker is told and says: a line of JSON each. It is asked with a `Task`.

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
