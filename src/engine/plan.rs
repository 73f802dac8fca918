//! What to do for a cell, decided before anything is built. Pure.

use crate::{
    model::{Arch, Cell, Expectation, ToolkitInfo, Version},
    nvcc::Recipe,
    verdict::{applicable, builds_needed},
};

/// What a cell is built for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The verdict of its build alone.
    Compile,
    /// A run on this machine's GPUs, if one fits.
    Run,
    /// A run on a machine that we know nothing of.
    Pack,
}

pub(super) enum Planned {
    Skip(String),
    Work(CellPlan),
}

pub(super) struct CellPlan {
    pub recipe: Recipe,
    /// How many builds must succeed.
    pub builds: u32,
    /// Whether what is built may be run, and so has to be kept.
    pub may_run: bool,
    /// The entries of the case's `expect` that hold for the cell.
    pub expect: Vec<Expectation>,
}

/// Why the case's `requires` rules the cell out. Without `nvcc`, only `arch` is checked.
pub(super) fn skip_reason(cell: &Cell, nvcc: Option<Version>) -> Option<String> {
    let (requires, target) = (&cell.case.requires, cell.target());
    if let Some(range) = &requires.arch
        && !target.archs().all(|arch| range.contains(arch))
    {
        return Some(format!("it requires arch {range}"));
    }
    let range = requires.toolkits.as_ref()?;
    (!range.contains(nvcc?)).then(|| format!("it requires toolkits {range}"))
}

/// `gpus` are the architectures of this machine's GPUs.
pub(super) fn plan_cell(
    cell: &Cell,
    toolkit: &ToolkitInfo,
    purpose: Purpose,
    gpus: &[Arch],
) -> Planned {
    if let Some(reason) = skip_reason(cell, toolkit.nvcc) {
        return Planned::Skip(reason);
    }
    let may_run = match purpose {
        Purpose::Compile => false,
        Purpose::Pack => true,
        Purpose::Run => {
            cell.case.runs_without_gpu() || gpus.iter().any(|&gpu| cell.target().runs_on(gpu))
        }
    };
    let expect = applicable(cell, toolkit);
    let builds = builds_needed(cell.suspect_crash, &expect);
    Planned::Work(CellPlan { recipe: Recipe::of(cell), builds, may_run, expect })
}

#[cfg(test)]
mod tests {
    use super::{Purpose::*, *};
    use crate::{matrix::find_cases, nvcc::make_cell, process::files};

    #[test]
    fn each_case_gets_its_plan() {
        let crash = "expect: [{toolkits: '12.4', verdict: crash, phase: build}]";
        for (yaml, purpose, gpu, want) in [
            ("kind: program", Run, "sm_90", "Program x1, may run"),
            ("kind: program", Run, "sm_80", "Program x1"),
            ("kind: program", Pack, "sm_80", "Program x1, may run"),
            ("gpu: false", Run, "sm_80", "Program x1, may run"),
            ("gpu: false", Compile, "sm_90", "Program x1"),
            ("kind: compile", Compile, "sm_90", "Check x1"),
            (crash, Compile, "sm_90", "Program x3"),
            (&crash.replace("12.4", "12.9"), Compile, "sm_90", "Program x1"),
            ("requires: {arch: sm_100}", Run, "sm_90", "it requires arch sm_100"),
            ("requires: {toolkits: '>=13.0'}", Run, "sm_90", "it requires toolkits >=13.0"),
        ] {
            let dir = tempfile::tempdir().unwrap();
            files::write(&dir.path().join("case.cu"), "int main() {}").unwrap();
            files::write(&dir.path().join("case.yaml"), yaml).unwrap();
            let case = &find_cases(&[(dir.path().into(), None)]).unwrap()[0];
            let cell =
                make_cell(case, &Default::default(), &Default::default(), "sm_90".parse().unwrap());
            let toolkit = ToolkitInfo { nvcc: "12.4.131".parse().ok(), ..Default::default() };
            let got = match plan_cell(&cell, &toolkit, purpose, &[gpu.parse().unwrap()]) {
                Planned::Skip(reason) => reason,
                Planned::Work(CellPlan { recipe, builds, may_run, .. }) => {
                    let suffix = if may_run { ", may run" } else { "" };
                    format!("{:?} x{builds}{suffix}", recipe.product)
                }
            };
            assert_eq!(got, want, "{yaml}");
        }
    }
}
