#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| banditd::fuzz_protocol(input));
