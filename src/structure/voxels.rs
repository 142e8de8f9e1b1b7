//! The solid on a grid of voxels, a band of rows at a time. Rows run along x, and follow each other along y and then z.

use std::ops::{ControlFlow, Range};

use rayon::prelude::*;

use crate::error::{Result, require, require_positive};
use crate::event::Event;
use crate::message::{Key, Message, message};
use crate::model::record::Record;
use crate::model::space::{Space, Vector};
use crate::support::groups::Groups;
use crate::support::memory;
use crate::support::tracker::{Tracker, tracked};

const MOST_VOXELS_ALONG: f64 = 1e6;
const VOXELS_PER_BAND: usize = 1 << 22;
/// The label of what lies outside a tube, among types.
const OUTSIDE: u8 = u8::MAX;
/// A voxel's share of solid is that of so many lines through it, each cut exactly. With the next number they form a
/// Fibonacci lattice, in which no two have the same y or z.
const LINES: usize = 34;
const LINE_STRIDE: usize = 21;

/// How to [`voxelize`].
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct VoxelOptions {
    /// The edge of a voxel, which is adjusted to divide each side. It has no default.
    pub size: f64,
    /// Gives each voxel its share of solid, in place of what lies at its centre.
    pub fraction: bool,
    /// Labels the solid by its grain's type, or as 1 and 2 in a mixture of two sizes. Outside a tube is 255.
    pub types: bool,
}

/// A block of voxels, with x running fastest.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Voxels {
    /// The voxels along x, y and in 3D z.
    pub counts: Vec<usize>,
    /// The edges of one.
    pub size: Vec<f64>,
    /// The share of pore, among those that lie inside any tube. Overlaps count once.
    pub porosity: f64,
    /// 0 in the pores, and 1 or the type in the solid. Empty with `fraction`, or if the block went to a file.
    pub labels: Vec<u8>,
    /// The shares of solid, with `fraction`. Empty if the block went to a file.
    pub fractions: Vec<f32>,
}

/// A grain, or an image of one, that reaches into the block.
struct Ball {
    centre: Vector,
    radius: f64,
    label: u8,
}

impl Ball {
    /// Along x, on the line at this y and z.
    fn chord(&self, [y, z]: [f64; 2]) -> Option<[f64; 2]> {
        let half_squared = self.radius.powi(2) - (y - self.centre.y).powi(2) - (z - self.centre.z).powi(2);
        (half_squared > 0.0).then(|| [-1.0, 1.0].map(|sign| self.centre.x + sign * half_squared.sqrt()))
    }
}

pub(crate) struct Raster {
    space: Space,
    pub counts: [usize; 3],
    /// Its z is 0 in 2D.
    pub size: Vector,
    has_types: bool,
    /// In the order in which they start along the last axis.
    balls: Vec<Ball>,
    /// How many have started, and those that have not ended.
    started: usize,
    active: Vec<u32>,
    /// The voxels of pore so far, and those inside the container.
    pores: f64,
    inside: f64,
}

/// What a voxel holds.
pub(crate) trait Voxel: bytemuck::Pod + Send + Sync {
    /// Fills the row at these counts along y and z, which is zeroed, and returns its voxels of pore.
    fn fill(row: &mut [Self], raster: &Raster, balls: &[u32], place: [usize; 2]) -> f64;

    /// The voxels of that row that it takes to lie outside a tube.
    fn outside(raster: &Raster, place: [usize; 2]) -> f64;
}

impl Voxel for u8 {
    fn fill(row: &mut [u8], raster: &Raster, balls: &[u32], place: [usize; 2]) -> f64 {
        let line = raster.line(place, [0.5; 2]);
        // Where grains of different types overlap, the radical plane parts them.
        let mut powers = vec![0.0; if raster.has_types { row.len() } else { 0 }];
        for ball in balls.iter().map(|&ball| &raster.balls[ball as usize]) {
            let Some(chord @ [start, end]) = ball.chord(line) else { continue };
            if !raster.has_types {
                row[raster.centres_in(chord)].fill(1);
                continue;
            }
            for voxel in raster.centres_in(chord) {
                let x = (voxel as f64 + 0.5) * raster.size.x;
                let power = (x - start) * (x - end);
                if power <= powers[voxel] {
                    powers[voxel] = power;
                    row[voxel] = ball.label;
                }
            }
        }
        let outside = if raster.has_types { OUTSIDE } else { 1 };
        raster.beyond_tube(line[0]).for_each(|chord| row[raster.centres_in(chord)].fill(outside));
        row.iter().map(|&label| u32::from(label == 0)).sum::<u32>().into()
    }

    fn outside(raster: &Raster, place: [usize; 2]) -> f64 {
        raster.beyond_tube(raster.line(place, [0.5; 2])[0]).map(|chord| raster.centres_in(chord).len() as f64).sum()
    }
}

impl Voxel for f32 {
    fn fill(row: &mut [f32], raster: &Raster, balls: &[u32], place: [usize; 2]) -> f64 {
        // From each voxel to the next, the change in the number of lines that are solid.
        let mut changes = vec![0.0; row.len() + 2];
        let mut chords = Vec::new();
        for line in raster.lines(place) {
            chords.clear();
            chords.extend(balls.iter().filter_map(|&ball| raster.balls[ball as usize].chord(line)));
            chords.extend(raster.beyond_tube(line[0]));
            chords.sort_unstable_by(|own, other| own[0].total_cmp(&other[0]));
            let mut covered: f64 = 0.0;
            for chord in &chords {
                for (end, sign) in chord.iter().zip([1.0, -1.0]) {
                    covered = covered.max(end / raster.size.x).min(row.len() as f64);
                    let voxel = covered as usize;
                    let part = covered - voxel as f64;
                    changes[voxel] += sign * (1.0 - part);
                    changes[voxel + 1] += sign * part;
                }
            }
        }
        let mut lines = 0.0;
        for (share, change) in row.iter_mut().zip(changes) {
            lines += change;
            // Rounding in the running sum must leave a pore at 0.
            *share = if lines < 1e-9 { 0.0 } else { (lines / LINES as f64) as f32 };
        }
        row.iter().map(|&share| 1.0 - f64::from(share)).sum()
    }

    fn outside(raster: &Raster, place: [usize; 2]) -> f64 {
        let chords = raster.lines(place).flat_map(|line| raster.beyond_tube(line[0]));
        chords.map(|[start, end]| end - start).sum::<f64>() / (LINES as f64 * raster.size.x)
    }
}

impl Raster {
    pub fn new(record: &Record, options: &VoxelOptions) -> Result<Self> {
        let packing = &record.packing;
        let space = packing.space;
        require_positive(Key("size"), options.size)?;
        require!(
            !(options.fraction && options.types),
            message!(Key("fraction"), " and ", Key("types"), " are both set"),
            "choose one"
        );
        let finest = space.longest_side() / MOST_VOXELS_ALONG;
        require!(
            options.size >= finest,
            "a side would have over {MOST_VOXELS_ALONG:e} voxels",
            message!("give more than ", Key("size").set_to(format!("{finest:.1e}")))
        );
        let species = if options.types { record.species()? } else { Vec::new() };
        require!(
            species.iter().all(|&own| own < OUTSIDE.into()),
            "a type is above 254, which a voxel cannot hold",
            "number the types from 1"
        );
        let counts = space.lengths().map(|side| (side / options.size).round().max(1.0));
        let images = |grain: usize| {
            let centre = space.wrap(packing.positions[grain]);
            let radius = packing.radii[grain];
            let label = species.get(grain).map_or(1, |&own| own as u8);
            space.shifts_near(centre, Vector::repeat(radius)).map(move |shift| Ball {
                centre: centre + shift,
                radius,
                label,
            })
        };
        let mut balls: Vec<Ball> = (0..packing.len()).into_par_iter().flat_map_iter(images).collect();
        let start = |ball: &Ball| ball.centre[space.dim - 1] - ball.radius;
        balls.par_sort_by(|own, other| start(own).total_cmp(&start(other)));
        Ok(Self {
            space,
            counts: counts.map(|count| count as usize).into(),
            size: space.lengths().component_div(&counts),
            has_types: options.types,
            balls,
            started: 0,
            active: Vec::new(),
            pores: 0.0,
            inside: 0.0,
        })
    }

    pub fn dim(&self) -> usize {
        self.space.dim
    }

    pub fn bytes(&self, options: &VoxelOptions) -> f64 {
        self.counts.iter().map(|&count| count as f64).product::<f64>() * if options.fraction { 4.0 } else { 1.0 }
    }

    /// The advice for a block of which only this share fits.
    pub fn size_that_fits(&self, options: &VoxelOptions, share: f64) -> Message {
        let size = 1.05 * options.size / share.powf(1.0 / self.space.dim as f64);
        message!("give ", Key("size").set_to(format!("{size:.2e}")))
    }

    /// The y and z at these shares of a row's voxels.
    fn line(&self, place: [usize; 2], shares: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| (place[axis] as f64 + shares[axis]) * self.size[axis + 1])
    }

    fn lines(&self, place: [usize; 2]) -> impl Iterator<Item = [f64; 2]> {
        let shares = |line: usize| [line, line * LINE_STRIDE % LINES].map(|step| (step as f64 + 0.5) / LINES as f64);
        (0..LINES).map(move |line| self.line(place, shares(line)))
    }

    fn centres_in(&self, chord: [f64; 2]) -> Range<usize> {
        let [first, end] = chord.map(|x| ((x / self.size.x + 0.5) as usize).min(self.counts[0]));
        first..end
    }

    fn beyond_tube(&self, y: f64) -> impl Iterator<Item = [f64; 2]> {
        self.space.tube_diameter().into_iter().flat_map(move |diameter| {
            let half = (y * (diameter - y)).max(0.0).sqrt();
            [[0.0, diameter / 2.0 - half], [diameter / 2.0 + half, diameter]]
        })
    }

    pub fn rows_per_band(&self) -> usize {
        (VOXELS_PER_BAND / self.counts[0]).clamp(1, self.counts[1])
    }

    fn band<T: Voxel>(&mut self, rows: Range<usize>, slice: usize) -> Vec<T> {
        let last = self.space.dim - 1;
        let [low, high] =
            if last == 1 { [rows.start, rows.end] } else { [slice, slice + 1] }.map(|at| at as f64 * self.size[last]);
        let started = self.balls.partition_point(|ball| ball.centre[last] - ball.radius < high);
        self.active.extend(std::mem::replace(&mut self.started, started) as u32..started as u32);
        self.active.retain(|&ball| self.balls[ball as usize].centre[last] + self.balls[ball as usize].radius > low);
        // Chords are then nearly in order.
        self.active
            .sort_by(|&own, &other| self.balls[own as usize].centre.x.total_cmp(&self.balls[other as usize].centre.x));
        let rows_of = |&place: &u32| {
            let Ball { centre, radius, .. } = self.balls[place as usize];
            let [first, last] = [centre.y - radius, centre.y + radius].map(|y| (y / self.size.y) as usize);
            let start = rows.start;
            (first.max(start)..(last + 1).min(rows.end)).map(move |row| (row - start, place))
        };
        let by_row = Groups::new(rows.len(), self.active.iter().flat_map(rows_of));
        let mut band = bytemuck::zeroed_vec(rows.len() * self.counts[0]);
        let fill = |(row, voxels): (usize, &mut [T])| T::fill(voxels, self, by_row.get(row), [rows.start + row, slice]);
        let pores: Vec<f64> = band.par_chunks_mut(self.counts[0]).enumerate().map(fill).collect();
        self.pores += pores.iter().sum::<f64>();
        self.inside += rows.map(|row| self.counts[0] as f64 - T::outside(self, [row, slice])).sum::<f64>();
        band
    }

    /// The bands of one slice across z. Slices must be taken in ascending order.
    pub fn slice<T: Voxel>(&mut self, slice: usize, tracker: &Tracker) -> impl Iterator<Item = Result<Vec<T>>> {
        let [_, rows, slices] = self.counts;
        let step = self.rows_per_band();
        (0..rows).step_by(step).map(move |first| {
            tracker.report((slice as f64 + first as f64 / rows as f64) / slices as f64, 0)?;
            Ok(self.band(first..rows.min(first + step), slice))
        })
    }

    fn whole<T: Voxel>(&mut self, tracker: &Tracker) -> Result<Vec<T>> {
        let mut block = Vec::with_capacity(self.counts.iter().product());
        for slice in 0..self.counts[2] {
            self.slice(slice, tracker).try_for_each(|band| band.map(|band: Vec<T>| block.extend(band)))?;
        }
        Ok(block)
    }

    /// Once every slice has been taken.
    pub fn summary(&self) -> Voxels {
        let size = self.size.as_slice()[..self.space.dim].to_vec();
        Voxels {
            counts: self.counts[..self.space.dim].to_vec(),
            porosity: self.pores / self.inside,
            size,
            labels: Vec::new(),
            fractions: Vec::new(),
        }
    }

    pub fn warn_of_tilt(&self, tracker: &Tracker) {
        if self.space.is_tilted() {
            tracker.tell(Event::Warning(
                "the box is tilted, so copies of this block fit together only when shifted by the tilt".into(),
            ));
        }
    }
}

/// The solid as a block of voxels in memory. [`save_voxels`](crate::save_voxels) needs only a few slices of it.
///
/// ```
/// let go_on = |_| std::ops::ControlFlow::Continue(());
/// let record = grainpack::jam(&Default::default(), go_on)?.record;
/// let mut options = grainpack::VoxelOptions::default();
/// options.size = 0.02;
/// let voxels = grainpack::voxelize(&record, &options, go_on)?;
/// assert!((voxels.porosity + record.packing.packing_fraction() - 1.0).abs() < 1e-3);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn voxelize(
    record: &Record,
    options: &VoxelOptions,
    mut watcher: impl FnMut(Event) -> ControlFlow<()>,
) -> Result<Voxels> {
    tracked("voxels", None, &mut watcher, |tracker| {
        let mut raster = Raster::new(record, options)?;
        memory::require(raster.bytes(options), "this block of voxels", |share| raster.size_that_fits(options, share))?;
        raster.warn_of_tilt(tracker);
        let labels = if options.fraction { Vec::new() } else { raster.whole(tracker)? };
        let fractions = if options.fraction { raster.whole(tracker)? } else { Vec::new() };
        Ok(Voxels { labels, fractions, ..raster.summary() })
    })
}
