//! The history of the frictional contacts of a packing.

use rayon::prelude::*;

use crate::model::space::{Vector, Wall};

/// Walls are numbered from here, beyond every grain.
const FIRST_WALL: u32 = 1 << 30;

/// What one contact holds. Both vectors act on `first`, and `second` feels their opposites.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Spring {
    pub first: u32,
    /// A grain, or the [number](Self::number_of) of a wall.
    pub second: u32,
    /// The tangential force.
    pub force: Vector,
    /// The torque against rolling and twisting over the reduced radius, and so a force too. In 2D it points along z.
    pub couple: Vector,
}

impl Spring {
    pub fn sliding(first: u32, second: u32, force: Vector) -> Self {
        Self { first, second, force, couple: Vector::zeros() }
    }

    pub fn number_of(wall: Wall) -> u32 {
        FIRST_WALL + wall.index()
    }

    pub fn wall(&self) -> Option<Wall> {
        Wall::from_index(self.second.checked_sub(FIRST_WALL)?)
    }

    /// As the other grain sees it.
    pub fn mirrored(self) -> Self {
        Self { first: self.second, second: self.first, force: -self.force, couple: -self.couple }
    }

    /// The same spring with `first < second`.
    pub fn ordered(self) -> Self {
        if self.first < self.second { self } else { self.mirrored() }
    }

    pub fn key(&self) -> (u32, u32) {
        (self.first, self.second)
    }

    /// The larger of its two forces.
    pub fn size(&self) -> f64 {
        self.force.norm_squared().max(self.couple.norm_squared()).sqrt()
    }
}

/// Sorted by pair, `first < second`. A contact that is not listed holds nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Springs {
    forces: Vec<((u32, u32), Vector)>,
    /// One for each force, or none while all are zero.
    couples: Vec<Vector>,
}

impl Springs {
    pub fn len(&self) -> usize {
        self.forces.len()
    }

    pub fn is_empty(&self) -> bool {
        self.forces.is_empty()
    }

    pub fn has_couples(&self) -> bool {
        !self.couples.is_empty()
    }

    #[inline]
    pub fn get(&self, place: usize) -> Spring {
        let ((first, second), force) = self.forces[place];
        Spring { first, second, force, couple: self.couples.get(place).copied().unwrap_or_default() }
    }

    pub fn iter(&self) -> impl Iterator<Item = Spring> + Clone {
        (0..self.len()).map(|place| self.get(place))
    }

    pub fn between_grains(&self) -> impl Iterator<Item = Spring> + Clone {
        self.iter().filter(|spring| spring.wall().is_none())
    }

    pub fn on_walls(&self) -> impl Iterator<Item = Spring> + Clone {
        self.iter().filter(|spring| spring.wall().is_some())
    }

    /// That of an ordered pair, which is blank unless it is listed.
    pub fn of(&self, key: (u32, u32)) -> Spring {
        self.of_among(key, 0..self.len())
    }

    /// The same, if it can only be among these places.
    #[inline]
    pub fn of_among(&self, key: (u32, u32), places: std::ops::Range<usize>) -> Spring {
        let found = self.forces[places.clone()].binary_search_by_key(&key, |entry| entry.0);
        found.map_or(Spring::sliding(key.0, key.1, Vector::zeros()), |place| self.get(places.start + place))
    }

    #[inline]
    pub fn push(&mut self, spring: Spring) {
        if self.has_couples() || spring.couple != Vector::zeros() {
            self.couples.resize(self.forces.len(), Vector::zeros());
            self.couples.push(spring.couple);
        }
        self.forces.push((spring.key(), spring.force));
    }

    pub fn joined(parts: Vec<Self>) -> Self {
        let mut whole = Self { forces: Vec::with_capacity(parts.iter().map(Self::len).sum()), couples: Vec::new() };
        let has_couples = parts.iter().any(Self::has_couples);
        for part in parts {
            whole.forces.extend(part.forces);
            whole.couples.extend(part.couples);
            whole.couples.resize(if has_couples { whole.forces.len() } else { 0 }, Vector::zeros());
        }
        whole
    }

    /// After they have been pushed in another order.
    pub fn sorted(mut self) -> Self {
        if !self.has_couples() {
            self.forces.par_sort_unstable_by_key(|entry| entry.0);
            return self;
        }
        let mut all: Vec<Spring> = self.iter().collect();
        all.par_sort_unstable_by_key(Spring::key);
        all.into_iter().collect()
    }

    pub fn scale(&mut self, factor: f64) {
        let forces = self.forces.iter_mut().map(|entry| &mut entry.1);
        forces.chain(&mut self.couples).for_each(|force| *force *= factor);
    }
}

impl FromIterator<Spring> for Springs {
    fn from_iter<I: IntoIterator<Item = Spring>>(springs: I) -> Self {
        let springs = springs.into_iter();
        let mut all = Self { forces: Vec::with_capacity(springs.size_hint().0), couples: Vec::new() };
        springs.for_each(|spring| all.push(spring));
        all
    }
}
