//! The names of CUDA's error codes, as `driver_types.h` and `cuda.h` of CUDA 13.5 define them.

/// Each line has a code, then its name in the runtime and in the driver.
const TABLE: &str = include_str!("cuda_errors.txt");

/// Every name, with its code.
pub fn all() -> impl Iterator<Item = (&'static str, u32)> {
    TABLE.lines().flat_map(|line| {
        let mut words = line.split(' ');
        let code = words.next().and_then(|code| code.parse().ok()).expect("a line has a code");
        words.map(move |name| (name, code))
    })
}

/// The code for a name such as `cudaErrorInvalidValue` or `CUDA_ERROR_INVALID_VALUE`, or a number.
pub fn code(text: &str) -> Option<u32> {
    let named = || all().find(|(name, _)| *name == text).map(|(_, code)| code);
    text.parse().ok().filter(|&code| code > 0).or_else(named)
}

/// The name of `code` for a `case.yaml`.
pub fn name(code: u32) -> String {
    all().find(|(_, own)| *own == code).map_or_else(|| code.to_string(), |(name, _)| name.into())
}
