//! Pictures in the xy-plane, of a 2D packing or of a slice through a 3D one: grains, force chains and modes.

mod pores;

use super::axes::{Frame, Key, Scale, can_show};
use super::colours::{self, INK, WHITE};
use super::grains::{Paint, headline};
use super::text::number;
use super::{Axes, Figure, Mark};
use crate::analysis::compare::Comparison;
use crate::analysis::examine::Examined;
use crate::error::{Result, require};
use crate::message::{self, message};
use crate::model::neighbors::mean_diameter;
use crate::model::network::ContactPair;
use crate::model::packing::Packing;
use crate::model::space::{Vector, Wall};

/// The side of a square box in the figure.
const SIDE: f64 = 600.0;
/// The longest side of a channel in the figure, in its units.
const LONGEST_SIDE: f64 = 1400.0;
const GHOST_OPACITY: f32 = 0.3;
/// More arrows than this cannot be told apart, so those of a larger packing are means over cells.
const MOST_ARROWS: usize = 3000;

pub(super) struct Section<'a> {
    packing: &'a Packing,
    /// The z of the plane, in 3D.
    depth: Option<f64>,
    frame: Frame,
    /// Units of the figure for a unit of length.
    zoom: f64,
    /// The ends, in x and y, of the part of the box that is in view.
    seen: [[f64; 2]; 2],
    labels: [String; 2],
}

impl<'a> Section<'a> {
    pub fn new(packing: &'a Packing, slice: Option<f64>, axes: &Axes) -> Result<Self> {
        let sides = packing.space.lengths();
        require!(
            slice.is_none() || packing.space.dim == 3,
            "a 2D packing has no slices",
            message!("leave ", message::Key("slice"), " out")
        );
        require!(
            slice.is_none_or(|z| (0.0..=sides.z).contains(&z)),
            "the slice lies outside the box",
            format!("give 0 to {}", sides.z)
        );
        let margin = 1.05 * packing.largest_diameter();
        require!(!axes.log_x && !axes.log_y, "a picture of grains has no logarithmic axes", "leave them out");
        let ranges = axes.ranges([false; 2])?;
        let ends = [0, 1].map(|axis| ranges[axis].unwrap_or([-margin, sides[axis] + margin]));
        let spans = ends.map(|[low, high]| high - low);
        let scales = ends.map(|[low, high]| Scale::linear(low, high));
        let seen = [0, 1].map(|axis| [ends[axis][0].max(0.0), ends[axis][1].min(sides[axis])]);
        require!(
            seen.iter().all(|[low, high]| high - low >= 0.01 * packing.smallest_diameter()),
            format!("the ranges show next to nothing of the box, which is {} by {}", sides.x, sides.y),
            "widen them"
        );
        let zoom = (SIDE / (spans[0] * spans[1]).sqrt()).min(LONGEST_SIDE / spans[0].max(spans[1]));
        let frame = Frame::new(0.0, spans.map(|span| (span * zoom) as f32), scales);
        let depth = (packing.space.dim == 3).then(|| slice.unwrap_or(sides.z / 2.0));
        Ok(Self { packing, depth, frame, zoom, seen, labels: axes.labels(["x", "y"]) })
    }

    fn is_in_view(&self, point: [f64; 2], reach: f64) -> bool {
        self.frame.scales.iter().zip(point).all(|(scale, at)| scale.low - reach <= at && at <= scale.high + reach)
    }

    /// The image of a grain's centre that is nearest to the plane, and above or below the box.
    fn nearest_centre(&self, grain: usize) -> Vector {
        let Packing { space, positions, .. } = self.packing;
        let centre = space.wrap(positions[grain]);
        let Some(depth) = self.depth.filter(|_| space.wraps(2)) else { return centre };
        let image = centre + space.edge(2) * ((depth - centre.z) / space.width(2)).round();
        space.wrap(image.xy().push(0.0)).xy().push(image.z)
    }

    /// The radius of the disc in which the plane cuts a grain.
    fn cut(&self, grain: usize) -> Option<f64> {
        let radius = self.packing.radii[grain];
        let Some(depth) = self.depth else { return Some(radius) };
        let height = (self.nearest_centre(grain).z - depth).abs();
        (height < radius).then(|| (radius.powi(2) - height.powi(2)).sqrt())
    }

    fn centre(&self, grain: usize) -> [f64; 2] {
        self.nearest_centre(grain).xy().into()
    }

    /// The periodic images of a point that lie within `reach` of the box.
    fn ghosts(&self, [x, y]: [f64; 2], reach: f64) -> impl Iterator<Item = [f64; 2]> {
        let space = &self.packing.space;
        let is_near =
            move |image: &Vector| (0..2).all(|axis| -reach < image[axis] && image[axis] < space.width(axis) + reach);
        let shifts = move |axis: usize| [0, 1, -1].into_iter().take(if space.wraps(axis) { 3 } else { 1 });
        let images = shifts(1).flat_map(move |up| shifts(0).map(move |right| [right, up, 0])).skip(1);
        images
            .map(move |image| Vector::new(x, y, 0.0) + space.image_shift(image))
            .filter(is_near)
            .map(|it| it.xy().into())
    }

    fn discs(&self, paint: &Paint) -> Vec<Mark> {
        let mut ghosts = Vec::new();
        let mut discs = Vec::new();
        for (grain, radius) in (0..self.packing.len()).filter_map(|grain| Some((grain, self.cut(grain)?))) {
            let disc = |centre, opacity| {
                paint.disc(grain, self.frame.place(centre), (radius * self.zoom) as f32, opacity, false)
            };
            discs.extend(self.is_in_view(self.centre(grain), radius).then(|| disc(self.centre(grain), 1.0)));
            ghosts.extend(
                self.ghosts(self.centre(grain), radius)
                    .filter(|&centre| self.is_in_view(centre, radius))
                    .map(|centre| disc(centre, GHOST_OPACITY)),
            );
        }
        ghosts.extend(discs);
        ghosts
    }

    fn finish(&self, marks: Vec<Mark>, key: &Key, own_title: &str, title: Option<&str>) -> Figure {
        let [[left, top], [right, bottom]] = self.frame.corners;
        let mut figure = Figure::new([(right + 14.0).max(left + 420.0), bottom + Frame::BOTTOM]);
        figure.marks(marks, self.frame.corners);
        let space = &self.packing.space;
        let corners =
            [[0.0, 0.0], [space.lengths().x, 0.0], [space.lengths().x, space.lengths().y], [0.0, space.lengths().y]];
        self.frame.line(&mut figure, corners.into_iter().chain([[0.0; 2]]), INK, 0.8);
        for wall in space.walls() {
            match wall {
                Wall::Flat { axis: 2, .. } => {}
                Wall::Flat { axis, is_far } => {
                    let face = [[3, 1], [0, 2]][axis][usize::from(is_far)];
                    self.frame.line(&mut figure, [corners[face], corners[(face + 1) % 4]], INK, 3.0);
                }
                Wall::Tube => self.frame.line(&mut figure, super::solid::rim(space.width(0), 0.0..1.0), INK, 3.0),
            }
        }
        if space.edge(1).x != 0.0 {
            // The tilted edge, from the corner whose copy of it lies inside the box.
            let foot = if space.edge(1).x > 0.0 { 0.0 } else { space.width(0) };
            let edge = [[foot, 0.0], [foot + space.edge(1).x, space.width(1)]];
            self.frame.line(&mut figure, edge, INK, 0.8);
        }
        self.frame.draw(&mut figure, [&self.labels[0], &self.labels[1]], false);
        key.draw(&mut figure, [right + 14.0, top], bottom - top);
        let slice = self.depth.map_or(String::new(), |depth| format!(";  slice at height {}", number(depth, 4)));
        figure.fitted_text(
            title.unwrap_or(format!("{own_title}{slice}").trim_start_matches([';', ' '])),
            [left, top / 2.0],
            figure.size[0] - left - 8.0,
        );
        figure
    }

    pub fn grains(&self, paint: &Paint, title: Option<&str>) -> Figure {
        self.finish(self.discs(paint), &paint.key, &paint.title, title)
    }

    pub fn chains(&self, examined: &Examined, title: Option<&str>) -> Figure {
        let network = &examined.network;
        let mut marks = self.discs(&Paint::pale(self.packing));
        let mean = network.mean_force();
        let diameter = mean_diameter(&self.packing.radii) * self.zoom;
        let is_cut = |contact: &&ContactPair| contact.ends().iter().all(|&grain| self.cut(grain).is_some());
        let mut contacts: Vec<&ContactPair> = network.contacts.iter().filter(is_cut).collect();
        let scale = Scale::around(contacts.iter().map(|contact| contact.force / mean).chain([0.0]), false, 0.0);
        let level = |contact: &ContactPair| (255.0 * scale.share(contact.force / mean)) as u8;
        let palette: Vec<_> = (0..=255).map(|level| colours::amount(1.0 - f64::from(level) / 255.0)).collect();
        let is_seen = |grain: usize, reach: f64| self.is_in_view(self.centre(grain), reach);
        contacts.retain(|contact| contact.ends().iter().any(|&grain| is_seen(grain, contact.distance)));
        // The strong ones go on top.
        contacts.sort_by_cached_key(|contact| level(contact));
        for contact in contacts {
            let width = (0.11 * diameter * contact.force / mean) as f32;
            let colour = palette[usize::from(level(contact))];
            let [first, second] = contact.ends().map(|grain| self.centre(grain));
            let step = contact.normal.xy() * contact.distance;
            let line = |from: [f64; 2], sign: f64| {
                let ends = [from, [from[0] + sign * step.x, from[1] + sign * step.y]].map(|end| self.frame.place(end));
                Mark::Line { ends, width, colour }
            };
            marks.push(line(first, 1.0));
            // Through a periodic face, each grain shows its own end.
            if (0..2).any(|axis| (second[axis] - first[axis] - step[axis]).abs() > contact.distance / 2.0) {
                marks.push(line(second, -1.0));
            }
        }
        let key = Key { entries: Vec::new(), bar: Some(("force / mean".into(), scale, true)) };
        self.finish(marks, &key, &headline(examined), title)
    }

    /// Of the backbone, since rattlers may be anywhere in their cages.
    pub fn change(&self, change: &Comparison, title: Option<&str>) -> Figure {
        let moves = change.nonaffine.iter().map(|moved| &moved[..]).enumerate();
        let own_title = format!("Non-affine displacements,  rms {}", number(change.nonaffine_rms, 3));
        self.arrows(moves.filter(|&(grain, _)| change.backbone[grain]), &Paint::pale(self.packing), own_title, title)
    }

    pub fn arrows<'b>(
        &self,
        moves: impl Iterator<Item = (usize, &'b [f64])>,
        paint: &Paint,
        mut own_title: String,
        title: Option<&str>,
    ) -> Figure {
        let mut arrows: Vec<[f64; 4]> = (moves.filter(|&(grain, _)| self.cut(grain).is_some()))
            .map(|(grain, moved)| (self.centre(grain), moved))
            .map(|([x, y], moved)| [x, y, moved[0], moved[1]])
            .filter(|arrow| {
                self.is_in_view([arrow[0], arrow[1]], 0.0) && arrow.iter().all(|&part| can_show(part, false))
            })
            .collect();
        if arrows.len() > MOST_ARROWS {
            arrows = self.cell_means(&arrows);
            own_title += ";  arrows are means over cells";
        }
        let sides = self.seen.map(|[low, high]| high - low);
        let spacing = (sides[0] * sides[1] / arrows.len().max(1) as f64).sqrt();
        let mut lengths: Vec<f64> = arrows.iter().map(|arrow| arrow[2].hypot(arrow[3])).collect();
        lengths.sort_by(f64::total_cmp);
        // The core of a localised mode may overshoot, but not so far that it hides the rest.
        let quantile = |share: f64| {
            lengths.get((share * lengths.len() as f64) as usize).or(lengths.last()).copied().unwrap_or(1.0)
        };
        let gain = spacing / (quantile(0.9) / 1.2).max(quantile(1.0) / 5.0).max(f64::MIN_POSITIVE);
        let mut marks = self.discs(paint);
        let width = (0.075 * spacing * self.zoom).min(2.0) as f32;
        let is_on_colours = paint.series.is_some();
        for [x, y, along_x, along_y] in arrows {
            let along_x = along_x * gain;
            let along_y = along_y * gain;
            let tip = [x + along_x, y + along_y];
            let head = (0.3 * spacing / along_x.hypot(along_y)).min(0.35);
            let barb =
                |side: f64| [tip[0] - head * (along_x + side * along_y), tip[1] - head * (along_y - side * along_x)];
            let strokes = [[x, y], barb(0.45), barb(-0.45)].map(|from| [from, tip].map(|end| self.frame.place(end)));
            // Without a rim, an arrow would be lost on dark grains.
            let rim = is_on_colours.then_some((WHITE, 2.4 * width));
            for (colour, width) in rim.into_iter().chain([(INK, width)]) {
                marks.extend(strokes.map(|ends| Mark::Line { ends, width, colour }));
            }
        }
        self.finish(marks, &paint.key, &own_title, title)
    }

    fn cell_means(&self, arrows: &[[f64; 4]]) -> Vec<[f64; 4]> {
        let sides = self.seen.map(|[low, high]| high - low);
        let width = (2.0 * sides[0] * sides[1] / MOST_ARROWS as f64).sqrt();
        let counts = sides.map(|side| (side / width).round().max(1.0) as usize);
        let mut cells = vec![(nalgebra::Vector4::zeros(), 0.0); counts[0] * counts[1]];
        for &arrow in arrows {
            let [column, row] = [0, 1].map(|axis| {
                (((arrow[axis] - self.seen[axis][0]) / sides[axis] * counts[axis] as f64) as usize)
                    .min(counts[axis] - 1)
            });
            let (sum, count) = &mut cells[column + counts[0] * row];
            *sum += nalgebra::Vector4::from(arrow);
            *count += 1.0;
        }
        cells.into_iter().filter(|cell| cell.1 > 0.0).map(|(sum, count)| (sum / count).into()).collect()
    }
}
