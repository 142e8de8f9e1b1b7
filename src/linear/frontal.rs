//! Solves a complex symmetric system by multifrontal elimination. Sparse crates factorise Hermitian matrices, or
//! general ones at several times the memory.
//!
//! The forces are eliminated along with the matrix, so only what back-substitution needs is kept. Pivots are chosen
//! within each separator, and the residual of the whole system is checked.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::lu::partial_pivoting::{factor, solve};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef, Par, c64};
use rayon::prelude::*;

use super::dissection::{Dissection, HELD, Part};
use super::factor::PRODUCT_MAPPING;
use super::{SparseMatrix, unconverged};
use crate::error::{Result, problem};
use crate::message::{Key, message};
use crate::support::memory;
use crate::support::tracker::Tracker;

/// The largest residual, over the largest sum of the sizes of a row's terms.
const TOLERANCE: f64 = 1e-10;
/// The solves that may refine a solution.
const MOST_ELIMINATIONS: usize = 3;
/// A smaller front is left to one thread, since the others have fronts of their own.
const SHARED_ORDER: usize = 2000;
/// Fronts of so many entries are used again, up to so many for each thread. A channel has thousands, and fresh pages
/// for each would take a third of the time.
const REUSED_ENTRIES: std::ops::Range<usize> = 1 << 15..1 << 21;
const SPARES_PER_THREAD: usize = 6;
/// Progress is reported in so many steps.
const REPORTS: u64 = 200;

/// Re A and Im A on one pattern, and a further diagonal.
pub(crate) struct ComplexMatrix<'a> {
    pub real: &'a SparseMatrix,
    /// It is multiplied by `imaginary_factor`.
    pub imaginary: &'a [f64],
    pub imaginary_factor: f64,
    pub diagonal: &'a [c64],
}

impl ComplexMatrix<'_> {
    /// The diagonal comes twice.
    fn row(&self, row: usize) -> impl Iterator<Item = (usize, c64)> {
        let parts = self.real.row(row).zip(&self.imaginary[self.real.starts()[row]..]);
        let stored = parts.map(|((column, re), im)| (column, c64::new(re, im * self.imaginary_factor)));
        stored.chain([(row, self.diagonal[row])])
    }
}

/// What one elimination takes, in entries and in multiplications.
#[derive(Default)]
struct Cost {
    kept: f64,
    largest_front: f64,
    work: u64,
}

impl Part {
    fn own_work(&self, width: usize) -> u64 {
        let [own, border] = [self.separator.len(), self.border.len()].map(|nodes| (nodes * width) as u64);
        own * (own + border).pow(2)
    }

    fn add_cost(&self, width: usize, columns: usize, cost: &mut Cost) {
        let [own, border] = [self.separator.len(), self.border.len()].map(|nodes| (nodes * width) as f64);
        cost.kept += own * (border + columns as f64);
        cost.largest_front = cost.largest_front.max((own + border).powi(2));
        cost.work += self.own_work(width);
        self.halves.iter().for_each(|half| half.add_cost(width, columns, cost));
    }
}

impl Dissection {
    fn cost(&self, columns: usize) -> Cost {
        let mut cost = Cost::default();
        self.root.add_cost(self.width, columns, &mut cost);
        cost
    }

    /// Refuses a solve for so many columns, with `other_bytes` beside it, that would not fit.
    pub fn require_memory(&self, columns: usize, other_bytes: f64, mend: &str) -> Result<()> {
        let Cost { kept, largest_front, .. } = self.cost(columns);
        let threads = rayon::current_num_threads() as f64;
        // A front, those of its halves, and as much again for what the other threads hold.
        let spares = SPARES_PER_THREAD as f64 * threads * largest_front.min(REUSED_ENTRIES.end as f64);
        let entries = kept
            + spares
            + 2.0 * largest_front * threads.min(2.0)
            + (4 * self.ranks.len() * self.width * columns) as f64;
        let bytes = size_of::<c64>() as f64 * entries + other_bytes;
        memory::require_mapping(bytes, PRODUCT_MAPPING * (threads + 1.0), "the complex solver", |_| mend.into())
    }

    /// Solves the free rows of A x = `forces`. The other rows of `solution` keep their values. Returns the residual.
    pub fn solve(
        &self,
        matrix: &ComplexMatrix,
        forces: MatRef<c64>,
        mut solution: MatMut<c64>,
        tracker: &Tracker,
    ) -> Result<f64> {
        let mut eliminations = 0;
        loop {
            let (residuals, share) = self.residuals(matrix, forces, solution.rb());
            if share <= TOLERANCE {
                return Ok(share);
            } else if eliminations == MOST_ELIMINATIONS || share.is_nan() {
                let reason = problem!(
                    "the complex solver is left with a residual of {share:.1e}, as at a resonance",
                    message!("change ", Key("omega"), ", or add ", Key("damping"))
                );
                return Err(unconverged(eliminations, reason));
            }
            let done = AtomicU64::new(0);
            let total = self.cost(0).work.max(1);
            let elimination = Elimination {
                dissection: self,
                matrix,
                forces: residuals.as_ref(),
                tracker,
                done,
                total,
                spares: Mutex::default(),
            };
            let (_, rule) = elimination.of(&self.root)?;
            let mut corrections = residuals;
            rule.substitute(&self.root, self.width, Mat::zeros(0, forces.ncols()), corrections.as_mut());
            for (place, correction) in corrections.row_iter().enumerate() {
                let mut row = solution.rb_mut().row_mut(self.row_at(place));
                row += correction;
            }
            eliminations += 1;
        }
    }

    /// The matrix's row that has this place in the order of elimination.
    fn row_at(&self, place: usize) -> usize {
        self.order[place / self.width] as usize * self.width + place % self.width
    }

    /// In the order of elimination, and the measure of them that [`TOLERANCE`] bounds.
    fn residuals(&self, matrix: &ComplexMatrix, forces: MatRef<c64>, solution: MatRef<c64>) -> (Mat<c64>, f64) {
        let mut residuals = Mat::zeros(self.order.len() * self.width, forces.ncols());
        let mut worst = 0.0;
        for (column, residuals) in residuals.col_iter_mut().enumerate() {
            let sizes = residuals.par_iter_mut().enumerate().map(|(place, residual)| {
                let row = self.row_at(place);
                let terms = matrix.row(row).map(|(other, value)| -value * solution[(other, column)]);
                let size;
                (*residual, size) = (terms.chain([forces[(row, column)]]))
                    .fold((c64::ZERO, 0.0), |(sum, size), term| (sum + term, size + term.l1_norm()));
                [residual.l1_norm(), size]
            });
            let [residual, size] = sizes.reduce(|| [0.0; 2], |a, b| [larger(a[0], b[0]), larger(a[1], b[1])]);
            worst = larger(worst, if size == 0.0 { 0.0 } else { residual / size });
        }
        (residuals, worst)
    }
}

/// Keeps a NaN, which `f64::max` would hide.
fn larger(first: f64, second: f64) -> f64 {
    if first.is_nan() || first > second { first } else { second }
}

struct Elimination<'a> {
    dissection: &'a Dissection,
    matrix: &'a ComplexMatrix<'a>,
    forces: MatRef<'a, c64>,
    tracker: &'a Tracker<'a>,
    done: AtomicU64,
    total: u64,
    spares: Mutex<Vec<Vec<c64>>>,
}

/// Column by column. Above the diagonal of its square part, it holds whatever was there before.
struct Front {
    entries: Vec<c64>,
    order: usize,
    columns: usize,
}

impl Front {
    fn column(&mut self, column: usize) -> &mut [c64] {
        &mut self.entries[column * self.order..][..self.order]
    }

    fn as_mut(&mut self) -> MatMut<'_, c64> {
        MatMut::from_column_major_slice_mut(&mut self.entries[..self.order * self.columns], self.order, self.columns)
    }
}

/// A separator's solution is the last columns of `coupling`, less the first ones times the solution on its border.
struct Rule {
    /// Column by column, without the padding of a `Mat`.
    coupling: Vec<c64>,
    halves: Vec<Rule>,
}

impl Elimination<'_> {
    fn zero_front(&self, order: usize) -> Front {
        let columns = order + self.forces.ncols();
        let take_fitting = |mut spares: std::sync::MutexGuard<Vec<Vec<c64>>>| {
            let place = spares.partition_point(|spare| spare.len() < order * columns);
            (place < spares.len()).then(|| spares.remove(place))
        };
        let spare = REUSED_ENTRIES.contains(&(order * columns)).then(|| self.spares.lock().ok().and_then(take_fitting));
        let Some(entries) = spare.flatten() else {
            return Front { entries: vec![c64::ZERO; order * columns], order, columns };
        };
        let mut front = Front { entries, order, columns };
        (0..columns).for_each(|column| front.column(column)[if column < order { column } else { 0 }..].fill(c64::ZERO));
        front
    }

    /// The spares go by size, and the smallest makes room.
    fn recycle(&self, Front { entries, .. }: Front) {
        if let Some(mut spares) = REUSED_ENTRIES.contains(&entries.len()).then(|| self.spares.lock().ok()).flatten() {
            let place = spares.partition_point(|spare| spare.len() < entries.len());
            spares.insert(place, entries);
            if spares.len() > SPARES_PER_THREAD * rayon::current_num_threads() {
                spares.remove(0);
            }
        }
    }

    /// The front has a row for each row of the separator and the border, and those columns and then the forces. Only
    /// its lower triangle is kept up.
    fn assemble(&self, part: &Part, fronts: Vec<Front>) -> Front {
        let Dissection { width, ranks, .. } = self.dissection;
        let columns = self.forces.ncols();
        let own = part.separator.len() * width;
        let first = part.separator.start * width;
        let order = own + part.border.len() * width;
        let place_of = |rank: u32| match part.border.binary_search(&rank) {
            Ok(place) => own + place * width,
            Err(_) => rank as usize * width - first,
        };
        let mut front = self.zero_front(order);
        front.as_mut().submatrix_mut(0, order, own, columns).copy_from(self.forces.subrows(first, own));
        for column in 0..own {
            let entries = front.column(column);
            for (other, value) in self.matrix.row(self.dissection.row_at(first + column)) {
                let rank = ranks[other / width];
                if rank != HELD && rank as usize * width + other % width >= first + column {
                    entries[place_of(rank) + other % width] += value;
                }
            }
        }
        for (half, mut update) in part.halves.iter().zip(fronts) {
            let places: Vec<usize> =
                half.border.iter().map(|&rank| place_of(rank)).flat_map(|at| at..at + width).collect();
            let skipped = half.separator.len() * width;
            for (column, place) in places.iter().copied().chain(order..order + columns).enumerate() {
                let top = if column < places.len() { column } else { 0 };
                let entries = front.column(place);
                let addends = update.column(skipped + column);
                places[top..].iter().zip(&addends[skipped + top..]).for_each(|(&row, addend)| entries[row] += addend);
            }
            self.recycle(update);
        }
        front
    }

    /// The part's front, whose border rows hold what is left for the part above.
    fn of(&self, part: &Part) -> Result<(Front, Rule)> {
        let (fronts, halves) = part.halves.par_iter().map(|half| self.of(half)).collect::<Result<_>>()?;
        self.tracker.check(0)?;
        let mut front = self.assemble(part, fronts);
        let coupling = eliminate(front.as_mut(), part.separator.len() * self.dissection.width);
        let work = part.own_work(self.dissection.width);
        let done = self.done.fetch_add(work, Ordering::Relaxed) + work;
        if done / self.total.div_ceil(REPORTS) > (done - work) / self.total.div_ceil(REPORTS) {
            self.tracker.report(done as f64 / self.total as f64, 0)?;
        }
        Ok((front, Rule { coupling, halves }))
    }
}

/// Eliminates the first `own` rows of a front, and returns their [`Rule::coupling`].
fn eliminate(front: MatMut<c64>, own: usize) -> Vec<c64> {
    let border = front.nrows() - own;
    let kept = front.ncols() - own;
    let par = if front.nrows() < SHARED_ORDER { Par::Seq } else { Par::rayon(0) };
    let (mut pivots, top_right, below, rest) = front.split_at_mut(own, own);
    let mut entries = vec![c64::ZERO; own * kept];
    if own == 0 {
        return entries;
    }
    let mut coupling = MatMut::from_column_major_slice_mut(&mut entries, own, kept);
    coupling.rb_mut().subcols_mut(0, border).copy_from(below.rb().transpose());
    coupling.rb_mut().subcols_mut(border, kept - border).copy_from(top_right.subcols(border, kept - border));
    (0..own).for_each(|column| (0..column).for_each(|row| pivots[(row, column)] = pivots[(column, row)]));
    let scratch = factor::lu_in_place_scratch::<usize, c64>(own, own, par, Default::default());
    let mut memory = MemBuffer::new(scratch.or(solve::solve_in_place_scratch::<usize, c64>(own, kept, par)));
    let stack = MemStack::new(&mut memory);
    let mut forward = vec![0usize; own];
    let mut backward = vec![0; own];
    let (_, swaps) = factor::lu_in_place(pivots.rb_mut(), &mut forward, &mut backward, par, stack, Default::default());
    solve::solve_in_place(pivots.rb(), pivots.rb(), swaps, coupling.rb_mut(), par, stack);
    let (update, forces) = rest.split_at_col_mut(border);
    let (links, partial) = coupling.rb().split_at_col(border);
    let lower = BlockStructure::TriangularLower;
    let full = BlockStructure::Rectangular;
    triangular::matmul(update, lower, Accum::Add, below.rb(), full, links, full, -c64::ONE, par);
    matmul(forces, Accum::Add, below.rb(), partial, -c64::ONE, par);
    entries
}

impl Rule {
    /// `solution` has the rows of the part's nodes, of which the separator's come last.
    fn substitute(self, part: &Part, width: usize, on_border: Mat<c64>, solution: MatMut<c64>) {
        let own = part.separator.len() * width;
        let border = on_border.nrows();
        let columns = solution.ncols();
        let (links, partial) =
            MatRef::from_column_major_slice(&self.coupling, own, border + columns).split_at_col(border);
        let inner = solution.nrows() - own;
        let (inside, mut on_separator) = solution.split_at_row_mut(inner);
        on_separator.copy_from(partial);
        matmul(on_separator.rb_mut(), Accum::Add, links, &on_border, -c64::ONE, Par::Seq);
        let [first, second] = &part.halves[..] else { return };
        let known = |half: &Part| {
            let rows: Vec<_> = (half.border.iter())
                .map(|rank| match part.border.binary_search(rank) {
                    Ok(place) => on_border.subrows(place * width, width),
                    Err(_) => on_separator.rb().subrows((*rank as usize - part.separator.start) * width, width),
                })
                .collect();
            Mat::from_fn(rows.len() * width, columns, |row, column| rows[row / width][(row % width, column)])
        };
        let (near, far) = inside.split_at_row_mut(inner - (second.separator.end - first.separator.end) * width);
        let halves = vec![(first, known(first), near), (second, known(second), far)];
        (self.halves.into_par_iter().zip(halves))
            .for_each(|(rule, (half, known, solution))| rule.substitute(half, width, known, solution));
    }
}
