//! Schedules builds: the longest first, within the available cores and memory.

use std::{cmp::Reverse, collections::BTreeMap, sync::Mutex, time::Duration};

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate};
use tokio::sync::oneshot;

use super::cache::Cost;

/// The memory assumed for a build that has not been measured.
const USUAL_MEMORY: u64 = 512 << 20;

/// The longest build first, then in order of arrival.
type Rank = (Reverse<Duration>, u64);

pub(super) struct BuildScheduler {
    jobs: usize,
    memory: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    asked: u64,
    waiting: BTreeMap<Rank, (u64, oneshot::Sender<()>)>,
    running: BTreeMap<Rank, u64>,
}

/// A build's slot, waiting or running. Dropping the permit frees the slot.
pub(super) struct Permit<'a> {
    scheduler: &'a BuildScheduler,
    rank: Rank,
}

impl BuildScheduler {
    pub fn new(jobs: usize, memory: u64) -> Self {
        Self { jobs, memory, state: Mutex::default() }
    }

    /// The memory that is free now, within this process's control group and its Slurm job.
    pub fn free_memory() -> u64 {
        let allocated = slurm_memory().unwrap_or(u64::MAX);
        let Ok(mut system) = sysinfo::System::new() else { return allocated };
        system.refresh_memory();
        let own = [Pid::from_u32(std::process::id())];
        let _ = system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&own),
            false,
            ProcessRefreshKind::nothing(),
        );
        let groups =
            [system.cgroup_limits(), system.process(own[0]).and_then(Process::cgroup_limits)];
        let left = groups.into_iter().flatten().map(|it| it.total_memory.saturating_sub(it.rss));
        left.fold(system.available_memory().min(allocated), u64::min)
    }

    pub async fn enter(&self, cost: Cost) -> Permit<'_> {
        let (open, opened) = oneshot::channel();
        let permit = {
            let mut state = self.state.lock().expect("not poisoned");
            state.asked += 1;
            let rank = (Reverse(cost.time), state.asked);
            state.waiting.insert(rank, (cost.memory.unwrap_or(USUAL_MEMORY), open));
            Permit { scheduler: self, rank }
        };
        // Builds that ask together are all in the queue before the first is let in.
        tokio::time::sleep(Duration::from_millis(1)).await;
        self.admit(&mut self.state.lock().expect("not poisoned"));
        let _ = opened.await;
        permit
    }

    fn admit(&self, state: &mut State) {
        while state.running.len() < self.jobs {
            let Some(first) = state.waiting.first_entry() else { return };
            let held: u64 = state.running.values().sum();
            if !state.running.is_empty() && held + first.get().0 > self.memory {
                return;
            }
            let (rank, (memory, open)) = first.remove_entry();
            state.running.insert(rank, memory);
            let _ = open.send(());
        }
    }
}

/// What `--mem` or `--mem-per-cpu` gave this job. A cluster may enforce it without a control group.
fn slurm_memory() -> Option<u64> {
    // Zero stands for all of a node's memory.
    let number = |name| std::env::var(name).ok()?.parse::<u64>().ok().filter(|&it| it > 0);
    let by_cpu = || number("SLURM_MEM_PER_CPU")?.checked_mul(number("SLURM_CPUS_ON_NODE")?);
    number("SLURM_MEM_PER_NODE").or_else(by_cpu)?.checked_mul(1 << 20)
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let mut state = self.scheduler.state.lock().expect("not poisoned");
        state.waiting.remove(&self.rank);
        state.running.remove(&self.rank);
        self.scheduler.admit(&mut state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each build as it starts: its seconds, and how many then run.
    async fn starts(scheduler: BuildScheduler, builds: &[(u64, u64)]) -> Vec<(u64, usize)> {
        let started = Mutex::new(Vec::new());
        futures::future::join_all(builds.iter().map(async |&(seconds, memory)| {
            let cost = Cost { time: Duration::from_secs(seconds), memory: Some(memory) };
            let _permit = scheduler.enter(cost).await;
            started.lock().unwrap().push((seconds, scheduler.state.lock().unwrap().running.len()));
            tokio::task::yield_now().await;
        }))
        .await;
        started.into_inner().unwrap()
    }

    #[tokio::test]
    async fn the_longest_starts_first() {
        let started = starts(BuildScheduler::new(1, 10), &[(1, 1), (3, 1), (2, 1)]).await;
        assert_eq!(started, [(3, 1), (2, 1), (1, 1)]);
    }

    #[tokio::test]
    async fn builds_share_the_memory_and_one_too_large_runs_alone() {
        let started = starts(BuildScheduler::new(8, 10), &[(9, 50), (2, 5), (2, 5)]).await;
        assert_eq!(started, [(9, 1), (2, 2), (2, 2)]);
    }
}
