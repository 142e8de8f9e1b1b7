//! Which shear has led from one periodic box to another. Boxes alone leave whole sides of it open.

use std::f64::consts::TAU;

use nalgebra::Complex;

use crate::error::{Result, require};
use crate::model::packing::Packing;
use crate::model::space::{Space, Vector};

/// The whole sides that are tried for xy, and for each of xz and yz.
const MOST_SIDES: [i32; 2] = [12, 3];
const MOST_WITNESSES: usize = 2000;
/// The number of grains times their squared coherence, which chance exceeds once in e to this power.
const SIGNIFICANT: f64 = 7.0;
/// The coherence that speaks for itself among few grains.
const PLAIN: f64 = 0.9;
/// The coherence by which another shear must beat the least.
const MARGIN: f64 = 0.1;
/// A recorded shear must give the tilt within this share of a side.
const AGREEMENT: f64 = 0.05;

/// In units of the edges.
fn fractions(space: &Space, point: Vector) -> Vector {
    let mut rest = point;
    let mut fractions = Vector::zeros();
    for axis in (0..space.dim).rev() {
        fractions[axis] = rest[axis] / space.width(axis);
        rest -= space.edge(axis) * fractions[axis];
    }
    fractions
}

/// The whole sides of xy, xz and yz beyond the least shear between the boxes.
#[derive(Clone, Copy, Default)]
pub(super) struct Turns([f64; 3]);

impl Turns {
    /// `shear` is the γ that the files record between them, or 0. Otherwise the grains show it.
    pub fn between(before: &Packing, after: &Packing, shear: f64) -> Result<Self> {
        let old = &before.space;
        let new = &after.space;
        let map = before.space.map_to(&after.space);
        let recorded = (shear * new.width(1) - map.apply(&(Vector::y() * old.width(1))).x) / new.width(0);
        if shear != 0.0 && (recorded - recorded.round()).abs() < AGREEMENT {
            return Ok(Self([recorded.round(), 0.0, 0.0]));
        }
        let pairs = before.positions.iter().zip(&after.positions).step_by(before.len().div_ceil(MOST_WITNESSES));
        let witness = |(from, to): (&Vector, &Vector)| {
            (fractions(old, old.wrap(*from)), fractions(new, to - map.apply(&old.wrap(*from))))
        };
        let witnesses: Vec<(Vector, Vector)> = pairs.map(witness).collect();
        let tried = |[along, across]: [usize; 2], most: i32| {
            let most = if across < old.dim && old.wraps(along) && old.wraps(across) { most } else { 0 };
            (-most..=most).map(f64::from)
        };
        let of_x = tried([0, 1], MOST_SIDES[0]).flat_map(|xy| tried([0, 2], MOST_SIDES[1]).map(move |xz| [xy, xz]));
        let ([xy, xz], is_sure) = best(&witnesses, 0, of_x);
        require!(
            is_sure || !(old.is_tilted() || new.is_tilted()),
            "the grains have moved too far to show by how many sides the box was sheared",
            "compare states closer in strain"
        );
        let ([_, yz], _) = best(&witnesses, 1, tried([1, 2], MOST_SIDES[1]).map(|yz| [0.0, yz]));
        Ok(Self([xy, xz, yz]))
    }

    /// What they add to the affine move of a point of the first box.
    pub fn displacement(self, [old, new]: [&Space; 2], point: Vector) -> Vector {
        let Self([xy, xz, yz]) = self;
        let place = fractions(old, point);
        new.edge(0) * (xy * place.y + xz * place.z) + new.edge(1) * (yz * place.z)
    }
}

/// The turns with y and z under which the grains have moved most alike along this edge, and whether chance is ruled
/// out.
fn best(witnesses: &[(Vector, Vector)], edge: usize, tried: impl Iterator<Item = [f64; 2]>) -> ([f64; 2], bool) {
    let count = witnesses.len() as f64;
    let coherence = |[with_y, with_z]: [f64; 2]| {
        let phase = |(place, moved): &(Vector, Vector)| TAU * (moved[edge] - with_y * place.y - with_z * place.z);
        let sum: Complex<f64> = witnesses.iter().map(phase).map(|phase| Complex::new(phase.cos(), phase.sin())).sum();
        sum.re.hypot(sum.im) / count
    };
    let least = coherence([0.0; 2]);
    let scores: Vec<([f64; 2], f64)> = tried.map(|turns| (turns, coherence(turns))).collect();
    let (turns, score) = scores.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
    if score > least + MARGIN && count * score * score > SIGNIFICANT + (scores.len() as f64).ln() {
        (turns, true)
    } else {
        ([0.0; 2], least > PLAIN || count * least * least > SIGNIFICANT)
    }
}
