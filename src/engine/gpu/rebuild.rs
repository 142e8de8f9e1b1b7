//! Has the device fold the displacements into the anchor and build its cell and neighbour lists.

use super::buffers::{Buffers, Dispatch, LONGEST_LIST};
use super::layout::{Arguments, Axis, Control, GROUP, Grid, MOST_GIANTS, SCAN_RUN, SLICE};
use super::{Stage, System, check_faults};
use crate::engine::Anchoring;
use crate::error::{Error, Result, problem};
use crate::message::{Key, message};
use crate::model::cells::{self, SizeClass, bucket_count};
use crate::model::space::{Affine, Strain, padded, to_f32};

/// The bits that the longest listed separation fills before it is squared: just under 62, so that rounding cannot carry
/// it over.
const LIFTED_BITS: f64 = 61.9;

/// The rows of arguments of a rebuild.
const COUNT: usize = 0;
const FILL: usize = 1;
const SCAN_CELLS: usize = 2;
const SCAN_SLICES: usize = 3;

/// The unit of a fixed-point number's high word, by which cells are found.
const WORD: f64 = (1u64 << 32) as f64;

impl System {
    /// The strain from the anchor to the image of the current state.
    pub(super) fn total_strain(&self, map: &Affine) -> Strain {
        self.strain.rounded().then(map)
    }

    /// The histories must be in `saved_histories`, each grain's entries `history_stride` apart.
    pub(super) fn rebuild(&mut self, buffers: &mut Buffers, anchoring: &Anchoring, history_stride: u32) -> Result<()> {
        self.describe_anchor(anchoring.skin, &anchoring.map);
        self.params.history_stride = history_stride;
        let params = self.params;
        let slices = params.grains.div_ceil(SLICE);
        buffers.write("params", 0, &[params])?;
        buffers.write("control", 0, &[Control::default()])?;
        buffers.clear("counters")?;
        // Each scan covers one counter more than its section fills, which becomes the total.
        let mut argument_rows = vec![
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

        let total = 4 * (params.slice_counters + slices) as usize;
        let faults = std::mem::offset_of!(Control, faults);
        let counted: Vec<u32> = buffers
            .gpu
            .read(&[(buffers.get("counters"), total..total + 4), (buffers.get("control"), faults..faults + 12)])?;
        let [slots, faults, giants, longest_list] = std::array::from_fn(|word| counted[word]);
        check_faults(faults)?;
        if giants > MOST_GIANTS || longest_list > LONGEST_LIST {
            return Err(Error::Device(problem!(
                "{giants} grains have up to {longest_list} neighbours each, and a GPU takes {MOST_GIANTS} such \
                 grains with {LONGEST_LIST}",
                message!("use ", Key("backend").set_to("cpu"))
            )));
        }
        self.slots = slots as usize;
        buffers.longest_list = longest_list;
        let strides = self.strides();
        buffers.reserve("slots", self.slots * strides.slot)?;
        if self.model.friction.is_some() {
            buffers.reserve("histories", self.slots * strides.history)?;
        }
        let per_giant =
            |stage, arguments| (giants > 0).then_some(Dispatch { stage, threads: giants * GROUP, arguments });
        let mut filling = Vec::from([Stage::Pairs, Stage::Order].map(|stage| self.per_grain(stage, FILL)));
        for partner_bits in sorting_rounds(longest_list) {
            filling.extend(per_giant(Stage::OrderLong, argument_rows.len()));
            argument_rows.push(Arguments { partner_bits, ..Arguments::default() });
        }
        filling.extend(per_giant(Stage::FillLongSlots, FILL));
        filling.push(self.per_grain(Stage::FillSlots, FILL));
        if anchoring.exact {
            filling.push(self.per_grain(Stage::Refine, FILL));
            filling.extend(per_giant(Stage::RefineLong, FILL));
        }
        buffers.run(&argument_rows, &filling)
    }

    /// The least width of a class's cells.
    pub(super) fn cell_width(&self, class: &SizeClass, skin: f64) -> f64 {
        (class.mean_diameter + skin).max(2.0 * WORD * self.quantum)
    }

    fn describe_grids(&mut self, skin: f64) {
        let grid_of = |(class, is_hashed): &(SizeClass, bool)| {
            cells::Grid::new(&self.space, class, self.cell_width(class, skin), *is_hashed)
        };
        let grids = cells::Grid::in_sequence(self.classes.iter().map(grid_of));
        for ((described, grid), (class, _)) in self.params.grids.iter_mut().zip(&grids).zip(&self.classes) {
            *described = Grid {
                counts: grid.counts.map(|count| count as u32),
                first_bucket: grid.first_bucket as u32,
                cells_per_word: grid.cells_per_length.map(|cells| (cells * self.quantum * WORD * WORD) as u32),
                buckets: grid.buckets as u32,
                is_hashed: u32::from(grid.is_hashed),
                largest_radius: class.largest_radius as f32,
                ..Grid::default()
            };
        }
        self.params.size_classes = grids.len() as u32;
        self.params.neighbor_counters = bucket_count(&grids) as u32 + 1;
    }

    fn describe_anchor(&mut self, skin: f64, map: &Affine) {
        let strain = self.total_strain(map);
        self.space = self.space.strained(&strain);
        self.strain = Strain::ZERO;
        self.prepared = None;
        self.describe_grids(skin);
        let described = |length: f64, strain: f64, wraps: bool| Axis {
            side: self.to_fixed(length),
            strain: (strain.abs() * 2f64.powi(64)) as u64,
            shrinks: u32::from(strain < 0.0),
            periodic: u32::from(wraps),
            ..Axis::default()
        };
        let space = self.space;
        let tilt = padded::<f64>(self.space.tilt());
        let axes = std::array::from_fn(|axis| described(space.width(axis), strain.stretch[axis], space.wraps(axis)));
        let tilts = std::array::from_fn(|plane| described(tilt[plane], strain.shear[plane], true));
        self.params.axes = axes;
        self.params.tilts = tilts;
        self.params.slides = slides(&axes, &tilts);
        let params = &mut self.params;
        // The search rounds the low word of a separation to f32.
        let margin = 4.0 * f64::from(f32::EPSILON) * WORD * self.quantum;
        let longest_pair = f64::from(params.largest_diameter) + skin + 2.0 * margin;
        params.lift = (LIFTED_BITS - (longest_pair / self.quantum).log2()).clamp(0.0, 31.0) as u32;
        params.skin = skin as f32;
        params.margin = margin as f32;
        params.scale = to_f32(&map.scale);
        params.scale_shear = to_f32(&map.shear);
        params.cursor_counters = params.neighbor_counters + params.grains;
        params.slice_counters = params.cursor_counters + params.grains;
    }
}

/// How far the images of the box that are −2 to 2 sides away along y and z have slid along x and y, by half a side at
/// most. Opposite images slide by exactly opposite lengths.
fn slides(axes: &[Axis; 3], tilts: &[Axis; 3]) -> [[i64; 2]; 25] {
    let ([side_x, side_y, _], [xy, xz, yz]) = [axes, tilts].map(|all| all.map(|it| i128::from(it.side))).into();
    let sides_in = |length: i128, side: i128| (length + length.signum() * (side / 2)) / side.max(1);
    std::array::from_fn(|place| {
        let [rows, layers] = [place % 5, place / 5].map(|digit| digit as i128 - 2);
        let rows_back = sides_in(layers * yz, side_y);
        let along_x = (rows - rows_back) * xy + layers * xz;
        [along_x - sides_in(along_x, side_x) * side_x, layers * yz - rows_back * side_y].map(|length| length as i64)
    })
}

/// For each round of a bitonic sort of so many keys, the bits in which the places that it compares differ.
fn sorting_rounds(keys: u32) -> impl Iterator<Item = u32> {
    (0..keys.next_power_of_two().ilog2())
        .flat_map(|level| [(2 << level) - 1].into_iter().chain((0..level).rev().map(|bit| 1 << bit)))
}
