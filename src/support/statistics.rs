//! Means over samples.

/// The mean of samples and its standard error. Each is NaN where there are too few.
pub fn mean_and_error(samples: &[f64]) -> [f64; 2] {
    let count = samples.len() as f64;
    let mean = samples.iter().sum::<f64>() / count;
    [mean, (samples.iter().map(|sample| (sample - mean).powi(2)).sum::<f64>() / (count * (count - 1.0))).sqrt()]
}

pub(crate) fn running_sums(terms: impl Iterator<Item = f64>) -> Vec<f64> {
    let add = |sum: &mut f64, term: f64| {
        *sum += term;
        Some(*sum)
    };
    terms.scan(0.0, add).collect()
}
