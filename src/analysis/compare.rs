//! Two states of the same grains: how each has moved apart from the box, and which contacts have changed.

use std::borrow::Cow;
use std::collections::HashMap;

use nalgebra::Matrix3;
use rayon::prelude::*;

use crate::analysis::examine::Examined;
use crate::analysis::lattice_map::Turns;
use crate::error::{Result, bad_input, require};
use crate::model::neighbors::{PairSearch, mean_diameter};
use crate::model::network::ContactPair;
use crate::model::packing::{Packing, picked};
use crate::model::record::Record;
use crate::model::space::Vector;

/// Near neighbours have surfaces within this share of the mean diameter, which takes in the first shell.
const NEAR: f64 = 0.5;

/// What [`compare`] finds. In 2D every z component is 0.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// Each grain's displacement after the first box is mapped onto the second, less the mean of the backbone's.
    pub nonaffine: Vec<[f64; 3]>,
    /// Its root mean square over the backbone.
    pub nonaffine_rms: f64,
    /// Whether each grain is in the backbone of both states. If none is, all count as backbone.
    pub backbone: Vec<bool>,
    /// Falk and Langer's D²min: the least sum of squares by which a linear map misses the new places of a grain's
    /// neighbours. Those are the grains whose surfaces were within half a mean diameter.
    pub d2min: Vec<f64>,
    /// The pairs that touch in the second state alone, sorted.
    pub contacts_made: Vec<[usize; 2]>,
    /// Those that touch in the first alone.
    pub contacts_broken: Vec<[usize; 2]>,
}

/// What a comparison needs to remember of a state.
pub(crate) struct ContactSnapshot {
    pub packing: Packing,
    backbone: Vec<bool>,
    pairs: Vec<[usize; 2]>,
}

impl ContactSnapshot {
    pub fn of(Examined { network, backbone, .. }: &Examined) -> Self {
        let Packing { space, model, positions, radii, .. } = network.packing;
        let positions = positions.clone();
        let radii = radii.clone();
        Self {
            packing: Packing::unchecked(*space, *model, positions, radii),
            backbone: backbone.keep.clone(),
            pairs: network.contacts.iter().map(ContactPair::ends).collect(),
        }
    }

    /// All of a comparison but D²min, for boxes less than half a side of shear apart.
    pub fn changes_to(&self, later: &Self) -> Comparison {
        self.changes_beyond(later, Turns::default())
    }

    fn changes_beyond(&self, later: &Self, turns: Turns) -> Comparison {
        let before = &self.packing;
        let after = &later.packing;
        let map = before.space.map_to(&after.space);
        let affine = |old: Vector| map.apply(&old) + turns.displacement([&before.space, &after.space], old);
        let moved = |(old, new): (&Vector, &Vector)| after.space.nearest_image(new - affine(before.space.wrap(*old)));
        let moves: Vec<Vector> = before.positions.iter().zip(&after.positions).map(moved).collect();
        let mut backbone: Vec<bool> = self.backbone.iter().zip(&later.backbone).map(|(old, new)| old & new).collect();
        if !backbone.contains(&true) {
            backbone.fill(true);
        }
        let kept = || moves.iter().zip(&backbone).filter_map(|(moved, &is_kept)| is_kept.then_some(moved));
        let count = kept().count() as f64;
        let mean = kept().sum::<Vector>() / count;
        Comparison {
            nonaffine_rms: (kept().map(|moved| (moved - mean).norm_squared()).sum::<f64>() / count).sqrt(),
            nonaffine: moves.iter().map(|moved| (moved - mean).into()).collect(),
            backbone,
            d2min: Vec::new(),
            contacts_made: missing_from(&self.pairs, &later.pairs),
            contacts_broken: missing_from(&later.pairs, &self.pairs),
        }
    }
}

/// Both lists are sorted.
fn missing_from(known: &[[usize; 2]], pairs: &[[usize; 2]]) -> Vec<[usize; 2]> {
    let mut known = known.iter().peekable();
    let is_new = |pair: &&[usize; 2]| {
        while known.next_if(|other| other < pair).is_some() {}
        known.peek() != Some(pair)
    };
    pairs.iter().filter(is_new).copied().collect()
}

/// Compares two states of the same grains. Grains with ids are matched by those, and listed as in the first.
///
/// ```
/// let record = grainpack::jam(&grainpack::Config::default(), |_| std::ops::ControlFlow::Continue(()))?.record;
/// assert_eq!(grainpack::compare(&record, &record)?.nonaffine_rms, 0.0);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn compare(before: &Record, after: &Record) -> Result<Comparison> {
    let after = &*in_order_of(before, after)?;
    let old = &before.packing;
    let new = &after.packing;
    require!(
        old.len() == new.len() && !old.is_empty() && old.space.is_periodic() == new.space.is_periodic(),
        format!(
            "the states have {} and {} grains, and must agree in that, in dimension and in their walls",
            old.len(),
            new.len()
        ),
        "compare whole states of one packing"
    );
    let other = old.radii.iter().zip(&new.radii).position(|(old, new)| (old - new).abs() > 1e-4 * old);
    require!(
        other.is_none(),
        format!(
            "grain {} has another radius in each state, so these are not the same grains in the same order",
            other.unwrap_or(0) + 1
        )
    );
    let turns = Turns::between(old, new, after.sheared - before.sheared)?;
    let mut comparison =
        ContactSnapshot::of(&before.examine()?).changes_beyond(&ContactSnapshot::of(&after.examine()?), turns);
    comparison.d2min = d2min(old, &comparison.nonaffine);
    Ok(comparison)
}

/// The geometry of `after`, with each grain in the place that its id has in `before`.
pub(crate) fn in_order_of<'a>(before: &Record, after: &'a Record) -> Result<Cow<'a, Record>> {
    if before.ids.is_empty() || before.ids.len() != after.ids.len() || before.ids == after.ids {
        return Ok(Cow::Borrowed(after));
    }
    let mut places: HashMap<u64, u32> = after.ids.iter().map(|id| id.to_bits()).zip(0..).collect();
    let place_of = |id: &f64| {
        places
            .remove(&id.to_bits())
            .ok_or_else(|| bad_input!("the id {id} is not once in each state", "compare the same grains"))
    };
    let order: Vec<u32> = before.ids.iter().map(place_of).collect::<Result<_>>()?;
    let Packing { space, model, positions, radii, .. } = &after.packing;
    let positions = picked(positions, &order);
    let radii = picked(radii, &order);
    let packing = Packing::unchecked(*space, *model, positions, radii);
    Ok(Cow::Owned(Record { min_contacts: after.min_contacts, sheared: after.sheared, ..packing.into() }))
}

/// The map of the box is linear, so only the non-affine moves have a part in the miss.
fn d2min(before: &Packing, moves: &[[f64; 3]]) -> Vec<f64> {
    let Packing { space, positions, radii, .. } = before;
    // For each grain, Σ r rᵀ, Σ u rᵀ and Σ u² over its neighbours at r, which have moved by u against it.
    let mut sums = vec![(Matrix3::zeros(), Matrix3::zeros(), 0.0); before.len()];
    PairSearch::new(space, positions, radii, NEAR * mean_diameter(radii)).for_each(
        |pair| pair,
        |pair| {
            let ends = [pair.first as usize, pair.second as usize];
            let moved = Vector::from(moves[ends[1]]) - Vector::from(moves[ends[0]]);
            for grain in ends {
                let (spread, drift, squares) = &mut sums[grain];
                *spread += pair.separation * pair.separation.transpose();
                *drift += moved * pair.separation.transpose();
                *squares += moved.norm_squared();
            }
        },
    );
    let least = |(spread, drift, squares): (Matrix3<f64>, Matrix3<f64>, f64)| {
        let eigen = spread.symmetric_eigen();
        let axes = eigen.eigenvalues.iter().zip(eigen.eigenvectors.column_iter());
        // The neighbours may not span the space.
        let spanned = axes.filter(|&(&value, _)| value > 1e-12 * spread.trace());
        (squares - spanned.map(|(value, axis)| (drift * axis).norm_squared() / value).sum::<f64>()).max(0.0)
    };
    sums.into_par_iter().map(least).collect()
}
