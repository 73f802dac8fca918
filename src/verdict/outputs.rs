//! Compares all outputs of a run with the expected ones.

use itertools::izip;
use serde::{Deserialize, Serialize};

use super::{
    compare::{compare_buffer, differences_outcome},
    stdout::compare_stdout,
};
use crate::model::{Buffer, Fill, InfraError, Kernel, Outcome, Tolerance};

/// Outputs are the buffers of `kernel`, or with none a program's standard output.
pub fn compare_outputs(
    kernel: Option<&Kernel>,
    tolerance: Tolerance,
    got: &[Vec<u8>],
    want: &[Vec<u8>],
) -> Result<Outcome, InfraError> {
    let differences = match (kernel, got, want) {
        (None, [got], [want]) => compare_stdout(tolerance, got, want).into_iter().collect(),
        (None, ..) => {
            let cause = "the program printed more than the 64 MiB that can be compared";
            return Err(InfraError::new(cause).hint("make it print less"));
        }
        (Some(kernel), ..) => {
            let sizes = || kernel.outputs().map(Buffer::size);
            if ![got, want].iter().all(|outputs| outputs.iter().map(Vec::len).eq(sizes())) {
                let cause = "the outputs do not have the sizes that the case gives";
                return Err(InfraError::new(cause));
            }
            let compared = izip!(kernel.outputs(), got, want)
                .map(|(buffer, got, want)| compare_buffer(buffer, tolerance, got, want));
            compared.flatten().collect()
        }
    };
    Ok(differences_outcome(differences))
}

/// Whether a kernel wrote to its outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Writes {
    Some,
    /// Nothing changed, and that may be the point: an `inout` flag that is set only on an error.
    NoneNeeded,
    None,
}

/// `before` holds all of the kernel's buffers, and `after` its outputs.
pub fn writes(kernel: &Kernel, before: &[Vec<u8>], after: &[Vec<u8>]) -> Writes {
    let outputs = kernel.buffers.iter().zip(before).filter(|(buffer, _)| buffer.is_output());
    let mut fills = kernel.outputs().map(|buffer| &buffer.fill);
    if !outputs.map(|(_, bytes)| bytes).eq(after) {
        Writes::Some
    } else if fills.all(|fill| matches!(fill, Fill::Zeros | Fill::Values(_))) {
        Writes::NoneNeeded
    } else {
        Writes::None
    }
}
