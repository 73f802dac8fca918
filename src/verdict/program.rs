//! What a program's exit and its probe's report come to.

use super::{
    cuda_error::{device_failure, is_environment, is_sticky},
    signature::{signal_outcome, signature},
};
use crate::model::{Exit, Fault, Outcome, Phase, Verdict, Version};

/// The lines that `build/probe.cpp` wrote.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ProbeReport {
    pub entered_main: bool,
    /// The status with which the program ended by itself.
    pub exit: Option<i32>,
    /// Errors that nobody had read by the end or by a reset, and those of a last synchronise.
    pub pending: Vec<u32>,
    /// Errors that the program took with `cudaGetLastError`.
    pub taken: Vec<u32>,
    /// Those of them that a `<<<>>>` launch raised, which has no other way to report.
    pub taken_from_launch: Vec<u32>,
    /// How many kernel launches succeeded.
    pub launches: u64,
    pub driver: Option<Version>,
}

impl ProbeReport {
    pub fn parse(text: &str) -> Self {
        let mut report = Self::default();
        for (word, number) in text.lines().filter_map(|line| line.split_once(' ')) {
            let Ok(number) = number.parse::<i64>() else { continue };
            match word {
                "main" => report.entered_main = true,
                "exit" => report.exit = Some(number as i32 & 0xff),
                "pending" => report.pending.push(number as u32),
                "taken" => report.taken.push(number as u32),
                "launch" => report.taken_from_launch.push(number as u32),
                "launches" => report.launches = number as u64,
                "driver" if number > 0 => {
                    report.driver =
                        Some(Version::new(number as u32 / 1000, number as u32 % 1000 / 10));
                }
                _ => {}
            }
        }
        report
    }
}

/// The outcome of one run, before its output is compared.
pub fn program_outcome(exit: Exit, probe: &ProbeReport, stderr: &str) -> Outcome {
    // A shell reports a signal as 128 plus its number. The probe knows whether it was an exit.
    let exit = match exit {
        Exit::Code(status @ 129..=192) if probe.exit != Some(status) => Exit::Signal(status - 128),
        other => other,
    };
    let last_words = stderr.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    if let Exit::Signal(number) = exit {
        let died = signal_outcome("program", number, Phase::Run);
        if died.verdict == Verdict::Unknown {
            return died;
        }
    }
    if !probe.entered_main {
        return Fault::new(format!("the program never reached main: {last_words}"))
            .cure("if a shared library is missing or too old, run where it was built")
            .into();
    }

    let failed = exit != Exit::Code(0);
    let seen = || probe.pending.iter().chain(&probe.taken).copied();
    // Of the machine's errors, a program can provoke and outlive only a refused allocation.
    let recovered = |code: u32| code == 2 && !failed && !probe.pending.contains(&code);
    let machine = seen().find(|&code| is_environment(code) && !recovered(code));
    if let Some(code) = machine.or_else(|| seen().find(|&code| is_sticky(code))) {
        return device_failure(code);
    }
    if failed && stderr.contains("No space left on device") {
        return Fault::new(format!("the program could not write: {last_words}")).into();
    }

    let wrong =
        |message: &str| Outcome::failure(Verdict::Wrong, Phase::Run, signature("program", message));
    let assertion = last_words.find("Assertion `").map(|start| &last_words[start..]);
    let launch_error = probe.taken_from_launch.first().filter(|_| failed);
    match (exit, assertion, probe.pending.first().or(launch_error)) {
        (Exit::TimedOut, ..) => {
            Outcome::failure(Verdict::Timeout, Phase::Run, "program: over the time limit")
        }
        (Exit::Signal(libc::SIGABRT), Some(assertion), _) => wrong(assertion),
        (Exit::Signal(number), ..) => signal_outcome("program", number, Phase::Run),
        (_, _, Some(&code)) => device_failure(code),
        (Exit::Code(0), ..) if probe.exit.is_none() => {
            Fault::new("the program ended in a way that hid its CUDA errors from the probe")
                .cure("let it return from main, or call exit")
                .into()
        }
        (Exit::Code(0), ..) => Outcome::new(Verdict::Pass, Phase::Run),
        (Exit::Code(status), ..) => wrong(&format!("exit status {status}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(exit: Exit, probe: &str, stderr: &str) -> Verdict {
        program_outcome(exit, &ProbeReport::parse(probe), stderr).verdict
    }

    #[test]
    fn exit_zero_is_not_enough() {
        for (lines, want) in [
            ("main 0\nexit 0", Verdict::Pass),
            ("main 0\npending 700\nexit 0", Verdict::Crash),
            ("main 0\ntaken 716\nexit 0", Verdict::Crash),
            ("main 0\npending 9\nexit 0", Verdict::Crash),
            ("main 0\npending 710\nexit 0", Verdict::Wrong),
            ("main 0\npending 35\nexit 0", Verdict::Unknown),
            ("main 0\ntaken 209\nexit 0", Verdict::Unknown),
            ("main 0\npending 2\nexit 0", Verdict::Unknown),
            ("main 0\ntaken 2\nexit 0", Verdict::Pass),
            ("main 0", Verdict::Unknown),
            ("", Verdict::Unknown),
        ] {
            assert_eq!(verdict(Exit::Code(0), lines, ""), want, "{lines}");
        }
    }

    #[test]
    fn a_failure_is_blamed_on_its_cause() {
        let assertion = "a.out: a.cu:3: int main(): Assertion `x == 1' failed.\n";
        assert_eq!(verdict(Exit::Code(1), "main 0\nexit 1", ""), Verdict::Wrong);
        assert_eq!(verdict(Exit::Code(139), "main 0\nexit 139", ""), Verdict::Wrong);
        assert_eq!(verdict(Exit::Code(139), "main 0", ""), Verdict::Crash);
        assert_eq!(verdict(Exit::Signal(6), "main 0", assertion), Verdict::Wrong);
        assert_eq!(verdict(Exit::Signal(9), "main 0", ""), Verdict::Unknown);
        assert_eq!(verdict(Exit::Code(1), "main 0\ntaken 2\nexit 1", ""), Verdict::Unknown);
        assert_eq!(verdict(Exit::Signal(11), "main 0\npending 35", ""), Verdict::Unknown);
        assert_eq!(
            verdict(Exit::Code(1), "", "version `GLIBCXX_3.4.32' not found"),
            Verdict::Unknown
        );
    }
}
