//! Bins of equal width, or of equal ratio.

use crate::error::{Result, require};

const MOST_BINS: usize = 1_000_000;

pub(crate) fn require_bins(bins: usize) -> Result<()> {
    require!((1..=MOST_BINS).contains(&bins), "there are {bins} bins", "give 1 to {MOST_BINS}");
    Ok(())
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bins {
    pub count: usize,
    start: f64,
    /// Of a bin, or of its logarithm.
    step: f64,
    is_logarithmic: bool,
}

impl Bins {
    pub fn linear([start, end]: [f64; 2], count: usize) -> Result<Self> {
        require_bins(count).map(|()| Self { count, start, step: (end - start) / count as f64, is_logarithmic: false })
    }

    /// They span a factor of two at least, so that equal samples have bins too.
    pub fn logarithmic([start, end]: [f64; 2], count: usize) -> Result<Self> {
        let start = start.min(end / 2.0);
        require_bins(count).map(|()| Self {
            count,
            start,
            step: (end / start).ln() / count as f64,
            is_logarithmic: true,
        })
    }

    fn at(&self, place: f64) -> f64 {
        if self.is_logarithmic { self.start * (place * self.step).exp() } else { self.start + place * self.step }
    }

    /// Where this bin starts, and the one before it ends.
    pub fn edge(&self, bin: usize) -> f64 {
        self.at(bin as f64)
    }

    pub fn width(&self, bin: usize) -> f64 {
        if self.is_logarithmic { self.edge(bin + 1) - self.edge(bin) } else { self.step }
    }

    pub fn centres(&self) -> Vec<f64> {
        (0..self.count).map(|bin| self.at(bin as f64 + 0.5)).collect()
    }

    pub fn ends(&self) -> Vec<f64> {
        (1..=self.count).map(|bin| self.edge(bin)).collect()
    }

    /// A value beyond either end has the outermost bin.
    #[inline]
    pub fn place(&self, value: f64) -> usize {
        let from_start = if self.is_logarithmic { (value / self.start).ln() } else { value - self.start };
        ((from_start / self.step) as usize).min(self.count - 1)
    }
}
