use proptest::prelude::*;

use super::*;

fn summary(stage: &str, output: &str, status: i32) -> String {
    let text = format!("#$ PATH=/x\n#$ g++ -E -x c++ \"case.cu\"\n#$ {stage} --flag\n{output}");
    CompilerLog::new(&text).failure(Exit::Code(status)).summary()
}

fn verdict(stage: &str, output: &str, status: i32) -> String {
    summary(stage, output, status).split(' ').next().unwrap().to_owned()
}

#[test]
fn recorded_logs_get_their_verdicts_and_signatures() {
    let table = [
        ("cluster-pointer-merge.13.1.exit139", "crash (cicc: SIGSEGV)"),
        (
            "constexpr-ctor-lambda.12.1.exit1",
            "error (host compiler: 'Deferred<F>::call' has incomplete type)",
        ),
        ("cp-async-zero-policy.13.2.exit255", "crash (ptxas: (C7907) Internal compiler error)"),
        ("empty-members-brace-init.12.9.exit139", "crash (cicc: SIGSEGV)"),
        ("mbarrier-wait-unused.12.0.exit139", "crash (ptxas: SIGSEGV)"),
        ("runtime-template-argument.12.0.exit139", "crash (cudafe++: SIGSEGV)"),
        (
            "runtime-template-argument.12.2.exit134",
            "crash (cudafe++: internal error: assertion failed in get_lambda_for_scope_depth)",
        ),
        (
            "runtime-template-argument.12.4.exit2",
            "error (cudafe++: expression must have a constant value)",
        ),
        ("s2f6-convert.12.0.exit1", "skip (Unsupported gpu architecture 'compute_121a')"),
        ("s2f6-convert.12.9.exit255", "error (ptxas: Unknown modifier '.scaled::n2::ue8m0')"),
        ("s2f6-convert.13.1.exit255", "crash (ptxas: (C7907) Internal compiler error)"),
        ("self-pointing-temporary.12.0.exit4", "crash (cudafe++: out of memory)"),
        (
            "tail-padding-reuse.12.0.exit2",
            "crash (cicc: Internal Compiler Error (codegen): \"internal error during structure layout!\")",
        ),
        (
            "vector-of-unnamed-struct.12.8.exit134",
            "crash (cudafe++: internal error: assertion failed in find_allocated_name_reference)",
        ),
    ];
    table.into_iter().for_each(assert_recorded);
}

/// In these releases, cicc is the first stage to read the source.
#[test]
fn recorded_logs_of_cuda_11_get_theirs() {
    let table = [
        (
            "cp-async-zero-policy.11.2.exit1",
            "skip (Value 'sm_90' is not defined for option 'gpu-architecture')",
        ),
        (
            "mbarrier-wait-unused.11.8.exit255",
            "error (ptxas: Illegal modifier '.acquire' for instruction 'mbarrier.test_wait')",
        ),
        (
            "runtime-template-argument.11.2.exit1",
            "error (cicc: expression must have a constant value)",
        ),
        ("runtime-template-argument.11.8.exit139", "crash (cicc: SIGSEGV)"),
        (
            "self-linked-device-array.11.2.exit1",
            "error (cicc: Circular dependency found in global variable set)",
        ),
    ];
    table.into_iter().for_each(assert_recorded);
}

fn assert_recorded((name, want): (&str, &str)) {
    let path = format!("{}/tests/fixtures/logs/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    let status = name.rsplit("exit").next().unwrap().parse().unwrap();
    let log = std::fs::read_to_string(path).unwrap();
    assert_eq!(CompilerLog::new(&log).failure(Exit::Code(status)).summary(), want);
}

#[test]
fn other_crashes_are_crashes() {
    for (stage, output, status) in [
        ("cudafe++", "Internal error: assertion failed in f\n1 catastrophic error detected", 4),
        ("cicc", "Error: Internal Compiler Error (codegen): \"unsupported type\"", 2),
        (
            "cudafe++",
            "a.cu(3): catastrophic error: out of memory\n1 catastrophic error detected",
            4,
        ),
        ("cicc", "nvcc error   : 'cicc' died due to signal 11 (Invalid memory reference)", 11),
        ("cicc", "nvcc error   : 'cicc' died due to signal 11\na.cu(1): warning: unused", 11),
        ("cicc", "LLVM ERROR: Cannot select: 0x55d0c0de1234: i64 = foo", 1),
        ("cicc", "error: Copy one register into another with a different width\n", 1),
        ("ptxas", "ptxas fatal   : Memory allocation failure", 255),
        ("g++", "a.cu:3:1: internal compiler error: in tsubst, at cp/pt.cc:15", 1),
        ("g++", "cc1plus: out of memory allocating 65536 bytes", 1),
        ("nvopencc", "### Assertion failure at line 9 of ../be/cg/tnutil.cxx:", 0),
    ] {
        assert_eq!(verdict(stage, output, status), "crash", "{output}");
    }
}

#[test]
fn refusals_are_errors_whatever_they_quote() {
    let counted = "\n1 error detected in the compilation of \"a.cu\".";
    for (stage, output, status) in [
        ("ptxas", "ptxas fatal   : Unresolved extern function '_Z1fv'".into(), 255),
        (
            "ptxas",
            "ptxas a.ptx, line 3; fatal   : Parsing error near 'x': syntax error".into(),
            255,
        ),
        ("ptxas", "ptxas error   : Entry function 'k' uses too much shared data".into(), 255),
        ("nvlink", "nvlink error   : Undefined reference to '_Z1fv' in 'a.o'".into(), 255),
        ("g++", "a.cu:1:2: error: #error internal compiler error: Segmentation fault".into(), 1),
        ("g++", "a.cu:1:2: error: #error No space left on device".into(), 1),
        ("g++", "a.cu:1:19: error: Internal Compiler Error (codegen): \"forged\"".into(), 1),
        (
            "g++",
            "a.cpp:1:1: error: static assertion failed: \nnvcc error   : 'cicc' died due to signal 11\n    1 | x".into(),
            1,
        ),
        (
            "cudafe++",
            format!(
                "a.cu(1): error: static assertion failed with \"internal error: Segmentation fault\"{counted}"
            ),
            2,
        ),
        (
            "cicc",
            format!(
                "a.cu(1): error: x \"\nptxas fatal   : (C7907) Internal compiler error.\nKilled\n\"{counted}"
            ),
            2,
        ),
    ] {
        let output: String = output;
        assert_eq!(verdict(stage, &output, status), "error", "{output}");
    }
}

#[test]
fn the_machines_faults_are_unknown() {
    for (stage, output, status) in [
        ("cicc", "Killed", 137),
        ("cicc", "Terminated", 143),
        ("cicc", "File size limit exceeded", 153),
        ("g++", "g++: fatal error: Killed signal terminated program cc1plus", 1),
        ("g++", "collect2: fatal error: ld terminated with signal 9 [Killed]", 1),
        ("g++", "a.cu:9:1: fatal error: error writing to a.s: No space left on device", 1),
        ("g++", "a.cu:9:1: fatal error: when writing output to a.cpp1.ii: Invalid argument", 1),
        ("cicc", "nvcc error   : 'cicc' died due to signal 15 \nnvcc: Terminated", 255),
        ("cicc", "nvcc error   : 'cicc' died due to signal 15 \n\nCompilation terminated.", 15),
        ("g++", "nvcc fatal   : Host compiler targets unsupported OS.", 1),
        ("g++", "nvcc: Hangup\ncc1plus: fatal error: a.ii: No such file or directory", 255),
        ("cicc", "sh: 1: cicc: not found", 127),
        ("nvlink", "nvlink fatal   : elfLink linker library load error", 1),
        ("ptxas", "", 1),
        ("g++", "crt/host_config.h:132:2: error: #error -- unsupported GNU version! gcc", 1),
    ] {
        assert_eq!(verdict(stage, output, status), "unknown", "{output}");
    }
}

#[test]
fn resources_belong_to_the_kernel_that_they_follow() {
    let text = "ptxas info    : Compiling entry function '_Z1kPi' for 'sm_90'\n\
                ptxas info    : Function properties for _Z1kPi\n    \
                16 bytes stack frame, 8 bytes spill stores, 4 bytes spill loads\n\
                ptxas info    : Used 32 registers, used 1 barriers, 1024 bytes smem\n\
                ptxas info    : Function properties for _Z6helperv\n    \
                99 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n";
    let want = KernelResources {
        kernel: "k(int*)".into(),
        arch: "sm_90".into(),
        registers: 32,
        spill_stores: 8,
        spill_loads: 4,
        stack: 16,
        shared_memory: 1024,
    };
    assert_eq!(CompilerLog::new(text).resources(), [want]);
}

proptest! {
    #![proptest_config(crate::model::seeded())]

    #[test]
    fn no_log_gives_a_pass_or_an_unsigned_failure(
        text in r"((#\$ |ptxas |nvcc error   : '|a\.cu\(1\): |error: |internal error: |cicc|_Z[0-9a-zNE]{0,9}|99999999999 registers|\PC{0,4}){0,4}\n){0,6}",
        status in 0..256,
    ) {
        let log = CompilerLog::new(&text);
        let outcome = log.failure(Exit::Code(status));
        prop_assert!(!matches!(outcome.verdict, Verdict::Pass | Verdict::Built));
        prop_assert_eq!(outcome.verdict.is_failure(), outcome.signature.is_some());
        prop_assert!(log.resources().len() <= text.lines().count());
        prop_assert!(log.readable(true).len() <= text.len());
    }

    #[test]
    fn quoted_text_never_changes_an_error(
        quoted in r"(Segmentation fault|internal error: |Killed|No space left on device|out of memory|\n|ptxas fatal   : \(C7907\) Internal compiler error|\PC{0,3}){0,6}",
    ) {
        let output = format!(
            "a.cu(1): error: static assertion failed with \"{quoted}\"\n\n1 error detected in the compilation of \"a.cu\"."
        );
        prop_assert_eq!(verdict("cudafe++", &output, 2), "error");
    }
}
