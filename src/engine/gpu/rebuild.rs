//! Has the device fold the displacements into the anchor and build its cell and neighbour lists.

use super::buffers::{Buffers, Dispatch};
use super::layout::{Axis, Control, Job, SCAN_RUN, SLICE, Strides};
use super::{Run, Stage, check_faults};
use crate::engine::Anchoring;
use crate::engine::state::{narrow, widen};
use crate::error::Result;
use crate::model::neighbors::cell_counts;
use crate::model::space::Vector;

/// The jobs of a rebuild.
const COUNT: usize = 0;
const FILL: usize = 1;
const SCAN_CELLS: usize = 2;
const SCAN_SLICES: usize = 3;

impl Run {
    /// The strain from the anchor to the current state multiplied by `scale`.
    pub(super) fn total_strain(&self, scale: &Vector) -> Vector {
        widen(narrow(&self.strain)).zip_map(scale, |strain, scale| strain * scale + (scale - 1.0))
    }

    /// The springs must be in `held`, each grain's entries `held_stride` apart.
    pub(super) fn rebuild(&mut self, buffers: &mut Buffers, anchoring: &Anchoring, held_stride: u32) -> Result<()> {
        self.describe_anchor(anchoring.skin, &anchoring.scale);
        self.params.held_stride = held_stride;
        let params = self.params;
        let slices = params.grains.div_ceil(SLICE);
        buffers.write("params", 0, &[params]);
        buffers.write("control", 0, &[Control::default()]);
        buffers.clear("tallies")?;
        // Each scan covers one tally more than its section fills, which becomes the total.
        let jobs = [
            self.job(0),
            self.job(1),
            Job { start: 0, length: params.neighbor_tallies, ..Job::default() },
            Job { start: params.slice_tallies, length: slices + 1, ..Job::default() },
        ];
        let scan = |job: usize| {
            let threads = jobs[job].length.div_ceil(SCAN_RUN);
            [(Stage::SumTiles, threads), (Stage::ScanTileSums, 1), (Stage::ScanTiles, threads)]
                .map(|(stage, threads)| Dispatch { stage, threads, job })
        };
        let mut counting = vec![self.per_grain(Stage::Fold, COUNT)];
        counting.extend(scan(SCAN_CELLS));
        counting.extend([Stage::Scatter, Stage::Pairs].map(|stage| self.per_grain(stage, COUNT)));
        counting.push(Dispatch { stage: Stage::Slices, threads: slices, job: COUNT });
        counting.extend(scan(SCAN_SLICES));
        buffers.run(&jobs, &counting)?;

        let (total, faults) = (4 * (params.slice_tallies + slices) as usize, std::mem::offset_of!(Control, faults));
        let counted: Vec<u32> = buffers
            .gpu
            .read(&[(buffers.get("tallies"), total..total + 4), (buffers.get("control"), faults..faults + 4)])?;
        check_faults(counted[1])?;
        self.slots = counted[0] as usize;
        let strides = Strides::new(self.space.dim);
        buffers.reserve("slots", self.slots * strides.slot)?;
        if self.model.friction.is_some() {
            buffers.reserve("springs", self.slots * strides.vector)?;
        }
        let filling =
            [Stage::Pairs, Stage::Order, Stage::Settle].into_iter().chain(anchoring.exact.then_some(Stage::Refine));
        buffers.run(&jobs, &filling.map(|stage| self.per_grain(stage, FILL)).collect::<Vec<_>>())
    }

    fn describe_anchor(&mut self, skin: f64, scale: &Vector) {
        let strain = self.total_strain(scale);
        self.space = self.space.strained(&strain);
        self.strain = Vector::zeros();
        let cells = cell_counts(&self.space, self.radii.len(), self.mean_diameter + skin);
        self.params.axes = std::array::from_fn(|axis| Axis {
            side: self.to_fixed(self.space.sides[axis]),
            strain: (strain[axis].abs() * 2f64.powi(64)) as u64,
            shrinks: u32::from(strain[axis] < 0.0),
            periodic: u32::from(self.space.periodic[axis]),
            cells: cells[axis] as u32,
            cells_per_length: if axis < self.space.dim {
                (cells[axis] as f64 / self.space.sides[axis]) as f32
            } else {
                0.0
            },
        });
        let params = &mut self.params;
        let margin = 4.0 * f64::from(f32::EPSILON) * self.space.sides.max();
        let longest_pair = f64::from(params.largest_diameter) + skin + 2.0 * margin;
        params.lift = (61.9 - (longest_pair / self.quantum).log2()).clamp(0.0, 31.0) as u32;
        (params.skin, params.scale, params.margin) = (skin as f32, narrow(scale), margin as f32);
        params.neighbor_tallies = cells.iter().product::<usize>() as u32 + 1;
        params.cursor_tallies = params.neighbor_tallies + params.grains;
        params.slice_tallies = params.cursor_tallies + params.grains;
    }
}
