//! Saved results that a test writes itself, for reports of more than a quick run could show.

use serde_json::{Value, json};

use super::Project;

/// Text that would be markup in any of the formats.
pub const MARKUP: &str =
    "</script><img src=x onerror=\"window.hit=1\"> ]]> &amp; | `*a*` \u{1b}[31m\0";

/// A cell that is as expected unless it fails or is `unknown`, with the keys of `more` besides.
pub fn saved_cell(case: &str, toolkit: &str, verdict: &str, more: Value) -> Value {
    let mut cell = json!({
        "case": case, "toolkit": toolkit, "variant": "default", "arch": "sm_90",
        "verdict": verdict, "as_expected": matches!(verdict, "pass" | "built" | "skip"),
    });
    cell.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    cell
}

impl Project {
    pub fn save_results(&self, folder: &str, cells: &[Value]) -> &Self {
        let results = json!({"schema": 1, "toolkits": [], "cells": cells});
        self.write(&format!("{folder}/results.json"), results.to_string())
    }
}
