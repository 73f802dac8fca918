//! Whether a job had room to write.
//!
//! A compiler's stages do not all check their writes: on a full disk one leaves half a file, and
//! the next crashes on it. Then nvcc removes its files. So the disk is watched while a job runs.

use std::{path::Path, time::Duration};

use nix::sys::statvfs::statvfs;

use crate::model::{Context, InfraError};

/// With less room than this at any time in a job, one of its writes may have failed silently.
pub(super) const LEAST_FREE: u64 = 16 << 20;

/// With more room than this, a disk is not about to fill.
pub(super) const PLENTY: u64 = 1 << 30;

pub(super) fn full(folder: impl std::fmt::Display) -> InfraError {
    InfraError::quoting(format!("No space left on the disk of {folder}"))
}

/// Runs `work` to completion, and fails if the disk of `folder` was nearly full meanwhile.
pub(super) async fn watch<T>(
    folder: &Path,
    work: impl Future<Output = T>,
) -> Result<T, InfraError> {
    let mut work = std::pin::pin!(work);
    loop {
        let pause = match free_bytes(folder) {
            Ok(..PLENTY) => Duration::from_millis(5),
            Ok(_) => Duration::from_millis(200),
            Err(error) => {
                work.await;
                return Err(error);
            }
        };
        if let Ok(done) = tokio::time::timeout(pause, &mut work).await {
            return free_bytes(folder).map(|_| done);
        }
    }
}

/// The free bytes on the disk of `folder`, or an error if they are under [`LEAST_FREE`].
fn free_bytes(folder: &Path) -> Result<u64, InfraError> {
    let disk = statvfs(folder).context(format!("cannot read {}", folder.display()))?;
    match disk.blocks_available().saturating_mul(disk.fragment_size()) {
        // Some file systems state no size.
        _ if disk.blocks() == 0 => Ok(u64::MAX),
        ..LEAST_FREE => Err(full(folder.display())),
        free => Ok(free),
    }
}
