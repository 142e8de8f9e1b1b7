//! A simulation's whole state in a file: the `.npz` of its packing, with what else it has.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Contents, Simulation, SimulationOptions, StepOptions};
use crate::engine::Forcing;
use crate::error::{Result, bad_input, require};
use crate::io::load::load;
use crate::io::npz::{self, Attachment};
use crate::io::{atomic, extension};
use crate::model::record::Record;
use crate::model::space::Vector;

const VERSION: u32 = 1;
const NAME: &str = "simulation";
/// The arrays with a vector for each grain. A pinned grain has a 1 in x.
const ARRAYS: [&str; 4] = ["start", "unwrapped", "external_forces", "pinned"];

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    time: f64,
    steps: u64,
    time_step: Option<f64>,
    skin: f64,
    has_labels: bool,
    hold: Option<(StepOptions, [f64; 3])>,
}

struct Saved {
    record: Record,
    header: Header,
    arrays: [Vec<Vector>; 4],
}

impl Saved {
    fn read(path: &Path) -> Result<Self> {
        let record = load(path, &Default::default())?.record;
        let damaged = || bad_input!("its simulation is damaged", "start one from its packing").in_file(path);
        let is_whole = extension(path) == "npz" && record.movement.is_some();
        let attachment = is_whole.then(|| npz::read_attachment(path, NAME, &ARRAYS)).transpose()?.flatten();
        let no_simulation =
            || bad_input!("it holds a packing, but no simulation", "make a new one of that packing").in_file(path);
        let Attachment { text, arrays } = attachment.ok_or_else(no_simulation)?;
        let version =
            serde_json::from_str::<serde_json::Value>(&text).ok().and_then(|header| header["version"].as_u64());
        require!(version <= Some(VERSION.into()), format!("{} is from a later grainpack", path.display()), "upgrade");
        let header: Header = serde_json::from_str(&text).map_err(|_| damaged())?;
        let is_sound = |array: &Vec<Vector>| {
            array.len() == record.packing.len() && array.iter().flatten().all(|value| value.is_finite())
        };
        if !arrays.iter().all(is_sound) || !(1e-6..1e6).contains(&header.skin) {
            return Err(damaged());
        }
        Ok(Self { record, header, arrays: arrays.try_into().map_err(|_| damaged())? })
    }
}

impl Simulation {
    /// Saves the whole state as `.npz`, which also opens as a packing.
    ///
    /// It then goes on from that file, exactly as a simulation that [loads](Self::load) it on the same engine does. That
    /// changes the last digits of its state, as setting an array does.
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        require!(
            extension(path) == "npz",
            format!("{}: a simulation is saved as .npz", path.display()),
            "give that ending"
        );
        let header = Header {
            version: VERSION,
            time: self.time(),
            steps: self.steps_taken(),
            time_step: self.last_time_step,
            skin: self.driver.stepping().skin,
            has_labels: !self.driver.forcing.labels.is_empty(),
            hold: self.held_stress(),
        };
        let record = Record { movement: Some(self.movement()?), ..self.record()? };
        let external_forces = self.external_forces().into_iter().map(Vector::from).collect();
        let pinned = self.pinned().into_iter().map(|is_pinned| Vector::x() * f64::from(is_pinned)).collect();
        let arrays = vec![self.start.clone(), self.unwrapped()?, external_forces, pinned];
        let attachment = Attachment { text: serde_json::json!(header).to_string(), arrays };
        atomic::write(path, |out| npz::write_with(out, &record, Some((NAME, &ARRAYS, &attachment))))?;
        self.take_up(Saved::read(path)?)
    }

    /// Opens what [`save`](Self::save) has written, on any engine.
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let record = grainpack::jam(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.record;
    /// let mut simulation = grainpack::Simulation::new(&record, &Default::default())?;
    /// simulation.step(10, &Default::default())?;
    /// simulation.save(folder.path().join("state.npz"))?;
    /// let later = grainpack::Simulation::load(folder.path().join("state.npz"), &Default::default())?;
    /// assert_eq!(later.time(), simulation.time());
    /// # Ok::<(), grainpack::Error>(())
    /// ```
    pub fn load(path: impl AsRef<Path>, options: &SimulationOptions) -> Result<Self> {
        let saved = Saved::read(path.as_ref())?;
        let mut simulation = Self::new(&saved.record, options)?;
        simulation.take_up(saved).map(|()| simulation)
    }

    fn take_up(&mut self, Saved { mut record, header, arrays }: Saved) -> Result<()> {
        let [start, unwrapped, forces, pinned] = arrays;
        let if_any = |vectors: Vec<Vector>| {
            if vectors.iter().all(|vector| *vector == Vector::zeros()) { Vec::new() } else { vectors }
        };
        let forcing = Forcing {
            pinned: if_any(pinned).iter().map(|flag| flag.x != 0.0).collect(),
            external_forces: if_any(forces),
            labels: (0..start.len() as u32).filter(|_| header.has_labels).collect(),
            ..Forcing::default()
        };
        let movement = record.movement.take().expect("a file without one is refused");
        self.load_with_skin(Contents { record, forcing, movement, unwrapped }, false, header.skin)?;
        self.start = start;
        self.time = header.time;
        self.steps_taken = header.steps;
        self.last_time_step = header.time_step;
        self.restored_hold = header.hold;
        Ok(())
    }
}
