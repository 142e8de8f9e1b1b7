//! NumPy's `.npz`: a zip archive of `.npy` arrays.

use std::io::{Cursor, Read, Seek, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::binary::{Storage, doubles, index};
use super::draft::{Draft, Size, single_resolution};
use super::notes;
use crate::error::{Error, Result, bad_input, require};
use crate::model::packing::{Packing, Spring};
use crate::model::record::Record;
use crate::model::space::Vector;

const MAGIC: &[u8] = b"\x93NUMPY";
/// The most bytes that one array may unpack to, as f64.
const LARGEST_ARRAY: u64 = 4 << 30;
const LONGEST_HEADER: usize = 1 << 16;

pub(super) fn write(out: &mut (impl Write + Seek), record: &Record) -> std::io::Result<()> {
    let packing = &record.packing;
    let mut archive = ZipWriter::new(out);
    let mut add = |name: &str, kind: &str, shape: &[usize], bytes: Vec<u8>| {
        let shape: String = shape.iter().map(|length| format!("{length},")).collect();
        let header = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': ({shape})}}");
        // The data starts at byte 128, and the header's length counts from byte 10.
        let header = [MAGIC, &[1, 0, 118, 0], format!("{header:117}\n").as_bytes()].concat();
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        archive.start_file(format!("{name}.npy"), options.large_file(bytes.len() > 1 << 31))?;
        archive.write_all(&header)?;
        archive.write_all(&bytes)
    };
    let Packing { space, springs, .. } = packing;
    let (dim, notes) = (space.dim, notes::describe(record));
    let components = |vector: Vector| (0..dim).map(move |axis| vector[axis]);
    add("positions", "<f8", &[packing.len(), dim], doubles(packing.positions.iter().copied().flat_map(components)))?;
    add("radii", "<f8", &[packing.len()], doubles(packing.radii.iter().copied()))?;
    add("box", "<f8", &[dim], doubles(components(space.lengths())))?;
    add("periodic", "|b1", &[dim], space.is_periodic().iter().map(|&periodic| u8::from(periodic)).collect())?;
    add(
        "model",
        &format!("<U{}", notes.len()),
        &[],
        notes.chars().flat_map(|letter| u32::from(letter).to_le_bytes()).collect(),
    )?;
    if packing.model.friction.is_some() {
        let pairs =
            springs.iter().flat_map(|spring| [spring.first, spring.second]).flat_map(u32::to_le_bytes).collect();
        add("contact_pairs", "<u4", &[springs.len(), 2], pairs)?;
        add(
            "tangential_forces",
            "<f8",
            &[springs.len(), dim],
            doubles(springs.iter().flat_map(|spring| components(spring.force))),
        )?;
    }
    archive.finish().map(drop).map_err(Into::into)
}

struct Array {
    name: String,
    shape: Vec<usize>,
    by_column: bool,
    storage: Storage,
    values: Vec<f64>,
}

impl Array {
    /// The rows of an N × 2 or N × 3 array.
    fn rows(&self) -> Result<Vec<[f64; 3]>> {
        let [rows, columns @ (2 | 3)] = self.shape[..] else {
            return Err(bad_input!("{} has the shape {:?}; save it as (N, 2) or (N, 3)", self.name, self.shape));
        };
        let at = |row, column| self.values[if self.by_column { column * rows + row } else { row * columns + column }];
        Ok((0..rows)
            .map(|row| std::array::from_fn(|column| if column < columns { at(row, column) } else { 0.0 }))
            .collect())
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    bad_input!("the file is no whole NPZ archive ({cause}); copy it again, or save it with numpy.savez")
}

struct Archive<'a>(ZipArchive<Cursor<&'a [u8]>>);

impl Archive<'_> {
    /// The first array whose name, in lower case, is accepted.
    fn find(&mut self, accepts: impl Fn(&str) -> bool) -> Result<Option<Array>> {
        for entry in 0..self.0.len() {
            let file = self.0.by_index_raw(entry).map_err(damaged)?;
            let name = String::from_utf8_lossy(file.name_raw()).trim_end_matches(".npy").to_owned();
            drop(file);
            if accepts(&name.to_lowercase()) {
                return read_array(self.0.by_index(entry).map_err(damaged)?, name).map(Some);
            }
        }
        Ok(None)
    }
}

fn read_array(mut file: impl Read, name: String) -> Result<Array> {
    let mut take = |count: u64| {
        let mut bytes = Vec::new();
        file.by_ref().take(count).read_to_end(&mut bytes).map_err(damaged)?;
        if bytes.len() as u64 == count { Ok(bytes) } else { Err(damaged(format!("{name} is cut short"))) }
    };
    let start = take(8)?;
    let length =
        take(if start[6] == 1 { 2 } else { 4 })?.iter().rfold(0, |length, &byte| length << 8 | usize::from(byte));
    require!(start.starts_with(MAGIC) && length <= LONGEST_HEADER, "{}", damaged(format!("{name} is no array")));
    let header = String::from_utf8_lossy(&take(length as u64)?).replace([' ', '"', '\''], "");
    let field = |key: &str, end: &[char]| header.split_once(key).and_then(|(_, rest)| rest.split(end).next());
    let kind = field("descr:", &[',', '}']).unwrap_or_default();
    let (storage, per_item) = match kind.trim_start_matches(['<', '>', '|', '=']) {
        "b1" | "u1" => (Storage::U8, 1),
        "i1" => (Storage::I8, 1),
        "i2" => (Storage::I16, 1),
        "u2" => (Storage::U16, 1),
        "i4" => (Storage::I32, 1),
        "u4" => (Storage::U32, 1),
        "i8" => (Storage::I64, 1),
        "u8" => (Storage::U64, 1),
        "f4" => (Storage::F32, 1),
        "f8" => (Storage::F64, 1),
        other => (other
            .strip_prefix('U')
            .and_then(|letters| Some((Storage::U32, letters.parse().ok().filter(|&count| count > 0)?))))
        .ok_or_else(|| bad_input!("{name} has the type {kind:?}; save it as a plain array of floats"))?,
    };
    let shape: Option<Vec<usize>> = field("shape:(", &[')'])
        .and_then(|shape| shape.split_terminator(',').map(|length| length.parse().ok()).collect());
    let shape = shape.ok_or_else(|| damaged(format!("{name} states no shape")))?;
    let count = shape.iter().fold(per_item, |count: u64, &length| count.saturating_mul(length as u64));
    require!(count <= LARGEST_ARRAY / 8, "{name} unpacks to more than the limit of {} GiB", LARGEST_ARRAY >> 30);
    let values = storage.decode(&take(count * storage.size() as u64)?, kind.starts_with('>'));
    // Reaching the end checks the checksum.
    require!(file.read(&mut [0]).map_err(damaged)? == 0, "{}", damaged(format!("{name} is longer than its shape")));
    Ok(Array { by_column: header.contains("fortran_order:True"), name, shape, storage, values })
}

pub(crate) fn read(bytes: &[u8]) -> Result<Draft> {
    let mut archive = Archive(ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?);
    let mut draft = Draft { side_names: Some(["`box`"; 3]), ..Draft::default() };
    if let Some(model) = archive.find(|name| name == "model")? {
        notes::apply(
            &model.values.iter().filter_map(|&code| char::from_u32(code as u32)).collect::<String>(),
            &mut draft,
        )?;
    }
    let positions = (archive.find(|name| matches!(name, "positions" | "position" | "pos"))?).ok_or_else(|| {
        bad_input!("no array is named `positions`; save the centres under that name, as (N, 2) or (N, 3)")
    })?;
    // `R` and `D` are as often positions or dimensions as sizes.
    let sizes = (archive.find(|name| name.len() > 1 && Size::named(name).is_some())?).ok_or_else(|| {
        bad_input!("no array is named `radii` or `diameters`; save the sizes under the name that fits")
    })?;
    let size = Size::named(&sizes.name.to_lowercase()).unwrap_or(Size::Radius);
    draft.positions = positions.rows()?;
    let (grains, given) = (draft.positions.len(), sizes.values.len());
    require!(
        given == grains || given == 1,
        "{} has {grains} rows, but {} has {given} values",
        positions.name,
        sizes.name
    );
    draft.radii = sizes.values.iter().cycle().take(grains).map(|&value| size.radius(value)).collect();
    if let Some(others) = archive.find(|name| name.len() > 1 && Size::named(name).is_some_and(|other| other != size))? {
        let other = if size == Size::Radius { Size::Diameter } else { Size::Radius };
        let agree = |(&value, &radius)| {
            other.require_agreement(value, radius, || format!("{} and {}", sizes.name, others.name))
        };
        others.values.iter().zip(&draft.radii).try_for_each(agree)?;
    }
    draft.dim = if positions.shape[1] == 2 { Some(2) } else { draft.dim };
    draft.resolution = (positions.storage == Storage::F32).then(|| single_resolution(&draft.positions));
    draft.arrays = format!("{} and {}", positions.name, sizes.name);
    if let Some(sides) = archive.find(|name| matches!(name, "box" | "box_size"))? {
        require!(matches!(sides.shape[..], [] | [1..=3]), "box has the shape {:?}; save its side lengths", sides.shape);
        let sides = if sides.values.len() == 1 { vec![sides.values[0]; positions.shape[1]] } else { sides.values };
        draft.sides = std::array::from_fn(|axis| sides.get(axis).copied());
    }
    if let Some(periodic) = archive.find(|name| matches!(name, "periodic" | "pbc"))? {
        let flag = |axis: usize| periodic.values.get(if periodic.values.len() == 1 { 0 } else { axis });
        draft.walls = Some(std::array::from_fn(|axis| flag(axis) == Some(&0.0)));
    }
    if let Some((pairs, forces)) =
        archive.find(|name| name == "contact_pairs")?.zip(archive.find(|name| name == "tangential_forces")?)
    {
        let (pairs, forces) = (pairs.rows()?, forces.rows()?);
        require!(pairs.len() == forces.len(), "contact_pairs and tangential_forces differ in length");
        let spring = |([first, second, _], force): ([f64; 3], [f64; 3])| Spring {
            first: index(first),
            second: index(second),
            force: force.into(),
        };
        draft.springs = pairs.into_iter().zip(forces).map(spring).collect();
    }
    Ok(draft)
}
