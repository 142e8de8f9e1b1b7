//! Finds every pair of grains closer than a gap, in f64 and in time proportional to grains and pairs.
//!
//! Within a class of sizes the larger grain of a pair finds it, and between two classes the smaller one does, so no
//! grain searches more than a few cells. In a narrow box a pair is reported once for each periodic image within reach.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::error::{Result, require};
use crate::model::cells::{Grid, SizeClass, bucket_count};
use crate::model::space::{Space, Vector};
use crate::support::groups::Groups;
use crate::support::memory;

/// Two grains, `first < second`, and the vector from the first to the second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pair {
    pub first: u32,
    pub second: u32,
    pub separation: Vector,
    /// The sides between the second grain, wrapped, and the image of it that is meant.
    pub image: [i8; 3],
}

/// Grains searched by one task. Fixed, so that the order of the pairs never depends on the thread count.
const TASK_SIZE: usize = 2048;
const TASKS_AT_A_TIME: usize = 32;
const PAIRS_AT_A_TIME: usize = 1 << 18;
/// The most pairs that may touch: so many a grain, and so many more. Jammed spheres have 3 a grain, and equal ones
/// that fill their space 20 times over have 80.
const MOST_PAIRS_PER_GRAIN: usize = 100;
/// The pairs that are allowed beyond those, for small crowds.
const SPARE_PAIRS: usize = 1_000_000;
/// Pairs are counted in 32 bits, from both ends.
const MOST_PAIRS: usize = 2_000_000_000;
/// What an analysis holds for each contact at its peak, under the model that needs most.
const BYTES_PER_CONTACT: f64 = 200.0;

pub(crate) fn mean_diameter(radii: &[f64]) -> f64 {
    2.0 * radii.iter().sum::<f64>() / radii.len() as f64
}

/// The pairs of a packing well above jamming, for which every estimate of memory allows.
pub(crate) fn usual_contacts(grains: usize, dim: usize) -> usize {
    grains.saturating_mul(dim + 1)
}

#[derive(Clone, Copy, Default)]
struct Member {
    position: Vector,
    radius: f64,
    index: u32,
}

/// The pairs whose surfaces are at most `gap` apart.
pub(crate) struct PairSearch<'a> {
    space: &'a Space,
    gap: f64,
    classes: Vec<SizeClass>,
    grids: Vec<Grid>,
    bucket_starts: Vec<u32>,
    members: Vec<Member>,
}

impl<'a> PairSearch<'a> {
    pub fn new(space: &'a Space, positions: &[Vector], radii: &[f64], gap: f64) -> Self {
        let classes = SizeClass::all(radii, gap);
        let grids = Grid::of_classes(space, (positions, radii), &classes, |class| class.mean_diameter + gap);
        let bucket_of = |(&position, &radius): (&Vector, &f64)| {
            grids[SizeClass::place(&classes, radius)].bucket_of(&space.wrap(position)) as u32
        };
        let buckets: Vec<u32> = positions.par_iter().zip(radii).map(bucket_of).collect();
        let keyed = buckets.iter().map(|&bucket| bucket as usize).zip(0u32..);
        let (bucket_starts, items) = Groups::new(bucket_count(&grids), keyed).into_parts();
        let fetch = |&index: &u32| Member { position: positions[index as usize], radius: radii[index as usize], index };
        // Fetching alone keeps many cache misses in flight at once.
        let mut members: Vec<Member> = items.par_iter().map(fetch).collect();
        members.par_iter_mut().for_each(|member| member.position = space.wrap(member.position));
        Self { space, gap, classes, grids, bucket_starts, members }
    }

    /// What `convert` makes of the pairs, in an order that depends on the input alone.
    pub fn map<T: Send + Copy>(&self, convert: impl Fn(Pair) -> Option<T> + Sync) -> Vec<T> {
        self.map_at_most(usize::MAX, convert).expect("no count exceeds that limit")
    }

    /// The same for pairs that count as contacts, unless there are too many for the limit or the memory.
    pub fn map_contacts<T: Send + Copy>(&self, convert: impl Fn(Pair) -> Option<T> + Sync) -> Result<Vec<T>> {
        let grains = self.members.len();
        if let Some(pairs) = self.map_at_most(usual_contacts(grains, self.space.dim) + TASK_SIZE, &convert) {
            return Ok(pairs);
        }
        let limit = (MOST_PAIRS_PER_GRAIN * grains + SPARE_PAIRS).min(MOST_PAIRS);
        let count = self.count_up_to(limit);
        let mend = if self.gap > 0.0 { "lower the gap" } else { "check that sizes and centres share a unit" };
        require!(
            count <= limit,
            "grains lie piled on each other: more than {limit} pairs touch, and the limit is \
             {MOST_PAIRS_PER_GRAIN} a grain and {SPARE_PAIRS} more",
            "{mend}"
        );
        let job = format!("a network of {count} contacts");
        memory::require(BYTES_PER_CONTACT * count as f64, &job, |_| mend.into())?;
        Ok(self.map(convert))
    }

    /// Hands them to `consume` in the same order, and holds only a few at a time.
    pub fn for_each<T: Send>(&self, convert: impl Fn(Pair) -> T + Sync, mut consume: impl FnMut(T)) {
        let mut left = &self.members[..];
        let mut size = 1;
        while !left.is_empty() {
            let members = left.split_off(..size.min(left.len())).unwrap_or_default();
            let find = |members: &[Member]| {
                let mut found = Vec::new();
                members.iter().for_each(|member| self.visit_pairs_found_by(member, |pair| found.push(convert(pair))));
                found
            };
            let parts: Vec<Vec<T>> = members.par_chunks(size.div_ceil(TASKS_AT_A_TIME)).map(find).collect();
            let pairs: usize = parts.iter().map(Vec::len).sum();
            size = (size * PAIRS_AT_A_TIME / pairs.max(1)).clamp(1, (2 * size).min(TASK_SIZE));
            parts.into_iter().flatten().for_each(&mut consume);
        }
    }

    /// Their number, or as soon as it is known to exceed `limit`, some number that does.
    fn count_up_to(&self, limit: usize) -> usize {
        let total = AtomicUsize::new(0);
        self.members.par_chunks(TASK_SIZE).try_for_each(|members| self.visit_within(members, &total, limit, drop));
        total.into_inner()
    }

    fn map_at_most<T: Send + Copy>(&self, limit: usize, convert: impl Fn(Pair) -> Option<T> + Sync) -> Option<Vec<T>> {
        let total = AtomicUsize::new(0);
        let parts: Vec<Vec<T>> = (self.members.par_chunks(TASK_SIZE))
            .map(|members| {
                let mut found = Vec::with_capacity(usual_contacts(members.len(), self.space.dim));
                self.visit_within(members, &total, limit, |pair| found.extend(convert(pair)))?;
                found.shrink_to_fit();
                Some(found)
            })
            .collect::<Option<_>>()?;
        let mut pairs = Vec::with_capacity(parts.iter().map(Vec::len).sum());
        parts.into_iter().for_each(|part| pairs.extend(part));
        Some(pairs)
    }

    /// Adds the pairs that these members find to `total`, and gives up once that exceeds `limit`.
    fn visit_within(
        &self,
        members: &[Member],
        total: &AtomicUsize,
        limit: usize,
        mut visit: impl FnMut(Pair),
    ) -> Option<()> {
        let report = |count: usize| (total.fetch_add(count, Ordering::Relaxed) + count <= limit).then_some(());
        let mut unreported = 0;
        for member in members {
            self.visit_pairs_found_by(member, |pair| {
                unreported += 1;
                visit(pair);
            });
            if unreported > TASK_SIZE {
                report(std::mem::take(&mut unreported))?;
            }
        }
        report(unreported)
    }

    fn visit_pairs_found_by(&self, own: &Member, mut visit: impl FnMut(Pair)) {
        let own_class = SizeClass::place(&self.classes, own.radius);
        for (place, grid) in self.grids[..=own_class].iter().enumerate() {
            let is_larger_class = place < own_class;
            let other_radius = if is_larger_class { self.classes[place].largest_radius } else { own.radius };
            grid.visit_runs(self.space, &own.position, own.radius + other_radius + self.gap, |run| {
                let shift = self.space.image_shift(run.image);
                let [start, end] = [run.buckets.start, run.buckets.end].map(|at| self.bucket_starts[at] as usize);
                for other in &self.members[start..end] {
                    let separation = (other.position - own.position) + shift;
                    // Slightly generous, so that the caller's own test decides the borderline pairs.
                    let reach = own.radius + other.radius + self.gap;
                    let near = separation.norm_squared() <= reach.powi(2) * (1.0 + 1e-15);
                    // `&` and `|` keep this to one unpredictable branch.
                    let smaller =
                        (other.radius < own.radius) | ((other.radius == own.radius) & (other.index > own.index));
                    if near & (smaller | is_larger_class) && grid.is_in_row(&other.position, run.row) {
                        let sign = if own.index < other.index { 1 } else { -1 };
                        visit(Pair {
                            first: own.index.min(other.index),
                            second: own.index.max(other.index),
                            separation: separation * f64::from(sign),
                            image: run.image.map(|sides| sides * sign),
                        });
                    }
                }
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use crate::model::contact::{Law, Model};
    use crate::model::oracle;
    use crate::model::packing::Packing;
    use crate::model::space::Space;

    #[test]
    fn a_pile_is_refused_and_a_crowd_is_not() {
        let pile = |grains: usize| {
            let mut positions: Vec<_> = (0..grains).map(|grain| [1.0 + 1e-6 * grain as f64, 1.0, 0.0]).collect();
            positions.push([900.0, 900.0, 0.0]);
            let space = Space::periodic(&[1e3; 2]).unwrap();
            let model = Model::new(Law::Hooke, 1.0);
            let packing = Packing::new(space, &positions, &vec![0.5; grains + 1], model).unwrap();
            crate::model::network::Network::of(&packing).map(|network| network.contacts.len())
        };
        assert_eq!(pile(1000).unwrap(), 1000 * 999 / 2);
        assert!(pile(20_000).unwrap_err().to_string().contains("more than 3000100 pairs touch"));
    }

    proptest! {
        #![proptest_config(crate::model::oracle::seeded(300))]

        #[test]
        fn pairs_match_brute_force(
            sides in vec(2.0..9.0, 2..=3),
            walls in any::<[bool; 3]>(),
            grains in vec(([-2.0..3.0, -2.0..3.0, -2.0..3.0], 0.05..1.0f64), 0..40),
            gap in 0.0..0.6,
            // Empty space around the grains, which then lie across the faces of the box.
            emptiness in proptest::sample::select(&[1.0, 1.0, 1e3]),
        ) {
            let wide: Vec<f64> = sides.iter().map(|side| side * emptiness).collect();
            let space = Space::periodic(&wide).unwrap().with_periodic_axes(walls.map(|wall| !wall));
            let place = |(shares, _): &([f64; 3], f64)| std::array::from_fn(|axis| shares[axis] * space.width(axis) / emptiness);
            let positions: Vec<[f64; 3]> = grains.iter().map(place).collect();
            let radii: Vec<f64> = grains.iter().map(|grain| grain.1).collect();
            let packing = Packing::new(space, &positions, &radii, Model::new(Law::Hooke, 1.0)).unwrap();
            let found = super::PairSearch::new(&space, &packing.positions, &radii, gap).map(Some);
            let expected = oracle::pairs(&packing, gap);
            prop_assert_eq!(found.len(), expected.len());
            for (first, second, separation) in expected {
                let same_grains = |pair: &&super::Pair| (pair.first as usize, pair.second as usize) == (first, second);
                prop_assert!(found.iter().filter(same_grains).any(|pair| (pair.separation - separation).norm() < 1e-12 * emptiness));
            }
        }
    }
}
