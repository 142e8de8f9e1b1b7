//! Nested dissection by coordinates: an order of elimination for a matrix whose nodes link only to near ones.

use std::ops::Range;

use super::SparseMatrix;
use crate::model::space::Vector;

/// A part with no more rows than this is eliminated whole.
const LEAF_ROWS: usize = 36;
/// An axis along which a part is shorter than this share of its longest is not tried for a cut.
const SHORTEST_SHARE: f64 = 0.45;
/// The rank of a node that is not eliminated.
pub(super) const HELD: u32 = u32::MAX;

pub(crate) struct Dissection {
    /// The order of the matrix's blocks.
    pub(super) width: usize,
    /// The nodes, as they are eliminated. A node's *rank* is its place here.
    pub(super) order: Vec<u32>,
    pub(super) ranks: Vec<u32>,
    pub(super) root: Part,
}

/// Two halves that do not touch, and the nodes that separate them.
pub(super) struct Part {
    /// Empty for a leaf.
    pub halves: Vec<Part>,
    /// By rank.
    pub separator: Range<usize>,
    /// The ranks of the later nodes that touch the part, ascending.
    pub border: Vec<u32>,
}

impl Dissection {
    /// Of the `free` nodes. Links through a periodic face are cut like any other.
    pub fn new(matrix: &SparseMatrix, width: usize, points: &[Vector], free: Vec<u32>) -> Self {
        let mut cutter =
            Cutter { matrix, width, points, marks: vec![Mark::default(); points.len()], cuts: 0, order: Vec::new() };
        let mut root = cutter.dissect(free);
        let order = cutter.order;
        let mut ranks = vec![HELD; points.len()];
        order.iter().zip(0..).for_each(|(&node, rank)| ranks[node as usize] = rank);
        root.find_borders(&|rank, border| {
            border.extend(matrix.linked_nodes(order[rank] as usize, width).map(|other| ranks[other]));
        });
        Self { width, order, ranks, root }
    }
}

impl Part {
    fn find_borders(&mut self, add_linked: &(impl Fn(usize, &mut Vec<u32>) + Sync)) {
        let mut border = Vec::new();
        if let [first, second] = &mut self.halves[..] {
            rayon::join(|| first.find_borders(add_linked), || second.find_borders(add_linked));
            border = [&first.border[..], &second.border].concat();
        }
        self.separator.clone().for_each(|rank| add_linked(rank, &mut border));
        border.retain(|&rank| rank != HELD && rank as usize >= self.separator.end);
        border.sort_unstable();
        border.dedup();
        border.shrink_to_fit();
        self.border = border;
    }
}

#[derive(Clone, Copy, Default)]
struct Mark {
    /// The number of the last cut that had the node on its far side.
    beyond: u32,
    /// Its links across the present cut; 0 once it is in the separator.
    crossings: u32,
}

struct Cutter<'a> {
    matrix: &'a SparseMatrix,
    width: usize,
    points: &'a [Vector],
    marks: Vec<Mark>,
    cuts: u32,
    order: Vec<u32>,
}

impl Cutter<'_> {
    fn dissect(&mut self, mut nodes: Vec<u32>) -> Part {
        let mut halves = Vec::new();
        if nodes.len() * self.width > LEAF_ROWS {
            let points = nodes.iter().map(|&node| self.points[node as usize]);
            let ends = [Vector::repeat(f64::MAX), Vector::repeat(f64::MIN)];
            let [low, high] = points.fold(ends, |[low, high], point| [low.inf(&point), high.sup(&point)]);
            let axes = (0..3).filter(|&axis| (high - low)[axis] >= SHORTEST_SHARE * (high - low).max());
            let cuts = axes.map(|axis| self.cut(&mut nodes, axis));
            let [near, far, separator] = cuts.min_by_key(|cut| cut[2].len()).expect("the longest axis is tried");
            nodes = separator;
            halves = vec![self.dissect(near), self.dissect(far)];
        }
        self.order.extend(&nodes);
        Part { halves, separator: self.order.len() - nodes.len()..self.order.len(), border: Vec::new() }
    }

    /// The near half, the far half, and nodes that cover every link between them.
    fn cut(&mut self, nodes: &mut [u32], axis: usize) -> [Vec<u32>; 3] {
        let middle = nodes.len() / 2;
        let along = |node: &u32| self.points[*node as usize][axis];
        nodes.select_nth_unstable_by(middle, |a, b| along(a).total_cmp(&along(b)));
        let (near, far) = nodes.split_at(middle);
        let marks = &mut self.marks;
        self.cuts += 1;
        near.iter().for_each(|&node| marks[node as usize].crossings = 0);
        far.iter().for_each(|&node| marks[node as usize] = Mark { beyond: self.cuts, crossings: 0 });
        let mut links = Vec::new();
        for &node in near {
            let across =
                self.matrix.linked_nodes(node as usize, self.width).filter(|&it| marks[it].beyond == self.cuts);
            links.extend(across.map(|other| [node as usize, other]));
        }
        links.as_flattened().iter().for_each(|&node| marks[node].crossings += 1);
        // A link that is one end's only crossing is best covered by its other end, so those go first.
        links.sort_by_key(|link| marks[link[0]].crossings.min(marks[link[1]].crossings));
        let mut separator = Vec::new();
        for link in links {
            let crossings = link.map(|node| marks[node].crossings);
            if !crossings.contains(&0) {
                let chosen = link[usize::from(crossings[1] > crossings[0])];
                marks[chosen].crossings = 0;
                separator.push(chosen as u32);
            }
        }
        separator.sort_unstable();
        let rest = |half: &[u32]| half.iter().copied().filter(|node| separator.binary_search(node).is_err()).collect();
        [rest(near), rest(far), separator]
    }
}
