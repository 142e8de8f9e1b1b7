//! A packing from `.mat` variables.

use std::io::BufReader;
use std::path::Path;

use super::decode::decode;
use super::value::{Fields, Value};
use super::{FORMAT_VERSION, POSITIONS, SIDES};
use crate::analysis::balance::Target;
use crate::contact::{Friction, Model, Tangential};
use crate::error::{Result, bad_input, require};
use crate::io::text::open;
use crate::packing::{Packing, Spring};
use crate::record::{Origin, Record};
use crate::space::{Space, Vector};

pub(crate) fn read(path: &Path) -> Result<Record> {
    let variables = decode(BufReader::new(open(path)?), |name| !name.starts_with("mat"));
    variables.and_then(|variables| own_record(&variables)).map_err(|error| error.in_file(path))
}

fn own_record(file: &Fields) -> Result<Record> {
    let version = file.scalar("scalFormatVersion")?;
    require!(version <= FORMAT_VERSION, "the file has format version {version}; upgrade grainpack to read it");
    let Some(Value::Struct(state)) = file.get("sFullState") else { return Err(missing("sFullState")) };
    let periodic = file.vector("vecPeriodic")?;
    let dim = periodic.len().min(3);
    let mut space = Space::periodic(&SIDES[..dim].iter().map(|name| file.scalar(name)).collect::<Result<Vec<f64>>>()?)?;
    (0..dim).for_each(|axis| space.periodic[axis] = periodic[axis] != 0.0);
    let positive = |name: &str| Ok::<_, crate::Error>(Some(file.scalar(name)?).filter(|&value| value > 0.0));
    let tangential =
        positive("scalMindlinRatio")?.map_or(Tangential::Constant(file.scalar("scalKt")?), Tangential::Mindlin);
    let friction = positive("scalMu")?.map(|coefficient| Friction { coefficient, tangential });
    let model = Model { law: file.text("strContactLaw")?.parse()?, stiffness: file.scalar("K")?, friction };
    let radii: Vec<f64> = state.vector("vecDiameter")?.iter().map(|diameter| diameter / 2.0).collect();
    let mut positions = vec![[0.0; 3]; radii.len()];
    for (axis, name) in POSITIONS[..dim].iter().enumerate() {
        let coordinates = state.vector(name)?;
        require!(coordinates.len() == radii.len(), "{name} and vecDiameter differ in length");
        positions.iter_mut().zip(coordinates).for_each(|(position, &coordinate)| position[axis] = coordinate);
    }
    let mut packing = Packing::new(space, &positions, &radii, model)?;
    if friction.is_some() {
        packing.set_springs(springs(state, dim)?)?;
    }
    Ok(Record {
        packing,
        target: positive("P_target")?
            .map(Target::Pressure)
            .or(positive("scalVirialTarget")?.map(Target::VirialPressure)),
        tolerance: positive("scalTolerance")?,
        min_contacts: Some(file.scalar("scalMinContacts")? as u32),
        origin: Origin {
            config: file.text("strConfig")?.to_owned(),
            backend: file.text("strBackend")?.to_owned(),
            steps: file.scalar("scalSteps")? as u64,
        },
    })
}

fn springs(state: &Fields, dim: usize) -> Result<Vec<Spring>> {
    let (firsts, seconds) = (state.vector("vecContactNN")?, state.vector("vecContactMM")?);
    let Some(Value::Numbers { values: forces, .. }) = state.get("matFt") else { return Err(missing("matFt")) };
    let count = firsts.len();
    require!(
        seconds.len() == count && forces.len() == count * dim,
        "vecContactNN, vecContactMM and matFt differ in length"
    );
    // Anything that is no index becomes one that is out of range.
    let index = |number: f64| if number >= 1.0 && number.fract() == 0.0 { (number - 1.0) as u32 } else { u32::MAX };
    let force = |row: usize| Vector::from_fn(|axis, _| if axis < dim { forces[axis * count + row] } else { 0.0 });
    Ok((0..count)
        .map(|row| Spring { first: index(firsts[row]), second: index(seconds[row]), force: force(row) })
        .collect())
}

fn missing(name: &str) -> crate::Error {
    bad_input!("the variable {name} is missing or of the wrong type")
}

impl Fields {
    fn vector(&self, name: &str) -> Result<&[f64]> {
        let Some(Value::Numbers { shape, values }) = self.get(name) else { return Err(missing(name)) };
        require!(shape.iter().filter(|&&length| length > 1).count() <= 1, "{name} has the shape {shape:?}");
        Ok(values)
    }

    fn scalar(&self, name: &str) -> Result<f64> {
        match self.vector(name)? {
            &[value] => Ok(value),
            values => Err(bad_input!("{name} holds {} numbers, not one", values.len())),
        }
    }

    fn text(&self, name: &str) -> Result<&str> {
        if let Some(Value::Text(text)) = self.get(name) { Ok(text) } else { Err(missing(name)) }
    }
}
