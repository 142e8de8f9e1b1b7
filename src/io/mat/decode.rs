//! Reads the level-5 container: either byte order, compressed or not, with numbers in any storage type.
//!
//! No stated length is trusted. Memory grows only as real data arrives, and within a budget.

use std::io::{self, Read, Seek, SeekFrom};

use flate2::read::ZlibDecoder;

use super::value::{Fields, HEADER_BYTES, Value, class, element};
use crate::error::{Error, Result, bad_input, require};
use crate::io::binary::Storage;

/// The most bytes that the variables read from one file may decode to.
pub(super) const BUDGET: u64 = 4 << 30;
/// For names, shapes and the like.
const LARGEST_LABEL: u64 = 1 << 20;
const DEEPEST_NESTING: usize = 16;

/// Decodes the variables that `wanted` accepts. The others come back as [`Value::Other`].
pub(super) fn decode(mut file: impl Read + Seek, wanted: impl Fn(&str) -> bool) -> Result<Fields> {
    let length = file.seek(SeekFrom::End(0)).map_err(damaged)?;
    file.rewind().map_err(damaged)?;
    let mut header = [0; HEADER_BYTES];
    require!(
        file.read_exact(&mut header).is_ok() && matches!(&header[126..], b"IM" | b"MI"),
        "this is not a level-5 MAT-file",
        "save it with `save -v7` in MATLAB or Octave"
    );
    let mut decoder = Decoder { big_endian: &header[126..] == b"MI", budget: BUDGET };
    require!(
        header[if decoder.big_endian { 124 } else { 125 }] == 1,
        "this is no level-5 MAT-file, though it starts as one",
        "save it with `save -v7`"
    );
    let mut variables = Fields::default();
    let mut offset = HEADER_BYTES as u64;
    while offset < length {
        file.seek(SeekFrom::Start(offset)).map_err(damaged)?;
        let [kind, bytes] = decoder.words(&mut file)?;
        offset += 8 + u64::from(bytes);
        if offset > length {
            return Err(damaged(io::ErrorKind::UnexpectedEof.into()));
        }
        let mut content = file.by_ref().take(u64::from(bytes));
        let variable = match kind {
            element::MATRIX => decoder.matrix(&mut content, &wanted, 0)?,
            element::COMPRESSED => {
                let mut inflated = ZlibDecoder::new(content);
                let variable = decoder.nested_matrix(&mut inflated, &wanted, 0)?;
                // Only the end of the stream has its checksum.
                if variable.1 != Value::Other {
                    io::copy(&mut inflated.take(8), &mut io::sink()).map_err(damaged)?;
                }
                variable
            }
            _ => return Err(malformed(format!("an element of type {kind} stands where a variable should"))),
        };
        decoder.spend(variable.0.len() as u64 + 1024)?;
        variables.0.push(variable);
    }
    Ok(variables)
}

fn damaged(cause: io::Error) -> Error {
    if cause.kind() == io::ErrorKind::UnexpectedEof {
        bad_input!("the file ends inside a variable, so it was cut short", "copy or save it again")
    } else {
        malformed(cause)
    }
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    bad_input!("the file is damaged ({cause})", "copy or save it again")
}

struct Decoder {
    big_endian: bool,
    budget: u64,
}

impl Decoder {
    fn spend(&mut self, bytes: u64) -> Result<()> {
        require!(bytes <= self.budget, format!("the variables decode to more than the limit of {} GiB", BUDGET >> 30));
        self.budget -= bytes;
        // The stored bytes are held while they are decoded.
        crate::io::require_memory_to_read(2.0 * bytes as f64)
    }

    fn words<const N: usize>(&self, input: &mut dyn Read) -> Result<[u32; N]> {
        let mut words = [[0; 4]; N];
        input.read_exact(words.as_flattened_mut()).map_err(damaged)?;
        Ok(words.map(if self.big_endian { u32::from_be_bytes } else { u32::from_le_bytes }))
    }

    /// The type and the bytes of a data element of at most `limit` bytes.
    fn element(&self, input: &mut dyn Read, limit: u64) -> Result<(u32, Vec<u8>)> {
        let [tag] = self.words(input)?;
        let (kind, length, padded) = if tag >> 16 == 0 {
            let length = u64::from(self.words::<1>(input)?[0]);
            (tag, length, length.next_multiple_of(8))
        } else {
            (tag & 0xffff, u64::from(tag >> 16), 4)
        };
        if length > limit.min(padded) {
            return Err(malformed(format!("an element claims {length} bytes, more than its array has room for")));
        }
        let mut bytes = Vec::new();
        input.take(padded).read_to_end(&mut bytes).map_err(damaged)?;
        if (bytes.len() as u64) < length {
            return Err(damaged(io::ErrorKind::UnexpectedEof.into()));
        }
        bytes.truncate(length as usize);
        Ok((kind, bytes))
    }

    fn numbers(&self, kind: u32, bytes: &[u8]) -> Result<Vec<f64>> {
        Ok(storage(kind)?.decode(bytes, self.big_endian))
    }

    fn label_numbers(&self, input: &mut dyn Read) -> Result<Vec<usize>> {
        let (kind, bytes) = self.element(input, LARGEST_LABEL)?;
        Ok(self.numbers(kind, &bytes)?.into_iter().map(|number| number as usize).collect())
    }

    /// Reads a matrix with its tag. One that is skipped is left unread.
    fn nested_matrix(
        &mut self,
        input: &mut dyn Read,
        wanted: &dyn Fn(&str) -> bool,
        depth: usize,
    ) -> Result<(String, Value)> {
        let [kind, bytes] = self.words(input)?;
        if kind != element::MATRIX {
            return Err(malformed(format!("an element of type {kind} stands where an array should")));
        }
        if bytes == 0 {
            return Ok((String::new(), Value::column([])));
        }
        let mut content = input.take(u64::from(bytes));
        let (name, value) = self.matrix(&mut content, wanted, depth)?;
        if depth > 0 || value != Value::Other {
            self.spend(content.limit())?;
            io::copy(&mut content, &mut io::sink()).map_err(damaged)?;
        }
        Ok((name, value))
    }

    fn matrix(&mut self, input: &mut dyn Read, wanted: &dyn Fn(&str) -> bool, depth: usize) -> Result<(String, Value)> {
        require!(depth <= DEEPEST_NESTING, "structs are nested more than {DEEPEST_NESTING} deep");
        let flags = self.label_numbers(input)?.first().map_or(0, |&flags| flags as u32);
        // Objects and function handles are laid out differently from here on.
        if flags & 0xff > class::UINT64 {
            return Ok((String::new(), Value::Other));
        }
        let shape = self.label_numbers(input)?;
        let name = String::from_utf8_lossy(&self.element(input, LARGEST_LABEL)?.1).into_owned();
        let count = shape.iter().fold(1u64, |count, &length| count.saturating_mul(length as u64));
        let value = match flags & 0xff {
            _ if (depth == 0 && !wanted(&name)) || flags & class::COMPLEX != 0 => Value::Other,
            class::STRUCT if count == 1 => Value::Struct(self.fields(input, depth)?),
            class::CHAR => Value::Text(self.text(input, count)?),
            class::DOUBLE..=class::UINT64 => {
                self.spend(count.saturating_mul(8))?;
                let (kind, bytes) = self.element(input, 8 * count)?;
                if bytes.len() as u64 != count * storage(kind)?.size() as u64 {
                    return Err(malformed(format!("{name} does not hold the {count} numbers that it claims")));
                }
                Value::Numbers { values: self.numbers(kind, &bytes)?, shape }
            }
            _ => Value::Other,
        };
        Ok((name, value))
    }

    fn text(&mut self, input: &mut dyn Read, count: u64) -> Result<String> {
        // The settings of a packing may list tens of millions of diameters, at a byte a character.
        self.spend(count)?;
        let (kind, bytes) = self.element(input, (4 * count).min(count + self.budget))?;
        self.spend((bytes.len() as u64).saturating_sub(count))?;
        if storage(kind)?.size() == 1 {
            return Ok(String::from_utf8_lossy(&bytes).into_owned());
        }
        self.spend(6 * bytes.len() as u64)?;
        let character = |code: f64| char::from_u32(code as u32).unwrap_or(char::REPLACEMENT_CHARACTER);
        Ok(self.numbers(kind, &bytes)?.into_iter().map(character).collect())
    }

    fn fields(&mut self, input: &mut dyn Read, depth: usize) -> Result<Fields> {
        let name_length = self.label_numbers(input)?.first().copied().unwrap_or(0).max(1);
        let names = self.element(input, LARGEST_LABEL)?.1;
        let mut fields = Fields::default();
        for name in names.chunks(name_length) {
            self.spend(name.len() as u64 + 1024)?;
            let value = self.nested_matrix(input, &|_| true, depth + 1)?.1;
            fields.set(&String::from_utf8_lossy(name.split(|&byte| byte == 0).next().unwrap_or(name)), value);
        }
        Ok(fields)
    }
}

fn storage(kind: u32) -> Result<Storage> {
    Ok(match kind {
        element::INT8 => Storage::I8,
        element::UINT8 | element::UTF8 => Storage::U8,
        element::INT16 => Storage::I16,
        element::UINT16 | element::UTF16 => Storage::U16,
        element::INT32 => Storage::I32,
        element::UINT32 | element::UTF32 => Storage::U32,
        element::INT64 => Storage::I64,
        element::UINT64 => Storage::U64,
        element::SINGLE => Storage::F32,
        element::DOUBLE => Storage::F64,
        _ => return Err(malformed(format!("numbers are stored in the unknown type {kind}"))),
    })
}
