//! The bytes of a checkpoint: a signature, the version, a RON header, the grains' arrays, and a CRC-32 of all that.
//!
//! Numbers are little-endian, and vectors have d components, or 3 for spins. `docs/files.md` has the layout.

use super::schema::{self, Array, Header, VERSION};
use super::task::{LoadingState, PathMotion, PathState, Prediction, Task};
use super::{v1, v2};
use crate::engine::State;
use crate::model::contact::Model;
use crate::model::packing::Packing;
use crate::model::space::{Space, Vector, padded};
use crate::model::springs::Spring;

const SIGNATURE: &[u8] = b"grainpack checkpoint\n";

/// All that a run needs to go on.
pub(crate) struct Checkpoint {
    /// What the run was asked for.
    pub identity: String,
    pub task: Task,
    pub state: State,
}

pub(super) enum Flaw {
    Damaged(&'static str),
    Newer(u32),
}

impl Array {
    fn components(self, dim: usize) -> usize {
        if let Self::Spins = self { 3 } else { dim }
    }
}

impl From<&Task> for schema::Task {
    fn from(task: &Task) -> Self {
        match task {
            Task::Balancing { run_state, log_lengths } => {
                Self::Balancing { run_state: Box::new(run_state.clone().into()), log_lengths: log_lengths.clone() }
            }
            Task::Deforming(PathState { stepping, rows, landmarks, motion }) => {
                let motion = match motion {
                    PathMotion::Increments(prediction) => {
                        schema::PathMotion::Increments { is_predicting: prediction.is_trusted }
                    }
                    PathMotion::Continuous(loading) => schema::PathMotion::Continuous {
                        servo: Box::new(loading.servo.clone().into()),
                        covered: loading.covered,
                        row_sides: loading.row_space.sides().to_vec(),
                        row_tilt: loading.row_space.tilt().to_vec(),
                    },
                };
                Self::Deforming {
                    stepping: (*stepping).into(),
                    rows: *rows,
                    landmarks: landmarks.map(|own| Box::new(own.into())),
                    motion,
                }
            }
        }
    }
}

/// Fills `bytes`, whose memory a run uses again and again.
pub(super) fn encode(bytes: &mut Vec<u8>, identity: &str, task: &Task, state: &State) {
    let Packing { space, positions, radii, springs, .. } = &state.packing;
    let mut arrays = vec![
        (Array::Velocities, &state.velocities),
        (Array::Spins, &state.spins),
        (Array::BaseForces, &state.base_forces),
        (Array::Directions, &state.directions),
    ];
    let mut row_positions: &[Vector] = &[];
    if let Task::Deforming(path) = task {
        match &path.motion {
            PathMotion::Increments(prediction) => arrays.push((Array::PredictedRates, &prediction.rates)),
            PathMotion::Continuous(loading) => row_positions = &loading.row_positions,
        }
    }
    arrays.retain(|(_, values)| !values.is_empty());
    let header = Header {
        identity: identity.to_owned(),
        task: task.into(),
        sides: space.sides().to_vec(),
        tilt: space.tilt().to_vec(),
        periodic: space.periodic_axes(),
        has_tube: space.tube_diameter().is_some(),
        is_open: !space.has_lid(),
        has_couples: springs.has_couples(),
        search_line: state.line.into(),
        grains: radii.len(),
        springs: springs.len(),
        arrays: arrays.iter().map(|&(array, _)| array).collect(),
    };
    let text = ron::to_string(&header).expect("RON holds every number and text");
    let field_words: usize = arrays.iter().map(|(array, values)| values.len() * array.components(space.dim)).sum();
    bytes.clear();
    // Growing by doubling would take twice the memory.
    let doubles = (space.dim + 2) * (radii.len() + springs.len())
        + space.dim * row_positions.len()
        + if springs.has_couples() { 3 * springs.len() } else { 0 };
    bytes.reserve_exact(text.len() + 1000 + 8 * doubles + 4 * field_words);
    bytes.extend([SIGNATURE, &VERSION.to_le_bytes(), &(text.len() as u64).to_le_bytes(), text.as_bytes()].concat());
    let mut put = |values: &[f64]| values.iter().for_each(|value| bytes.extend(value.to_le_bytes()));
    positions.iter().for_each(|position| put(&position.as_slice()[..space.dim]));
    put(radii);
    put(&state.masses);
    for spring in springs.iter() {
        put(&[spring.first.into(), spring.second.into()]);
        put(&spring.force.as_slice()[..space.dim]);
        if springs.has_couples() {
            put(spring.couple.as_slice());
        }
    }
    for (array, values) in arrays {
        let width = array.components(space.dim);
        values.iter().flat_map(|vector| &vector[..width]).for_each(|value| bytes.extend(value.to_le_bytes()));
    }
    let row_coordinates = row_positions.iter().flat_map(|position| &position.as_slice()[..space.dim]);
    row_coordinates.for_each(|value| bytes.extend(value.to_le_bytes()));
    bytes.extend(crc32fast::hash(bytes).to_le_bytes());
}

/// The model is not stored: it follows from the identity.
pub(super) fn decode(bytes: &[u8], model: Model) -> Result<Checkpoint, Flaw> {
    let rest = bytes.strip_prefix(SIGNATURE).ok_or(Flaw::Damaged("it does not start as a checkpoint does"))?;
    let (rest, checksum) = rest.split_last_chunk().ok_or(Flaw::Damaged("it is cut short"))?;
    if crc32fast::hash(&bytes[..bytes.len() - 4]) != u32::from_le_bytes(*checksum) {
        return Err(Flaw::Damaged("its checksum does not match"));
    }
    let mut reader = Reader(rest);
    match reader.numbers(1, u32::from_le_bytes).map(|version| version[0]) {
        Some(version) if version > VERSION => Err(Flaw::Newer(version)),
        version => version
            .and_then(|version| reader.checkpoint(version, model))
            .ok_or(Flaw::Damaged("its parts do not fit together")),
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn numbers<T, const SIZE: usize>(&mut self, count: usize, read: fn([u8; SIZE]) -> T) -> Option<Vec<T>> {
        let bytes = self.0.split_off(..count.checked_mul(SIZE)?)?;
        Some(bytes.as_chunks().0.iter().copied().map(read).collect())
    }

    fn rows<T>(&mut self, rows: usize, width: usize, row: impl Fn(&[f64]) -> T) -> Option<Vec<T>> {
        Some(self.numbers(rows.checked_mul(width)?, f64::from_le_bytes)?.chunks(width).map(row).collect())
    }

    /// Each earlier version is migrated to the next, up to the current one.
    fn header(&mut self, version: u32) -> Option<Header> {
        let length = self.numbers(1, u64::from_le_bytes)?[0];
        let text = self.0.split_off(..length as usize)?;
        match version {
            1 => ron::de::from_bytes::<v1::Header>(text).ok().map(|old| v2::Header::from(old).into()),
            2 | 3 => ron::de::from_bytes::<v2::Header>(text).ok().map(Header::from),
            _ => ron::de::from_bytes(text).ok(),
        }
    }

    fn checkpoint(&mut self, version: u32, model: Model) -> Option<Checkpoint> {
        let header = self.header(version)?;
        let space_of = |sides: &[f64], tilt: &[f64]| {
            let space = Space::periodic(sides).ok()?.with_periodic_axes(header.periodic).with_lid(!header.is_open);
            let space = if header.has_tube { space.with_tube().ok()? } else { space };
            if tilt.is_empty() { Some(space) } else { space.with_tilt(tilt).ok() }
        };
        let space = space_of(&header.sides, &header.tilt)?;
        let positions = self.rows(header.grains, space.dim, padded)?;
        let radii = self.rows(header.grains, 1, |row| row[0])?;
        let masses = self.rows(header.grains, 1, |row| row[0])?;
        let mut packing = Packing::new(space, &positions, &radii, model).ok().filter(|packing| !packing.is_empty())?;
        let spring = |row: &[f64]| Spring {
            first: row[0] as u32,
            second: row[1] as u32,
            force: Vector::from(padded(&row[2..2 + space.dim])),
            couple: Vector::from(padded(&row[2 + space.dim..])),
        };
        packing
            .set_springs(self.rows(header.springs, 2 + space.dim + 3 * usize::from(header.has_couples), spring)?)
            .ok()?;
        let mut state = State { line: header.search_line.into(), ..State::at_rest(packing, masses) };
        let mut rates = Vec::new();
        for array in header.arrays {
            let width = array.components(space.dim);
            let values = self.numbers(header.grains * width, f32::from_le_bytes)?.chunks(width).map(padded).collect();
            match array {
                Array::Velocities => state.velocities = values,
                Array::Spins => state.spins = values,
                Array::BaseForces => state.base_forces = values,
                Array::Directions => state.directions = values,
                Array::PredictedRates => rates = values,
            }
        }
        let task = match header.task {
            schema::Task::Balancing { run_state, log_lengths } => {
                Task::Balancing { run_state: (*run_state).into(), log_lengths }
            }
            schema::Task::Deforming { stepping, rows, landmarks, motion } => {
                let motion = match motion {
                    schema::PathMotion::Increments { is_predicting } => {
                        PathMotion::Increments(Prediction { rates, is_trusted: is_predicting })
                    }
                    schema::PathMotion::Continuous { servo, covered, row_sides, row_tilt } => {
                        let row_space = space_of(&row_sides, &row_tilt)
                            .filter(|own| own.dim == space.dim && covered.is_finite())?;
                        let row_positions = self.rows(header.grains, space.dim, |row| Vector::from(padded(row)))?;
                        PathMotion::Continuous(
                            LoadingState { servo: (*servo).into(), covered, row_space, row_positions }.into(),
                        )
                    }
                };
                Task::Deforming(PathState {
                    stepping: stepping.into(),
                    rows,
                    landmarks: landmarks.map(|stored| (*stored).into()),
                    motion,
                })
            }
        };
        self.0.is_empty().then_some(Checkpoint { identity: header.identity, task, state })
    }
}
