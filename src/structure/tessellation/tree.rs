//! A k-d tree of the grains. A cell's neighbours may be any distance away, as over a bed or beside a large grain, where
//! the grid of the pair search would have to visit all that lies between.

use rayon::prelude::*;

use crate::model::packing::Packing;
use crate::model::space::Vector;

const LEAF_GRAINS: usize = 8;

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

    #[inline]
    pub fn distance_squared(&self, point: &Vector) -> f64 {
        // `f64::max` would spend time on NaN.
        let larger = |own: f64, other: f64| if own > other { own } else { other };
        let [x, y, z] =
            [0, 1, 2].map(|axis| larger(larger(self.low[axis] - point[axis], point[axis] - self.high[axis]), 0.0));
        x * x + y * y + z * z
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

    /// The places of its sites, if the node is a leaf.
    pub fn leaf(&self, node: u32) -> Option<std::ops::Range<usize>> {
        let place = node.checked_sub(1 << self.depth)? as usize;
        Some(first_site(self.sites.len(), self.depth, place)..first_site(self.sites.len(), self.depth, place + 1))
    }
}

fn first_site(sites: usize, level: u32, place: usize) -> usize {
    ((sites as u64 * place as u64) >> level) as usize
}
