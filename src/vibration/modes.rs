//! Undamped modes: all of them, or the lowest.

use std::ops::ControlFlow;

use rayon::prelude::*;

use super::solver::{Solved, Sorted};
use super::{Method, SolverOptions, Vibrations, dense_bytes};
use crate::error::{Result, require};
use crate::event::{Event, Watcher};
use crate::gpu::Backend;
use crate::linear::dense::{LARGEST_SIZE, SOLVER_MAPPING, Solver};
use crate::linear::factor::Factor;
use crate::linear::lowest::{self, Inverse};
use crate::linear::polynomial::Polynomial;
use crate::linear::recurrence::{LANES, Processor};
use crate::message::{Key, Message, message};
use crate::support::memory;
use crate::support::tracker::{Tracker, tracked};

/// An |ω²| up to this share of the largest counts as zero.
pub(super) const ZERO: f64 = 1e-9;
/// Measured, for each bundle of vectors; see [`Vibrations::solve_by_either`].
const CROSSOVER: f64 = 8.0;

fn sparse_instead() -> Message {
    message!("use ", Key("lowest"), " or ", Key("density_of_states"), ", which need no dense matrix")
}

type Pairs = (Vec<f64>, Vec<f64>);

/// Solutions of H e = ω² M e, in ascending order.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Modes {
    /// ω², zero and negative ones included.
    pub omega_squared: Vec<f64>,
    /// The displacements e, one mode after another, each with eᵀ M e = 1.
    pub vectors: Vec<f64>,
    /// (Σ|e_i|²)²/(Nb Σ|e_i|⁴) over the grains i, with e weighted by √M: 1 if all move alike, 1/Nb if one does.
    pub participation: Vec<f64>,
    /// |M^-1/2 (H − ω² M) e| over the largest ω² of the whole spectrum.
    pub residuals: Vec<f64>,
    /// The modes here whose |ω²| is at most 1e-9 of the largest of the whole spectrum.
    pub n_zero: usize,
    /// The modes here whose ω² is negative beyond that.
    pub n_negative: usize,
    /// `lapack`, `faer`, `sparse` for the sparse factor, or `iterative`.
    pub solver: &'static str,
    /// Where it ran. Never `Auto`.
    pub backend: Backend,
}

/// Refuses a dense problem of this order that needs `copies` real matrices in memory, and if it is to be saved, at most
/// `saved_bytes` in one variable of a `.mat` file.
pub(crate) fn require_dense_fits(size: usize, copies: f64, saved_bytes: f64) -> Result<()> {
    require!(
        size <= LARGEST_SIZE,
        "the dense matrix would have order {size}, and the limit is {LARGEST_SIZE}",
        sparse_instead()
    );
    require!(
        saved_bytes < f64::from(i32::MAX) - 1e3,
        format!("the modes would take {:.1} GB, but a .mat file holds 2.1 GB a variable", saved_bytes / 1e9),
        sparse_instead()
    );
    let job = format!("a dense matrix of order {size}");
    memory::require_mapping(dense_bytes(size, copies), SOLVER_MAPPING, &job, |_| sparse_instead())
}

impl Vibrations {
    /// The whole spectrum, by a dense solver: O(n³) in time, and 32 n² bytes for n degrees of freedom.
    ///
    /// ```
    /// # let record = grainpack::jam(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.record;
    /// # let vibrations = grainpack::Vibrations::new(&record, &Default::default())?;
    /// assert_eq!(vibrations.modes()?.omega_squared.len(), 2 * vibrations.grains().len());
    /// # Ok::<(), grainpack::Error>(())
    /// ```
    pub fn modes(&self) -> Result<Modes> {
        self.find_modes(self.masses.len(), &SolverOptions::default(), &Tracker::UNWATCHED)
    }

    /// The `count` lowest modes, or all if there are fewer. A sparse solver finds them unless they are a large share.
    /// The watcher can stop all solvers but the dense one.
    pub fn lowest_modes(
        &self,
        count: usize,
        options: &SolverOptions,
        mut watcher: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Modes> {
        tracked("modes", options.threads, &mut watcher, |tracker| self.find_modes(count, options, tracker))
    }

    /// With the largest eigenvalue, and the unit eigenvectors in the order of H.
    fn sparse_pairs(&self, count: usize, options: &SolverOptions, tracker: &Tracker) -> Result<(f64, Solved<Pairs>)> {
        let size = self.masses.len();
        lowest::require_memory(size, count, 0.0)?;
        let sorted = self.sorted()?;
        let Sorted { matrix, width, largest, .. } = &sorted;
        let search = |inverse| lowest::lowest(matrix, count, *largest, inverse, tracker);
        let direct = || search(Inverse::Exact(Factor::new(matrix, lowest::bytes(size, count))?.into()));
        let iterative = |processor: Processor| {
            lowest::require_memory(size, count, processor.bytes(matrix, lowest::block_size(count)))?;
            search(Inverse::Approximate(Polynomial::new(matrix, *width, processor, tracker)?))
        };
        let crossover = CROSSOVER * lowest::block_size(count).div_ceil(LANES) as f64;
        let mut solved = self.solve_by_either(options, crossover, tracker, direct, iterative)?;
        solved.found.1.par_chunks_mut(size).for_each(|vector| {
            let entries = vector.to_vec();
            entries.into_iter().enumerate().for_each(|(row, entry)| vector[sorted.source_row(row)] = entry);
        });
        Ok((*largest, solved))
    }

    fn find_modes(&self, count: usize, options: &SolverOptions, tracker: &Tracker) -> Result<Modes> {
        self.require_masses()?;
        require!(count > 0, "0 modes were asked for", "ask for 1 or more");
        let (largest, Solved { found: (mut values, mut vectors), solver, backend }) =
            if lowest::suits(self.masses.len(), count) {
                self.sparse_pairs(count, options, tracker)?
            } else {
                require_dense_fits(self.masses.len(), 4.0, 0.0)?;
                if options.insists_on_gpu() || options.method == Method::Iterative {
                    let warning = "so large a share of the modes is found by the dense solver, on the CPU";
                    tracker.tell(Event::Warning(warning.into()));
                }
                let found = Solver::BUILT_IN.symmetric(&self.dynamical_matrix())?;
                (
                    found.0[self.masses.len() - 1],
                    Solved { found, solver: Solver::BUILT_IN.name(), backend: Backend::Cpu },
                )
            };
        let matrix = self.dynamical_matrix();
        values.truncate(count);
        vectors.truncate(values.len() * matrix.size());
        let weights: Vec<f64> = self.masses.iter().map(|mass| mass.sqrt().recip()).collect();
        let (participation, residuals) = (vectors.par_chunks_mut(matrix.size()).zip(&values))
            .map(|(vector, &value)| {
                let figures = (self.participation(vector), matrix.residual(value, vector) / largest);
                vector.iter_mut().zip(&weights).for_each(|(component, weight)| *component *= weight);
                figures
            })
            .unzip();
        let n_zero = values.iter().filter(|value| value.abs() <= ZERO * largest).count();
        let n_negative = values.iter().filter(|&&value| value < -ZERO * largest).count();
        let omega_squared = values.iter().map(|value| value * self.typical_frequency.powi(2)).collect();
        Ok(Modes { omega_squared, vectors, participation, residuals, n_zero, n_negative, solver, backend })
    }

    /// ω and the displacements of the mode with this place, from 1, among those above zero.
    pub(crate) fn positive_mode(
        &self,
        place: usize,
        options: &SolverOptions,
        watcher: &mut Watcher,
    ) -> Result<(f64, Vec<f64>)> {
        require!(place > 0, "modes count from 1, the lowest above zero");
        let size = self.masses.len();
        let mut count = place.saturating_add(self.backbone.space.dim);
        loop {
            let modes = self.lowest_modes(count.min(size), options, &mut *watcher)?;
            let index = (modes.n_zero + modes.n_negative).saturating_add(place - 1);
            if let Some(omega_squared) = modes.omega_squared.get(index) {
                return Ok((omega_squared.sqrt(), modes.vectors[index * size..][..size].to_vec()));
            }
            require!(
                count < size,
                format!("there are {} modes above zero, not {place}", size - modes.n_zero - modes.n_negative)
            );
            count *= 4;
        }
    }

    /// The eigenvalues and unit eigenvectors of H itself, as GranE saves them.
    pub(crate) fn hessian_eigenpairs(&self) -> Result<(Vec<f64>, Vec<f64>)> {
        Solver::BUILT_IN.symmetric(&self.hessian)
    }

    fn participation(&self, unit_vector: &[f64]) -> f64 {
        let shares =
            unit_vector.chunks(self.freedoms_per_grain()).map(|grain| grain.iter().map(|x| x * x).sum::<f64>());
        (self.grains.len() as f64 * shares.map(|share| share * share).sum::<f64>()).recip()
    }
}
