//! Curves and points with error bars, on linear or logarithmic axes.

use super::axes::{Frame, Key, Scale};
use super::colours::{self, CATEGORIES, CLEAR, INK, WHITE};
use super::text::number;
use super::{Axes, Figure};
use crate::error::{Result, require};
use crate::message::{self, message};
use crate::vibration::DensityOfStates;

const SIZE: [f32; 2] = [480.0, 340.0];
/// A longer series is a curve with a band, and a shorter one is points with bars.
const MOST_POINTS: usize = 40;
/// The largest error, over its value, whose lower end a logarithmic axis makes room for.
const LONGEST_LOG_BAR: f64 = 0.9;
pub(super) const MOST_SERIES: usize = 2 * CATEGORIES.len();

/// A named run of points.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Series {
    /// As in the key; it may be empty.
    pub name: String,
    /// What x and y are.
    pub labels: [String; 2],
    /// x, y and the error of y, which may be NaN.
    pub points: Vec<[f64; 3]>,
}

impl Series {
    /// Its chart gives it the labels.
    #[doc(hidden)]
    pub fn new(name: String, points: Vec<[f64; 3]>) -> Self {
        Self { name, labels: Default::default(), points }
    }
}

/// One pair of axes.
#[derive(Clone, Debug, Default)]
pub struct Chart {
    /// The line above it.
    pub title: String,
    /// Of x and y.
    pub labels: [String; 2],
    /// Whether x and y are logarithmic.
    pub log: [bool; 2],
    /// The ends of x and y, where the points do not set them.
    pub ranges: [Option<[f64; 2]>; 2],
    /// What it shows.
    pub series: Vec<Series>,
    /// The ends of straight lines over them, such as fits.
    pub guides: Vec<[[f64; 2]; 2]>,
}

impl Chart {
    pub(super) fn of_curve(title: &str, labels: [&str; 2], points: Vec<[f64; 3]>) -> Self {
        let series = vec![Series::new(String::new(), points)];
        Self { title: title.into(), labels: labels.map(String::from), series, ..Self::default() }
    }

    pub(super) fn of_density(density: &DensityOfStates) -> Self {
        let points = (0..density.omega.len()).map(|bin| [density.omega[bin], density.density[bin], density.error[bin]]);
        let onset = density.omega_star.map_or(String::new(), |omega| format!(", ω* = {}", number(omega, 3)));
        Self::of_curve(&format!("Density of states{onset}"), ["ω", "D(ω)"], points.collect())
    }

    fn can_show(&self, point: &[f64; 3]) -> bool {
        (0..2).all(|axis| super::axes::can_show(point[axis], self.log[axis]))
    }

    /// The points that are not finite, or not positive on a logarithmic axis.
    fn hidden_points(&self) -> usize {
        self.series.iter().flat_map(|series| &series.points).filter(|point| !self.can_show(point)).count()
    }

    fn shown(&self, series: &Series) -> Vec<[f64; 3]> {
        series.points.iter().copied().filter(|point| self.can_show(point)).collect()
    }

    fn scales(&self) -> [Scale; 2] {
        let all = || self.series.iter().flat_map(|series| self.shown(series));
        let given = |axis: usize| self.ranges[axis].map(|[low, high]| Scale { low, high, log: self.log[axis] });
        let across = given(0).unwrap_or_else(|| Scale::around(all().map(|point| point[0]), self.log[0], 0.04));
        // An error as large as its value would stretch a logarithmic axis without end. Its bar runs to the frame.
        let lower_end = |y: f64, error: f64| if self.log[1] && error > LONGEST_LOG_BAR * y { y } else { y - error };
        let ys =
            all().filter(|point| across.holds(point[0])).flat_map(|[_, y, error]| [y, lower_end(y, error), y + error]);
        [across, given(1).unwrap_or_else(|| Scale::around(ys, self.log[1], 0.06))]
    }

    fn draw(&self, figure: &mut Figure, has_key: bool) {
        let scales = self.scales();
        let frame = Frame::new(figure.size[0], SIZE, scales);
        frame.draw(figure, [&self.labels[0], &self.labels[1]], true);
        let mut key = Key::default();
        for (place, series) in self.series.iter().enumerate() {
            let colour = CATEGORIES[place % CATEGORIES.len()];
            let mut points = self.shown(series);
            // Once the colours run out, points are open.
            let fill = if place < CATEGORIES.len() { colour } else { WHITE };
            let is_curve = points.len() > MOST_POINTS;
            frame.line(figure, points.iter().map(|&[x, y, _]| [x, y]), colour, if is_curve { 1.6 } else { 1.0 });
            points.retain(|point| scales[0].holds(point[0]));
            let end = |sign: f64| {
                let frame = &frame;
                let Scale { low, high, .. } = scales[1];
                move |&[x, y, error]: &[f64; 3]| frame.place([x, (y + sign * error.max(0.0)).clamp(low, high)])
            };
            if is_curve {
                let band = points.iter().map(end(1.0)).chain(points.iter().rev().map(end(-1.0)));
                figure.polygon(band, colours::with_opacity(colour, 0.25), (CLEAR, 0.0));
            }
            for point in points.iter().filter(|point| !is_curve && scales[1].holds(point[1])) {
                let [x, top] = end(1.0)(point);
                let [_, bottom] = end(-1.0)(point);
                let bar = [[x - 4.0, top], [x + 4.0, top], [x, top], [x, bottom], [x - 4.0, bottom], [x + 4.0, bottom]];
                figure.line(bar.into_iter().filter(|_| point[2] > 0.0), colour, 1.2);
                figure.circle(end(0.0)(point), 3.2, fill, (colour, 1.2));
            }
            key.entries.extend((has_key && !series.name.is_empty()).then(|| (series.name.clone(), fill, colour)));
        }
        self.guides.iter().for_each(|&ends| frame.line(figure, ends, INK, 0.9));
        let [[left, top], [right, _]] = frame.corners;
        figure.fitted_text(&self.title, [left, top / 2.0], right - left);
        key.draw(figure, [right + 14.0, top], SIZE[1]);
    }
}

impl Figure {
    /// Charts side by side.
    #[doc(hidden)]
    pub fn of_charts(charts: &[Chart]) -> Result<Self> {
        let mut figure = Self::new([0.0, Frame::TOP + SIZE[1] + Frame::BOTTOM]);
        let names = |chart: &Chart| chart.series.iter().map(|series| series.name.clone()).collect::<Vec<_>>();
        for (place, chart) in charts.iter().enumerate() {
            let count = chart.series.len();
            require!(
                count <= MOST_SERIES,
                "there would be {count} curves, and {MOST_SERIES} can be told apart",
                message!("choose fewer with ", message::Key("by"))
            );
            // One key serves neighbours with the same curves.
            chart.draw(&mut figure, charts.get(place + 1).is_none_or(|next| names(next) != names(chart)));
            let fits =
                chart.guides.iter().map(|ends| Series::new("fit".into(), ends.map(|[x, y]| [x, y, f64::NAN]).into()));
            let all = chart.series.iter().cloned().chain(fits);
            figure.series.extend(all.map(|series| Series { labels: chart.labels.clone(), ..series }));
        }
        let hidden: usize = charts.iter().map(Chart::hidden_points).sum();
        let warning = format!("{hidden} points have no value, or none that a logarithmic axis can show");
        figure.warnings.extend((hidden > 0).then_some(warning.into()));
        Ok(figure)
    }

    /// The same with the user's choices: those for x on each chart with the first one's x, and the rest on the first.
    pub(super) fn of_charts_with(mut charts: Vec<Chart>, title: Option<&str>, axes: &Axes) -> Result<Self> {
        let along_x = Axes { y_label: None, y_range: None, log_y: false, ..axes.clone() };
        let first_x = charts[0].labels[0].clone();
        let sharing_x = charts.iter_mut().filter(|chart| chart.labels[0] == first_x);
        for (chart, axes) in sharing_x.zip([axes].into_iter().chain(std::iter::repeat(&along_x))) {
            chart.log = [chart.log[0] || axes.log_x, chart.log[1] || axes.log_y];
            chart.labels = axes.labels([&chart.labels[0], &chart.labels[1]]);
            chart.ranges = axes.ranges(chart.log)?;
        }
        if let Some(title) = title {
            charts[0].title = title.into();
        }
        Self::of_charts(&charts)
    }
}
