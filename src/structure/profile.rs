//! The porosity and the stress in slabs across an axis, or in shells about a tube's.
//!
//! Each grain's volume is cut exactly, and its stress is shared out in the same parts. What presses into a wall counts
//! for the outermost bin, so the means by volume are the packing's own figures.

use std::f64::consts::{FRAC_PI_2, PI};
use std::sync::LazyLock;

use nalgebra::Matrix3;
use rayon::prelude::*;

use super::measurement::Measurement;
use super::{MeasureOptions, Quantity, Span, USUAL_BINS};
use crate::error::{Result, bad_input, require};
use crate::message::{Key, message};
use crate::model::bed::volume_below;
use crate::model::grain::grain_volume;
use crate::model::network::Network;
use crate::model::packing::Packing;
use crate::model::space::{Space, Vector};
use crate::support::bins::Bins;
use crate::support::tracker::Tracker;

const MOST_BINS: usize = 10_000;
/// Fixed, so that sums do not depend on the thread count.
const TASKS: usize = 128;

/// The direction of a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProfileAxis {
    /// Along x. In a tilted box, slabs are parallel to its faces.
    X,
    /// Along y.
    Y,
    /// Along z.
    Z,
    /// Outwards from the axis of a tube.
    R,
}

crate::support::names::named!(ProfileAxis, "axis", X = "x", Y = "y", Z = "z", R = "r");

/// The place of a straight axis, and the length of the profile.
fn direction(space: &Space, options: &MeasureOptions) -> Result<(Option<usize>, f64)> {
    let axis = options.axis.ok_or_else(|| bad_input!("a profile has no direction", message!("give ", Key("axis"))))?;
    if axis == ProfileAxis::R {
        let diameter = space.tube_diameter();
        let no_tube =
            || bad_input!("r counts from the axis of a tube, and there is none", "take the profile along x, y or z");
        return Ok((None, diameter.ok_or_else(no_tube)? / 2.0));
    }
    require!((axis as usize) < space.dim, "a 2D packing has no z", "take the profile along x or y");
    Ok((Some(axis as usize), space.width(axis as usize)))
}

pub(super) fn span(packing: &Packing, options: &MeasureOptions) -> Result<Span> {
    Ok([0.0, direction(&packing.space, options)?.1])
}

/// The nodes and weights of the tanh-sinh rule on 0 to 1, which a root at either end does not disturb.
static QUADRATURE: LazyLock<[[f64; 2]; 31]> = LazyLock::new(|| {
    const STEP: f64 = 0.2;
    std::array::from_fn(|node| {
        let at = STEP * (node as f64 - 15.0);
        let stretched = FRAC_PI_2 * at.sinh();
        [(1.0 + stretched.tanh()) / 2.0, STEP * FRAC_PI_2 * at.cosh() / (2.0 * stretched.cosh().powi(2))]
    })
});

/// Over the heights `[bottom, top]` above a grain's centre, the integral of a function of its radius there, which is smooth
/// except at the radii `kinks`.
fn integrate_over_height(radius: f64, [bottom, top]: [f64; 2], kinks: &[f64], section: impl Fn(f64) -> f64) -> f64 {
    let heights = kinks.iter().filter(|&&kink| kink < radius).map(|kink| (radius * radius - kink * kink).sqrt());
    let mut ends: Vec<f64> = heights.flat_map(|height| [-height, height]).chain([-radius, 0.0, radius]).collect();
    ends.iter_mut().for_each(|end| *end = end.clamp(bottom, top).clamp(-radius, radius));
    ends.sort_by(f64::total_cmp);
    ends.dedup();
    let of_piece = |ends: &[f64]| {
        let length = ends[1] - ends[0];
        let at =
            |share: f64| section((radius * radius - (ends[0] + share * length).powi(2)).max(f64::MIN_POSITIVE).sqrt());
        length * QUADRATURE.iter().map(|&[share, weight]| weight * at(share)).sum::<f64>()
    };
    ends.windows(2).map(of_piece).sum()
}

/// The area that two discs share, whose centres are this far apart.
fn lens(radius: f64, other: f64, distance: f64) -> f64 {
    if distance <= (radius - other).abs() {
        return grain_volume(2, radius.min(other));
    }
    let to_chord = (distance * distance + radius * radius - other * other) / (2.0 * distance);
    volume_below(2, radius, -to_chord) + volume_below(2, other, to_chord - distance)
}

struct Layers<'a> {
    packing: &'a Packing,
    /// `None` for shells.
    axis: Option<usize>,
    length: f64,
    bins: Bins,
    /// The row that takes a point to its position along a straight axis.
    gradient: Vector,
    /// Across a bed, the heights of its bulk.
    window: Option<[f64; 2]>,
}

impl Layers<'_> {
    fn edge(&self, bin: usize) -> f64 {
        if bin == self.bins.count { self.length } else { self.bins.edge(bin).min(self.length) }
    }

    /// The volume of the container before a position.
    fn room_before(&self, position: f64) -> f64 {
        let space = &self.packing.space;
        let share_of_height = self.window.map_or(1.0, |[bottom, top]| (top - bottom) / space.width(space.dim - 1));
        let share = position / self.length;
        let share = match self.axis {
            None => share * share,
            Some(0 | 1) if space.tube_diameter().is_some() => volume_below(2, 1.0, 2.0 * share - 1.0) / PI,
            Some(_) => share,
        };
        space.volume() * share_of_height * share
    }

    /// The volume of a grain at `centre` along the profile that lies before a position.
    fn solid_before(&self, grain: usize, centre: f64, position: f64) -> f64 {
        let dim = self.packing.space.dim;
        let radius = self.packing.radii[grain];
        let height = self.packing.positions[grain][dim - 1];
        let window = self.window.map_or([-radius, radius], |ends| ends.map(|end| end - height));
        let distance = (position - centre) / self.gradient.norm();
        match self.axis {
            _ if distance >= radius => volume_below(dim, radius, window[1]) - volume_below(dim, radius, window[0]),
            _ if distance <= -radius => 0.0,
            None => integrate_over_height(radius, window, &[distance.abs(), centre + position], |own| {
                lens(own, position, centre)
            }),
            Some(_) if window[0] <= -radius && window[1] >= radius => volume_below(dim, radius, distance),
            Some(_) => integrate_over_height(radius, window, &[distance.abs()], |own| {
                if dim == 2 { own + distance.clamp(-own, own) } else { volume_below(2, own, distance) }
            }),
        }
    }

    /// Each bin that has a part of the grain, with that part's volume.
    fn visit_parts(&self, grain: usize, mut visit: impl FnMut(usize, f64)) {
        let space = &self.packing.space;
        let point = space.wrap(self.packing.positions[grain]);
        let own_centre = if self.axis.is_some() { self.gradient.dot(&point) } else { space.off_axis(&point).norm() };
        let reach = self.packing.radii[grain] * self.gradient.norm();
        let wraps = self.axis.is_some_and(|axis| space.wraps(axis));
        let images =
            [reach, -reach].map(|end| if wraps { -((own_centre + end) / self.length).floor() as i64 } else { 0 });
        let last_bin = self.bins.place(self.length * (1.0 - 1e-12));
        for centre in (images[0]..=images[1]).map(|image| own_centre + image as f64 * self.length) {
            let [first, last] = [-reach, reach].map(|end| self.bins.place(centre + end).min(last_bin));
            let mut before = if wraps { self.solid_before(grain, centre, self.edge(first)) } else { 0.0 };
            for bin in first..=last {
                let end = if bin == last && !wraps { f64::INFINITY } else { self.edge(bin + 1) };
                let through = self.solid_before(grain, centre, end);
                visit(bin, through - before);
                before = through;
            }
        }
    }
}

/// Each grain's stress times its volume. The two of a contact share it by their radii.
fn grain_virials(network: &Network) -> Vec<Matrix3<f64>> {
    let radii = &network.packing.radii;
    let mut virials = vec![Matrix3::zeros(); radii.len()];
    for (contact, tangential) in network.loaded_contacts() {
        let virial = (contact.normal * contact.force - tangential) * (contact.normal * contact.distance).transpose();
        let both: f64 = contact.ends().iter().map(|&grain| radii[grain]).sum();
        contact.ends().into_iter().for_each(|grain| virials[grain] += virial * (radii[grain] / both));
    }
    network.walls.iter().for_each(|wall| virials[wall.grain] += network.push_on(wall) * wall.branch().transpose());
    virials
}

/// `end` is that of the bins, which may be another sample's.
pub(super) fn measure(packing: &Packing, end: f64, options: &MeasureOptions, tracker: &Tracker) -> Result<Measurement> {
    let space = &packing.space;
    let (axis, length) = direction(space, options)?;
    let count = options.bins.unwrap_or(USUAL_BINS);
    require!(count <= MOST_BINS, "there are {count} bins", "give a profile up to {MOST_BINS}");
    let layers = Layers {
        packing,
        axis,
        length,
        bins: Bins::linear([0.0, end], count)?,
        gradient: axis.map_or(Vector::x(), |axis| space.reciprocal().row(axis).transpose() * length),
        window: packing.bulk_slab().filter(|_| axis != Some(space.dim - 1)),
    };
    let virials = grain_virials(&Network::of(packing)?);
    // In shells the stress has the axes r, θ and z of the grain's centre.
    let virial_of = |grain: usize| {
        let outwards = space.off_axis(&packing.positions[grain]).try_normalize(0.0).filter(|_| axis.is_none());
        let frame =
            outwards.map(|outwards| Matrix3::from_columns(&[outwards, Vector::z().cross(&outwards), Vector::z()]));
        frame.map_or(virials[grain], |frame| frame.transpose() * virials[grain] * frame)
    };
    let empty = vec![(0.0, Matrix3::zeros()); count];
    let of_task = |task: usize| {
        let mut sums = empty.clone();
        for grain in packing.len() * task / TASKS..packing.len() * (task + 1) / TASKS {
            let stress = virial_of(grain) / grain_volume(space.dim, packing.radii[grain]);
            layers.visit_parts(grain, |bin, volume| sums[bin] = (sums[bin].0 + volume, sums[bin].1 + stress * volume));
        }
        sums
    };
    let mut sums = empty.clone();
    let at_a_time = rayon::current_num_threads().max(16);
    for first in (0..TASKS).step_by(at_a_time) {
        tracker.report(first as f64 / TASKS as f64, 0)?;
        for part in (first..TASKS.min(first + at_a_time)).into_par_iter().map(of_task).collect::<Vec<_>>() {
            sums.iter_mut().zip(part).for_each(|(sum, term)| *sum = (sum.0 + term.0, sum.1 + term.1));
        }
    }
    let rooms: Vec<f64> =
        (0..count).map(|bin| layers.room_before(layers.edge(bin + 1)) - layers.room_before(layers.edge(bin))).collect();
    let per_room = |bin: usize, amount: f64| if rooms[bin] > 0.0 { amount / rooms[bin] } else { f64::NAN };
    let table = Measurement::new(Quantity::Profile)
        .with("position", layers.bins.centres())
        .with("porosity", (0..count).map(|bin| 1.0 - per_room(bin, sums[bin].0)));
    let letters = if axis.is_some() { ['x', 'y', 'z'] } else { ['r', 't', 'z'] };
    let components =
        [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)].into_iter().filter(|component| component.1 < space.dim);
    let table = components.fold(table, |table, (row, column)| {
        let name = format!("stress_{}{}", letters[row], letters[column]);
        table.with(name, (0..count).map(|bin| per_room(bin, sums[bin].1[(row, column)])))
    });
    Ok(table.with("volume", rooms.clone()))
}
