//! Text as outlines, so that a picture needs no font on the machine that draws it or on the one that shows it.

use std::sync::LazyLock;

use tiny_skia::{PathBuilder, Transform};
use ttf_parser::{Face, OutlineBuilder};

use super::colours::{CLEAR, INK};
use super::{Figure, Item, Point};
use crate::support::number::Rounded;

pub(super) const SMALL: f32 = 13.0;
pub(super) const NORMAL: f32 = 15.0;
/// Half the height of a digit, over the size.
const MIDDLE: f32 = 0.36;

static FONT: LazyLock<Face> = LazyLock::new(|| Face::parse(dejavu::sans::regular(), 0).expect("the font is built in"));

/// Where the anchor lies in the text. It is always at half the height.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
    /// In the middle of a text that reads upwards.
    Upright,
}

struct Pen {
    path: PathBuilder,
    advance: f32,
}

impl OutlineBuilder for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.path.move_to(self.advance + x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.path.line_to(self.advance + x, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.path.quad_to(self.advance + x1, y1, self.advance + x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.path.cubic_to(self.advance + x1, y1, self.advance + x2, y2, self.advance + x, y);
    }

    fn close(&mut self) {
        self.path.close();
    }
}

/// In the font's own units.
fn spell(text: &str) -> Pen {
    let mut pen = Pen { path: PathBuilder::new(), advance: 0.0 };
    for glyph in text.chars().map(|letter| FONT.glyph_index(letter).unwrap_or_default()) {
        FONT.outline_glyph(glyph, &mut pen);
        pen.advance += f32::from(FONT.glyph_hor_advance(glyph).unwrap_or(0));
    }
    pen
}

pub(super) fn width(text: &str, size: f32) -> f32 {
    spell(text).advance * size / f32::from(FONT.units_per_em())
}

impl Figure {
    pub(super) fn text(&mut self, text: &str, [x, y]: Point, size: f32, anchor: Anchor) {
        let (share, angle) = match anchor {
            Anchor::Start => (0.0, 0.0),
            Anchor::Middle => (0.5, 0.0),
            Anchor::End => (1.0, 0.0),
            Anchor::Upright => (0.5, -90.0),
        };
        let pen = spell(text);
        let scale = size / f32::from(FONT.units_per_em());
        let place = Transform::from_row(scale, 0.0, 0.0, -scale, -share * pen.advance * scale, MIDDLE * size);
        let path = pen.path.finish().and_then(|path| path.transform(place.post_rotate(angle).post_translate(x, y)));
        let label = Some(text.to_owned());
        self.items.extend(path.map(|path| Item::Outline { path, fill: INK, stroke: CLEAR, width: 0.0, label }));
    }

    /// Text that starts at `start`, made smaller if it would be longer than `room`.
    pub(super) fn fitted_text(&mut self, text: &str, start: Point, room: f32) {
        self.text(text, start, NORMAL * (room / width(text, NORMAL)).min(1.0), Anchor::Start);
    }
}

/// A number for a tick or a title, to `digits` significant digits, with a power of ten where that is shorter.
pub(super) fn number(value: f64, digits: usize) -> String {
    let Rounded { value, mantissa, exponent } = Rounded::new(value, digits);
    let text = if value == 0.0 || !value.is_finite() || (1e-3..1e6).contains(&value.abs()) {
        (value + 0.0).to_string()
    } else if mantissa == 1.0 {
        power_of_ten(&exponent.to_string())
    } else {
        format!("{mantissa}×{}", power_of_ten(&exponent.to_string()))
    };
    text.replace('-', "−")
}

pub(super) fn power_of_ten(exponent: &str) -> String {
    let raised =
        |letter: char| letter.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize)).unwrap_or('⁻');
    "10".chars().chain(exponent.chars().map(raised)).collect()
}
