//! Has the device fold the displacements into the anchor and build its cell and neighbour lists.

use super::buffers::{Buffers, Dispatch};
use super::layout::{Arguments, Axis, Control, SCAN_RUN, SLICE, Strides};
use super::{Stage, System, check_faults};
use crate::engine::Anchoring;
use crate::error::Result;
use crate::model::neighbors::cell_counts;
use crate::model::space::{Strain, Vector, to_f32};

/// The bits that the longest listed separation fills before it is squared: just under 62, so that rounding cannot carry
/// it over.
const LIFTED_BITS: f64 = 61.9;

/// The rows of arguments of a rebuild.
const COUNT: usize = 0;
const FILL: usize = 1;
const SCAN_CELLS: usize = 2;
const SCAN_SLICES: usize = 3;

impl System {
    /// The strain from the anchor to the current state multiplied by `scale`.
    pub(super) fn total_strain(&self, scale: &Vector) -> Strain {
        self.strain.rounded().then_scaled(scale)
    }

    /// The springs must be in `history`, each grain's entries `history_stride` apart.
    pub(super) fn rebuild(&mut self, buffers: &mut Buffers, anchoring: &Anchoring, history_stride: u32) -> Result<()> {
        self.describe_anchor(anchoring.skin, &anchoring.scale);
        self.params.history_stride = history_stride;
        let params = self.params;
        let slices = params.grains.div_ceil(SLICE);
        buffers.write("params", 0, &[params])?;
        buffers.write("control", 0, &[Control::default()])?;
        buffers.clear("counters")?;
        // Each scan covers one tally more than its section fills, which becomes the total.
        let argument_rows = [
            self.arguments(0),
            self.arguments(1),
            Arguments { start: 0, length: params.neighbor_counters, ..Arguments::default() },
            Arguments { start: params.slice_counters, length: slices + 1, ..Arguments::default() },
        ];
        let scan = |arguments: usize| {
            let threads = argument_rows[arguments].length.div_ceil(SCAN_RUN);
            [(Stage::SumTiles, threads), (Stage::ScanTileSums, 1), (Stage::ScanTiles, threads)]
                .map(|(stage, threads)| Dispatch { stage, threads, arguments })
        };
        let mut counting = vec![self.per_grain(Stage::MoveAnchors, COUNT)];
        counting.extend(scan(SCAN_CELLS));
        counting.extend([Stage::Scatter, Stage::Pairs].map(|stage| self.per_grain(stage, COUNT)));
        counting.push(Dispatch { stage: Stage::Slices, threads: slices, arguments: COUNT });
        counting.extend(scan(SCAN_SLICES));
        buffers.run(&argument_rows, &counting)?;

        let (total, faults) = (4 * (params.slice_counters + slices) as usize, std::mem::offset_of!(Control, faults));
        let counted: Vec<u32> = buffers
            .gpu
            .read(&[(buffers.get("counters"), total..total + 4), (buffers.get("control"), faults..faults + 4)])?;
        check_faults(counted[1])?;
        self.slots = counted[0] as usize;
        let strides = Strides::new(self.space.dim);
        buffers.reserve("slots", self.slots * strides.slot)?;
        if self.model.friction.is_some() {
            buffers.reserve("springs", self.slots * strides.vector)?;
        }
        let filling =
            [Stage::Pairs, Stage::Order, Stage::FillSlots].into_iter().chain(anchoring.exact.then_some(Stage::Refine));
        buffers.run(&argument_rows, &filling.map(|stage| self.per_grain(stage, FILL)).collect::<Vec<_>>())
    }

    fn describe_anchor(&mut self, skin: f64, scale: &Vector) {
        let strain = self.total_strain(scale);
        self.space = self.space.strained(&strain);
        self.strain = Strain::ZERO;
        let strain = strain.diagonal();
        let cells = cell_counts(&self.space, self.radii.len(), self.mean_diameter + skin);
        self.params.axes = std::array::from_fn(|axis| Axis {
            side: self.to_fixed(self.space.width(axis)),
            strain: (strain[axis].abs() * 2f64.powi(64)) as u64,
            shrinks: u32::from(strain[axis] < 0.0),
            periodic: u32::from(self.space.wraps(axis)),
            cells: cells[axis] as u32,
            cells_per_length: if axis < self.space.dim {
                (cells[axis] as f64 / self.space.width(axis)) as f32
            } else {
                0.0
            },
        });
        let params = &mut self.params;
        let margin = 4.0 * f64::from(f32::EPSILON) * self.space.longest_side();
        let longest_pair = f64::from(params.largest_diameter) + skin + 2.0 * margin;
        params.lift = (LIFTED_BITS - (longest_pair / self.quantum).log2()).clamp(0.0, 31.0) as u32;
        (params.skin, params.scale, params.margin) = (skin as f32, to_f32(scale), margin as f32);
        params.neighbor_counters = cells.iter().product::<usize>() as u32 + 1;
        params.cursor_counters = params.neighbor_counters + params.grains;
        params.slice_counters = params.cursor_counters + params.grains;
    }
}
