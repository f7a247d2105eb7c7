//! The pictures in the guide and in the reference of `warploom::layout`. A caption there names each one's configuration.

#[allow(dead_code, reason = "only its layout is drawn")]
#[path = "../../examples/guide/kernel.rs"]
mod guide;

use warploom::layout::*;
use warploom::shape::{GemmShape, MatrixCoord, MatrixShape, PitchLinearCoord, PitchLinearShape, Shape};
use warploom::typenum::{U1, U2, U4, U8, U16, U32, U64};

type Policy = SimtPolicy<MatrixShape<U2, U4>, RowMajor, GemmShape<U2, U2, U1>>;
type Squares = ThreadTile2d<PitchLinearShape<U8, U16>, U4>;

struct Patches;

impl ConstLayout for Patches {
    const VALUE: LayoutValue = LayoutValue::of("select(zipped_divide((16,8), <4,2>), 1, 0)");
}

/// Each picture's name and its SVG.
pub fn pictures() -> Vec<(&'static str, String)> {
    let congruous = vectors::<VoltaCongruous>(64, 8, 8);
    let b_congruous = vectors::<VoltaBCongruous>(64, 8, 8);
    let crosswise = vectors::<VoltaCrosswise<U32>>(32, 32, 4);
    let (small, banks) = (MatrixCoord::new(4, 8), |picture: Picture| picture.by_bank(4).unwrap());
    let pictures = [
        ("row-major", packed::<RowMajor>(small)),
        ("column-major", packed::<ColumnMajor>(small)),
        ("thread-map", map::<Stripmined<PitchLinearShape<U8, U4>, U8, U2>>()),
        ("banks-plain", banks(packed::<RowMajor>(MatrixCoord::new(8, 32)))),
        ("banks-swizzled", banks(packed::<guide::Swizzled>(MatrixCoord::new(32, 32)))),
        ("pitch-linear", Picture::of_layout(PitchLinear::new(10), PitchLinearCoord::new(8, 4)).unwrap()),
        ("interleaved", packed::<Interleaved<U2>>(PitchLinearCoord::new(8, 4))),
        ("column-major-interleaved", packed::<ColumnMajorInterleaved<U2>>(MatrixCoord::new(8, 4))),
        ("nested-layout", Picture::new(&LayoutValue::of("(4,(2,4)):(2,(1,8))")).unwrap()),
        ("swizzle", Picture::new(&LayoutValue::of("Sw<3,0,3> o (8,8):(1,8)")).unwrap().transposed()),
        ("tensor-op-multiplicand", packed::<TensorOpMultiplicand<f64, U8>>(PitchLinearCoord::new(16, 8))),
        ("swizzled-32", packed::<Swizzled32<f64>>(PitchLinearCoord::new(8, 8))),
        ("swizzled-64", packed::<Swizzled64<f64>>(PitchLinearCoord::new(16, 8))),
        ("swizzled-128", packed::<Swizzled128<f64>>(PitchLinearCoord::new(16, 8))),
        ("volta-congruous", congruous.clone().transposed()),
        ("column-major-volta-congruous", congruous),
        ("volta-b-congruous", b_congruous.clone().transposed()),
        ("column-major-volta-b-congruous", b_congruous),
        ("volta-crosswise", crosswise.clone().transposed()),
        ("column-major-volta-crosswise", crosswise),
        ("thread-tile-2d", map::<Squares>()),
        ("strided-first", map::<StridedFirst<Squares>>()),
        ("transposed", map::<Transposed<Stripmined<PitchLinearShape<U8, U4>, U8, U2>>>()),
        ("stripmined-4d", map::<Stripmined4d<Shape<U1, U4, U4, U8>, Shape<U1, U2, U2, U2>, U2>>()),
        ("warp-raked", map::<WarpRaked<PitchLinearShape<U8, U16>, U64, PitchLinearShape<U8, U4>>>()),
        ("warp-striped", map::<WarpStriped<PitchLinearShape<U8, U16>, U64, PitchLinearShape<U8, U4>>>()),
        ("thread-map-of", map::<ThreadMapOf<Patches, PitchLinearShape<U16, U8>, U8, U4>>()),
        ("simt-a", map::<SimtA<MatrixShape<U8, U2>, Policy>>()),
        ("simt-b", map::<SimtB<MatrixShape<U2, U16>, Policy>>()),
        ("simt-c", map::<SimtC<MatrixShape<U8, U16>, Policy>>()),
        ("tensor-op-a", map::<TensorOpA<U16, U16>>()),
        ("tensor-op-b", map::<TensorOpB<U16, U16>>()),
        ("tensor-op-c", map::<TensorOpC<U16, U16>>()),
        ("warpgroup-c", map::<WarpgroupC<U8>>()),
        ("volta-a", map::<VoltaA<U32, ColumnMajor>>()),
        ("volta-b", map::<VoltaB<U32, ColumnMajor>>().transposed()),
        ("volta-c", upper_half_of_volta_c().unwrap().transposed()),
    ];
    pictures.into_iter().map(|(name, picture)| (name, picture.to_svg())).collect()
}

fn packed<L: Layout>(extent: L::Coord) -> Picture {
    Picture::of_layout(L::packed(extent), extent).unwrap()
}

fn map<M: ThreadMap>() -> Picture {
    Picture::of_map::<M>().unwrap()
}

/// Draws a packed layout of 16-bit elements with a cell for each vector of `length`. Lines run down the page.
fn vectors<L: Layout>(contiguous: i32, strided: i32, length: i64) -> Picture {
    let extent = PitchLinearCoord::new(contiguous, strided);
    let elements = L::VALUE.over(extent, L::VALUE.packed_stride(extent)).unwrap();
    Picture::new(&elements.recast(16, 16 * length).unwrap()).unwrap()
}

/// Draws the rows that lanes 0 to 15 hold, since the smallest whole tile is too large to read.
fn upper_half_of_volta_c() -> Result<Picture, LayoutError> {
    let whole = Pattern::of::<RowMajor, VoltaC<U32, U32>>(Transfer::Store).thread_value(&LayoutValue::of("(32,32)"))?;
    let half = whole.compose_by_mode(&Tiler::by_mode(&[Tiler::whole(&LayoutValue::of("16:1"))?])?)?;
    let extent = PitchLinearCoord::new(32, 16);
    packed::<PitchLinear>(extent).by_thread(&Pattern::new(Transfer::Store, &half, extent)?)
}
