#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| grainpack_fuzz::read("data", bytes));
