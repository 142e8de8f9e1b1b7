//! A convex polyhedron that planes cut down.
//!
//! Three edges meet at every corner, so where more planes meet, corners coincide. A cut yields a valid graph whichever
//! corners it removes, and puts the new ones on old edges. Rounding can therefore only make slivers, and needs no tolerance.

use crate::model::space::Vector;

/// Corners are tested in groups, without a branch in each.
const CORNERS_AT_A_TIME: usize = 32;

/// The points x with `normal`·x ≤ `offset` are kept.
#[derive(Clone, Copy)]
pub(super) struct Plane {
    pub normal: Vector,
    pub offset: f64,
}

/// Its edges run anticlockwise as seen from outside. Each has the face of the same place on its left.
#[derive(Clone, Copy)]
struct Corner {
    next: [u32; 3],
    faces: [u32; 3],
}

impl Corner {
    fn edge_along(&self, face: u32) -> usize {
        usize::from(self.faces[1] == face) + 2 * usize::from(self.faces[2] == face)
    }

    fn face_right_of(&self, edge: usize) -> u32 {
        self.faces[(edge + 2) % 3]
    }
}

#[derive(Default)]
pub(super) struct Polyhedron {
    pub points: Vec<Vector>,
    corners: Vec<Corner>,
    /// A face has the number of its plane. The first six are the box's, low and high along x, y and z.
    pub planes: Vec<Plane>,
    /// Of the farthest corner from the origin.
    pub reach_squared: f64,
    /// During a cut: each corner's height above the plane, those that go, and the one that each new corner replaces.
    heights: Vec<f64>,
    removed: Vec<u32>,
    replaced: Vec<u32>,
}

impl Polyhedron {
    pub const BOX_FACES: usize = 6;

    pub fn reset(&mut self, [low, high]: [Vector; 2]) {
        self.clear();
        self.planes.clear();
        for axis in 0..3 {
            self.planes.push(Plane { normal: -Vector::ith(axis, 1.0), offset: -low[axis] });
            self.planes.push(Plane { normal: Vector::ith(axis, 1.0), offset: high[axis] });
        }
        for corner in (0..8u32).filter(|_| (0..3).all(|axis| low[axis] < high[axis])) {
            let axes: [u32; 3] = if corner.count_ones() % 2 == 1 { [0, 1, 2] } else { [0, 2, 1] };
            let face_across = |axis: u32| 2 * axis + (corner >> axis & 1);
            let next = axes.map(|axis| corner ^ 1 << axis);
            self.corners.push(Corner { next, faces: [axes[2], axes[0], axes[1]].map(face_across) });
            self.points.push(Vector::from_fn(|axis, _| if corner >> axis & 1 == 1 { high[axis] } else { low[axis] }));
        }
        self.renew_reach();
    }

    pub fn clear(&mut self) {
        self.points.clear();
        self.corners.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.points.is_empty()
    }

    fn renew_reach(&mut self) {
        let farther = |most: f64, own: f64| if own > most { own } else { most };
        self.reach_squared = self.points.iter().map(Vector::norm_squared).fold(0.0, farther);
    }

    #[inline]
    pub fn has_corner(&self, holds: impl Fn(&Vector) -> bool) -> bool {
        self.points
            .chunks(CORNERS_AT_A_TIME)
            .any(|points| points.iter().fold(false, |found, point| found | holds(point)))
    }

    /// Whether the plane has cut anything off, and so is the last of the `planes` now.
    pub fn cut(&mut self, plane: Plane) -> bool {
        self.heights.clear();
        self.heights.extend(self.points.iter().map(|point| plane.normal.dot(point) - plane.offset));
        if !self.heights.iter().fold(false, |found, &height| found | (height > 0.0)) {
            return false;
        }
        // Written without a branch, which could not be predicted.
        self.removed.resize(self.points.len(), 0);
        let mut count = 0;
        for (corner, &height) in (0..).zip(&self.heights) {
            self.removed[count] = corner;
            count += usize::from(height > 0.0);
        }
        self.removed.truncate(count);
        self.planes.push(plane);
        let first_new = self.points.len();
        self.split_edges();
        self.join_new_corners(first_new);
        self.drop_removed();
        self.renew_reach();
        true
    }

    fn split_edges(&mut self) {
        let new_face = self.planes.len() as u32 - 1;
        self.replaced.clear();
        for &outer in &self.removed {
            let corner = self.corners[outer as usize];
            let outside = self.heights[outer as usize];
            let end = self.points[outer as usize];
            for (edge, inner) in corner.next.into_iter().enumerate() {
                let inside = self.heights[inner as usize];
                if inside > 0.0 {
                    continue;
                }
                let new = self.points.len() as u32;
                let start = self.points[inner as usize];
                let right = corner.face_right_of(edge);
                self.points.push(start + (end - start) * (inside / (inside - outside)));
                self.corners.push(Corner { next: [inner, 0, 0], faces: [corner.faces[edge], new_face, right] });
                self.replaced.push(outer);
                self.corners[outer as usize].next[edge] = new;
                let kept = &mut self.corners[inner as usize];
                kept.next[kept.edge_along(right)] = new;
            }
        }
    }

    /// Each new corner's neighbour is where the face on its right comes back from beyond the plane.
    fn join_new_corners(&mut self, first_new: usize) {
        for (new, &outer) in (first_new..).zip(&self.replaced) {
            let face = self.corners[new].faces[2];
            let mut at = outer as usize;
            while at < first_new {
                at = self.corners[at].next[self.corners[at].edge_along(face)] as usize;
            }
            self.corners[new].next[2] = at as u32;
            self.corners[at].next[1] = new as u32;
        }
    }

    /// From the last down, so that only corners that stay are moved.
    fn drop_removed(&mut self) {
        for &hole in self.removed.iter().rev() {
            self.points.swap_remove(hole as usize);
            self.corners.swap_remove(hole as usize);
            let Some(&moved) = self.corners.get(hole as usize) else { continue };
            for (edge, neighbor) in moved.next.into_iter().enumerate() {
                let neighbor = &mut self.corners[neighbor as usize];
                neighbor.next[neighbor.edge_along(moved.face_right_of(edge))] = hole;
            }
        }
    }

    /// Each edge in both directions, with the face on its left.
    pub fn edges(&self) -> impl Iterator<Item = (usize, [Vector; 2])> {
        self.corners.iter().zip(&self.points).flat_map(move |(corner, &start)| {
            (0..3).map(move |edge| (corner.faces[edge] as usize, [start, self.points[corner.next[edge] as usize]]))
        })
    }

    /// Each face with its corners, anticlockwise. Rounding may have split one in two.
    pub fn visit_outlines(&self, mut visit: impl FnMut(usize, &[Vector])) {
        let mut is_walked = vec![[false; 3]; self.corners.len()];
        let mut outline = Vec::new();
        for (first, face) in
            self.corners.iter().enumerate().flat_map(|(first, corner)| corner.faces.map(|face| (first, face)))
        {
            outline.clear();
            let mut at = first;
            while !std::mem::replace(&mut is_walked[at][self.corners[at].edge_along(face)], true) {
                outline.push(self.points[at]);
                at = self.corners[at].next[self.corners[at].edge_along(face)] as usize;
            }
            if !outline.is_empty() {
                visit(face as usize, &outline);
            }
        }
    }
}
