//! The canaries: code so plain that a toolkit which fails on it is broken or badly installed, or
//! the driver is.

use super::RunOutput;
use crate::model::{
    Argument, Buffer, Direction, Element, Fill, InfraError, Kernel, KernelLaunch, Place, Value,
    Verdict,
};

const THREADS: u32 = 32;

pub const CANARY_KERNEL: &str = "extern \"C\" __global__ void canary(unsigned* out) { out[threadIdx.x] = 3 * threadIdx.x + 1; }\n";

pub const CANARY_PTX: &str = include_str!("canary.ptx");

pub const CANARY_PROGRAM: &str = include_str!("canary.cu");

pub fn canary_kernel() -> Kernel {
    let place = Place::file("canary.cu");
    let buffer = Buffer::new("out", Direction::Out, Element::U32, THREADS as usize, Fill::Poison);
    let launch = KernelLaunch {
        name: "canary".into(),
        grid: [1; 3],
        block: [THREADS, 1, 1],
        cluster: None,
        cooperative: None,
        shared_memory: 0,
        args: vec![Argument { name: "out".into(), value: Value::Buffer(0), place: place.clone() }],
        place: place.clone(),
    };
    Kernel { buffers: vec![Buffer { place, ..buffer }], launches: vec![launch], seed: 0 }
}

/// Checks a run of any canary: all write the same bytes.
pub fn check_canary(ran: &RunOutput) -> Result<(), InfraError> {
    let want: Vec<u8> = (0..THREADS).flat_map(|index| (3 * index + 1).to_le_bytes()).collect();
    let error = match ran.outcome.infra_error() {
        Some(error) => error,
        None if ran.outcome.verdict != Verdict::Pass => InfraError::new(ran.outcome.summary()),
        None if ran.outputs != [want] => InfraError::new("it gave wrong values"),
        None => return Ok(()),
    };
    let hint = "check the GPU and the driver with nvidia-smi and `curegress doctor`";
    Err(error.during("this toolkit's canary does not run").hint(hint))
}
