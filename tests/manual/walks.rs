//! The pictures in the reference of `warploom::iterator`. Each shows what the iterator itself loaded in the simulator.

use std::fmt::Write;

use warploom::backend::sim::Report;
use warploom::backend::{Ampere, Hopper, Simulator, TensorMap};
use warploom::iterator::{
    AnyAlignment, BulkTileIterator, MatrixLoadIterator, MmaTileIterator, ResidueFirst, Transposing, Zip,
};
use warploom::kernel;
use warploom::layout::{AsRowMajor, SimtA, SimtPolicy, Swizzled32, TensorOpA, ThreadTile2d};
use warploom::prelude::*;
use warploom::shape::{GemmShape, MatrixShape};
use warploom::tensor::Matrix;
use warploom::typenum::{U1, U2, U4, U8, U16, U64};

type Map = Stripmined<PitchLinearShape<U4, U2>, U4>;
type Predicated<P, Order> = PredicatedTileIterator<P, RowMajor, Map, Columns, AnyAlignment, Order>;
type InOrder<P> = Predicated<P, warploom::iterator::InOrder>;

/// Makes a kernel in which each thread stores the fragments of its first few steps, one after another.
macro_rules! walk {
    ($name:ident, $threads:literal, $element:ty, $iterator:ty, $origin:expr) => {
        #[kernel(threads = $threads)]
        fn $name<B: Backend>(thread: B, x: Global<B, $element>, extent: MatrixCoord, out: GlobalMut<B, $element>) {
            let mut tiles = <$iterator>::new(View::packed(x, extent), thread.thread_index(), $origin.into());
            (0..STEPS).for_each(|step| record(thread, $threads, step, out, tiles.load_and_advance()));
        }
    };
}

const STEPS: usize = 4;

fn record<B: Backend, T: Element, N: Extent>(
    thread: B,
    threads: usize,
    step: usize,
    out: GlobalMut<B, T>,
    fragment: Fragment<T, N>,
) {
    let first = (step * threads + thread.thread_index() as usize) * N::VALUE;
    fragment.iter().zip(first as i64..).for_each(|(&value, place)| out.offset(place).write(value));
}

type Lanes = SimtPolicy<MatrixShape<U2, U1>, RowMajor, GemmShape<U2, U1, U1>>;
type Squares<P> = PredicatedTileIterator<P, RowMajor, ThreadTile2d<PitchLinearShape<U4, U4>, U1>, Columns>;

walk!(forwards, 4, u16, InOrder<_>, [1, 2]);
walk!(from_residue, 4, u16, Predicated<_, ResidueFirst>, [1, 2]);
walk!(regular, 4, u16, RegularTileIterator<_, RowMajor, Map, Rows>, [0, 4]);
walk!(sliced, 2, u16, MmaTileIterator<_, RowMajor, SimtA<MatrixShape<U4, U1>, Lanes>, U2, U2>, [0, 0]);
walk!(turning, 1, u8, Transposing<Squares<_>>, [0, 0]);

#[kernel(threads = 4)]
fn zipped<B: Backend>(thread: B, x: Global<B, u16>, extent: MatrixCoord, out: GlobalMut<B, u16>) {
    let half = |row| InOrder::new(View::packed(x, extent), thread.thread_index(), MatrixCoord::new(row, 0));
    let mut both = Zip::from_halves(half(0), half(3));
    for step in 0..STEPS {
        let (first, second) = both.load_and_advance();
        record(thread, 4, step, out, Fragment::<_, U4>::from([first[0], first[1], second[0], second[1]]));
    }
}

#[kernel(threads = 32, shared_bytes = 1024)]
fn matrix_loads<B: Ampere>(thread: B, x: Global<B, u16>, extent: MatrixCoord, out: GlobalMut<B, u16>) {
    let (lane, tile) = (thread.thread_index(), View::<_, RowMajor>::packed(thread.shared(), extent));
    tile.pointer.offset(16 * i64::from(lane)).store(x.offset(16 * i64::from(lane)).load::<U16>());
    thread.barrier();
    let mut tiles = MatrixLoadIterator::<B, u16, _, TensorOpA<U16, U16>>::new(tile, lane, MatrixCoord::default());
    (0..2).for_each(|step| record(thread, 32, step, out, tiles.load_and_advance()));
}

type Panel = MatrixShape<U8, U8>;

#[kernel(threads = 1, shared_bytes = 256 + 8)]
fn by_tma<B: Hopper>(thread: B, x: TensorMap<B, u32, AsRowMajor<Swizzled32<u32>>, Panel>, out: GlobalMut<B, u32>) {
    let (staged, mbarrier) = (thread.shared::<u32>(), thread.shared::<u64>().offset(32));
    thread.init_phases(mbarrier, 1);
    let mut tiles = BulkTileIterator::<_, Columns>::new(x, 0, MatrixCoord::new(1, 0));
    for step in 0..3 {
        thread.arrive_expecting(mbarrier, 256);
        tiles.load(View::packed(staged, Panel::EXTENT), mbarrier);
        thread.wait_for_phase(mbarrier, step as u32);
        record(thread, 1, step, out, staged.load::<U64>());
        thread.fence_stores();
        tiles.advance();
    }
}

/// What the second number in a cell is.
#[derive(Clone, Copy)]
enum Label {
    Thread,
    Index,
    Nothing,
}

/// Each picture's name and its SVG.
pub fn pictures() -> Vec<(&'static str, String)> {
    let simulator = &Simulator::new();
    macro_rules! picture {
        ($kernel:ty, $extent:expr, $each:expr, $label:ident) => {
            draw($extent, $each, Label::$label, |x, out| <$kernel>::simulate(simulator, 1, x, $extent.into(), out))
        };
    }
    let by_tma = |x: &[u32], out: &mut [u32]| ByTma::simulate(simulator, 1, Matrix::row_major(x, 10, 20), out);
    vec![
        ("walk-in-order", picture!(Forwards, [4, 16], [4, 2], Thread)),
        ("walk-residue-first", picture!(FromResidue, [4, 16], [4, 2], Thread)),
        ("walk-regular", picture!(Regular, [8, 12], [4, 2], Thread)),
        ("walk-sliced-k", picture!(Sliced, [4, 8], [2, 2], Thread)),
        ("walk-transposing", picture!(Turning, [4, 16], [1, 16], Index)),
        ("walk-zip", picture!(Zipped, [5, 16], [4, 4], Thread)),
        ("walk-ldmatrix", picture!(MatrixLoads, [16, 32], [32, 8], Nothing)),
        ("walk-tma", draw([10, 20], [1, 64], Label::Nothing, by_tma)),
    ]
}

/// Walks a matrix whose elements count from 1, so that a zero is one that was out of bounds.
fn draw<T: Element + TryFrom<usize> + Into<u64>>(
    [rows, columns]: [i32; 2],
    [threads, length]: [usize; 2],
    label: Label,
    walk: impl Fn(&[T], &mut [T]) -> Report,
) -> String {
    const COLOURS: [&str; STEPS] = ["#afd7ff", "#ffd787", "#afffaf", "#ffafaf"];
    let x = Vec::from_iter((1..=(rows * columns) as usize).filter_map(|number| T::try_from(number).ok()));
    let mut out = vec![T::zeroed(); STEPS * threads * length];
    let report = walk(&x, &mut out);
    assert!(report.is_clean(), "{report}");

    let cell = if let Label::Nothing = label { 20 } else { 36 };
    let (width, height) = (cell * columns + 9, 20 * rows + 9);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" font-family=\"monospace\" \
         font-size=\"11\" text-anchor=\"middle\">\n<rect width=\"{width}\" height=\"{height}\" fill=\"white\"/>\n"
    );
    for index in 0..rows * columns {
        let place = out.iter().position(|&value| value.into() == index as u64 + 1);
        let step = place.map(|place| place / (threads * length));
        let text = place.zip(step).map_or(String::new(), |(place, step)| match label {
            Label::Thread => format!("{step}:{}", place / length % threads),
            Label::Index => format!("{step}:{}", place % length),
            Label::Nothing => step.to_string(),
        });
        let (x, y) = (5 + cell * (index % columns), 5 + 20 * (index / columns));
        let fill = step.map_or("#eeeeee", |step| COLOURS[step]);
        write!(svg, r#"<rect x="{x}" y="{y}" width="{}" height="19" fill="{fill}"/>"#, cell - 1).unwrap();
        writeln!(svg, r#"<text x="{}" y="{}">{text}</text>"#, x + cell / 2, y + 14).unwrap();
    }
    svg + "</svg>\n"
}
