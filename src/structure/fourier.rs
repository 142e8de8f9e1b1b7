//! Σ w e^(−2πi n·s) over weighted points s, for all whole vectors n up to a limit, in O(N log N).
//!
//! The points are spread onto a grid by the kernel exp(β √(1 − x²)), whose own transform is divided out afterwards. The
//! axes are x, a middle one, and the last; in 2D the middle one has a single node. Only one layer of the grid exists at a
//! time, and of its transform only the wanted *columns* are kept.

use std::f64::consts::{PI, TAU};
use std::ops::RangeInclusive;
use std::sync::Arc;

use rayon::prelude::*;
use rustfft::num_complex::Complex64;
use rustfft::{Fft, FftPlanner};

use crate::error::Result;
use crate::support::groups::Groups;
use crate::support::tracker::Tracker;

/// The nodes that the kernel covers. With this oversampling the sums are good to about 1e-9 of √Σw².
const WIDTH: usize = 12;
const OVERSAMPLING: f64 = 1.5;
const SHARPNESS: f64 = 0.97 * PI * WIDTH as f64 * (1.0 - 0.5 / OVERSAMPLING);
/// The points at which the kernel is summed for its transform, for each node.
const SAMPLES_PER_NODE: usize = 8;

/// At so many nodes from its centre.
fn kernel(distance: f64) -> f64 {
    let share = 2.0 * distance / WIDTH as f64;
    (SHARPNESS * ((1.0 - share * share).max(0.0).sqrt() - 1.0)).exp()
}

/// The nodes along an axis for |n| up to this limit. Lengths with small factors transform fastest.
pub(super) fn nodes_for(limit: usize) -> usize {
    let least = (OVERSAMPLING * (2 * limit + 1) as f64) as usize;
    let with_factor = |factor: usize| factor * least.max(WIDTH).div_ceil(factor).next_power_of_two();
    if limit == 0 { 1 } else { [1, 3, 5, 9, 15, 27, 45].map(with_factor).into_iter().fold(usize::MAX, usize::min) }
}

struct Axis {
    nodes: usize,
    transform: Arc<dyn Fft<f64>>,
    /// By |n|, the inverse of the kernel's transform.
    corrections: Vec<f64>,
}

impl Axis {
    fn new(limit: usize) -> Self {
        let nodes = nodes_for(limit);
        let distances = (0..WIDTH * SAMPLES_PER_NODE)
            .map(|sample| (sample as f64 + 0.5) / SAMPLES_PER_NODE as f64 - WIDTH as f64 / 2.0);
        let correction = |wave: usize| {
            let terms = distances
                .clone()
                .map(|distance| kernel(distance) * (TAU * wave as f64 * distance / nodes as f64).cos());
            if nodes == 1 { 1.0 } else { SAMPLES_PER_NODE as f64 / terms.sum::<f64>() }
        };
        Self {
            nodes,
            transform: FftPlanner::new().plan_fft_forward(nodes),
            corrections: (0..=limit).map(correction).collect(),
        }
    }

    fn width(&self) -> usize {
        WIDTH.min(self.nodes)
    }

    /// The first node that a point reaches, and its distance from that.
    fn first_node(&self, fraction: f64) -> (usize, f64) {
        let at = fraction * self.nodes as f64;
        let first = (at - WIDTH as f64 / 2.0).ceil();
        (self.node_of(first as i64), at - first)
    }

    fn weight(&self, distance: f64) -> f64 {
        if self.nodes == 1 { 1.0 } else { kernel(distance) }
    }

    /// The nodes that a point reaches, with their weights.
    fn spread(&self, fraction: f64) -> impl Iterator<Item = (usize, f64)> {
        let (first, distance) = self.first_node(fraction);
        (first..self.nodes)
            .chain(0..first)
            .zip(0..self.width())
            .map(move |(node, step)| (node, self.weight(distance - step as f64)))
    }

    fn node_of(&self, wave: i64) -> usize {
        wave.rem_euclid(self.nodes as i64) as usize
    }

    fn correction(&self, wave: i64) -> f64 {
        self.corrections[wave.unsigned_abs() as usize]
    }
}

/// The vectors n that share their first two components.
pub(super) struct Column {
    /// The first is not negative.
    pub across: [i64; 2],
    pub along: RangeInclusive<i64>,
}

pub(super) struct Transform<'a> {
    axes: [Axis; 3],
    /// In the order of their first component.
    columns: &'a [Column],
}

impl<'a> Transform<'a> {
    pub fn new(limits: [usize; 3], columns: &'a [Column]) -> Self {
        Self { axes: limits.map(Axis::new), columns }
    }

    /// Hands each column's sums to `take`, with that column's entry of `results`.
    pub fn apply<T: Send>(
        &self,
        points: &[([f64; 3], f64)],
        results: &mut [T],
        tracker: &Tracker,
        take: impl Fn(&Column, &mut dyn Iterator<Item = Complex64>, &mut T) + Sync,
    ) -> Result<()> {
        let last = &self.axes[2];
        let by_first_layer =
            Groups::new(last.nodes, points.iter().map(|&point| (last.first_node(point.0[2]).0, point)));
        let of_layer = |grid: &mut Vec<Complex64>, layer: usize| {
            tracker.check(0).map(|()| self.of_layer(layer, &by_first_layer, grid))
        };
        let layers: Vec<Vec<Complex64>> =
            (0..last.nodes).into_par_iter().map_init(Vec::new, of_layer).collect::<Result<_>>()?;
        tracker.report(0.5, 0)?;
        let columns = self.columns.par_iter().zip(results).enumerate();
        let scratch = || vec![Complex64::ZERO; last.transform.get_inplace_scratch_len()];
        columns.for_each_init(scratch, |scratch, (place, (column, result))| {
            let mut line: Vec<Complex64> = layers.iter().map(|layer| layer[place]).collect();
            last.transform.process_with_scratch(&mut line, scratch);
            take(
                column,
                &mut column.along.clone().map(|wave| line[last.node_of(wave)] * last.correction(wave)),
                result,
            );
        });
        tracker.report(1.0, 0)
    }

    /// The layer's transform at each column.
    fn of_layer(
        &self,
        layer: usize,
        by_first_layer: &Groups<([f64; 3], f64)>,
        grid: &mut Vec<Complex64>,
    ) -> Vec<Complex64> {
        let [x, middle, last] = &self.axes;
        grid.clear();
        grid.resize(x.nodes * middle.nodes, Complex64::ZERO);
        let mut along_x = Vec::new();
        for step in 0..last.width() {
            for &(fractions, weight) in by_first_layer.get(last.node_of(layer as i64 - step as i64)) {
                let weight = weight * last.weight(last.first_node(fractions[2]).1 - step as f64);
                along_x.clear();
                along_x.extend(x.spread(fractions[0]));
                for (row, share) in middle.spread(fractions[1]) {
                    let row = &mut grid[row * x.nodes..][..x.nodes];
                    along_x.iter().for_each(|&(node, own)| row[node].re += weight * share * own);
                }
            }
        }
        x.transform.process(grid);
        let mut values = Vec::with_capacity(self.columns.len());
        let mut line = Vec::new();
        for columns in self.columns.chunk_by(|own, next| own.across[0] == next.across[0]) {
            let wave = columns[0].across[0];
            line.clear();
            line.extend(grid.iter().skip(wave as usize).step_by(x.nodes).map(|value| value * x.correction(wave)));
            middle.transform.process(&mut line);
            values.extend(
                columns
                    .iter()
                    .map(|column| line[middle.node_of(column.across[1])] * middle.correction(column.across[1])),
            );
        }
        values
    }
}
