//! Layouts and thread maps from the algebra, in the hands of iterators.

use warploom::backend::sim::Operation;
use warploom::backend::{Backend, GlobalMut, Simulator};
use warploom::iterator::{RegularTileIterator, TileIterator, TileIteratorMut};
use warploom::layout::*;
use warploom::shape::{Contiguous, MatrixCoord, MatrixShape, PitchLinearCoord, PitchLinearShape, Strided};
use warploom::tensor::View;
use warploom::typenum::{U1, U2, U4, U8, U12, U16, U24};

use crate::kernels::{Stage, assert_costs};
use crate::model::{any_model, are_different, offsets, seeded};
use crate::swizzle::any_swizzle;

macro_rules! values {
    ($($name:ident = $text:literal;)*) => {$(
        struct $name;

        impl ConstLayout for $name {
            const VALUE: LayoutValue = LayoutValue::of($text);
        }
    )*};
}
pub(crate) use values;

values! {
    Swizzled = "Sw<2,2,3> o 8 o (24,16):(1,24)";
    Backwards = "Linear<1,2,4,12,17> o 500 o ((2,3,4),(4,4)):((1,8,-26),(2,104))";
    Padded = "(24,16):(1,26)";
    Stripes = "((2,16),(4,3)):((4,24),(1,8))";
    Columns = "((8,4),(4,3)):((1,96),(24,8))";
    Sums = "((4,8),(2,2)):((32,1),(16,8))";
    Stages = "Sw<2,2,3> o 4 o ((4,4),2):((1,8),4)";
}

type Tile = PitchLinearShape<U24, U16>;
type In = ThreadMapOf<Stripes, Tile, U12, U4>;
type Out = ThreadMapOf<Columns, Tile, U12, U2>;

/// Each element arrives where the two thread-value layouts say, at the cost that the analysis gives.
fn check_exchange<V: ConstLayout>(store_bytes: u32) {
    let by_thread = |layout: LayoutValue| {
        Vec::from_iter(offsets(&layout.select(&[1, 0]).unwrap()).into_iter().map(|index| index as u32))
    };
    let mut to = vec![0; 384];
    let report = Stage::<u32, LayoutOf<V>, In, Out, Strided>::simulate(
        &Simulator::new(),
        1,
        &by_thread(Stripes::VALUE),
        &mut to,
    );
    assert_eq!(to, by_thread(Columns::VALUE), "{report}");
    let store = Analysis::of::<u32, LayoutOf<V>, In>(Transfer::Store);
    assert_eq!(store.access_bytes, store_bytes);
    assert_costs(&report, Operation::Store, &store);
    assert_costs(&report, Operation::Load, &Analysis::of::<u32, LayoutOf<V>, Out>(Transfer::Load));
}

#[test]
fn iterators_move_each_element_as_the_values_say() {
    check_exchange::<Swizzled>(16);
    check_exchange::<Padded>(8);
    check_exchange::<Backwards>(4);
}

/// Writes the number of each step to the tile that it reaches.
#[warploom::kernel(threads = 4)]
fn wander<B: Backend>(thread: B, memory: GlobalMut<B, u32>) {
    type Map = Stripmined<PitchLinearShape<U16, U1>, U4, U4>;
    let view = View::<_, LayoutOf<Stages>>::packed(memory, PitchLinearCoord::new(16, 2));
    let mut tiles = RegularTileIterator::<_, _, Map, Contiguous>::new(view, thread.thread_index(), Default::default());
    for step in 1..=24 {
        tiles.store([step; 4].into());
        tiles.move_tiles(if step % 2 == 1 { PitchLinearCoord::new(0, 1) } else { PitchLinearCoord::new(1, -1) });
    }
}

#[test]
fn an_iterator_steps_past_the_extent_and_through_periods_of_the_swizzle() {
    let longer = LayoutValue::of("Sw<2,2,3> o 4 o ((4,4),(2,12)):((1,8),(4,32))");
    let capacity = LayoutOf::<Stages>::new(0).capacity(PitchLinearCoord::new(16 * 12, 2));
    assert_eq!(Some(capacity), longer.cosize());
    let (mut memory, mut expected) = (vec![0; capacity as usize], vec![0; capacity as usize]);
    offsets(&longer).into_iter().zip(0..).for_each(|(offset, index)| expected[offset as usize] = index / 16 + 1);
    let report = Wander::simulate(&Simulator::new(), 1, &mut memory);
    assert!(report.is_clean(), "{report}");
    assert_eq!(memory, expected);
}

#[test]
fn a_last_mode_of_one_place_still_says_where_the_next_lies() {
    let (stage, third) = (LayoutValue::of("(8,(2,1)):(1,(8,100))"), PitchLinearCoord::new(1, 5));
    assert_eq!((stage.offset(third, 0), stage.capacity(PitchLinearCoord::new(8, 6), 0)), (209, 216));
}

#[test]
fn any_value_is_the_same_function_once_it_is_lowered_for_a_kernel() {
    seeded(500, (any_swizzle(), -9..9i64, any_model(2), any_model(2)), |(swizzle, origin, across, down)| {
        let layout = LayoutValue::of(&format!("{swizzle} o {origin} o nest({}, {})", across.value(), down.value()));
        let (all, width) = (offsets(&layout), across.size() as i32);
        let one_to_one = are_different(all.clone());
        for (index, &offset) in (0..).zip(&all).step_by(5) {
            let (coord, found) =
                (PitchLinearCoord::new(index % width, index / width), layout.inverse(offset, 0).unwrap());
            assert_eq!([layout.offset(coord, 0), layout.offset(found, 0)], [offset; 2], "{layout} at {coord:?}");
            assert!(found == coord || !one_to_one);
            assert_eq!(layout.inverse(offset + 1, 0).is_some(), all.contains(&(offset + 1)));
        }
        assert_eq!(Some(layout.capacity(layout.atom(), 0)), layout.cosize());
    });
}

#[test]
fn a_matrix_order_keeps_the_inverse_and_capacity_of_a_closed_layout() {
    let layout = AsRowMajor::<LayoutOf<Padded>>::packed(MatrixCoord::new(16, 24));
    assert_eq!([layout.inverse(27), layout.inverse(25)], [Some(MatrixCoord::new(1, 1)), None]);
    assert_eq!(layout.capacity(MatrixCoord::new(16, 24)), 15 * 26 + 24);
}

#[test]
fn cutes_layout_for_the_sums_of_an_instruction_is_the_librarys_map() {
    type Written = ThreadMapOf<Sums, MatrixShape<U16, U8>, U4, U2>;
    type Ready = TensorOpC<U16, U8>;
    assert!((0..32).all(|lane| Written::initial_offset(lane) == Ready::initial_offset(lane)));
    assert!((0..4).all(|index| Written::element_offset(index) == Ready::element_offset(index)));
    assert_eq!((Written::THREADS, Written::iterations()), (Ready::THREADS, Ready::iterations()));
}
