//! NumPy's `.npz`: a zip archive of `.npy` arrays.

use std::io::{BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr, WriterBuilder};
use serde::{Deserialize, Serialize};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::binary::{Storage, index};
use super::draft::{Draft, single_resolution};
use super::size::Size;
use super::{ReadOptions, notes};
use crate::error::{Error, Result, bad_input, require};
use crate::message::{Key, message};
use crate::model::makeup::PairConstants;
use crate::model::packing::Packing;
use crate::model::record::{Movement, Origin, Record, Target};
use crate::model::space::{Vector, Wall, padded};
use crate::model::springs::Spring;

pub(super) const MAGIC: &[u8] = b"PK\x03\x04";
/// The most bytes that one array may unpack to, as f64. The springs of the largest packing fit.
const LARGEST_ARRAY: u64 = 8 << 30;
/// The arrays of the springs' ends, forces and torques.
const OF_PAIRS: [&str; 3] = ["contact_pairs", "tangential_forces", "contact_torques"];
/// The second end of these is a face, from 1.
const OF_WALLS: [&str; 3] = ["wall_contacts", "wall_tangential_forces", "wall_torques"];
const PROVENANCE: &str = "grainpack_provenance";
/// npyz allocates a header at its stated length and parses it by recursion, so both are bounded first.
const LONGEST_HEADER: usize = 1 << 16;
const MOST_BRACKETS: usize = 8;

/// What a packing of ours certifies, and how it was made. It is stored as JSON.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Provenance {
    version: String,
    pressure_target: Option<f64>,
    virial_pressure_target: Option<f64>,
    /// As in format 3 of a `.mat` file.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    walls_in_stress: bool,
    tolerance: Option<f64>,
    unjammed: bool,
    pub packing_fraction: f64,
    backend: String,
    pub steps: u64,
    pub config: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    compaction_friction: Option<f64>,
}

impl Provenance {
    fn of(Record { packing, target, tolerance, origin, is_unjammed, target_omits_walls, .. }: &Record) -> Self {
        let value_if = |is_virial| target.filter(|it| matches!(it, Target::VirialPressure(_)) == is_virial);
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            pressure_target: value_if(false).map(Target::value),
            virial_pressure_target: value_if(true).map(Target::value),
            walls_in_stress: packing.space.has_walls() && !target_omits_walls,
            tolerance: *tolerance,
            unjammed: *is_unjammed,
            packing_fraction: packing.packing_fraction(),
            backend: origin.backend.clone(),
            steps: origin.steps,
            config: origin.config.clone(),
            compaction_friction: origin.compaction_friction,
        }
    }

    fn apply(self, draft: &mut Draft) {
        let positive = |value: Option<f64>| value.filter(|&value| value > 0.0);
        let virial = positive(self.virial_pressure_target).map(Target::VirialPressure);
        draft.target = positive(self.pressure_target).map(Target::Pressure).or(virial);
        draft.target_omits_walls = !self.walls_in_stress;
        draft.tolerance = positive(self.tolerance);
        draft.is_unjammed = self.unjammed;
        draft.origin = Origin {
            config: self.config,
            backend: self.backend,
            steps: self.steps,
            compaction_friction: self.compaction_friction,
        };
    }
}

struct Writer<W: Write + Seek>(ZipWriter<W>);

impl<W: Write + Seek> Writer<W> {
    fn add<T: npyz::Serialize>(
        &mut self,
        name: &str,
        kind: &str,
        shape: &[usize],
        values: impl IntoIterator<Item = T>,
    ) -> std::io::Result<()> {
        let item_bytes = kind[2..].parse::<usize>().map_err(std::io::Error::other)?;
        let is_large = item_bytes * shape.iter().product::<usize>() > 1 << 31;
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(is_large);
        self.0.start_file(format!("{name}.npy"), options)?;
        let dtype = DType::Plain(kind.parse().map_err(std::io::Error::other)?);
        let shape: Vec<u64> = shape.iter().map(|&length| length as u64).collect();
        let mut buffered = BufWriter::new(&mut self.0);
        let mut array = npyz::WriteOptions::new().dtype(dtype).shape(&shape).writer(&mut buffered).begin_nd()?;
        array.extend(values)?;
        array.finish()?;
        buffered.flush()
    }

    fn add_springs(
        &mut self,
        packing: &Packing,
        [ends, forces, torques]: [&str; 3],
        springs: impl Iterator<Item = Spring> + Clone,
    ) -> std::io::Result<()> {
        let count = springs.clone().count();
        let dim = packing.space.dim;
        let both_ends = |spring: Spring| [spring.first, spring.wall().map_or(spring.second, |wall| wall.index() + 1)];
        self.add(ends, "<u4", &[count, 2], springs.clone().flat_map(both_ends))?;
        self.add(
            forces,
            "<f8",
            &[count, dim],
            springs.clone().flat_map(|spring| (0..dim).map(move |axis| spring.force[axis])),
        )?;
        if !packing.model.has_couples() {
            return Ok(());
        }
        self.add(torques, "<f8", &[count, 3], springs.flat_map(|spring| <[f64; 3]>::from(packing.torque_of(&spring))))
    }
}

/// What a file holds beside its packing, for whoever knows its name.
pub(crate) struct Attachment {
    pub text: String,
    pub arrays: Vec<Vec<Vector>>,
}

/// `None` if the file has none of this name.
pub(crate) fn read_attachment(path: &Path, name: &str, arrays: &[&str]) -> Result<Option<Attachment>> {
    let mut archive = Archive(ZipArchive::new(super::text::open(path)?).map_err(damaged)?);
    let Some(text) = archive.find(|own| own == name)? else { return Ok(None) };
    let read = |array: &&str| {
        archive.find(|own| own == format!("{name}_{array}"))?.map_or(Ok(Vec::new()), |array| array.vectors())
    };
    Ok(Some(Attachment { text: text.text(), arrays: arrays.iter().map(read).collect::<Result<_>>()? }))
}

pub(super) fn write(out: &mut (impl Write + Seek), record: &Record) -> std::io::Result<()> {
    write_with(out, record, None)
}

/// The attachment comes with its name, and those of its arrays.
pub(crate) fn write_with(
    out: &mut (impl Write + Seek),
    record: &Record,
    attached: Option<(&str, &[&str], &Attachment)>,
) -> std::io::Result<()> {
    let Packing { space, model, positions, radii, springs, .. } = &record.packing;
    let dim = space.dim;
    let notes = notes::describe(record);
    let components = |vector: Vector| (0..dim).map(move |axis| vector[axis]);
    let mut archive = Writer(ZipWriter::new(out));
    archive.add("positions", "<f8", &[radii.len(), dim], positions.iter().copied().flat_map(components))?;
    archive.add("radii", "<f8", &[radii.len()], radii.iter().copied())?;
    if !record.has_unit_masses() {
        archive.add("masses", "<f8", &[radii.len()], record.grain_masses())?;
    }
    if !record.types.is_empty() {
        archive.add("types", "<u4", &[radii.len()], record.types.iter().copied())?;
    }
    archive.add("box", "<f8", &[dim], space.sides().iter().copied())?;
    if space.is_tilted() {
        archive.add("tilt", "<f8", &[space.tilt().len()], space.tilt().iter().copied())?;
    }
    archive.add("periodic", "|b1", &[dim], space.is_periodic().iter().copied())?;
    archive.add("model", &format!("<U{}", notes.len()), &[], [notes.as_str()])?;
    if model.friction.is_some() {
        archive.add_springs(&record.packing, OF_PAIRS, springs.between_grains())?;
    }
    if model.has_rough_walls() {
        archive.add_springs(&record.packing, OF_WALLS, springs.on_walls())?;
    }
    if let Some(materials) = &record.packing.makeup.materials {
        let names = serde_json::json!(materials.names).to_string();
        archive.add("material_names", &format!("<U{}", names.chars().count()), &[], [names.as_str()])?;
        let count = materials.names.len();
        archive.add(
            "pair_constants",
            "<f8",
            &[count, count, 6],
            materials.table.iter().flat_map(|pair| pair.values()),
        )?;
    }
    if let Some(Movement { velocities, spins }) = &record.movement {
        archive.add(
            "peculiar_velocities",
            "<f8",
            &[radii.len(), dim],
            velocities.iter().copied().flat_map(components),
        )?;
        archive.add("spins", "<f8", &[radii.len(), 3], spins.iter().flatten().copied())?;
    }
    if record.tolerance.is_some() {
        let json = serde_json::to_vec(&Provenance::of(record))?;
        archive.add(PROVENANCE, &format!("|S{}", json.len()), &[], [&json[..]])?;
    }
    if let Some((name, names, Attachment { text, arrays })) = attached {
        archive.add(name, &format!("<U{}", text.chars().count()), &[], [text.as_str()])?;
        for (array, vectors) in names.iter().zip(arrays) {
            archive.add(
                &format!("{name}_{array}"),
                "<f8",
                &[vectors.len(), dim],
                vectors.iter().copied().flat_map(components),
            )?;
        }
    }
    archive.0.finish().map(drop).map_err(Into::into)
}

struct Array {
    name: String,
    shape: Vec<usize>,
    by_column: bool,
    storage: Storage,
    values: Vec<f64>,
}

impl Array {
    fn text(&self) -> String {
        self.values.iter().filter_map(|&code| char::from_u32(code as u32)).filter(|&letter| letter != '\0').collect()
    }

    fn vectors(&self) -> Result<Vec<Vector>> {
        self.rows().map(bytemuck::cast_vec)
    }

    /// The rows of an N × 2 or N × 3 array.
    fn rows(&self) -> Result<Vec<[f64; 3]>> {
        let [rows, columns @ (2 | 3)] = self.shape[..] else {
            return Err(bad_input!(
                format!("{} has the shape {:?}", self.name, self.shape),
                "save it as (N, 2) or (N, 3)"
            ));
        };
        let at = |row, column| self.values[if self.by_column { column * rows + row } else { row * columns + column }];
        Ok((0..rows)
            .map(|row| std::array::from_fn(|column| if column < columns { at(row, column) } else { 0.0 }))
            .collect())
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    bad_input!("the file is no whole NPZ archive ({cause})", "copy it again, or save it with numpy.savez")
}

struct Archive<R>(ZipArchive<R>);

impl<R: Read + Seek> Archive<R> {
    fn provenance(&mut self) -> Result<Option<Provenance>> {
        let Some(entry) = self.0.index_for_name(&format!("{PROVENANCE}.npy")) else { return Ok(None) };
        let mut file = self.0.by_index(entry).map_err(damaged)?;
        let (_, start) = read_header(&mut file, PROVENANCE)?;
        if file.size() > LARGEST_ARRAY {
            return Err(damaged(format!("{PROVENANCE} is too long")));
        }
        super::require_memory_to_read(2.0 * file.size() as f64)?;
        let length = file.size();
        serde_json::from_reader(BufReader::new(start.chain(file.take(length)))).map(Some).map_err(damaged)
    }

    /// The second is read only if the first is there, since other programs may have other things under its name.
    fn both(&mut self, [first, second]: [&str; 2]) -> Result<Option<(Array, Array)>> {
        let Some(first) = self.find(|name| name == first)? else { return Ok(None) };
        Ok(self.find(|name| name == second)?.map(|second| (first, second)))
    }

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

/// The header, and the bytes after it that were read with it.
fn read_header(file: &mut impl Read, name: &str) -> Result<(NpyHeader, Vec<u8>)> {
    let mut start = Vec::new();
    file.take(LONGEST_HEADER as u64).read_to_end(&mut start).map_err(damaged)?;
    // From version 2 on, the header's length has two more bytes.
    let is_short = matches!(start.get(6..12), Some([1, ..] | [.., 0, 0]));
    if !is_short {
        return Err(damaged(format!("{name} is no array")));
    }
    let text = start.iter().skip(10).take(2 + usize::from(u16::from_le_bytes([start[8], start[9]])));
    let is_flat = text.filter(|byte| b"([{".contains(byte)).count() <= MOST_BRACKETS;
    require!(is_flat, "{name} has a nested type", "save it as a plain array of floats");
    let mut rest = &start[..];
    let header = NpyHeader::from_reader(&mut rest).map_err(|_| damaged(format!("{name} is no array")))?;
    Ok((header, rest.to_vec()))
}

/// How a number of this type is stored, and how many make an item.
fn storage_of(kind: &TypeStr) -> Option<(Storage, u64)> {
    let storage = match (kind.type_char(), kind.size_field()) {
        (TypeChar::UnicodeStr, letters @ 1..) => return Some((Storage::U32, letters)),
        (TypeChar::Bool | TypeChar::Uint, 1) => Storage::U8,
        (TypeChar::Uint, 2) => Storage::U16,
        (TypeChar::Uint, 4) => Storage::U32,
        (TypeChar::Uint, 8) => Storage::U64,
        (TypeChar::Int, 1) => Storage::I8,
        (TypeChar::Int, 2) => Storage::I16,
        (TypeChar::Int, 4) => Storage::I32,
        (TypeChar::Int, 8) => Storage::I64,
        (TypeChar::Float, 4) => Storage::F32,
        (TypeChar::Float, 8) => Storage::F64,
        _ => return None,
    };
    Some((storage, 1))
}

fn read_array(mut file: impl Read, name: String) -> Result<Array> {
    let (header, mut bytes) = read_header(&mut file, &name)?;
    let unusable =
        || bad_input!(format!("{name} has the type {}", header.dtype().descr()), "save it as a plain array of floats");
    let DType::Plain(kind) = header.dtype() else { return Err(unusable()) };
    let (storage, per_item) = storage_of(&kind).ok_or_else(unusable)?;
    let count = header.shape().iter().fold(per_item, |count, &length| count.saturating_mul(length));
    require!(
        count <= LARGEST_ARRAY / 8,
        format!("{name} unpacks to more than the limit of {} GiB", LARGEST_ARRAY >> 30)
    );
    let length = count * storage.size() as u64;
    super::require_memory_to_read(length as f64 + 8.0 * count as f64)?;
    // Reaching the end checks the checksum.
    file.take(length + 1).read_to_end(&mut bytes).map_err(damaged)?;
    if bytes.len() as u64 != length {
        return Err(damaged(format!("the length of {name} does not fit its shape")));
    }
    Ok(Array {
        shape: header.shape().iter().map(|&length| length as usize).collect(),
        by_column: header.order() == Order::Fortran,
        values: storage.decode(&bytes, kind.endianness() == Endianness::Big),
        storage,
        name,
    })
}

/// Without reading the arrays.
pub(super) fn stored_provenance(path: &Path) -> Result<Provenance> {
    let mut archive = Archive(ZipArchive::new(super::text::open(path)?).map_err(damaged)?);
    Ok(archive.provenance()?.unwrap_or_default())
}

/// Other programs keep other things under the name `model`, which are no fault of the file.
fn read_model(archive: &mut Archive<impl Read + Seek>, draft: &mut Draft) -> Result<()> {
    let Ok(model) = archive.find(|name| name == "model") else {
        draft.warnings.push("the array model is no text, so it is not taken for the contact model".into());
        return Ok(());
    };
    let text = model.map(|model| model.text()).unwrap_or_default();
    draft.law = text.parse().ok();
    notes::apply(&text, draft)
}

/// Returns the name of the array.
fn read_sizes(archive: &mut Archive<impl Read + Seek>, draft: &mut Draft) -> Result<Option<String>> {
    // `R` and `D` are as often positions or dimensions as sizes.
    let Some(sizes) = archive.find(|name| name.len() > 1 && Size::named(name).is_some())? else { return Ok(None) };
    let size = Size::named(&sizes.name.to_lowercase()).unwrap_or(Size::Radius);
    let grains = draft.positions.len();
    let given = sizes.values.len();
    require!(
        given == grains || given == 1,
        format!("there are {grains} positions, but {} has {given} values", sizes.name)
    );
    draft.radii = sizes.values.iter().cycle().take(grains).map(|&value| size.radius(value)).collect();
    if let Some(others) = archive.find(|name| name.len() > 1 && Size::named(name).is_some_and(|other| other != size))? {
        let other = if size == Size::Radius { Size::Diameter } else { Size::Radius };
        let agree = |(&value, &radius)| {
            other.require_agreement(value, radius, || format!("{} and {}", sizes.name, others.name))
        };
        others.values.iter().zip(&draft.radii).try_for_each(agree)?;
    }
    Ok(Some(sizes.name))
}

fn read_masses(archive: &mut Archive<impl Read + Seek>, draft: &mut Draft) {
    let grains = draft.positions.len();
    match archive.find(|name| matches!(name, "masses" | "mass")) {
        Ok(None) => {}
        Ok(Some(masses)) if [1, grains].contains(&masses.values.len()) => {
            draft.masses = masses.values.into_iter().cycle().take(grains).collect();
        }
        _ => draft.warnings.push("the array of masses is not one number for each grain, so it is not taken".into()),
    }
}

pub(crate) fn read(file: impl Read + Seek, options: &ReadOptions) -> Result<Draft> {
    let mut archive = Archive(ZipArchive::new(file).map_err(damaged)?);
    let is_workbook =
        ["[Content_Types].xml", "content.xml"].iter().any(|name| archive.0.index_for_name(name).is_some());
    require!(!is_workbook, "the file is a spreadsheet's workbook", "save the sheet as .csv");
    let mut draft = Draft { side_names: Some(["(the array box)"; 3]), ..Draft::of_format("NPZ") };
    archive.provenance()?.unwrap_or_default().apply(&mut draft);
    read_model(&mut archive, &mut draft)?;
    let positions = (archive.find(|name| matches!(name, "positions" | "position" | "pos"))?).ok_or_else(|| {
        bad_input!("no array is named `positions`", "save the centres under that name, as (N, 2) or (N, 3)")
    })?;
    draft.positions = positions.rows()?;
    let sizes = read_sizes(&mut archive, &mut draft)?;
    require!(
        sizes.is_some() || options.gives_sizes(),
        "no array is named `radii` or `diameters`",
        message!("save the sizes under the name that fits, or give one ", Key("diameter"), " for all")
    );
    read_masses(&mut archive, &mut draft);
    draft.types =
        archive.find(|name| matches!(name, "types" | "type")).ok().flatten().map_or(Vec::new(), |it| it.values);
    let has_velocities =
        ["velocities.npy", "velocity.npy", "vel.npy"].iter().any(|name| archive.0.index_for_name(name).is_some());
    draft.unread.extend(has_velocities.then(|| "velocities".into()));
    draft.dim = if positions.shape[1] == 2 { Some(2) } else { draft.dim };
    draft.resolution = (positions.storage == Storage::F32).then(|| single_resolution(&draft.positions));
    draft.arrays = [Some(positions.name.clone()), sizes].into_iter().flatten().collect::<Vec<_>>().join(" and ");
    if let Some(sides) = archive.find(|name| matches!(name, "box" | "box_size"))? {
        require!(
            matches!(sides.shape[..], [] | [1..=3]),
            format!("box has the shape {:?}", sides.shape),
            "save its side lengths"
        );
        let sides = if sides.values.len() == 1 { vec![sides.values[0]; positions.shape[1]] } else { sides.values };
        draft.sides = std::array::from_fn(|axis| sides.get(axis).copied());
    }
    if let Some(tilt) = archive.find(|name| name == "tilt").ok().flatten().filter(|tilt| tilt.values.len() <= 3) {
        draft.tilt = padded(&tilt.values);
    }
    if let Some(periodic) = archive.find(|name| matches!(name, "periodic" | "pbc"))? {
        let flag = |axis: usize| periodic.values.get(if periodic.values.len() == 1 { 0 } else { axis });
        draft.walls = Some(std::array::from_fn(|axis| flag(axis) == Some(&0.0)));
    }
    draft.springs = read_springs(&mut archive, OF_PAIRS)?;
    for spring in read_springs(&mut archive, OF_WALLS)? {
        let wall = Wall::from_index(spring.second.wrapping_sub(1))
            .ok_or_else(|| bad_input!("wall_contacts has a face that is not 1 to 7"))?;
        draft.springs.push(Spring { second: Spring::number_of(wall), ..spring });
    }
    if let Some((names, table)) = archive.both(["material_names", "pair_constants"])? {
        let names =
            serde_json::from_str(&names.text()).map_err(|_| bad_input!("material_names is no JSON list of names"))?;
        let table = table.values.as_chunks().0.iter().copied().map(PairConstants::from_values).collect();
        draft.extensions.materials = Some((names, table));
    }
    if let Some((velocities, spins)) = archive.both(["peculiar_velocities", "spins"])? {
        draft.extensions.movement = Some(Movement { velocities: velocities.vectors()?, spins: spins.vectors()? });
    }
    Ok(draft)
}

fn read_springs(archive: &mut Archive<impl Read + Seek>, [ends, forces, torques]: [&str; 3]) -> Result<Vec<Spring>> {
    let Some(arrays) = archive.both([ends, forces])? else { return Ok(Vec::new()) };
    let pairs = arrays.0.rows()?;
    let tangential = arrays.1.vectors()?;
    let couples = archive.find(|name| name == torques)?.map(|array| array.vectors()).transpose()?;
    require!(pairs.len() == tangential.len(), "{ends} and {forces} differ in length");
    require!(couples.as_ref().is_none_or(|own| own.len() == pairs.len()), "{ends} and {torques} differ in length");
    let couples = couples.into_iter().flatten().chain(std::iter::repeat(Vector::zeros()));
    let spring = |((pair, force), couple): (([f64; 3], Vector), Vector)| Spring {
        first: index(pair[0]),
        second: index(pair[1]),
        force,
        couple,
    };
    Ok(pairs.into_iter().zip(tangential).zip(couples).map(spring).collect())
}
