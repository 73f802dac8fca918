//! The stand-alone host program of a kernel case: `host.cpp`, with the case's launch written in.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::{
    model::{Buffer, Direction, Element, Kernel, Tolerance, Value, shell},
    verdict::bounds,
};

const PROGRAM: &str = include_str!("host.cpp");

/// The hash of the source's path that nvcc puts in the symbol of a file-local kernel.
static PATH_HASH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"_[0-9a-f]{8}").expect("valid"));

/// The program, and the files of values that it reads. `inputs` are those of each buffer, and
/// `expected` those of each output, if any are known.
pub(super) fn program(
    kernel: &Kernel,
    tolerance: Tolerance,
    inputs: &[Vec<u8>],
    expected: &[Vec<u8>],
) -> (String, Vec<(String, String)>) {
    let (mut case, mut files) = ("static std::vector<Buffer> buffers = {\n".to_owned(), Vec::new());
    let mut expected = expected.iter();
    for (index, ((name, buffer), input)) in kernel.buffers().into_iter().zip(inputs).enumerate() {
        let Buffer { element, len, .. } = *buffer;
        let mut file = |role: &str, bytes: &Vec<u8>| {
            files.push((format!("{role}{index}.txt"), values(element, bytes)));
            format!("\"{role}{index}.txt\"")
        };
        let input = file("input", input);
        let output = (buffer.direction != Direction::In).then(|| expected.next()).flatten();
        let output = output.map_or_else(|| "nullptr".into(), |it| file("expected", it));
        let ((abs, rel), ulp) = (bounds(element, tolerance), tolerance.ulp.unwrap_or(0));
        let ctype = match element {
            _ if element.is_float() => element.to_string().to_uppercase(),
            _ if element.is_signed_integer() => "SIGNED".into(),
            _ => "UNSIGNED".into(),
        };
        let [abs, rel] = [abs, rel].map(|it| it.min(f64::MAX));
        case += &format!(
            "    {{{}, {ctype}, {}, {len}, {input}, {output}, {:#x}, {abs:?}, {rel:?}, {ulp}u}},\n",
            string(name),
            element.size(),
            element.poison()
        );
    }
    let triple = |[x, y, z]: [u32; 3]| format!("{{{x}, {y}, {z}}}");
    case += &format!(
        "}};\nstatic const unsigned grid[] = {}, block[] = {}, cluster[] = {};\n\
         static const unsigned shared_memory = {};\nstatic const bool cooperative = {};\n\nstatic std::vector<void*> arguments() {{\n",
        triple(kernel.grid),
        triple(kernel.block),
        triple(kernel.cluster.unwrap_or_default()),
        kernel.shared_memory,
        kernel.cooperative == Some(true)
    );
    let mut buffers = 0;
    for (index, argument) in kernel.args.iter().enumerate() {
        let (ctype, value) = variable(&argument.value, &mut buffers);
        case += &format!("  static {ctype} argument{index} = {value};\n");
    }
    let addresses = (0..kernel.args.len()).map(|index| format!("&argument{index}")).join(", ");
    case += &format!("  return std::vector<void*>{{{addresses}}};\n}}\n");
    (PROGRAM.replacen("@CASE@", &case, 1), files)
}

/// A shell word for the kernel's symbol in `image`, wherever that was built.
pub(super) fn symbol_word(symbol: &str, image: &str) -> String {
    if !["_GLOBAL__N_", "__nv_static_"].iter().any(|it| symbol.contains(it)) {
        return shell::quote(symbol);
    }
    let pattern = shell::quote(&PATH_HASH.replace_all(symbol, "_........"));
    format!("\"$(LC_ALL=C grep -ao {pattern} {image} | head -n 1)\"")
}

/// The type and the initial value. `buffers` counts those that came before.
fn variable(value: &Value, buffers: &mut usize) -> (String, String) {
    match value {
        Value::Scalar { element, bits } => {
            let value = format!("{bits:#x} /* {} */", element.show(*bits));
            (format!("uint{}_t", 8 * element.size()), value)
        }
        Value::Buffer(_) => {
            *buffers += 1;
            ("CUdeviceptr".into(), format!("buffers[{}].address", *buffers - 1))
        }
        Value::Struct(fields) => {
            let (ctypes, values): (Vec<_>, Vec<_>) =
                fields.iter().map(|it| variable(&it.value, buffers)).unzip();
            let member = |(index, ctype)| format!("{ctype} field{index}; ");
            let members: String = ctypes.iter().enumerate().map(member).collect();
            (format!("struct {{ {members}}}"), format!("{{{}}}", values.join(", ")))
        }
    }
}

/// A C++ literal.
fn string(text: &str) -> String {
    let escaped = |byte: u8| match byte {
        b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' | b' ' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escaped).collect::<String>())
}

/// The elements' bits, up to where they begin to repeat.
fn values(element: Element, bytes: &[u8]) -> String {
    const LONGEST_PERIOD: usize = 256;
    let size = element.size();
    let mut periods = (size..bytes.len()).step_by(size).take(LONGEST_PERIOD);
    let period =
        periods.find(|&it| bytes[it..] == bytes[..bytes.len() - it]).unwrap_or(bytes.len());
    let words: Vec<_> =
        bytes[..period].chunks(size).map(|it| format!("{:x}", element.bits(it))).collect();
    words.chunks(12).map(|line| line.join(" ") + "\n").collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn repeating_the_values_gives_the_buffer(bytes in prop::collection::vec(0_u8..2, 1..12)) {
            let text = values(Element::U8, &bytes);
            let read = text.split_whitespace().map(|it| u8::from_str_radix(it, 16).unwrap());
            prop_assert_eq!(read.cycle().take(bytes.len()).collect::<Vec<_>>(), bytes);
        }
    }
}
