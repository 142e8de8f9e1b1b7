//! Numbers as text: with every digit, or rounded to a few.

/// Writes the shortest digits that read back as the same f64.
#[derive(Clone, Copy)]
pub(crate) struct Number(pub f64);

impl std::fmt::Display for Number {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let plain = self.0 == 0.0 || (1e-4..1e16).contains(&self.0.abs());
        if plain { write!(formatter, "{}", self.0) } else { write!(formatter, "{:e}", self.0) }
    }
}

/// A number rounded to some significant digits: `value` = `mantissa` × 10^`exponent`.
pub(crate) struct Rounded {
    pub value: f64,
    pub mantissa: f64,
    pub exponent: i32,
}

impl Rounded {
    /// A number that is not finite is its own mantissa.
    pub fn new(value: f64, digits: usize) -> Self {
        let scientific = format!("{value:.*e}", digits - 1);
        let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
        Self {
            value: scientific.parse().unwrap_or(value),
            mantissa: mantissa.parse().unwrap_or(value),
            exponent: exponent.parse().unwrap_or(0),
        }
    }
}

/// C's `%g`, with so many significant digits.
pub(crate) fn printf_g(value: f64, digits: usize) -> String {
    let Rounded { value, mantissa, exponent } = Rounded::new(value, digits);
    if (-4..digits as i32).contains(&exponent) { value.to_string() } else { format!("{mantissa}e{exponent:+03}") }
}

#[cfg(test)]
mod tests {
    #[test]
    fn pressures_are_named_as_printf_would() {
        let printed = [
            (1e-4, "0.0001"),
            (1e-5, "1e-05"),
            (2.15443469e-4, "0.00021544"),
            (9.999996e-5, "0.0001"),
            (2.5e-7, "2.5e-07"),
            (100.0, "100"),
            (99999.4, "99999"),
            (123456.0, "1.2346e+05"),
            (1e-100, "1e-100"),
        ];
        for (value, expected) in printed {
            assert_eq!(super::printf_g(value, 5), expected);
        }
    }
}
