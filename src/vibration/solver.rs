//! Chooses between a factor of H and products with it, and where the products run.

use super::Vibrations;
use crate::error::{Error, Result, require};
use crate::event::Event;
use crate::gpu::{Allocation, Backend, Choice, DRIVER_BYTES, DRIVER_MAPPING, Placement, takeover_warning};
use crate::linear::SparseMatrix;
use crate::linear::recurrence::Processor;
use crate::message::{Key, message};
use crate::model::order::spatial_order;
use crate::support::memory;
use crate::support::tracker::Tracker;

/// A card is taken to multiply this many times as fast as the CPU, which errs towards the factor.
const CARD_SPEED: f64 = 5.0;
/// Stands in for z − 2d where that says nothing of the softest modes, or is smaller.
const LEAST_EXCESS: f64 = 0.02;

/// How equations in H are solved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// The one that should be quicker for the size, shape and coordination; the other if it does not fit or converge.
    #[default]
    Auto,
    /// A sparse Cholesky factor, on the CPU. In 3D its memory grows as N^4/3 or faster.
    Direct,
    /// Products with H, on the CPU or the GPU, in memory proportional to the contacts.
    Iterative,
}

crate::support::names::named!(Method, "method", Auto = "auto", Direct = "direct", Iterative = "iterative");

/// How and where modes, moduli and the density of states are found. The tolerances are the same for every choice.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SolverOptions {
    /// `Auto`. It is `Iterative` if the GPU is asked for.
    pub method: Method,
    /// Where the products with H run: `Auto`.
    pub backend: Backend,
    /// The GPU, by its index or part of its name.
    pub adapter: Option<String>,
    /// CPU threads: all cores.
    pub threads: Option<usize>,
}

impl SolverOptions {
    pub(super) fn insists_on_gpu(&self) -> bool {
        self.backend.insists_on_gpu(self.adapter.as_deref())
    }

    fn processor(&self, grains: usize, tracker: &Tracker) -> Result<Processor> {
        let on_cpu = |_| message!("use ", Key("backend").set_to("cpu"));
        let driver_fits = || memory::require_mapping(DRIVER_BYTES, DRIVER_MAPPING, "a GPU's driver", on_cpu);
        let mut warnings = Vec::new();
        let adapter = self.adapter.as_deref();
        let placement = self.backend.place(adapter, grains, driver_fits, Allocation::of_this_process, &mut warnings)?;
        warnings.into_iter().for_each(|warning| tracker.tell(Event::Warning(warning)));
        match placement {
            Placement::Cpu(_) => Ok(Processor::Cpu),
            Placement::Gpu(card) => Choice::of(card.as_deref()).map(Processor::Gpu),
        }
    }

    /// Runs the work where it belongs, and says where that was.
    pub(super) fn multiply<T>(
        &self,
        grains: usize,
        tracker: &Tracker,
        work: impl Fn(Processor) -> Result<T>,
    ) -> Result<(T, Backend)> {
        self.multiply_on(self.processor(grains, tracker)?, tracker, work)
    }

    fn multiply_on<T>(
        &self,
        processor: Processor,
        tracker: &Tracker,
        work: impl Fn(Processor) -> Result<T>,
    ) -> Result<(T, Backend)> {
        if let Processor::Gpu(_) = processor {
            match work(processor) {
                Err(failure @ (Error::Device(_) | Error::Memory(_))) if !self.insists_on_gpu() => {
                    tracker.tell(Event::Warning(takeover_warning(&failure)));
                }
                outcome => return outcome.map(|found| (found, Backend::Gpu)),
            }
        }
        work(Processor::Cpu).map(|found| (found, Backend::Cpu))
    }
}

/// What a solver found, and which one it was.
pub(super) struct Solved<T> {
    pub found: T,
    pub solver: &'static str,
    pub backend: Backend,
}

/// The dynamical matrix with neighbours in space close together, so that products find them in the cache.
pub(super) struct Sorted {
    pub matrix: SparseMatrix,
    /// The freedoms of a grain.
    pub width: usize,
    pub largest: f64,
    order: Vec<u32>,
}

impl Sorted {
    /// The row of H that stands at this one.
    pub fn source_row(&self, row: usize) -> usize {
        self.order[row / self.width] as usize * self.width + row % self.width
    }
}

impl Vibrations {
    pub(super) fn sorted(&self) -> Result<Sorted> {
        let bytes = 16.0 * self.hessian.values().len() as f64 + 64.0 * self.masses.len() as f64;
        memory::require(bytes, "the dynamical matrix", |_| "use fewer grains".into())?;
        let order = spatial_order(&self.backbone);
        let width = self.freedoms_per_grain();
        let of_grain = |&grain: &u32| &self.masses[grain as usize * width..][..width];
        let masses: Vec<f64> = order.iter().flat_map(of_grain).copied().collect();
        let matrix = self.hessian.reordered(&order, width).mass_weighted(&masses, self.typical_frequency.powi(2));
        Ok(Sorted { largest: matrix.largest_eigenvalue(), matrix, width, order })
    }

    /// The work of a factor over that of an iteration, but for a constant. A factor's lies in the separators across the
    /// box. An iteration's is a product for each 1/ω of the lowest mode, whether that is a soft mode or a sound wave.
    fn factor_over_iteration(&self) -> f64 {
        let grains = self.grains.len() as f64;
        let space = &self.backbone.space;
        let spacing = (space.volume() / grains).powf((space.dim as f64).recip());
        let mut sides: Vec<f64> = space.sides().iter().map(|side| side / spacing).collect();
        sides.sort_by(|first, second| second.total_cmp(first));
        let separator = self.freedoms_per_grain() as f64 * grains / sides[0];
        let isostatic = if self.backbone.model.friction.is_some() { self.coordination } else { 2.0 * space.dim as f64 };
        let excess = (self.coordination - isostatic).max(LEAST_EXCESS);
        let products = (10.0 / excess).hypot(sides[0] / excess.sqrt());
        sides[0] / sides[1] * separator.powi(3) / (products * self.hessian.values().len() as f64)
    }

    /// `crossover` is the [`factor_over_iteration`](Self::factor_over_iteration) at which both take as long.
    pub(super) fn solve_by_either<T>(
        &self,
        options: &SolverOptions,
        crossover: f64,
        tracker: &Tracker,
        direct: impl Fn() -> Result<T>,
        iterative: impl Fn(Processor) -> Result<T>,
    ) -> Result<Solved<T>> {
        let direct = || direct().map(|found| Solved { found, solver: "sparse", backend: Backend::Cpu });
        if options.method == Method::Direct {
            require!(
                !options.insists_on_gpu(),
                "the direct solver runs on the CPU",
                message!("use ", Key("method").set_to("iterative"), " on a GPU")
            );
            return direct();
        }
        let is_free = options.method == Method::Auto && !options.insists_on_gpu();
        let advantage = self.factor_over_iteration() / crossover;
        // No driver is started for a job that even a card would not speed up.
        let first = (!is_free || advantage * CARD_SPEED > 1.0).then(|| options.processor(self.grains.len(), tracker));
        let first = first.transpose()?.filter(|it| !is_free || advantage > 1.0 || matches!(it, Processor::Gpu(_)));
        let iterative = |processor| {
            let (found, backend) = options.multiply_on(processor, tracker, &iterative)?;
            Ok(Solved { found, solver: "iterative", backend })
        };
        match first.map(iterative) {
            Some(Err(failure @ Error::NotConverged { .. })) if is_free => {
                tracker
                    .tell(Event::Notice("the iterative solver has not converged, so the direct one is tried".into()));
                direct().map_err(|second| if matches!(second, Error::Memory(_)) { failure } else { second })
            }
            Some(outcome) => outcome,
            None => match direct() {
                Err(Error::Memory(_)) => iterative(options.processor(self.grains.len(), tracker)?),
                // Modes within rounding of zero can defeat the factor's refinement, and do not trouble the iteration.
                Err(failure @ Error::NotConverged { .. }) => iterative(options.processor(self.grains.len(), tracker)?)
                    .map_err(|second| match second {
                        Error::Cancelled { .. } => second,
                        _ => failure,
                    }),
                outcome => outcome,
            },
        }
    }
}
