//! A kernel's buffers in one block of memory, with guard bands between them, and its arguments.
//! A variable has a place in the block too, to which and from which it is copied.

use std::ops::Range;

use crate::model::{Argument, Encoded, Kernel, KernelLaunch};

/// Buffers start at multiples of this, as those of `cudaMalloc` do.
const ALIGNMENT: usize = 256;
const GUARD: usize = 4 * ALIGNMENT;

pub(super) struct Layout<'a> {
    kernel: &'a Kernel,
    /// Each buffer's bytes, in the order of [`Kernel::buffers`].
    pub ranges: Vec<Range<usize>>,
    pub size: usize,
}

/// Adjacent guard bytes differ, so an out-of-bounds write of any repeated byte is detected.
fn guard_byte(offset: usize) -> u8 {
    [0xC5, 0x9B, 0xE7, 0xD3, 0xB1, 0x8D, 0xF9][offset % 7]
}

impl<'a> Layout<'a> {
    pub fn new(kernel: &'a Kernel) -> Self {
        let (mut ranges, mut size) = (Vec::new(), 0);
        for buffer in &kernel.buffers {
            let range = size + GUARD..size + GUARD + buffer.size();
            size = range.end.next_multiple_of(ALIGNMENT) + GUARD;
            ranges.push(range);
        }
        Self { kernel, ranges, size: size.max(GUARD) }
    }

    /// The block before the launch, from each buffer's contents.
    pub fn block(&self, contents: &[Vec<u8>]) -> Vec<u8> {
        let mut block = Vec::with_capacity(self.size);
        for (range, bytes) in self.ranges.iter().zip(contents) {
            block.extend((block.len()..range.start).map(guard_byte));
            block.extend_from_slice(bytes);
        }
        block.extend((block.len()..self.size).map(guard_byte));
        block
    }

    /// Each parameter's bytes, for a block at `address`.
    pub fn arguments(&self, launch: &KernelLaunch, address: u64) -> Vec<Vec<u8>> {
        let encode = |argument: &Argument| {
            let Encoded { mut bytes, pointers } = argument.value.encode();
            for (offset, buffer) in pointers {
                let pointer = address + self.ranges[buffer].start as u64;
                bytes[offset..offset + 8].copy_from_slice(&pointer.to_le_bytes());
            }
            bytes
        };
        launch.args.iter().map(encode).collect()
    }

    pub fn outputs<'b>(&self, block: &'b [u8]) -> Vec<&'b [u8]> {
        let buffers = self.kernel.buffers.iter().zip(&self.ranges);
        let outputs = buffers.filter(|(buffer, _)| buffer.is_output());
        outputs.map(|(_, range)| &block[range.clone()]).collect()
    }

    /// Where the first guard band that was written to lies.
    pub fn overrun(&self, block: &[u8]) -> Option<String> {
        let is_written =
            |mut band: Range<usize>| band.any(|offset| block[offset] != guard_byte(offset));
        let buffers = || self.kernel.buffers.iter().zip(&self.ranges);
        let after = buffers().find(|(_, range)| {
            is_written(range.end..range.end.next_multiple_of(ALIGNMENT) + GUARD)
        });
        let before = || buffers().find(|(_, range)| is_written(range.start - GUARD..range.start));
        let (side, (buffer, _)) = match after {
            Some(buffer) => ("past the end", buffer),
            None => ("before the start", before()?),
        };
        Some(format!("{side} of `{}`", buffer.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Buffer, Direction, Element, Fill, Place, Value};

    fn kernel() -> Kernel {
        let argument = |value| Argument { name: String::new(), value, place: Place::file("") };
        let buffer = |name, direction| Buffer::new(name, direction, Element::U8, 3, Fill::Zeros);
        let fields = [
            Value::Numbers { element: Element::U8, bits: vec![7] },
            Value::Buffer(1),
            Value::Numbers { element: Element::U8, bits: vec![1] },
            Value::Numbers { element: Element::U64, bits: vec![2, 3] },
        ];
        let mut kernel = crate::gpu::canary_kernel();
        kernel.buffers = vec![buffer("x", Direction::In), buffer("y", Direction::Out)];
        kernel.launches[0].args =
            [Value::Buffer(0), Value::Struct(fields.map(argument).into())].map(argument).into();
        kernel
    }

    #[test]
    fn a_struct_is_laid_out_as_c_does() {
        let kernel = kernel();
        let arguments = Layout::new(&kernel).arguments(&kernel.launches[0], 0x10000);
        assert_eq!(arguments[0], 0x10400_u64.to_le_bytes());
        assert_eq!(arguments[1], [7, 0x10D00, 1, 0, 2, 3].map(u64::to_le_bytes).concat());
    }

    #[test]
    fn any_write_outside_the_buffers_is_seen() {
        let kernel = kernel();
        let layout = Layout::new(&kernel);
        let block = layout.block(&[vec![1; 3], vec![2; 3]]);
        assert_eq!(layout.outputs(&block), [[2; 3]]);
        let written = |offset: usize| {
            layout.overrun(&[&block[..offset], &[0], &block[offset + 1..]].concat())
        };
        assert_eq!((0..layout.size).filter(|&offset| written(offset).is_none()).count(), 6);
        assert_eq!(written(0xD03).unwrap(), "past the end of `y`");
        assert_eq!(written(0xCFF).unwrap(), "before the start of `y`");
    }
}
