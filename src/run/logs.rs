//! What a run writes as it goes: contact files, the thermo log and the trajectory. It only ever reads the state.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::analysis::contacts::{self, Analysis};
use crate::analysis::examine::Examined;
use crate::analysis::rattlers::load_bearing_min_contacts;
use crate::config::{Config, ContactAnalysis};
use crate::engine::State;
use crate::error::{Error, Result};
use crate::io::contact_table::save_contacts;
use crate::io::lammps::dump;
use crate::io::text::Number;
use crate::model::record::Record;
use crate::model::units::Units;

/// The thermo interval when quantities are chosen for the log, but no interval is.
const USUAL_THERMO_INTERVAL: u64 = 1000;

pub(crate) struct Recorder {
    units: Units,
    analysis: ContactAnalysis,
    contact_folder: PathBuf,
    thermo: Log,
    trajectory: Log,
}

/// A file that grows under the name `<path>.part`, and takes its own when the run ends.
struct Log {
    interval: u64,
    path: PathBuf,
    file: Option<BufWriter<File>>,
    /// The bytes of its whole entries.
    length: u64,
}

impl Log {
    fn partial_path(&self) -> PathBuf {
        self.path.with_added_extension("part")
    }

    fn append(&mut self, entry: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>) -> Result<()> {
        let path = self.partial_path();
        let file = match &mut self.file {
            Some(file) => file,
            unopened => unopened.insert(BufWriter::new(File::create(&path).map_err(Error::io("write", &path))?)),
        };
        self.length = entry(file).and_then(|()| file.stream_position()).map_err(Error::io("write", &path))?;
        Ok(())
    }

    /// A run that was killed had no time to rename it.
    fn earlier_path(&self) -> PathBuf {
        Some(self.partial_path()).filter(|partial| partial.exists()).unwrap_or_else(|| self.path.clone())
    }

    /// Takes up what an earlier run wrote, as far as `length`. A log that lacks so much starts anew.
    fn rewind(&mut self, length: u64) -> std::io::Result<()> {
        let (partial, earlier) = (self.partial_path(), self.earlier_path());
        if self.interval > 0 && length > 0 && earlier.metadata().is_ok_and(|found| found.len() >= length) {
            std::fs::rename(earlier, &partial)?;
            let mut file = File::options().write(true).open(&partial)?;
            file.set_len(length)?;
            file.seek(SeekFrom::End(0))?;
            (self.file, self.length) = (Some(BufWriter::new(file)), length);
        }
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        let Some((file, _unwritten)) = self.file.take().map(BufWriter::into_parts) else { return Ok(()) };
        // A full disk may have left half an entry.
        let whole = file.set_len(self.length);
        drop(file);
        whole.and_then(|()| std::fs::rename(self.partial_path(), &self.path)).map_err(Error::io("write", &self.path))
    }
}

impl Recorder {
    /// For the run whose result goes to `result`.
    pub fn new(config: &Config, result: &Path) -> Self {
        let analysis = config.contact_analysis.clone();
        let has_quantities = analysis.coordination || analysis.rattlers || analysis.fabric_tensor;
        let thermo_interval =
            if config.thermo.interval == 0 && has_quantities { USUAL_THERMO_INTERVAL } else { config.thermo.interval };
        let log = |interval, suffix| Log { interval, path: crate::io::beside(result, suffix), file: None, length: 0 };
        Self {
            units: config.units(),
            analysis,
            contact_folder: config.out.join("contact"),
            thermo: log(thermo_interval, "_thermo.csv"),
            trajectory: log(config.trajectory.interval, "_trajectory.dump"),
        }
    }

    fn contact_path(&self, step: u64) -> PathBuf {
        self.contact_folder.join(format!("{}_{step:06}_rank0.csv", self.analysis.file_prefix))
    }

    /// For a fresh run. Contact files do not carry the name of their packing.
    pub fn warning(&self) -> Option<String> {
        let first = self.contact_path(0);
        (self.analysis.interval > 0 && first.exists()).then(|| {
            format!("this run overwrites {} and those after it; `file_prefix` keeps runs apart", first.display())
        })
    }

    pub fn log_lengths(&self) -> [u64; 2] {
        [self.thermo.length, self.trajectory.length]
    }

    pub fn rewind(&mut self, mut lengths: [u64; 2]) -> Result<()> {
        // Other columns cannot go on under the old header.
        let mut header = String::new();
        let _ = File::open(self.thermo.earlier_path()).and_then(|file| BufReader::new(file).read_line(&mut header));
        let ContactAnalysis { coordination, rattlers, fabric_tensor, .. } = self.analysis;
        let chosen = [("coord_avg", coordination || rattlers), ("n_rattlers", rattlers), ("fabric_xx", fabric_tensor)];
        lengths[0] *= u64::from(chosen.iter().all(|&(column, wanted)| header.contains(column) == wanted));
        ([&mut self.thermo, &mut self.trajectory].into_iter().zip(lengths))
            .try_for_each(|(log, length)| log.rewind(length).map_err(Error::io("write", &log.path)))
    }

    /// The logs of a failed run are kept too: they show why it failed.
    pub fn close(mut self) -> Result<()> {
        self.thermo.close().and(self.trajectory.close())
    }

    fn thermo_columns(&self, examined: &Examined, kinetic_energy: f64) -> Vec<(&'static str, f64)> {
        let summary = examined.summary;
        let mut columns = vec![
            ("pressure", summary.pressure),
            ("virial_pressure", summary.virial_pressure),
            ("packing_fraction", summary.packing_fraction),
            ("elastic_energy", examined.network.elastic_energy()),
            ("kinetic_energy", kinetic_energy),
            ("force_residual", summary.force_residual),
            ("torque_residual", summary.torque_residual),
        ];
        let Analysis { coord_avg, coord_min, coord_max, n_rattlers, rattler_fraction, fabric, contacts, .. } =
            Analysis::of(examined);
        if self.analysis.coordination || self.analysis.rattlers {
            columns.extend([
                ("coord_avg", coord_avg),
                ("coord_min", coord_min.into()),
                ("coord_max", coord_max.into()),
            ]);
        }
        if self.analysis.rattlers {
            columns.extend([("n_rattlers", n_rattlers as f64), ("rattler_fraction", rattler_fraction)]);
        }
        if self.analysis.fabric_tensor {
            let [[xx, xy, xz], [_, yy, yz], [_, _, zz]] = fabric;
            columns.extend([("fabric_xx", xx), ("fabric_yy", yy), ("fabric_zz", zz)]);
            columns.extend([("fabric_xy", xy), ("fabric_xz", xz), ("fabric_yz", yz), ("contacts", contacts as f64)]);
        }
        columns
    }

    /// The first step from `from` on at which something is to be written.
    pub fn next_due(&self, from: u64) -> Option<u64> {
        let intervals = [self.analysis.interval, self.thermo.interval, self.trajectory.interval];
        intervals.into_iter().filter_map(|interval| from.checked_next_multiple_of(interval)).min()
    }

    pub fn observe(&mut self, step: u64, state: State) -> Result<()> {
        let is_due = |interval: u64| interval > 0 && step.is_multiple_of(interval);
        let kinetic_energy = state.kinetic_energy() * self.units.force() * self.units.length;
        let packing = self.units.restore(state.packing);
        let record = Record { min_contacts: Some(load_bearing_min_contacts(&packing)), ..packing.into() };
        let examined = record.examine()?;
        if is_due(self.analysis.interval) {
            save_contacts(self.contact_path(step), &contacts::list(&examined.network), false)?;
        }
        if is_due(self.thermo.interval) {
            let (columns, is_first) = (self.thermo_columns(&examined, kinetic_energy), self.thermo.file.is_none());
            self.thermo.append(|out| {
                if is_first {
                    writeln!(out, "step{}", columns.iter().map(|(name, _)| format!(",{name}")).collect::<String>())?;
                }
                writeln!(
                    out,
                    "{step}{}",
                    columns.iter().map(|&(_, value)| format!(",{}", Number(value))).collect::<String>()
                )
            })?;
        }
        if is_due(self.trajectory.interval) {
            self.trajectory.append(|out| dump::write(out, &examined.network, step))?;
        }
        Ok(())
    }
}
