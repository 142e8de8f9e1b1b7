//! What a sweep computes for each packing, beyond the figures of `verify`, and the columns that it gives.

use serde::Deserialize;

use super::structure::{Curve, figure_names};
use super::waves::WaveSummary;
use crate::config::Config;
use crate::error::{Result, require, require_positive};
use crate::structure::voxels::VoxelOptions;
use crate::structure::{MeasureOptions, Quantity};

const STRENGTH: [&str; 3] = ["peak_friction_angle", "residual_friction_angle", "dilatancy"];
const STEADY_FLOW: [&str; 3] = ["steady_stress_ratio", "steady_packing_fraction", "steady_temperature"];

pub(super) fn is_of_path(figure: &str) -> bool {
    STRENGTH.contains(&figure) || STEADY_FLOW.contains(&figure) || figure == "period"
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Summaries {
    pub moduli: bool,
    pub modes: bool,
    pub waves: Option<WaveSummary>,
    /// The figures of `analyze` that a sweep lacks otherwise.
    pub analysis: bool,
    voronoi: bool,
    bond_order: bool,
    pub voxels: Option<VoxelOptions>,
    structure_factor: Curve,
    gaps: Curve,
    force_distribution: Curve,
    pair_correlation: Curve,
    profile: Curve,
    mode_distribution: Curve,
}

impl Summaries {
    pub fn check(&self) -> Result<()> {
        self.curves().try_for_each(|(quantity, options)| {
            options.check().map_err(|error| error.about(format!("summaries.{quantity}")))
        })?;
        let has_axis = self.profile.0.iter().all(|options| options.axis.is_some());
        require!(has_axis, "summaries.profile has no direction", "give it an axis: x, y, z or r");
        self.voxels.iter().try_for_each(|options| require_positive("summaries.voxels.size", options.size))?;
        self.waves.iter().try_for_each(|waves| waves.oscillation().map(drop))
    }

    pub fn needs_solver(&self) -> bool {
        self.moduli || self.modes
    }

    /// The wanted quantities that each grain has.
    pub fn of_cells(&self) -> impl Iterator<Item = Quantity> {
        [self.voronoi.then_some(Quantity::Voronoi), self.bond_order.then_some(Quantity::BondOrder)]
            .into_iter()
            .flatten()
    }

    pub fn curves(&self) -> impl Iterator<Item = (Quantity, &MeasureOptions)> {
        let all = [
            (Quantity::StructureFactor, &self.structure_factor),
            (Quantity::Gaps, &self.gaps),
            (Quantity::ForceDistribution, &self.force_distribution),
            (Quantity::PairCorrelation, &self.pair_correlation),
            (Quantity::Profile, &self.profile),
            (Quantity::ModeDistribution, &self.mode_distribution),
        ];
        all.into_iter().filter_map(|(quantity, curve)| Some((quantity, curve.0.as_ref()?)))
    }

    /// The numeric columns, in a sweep of settings such as these.
    pub fn figures(&self, config: &Config) -> Vec<&'static str> {
        let mut names = vec!["steps", "seconds", "n_backbone", "pressure", "virial_pressure", "packing_fraction"];
        names.extend(["z_backbone", "excess_z", "backbone_fraction", "force_residual", "torque_residual"]);
        names.extend(["bulk", "shear"].into_iter().filter(|_| self.moduli));
        names.extend(["lowest_omega", "omega_star", "dos_plateau"].into_iter().filter(|_| self.modes));
        names.extend(["phi_j", "excess_contacts", "excess_z_isostatic"]);
        names.extend(["least_shear_modulus", "mean_shear_modulus"].into_iter().filter(|_| self.moduli));
        names.extend(["void_ratio", "d50", "tolerance"]);
        names.extend(config.void_ratio.map(|_| "compaction_friction"));
        names.extend(STRENGTH.into_iter().filter(|_| config.deform.shear.or(config.deform.axial).is_some()));
        names.extend(
            STEADY_FLOW.into_iter().filter(|_| config.deform.inertial_number.or(config.deform.strain_rate).is_some()),
        );
        names.extend(config.deform.until_limit_cycle.then_some("period"));
        names.extend(["specific_surface", "weak_contacts", "fabric_anisotropy"].into_iter().filter(|_| self.analysis));
        names.extend(self.of_cells().flat_map(figure_names));
        names.extend(self.voxels.as_ref().map(|_| "voxel_porosity"));
        names
    }
}

/// Whether grains without contacts have this figure too.
pub(super) fn is_of_geometry(figure: &str) -> bool {
    let of_cells = [Quantity::Voronoi, Quantity::BondOrder].into_iter().flat_map(figure_names);
    of_cells.chain(&["specific_surface", "voxel_porosity"]).any(|&name| name == figure)
}
