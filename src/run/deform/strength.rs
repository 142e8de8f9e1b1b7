//! What an engineer reads off a curve of stress against strain.

use super::table::Table;

/// A peak is that of the means over this strain.
const WINDOW: f64 = 0.01;
/// That window is at most this share of the path.
const WINDOW_SHARE: f64 = 0.1;
/// Below this share of its first mean stress a sample counts as liquefied, as in the laboratory.
const LIQUEFIED: f64 = 0.05;

/// The strength that a path of shear or of axial strain has shown. Angles are in degrees.
///
/// The peaks are those of means over a strain of 0.01, or over a tenth of a shorter path, so that no spike sets them.
/// The angles leave out the rows in which the sample has liquefied, since its stress is then that of collisions.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Strength {
    /// The largest friction angle.
    pub peak_friction_angle: f64,
    /// The mean friction angle over the last third of the path.
    pub residual_friction_angle: f64,
    /// The fastest growth of the volume with the strain travelled: −dε_v/|dε|.
    pub dilatancy: f64,
    /// Only of a flow.
    #[serde(flatten)]
    pub steady: Option<SteadyFlow>,
}

/// The means over the last half of a flow's rows.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct SteadyFlow {
    /// μ: the shear stress over the pressure.
    pub steady_stress_ratio: f64,
    /// φ.
    pub steady_packing_fraction: f64,
    /// The mean square of a component of the velocity beyond the affine flow.
    pub steady_temperature: f64,
}

impl SteadyFlow {
    fn of(table: &Table) -> Option<Self> {
        let first_row = table.rows.len().div_ceil(2);
        let mean = |name: &str| {
            table.column(name)[first_row..].iter().map(|value| value.abs()).sum::<f64>()
                / (table.rows.len() - first_row) as f64
        };
        let steady_temperature = mean("granular_temperature");
        steady_temperature.is_finite().then(|| Self {
            steady_stress_ratio: mean("shear_stress") / mean("virial_pressure"),
            steady_packing_fraction: mean("packing_fraction"),
            steady_temperature,
        })
    }
}

/// Straight between its points, against the strain travelled.
struct Curve<'a> {
    lengths: &'a [f64],
    values: Vec<f64>,
    /// Up to each point.
    integrals: Vec<f64>,
}

impl<'a> Curve<'a> {
    fn new(lengths: &'a [f64], values: Vec<f64>) -> Self {
        let areas = (lengths.windows(2).zip(values.windows(2)))
            .map(|(ends, heights)| (ends[1] - ends[0]) * (heights[0] + heights[1]) / 2.0);
        Self { lengths, integrals: running_sums(areas), values }
    }

    /// The point at which the piece with this length starts.
    fn piece(&self, length: f64) -> usize {
        self.lengths.partition_point(|&own| own <= length).clamp(1, self.lengths.len() - 1) - 1
    }

    fn value(&self, length: f64) -> f64 {
        let piece = self.piece(length);
        let share = (length - self.lengths[piece]) / (self.lengths[piece + 1] - self.lengths[piece]);
        self.values[piece] + share * (self.values[piece + 1] - self.values[piece])
    }

    fn integral(&self, length: f64) -> f64 {
        let piece = self.piece(length);
        self.integrals[piece] + (length - self.lengths[piece]) * (self.values[piece] + self.value(length)) / 2.0
    }

    fn mean(&self, [start, end]: [f64; 2]) -> f64 {
        if start == end { self.values[0] } else { (self.integral(end) - self.integral(start)) / (end - start) }
    }

    fn total(&self) -> f64 {
        self.lengths[self.lengths.len() - 1]
    }

    /// One about each point.
    fn windows(&self) -> impl Iterator<Item = [f64; 2]> {
        let width = WINDOW.min(WINDOW_SHARE * self.total());
        let starts = self.lengths.iter().map(move |middle| (middle - width / 2.0).clamp(0.0, self.total() - width));
        starts.map(move |start| [start, start + width])
    }
}

/// From 0 on.
fn running_sums(terms: impl Iterator<Item = f64>) -> Vec<f64> {
    let add = |sum: &mut f64, term: f64| {
        *sum += term;
        Some(*sum)
    };
    [0.0].into_iter().chain(terms).scan(0.0, add).collect()
}

impl Strength {
    /// The table must have two rows or more.
    pub(super) fn of(table: &Table) -> Self {
        let [strains, angles, volumetric_strains, mean_stresses] =
            ["strain", "friction_angle", "volumetric_strain", "virial_pressure"].map(|name| table.column(name));
        Self {
            steady: SteadyFlow::of(table),
            ..Self::of_columns(&strains, &angles, volumetric_strains, &mean_stresses)
        }
    }

    fn of_columns(strains: &[f64], angles: &[f64], volumetric_strains: Vec<f64>, mean_stresses: &[f64]) -> Self {
        let advance = |row: usize| (strains[row] - strains[row - 1]).abs();
        let lengths = running_sums((1..strains.len()).map(advance));
        let volumetric = Curve::new(&lengths, volumetric_strains);
        let dilatancy = |[start, end]: [f64; 2]| (volumetric.value(start) - volumetric.value(end)) / (end - start);

        let bearing_rows = (1..strains.len()).filter(|&row| mean_stresses[row] >= LIQUEFIED * mean_stresses[0]);
        let bearing_lengths = running_sums(bearing_rows.clone().map(advance));
        let angle = Curve::new(&bearing_lengths, [0].into_iter().chain(bearing_rows).map(|row| angles[row]).collect());
        Self {
            peak_friction_angle: angle.windows().map(|window| angle.mean(window)).fold(f64::MIN, f64::max),
            residual_friction_angle: angle.mean([angle.total() * 2.0 / 3.0, angle.total()]),
            steady: None,
            dilatancy: volumetric.windows().map(dilatancy).fold(f64::MIN, f64::max),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The angle rises to 30° at 6% and falls to 18° at 18%, and the volume grows at 0.4 from 4% on.
    #[test]
    fn a_tent_has_its_closed_form_whatever_the_rows_the_direction_and_a_spike() {
        for (rows, sign) in [(9, 1.0), (1800, -1.0)] {
            let lengths = (0..=rows).map(|row| 0.18 * f64::from(row) / f64::from(rows));
            let tent = |length: f64| (500.0 * length).min(36.0 - 100.0 * length);
            let mut angles: Vec<f64> = lengths.clone().map(tent).collect();
            angles.get_mut(1100).into_iter().for_each(|angle| *angle += 20.0);
            let volumetric = lengths.clone().map(|length| (0.2 * length).min(0.024 - 0.4 * length)).collect();
            let strains: Vec<f64> = lengths.map(|it| sign * it).collect();
            let found = Strength::of_columns(&strains, &angles, volumetric, &vec![1.0; strains.len()]);
            assert!((29.2..29.6).contains(&found.peak_friction_angle), "{found:?}");
            assert!((found.residual_friction_angle - 21.0).abs() + (found.dilatancy - 0.4).abs() < 1e-9, "{found:?}");
        }
    }

    #[test]
    fn a_liquefied_sample_has_no_say_in_the_angles() {
        let strains = [0.0, 0.01, 0.02, 0.03, 0.04];
        let angles = [20.0, 20.0, 90.0, 90.0, 20.0];
        for mean_stresses in [[1.0, 0.5, 1e-4, 0.0, 0.2], [1.0, 0.0, 0.0, 0.0, 0.0]] {
            let found = Strength::of_columns(&strains, &angles, vec![0.0; 5], &mean_stresses);
            let error = (found.peak_friction_angle - 20.0).abs() + (found.residual_friction_angle - 20.0).abs();
            assert!(error < 1e-9, "{found:?}");
        }
    }
}
