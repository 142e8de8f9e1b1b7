//! Holds the stress of a flow: each free side gives way at a rate in proportion to its excess stress, so in a steady
//! flow the mean excess is 0.

use crate::engine::Observables;
use crate::model::space::{Strain, Vector};

/// The rate at an excess of 1, over that of the flow. More would stir the grains as the stress fluctuates.
const GAIN: f64 = 0.1;

#[derive(Clone, Copy, Debug)]
pub(crate) struct FlowPiston {
    /// The normal stresses, and 0 for z in 2D.
    pub held: Vector,
    pub free_axes: [bool; 3],
    /// Whether each free side keeps its own stress, or together they keep the pressure.
    pub are_independent: bool,
}

impl FlowPiston {
    /// What it adds to the `imposed` rate in the next stroke.
    pub fn rate(&self, whole: &Observables, volume: f64, imposed: &Strain) -> Strain {
        let stresses = whole.virial.diagonal() / volume;
        let gain = GAIN * imposed.size();
        let ratio = |axis: usize| {
            if self.are_independent { stresses[axis] / self.held[axis] } else { stresses.sum() / self.held.sum() }
        };
        let rate = |axis: usize| gain * (ratio(axis) - 1.0);
        Strain::along_axes(Vector::from_fn(|axis, _| if self.free_axes[axis] { rate(axis) } else { 0.0 }))
    }
}
