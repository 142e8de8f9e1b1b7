//! Turns a figure's items into pixels. Marks get a loop of their own: as general paths, a million take many seconds.

use rayon::prelude::*;
use tiny_skia::{FillRule, LineJoin, Paint, Pixmap, Rect, Stroke, Transform};

use super::colours::Colour;
use super::{Item, Mark, Point};

/// The width of a disc's edge, in the figure and over its radius.
pub(super) fn edge_width(radius: f32) -> f32 {
    (0.14 * radius).min(1.2)
}

pub(super) fn draw(items: &[Item], scale: f32, pixmap: &mut Pixmap) {
    let paint = |[red, green, blue, opacity]: Colour| {
        let mut paint = Paint::default();
        paint.set_color_rgba8(red, green, blue, opacity);
        (opacity > 0).then_some(paint)
    };
    let transform = Transform::from_scale(scale, scale);
    for item in items {
        match item {
            Item::Marks { marks, clip } => draw_marks(marks, *clip, scale, pixmap),
            Item::Outline { path, fill, stroke, width, .. } => {
                paint(*fill).inspect(|paint| pixmap.fill_path(path, paint, FillRule::Winding, transform, None));
                let pen = Stroke { width: *width, line_join: LineJoin::Round, ..Stroke::default() };
                paint(*stroke).inspect(|paint| pixmap.stroke_path(path, paint, &pen, transform, None));
            }
        }
    }
}

fn draw_marks(marks: &[Mark], clip: Rect, scale: f32, pixmap: &mut Pixmap) {
    let width = pixmap.width() as usize;
    let height = pixmap.height() as usize;
    let band_height = height.div_ceil(rayon::current_num_threads());
    let pixels: &mut [[u8; 4]] = bytemuck::cast_slice_mut(pixmap.data_mut());
    pixels.par_chunks_mut(width * band_height).enumerate().for_each(|(index, pixels)| {
        let top = index * band_height;
        let low = [(clip.left() * scale) as usize, top.max((clip.top() * scale) as usize)];
        let high = [
            width.min((clip.right() * scale) as usize),
            (top + pixels.len() / width).min((clip.bottom() * scale) as usize),
        ];
        let mut band = Band { pixels, width, top, low, high };
        marks.iter().for_each(|mark| band.draw(mark, scale));
    });
}

/// Rows of premultiplied pixels, and the part of the whole picture that may be drawn in them.
struct Band<'a> {
    pixels: &'a mut [[u8; 4]],
    width: usize,
    top: usize,
    low: [usize; 2],
    high: [usize; 2],
}

impl Band<'_> {
    fn draw(&mut self, mark: &Mark, scale: f32) {
        let length = |[x, y]: Point| (x * x + y * y).sqrt();
        match *mark {
            Mark::Disc { centre, radius, fill, edge, shaded } => {
                let centre = centre.map(|at| at * scale);
                let inner = (radius - edge_width(radius)) * scale;
                let radius = radius * scale;
                self.cover([centre; 2], radius, fill[3], |[x, y]| {
                    let offset = [x - centre[0], y - centre[1]];
                    let rim = (length(offset) - inner + 0.5).clamp(0.0, 1.0);
                    let (light, gleam) = if shaded { lighting(offset.map(|along| along / radius)) } else { (1.0, 0.0) };
                    let mixed = |part: usize| f32::from(fill[part]) * (1.0 - rim) + f32::from(edge[part]) * rim;
                    (length(offset), [0, 1, 2].map(|part| (mixed(part) * light + 255.0 * gleam).min(255.0)))
                });
            }
            Mark::Line { ends, width, colour } => {
                let [from, to] = ends.map(|end| end.map(|at| at * scale));
                let along = [to[0] - from[0], to[1] - from[1]];
                let reciprocal = length(along).powi(2).max(1e-12).recip();
                self.cover([from, to], width * scale / 2.0, colour[3], |[x, y]| {
                    let share = (((x - from[0]) * along[0] + (y - from[1]) * along[1]) * reciprocal).clamp(0.0, 1.0);
                    (
                        length([x - from[0] - share * along[0], y - from[1] - share * along[1]]),
                        [0, 1, 2].map(|part| f32::from(colour[part])),
                    )
                });
            }
        }
    }

    /// Paints what lies within `reach` of a shape's spine. `sample` gives a point's distance from it, and its colour.
    fn cover(&mut self, [a, b]: [Point; 2], reach: f32, opacity: u8, sample: impl Fn(Point) -> (f32, [f32; 3])) {
        let [columns, rows] = [0, 1].map(|axis| {
            let low = a[axis].min(b[axis]) - reach;
            let high = a[axis].max(b[axis]) + reach + 1.0;
            self.low[axis].max(low as usize)..self.high[axis].min(high as usize)
        });
        // A shape thinner than a pixel covers at most its own width of it.
        let most = (2.0 * reach).min(1.0);
        let opacity = f32::from(opacity) / 255.0;
        for (row, column) in rows.flat_map(|row| columns.clone().map(move |column| (row, column))) {
            let (distance, [red, green, blue]) = sample([column as f32 + 0.5, row as f32 + 0.5]);
            let weight = (reach - distance + 0.5).max(0.0).min(most) * opacity;
            let pixel = &mut self.pixels[(row - self.top) * self.width + column];
            for (stored, new) in pixel.iter_mut().zip([red, green, blue, 255.0]) {
                *stored = (f32::from(*stored) * (1.0 - weight) + new * weight + 0.5) as u8;
            }
        }
    }
}

/// The share of its colour that a point of the unit sphere shows, and the white of the highlight. The lamp is top left.
fn lighting([x, y]: Point) -> (f32, f32) {
    let facing = (-0.38 * x - 0.48 * y + 0.79 * (1.0 - x * x - y * y).max(0.0).sqrt()).max(0.0);
    (0.42 + 0.62 * facing, 0.3 * facing.powi(30))
}
