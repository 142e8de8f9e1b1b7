//! A k-d tree of the grains. A cell's neighbours may be any distance away, as over a bed or beside a large grain, where
//! the grid of the pair search would have to visit all that lies between.

use std::ops::Range;

use rayon::prelude::*;

use crate::model::packing::Packing;
use crate::model::space::Vector;

const LEAF_GRAINS: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct Site {
    /// Wrapped.
    pub position: Vector,
    pub radius_squared: f64,
    pub grain: u32,
}

/// The bounds of some sites.
#[derive(Clone, Copy)]
pub(super) struct Node {
    low: Vector,
    high: Vector,
    pub radius_squared: f64,
}

impl Node {
    fn around(sites: &[Site]) -> Self {
        let empty = Self { low: Vector::repeat(f64::MAX), high: Vector::repeat(f64::MIN), radius_squared: 0.0 };
        sites.iter().fold(empty, |node, site| Self {
            low: node.low.inf(&site.position),
            high: node.high.sup(&site.position),
            radius_squared: node.radius_squared.max(site.radius_squared),
        })
    }

    pub fn middle(&self) -> Vector {
        (self.low + self.high) / 2.0
    }

    pub fn half_sides(&self) -> Vector {
        (self.high - self.low) / 2.0
    }

    pub fn shifted(self, shift: &Vector) -> Self {
        Self { low: self.low + shift, high: self.high + shift, ..self }
    }

    #[inline]
    pub fn distance_squared(&self, point: &Vector) -> f64 {
        self.gap_squared(&Self { low: *point, high: *point, radius_squared: 0.0 })
    }

    #[inline]
    pub fn gap_squared(&self, other: &Self) -> f64 {
        // `f64::max` would spend time on NaN.
        let larger = |own: f64, other: f64| if own > other { own } else { other };
        let along = |axis: usize| {
            larger(larger(self.low[axis] - other.high[axis], other.low[axis] - self.high[axis]), 0.0).powi(2)
        };
        along(0) + along(1) + along(2)
    }
}

pub(super) struct Tree {
    pub sites: Vec<Site>,
    /// The root is 1, and the halves of n are 2n and 2n + 1.
    pub nodes: Vec<Node>,
    depth: u32,
}

impl Tree {
    pub const ROOT: u32 = 1;

    pub fn of(Packing { space, positions, radii, .. }: &Packing) -> Self {
        let site = |(grain, (&position, radius)): (usize, (&Vector, &f64))| Site {
            position: space.wrap(position),
            radius_squared: radius * radius,
            grain: grain as u32,
        };
        let mut sites: Vec<Site> = positions.par_iter().zip(radii).enumerate().map(site).collect();
        let count = sites.len();
        let depth = count.div_ceil(LEAF_GRAINS).next_power_of_two().ilog2();
        let mut nodes = vec![Node::around(&[])];
        let mut parts = vec![&mut sites[..]];
        for level in 0..=depth {
            nodes.par_extend(parts.par_iter().map(|part| Node::around(part)));
            if level < depth {
                let halves = parts.into_par_iter().zip(&nodes[1 << level..]).enumerate().flat_map_iter(
                    |(place, (part, node))| {
                        let axis = (node.high - node.low).imax();
                        let middle = first_site(count, level + 1, 2 * place + 1) - first_site(count, level, place);
                        part.select_nth_unstable_by(middle, |own, other| {
                            own.position[axis].total_cmp(&other.position[axis])
                        });
                        <[&mut [Site]; 2]>::from(part.split_at_mut(middle))
                    },
                );
                parts = halves.collect();
            }
        }
        Self { sites, nodes, depth }
    }

    pub fn leaves(&self) -> Range<u32> {
        1 << self.depth..2 << self.depth
    }

    pub fn is_leaf(&self, node: u32) -> bool {
        node >> self.depth > 0
    }

    pub fn places_of(&self, leaf: u32) -> Range<usize> {
        let place = (leaf - self.leaves().start) as usize;
        first_site(self.sites.len(), self.depth, place)..first_site(self.sites.len(), self.depth, place + 1)
    }

    pub fn sites_of(&self, leaf: u32) -> &[Site] {
        &self.sites[self.places_of(leaf)]
    }
}

fn first_site(sites: usize, level: u32, place: usize) -> usize {
    ((sites as u64 * place as u64) >> level) as usize
}
