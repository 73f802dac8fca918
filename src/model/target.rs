//! What a cell is compiled for: the matrix's architecture, or those of the case's own flags.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{
    Arch,
    flags::{self, Flag},
};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// Architectures that get machine code.
    pub real: Vec<Arch>,
    /// Architectures whose PTX was asked for by name. The PTX that `-arch=sm_NN` adds is left
    /// out: running it would test the driver's compiler and not the toolkit's.
    pub ptx: Vec<Arch>,
    /// `-arch=all` or `-arch=all-major`.
    pub all: bool,
}

impl Target {
    pub fn of(arch: Arch) -> Self {
        Self { real: vec![arch], ..Self::default() }
    }

    /// The target that `flags` ask for, if they do. `native` counts as not asking.
    pub fn from_flags(flags: &[Flag]) -> Result<Option<Self>, String> {
        let mut target = Self::default();
        let last = |name| flags.iter().rfind(|flag| flag.is(&[name]))?.value.as_deref();
        match (last("-arch"), last("-code")) {
            (_, Some(codes)) => target.add(codes)?,
            (Some("all" | "all-major"), _) => target.all = true,
            (Some("native") | None, _) => {}
            (Some(arch), _) => target.add(arch)?,
        }
        for flag in flags.iter().filter(|flag| flag.is(&["-gencode"])) {
            let value = flag.value.as_deref().unwrap_or_default();
            let (_, codes) = value.split_once("code=").ok_or_else(|| {
                format!("`-gencode {value}` has no code=: in a YAML list, put it in quotes")
            })?;
            target.add(codes.split(",arch=").next().unwrap_or(codes))?;
        }
        for list in [&mut target.real, &mut target.ptx] {
            list.sort();
            list.dedup();
        }
        Ok((target != Self::default()).then_some(target))
    }

    /// Refuses a spelling that we can read and nvcc cannot, such as `sm90`. nvcc would call it an
    /// unsupported architecture, and every cell would be skipped.
    pub fn check_spelling(flags: &[Flag]) -> Result<(), String> {
        let values = flags::values(flags, &["-arch", "-code", "-gencode"]);
        let names = values.flat_map(|value| {
            value.rsplit('=').next().unwrap_or(value).split(['[', ']', '"', '\\'])
        });
        for name in names {
            let Ok(arch) = name.parse::<Arch>() else { continue };
            let number = arch.to_string().split_off("sm_".len());
            if !["sm_", "compute_", "lto_"].iter().any(|prefix| name == format!("{prefix}{number}"))
            {
                return Err(format!(
                    "nvcc does not know `{name}`: write `{arch}` or `compute_{number}`"
                ));
            }
            if !arch.may_exist() {
                return Err(format!("there is no GPU architecture `{name}`"));
            }
        }
        Ok(())
    }

    fn add(&mut self, codes: &str) -> Result<(), String> {
        for code in codes.split([',', '[', ']', '"', '\\']).filter(|code| !code.is_empty()) {
            let list = if code.starts_with("compute_") { &mut self.ptx } else { &mut self.real };
            list.push(code.parse()?);
        }
        Ok(())
    }

    pub fn runs_on(&self, gpu: Arch) -> bool {
        self.all
            || self.real.iter().any(|arch| arch.runs_on(gpu))
            || self.ptx.iter().any(|arch| arch.compiles_for(gpu))
    }

    /// Whether the driver has to compile its PTX for `gpu`.
    pub fn needs_jit_on(&self, gpu: Arch) -> bool {
        !self.all && !self.real.iter().any(|arch| arch.runs_on(gpu))
    }

    /// Whether one cubin can hold it.
    pub fn is_single(&self) -> bool {
        !self.all && self.real.len() == 1 && self.ptx.is_empty()
    }

    pub fn archs(&self) -> impl Iterator<Item = Arch> {
        self.real.iter().chain(&self.ptx).copied()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<String> = if self.all {
            vec!["all".into()]
        } else if self.real.is_empty() {
            self.ptx.iter().map(|arch| arch.to_string().replace("sm_", "compute_")).collect()
        } else {
            self.real.iter().map(Arch::to_string).collect()
        };
        f.write_str(&names.join("+"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(line: &str) -> Option<Target> {
        Target::from_flags(&flags::parse(&shlex::split(line).unwrap())).unwrap()
    }

    #[test]
    fn flags_name_their_targets() {
        let name = |line| target(line).map(|target| target.to_string());
        assert_eq!(name("-O3 -arch=native"), None);
        assert_eq!(name("-arch sm_80 -arch=sm_90").unwrap(), "sm_90");
        assert_eq!(name("-arch=compute_80").unwrap(), "compute_80");
        let cmake = "--generate-code=arch=compute_70,code=[compute_70,sm_70] \
                     -gencode arch=compute_90a,code=sm_90a";
        assert_eq!(name(cmake).unwrap(), "sm_70+sm_90a");
    }

    #[test]
    fn a_target_that_no_nvcc_takes_is_refused() {
        let check = |line| Target::check_spelling(&flags::parse(&shlex::split(line).unwrap()));
        for line in [
            "-arch=sm90",
            "-arch 90",
            "-arch=SM_90",
            "-arch=sm_9.0",
            "-arch=sm_91",
            "-arch=sm_80a",
            "-gencode arch=compute90,code=sm_90",
        ] {
            assert!(check(line).is_err(), "{line}");
        }
        for line in ["-arch=all", "-arch=sm_130", "-gencode=arch=compute_90a,code=[sm_90a,lto_90a]"]
        {
            assert_eq!(check(line), Ok(()));
        }
    }

    #[test]
    fn only_ptx_asked_for_by_name_reaches_a_newer_gpu() {
        let gpu = Arch::new(90);
        assert!(!target("-arch=sm_80").unwrap().runs_on(gpu));
        assert!(target("-gencode arch=compute_80,code=compute_80").unwrap().runs_on(gpu));
    }
}
