//! Cuts a batch of GEMMs into the shares that threads take.

use super::matrices::{pieces, round_up};
use super::plan::{Method, Plan};
use super::product::Product;
use super::tiles::CACHE_LINE;
use super::word::Packable;
use crate::backend::{Cpu, DotProduct};
use crate::kernel::Position;

/// About how many multiplications a core does in a nanosecond.
const SPEED: f64 = 50.0;

/// The multiplications for each thread above which its share is halved.
const LARGE_SHARE: f64 = (64 << 20) as f64;

/// An operand of up to this size is likely to be in a near cache.
const SMALL_OPERAND_BYTES: u64 = 512 << 10;

/// About how many nanoseconds a row of D costs for being cut: within a cache line, which two cores then pass to and fro,
/// or between two lines.
const EDGE: [f64; 2] = [80.0, 25.0];

/// A grid of shares over each matrix of D.
#[derive(Clone, Copy)]
pub struct Shares {
    /// The rows and columns of one share.
    pub extent: [i32; 2],
    grid: [u64; 2],
    batches: u64,
}

impl Shares {
    /// Chooses the grid, and lowers the threads of `cpu` to as many as are worth using.
    pub fn new<T: Packable>(cpu: &mut Cpu, plan: &Plan, product: &Product<'_, T>) -> Self {
        let ([m, n, k], batches) = (product.size(), product.batches);
        // A skinny GEMM is bound by memory, and takes as long as if it had more rows. Fetching a line of an operand takes as
        // long as multiplying it by `fetch` others.
        let (least, fetch, speed) = match plan.dot_product {
            None => (8, 32, SPEED),
            Some(DotProduct::Vectors) => (16, 32, SPEED * f64::from(plan.per_word)),
            Some(DotProduct::Tiles) => (96, 128, 4.0 * SPEED * f64::from(plan.per_word)),
        };
        let work = f64::from(m.max(least)) * f64::from(n.max(least)) * f64::from(k.max(least)) * f64::from(batches);
        *cpu = cpu.for_work(work / speed);
        let threads = cpu.threads();

        // With few rows, only shares that are narrower than a strip give every thread one.
        let unit = match (plan.method, plan.dot_product) {
            (Method::Packed | Method::InPlace, None) => {
                plan.registers.width.min((CACHE_LINE / size_of::<T::Scalar>()) as i32)
            }
            _ => plan.registers.width,
        };
        let cut = |bands: i32, blocks: i32| {
            let rows = if bands == 1 { m } else { pieces(pieces(m, bands), plan.panel) * plan.panel };
            let columns = round_up(pieces(n, blocks), if threads == 1 { plan.registers.width } else { unit });
            let grid = [pieces(m, rows) as u64, pieces(n, columns) as u64];
            Self { extent: [rows, columns], grid, batches: batches.into() }
        };
        let bands = pieces(m, plan.height);

        if threads == 1 {
            return cut(bands, pieces(n, plan.width));
        }

        // With two large shares for each thread, a thread that is held up delays the rest less.
        let threads = threads as u64 * if work * SPEED / speed > LARGE_SHARE * threads as f64 { 2 } else { 1 };
        let blocks = pieces(n, plan.threaded_width);
        let candidates = (blocks..blocks + threads as i32).map(|blocks| {
            // Take as many bands as fill the last round of threads.
            let across = blocks as u64 * u64::from(batches);
            let filling = (bands as u64).saturating_mul(across).div_ceil(threads).saturating_mul(threads) / across;
            cut(bands.max(filling as i32), blocks)
        });
        // Besides its multiplications, a share fetches its rows of A and its columns of B, which is quick if they are small.
        let [of_b, of_a] = [n, m].map(|lines| {
            let is_small = lines as u64 * k as u64 * size_of::<T>() as u64 <= SMALL_OPERAND_BYTES;
            f64::from(fetch) * if is_small { 0.4 } else { 1.0 }
        });
        let is_aligned =
            (product.d.first.address_of(0, 0) | product.d.first.address_of(1, 0)).is_multiple_of(CACHE_LINE as u64);
        let time = |shares: &Self| {
            // A tile of one vector waits for its own sums.
            let [rows, columns] = [shares.extent[0], shares.extent[1].max(3 * plan.registers.lanes / 2)].map(f64::from);
            let edges = if shares.grid[1] == 1 { 0.0 } else { rows * EDGE[usize::from(is_aligned)] };
            (((rows + of_b) * (columns + of_a) - of_a * of_b) * f64::from(k) / speed + edges)
                * shares.count().div_ceil(threads) as f64
        };
        candidates.min_by_key(|shares| time(shares) as u64).expect("there are threads")
    }

    pub fn count(&self) -> u64 {
        self.grid[0] * self.grid[1] * self.batches
    }

    /// Where share `number` starts.
    pub fn corner(&self, number: u64) -> Position {
        let (batch, band, block) = match self.grid {
            [1, 1] => (number, 0, 0),
            [bands, blocks] => (number / blocks / bands, number / blocks % bands, number % blocks),
        };
        Position { batch: batch as u32, row: band as i32 * self.extent[0], column: block as i32 * self.extent[1] }
    }
}
