//! A version into something that runs nvcc: `docker`, `conda`, `pypi` or `local`.

mod catalog;
mod components;
mod conda;
mod docker;
mod download;
mod facts;
mod host_compiler;
mod images;
mod inventory;
mod locate;
mod mix;
mod pypi;
mod ready;
mod shelf;
mod store;
mod wrapper;

pub use catalog::{Freshness, Release};
pub use components::{Addon, Component, is_toolkit_header};
pub use docker::{DockerEngine, Image};
pub use inventory::Offer;
pub use ready::Toolkit;
pub use shelf::Toolkits;
pub use store::{Installed, Store, cache_dir};
