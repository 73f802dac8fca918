//! NVRTC as a program. It is a library, so a copy of this binary loads it and builds one source:
//! a crash then ends that copy alone, and the limits of a compiler apply to it.

#[allow(unsafe_code)]
mod library;
mod request;

pub use request::{COMMAND, KEEP_PTX, LIBRARY, NAME_EXPRESSION, compile, library_in};
