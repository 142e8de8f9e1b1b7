//! The steps of the minimiser: a probe of every chunk, one decision, and a move of every chunk.

use super::descend::Descend;
use super::lanes::WIDTH;
use super::list::CHUNK_BLOCKS;
use super::probe::{Probe, Probed};
use super::scene::Scene;
use super::vectors::{KernelStrain, field_from};
use super::{System, run_all};
use crate::engine::Minimisation;
use crate::engine::conjugate::{BoxRelax, Products, SearchLine};
use crate::engine::multilevel::CLUSTER;
use crate::model::space::{Vector, to_f32};

const _: () = assert!(CLUSTER == CHUNK_BLOCKS * WIDTH);

impl<const D: usize> System<D> {
    /// Returns the steps taken if the list went stale.
    pub(super) fn minimise(&mut self, minimisation: &Minimisation, first_step: u64, steps: u32) -> Option<u32> {
        if minimisation.restart {
            self.line = SearchLine::default();
        }
        let grains = self.anchor.len();
        self.forces.resize(self.base_forces.len(), [Default::default(); D]);
        if !minimisation.preconditioned && self.unit_mobilities.is_empty() {
            let units = (0..grains).map(|grain| [f32::from(!self.forcing.is_pinned(grain)); 3]);
            self.unit_mobilities = field_from::<1>(grains, units).into_flattened();
        }
        let mobilities = if minimisation.preconditioned { &self.inverse_masses } else { &self.unit_mobilities };
        let box_relax = BoxRelax {
            minimisation,
            anchor: &self.anchor.space,
            strain_per_length: self.box_scale.strain_per_length(minimisation),
        };
        let chunks = self.list.chunks();
        for taken in 0..steps {
            let law = self.list.law;
            let mut strain = KernelStrain::of(self.strain);
            if minimisation.free_tilts {
                strain.shear.get_or_insert_default();
            }
            let scene = Scene {
                law,
                displacements: &self.displacements,
                strain,
                tube_radius: self.anchor.space.width(0) as f32 / 2.0,
            };
            let probes = chunks.iter().zip(self.forces.chunks_mut(CHUNK_BLOCKS)).map(|(chunk, forces)| Probe {
                scene,
                chunk,
                mobilities,
                base_forces: &self.base_forces,
                directions: &self.directions,
                forces,
            });
            let probed = run_all(self.simd, probes);
            let pushes_of = |net: fn(&Probed) -> Vector| {
                let net_forces: Vec<Vector> = probed.iter().map(net).collect();
                if minimisation.preconditioned {
                    self.mobility.pushes(&net_forces, CLUSTER)
                } else {
                    vec![Vector::zeros(); net_forces.len()]
                }
            };
            let pushes: Vec<(Vector, Vector)> =
                pushes_of(|it| it.net_force).into_iter().zip(pushes_of(|it| it.net_base_force)).collect();
            let products = (probed.iter().zip(&pushes))
                .map(|(probed, (push, base_push))| probed.with_pushes(push, base_push))
                .fold(Products::default(), Products::combined);
            let update = self.line.decide(&products, &box_relax, &mut self.strain);
            let noise_key = minimisation.bath.map_or(0, |bath| bath.key(first_step + u64::from(taken)));
            let moves = (self.forces.chunks(CHUNK_BLOCKS).zip(self.base_forces.chunks_mut(CHUNK_BLOCKS)))
                .zip(self.directions.chunks_mut(CHUNK_BLOCKS).zip(self.displacements.chunks_mut(Self::CHUNK_ROWS)))
                .zip(chunks.iter().zip(&pushes))
                .map(|(((forces, base_forces), (directions, displacements)), (chunk, (push, base_push)))| Descend {
                    update,
                    first_block: chunk.first_block,
                    mobilities,
                    push: to_f32(&base_push.lerp(push, update.alpha.into())),
                    noise_key,
                    forces,
                    base_forces,
                    directions,
                    displacements,
                });
            let travels = run_all(self.simd, moves);
            if self.is_stale(travels, &self.strain) {
                return Some(taken + 1);
            }
        }
        None
    }
}
