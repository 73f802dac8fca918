//! The kernels that a build holds, and whether a case's arguments fit one's parameters.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::{
    model::{Argument, Kernel, Mistake, Value, counted},
    verdict::demangle,
};

static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(?:\.(?:visible|weak)\s+)?\.entry\s+([\w$%]+)\s*(?:\(([^)]*)\))?")
        .expect("valid")
});
static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\.([bsuf])(8|16|32|64|128)\b[^\[]*(?:\[(\d+)\])?").expect("valid")
});
static INTEGER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(?:unsigned|signed|long|short|int|char|bool) ?)+$").expect("valid")
});

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    symbol: String,
    /// Each parameter's size, and whether the PTX calls it a float.
    parameters: Vec<(usize, bool)>,
}

pub(super) fn parse(ptx: &str) -> Vec<Entry> {
    let parameter = |text| {
        let found = PARAMETER.captures(text)?;
        let count = found.get(3).map_or(Ok(1), |it| it.as_str().parse()).ok()?;
        Some((found[2].parse::<usize>().ok()? / 8 * count, &found[1] == "f"))
    };
    let entry = |found: regex::Captures| {
        let list = found.get(2).map_or("", |it| &ptx[it.range()]);
        Entry {
            symbol: found[1].to_owned(),
            parameters: list.split(',').filter_map(parameter).collect(),
        }
    };
    ENTRY.captures_iter(ptx).map(entry).collect()
}

/// The symbol of the kernel that a case calls `name`, if its arguments fit.
pub fn find_kernel(entries: &[Entry], name: &str, kernel: &Kernel) -> Result<String, Mistake> {
    let bare = |text: &str| text.replace(' ', "");
    let wanted = bare(name);
    let is_named = |entry: &Entry, exactly: bool| {
        let signature = demangle(&entry.symbol);
        let (full, _) = split_signature(&signature);
        let untemplated = full.split('<').next().unwrap_or(full);
        let ends_so = |text: &str| {
            bare(text)
                .strip_suffix(&wanted)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
        };
        let is_exact = entry.symbol == name || bare(full) == wanted;
        is_exact
            || (!exactly
                && [full, untemplated, signature.trim_start_matches("void ")]
                    .into_iter()
                    .any(ends_so))
    };
    let named =
        |exactly| entries.iter().filter(|entry| is_named(entry, exactly)).collect::<Vec<_>>();
    let mut found = Some(named(true)).filter(|it| !it.is_empty()).unwrap_or_else(|| named(false));
    if found.len() > 1 && found.iter().any(|entry| fit(entry, name, kernel).is_ok()) {
        found.retain(|entry| fit(entry, name, kernel).is_ok());
    }
    let list = |entries: Vec<&Entry>| {
        entries
            .iter()
            .take(12)
            .map(|it| format!("`{}`", demangle(&it.symbol)))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let mistake = |message: String| Mistake::new(message).at(kernel.place.clone());
    match found.as_slice() {
        [entry] => fit(entry, name, kernel).map(|()| entry.symbol.clone()),
        [] if entries.is_empty() => {
            Err(mistake(format!("there is no kernel `{name}`: the sources define none"))
                .hint("a kernel is `__global__`, and a template must be instantiated"))
        }
        [] => Err(mistake(format!("there is no kernel `{name}`"))
            .hint(format!("the sources define {}", list(entries.iter().collect())))),
        _ => Err(mistake(format!("`{name}` names several kernels"))
            .hint(format!("write one of {}", list(found)))),
    }
}

/// The name and the parameters' types in `void name<T>(int*, pair<int, int>)`.
fn split_signature(signature: &str) -> (&str, Vec<&str>) {
    let signature = signature.strip_prefix("void ").unwrap_or(signature);
    let (mut depth, mut end, mut types) = (0, signature.len().saturating_sub(1), Vec::new());
    for (index, symbol) in signature.char_indices().rev().take_while(|_| signature.ends_with(')')) {
        depth += i32::from(matches!(symbol, ')' | '>')) - i32::from(matches!(symbol, '(' | '<'));
        if depth == 0 || (depth == 1 && symbol == ',') {
            types.insert(0, signature[index + 1..end].trim());
            end = index;
        }
        if depth == 0 {
            return (&signature[..index], types);
        }
    }
    (signature, Vec::new())
}

fn fit(entry: &Entry, name: &str, kernel: &Kernel) -> Result<(), Mistake> {
    let signature = demangle(&entry.symbol);
    let explained =
        |mistake: Mistake| mistake.hint(format!("make `args` match `{signature}`, in order"));
    if entry.parameters.len() != kernel.args.len() {
        let message = format!(
            "`{name}` has {}, and the case gives {}",
            counted(entry.parameters.len(), "parameter"),
            counted(kernel.args.len(), "argument")
        );
        return Err(explained(Mistake::new(message).at(kernel.place.clone())));
    }
    let types = Some(split_signature(&signature).1)
        .filter(|it| it.len() == kernel.args.len())
        .unwrap_or_default();
    for (index, (argument, &parameter)) in kernel.args.iter().zip(&entry.parameters).enumerate() {
        if let Some(problem) =
            misfit(argument, parameter, types.get(index).copied().unwrap_or_default())
        {
            let message = format!(
                "`{}` does not fit parameter {} of `{name}`: {problem}",
                argument.name,
                index + 1
            );
            return Err(explained(Mistake::new(message).at(argument.place.clone())));
        }
    }
    Ok(())
}

fn misfit(argument: &Argument, (size, is_float): (usize, bool), written: &str) -> Option<String> {
    let is_float = is_float || ["float", "double"].contains(&written);
    let (is_integer, is_pointer) = (INTEGER.is_match(written), written.ends_with('*'));
    let problem = match argument.value {
        Value::Buffer(_) if is_float || is_integer => "that is a number, and a buffer is given",
        Value::Scalar { bits, .. } if is_pointer && bits != 0 => {
            "that is a pointer, and a number is given"
        }
        Value::Scalar { element, .. } if is_float && !element.is_float() => {
            "that is a float, and an integer is given"
        }
        Value::Scalar { element, .. } if is_integer && element.is_float() => {
            "that is an integer, and a float is given"
        }
        _ if argument.value.size() == size => return None,
        _ => {
            return Some(format!(
                "that takes {}, and {} are given",
                counted(size, "byte"),
                argument.value.size()
            ));
        }
    };
    Some(problem.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Element, Place};

    const PTX: &str = "
.visible .entry _ZN2ns5scaleIfEEvT_(\n\t.param .b32 p_0\n)\n{}
.visible .entry _ZN2ns5scaleIiEEvT_(\n\t.param .u32 p_0\n)\n{}
.entry plain(\n\t.param .u64 .ptr .align 1 p_0,\n\t.param .align 4 .b8 p_1[12]\n)\n{}
.visible .entry _Z4nonev()\n{}";

    fn find(name: &str, elements: &[Element]) -> Result<String, String> {
        let place = Place::file("case.yaml");
        let argument = |&element| Argument {
            name: "a".into(),
            value: Value::Scalar { element, bits: 1 },
            place: place.clone(),
        };
        let args = elements.iter().map(argument).collect();
        let kernel = Kernel {
            name: name.into(),
            grid: [1; 3],
            block: [1; 3],
            cluster: None,
            shared_memory: 0,
            args,
            seed: 0,
            place,
        };
        find_kernel(&parse(PTX), name, &kernel).map_err(|mistake| mistake.message)
    }

    #[test]
    fn a_kernel_is_found_by_any_spelling_of_its_name() {
        for name in
            ["scale", "ns::scale", "scale<float>", "ns::scale< float >", "_ZN2ns5scaleIfEEvT_"]
        {
            assert_eq!(find(name, &[Element::F32]).unwrap(), "_ZN2ns5scaleIfEEvT_");
        }
        assert_eq!(find("none", &[]).unwrap(), "_Z4nonev");
        assert!(find("cale", &[Element::F32]).unwrap_err().contains("no kernel"));
    }

    #[test]
    fn arguments_that_do_not_fit_are_a_mistake() {
        assert!(find("scale<float>", &[Element::I32]).unwrap_err().contains("that is a float"));
        assert!(find("scale<int>", &[Element::I64]).unwrap_err().contains("takes 4 bytes"));
        assert!(
            find("plain", &[Element::U64, Element::I32]).unwrap_err().contains("takes 12 bytes")
        );
        assert!(find("plain", &[]).unwrap_err().contains("has 2 parameters"));
    }
}
