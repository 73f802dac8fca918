//! Small sources that many tests need.

/// A compile case that builds.
pub const PLAIN: &str = "__global__ void plain(int* out) { *out = 1; }\n";

/// A compile case whose preprocessor includes it 2^60 times, in little memory.
pub const ENDLESS: &str =
    "#if __INCLUDE_LEVEL__ < 60\n#include __FILE__\n#include __FILE__\n#endif\n";
