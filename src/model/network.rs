//! The contacts of a packing and the forces in them: the plain f64 reference that certifies the engines.

use rayon::prelude::*;

use crate::error::{Error, Result, bad_input};
use crate::model::contact::Touch;
use crate::model::neighbors::{Groups, map_pairs_within};
use crate::model::packing::{Packing, Spring};
use crate::model::space::Vector;

/// Links whose grains are fetched together.
const FETCH: usize = 512;

/// Two overlapping grains, `first < second`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub first: u32,
    pub second: u32,
    /// The unit vector from the first centre to the second.
    pub normal: Vector,
    pub distance: f64,
    pub overlap: f64,
    /// The size of the normal force.
    pub force: f64,
}

impl Link {
    pub fn key(&self) -> (u32, u32) {
        (self.first, self.second)
    }

    pub fn ends(&self) -> [usize; 2] {
        [self.first as usize, self.second as usize]
    }
}

/// A grain pressed into a wall.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WallLink {
    pub grain: usize,
    pub axis: usize,
    /// +1 at the wall at 0, which pushes along the axis; −1 at the other.
    pub inward: f64,
    pub touch: Touch,
}

pub(crate) struct Network<'a> {
    pub packing: &'a Packing,
    /// Sorted by pair.
    pub links: Vec<Link>,
    pub walls: Vec<WallLink>,
}

fn coincident_centres(first: u32, second: u32) -> Error {
    bad_input!(
        "grains {} and {} (counted from 1) have the same centre, so their force has no direction; remove or move one",
        first + 1,
        second + 1
    )
}

/// Only a slim key is searched for and sorted, and each link is then written once, in its place: at a million grains,
/// moving whole links about costs more than finding them.
fn find_links(packing: &Packing) -> Vec<Link> {
    let Packing { space, model, positions, radii, .. } = packing;
    let found = map_pairs_within(space, positions, radii, 0.0, |pair| Some((pair.first, pair.second, pair.image)));
    let mut keys = Groups::new(packing.len(), found.iter().map(|&key| (key.0 as usize, key))).into_items();
    drop(found);
    keys.par_chunk_by_mut(|a, b| a.0 == b.0).for_each(<[_]>::sort_unstable);
    let link = |(&(first, second, image), &(position, radius)): (&(u32, u32, [i8; 3]), &(Vector, f64))| {
        let separation = (space.wrap(position) - space.wrap(positions[first as usize])) + space.image_shift(image);
        let distance = separation.norm();
        let touch = Touch::pair(radii[first as usize], radius, distance);
        let force = model.stiffness * model.law.force(touch);
        Link { first, second, normal: separation / distance, distance, overlap: touch.overlap, force }
    };
    let unset = Link { first: 0, second: 0, normal: Vector::zeros(), distance: 0.0, overlap: 0.0, force: 0.0 };
    let mut links: Vec<Link> = rayon::iter::repeat_n(unset, keys.len()).collect();
    links.par_chunks_mut(FETCH).zip(keys.par_chunks(FETCH)).for_each(|(links, keys)| {
        // A loop that only fetches keeps many cache misses in flight at once.
        let seconds: Vec<(Vector, f64)> =
            keys.iter().map(|key| (positions[key.1 as usize], radii[key.1 as usize])).collect();
        links.iter_mut().zip(keys.iter().zip(&seconds).map(link)).for_each(|(place, link)| *place = link);
    });
    links.retain(|link| link.overlap > 0.0);
    links
}

impl<'a> Network<'a> {
    pub fn of(packing: &'a Packing) -> Result<Self> {
        let Packing { space, positions, radii, .. } = packing;
        let links = find_links(packing);
        if let Some(link) = links.iter().find(|link| link.distance == 0.0) {
            return Err(coincident_centres(link.first, link.second));
        }
        let mut walls = Vec::new();
        for axis in space.wall_axes() {
            for (grain, (position, &radius)) in positions.iter().zip(radii).enumerate() {
                for (depth, inward) in space.wall_depths(axis, position, radius).into_iter().zip([1.0, -1.0]) {
                    if depth > 0.0 {
                        walls.push(WallLink { grain, axis, inward, touch: Touch::wall(radius, depth) });
                    }
                }
            }
        }
        Ok(Self { packing, links, walls })
    }

    fn touch(&self, link: &Link) -> Touch {
        let [radius, other_radius] = link.ends().map(|grain| self.packing.radii[grain]);
        Touch::pair(radius, other_radius, link.distance)
    }

    /// The box sides that lie between the second grain and the image of it that the first one touches.
    pub fn image(&self, link: &Link) -> [i64; 3] {
        let Packing { space, positions, .. } = self.packing;
        let [first, second] = link.ends().map(|grain| space.wrap(positions[grain]));
        let shift = first + link.normal * link.distance - second;
        std::array::from_fn(|axis| if axis < space.dim { (shift[axis] / space.sides[axis]).round() as i64 } else { 0 })
    }

    pub fn coordination(&self) -> Vec<u32> {
        let mut counts = vec![0; self.packing.len()];
        self.links.iter().flat_map(Link::ends).for_each(|grain| counts[grain] += 1);
        counts
    }

    /// The mean over the links, or 0 without any.
    pub fn mean(&self, value: impl Fn(&Link) -> f64) -> f64 {
        self.links.iter().fold(0.0, |sum, link| sum + value(link)) / self.links.len().max(1) as f64
    }

    pub fn mean_force(&self) -> f64 {
        self.mean(|link| link.force)
    }

    pub fn mean_overlap(&self) -> f64 {
        self.mean(|link| link.overlap)
    }

    /// U, of the normal forces between grains.
    pub fn elastic_energy(&self) -> f64 {
        self.links.iter().fold(0.0, |work, link| work + link.force * link.overlap)
            / (self.packing.model.law.exponent() + 1.0)
    }

    pub fn normal_stiffness(&self, link: &Link) -> f64 {
        self.packing.model.stiffness * self.packing.model.law.stiffness(self.touch(link))
    }

    pub fn tangential_stiffness(&self, link: &Link) -> f64 {
        self.packing.model.friction.map_or(0.0, |friction| friction.tangential.stiffness(self.normal_stiffness(link)))
    }

    /// Each link with the tangential force on its first grain.
    pub fn loaded_links(&self) -> impl Iterator<Item = (&Link, Vector)> {
        let mut springs = self.packing.springs.iter().peekable();
        self.links.iter().map(move |link| {
            while springs.next_if(|spring| spring.key() < link.key()).is_some() {}
            (link, springs.next_if(|spring| spring.key() == link.key()).map_or(Vector::zeros(), |spring| spring.force))
        })
    }

    /// The sum on each grain of the normal forces of its neighbours and of the walls.
    pub fn net_normal_forces(&self) -> Vec<Vector> {
        let model = &self.packing.model;
        let mut net = vec![Vector::zeros(); self.packing.len()];
        for link in &self.links {
            net[link.first as usize] -= link.normal * link.force;
            net[link.second as usize] += link.normal * link.force;
        }
        for wall in &self.walls {
            net[wall.grain][wall.axis] += wall.inward * model.stiffness * model.law.force(wall.touch);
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
        for (link, tangential) in self.loaded_links() {
            for (grain, sign) in link.ends().into_iter().zip([1.0, -1.0]) {
                forces[grain] += tangential * sign;
                torques[grain] += link.normal.cross(&tangential);
            }
        }
        (forces, torques)
    }

    /// The normal stress on each axis. On one with walls, it is in balance the force on a wall over its area.
    pub fn normal_stresses(&self) -> Vector {
        let Packing { space, model, .. } = self.packing;
        let mut virial = Vector::zeros();
        for (link, tangential) in self.loaded_links() {
            virial += (link.normal * link.force - tangential).component_mul(&link.normal) * link.distance;
        }
        for WallLink { axis, touch, .. } in &self.walls {
            virial[*axis] += model.stiffness * model.law.force(*touch) * (touch.reach - touch.overlap);
        }
        virial / space.volume()
    }

    /// The springs as the friction law admits them in f64: on a contact, tangent to it and within the Coulomb bound.
    /// An engine meets these conditions only to f32 rounding.
    pub fn admissible_springs(&self) -> Vec<Spring> {
        let Some(friction) = self.packing.model.friction else { return Vec::new() };
        let admit = |(link, force): (&Link, Vector)| {
            let tangent = force - link.normal * link.normal.dot(&force);
            // Just inside the bound, so that it still holds after rounding.
            let bound = friction.coefficient * link.force * (1.0 - 1e-12);
            Spring { first: link.first, second: link.second, force: tangent.cap_magnitude(bound) }
        };
        self.loaded_links().map(admit).collect()
    }

    /// Whether some pair touches through two faces of the box at once.
    pub fn has_double_contact(&self) -> bool {
        self.links.windows(2).any(|links| links[0].key() == links[1].key())
    }
}
