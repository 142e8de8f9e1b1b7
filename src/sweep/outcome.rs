//! Runs one job, and keeps its outcome in a small file, so that any process can gather the tables.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::structure;
use super::summaries::{Summaries, is_of_geometry, is_of_path};
use super::waves::WaveRows;
use crate::analysis::contacts::Analysis;
use crate::analysis::grading::grading;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::event::{Event, Watcher};
use crate::io::load::load;
use crate::io::{atomic, stored_figures};
use crate::model::record::Record;
use crate::run::deformed_companion::{deformed_path, outcome_beside};
use crate::run::packed::Packed;
use crate::vibration::{SolverOptions, VibrationOptions, Vibrations};

/// The figures that grains without contacts do have.
const OF_UNJAMMED: [&str; 6] = ["steps", "seconds", "packing_fraction", "void_ratio", "d50", "compaction_friction"];
/// Those that are 0 for such grains, and count in no mean.
const ZERO_IF_UNJAMMED: [&str; 8] = [
    "n_backbone",
    "pressure",
    "virial_pressure",
    "z_backbone",
    "backbone_fraction",
    "force_residual",
    "torque_residual",
    "tolerance",
];

/// How a job ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It has not run to an end yet.
    #[default]
    Pending,
    /// Its packing is certified, and its summaries are made.
    Converged,
    /// It met the step cap, or a solver failed.
    NotConverged,
    /// Its settings cannot work, or another packing has its name.
    Refused,
    /// The device or the file system failed.
    Failed,
}

/// The outcome of a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobOutcome {
    /// How it ended.
    pub status: Status,
    /// Why, unless it converged.
    pub error: Option<String>,
    /// Whether this call found the packing made.
    #[serde(skip)]
    pub skipped: bool,
    /// Whether the sweep's large jobs `anneal` by default. Those of release 0.1.0 did not, and its rows lack the key.
    may_anneal: bool,
    /// As text, which keeps every digit.
    pub(super) figures: Map<String, Value>,
    pub(super) waves: WaveRows,
}

/// The name tells the settings, so that an edited sweep takes up no stale row and another sweep overwrites none.
/// Only those that are not at their defaults count, so that a setting of a later version changes no name.
fn path(config: &Config) -> PathBuf {
    let [own, usual] = [config, &Config::default()]
        .map(|config| json!(Config { tol: config.tol, unstressed: config.unstressed, ..config.identity() }));
    let changed = own.as_object().into_iter().flatten().filter(|(key, value)| usual[key] != **value);
    let mut settings: Vec<String> = changed.map(|(key, value)| format!("{key}={}", super::plain(value))).collect();
    settings.sort();
    let ending = format!("{:08x}.json", crc32fast::hash(settings.join(",").as_bytes()));
    config.out.join(".rows").join(config.file_name()).with_extension(ending)
}

/// The state that a job's figures describe: its packing, or the end of that packing's deformation.
pub(super) fn last_state(config: &Config) -> PathBuf {
    if config.deform == Default::default() { config.path() } else { deformed_path(config, &config.path()) }
}

impl JobOutcome {
    /// `None` unless its state is certified, whatever became of its summaries.
    pub(super) fn is_unjammed(&self) -> Option<bool> {
        self.figure("virial_pressure").parse::<f64>().ok().map(|pressure| pressure == 0.0)
    }

    /// As the table shows it.
    pub(super) fn cell(&self, name: &str) -> &str {
        if ZERO_IF_UNJAMMED.contains(&name) { self.figure(name) } else { self.sample(name).unwrap_or_default() }
    }

    /// Its part in the mean of a figure.
    pub(super) fn sample(&self, name: &str) -> Option<&str> {
        let is_defined =
            self.is_unjammed() != Some(true) || OF_UNJAMMED.contains(&name) || is_of_path(name) || is_of_geometry(name);
        is_defined.then(|| self.figure(name))
    }

    /// A row that is missing, unreadable or about another packing is pending: the job makes it again.
    pub(super) fn read(config: &Config) -> Self {
        let stored = std::fs::read(path(config)).ok().and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        stored.filter(|row| row.is_current(config)).unwrap_or_default()
    }

    pub(super) fn is_of_quench_only_sweep(&self) -> bool {
        self.status != Status::Pending && !self.may_anneal
    }

    /// `pack --force` may have made or replaced the packing since.
    fn is_current(&self, config: &Config) -> bool {
        let Ok(fraction) = self.figure("packing_fraction").parse::<f64>() else {
            let written = |file: PathBuf| file.metadata().and_then(|about| about.modified()).ok();
            return written(config.path()) <= written(path(config));
        };
        match stored_figures(&last_state(config)) {
            Ok([Some(stored), steps]) => {
                (stored - fraction).abs() < 1e-12 && steps == self.figure("steps").parse().ok()
            }
            _ => false,
        }
    }

    /// `None` if the watcher stopped it.
    pub(super) fn run(
        config: &Config,
        summaries: &Summaries,
        may_anneal: bool,
        mut watcher: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Option<Self> {
        let started = Instant::now();
        let mut row = Self { may_anneal, ..Self::default() };
        let outcome = crate::run::pack::pack(config, &mut watcher).and_then(|packed| {
            row.skipped = packed.skipped;
            if packed.skipped {
                Self { figures: row.figures, waves: row.waves, .. } = Self::read(config);
            } else {
                row.set(json!({ "seconds": started.elapsed().as_secs_f64(), "adapter_name": packed.adapter }));
            }
            row.set(json!({ "engine": packed.backend }));
            let is_deformed = config.deform != Default::default();
            let end = |start: &PathBuf| load(deformed_path(config, start), &Default::default());
            let deformed = packed.file.as_ref().filter(|_| is_deformed).map(end).transpose()?;
            let record = deformed.as_ref().map_or(&packed.record, |loaded| &loaded.record);
            row.summarise(config, (&packed, record), summaries, &mut watcher)?;
            let is_jammed = row.is_unjammed() == Some(false);
            if let Some(wanted) =
                summaries.waves.as_ref().filter(|wanted| is_jammed && !wanted.is_answered_by(&row.waves))
            {
                row.waves = wanted.measure(config, record, &mut watcher)?;
            }
            Ok(())
        });
        row.status = match &outcome {
            Ok(()) => Status::Converged,
            Err(Error::Cancelled { .. }) => return None,
            Err(Error::NotConverged { .. }) => Status::NotConverged,
            Err(Error::Input(_) | Error::Memory(_)) => Status::Refused,
            Err(_) => Status::Failed,
        };
        if let (Err(Error::NotConverged { steps, .. }), true) = (&outcome, row.figures.is_empty()) {
            row.set(json!({ "steps": steps }));
        }
        row.error = outcome.err().map(|error| error.to_string());
        if let Err(error) = atomic::write(&path(config), |out| Ok(serde_json::to_writer(out, &row)?)) {
            row.status = Status::Failed;
            row.error = row.error.or(Some(error.to_string()));
        }
        Some(row)
    }

    fn set(&mut self, figures: Value) {
        let as_text = |(key, value): (&String, &Value)| (key.clone(), super::plain(value).into());
        self.figures.extend(figures.as_object().into_iter().flatten().map(as_text));
    }

    pub(super) fn figure(&self, name: &str) -> &str {
        self.figures.get(name).and_then(Value::as_str).unwrap_or_default()
    }

    fn summarise(
        &mut self,
        config: &Config,
        (Packed { file, compaction_friction, .. }, record): (&Packed, &Record),
        wanted: &Summaries,
        watcher: &mut Watcher,
    ) -> Result<()> {
        let examined = record.examine()?;
        let summary = examined.summary;
        let grading = grading(&record.packing);
        let excess_contacts = examined.excess_contacts();
        self.set(json!(summary));
        self.set(json!({
            "steps": record.origin.steps,
            "void_ratio": grading.void_ratio,
            "d50": grading.d50,
            "tolerance": record.tolerance,
            "excess_z": summary.z_backbone - 2.0 * config.dim as f64,
            "backbone_fraction": summary.n_backbone as f64 / summary.n as f64,
            "phi_j": examined.jamming_fraction(),
            "excess_contacts": excess_contacts,
            "excess_z_isostatic": 2.0 * excess_contacts / summary.n_backbone as f64,
        }));
        compaction_friction.iter().for_each(|friction| self.set(json!({ "compaction_friction": friction })));
        if wanted.analysis {
            let Analysis { specific_surface, weak_contacts, fabric_anisotropy, .. } = Analysis::of(&examined);
            self.set(json!({ "specific_surface": specific_surface, "weak_contacts": weak_contacts, "fabric_anisotropy": fabric_anisotropy }));
        }
        for quantity in wanted.of_cells() {
            if !structure::figure_names(quantity).iter().any(|&name| self.figures.contains_key(name)) {
                self.set(structure::figures(record, quantity, watcher)?);
            }
        }
        if let Some(options) = &wanted.voxels {
            self.set(structure::voxels(config, record, options, watcher)?);
        }
        // An edited sweep may have stored those of another path.
        self.figures.retain(|name, _| !is_of_path(name));
        if let Some((strength, period)) = file.as_ref().and_then(|file| outcome_beside(config, file)) {
            self.set(json!(strength));
            self.set(json!(period.map(|period| json!({ "period": period }))));
        }
        // The rows of 0.1.0 give a G even between walls, which carry no shear.
        let has_undefined_shear = record.packing.space.has_walls() && !self.figure("shear").is_empty();
        let needs_moduli = has_undefined_shear || (wanted.moduli && !self.figures.contains_key("least_shear_modulus"));
        let needs_modes = wanted.modes && !self.figures.contains_key("dos_plateau");
        if !(needs_moduli || needs_modes) || self.is_unjammed() == Some(true) {
            return Ok(());
        }
        let vibrations =
            Vibrations::new(record, &VibrationOptions { unstressed: config.unstressed, ..Default::default() })?;
        let backend = config.backend;
        let adapter = config.adapter.clone();
        let threads = config.threads;
        let solver = SolverOptions { backend, adapter, threads, ..Default::default() };
        if needs_moduli {
            let moduli = vibrations.moduli(&solver, &mut *watcher)?;
            let mean = moduli.shear_moduli.iter().sum::<f64>() / moduli.shear_moduli.len() as f64;
            self.set(json!({ "bulk": moduli.bulk, "shear": moduli.shear }));
            self.set(json!({ "least_shear_modulus": moduli.shear_moduli.first(), "mean_shear_modulus": mean }));
        }
        if needs_modes {
            let density = vibrations.density_of_states(1, &solver, &mut *watcher)?;
            let lowest = vibrations.positive_mode(1, &solver, watcher)?.0;
            self.set(
                json!({ "lowest_omega": lowest, "omega_star": density.omega_star, "dos_plateau": density.plateau }),
            );
        }
        Ok(())
    }
}
