//! nvcc's command line, split into options with their values.

/// Options that take a value: the short name, which stands for both, and the long one.
const WITH_VALUE: &[(&str, &str)] = &[
    ("-I", "--include-path"),
    ("-L", "--library-path"),
    ("-l", "--library"),
    ("-D", "--define-macro"),
    ("-U", "--undefine-macro"),
    ("-O", "--optimize"),
    ("-o", "--output-file"),
    ("-x", "--x"),
    ("-t", "--threads"),
    ("-m", "--machine"),
    ("-e", "--entries"),
    ("-isystem", "--system-include"),
    ("-iquote", "-iquote"),
    ("-include", "--pre-include"),
    ("-optf", "--options-file"),
    ("-arch", "--gpu-architecture"),
    ("-code", "--gpu-code"),
    ("-gencode", "--generate-code"),
    ("-std", "--std"),
    ("-rdc", "--relocatable-device-code"),
    ("-ccbin", "--compiler-bindir"),
    ("-cudart", "--cudart"),
    ("-cudadevrt", "--cudadevrt"),
    ("-odir", "--output-directory"),
    ("-keep-dir", "--keep-dir"),
    ("-MF", "--dependency-output"),
    ("-MT", "--dependency-target-name"),
    ("-Xcompiler", "--compiler-options"),
    ("-Xlinker", "--linker-options"),
    ("-Xptxas", "--ptxas-options"),
    ("-Xnvlink", "--nvlink-options"),
    ("-Xarchive", "--archive-options"),
    ("-Xfatbin", "--fatbin-options"),
    ("-Xcudafe", "--cudafe-options"),
    ("-Xcicc", "--cicc-options"),
    ("-maxrregcount", "--maxrregcount"),
    ("-fmad", "--fmad"),
    ("-ftz", "--ftz"),
    ("-prec-div", "--prec-div"),
    ("-prec-sqrt", "--prec-sqrt"),
    ("-dopt", "--dopt"),
    ("-default-stream", "--default-stream"),
    ("-Werror", "--Werror"),
    ("-diag-error", "--diag-error"),
    ("-diag-suppress", "--diag-suppress"),
    ("-diag-warn", "--diag-warn"),
    ("-split-compile", "--split-compile"),
    ("-ftemplate-depth", "--ftemplate-depth"),
    ("-ftemplate-backtrace-limit", "--ftemplate-backtrace-limit"),
    ("-compress-mode", "--compress-mode"),
    ("-static-global-template-stub", "--static-global-template-stub"),
    ("-device-entity-has-hidden-visibility", "--device-entity-has-hidden-visibility"),
    ("-Ofc", "--Ofast-compile"),
    ("-apply-controls", "--apply-controls"),
    ("-arbin", "--archiver-binary"),
    ("-brief-diag", "--brief-diagnostics"),
    ("-device-stack-protector", "--device-stack-protector"),
    ("-fdevice-sanitize", "--fdevice-sanitize"),
    ("-fdevice-time-trace", "--fdevice-time-trace"),
    ("-fdevice-time-trace-granularity", "--fdevice-time-trace-granularity"),
    ("-fmax-errors", "--fmax-errors"),
    ("-frandom-seed", "--frandom-seed"),
    ("-hls", "--host-linker-script"),
    ("-jtd", "--jump-table-density"),
    ("-ldir", "--libdevice-directory"),
    ("-opt-info", "--optimization-info"),
    ("-run-args", "--run-args"),
    ("-split-compile-extended", "--split-compile-extended"),
    ("-stdlib", "--stdlib"),
    ("-target-dir", "--target-directory"),
    ("-tile-preview", "--tile-preview"),
    ("-time", "--time"),
    ("-Xnvprune", "--nvprune-options"),
    ("-Xtileiras", "--tileiras-options"),
];

/// Short options whose value may follow with nothing between.
const JOINED: &[&str] = &["-isystem", "-iquote", "-I", "-L", "-l", "-D", "-U", "-O"];

/// Switches that only look like `-l` or `-O` with a value.
const NOT_JOINED: &[&str] = &["-lineinfo", "-lib", "-link", "-lto", "-ltoir"];

/// Options that name folders of headers.
pub const INCLUDE_OPTIONS: &[&str] = &["-I", "-isystem", "-iquote"];

/// Switches for link-time optimisation, which makes device code relocatable.
pub const LTO_OPTIONS: &[&str] = &["-dlto", "--dlink-time-opt"];

/// At the start of an include folder, this stands for the toolkit under test.
pub const CUDA_HOME: &str = "$CUDA_HOME";

/// Switches that make nvcc stop before it links.
pub const PHASES: &[&str] = &[
    "-c",
    "--compile",
    "-dc",
    "--device-c",
    "-dw",
    "--device-w",
    "-cubin",
    "--cubin",
    "-ptx",
    "--ptx",
    "-fatbin",
    "--fatbin",
    "-cuda",
    "--cuda",
    "-optix-ir",
    "--optix-ir",
    "-ltoir",
    "--ltoir",
    "-E",
    "--preprocess",
];

/// Switches with which nvcc links something other than a program.
pub const LINK_PHASES: &[&str] =
    &["-shared", "--shared", "-lib", "--lib", "-dlink", "--device-link"];

/// Switches with which nvcc exits 0 having compiled nothing.
pub const WITHOUT_BUILDING: &[&str] = &[
    "-dryrun",
    "--dryrun",
    "-V",
    "--version",
    "-h",
    "--help",
    "-M",
    "--generate-dependencies",
    "-MM",
    "--generate-nonsystem-dependencies",
];

/// The extensions of the files that nvcc compiles, and of those that it links.
pub const SOURCES: &[&str] = &["cu", "c", "cc", "cpp", "cxx", "ptx"];
pub const LINKED: &[&str] = &["o", "obj", "a", "so", "cubin", "fatbin"];

/// One option, or one input file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Flag {
    /// The short name of an option that takes a value, a switch as written, or `""` for a file.
    pub name: String,
    pub value: Option<String>,
    /// The one or two words as they were written.
    pub words: Vec<String>,
}

impl Flag {
    pub fn is(&self, names: &[&str]) -> bool {
        names.contains(&self.name.as_str())
    }

    /// Whether it is an option that takes a value, at the end of its line.
    pub fn lacks_value(&self) -> bool {
        self.value.is_none() && WITH_VALUE.iter().any(|(short, _)| self.name == *short)
    }

    /// Refuses a word that is no option and nothing to link, since only the link would get it.
    pub fn check_input(&self) -> Result<(), String> {
        let word = self.words[0].as_str();
        let mut extensions = word.rsplit('/').next().unwrap_or(word).split('.').skip(1);
        if !self.is(&[""])
            || word.starts_with('@')
            || extensions.clone().any(|it| LINKED.contains(&it))
        {
            return Ok(());
        }
        Err(match extensions.any(|it| SOURCES.contains(&it)) {
            true => format!("`{word}` is a source: list it under `sources`, not among the flags"),
            false => format!(
                "`{word}` is no option: one starts with a plain `-`, and `=` joins a value to it"
            ),
        })
    }

    /// Whether the value names files or folders.
    pub fn takes_paths(&self) -> bool {
        self.is(&["", "-I", "-L", "-isystem", "-iquote", "-include", "-optf"])
    }

    /// The value as the list that nvcc reads: split at commas, unless it is an input file.
    pub fn list(&self) -> impl Iterator<Item = &str> {
        let is_list = !self.name.is_empty();
        let items = self.value.iter().flat_map(move |it| it.split(move |c| is_list && c == ','));
        items.filter(|item| !item.is_empty())
    }

    /// The same option with another value.
    pub fn with_value(&self, value: &str) -> Self {
        let words = match self.name.as_str() {
            "" => vec![value.to_owned()],
            "-I" | "-L" | "-l" | "-D" | "-U" | "-O" => vec![format!("{}{value}", self.name)],
            "-iquote" => vec!["-Xcompiler".into(), format!("-iquote{value}")],
            name => vec![name.to_owned(), value.to_owned()],
        };
        Self { name: self.name.clone(), value: Some(value.to_owned()), words }
    }
}

/// Splits words into flags. Joining their `words` gives the same words back.
pub fn parse(words: &[String]) -> Vec<Flag> {
    let short = |name: &str| {
        let row = WITH_VALUE.iter().find(|(short, long)| name == *short || name == *long);
        row.map(|(short, _)| (*short).to_owned())
    };
    let mut flags = Vec::new();
    let mut rest = words.iter();
    while let Some(word) = rest.next() {
        let mut written = vec![word.clone()];
        let (before, after) = word.split_once('=').unzip();
        let joined = JOINED.iter().find(|name| word.starts_with(**name));
        let (name, value) = if !word.starts_with('-') {
            (String::new(), Some(word.clone()))
        } else if let Some(name) = short(word) {
            let value = rest.next().cloned();
            written.extend(value.clone());
            (name, value)
        } else if let Some(name) = before.and_then(short) {
            (name, after.map(str::to_owned))
        } else if let Some(name) = joined.filter(|_| !NOT_JOINED.contains(&before.unwrap_or(word)))
        {
            ((*name).to_owned(), Some(word[name.len()..].to_owned()))
        } else if let Some(count) = word.strip_prefix("-t").filter(|it| it.parse::<u32>().is_ok()) {
            ("-t".into(), Some(count.to_owned()))
        } else {
            (word.clone(), None)
        };
        flags.push(Flag { name, value, words: written });
    }
    flags
}

/// Splits a word such as `-Xptxas -O0` in two: in a YAML list, people leave out the comma.
pub fn separate(words: Vec<String>) -> Vec<String> {
    let takes_value =
        |name: &str| WITH_VALUE.iter().any(|(short, long)| name == *short || name == *long);
    let split = |word: String| match word.split_once(' ') {
        Some((name, value)) if takes_value(name) => vec![name.to_owned(), value.trim().to_owned()],
        _ => vec![word],
    };
    words.into_iter().flat_map(split).collect()
}

/// The words of `flags`, for a command line.
pub fn words(flags: impl IntoIterator<Item = Flag>) -> Vec<String> {
    flags.into_iter().flat_map(|flag| flag.words).collect()
}

/// Every list item of every option with one of these names, in order.
pub fn values<'a>(flags: &'a [Flag], names: &'a [&str]) -> impl Iterator<Item = &'a str> {
    flags.iter().filter(|flag| flag.is(names)).flat_map(Flag::list)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_spelling_of_an_option_is_found() {
        let line = "-Ia -I b --include-path=c,d -I=e -lineinfo -lcublas -Xptxas -Ix lib.a -DA=1";
        let flags = parse(&shlex::split(line).unwrap());
        assert_eq!(values(&flags, &["-I"]).collect::<Vec<_>>(), ["a", "b", "c", "d", "e"]);
        assert_eq!(values(&flags, &["-l"]).collect::<Vec<_>>(), ["cublas"]);
        assert_eq!(values(&flags, &[""]).collect::<Vec<_>>(), ["lib.a"]);
        assert_eq!(values(&flags, &["-D"]).collect::<Vec<_>>(), ["A=1"]);
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn no_word_is_lost(line in prop::collection::vec("(-I|-l|-arch|--std|-Xptxas|-)?=?[a-cé,=]{0,3}", 0..8)) {
            prop_assert_eq!(words(parse(&line)), line);
        }
    }
}
