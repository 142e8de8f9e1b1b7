//! The bytes of a checkpoint: a signature, the version, a RON header, the grains' arrays, and a CRC-32 of all that.
//!
//! Numbers are little-endian, and vectors have d components, or 3 for spins. `docs/files.md` has the layout.

use std::collections::BTreeMap;

use super::schema::{self, Array, Header, LOADING_VERSION, VERSION};
use super::v1;
use crate::engine::State;
use crate::model::contact::Model;
use crate::model::packing::{Packing, Spring};
use crate::model::space::{Space, Vector, padded};
use crate::protocol::RunState;

const SIGNATURE: &[u8] = b"grainpack checkpoint\n";

/// The bytes that each log held, by its name.
pub(crate) type LogLengths = BTreeMap<String, u64>;

/// All that a run needs to go on.
pub(crate) struct Checkpoint {
    /// What the run was asked for.
    pub identity: String,
    pub run_state: RunState,
    pub log_lengths: LogLengths,
    pub state: State,
    pub loading: Option<LoadingState>,
}

/// How far a continuous loading has come.
pub(crate) struct LoadingState {
    /// The length of the path so far.
    pub covered: f64,
    /// The box and the centres of the last row, in the user's units. The next row is compared with them.
    pub row_space: Space,
    pub row_positions: Vec<Vector>,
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

/// Fills `bytes`, whose memory a run uses again and again.
pub(super) fn encode(
    bytes: &mut Vec<u8>,
    identity: &str,
    run_state: RunState,
    log_lengths: LogLengths,
    state: &State,
    loading: Option<&LoadingState>,
) {
    let Packing { space, positions, radii, springs, .. } = &state.packing;
    let mut arrays = vec![
        (Array::Velocities, &state.velocities),
        (Array::Spins, &state.spins),
        (Array::BaseForces, &state.base_forces),
        (Array::Directions, &state.directions),
    ];
    arrays.retain(|(_, values)| !values.is_empty());
    let header = Header {
        identity: identity.to_owned(),
        run_state: run_state.into(),
        log_lengths,
        sides: space.sides().to_vec(),
        tilt: space.tilt().to_vec(),
        periodic: space.periodic_axes(),
        search_line: state.line.into(),
        grains: radii.len(),
        springs: springs.len(),
        arrays: arrays.iter().map(|&(array, _)| array).collect(),
        loading: loading.map(|LoadingState { covered, row_space, .. }| schema::Loading {
            covered: *covered,
            row_sides: row_space.sides().to_vec(),
            row_tilt: row_space.tilt().to_vec(),
        }),
    };
    let version = if loading.is_some() { LOADING_VERSION } else { VERSION };
    let row_positions = loading.map_or(&[][..], |loading| &loading.row_positions);
    let text = ron::to_string(&header).expect("RON holds every number and text");
    let field_words: usize = arrays.iter().map(|(array, values)| values.len() * array.components(space.dim)).sum();
    bytes.clear();
    // Growing by doubling would take twice the memory.
    let doubles = (space.dim + 2) * (radii.len() + springs.len()) + space.dim * row_positions.len();
    bytes.reserve_exact(text.len() + 1000 + 8 * doubles + 4 * field_words);
    bytes.extend([SIGNATURE, &version.to_le_bytes(), &(text.len() as u64).to_le_bytes(), text.as_bytes()].concat());
    let mut put = |values: &[f64]| values.iter().for_each(|value| bytes.extend(value.to_le_bytes()));
    positions.iter().for_each(|position| put(&position.as_slice()[..space.dim]));
    put(radii);
    put(&state.masses);
    for spring in springs {
        put(&[spring.first.into(), spring.second.into()]);
        put(&spring.force.as_slice()[..space.dim]);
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
        Some(version) if version > LOADING_VERSION => Err(Flaw::Newer(version)),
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
            1 => ron::de::from_bytes::<v1::Header>(text).ok().map(Header::from),
            _ => ron::de::from_bytes(text).ok(),
        }
    }

    fn checkpoint(&mut self, version: u32, model: Model) -> Option<Checkpoint> {
        let header = self.header(version)?;
        let space_of = |sides: &[f64], tilt: &[f64]| {
            let space = Space::periodic(sides).ok()?.with_periodic_axes(header.periodic);
            if tilt.is_empty() { Some(space) } else { space.with_tilt(tilt).ok() }
        };
        let space = space_of(&header.sides, &header.tilt)?;
        let positions = self.rows(header.grains, space.dim, padded)?;
        let (radii, masses) = (self.rows(header.grains, 1, |row| row[0])?, self.rows(header.grains, 1, |row| row[0])?);
        let mut packing = Packing::new(space, &positions, &radii, model).ok().filter(|packing| !packing.is_empty())?;
        let spring = |row: &[f64]| Spring {
            first: row[0] as u32,
            second: row[1] as u32,
            force: Vector::from(padded(&row[2..])),
        };
        packing.set_springs(self.rows(header.springs, 2 + space.dim, spring)?).ok()?;
        let mut state = State { line: header.search_line.into(), ..State::at_rest(packing, masses) };
        for array in header.arrays {
            let width = array.components(space.dim);
            let values = self.numbers(header.grains * width, f32::from_le_bytes)?.chunks(width).map(padded).collect();
            match array {
                Array::Velocities => state.velocities = values,
                Array::Spins => state.spins = values,
                Array::BaseForces => state.base_forces = values,
                Array::Directions => state.directions = values,
            }
        }
        let mut loading = None;
        if let Some(schema::Loading { covered, row_sides, row_tilt }) = &header.loading {
            let row_space = space_of(row_sides, row_tilt).filter(|own| own.dim == space.dim && covered.is_finite())?;
            let row_positions = self.rows(header.grains, space.dim, |row| Vector::from(padded(row)))?;
            loading = Some(LoadingState { covered: *covered, row_space, row_positions });
        }
        let Header { identity, run_state, log_lengths, .. } = header;
        self.0.is_empty().then_some(Checkpoint { identity, run_state: run_state.into(), log_lengths, state, loading })
    }
}
