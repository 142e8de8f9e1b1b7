//! The minimiser's forces on one chunk; `shaders/step/probe.wgsl` is its twin.

use super::lanes::{Kernel, Lanes, Row};
use super::list::Chunk;
use super::scene::{PairBuffer, Scene, for_each_neighbor};
use super::vectors::{Block, KernelStrain, lane_peak, lane_sum};
use crate::engine::FORCE_GAIN;
use crate::engine::arithmetic::Vectors;
use crate::engine::conjugate::Products;
use crate::model::contact::Law;
use crate::model::space::Vector;

/// Finds the forces at the trial point, and their products with the line's vectors.
pub(super) struct Probe<'a, const D: usize> {
    pub scene: Scene<'a>,
    pub chunk: &'a Chunk<'a, D>,
    pub mobilities: &'a [Row],
    pub base_forces: &'a [Block<D>],
    pub directions: &'a [Block<D>],
    pub forces: &'a mut [Block<D>],
}

pub(super) struct Probed {
    products: Products,
    /// On the chunk as one body.
    pub net_force: Vector,
    pub net_base_force: Vector,
}

impl Probed {
    /// The products, with the share of the preconditioner's pushes on the chunk.
    pub fn with_pushes(&self, push: &Vector, base_push: &Vector) -> Products {
        let Self { products, net_force, net_base_force } = self;
        Products {
            force_force: products.force_force + net_force.dot(push),
            force_base: products.force_base + net_force.dot(base_push),
            base_base: products.base_base + net_base_force.dot(base_push),
            force_peak: products.force_peak + push.amax(),
            base_peak: products.base_peak + base_push.amax(),
            ..*products
        }
    }
}

impl<const D: usize> Kernel for Probe<'_, D> {
    type Output = Probed;

    #[inline(always)]
    fn run<V: Lanes>(self) -> Probed {
        // The copies for the usual cases have no branch in their inner loops, or none for shear.
        let unsheared = Scene { strain: KernelStrain { shear: None, ..self.scene.strain }, ..self.scene };
        match (self.scene.law, self.scene.strain.shear) {
            (Law::Hooke, None) => Self { scene: Scene { law: Law::Hooke, ..unsheared }, ..self }.probe::<V>(),
            (_, None) => Self { scene: unsheared, ..self }.probe::<V>(),
            _ => self.probe::<V>(),
        }
    }
}

impl<const D: usize> Probe<'_, D> {
    #[inline(always)]
    fn probe<V: Lanes>(self) -> Probed {
        let Self { scene, chunk, .. } = self;
        let mut pair_buffer = PairBuffer::new(chunk);
        let [mut force_direction, mut base_direction, mut force_force, mut force_base, mut base_base] = [V::zero(); 5];
        let [mut force_peak, mut base_peak, mut direction_peak] = [V::zero(); 3];
        let [mut twice_virial, mut twice_shear_virial, mut net_force, mut net_base_force] =
            [Vectors::<V, D>::zero(); 4];
        for (block, stored_force) in self.forces.iter_mut().enumerate() {
            let index = chunk.first_block + block;
            V::prefetch(chunk.anchor_forces, block + 2);
            V::prefetch(self.base_forces, index + 2);
            V::prefetch(self.directions, index + 2);
            let displacement = Vectors::load_points(scene.displacements, index);
            let mut reaction = Vectors::zero();
            for_each_neighbor!(pairs in (pair_buffer, &scene, chunk, block, displacement) {
                reaction = pairs.add_reaction(reaction);
                let force = pairs.force() * pairs.weight();
                twice_virial = twice_virial.add_product(force, pairs.anchor_branch);
                if scene.strain.shear.is_some() {
                    twice_shear_virial = twice_shear_virial.add_shear_product(force, pairs.anchor_branch);
                }
            });
            let mobility = V::load(&self.mobilities[index]);
            let gain = V::splat(FORCE_GAIN).where_positive(mobility);
            let force = (Vectors::load(&chunk.anchor_forces[block]) - reaction) * gain;
            force.store(stored_force);
            let base = Vectors::load(&self.base_forces[index]);
            let direction = Vectors::load(&self.directions[index]);
            force_direction = force_direction + force.dot(direction);
            base_direction = base_direction + base.dot(direction);
            let downhill = force * mobility;
            let base_downhill = base * mobility;
            force_force = force_force + force.dot(downhill);
            force_base = force_base + force.dot(base_downhill);
            base_base = base_base + base.dot(base_downhill);
            net_force = net_force + force;
            net_base_force = net_base_force + base;
            force_peak = downhill.raise_peak(force_peak);
            base_peak = base_downhill.raise_peak(base_peak);
            direction_peak = direction.raise_peak(direction_peak);
        }
        let products = Products {
            force_direction: lane_sum(force_direction),
            base_direction: lane_sum(base_direction),
            force_force: lane_sum(force_force),
            force_base: lane_sum(force_base),
            base_base: lane_sum(base_base),
            virial: twice_virial.lane_sums() / 2.0,
            shear_virial: twice_shear_virial.lane_sums() / 2.0,
            force_peak: lane_peak(force_peak),
            base_peak: lane_peak(base_peak),
            direction_peak: lane_peak(direction_peak),
        };
        Probed { products, net_force: net_force.lane_sums(), net_base_force: net_base_force.lane_sums() }
    }
}
