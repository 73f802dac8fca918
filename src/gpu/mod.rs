//! Finds GPUs, and runs kernels and programs on them. Only child processes load the driver, so a
//! driver that hangs or crashes cannot take the run with it.

mod canary;
mod device;
mod discovery;
mod driver;
mod driver_api;
mod environment;
mod fill;
mod launcher;
mod layout;
mod program;
mod protocol;
mod task;
mod worker;

pub use canary::{CANARY_KERNEL, CANARY_PROGRAM, CANARY_PTX, canary_kernel, check_canary};
pub use device::{ContextUse, Device};
pub use discovery::{DISCOVERY_COMMAND, GpuDiscovery, discover_here};
pub use fill::contents;
pub use program::run_without_gpu;
pub use task::{KernelFunction, KernelWork, ProgramWork, RunOutput, Task, Work};
pub use worker::{WORKER_COMMAND, serve};
