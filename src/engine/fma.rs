//! Whether fused multiply-add explains floats that differ: references are built without it.

use super::Prepared;
use crate::model::Verdict;

pub(super) const OFF: &str = "-fmad=false";

/// The names of the float buffers that its run will compare.
pub(super) fn float_outputs(prepared: &Prepared) -> Vec<String> {
    let kernel = prepared.subject().and_then(|subject| subject.task.kernel());
    let outputs = kernel.into_iter().flat_map(|kernel| kernel.outputs());
    outputs.filter(|(_, it)| it.element.is_float()).map(|(name, _)| name.to_owned()).collect()
}

/// What the verdict of the same cell with [`OFF`] says.
pub(super) fn explanation(without_fma: Verdict) -> Option<String> {
    match without_fma {
        Verdict::Pass => Some(format!("with {OFF} it matches, so fused multiply-add explains it")),
        Verdict::Wrong => Some(format!("{OFF} does not explain it")),
        _ => None,
    }
}
