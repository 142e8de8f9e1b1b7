//! Shows z − 4 ∝ √p for discs: `cargo run --release --example coordination`.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use grainpack::{Config, Event, jam};

fn main() -> grainpack::Result<()> {
    let deadline = Instant::now() + Duration::from_secs(60);
    println!("{:>8} {:>8} {:>8} {:>14}", "P", "φ", "z", "(z − 4)/√p");
    for pressure in [1e-2, 3e-3, 1e-3, 3e-4] {
        let mut config = Config::default();
        config.n = Some(2000);
        config.stiffness = Some(1.0);
        config.pressure = Some(pressure);
        let packed = jam(&config, |event| {
            if let Event::Warning(warning) = event {
                eprintln!("warning: {warning}");
            }
            if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        let summary = packed.summary;
        let slope = (summary.z_backbone - 4.0) / summary.virial_pressure.sqrt();
        println!("{pressure:>8} {:>8.4} {:>8.4} {slope:>14.2}", summary.packing_fraction, summary.z_backbone);
    }
    Ok(())
}
