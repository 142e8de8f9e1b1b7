//! Holds the recurrence of a GPU against that of the CPU.

use super::{Blocks, Bundle, Lanes, Recurrence, Step, cpu, gpu};
use crate::error::{Error, Result, problem};
use crate::gpu::Session;
use crate::linear::{SparseMatrix, random_signs};

/// More than a workgroup has, and no multiple of that.
const NODES: usize = 1237;
/// The largest error over the largest value.
const WORST_ERROR: f64 = 1e-4;

/// Unit springs between neighbours, on each of `width` freedoms. A wave of q has the eigenvalue 2 − 2 cos q.
pub(in crate::linear) fn ring(nodes: usize, width: usize) -> SparseMatrix {
    let links = (0..nodes).map(|node| [node, (node + 1) % nodes]);
    let mut matrix = SparseMatrix::of_blocks(nodes, width, links.clone());
    for [first, second] in links {
        for (block, sign) in
            [([first, first], 1.0), ([second, second], 1.0), ([first, second], -1.0), ([second, first], -1.0)]
        {
            matrix.add_to_block(block, width, |row, column| sign * f64::from(row == column));
        }
    }
    matrix
}

/// For blocks of this width.
pub(crate) fn compare_with_cpu(session: Session, width: usize) -> Result<()> {
    let blocks = Blocks::new(&ring(NODES, width), width, &vec![0.5; NODES * width]);
    let mut sign = random_signs(1);
    let start: Bundle = (0..NODES * width).map(|_| Lanes(std::array::from_fn(|_| sign() as f32))).collect();
    let figures = |recurrence: &mut dyn Recurrence| -> Result<Vec<f64>> {
        let step = Step { product: -1.5, current: 1.25, previous: -0.5, source: 0.0 };
        recurrence.start(vec![start.clone()])?;
        recurrence.advance(&[Step { source: 0.25, ..step }; 3])?;
        let overlaps = recurrence.advance_measuring(&[step; 3])?.concat();
        let overlaps = overlaps.into_iter().flatten().flatten().map(|sum| sum / start.len() as f64);
        Ok(overlaps.chain(recurrence.finish()?.concat().into_iter().flat_map(|row| row.0).map(f64::from)).collect())
    };
    let found = figures(&mut gpu::OnGpu::new(session, &blocks)?)?;
    let expected = figures(&mut cpu::OnCpu::new(blocks))?;
    if found.len() == expected.len()
        && found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < WORST_ERROR)
    {
        Ok(())
    } else {
        Err(Error::Device(problem!("its products with a matrix differ from the CPU's")))
    }
}
