//! The cost per grain of `analyze` and `clean` at 1e6 grains over that at 1e5: `cargo bench --bench scaling`.
//!
//! The target is on the commands. The library's calls are shown too: repeated in memory, their small case stays in the
//! last-level cache and their large one does not.

use std::hint::black_box;
use std::ops::ControlFlow;
use std::process::{Command, ExitCode};
use std::time::Instant;

use grainpack::{CleanOptions, Config, Law, Model, Packing, Record, Space, analyze, clean_rats, jam, save, tile};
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
    config.n = Some(1000);
    config.pressure = Some(1e-3);
    let source = jam(&config, |_| ControlFlow::Continue(()))?.record;
    let cases = [
        ("jammed", [jammed(&source, [10, 10])?, jammed(&source, [40, 25])?]),
        ("cascade", [cascade(100_000)?, cascade(1_000_000)?]),
    ];
    let folder = tempfile::tempdir().expect("a scratch folder");
    let files = ["small.npz", "large.npz"].map(|name| folder.path().join(name));
    let mut met = true;
    for (case, records) in &cases {
        files.iter().zip(records).try_for_each(|(file, record)| save(file, record).map(drop))?;
        let clean = |size: usize| black_box(clean_rats(&records[size].packing, &CleanOptions::default()));
        println!("{case}, {} passes of cleaning", clean(1)?.removed_per_pass.len());
        for job in ["analyze", "clean"] {
            let command =
                |size: usize| Command::new(env!("CARGO_BIN_EXE_grainpack")).arg(job).arg(&files[size]).output();
            met &= ratio(&format!("grainpack {job}"), |size| command(size).is_ok_and(|done| done.status.success()))
                <= TARGET;
        }
        ratio("analyze()", |size| black_box(analyze(&records[size])).is_ok());
        ratio("clean_rats()", |size| clean(size).is_ok());
    }
    Ok(if met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Prints and returns the median over alternating pairs. `job` takes 0 for the small case and 1 for the large.
fn ratio(name: &str, job: impl Fn(usize) -> bool) -> f64 {
    let nanoseconds_per_grain = |size: usize| {
        let started = Instant::now();
        assert!(job(size), "{name} failed");
        started.elapsed().as_secs_f64() * 1e9 / [1e5, 1e6][size]
    };
    let mut pairs: Vec<[f64; 2]> = (0..PAIRS).map(|_| [0, 1].map(nanoseconds_per_grain)).collect();
    pairs.sort_by(|a, b| (a[1] / a[0]).total_cmp(&(b[1] / b[0])));
    let [small, large] = pairs[PAIRS / 2];
    println!("  {name:18} {small:5.0} ns at 1e5 {large:5.0} ns at 1e6   ratio {:.2}", large / small);
    large / small
}
