//! The parsers and what they stand on, built without the engines: instrumenting wgpu would take longer than a fuzz run.
#![allow(dead_code, unused_imports, unused_macros)]

#[path = "../../../src"]
mod library {
    pub mod analysis {
        pub mod balance;
        pub mod contacts;
        pub mod distributions;
        pub mod examine;
        pub mod rattlers;
    }
    pub mod contact;
    pub mod error;
    pub mod io;
    pub mod memory;
    pub mod names;
    pub mod neighbors;
    pub mod network;
    pub mod packing;
    pub mod record;
    pub mod space;
}

pub use library::io::ReadOptions;
use library::*;

/// Parses the bytes as the format of `extension`, and finds the contacts of whatever results. Only a panic matters.
pub fn read(extension: &str, bytes: &[u8]) {
    let options = ReadOptions::default();
    let text = || io::text::decode(bytes.to_vec());
    let draft = match extension {
        "mat" => io::mat::read(std::io::Cursor::new(bytes)),
        "npz" => io::npz::read(bytes),
        "gsd" => io::gsd::read(bytes, &options),
        "data" => io::lammps::data::read(&text()),
        "dump" => io::lammps::dump::read(&text(), &options),
        "xyz" => io::xyz::read(&text(), &options),
        _ => io::table::read(&text(), &options),
    };
    if let Ok(record) = draft.and_then(|mut draft| draft.complete(&options)) {
        let _ = record.examine();
    }
}
