//! A counting sort.

use rayon::prelude::*;

/// Fewer are not worth a hand-over to another thread.
const PLACES_PER_TASK: usize = 8192;
/// The places that a task reads or skips together.
const RUN: usize = 256;

/// Items grouped by a small integer key, keeping their order within each group.
pub(crate) struct Groups<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> Groups<T> {
    pub fn new(keys: usize, keyed: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0u32; keys + 2];
        keyed.clone().for_each(|(key, _)| starts[key + 2] += 1);
        for key in 2..starts.len() {
            starts[key] += starts[key - 1];
        }
        let mut items = vec![T::default(); starts[keys + 1] as usize];
        keyed.for_each(|(key, item)| {
            items[starts[key + 1] as usize] = item;
            starts[key + 1] += 1;
        });
        starts.pop();
        Self { starts, items }
    }

    pub fn range(&self, key: usize) -> std::ops::Range<usize> {
        self.starts[key] as usize..self.starts[key + 1] as usize
    }

    pub fn get(&self, key: usize) -> &[T] {
        &self.items[self.range(key)]
    }

    pub fn into_items(self) -> Vec<T> {
        self.items
    }

    /// Where each group starts, with the end of the last, and the items.
    pub fn into_parts(self) -> (Vec<u32>, Vec<T>) {
        (self.starts, self.items)
    }
}

impl Groups<u32> {
    /// The places in `keys_of`, grouped by their keys, on all threads. It is fastest where neighbours have like keys.
    pub fn of_places(keys: usize, keys_of: &[u32]) -> Self {
        let tasks = rayon::current_num_threads().min(keys_of.len() / PLACES_PER_TASK);
        if tasks < 2 {
            return Self::new(keys, keys_of.iter().map(|&key| key as usize).zip(0..));
        }
        let span_of =
            |run: &[u32]| run.iter().fold([u32::MAX, 0], |[least, most], &key| [least.min(key), most.max(key)]);
        let spans: Vec<[u32; 2]> = keys_of.par_chunks(RUN).map(span_of).collect();
        let keys_per_task = keys.div_ceil(tasks);
        // Each task takes a range of keys, and reads only the runs that reach into it.
        let of_range = |first: usize| {
            let own = first..keys.min(first + keys_per_task);
            let runs = keys_of.chunks(RUN).zip((0u32..).step_by(RUN)).zip(&spans);
            let reaching = runs.filter(|(_, [least, most])| (*least as usize) < own.end && *most as usize >= own.start);
            let keyed = reaching.flat_map(|((run, place), _)| run.iter().map(|&key| key as usize).zip(place..));
            Self::new(own.len(), keyed.filter(|(key, _)| own.contains(key)).map(|(key, place)| (key - first, place)))
        };
        let parts: Vec<Self> = (0..keys).into_par_iter().step_by(keys_per_task).map(of_range).collect();
        let mut starts = Vec::with_capacity(keys + 1);
        let mut items = Vec::with_capacity(keys_of.len());
        for part in parts {
            let earlier = items.len() as u32;
            let own_starts = part.starts[..part.starts.len() - 1].par_iter().with_min_len(PLACES_PER_TASK);
            starts.par_extend(own_starts.map(|start| earlier + start));
            items.par_extend(part.items.par_iter().with_min_len(PLACES_PER_TASK));
        }
        starts.push(items.len() as u32);
        Self { starts, items }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_sort_as_one_does() {
        let keys_of: Vec<u32> =
            (0..100_000u32).map(|place| (place / 3 + place.wrapping_mul(7919) % 900) % 30_011).collect();
        let mut expected: Vec<u32> = (0..100_000).collect();
        expected.sort_by_key(|&place| keys_of[place as usize]);
        for threads in [1, 2, 7] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let groups = pool.install(|| Groups::of_places(30_020, &keys_of));
            assert!(
                (0..30_020).all(|key| groups.get(key).iter().all(|&place| keys_of[place as usize] as usize == key))
            );
            assert_eq!(groups.range(30_019).end, 100_000);
            assert_eq!(groups.into_items(), expected);
        }
    }
}
