//! Programs that read a list of operations from a tensor. One compilation then serves any number of random programs.
//!
//! Each row of `code` is an operation's number and its three operands.

use warploom::block::Integer;
use warploom::block::prelude::*;

pub const TILE_OPERATIONS: i32 = 24;
pub const PRODUCT_OPERATIONS: i32 = 7;

/// It keeps two tiles. An operation makes a new one of them, which pushes out the older.
#[inline(always)]
fn on_tiles<B: Block, T: Integer, R: Extent, C: Extent>(
    block: B,
    code: Input<B, i32>,
    x: Input<B, T>,
    out: Output<B, T, R, C>,
    counts: AtomicOutput<B, i32>,
) {
    let (mut a, mut b) = (x.load(out.window()).cast::<i32>(), Tile::splat(block, block.batch()));
    for step in 0..code.rows() {
        let [operation, p, q, r] =
            [code.at(step).get(0), code.at(step).get(1), code.at(step).get(2), code.at(step).get(3)];
        let window = out.window().moved([p, q]);
        let new = match operation {
            0 => x.load_or(window, r).cast(),
            1 => x.transposed().load(window).cast(),
            2 => x.gather_rows(&(a.rows().sum() % 9), window, r).cast(),
            3 => x.gather(&(&a % 7), &(&b % 40), r).cast(),
            4 => &a + x.at(r).per_row(window).cast() - x.at(r).per_column(window).cast(),
            5 => {
                let mut sum = a.clone();
                x.deinterleave::<U2, R, C>(
                    window,
                    #[inline(always)]
                    |part, tile| sum += tile.cast::<i32>() << part as i32,
                );
                sum
            }
            6 => x.load_repeated::<U4, R, C>(window).cast(),
            7 => a.mul_add(&b, p) - q,
            8 => &a / &b,
            9 => (&a << p) ^ (!&b >> q) | r,
            10 => (&a & 1).select(a.max(&b), a.min(r).abs()),
            11 => &b + a.rows().sum(),
            12 => &b - a.cast::<T>().columns().max().cast(),
            13 => a.rows().scan(|a, b| a.wrapping_add(b)),
            14 => a.columns().scan(|earlier, later| if later & 3 == 0 { earlier } else { later }),
            15 => &b + a.rows().argmax() + a.columns().argmax(),
            16 => a.mask(move |row, column| (row + column) & 3 != r & 3, q),
            17 if a.get([r, r]) & 1 == 0 => &b + a.rows().min(),
            18 => {
                out.store_at(window, a.cast());
                continue;
            }
            19 => out.load_at(window).cast(),
            20 => {
                counts.add(window, a.clone());
                continue;
            }
            21 => {
                counts.scatter_add(&(&a % 7), &(&b % 40), a.clone());
                continue;
            }
            22 => (&a % 256).cast::<bf16>().cast::<f32>().mul_add(0.5, (&b % 16).cast()).floor().cast(),
            23 => out.window().across(r..x.columns()).fold(
                a.clone(),
                #[inline(always)]
                |sum, window| sum + x.load(window).cast(),
            ),
            _ => continue,
        };
        (a, b) = (new, a);
    }
    out.store((a + b + out.load().cast()).cast());
}

macro_rules! on_tiles {
    ($($name:ident: $element:ty, $rows:ty, $columns:ty;)*) => {$(
        #[program(shapes(code[_, 4], x[_, _], out[_, _], counts[_, _]))]
        pub fn $name<B: Block>(
            block: B,
            code: Input<B, i32>,
            x: Input<B, $element>,
            out: Output<B, $element, $rows, $columns>,
            counts: AtomicOutput<B, i32>,
        ) {
            on_tiles(block, code, x, out, counts);
        }
    )*};
}

// Threads hold copies of the first, share one long row of the second, and several rows of each of the others.
on_tiles! {
    bytes: u8, U4, U32;
    shorts: i16, U1, U1024;
    words: i32, U128, U8;
    longs: i64, U4, U64;
}

/// Its walks start anywhere, and are left at any point. Every sum is a small whole number, and so exact.
#[inline(always)]
fn on_products<B: Block, T: Float, R: Extent, Stages: Extent>(
    block: B,
    code: Input<B, i32>,
    mut a: Operand<B, T, R, U64, Stages>,
    mut b: Operand<B, T, U64, U64, Stages>,
    out: Output<B, f32, R, U64>,
) {
    let ([row, column], mut sums) = (block.origin(), Tile::zeros(block));
    for step in 0..code.rows() {
        let [operation, p, q, r] =
            [code.at(step).get(0), code.at(step).get(1), code.at(step).get(2), code.at(step).get(3)];
        match operation {
            0 => {
                let depth = q..a.columns();
                let (mut a, mut b, mut left) = (a.across(row, depth.clone()), b.across(column, depth), r);
                while left > 0
                    && let (Some(a), Some(b)) = (a.next(), b.next())
                {
                    sums.mma(a, b.transposed());
                    left -= 1;
                }
            }
            1 => {
                let (rows, a) = (p..b.rows(), a.tile([row.saturating_add(p), q]));
                let mut b = b.down(rows, q);
                while let Some(b) = b.next() {
                    sums.mma(&a, &b);
                }
            }
            2 => sums = mma((sums.cast::<i32>() % 3).cast::<T>(), b.tile([p, q])),
            3 => _ = a.across(p, q..q.saturating_add(64 * r)).next(),
            4 => sums = &sums - sums.rows().max() + sums.columns().min(),
            5 => out.store_at(out.window().moved([p, q]), sums.clone()),
            _ => sums += out.load(),
        }
    }
    out.store(sums + out.load());
}

macro_rules! on_products {
    ($($name:ident: $element:ty, $rows:ty, $stages:ty;)*) => {$(
        #[program(shapes(code[_, 4], a[_, _], b[_, _], out[_, _]))]
        pub fn $name<B: Block>(
            block: B,
            code: Input<B, i32>,
            a: Operand<B, $element, $rows, U64, $stages>,
            b: Operand<B, $element, U64, U64, $stages>,
            out: Output<B, f32, $rows, U64>,
        ) {
            on_products(block, code, a, b, out);
        }
    )*};
}

on_products! {
    halves: f16, U128, U3;
    brains: bf16, U64, U1;
    singles: f32, U64, U2;
}
