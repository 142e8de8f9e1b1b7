//! A quantity as a table of named columns, and the pooling of such tables over samples.

use super::Quantity;
use crate::support::statistics::mean_and_error;

/// The column with the upper edge of each bin, up to which `cumulative` counts.
pub(crate) const BIN_END: &str = "bin_end";
/// The column of wave vectors in a shell, which adds up over samples.
pub(super) const COUNT: &str = "count";

/// What [`measure`](crate::measure) finds: the columns of the command's CSV file, and the figures of its report.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    /// What was measured.
    pub quantity: Quantity,
    /// By name, all of one length. NaN stands for no value.
    pub columns: Vec<(String, Vec<f64>)>,
    /// Single numbers, by name.
    pub figures: Vec<(String, f64)>,
}

impl Measurement {
    pub(crate) fn new(quantity: Quantity) -> Self {
        Self { quantity, columns: Vec::new(), figures: Vec::new() }
    }

    /// With the column that numbers the grains.
    pub(super) fn per_grain(quantity: Quantity, grains: usize) -> Self {
        Self::new(quantity).with("tag", (0..grains).map(|grain| grain as f64))
    }

    pub(crate) fn with(mut self, name: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        self.columns.push((name.into(), values.into_iter().collect()));
        self
    }

    pub(super) fn with_figure(mut self, name: impl Into<String>, value: f64) -> Self {
        self.figures.push((name.into(), value));
        self
    }

    /// The column of this name.
    pub fn column(&self, name: &str) -> Option<&[f64]> {
        self.columns.iter().find(|column| column.0 == name).map(|column| &column.1[..])
    }

    /// The figure of this name.
    pub fn figure(&self, name: &str) -> Option<f64> {
        self.figures.iter().find(|figure| figure.0 == name).map(|figure| figure.1)
    }

    pub(crate) fn rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.1.len())
    }

    /// Without the bins that have no position, as a shell without wave vectors.
    pub(super) fn without_empty_bins(mut self) -> Self {
        let positions = self.columns[0].1.clone();
        for (_, values) in &mut self.columns {
            let mut positions = positions.iter();
            values.retain(|_| positions.next().is_some_and(|position| !position.is_nan()));
        }
        self
    }

    /// Of one sample or more, each with its number. Curves must share their bins.
    pub(super) fn pooled(samples: &[(usize, Self)]) -> Self {
        let first = &samples[0].1;
        let mut names: Vec<&str> = Vec::new();
        for (name, _) in samples.iter().flat_map(|sample| &sample.1.columns) {
            names.extend((!names.contains(&name.as_str())).then_some(name.as_str()));
        }
        let pooled = if first.quantity.is_per_grain() {
            Self::stacked(samples, &names)
        } else {
            Self::averaged(samples, &names)
        };
        first.figures.iter().fold(pooled, |pooled, (name, _)| {
            let [mean, error] = mean_of_known(samples.iter().filter_map(|sample| sample.1.figure(name)));
            pooled.with_figure(name, mean).with_figure(format!("{name}_error"), error)
        })
    }

    fn stacked(samples: &[(usize, Self)], names: &[&str]) -> Self {
        let stacked = names.iter().fold(Self::new(samples[0].1.quantity), |stacked, &name| {
            let of_sample = |own: &Self| own.column(name).map_or_else(|| vec![f64::NAN; own.rows()], <[f64]>::to_vec);
            stacked.with(name, samples.iter().flat_map(|sample| of_sample(&sample.1)))
        });
        stacked.with("sample", samples.iter().flat_map(|(number, own)| std::iter::repeat_n(*number as f64, own.rows())))
    }

    fn averaged(samples: &[(usize, Self)], names: &[&str]) -> Self {
        let first = &samples[0].1;
        let mut averaged = Self::new(first.quantity);
        let mut errors = Vec::new();
        for &name in names {
            let columns: Vec<&[f64]> = samples.iter().filter_map(|sample| sample.1.column(name)).collect();
            let in_bin = |bin: usize| columns.iter().map(move |column| column[bin]);
            let statistics: Vec<[f64; 2]> = (0..first.rows()).map(|bin| mean_of_known(in_bin(bin))).collect();
            let is_position = name == names[0] || name == BIN_END;
            averaged = if name == COUNT {
                averaged.with(name, (0..first.rows()).map(|bin| in_bin(bin).sum()))
            } else if is_position && columns.iter().all(|column| *column == columns[0]) {
                averaged.with(name, columns[0].to_vec())
            } else {
                averaged.with(name, statistics.iter().map(|statistic| statistic[0]))
            };
            if !is_position && name != COUNT {
                errors.push((format!("{name}_error"), statistics.iter().map(|statistic| statistic[1]).collect()));
            }
        }
        averaged.columns.extend(errors);
        averaged
    }
}

/// The mean of those that are not NaN, and its standard error.
pub(super) fn mean_of_known(values: impl Iterator<Item = f64>) -> [f64; 2] {
    mean_and_error(&values.filter(|value| !value.is_nan()).collect::<Vec<_>>())
}
