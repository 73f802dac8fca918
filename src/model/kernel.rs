//! A kernel case's launch and arguments.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Element, Place};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub cluster: Option<[u32; 3]>,
    /// Whether the launch is cooperative. `None` leaves that to the kernel's code.
    #[serde(default)]
    pub cooperative: Option<bool>,
    pub shared_memory: u32,
    pub args: Vec<Argument>,
    /// Added to the seed of every `random` fill.
    pub seed: u64,
    pub place: Place,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    pub name: String,
    pub value: Value,
    pub place: Place,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Value {
    Scalar {
        element: Element,
        bits: u64,
    },
    Buffer(Buffer),
    /// Passed by value, laid out as C does.
    Struct(Vec<Argument>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Buffer {
    pub direction: Direction,
    pub element: Element,
    pub len: usize,
    pub fill: Fill,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    In,
    Out,
    Inout,
}

/// What a buffer holds before the launch. Values are the bits of its element type.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fill {
    Poison,
    Zeros,
    Iota,
    Edges,
    Random {
        min: u64,
        max: u64,
        seed: u64,
    },
    /// Repeated to the buffer's length.
    Values(Vec<u64>),
    /// A `.npy` file, by the name that the case gives it.
    File(PathBuf),
}

impl Value {
    pub fn element(&self) -> Option<Element> {
        match self {
            Self::Scalar { element, .. } | Self::Buffer(Buffer { element, .. }) => Some(*element),
            Self::Struct(_) => None,
        }
    }

    pub fn alignment(&self) -> usize {
        match self {
            Self::Scalar { element, .. } => element.size(),
            Self::Buffer(_) => 8,
            Self::Struct(fields) => {
                fields.iter().map(|field| field.value.alignment()).max().unwrap_or(1)
            }
        }
    }

    /// Its size as a kernel parameter.
    pub fn size(&self) -> usize {
        let Self::Struct(fields) = self else { return self.alignment() };
        let end = fields.iter().fold(0_usize, |end, field| {
            end.next_multiple_of(field.value.alignment()) + field.value.size()
        });
        end.max(1).next_multiple_of(self.alignment())
    }
}

impl Kernel {
    /// Every buffer with its name, those inside structs included, in the order written.
    pub fn buffers(&self) -> Vec<(&str, &Buffer)> {
        fn collect<'a>(args: &'a [Argument], found: &mut Vec<(&'a str, &'a Buffer)>) {
            for arg in args {
                match &arg.value {
                    Value::Scalar { .. } => {}
                    Value::Buffer(buffer) => found.push((&arg.name, buffer)),
                    Value::Struct(fields) => collect(fields, found),
                }
            }
        }
        let mut found = Vec::new();
        collect(&self.args, &mut found);
        found
    }

    /// The buffers that are compared with the reference's.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, &Buffer)> {
        self.buffers().into_iter().filter(|(_, buffer)| buffer.direction != Direction::In)
    }
}
