//! The cost per grain of `analyze` and `clean` at 1e6 grains over that at 1e5: `cargo bench --bench scaling`.

use std::hint::black_box;
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::time::Instant;

use grainpack::{CleanOptions, Config, Law, Model, Packing, Record, Space, analyze, clean_rats, jam, tile};
use rand::SeedableRng;
use rand::seq::SliceRandom;

const TARGET: f64 = 1.5;
const PAIRS: usize = 7;

/// A jammed packing, tiled. `pack` leaves grains in no spatial order, which is the hard case for the caches.
fn jammed(source: &Record, copies: [usize; 2]) -> grainpack::Result<Record> {
    let tiled = tile(source, &copies)?.packing;
    let mut grains: Vec<([f64; 3], f64)> =
        tiled.positions().iter().copied().zip(tiled.radii().iter().copied()).collect();
    grains.shuffle(&mut rand_chacha::ChaCha8Rng::seed_from_u64(1));
    let (positions, radii): (Vec<_>, Vec<_>) = grains.into_iter().unzip();
    Ok(Packing::new(*tiled.space(), &positions, &radii, *tiled.model())?.into())
}

/// An open strip of triangles, which unravels one grain from each end in each pass.
fn cascade(grains: usize) -> grainpack::Result<Record> {
    let positions: Vec<[f64; 3]> =
        (0..grains).map(|grain| [0.49 * grain as f64, 0.85 * (grain % 2) as f64, 0.0]).collect();
    let space = Space::periodic(&[0.49 * grains as f64 + 5.0, 5.0])?;
    Ok(Packing::new(space, &positions, &vec![0.5; grains], Model::new(Law::Hooke, 1.0))?.into())
}

fn main() -> grainpack::Result<ExitCode> {
    let mut config = Config::default();
    (config.n, config.pressure) = (1000, Some(1e-3));
    let source = jam(&config, |_| ControlFlow::Continue(()))?.record;
    let cases = [
        ("jammed", [jammed(&source, [10, 10])?, jammed(&source, [40, 25])?]),
        ("cascade", [cascade(100_000)?, cascade(1_000_000)?]),
    ];
    let mut met = true;
    for (case, records) in &cases {
        let passes = clean_rats(&records[1].packing, &CleanOptions::default())?.removed_per_pass.len();
        for job in ["analyze", "clean"] {
            let nanoseconds_per_grain = |record: &Record| {
                let started = Instant::now();
                let done = match job {
                    "analyze" => black_box(analyze(record)).is_ok(),
                    _ => black_box(clean_rats(&record.packing, &CleanOptions::default())).is_ok(),
                };
                assert!(done);
                started.elapsed().as_secs_f64() * 1e9 / record.packing.len() as f64
            };
            let mut pairs: Vec<[f64; 2]> = (0..PAIRS).map(|_| records.each_ref().map(nanoseconds_per_grain)).collect();
            pairs.sort_by(|a, b| (a[1] / a[0]).total_cmp(&(b[1] / b[0])));
            let [small, large] = pairs[PAIRS / 2];
            println!(
                "{job:8}{case:8} {passes:6} passes  {small:4.0} ns at 1e5  {large:4.0} ns at 1e6  ratio {:.2}",
                large / small
            );
            met &= large / small <= TARGET;
        }
    }
    Ok(if met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
