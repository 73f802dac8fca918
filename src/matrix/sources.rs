//! The files of a case's folder: which are sources, and whether one has a `main`.

use std::{
    io,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::bytes::Regex;
use walkdir::WalkDir;

use super::yaml::{Text, Yaml, nearest};
use crate::model::{Case, UserError};

static NOT_CODE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?s-u)//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|#\s*if\s+0\b.*?#\s*(?:endif|else|elif)"#;
    Regex::new(pattern).expect("valid")
});

static MAIN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\b(?:int\w*|auto|void|signed)\s+(?:__host__\s+)?main\s*\(").expect("valid")
});

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own == *it))
}

pub fn is_cuda(path: &Path) -> bool {
    has_extension(path, &["cu"])
}

pub fn is_header(path: &Path) -> bool {
    has_extension(path, &["h", "hh", "hpp", "hxx", "cuh", "inl", "inc"])
}

pub(super) fn is_source(path: &Path) -> bool {
    has_extension(path, &["cu", "cpp"])
}

pub(super) fn is_hidden(entry: &walkdir::DirEntry) -> bool {
    entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
}

/// Every file under `dir` but hidden ones, sorted, by its path from there.
pub(super) fn files_in(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let entries = WalkDir::new(dir).follow_links(true).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|it| !is_hidden(it)) {
        let entry = match entry {
            // A link that leads in a circle, or nowhere.
            Err(error)
                if error.loop_ancestor().is_some()
                    || error.path().is_some_and(Path::is_symlink) =>
            {
                continue;
            }
            entry => entry?,
        };
        if entry.path().is_file() {
            files.extend(entry.path().strip_prefix(dir).map(PathBuf::from));
        }
    }
    Ok(files)
}

pub(super) fn by_default(files: &[PathBuf], reference: &[PathBuf]) -> Vec<PathBuf> {
    let is_reference =
        |file: &PathBuf| reference.iter().any(|it| it.strip_prefix(".").unwrap_or(it) == file);
    let at_top = || files.iter().filter(|file| is_source(file) && file.components().count() == 1);
    let sources: Vec<_> = at_top().filter(|file| !is_reference(file)).cloned().collect();
    // One file may hold both the kernel and its reference.
    if sources.is_empty() {
        at_top().filter(|file| file.ends_with("case.cu")).cloned().collect()
    } else {
        sources
    }
}

pub(super) fn define_main(case: &Case, files: &[PathBuf]) -> bool {
    let others = files.iter().filter(|it| is_header(it) || has_extension(it, &["c", "cc", "cxx"]));
    case.sources.iter().chain(others).any(|file| {
        let text = std::fs::read(case.dir.join(file)).unwrap_or_default();
        MAIN.is_match(&NOT_CODE.replace_all(&text, &b" "[..]))
    })
}

/// `name`, if it is a file that can be read.
pub(super) fn existing(yaml: &Yaml, dir: &Path, name: &Text) -> Result<PathBuf, UserError> {
    let path = dir.join(name.as_str());
    let problem = match path.is_file().then(|| std::fs::File::open(&path)) {
        Some(Ok(_)) => return Ok(name.as_str().into()),
        Some(Err(error)) => {
            return Err(
                UserError::unreadable(format!("cannot read `{name}`"), &error).at(yaml.place(name))
            );
        }
        None => format!("there is no file `{name}` in {}", dir.display()),
    };
    let files = files_in(dir).unwrap_or_default();
    let hint = match nearest(name.as_str(), files.iter().filter_map(|file| file.to_str())) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "add the file, or correct its name: paths start at the case's folder".into(),
    };
    Err(yaml.error_at(name, problem).hint(hint))
}
