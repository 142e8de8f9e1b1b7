//! Pictures. Each kind lays out plain shapes, which become PNG or SVG. Text is drawn as outlines of a built-in font.

mod axes;
mod chart;
mod colours;
mod deformation;
mod grading;
mod grains;
mod measurement;
mod normals;
mod options;
mod packing;
mod raster;
mod section;
mod solid;
mod svg;
mod table;
mod text;
mod waves;

use std::io::Write;
use std::path::Path;

use tiny_skia::{PathBuilder, Pixmap, Rect};

pub use self::chart::{Chart, Series};
pub use self::grains::Colouring;
pub use self::options::{Axes, PictureKind, PictureOptions, TableOptions};
pub use self::table::is_plain_table;
pub use self::waves::WaveFiles;

use self::colours::{CLEAR, Colour};
use crate::error::{Error, Result, bad_input, require};
use crate::io::waves::cell;
use crate::io::{atomic, extension};
use crate::message::{Key, Message, message};

/// The pixels of a PNG for each unit of a figure, unless a width is given.
const USUAL_SCALE: f32 = 2.0;
const WIDEST: u32 = 16_000;
/// The text by which a PNG shows that it is ours.
pub const PNG_MAKER: &str = "Software\0grainpack";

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
    series: Vec<Series>,
    warnings: Vec<Message>,
}

impl Figure {
    /// The curves of its charts, the bars of its histogram, or its grains' colours against their indices.
    pub fn series(&self) -> &[Series] {
        &self.series
    }

    /// What it could not show.
    pub fn warnings(&self) -> &[Message] {
        &self.warnings
    }

    /// Saves the [`series`](Self::series) as CSV, with a row for each point.
    pub fn save_series(&self, path: impl AsRef<Path>) -> Result<()> {
        require!(
            !self.series.is_empty(),
            "this picture has no series to save",
            message!("leave ", Key("data"), " out")
        );
        let rows = self.series.iter().flat_map(|Series { name, labels: [x, y], points }| {
            points.iter().map(move |point| [name, x, y].map(String::clone).into_iter().chain(point.map(cell)).collect())
        });
        crate::io::csv::save(path.as_ref(), &["series", "x_label", "y_label", "x", "y", "error"], rows)
    }

    /// Fails if [`save`](Self::save) would for the path's sake.
    #[doc(hidden)]
    pub fn prepare(path: &Path) -> Result<()> {
        let is_known = ["png", "svg"].contains(&extension(path).as_str());
        require!(is_known, format!("{}: a picture is saved as .png or .svg", path.display()), "give one of these");
        atomic::require_writable(path)
    }

    /// Saves PNG or SVG, by the extension. `width` is that of a PNG, in pixels.
    pub fn save(&self, path: impl AsRef<Path>, width: Option<u32>) -> Result<()> {
        let path = path.as_ref();
        Self::prepare(path)?;
        let bytes = if extension(path) == "svg" { svg::write(self)?.into_bytes() } else { self.to_png(width)? };
        atomic::write(path, |out| out.write_all(&bytes))
    }

    /// The bytes of a PNG file.
    pub fn to_png(&self, width: Option<u32>) -> Result<Vec<u8>> {
        let scale = width.map_or(USUAL_SCALE, |width| width as f32 / self.size[0]);
        let size = self.size.map(|length| (length * scale).round() as u32);
        require!(
            size.iter().all(|length| (16..=WIDEST).contains(length)),
            "the picture would be {size:?} pixels",
            "give a width that keeps both from 16 to {WIDEST}"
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
        Self { size, items: Vec::new(), series: Vec::new(), warnings: Vec::new() }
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
    /// The signature and the header chunk.
    const START: usize = 33;
    let mut png =
        pixmap.encode_png().map_err(|error| Error::io("encode", Path::new("a PNG"))(std::io::Error::other(error)))?;
    let chunk = format!("tEXt{PNG_MAKER}").into_bytes();
    let [length, checksum] = [PNG_MAKER.len() as u32, crc32fast::hash(&chunk)].map(u32::to_be_bytes);
    png.splice(START..START, [&length[..], &chunk, &checksum].concat());
    Ok(png)
}
