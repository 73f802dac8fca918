//! What the tests of references share: NumPy, `.npy` files, and what a bundle holds.

use std::{collections::HashMap, fs::File, io::Read};

use serde_json::Value;

use super::Project;

/// With the system's Python first on the path: that is the one for which Debian installs NumPy.
pub fn with_numpy(project: Project) -> Project {
    project.env("PATH", format!("/usr/bin:{}", std::env::var("PATH").unwrap()))
}

/// A flat array as NumPy saves it. `code` is its type, such as `<i4`.
pub fn npy<const N: usize>(code: &str, elements: impl Iterator<Item = [u8; N]>) -> Vec<u8> {
    let data: Vec<_> = elements.flatten().collect();
    let len = data.len() / N;
    let header = format!("{{'descr': '{code}', 'fortran_order': False, 'shape': ({len},), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:<117}\n").as_bytes(), &data].concat()
}

pub struct Packed {
    pub manifest: Value,
    files: HashMap<String, Vec<u8>>,
}

impl Packed {
    pub fn read(project: &Project, name: &str) -> Self {
        let decoder = zstd::Decoder::new(File::open(project.path(name)).unwrap()).unwrap();
        let mut files = HashMap::new();
        for mut entry in tar::Archive::new(decoder).entries().unwrap().map(Result::unwrap) {
            let name = entry.path().unwrap().display().to_string();
            entry.read_to_end(files.entry(name).or_default()).unwrap();
        }
        Self { manifest: serde_json::from_slice(&files["manifest.json"]).unwrap(), files }
    }

    /// The right bytes of each output of `case` that were known when it was packed.
    #[track_caller]
    pub fn known(&self, case: &str) -> Vec<&[u8]> {
        let mut cells = self.manifest["cells"].as_array().unwrap().iter();
        let cell = cells.find(|cell| cell["result"]["case"] == case).unwrap();
        let known = cell["run"]["subject"]["Ok"]["known"].as_object().unwrap();
        known.values().map(|name| &self.files[name.as_str().unwrap()][..]).collect()
    }
}
