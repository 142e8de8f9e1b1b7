//! The table of a deformation, with a row for each certified state.

use std::path::{Path, PathBuf};

use crate::analysis::compare::Comparison;
use crate::analysis::contacts::Analysis;
use crate::config::{Increment, Loading};
use crate::error::{Error, Result};
use crate::io::{beside, csv};
use crate::model::space::{AXIS_NAMES, SHEAR_AXES, Space, Vector};
use crate::run::log::Log;
use crate::support::number::Number;

/// All that a row tells.
pub(super) struct Row<'a> {
    pub index: u64,
    pub at: Increment,
    pub space: Space,
    pub analysis: &'a Analysis,
    /// With the walls' share, which the analysis leaves out.
    pub normal_stresses: Vector,
    pub energy: f64,
    /// Since the row before, if there is one.
    pub change: Option<&'a Comparison>,
    pub steps: u64,
}

impl Row<'_> {
    fn cells(&self, loading: &Loading) -> Vec<(String, f64)> {
        let Self { index, at, space, analysis, normal_stresses, energy, change, steps } = *self;
        let Analysis { summary, stress, fabric, contacts, .. } = analysis;
        let (dim, last) = (space.dim, space.dim - 1);
        let lateral = (0..last).map(|axis| stress[axis][axis]).sum::<f64>() / last as f64;
        let is_axial = matches!(loading, Loading::Axial(_));
        let shear_stress = if is_axial { (stress[last][last] - lateral) / 2.0 } else { -stress[0][1] };
        let planes = || SHEAR_AXES.into_iter().filter(|axes| axes[1] < dim);
        let named =
            |name: &str, axes: &[usize]| format!("{name}{}", String::from_iter(axes.iter().map(|&it| AXIS_NAMES[it])));
        let tensor = |name: &'static str, values: [[f64; 3]; 3]| {
            let components = (0..dim).map(|axis| [axis; 2]).chain(planes());
            components.map(move |[row, column]| (named(name, &[row, column]), values[row][column]))
        };
        let plain =
            |cells: &[(&str, f64)]| cells.iter().map(|&(name, value)| (name.to_owned(), value)).collect::<Vec<_>>();
        let of_change = |figure: fn(&Comparison) -> f64| change.map_or(0.0, figure);
        let mut cells = plain(&[("increment", index as f64), ("cycle", at.cycle as f64), ("strain", at.strain)]);
        cells.extend(tensor("stress_", *stress));
        cells.extend(plain(&[
            ("shear_stress", shear_stress),
            ("pressure", summary.pressure),
            ("virial_pressure", summary.virial_pressure),
            ("energy", energy),
            ("packing_fraction", summary.packing_fraction),
            ("z_backbone", summary.z_backbone),
            ("contacts", *contacts as f64),
        ]));
        cells.extend(tensor("fabric_", *fabric));
        cells.extend(plain(&[
            ("contacts_made", of_change(|change| change.contacts_made.len() as f64)),
            ("contacts_broken", of_change(|change| change.contacts_broken.len() as f64)),
            ("nonaffine_rms", of_change(|change| change.nonaffine_rms)),
            ("steps", steps as f64),
            ("force_residual", summary.force_residual),
            ("torque_residual", summary.torque_residual),
        ]));
        cells.extend((0..dim).map(|axis| (named("l", &[axis]), space.width(axis))));
        cells.extend(planes().zip(space.tilt()).map(|(axes, &tilt)| (named("tilt_", &axes), tilt)));
        cells.extend(space.wall_axes().map(|axis| (named("wall_stress_", &[axis]), normal_stresses[axis])));
        cells
    }
}

#[derive(Default)]
pub(super) struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<f64>>,
    log: Option<Log>,
}

/// Where the table of a deformation with this result goes.
pub fn path_beside(result: &Path) -> PathBuf {
    beside(&if crate::io::extension(result) == "gz" { result.with_extension("") } else { result.into() }, ".csv")
}

impl Table {
    /// It is also kept beside the result, if there is to be one.
    pub fn new(result: Option<&Path>) -> Self {
        Self { log: result.map(|result| Log::new(path_beside(result))), ..Self::default() }
    }

    pub fn push(&mut self, row: &Row, loading: &Loading) -> Result<()> {
        // Adding 0 turns −0 into 0.
        let (names, values): (Vec<String>, Vec<f64>) =
            row.cells(loading).into_iter().map(|(name, value)| (name, value + 0.0)).unzip();
        if let Some(log) = &mut self.log {
            let cells: Vec<String> = values.iter().map(|&value| Number(value).to_string()).collect();
            let header = self.rows.is_empty().then_some(&names);
            log.append(|out| csv::write_rows(out, b',', header.into_iter().chain([&cells])))?;
        }
        self.columns = names;
        self.rows.push(values);
        Ok(())
    }

    /// NaN if there is no such cell.
    pub fn cell(&self, row: usize, column: &str) -> f64 {
        let place = self.columns.iter().position(|name| name == column);
        place.and_then(|place| self.rows.get(row)?.get(place).copied()).unwrap_or(f64::NAN)
    }

    /// Of the file so far.
    pub fn length(&self) -> u64 {
        self.log.as_ref().map_or(0, |log| log.length)
    }

    /// Takes up so many bytes of an earlier run's file. Returns whether those are whole and hold so many rows.
    pub fn take_up(&mut self, length: u64, rows: u64) -> Result<bool> {
        let Some(log) = &mut self.log else { return Ok(false) };
        let earlier = std::fs::read(log.earlier_path()).unwrap_or_default();
        let text = String::from_utf8_lossy(earlier.get(..length as usize).unwrap_or_default());
        let mut lines = text.lines().map(|line| line.split(','));
        let columns: Vec<String> = lines.next().into_iter().flatten().map(str::to_owned).collect();
        let found: Option<Vec<Vec<f64>>> = lines.map(|cells| cells.map(|cell| cell.parse().ok()).collect()).collect();
        let is_whole = |found: &Vec<Vec<f64>>| {
            text.ends_with('\n') && found.len() as u64 == rows && found.iter().all(|row| row.len() == columns.len())
        };
        let Some(found) = found.filter(is_whole) else { return Ok(false) };
        log.rewind(length).map_err(Error::io("write", &log.path))?;
        (self.columns, self.rows) = (columns, found);
        Ok(true)
    }

    pub fn close(&mut self) -> Result<()> {
        self.log.as_mut().map_or(Ok(()), Log::close)
    }
}
