//! A packing from `.mat` variables: ours, GranE's, or the older GranMA's.

use std::cell::Cell;
use std::io::{BufReader, Read, Seek};
use std::path::Path;

use serde::Deserialize;

use super::decode::decode;
use super::value::{Fields, Value};
use super::{POSITIONS, SIDES, WALLED_FORMAT_VERSION};
use crate::error::{Error, Result, bad_input, require};
use crate::io::ReadOptions;
use crate::io::binary::index;
use crate::io::draft::{Draft, single_resolution};
use crate::model::contact::{Law, Tangential};
use crate::model::record::{Origin, Target};
use crate::model::space::{Vector, padded};
use crate::model::springs::Spring;

/// The variables in which one generation of scripts keeps a packing.
struct Naming {
    positions: [&'static str; 3],
    diameters: &'static str,
    /// The first set that the file has counts.
    sides: &'static [[&'static str; 3]],
}

const GRANE: Naming = Naming {
    positions: POSITIONS,
    diameters: "vecDiameter",
    sides: &[SIDES, ["scalBoxWidth", "scalBoxHeight", "scalBoxDepth"]],
};

/// A tiled file may also hold its untiled source, so its names come first.
const NAMINGS: [Naming; 3] = [
    Naming {
        positions: ["vecPosXFinal", "vecPosYFinal", "vecPosZFinal"],
        diameters: "vecDiameterFinal",
        sides: &[["scalBoxWidthTiled", "scalBoxHeightFinal", "scalBoxDepthFinal"]],
    },
    GRANE,
    Naming { positions: ["x", "y", "z"], diameters: "Dn", sides: &[["Lx", "Ly", "Lz"]] },
];

pub(crate) fn read(file: impl Read + Seek, options: &ReadOptions) -> Result<Draft> {
    read_with(|wanted| decode(file, wanted), options)
}

pub(crate) fn read_hdf5(
    file: std::result::Result<hdf5_pure::File, hdf5_pure::Error>,
    options: &ReadOptions,
) -> Result<Draft> {
    read_with(|wanted| super::hdf5::decode(file, wanted), options)
}

fn read_with(decode: impl FnOnce(&dyn Fn(&str) -> bool) -> Result<Fields>, options: &ReadOptions) -> Result<Draft> {
    let is_small = |name: &str| ["scal", "bool", "str", "L", "K", "P_"].iter().any(|start| name.starts_with(start));
    let is_grains =
        |name: &str| NAMINGS.iter().any(|naming| naming.positions.contains(&name) || naming.diameters == name);
    // Our own files name their version first, and their grains at the top level only repeat those of `sFullState`.
    let is_own = Cell::new(false);
    let file = decode(&|name| {
        is_own.update(|is_own| is_own || name == "scalFormatVersion");
        is_small(name)
            || (is_grains(name) && !is_own.get())
            || matches!(name, "sFullState" | "vecPeriodic" | "vecFixedSides" | "vecTilt" | "vecGravity")
            || super::extensions::TABLES.contains(&name)
    })?;
    if file.get("scalFormatVersion").is_some() { read_own(&file) } else { read_foreign(&file, options) }
}

/// These numbers of a file, without reading its arrays.
pub(crate) fn stored_scalars<const N: usize>(path: &Path, names: [&str; N]) -> Result<[Option<f64>; N]> {
    let file = decode(BufReader::new(crate::io::text::open(path)?), |name| names.contains(&name))?;
    Ok(names.map(|name| file.optional(name).ok().flatten()))
}

/// The settings that made a file, without reading its arrays.
pub(crate) fn stored_config(path: &Path) -> Result<String> {
    let file = decode(BufReader::new(crate::io::text::open(path)?), |name| name == "strConfig")?;
    Ok(file.text("strConfig").unwrap_or_default().to_owned())
}

fn read_foreign(file: &Fields, options: &ReadOptions) -> Result<Draft> {
    let naming = NAMINGS.iter().find(|naming| file.get(naming.positions[0]).is_some()).ok_or_else(|| {
        let names: Vec<&str> = file.0.iter().take(20).map(|(name, _)| name.as_str()).collect();
        bad_input!(format!("this is no packing: it has neither vecPosX nor x, but only [{}]", names.join(", ")))
    })?;
    let is_sized = !options.gives_sizes() || file.get(naming.diameters).is_some();
    let mut draft = read_geometry(file, file, naming, is_sized)?;
    draft.law = file.get("vecHertzKeff").map(|_| Law::Hertz);
    draft.stiffness = file.optional("K")?;
    if file.optional("boolFrictionOn")?.is_some_and(|on| on != 0.0) {
        draft.friction = file.optional("scalMu")?;
        draft.tangential = file.optional("scalKt")?.map(Tangential::Constant);
    }
    if draft.positions.as_flattened().iter().all(|&value| f64::from(value as f32) == value)
        && draft.positions.iter().any(|position| (position[0] * 1024.0).fract() != 0.0)
    {
        draft.resolution = Some(single_resolution(&draft.positions));
    }
    Ok(draft)
}

fn read_own(file: &Fields) -> Result<Draft> {
    let version = file.scalar("scalFormatVersion")?;
    require!(version <= WALLED_FORMAT_VERSION, "the file has format version {version}", "upgrade grainpack to read it");
    let Some(Value::Struct(state)) = file.get("sFullState") else { return Err(missing("sFullState")) };
    let positive = |name: &str| Ok::<_, Error>(file.optional(name)?.filter(|&value| value > 0.0));
    let text = |name: &str| file.text(name).unwrap_or_default().to_owned();
    let periodic = file.vector("vecPeriodic")?;
    let mut draft = Draft {
        fixed_axes: fixed_axes(file)?,
        independent_sides: positive("boolIndependentSides")?.is_some(),
        walls: Some(std::array::from_fn(|axis| periodic.get(axis) == Some(&0.0))),
        law: Some(file.text("strContactLaw").ok_or_else(|| missing("strContactLaw"))?.parse()?),
        stiffness: Some(file.scalar("K")?),
        friction: Some(if positive("boolFrictionOn")?.is_some() { file.scalar("scalMu")? } else { 0.0 }),
        target: positive("P_target")?
            .map(Target::Pressure)
            .or(positive("scalVirialTarget")?.map(Target::VirialPressure)),
        target_omits_walls: version < WALLED_FORMAT_VERSION,
        tolerance: positive("scalTolerance")?,
        shear_stabilized: positive("boolShearStabilized")?.is_some(),
        is_unjammed: positive("boolUnjammed")?.is_some(),
        mass: file.optional("scalMass")?,
        mass_by_volume: positive("boolMassByVolume")?.is_some(),
        poisson_ratio: file.optional("scalPoissonRatio")?,
        sheared: file.optional("scalSheared")?.unwrap_or(0.0),
        types: state.get("vecType").map_or(Ok(&[][..]), |_| state.vector("vecType"))?.to_vec(),
        min_contacts: file.optional("scalMinContacts")?.map(|count| count as u32),
        origin: Origin {
            config: text("strConfig"),
            backend: text("strBackend"),
            steps: positive("scalSteps")?.unwrap_or(0.0) as u64,
            compaction_friction: file.optional("scalCompactionMu")?,
        },
        ..read_geometry(file, state, &GRANE, true)?
    };
    draft.arrays += " in sFullState";
    if state.get("vecMass").is_some() {
        draft.masses = state.vector("vecMass")?.to_vec();
        require!(draft.masses.len() == draft.radii.len(), "vecMass and vecDiameter differ in length");
    }
    if positive("boolFrictionOn")?.is_some() {
        let constant = Tangential::Constant(file.scalar("scalKt")?);
        draft.tangential = Some(positive("scalMindlinRatio")?.map_or(constant, Tangential::Mindlin));
        draft.springs = read_springs(state, draft.dim.unwrap_or(2))?;
    }
    super::extensions::read(file, state, &mut draft)?;
    Ok(draft)
}

fn read_geometry(file: &Fields, grains: &Fields, naming: &Naming, is_sized: bool) -> Result<Draft> {
    let has_z = matches!(grains.get(naming.positions[2]), Some(Value::Numbers { values, .. }) if !values.is_empty());
    let axes = 2 + usize::from(has_z);
    let names: Vec<&str> =
        naming.positions[..axes].iter().copied().chain(is_sized.then_some(naming.diameters)).collect();
    let columns = names.iter().map(|name| grains.numbers(name)).collect::<Result<Vec<_>>>()?;
    let count = columns[0].1.len();
    if !columns.iter().all(|(shape, values)| is_vector(shape) && values.len() == count) {
        let shapes: Vec<String> =
            names.iter().zip(&columns).map(|(name, (shape, _))| format!("{name} is {}", written(shape))).collect();
        return Err(bad_input!(format!(
            "{}, but each must be one row or one column, of the same length",
            shapes.join(", ")
        )));
    }
    let coordinate = |grain: usize, axis: usize| if axis < axes { columns[axis].1[grain] } else { 0.0 };
    let side_names = naming.sides.iter().find(|names| file.get(names[0]).is_some()).unwrap_or(&naming.sides[0]);
    // GranE's 2D scripts may leave a depth of 0 and a z of zeros behind.
    let depth = file.optional(side_names[2])?.filter(|&depth| depth != 0.0);
    Ok(Draft {
        dim: if has_z { depth.map(|_| 3) } else { Some(2) },
        sides: [file.optional(side_names[0])?, file.optional(side_names[1])?, depth],
        tilt: file.get("vecTilt").map_or(Ok([0.0; 3]), |_| file.vector("vecTilt").map(padded))?,
        side_names: Some(*side_names),
        positions: (0..count).map(|grain| std::array::from_fn(|axis| coordinate(grain, axis))).collect(),
        radii: columns[axes..].iter().flat_map(|column| column.1).map(|diameter| diameter / 2.0).collect(),
        arrays: names.join(", "),
        ..Draft::of_format("MAT")
    })
}

fn read_springs(state: &Fields, dim: usize) -> Result<Vec<Spring>> {
    let firsts = state.vector("vecContactNN")?;
    let seconds = state.vector("vecContactMM")?;
    let forces = state.numbers("matFt")?.1;
    let count = firsts.len();
    require!(
        seconds.len() == count && forces.len() == count * dim,
        "vecContactNN, vecContactMM and matFt differ in length"
    );
    let spring = |row: usize| Spring {
        first: index(firsts[row] - 1.0),
        second: index(seconds[row] - 1.0),
        force: Vector::from_fn(|axis, _| if axis < dim { forces[axis * count + row] } else { 0.0 }),
        couple: Vector::zeros(),
    };
    Ok((0..count).map(spring).collect())
}

fn missing(name: &str) -> Error {
    bad_input!("the variable {name} is missing or of the wrong type", "the file may have been cut short")
}

fn is_vector(shape: &[usize]) -> bool {
    shape.iter().filter(|&&length| length > 1).count() <= 1
}

fn written(shape: &[usize]) -> String {
    shape.iter().map(usize::to_string).collect::<Vec<_>>().join("x")
}

impl Fields {
    pub(super) fn numbers(&self, name: &str) -> Result<(&[usize], &[f64])> {
        if let Some(Value::Numbers { shape, values }) = self.get(name) {
            Ok((shape, values))
        } else {
            Err(missing(name))
        }
    }

    pub(super) fn vector(&self, name: &str) -> Result<&[f64]> {
        let (shape, values) = self.numbers(name)?;
        require!(is_vector(shape), format!("{name} is {}, but must be one row or one column", written(shape)));
        Ok(values)
    }

    /// A single number. An empty array counts as absent, as in MATLAB.
    pub(super) fn optional(&self, name: &str) -> Result<Option<f64>> {
        match self.get(name).map_or(Ok(&[][..]), |_| self.vector(name))? {
            [] => Ok(None),
            &[value] => Ok(Some(value)),
            values => Err(bad_input!(format!("{name} holds {} numbers, but must be one", values.len()))),
        }
    }

    fn scalar(&self, name: &str) -> Result<f64> {
        self.optional(name)?.ok_or_else(|| missing(name))
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        if let Some(Value::Text(text)) = self.get(name) { Some(text) } else { None }
    }
}

/// The files of 0.1.0 name their fixed sides in their configuration alone.
fn fixed_axes(file: &Fields) -> Result<[bool; 3]> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Sides {
        x: Option<f64>,
        y: Option<f64>,
        z: Option<f64>,
    }

    #[derive(Deserialize)]
    struct Settings {
        fixed_sides: Sides,
    }

    if file.get("vecFixedSides").is_some() {
        let flags = file.vector("vecFixedSides")?;
        return Ok(std::array::from_fn(|axis| flags.get(axis).is_some_and(|&flag| flag != 0.0)));
    }
    let options = ron::Options::default().with_default_extension(ron::extensions::Extensions::IMPLICIT_SOME);
    let settings = options.from_str::<Settings>(file.text("strConfig").unwrap_or_default());
    let Sides { x, y, z } = settings.map(|settings| settings.fixed_sides).unwrap_or_default();
    Ok([x, y, z].map(|side| side.is_some()))
}
