//! The flags of a case that its reference on the CPU is built with too.

use std::path::Path;

use super::{CUDA_HOME, Role, expand_options, flags, host_words, out_of_host_options};
use crate::model::UserError;

/// The macros, the include folders and a standard after C++17, as g++ spells them.
pub fn cpu_flags(words: &[String], dir: &Path) -> Result<Vec<String>, UserError> {
    let roles = [Role::Macro, Role::IncludeFolder];
    let mut own = out_of_host_options(expand_options(words, dir)?, |flag| flag.is_any(&roles));
    own.retain(|flag| match flag.value.as_deref().unwrap_or_default() {
        standard if flag.is(Role::Standard) => standard.starts_with("c++2"),
        value => flag.is_any(&roles) && !value.contains(CUDA_HOME),
    });
    let each = own.iter().flat_map(|flag| flag.list().map(|item| flag.with_value(item)));
    Ok(host_words(&flags::words(each)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_decides_the_meaning_of_a_header_is_kept() {
        let line =
            "-O3 --use_fast_math --define-macro=A=1,B -I inc -I$CUDA_HOME/include --std c++20";
        let kept = cpu_flags(&shlex::split(line).unwrap(), Path::new("/")).unwrap();
        assert_eq!(kept.join(" "), "-DA=1 -DB -Iinc -std=c++20");
    }
}
