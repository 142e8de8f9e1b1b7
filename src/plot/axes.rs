//! Scales, and the frames and keys that show them.

use super::colours::{self, CLEAR, Colour, GRID, INK};
use super::text::{self, Anchor, NORMAL, SMALL, number, power_of_ten};
use super::{Figure, Point};

const TICK: f32 = 5.0;
const LINE_HEIGHT: f32 = 21.0;
const BAR_WIDTH: f32 = 14.0;

/// The limits keep the differences and ratios of a scale finite.
pub(super) fn can_show(value: f64, log: bool) -> bool {
    (if log { 1e-100 } else { -1e100 }..=1e100).contains(&value)
}

#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub low: f64,
    pub high: f64,
    pub log: bool,
}

impl Scale {
    pub fn linear(low: f64, high: f64) -> Self {
        Self { low, high, log: false }
    }

    /// From the least value to the greatest, widened at both ends by a share of that. It is never empty.
    pub fn around(values: impl Iterator<Item = f64>, log: bool, margin: f64) -> Self {
        let values = values.filter(|&value| can_show(value, log)).map(|value| if log { value.log10() } else { value });
        let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let (low, high) = if low > high { (0.0, 1.0) } else { (low, high) };
        let is_flat = high - low <= (1e-9 * high.abs()).max(1e-100);
        let pad = if !is_flat {
            margin * (high - low)
        } else if log || high.abs() < 1e-100 {
            0.5
        } else {
            0.1 * high.abs()
        };
        let [low, high] = [low - pad, high + pad].map(|end| if log { 10f64.powf(end) } else { end });
        Self { low, high, log }
    }

    pub fn holds(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// 0 at the low end, and 1 at the high end.
    pub fn share(&self, value: f64) -> f64 {
        if self.log {
            (value / self.low).ln() / (self.high / self.low).ln()
        } else {
            (value - self.low) / (self.high - self.low)
        }
    }

    /// At most about `most` labelled values. Minor ticks have an empty label.
    pub fn ticks(&self, most: f32) -> Vec<(f64, String)> {
        let decades = (self.high / self.low).log10();
        let most = f64::from(most.max(2.0));
        if self.log && decades >= 0.7 {
            let stride = (decades / most).ceil() as i32;
            let tick = |(exponent, digit): (i32, i32)| {
                let value = f64::from(digit) * 10f64.powi(exponent);
                let label = match digit {
                    1 | 2 | 5 if decades < 1.8 => number(value, 1),
                    1 if exponent % stride == 0 => power_of_ten(&exponent.to_string()),
                    _ => String::new(),
                };
                (value, label)
            };
            let exponents = self.low.log10().floor() as i32..=self.high.log10().ceil() as i32;
            let all = exponents
                .flat_map(|exponent| (1..if stride == 1 { 10 } else { 2 }).map(move |digit| (exponent, digit)));
            return all.map(tick).filter(|(value, _)| (self.low..=self.high).contains(value)).collect();
        }
        let least_step = (self.high - self.low) / most;
        let unit = 10f64.powf(least_step.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|factor| factor * unit)
            .into_iter()
            .find(|&step| step >= least_step)
            .unwrap_or(10.0 * unit);
        let multiples = (self.low / step - 1e-9).ceil() as i64..=(self.high / step + 1e-9).floor() as i64;
        multiples.map(|multiple| multiple as f64 * step).map(|value| (value, number(value, 12))).collect()
    }

    fn widest_label(&self, most: f32) -> f32 {
        self.ticks(most).iter().map(|(_, label)| text::width(label, SMALL)).fold(0.0, f32::max)
    }
}

/// A rectangle of a figure, with a scale along each side.
pub(super) struct Frame {
    /// Top left and bottom right.
    pub corners: [Point; 2],
    pub scales: [Scale; 2],
}

impl Frame {
    /// The room that the labels and the title take above and below.
    pub const TOP: f32 = 40.0;
    pub const BOTTOM: f32 = 54.0;

    /// A frame of this size whose labels start at `left`.
    pub fn new(left: f32, size: Point, scales: [Scale; 2]) -> Self {
        let left = left + 44.0 + scales[1].widest_label(size[1] / 55.0);
        Self { corners: [[left, Self::TOP], [left + size[0], Self::TOP + size[1]]], scales }
    }

    pub fn place(&self, [x, y]: [f64; 2]) -> Point {
        self.at_shares([self.scales[0].share(x), self.scales[1].share(y)])
    }

    fn at_shares(&self, [across, up]: [f64; 2]) -> Point {
        let [[left, top], [right, bottom]] = self.corners;
        [left + (right - left) * across as f32, bottom - (bottom - top) * up as f32]
    }

    /// Draws as much of a line through these values as lies within the frame.
    pub fn line(&self, figure: &mut Figure, points: impl IntoIterator<Item = [f64; 2]>, colour: Colour, width: f32) {
        let shares = |point: [f64; 2]| [0, 1].map(|axis| self.scales[axis].share(point[axis]));
        let points: Vec<[f64; 2]> = points.into_iter().map(shares).collect();
        let mut path = tiny_skia::PathBuilder::new();
        let mut last = None;
        for ends in points.windows(2).filter_map(|ends| within_unit_square(ends[0], ends[1])) {
            let [start, end] = ends.map(|shares| self.at_shares(shares));
            if last.replace(end) != Some(start) {
                path.move_to(start[0], start[1]);
            }
            path.line_to(end[0], end[1]);
        }
        figure.outline(path.finish(), CLEAR, (colour, width));
    }

    pub fn draw(&self, figure: &mut Figure, labels: [&str; 2], grid: bool) {
        let [[left, top], [right, bottom]] = self.corners;
        let length = |label: &str| if label.is_empty() { TICK / 2.0 } else { TICK };
        for (value, label) in self.scales[0].ticks((right - left) / 75.0) {
            let x = self.place([value, self.scales[1].low])[0];
            if grid && !label.is_empty() {
                figure.line([[x, top], [x, bottom]], GRID, 0.6);
            }
            figure.line([[x, bottom], [x, bottom + length(&label)]], INK, 1.0);
            figure.text(&label, [x, bottom + 16.0], SMALL, Anchor::Middle);
        }
        for (value, label) in self.scales[1].ticks((bottom - top) / 55.0) {
            let y = self.place([self.scales[0].low, value])[1];
            if grid && !label.is_empty() {
                figure.line([[left, y], [right, y]], GRID, 0.6);
            }
            figure.line([[left - length(&label), y], [left, y]], INK, 1.0);
            figure.text(&label, [left - 9.0, y], SMALL, Anchor::End);
        }
        figure.rectangle(self.corners, CLEAR, (INK, 1.0));
        figure.text(labels[0], [(left + right) / 2.0, bottom + 38.0], NORMAL, Anchor::Middle);
        let beside_ticks = left - 26.0 - self.scales[1].widest_label((bottom - top) / 55.0);
        figure.text(labels[1], [beside_ticks, (top + bottom) / 2.0], NORMAL, Anchor::Upright);
    }
}

/// Liang and Barsky's clipping.
fn within_unit_square(start: [f64; 2], end: [f64; 2]) -> Option<[[f64; 2]; 2]> {
    let mut enters = 0f64;
    let mut leaves = 1f64;
    for axis in 0..2 {
        let [low, high] = [-1e-9, 1.0 + 1e-9].map(|side| (side - start[axis]) / (end[axis] - start[axis]));
        enters = enters.max(low.min(high));
        leaves = leaves.min(low.max(high));
    }
    let at = |share: f64| [0, 1].map(|axis| start[axis] * (1.0 - share) + end[axis] * share);
    (enters <= leaves && start.iter().chain(&end).all(|share| share.is_finite())).then(|| [at(enters), at(leaves)])
}

/// What the colours of a picture mean.
#[derive(Default)]
pub(super) struct Key {
    /// Each with its fill and its edge.
    pub entries: Vec<(String, Colour, Colour)>,
    /// The name and the scale of a quantity that is shown in viridis, and whether the dark end is its high one.
    pub bar: Option<(String, Scale, bool)>,
}

impl Key {
    /// Draws it from `[left, top]` down, with a bar of at most `height`, and widens the figure to hold it.
    pub fn draw(&self, figure: &mut Figure, [left, top]: Point, height: f32) {
        let mut right = left;
        for (row, (name, fill, edge)) in self.entries.iter().enumerate() {
            let y = top + 8.0 + LINE_HEIGHT * row as f32;
            figure.circle([left + 7.0, y], 6.0, *fill, (*edge, 1.2));
            figure.text(name, [left + 20.0, y], SMALL, Anchor::Start);
            right = right.max(left + 20.0 + text::width(name, SMALL));
        }
        let mut bottom = top + LINE_HEIGHT * self.entries.len() as f32;
        if let Some((ref name, scale, reversed)) = self.bar {
            let start = bottom + if self.entries.is_empty() { 0.0 } else { 12.0 };
            bottom = (top + height).clamp(start + 150.0, start + 320.0);
            let level = |share: f64| bottom - (bottom - start) * share as f32;
            for share in (0..64).map(|band| f64::from(band) / 64.0) {
                let colour = colours::amount(if reversed { 1.0 - share } else { share });
                figure.rectangle([[left, start], [left + BAR_WIDTH, level(share)]], colour, (CLEAR, 0.0));
            }
            figure.rectangle([[left, start], [left + BAR_WIDTH, bottom]], CLEAR, (INK, 0.8));
            for (value, label) in scale.ticks(6.0) {
                let y = level(scale.share(value));
                figure.line([[left + BAR_WIDTH, y], [left + BAR_WIDTH + 4.0, y]], INK, 0.8);
                figure.text(&label, [left + BAR_WIDTH + 8.0, y], SMALL, Anchor::Start);
            }
            let x = left + BAR_WIDTH + 24.0 + scale.widest_label(6.0);
            figure.text(name, [x, (start + bottom) / 2.0], NORMAL, Anchor::Upright);
            right = right.max(x + 8.0);
        }
        figure.size = [figure.size[0].max(right + 12.0), figure.size[1].max(bottom + 14.0)];
    }
}
