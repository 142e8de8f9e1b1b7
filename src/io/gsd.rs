//! GSD files in HOOMD-blue's schema, whose box is centred on the origin.
//!
//! The schema's own chunks are f32, so the exact numbers go into the file's log as well.
//!
//! The `hoomd-gsd` crate is not used: version 1.4 panics on about half of all truncations of a file, and it maps files
//! by path, so it cannot read a pipe.

use std::io::Write;

use super::binary::{Storage, doubles};
use super::draft::{Draft, ReadOptions, single_resolution};
use super::notes;
use crate::error::{Error, Result, bad_input, require};
use crate::model::record::Record;

pub(super) const MAGIC: &[u8] = &0x65DF_65DF_65DF_65DF_u64.to_le_bytes();
const HEADER_BYTES: usize = 256;
const ENTRY_BYTES: usize = 32;
/// The unit in which the header gives the size of the list of names.
const NAME_BYTES: usize = 64;
/// The types, by their code less 1.
const TYPES: [Storage; 11] = {
    use Storage::*;
    [U8, U16, U32, U64, I8, I16, I32, I64, F32, F64, U8]
};
const EXACT_GRAINS: &str = "log/particles/grainpack/position_and_radius";
const EXACT_BOX: &str = "log/grainpack/box";
const NOTES: &str = "log/grainpack/model";

fn centred(position: [f64; 3], sides: [f64; 3]) -> [f32; 3] {
    std::array::from_fn(|axis| (position[axis] - sides[axis] / 2.0) as f32)
}

pub(super) fn write(out: &mut impl Write, record: &Record) -> std::io::Result<()> {
    let packing = &record.packing;
    let singles = |values: &mut dyn Iterator<Item = f32>| values.flat_map(f32::to_le_bytes).collect::<Vec<u8>>();
    let sides: [f64; 3] = packing.space.lengths().into();
    let grains =
        || packing.positions.iter().map(|&position| <[f64; 3]>::from(packing.space.wrap(position))).zip(&packing.radii);
    let chunks = [
        ("configuration/dimensions", Storage::U8, 1, vec![packing.space.dim as u8]),
        ("configuration/box", Storage::F32, 1, singles(&mut sides.iter().map(|&side| side as f32).chain([0.0; 3]))),
        ("particles/N", Storage::U32, 1, (packing.len() as u32).to_le_bytes().to_vec()),
        (
            "particles/position",
            Storage::F32,
            3,
            singles(&mut grains().flat_map(|(position, _)| centred(position, sides))),
        ),
        ("particles/diameter", Storage::F32, 1, singles(&mut packing.radii.iter().map(|radius| (2.0 * radius) as f32))),
        (EXACT_BOX, Storage::F64, 1, doubles(sides)),
        (NOTES, Storage::U8, 1, notes::describe(record).into_bytes()),
        (EXACT_GRAINS, Storage::F64, 4, doubles(grains().flat_map(|([x, y, z], &radius)| [x, y, z, radius]))),
    ];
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
    let (schema_version, file_version) = (1u32 << 16 | 4, 2u32 << 16);
    out.write_all([schema_version, file_version].map(u32::to_le_bytes).as_flattened())?;
    write!(out, "{:\0<64}{:\0<144}", "grainpack", "hoomd")?;
    let mut location = names_start + names.len();
    for (id, (_, storage, columns, bytes)) in (0u8..).zip(&chunks) {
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

struct Chunk<'a> {
    frame: u64,
    name: &'a [u8],
    storage: Storage,
    bytes: &'a [u8],
}

fn damaged() -> Error {
    bad_input!(
        "the file points beyond its own end or is otherwise damaged; it may have been cut short, so copy it again"
    )
}

fn integer(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

fn chunks(file: &[u8]) -> Result<Vec<Chunk<'_>>> {
    require!(file.starts_with(MAGIC), "this is no GSD file; check its name");
    let part = |start: u64, count: u64, size: usize| {
        file.get(start as usize..).and_then(|rest| rest.get(..(count as usize).checked_mul(size)?)).ok_or_else(damaged)
    };
    let header = part(0, 1, HEADER_BYTES)?;
    require!(header[112..].starts_with(b"hoomd\0"), "the file is not in the `hoomd` schema, the one that can be read");
    require!(integer(&header[46..48]) <= 2, "the file has a GSD version above 2; save it in version 2");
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
        Ok(Chunk { frame, name, storage, bytes: part(start, rows.saturating_mul(columns), storage.size())? })
    })
    .collect()
}

pub(crate) fn read(file: &[u8], options: &ReadOptions) -> Result<Draft> {
    let mut draft = Draft { side_names: Some(["configuration/box"; 3]), ..Draft::default() };
    let chunks = chunks(file)?;
    let frames = chunks.iter().map(|chunk| chunk.frame.saturating_add(1)).max().unwrap_or(0);
    let frame = draft.choose_frame(frames as usize, options)? as u64;
    // A frame leaves out what it shares with the first.
    let find = |name: &str| {
        [frame, 0]
            .iter()
            .find_map(|&frame| chunks.iter().find(|chunk| chunk.frame == frame && chunk.name == name.as_bytes()))
    };
    let numbers = |name: &str| find(name).map(|chunk| chunk.storage.decode(chunk.bytes, false));

    let stated_box = numbers("configuration/box").unwrap_or_else(|| vec![1.0, 1.0, 1.0, 0.0, 0.0, 0.0]);
    let [x, y, z, 0.0, 0.0, 0.0] = stated_box[..] else {
        return Err(bad_input!("configuration/box is tilted, and only rectangular boxes can be read"));
    };
    let dim = if z == 0.0 || numbers("configuration/dimensions") == Some(vec![2.0]) { 2 } else { 3 };
    let mut sides = [x, y, if dim == 2 { 0.0 } else { z }];
    let centres = numbers("particles/position").ok_or_else(|| bad_input!("particles/position is missing"))?;
    let centres: &[[f64; 3]] = centres.as_chunks().0;
    let diameters = numbers("particles/diameter").unwrap_or_else(|| {
        draft.warnings.push("particles/diameter is missing, which in GSD means that every diameter is 1".into());
        vec![1.0; centres.len()]
    });
    require!(
        diameters.len() == centres.len() && numbers("particles/N") == Some(vec![centres.len() as f64]),
        "particles/N, particles/position and particles/diameter disagree on the number of grains"
    );
    let (exact_grains, exact_sides) =
        (numbers(EXACT_GRAINS).unwrap_or_default(), numbers(EXACT_BOX).unwrap_or_default());
    let (exact_grains, exact_sides): (&[[f64; 4]], [f64; 3]) =
        (exact_grains.as_chunks().0, exact_sides.try_into().unwrap_or_default());
    // Another program may have moved the grains and kept the log.
    let log_holds = exact_sides.map(|side| f64::from(side as f32)) == sides
        && exact_grains.len() == centres.len()
        && exact_grains.iter().zip(centres.iter().zip(&diameters)).all(|(&[x, y, z, radius], (centre, &diameter))| {
            centred([x, y, z], exact_sides).map(f64::from) == *centre && f64::from((2.0 * radius) as f32) == diameter
        });
    if log_holds {
        sides = exact_sides;
        (draft.positions, draft.radii) = exact_grains.iter().map(|&[x, y, z, radius]| ([x, y, z], radius)).unzip();
    } else {
        draft.resolution = (find("particles/position").map(|chunk| chunk.storage) != Some(Storage::F64))
            .then(|| single_resolution(centres));
        draft.positions =
            centres.iter().map(|centre| std::array::from_fn(|axis| centre[axis] + sides[axis] / 2.0)).collect();
        draft.radii = diameters.iter().map(|diameter| diameter / 2.0).collect();
    }
    notes::apply(&find(NOTES).map(|chunk| String::from_utf8_lossy(chunk.bytes)).unwrap_or_default(), &mut draft)?;
    (draft.dim, draft.sides) = (Some(dim), sides.map(Some));
    draft.arrays = "particles/position and particles/diameter".into();
    Ok(draft)
}
