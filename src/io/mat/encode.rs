//! Writes the level-5 container: little-endian, and uncompressed, since coordinates do not compress.

use std::io::{self, Write};
use std::path::Path;

use super::value::{Fields, HEADER_BYTES, LARGEST_VARIABLE, Value, class, element};
use crate::error::{Result, require};
use crate::io::atomic;

const FIELD_NAME_BYTES: usize = 32;
/// In the header, where it shows that a file is ours to replace.
pub(crate) const SIGNATURE: &str = "written by grainpack";

pub(crate) fn save(path: &Path, variables: &Fields) -> Result<()> {
    for (name, value) in &variables.0 {
        let bytes = size_of_matrix(name, value);
        require!(
            bytes <= LARGEST_VARIABLE,
            "{name} takes {bytes} bytes, but a .mat file holds at most 2 GiB a variable"
        );
    }
    atomic::write(path, |out| encode(out, variables))
}

pub(super) fn encode(out: &mut dyn Write, variables: &Fields) -> io::Result<()> {
    // No date, so that the same packing gives the same bytes.
    let mut header = format!("{:116}", format!("MATLAB 5.0 MAT-file, {SIGNATURE}")).into_bytes();
    header.resize(HEADER_BYTES - 4, 0);
    header.extend(b"\x00\x01IM");
    out.write_all(&header)?;
    variables.0.iter().try_for_each(|(name, value)| write_matrix(out, name, value))
}

fn size_of_matrix(name: &str, value: &Value) -> u64 {
    struct Counter(u64);
    impl Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len() as u64;
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    write_content(&mut counter, name, value).map_or(u64::MAX, |()| counter.0)
}

fn write_matrix(out: &mut dyn Write, name: &str, value: &Value) -> io::Result<()> {
    out.write_all([element::MATRIX, size_of_matrix(name, value) as u32].map(u32::to_le_bytes).as_flattened())?;
    write_content(out, name, value)
}

fn write_content(out: &mut dyn Write, name: &str, value: &Value) -> io::Result<()> {
    let mut open = |flags: u32, entries: usize, shape: &[usize]| {
        write_words(out, element::UINT32, [flags, entries as u32])?;
        write_words(out, element::INT32, shape.iter().map(|&length| length as u32))?;
        write_element(out, element::INT8, name.as_bytes())
    };
    match value {
        Value::Numbers { shape, values } => {
            open(class::DOUBLE, 0, shape)?;
            write_doubles(out, values)
        }
        Value::Complex { shape, parts } => {
            open(class::DOUBLE | class::COMPLEX, 0, shape)?;
            parts.iter().try_for_each(|part| write_doubles(out, part))
        }
        Value::Logicals(values) => {
            open(class::UINT8 | class::LOGICAL, 0, &[values.len(), 1])?;
            write_element(out, element::UINT8, bytemuck::cast_slice(values))
        }
        Value::Text(text) => {
            open(class::CHAR, 0, &[usize::from(!text.is_empty()), text.chars().count()])?;
            write_element(out, element::UTF8, text.as_bytes())
        }
        Value::Struct(fields) => {
            open(class::STRUCT, 0, &[1, 1])?;
            write_words(out, element::INT32, [FIELD_NAME_BYTES as u32])?;
            let names: String = fields.0.iter().map(|(name, _)| format!("{name:\0<FIELD_NAME_BYTES$}")).collect();
            write_element(out, element::INT8, names.as_bytes())?;
            fields.0.iter().try_for_each(|(_, value)| write_matrix(out, "", value))
        }
        Value::Sparse { size, entries } => {
            open(class::SPARSE, entries.len().max(1), &[*size; 2])?;
            let column_start = |column| entries.partition_point(|entry| (entry.1 as usize) < column) as u32;
            write_words(out, element::INT32, entries.iter().map(|entry| entry.0))?;
            write_words(out, element::INT32, (0..=*size).map(column_start))?;
            write_doubles(out, &entries.iter().map(|entry| entry.2).collect::<Vec<f64>>())
        }
        Value::Other => {
            open(class::DOUBLE, 0, &[0, 0])?;
            write_doubles(out, &[])
        }
    }
}

fn write_doubles(out: &mut dyn Write, values: &[f64]) -> io::Result<()> {
    if cfg!(target_endian = "little") {
        write_element(out, element::DOUBLE, bytemuck::cast_slice(values))
    } else {
        write_element(out, element::DOUBLE, &crate::io::binary::doubles(values.iter().copied()))
    }
}

fn write_words(out: &mut dyn Write, kind: u32, words: impl IntoIterator<Item = u32>) -> io::Result<()> {
    write_element(out, kind, &words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<u8>>())
}

fn write_element(out: &mut dyn Write, kind: u32, bytes: &[u8]) -> io::Result<()> {
    // Up to four bytes share a tag's own eight, as MATLAB writes them and as it expects a struct's name length.
    let tag = match bytes.len() as u32 {
        length @ 1..=4 => (kind | length << 16).to_le_bytes().to_vec(),
        length => [kind, length].map(u32::to_le_bytes).concat(),
    };
    out.write_all(&tag)?;
    out.write_all(bytes)?;
    out.write_all(&[0; 7][..(tag.len() + bytes.len()).wrapping_neg() % 8])
}
