//! Sparse factorisations of A + σI.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::cholesky::{LdltRef, LltRef, SymbolicCholesky, factorize_symbolic_cholesky};
use faer::{Conj, MatMut, Par, Side};
use rayon::prelude::*;

use super::SparseMatrix;
use crate::error::{Result, bad_input};
use crate::message::{Key, message};

/// Each thread that multiplies dense blocks maps a buffer of about twice the largest cache.
pub(super) const PRODUCT_MAPPING: f64 = 70e6;

pub(crate) struct Factor<'a> {
    /// Every diagonal entry must be stored.
    matrix: &'a SparseMatrix,
    symbolic: SymbolicCholesky<usize>,
    values: Vec<f64>,
    definite: bool,
}

impl<'a> Factor<'a> {
    /// Orders the matrix and makes room. `other_bytes` is what the caller will need besides.
    pub fn new(matrix: &'a SparseMatrix, other_bytes: f64) -> Result<Self> {
        let symbolic = factorize_symbolic_cholesky(
            matrix.as_faer().symbolic(),
            Side::Lower,
            Default::default(),
            Default::default(),
        )
        .map_err(|error| {
            bad_input!("the matrix cannot be factorised ({error})", message!("use ", Key("method").set_to("iterative")))
        })?;
        let scratch = symbolic.factorize_numeric_ldlt_scratch::<f64>(Par::rayon(0), Default::default()).size_bytes();
        let mapped = PRODUCT_MAPPING * (rayon::current_num_threads() + 1) as f64;
        // Each attempt shifts a copy of the matrix.
        let bytes = (8 * symbolic.len_val() + scratch + 16 * matrix.values().len()) as f64 + other_bytes;
        crate::support::memory::require_mapping(bytes, mapped, "the direct solver", |_| {
            message!("use ", Key("method").set_to("iterative"))
        })?;
        Ok(Self { matrix, values: vec![0.0; symbolic.len_val()], symbolic, definite: true })
    }

    /// Cholesky's factorisation, which succeeds exactly if no eigenvalue lies below −shift.
    pub fn try_definite(&mut self, shift: f64) -> bool {
        self.factorise(shift, true)
    }

    /// LDLᵀ without pivoting, whose solutions need refining.
    pub fn try_indefinite(&mut self, shift: f64) -> bool {
        self.factorise(shift, false)
    }

    fn factorise(&mut self, shift: f64, definite: bool) -> bool {
        self.definite = definite;
        let Self { matrix, symbolic, values, .. } = self;
        let shifted = matrix.mapped(|row, column, value| if row == column { value + shift } else { value });
        let shifted = shifted.as_faer();
        let side = Side::Lower;
        let par = Par::rayon(0);
        let mut memory = MemBuffer::new(if definite {
            symbolic.factorize_numeric_llt_scratch::<f64>(par, Default::default())
        } else {
            symbolic.factorize_numeric_ldlt_scratch::<f64>(par, Default::default())
        });
        let stack = MemStack::new(&mut memory);
        if definite {
            symbolic
                .factorize_numeric_llt(values, shifted, side, Default::default(), par, stack, Default::default())
                .is_ok()
        } else {
            symbolic
                .factorize_numeric_ldlt(values, shifted, side, Default::default(), par, stack, Default::default())
                .is_ok()
        }
    }

    /// Most of a solve is too fine-grained to share, so each thread takes columns of its own.
    pub fn solve(&self, columns: MatMut<f64>) {
        let share = columns.ncols().div_ceil(rayon::current_num_threads()).max(1);
        columns.par_col_chunks_mut(share).for_each(|columns| {
            let mut memory = MemBuffer::new(self.symbolic.solve_in_place_scratch::<f64>(columns.ncols(), Par::Seq));
            let stack = MemStack::new(&mut memory);
            if self.definite {
                LltRef::new(&self.symbolic, &self.values).solve_in_place_with_conj(Conj::No, columns, Par::Seq, stack);
            } else {
                LdltRef::new(&self.symbolic, &self.values).solve_in_place_with_conj(Conj::No, columns, Par::Seq, stack);
            }
        });
    }
}
