//! What a run writes as it goes: contact files, the thermo log and the trajectory. It only ever reads the state.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use super::checkpoint::LogLengths;
use super::growing_file::GrowingFile;
use super::thermo_log::{self as thermo, Sample};
use crate::analysis::contacts;
use crate::analysis::rattlers::load_bearing_min_contacts;
use crate::config::{Config, ContactAnalysis};
use crate::engine::State;
use crate::error::{Error, Result};
use crate::io::contact_table::save_contacts;
use crate::io::csv;
use crate::io::lammps::dump;
use crate::io::replace::Claim;
use crate::model::record::Record;
use crate::model::units::Units;
use crate::support::number::Number;

/// The thermo interval when quantities are chosen for the log, but no interval is.
const USUAL_THERMO_INTERVAL: u64 = 1000;

pub(crate) struct Logs {
    units: Units,
    analysis: ContactAnalysis,
    contact_folder: PathBuf,
    thermo: Periodic,
    trajectory: Periodic,
}

/// A log with an entry every so many steps, or none if that is 0.
struct Periodic {
    name: &'static str,
    interval: u64,
    log: GrowingFile,
}

fn thermo_interval(Config { thermo, contact_analysis: analysis, .. }: &Config) -> u64 {
    let has_quantities = analysis.coordination || analysis.rattlers || analysis.fabric_tensor;
    if thermo.interval == 0 && has_quantities { USUAL_THERMO_INTERVAL } else { thermo.interval }
}

impl Periodic {
    fn checksum_key(&self) -> String {
        format!("{}_checksum", self.name)
    }

    /// Whether its file still holds what it did at the checkpoint. Those of earlier releases state only a length.
    fn is_intact(&self, notes: &LogLengths) -> bool {
        let Some(&length) = notes.get(self.name).filter(|&&length| length > 0 && self.interval > 0) else {
            return true;
        };
        let found = self.log.earlier_checksum(length).map(|checksum| u64::from(checksum.sum()));
        notes.get(&self.checksum_key()).is_none_or(|&stated| found == Some(stated))
    }
}

impl Logs {
    /// The logs that these settings ask for.
    pub fn claims(config: &Config, result: &Path) -> impl Iterator<Item = (PathBuf, Claim)> {
        let logs = [
            (thermo_interval(config), "_thermo.csv", "step,"),
            (config.trajectory.interval, "_trajectory.dump", "ITEM: TIMESTEP"),
        ];
        let wanted = logs.into_iter().filter(|log| log.0 > 0);
        wanted.map(move |(_, ending, text)| (crate::io::beside(result, ending), Claim::Kind(text)))
    }

    /// The one that no longer holds what it did at the checkpoint.
    pub fn damaged(&self, notes: &LogLengths) -> Option<PathBuf> {
        [&self.thermo, &self.trajectory].into_iter().find(|it| !it.is_intact(notes)).map(|it| it.log.earlier_path())
    }

    /// For the run whose result goes to `result`.
    pub fn new(config: &Config, units: Units, result: &Path) -> Self {
        let analysis = config.contact_analysis.clone();
        let log = |name: &'static str, interval: u64, extension: &str| {
            let path = crate::io::beside(result, &format!("_{name}.{extension}"));
            Periodic { name, interval, log: GrowingFile::new(path, result) }
        };
        Self {
            units,
            analysis,
            contact_folder: config.out.join("contact"),
            thermo: log("thermo", thermo_interval(config), "csv"),
            trajectory: log("trajectory", config.trajectory.interval, "dump"),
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

    pub fn lengths(&self) -> LogLengths {
        let notes =
            |it: &Periodic| [(it.name.to_owned(), it.log.length), (it.checksum_key(), it.log.checksum.sum().into())];
        [&self.thermo, &self.trajectory].into_iter().flat_map(notes).collect()
    }

    pub fn rewind(&mut self, lengths: &LogLengths) -> Result<()> {
        let rewind = |Periodic { name, interval, log }: &mut Periodic| {
            let length = lengths.get(*name).copied().filter(|_| *interval > 0).unwrap_or(0);
            log.rewind(length).map_err(Error::io("write", &log.path))
        };
        // Other columns cannot go on under the old header.
        let mut header = String::new();
        let _ = File::open(self.thermo.log.earlier_path()).and_then(|file| BufReader::new(file).read_line(&mut header));
        if header.trim_end().split(',').eq(self.thermo_header()) {
            rewind(&mut self.thermo)?;
        }
        rewind(&mut self.trajectory)
    }

    /// The logs of a failed run are kept too: they show why it failed.
    pub fn close(mut self, has_finished: bool) -> Result<()> {
        self.thermo.log.close(has_finished).and(self.trajectory.log.close(has_finished))
    }

    fn thermo_header(&self) -> impl Iterator<Item = &'static str> + use<> {
        ["step"].into_iter().chain(thermo::columns(&self.analysis).into_iter().map(|(name, _)| name))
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
            let sample = Sample::new(&examined, kinetic_energy);
            let values = thermo::columns(&self.analysis).into_iter().map(|(_, read)| Number(read(&sample)).to_string());
            let row: Vec<String> = [step.to_string()].into_iter().chain(values).collect();
            let header = (!self.thermo.log.is_open()).then(|| self.thermo_header().map(String::from).collect());
            self.thermo.log.append(|out| csv::write_rows(out, b',', header.into_iter().chain([row])))?;
        }
        if is_due(self.trajectory.interval) {
            self.trajectory.log.append(|out| dump::write(out, &examined.network, (None, &[]), step))?;
        }
        Ok(())
    }
}
