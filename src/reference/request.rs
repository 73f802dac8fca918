//! What a reference is asked for.

use crate::model::{Buffer, Case, CpuReference, Element, Kernel, UserError};

#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub case: &'a Case,
    pub kernel: &'a Kernel,
    /// Each buffer, by its place, with a type that one of the kernels declares it to hold.
    pub declared: &'a [(usize, Element)],
}

/// One run of a reference.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub request: Request<'a>,
    pub reference: &'a CpuReference,
    /// What each buffer holds at the start.
    pub contents: &'a [Vec<u8>],
}

/// What a reference gave.
pub(super) struct Computed {
    /// One for each of [`Call::wanted`].
    pub outputs: Vec<Vec<u8>>,
    pub log: String,
}

impl<'a> Call<'a> {
    /// The outputs that have no `expected` values, each with its place among the buffers.
    pub fn wanted(self) -> impl Iterator<Item = (usize, &'a Buffer)> {
        let buffers = self.request.kernel.buffers.iter().enumerate();
        buffers.filter(|(_, buffer)| buffer.is_output() && buffer.expected.is_none())
    }

    /// The variables that the case sets for its run.
    pub fn env(self) -> impl Iterator<Item = (String, String)> {
        self.request.case.run.iter().flat_map(|run| run.env.clone())
    }

    /// `problem` goes on from "the reference".
    pub fn mistake(self, problem: &str) -> UserError {
        let CpuReference { place, .. } = self.reference;
        UserError::new(format!("the reference `{}` {problem}", self.reference.name()))
            .at(place.clone())
    }
}
