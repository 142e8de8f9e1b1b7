//! Moves a whole state to the device and back.

use std::ops::Range;

use rayon::prelude::*;

use super::buffers::Buffers;
use super::layout::{COUNT_BITS, Grain, PairConstants, SLICE, Strides};
use super::{Stage, System, Variant};
use crate::engine::contact::{History, history_width};
use crate::engine::state::{field, midway, scaled_masses, swap_spin_axes};
use crate::engine::{Anchoring, Rates, State};
use crate::error::Result;
use crate::model::packing::{GRAINS_PER_TASK, Packing};
use crate::model::space::{Affine, Vector, Wall, padded, to_f32, to_f64};
use crate::model::springs::{Spring, Springs};
use crate::support::groups::Groups;

impl System {
    pub(super) fn load(buffers: &mut Buffers, state: State, skin: f64) -> Result<Self> {
        let packing = &state.packing;
        let grains = packing.len();
        let variant = Variant::of(&state);
        buffers.prepare(variant, grains)?;
        let mut system = Self::new(&state, skin);
        let dim = packing.space.dim;
        let anchors = rows(grains, dim + 1, |grain, anchor| {
            let position = packing.space.wrap(packing.positions[grain]);
            (0..dim).for_each(|axis| anchor[axis] = system.to_fixed(position[axis]));
            anchor[dim] = system.to_fixed(packing.radii[grain]);
        });
        buffers.write("anchors", 0, &anchors)?;
        drop(anchors);
        let mixture = packing.makeup.mixture();
        let models = mixture
            .map_or(vec![packing.model], |own| own.table.iter().map(|pair| pair.applied_to(packing.model)).collect());
        buffers.write("pair_table", 0, &models.into_iter().map(PairConstants::from).collect::<Vec<_>>())?;
        let records: Vec<Grain> = (packing.radii.iter().zip(state.forcing.inverse_masses(&state.masses)).enumerate())
            .map(|(grain, (&radius, inverse_mass))| Grain {
                count_and_type: mixture.map_or(0, |own| u32::from(own.types[grain]) << COUNT_BITS),
                radius: radius as f32,
                inverse_mass: inverse_mass as f32,
                ..Grain::default()
            })
            .collect();
        buffers.write("grains", 0, &records)?;
        ["displacements", "search"].into_iter().try_for_each(|name| buffers.clear(name))?;
        system.write_rates(buffers, &state.velocities, &state.spins, 1)?;
        // Each is rounded to f32, and then its rest is.
        let first = grains;
        let external = state.outside_forces();
        system.write_vectors(buffers, "anchor_forces", first..first + 2 * external.len(), |place| {
            let force = &external[place % grains];
            if place < grains { to_f32(force) } else { to_f32(&(force - to_f64(to_f32(force)))) }
        })?;
        // In halves, which floats hold exactly.
        let first = grains + 2 * external.len();
        let labels = &state.forcing.labels;
        system.write_vectors(buffers, "anchor_forces", first..first + labels.len(), |grain| {
            [labels[grain] & 0xffff, labels[grain] >> 16, 0].map(|half| half as f32)
        })?;
        for (first, vectors) in [(grains, &state.base_forces), (2 * grains, &state.directions)] {
            system.write_vectors(buffers, "search", first..first + vectors.len(), |grain| vectors[grain])?;
        }
        if packing.model.friction.is_some() {
            write_springs(buffers, packing)?;
        }
        system.rebuild(buffers, &Anchoring { skin, nudges: &[], map: Affine::IDENTITY, exact: true }, 1)?;
        Ok(system)
    }

    pub(super) fn snapshot(&self, buffers: &mut Buffers) -> Result<State> {
        let grains = self.radii.len();
        let dim = self.space.dim;
        let current = self.current as usize;
        let strain = self.strain.rounded();
        let space = self.space.strained(&strain);
        let anchors: Vec<i64> = buffers.read("anchors", 0..grains * (dim + 1))?;
        let displacements = self.read_vectors(buffers, "displacements", current, grains)?;
        let positions = (anchors.par_chunks(dim + 1).zip(displacements).with_min_len(GRAINS_PER_TASK))
            .map(|(anchor, moved)| {
                let start =
                    Vector::from_fn(|axis, _| if axis < dim { anchor[axis] as f64 * self.quantum } else { 0.0 });
                space.wrap(start + (strain.displacement(&start) + to_f64(moved)))
            })
            .collect();
        let springs = if self.model.friction.is_some() { self.read_springs(buffers)? } else { Springs::default() };
        let per_grain = self.rates_per_grain();
        let Rates { velocities, spins } =
            self.split_rates(&self.read_vectors(buffers, "rates", current * per_grain, grains * per_grain)?);
        let search = self.read_vectors(buffers, "search", grains, 2 * grains)?;
        Ok(State {
            forcing: self.forcing.clone(),
            packing: Packing {
                space,
                model: self.model,
                positions,
                radii: self.radii.clone(),
                springs,
                makeup: self.makeup.clone(),
            },
            masses: self.read_masses(buffers)?,
            velocities,
            spins,
            base_forces: field(search[..grains].iter().copied()),
            directions: field(search[grains..].iter().copied()),
            line: self.line,
        })
    }

    fn read_masses(&self, buffers: &Buffers) -> Result<Vec<f64>> {
        if !self.has_scaled_masses {
            return Ok(self.masses.clone());
        }
        let grains: Vec<Grain> = buffers.read("grains", 0..self.radii.len())?;
        Ok(scaled_masses(&self.masses, grains.iter().map(|grain| grain.inverse_mass)))
    }

    pub(super) fn whole_step_rates(&self, buffers: &Buffers) -> Result<Rates> {
        let count = self.radii.len() * self.rates_per_grain();
        let both = self.read_vectors(buffers, "rates", 0, 2 * count)?;
        let means: Vec<[f32; 3]> = (0..count).map(|place| midway((both[place], both[count + place]))).collect();
        Ok(self.split_rates(&means))
    }

    fn split_rates(&self, rates: &[[f32; 3]]) -> Rates {
        let grains = rates.chunks(self.rates_per_grain());
        Rates {
            velocities: field(grains.clone().map(|rates| rates[0])),
            spins: field(grains.filter_map(|rates| Some(swap_spin_axes(self.space.dim, *rates.get(1)?)))),
        }
    }

    /// Into the first half of the double buffer, or into both.
    pub(super) fn write_rates(
        &self,
        buffers: &Buffers,
        velocities: &[[f32; 3]],
        spins: &[[f32; 3]],
        halves: usize,
    ) -> Result<()> {
        if velocities.is_empty() && spins.is_empty() {
            return buffers.clear("rates");
        }
        let grains = self.radii.len();
        let per_grain = self.rates_per_grain();
        let at = |values: &[[f32; 3]], grain: usize| values.get(grain).copied().unwrap_or_default();
        let rate = |place: usize| match (place / per_grain % grains, place % per_grain) {
            (grain, 0) => at(velocities, grain),
            (grain, _) => swap_spin_axes(self.space.dim, at(spins, grain)),
        };
        self.write_vectors(buffers, "rates", 0..halves * grains * per_grain, rate)
    }

    pub(super) fn nudge(&self, buffers: &Buffers, nudges: &[[f32; 3]]) -> Result<()> {
        let current = self.current as usize;
        let moved = self.read_vectors(buffers, "displacements", current, nudges.len())?;
        let sum = |grain: usize| std::array::from_fn(|axis| moved[grain][axis] + nudges[grain][axis]);
        self.write_vectors(buffers, "displacements", current..current + nudges.len(), sum)
    }

    fn rates_per_grain(&self) -> usize {
        1 + usize::from(self.model.friction.is_some())
    }

    /// `vector` counts from the first of the places.
    fn write_vectors(
        &self,
        buffers: &Buffers,
        name: &str,
        places: Range<usize>,
        vector: impl Fn(usize) -> [f32; 3] + Sync,
    ) -> Result<()> {
        let dim = self.space.dim;
        let stride = self.strides().vector;
        let words = rows(places.len(), stride, |row, words| words[..dim].copy_from_slice(&vector(row)[..dim]));
        buffers.write(name, places.start * stride, &words)
    }

    fn read_vectors(&self, buffers: &Buffers, name: &str, first: usize, count: usize) -> Result<Vec<[f32; 3]>> {
        let stride = self.strides().vector;
        let words: Vec<f32> = buffers.read(name, first * stride..(first + count) * stride)?;
        Ok(words
            .par_chunks(stride)
            .with_min_len(GRAINS_PER_TASK)
            .map(|words| padded(&words[..self.space.dim]))
            .collect())
    }

    /// Copies the histories that are not zero into `saved_histories`.
    pub(super) fn save_history(&self, buffers: &mut Buffers) -> Result<()> {
        buffers.reserve("saved_histories", self.slots * self.strides().saved_history)?;
        buffers.run(&[self.arguments(0)], &[self.per_grain(Stage::SaveHistory, 0)])
    }

    fn read_springs(&self, buffers: &mut Buffers) -> Result<Springs> {
        self.save_history(buffers)?;
        let ranges: Vec<[u32; 2]> = buffers.read("history_ranges", 0..self.radii.len())?;
        let dim = self.space.dim;
        let stride = self.strides().saved_history;
        let width = history_width(&self.model);
        let words: Vec<u32> = buffers.read("saved_histories", 0..stride * self.slots.max(1))?;
        let mut springs = Springs::default();
        for ([start, count], first) in ranges.into_iter().zip(0u32..) {
            for entry in (0..count).map(|entry| &words[stride * (start + entry * SLICE) as usize..]) {
                let neighbor = entry[width * dim];
                let wall = neighbor.checked_sub(self.params.grains).and_then(Wall::from_index);
                let second = wall.map_or(neighbor, Spring::number_of);
                if first < second {
                    let vector = |place: usize| {
                        if place < width {
                            to_f64(padded(bytemuck::cast_slice(&entry[place * dim..][..dim])))
                        } else {
                            Vector::zeros()
                        }
                    };
                    springs.push(History::from_vectors(std::array::from_fn(vector)).spring(first, second, dim));
                }
            }
        }
        Ok(springs)
    }
}

/// A table whose rows are filled side by side, from zeros.
fn rows<T: Copy + Default + Send>(count: usize, width: usize, fill: impl Fn(usize, &mut [T]) + Sync) -> Vec<T> {
    let mut table = vec![T::default(); count * width];
    table.par_chunks_mut(width).with_min_len(GRAINS_PER_TASK).enumerate().for_each(|(row, values)| fill(row, values));
    table
}

/// Fills `saved_histories` as `save_history` would, but with each grain's entries side by side.
fn write_springs(buffers: &mut Buffers, packing: &Packing) -> Result<()> {
    let both_ends = packing.springs.iter().zip(0u32..).flat_map(|(spring, place)| {
        [(spring.first as usize, (place, true)), (spring.second as usize, (place, false))]
            .into_iter()
            .take(if spring.wall().is_some() { 1 } else { 2 })
    });
    let ends = Groups::new(packing.len(), both_ends);
    let ranges: Vec<[u32; 2]> = (0..packing.len())
        .map(|grain| ends.range(grain))
        .map(|range| [range.start as u32, range.len() as u32])
        .collect();
    let ends = ends.into_items();
    let dim = packing.space.dim;
    let width = history_width(&packing.model);
    let words = rows(ends.len(), Strides::with_history(dim, width).saved_history, |end, words| {
        let (place, is_first) = ends[end];
        let spring = packing.springs.get(place as usize);
        let own = if is_first { spring } else { spring.mirrored() };
        for (words, vector) in words.chunks_mut(dim).zip(History::of(&own, dim).vectors()).take(width) {
            words.copy_from_slice(&to_f32(&vector).map(f32::to_bits)[..dim]);
        }
        words[width * dim] = own.wall().map_or(own.second, |wall| packing.len() as u32 + wall.index());
    });
    buffers.reserve("saved_histories", words.len())?;
    buffers.write("saved_histories", 0, &words)?;
    buffers.write("history_ranges", 0, &ranges)?;
    Ok(())
}
