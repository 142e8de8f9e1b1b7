//! What users choose about a picture.

use serde::Deserialize;

use super::Colouring;
use crate::error::{Result, require};
use crate::message::{Key, message};
use crate::structure::profile::ProfileAxis;

/// What to show of a packing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PictureKind {
    /// The grains: discs, shaded spheres, or a slice.
    Packing,
    /// The normal forces, as lines between the centres.
    Chains,
    /// The displacements of one mode.
    Mode,
    /// The density of states.
    Dos,
    /// The polar histogram of the contact normals.
    Normals,
    /// The percentage of the volume that passes each diameter, beside any sieve curve that the grains follow.
    Grading,
    /// g(r).
    PairCorrelation,
    /// The distribution of the normal force over its mean.
    ForceDistribution,
    /// The distribution of the gaps between the backbone's grains.
    Gaps,
    /// S(k) and χ(k).
    StructureFactor,
    /// The porosity and the stress along an axis.
    Profile,
    /// The radical cells, with the grains coloured by their local packing fraction.
    Voronoi,
    /// The grains, coloured by ψ₆ or q₆.
    BondOrder,
    /// One slice of voxels.
    Voxels,
}

crate::support::names::named!(
    PictureKind,
    "kind of picture",
    Packing = "packing",
    Chains = "chains",
    Mode = "mode",
    Dos = "dos",
    Normals = "normals",
    Grading = "grading",
    PairCorrelation = "pair_correlation",
    ForceDistribution = "force_distribution",
    Gaps = "gaps",
    StructureFactor = "structure_factor",
    Profile = "profile",
    Voronoi = "voronoi",
    BondOrder = "bond_order",
    Voxels = "voxels"
);

/// Labels and ranges in place of a picture's own. With several charts side by side, those of y are the first one's.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Axes {
    /// The text under the x-axis.
    pub x_label: Option<String>,
    /// The text beside the y-axis.
    pub y_label: Option<String>,
    /// The ends of the x-axis. In a picture of grains, the part of the box to show.
    pub x_range: Option<[f64; 2]>,
    /// The ends of the y-axis.
    pub y_range: Option<[f64; 2]>,
    /// Makes a chart's x-axis logarithmic.
    pub log_x: bool,
    /// Makes a chart's y-axis logarithmic.
    pub log_y: bool,
}

impl Axes {
    pub(super) fn labels(&self, own: [&str; 2]) -> [String; 2] {
        [(&self.x_label, own[0]), (&self.y_label, own[1])].map(|(given, own)| given.as_deref().unwrap_or(own).into())
    }

    pub(super) fn ranges(&self, log: [bool; 2]) -> Result<[Option<[f64; 2]>; 2]> {
        Ok([checked_range("x_range", self.x_range, log[0])?, checked_range("y_range", self.y_range, log[1])?])
    }
}

pub(super) fn checked_range(name: &'static str, range: Option<[f64; 2]>, log: bool) -> Result<Option<[f64; 2]>> {
    if let Some([low, high]) = range {
        let is_wide = high - low > (1e-9 * high.abs()).max(1e-100);
        require!(
            is_wide && [low, high].iter().all(|&end| super::axes::can_show(end, log)),
            message!(Key(name), " is {low:?} to {high:?}"),
            format!(
                "give a lower and then a higher end{}",
                if log { ", both above 0 on a logarithmic axis" } else { "" }
            )
        );
    }
    Ok(range)
}

/// How to draw a packing.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PictureOptions {
    /// What to show: the packing, or the mode if one is named.
    pub kind: Option<PictureKind>,
    /// What the grains' colours mean, unless there are `values`.
    pub color: Colouring,
    /// A number for each grain, to colour it by. A grain with NaN is pale.
    #[serde(skip)]
    pub values: Option<Vec<f64>>,
    /// The name of those beside the colour bar.
    pub color_label: Option<String>,
    /// The ends of that bar: the least and the greatest value. Those beyond take the colour of the end.
    pub color_range: Option<[f64; 2]>,
    /// A vector for each grain, whose x and y are drawn as an arrow. A grain with NaN has none.
    #[serde(skip)]
    pub arrows: Option<Vec<[f64; 3]>>,
    /// The z at which a 3D packing is cut. A mode defaults to its largest move, and chains and arrows to the middle.
    pub slice: Option<f64>,
    /// The mode's place among those above zero, from 1.
    pub mode: Option<usize>,
    /// Leaves the prestress out of the modes.
    pub unstressed: bool,
    /// The bins of a distribution: 100, or 40 for the forces. On a logarithmic x-axis they are spaced by ratio.
    pub bins: Option<usize>,
    /// The largest r of g(r): four mean diameters.
    pub reach: Option<f64>,
    /// Adds g(r) for each pair of types, or of two sizes.
    pub by_pair: bool,
    /// The end of S(k).
    pub largest_k: Option<f64>,
    /// The largest gap.
    pub largest_gap: Option<f64>,
    /// The direction of a profile.
    pub axis: Option<ProfileAxis>,
    /// The edge of a voxel: a tenth of the mean diameter.
    pub size: Option<f64>,
    /// Replaces the line above the picture.
    pub title: Option<String>,
    /// Labels and ranges.
    pub axes: Axes,
}

/// Which columns of a table to draw.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TableOptions {
    /// The names of x and y. Without them, the table must be a thermo log, or that of a deformation or of waves.
    pub columns: Option<[String; 2]>,
    /// The columns whose values tell the curves apart: a sweep's other settings that vary.
    pub by: Option<Vec<String>>,
    /// The line above the chart.
    pub title: Option<String>,
    /// Labels and ranges.
    pub axes: Axes,
}
