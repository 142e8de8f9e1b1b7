//! The columns of a deformation's table.

use nalgebra::{DMatrix, Matrix3};

use crate::analysis::balance::Summary;
use crate::analysis::compare::Comparison;
use crate::analysis::contacts::Analysis;
use crate::analysis::examine::Examined;
use crate::config::{Loading, PathPoint};
use crate::model::space::{AXIS_NAMES, SHEAR_AXES, Space};
use crate::run::checkpoint::RowState;

/// A row, by the names of its columns.
#[derive(Clone, Default)]
pub(super) struct Cells(pub Vec<(String, f64)>);

/// What the table gets of a state, and what the path keeps of it.
pub(super) struct Row {
    pub cells: Cells,
    pub state: RowState,
}

/// All that a row tells.
pub(super) struct Reading<'a> {
    pub index: u64,
    pub at: PathPoint,
    pub space: Space,
    pub packing_fraction: f64,
    pub examined: &'a Examined<'a>,
    /// Since the row before, if there is one.
    pub change: Option<&'a Comparison>,
    /// The count of steps now, and at the row before.
    pub step: u64,
    pub previous_step: u64,
}

/// Over the interval before a row of a flow, in the user's units.
pub(super) struct FlowMeans {
    pub stress: Matrix3<f64>,
    pub packing_fraction: f64,
    pub temperature: f64,
    pub inertial_number: f64,
}

fn named(name: &str, axes: &[usize]) -> String {
    format!("{name}{}", String::from_iter(axes.iter().map(|&axis| AXIS_NAMES[axis])))
}

impl Reading<'_> {
    /// `first_fraction` is φ of row 0.
    pub fn row(&self, loading: &Loading, first_fraction: f64) -> Row {
        let Self { index, at, space, packing_fraction, examined, change, step, previous_step } = *self;
        let Analysis { summary, stress, fabric, contacts, .. } = Analysis::of(examined);
        let dim = space.dim;
        let planes = || SHEAR_AXES.into_iter().filter(|axes| axes[1] < dim);
        let tensor = |name: &'static str, values: [[f64; 3]; 3]| {
            let components = (0..dim).map(|axis| [axis; 2]).chain(planes());
            components.map(move |[row, column]| (named(name, &[row, column]), values[row][column]))
        };
        let of_change = |figure: fn(&Comparison) -> f64| change.map_or(0.0, figure);
        let mut cells = Cells::default();
        cells.add(&[("increment", index as f64), ("cycle", at.cycle as f64), ("strain", at.strain)]);
        cells.0.extend(tensor("stress_", stress));
        cells.add(&[
            ("shear_stress", cells.shear_stress(loading)),
            ("pressure", summary.pressure),
            ("virial_pressure", summary.virial_pressure),
            ("energy", examined.network.elastic_energy()),
            ("packing_fraction", packing_fraction),
            ("z_backbone", summary.z_backbone),
            ("contacts", contacts as f64),
        ]);
        cells.0.extend(tensor("fabric_", fabric));
        cells.add(&[
            ("contacts_made", of_change(|change| change.contacts_made.len() as f64)),
            ("contacts_broken", of_change(|change| change.contacts_broken.len() as f64)),
            ("nonaffine_rms", of_change(|change| change.nonaffine_rms)),
            ("steps", (step - previous_step) as f64),
            ("force_residual", summary.force_residual),
            ("torque_residual", summary.torque_residual),
        ]);
        cells.0.extend((0..dim).map(|axis| (named("l", &[axis]), space.width(axis))));
        cells.0.extend(planes().zip(space.tilt()).map(|(axes, &tilt)| (named("tilt_", &axes), tilt)));
        cells.0.extend(space.wall_axes().map(|axis| (named("wall_stress_", &[axis]), stress[axis][axis])));
        cells.add(&[("inertial_number", 0.0), ("unbalanced_force", unbalanced_force(examined))]);
        cells.add_soil_columns(loading, first_fraction);
        cells.add(&[("participation", of_change(participation))]);
        let normal_stresses = std::array::from_fn(|axis| stress[axis][axis].max(0.0));
        let Summary { pressure, virial_pressure, .. } = summary;
        Row {
            cells,
            state: RowState { step, strain: at.strain, packing_fraction, pressure, virial_pressure, normal_stresses },
        }
    }
}

/// (Σ u²)²/(N Σ u⁴) over the backbone's non-affine displacements: 1 if all grains move alike, and 1/N if one does.
fn participation(change: &Comparison) -> f64 {
    let moves = change.nonaffine.iter().zip(&change.backbone).filter(|grain| *grain.1);
    let squares: Vec<f64> = moves.map(|(moved, _)| moved.iter().map(|part| part * part).sum()).collect();
    ratio(
        squares.iter().sum::<f64>().powi(2),
        squares.len() as f64 * squares.iter().map(|square| square * square).sum::<f64>(),
    )
}

/// The mean net force on a grain over the mean contact force; 0 without contacts.
fn unbalanced_force(Examined { network, .. }: &Examined) -> f64 {
    let forces = network.net_loads().0;
    ratio(forces.iter().map(|force| force.norm()).sum::<f64>() / forces.len() as f64, network.mean_force())
}

/// Of two stresses or forces; 0 in a state that has none.
fn ratio(numerator: f64, denominator: f64) -> f64 {
    if denominator > 0.0 { numerator / denominator } else { 0.0 }
}

impl Cells {
    fn add(&mut self, cells: &[(&str, f64)]) {
        for &(name, value) in cells {
            if self.find(name).is_some() { self.set(name, value) } else { self.0.push((name.to_owned(), value)) }
        }
    }

    /// In place of the figures of one moment.
    pub fn take_means(&mut self, means: &FlowMeans, loading: &Loading, first_fraction: f64) {
        for [row, column] in (0..3).map(|axis| [axis; 2]).chain(SHEAR_AXES) {
            self.set(&named("stress_", &[row, column]), means.stress[(row, column)]);
        }
        (0..3).for_each(|axis| self.set(&named("wall_stress_", &[axis]), means.stress[(axis, axis)]));
        let pressure = means.stress.trace() / self.dim() as f64;
        let shear_stress = self.shear_stress(loading);
        self.add(&[
            ("shear_stress", shear_stress),
            ("virial_pressure", pressure),
            ("packing_fraction", means.packing_fraction),
            ("inertial_number", means.inertial_number),
            ("stress_ratio", ratio(shear_stress, pressure)),
            ("granular_temperature", means.temperature),
        ]);
        self.add_soil_columns(loading, first_fraction);
    }

    fn find(&self, column: &str) -> Option<f64> {
        self.0.iter().find(|(name, _)| name == column).map(|&(_, value)| value)
    }

    /// NaN if there is no such column.
    pub fn get(&self, column: &str) -> f64 {
        self.find(column).unwrap_or(f64::NAN)
    }

    pub fn set(&mut self, column: &str, value: f64) {
        self.0.iter_mut().filter(|(name, _)| name == column).for_each(|cell| cell.1 = value);
    }

    fn dim(&self) -> usize {
        2 + usize::from(self.find("stress_zz").is_some())
    }

    fn stress(&self, row: usize, column: usize) -> f64 {
        self.get(&named("stress_", &[row.min(column), row.max(column)]))
    }

    /// The normal stress on the last axis, and the mean of those on the others.
    fn axial_and_lateral(&self) -> [f64; 2] {
        let last = self.dim() - 1;
        [self.stress(last, last), (0..last).map(|axis| self.stress(axis, axis)).sum::<f64>() / last as f64]
    }

    fn shear_stress(&self, loading: &Loading) -> f64 {
        let [axial, lateral] = self.axial_and_lateral();
        match loading {
            Loading::Axial(_) | Loading::Ladder(_, true) => (axial - lateral) / 2.0,
            Loading::Shear(_) | Loading::Ladder(_, false) => -self.stress(0, 1),
        }
    }

    /// Those that follow from the stress and the packing fraction.
    fn add_soil_columns(&mut self, loading: &Loading, first_fraction: f64) {
        let [axial, lateral] = self.axial_and_lateral();
        let fraction = self.get("packing_fraction");
        let is_shear = matches!(loading, Loading::Shear(_));
        let principal = DMatrix::from_fn(self.dim(), self.dim(), |row, column| self.stress(row, column));
        let principal = principal.symmetric_eigenvalues();
        // Friction can leave the least principal stress of a few contacts a little below 0.
        let sine = ratio(principal.max() - principal.min(), principal.max() + principal.min()).min(1.0);
        self.add(&[
            ("volumetric_strain", (fraction / first_fraction).ln()),
            ("void_ratio", (1.0 - fraction) / fraction),
            ("deviator_stress", if is_shear { 2.0 * self.shear_stress(loading) } else { axial - lateral }),
            ("friction_angle", sine.asin().to_degrees()),
            ("lateral_ratio", ratio(lateral, axial)),
        ]);
    }

    /// A stored row as one of today. A participation that was not kept is 0, which no increment has.
    pub fn migrated(self, loading: &Loading, first_fraction: f64) -> Self {
        let mut cells = self.with_soil_columns(loading, first_fraction);
        if cells.find("participation").is_none() {
            let place =
                cells.0.iter().position(|cell| cell.0 == "lateral_ratio").map_or(cells.0.len(), |place| place + 1);
            cells.0.insert(place, ("participation".into(), 0.0));
        }
        cells
    }

    /// A row of release 0.2.0 was at rest, and its stresses left the walls out.
    fn with_soil_columns(mut self, loading: &Loading, first_fraction: f64) -> Self {
        if self.find("inertial_number").is_some() {
            return self;
        }
        for axis in 0..self.dim() {
            if let Some(with_walls) = self.find(&named("wall_stress_", &[axis])) {
                let added = (with_walls - self.stress(axis, axis)) / self.dim() as f64;
                self.set("virial_pressure", self.get("virial_pressure") + added);
                self.set(&named("stress_", &[axis; 2]), with_walls);
            }
        }
        self.set("shear_stress", self.shear_stress(loading));
        // Of the net forces only the largest was kept, which bounds their mean.
        self.add(&[("inertial_number", 0.0), ("unbalanced_force", self.get("force_residual"))]);
        self.add_soil_columns(loading, first_fraction);
        self
    }
}
