//! Charts of the curves that describe a structure, with the errors of pooled ones.

use super::{Axes, Chart, Figure, Series};
use crate::error::{Result, require};
use crate::io::table::columns::Columns;
use crate::structure::Quantity;
use crate::structure::measurement::{BIN_END, Measurement};

/// The columns that tell the table of each curve. The first is its x.
const HEADERS: [(&[&str], Quantity); 6] = [
    (&["k", "s", "chi"], Quantity::StructureFactor),
    (&["gap", "density", "cumulative"], Quantity::Gaps),
    (&["f_over_mean", "density", "cumulative"], Quantity::ForceDistribution),
    (&["r", "g", "cumulative"], Quantity::PairCorrelation),
    (&["position", "porosity"], Quantity::Profile),
    (&["omega", "density", "cumulative"], Quantity::ModeDistribution),
];

fn known_header(line: &str) -> Option<(&'static [&'static str], Quantity)> {
    let words = || line.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let has = |name: &&str| words().any(|word| word.eq_ignore_ascii_case(name));
    // A sweep's table holds a curve for each of its settings.
    HEADERS.into_iter().find(|(names, _)| names.iter().all(has) && !has(&"jobs"))
}

pub(super) fn is_header_of_curve(line: &str) -> bool {
    known_header(line).is_some()
}

/// `None` if the table is no curve of ours. Columns of remarks are passed over.
pub(super) fn from_table(table: &Columns) -> Result<Option<Measurement>> {
    let Some((names, quantity)) = known_header(&table.names.join(",")) else { return Ok(None) };
    let needed: Vec<usize> = names.iter().map(|name| table.find(name)).collect::<Result<_>>()?;
    let is_number = |cell: &str| cell.trim().replace(',', ".").parse::<f64>().is_ok();
    let is_numeric = |place: &usize| table.rows.iter().any(|row| is_number(&row[*place]));
    let others = (0..table.names.len()).filter(|place| !needed.contains(place)).filter(is_numeric);
    let mut measurement = Measurement::new(quantity);
    for place in needed.iter().copied().chain(others) {
        measurement = measurement.with(table.names[place].to_lowercase().replace(' ', "_"), table.numbers(place)?);
    }
    Ok(Some(measurement))
}

impl Measurement {
    fn series(&self, name: &str, column: &str) -> Series {
        let positions = self.column(BIN_END).filter(|_| column == "cumulative").unwrap_or(&self.columns[0].1);
        let values = self.column(column).unwrap_or_default();
        let errors = self.column(&format!("{column}_error"));
        let point = |bin: usize| [positions[bin], values[bin], errors.map_or(f64::NAN, |errors| errors[bin])];
        Series::new(name.into(), (0..values.len()).map(point).collect())
    }

    /// One for each column with this prefix, named by the rest.
    fn family(&self, prefix: &str) -> Vec<Series> {
        let columns = self.columns.iter().map(|column| &column.0).filter(|name| !name.ends_with("_error"));
        columns.filter_map(|name| Some(self.series(&name.strip_prefix(prefix)?.replace('_', "–"), name))).collect()
    }

    fn charts(&self, axes: &Axes) -> Result<Vec<Chart>> {
        require!(
            !self.quantity.is_per_grain(),
            "a table of grains is no curve",
            "draw the packing, and colour it by a column"
        );
        let chart = |title: &str, labels: [&str; 2], series: Vec<Series>| Chart {
            series,
            ..Chart::of_curve(title, labels, Vec::new())
        };
        let curve = |title: &str, labels: [&str; 2], column: &str| chart(title, labels, vec![self.series("", column)]);
        // A power law shows best in the cumulative share, and only on logarithmic axes.
        let distribution = |title: &str, [x, y]: [&str; 2]| {
            let cumulative = Chart { log: [true; 2], ..curve("Cumulative", [x, "share below"], "cumulative") };
            [curve(title, [x, y], "density")].into_iter().chain(axes.log_x.then_some(cumulative)).collect()
        };
        Ok(match self.quantity {
            Quantity::StructureFactor => vec![
                curve("Structure factor", ["k", "S(k)"], "s"),
                Chart { log: [false, axes.log_y], ..curve("Spectral density", ["k", "χ(k)"], "chi") },
            ],
            Quantity::Gaps => distribution("Gaps", ["h", "probability density"]),
            Quantity::ForceDistribution => distribution("Normal forces", ["f / ⟨f⟩", "probability density"]),
            Quantity::ModeDistribution => distribution("Density of states", ["ω", "D(ω)"]),
            Quantity::PairCorrelation => {
                let pairs = self.family("g_");
                let all = self.series(if pairs.is_empty() { "" } else { "all" }, "g");
                vec![chart("Pair correlation", ["r", "g(r)"], [vec![all], pairs].concat())]
            }
            _ => vec![
                curve("Porosity", ["position", "porosity"], "porosity"),
                chart("Stress", ["position", "stress"], self.family("stress_")),
            ],
        })
    }
}

impl Figure {
    /// The charts of a curve, of one packing or [pooled](crate::pool).
    pub fn of_measurement(measurement: &Measurement, title: Option<&str>, axes: &Axes) -> Result<Self> {
        require!(measurement.rows() > 0, "there are no points to draw");
        Self::of_charts_with(measurement.charts(axes)?, title, axes)
    }
}
