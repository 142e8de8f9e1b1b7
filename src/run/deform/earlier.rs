//! What the files of earlier releases lack.

use std::io::{BufRead, BufReader};

use super::table::Table;
use crate::model::space::AXIS_NAMES;
use crate::run::checkpoint::{Landmarks, RowState};

/// Whether release 0.2.0 wrote this table, which it did by increments even with friction.
pub(crate) fn is_of_increments_alone(table: &std::path::Path) -> bool {
    let header = std::fs::File::open(table).ok().and_then(|file| BufReader::new(file).lines().next()?.ok());
    header.is_some_and(|header| !header.contains("inertial_number"))
}

/// For a checkpoint from before version 4, from the rows that it follows.
pub(super) fn landmarks_in(table: &Table) -> Landmarks {
    let state_of = |row: usize| RowState {
        step: table.column("steps")[..=row].iter().sum::<f64>() as u64,
        strain: table.cell(row, "strain"),
        packing_fraction: table.cell(row, "packing_fraction"),
        pressure: table.cell(row, "pressure"),
        virial_pressure: table.cell(row, "virial_pressure"),
        normal_stresses: AXIS_NAMES.map(|axis| table.cell(row, &format!("stress_{axis}{axis}")).max(0.0)),
    };
    Landmarks { start: state_of(0), last_row: state_of(table.rows.len() - 1) }
}
