//! The plastic events of frictionless grains, and the return of a cycled packing to an earlier state. Both are read from
//! the table, so a resumed run finds the same.

use std::path::{Path, PathBuf};

use super::table::{Table, path_beside};
use crate::config::Loading;
use crate::error::{Error, Result};
use crate::io::replace::head_of;
use crate::io::{beside, csv};
use crate::model::space::AXIS_NAMES;
use crate::support::number::Number;

pub(super) const HEADER: &str = "increment,cycle,strain,energy_drop,stress_drop,participation";
/// Two states are one if their energies and stresses agree to this share. Balance at the default tolerance gives less.
const SAME_STATE: f64 = 1e-6;

/// An increment in which the grains have fallen into another minimum of the energy.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PlasticEvent {
    /// The row of the table after it.
    pub increment: u64,
    /// The cycle of that row.
    pub cycle: u64,
    /// The strain of that row.
    pub strain: f64,
    /// The work done in the increment, less the energy that it stored.
    pub energy_drop: f64,
    /// The fall of the shear stress, in the direction of the increment.
    pub stress_drop: f64,
    /// The participation ratio of the backbone's non-affine displacements.
    pub participation: f64,
}

pub(crate) fn path_for(result: &Path) -> PathBuf {
    beside(&path_beside(result), "_events.csv")
}

/// Of the increment that ends in this row, for each strain that the box has: the force that it works against before
/// and after, which is a stress times the volume, and its own size.
fn forces_and_strains(table: &Table, loading: &Loading, dim: usize, row: usize) -> Vec<([f64; 2], f64)> {
    let ends = |column: &str| [row - 1, row].map(|row| table.cell(row, column));
    let sides: Vec<[f64; 2]> = AXIS_NAMES[..dim].iter().map(|axis| ends(&format!("l{axis}"))).collect();
    let times_volume =
        |stress: [f64; 2]| [0, 1].map(|end| stress[end] * sides.iter().map(|side| side[end]).product::<f64>());
    let normal = sides
        .iter()
        .zip(AXIS_NAMES)
        .map(|([before, after], axis)| (times_volume(ends(&format!("stress_{axis}{axis}"))), (before / after).ln()));
    let [before, after] = ends("strain");
    let shear = matches!(loading, Loading::Shear(_)).then(|| (times_volume(ends("shear_stress")), after - before));
    normal.chain(shear).collect()
}

/// The work is by the trapezoid rule. On a smooth branch that errs by less than half the change of the force times the
/// strain, or where the stress turns, by less than that of a usual increment. An event releases more.
pub(super) fn find(table: &Table, loading: &Loading, dim: usize) -> Vec<PlasticEvent> {
    let rows = 1..table.rows.len();
    let change = |row: usize, column: &str| table.cell(row, column) - table.cell(row - 1, column);
    let account = |row: usize| {
        let forces_and_strains = forces_and_strains(table, loading, dim, row);
        let work: f64 =
            forces_and_strains.iter().map(|([before, after], strain)| (before + after) / 2.0 * strain).sum();
        let doubt: f64 =
            forces_and_strains.iter().map(|([before, after], strain)| ((after - before) / 2.0 * strain).abs()).sum();
        [work - change(row, "energy"), doubt]
    };
    let accounts: Vec<[f64; 2]> = rows.clone().map(account).collect();
    let mut doubts: Vec<f64> = accounts.iter().map(|account| account[1]).collect();
    doubts.sort_by(f64::total_cmp);
    let usual_doubt = doubts.get(doubts.len() / 2).copied().unwrap_or_default();
    let event = |(row, [energy_drop, _]): (usize, [f64; 2])| PlasticEvent {
        increment: row as u64,
        cycle: table.cell(row, "cycle") as u64,
        strain: table.cell(row, "strain"),
        energy_drop,
        stress_drop: -change(row, "shear_stress") * change(row, "strain").signum(),
        participation: table.cell(row, "participation"),
    };
    rows.zip(accounts).filter(|(_, [released, doubt])| *released > doubt.max(usual_doubt)).map(event).collect()
}

/// A run that has no such table leaves none of an earlier run beside its own files.
pub(super) fn save_or_remove(path: &Path, events: Option<&[PlasticEvent]>) -> Result<()> {
    let Some(events) = events else {
        let is_earlier = head_of(path).is_some_and(|head| head.starts_with(HEADER));
        return if is_earlier { std::fs::remove_file(path).map_err(Error::io("remove", path)) } else { Ok(()) };
    };
    let row = |event: &PlasticEvent| event.values().map(|value| Number(value).to_string()).to_vec();
    csv::save(path, &PlasticEvent::columns(), events.iter().map(row))
}

impl PlasticEvent {
    pub(crate) fn columns() -> Vec<&'static str> {
        HEADER.split(',').collect()
    }

    /// In the order of the columns.
    pub(crate) fn values(&self) -> [f64; 6] {
        [self.increment as f64, self.cycle as f64, self.strain, self.energy_drop, self.stress_drop, self.participation]
    }
}

/// If the last row ends a cycle in a state that an earlier one has, or the start, the cycles since the latest such.
pub(super) fn period(table: &Table, loading: &Loading) -> Option<u64> {
    let rows_per_cycle = loading.rows_between_returns()?;
    let last = table.rows.len() as u64 - 1;
    let agrees = |row: u64, column: &str, scale: &str| {
        let [earlier, now] = [row, last].map(|row| table.cell(row as usize, column));
        (now - earlier).abs() <= SAME_STATE * table.cell(last as usize, scale)
    };
    let is_same = |row: u64| {
        agrees(row, "energy", "energy")
            && ["stress_xx", "stress_xy", "stress_yy"].iter().all(|stress| agrees(row, stress, "virial_pressure"))
    };
    (1..=last / rows_per_cycle)
        .filter(|_| last.is_multiple_of(rows_per_cycle))
        .find(|cycles| is_same(last - cycles * rows_per_cycle))
}
