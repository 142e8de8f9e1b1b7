//! Where a packing is saved.

use std::path::PathBuf;

use super::Config;
use crate::support::number::printf_g;

impl Config {
    /// GranE's name for the result, such as `2D_N100_P0.0001_Width10_Seed1.mat`.
    pub fn file_name(&self) -> String {
        let Self { dim, seed, .. } = self;
        let n = self.n();
        let width = (n as f64).powf(1.0 / *dim as f64).round();
        let law = self.chosen_law().file_suffix();
        let friction = if self.is_frictional() { "_Friction" } else { "" };
        let stabilized = if self.shear_stabilized { "_Stabilized" } else { "" };
        let target = match self.target() {
            Some(target) => format!("P{}", printf_g(target.value(), 5)),
            None if self.is_bed() => "Bed".to_owned(),
            None => format!("Phi{}", printf_g(self.packing_fraction.unwrap_or_default(), 7)),
        };
        let void_ratio = self.void_ratio.map_or(String::new(), |ratio| format!("_E{}", printf_g(ratio, 7)));
        format!("{dim}D_N{n}_{target}{void_ratio}_Width{width}_Seed{seed}{law}{friction}{stabilized}.{}", self.format)
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.out.join(self.file_name())
    }
}
