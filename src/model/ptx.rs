//! PTX files, and the directives at their top.

use std::{borrow::Cow, path::Path};

use regex::{Captures, bytes, regex};

use super::Arch;

pub fn is_ptx(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "ptx")
}

/// `text` with a space for each comment.
pub fn without_comments(text: &str) -> Cow<'_, str> {
    let keep_strings = |found: &Captures| found.get(1).map_or(" ", |it| it.as_str()).to_owned();
    regex!(r#"("[^"\n]*")|//[^\n]*|(?s:/\*.*?\*/)"#).replace_all(text, keep_strings)
}

/// The architecture that its `.target` names.
pub fn target(text: &str) -> Option<Arch> {
    let pattern = regex!(r"\.target\s+(?:\w+\s*,\s*)*?((?:sm|compute)_\w+)");
    pattern.captures(&without_comments(text))?[1].parse().ok()
}

/// The same PTX with `version` after its `.version`. Every line keeps its number.
pub fn with_version(text: &[u8], version: &str) -> Vec<u8> {
    let pattern = bytes::regex!(r"(?s-u)//[^\n]*|/\*.*?\*/|\.version\s+(\d+\.\d+)");
    let Some(old) = pattern.captures_iter(text).find_map(|found| found.get(1)) else {
        return text.to_vec();
    };
    [&text[..old.start()], version.as_bytes(), &text[old.end()..]].concat()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn comments_and_line_ends_play_no_part(
            comment in r"|// \.version 1\.0 \.target sm_50\n|/\* \.target sm_50\n\.version 1\.0 \*/",
            end in "\n|\r\n| ",
            options in "|debug, |texmode_independent,",
        ) {
            let text = |version| format!("{comment}.version {version}{end}{comment}.target {options}sm_90a{end}");
            prop_assert_eq!(target(&text("8.6")), "sm_90a".parse().ok());
            prop_assert_eq!(with_version(text("8.6").as_bytes(), "8.0"), text("8.0").into_bytes());
            prop_assert_eq!(target(&comment), None);
        }
    }
}
