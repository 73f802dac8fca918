//! Gets a toolkit that can run nvcc, from `docker`, `conda`, `pypi` or a `local` folder.

mod addons;
mod checksum;
mod components;
mod conda;
mod cuda_home;
mod docker;
mod download;
mod facts;
mod host_compiler;
mod host_program;
mod images;
mod instance;
mod inventory;
mod locate;
mod manager;
mod mirror;
mod packages;
mod pull;
mod pypi;
mod release;
mod simple_index;
mod staging;
mod store;
mod swap_ptxas;
mod wheels;

pub use components::{Component, is_toolkit_header};
pub use cuda_home::CudaHome;
pub use docker::{DockerEngine, Image};
pub use host_program::HostProgram;
pub use instance::{Addon, Toolkit};
pub use inventory::Offer;
pub use manager::ToolkitManager;
pub use packages::Freshness;
pub use release::Release;
pub use store::{Installed, Store, cache_dir};
