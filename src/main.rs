fn main() -> std::process::ExitCode {
    banditd::main()
}
