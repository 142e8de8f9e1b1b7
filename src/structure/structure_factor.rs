//! S(k) = |Σ e^(ik·x)|²/N, and the spectral density χ(k) = |Σ v(k) e^(ik·x)|²/V, with v the transform of a grain.
//!
//! v depends on both k and the radius, so there is one transform of the centres for each size. Where sizes are many, v is
//! interpolated between a few, and each grain joins their transforms with the interpolation's weights.

use std::f64::consts::{PI, TAU};

use nalgebra::Matrix3;
use rayon::prelude::*;
use rustfft::num_complex::Complex64;

use super::fourier::{Column, Transform, nodes_for};
use super::measurement::{COUNT, Measurement};
use super::{MeasureOptions, Quantity, Span, USUAL_BINS};
use crate::error::{Result, require, require_positive};
use crate::message::{Key, message};
use crate::model::grain::grain_volume;
use crate::model::neighbors::mean_diameter;
use crate::model::packing::Packing;
use crate::model::space::{Space, Vector};
use crate::support::bins::Bins;
use crate::support::memory;
use crate::support::tracker::Tracker;

/// Times the mean diameter. The second peak lies near 4π.
const USUAL_LARGEST_K: f64 = 5.0 * PI;
/// The most that k R changes over the radii that are interpolated together.
const WIDEST_PHASE: f64 = 32.0;
const INTERPOLATION_ERROR: f64 = 1e-9;
/// The most waves along an edge of the box.
const MOST_WAVES: f64 = 1e7;

/// Of a solid disc or sphere about the origin.
fn shape_transform(dim: usize, radius: f64, k: f64) -> f64 {
    let phase = k * radius;
    let over_volume = if phase < 1e-2 {
        1.0 - phase * phase / (2 * dim + 4) as f64 * (1.0 - phase * phase / (4 * dim + 16) as f64)
    } else if dim == 2 {
        2.0 * libm::j1(phase) / phase
    } else {
        3.0 * (phase.sin() - phase * phase.cos()) / phase.powi(3)
    };
    grain_volume(dim, radius) * over_volume
}

/// The box's wave vectors up to a length. Of k and −k only one is listed, unless it has no part along x's reciprocal.
struct WaveVectors {
    /// Takes n, on the axes of the transform, to k.
    basis: Matrix3<f64>,
    limits: [usize; 3],
    largest: f64,
}

/// The axis of the box for each of the transform's.
fn box_axes(dim: usize) -> [usize; 3] {
    if dim == 2 { [0, 2, 1] } else { [0, 1, 2] }
}

impl WaveVectors {
    fn new(space: &Space, largest: f64) -> Self {
        let axes = box_axes(space.dim);
        let basis = Matrix3::from_columns(&axes.map(|axis| space.reciprocal().row(axis).transpose() * TAU));
        Self {
            basis,
            limits: axes.map(|axis| (largest * space.edge(axis).norm() / TAU * (1.0 + 1e-12)) as usize),
            largest,
        }
    }

    #[inline]
    fn length(&self, [first, second]: [i64; 2], last: i64) -> f64 {
        (self.basis * Vector::new(first as f64, second as f64, last as f64)).norm()
    }

    fn columns(&self) -> Vec<Column> {
        let [first, second, last] = self.limits.map(|limit| limit as i64);
        let column = |across: [i64; 2]| {
            let mut within = (-last..=last).filter(|&wave| self.length(across, wave) <= self.largest);
            let lowest = within.next()?;
            Some(Column { across, along: lowest..=within.next_back().unwrap_or(lowest) })
        };
        (0..=first).into_par_iter().flat_map_iter(|x| (-second..=second).filter_map(move |y| column([x, y]))).collect()
    }

    fn require_memory(&self, packing: &Packing) -> Result<()> {
        let dim = packing.space.dim;
        let [first, second, last] = self.limits.map(|limit| 2.0 * limit as f64 + 1.0);
        let nodes = self.limits.map(|limit| nodes_for(limit) as f64);
        let columns = (first + 1.0) / 2.0 * second * if dim == 3 && self.limits[1] > 8 { 0.85 } else { 1.0 };
        let grids = rayon::current_num_threads() as f64 * nodes[0] * nodes[1];
        let bytes = 16.0 * (columns * (nodes[2] + 1.7 * last + 5.0) + grids) + 80.0 * packing.len() as f64;
        memory::require(bytes, &format!("S(k) up to k = {:.4}", self.largest), |share| {
            let fitting = 0.9 * self.largest * share.powf(1.0 / dim as f64);
            message!("give ", Key("largest_k").set_to(format!("{fitting:.2e}")))
        })
    }
}

pub(super) fn span(packing: &Packing, options: &MeasureOptions) -> Result<Span> {
    let space = &packing.space;
    let largest = options.largest_k.unwrap_or(USUAL_LARGEST_K / mean_diameter(&packing.radii));
    require_positive(Key("largest_k"), largest)?;
    let least = (0..space.dim).map(|axis| TAU * space.reciprocal().row(axis).norm()).fold(f64::INFINITY, f64::min);
    require!(least <= largest, "the box's wave vectors start at {least:.4}", message!("raise ", Key("largest_k")));
    let finest = MOST_WAVES * TAU / space.longest_side();
    require!(
        largest <= finest,
        "S(k) up to k = {largest:.4} would have over {MOST_WAVES:e} waves along a side",
        message!("give less than ", Key("largest_k").set_to(format!("{finest:.1e}")))
    );
    Ok([least, largest])
}

fn shells([least, largest]: Span, options: &MeasureOptions) -> Result<Bins> {
    if options.log_bins {
        return Bins::logarithmic([least, largest], options.bins.unwrap_or(USUAL_BINS));
    }
    if let Some(count) = options.bins {
        return Bins::linear([0.0, largest], count);
    }
    // The multiples of the shortest vector lie in the middle of their shells.
    let count = (largest / least).round();
    Bins::linear([least / 2.0, least * (count + 0.5)], count as usize)
}

/// Grains in ascending order of size, and the radii between which their v is interpolated.
struct SizeGroup<'a> {
    grains: &'a [u32],
    radii: Vec<f64>,
}

impl<'a> SizeGroup<'a> {
    fn all(mut left: &'a [u32], radii: &[f64], largest_k: f64) -> Vec<Self> {
        let radius = |grain: &u32| radii[*grain as usize];
        let mut groups = Vec::new();
        while let Some(smallest) = left.first().map(radius) {
            let count = left.partition_point(|grain| largest_k * (radius(grain) - smallest) <= WIDEST_PHASE);
            let grains = left.split_off(..count).unwrap_or_default();
            let mut distinct: Vec<f64> = grains.iter().map(radius).collect();
            distinct.dedup();
            let half_range = (distinct[distinct.len() - 1] - smallest) / 2.0;
            // Chebyshev's bound for a wave of this phase, and three more nodes for the volume.
            let errors = (1..).scan(1.0, |error, nodes| {
                *error *= largest_k * half_range / f64::from(2 * nodes);
                Some(*error)
            });
            let nodes = 4 + errors.take_while(|&error| error > INTERPOLATION_ERROR).count();
            let node = |place: usize| smallest + half_range * (1.0 - (PI * (place as f64 + 0.5) / nodes as f64).cos());
            // Radii that differ only by rounding have too few numbers between them to serve as nodes.
            let radii = match distinct.len() <= nodes {
                true => distinct,
                false if half_range < 1e-12 * smallest => vec![smallest + half_range],
                false => (0..nodes).map(node).collect(),
            };
            groups.push(Self { grains, radii });
        }
        groups
    }

    /// Lagrange's polynomial that is 1 at this node and 0 at the others.
    fn weight(&self, node: f64, radius: f64) -> f64 {
        self.radii.iter().filter(|&&other| other != node).map(|other| (radius - other) / (node - other)).product()
    }
}

pub(super) fn measure(
    packing: &Packing,
    span: Span,
    options: &MeasureOptions,
    tracker: &Tracker,
) -> Result<Measurement> {
    let Packing { space, positions, radii, .. } = packing;
    let shells = shells(span, options)?;
    let waves = WaveVectors::new(space, span[1]);
    waves.require_memory(packing)?;
    let columns = waves.columns();
    let transform = Transform::new(waves.limits, &columns);
    let mut by_size: Vec<u32> = (0..packing.len() as u32).collect();
    by_size.par_sort_by(|&own, &other| radii[own as usize].total_cmp(&radii[other as usize]));
    let groups = SizeGroup::all(&by_size, radii, waves.largest);
    let nodes: Vec<(&SizeGroup, f64)> =
        groups.iter().flat_map(|group| group.radii.iter().map(move |&node| (group, node))).collect();
    let reciprocal = space.reciprocal();
    // For each wave vector, the sums of S and of χ.
    let mut amplitudes: Vec<Vec<[Complex64; 2]>> =
        columns.par_iter().map(|column| column.along.clone().map(|_| [Complex64::ZERO; 2]).collect()).collect();
    for (place, &(group, node)) in nodes.iter().enumerate() {
        let point = |&grain: &u32| {
            let fractions = reciprocal * space.wrap(positions[grain as usize]);
            (box_axes(space.dim).map(|axis| fractions[axis]), group.weight(node, radii[grain as usize]))
        };
        let points: Vec<_> = group.grains.par_iter().map(point).filter(|point| point.1 != 0.0).collect();
        transform.apply(&points, &mut amplitudes, &tracker.part(place, nodes.len()), |column, sums, amplitudes| {
            for ((wave, sum), [of_centres, of_solid]) in column.along.clone().zip(sums).zip(amplitudes) {
                *of_centres += sum;
                *of_solid += sum * shape_transform(space.dim, node, waves.length(column.across, wave));
            }
        })?;
    }
    // For each shell, the sums of k, S and χ, and the count.
    let mut sums = vec![[0.0; 4]; shells.count];
    for (column, amplitudes) in columns.iter().zip(&amplitudes) {
        let count = if column.across[0] == 0 { 1.0 } else { 2.0 };
        for (wave, [of_centres, of_solid]) in column.along.clone().zip(amplitudes) {
            let k = waves.length(column.across, wave);
            let terms = [k, of_centres.norm_sqr() / packing.len() as f64, of_solid.norm_sqr() / space.volume(), 1.0];
            if k > 0.0 {
                sums[shells.place(k)].iter_mut().zip(terms).for_each(|(sum, term)| *sum += count * term);
            }
        }
    }
    let means = |place: usize| sums.iter().map(move |sums| sums[place] / sums[3]);
    Ok(Measurement::new(Quantity::StructureFactor)
        .with("k", means(0))
        .with("s", means(1))
        .with("chi", means(2))
        .with(COUNT, sums.iter().map(|sums| sums[3])))
}
