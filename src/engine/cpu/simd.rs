//! Chooses the instruction set that the kernels run on.

use super::lanes::{HAS_FUSED_OPERATION, Kernel, Portable};
use crate::error::{Result, bad_input};

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub(in crate::engine) struct Simd(Level);

#[derive(Clone, Copy, Debug)]
enum Level {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Portable,
    #[cfg(test)]
    Reference,
}

impl Simd {
    /// Plain arrays with a fused multiply-add, which any processor can run.
    #[cfg(test)]
    pub const REFERENCE: Self = Self(Level::Reference);

    /// The fastest first.
    pub fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let counts_bits = is_x86_feature_detected!("popcnt") && is_x86_feature_detected!("bmi2");
        let levels = [
            #[cfg(target_arch = "x86_64")]
            (Level::Avx512, counts_bits && is_x86_feature_detected!("avx512f")),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx2, counts_bits && is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")),
            (Level::Portable, true),
        ];
        levels.into_iter().filter(|&(_, is_present)| is_present).map(|(level, _)| Self(level)).collect()
    }

    /// The one that `GRAINPACK_SIMD` names, or else the fastest.
    pub fn chosen() -> Result<Self> {
        let available = Self::available();
        let Ok(wanted) = std::env::var("GRAINPACK_SIMD") else { return Ok(available[0]) };
        available.iter().copied().find(|simd| simd.name().eq_ignore_ascii_case(&wanted)).ok_or_else(|| {
            let names: Vec<&str> = available.iter().map(|simd| simd.name()).collect();
            bad_input!("GRAINPACK_SIMD is {wanted:?}", format!("unset it, or choose one of {}", names.join(", ")))
        })
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "avx2",
            Level::Portable => "portable",
            #[cfg(test)]
            Level::Reference => "reference",
        }
    }

    #[allow(unsafe_code)]
    pub(super) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        match self.0 {
            // SAFETY: only `available` makes a `Simd`, and only after detecting the features of its level.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { super::x86::run_avx512(kernel) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { super::x86::run_avx2(kernel) },
            Level::Portable => kernel.run::<Portable<HAS_FUSED_OPERATION>>(),
            #[cfg(test)]
            Level::Reference => kernel.run::<Portable<true>>(),
        }
    }
}
