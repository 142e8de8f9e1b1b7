//! `grainpack analyze` and `grainpack verify`.

use std::path::PathBuf;

use clap::Args;
use grainpack::{Analysis, MaterialContacts, Record};

use super::input::Input;
use super::report::{Failure, Report};

#[derive(Args)]
pub struct Analyze {
    /// Write every contact to this CSV file
    #[arg(long, value_name = "OUT.csv")]
    contacts: Option<PathBuf>,
    /// Add the forces to the contacts, as further columns
    #[arg(long, requires = "contacts")]
    forces: bool,
    /// Write the distribution of the normal force over its mean to this CSV file
    #[arg(long, value_name = "OUT.csv")]
    force_distribution: Option<PathBuf>,
    /// Write g(r) to this CSV file
    #[arg(long, value_name = "OUT.csv")]
    pair_correlation: Option<PathBuf>,
    /// The largest r of g(r) [default: four mean diameters]
    #[arg(long, value_name = "R", requires = "pair_correlation", allow_hyphen_values = true)]
    reach: Option<f64>,
    /// The bins of either distribution
    #[arg(long, default_value_t = 100)]
    bins: usize,
    #[command(flatten)]
    input: Input,
}

impl Analyze {
    pub fn run(self) -> Result<Report, Failure> {
        self.input.require_spared_by([&self.contacts, &self.force_distribution, &self.pair_correlation])?;
        self.input.read_for(|record| self.analyze(&record))
    }

    fn analyze(&self, record: &Record) -> Result<Report, Failure> {
        let packing = &record.packing;
        let mut report = describe(grainpack::analyze(record)?, packing.space().dim())
            .with_all(grainpack::grading(packing))
            .with_bed_height(packing)
            .about(record);
        if let Some(path) = &self.contacts {
            grainpack::save_contacts(path, &grainpack::contacts(packing)?, self.forces)?;
        }
        if let Some(path) = &self.force_distribution {
            let histogram = grainpack::force_distribution(packing, self.bins)?;
            histogram.save(path)?;
            report = report.with_histogram("force_distribution", &histogram);
        }
        if let Some(path) = &self.pair_correlation {
            let histogram = grainpack::pair_correlation(packing, self.reach, self.bins)?;
            histogram.save(path)?;
            report = report.with_histogram("pair_correlation", &histogram);
        }
        Ok(report)
    }
}

fn describe(analysis: Analysis, dim: usize) -> Report {
    let in_space = |rows: &[[f64; 3]]| rows[..dim].iter().map(|row| row[..dim].to_vec()).collect::<Vec<_>>();
    let report = Report::default()
        .with_all(analysis.summary)
        .with("contacts", analysis.contacts)
        .with("coord_avg", analysis.coord_avg)
        .with("coord_min", analysis.coord_min)
        .with("coord_max", analysis.coord_max)
        .with("n_rattlers", analysis.n_rattlers)
        .with("rattler_fraction", analysis.rattler_fraction)
        .with("n_outside_backbone", analysis.n_outside_backbone)
        .remarking("n_rattlers", "dirt's rule: fewer than d + 1 contacts, whatever the friction, in one pass")
        .remarking("rattler_fraction", "by that rule")
        .remarking("n_outside_backbone", "the rule of `clean`: grains that bear no load, in passes until none is left");
    let walls: serde_json::Map<_, _> =
        analysis.wall_forces.iter().map(|(wall, force)| (wall.clone(), force[..dim].into())).collect();
    let of_pair = |pair: &MaterialContacts| serde_json::json!({ "materials": pair.materials, "contacts": pair.contacts, "coordination": pair.coordination, "stress": in_space(&pair.stress) });
    let pairs: Vec<_> = analysis.material_pairs.iter().map(of_pair).collect();
    let report = [("xx", 0, 0), ("yy", 1, 1), ("zz", 2, 2), ("xy", 0, 1), ("xz", 0, 2), ("yz", 1, 2)]
        .into_iter()
        .fold(report, |report, (axes, row, column)| {
            report.with(&format!("fabric_{axes}"), analysis.fabric[row][column])
        })
        .with("fabric_eigenvalues", &analysis.fabric_eigenvalues)
        .with("fabric_axes", in_space(&analysis.fabric_axes))
        .with("fabric_anisotropy", analysis.fabric_anisotropy)
        .with("stress", in_space(&analysis.stress))
        .with_for_scripts("coordination", &analysis.coordination);
    let report = if walls.is_empty() { report } else { report.with("wall_forces", walls) };
    if pairs.is_empty() { report } else { report.with("material_pairs", pairs) }
}

#[derive(Args)]
pub struct Verify {
    /// The largest residual that passes [default: the file's own, else 1e-8, or 1e-5 with friction]
    #[arg(long, allow_hyphen_values = true)]
    tol: Option<f64>,
    #[command(flatten)]
    input: Input,
}

impl Verify {
    pub fn run(self) -> Result<Report, Failure> {
        self.input.read_for(|record| {
            let verdict = grainpack::verify(&record, self.tol)?;
            let passed = verdict.failures.is_empty();
            let report = Report::default()
                .with("converged", passed)
                .with_all(verdict.summary)
                .with("tolerance", verdict.tolerance);
            let report = report.with("unjammed", record.is_unjammed()).about(&record);
            if passed { Ok(report) } else { Err(Failure::of_verdict(&self.input.file, &verdict.failures, report)) }
        })
    }
}
