//! What to build, and the nvcc calls that build it.

use std::path::PathBuf;

use serde::Serialize;

use crate::model::{
    Cell, Kind, Limits,
    flags::{self, Flag, LINK_PHASES, LTO_OPTIONS, PHASES},
    shell,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub enum Product {
    /// Each source is compiled, and linked if a flag such as `-shared` asks for that. Nothing is kept.
    Check,
    /// The output of one source: an object, or what a flag such as `-ptx` asks for.
    File,
    Cubin,
    Fatbin,
    /// An executable with the probe in it.
    Program,
}

#[derive(Debug, Clone)]
pub struct Recipe {
    /// The absolute folder in which nvcc runs.
    pub dir: PathBuf,
    pub sources: Vec<PathBuf>,
    pub flags: Vec<String>,
    pub product: Product,
    pub limits: Limits,
    /// Whether the source is our own, so that a failure is the machine's and is never cached.
    pub ours: bool,
}

/// One call of nvcc, without the program and our own options.
pub(super) struct NvccCall {
    pub words: Vec<String>,
    pub output: String,
    pub links: bool,
}

impl NvccCall {
    /// The same call with its stages one after the other, unless they already are.
    pub fn without_threads(&self) -> Option<Self> {
        let mut flags = flags::parse(&self.words);
        flags.retain(|flag| !flag.is(&["-t"]));
        let serial = Self { words: flags::words(flags), output: self.output.clone(), ..*self };
        (serial.words != self.words).then_some(serial)
    }
}

impl Recipe {
    pub fn of(cell: &Cell) -> Self {
        let product = match cell.case.kind {
            Kind::Compile => Product::Check,
            Kind::Program(_) => Product::Program,
            Kind::Kernel(_) if cell.target().is_single() => Product::Cubin,
            Kind::Kernel(_) => Product::Fatbin,
        };
        Self {
            dir: cell.case.dir.clone(),
            sources: cell.case.sources.clone(),
            flags: cell.flags(),
            product,
            limits: cell.case.limits,
            ours: false,
        }
    }

    /// The same build as a shell command for people, to be run in its folder.
    pub fn command(&self) -> String {
        let calls = self.calls().into_iter().map(|words| format!("nvcc {}", shell::join(words)));
        calls.collect::<Vec<_>>().join(" && ")
    }

    /// The arguments of each call in that command. A program is `a.out`.
    pub fn calls(&self) -> Vec<Vec<String>> {
        let sources: Vec<_> =
            self.sources.iter().map(|it| as_argument(&it.to_string_lossy())).collect();
        let flags = flags::parse(&self.flags);
        if self.product == Product::Program && !has_only_lto_targets(&flags) {
            return vec![[self.flags.clone(), sources].concat()];
        }
        let place = |name: &str| if name == "out" { "a.out".into() } else { name.to_owned() };
        let steps = self.steps(&flags, &sources, place);
        steps.into_iter().map(|step| step.words).collect()
    }

    /// Sources are compiled one by one: a failure then belongs to one of them, and a failure to
    /// link the probe to none. `place` gives the path of an output from its name.
    pub(super) fn steps(
        &self,
        flags: &[Flag],
        sources: &[String],
        place: impl Fn(&str) -> String,
    ) -> Vec<NvccCall> {
        let is_relocatable = |flag: &Flag| {
            flag.is(LTO_OPTIONS) || (flag.is(&["-rdc"]) && flag.value.as_deref() == Some("true"))
        };
        let has = |names: &[&str]| flags.iter().any(|flag| flag.is(names));
        let own_phase = has(PHASES);
        let device_link = sources.len() > 1 || flags.iter().any(is_relocatable);
        let (image, image_name) = if self.product == Product::Cubin {
            ("-cubin", "out.cubin")
        } else {
            ("-fatbin", "out.fatbin")
        };
        let (compile, link): (&[&str], Option<(&[&str], &str)>) = match self.product {
            Product::Check | Product::File if own_phase => (&[], None),
            Product::Check if has(&["-dlink", "--device-link"]) => {
                (&["-dc"], Some((&[], "out.linked")))
            }
            Product::Check if has(LINK_PHASES) => (&["-c"], Some((&[], "out.linked"))),
            Product::Check | Product::File => (&["-c"], None),
            Product::Program => (&["-c"], Some((&[], "out"))),
            Product::Cubin | Product::Fatbin if device_link => {
                (&["-dc"], Some((&["-dlink", image], image_name)))
            }
            Product::Cubin | Product::Fatbin => (&[image], None),
        };
        let step = |without: &[&str],
                    phase: &[&str],
                    inputs: Vec<String>,
                    output: String,
                    links| {
            let (files, options): (Vec<_>, Vec<_>) =
                flags.iter().filter(|it| !it.is(without)).cloned().partition(|it| it.is(&[""]));
            let mut words = flags::words(options);
            words.extend(
                phase.iter().map(|&word| word.to_owned()).chain(inputs).chain(flags::words(files)),
            );
            words.extend(["-o".into(), place(&output)]);
            NvccCall { words, output, links }
        };
        let name = |index: usize| match (compile, sources.len()) {
            ([only], _) if *only == image => image_name.to_owned(),
            (_, 1) => "out.o".to_owned(),
            _ => format!("out{}.o", index + 1),
        };
        let compiles = sources.iter().enumerate();
        let only_for_the_link = [&[""], LINK_PHASES].concat();
        let mut steps: Vec<_> = compiles
            .map(|(index, source)| {
                step(&only_for_the_link, compile, vec![source.clone()], name(index), false)
            })
            .collect();
        if let Some((phase, output)) = link {
            let objects = steps.iter().map(|step| place(&step.output)).collect();
            let mut link = step(&["-x"], phase, objects, output.into(), true);
            // CMake compiles for `lto_NN` alone, and then links for `sm_NN`.
            if has_only_lto_targets(flags) {
                let linked = |flag: Flag| match flag.is(&["-arch", "-code", "-gencode"]) {
                    true => flag.words.iter().map(|word| word.replace("lto_", "sm_")).collect(),
                    false => flag.words,
                };
                link.words = flags::parse(&link.words).into_iter().flat_map(linked).collect();
                link.words.extend((!has(LTO_OPTIONS)).then(|| "-dlto".into()));
            }
            steps.push(link);
        }
        steps
    }
}

fn has_only_lto_targets(flags: &[Flag]) -> bool {
    let names = |prefix| {
        flags::values(flags, &["-arch", "-code", "-gencode"]).any(|it| it.contains(prefix))
    };
    names("lto_") && !names("sm_")
}

/// A path that nvcc cannot take for an option.
pub(super) fn as_argument(path: &str) -> String {
    if path.starts_with(['-', '@']) { format!("./{path}") } else { path.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(product: Product, sources: &[&str], flags: &str) -> String {
        let (sources, flags) =
            (sources.iter().map(PathBuf::from).collect(), shlex::split(flags).unwrap());
        Recipe { dir: "/".into(), sources, flags, product, limits: Limits::default(), ours: false }
            .command()
    }

    #[test]
    fn each_product_has_its_calls() {
        assert_eq!(
            command(Product::Cubin, &["a b.cu"], "-O3"),
            "nvcc -O3 -cubin 'a b.cu' -o out.cubin"
        );
        assert_eq!(command(Product::Check, &["-a.cu"], "-ptx"), "nvcc -ptx ./-a.cu -o out.o");
        assert_eq!(command(Product::Program, &["a.cu", "b.cu"], "-lm"), "nvcc -lm a.cu b.cu");
        assert_eq!(
            command(Product::Fatbin, &["a.cu", "b.cpp"], "-x cu lib.a"),
            "nvcc -x cu -dc a.cu -o out1.o && nvcc -x cu -dc b.cpp -o out2.o && \
             nvcc -dlink -fatbin out1.o out2.o lib.a -o out.fatbin"
        );
    }
}
