//! GSD files in HOOMD-blue's schema, whose box is centred on the origin.
//!
//! Only f32 chunks open in every version of the schema, so the exact numbers go into the file's log as well.

mod container;

use std::io::Write;

pub(super) use self::container::MAGIC;
use self::container::{Chunk, chunks, damaged, write_chunks};
use super::binary::{Storage, doubles};
use super::draft::{Draft, single_resolution};
use super::{ReadOptions, notes};
use crate::error::{Error, Result, bad_input, require};
use crate::message::{Key, Message, message};
use crate::model::record::Record;
use crate::model::space::padded;

const MOST_TYPES: usize = 1 << 20;
const BOX: &str = "configuration/box";
const COUNT: &str = "particles/N";
const POSITIONS: &str = "particles/position";
const MASSES: &str = "particles/mass";
const TYPES: &str = "particles/typeid";
/// Where the Monte Carlo of HOOMD 2 keeps its shapes.
const HPMC: &str = "state/hpmc/";
const SHAPES: &str = "particles/type_shapes";
const EXACT_MASSES: &str = "log/particles/grainpack/mass";
const EXACT_GRAINS: &str = "log/particles/grainpack/position_and_radius";
const EXACT_BOX: &str = "log/grainpack/box";
const EXACT_TILT: &str = "log/grainpack/tilt";
const NOTES: &str = "log/grainpack/model";

/// From a corner of the box to its middle.
fn middle([x, y, z]: [f64; 3], [xy, xz, yz]: [f64; 3]) -> [f64; 3] {
    [x + xy + xz, y + yz, z].map(|length| length / 2.0)
}

fn centred(position: [f64; 3], middle: [f64; 3]) -> [f32; 3] {
    std::array::from_fn(|axis| (position[axis] - middle[axis]) as f32)
}

/// As the schema has it, with each tilt over the height of its edge.
fn box_chunk([x, y, z]: [f64; 3], [xy, xz, yz]: [f64; 3]) -> [f32; 6] {
    let over = |tilt: f64, height: f64| if tilt == 0.0 { 0.0 } else { tilt / height };
    [x, y, z, over(xy, y), over(xz, z), over(yz, z)].map(|number| number as f32)
}

pub(super) fn write(out: &mut impl Write, record: &Record) -> std::io::Result<()> {
    let packing = &record.packing;
    let singles = |values: &mut dyn Iterator<Item = f32>| values.flat_map(f32::to_le_bytes).collect::<Vec<u8>>();
    let sides: [f64; 3] = packing.space.lengths().into();
    let tilt: [f64; 3] = padded(packing.space.tilt());
    let grains = || {
        packing
            .positions
            .iter()
            .map(|&position| <[f64; 3]>::from(packing.space.wrap_into_cell(position)))
            .zip(&packing.radii)
    };
    let mut chunks = vec![
        ("configuration/dimensions", Storage::U8, 1, vec![packing.space.dim as u8]),
        (BOX, Storage::F32, 1, singles(&mut box_chunk(sides, tilt).into_iter())),
        (COUNT, Storage::U32, 1, (packing.len() as u32).to_le_bytes().to_vec()),
        (
            POSITIONS,
            Storage::F32,
            3,
            singles(&mut grains().flat_map(|(position, _)| centred(position, middle(sides, tilt)))),
        ),
        ("particles/diameter", Storage::F32, 1, singles(&mut packing.radii.iter().map(|radius| (2.0 * radius) as f32))),
        (EXACT_BOX, Storage::F64, 1, doubles(sides)),
        (NOTES, Storage::U8, 1, notes::describe(record).into_bytes()),
        (EXACT_GRAINS, Storage::F64, 4, doubles(grains().flat_map(|([x, y, z], &radius)| [x, y, z, radius]))),
    ];
    if !record.has_unit_masses() {
        chunks.push((MASSES, Storage::F32, 1, singles(&mut record.grain_masses().map(|mass| mass as f32))));
        chunks.push((EXACT_MASSES, Storage::F64, 1, doubles(record.grain_masses())));
    }
    let types = record.types_from_one();
    if let Some(&count) = types.iter().max() {
        // Each is named by its number, in a row of eight bytes.
        chunks.push((
            "particles/types",
            Storage::I8,
            8,
            (1..=count).flat_map(|own| format!("{own:\0<8}").into_bytes()).collect(),
        ));
        chunks.push((TYPES, Storage::U32, 1, types.iter().flat_map(|own| (own - 1).to_le_bytes()).collect()));
    }
    if packing.space.is_tilted() {
        chunks.push((EXACT_TILT, Storage::F64, 1, doubles(tilt)));
    }
    write_chunks(out, &chunks)
}

/// The chunks that hold for one frame.
struct Frame<'a> {
    chunks: Vec<Chunk<'a>>,
    index: u64,
}

impl Frame<'_> {
    fn find_in(&self, frame: u64, name: &str) -> Option<&Chunk<'_>> {
        self.chunks.iter().find(|chunk| chunk.frame == frame && chunk.name == name.as_bytes())
    }

    /// A frame leaves out what it shares with the first, but takes no values of grains from one with another N.
    fn find(&self, name: &str) -> Option<&Chunk<'_>> {
        let count_in = |frame| self.find_in(frame, COUNT).map(|chunk| chunk.bytes);
        let is_shared = !name.contains("particles/")
            || name == SHAPES
            || count_in(self.index).is_none_or(|count| Some(count) == count_in(0));
        self.find_in(self.index, name).or_else(|| self.find_in(0, name).filter(|_| is_shared))
    }

    fn numbers(&self, name: &str) -> Option<Vec<f64>> {
        self.find(name).map(|chunk| chunk.storage.decode(chunk.bytes, false))
    }

    fn is_single(&self, name: &str) -> bool {
        self.find(name).is_some_and(|chunk| chunk.storage != Storage::F64)
    }

    /// For each of these types, what HOOMD 2's Monte Carlo says of its shape.
    fn hpmc_diameters(&self, types: &[f64]) -> Vec<Result<Option<f64>>> {
        if let Some(radii) = self.numbers(&format!("{HPMC}sphere/radius")) {
            return radii.into_iter().map(|radius| Ok(Some(2.0 * radius))).collect();
        }
        let shapes = self
            .chunks
            .iter()
            .filter_map(|chunk| std::str::from_utf8(chunk.name).ok()?.strip_prefix(HPMC)?.split_once('/'));
        let shape = shapes.map(|(shape, _)| shape).find(|shape| !["integrate", "sphere"].contains(shape));
        let count = (types.iter().copied().fold(0.0, f64::max) as usize).min(MOST_TYPES) + 1;
        let refusal = |shape| {
            Err(bad_input!(
                "{HPMC}{shape} is the shape, and grainpack has only discs and spheres",
                message!(Key("diameter"), " puts one at each centre")
            ))
        };
        shape.into_iter().flat_map(|shape| std::iter::repeat_n(shape, count)).map(refusal).collect()
    }

    /// Empty if the user's diameter takes the place of what the file lacks.
    fn diameters(&self, grains: usize, options: &ReadOptions, warnings: &mut Vec<Message>) -> Result<Vec<f64>> {
        let types = self.numbers(TYPES).unwrap_or_else(|| vec![0.0; grains]);
        let shapes: Vec<Result<Option<f64>>> = self.find(SHAPES).map_or_else(
            || self.hpmc_diameters(&types),
            |chunk| chunk.bytes.chunks(chunk.columns.max(1)).take(MOST_TYPES).map(diameter_of_shape).collect(),
        );
        let of_type = |&kind: &f64| match shapes.get(kind as usize) {
            Some(Err(error)) if !options.gives_sizes() => Err(Error::Input(error.problem())),
            Some(Ok(diameter)) => Ok(*diameter),
            _ => Ok(None),
        };
        let by_type: Option<Vec<f64>> = types.iter().map(of_type).collect::<Result<Vec<_>>>()?.into_iter().collect();
        // A diameter of 1 is the schema's default, which says nothing against a shape.
        let listed = self.numbers("particles/diameter");
        let listed = listed.filter(|listed| by_type.is_none() || listed.iter().any(|&diameter| diameter != 1.0));
        Ok(listed.or(by_type).unwrap_or_else(|| {
            if options.gives_sizes() {
                return Vec::new();
            }
            warnings.push(message!(
                "particles/diameter is missing, which in GSD means that every diameter is 1; HOOMD-blue writes it \
                     with write_diameter=True, and ",
                Key("diameter"),
                " gives another"
            ));
            vec![1.0; grains]
        }))
    }
}

/// From a row of `particles/type_shapes`, which is JSON padded with zeros. `None` if it states no shape.
fn diameter_of_shape(row: &[u8]) -> Result<Option<f64>> {
    let json = row.split(|&byte| byte == 0).next().unwrap_or_default();
    let shape: serde_json::Value = serde_json::from_slice(json).unwrap_or_default();
    match shape["type"].as_str() {
        None => Ok(None),
        Some("Sphere") => Ok(shape["diameter"].as_f64()),
        Some("Ellipsoid") if shape["a"] == shape["b"] && shape["a"] == shape["c"] => {
            Ok(shape["a"].as_f64().map(|radius| 2.0 * radius))
        }
        Some(kind) => Err(bad_input!(
            "{SHAPES} says {kind:.40}, and grainpack has only discs and spheres",
            message!(Key("diameter"), " puts one at each centre")
        )),
    }
}

pub(crate) fn read(file: &[u8], options: &ReadOptions) -> Result<Draft> {
    let mut draft = Draft { side_names: Some([BOX; 3]), ..Draft::of_format("GSD") };
    let chunks = chunks(file)?;
    let frames = chunks.iter().map(|chunk| chunk.frame.saturating_add(1)).max().unwrap_or(0);
    let frame = Frame { chunks, index: draft.choose_frame(frames as usize, options)? as u64 };
    let [x, y, z, xy, xz, yz] = frame.numbers(BOX).unwrap_or_else(|| vec![1.0, 1.0, 1.0, 0.0, 0.0, 0.0])[..] else {
        return Err(damaged());
    };
    let dim = if z == 0.0 || frame.numbers("configuration/dimensions") == Some(vec![2.0]) { 2 } else { 3 };
    let mut sides = [x, y, if dim == 2 { 0.0 } else { z }];
    // What rounding leaves of cos 90° is no tilt.
    let length = |ratio: f64, height: f64| if ratio.abs() <= f64::from(f32::EPSILON) { 0.0 } else { ratio * height };
    draft.tilt = [length(xy, y), length(xz, sides[2]), length(yz, sides[2])];
    let centres = frame.numbers(POSITIONS).ok_or_else(|| bad_input!("{POSITIONS} is missing"))?;
    let centres: &[[f64; 3]] = centres.as_chunks().0;
    let diameters = frame.diameters(centres.len(), options, &mut draft.warnings)?;
    draft.masses = frame.numbers(MASSES).unwrap_or_default();
    draft.types = frame.numbers(TYPES).unwrap_or_else(|| vec![0.0; centres.len()]).iter().map(|id| id + 1.0).collect();
    let is_held = |name: &&str| frame.numbers(name).is_some_and(|values| values.iter().any(|&value| value != 0.0));
    let others = ["particles/velocity", "particles/angmom", "particles/charge", "bonds/N"];
    draft.unread = others.into_iter().filter(is_held).map(str::to_owned).collect();
    require!(
        [&diameters, &draft.masses].iter().all(|values| values.is_empty() || values.len() == centres.len())
            && (!diameters.is_empty() || options.gives_sizes() || centres.is_empty())
            && frame.numbers(COUNT) == Some(vec![centres.len() as f64]),
        "{COUNT}, {POSITIONS}, particles/diameter and {MASSES} disagree on the number of grains"
    );
    // Another program may have moved the grains and kept the log.
    let [exact_grains, exact_sides, exact_masses] =
        [EXACT_GRAINS, EXACT_BOX, EXACT_MASSES].map(|name| frame.numbers(name).unwrap_or_default());
    let exact_grains: &[[f64; 4]] = exact_grains.as_chunks().0;
    let exact_sides: [f64; 3] = exact_sides.try_into().unwrap_or_default();
    let exact_tilt: [f64; 3] = frame.numbers(EXACT_TILT).unwrap_or_default().try_into().unwrap_or_default();
    let log_holds = box_chunk(exact_sides, exact_tilt).map(f64::from) == [x, y, sides[2], xy, xz, yz]
        && [centres.len(), diameters.len()] == [exact_grains.len(); 2]
        && exact_grains.iter().zip(centres.iter().zip(&diameters)).all(|(&[x, y, z, radius], (centre, &diameter))| {
            centred([x, y, z], middle(exact_sides, exact_tilt)).map(f64::from) == *centre
                && f64::from((2.0 * radius) as f32) == diameter
        });
    if log_holds {
        sides = exact_sides;
        draft.tilt = exact_tilt;
        (draft.positions, draft.radii) = exact_grains.iter().map(|&[x, y, z, radius]| ([x, y, z], radius)).unzip();
    } else {
        // The box may be f32 beside f64 centres, and is then exact only if its sides are round numbers.
        let is_box_rough = frame.is_single(BOX) && sides.iter().any(|side| side.to_bits().trailing_zeros() < 36);
        draft.resolution = (frame.is_single(POSITIONS) || is_box_rough).then(|| single_resolution(centres));
        let middle = middle(sides, draft.tilt);
        draft.positions =
            centres.iter().map(|centre| std::array::from_fn(|axis| centre[axis] + middle[axis])).collect();
        draft.radii = diameters.iter().map(|diameter| diameter / 2.0).collect();
    }
    if exact_masses.iter().map(|&mass| f64::from(mass as f32)).eq(draft.masses.iter().copied()) {
        draft.masses = exact_masses;
    }
    notes::apply(&frame.find(NOTES).map(|chunk| String::from_utf8_lossy(chunk.bytes)).unwrap_or_default(), &mut draft)?;
    draft.dim = Some(dim);
    draft.sides = sides.map(Some);
    draft.sides[2].take_if(|_| dim == 2);
    draft.corner = Some(middle(sides, draft.tilt).map(|length| -length));
    draft.arrays = "particles/position and particles/diameter".into();
    Ok(draft)
}
