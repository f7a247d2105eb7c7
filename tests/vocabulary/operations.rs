//! The operations that are built on an iterator's general load and store, and what an iterator refuses at run time.

use warploom::backend::{Backend, Global, GlobalMut, Pointer, Simulator};
use warploom::iterator::*;
use warploom::layout::{ColumnMajor, Layout, RowMajor};
use warploom::shape::{MatrixCoord, Rows};
use warploom::tensor::{Fragment, View};
use warploom::typenum::{U1, U2, U4, U8};

use crate::kernels::{Squares, Strips};

/// One thread's 2 x 4 tile, in four accesses.
type Map = Strips<U4, U2, U1, U2>;
type Tiles<P, V = AnyAlignment, O = InOrder> = PredicatedTileIterator<P, RowMajor, Map, Rows, V, O>;
type Pair<P> = Zip<Tiles<P>, RegularTileIterator<P, RowMajor, Map, Rows>>;

const ORIGIN: MatrixCoord = MatrixCoord::new(0, 0);
const ODD_ACCESSES: Predicates = Predicates::NONE.with(1, true).with(3, true);

/// Rows are 10 apart in a memory that counts up, so that an element reads as its row and its column.
fn rows<P: Pointer>(memory: P, rows: i32, columns: i32) -> View<P, RowMajor> {
    View::new(memory, RowMajor::new(10), MatrixCoord::new(rows, columns))
}

/// A test whose body is a kernel of one thread, over 200 elements that count up.
macro_rules! simulated_test {
    ($name:ident, |$memory:ident| $body:block) => {
        #[test]
        fn $name() {
            #[warploom::kernel(threads = 1)]
            fn body<B: Backend>(_thread: B, $memory: GlobalMut<B, u8>) $body

            let mut memory: Vec<u8> = (0..200).collect();
            let report = Body::simulate(&Simulator::new(), 1, &mut memory);
            assert!(report.is_clean(), "{report}");
        }
    };
}

simulated_test!(a_zip_forwards_every_load_and_step, |memory| {
    let mut pair = Pair::new((rows(memory, 8, 8), rows(memory.offset(100), 8, 8)), 0, ORIGIN);
    let firsts = |(first, second): (Fragment<u8, U8>, Fragment<u8, U8>)| (first[0], second[0]);
    assert_eq!(firsts(pair.load_and_advance()), (0, 100));
    assert_eq!(firsts(pair.load()), (20, 120));
    assert_eq!(firsts(pair.load_at(MatrixCoord::new(1, 2))), (32, 132));
    assert_eq!(firsts(pair.load_at_element(-6)), (14, 114));
    assert_eq!(pair.load_if(ODD_ACCESSES).0, [0, 0, 22, 23, 0, 0, 32, 33].into());
    assert_eq!(pair.load_if(ODD_ACCESSES).1, [0, 0, 122, 123, 0, 0, 132, 133].into());
    pair.advance();
    assert_eq!(pair.coordinate(7), MatrixCoord::new(5, 3));
    pair.retreat();
    assert_eq!(firsts(pair.load()), (20, 120));
});

simulated_test!(a_zip_forwards_every_store, |memory| {
    let mut pair = Pair::new((rows(memory, 8, 8), rows(memory.offset(100), 8, 8)), 0, ORIGIN);
    let filled = |value: u8| ([value; 8].into(), [value + 1; 8].into());
    pair.store_and_advance(filled(200));
    pair.store(filled(210));
    pair.store_if(ODD_ACCESSES, filled(220));
    pair.store_at(MatrixCoord::new(2, 4), filled(230));
    pair.store_at_element(40, filled(240));
    for (offset, value) in [(13, 200), (31, 210), (32, 220), (44, 230), (73, 240)] {
        assert_eq!([memory.offset(offset).read(), memory.offset(offset + 100).read()], [value, value + 1]);
    }
});

simulated_test!(predicates_come_from_bounds_or_from_a_closure, |memory| {
    let pair = Pair::new((rows(memory, 8, 8), rows(memory, 8, 8)), 0, MatrixCoord::new(2, 4));
    assert_eq!(pair.predicates_where(|first| first.column == 6), ODD_ACCESSES);
    assert_eq!(pair.predicates_within(MatrixCoord::new(3, 8)), Predicates::NONE.with(0, true).with(1, true));
    assert_eq!(pair.predicates_within(MatrixCoord::new(4, 7)), Predicates::NONE.with(0, true).with(2, true));
    let before = Tiles::<_>::new(rows(memory, 8, 8), 0, MatrixCoord::new(0, -1));
    assert_eq!(before.predicates_within(MatrixCoord::new(8, 8)), ODD_ACCESSES);
});

simulated_test!(a_mask_can_be_read_set_cleared_and_enabled, |memory| {
    let views = (rows(memory, 1, 3), rows(memory.offset(100), 1, 3));
    let mut pair = Zip::<Tiles<_>, Tiles<_>>::new(views, 0, ORIGIN);
    let within_bounds = Predicates::NONE.with(0, true).with(1, true);
    assert_eq!(pair.mask(), within_bounds);
    pair.set_mask(ODD_ACCESSES);
    assert_eq!((pair.mask(), pair.load().1), (within_bounds & ODD_ACCESSES, [0, 0, 102, 0, 0, 0, 0, 0].into()));
    pair.clear_mask();
    assert_eq!((pair.mask(), pair.load()), (Predicates::NONE, Default::default()));
    pair.enable_mask();
    assert_eq!((pair.mask(), pair.load().1), (within_bounds, [100, 101, 102, 0, 0, 0, 0, 0].into()));
});

simulated_test!(the_residue_comes_first_and_then_the_whole_tiles, |memory| {
    let mut tiles = Tiles::<_, AnyAlignment, ResidueFirst>::new(rows(memory, 6, 4), 0, MatrixCoord::new(1, 0));
    assert_eq!(tiles.tile_count(), 3);
    let first_column = [(); 4].map(|()| tiles.load_and_advance()).map(|tile| [tile[0], tile[4]]);
    assert_eq!(first_column, [[50, 0], [10, 20], [30, 40], [0, 0]]);
});

simulated_test!(accesses_and_parts_lie_under_a_load, |memory| {
    let tiles = Tiles::<_, Aligned>::new(rows(memory, 3, 4), 0, MatrixCoord::new(2, 0));
    assert_eq!(Tiles::<GlobalMut<B, u8>, Aligned>::VECTOR_LENGTH, 2);
    let vectors = [0, 2, 4, 6].map(|index| tiles.vector(index)).map(|vector| (vector.pointer.read(), vector.enabled));
    assert_eq!(vectors, [(20, true), (22, true), (30, false), (32, false)]);
    tiles.store_part::<U2>(1, [1, 2].into());
    assert_eq!([tiles.load_part::<U4>(0), tiles.load_part::<U4>(1)], [[20, 21, 1, 2].into(), Fragment::zero()]);
    assert_eq!(RegularTileIterator::<_, RowMajor, Map, Rows>::new(rows(memory, 2, 4), 0, ORIGIN).pointer(6).read(), 12);
});

simulated_test!(a_transposing_iterator_knows_where_its_elements_lie, |memory| {
    let view = View::new(memory, ColumnMajor::new(10), MatrixCoord::new(8, 4));
    let tiles = Transposing::<PredicatedTileIterator<_, _, Squares<U8, U4, U1>, Rows, AnyAlignment, ResidueFirst>>::new(
        view, 0, ORIGIN,
    );
    let tile = tiles.load();
    assert_eq!(tile[..6], [0, 10, 20, 30, 1, 11]);
    assert!((0..32).all(|index| view.layout.offset(tiles.coordinate(index)) == i64::from(tile[index])));
});

#[test]
fn an_aligned_iterator_ends_the_launch_if_an_edge_would_cut_an_access() {
    #[warploom::kernel(threads = 1)]
    fn load<B: Backend>(_thread: B, memory: Global<B, u8>, columns: [i32; 3]) {
        let [extent, origin, offset] = columns;
        Tiles::<_, Aligned>::new(rows(memory, 2, extent), 0, MatrixCoord::new(0, origin))
            .load_at(MatrixCoord::new(0, offset));
    }
    let report = |columns| Load::simulate(&Simulator::new(), 1, &[0; 20], columns);
    assert!(report([8, 2, 2]).is_clean());
    for columns in [[7, 2, 2], [8, 1, 2], [8, 2, 1]] {
        assert!(report(columns).to_string().contains("are multiples of its access"), "{columns:?}");
    }
}

#[test]
fn accesses_past_the_128th_follow_the_128th() {
    let predicates = Predicates::ALL.with(127, false);
    assert_eq!([126, 127, 128, 500].map(|access| predicates.allows(access)), [true, false, false, false]);
}
