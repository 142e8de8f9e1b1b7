//! Charts of a table: a run's convergence from its thermo log, or one column of a sweep against another.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::Path;

use super::measurement::{from_table, is_header_of_curve};
use super::{Chart, Figure, Series, TableOptions};
use crate::error::{Result, bad_input, require};
use crate::io::table::columns::Columns;
use crate::message::{Key, message};
use crate::support::statistics::mean_and_error;

/// A column that only tables of waves have.
const OF_WAVES: &str = "attenuation_ok";

impl Figure {
    /// The charts of a table. Rows of one curve with the same x are averaged, and give the error bar.
    pub fn of_table(path: impl AsRef<Path>, options: &TableOptions) -> Result<Self> {
        Self::of_columns(&Columns::read(path.as_ref())?, options).map_err(|error| error.in_file(path.as_ref()))
    }

    pub(super) fn of_columns(table: &Columns, options: &TableOptions) -> Result<Self> {
        if options.columns.is_none()
            && options.by.is_none()
            && let Some(curve) = from_table(table)?
        {
            return Self::of_measurement(&curve, options.title.as_deref(), &options.axes);
        }
        let against = |x: &str, y: &str, title: &str, log: [bool; 2]| {
            against(table, [x, y], options.by.as_deref()).map(|chart| Chart { title: title.into(), log, ..chart })
        };
        let charts = match &options.columns {
            Some([x, y]) => vec![against(x, y, "", [false; 2])?],
            None if table.find(OF_WAVES).is_ok() => vec![
                against("reduced_omega_gamma", "reduced_attenuation_over_omega", "Attenuation", [true; 2])?,
                against("reduced_omega_gamma", "reduced_speed", "Speed", [true, false])?,
            ],
            None if options.by.is_some() => {
                return Err(bad_input!(message!(Key("by"), " needs the columns x and y"), "name them"));
            }
            None if table.find("shear_stress").is_ok() => super::deformation::charts(table)?,
            None => convergence(table)?,
        };
        let mut figure = Self::of_charts_with(charts, options.title.as_deref(), &options.axes)?;
        let flags = [OF_WAVES, "speed_ok"].map(|name| table.find(name).ok());
        let doubted = table.rows.iter().filter(|row| flags.iter().flatten().any(|&flag| row[flag] == "0")).count();
        if doubted > 0 {
            figure.warnings =
                vec![format!("{doubted} waves have a warning, and the figures that it bears on are left out").into()];
        }
        Ok(figure)
    }
}

/// Whether the file starts as one of our tables of results does.
pub fn is_plain_table(path: &Path) -> bool {
    let mut head = Vec::new();
    let is_read = std::fs::File::open(path).and_then(|file| file.take(4096).read_to_end(&mut head)).is_ok();
    let head = crate::io::text::decode(head);
    is_read
        && crate::io::extension(path) == "csv"
        && (["force_residual", OF_WAVES].iter().any(|name| head.contains(name)) || head.lines().any(is_header_of_curve))
}

fn convergence(table: &Columns) -> Result<Vec<Chart>> {
    require!(
        table.find("step").is_ok(),
        format!("name the columns to draw as x and y, among {}", table.names.join(", "))
    );
    let steps = table.numbers(table.find("step")?)?;
    let chart = |title: &str, label: &str, curves: &[(&str, &str)]| {
        let mut series = Vec::new();
        for (column, name) in curves {
            // Before anything touches these are zero, as torques always are without friction.
            let values = steps.iter().zip(table.numbers(table.find(column)?)?).filter(|(_, value)| *value > 0.0);
            let points: Vec<[f64; 3]> = values.map(|(&step, value)| [step, value, f64::NAN]).collect();
            series.extend((!points.is_empty()).then(|| Series::new((*name).to_owned(), points)));
        }
        Ok(Chart {
            title: title.into(),
            labels: ["step".into(), label.into()],
            log: [false, true],
            series,
            ..Chart::default()
        })
    };
    let residuals = [("force_residual", "force"), ("torque_residual", "torque")];
    [chart("Balance", "residual", &residuals), chart("Pressure", "P", &[("pressure", "")])].into_iter().collect()
}

fn against(table: &Columns, names: [&str; 2], by: Option<&[String]>) -> Result<Chart> {
    let find = |name: &str| table.find(&format!("{name}_mean")).or_else(|_| table.find(name));
    let columns = [find(names[0])?, find(names[1])?];
    let xs = table.numbers(columns[0])?;
    let ys = trusted(table, columns[1])?;
    let stated = table.find(&format!("{}_error", names[1].trim_end_matches("_mean"))).ok();
    // A wave's row is told from the others by its drive too.
    let drive = table.find(OF_WAVES).and_then(|_| Ok([table.find("omega")?, table.find("gamma")?])).ok();
    let errors = stated.map(|column| table.numbers(column)).transpose()?;
    // A sweep's settings come before these columns.
    let settings = table.find("seed").or_else(|_| table.find("jobs")).unwrap_or(0);
    let varies = |column: &usize| table.rows.iter().any(|row| row[*column] != table.rows[0][*column]);
    let varied: Vec<usize> = (0..settings).filter(varies).collect();
    // A sweep's pooled curves have many rows for each combination of settings.
    let is_curve = is_header_of_curve(&table.names[settings..].iter().skip(1).cloned().collect::<Vec<_>>().join(","));
    let is_measured = settings > 0 && columns[0] > settings && !is_curve;
    // A measured x runs along the pressure, or else along the last setting that varies.
    let is_target = |column: &&usize| table.names[**column].ends_with("_target");
    let along = if is_measured { varied.iter().find(is_target).or(varied.last()).copied() } else { Some(columns[0]) };
    // As the protocol follows from the friction.
    let follows = |column: usize, along: usize| {
        let mut seen = HashMap::new();
        table.rows.iter().all(|row| *seen.entry(&row[along]).or_insert(&row[column]) == &row[column])
    };
    let by: Vec<usize> = match by {
        Some(names) => names.iter().map(|name| table.find(name)).collect::<Result<_>>()?,
        None if is_curve => varied.clone(),
        None if drive.is_some() => {
            let count = |column: &usize| table.rows.iter().map(|row| &row[*column]).collect::<HashSet<_>>().len();
            let others = drive.into_iter().flatten().filter(|&column| column != columns[0]);
            let stepped = others.min_by_key(count).filter(|column| count(column) > 1 && columns[0] > settings);
            varied.iter().copied().filter(|&column| column != columns[0]).chain(stepped).collect()
        }
        None => varied.iter().copied().filter(|&column| along.is_none_or(|along| !follows(column, along))).collect(),
    };

    let mut order: Vec<usize> = (0..table.rows.len()).collect();
    let cells = |row: usize, columns: &[usize]| {
        columns.iter().map(|&column| table.rows[row][column].as_str()).collect::<Vec<_>>()
    };
    let mut ensemble = if is_measured { varied.clone() } else { vec![columns[0]] };
    ensemble.extend(drive.into_iter().flatten());
    let mut first_seen = HashMap::new();
    order.sort_by_cached_key(|&row| (*first_seen.entry(cells(row, &by)).or_insert(row), cells(row, &ensemble)));
    let point = |rows: &[usize]| {
        let samples =
            |values: &[f64]| rows.iter().map(|&row| values[row]).filter(|value| !value.is_nan()).collect::<Vec<_>>();
        let [x, _] = mean_and_error(&samples(&xs));
        let [y, error] = mean_and_error(&samples(&ys));
        [x, y, errors.as_ref().filter(|_| rows.len() == 1).map_or(error, |errors| errors[rows[0]])]
    };
    let series = |rows: &[usize]| {
        let mut points: Vec<[f64; 3]> =
            rows.chunk_by(|&a, &b| cells(a, &ensemble) == cells(b, &ensemble)).map(point).collect();
        points.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let parts = by.iter().map(|&column| format!("{} = {}", table.names[column], table.rows[rows[0]][column]));
        Series::new(parts.collect::<Vec<_>>().join(", "), points)
    };
    let series = order.chunk_by(|&a, &b| cells(a, &by) == cells(b, &by)).map(series).collect();
    Ok(Chart { labels: names.map(label), series, ..Chart::default() })
}

/// A column, with NaN for each figure of a wave that has a warning.
fn trusted(table: &Columns, column: usize) -> Result<Vec<f64>> {
    let mut values = table.numbers(column)?;
    for (word, flag) in [("attenuation", OF_WAVES), ("speed", "speed_ok"), ("wavenumber", "speed_ok")] {
        if let Some(flag) = table.find(flag).ok().filter(|_| table.names[column].contains(word)) {
            values.iter_mut().zip(table.numbers(flag)?).filter(|(_, ok)| *ok == 0.0).for_each(|(it, _)| *it = f64::NAN);
        }
    }
    Ok(values)
}

/// The symbol that a paper would use.
fn label(column: &str) -> String {
    let symbol = match column.trim_end_matches("_mean").trim_end_matches("_target") {
        "n" => "N",
        "pressure" => "P",
        "virial_pressure" => "p",
        "packing_fraction" => "φ",
        "z_backbone" => "z",
        "phi_j" => "φ_J",
        "excess_z_isostatic" => "z − z_iso",
        "excess_z" => "z − 2d",
        "friction" => "μ",
        "bulk" => "B",
        "shear" => "G",
        "omega_star" => "ω*",
        "omega" => "ω",
        "gamma" => "γ",
        "attenuation" => "α",
        "wavenumber" => "k",
        "reduced_omega_gamma" => "ωγ/K",
        "reduced_attenuation_over_omega" => "αd / ω√(m/K)",
        "reduced_speed" => "c / d√(K/m)",
        _ => column,
    };
    symbol.to_owned()
}
