//! The share of a multiprocessor's warps that a kernel can keep busy, by the rules of the toolkit's
//! `cuda_occupancy.h`.

use super::Kernel;
use crate::model::Arch;

const WARP: u32 = 32;
const LARGEST_BLOCK: u32 = 1024;
const REGISTERS: u32 = 64 * 1024;
/// A warp gets its registers in multiples of this.
const REGISTER_UNIT: u32 = 256;

/// The most warps and blocks of a multiprocessor, and its shared memory in KiB.
fn limits(arch: Arch) -> Option<(u32, u32, u32)> {
    Some(match arch.number {
        50 | 53 | 60 | 62 => (64, 32, 64),
        52 | 61 | 70 | 72 => (64, 32, 96),
        75 => (32, 16, 64),
        80 => (64, 32, 164),
        86 | 88 => (48, 16, 100),
        87 => (48, 16, 164),
        89 | 120 | 121 => (48, 24, 100),
        90 | 100 | 103 => (64, 32, 228),
        101 | 110 => (48, 24, 228),
        107 => (32, 16, 228),
        _ => return None,
    })
}

/// In percent, for blocks of the kernel's launch bounds, or else of the best size.
/// Dynamic shared memory is not known, and counts as none. `None` for an unknown GPU.
pub fn occupancy(arch: Arch, kernel: &Kernel) -> Option<u32> {
    let (most_warps, most_blocks, shared_kib) = limits(arch)?;
    let partitions = if arch.number == 60 { 2 } else { 4 };
    let (reserved, unit) = if arch.number >= 80 { (1024, 128) } else { (0, 256) };
    let registers = (kernel.registers.clamp(1, REGISTERS) * WARP).next_multiple_of(REGISTER_UNIT);
    let warps = most_warps.min(REGISTERS / partitions / registers * partitions);
    let shared = (u64::from(kernel.shared_memory) + reserved).next_multiple_of(unit).max(1);
    let blocks = most_blocks.min((u64::from(shared_kib) * 1024 / shared) as u32);
    let busy = |block_warps: u32| blocks.min(warps / block_warps) * block_warps;
    let busy = match kernel.max_threads {
        Some(threads) => busy(threads.div_ceil(WARP).max(1)),
        None => (1..=LARGEST_BLOCK / WARP).map(busy).max()?,
    };
    Some((busy * 100 + most_warps / 2) / most_warps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scarcest_resource_sets_the_occupancy() {
        for (arch, registers, shared_memory, max_threads, percent) in [
            (90, 32, 0, None, Some(100)),
            (90, 33, 0, None, Some(75)),
            (90, 168, 0, Some(128), Some(19)),
            (90, 169, 0, Some(128), Some(13)),
            (90, 8, 0, Some(32), Some(50)),
            (86, 40, 0, Some(1024), Some(67)),
            (80, 16, 40 << 10, Some(256), Some(50)),
            (80, 16, 41 << 10, Some(256), Some(38)),
            (130, 16, 0, None, None),
        ] {
            let kernel = Kernel { registers, shared_memory, max_threads, ..Kernel::default() };
            assert_eq!(occupancy(Arch::new(arch), &kernel), percent, "sm_{arch}: {kernel:?}");
        }
    }
}
