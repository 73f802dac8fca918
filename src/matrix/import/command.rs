//! Finds the call of nvcc in a command line. Pure.

use std::path::{Path, PathBuf};

use crate::nvcc::{Role, flags};

#[derive(Debug, PartialEq)]
pub(super) struct Call<'a> {
    /// Where it runs.
    pub dir: PathBuf,
    pub nvcc: &'a str,
    pub arguments: &'a [String],
}

/// The first call of nvcc. Any words before nvcc are a launcher, such as ccache or `cmake -E env`.
pub(super) fn find_call<'a>(words: &'a [String], directory: &Path) -> Option<Call<'a>> {
    let mut dir = directory.to_owned();
    for command in words.split(|word| ["&&", "||", ";", "|"].contains(&word.as_str())) {
        if let [program, folder] = command
            && program == "cd"
        {
            dir.push(folder);
        }
        let (mut before, parsed) = (0, flags::parse(command));
        // After `-c`, a word is another compiler's argument.
        for flag in parsed.iter().take_while(|it| !it.is(Role::Compile)) {
            if flag.is(Role::Input) && is_nvcc(&flag.words[0]) {
                let rest = &command[before + 1..];
                let end = rest.iter().position(|it| is_redirection(it)).unwrap_or(rest.len());
                return Some(Call { dir, nvcc: &command[before], arguments: &rest[..end] });
            }
            before += flag.words.len();
        }
    }
    None
}

fn is_nvcc(word: &str) -> bool {
    let is_setting = word.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
    let suffix = word.rsplit('/').next().and_then(|name| name.strip_prefix("nvcc"));
    !is_setting
        && suffix.is_some_and(|rest| rest.chars().all(|c| c.is_ascii_digit() || "-.".contains(c)))
}

fn is_redirection(word: &str) -> bool {
    word.trim_start_matches(['1', '2', '&']).starts_with('>')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn other_compilers_are_not_taken_for_nvcc() {
        for line in [
            "clang++ -x cuda -I /opt/nvcc -c a.cu -o nvcc",
            "g++ -c tools/nvcc",
            "g++ nvcc.cpp",
            "CUDACXX=/bin/nvcc nvcc_wrapper -c a.cu",
        ] {
            assert_eq!(find_call(&shlex::split(line).unwrap(), Path::new("/b")), None, "{line}");
        }
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn what_stands_round_the_call_plays_no_part(
            moves: bool,
            launcher in "(ccache |/bin/sccache |A=/bin/nvcc |cmake -E env |env -i |time -- ){0,3}",
            nvcc in r"(/[a-c=]{1,3}/bin/)?nvcc(-12\.4)?",
            arguments in prop::collection::vec("-c|nvcc|cd|-[DI][ -~]{0,4}", 0..6),
            after in "( && nvcc -M a| 2>&1| > log| ; true){0,2}",
        ) {
            let cd = if moves { "cd 'a b' && " } else { "" };
            let line = format!("{cd}{launcher}{nvcc} {}{after}", crate::model::shell::join(&arguments));
            let (words, dir) = (shlex::split(&line).unwrap(), if moves { "/b/a b" } else { "/b" });
            let call = Call { dir: dir.into(), nvcc: &nvcc, arguments: &arguments };
            prop_assert_eq!(find_call(&words, Path::new("/b")), Some(call));
        }
    }
}
