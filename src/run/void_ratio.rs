//! Prepares a frictional sample at a given void ratio and stress, by a search for the friction during compaction.
//!
//! Grains that have locked at a lower friction are balanced at their own too, since every contact then has room to
//! spare.

use std::path::{Path, PathBuf};

use super::pack::{jam, pack};
use super::packed::Packed;
use crate::config::{Config, Setup};
use crate::error::{Error, Result, problem, require};
use crate::event::{Event, Watcher, notify, warn};
use crate::io::load::save;
use crate::message::{Key, Message, message};
use crate::model::makeup::Makeup;
use crate::model::packing::Packing;
use crate::model::record::{Origin, Record};
use crate::protocol::{Certified, Finding, Goal};
use crate::support::number::printf_g;

/// The result's void ratio is this close to the one asked for.
const VOID_RATIO_BAND: f64 = 0.005;
/// The void ratio is about linear in μ/(μ + this), which is called the roughness.
const HALF_ROUGH: f64 = 0.3;
/// The search gives up after so many.
const MOST_COMPACTIONS: u32 = 100;

fn void_ratio_of(packed: &Packed) -> f64 {
    packed.summary.packing_fraction.recip() - 1.0
}

struct Search<'a> {
    config: &'a Config,
    wanted: f64,
    /// Where the compactions are kept until the result is saved, so that a run that stops repeats none.
    folder: Option<PathBuf>,
    steps: u64,
    resumed_steps: u64,
    warnings: Vec<Message>,
}

/// Saves the result at `path`, if there is one. The caller holds the lock on it.
pub(super) fn prepare(setup: Setup, wanted: f64, path: Option<&Path>, watcher: &mut Watcher) -> Result<Packed> {
    let config = &setup.config;
    let folder = path.map(|path| path.with_added_extension("compactions"));
    let mut search = Search { config, wanted, folder, steps: 0, resumed_steps: 0, warnings: Vec::new() };
    let outcome = search.find(watcher).and_then(|(friction, compacted)| {
        let makeup = Makeup { materials: config.grain_materials(), ..Makeup::default() };
        let packing = Packing { model: config.model(), makeup, ..compacted.record.packing };
        let Finding::Reached(certified) = setup.spec.balance.certify(packing)? else {
            let reason = problem!("the compacted grains do not balance at their own friction", "try another seed");
            return Err(Error::NotConverged { steps: search.steps, reason });
        };
        let Certified { record, summary } = *certified;
        let Search { steps, .. } = &search;
        let origin = Origin {
            config: config.portable(compacted.backend).to_ron()?,
            backend: compacted.backend.to_string(),
            steps: *steps,
            compaction_friction: Some(friction),
        };
        let record = Record { origin, ..record }.with_traits(config.traits());
        path.map_or(Ok(Vec::new()), |path| save(path, &record))?.into_iter().for_each(|loss| warn(watcher, loss));
        let packed = Packed::unsaved(record, summary, compacted.backend, *steps);
        Ok(Packed {
            file: path.map(Path::to_owned),
            adapter: compacted.adapter,
            resumed_from_step: search.resumed_steps,
            ..packed
        })
    });
    if let (Ok(_) | Err(Error::Input(_) | Error::Memory(_)), Some(folder)) =
        (&outcome, search.folder.filter(|folder| folder.is_dir()))
    {
        std::fs::remove_dir_all(&folder).map_err(Error::io("remove", &folder))?;
    }
    outcome
}

impl Search<'_> {
    /// Each compaction scatters about the trend, as if from a seed of its own, so no bracket holds. This is Robbins and
    /// Monro's search: its moves along the trend get shorter each time that it has crossed the aim.
    fn find(&mut self, watcher: &mut Watcher) -> Result<(f64, Packed)> {
        let own = self.config.highest_friction();
        let wanted = self.wanted;
        let miss_of = |packed: &Packed| void_ratio_of(packed) - wanted;
        let mut reach = Vec::new();
        for friction in [0.0, own] {
            let packed = self.compact(friction, watcher)?;
            if miss_of(&packed).abs() <= VOID_RATIO_BAND {
                return Ok((friction, packed));
            }
            reach.push(void_ratio_of(&packed));
        }
        let densest = reach[0].min(reach[1]);
        let loosest = reach[0].max(reach[1]);
        require!(
            (densest..loosest).contains(&wanted),
            "a void ratio of {wanted:?} is out of reach: at this stress these grains pack from {densest:.3} to \
             {loosest:.3}",
            message!("give a ", Key("void_ratio"), " in that range, or for a looser sample a higher ", Key("friction"))
        );
        let roughest = own / (own + HALF_ROUGH);
        let slope = (reach[1] - reach[0]) / roughest;
        let mut roughness = (wanted - reach[0]) / slope;
        let mut last_miss = 0.0;
        let mut crossings = 0.0;
        for _ in 2..MOST_COMPACTIONS {
            let friction = HALF_ROUGH * roughness / (1.0 - roughness);
            let packed = self.compact(friction, watcher)?;
            let miss = miss_of(&packed);
            if miss.abs() <= VOID_RATIO_BAND {
                return Ok((friction, packed));
            }
            crossings += f64::from(miss * std::mem::replace(&mut last_miss, miss) < 0.0);
            // At most halfway to an end, so that no friction comes twice.
            roughness =
                (roughness - miss / (slope * (1.0 + crossings))).clamp(roughness / 2.0, (roughness + roughest) / 2.0);
        }
        let reason = problem!(
            "none of {MOST_COMPACTIONS} compactions came within {VOID_RATIO_BAND} of the void ratio, as so few \
             grains scatter widely",
            "use more grains or another seed"
        );
        Err(Error::NotConverged { steps: self.steps, reason })
    }

    fn compact(&mut self, friction: f64, watcher: &mut Watcher) -> Result<Packed> {
        let mut trial = self.config.compaction(friction);
        let warnings = &mut self.warnings;
        let each_warning_once: &mut Watcher = &mut |event: Event| match &event {
            Event::Warning(text) if warnings.contains(text) => std::ops::ControlFlow::Continue(()),
            Event::Warning(text) => {
                warnings.push(text.clone());
                watcher(event)
            }
            _ => watcher(event),
        };
        let packed = match &self.folder {
            Some(folder) => {
                let settings = Config { tol: trial.tol, ..trial.identity() }.to_ron()?;
                trial.out = folder.join(format!("{:08x}", crc32fast::hash(settings.as_bytes())));
                pack(&trial, each_warning_once)
            }
            None => jam(&trial, each_warning_once),
        }?;
        self.steps += packed.record.origin.steps;
        self.resumed_steps += if packed.skipped { packed.record.origin.steps } else { packed.resumed_from_step };
        notify(
            watcher,
            format!("a friction of {} gives a void ratio of {:.4}", printf_g(friction, 4), void_ratio_of(&packed)),
        );
        Ok(packed)
    }
}
