fn main() -> std::process::ExitCode {
    curegress::main()
}
