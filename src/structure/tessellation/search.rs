//! Cuts one cell by its neighbours, the nearest first, until no other can reach it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::neighborhood::Neighborhood;
use super::polyhedron::Polyhedron;
use super::tree::{Site, Tree};
use super::{cut_by, may_reach};
use crate::model::space::{Space, Vector};

/// A cell starts as a box of at most so many radii, which grows by this factor while it confines the cell. A larger
/// one would round its corners coarsely.
const FIRST_BOUND: f64 = 1e3;
/// In 2D a cell is a prism, whose thickness is this share of its grain's radius.
const THICKNESS: f64 = 0.125;

pub(super) fn thickness(site: &Site) -> f64 {
    THICKNESS * site.radius_squared.sqrt()
}

#[derive(Clone, Copy)]
enum Part {
    Site(u32),
    Node(u32),
    /// The images of the box that are not in the search yet.
    FurtherImages,
}

/// What may cut the cell.
#[derive(Clone, Copy)]
struct Candidate {
    part: Part,
    /// Among the `centres`.
    image: u32,
    distance_squared: f64,
    /// Its least power at the origin, less that of the cell's grain.
    power: f64,
}

impl Candidate {
    #[inline]
    fn may_reach(&self, reach_squared: f64) -> bool {
        may_reach(self.distance_squared, self.power, reach_squared)
    }
}

pub(super) struct Search<'a> {
    space: &'a Space,
    tree: &'a Tree,
    farthest_image: Vector,
    pub cell: Polyhedron,
    candidates: Vec<Candidate>,
    /// Each candidate's place, under the leading bits of its power.
    queue: BinaryHeap<Reverse<u64>>,
    /// The grain's centre as each image of the box sees it.
    centres: Vec<Vector>,
    /// Every image up to this distance along each axis is among those.
    covered: f64,
}

impl<'a> Search<'a> {
    pub fn new(space: &'a Space, tree: &'a Tree) -> Self {
        Self {
            space,
            tree,
            farthest_image: space.farthest_image(),
            cell: Polyhedron::default(),
            candidates: Vec::new(),
            queue: BinaryHeap::new(),
            centres: Vec::new(),
            covered: 0.0,
        }
    }

    pub fn find_cell(&mut self, own: &Site, neighborhood: &mut Neighborhood) {
        let ends = |axis: usize| match self.space.wraps(axis) {
            _ if axis == self.space.dim => [-0.5, 0.5].map(|half| half * thickness(own)),
            // The grain's own images cut this back.
            true => [-1.5, 1.5].map(|excess| excess * self.farthest_image[axis]),
            false => [0.0, self.space.width(axis)].map(|wall| wall - own.position[axis]),
        };
        let [low, high] = [0, 1].map(|end| Vector::from_fn(|axis, _| ends(axis)[end]));
        let within = |bound: f64| [low.sup(&Vector::repeat(-bound)), high.inf(&Vector::repeat(bound))];
        if neighborhood.reach > 0.0 {
            self.cell.reset(within(neighborhood.reach));
            if neighborhood.cut(&mut self.cell, own) {
                return;
            }
        }
        let mut bound = FIRST_BOUND * own.radius_squared.sqrt();
        loop {
            self.cell.reset(within(bound));
            self.cut_by_all(own);
            let is_clear_of_bound = !self.cell.is_empty() && self.cell.reach_squared < bound * bound;
            if is_clear_of_bound || bound >= low.amax().max(high.amax()) {
                return;
            }
            bound *= FIRST_BOUND;
        }
    }

    #[inline]
    fn offer(&mut self, part: Part, image: u32, distance_squared: f64, excess_radius_squared: f64, own: &Site) {
        let candidate = Candidate { part, image, distance_squared, power: distance_squared - excess_radius_squared };
        if candidate.may_reach(self.cell.reach_squared) {
            // The order only saves work, so a few digits do. The bits of floats above 0 sort as they do.
            let rank = (((candidate.power / own.radius_squared) as f32).max(0.0)).to_bits();
            self.queue.push(Reverse(u64::from(rank) << 32 | self.candidates.len() as u64));
            self.candidates.push(candidate);
        }
    }

    fn offer_node(&mut self, node: u32, image: u32, own: &Site) {
        let bounds = &self.tree.nodes[node as usize];
        let distance_squared = bounds.distance_squared(&self.centres[image as usize]);
        self.offer(Part::Node(node), image, distance_squared, bounds.radius_squared - own.radius_squared, own);
    }

    fn offer_images_beyond(&mut self, distance: f64, own: &Site) {
        let excess = self.tree.nodes[Tree::ROOT as usize].radius_squared - own.radius_squared;
        self.offer(Part::FurtherImages, 0, distance * distance, excess, own);
    }

    fn periodic_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.space.dim).filter(|&axis| self.space.wraps(axis))
    }

    fn cut_by_all(&mut self, own: &Site) {
        self.candidates.clear();
        self.queue.clear();
        self.centres.clear();
        self.centres.push(own.position);
        self.covered = -1.0;
        self.offer_node(Tree::ROOT, 0, own);
        let to_face = |axis: usize| own.position[axis].min(self.space.width(axis) - own.position[axis]);
        if let Some(distance) = self.periodic_axes().map(to_face).reduce(f64::min) {
            self.offer_images_beyond(distance, own);
        }
        while let Some(Reverse(entry)) = self.queue.pop().filter(|_| !self.cell.is_empty()) {
            let candidate = self.candidates[entry as u32 as usize];
            match candidate.part {
                _ if !candidate.may_reach(self.cell.reach_squared) => {}
                Part::Site(place) => {
                    let other = &self.tree.sites[place as usize];
                    let separation = other.position - self.centres[candidate.image as usize];
                    cut_by(&mut self.cell, separation, candidate.power, other.grain < own.grain);
                }
                Part::Node(node) => self.open(node, &candidate, own),
                Part::FurtherImages => self.add_images(own),
            }
        }
    }

    fn open(&mut self, node: u32, &Candidate { image, power, .. }: &Candidate, own: &Site) {
        let tree = self.tree;
        let centre = self.centres[image as usize];
        let bounds = &tree.nodes[node as usize];
        let excess = bounds.radius_squared - own.radius_squared;
        let may_take = |corner: &Vector| bounds.distance_squared(&(centre + corner)) - excess < corner.norm_squared();
        if power > 0.0 && !self.cell.has_corner(may_take) {
            return;
        }
        if !tree.is_leaf(node) {
            return [2 * node, 2 * node + 1].into_iter().for_each(|half| self.offer_node(half, image, own));
        }
        for (place, site) in tree.places_of(node).zip(tree.sites_of(node)) {
            let distance_squared = (site.position - centre).norm_squared();
            self.offer(
                Part::Site(place as u32),
                image,
                distance_squared,
                site.radius_squared - own.radius_squared,
                own,
            );
        }
    }

    /// Doubles the distance that is covered. Beyond twice the farthest image, a nearer one of each grain hides it.
    fn add_images(&mut self, own: &Site) {
        let shortest_side = self.periodic_axes().map(|axis| self.space.width(axis)).fold(f64::INFINITY, f64::min);
        let reach = (2.0 * self.covered).max(shortest_side);
        let limits = 2.0 * self.farthest_image;
        for shift in self.space.shifts_near(own.position, limits.inf(&Vector::repeat(reach))) {
            let centre = own.position + shift;
            let outside = |axis: usize| (-centre[axis]).max(centre[axis] - self.space.width(axis));
            let distance = self.periodic_axes().map(outside).fold(0.0, f64::max);
            if shift != Vector::zeros() && distance > self.covered && distance <= reach {
                self.centres.push(centre);
                self.offer_node(Tree::ROOT, self.centres.len() as u32 - 1, own);
            }
        }
        self.covered = reach;
        if self.periodic_axes().any(|axis| reach < limits[axis]) {
            self.offer_images_beyond(reach, own);
        }
    }
}
