//! How a GEMM is to be run.

use super::error::GemmError;

/// One way to run a [`Gemm`](super::Gemm): a kernel, its tile, its cluster and its split of K.
///
/// [`Gemm::plans`](super::Gemm::plans) and [`Gemm::tune`](super::Gemm::tune) make them, and
/// [`Gemm::with_plan`](super::Gemm::with_plan) follows one. A plan lasts for one process: what `Debug` prints is for
/// reading, and may change.
///
/// ```
/// use warploom::backend::Simulator;
/// use warploom::half::f16;
/// use warploom::kernel::Gemm;
/// use warploom::tensor::Matrix;
///
/// let (gpu, ones, mut d) = (Simulator::new(), [f16::ONE; 8 * 256], [f16::ZERO; 64]);
/// let x = Matrix::row_major(&ones, 8, 256);
/// let plan = Gemm::new(&gpu, x, x.transposed()).tune(Matrix::row_major(&mut d, 8, 8))?;
/// Gemm::new(&gpu, x, x.transposed()).with_plan(plan).store(Matrix::row_major(&mut d, 8, 8))?;
/// assert_eq!(d, [f16::from_f32(256.0); 64]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "cublasLtMatmulAlgo_t", alias = "heuristic")]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plan {
    pub(super) kernel: &'static str,
    pub(super) variant: &'static str,
    /// The rows of a block's tile.
    pub(super) rows: u32,
    /// The blocks of a cluster that lie side by side, and one below another.
    pub(super) across: u32,
    pub(super) down: u32,
    pub(super) slices: u32,
    /// Whether the slices are summed within a cluster, and not by a second launch.
    pub(super) is_one_launch: bool,
    /// The cost model's estimate, and what it follows from.
    pub(super) nanoseconds: f32,
    pub(super) demands: Demands,
}

/// What a plan asks of a card. Counts are for the busiest multiprocessor, unless they say otherwise.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Demands {
    pub waves: f32,
    /// The steps of the main loop that follow one another.
    pub steps: f32,
    /// The laps of the ring that wait for memory, and not just for the L2 cache.
    pub cold_laps: f32,
    /// The steps of all its blocks.
    pub shared_steps: f32,
    /// Those steps times the rows in each, which is the work of the tensor cores.
    pub row_steps: f32,
    /// The mean of that over the card, which sets the power that it draws.
    pub mean_row_steps: f32,
    pub bytes_into_sm: f32,
    /// These two are for the whole card.
    pub bytes_from_l2: f32,
    pub bytes_from_memory: f32,
    /// The rows that the deferred epilogue has left at the end.
    pub last_rows: f32,
    pub staged_rows: f32,
    /// The share of the card that the blocks take, where the next launch cannot start early.
    pub crowding: f32,
    /// It grows with the size of a cluster, which is slower to start.
    pub clusters: f32,
    /// The times that a cluster's slices meet.
    pub exchanges: f32,
    /// The second launches, and the bytes that pass to them.
    pub reductions: f32,
    pub partial_bytes: f32,
}

impl Plan {
    /// The plan with no cluster and no split.
    pub(super) fn new(kernel: &'static str, variant: &'static str, rows: u32) -> Self {
        let demands = Demands::default();
        Self { kernel, variant, rows, across: 1, down: 1, slices: 1, is_one_launch: true, nanoseconds: 0.0, demands }
    }

    pub(super) fn slices_in_cluster(&self) -> u32 {
        if self.is_one_launch { self.slices } else { 1 }
    }

    /// The blocks in a cluster.
    pub(super) fn cluster(&self) -> u32 {
        self.across * self.down * self.slices_in_cluster()
    }

    pub(super) fn refusal<E>(&self) -> GemmError<E> {
        let reason = "the plan was made for operands of other types or orders, or with other groups".into();
        GemmError::Unsuitable { kernel: self.kernel, reason }
    }
}
