//! The log that `build/probe.cpp` writes while a program runs.

use crate::model::Version;

/// What a function does, as far as the probe cares. `probe.cpp` uses the same numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CallKind {
    Other,
    Launch,
    Allocation,
    GetError,
    PeekError,
    Reset,
    Cleanup,
    HostAllocation,
}

impl CallKind {
    pub fn of(function: &str) -> Self {
        let has = |parts: &[&str]| parts.iter().any(|part| function.contains(part));
        let resets = ["DeviceReset", "ThreadExit", "CtxDestroy", "PrimaryCtxRe"];
        match function {
            "malloc" => Self::HostAllocation,
            "cudaGetLastError" => Self::GetError,
            "cudaPeekAtLastError" => Self::PeekError,
            _ if has(&["LaunchKernel", "LaunchCooperativeKernel", "GraphLaunch"]) => Self::Launch,
            _ if has(&["Malloc", "HostAlloc", "MemAlloc", "MemCreate"]) => Self::Allocation,
            _ if has(&resets) && !has(&["Retain"]) => Self::Reset,
            _ if has(&["Free", "Destroy", "Unload", "GetError"]) => Self::Cleanup,
            _ => Self::Other,
        }
    }
}

/// A call that returned an error.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FailedCall {
    /// Its process, and the number by which the probe can hide it from the program.
    pub id: Option<(u32, u32)>,
    /// Empty for an error that the probe's own check found.
    pub function: String,
    pub code: u32,
    /// Whether the program fetched it with `cudaGetLastError` or `cudaPeekAtLastError`.
    pub was_read: bool,
    /// Whether the same kernel, allocation or call succeeded later.
    pub was_retried: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CallCounts {
    /// All CUDA calls but those that fetch errors or clean up.
    pub calls: u64,
    /// Those that succeeded.
    pub launches: u64,
    pub allocations: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ProbeLog {
    pub entered_main: bool,
    /// What `main` returned or `exit` was given, before it is cut to 8 bits.
    pub status: Option<i32>,
    /// In the order in which they first failed.
    pub failures: Vec<FailedCall>,
    pub counts: Option<CallCounts>,
    pub driver: Option<Version>,
}

impl ProbeLog {
    pub fn parse(text: &str) -> Self {
        let mut log = Self::default();
        for line in text.lines() {
            // A line that a dying process cut short is ignored.
            let _ = log.read(&line.split(' ').collect::<Vec<_>>());
        }
        log
    }

    fn read(&mut self, words: &[&str]) -> Result<(), std::num::ParseIntError> {
        let unnamed =
            |code: &str| code.parse().map(|code| FailedCall { code, ..Default::default() });
        match *words {
            ["main", _] => self.entered_main = true,
            ["ended" | "exit", status] => self.status = Some(status.parse()?),
            ["pending", code] => self.add(unnamed(code)?),
            ["failed", process, number, function, code, read, retried] => self.add(FailedCall {
                id: Some((process.parse()?, number.parse()?)),
                function: function.into(),
                code: code.parse()?,
                was_read: read == "1",
                was_retried: retried == "1",
            }),
            ["counts", calls, launches, allocations] => {
                self.counts = Some(CallCounts {
                    calls: calls.parse()?,
                    launches: launches.parse()?,
                    allocations: allocations.parse()?,
                })
            }
            ["driver", version] if version != "0" => {
                self.driver = Some(Version::from_cuda_number(version.parse()?))
            }
            // The programs in older bundles have a probe that writes `exit` and the lines below.
            // It sees only what `cudaGetLastError` returns, and can hide only launch errors.
            ["taken", code] => {
                self.add(FailedCall { was_read: true, was_retried: true, ..unnamed(code)? })
            }
            ["launch", code] => self.add(FailedCall {
                id: Some((0, 0)),
                function: "cudaLaunchKernel".into(),
                was_retried: true,
                ..unnamed(code)?
            }),
            ["launches", count] => {
                self.counts = Some(CallCounts { launches: count.parse()?, ..Default::default() })
            }
            _ => {}
        }
        Ok(())
    }

    /// A later line about the same call replaces the earlier one.
    fn add(&mut self, call: FailedCall) {
        match self.failures.iter_mut().find(|known| call.id.is_some() && known.id == call.id) {
            Some(known) => *known = call,
            None => self.failures.push(call),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn functions_have_their_kinds() {
        for (function, kind) in [
            ("__cudaLaunchKernel_ptsz", CallKind::Launch),
            ("cuLaunchKernelEx", CallKind::Launch),
            ("cudaLaunchHostFunc", CallKind::Other),
            ("cuMemAlloc_v2", CallKind::Allocation),
            ("cuDevicePrimaryCtxRelease_v2", CallKind::Reset),
            ("cuDevicePrimaryCtxRetain", CallKind::Other),
            ("cudaStreamDestroy", CallKind::Cleanup),
        ] {
            assert_eq!(CallKind::of(function), kind, "{function}");
        }
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn each_failure_keeps_its_first_place_and_its_last_state(
            lines in prop::collection::vec((0..4_u32, any::<bool>()), 0..12),
            noise in "[a-z0-9 ]{0,12}",
        ) {
            let line = |&(number, read): &(u32, bool)| {
                format!("failed 7 {number} cudaMalloc 2 {} 0\nx{noise}\n", u8::from(read))
            };
            let log = ProbeLog::parse(&lines.iter().map(line).collect::<String>());
            let want: indexmap::IndexMap<_, _> = lines.into_iter().collect();
            let got = log.failures.iter().map(|call| (call.id.unwrap().1, call.was_read));
            prop_assert!(got.eq(want));
        }
    }
}
