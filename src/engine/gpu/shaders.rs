//! Assembles each stage's WGSL from a generated prelude, the shared pieces and the stage's own file.

use super::layout::{COUNT_BITS, GROUP, LONG_LIST, LOOPS_CUT, MOST_CLASSES, MOST_GIANTS, SCAN_RUN, SLICE, UNSTABLE};
use crate::engine::{FORCE_GAIN, State, bath, conjugate, mass_scaling, multilevel};
use crate::model::contact::Law;
use crate::model::packing::Packing;
use crate::model::space::{SHRINKAGE_PER_SHEAR, Wall};

/// What the shaders are specialised for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub dim: usize,
    pub law: Law,
    pub friction: bool,
    pub couples: bool,
    pub restitution: bool,
    /// The materials that differ, or 1.
    pub types: u32,
    pub walls: bool,
    pub tube: bool,
    /// Whether the box may be tilted, and a strain may have shear.
    pub shear: bool,
    pub external_forces: bool,
    pub scaled_masses: bool,
    /// Whether the grains have labels, and so may get random forces.
    pub noise: bool,
}

impl Variant {
    pub fn of(state: &State) -> Self {
        let Packing { space, model, makeup, .. } = &state.packing;
        let external_forces = !state.forcing.external_forces.is_empty() || makeup.has_gravity();
        let friction = model.friction.is_some();
        Self {
            dim: space.dim,
            law: model.law,
            friction,
            couples: model.has_couples(),
            restitution: model.restitution < 1.0,
            types: makeup.mixture().map_or(1, |materials| materials.names.len() as u32),
            walls: space.has_walls(),
            tube: space.tube_diameter().is_some(),
            shear: space.is_tilted(),
            external_forces,
            scaled_masses: false,
            noise: !state.forcing.labels.is_empty(),
        }
    }

    fn prelude(self) -> String {
        let unsigned = [
            ("ROOTS", if let Law::Power(exponent) = self.law { exponent.roots.into() } else { 0 }),
            ("TYPES", self.types),
            ("COUNT_BITS", COUNT_BITS),
            ("TUBE_INDEX", Wall::TUBE_INDEX),
            ("GROUP", GROUP),
            ("SLICE", SLICE),
            ("SCAN_RUN", SCAN_RUN),
            ("LONG_LIST", LONG_LIST),
            ("MOST_GIANTS", MOST_GIANTS),
            ("MOST_CLASSES", MOST_CLASSES as u32),
            ("UNSTABLE", UNSTABLE),
            ("LOOPS_CUT", LOOPS_CUT),
            ("MOST_RETREATS", conjugate::MOST_RETREATS),
            ("CLUSTER", multilevel::CLUSTER as u32),
            ("BRANCHING", multilevel::BRANCHING as u32),
            ("NOISE_BITS", bath::NOISE_BITS),
        ];
        let real = [
            ("FORCE_GAIN", FORCE_GAIN),
            ("NEAREST_MINIMUM", conjugate::NEAREST_MINIMUM),
            ("FARTHEST_MINIMUM", conjugate::FARTHEST_MINIMUM),
            ("FIRST_STEP", conjugate::FIRST_STEP),
            ("LONGEST_MOVE", conjugate::LONGEST_MOVE),
            ("LONGEST_STRAIN", conjugate::LONGEST_STRAIN),
            ("CLUSTER_MOBILITY", multilevel::CLUSTER_MOBILITY as f32),
            ("SHRINKAGE_PER_SHEAR", SHRINKAGE_PER_SHEAR as f32),
            ("MASS_PER_STIFFNESS", mass_scaling::MASS_PER_STIFFNESS as f32),
            ("LEAST_CONTACTS", mass_scaling::LEAST_CONTACTS as f32),
            ("KEPT_MASS", mass_scaling::KEPT_MASS as f32),
            ("DASHPOT_TIME", mass_scaling::DASHPOT_TIME as f32),
        ];
        let switches = [
            ("FRICTION", self.friction),
            ("COUPLES", self.couples),
            ("RESTITUTION", self.restitution),
            ("WALLS", self.walls),
            ("TUBE", self.tube),
            ("SHEAR", self.shear),
            ("EXTERNAL_FORCES", self.external_forces),
            ("SCALED_MASSES", self.scaled_masses),
            ("NOISE", self.noise),
        ];
        (unsigned.iter().map(|(name, value)| format!("const {name} = {value}u;\n")))
            .chain(real.iter().map(|(name, value)| format!("const {name} = {value:e}f;\n")))
            .chain(switches.iter().map(|(name, value)| format!("const {name} = {value};\n")))
            .collect()
    }
}

macro_rules! wgsl {
    ($($file:literal),+) => { concat!($(include_str!(concat!("../../../shaders/", $file, ".wgsl"))),+) };
}

/// Declares the entry points, each with the files that it needs.
macro_rules! stages {
    ($($stage:ident: $entry:literal in [$($file:literal),+];)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(super) enum Stage { $($stage),+ }

        impl Stage {
            #[cfg(test)]
            pub const ALL: &[Self] = &[$(Self::$stage),+];

            pub fn entry(self) -> &'static str {
                match self { $(Self::$stage => $entry),+ }
            }

            fn body(self) -> &'static str {
                match self { $(Self::$stage => wgsl!($($file),+)),+ }
            }
        }
    };
}

stages! {
    SaveHistory: "save_history" in ["rebuild/save_history"];
    MoveAnchors: "move_anchors" in ["rebuild/lists", "rebuild/cells", "rebuild/move_anchors"];
    SumTiles: "sum_tiles" in ["rebuild/scan"];
    ScanTileSums: "scan_tile_sums" in ["rebuild/scan"];
    ScanTiles: "scan_tiles" in ["rebuild/scan"];
    Scatter: "scatter" in ["rebuild/scatter"];
    Pairs: "pairs" in ["rebuild/lists", "rebuild/cells", "rebuild/walls", "rebuild/pairs"];
    Slices: "slices" in ["rebuild/lists", "rebuild/slices"];
    Order: "order" in ["rebuild/lists", "rebuild/order"];
    OrderLong: "order_long" in ["rebuild/order_long"];
    FillLongSlots: "fill_long_slots" in ["rebuild/lists", "rebuild/walls", "rebuild/slot", "rebuild/fill_long_slots"];
    FillSlots: "fill_slots" in ["rebuild/lists", "rebuild/walls", "rebuild/slot", "rebuild/fill_slots"];
    Refine: "refine" in ["rebuild/lists", "rebuild/walls", "rebuild/refine"];
    RefineLong: "refine_long" in ["rebuild/lists", "rebuild/walls", "rebuild/refine"];
    Drift: "drift" in ["shared/scene", "shared/motion", "step/bath", "step/verlet"];
    Verlet: "verlet" in ["shared/scene", "shared/motion", "step/bath", "step/verlet"];
    Probe: "probe" in ["shared/scene", "shared/reduce", "step/probe"];
    Decide: "decide" in ["shared/reduce", "step/multilevel", "step/conjugate"];
    Descend: "descend" in ["step/bath", "step/descend"];
    Measure: "measure" in ["shared/scene", "shared/reduce", "step/measure"];
    Total: "total" in ["shared/scene", "shared/reduce", "step/measure"];
    Observables: "observables" in ["shared/scene", "shared/motion", "shared/reduce", "step/observables"];
    TotalObservables: "total_observables" in ["shared/scene", "shared/motion", "shared/reduce", "step/observables"];
}

impl Stage {
    pub fn source(self, mut variant: Variant) -> String {
        // The other stages are then the ones that have been compiled already.
        variant.scaled_masses &= self == Self::Verlet;
        variant.noise &= self == Self::Verlet;
        let dimension = if variant.dim == 2 { wgsl!("shared/dim2") } else { wgsl!("shared/dim3") };
        // `pair_force_ratio` and `wall_force` in f32, and `wide_force` for exact anchors.
        let law = match variant.law {
            Law::Hooke => wgsl!("law/hooke"),
            Law::Hertz => wgsl!("law/hertz"),
            Law::Harmonic => wgsl!("law/harmonic"),
            Law::Power(_) => wgsl!("law/power"),
        };
        let shared = wgsl!("shared/types", "shared/fixed", "shared/wide", "shared/contact");
        [&variant.prelude(), dimension, shared, law, self.body()].concat()
    }
}
