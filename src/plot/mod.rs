//! Pictures. Each kind lays out plain shapes, which become PNG or SVG. Text is drawn as outlines of a built-in font.

mod axes;
mod chart;
mod colours;
mod grains;
mod normals;
mod raster;
mod section;
mod solid;
mod svg;
mod table;
mod text;

use std::io::Write;
use std::path::Path;

use serde::Deserialize;
use tiny_skia::{PathBuilder, Pixmap, Rect};

pub use self::chart::{Chart, Series};
pub use self::grains::Colouring;
pub use self::table::TableOptions;

use self::colours::{CLEAR, Colour};
use crate::error::{Error, Result, bad_input, require};
use crate::io::{atomic, extension};
use crate::model::record::Record;
use crate::vibration::{VibrationOptions, Vibrations};

/// The pixels of a PNG for each unit of a figure, unless a width is given.
const USUAL_SCALE: f32 = 2.0;
const WIDEST: u32 = 16_000;

/// What to show of a packing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// The grains: discs, shaded spheres, or a slice.
    Packing,
    /// The normal forces, as lines between the centres.
    Chains,
    /// The displacements of one mode.
    Mode,
    /// The density of states.
    Dos,
    /// The polar histogram of the contact normals.
    Normals,
}

crate::support::names::named!(
    Kind,
    "kind of picture",
    Packing = "packing",
    Chains = "chains",
    Mode = "mode",
    Dos = "dos",
    Normals = "normals"
);

/// How to draw a packing.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PictureOptions {
    /// What to show: by default the packing, or the mode if one is named.
    pub kind: Option<Kind>,
    /// What the grains' colours mean.
    pub color: Colouring,
    /// The z at which a 3D packing is cut. Chains and modes default to the middle.
    pub slice: Option<f64>,
    /// The mode's place among those above zero, from 1.
    pub mode: Option<usize>,
    /// Leaves the prestress out of the modes.
    pub unstressed: bool,
    /// Replaces the line above the picture.
    pub title: Option<String>,
}

/// From the top left corner, in units of about a screen's pixel.
type Point = [f32; 2];

/// The shapes that come by the million.
#[derive(Clone, Copy)]
enum Mark {
    Disc { centre: Point, radius: f32, fill: Colour, edge: Colour, shaded: bool },
    Line { ends: [Point; 2], width: f32, colour: Colour },
}

enum Item {
    Marks {
        marks: Vec<Mark>,
        clip: Rect,
    },
    /// `label` is the text that the path spells, if any.
    Outline {
        path: tiny_skia::Path,
        fill: Colour,
        stroke: Colour,
        width: f32,
        label: Option<String>,
    },
}

/// A finished picture.
pub struct Figure {
    size: Point,
    /// From the back to the front.
    items: Vec<Item>,
}

impl Figure {
    /// The later state, with each grain's non-affine displacement since the earlier one.
    pub fn of_change(before: &Record, after: &Record, options: &PictureOptions) -> Result<Self> {
        let PictureOptions { kind, color, mode, unstressed, slice, title } = options;
        require!(
            kind.is_none() && *color == Colouring::Size && mode.is_none() && !unstressed,
            "a picture of displacements has no other kind, colour or mode; leave those out"
        );
        let change = crate::analysis::compare::compare(before, after)?;
        Ok(section::Section::new(&after.packing, *slice)?.change(&change, title.as_deref()))
    }

    /// A picture of a packing.
    pub fn of_packing(record: &Record, options: &PictureOptions) -> Result<Self> {
        let packing = &record.packing;
        require!(!packing.is_empty(), "there are no grains to draw");
        let vibrations =
            || Vibrations::new(record, &VibrationOptions { unstressed: options.unstressed, ..Default::default() });
        let (section, title) = (section::Section::new(packing, options.slice)?, options.title.as_deref());
        let kind = options.kind.unwrap_or(if options.mode.is_some() { Kind::Mode } else { Kind::Packing });
        for (option, is_idle) in [
            ("color", options.color != Colouring::Size && kind != Kind::Packing),
            ("mode", options.mode.is_some() && kind != Kind::Mode),
            ("slice", options.slice.is_some() && matches!(kind, Kind::Dos | Kind::Normals)),
            ("unstressed", options.unstressed && !matches!(kind, Kind::Mode | Kind::Dos)),
        ] {
            require!(!is_idle, "{option} has no effect on a picture of the kind {kind}; leave it out");
        }
        match kind {
            Kind::Packing => {
                let paint = grains::Paint::of(&record.examine()?, options.color);
                Ok(if packing.space.dim == 3 && options.slice.is_none() {
                    solid::draw(packing, &paint, title)
                } else {
                    section.grains(&paint, title)
                })
            }
            Kind::Chains => Ok(section.chains(&record.examine()?, title)),
            Kind::Mode => section.mode(&vibrations()?, options.mode.unwrap_or(1), title),
            Kind::Dos => Self::of_charts(&[Chart::of_density(&vibrations()?.density_of_states(100)?, title)]),
            Kind::Normals => normals::draw(&record.examine()?.network, title),
        }
    }

    /// The grains of a run in progress, in which every grain may still be a rattler.
    pub(crate) fn of_frame(packing: &crate::model::packing::Packing, title: &str) -> Result<Self> {
        let paint = grains::Paint::by_size(packing);
        if packing.space.dim == 3 {
            return Ok(solid::draw(packing, &paint, Some(title)));
        }
        Ok(section::Section::new(packing, None)?.grains(&paint, Some(title)))
    }

    /// Fails if [`save`](Self::save) would for the path's sake.
    pub fn prepare(path: &Path) -> Result<()> {
        let is_known = ["png", "svg"].contains(&extension(path).as_str());
        require!(is_known, "{}: a picture is saved as .png or .svg; give one of these", path.display());
        atomic::require_writable(path)
    }

    /// Saves PNG or SVG, by the extension. `width` is that of a PNG, in pixels.
    pub fn save(&self, path: &Path, width: Option<u32>) -> Result<()> {
        Self::prepare(path)?;
        let bytes = if extension(path) == "svg" { svg::write(self)?.into_bytes() } else { self.to_png(width)? };
        atomic::write(path, |out| out.write_all(&bytes))
    }

    pub(crate) fn to_png(&self, width: Option<u32>) -> Result<Vec<u8>> {
        let scale = width.map_or(USUAL_SCALE, |width| width as f32 / self.size[0]);
        let size = self.size.map(|length| (length * scale).round() as u32);
        require!(
            size.iter().all(|length| (16..=WIDEST).contains(length)),
            "the picture would be {size:?} pixels; give a width that keeps both from 16 to {WIDEST}"
        );
        // The pixels, the encoder's copy of them, and at worst as much again in the file.
        let bytes = 12.0 * f64::from(size[0]) * f64::from(size[1]);
        crate::support::memory::require(bytes, &format!("a picture of {size:?} pixels"), |_| "lower its width".into())?;
        encode(&self.to_pixels(size)?)
    }

    /// As large as fits, on white.
    pub(crate) fn to_pixels(&self, size: [u32; 2]) -> Result<Pixmap> {
        let mut pixmap = blank(size)?;
        pixmap.fill(tiny_skia::Color::WHITE);
        raster::draw(&self.items, (size[0] as f32 / self.size[0]).min(size[1] as f32 / self.size[1]), &mut pixmap);
        Ok(pixmap)
    }

    pub(crate) fn aspect(&self) -> f32 {
        self.size[0] / self.size[1]
    }

    fn new(size: Point) -> Self {
        Self { size, items: Vec::new() }
    }

    fn outline(&mut self, path: Option<tiny_skia::Path>, fill: Colour, (stroke, width): (Colour, f32)) {
        self.items.extend(path.map(|path| Item::Outline { path, fill, stroke, width, label: None }));
    }

    fn line(&mut self, points: impl IntoIterator<Item = Point>, colour: Colour, width: f32) {
        self.outline(through(points).finish(), CLEAR, (colour, width));
    }

    fn polygon(&mut self, points: impl IntoIterator<Item = Point>, fill: Colour, stroke: (Colour, f32)) {
        let mut path = through(points);
        path.close();
        self.outline(path.finish(), fill, stroke);
    }

    fn rectangle(&mut self, [[left, top], [right, bottom]]: [Point; 2], fill: Colour, stroke: (Colour, f32)) {
        self.polygon([[left, top], [right, top], [right, bottom], [left, bottom]], fill, stroke);
    }

    fn circle(&mut self, [x, y]: Point, radius: f32, fill: Colour, stroke: (Colour, f32)) {
        self.outline(PathBuilder::from_circle(x, y, radius), fill, stroke);
    }

    fn marks(&mut self, marks: Vec<Mark>, [[left, top], [right, bottom]]: [Point; 2]) {
        self.items.extend(Rect::from_ltrb(left, top, right, bottom).map(|clip| Item::Marks { marks, clip }));
    }
}

fn through(points: impl IntoIterator<Item = Point>) -> PathBuilder {
    let mut path = PathBuilder::new();
    for [x, y] in points {
        if path.is_empty() { path.move_to(x, y) } else { path.line_to(x, y) }
    }
    path
}

fn blank([width, height]: [u32; 2]) -> Result<Pixmap> {
    Pixmap::new(width, height).ok_or_else(|| bad_input!("a picture cannot be {width} by {height} pixels"))
}

fn encode(pixmap: &Pixmap) -> Result<Vec<u8>> {
    pixmap.encode_png().map_err(|error| Error::io("encode", Path::new("a PNG"))(std::io::Error::other(error)))
}
