//! A version into something that runs nvcc: `docker`, `conda`, `pypi` or `local`.

mod catalog;
mod components;
mod conda;
mod docker;
mod download;
mod facts;
mod host_compiler;
mod images;
mod instance;
mod inventory;
mod locate;
mod manager;
mod pypi;
mod store;
mod swap_ptxas;
mod wrapper;

pub use catalog::{Freshness, Release};
pub use components::{Addon, Component, is_toolkit_header};
pub use docker::{DockerEngine, Image};
pub use instance::Toolkit;
pub use inventory::Offer;
pub use manager::ToolkitManager;
pub use store::{Installed, Store, cache_dir};
