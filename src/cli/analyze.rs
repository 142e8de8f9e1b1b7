//! `grainpack analyze` and `grainpack verify`.

use std::path::PathBuf;

use clap::Args;
use grainpack::{Analysis, MaterialContacts, MeasureOptions, ProfileAxis, Quantity, Record};

use super::batch::{Batch, for_one_packing};
use super::flags::apply;
use super::input::Input;
use super::progress::Monitor;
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
    /// Add g(r) for each pair of types, or of the two sizes of a mixture
    #[arg(long, requires = "pair_correlation")]
    by_pair: bool,
    /// Write the volume, neighbours and packing fraction of each grain's radical cell to this CSV file
    #[arg(long, value_name = "OUT.csv")]
    voronoi: Option<PathBuf>,
    /// Write each grain's ψ₆, or q₄ and q₆, to this CSV file
    #[arg(long, value_name = "OUT.csv")]
    bond_order: Option<PathBuf>,
    /// Write S(k) and the spectral density χ(k) to this CSV file
    #[arg(long, value_name = "OUT.csv")]
    structure_factor: Option<PathBuf>,
    /// The end of S(k) [default: 5π over the mean diameter]
    #[arg(long, value_name = "K", requires = "structure_factor", allow_hyphen_values = true)]
    largest_k: Option<f64>,
    /// Write the distribution of the gaps r/σ − 1 in the backbone to this CSV file
    #[arg(long, value_name = "OUT.csv")]
    gaps: Option<PathBuf>,
    /// The largest gap that counts [default: 0.5]
    #[arg(long, value_name = "H", requires = "gaps", allow_hyphen_values = true)]
    largest_gap: Option<f64>,
    /// Find the porosity and the stress along x, y, z, or r from a tube's axis
    #[arg(long, value_name = "AXIS", requires = "profile_out")]
    profile: Option<ProfileAxis>,
    /// The CSV file for that profile
    #[arg(long, value_name = "OUT.csv", requires = "profile")]
    profile_out: Option<PathBuf>,
    /// The bins of each curve [default: 100; for S(k), one for each multiple of the shortest wave vector]
    #[arg(long)]
    bins: Option<usize>,
    /// Space the bins of distributions and of S(k) by ratio
    #[arg(long)]
    log_bins: bool,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    batch: Batch,
}

impl Analyze {
    pub fn run(self, monitor: &mut Monitor) -> Result<Report, Failure> {
        let outputs: Vec<_> = self.quantities().map(|wanted| wanted.1).into_iter().chain([&self.contacts]).collect();
        let mut rows = self.batch.open(&self.input, &outputs)?;
        let wanted = self.quantities().into_iter().filter_map(|(quantity, path)| Some((quantity, path.as_ref()?)));
        let options = self.options();
        if !self.batch.is_wanted() {
            return self.input.read_for(|record| {
                let mut report = summary(&record)?;
                if let Some(path) = &self.contacts {
                    grainpack::save_contacts(path, &grainpack::contacts(&record.packing)?, self.forces)?;
                }
                for (quantity, path) in wanted {
                    let found = grainpack::measure(&record, quantity, &options, monitor.display())?;
                    found.save(path)?;
                    report = report.with_measurement(&found);
                }
                Ok(report)
            });
        }
        if self.contacts.is_some() {
            return Err(for_one_packing("`--contacts`"));
        }
        rows.fill(None, monitor, |record, _| Ok((summary(&record)?, ())))?;
        let mut report = Report::default();
        for (quantity, path) in wanted {
            if let Some(pooled) = rows.pool(quantity, &options, monitor)? {
                pooled.save(path)?;
                report = report.with_measurement(&pooled);
            }
        }
        rows.finish(report)
    }

    fn quantities(&self) -> [(Quantity, &Option<PathBuf>); 7] {
        [
            (Quantity::ForceDistribution, &self.force_distribution),
            (Quantity::PairCorrelation, &self.pair_correlation),
            (Quantity::Gaps, &self.gaps),
            (Quantity::Profile, &self.profile_out),
            (Quantity::StructureFactor, &self.structure_factor),
            (Quantity::Voronoi, &self.voronoi),
            (Quantity::BondOrder, &self.bond_order),
        ]
    }

    fn options(&self) -> MeasureOptions {
        let mut options = MeasureOptions::default();
        apply!(self => options; bins, reach, largest_k, largest_gap);
        options.axis = self.profile;
        options.by_pair = self.by_pair;
        options.log_bins = self.log_bins;
        options
    }
}

fn summary(record: &Record) -> grainpack::Result<Report> {
    let packing = &record.packing;
    let report = describe(grainpack::analyze(record)?, packing.space().dim());
    Ok(report.with_all(grainpack::grading(packing)).with_bed_height(packing).about(record))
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
        .with("phi_j", analysis.phi_j)
        .with("excess_contacts", analysis.excess_contacts)
        .with("specific_surface", analysis.specific_surface)
        .with("weak_contacts", analysis.weak_contacts)
        .remarking("weak_contacts", "below 1e-4 of the mean force")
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
