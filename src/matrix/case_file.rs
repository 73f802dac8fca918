//! `case.yaml`, and the defaults of a case that has none.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    data::data_files,
    helpers,
    kernel_file::{KernelEntry, read_kernel},
    sources,
    yaml::{At, List, Many, Text, Yaml, nearest},
};
use crate::model::{
    Case, Expectation, Kind, KindName, Limits, Phase, Place, Program, ProgramRules, Reference,
    Requires, Target, Tolerance, UserError, Verdict, cuda_errors,
    flags::{self, Flag},
};
use crate::verdict::output_pattern;

pub const CASE_FILE: &str = "case.yaml";

/// Below this, nvcc cannot compile an empty file, and every cell would be a crash.
const LEAST_MEMORY: ByteSize = ByteSize::mib(256);
const LONGEST_TIME: Duration = Duration::from_secs(7 * 24 * 3600);

/// One case: what to build, how to check it, and what is known of it. Every key is optional.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CaseFile {
    /// The file's format: 1.
    #[serde(rename = "schema")]
    _schema: Option<u32>,
    /// What the case shows.
    about: Option<Text>,
    /// Bug reports and the like.
    links: Option<List>,
    /// `kernel`, `program` or `compile`. Default: kernel with a `kernel` key, program with a
    /// `main`, else compile.
    kind: Option<Text>,
    /// Default: every .cu and .cpp in the folder but the reference, and the .c, .cc and .cxx files
    /// that define something that those use.
    sources: Option<List>,
    /// For nvcc: a list, or one string that is split as a shell would.
    flags: Option<List>,
    /// Environment variables of the run.
    env: Option<BTreeMap<String, Text>>,
    /// Cells that do not meet this are `skip`.
    requires: Option<RequiresEntry>,
    /// Time and memory.
    limits: Option<LimitsEntry>,
    /// Known failures. Anything not listed is expected to pass.
    expect: Option<Many<ExpectEntry>>,
    /// The kernel to launch, and its arguments.
    kernel: Option<At<KernelEntry>>,
    /// Where the right answer comes from.
    reference: Option<At<ReferenceEntry>>,
    /// How far floats may differ. Default: PyTorch's `assert_close` for their type.
    tolerance: Option<At<ToleranceEntry>>,
    /// A program's arguments.
    args: Option<List>,
    /// A file that a program's standard output must match.
    expected: Option<Text>,
    /// False for a program that needs no GPU: it then runs on any machine.
    gpu: Option<At<bool>>,
    /// Regular expressions over a program's standard output and error.
    output: Option<At<OutputEntry>>,
    /// The CUDA errors that a program causes on purpose, such as `cudaErrorInvalidValue`.
    provokes: Option<List>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OutputEntry {
    /// One expression or several. Each must match.
    must_match: Option<List>,
    /// One expression or several. None may match.
    must_not_match: Option<List>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RequiresEntry {
    /// A range of versions.
    toolkits: Option<List>,
    /// A range of architectures.
    arch: Option<List>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LimitsEntry {
    /// Default: 5m.
    build_time: Option<Text>,
    /// The address space of each compiler process. Default: 8GiB.
    build_memory: Option<Text>,
    /// Default: 1m.
    run_time: Option<Text>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ExpectEntry {
    /// A range of versions. Default: all.
    toolkits: Option<List>,
    /// `wrong`, `crash`, `error`, `timeout`, `flaky` or `pass`.
    verdict: Text,
    /// `build` or `run`. Default: run for `wrong` and `flaky`, else build.
    phase: Option<Text>,
    /// A range of the host compiler's versions.
    host_compiler: Option<List>,
    /// A range of architectures.
    arch: Option<List>,
    /// The name of a variant.
    variant: Option<Text>,
    /// A part of the signature.
    signature: Option<Text>,
    /// For people.
    reason: Option<Text>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReferenceEntry {
    /// Default: the kernel under test.
    kernel: Option<Text>,
    /// Default: the case's sources.
    source: Option<List>,
    /// Default: both the oldest and the newest that can build and run it.
    toolkit: Option<Text>,
    /// In place of `-G`.
    flags: Option<List>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ToleranceEntry {
    /// Floats match if `|got - want| <= abs + rel * |want|`.
    abs: Option<Text>,
    /// See `abs`.
    rel: Option<Text>,
    /// They also match within this many representable values.
    ulp: Option<Text>,
}

/// Loads the case at `path`: a folder, or one bare `.cu` file.
pub fn load_case(path: &Path) -> Result<Case, UserError> {
    let unreadable = |error| UserError::unreadable("cannot read it", &error).at(Place::file(path));
    let is_bare = !path.metadata().map_err(unreadable)?.is_dir();
    let folder = if is_bare { path.parent().unwrap_or(path) } else { path };
    let dir = Path::new(".").join(folder).canonicalize().map_err(unreadable)?;
    let name = if is_bare { path.file_stem() } else { path.file_name().or(dir.file_name()) };
    let name = name.unwrap_or_default().to_string_lossy().into_owned();

    let yaml_path = path.join(CASE_FILE);
    let has_file = !is_bare && yaml_path.symlink_metadata().is_ok();
    let yaml = if has_file { Yaml::read(&yaml_path)? } else { Yaml::empty(path) };
    let file: CaseFile = yaml.parse()?;
    let reader = Reader { yaml: &yaml, file: &file, dir: &dir };

    let reference = reader.reference()?;
    let own_files = if is_bare {
        path.file_name().map(PathBuf::from).into_iter().collect()
    } else {
        sources::files_in(&dir).map_err(unreadable)?
    };
    let sources = match file.sources {
        Some(_) => reader.files(&file.sources)?,
        None => sources::by_default(&own_files, &reference.sources),
    };
    let mut case = Case {
        name,
        path: path.into(),
        file: has_file.then(|| yaml_path.clone()),
        about: file.about.as_ref().map(Text::to_string),
        links: yaml.items(&file.links).iter().map(Text::to_string).collect(),
        kind: Kind::Compile,
        is_kind_guessed: false,
        sources,
        flags: compiler_flags(&yaml, &file.flags)?,
        env: file
            .env
            .iter()
            .flatten()
            .map(|(name, value)| (name.clone(), value.to_string()))
            .collect(),
        reference,
        tolerance: reader.tolerance()?,
        requires: reader.requires()?,
        limits: reader.limits()?,
        expect: reader.expect()?,
        dir: dir.clone(),
    };
    if case.sources.is_empty() {
        let user_error = UserError::new("this case has no source").at(case.place());
        return Err(user_error.hint("put a case.cu in its folder, or list its `sources`"));
    }
    case.kind = reader.kind(&case, &own_files)?;
    let is_program = case.kind.name() == KindName::Program;
    case.is_kind_guessed = file.kind.is_none() && !file.asks_for_a_run() && phase(&case).is_none();
    if file.sources.is_none()
        && (is_program || phase(&case).is_some_and(|it| it.is(flags::LINK_PHASES)))
    {
        case.sources.extend(helpers::needed_by(&case, &own_files));
    }
    Ok(case)
}

impl CaseFile {
    /// Whether it has a key that only a case that runs can have.
    fn asks_for_a_run(&self) -> bool {
        let of_programs = self.args.is_some() || self.expected.is_some() || self.output.is_some();
        of_programs || self.provokes.is_some() || self.reference.is_some() || self.kernel.is_some()
    }
}

/// The `expect` of a `case.yaml`.
pub(super) fn read_expect(yaml: &Yaml) -> Result<Vec<Expectation>, UserError> {
    Reader { yaml, file: &yaml.parse()?, dir: Path::new("") }.expect()
}

/// Reads and checks flags for nvcc. Where it writes is ours to choose, so `-o` is dropped.
pub(super) fn compiler_flags(yaml: &Yaml, list: &Option<List>) -> Result<Vec<String>, UserError> {
    let Some(list) = list else { return Ok(Vec::new()) };
    let mut parsed = flags::parse(&flags::separate(yaml.words(list)?));
    parsed.retain(|flag| !flag.is(&["-o", "-odir", "-keep-dir", "-MF"]));
    parsed.iter().try_for_each(Flag::check_input).map_err(|error| yaml.error_at(list, error))?;
    Target::from_flags(&parsed).map_err(|error| yaml.error_at(list, error))?;
    Target::check_spelling(&parsed).map_err(|error| yaml.error_at(list, error))?;
    if parsed.iter().any(|flag| flag.is(&["-ccbin"])) {
        let user_error =
            yaml.error_at(list, "-ccbin would hide the host compiler from the results");
        return Err(user_error.hint("set `host_compiler` in the matrix, or use --host-compiler"));
    }
    if let Some(flag) = parsed.iter().find(|flag| flag.is(flags::WITHOUT_BUILDING)) {
        return Err(yaml.error_at(list, format!("with {}, nvcc would compile nothing", flag.name)));
    }
    Ok(flags::words(parsed))
}

/// The case's own flag with which nvcc makes something other than a program.
fn phase(case: &Case) -> Option<Flag> {
    flags::parse(&case.flags)
        .into_iter()
        .find(|flag| flag.is(flags::PHASES) || flag.is(flags::LINK_PHASES))
}

struct Reader<'a> {
    yaml: &'a Yaml<'a>,
    file: &'a CaseFile,
    dir: &'a Path,
}

impl Reader<'_> {
    fn kind(&self, case: &Case, own_files: &[PathBuf]) -> Result<Kind, UserError> {
        let (yaml, file) = (self.yaml, self.file);
        let phase = phase(case);
        let runs = file.asks_for_a_run();
        let name = match yaml.optional(&file.kind)? {
            Some(name) => name,
            None if file.kernel.is_some() => KindName::Kernel,
            None if runs => KindName::Program,
            None if phase.is_none() && sources::define_main(case, own_files) => KindName::Program,
            None => KindName::Compile,
        };
        let is = |kind| name == kind;
        let reference_kernel = file.reference.as_ref().and_then(|it| it.value.kernel.as_ref());
        let misplaced = [
            ("kernel", file.kernel.as_ref().map(|it| yaml.place(it)), is(KindName::Kernel)),
            ("reference.kernel", reference_kernel.map(|it| yaml.place(it)), is(KindName::Kernel)),
            ("args", file.args.as_ref().map(|it| yaml.place(it)), is(KindName::Program)),
            ("expected", file.expected.as_ref().map(|it| yaml.place(it)), is(KindName::Program)),
            ("output", file.output.as_ref().map(|it| yaml.place(it)), is(KindName::Program)),
            ("provokes", file.provokes.as_ref().map(|it| yaml.place(it)), is(KindName::Program)),
            (
                "gpu: false",
                file.gpu.as_ref().filter(|it| !it.value).map(|it| yaml.place(it)),
                !is(KindName::Kernel),
            ),
            ("reference", case.reference.place.clone(), !is(KindName::Compile)),
        ];
        if let Some((key, place, _)) = misplaced.into_iter().find(|it| it.1.is_some() && !it.2) {
            return Err(
                UserError::new(format!("`{key}` has no meaning in a {name} case")).at(place)
            );
        }
        if let Some((phase, list)) =
            phase.zip(file.flags.as_ref()).filter(|_| !is(KindName::Compile))
        {
            let error =
                yaml.error_at(list, format!("with {}, a {name} case cannot run", phase.name));
            return Err(error.hint("drop that flag, or set `kind: compile`"));
        }
        match (name, &file.kernel) {
            (KindName::Compile, _) => Ok(Kind::Compile),
            (KindName::Program, _) => self.program(case, own_files).map(Kind::Program),
            (KindName::Kernel, Some(kernel)) => {
                read_kernel(yaml, self.dir, kernel).map(Kind::Kernel)
            }
            (KindName::Kernel, None) => {
                Err(UserError::new("a kernel case needs a `kernel` key").at(case.place()))
            }
        }
    }

    fn program(&self, case: &Case, own_files: &[PathBuf]) -> Result<Program, UserError> {
        let args = self.file.args.as_ref().map(|it| self.yaml.words(it)).transpose()?;
        let expected = self.file.expected.as_ref().map(|it| self.existing(it)).transpose()?;
        let place = || case.reference.place.clone();
        if expected.is_some() && place().is_some() {
            return Err(
                UserError::new("a program has `expected` or a `reference`, not both").at(place())
            );
        }
        if place().is_some() && case.reference.sources.is_empty() {
            return Err(UserError::new("a program's reference needs a `source`").at(place()));
        }
        let args = args.unwrap_or_default();
        let (data, folders) = data_files(case, &args, own_files);
        Ok(Program { data, folders, args, expected, rules: self.program_rules()? })
    }

    fn program_rules(&self) -> Result<ProgramRules, UserError> {
        let (yaml, file) = (self.yaml, self.file);
        let pattern = |text: &Text| match output_pattern(text.as_str()) {
            Ok(pattern) if pattern.is_match(b"") => {
                Err(yaml.error_at(text, format!("`{text}` matches even an empty output")))
            }
            Ok(_) => Ok(text.to_string()),
            Err(error) => {
                let error = error.to_string();
                let cause = error.rsplit("error: ").next().unwrap_or_default();
                Err(yaml.error_at(text, format!("`{text}` is not a regular expression: {cause}")))
            }
        };
        let patterns = |list| yaml.items(list).iter().map(pattern).collect::<Result<Vec<_>, _>>();
        let code = |text: &Text| {
            cuda_errors::code(text.as_str()).ok_or_else(|| {
                let hint = match nearest(text.as_str(), cuda_errors::all().map(|(name, _)| name)) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None => "write a name such as cudaErrorInvalidValue, or its number".into(),
                };
                yaml.error_at(text, format!("`{text}` is not a CUDA error")).hint(hint)
            })
        };
        let mut rules = ProgramRules {
            without_gpu: file.gpu.as_ref().is_some_and(|gpu| !gpu.value),
            provokes: yaml.items(&file.provokes).iter().map(code).collect::<Result<_, _>>()?,
            ..ProgramRules::default()
        };
        if let Some(output) = &file.output {
            rules.must_match = patterns(&output.value.must_match)?;
            rules.must_not_match = patterns(&output.value.must_not_match)?;
        }
        Ok(rules)
    }

    fn existing(&self, name: &Text) -> Result<PathBuf, UserError> {
        sources::existing(self.yaml, self.dir, name)
    }

    fn files(&self, list: &Option<List>) -> Result<Vec<PathBuf>, UserError> {
        self.yaml.items(list).iter().map(|name| self.existing(name)).collect()
    }

    fn reference(&self) -> Result<Reference, UserError> {
        let Some(at) = &self.file.reference else { return Ok(Reference::default()) };
        let entry = &at.value;
        Ok(Reference {
            kernel: entry.kernel.as_ref().map(Text::to_string),
            sources: self.files(&entry.source)?,
            toolkit: entry.toolkit.as_ref().map(Text::to_string),
            flags: entry
                .flags
                .as_ref()
                .map(|_| compiler_flags(self.yaml, &entry.flags))
                .transpose()?,
            place: Some(self.yaml.place(at)),
        })
    }

    fn tolerance(&self) -> Result<Tolerance, UserError> {
        let Some(at) = &self.file.tolerance else { return Ok(Tolerance::default()) };
        let (yaml, entry) = (self.yaml, &at.value);
        let (abs, rel): (Option<f64>, _) = (yaml.number(&entry.abs)?, yaml.number(&entry.rel)?);
        if [abs, rel].into_iter().flatten().any(|part| !(0.0..=f64::MAX).contains(&part)) {
            return Err(self.yaml.error_at(at, "a tolerance is a finite number, 0 or more"));
        }
        Ok(Tolerance { abs, rel, ulp: yaml.number(&entry.ulp)? })
    }

    fn requires(&self) -> Result<Requires, UserError> {
        let Some(entry) = &self.file.requires else { return Ok(Requires::default()) };
        Ok(Requires {
            toolkits: self.yaml.range(&entry.toolkits)?,
            arch: self.yaml.range(&entry.arch)?,
        })
    }

    fn limits(&self) -> Result<Limits, UserError> {
        let mut limits = Limits::default();
        let Some(entry) = &self.file.limits else { return Ok(limits) };
        for (text, time) in
            [(&entry.build_time, &mut limits.build_time), (&entry.run_time, &mut limits.run_time)]
        {
            let Some(text) = text else { continue };
            let seconds =
                text.as_str().parse().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
            *time = (seconds.or_else(|| humantime::parse_duration(text.as_str()).ok()))
                .filter(|time| !time.is_zero() && *time <= LONGEST_TIME)
                .ok_or_else(|| {
                    self.yaml.error_at(
                        text,
                        format!("`{text}` is not a time such as 90s or 5m, up to 7 days"),
                    )
                })?;
        }
        if let Some(text) = &entry.build_memory {
            limits.build_memory = (text.as_str().parse().ok().filter(|size| *size >= LEAST_MEMORY))
                .ok_or_else(|| {
                    self.yaml.error_at(
                        text,
                        format!("`{text}` is not a size such as 8GiB, of at least 256MiB"),
                    )
                })?;
        }
        Ok(limits)
    }

    fn expect(&self) -> Result<Vec<Expectation>, UserError> {
        let yaml = self.yaml;
        let read = |(entry, place): (&ExpectEntry, Place)| {
            let verdict: Verdict = yaml.value(&entry.verdict)?;
            let only_at_run = matches!(verdict, Verdict::Wrong | Verdict::Flaky);
            let phase = yaml.optional(&entry.phase)?.unwrap_or(if only_at_run {
                Phase::Run
            } else {
                Phase::Build
            });
            let possible = match (verdict, phase) {
                (Verdict::Unknown, _) | (Verdict::Error, Phase::Run) => false,
                (_, Phase::Build) => !only_at_run,
                (_, Phase::Run) => true,
            };
            if !possible {
                return Err(UserError::new(format!("`{verdict}` cannot be expected of a {phase}"))
                    .at(place));
            }
            Ok(Expectation {
                toolkits: yaml.range(&entry.toolkits)?,
                host_compiler: yaml.range(&entry.host_compiler)?,
                arch: yaml.range(&entry.arch)?,
                variant: entry.variant.as_ref().map(Text::to_string),
                verdict,
                phase,
                signature: entry.signature.as_ref().map(Text::to_string),
                reason: entry.reason.as_ref().map(Text::to_string),
            })
        };
        yaml.entries(&self.file.expect)?.into_iter().map(read).collect()
    }
}
