//! What the engine tells its readers while it works. It never prints.

use std::sync::Arc;

use super::{CellResult, ToolkitInfo};

#[derive(Debug)]
pub enum Event<'a> {
    /// This many more cells will be asked for.
    Planned(usize),
    /// A long task has begun or moved on. A step is a part of another, such as one download of
    /// an install. Amounts are bytes.
    Working {
        task: &'a str,
        is_step: bool,
        done: u64,
        total: Option<u64>,
    },
    /// That task has ended, successfully or not.
    Worked {
        task: &'a str,
    },
    /// A toolkit is ready, or could not be obtained.
    Toolkit(&'a ToolkitInfo),
    Finished(&'a CellResult),
    /// Something that a reader of the results should know.
    Note(&'a str),
}

type Reader = dyn Fn(&Event<'_>) + Send + Sync;

/// The one stream of events, and who reads it.
#[derive(Clone, Default)]
pub struct Events(Vec<Arc<Reader>>);

impl Events {
    pub fn with_reader(mut self, reader: impl Fn(&Event<'_>) + Send + Sync + 'static) -> Self {
        self.0.push(Arc::new(reader));
        self
    }

    pub fn emit(&self, event: Event<'_>) {
        self.0.iter().for_each(|reader| reader(&event));
    }

    /// Announces a long task. It ends when the value is dropped.
    pub fn task(&self, name: impl Into<String>) -> Task {
        self.begin(name.into(), false)
    }

    pub fn step(&self, name: impl Into<String>) -> Task {
        self.begin(name.into(), true)
    }

    fn begin(&self, name: String, is_step: bool) -> Task {
        let task = Task { events: self.clone(), name, is_step };
        task.progress(0, None);
        task
    }
}

pub struct Task {
    events: Events,
    name: String,
    is_step: bool,
}

impl Task {
    pub fn progress(&self, done: u64, total: Option<u64>) {
        self.events.emit(Event::Working { task: &self.name, is_step: self.is_step, done, total });
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.events.emit(Event::Worked { task: &self.name });
    }
}
