//! The columns of the thermo log.

use crate::analysis::contacts::Analysis;
use crate::analysis::examine::Examined;
use crate::config::ContactAnalysis;

/// All that is known of one step, in the user's units.
pub(super) struct Sample {
    analysis: Analysis,
    elastic_energy: f64,
    kinetic_energy: f64,
}

impl Sample {
    pub fn new(examined: &Examined, kinetic_energy: f64) -> Self {
        Self { analysis: Analysis::of(examined), elastic_energy: examined.network.elastic_energy(), kinetic_energy }
    }
}

/// A name, and how to read its value.
type Column = (&'static str, fn(&Sample) -> f64);

const ALWAYS: &[Column] = &[
    ("pressure", |sample| sample.analysis.summary.pressure),
    ("virial_pressure", |sample| sample.analysis.summary.virial_pressure),
    ("packing_fraction", |sample| sample.analysis.summary.packing_fraction),
    ("elastic_energy", |sample| sample.elastic_energy),
    ("kinetic_energy", |sample| sample.kinetic_energy),
    ("force_residual", |sample| sample.analysis.summary.force_residual),
    ("torque_residual", |sample| sample.analysis.summary.torque_residual),
];

const COORDINATION: &[Column] = &[
    ("coord_avg", |sample| sample.analysis.coord_avg),
    ("coord_min", |sample| sample.analysis.coord_min.into()),
    ("coord_max", |sample| sample.analysis.coord_max.into()),
];

const RATTLERS: &[Column] = &[
    ("n_rattlers", |sample| sample.analysis.n_rattlers as f64),
    ("rattler_fraction", |sample| sample.analysis.rattler_fraction),
];

const FABRIC: &[Column] = &[
    ("fabric_xx", |sample| sample.analysis.fabric[0][0]),
    ("fabric_yy", |sample| sample.analysis.fabric[1][1]),
    ("fabric_zz", |sample| sample.analysis.fabric[2][2]),
    ("fabric_xy", |sample| sample.analysis.fabric[0][1]),
    ("fabric_xz", |sample| sample.analysis.fabric[0][2]),
    ("fabric_yz", |sample| sample.analysis.fabric[1][2]),
    ("contacts", |sample| sample.analysis.contacts as f64),
];

/// Those after the step.
pub(super) fn columns(chosen: &ContactAnalysis) -> Vec<Column> {
    let groups = [
        (ALWAYS, true),
        (COORDINATION, chosen.coordination || chosen.rattlers),
        (RATTLERS, chosen.rattlers),
        (FABRIC, chosen.fabric_tensor),
    ];
    groups.into_iter().filter(|&(_, is_chosen)| is_chosen).flat_map(|(group, _)| group).copied().collect()
}
