//! The charts of a deformation's table.

use super::Chart;
use crate::error::Result;
use crate::io::table::columns::Columns;

/// A volumetric strain below this is the rounding of a constant volume, which an axis must not magnify.
const ROUNDING: f64 = 1e-13;

fn chart(title: &str, labels: [&str; 2], xs: &[f64], ys: &[f64]) -> Chart {
    Chart::of_curve(title, labels, xs.iter().zip(ys).map(|(&x, &y)| [x, y, f64::NAN]).collect())
}

fn column(table: &Columns, name: &str) -> Result<Vec<f64>> {
    table.numbers(table.find(name)?)
}

pub(super) fn charts(table: &Columns) -> Result<Vec<Chart>> {
    let has_friction = column(table, "inertial_number").is_ok_and(|numbers| numbers.iter().any(|&number| number > 0.0));
    if has_friction { of_soil_test(table) } else { of_increments(table) }
}

fn of_soil_test(table: &Columns) -> Result<Vec<Chart>> {
    let strains = column(table, "strain")?;
    let deviators = column(table, "deviator_stress")?;
    let pressures = column(table, "virial_pressure")?;
    let mut volumetric = column(table, "volumetric_strain")?;
    volumetric.iter_mut().filter(|strain| strain.abs() < ROUNDING).for_each(|strain| *strain = 0.0);
    let mut void_ratios = column(table, "void_ratio")?;
    let first = void_ratios[0];
    void_ratios.iter_mut().zip(&volumetric).filter(|(_, strain)| **strain == 0.0).for_each(|(ratio, _)| *ratio = first);
    Ok(vec![
        chart("Deviator stress", ["strain", "q"], &strains, &deviators),
        chart("Volume, positive in compression", ["strain", "volumetric strain"], &strains, &volumetric),
        chart("Stress path", ["p′", "q"], &pressures, &deviators),
        Chart { log: [true, false], ..chart("Void ratio", ["p′", "e"], &pressures, &void_ratios) },
    ])
}

/// A ladder of pressures has no shear to speak of, so it shows the pressure instead.
fn of_increments(table: &Columns) -> Result<Vec<Chart>> {
    let strains = column(table, "strain")?;
    let fractions = column(table, "packing_fraction")?;
    let dim = if table.find("lz").is_ok() { 3.0 } else { 2.0 };
    let is_scaled = |(strain, fraction): (&f64, &f64)| (dim * strain - (fraction / fractions[0]).ln()).abs() < ROUNDING;
    let is_ladder = strains.iter().zip(&fractions).all(is_scaled);
    let stress =
        if is_ladder { ["virial_pressure", "Pressure", "p"] } else { ["shear_stress", "Stress", "shear stress"] };
    [stress, ["packing_fraction", "Packing fraction", "φ"], ["z_backbone", "Coordination", "z"]]
        .into_iter()
        .map(|[name, title, label]| Ok(chart(title, ["strain", label], &strains, &column(table, name)?)))
        .collect()
}
