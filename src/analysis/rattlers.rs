//! `cleanRats`: finds the backbone by peeling off grains with too few contacts.

use crate::error::{Result, require, require_not_negative};
use crate::model::neighbors::PairSearch;
use crate::model::network::Network;
use crate::model::packing::Packing;
use crate::support::groups::Groups;

/// The contacts that a grain touching a wall starts with.
const WALL_CONTACTS: u32 = 2;

/// Which grains [`clean_rats`] keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct CleanOptions {
    /// The fewest contacts that a kept grain has. `None` is 3 in 2D, 2 in 2D with friction, and 4 in 3D.
    pub min_contacts: Option<u32>,
    /// Surfaces closer than this length count as touching. The default, 0, counts overlaps only.
    pub gap: f64,
    /// Grains whose contacts all carry less than this share of the mean normal force go in the first pass: 0.
    pub min_force: f64,
}

/// The grains that are left when the rattlers are gone.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Backbone {
    /// For each grain, whether it stays.
    pub keep: Vec<bool>,
    /// How many grains each pass removed. The last pass, which removes none, is not listed.
    pub removed_per_pass: Vec<usize>,
    /// The contacts between kept grains.
    pub contacts: usize,
    /// The threshold that was applied.
    pub min_contacts: u32,
}

impl Backbone {
    /// The number of kept grains.
    pub fn count(&self) -> usize {
        self.keep.len() - self.removed_per_pass.iter().sum::<usize>()
    }

    /// z = 2 Nc/Nb, or 0 when no grain is kept.
    pub fn coordination(&self) -> f64 {
        2.0 * self.contacts as f64 / self.count().max(1) as f64
    }

    /// The kept grains of `packing`, in their order and at their coordinates.
    pub fn extract(&self, packing: &Packing) -> Result<Packing> {
        let own = self.keep.len();
        let given = packing.len();
        require!(own == given, "this backbone belongs to a packing of {own} grains, not {given}");
        let kept: Vec<u32> = self.grains().map(|grain| grain as u32).collect();
        Ok(packing.select(&kept))
    }

    pub(crate) fn grains(&self) -> impl Iterator<Item = usize> {
        (0..self.keep.len()).filter(|&grain| self.keep[grain])
    }

    pub(crate) fn of(network: &Network, min_contacts: u32) -> Self {
        let pairs: Vec<(u32, u32)> = network.contacts.iter().map(|contact| contact.key()).collect();
        peel(network.packing, &pairs, min_contacts, &[])
    }
}

/// Removes every grain with too few contacts among the remaining ones, again and again until none goes. O(N).
///
/// The packing's own boundaries apply; a grain that touches a wall starts with two contacts.
///
/// ```
/// use grainpack::{CleanOptions, Law, Model, Packing, Space, clean_rats};
/// let row = [[1.0, 1.0, 0.0], [1.9, 1.0, 0.0], [2.8, 1.0, 0.0]];
/// let packing = Packing::new(Space::periodic(&[9.0, 9.0])?, &row, &[0.5; 3], Model::new(Law::Hooke, 1.0))?;
/// let mut options = CleanOptions::default();
/// options.min_contacts = Some(2);
/// assert_eq!(clean_rats(&packing, &options)?.removed_per_pass, [2, 1]);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn clean_rats(packing: &Packing, options: &CleanOptions) -> Result<Backbone> {
    let Packing { space, positions, radii, .. } = packing;
    let gap = options.gap;
    require_not_negative("the gap", gap)?;
    let diameter = packing.largest_diameter();
    require!(
        gap <= diameter || packing.is_empty(),
        "the gap {gap:?} exceeds the largest diameter, {diameter}",
        "lower it"
    );
    let pairs = PairSearch::new(space, positions, radii, gap).map_contacts(|pair| {
        let overlap = radii[pair.first as usize] + radii[pair.second as usize] - pair.separation.norm();
        (overlap > -gap).then_some((pair.first, pair.second))
    })?;
    require_not_negative("min_force", options.min_force)?;
    let weak =
        if options.min_force > 0.0 { weak_grains(&Network::of(packing)?, options.min_force) } else { Vec::new() };
    Ok(peel(packing, &pairs, options.min_contacts.unwrap_or_else(|| customary_min_contacts(packing)), &weak))
}

/// For each grain, whether no contact of it, with a grain or a wall, carries this share of the mean force.
pub(crate) fn weak_grains(network: &Network, min_force: f64) -> Vec<bool> {
    let least = min_force * network.mean_force();
    let mut is_weak = vec![true; network.packing.len()];
    for contact in network.contacts.iter().filter(|contact| contact.force >= least) {
        contact.ends().into_iter().for_each(|grain| is_weak[grain] = false);
    }
    for wall in network.walls.iter().filter(|wall| wall.force >= least) {
        is_weak[wall.grain] = false;
    }
    is_weak
}

impl Packing {
    /// The rule of [`CleanOptions::min_contacts`] that holds unless another is given.
    #[doc(hidden)]
    pub fn customary_min_contacts(&self) -> u32 {
        customary_min_contacts(self)
    }
}

/// GranE's thresholds, which ignore friction in 3D.
pub(crate) fn customary_min_contacts(packing: &Packing) -> u32 {
    if packing.space.dim == 3 && !packing.is_extended() { 4 } else { load_bearing_min_contacts(packing) }
}

/// The fewest contacts on which a grain can carry load. Under gravity its weight takes the place of one.
pub(crate) fn load_bearing_min_contacts(packing: &Packing) -> u32 {
    let weight = u32::from(packing.makeup.has_gravity());
    match packing.model.friction {
        Some(friction) if friction.rolling > 0.0 => 2 - weight,
        // On one contact it would roll off.
        Some(_) => 2,
        None => packing.space.dim as u32 + 1 - weight,
    }
}

/// `is_weak` marks grains that go whatever their contacts, and may be empty.
fn peel(packing: &Packing, pairs: &[(u32, u32)], min_contacts: u32, is_weak: &[bool]) -> Backbone {
    let pairs = pairs.iter().copied();
    let space = &packing.space;
    let both_ways = pairs.clone().flat_map(|(first, second)| [(first as usize, second), (second as usize, first)]);
    let neighbors = Groups::new(packing.len(), both_ways);
    let at_wall = |grain: usize| space.touches_wall(&packing.positions[grain], packing.radii[grain]);
    let mut counts: Vec<u32> = (0..packing.len())
        .map(|grain| neighbors.get(grain).len() as u32 + WALL_CONTACTS * u32::from(at_wall(grain)))
        .collect();
    let mut keep: Vec<bool> =
        (0..packing.len()).map(|grain| counts[grain] >= min_contacts && is_weak.get(grain) != Some(&true)).collect();
    let mut leaving: Vec<u32> = (0..packing.len() as u32).filter(|&grain| !keep[grain as usize]).collect();
    let mut next = Vec::new();
    let mut removed_per_pass = Vec::new();
    // A pass visits only the neighbours of the grains that just left, so a long cascade stays O(N).
    while !leaving.is_empty() {
        removed_per_pass.push(leaving.len());
        for &neighbor in leaving.iter().flat_map(|&grain| neighbors.get(grain as usize)) {
            let count = &mut counts[neighbor as usize];
            *count -= 1;
            if *count < min_contacts && std::mem::take(&mut keep[neighbor as usize]) {
                next.push(neighbor);
            }
        }
        std::mem::swap(&mut leaving, &mut next);
        next.clear();
    }
    let contacts = pairs.filter(|&(first, second)| keep[first as usize] && keep[second as usize]).count();
    Backbone { keep, removed_per_pass, contacts, min_contacts }
}
