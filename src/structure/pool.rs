//! One quantity over many packings, of which only a few are in memory at a time.

use std::borrow::Borrow;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::measurement::Measurement;
use super::spectrum::Spectrum;
use super::{MeasureOptions, Quantity};
use crate::error::{Error, Result, bad_input};
use crate::event::Event;
use crate::model::record::Record;
use crate::support::memory;
use crate::support::threads::side_by_side;
use crate::support::tracker::{Tracker, tracked};

/// Packings below this size run side by side, since one alone would leave cores idle.
const FEW_GRAINS: usize = 10_000;

/// What [`pool`] finds.
#[derive(Debug)]
#[non_exhaustive]
pub struct Pooled {
    /// A curve has the means over the samples, and their standard errors in columns that end in `_error`. A table of
    /// grains has the rows of all, and their `sample`. The figures are means with errors too.
    pub measurement: Measurement,
    /// The figures of each sample, or why it was left out.
    pub samples: Vec<Result<Vec<(String, f64)>>>,
}

/// The samples that have come through a pass, each with its number, and the errors of the others.
struct Passed<T> {
    good: Vec<(usize, T)>,
    failed: Vec<(usize, Error)>,
}

fn pass<R: Borrow<Record>, T: Send>(
    samples: &[usize],
    load: &(impl Fn(usize) -> Result<R> + Sync),
    tracker: &Tracker,
    job: impl Fn(&Record, &Tracker) -> Result<T> + Sync,
) -> Result<Passed<T>> {
    let ended = AtomicUsize::new(0);
    // `None` leaves a large packing for later, when it has all threads and all memory.
    let if_small = |place: usize| {
        let record = match tracker.check(0).and_then(|()| load(samples[place])) {
            Ok(record) => Some(record).filter(|record| record.borrow().packing.len() < FEW_GRAINS)?,
            Err(error) => return Some(Err(error)),
        };
        let outcome = job(record.borrow(), &tracker.silent());
        let share = (ended.fetch_add(1, Ordering::Relaxed) + 1) as f64 / samples.len() as f64;
        Some(tracker.report(share, 0).and(outcome))
    };
    let mut passed = Passed { good: Vec::new(), failed: Vec::new() };
    for (&sample, outcome) in
        samples.iter().zip(side_by_side(samples.len(), Some(rayon::current_num_threads()), if_small)?)
    {
        tracker.check(0)?;
        let alone = || job(load(sample)?.borrow(), &tracker.part(ended.fetch_add(1, Ordering::Relaxed), samples.len()));
        match outcome.unwrap_or_else(alone) {
            Ok(found) => passed.good.push((sample, found)),
            Err(error) => passed.failed.push((sample, error)),
        }
    }
    if passed.good.is_empty() {
        return Err(passed
            .failed
            .into_iter()
            .next()
            .map_or_else(|| bad_input!("there are no packings to pool"), |first| first.1));
    }
    Ok(passed)
}

/// [Measures](crate::measure) so many samples on common bins. `load` gives each by its number, several times.
///
/// A sample that fails is left out. The call fails only if all do.
///
/// ```
/// use grainpack::Quantity;
/// let go_on = |_| std::ops::ControlFlow::Continue(());
/// let mut config = grainpack::Config::default();
/// let mut records = Vec::new();
/// for seed in 1..=3 {
///     config.seed = seed;
///     records.push(grainpack::jam(&config, go_on)?.record);
/// }
/// let gaps = grainpack::pool(3, |sample| Ok(&records[sample]), Quantity::Gaps, &Default::default(), go_on)?;
/// assert!(gaps.measurement.column("density_error").is_some());
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn pool<R: Borrow<Record>>(
    samples: usize,
    load: impl Fn(usize) -> Result<R> + Sync,
    quantity: Quantity,
    options: &MeasureOptions,
    mut watcher: impl FnMut(Event) -> ControlFlow<()>,
) -> Result<Pooled> {
    options.check()?;
    let all: Vec<usize> = (0..samples).collect();
    let Passed { good, failed } = tracked(quantity.task(), None, &mut watcher, |tracker| {
        if quantity == Quantity::ModeDistribution {
            let Passed { good, failed } =
                pass(&all, &load, tracker, |record, tracker| Spectrum::of(record, options, tracker))?;
            return Ok(Passed { good: Spectrum::on_common_bins(&good, options)?, failed });
        }
        let survey = |record: &Record, _: &Tracker| Ok((quantity.span(record, options)?, record.packing.len()));
        let surveyed = pass(&all, &load, &tracker.silent(), survey)?;
        let spans = surveyed.good.iter().map(|(_, (span, _))| *span);
        let span = spans.reduce(|own, other| quantity.joined(own, other)).unwrap_or_default();
        if quantity.is_per_grain() {
            let rows: usize = surveyed.good.iter().map(|(_, (_, grains))| grains).sum();
            memory::require(100.0 * rows as f64, &format!("a table of {rows} grains"), |share| {
                format!("pool {:.0} packings at a time", (share * samples as f64).floor()).into()
            })?;
        }
        let left: Vec<usize> = surveyed.good.iter().map(|sample| sample.0).collect();
        let mut passed = pass(&left, &load, tracker, |record, tracker| quantity.over(span, record, options, tracker))?;
        passed.failed.extend(surveyed.failed);
        Ok(passed)
    })?;
    let measurement = Measurement::pooled(&good).without_empty_bins();
    let mut samples: Vec<_> = all.iter().map(|_| Ok(Vec::new())).collect();
    good.into_iter().for_each(|(sample, own)| samples[sample] = Ok(own.figures));
    failed.into_iter().for_each(|(sample, error)| samples[sample] = Err(error));
    Ok(Pooled { measurement, samples })
}
