//! Links the system's LAPACK if there is one. `GRAINPACK_LAPACK=none`, or the feature `no-lapack`, builds the faer
//! fallback instead.

use std::env::var;

fn main() {
    println!("cargo::rustc-check-cfg=cfg(has_lapack)");
    println!("cargo::rerun-if-env-changed=GRAINPACK_LAPACK");
    if var("GRAINPACK_LAPACK").as_deref() == Ok("none") || var("CARGO_FEATURE_NO_LAPACK").is_ok() {
        return;
    }
    let found = if var("CARGO_CFG_TARGET_OS").as_deref() == Ok("macos") {
        println!("cargo::rustc-link-lib=framework=Accelerate");
        true
    } else {
        // Netlib's reference build is left out: it is slower than the fallback.
        ["openblas", "flexiblas"].iter().any(|name| pkg_config::probe_library(name).is_ok())
    };
    if found {
        println!("cargo::rustc-cfg=has_lapack");
    }
}
