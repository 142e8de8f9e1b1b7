//! The kernels of each engine, per grain: `cargo bench --bench kernels [-- FILTER]`.

use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use grainpack::Backend;
use grainpack::internal::{Kernel, Rig, workload};

const GRAINS: usize = 20_000;
const STEPS: u32 = 100;

type Work = fn(&mut Rig) -> grainpack::Result<()>;

fn kernels(criterion: &mut Criterion) {
    let kinds: [(&str, u32, Work); 3] = [
        ("verlet", STEPS, |rig| rig.advance(Kernel::Verlet, STEPS)),
        ("minimiser", STEPS, |rig| rig.advance(Kernel::Minimiser, STEPS)),
        ("rebuild", 1, Rig::rebuild),
    ];
    for (dim, friction) in [(2, false), (3, false), (2, true), (3, true)] {
        let packing = workload(dim, GRAINS, friction).expect("the workload jams");
        for backend in [Backend::Cpu, Backend::Gpu] {
            let mut group =
                criterion.benchmark_group(format!("{backend}/{dim}D{}", if friction { "-friction" } else { "" }));
            group.sample_size(10).sampling_mode(SamplingMode::Flat);
            let mut rig = None;
            for (name, passes, work) in kinds.into_iter().filter(|kind| !(friction && kind.0 == "minimiser")) {
                group.throughput(Throughput::Elements(GRAINS as u64 * u64::from(passes))).bench_function(
                    name,
                    |bencher| {
                        let rig = rig
                            .get_or_insert_with(|| Rig::new(&packing, backend, None, None).expect("the engine opens"));
                        bencher.iter_custom(|rounds| {
                            (0..rounds).map(|_| timed(rig, work).expect("the kernel runs")).sum()
                        });
                    },
                );
            }
        }
    }
}

/// From the same state every time.
fn timed(rig: &mut Rig, work: Work) -> grainpack::Result<Duration> {
    rig.reset().and_then(|()| rig.advance(Kernel::Verlet, 0))?;
    let started = Instant::now();
    work(rig).map(|()| started.elapsed())
}

criterion_group!(benches, kernels);
criterion_main!(benches);
