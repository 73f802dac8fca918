//! How `repro.sh` finds each compiler, and calls it.

use crate::model::Compiler;

pub(super) struct Tool {
    /// The variables that the script's reader may set.
    pub usage: &'static str,
    /// The same as a phrase of Markdown.
    pub choice: &'static str,
    /// Lines that find it, or exit 77. They run in the reader's folder.
    pub find: &'static str,
    pub version: &'static str,
    /// The command in the script, and as a person would type it.
    pub program: [&'static str; 2],
}

/// The program that calls NVRTC.
pub(super) const NVRTC_DRIVER: &str = include_str!("compile.cpp");

const FIND_NVCC: &str = r#"NVCC=$(command -v "${NVCC:-nvcc}") || { echo "There is no nvcc: set NVCC." >&2; exit 77; }
case $NVCC in /*) ;; *) NVCC=$PWD/$NVCC ;; esac
"#;

const FIND_PTXAS: &str = r#"PTXAS=$(command -v "${PTXAS:-ptxas}") || { echo "There is no ptxas: set PTXAS." >&2; exit 77; }
case $PTXAS in /*) ;; *) PTXAS=$PWD/$PTXAS ;; esac
"#;

const FIND_HEADERS: &str = r#"CUDA_HOME=$(cd "${CUDA_HOME:-/usr/local/cuda}" && pwd) || { echo "There is no toolkit: set CUDA_HOME." >&2; exit 77; }
"#;

const FIND_NVRTC: &str = r#"NVRTC=${NVRTC:-${CUDA_HOME:-/usr/local/cuda}/lib64/libnvrtc.so}
[ -f "$NVRTC" ] || { echo "There is no libnvrtc: set NVRTC." >&2; exit 77; }
case $NVRTC in /*) ;; *) NVRTC=$PWD/$NVRTC ;; esac
CUDA_HOME=$(cd "${CUDA_HOME:-${NVRTC%/*}/..}" && pwd)
export NVRTC LD_LIBRARY_PATH="${NVRTC%/*}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
"#;

/// The host's C++ compiler.
pub(super) const CXX: [&str; 2] = [r#""${CXX:-c++}""#, "c++"];

impl Tool {
    pub fn of(compiler: Compiler) -> Self {
        match compiler {
            Compiler::Nvcc => Self {
                usage: "[NVCC=/path/to/nvcc]",
                choice: "`$NVCC` or else the nvcc on `PATH`",
                find: FIND_NVCC,
                version: "\"$NVCC\" --version | grep release\n",
                program: ["\"$NVCC\"", "nvcc"],
            },
            Compiler::Ptxas => Self {
                usage: "[PTXAS=/path/to/ptxas]",
                choice: "`$PTXAS` or else the ptxas on `PATH`",
                find: FIND_PTXAS,
                version: "\"$PTXAS\" --version | grep release\n",
                program: ["\"$PTXAS\"", "ptxas"],
            },
            Compiler::Nvrtc => Self {
                usage: "[NVRTC=/path/to/libnvrtc.so] [CUDA_HOME=/path/to/toolkit]",
                choice: "the library `$NVRTC` or else that of `$CUDA_HOME`",
                find: FIND_NVRTC,
                version: "",
                program: ["./compile"; 2],
            },
            Compiler::Host => Self {
                usage: "[CUDA_HOME=/path/to/toolkit] [CXX=g++]",
                choice: "`$CXX` or else `c++`, and the headers of `$CUDA_HOME`",
                find: FIND_HEADERS,
                version: "",
                program: CXX,
            },
        }
    }
}
