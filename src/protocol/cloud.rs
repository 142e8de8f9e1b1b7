//! The loose cloud from which a bed is poured.

use super::random::Random;
use crate::model::neighbors::PairSearch;
use crate::model::packing::Packing;
use crate::model::space::Vector;

/// φ in 2D and 3D at which it is placed, if its container has the room.
pub(super) const CLOUD_FRACTIONS: [f64; 2] = [0.55, 0.4];
/// Grains that overlap are pushed this share of the smaller radius clear of each other, or they would part ever more
/// slowly.
const CLEARANCE: f64 = 0.05;
/// A cloud that still overlaps after so many rounds is too dense for its container.
const ROUNDS: u32 = 60;
/// It is then made so many times as tall.
const GROWTH: f64 = 1.2;

/// Pushes grains at random places apart, until none touches another or a wall.
pub(super) fn separate(packing: &mut Packing, random: &mut Random) {
    let up = packing.space.dim - 1;
    for round in 1.. {
        keep_inside(packing, random);
        if !push_pairs_apart(packing) {
            return;
        }
        if round % ROUNDS == 0 {
            packing.stretch(&Vector::from_fn(|axis, _| if axis == up { GROWTH } else { 1.0 }));
        }
    }
}

fn keep_inside(Packing { space, positions, radii, .. }: &mut Packing, random: &mut Random) {
    for (position, &radius) in positions.iter_mut().zip(&*radii) {
        for wall in space.walls() {
            let depth = radius - space.distance_to(wall, position);
            if depth >= 0.0 {
                // By a random length, or the grains along a wall would stay in one line, and land as a column.
                *position -=
                    space.normal_to(wall, position) * (depth + CLEARANCE / 10.0 * radius * (0.1 + random.uniform()));
            }
        }
        *position = space.wrap(*position);
    }
}

/// Returns whether any overlapped.
fn push_pairs_apart(Packing { space, positions, radii, .. }: &mut Packing) -> bool {
    let mut pairs = PairSearch::new(space, positions, radii, 0.0).map(Some);
    pairs.sort_by_key(|pair| (pair.first, pair.second));
    for pair in &pairs {
        let [first, second] = [pair.first as usize, pair.second as usize];
        let reach = radii[first] + radii[second];
        let push = reach + CLEARANCE * radii[first].min(radii[second]) - pair.separation.norm();
        let direction = pair.separation.try_normalize(0.0).unwrap_or(Vector::y());
        // The smaller grain gives way.
        let volumes = [first, second].map(|grain| radii[grain].powi(space.dim as i32));
        let per_volume = direction * (push / (volumes[0] + volumes[1]));
        positions[first] -= per_volume * volumes[1];
        positions[second] += per_volume * volumes[0];
    }
    !pairs.is_empty()
}
