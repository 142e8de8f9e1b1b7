//! The contacts of a packing and the forces in them: the plain f64 reference that certifies the engines.

use nalgebra::Matrix3;
use rayon::prelude::*;

use crate::error::{Error, Result, bad_input};
use crate::model::contact::{ContactGeometry, Friction, Law, Model};
use crate::model::neighbors::{PairSearch, usual_contacts};
use crate::model::packing::Packing;
use crate::model::space::{SHEAR_AXES, Vector, Wall};
use crate::model::springs::{Spring, Springs};
use crate::support::groups::Groups;
use crate::support::memory;

/// Links whose grains are fetched together.
const FETCH: usize = 512;

/// Two overlapping grains, `first < second`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ContactPair {
    pub first: u32,
    pub second: u32,
    /// The unit vector from the first centre to the second.
    pub normal: Vector,
    pub distance: f64,
    pub overlap: f64,
    /// The size of the normal force.
    pub force: f64,
}

impl ContactPair {
    pub fn key(&self) -> (u32, u32) {
        (self.first, self.second)
    }

    pub fn ends(&self) -> [usize; 2] {
        [self.first as usize, self.second as usize]
    }
}

/// A grain pressed into a wall.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WallContact {
    pub grain: usize,
    pub wall: Wall,
    /// The unit vector from the centre to the wall.
    pub normal: Vector,
    pub geometry: ContactGeometry,
    /// The size of the normal force.
    pub force: f64,
}

impl WallContact {
    /// From the centre to the wall.
    pub fn branch(&self) -> Vector {
        self.normal * (self.geometry.reach - self.geometry.overlap)
    }
}

/// A contact of either kind, as its friction sees it.
#[derive(Clone, Copy)]
pub(crate) struct Grip {
    pub spring: Spring,
    pub normal: Vector,
    pub force: f64,
    pub friction: Friction,
    /// k_t.
    pub stiffness: f64,
}

impl Grip {
    /// The couple across the normal, and along it.
    pub fn rolling_and_twisting(&self) -> [Vector; 2] {
        let twisting = self.normal * self.normal.dot(&self.spring.couple);
        [self.spring.couple - twisting, twisting]
    }

    /// The spring as the friction laws admit it: its force tangent, and each of its parts within its bound.
    fn admitted(&self) -> Spring {
        // Just inside the bounds, so that they still hold after rounding.
        let capped = |part: Vector, coefficient: f64| part.cap_magnitude(coefficient * self.force * (1.0 - 1e-12));
        let tangent = self.spring.force - self.normal * self.normal.dot(&self.spring.force);
        let [rolling, twisting] = self.rolling_and_twisting();
        let couple = capped(rolling, self.friction.rolling) + capped(twisting, self.friction.twisting);
        Spring { force: capped(tangent, self.friction.coefficient), couple, ..self.spring }
    }

    pub fn energy(&self) -> f64 {
        let [rolling, twisting] = self.rolling_and_twisting().map(|part| part.norm_squared());
        let of_couple = rolling / self.friction.rolling_ratio + twisting / self.friction.twisting_ratio;
        (self.spring.force.norm_squared() + of_couple) / (2.0 * self.stiffness.max(f64::MIN_POSITIVE))
    }
}

pub(crate) struct Network<'a> {
    pub packing: &'a Packing,
    /// Sorted by pair.
    pub contacts: Vec<ContactPair>,
    pub walls: Vec<WallContact>,
}

/// The measured peak of checking, cleaning, drawing or saving a packing, with a margin, and without the packing itself.
pub(crate) fn analysis_bytes(grains: usize, dim: usize, model: &Model) -> f64 {
    // Under Hertz's law a .mat file lists the backbone's contacts too.
    let per_contact = 90.0 + 50.0 * f64::from(model.friction.is_some()) + 60.0 * f64::from(model.law == Law::Hertz);
    per_contact * usual_contacts(grains, dim) as f64
}

pub(crate) fn require_memory_to_analyse(grains: usize, dim: usize, model: &Model) -> Result<()> {
    let job = format!("a packing of {grains} grains");
    memory::require(analysis_bytes(grains, dim, model), &job, |_| "use a smaller one".into())
}

fn coincident_centres(first: u32, second: u32) -> Error {
    bad_input!(
        format!(
            "grains {} and {} (counted from 1) have the same centre, so their force has no direction",
            first + 1,
            second + 1
        ),
        "remove or move one"
    )
}

/// Only a slim key is searched for and sorted, and each link is then written once, in its place: at a million grains,
/// moving whole links about costs more than finding them.
fn find_contacts(packing: &Packing) -> Result<Vec<ContactPair>> {
    let Packing { space, model, positions, radii, .. } = packing;
    let found = PairSearch::new(space, positions, radii, 0.0)
        .map_contacts(|pair| Some((pair.first, pair.second, pair.image)))?;
    let mut keys = Groups::new(packing.len(), found.iter().map(|&key| (key.0 as usize, key))).into_items();
    drop(found);
    keys.par_chunk_by_mut(|a, b| a.0 == b.0).for_each(<[_]>::sort_unstable);
    let contact = |(&(first, second, image), &(position, radius)): (&(u32, u32, [i8; 3]), &(Vector, f64))| {
        let separation = (space.wrap(position) - space.wrap(positions[first as usize])) + space.image_shift(image);
        let distance = separation.norm();
        let geometry = ContactGeometry::pair(radii[first as usize], radius, distance);
        let stiffness = model.stiffness * packing.makeup.relative_stiffness(first as usize, second as usize);
        let force = stiffness * model.law.force(geometry);
        ContactPair { first, second, normal: separation / distance, distance, overlap: geometry.overlap, force }
    };
    let unset = ContactPair { first: 0, second: 0, normal: Vector::zeros(), distance: 0.0, overlap: 0.0, force: 0.0 };
    let mut contacts: Vec<ContactPair> = rayon::iter::repeat_n(unset, keys.len()).collect();
    contacts.par_chunks_mut(FETCH).zip(keys.par_chunks(FETCH)).for_each(|(contacts, keys)| {
        // A loop that only fetches keeps many cache misses in flight at once.
        let seconds: Vec<(Vector, f64)> =
            keys.iter().map(|key| (positions[key.1 as usize], radii[key.1 as usize])).collect();
        contacts.iter_mut().zip(keys.iter().zip(&seconds).map(contact)).for_each(|(place, contact)| *place = contact);
    });
    contacts.retain(|contact| contact.overlap > 0.0);
    Ok(contacts)
}

impl<'a> Network<'a> {
    pub fn of(packing: &'a Packing) -> Result<Self> {
        let Packing { space, positions, radii, .. } = packing;
        let contacts = find_contacts(packing)?;
        if let Some(contact) = contacts.iter().find(|contact| contact.distance == 0.0) {
            return Err(coincident_centres(contact.first, contact.second));
        }
        let mut walls = Vec::new();
        for wall in space.walls() {
            for (grain, (position, &radius)) in positions.iter().zip(radii).enumerate() {
                let geometry = ContactGeometry::wall(radius, radius - space.distance_to(wall, position));
                if geometry.overlap > 0.0 {
                    let model = packing.model_between(grain, grain);
                    let force = model.stiffness * model.law.force(geometry);
                    walls.push(WallContact { grain, wall, normal: space.normal_to(wall, position), geometry, force });
                }
            }
        }
        Ok(Self { packing, contacts, walls })
    }

    fn geometry(&self, contact: &ContactPair) -> ContactGeometry {
        let [radius, other_radius] = contact.ends().map(|grain| self.packing.radii[grain]);
        ContactGeometry::pair(radius, other_radius, contact.distance)
    }

    /// The box sides that lie between the second grain and the image of it that the first one touches.
    pub fn image(&self, contact: &ContactPair) -> [i64; 3] {
        let Packing { space, positions, .. } = self.packing;
        let [first, second] = contact.ends().map(|grain| space.wrap(positions[grain]));
        space.image_of(&(first + contact.normal * contact.distance - second))
    }

    /// Whether no grain touches another or a wall.
    pub fn is_empty(&self) -> bool {
        self.contacts.is_empty() && self.walls.is_empty()
    }

    pub fn coordination(&self) -> Vec<u32> {
        let mut counts = vec![0; self.packing.len()];
        self.contacts.iter().flat_map(ContactPair::ends).for_each(|grain| counts[grain] += 1);
        counts
    }

    /// The mean over the links, or 0 without any.
    pub fn mean(&self, value: impl Fn(&ContactPair) -> f64) -> f64 {
        self.contacts.iter().fold(0.0, |sum, contact| sum + value(contact)) / self.contacts.len().max(1) as f64
    }

    pub fn mean_force(&self) -> f64 {
        self.mean(|contact| contact.force)
    }

    /// What residuals are shares of: the mean force, or the mean weight if that is more.
    pub fn force_scale(&self) -> f64 {
        self.mean_force().max(self.packing.makeup.mean_weight())
    }

    pub fn mean_overlap(&self) -> f64 {
        self.mean(|contact| contact.overlap)
    }

    /// U, of the normal forces between grains.
    pub fn elastic_energy(&self) -> f64 {
        self.contacts.iter().fold(0.0, |work, contact| work + contact.force * contact.overlap)
            / (self.packing.model.law.exponent() + 1.0)
    }

    pub fn normal_stiffness(&self, contact: &ContactPair) -> f64 {
        let [first, second] = contact.ends();
        let model = self.packing.model_between(first, second);
        model.stiffness * model.law.stiffness(self.geometry(contact))
    }

    pub fn wall_stiffness(&self, wall: &WallContact) -> f64 {
        let model = self.packing.model_between(wall.grain, wall.grain);
        model.stiffness * model.law.stiffness(wall.geometry)
    }

    /// `None` without friction.
    pub fn grip(&self, contact: &ContactPair, spring: Spring) -> Option<Grip> {
        let [first, second] = contact.ends();
        let friction = self.packing.model_between(first, second).friction?;
        let stiffness = friction.tangential.stiffness(self.normal_stiffness(contact));
        Some(Grip { spring, normal: contact.normal, force: contact.force, friction, stiffness })
    }

    /// `None` on a smooth wall.
    pub fn wall_grip(&self, wall: &WallContact) -> Option<Grip> {
        let friction = self.packing.model_between(wall.grain, wall.grain).at_wall().friction?;
        let stiffness = friction.tangential.stiffness(self.wall_stiffness(wall));
        Some(Grip { spring: self.wall_spring(wall), normal: wall.normal, force: wall.force, friction, stiffness })
    }

    /// Of every frictional contact: those of two grains in order, and then those with walls.
    pub fn grips(&self) -> impl Iterator<Item = Grip> {
        let of_grains = self.sprung_contacts().filter_map(|(contact, spring)| self.grip(contact, spring));
        of_grains.chain(self.walls.iter().filter_map(|wall| self.wall_grip(wall)))
    }

    pub fn wall_spring(&self, wall: &WallContact) -> Spring {
        self.packing.springs.of((wall.grain as u32, Spring::number_of(wall.wall)))
    }

    /// Each link with its spring, which may be blank.
    pub fn sprung_contacts(&self) -> impl Iterator<Item = (&ContactPair, Spring)> {
        let mut springs = self.packing.springs.iter().peekable();
        self.contacts.iter().map(move |contact| {
            while springs.next_if(|spring| spring.key() < contact.key()).is_some() {}
            let blank = Spring::sliding(contact.first, contact.second, Vector::zeros());
            (contact, springs.next_if(|spring| spring.key() == contact.key()).unwrap_or(blank))
        })
    }

    /// Each link with the tangential force on its first grain.
    pub fn loaded_contacts(&self) -> impl Iterator<Item = (&ContactPair, Vector)> {
        self.sprung_contacts().map(|(contact, spring)| (contact, spring.force))
    }

    /// The sum on each grain of its weight and of the normal forces of its neighbours and of the walls.
    pub fn net_normal_forces(&self) -> Vec<Vector> {
        let mut net = vec![Vector::zeros(); self.packing.len()];
        for contact in &self.contacts {
            net[contact.first as usize] -= contact.normal * contact.force;
            net[contact.second as usize] += contact.normal * contact.force;
        }
        for wall in &self.walls {
            net[wall.grain] -= wall.normal * wall.force;
        }
        for (force, weight) in net.iter_mut().zip(&self.packing.makeup.weights) {
            force[self.packing.space.dim - 1] -= weight;
        }
        net
    }

    /// The net force on each grain, and the net torque over its radius; no torques without springs.
    pub fn net_loads(&self) -> (Vec<Vector>, Vec<Vector>) {
        let mut forces = self.net_normal_forces();
        if self.packing.springs.is_empty() {
            return (forces, Vec::new());
        }
        let mut torques = vec![Vector::zeros(); forces.len()];
        for (contact, spring) in self.sprung_contacts() {
            let torque = self.packing.torque_of(&spring);
            for (grain, sign) in contact.ends().into_iter().zip([1.0, -1.0]) {
                forces[grain] += spring.force * sign;
                torques[grain] += contact.normal.cross(&spring.force) + torque * (sign / self.packing.radii[grain]);
            }
        }
        for wall in &self.walls {
            let spring = self.wall_spring(wall);
            forces[wall.grain] += spring.force;
            torques[wall.grain] += wall.normal.cross(&spring.force) + spring.couple;
        }
        (forces, torques)
    }

    /// The whole force that a grain exerts on a wall.
    pub fn push_on(&self, wall: &WallContact) -> Vector {
        wall.normal * wall.force - self.wall_spring(wall).force
    }

    /// Σ (force on the wall)_a × (branch to it)_b.
    pub fn wall_virial(&self) -> Matrix3<f64> {
        self.walls.iter().map(|wall| self.push_on(wall) * wall.branch().transpose()).sum()
    }

    /// The stress times the volume.
    pub fn virial(&self) -> Matrix3<f64> {
        let add = |sum, (contact, tangential): (&ContactPair, Vector)| {
            sum + (contact.normal * contact.force - tangential) * (contact.normal * contact.distance).transpose()
        };
        self.loaded_contacts().fold(self.wall_virial(), add)
    }

    /// The normal stress on each axis. Between smooth walls, it is in balance the force on a wall over its area.
    pub fn normal_stresses(&self) -> Vector {
        self.virial().diagonal() / self.packing.space.volume()
    }

    /// σ_xy, σ_xz and σ_yz.
    pub fn shear_stresses(&self) -> Vector {
        let virial = self.virial();
        Vector::from(SHEAR_AXES.map(|[row, column]| virial[(row, column)])) / self.packing.space.volume()
    }

    /// The springs as the friction laws admit them in f64. An engine meets those laws only to f32 rounding.
    pub fn admissible_springs(&self) -> Springs {
        self.grips().map(|grip| grip.admitted()).collect::<Springs>().sorted()
    }

    /// Whether some contact spans half of a periodic side. Its pair then touches on both sides, or in a tilted box
    /// through an image that the minimum-image convention of other programs misses.
    pub fn spans_half_the_box(&self) -> bool {
        let space = &self.packing.space;
        let spans = |contact: &ContactPair, axis: usize| {
            space.wraps(axis) && 2.0 * contact.distance * contact.normal[axis].abs() >= space.sides()[axis]
        };
        self.contacts.iter().any(|contact| (0..space.dim).any(|axis| spans(contact, axis)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::space::Space;

    /// The second grain is 0.95 above the first, and its nearer image in y lies far to the side.
    #[test]
    fn a_single_contact_may_span_half_of_a_tilted_box() {
        for (height, spans) in [(1.8, true), (2.0, false)] {
            let space = Space::periodic(&[9.0, height]).unwrap().with_tilt(&[3.0]).unwrap();
            let centres = [[4.0, 0.1, 0.0], [4.0, 1.05, 0.0]];
            let model = Model::new(Law::Hooke, 1.0);
            let packing = Packing::unchecked(space, model, centres.map(Vector::from).into(), vec![0.5; 2]);
            let network = Network::of(&packing).unwrap();
            assert_eq!((network.contacts.len(), network.spans_half_the_box()), (1, spans));
        }
    }
}
