fn main() -> std::process::ExitCode {
    evenkeel::gate_main()
}
