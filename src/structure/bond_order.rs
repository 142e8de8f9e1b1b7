//! ψ₆ in 2D, and Steinhardt's q₄ and q₆ in 3D. Each bond counts by its face of the cell, so that no cut-off is needed,
//! and a small move makes a small change.

use rustfft::num_complex::Complex64;

use super::Quantity;
use super::measurement::{Measurement, mean_of_known};
use super::tessellation::{Cell, map_cells};
use crate::error::Result;
use crate::model::packing::Packing;
use crate::model::space::Vector;
use crate::support::tracker::Tracker;

const DEGREES: [usize; 2] = [4, 6];

/// Weighted sums of P_l^m(cos θ) e^(imφ), for each of the degrees and m from 0 to 6. In 2D only the last is used.
#[derive(Default)]
struct Moments {
    sums: [[Complex64; 7]; 2],
    weight: f64,
}

impl Moments {
    fn add_bond(&mut self, direction: &Vector, weight: f64) {
        self.weight += weight;
        // It carries sin^m θ, so the rest of P_l^m is a polynomial, which Bonnet's recursion gives.
        let mut sectoral = Complex64::from(weight);
        for order in 0..=6 {
            let mut polynomials = [0.0; 8];
            polynomials[order + 1] = 1.0;
            for degree in order + 1..=6 {
                let rise = (2 * degree - 1) as f64 * direction.z * polynomials[degree];
                polynomials[degree + 1] =
                    (rise - (degree + order - 1) as f64 * polynomials[degree - 1]) / (degree - order) as f64;
            }
            for (sums, degree) in self.sums.iter_mut().zip(DEGREES) {
                sums[order] += sectoral * polynomials[degree + 1];
            }
            sectoral *= Complex64::new(direction.x, direction.y) * (2 * order + 1) as f64;
        }
    }

    /// Adds the other's means, with this weight.
    fn add(&mut self, other: &Self, weight: f64) {
        if other.weight > 0.0 {
            self.weight += weight;
            let pairs = self.sums.as_flattened_mut().iter_mut().zip(other.sums.as_flattened());
            pairs.for_each(|(sum, term)| *sum += term * (weight / other.weight));
        }
    }

    /// q₄ and q₆, or in 2D ψ₆ twice. They are NaN without bonds.
    fn magnitudes(&self, dim: usize) -> [f64; 2] {
        /// P_6^6 on the equator.
        const SECTORAL: f64 = 10395.0;
        let of_degree = |place: usize| {
            let degree = DEGREES[place];
            let of_order = |order: usize| {
                let factorials: f64 = (degree - order + 1..=degree + order).map(|factor| factor as f64).product();
                self.sums[place][order].norm_sqr() * if order == 0 { 1.0 } else { 2.0 } / factorials
            };
            (0..=degree).map(of_order).sum::<f64>().sqrt()
        };
        [0, 1].map(|place| if dim == 2 { self.sums[1][6].norm() / SECTORAL } else { of_degree(place) } / self.weight)
    }
}

pub(super) fn measure(packing: &Packing, tracker: &Tracker) -> Result<Measurement> {
    let dim = packing.space.dim;
    let (local, groups) = map_cells(packing, tracker, |cell: Cell, group: &mut Moments| {
        let mut own = Moments::default();
        cell.measure().1.iter().for_each(|face| own.add_bond(&face.normal, face.size));
        group.add(&own, 1.0);
        own.magnitudes(dim)
    })?;
    let mut all = Moments::default();
    groups.iter().for_each(|group| all.add(group, group.weight));
    let names: &[&str] = if dim == 2 { &["psi6"] } else { &["q4", "q6"] };
    Ok(names.iter().enumerate().fold(
        Measurement::per_grain(Quantity::BondOrder, packing.len()),
        |table, (place, &name)| {
            let values = || local.iter().map(|magnitudes| magnitudes[place]);
            table
                .with(name, values())
                .with_figure(format!("global_{name}"), all.magnitudes(dim)[place])
                .with_figure(format!("mean_{name}"), mean_of_known(values())[0])
        },
    ))
}
