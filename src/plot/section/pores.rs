//! The room between the grains, as radical cells or as voxels.

use tiny_skia::{PathBuilder, Rect};

use super::Section;
use crate::error::{Result, require};
use crate::message::{self, message};
use crate::model::neighbors::mean_diameter;
use crate::model::record::Record;
use crate::model::space::Vector;
use crate::plot::axes::Key;
use crate::plot::colours::{BLUE, CLEAR, INK};
use crate::plot::grains::Paint;
use crate::plot::text::number;
use crate::plot::{Figure, Item, Mark};
use crate::structure::tessellation::sections;
use crate::structure::voxels::{Raster, VoxelOptions};
use crate::support::tracker::Tracker;

const VOXELS_PER_DIAMETER: f64 = 10.0;
/// Along a side. More would be finer than the pixels.
const MOST_VOXELS: f64 = 4000.0;

impl Section<'_> {
    pub fn cells(&self, paint: Paint, title: Option<&str>) -> Result<Figure> {
        let mut marks = self.discs(&paint);
        let height = |grain: usize| self.depth.map_or(0.0, |depth| depth - self.nearest_centre(grain).z);
        let width = (0.04 * mean_diameter(&self.packing.radii) * self.zoom).min(1.0) as f32;
        for (grain, edges) in sections(self.packing, height)?.into_iter().enumerate() {
            let reach = edges.as_flattened().iter().map(Vector::norm).fold(0.0, f64::max);
            let centre = self.centre(grain);
            for [x, y] in self.ghosts(centre, reach).chain([centre]).filter(|&centre| self.is_in_view(centre, reach)) {
                let line = |ends: &[Vector; 2]| Mark::Line {
                    ends: ends.map(|end| self.frame.place([x + end.x, y + end.y])),
                    width,
                    colour: INK,
                };
                marks.extend(edges.iter().map(line));
            }
        }
        let figure = self.finish(marks, &paint.key, "Radical cells", title);
        Ok(Figure { series: paint.series.into_iter().collect(), ..figure })
    }

    pub fn voxels(&self, record: &Record, size: Option<f64>, title: Option<&str>) -> Result<Figure> {
        let space = &self.packing.space;
        let finest = space.lengths().xy().max() / MOST_VOXELS;
        let size = size.unwrap_or((mean_diameter(&self.packing.radii) / VOXELS_PER_DIAMETER).max(finest));
        require!(
            size >= finest,
            "a picture shows up to {MOST_VOXELS} voxels along a side",
            message!("raise ", message::Key("size"))
        );
        let mut raster = Raster::new(record, &VoxelOptions { size, ..Default::default() })?;
        let [columns, _, slices] = raster.counts;
        let edges = raster.size;
        let slice = self.depth.map_or(0, |depth| ((depth / edges.z) as usize).min(slices - 1));
        let labels: Vec<u8> = raster.slice(slice, &Tracker::UNWATCHED).collect::<Result<Vec<Vec<u8>>>>()?.concat();
        let corner = |place: [usize; 2]| {
            self.frame.place(
                [0, 1].map(|axis| (place[axis] as f64 * edges[axis]).clamp(self.seen[axis][0], self.seen[axis][1])),
            )
        };
        let mut solid = PathBuilder::new();
        for (row, labels) in labels.chunks(columns).enumerate() {
            let mut start = 0;
            for run in labels.chunk_by(u8::eq) {
                let [left, bottom] = corner([start, row]);
                start += run.len();
                let [right, top] = corner([start, row + 1]);
                Rect::from_ltrb(left, top, right, bottom)
                    .filter(|_| run[0] > 0)
                    .into_iter()
                    .for_each(|run| solid.push_rect(run));
            }
        }
        let mut figure = self.finish(Vec::new(), &Key::default(), &format!("Voxels of {}", number(edges.x, 3)), title);
        let solid =
            solid.finish().map(|path| Item::Outline { path, fill: BLUE, stroke: CLEAR, width: 0.0, label: None });
        figure.items.splice(..0, solid);
        Ok(figure)
    }
}
