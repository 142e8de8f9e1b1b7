//! The quick way to the cells of one leaf: guess how far they reach, and list once all grains that could then cut them.
//! A cell that outgrows the guess is left to the full search.

use super::polyhedron::Polyhedron;
use super::tree::{Node, Site, Tree};
use super::{cut_by, may_reach};
use crate::model::space::{Space, Vector};

/// A longer list costs more than it saves.
const MOST_SITES: usize = 1500;
/// Neighbours whose power is below this many squares of the reach make most of the faces, so they go first and in order.
const NEAR: f64 = 1.9;

#[derive(Default)]
pub(super) struct Neighborhood {
    /// 0 if there is no list.
    pub reach: f64,
    /// Each image at its own place.
    sites: Vec<Site>,
    nodes_left: Vec<u32>,
    /// Of one cell: the powers of those that may cut it, with their places.
    near: Vec<(f64, u32)>,
    far: Vec<(f64, u32)>,
}

impl Neighborhood {
    pub fn gather(&mut self, space: &Space, tree: &Tree, leaf: u32, reach: f64) {
        self.reach = 0.0;
        self.sites.clear();
        let bounds = tree.nodes[leaf as usize];
        let least = tree.sites_of(leaf).iter().map(|site| site.radius_squared).fold(f64::INFINITY, f64::min);
        let farthest = reach + (reach * reach + tree.nodes[Tree::ROOT as usize].radius_squared).sqrt();
        if reach == 0.0 || (0..space.dim).any(|axis| space.wraps(axis) && farthest > space.width(axis)) {
            return;
        }
        for shift in space.shifts_near(bounds.middle(), bounds.half_sides().add_scalar(farthest)) {
            let seen = bounds.shifted(&shift);
            let may_cut = |distance_squared: f64, radius_squared: f64| {
                may_reach(distance_squared, distance_squared - radius_squared + least, reach * reach)
            };
            let is_near = |node: &Node| may_cut(seen.gap_squared(node), node.radius_squared);
            self.nodes_left.clear();
            self.nodes_left.push(Tree::ROOT);
            while let Some(node) = self.nodes_left.pop() {
                if !tree.is_leaf(node) {
                    let halves = [2 * node, 2 * node + 1].into_iter();
                    self.nodes_left.extend(halves.filter(|&half| is_near(&tree.nodes[half as usize])));
                    continue;
                }
                let sites = tree
                    .sites_of(node)
                    .iter()
                    .filter(|site| may_cut(seen.distance_squared(&site.position), site.radius_squared));
                self.sites.extend(sites.map(|site| Site { position: site.position - shift, ..*site }));
                if self.sites.len() > MOST_SITES {
                    return;
                }
            }
        }
        self.reach = reach;
    }

    /// Whether the cell, which must hold all within the reach, is then complete.
    pub fn cut(&mut self, cell: &mut Polyhedron, own: &Site) -> bool {
        let reach_squared = self.reach * self.reach;
        self.near.resize(self.sites.len() + 1, (0.0, 0));
        self.far.resize(self.sites.len() + 1, (0.0, 0));
        // Written without a branch, which could not be predicted.
        let mut counts = [0; 2];
        for (place, site) in (0..).zip(&self.sites) {
            let distance_squared = (site.position - own.position).norm_squared();
            let power = distance_squared - site.radius_squared + own.radius_squared;
            let is_near = power < NEAR * reach_squared;
            self.near[counts[0]] = (power, place);
            self.far[counts[1]] = (power, place);
            counts[0] += usize::from(is_near);
            counts[1] += usize::from(!is_near & may_reach(distance_squared, power, reach_squared));
        }
        let near = &mut self.near[..counts[0]];
        near.sort_unstable_by(|own, other| own.0.total_cmp(&other.0));
        for &(power, place) in &*near {
            let site = &self.sites[place as usize];
            cut_by(cell, site.position - own.position, power, site.grain < own.grain);
        }
        for &(power, place) in &self.far[..counts[1]] {
            let separation = self.sites[place as usize].position - own.position;
            let takes = |corner: &Vector| separation.dot(corner) > power / 2.0;
            if may_reach(separation.norm_squared(), power, cell.reach_squared) && cell.has_corner(takes) {
                cut_by(cell, separation, power, false);
            }
        }
        !cell.is_empty() && cell.reach_squared < reach_squared
    }
}
