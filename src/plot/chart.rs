//! Curves and points with error bars, on linear or logarithmic axes.

use super::Figure;
use super::axes::{Frame, Key, Scale};
use super::colours::{self, CATEGORIES, CLEAR, WHITE};
use super::text::number;
use crate::error::{Result, require};
use crate::vibration::DensityOfStates;

const SIZE: [f32; 2] = [480.0, 340.0];
/// A longer series is a curve with a band, and a shorter one is points with bars.
const MOST_POINTS: usize = 40;

/// A named run of points.
#[derive(Clone, Debug)]
pub struct Series {
    /// For the key; none is drawn if it is empty.
    pub name: String,
    /// x, y and the error of y, which may be NaN. A line joins them.
    pub points: Vec<[f64; 3]>,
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
    /// What it shows.
    pub series: Vec<Series>,
}

impl Chart {
    pub(super) fn of_density(density: &DensityOfStates, title: Option<&str>) -> Self {
        let points = (0..density.omega.len()).map(|bin| [density.omega[bin], density.density[bin], density.error[bin]]);
        let onset = density.omega_star.map_or(String::new(), |omega| format!(", ω* = {}", number(omega, 3)));
        Self {
            title: title.map_or(format!("Density of states{onset}"), str::to_owned),
            labels: ["ω".into(), "D(ω)".into()],
            log: [false; 2],
            series: vec![Series { name: String::new(), points: points.collect() }],
        }
    }

    fn can_show(&self, point: &[f64; 3]) -> bool {
        (0..2).all(|axis| super::axes::can_show(point[axis], self.log[axis]))
    }

    /// The points that are not finite, or not positive on a logarithmic axis.
    pub fn hidden_points(&self) -> usize {
        self.series.iter().flat_map(|series| &series.points).filter(|point| !self.can_show(point)).count()
    }

    fn draw(&self, figure: &mut Figure) {
        let shown =
            |series: &Series| series.points.iter().copied().filter(|point| self.can_show(point)).collect::<Vec<_>>();
        let all = || self.series.iter().flat_map(shown);
        let ys = all().flat_map(|[_, y, error]| [y, y - error, y + error]);
        let scales =
            [Scale::around(all().map(|point| point[0]), self.log[0], 0.04), Scale::around(ys, self.log[1], 0.06)];
        let frame = Frame::new(figure.size[0], SIZE, scales);
        frame.draw(figure, [&self.labels[0], &self.labels[1]], true);
        let mut key = Key::default();
        for (place, series) in self.series.iter().enumerate() {
            let (colour, points) = (CATEGORIES[place % CATEGORIES.len()], shown(series));
            // Once the colours run out, points are open.
            let fill = if place < CATEGORIES.len() { colour } else { WHITE };
            let end = |sign: f64| {
                let frame = &frame;
                move |&[x, y, error]: &[f64; 3]| frame.place([x, (y + sign * error.max(0.0)).max(scales[1].low)])
            };
            if points.len() > MOST_POINTS {
                let band = points.iter().map(end(1.0)).chain(points.iter().rev().map(end(-1.0)));
                figure.polygon(band, colours::with_opacity(colour, 0.25), (CLEAR, 0.0));
                figure.line(points.iter().map(end(0.0)), colour, 1.6);
            } else {
                figure.line(points.iter().map(end(0.0)), colour, 1.0);
                for point in &points {
                    let [[x, top], [_, bottom]] = [end(1.0)(point), end(-1.0)(point)];
                    let bar =
                        [[x - 4.0, top], [x + 4.0, top], [x, top], [x, bottom], [x - 4.0, bottom], [x + 4.0, bottom]];
                    figure.line(bar.into_iter().filter(|_| point[2] > 0.0), colour, 1.2);
                    figure.circle(end(0.0)(point), 3.2, fill, (colour, 1.2));
                }
            }
            key.entries.extend((!series.name.is_empty()).then(|| (series.name.clone(), fill, colour)));
        }
        let [[left, top], [right, _]] = frame.corners;
        figure.fitted_text(&self.title, [left, top / 2.0], right - left);
        key.draw(figure, [right + 14.0, top], SIZE[1]);
    }
}

impl Figure {
    /// Charts side by side.
    pub fn of_charts(charts: &[Chart]) -> Result<Self> {
        let mut figure = Self::new([0.0, Frame::TOP + SIZE[1] + Frame::BOTTOM]);
        for chart in charts {
            let (count, most) = (chart.series.len(), 2 * CATEGORIES.len());
            require!(
                count <= most,
                "there would be {count} curves, and {most} can be told apart; choose fewer with `by`"
            );
            chart.draw(&mut figure);
        }
        Ok(figure)
    }
}
