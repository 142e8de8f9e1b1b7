//! The layer of GSD that knows only frames of named chunks.
//!
//! The `hoomd-gsd` crate is not used: version 1.4 panics on about half of all truncations of a file, and it maps files
//! by path, so it cannot read a pipe.

use std::io::Write;

use crate::error::{Error, Result, bad_input, require};
use crate::io::binary::Storage;

pub(in crate::io) const MAGIC: &[u8] = &0x65DF_65DF_65DF_65DF_u64.to_le_bytes();
const HEADER_BYTES: usize = 256;
const ENTRY_BYTES: usize = 32;
/// The unit in which the header gives the size of the list of names.
const NAME_BYTES: usize = 64;
/// The types, by their code less 1.
const TYPES: [Storage; 11] = {
    use Storage::*;
    [U8, U16, U32, U64, I8, I16, I32, I64, F32, F64, U8]
};

/// One frame. Each chunk is its name, its type, its columns and its bytes.
pub(super) fn write_chunks(out: &mut impl Write, chunks: &[(&str, Storage, usize, Vec<u8>)]) -> std::io::Result<()> {
    // Both lists end in unused space, which marks their end.
    let mut names: Vec<u8> = chunks.iter().flat_map(|chunk| chunk.0.bytes().chain([0])).collect();
    names.resize((names.len() + 1).next_multiple_of(NAME_BYTES), 0);
    let entries = chunks.len() + 1;
    let names_start = HEADER_BYTES + entries * ENTRY_BYTES;
    out.write_all(MAGIC)?;
    out.write_all(
        [HEADER_BYTES, entries, names_start, names.len() / NAME_BYTES]
            .map(|word| (word as u64).to_le_bytes())
            .as_flattened(),
    )?;
    let schema_version = 1u32 << 16 | 4;
    let file_version = 2u32 << 16;
    out.write_all([schema_version, file_version].map(u32::to_le_bytes).as_flattened())?;
    write!(out, "{:\0<64}{:\0<144}", "grainpack", "hoomd")?;
    let mut location = names_start + names.len();
    for (id, (_, storage, columns, bytes)) in (0u8..).zip(chunks) {
        let code = TYPES.iter().take_while(|&known| known != storage).count() as u8 + 1;
        out.write_all(
            [0, bytes.len() / storage.size() / columns, location]
                .map(|word| (word as u64).to_le_bytes())
                .as_flattened(),
        )?;
        out.write_all(&[*columns as u8, 0, 0, 0, id, 0, code, 0])?;
        location += bytes.len();
    }
    out.write_all(&[0; ENTRY_BYTES])?;
    out.write_all(&names)?;
    chunks.iter().try_for_each(|chunk| out.write_all(&chunk.3))
}

pub(super) struct Chunk<'a> {
    pub frame: u64,
    pub name: &'a [u8],
    pub storage: Storage,
    pub columns: usize,
    pub bytes: &'a [u8],
}

pub(super) fn damaged() -> Error {
    bad_input!(
        "the file points beyond its own end or is otherwise damaged",
        "it may have been cut short, so copy it again"
    )
}

fn integer(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

pub(super) fn chunks(file: &[u8]) -> Result<Vec<Chunk<'_>>> {
    require!(file.starts_with(MAGIC), "this is no GSD file", "check its name");
    let part = |start: u64, count: u64, size: usize| {
        file.get(start as usize..).and_then(|rest| rest.get(..(count as usize).checked_mul(size)?)).ok_or_else(damaged)
    };
    let header = part(0, 1, HEADER_BYTES)?;
    require!(header[112..].starts_with(b"hoomd\0"), "the file is not in the `hoomd` schema, the one that can be read");
    require!(integer(&header[46..48]) <= 2, "the file has a GSD version above 2", "save it in version 2");
    let [index_start, entries, names_start, name_units] =
        [8, 16, 24, 32].map(|start| integer(&header[start..start + 8]));
    // Version 1 pads each name with zeros, and version 2 ends each with one.
    let names = part(names_start, name_units, NAME_BYTES)?.split(|&byte| byte == 0).filter(|name| !name.is_empty());
    let names: Vec<&[u8]> = names.take(1 << 16).collect();
    let used =
        part(index_start, entries, ENTRY_BYTES)?.chunks(ENTRY_BYTES).take_while(|entry| integer(&entry[16..24]) != 0);
    used.map(|entry| {
        let [frame, rows, start, columns, id, code] =
            [0..8, 8..16, 16..24, 24..28, 28..30, 30..31].map(|field| integer(&entry[field]));
        let storage = *TYPES.get((code as usize).wrapping_sub(1)).ok_or_else(damaged)?;
        let name = names.get(id as usize).ok_or_else(damaged)?;
        let bytes = part(start, rows.saturating_mul(columns), storage.size())?;
        Ok(Chunk { frame, name, storage, columns: columns as usize, bytes })
    })
    .collect()
}
