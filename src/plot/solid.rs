//! A 3D packing as shaded spheres, in parallel projection.

use super::axes::Frame;
use super::colours::INK;
use super::grains::Paint;
use super::text::{Anchor, NORMAL, number};
use super::{Figure, Point};
use crate::model::packing::Packing;
use crate::model::space::{AXIS_NAMES, Vector};

const SIDE: f64 = 640.0;
const MARGIN: f32 = 36.0;
/// In radians. The eye looks at the faces x = Lx, y = 0 and z = Lz.
const AZIMUTH: f64 = -1.0;
const ELEVATION: f64 = 0.42;
/// Grains deeper than this many of the largest diameters are hidden behind the others, if they are jammed.
const VISIBLE_DEPTH: f64 = 6.0;
const DENSE: f64 = 0.4;
const RIM_PIECES: u32 = 96;

/// Points of a tube's wall in the xy-plane, over this range of whole turns.
pub(super) fn rim(diameter: f64, turns: std::ops::Range<f64>) -> impl Iterator<Item = [f64; 2]> {
    (0..=RIM_PIECES).map(move |piece| {
        let angle = std::f64::consts::TAU
            * (turns.start + (turns.end - turns.start) * f64::from(piece) / f64::from(RIM_PIECES));
        [angle.cos(), angle.sin()].map(|share| diameter / 2.0 * (1.0 + share))
    })
}

pub(super) fn draw(packing: &Packing, paint: &Paint, title: Option<&str>) -> Figure {
    let sides = packing.space.lengths();
    let diameter = packing.largest_diameter();
    let toward_eye = Vector::new(AZIMUTH.cos() * ELEVATION.cos(), AZIMUTH.sin() * ELEVATION.cos(), ELEVATION.sin());
    let rightward = Vector::new(-AZIMUTH.sin(), AZIMUTH.cos(), 0.0);
    let upward = toward_eye.cross(&rightward);
    let spans = [rightward, upward].map(|direction| direction.abs().dot(&sides) + 3.0 * diameter);
    let zoom = SIDE / spans[0].max(spans[1]);
    let [width, height] = spans.map(|span| (span * zoom) as f32);
    let place = |point: Vector| -> Point {
        let [across, up] = [rightward, upward].map(|direction| (direction.dot(&(point - sides / 2.0)) * zoom) as f32);
        [MARGIN + width / 2.0 + across, Frame::TOP + height / 2.0 - up]
    };

    let is_block = packing.space.tube_diameter().is_none() && packing.bed_height().is_none();
    let depth_limit =
        if is_block && packing.packing_fraction() > DENSE { VISIBLE_DEPTH * diameter } else { f64::INFINITY };
    let centres = packing.positions.iter().map(|&position| packing.space.wrap(position)).enumerate();
    let mut visible: Vec<_> =
        centres.filter(|(_, at)| (sides.x - at.x).min(at.y).min(sides.z - at.z) < depth_limit).collect();
    visible.sort_by(|a, b| a.1.dot(&toward_eye).total_cmp(&b.1.dot(&toward_eye)));
    let sphere =
        |(grain, at): (usize, Vector)| paint.disc(grain, place(at), (packing.radii[grain] * zoom) as f32, 1.0, true);
    let mut figure = Figure::new([2.0 * MARGIN + width, Frame::TOP + height + MARGIN]);
    let tube = packing.space.tube_diameter();
    // The half of a tube's end that faces the eye, or the other.
    let half_rim = |diameter: f64, height: f64, is_near: bool| {
        let first = AZIMUTH / std::f64::consts::TAU + if is_near { -0.25 } else { 0.25 };
        rim(diameter, first..first + 0.5).map(|[x, y]| place(Vector::new(x, y, height))).collect::<Vec<Point>>()
    };
    tube.into_iter().for_each(|diameter| figure.line(half_rim(diameter, sides.z, false), INK, 1.5));
    figure.marks(visible.into_iter().map(sphere).collect(), [[0.0; 2], figure.size]);

    if let Some(diameter) = tube {
        let [bottom, top] = [0.0, sides.z].map(|height| half_rim(diameter, height, true));
        figure.line(bottom.iter().chain(top.iter().rev()).chain(&bottom[..1]).copied(), INK, 1.5);
    }

    // Each axis runs along an edge of the outline, just clear of the grains.
    let clear = 0.75 * diameter;
    let edges = [
        ([0.0, -clear, -clear], [-16.0, 18.0]),
        ([sides.x + clear, 0.0, -clear], [38.0, 16.0]),
        ([-clear, -clear, 0.0], [-14.0, 0.0]),
    ];
    for (axis, (start, [right, down])) in edges.into_iter().enumerate() {
        let along = |share: f64| place(Vector::from(start) + Vector::ith(axis, share * sides[axis]));
        figure.line([along(0.0), along(1.0)], INK, 1.0);
        [0.0, 1.0].into_iter().for_each(|end| figure.circle(along(end), 1.5, INK, (INK, 1.0)));
        let walls = match axis {
            _ if packing.space.wraps(axis) => "",
            2 if !packing.space.has_lid() => ", floor",
            0 | 1 if tube.is_some() => ", tube",
            _ => ", walls",
        };
        let label = format!("L{} = {}{walls}", AXIS_NAMES[axis], number(sides[axis], 3));
        let [x, y] = along(0.5);
        figure.text(&label, [x + right, y + down], NORMAL, if axis == 2 { Anchor::Upright } else { Anchor::Middle });
    }
    paint.key.draw(&mut figure, [MARGIN + width + 10.0, Frame::TOP], height);
    figure.fitted_text(title.unwrap_or(&paint.title), [MARGIN, Frame::TOP / 2.0], figure.size[0] - 2.0 * MARGIN);
    figure
}
