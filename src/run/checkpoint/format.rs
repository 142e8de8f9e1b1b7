//! The bytes of a checkpoint: a signature, the version, a RON header, the grains' arrays, and a CRC-32 of all that.
//!
//! Numbers are little-endian, and vectors have d components, or 3 for spins. `docs/files.md` has the layout.

use serde::{Deserialize, Serialize};

use crate::engine::{Line, State};
use crate::model::contact::Model;
use crate::model::packing::{Packing, Spring};
use crate::model::space::{Space, Vector, padded};
use crate::protocol::Position;

const SIGNATURE: &[u8] = b"grainpack checkpoint\n";
const VERSION: u32 = 1;

/// All that a run needs to go on.
pub(crate) struct Checkpoint {
    /// What the run was asked for, so that no other run takes this up.
    pub identity: String,
    pub position: Position,
    /// The bytes that each log held.
    pub log_lengths: [u64; 2],
    pub state: State,
}

#[derive(Serialize, Deserialize)]
struct Header {
    identity: String,
    position: Position,
    log_lengths: [u64; 2],
    sides: Vec<f64>,
    periodic: [bool; 3],
    line: Line,
    grains: usize,
    springs: usize,
    /// Which of velocities, spins, base forces and directions follow; the others are zero.
    fields: [bool; 4],
}

pub(super) enum Flaw {
    Damaged(&'static str),
    Newer(u32),
}

fn components(dim: usize) -> [usize; 4] {
    [dim, 3, dim, dim]
}

/// Fills `bytes`, whose memory a run uses again and again.
pub(super) fn encode(bytes: &mut Vec<u8>, identity: &str, position: Position, log_lengths: [u64; 2], state: &State) {
    let Packing { space, positions, radii, springs, .. } = &state.packing;
    let fields = [&state.velocities, &state.spins, &state.base_forces, &state.directions];
    let header = Header {
        identity: identity.to_owned(),
        position,
        log_lengths,
        sides: space.sides().to_vec(),
        periodic: space.periodic,
        line: state.line,
        grains: radii.len(),
        springs: springs.len(),
        fields: fields.map(|field| !field.is_empty()),
    };
    let text = ron::to_string(&header).expect("RON holds every number and text");
    let field_words: usize = fields.iter().zip(components(space.dim)).map(|(field, width)| field.len() * width).sum();
    bytes.clear();
    // Growing by doubling would take twice the memory.
    bytes.reserve_exact(text.len() + 1000 + 8 * (space.dim + 2) * (radii.len() + springs.len()) + 4 * field_words);
    bytes.extend([SIGNATURE, &VERSION.to_le_bytes(), &(text.len() as u64).to_le_bytes(), text.as_bytes()].concat());
    let mut put = |values: &[f64]| values.iter().for_each(|value| bytes.extend(value.to_le_bytes()));
    positions.iter().for_each(|position| put(&position.as_slice()[..space.dim]));
    put(radii);
    put(&state.masses);
    for spring in springs {
        put(&[spring.first.into(), spring.second.into()]);
        put(&spring.force.as_slice()[..space.dim]);
    }
    for (field, width) in fields.into_iter().zip(components(space.dim)) {
        field.iter().flat_map(|vector| &vector[..width]).for_each(|value| bytes.extend(value.to_le_bytes()));
    }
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
        _ => reader.checkpoint(model).ok_or(Flaw::Damaged("its parts do not fit together")),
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

    fn checkpoint(&mut self, model: Model) -> Option<Checkpoint> {
        let length = self.numbers(1, u64::from_le_bytes)?[0];
        let header: Header = ron::de::from_bytes(self.0.split_off(..length as usize)?).ok()?;
        let space = Space { periodic: header.periodic, ..Space::periodic(&header.sides).ok()? };
        let positions = self.rows(header.grains, space.dim, padded)?;
        let (radii, masses) = (self.rows(header.grains, 1, |row| row[0])?, self.rows(header.grains, 1, |row| row[0])?);
        let mut packing = Packing::new(space, &positions, &radii, model).ok().filter(|packing| !packing.is_empty())?;
        let spring = |row: &[f64]| Spring {
            first: row[0] as u32,
            second: row[1] as u32,
            force: Vector::from(padded(&row[2..])),
        };
        packing.set_springs(self.rows(header.springs, 2 + space.dim, spring)?).ok()?;
        let mut state = State { line: header.line, ..State::at_rest(packing, masses) };
        let fields = [&mut state.velocities, &mut state.spins, &mut state.base_forces, &mut state.directions];
        for ((field, width), is_stored) in fields.into_iter().zip(components(space.dim)).zip(header.fields) {
            let values = self.numbers(usize::from(is_stored) * header.grains * width, f32::from_le_bytes)?;
            *field = values.chunks(width).map(padded).collect();
        }
        let Header { identity, position, log_lengths, .. } = header;
        self.0.is_empty().then_some(Checkpoint { identity, position, log_lengths, state })
    }
}
