//! Assembles each stage's WGSL from a generated prelude, the shared pieces and the stage's own file.

use super::layout::{GROUP, LOOPS_CUT, SCAN_RUN, SLICE, UNSTABLE};
use crate::engine::{FORCE_GAIN, conjugate};
use crate::model::contact::Law;
use crate::model::packing::Packing;

/// What the shaders are specialised for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub dim: usize,
    pub law: Law,
    pub friction: bool,
    pub walls: bool,
}

impl Variant {
    pub fn of(packing: &Packing) -> Self {
        let Packing { space, model, .. } = packing;
        Self { dim: space.dim, law: model.law, friction: model.friction.is_some(), walls: space.has_walls() }
    }

    fn prelude(self) -> String {
        let unsigned = [
            ("GROUP", GROUP),
            ("SLICE", SLICE),
            ("SCAN_RUN", SCAN_RUN),
            ("UNSTABLE", UNSTABLE),
            ("LOOPS_CUT", LOOPS_CUT),
            ("HOOKE", Law::Hooke as u32),
            ("HERTZ", Law::Hertz as u32),
            ("HARMONIC", Law::Harmonic as u32),
            ("LAW", self.law as u32),
            ("MOST_RETREATS", conjugate::MOST_RETREATS),
        ];
        let real = [
            ("FORCE_GAIN", FORCE_GAIN),
            ("NEAREST_MINIMUM", conjugate::NEAREST_MINIMUM),
            ("FARTHEST_MINIMUM", conjugate::FARTHEST_MINIMUM),
            ("FIRST_STEP", conjugate::FIRST_STEP),
            ("LONGEST_MOVE", conjugate::LONGEST_MOVE),
            ("LONGEST_STRAIN", conjugate::LONGEST_STRAIN),
        ];
        (unsigned.iter().map(|(name, value)| format!("const {name} = {value}u;\n")))
            .chain(real.iter().map(|(name, value)| format!("const {name} = {value:e}f;\n")))
            .chain([format!("const FRICTION = {};\nconst WALLS = {};\n", self.friction, self.walls)])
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
    MoveAnchors: "move_anchors" in ["shared/fixed", "rebuild/cells", "rebuild/move_anchors"];
    SumTiles: "sum_tiles" in ["rebuild/scan"];
    ScanTileSums: "scan_tile_sums" in ["rebuild/scan"];
    ScanTiles: "scan_tiles" in ["rebuild/scan"];
    Scatter: "scatter" in ["rebuild/scatter"];
    Pairs: "pairs" in ["shared/fixed", "rebuild/cells", "rebuild/pairs"];
    Slices: "slices" in ["rebuild/slices"];
    Order: "order" in ["rebuild/cells", "rebuild/order"];
    FillSlots: "fill_slots" in ["shared/fixed", "rebuild/cells", "shared/contact", "rebuild/fill_slots"];
    Refine: "refine" in ["shared/fixed", "shared/wide", "rebuild/cells", "shared/contact", "rebuild/refine"];
    Drift: "drift" in ["shared/contact", "shared/scene", "step/verlet"];
    Verlet: "verlet" in ["shared/contact", "shared/scene", "step/verlet"];
    Probe: "probe" in ["shared/contact", "shared/scene", "shared/reduce", "step/probe"];
    Decide: "decide" in ["shared/reduce", "step/conjugate"];
    Descend: "descend" in ["step/descend"];
    Measure: "measure" in ["shared/contact", "shared/scene", "shared/reduce", "step/measure"];
    Total: "total" in ["shared/contact", "shared/scene", "shared/reduce", "step/measure"];
}

impl Stage {
    pub fn source(self, variant: Variant) -> String {
        let dimension = if variant.dim == 2 { wgsl!("shared/dim2") } else { wgsl!("shared/dim3") };
        [&variant.prelude(), dimension, wgsl!("shared/types"), self.body()].concat()
    }
}
