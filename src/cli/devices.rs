//! `grainpack devices`.

use super::report::Report;

pub fn run() -> Report {
    let adapters = grainpack::adapters();
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let mut text: String = (adapters.iter())
        .map(|adapter| {
            format!(
                "{}: {} ({}, {}, {}); buffers for {} discs or {} spheres\n",
                adapter.index,
                adapter.name,
                adapter.kind,
                adapter.api,
                adapter.driver,
                adapter.most_grains_2d,
                adapter.most_grains_3d
            )
        })
        .collect();
    if adapters.is_empty() {
        text += "No GPU adapter was found.\n";
    }
    text += &format!("The CPU engine has {threads} threads.\n");
    Report::default().with("adapters", adapters).with("cpu_threads", threads).worded(text)
}
