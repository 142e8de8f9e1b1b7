//! A static arrangement of grains, with all that is needed to recompute its forces.

use rayon::prelude::*;

use crate::error::{Result, require};
use crate::model::contact::Model;
use crate::model::grain::grain_volume;
use crate::model::makeup::Makeup;
use crate::model::space::{Affine, Space, Vector};
use crate::model::springs::{Spring, Springs};

/// The most grains in a packing. Pairs are counted in 32 bits.
pub(crate) const MOST_GRAINS: usize = 100_000_000;

/// Light work on fewer grains is not worth a hand-over to another thread.
pub(crate) const GRAINS_PER_TASK: usize = 8192;

const DENSEST: f64 = 20.0;

/// Near jamming, friction needs no more contacts than the 2d a grain of a frictionless packing.
pub(crate) fn most_springs(grains: usize, dim: usize, friction: bool) -> usize {
    if friction { grains * dim } else { 0 }
}

/// Grains in a box, with the model of their contacts and any tangential forces that these hold.
///
/// ```
/// use grainpack::{Law, Model, Packing, Space};
/// let space = Space::periodic(&[10.0, 10.0])?;
/// let centres = [[1.0, 1.0, 0.0], [1.9, 1.0, 0.0]];
/// let pair = Packing::new(space, &centres, &[0.5, 0.5], Model::new(Law::Hooke, 100.0))?;
/// assert_eq!(pair.len(), 2);
/// # Ok::<(), grainpack::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Packing {
    pub(crate) space: Space,
    pub(crate) model: Model,
    pub(crate) positions: Vec<Vector>,
    pub(crate) radii: Vec<f64>,
    pub(crate) springs: Springs,
    pub(crate) makeup: Makeup,
}

impl Packing {
    /// Checks and copies the grains. In 2D every z must be 0. Centres may lie outside a periodic box.
    pub fn new(space: Space, positions: &[[f64; 3]], radii: &[f64], model: Model) -> Result<Self> {
        let count = positions.len();
        require!(
            count == radii.len(),
            format!("there are {count} centres but {} radii", radii.len()),
            "give one of each"
        );
        require!(count <= MOST_GRAINS, "there are {count} grains", "the limit is {MOST_GRAINS}");
        for (index, (position, radius)) in positions.iter().zip(radii).enumerate() {
            let grain = index + 1;
            let finite = position.iter().all(|coordinate| coordinate.is_finite());
            require!(finite, "grain {grain} of {count} is at {position:?}", "coordinates must be finite");
            require!(space.dim == 3 || position[2] == 0.0, "grain {grain} has a z, but the box has two sides");
            require!(
                radius.is_finite() && *radius > 0.0,
                "grain {grain} has radius {radius:?}",
                "radii must be above 0"
            );
        }
        let positions = positions.iter().map(|&position| position.into()).collect();
        let packing = Self::unchecked(space, model.checked()?, positions, radii.to_vec());
        model.require_fits(space.dim)?;
        space.require_room(packing.largest_diameter())?;
        packing.require_plausible_density()?;
        Ok(packing)
    }

    /// Of one material, weightless, and without history.
    pub(crate) fn unchecked(space: Space, model: Model, positions: Vec<Vector>, radii: Vec<f64>) -> Self {
        Self { space, model, positions, radii, springs: Springs::default(), makeup: Makeup::default() }
    }

    #[inline]
    pub(crate) fn model_between(&self, first: usize, second: usize) -> Model {
        let materials = self.makeup.materials.as_ref();
        materials.map_or(self.model, |materials| materials.between(first, second).applied_to(self.model))
    }

    /// Whether it has anything that release 0.2.0 would misread.
    pub(crate) fn is_extended(&self) -> bool {
        self.model.is_extended() || self.space.tube_diameter().is_some() || self.makeup != Makeup::default()
    }

    /// Refuses grains so crowded that their pairs would fill the memory, as when sizes and centres differ in unit.
    fn require_plausible_density(&self) -> Result<()> {
        let wrapped = self.positions.iter().map(|&position| self.space.wrap(position));
        let (low, high) = wrapped.fold((Vector::repeat(f64::MAX), Vector::repeat(f64::MIN)), |(low, high), point| {
            (low.inf(&point), high.sup(&point))
        });
        let occupied: f64 = (0..self.space.dim).map(|axis| high[axis] - low[axis] + self.largest_diameter()).product();
        let density = self.solid_volume() / self.space.volume().min(occupied);
        require!(
            self.is_empty() || density <= DENSEST,
            "the grains fill their space {density:.3e} times over",
            "check the box, and that sizes and centres share a unit"
        );
        Ok(())
    }

    /// The number of grains.
    pub fn len(&self) -> usize {
        self.radii.len()
    }

    /// Whether there are no grains, as when every one was a rattler.
    pub fn is_empty(&self) -> bool {
        self.radii.is_empty()
    }

    /// The box.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// The contact model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The centres; z is 0 in 2D.
    pub fn positions(&self) -> &[[f64; 3]] {
        bytemuck::cast_slice(&self.positions)
    }

    /// The radii.
    pub fn radii(&self) -> &[f64] {
        &self.radii
    }

    /// φ: the summed volume of the grains over that of the box. Overlaps count twice. Under gravity it is that of the bed's
    /// bulk, clear of the floor and the surface.
    pub fn packing_fraction(&self) -> f64 {
        self.bulk_slab().map_or_else(|| self.solid_volume() / self.space.volume(), |slab| self.fraction_between(slab))
    }

    pub(crate) fn solid_volume(&self) -> f64 {
        self.radii.iter().map(|&radius| grain_volume(self.space.dim, radius)).sum()
    }

    pub(crate) fn specific_surface(&self) -> f64 {
        let dim = self.space.dim;
        self.radii.iter().map(|&radius| dim as f64 * grain_volume(dim, radius) / radius).sum::<f64>()
            / self.solid_volume()
    }

    /// g, which acts along minus the last axis. 0 is none.
    pub fn gravity(&self) -> f64 {
        self.makeup.gravity
    }

    pub(crate) fn centres_beyond_walls(&self) -> usize {
        let is_beyond =
            |position: &&Vector| self.space.walls().any(|wall| self.space.distance_to(wall, position) < 0.0);
        self.positions.iter().filter(is_beyond).count()
    }

    pub(crate) fn largest_diameter(&self) -> f64 {
        2.0 * self.radii.iter().copied().fold(0.0, f64::max)
    }

    pub(crate) fn smallest_diameter(&self) -> f64 {
        2.0 * self.radii.iter().copied().reduce(f64::min).unwrap_or(0.0)
    }

    /// The same grains with these tangential forces, each on the first grain of its pair. Other contacts hold none.
    /// [`contacts`](crate::contacts) reads them.
    pub fn with_springs(mut self, springs: &[([usize; 2], [f64; 3])]) -> Result<Self> {
        require!(
            springs.is_empty() || self.model.friction.is_some(),
            "there are tangential forces but no friction",
            "give it"
        );
        require!(
            self.space.dim == 3 || springs.iter().all(|it| it.1[2] == 0.0),
            "a tangential force has a z, but the box has two sides"
        );
        let spring = |&(pair, force): &([usize; 2], [f64; 3])| {
            let [first, second] = pair.map(|grain| u32::try_from(grain).unwrap_or(u32::MAX));
            Spring::sliding(first.min(MOST_GRAINS as u32), second.min(MOST_GRAINS as u32), force.into())
        };
        self.set_springs(springs.iter().map(spring))?;
        let keys = self.springs.iter().map(|spring| spring.key());
        let repeated = keys.clone().zip(keys.skip(1)).find(|(key, next)| key == next).map(|pair| pair.0);
        require!(
            repeated.is_none(),
            format!("the pair {:?} has two tangential forces", repeated.unwrap_or_default()),
            "give each pair once"
        );
        Ok(self)
    }

    /// Checks and takes springs that come from outside, in any order.
    pub(crate) fn set_springs(&mut self, springs: impl IntoIterator<Item = Spring>) -> Result<()> {
        let checked = |(row, spring): (usize, Spring)| {
            let spring = spring.ordered();
            let is_neighbor = match spring.wall() {
                Some(wall) => self.space.walls().any(|own| own == wall),
                None => spring.first < spring.second && (spring.second as usize) < self.len(),
            };
            require!(
                is_neighbor && (spring.first as usize) < self.len(),
                format!("tangential force {row} does not join two of the {} grains, or one to a wall", self.len())
            );
            let is_finite = spring.force.iter().chain(&spring.couple).all(|value| value.is_finite());
            require!(is_finite, "tangential force {row} is not finite");
            Ok(spring)
        };
        self.springs = (1..).zip(springs).map(checked).collect::<Result<Springs>>()?.sorted();
        Ok(())
    }

    /// The same for springs that have their torques in place of their couples, as files give them.
    pub(crate) fn set_torqued_springs(&mut self, springs: impl IntoIterator<Item = Spring>) -> Result<()> {
        self.set_springs(springs)?;
        if self.springs.has_couples() {
            let own = |spring: Spring| Spring { couple: spring.couple / self.reduced_radius(&spring), ..spring };
            self.springs = self.springs.iter().map(own).collect();
        }
        Ok(())
    }

    pub(crate) fn torque_of(&self, spring: &Spring) -> Vector {
        spring.couple * self.reduced_radius(spring)
    }

    /// R* of a spring's contact, by which its couple becomes a torque.
    pub(crate) fn reduced_radius(&self, spring: &Spring) -> f64 {
        let radius = self.radii[spring.first as usize];
        self.radii.get(spring.second as usize).map_or(radius, |other| radius * other / (radius + other))
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.space.is_finite() && self.positions.iter().flatten().all(|coordinate| coordinate.is_finite())
    }

    /// Multiplies the box and all positions.
    pub(crate) fn scale(&mut self, factor: f64) {
        self.stretch(&Vector::repeat(factor));
    }

    /// The same, with a factor for each axis.
    pub(crate) fn stretch(&mut self, factors: &Vector) {
        self.map(&Affine::scaling(*factors));
    }

    pub(crate) fn map(&mut self, map: &Affine) {
        self.space = self.space.mapped(map);
        self.positions.iter_mut().for_each(|position| *position = self.space.wrap(map.apply(position)));
    }

    /// The listed grains in the listed order, with the springs between them.
    pub(crate) fn select(&self, grains: &[u32]) -> Self {
        let positions = picked(&self.positions, grains);
        let radii = picked(&self.radii, grains);
        Self { positions, radii, springs: self.springs_among(grains), makeup: self.makeup.picked(grains), ..*self }
    }

    fn springs_among(&self, grains: &[u32]) -> Springs {
        if self.springs.is_empty() {
            return Springs::default();
        }
        let mut renumbered = vec![None; self.len()];
        for (&old, new) in grains.iter().zip(0u32..) {
            renumbered[old as usize] = Some(new);
        }
        let carry = |spring: Spring| {
            let first = renumbered[spring.first as usize]?;
            let second = if spring.wall().is_some() { spring.second } else { renumbered[spring.second as usize]? };
            Some(Spring { first, second, ..spring }.ordered())
        };
        self.springs.iter().filter_map(carry).collect::<Springs>().sorted()
    }
}

pub(crate) fn picked<T: Copy + Send + Sync>(values: &[T], indices: &[u32]) -> Vec<T> {
    indices.par_iter().with_min_len(GRAINS_PER_TASK).map(|&index| values[index as usize]).collect()
}
