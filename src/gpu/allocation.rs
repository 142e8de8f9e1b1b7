//! Finds the card that a scheduler has allocated.
//!
//! Schedulers name it in the variables of CUDA, ROCm and oneAPI, which no graphics driver reads. An index counts the
//! maker's cards that the job can open, in the order of the PCI bus.

use super::Choice;
use crate::message::{Key, Message, message};

const NVIDIA: u32 = 0x10de;
const AMD: u32 = 0x1002;
const INTEL: u32 = 0x8086;
const VARIABLES: [(u32, &str); 5] = [
    (NVIDIA, "CUDA_VISIBLE_DEVICES"),
    (AMD, "ROCR_VISIBLE_DEVICES"),
    (AMD, "HIP_VISIBLE_DEVICES"),
    (AMD, "CUDA_VISIBLE_DEVICES"),
    (INTEL, "ZE_AFFINITY_MASK"),
];
/// How schedulers and users say that a job has no GPU.
const NONE: [&str; 3] = ["", "-1", "NoDevFiles"];
/// One of these is set in any job of Slurm, PBS, LSF or Grid Engine.
const JOB_VARIABLES: [&str; 4] = ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "SGE_TASK_ID"];

/// A hardware adapter.
#[derive(Clone, Debug)]
struct Card {
    index: usize,
    vendor: u32,
    api: wgpu::Backend,
    /// Empty if the driver does not tell.
    bus: String,
    uuid: Option<String>,
}

/// What a job that names no adapter may use.
#[derive(Debug, PartialEq)]
pub(crate) struct Allocation {
    /// The index of a hardware adapter.
    pub card: Option<usize>,
    /// Why that may not be what the scheduler meant.
    pub doubt: Option<Message>,
}

impl Allocation {
    pub fn of_this_process() -> Self {
        let card = |choice: Choice| {
            let wgpu::AdapterInfo { vendor, backend, device_pci_bus_id: bus, .. } = choice.adapter.get_info();
            Card { index: choice.index, vendor, api: backend, uuid: nvidia_uuid(&bus), bus }
        };
        let cards: Vec<Card> = Choice::all().filter(Choice::is_hardware).map(card).collect();
        Self::among(&cards, |name| std::env::var(name).ok())
    }

    /// The cards come most capable first.
    fn among(cards: &[Card], variable: impl Fn(&str) -> Option<String>) -> Self {
        let entry = |name: &str, place: usize| Some(variable(name)?.split(',').nth(place)?.trim().to_owned());
        let first_entry = |name: &'static str| {
            // ROCm's second variable counts among the cards that its first leaves.
            let within = entry("HIP_VISIBLE_DEVICES", 0).filter(|_| name == "ROCR_VISIBLE_DEVICES");
            let first = entry(name, 0)?;
            Some(match within {
                Some(place) => (name, place.parse().ok().and_then(|place| entry(name, place)).unwrap_or_default()),
                None => (name, first),
            })
        };
        let setting_of =
            |card: &Card| VARIABLES.iter().filter(|it| it.0 == card.vendor).find_map(|it| first_entry(it.1));
        if let Some((card, (name, entry))) = cards.iter().find_map(|card| Some((card, setting_of(card)?))) {
            let alike = cards.iter().filter(|other| (other.vendor, other.api) == (card.vendor, card.api));
            return Self::named(alike.collect(), name, &entry);
        }
        let named = VARIABLES.iter().filter_map(|it| first_entry(it.1)).find(|(_, entry)| !NONE.contains(&&**entry));
        let is_scheduled = JOB_VARIABLES.iter().any(|name| variable(name).is_some());
        let doubt = match named {
            Some((name, entry)) => Some(not_found(name, &entry).into()),
            None if is_scheduled && !cards.is_empty() => Some(message!(
                "the scheduler names no GPU for this job, so the one that it takes may be another job's; ask for \
                     one, as with --gres=gpu:1, or use ",
                Key("backend").set_to("cpu")
            )),
            None => None,
        };
        Self { card: cards.first().map(|card| card.index), doubt }
    }

    /// Among the cards of one maker, of which there is at least one.
    fn named(mut cards: Vec<&Card>, name: &str, entry: &str) -> Self {
        if NONE.contains(&entry) {
            let doubt = format!("{name} leaves this job no GPU; ask the scheduler for one, or unset it");
            return Self { card: None, doubt: Some(doubt.into()) };
        }
        let found = if entry.starts_with("MIG-") {
            // A slice has no graphics driver.
            Some(None)
        } else if let Ok(place) = entry.parse::<usize>() {
            cards.sort_by_key(|card| &card.bus);
            // Vulkan lists a card once for each of its drivers.
            cards.dedup_by(|second, first| !first.bus.is_empty() && first.bus == second.bus);
            let has_order = cards.len() == 1 || cards.iter().all(|card| !card.bus.is_empty());
            has_order.then(|| cards.get(place))
        } else {
            let is_named = |card: &&&Card| card.uuid.as_ref().is_some_and(|uuid| uuid.starts_with(entry));
            cards.iter().all(|card| card.uuid.is_some()).then(|| cards.iter().find(is_named))
        };
        match found {
            Some(Some(card)) => Self { card: Some(card.index), doubt: None },
            Some(None) => Self { card: None, doubt: Some(not_found(name, entry).into()) },
            None => {
                let doubt = message!(
                    "cannot tell which adapter {name}={entry} means, and takes the first; set ",
                    Key("adapter")
                );
                Self { card: Some(cards[0].index), doubt: Some(doubt) }
            }
        }
    }
}

fn not_found(name: &str, entry: &str) -> String {
    format!(
        "{name} allocates the GPU {entry}, but it is not among the adapters; it needs a Vulkan driver, which a MIG slice lacks"
    )
}

/// As NVIDIA's driver on Linux tells it.
fn nvidia_uuid(bus: &str) -> Option<String> {
    let information = std::fs::read_to_string(format!("/proc/driver/nvidia/gpus/{bus}/information")).ok()?;
    let uuid = information.lines().find_map(|line| line.strip_prefix("GPU UUID:"))?.trim();
    // Until the card is first used, it is all question marks.
    (!uuid.contains('?')).then(|| uuid.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_takes_its_own_card_or_says_why_not() {
        let card = |index, vendor, bus: &str, uuid: &str| Card {
            index,
            vendor,
            api: wgpu::Backend::Vulkan,
            bus: bus.into(),
            uuid: (!uuid.is_empty()).then(|| uuid.into()),
        };
        let node = [
            card(0, NVIDIA, "0000:c1:00.0", "GPU-cc33"),
            card(1, NVIDIA, "0000:01:00.0", "GPU-aa11"),
            card(2, NVIDIA, "0000:41:00.0", "GPU-bb22"),
            Card { api: wgpu::Backend::Dx12, ..card(3, NVIDIA, "0000:01:00.0", "") },
            card(4, INTEL, "0000:00:02.0", ""),
        ];
        let twice = [0, 1, 2, 3].map(|index| card(index, AMD, ["0000:01:00.0", "0000:02:00.0"][index % 2], ""));
        let silent = [card(0, AMD, "", ""), card(1, AMD, "", "")];
        for (cards, setting, expected, words) in [
            (&node[..], "HOME=/", Some(0), ""),
            (&node, "CUDA_VISIBLE_DEVICES=0", Some(1), ""),
            (&node, "CUDA_VISIBLE_DEVICES=1,2", Some(2), ""),
            (&node, "CUDA_VISIBLE_DEVICES=GPU-bb", Some(2), ""),
            (&node[2..3], "CUDA_VISIBLE_DEVICES=0", Some(2), ""),
            (&node, "CUDA_VISIBLE_DEVICES=3", None, "not among"),
            (&node, "CUDA_VISIBLE_DEVICES=GPU-dd44", None, "not among"),
            (&node, "CUDA_VISIBLE_DEVICES=MIG-aa11", None, "not among"),
            (&node, "CUDA_VISIBLE_DEVICES=", None, "no GPU"),
            (&node, "SLURM_JOB_ID=7", Some(0), "another job's"),
            (&twice, "ROCR_VISIBLE_DEVICES=1", Some(1), ""),
            (&twice, "ROCR_VISIBLE_DEVICES=0,1 HIP_VISIBLE_DEVICES=1", Some(1), ""),
            (&twice, "ROCR_VISIBLE_DEVICES=1 HIP_VISIBLE_DEVICES=0", Some(1), ""),
            (&silent, "ROCR_VISIBLE_DEVICES=1", Some(0), "cannot tell"),
            (&silent[..1], "ROCR_VISIBLE_DEVICES=0", Some(0), ""),
            (&[], "CUDA_VISIBLE_DEVICES=0", None, "not among"),
            (&[], "CUDA_VISIBLE_DEVICES=NoDevFiles", None, ""),
            (&[], "SLURM_JOB_ID=7", None, ""),
        ] {
            let value_of =
                |name: &str| setting.split(' ').find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.into()));
            let Allocation { card, doubt } = Allocation::among(cards, value_of);
            let doubt = doubt.unwrap_or_default();
            assert!(card == expected && doubt.contains(words) && doubt.is_empty() == words.is_empty(), "{setting}");
        }
    }
}
