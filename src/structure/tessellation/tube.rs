//! The part of a cell that lies inside a tube.
//!
//! By the divergence theorem its volume is the sum of ∫ z n_z dA over the faces' parts, to which the tube's own wall adds
//! nothing. Such a part is a polygon with a segment of an ellipse on each edge along which the face leaves the tube.

use std::f64::consts::PI;

use super::polyhedron::Plane;
use crate::model::space::Vector;

/// A face whose unit normal has less of z is upright, and its segments have no area.
const UPRIGHT: f64 = 1e-13;

/// As the cell's grain sees it.
#[derive(Clone, Copy)]
pub(super) struct Tube {
    /// With a z of 0.
    pub axis: Vector,
    pub radius: f64,
}

impl Tube {
    fn off_axis(&self, point: &Vector) -> Vector {
        (point - self.axis).xy().push(0.0)
    }

    pub fn holds(&self, point: &Vector) -> bool {
        self.off_axis(point).norm_squared() <= self.radius * self.radius
    }

    /// The ends of the part of an edge that lies inside.
    pub fn part_of(&self, [start, end]: [Vector; 2]) -> Option<[Vector; 2]> {
        let is_inside = [start, end].map(|point| self.holds(&point));
        if is_inside == [true; 2] {
            return Some([start, end]);
        }
        let from = self.off_axis(&start);
        let along = self.off_axis(&end) - from;
        let nearest = -from.dot(&along) / along.norm_squared();
        let half_squared = (self.radius.powi(2) - (from + along * nearest).norm_squared()) / along.norm_squared();
        let passes_through = half_squared > 0.0 && (0.0..=1.0).contains(&nearest);
        let at = |sign: f64| start + (end - start) * (nearest + sign * half_squared.max(0.0).sqrt()).clamp(0.0, 1.0);
        (is_inside != [false; 2] || passes_through)
            .then(|| [if is_inside[0] { start } else { at(-1.0) }, if is_inside[1] { end } else { at(1.0) }])
    }

    /// About the axis, from one point to the other.
    fn angle(&self, from: &Vector, to: &Vector) -> f64 {
        let [from, to] = [from, to].map(|point| self.off_axis(point));
        from.cross(&to).z.atan2(from.dot(&to))
    }

    /// The area of a face's part, and its ∫ z n_z dA.
    pub fn integrate(&self, plane: &Plane, outline: &[Vector]) -> [f64; 2] {
        let normal = plane.normal.normalize();
        let edge = |place: usize| [place, place + 1].map(|corner| outline[corner % outline.len()]);
        let Some(first) = (0..outline.len()).find(|&place| self.part_of(edge(place)).is_some()) else {
            let turned: f64 = (0..outline.len()).map(edge).map(|[start, end]| self.angle(&start, &end)).sum();
            if turned.abs() < PI {
                return [0.0; 2];
            }
            let disc = PI * self.radius.powi(2) * turned.signum();
            return [disc / normal.z, disc * (plane.offset - plane.normal.dot(&self.axis)) / plane.normal.z];
        };
        let [apex, mut last] = self.part_of(edge(first)).unwrap_or_default();
        let mut sums = [0.0; 2];
        let mut add = |terms: [f64; 2]| sums = [sums[0] + terms[0], sums[1] + terms[1]];
        let triangle = |second: Vector, third: Vector| {
            let area = (second - apex).cross(&(third - apex)) / 2.0;
            [area.dot(&normal), area.z * (apex.z + second.z + third.z) / 3.0]
        };
        // Summed edge by edge, it tells a short arc from almost a whole turn.
        let mut turned = self.angle(&last, &edge(first)[1]);
        for [start, end] in (first + 1..=first + outline.len()).map(edge) {
            let Some([entry, exit]) = self.part_of([start, end]) else {
                turned += self.angle(&start, &end);
                continue;
            };
            add(self.segment(&normal, [last, entry], turned + self.angle(&start, &entry)));
            add(triangle(last, entry));
            add(triangle(entry, exit));
            last = exit;
            turned = self.angle(&exit, &end);
        }
        sums
    }

    /// The same for the piece between a chord and the wall, which spans this angle.
    fn segment(&self, normal: &Vector, [exit, entry]: [Vector; 2], angle: f64) -> [f64; 2] {
        if angle == 0.0 || normal.z.abs() < UPRIGHT {
            return [0.0; 2];
        }
        let (sine, cosine) = (angle / 2.0).sin_cos();
        let shadow = self.radius.powi(2) * (angle - angle.sin()) / 2.0;
        let moment_about_chord = 2.0 / 3.0 * (self.radius * sine).powi(3) - shadow * self.radius * cosine;
        let radial = self.off_axis(&exit) / self.radius;
        let outwards = radial * cosine + Vector::z().cross(&radial) * sine;
        let slope = -normal.dot(&outwards) / normal.z;
        [shadow / normal.z, shadow * (exit.z + entry.z) / 2.0 + slope * moment_about_chord]
    }
}
