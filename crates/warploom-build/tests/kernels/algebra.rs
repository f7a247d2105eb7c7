//! Transposes through layouts and thread maps that the algebra builds.

use warploom::backend::{Backend, Global, GlobalMut, Pointer};
use warploom::iterator::{RegularTileIterator, TileIterator, TileIteratorMut};
use warploom::layout::{ConstLayout, Layout, LayoutOf, LayoutValue, PitchLinear, ThreadMap, ThreadMapOf, Transposed};
use warploom::shape::{PitchLinearCoord, PitchLinearShape, Strided, Times};
use warploom::tensor::View;
use warploom::typenum::{U3, U4, U8, U24, U32, U81};

type Side = Times<U81, U81>;

macro_rules! values {
    ($($name:ident = $text:expr;)*) => {$(
        pub struct $name;

        impl ConstLayout for $name {
            const VALUE: LayoutValue = LayoutValue::of($text);
        }
    )*};
}

values! {
    Blocks = "blocked_product(Sw<3,2,3> o (8,4), (4,8):(8,1))";
    Patches = "select(zipped_divide((32,32), <4,2>), 1, 0)";
    Odd = "Linear<1,2,4,8,16,36,72,140> o 8 o raked_product((3,2):(1,3), (8,12):(12,1))";
    Threes = "((8,24),3):((3,24),1)";
    // As many modes and shifts as a type can have.
    Longest = "Linear<1,2,4,8,16,32,64,128,511,512,1024,2048,4096,8192,16384,32768,65791> o \
               ((3,3,3,3,3,3,3,3),(3,3,3,3,3,3,3,3)):((1,5,7,11,13,17,19,23),(29,31,37,41,43,47,53,59))";
    Scattered = "((3,3,3,3,3,3,3,3,3,3,3,3,3,3,3),3):((1,9,81,729,6561,59049,531441,4782969,\
                 3,27,243,2187,19683,177147,1594323),14348907)";
}

#[warploom::kernel(threads = 128, shared_bytes = 32768)]
fn transpose<B: Backend, L: Layout<Coord = PitchLinearCoord>, M: ThreadMap<Coord = PitchLinearCoord>>(
    thread: B,
    from: Global<B, f32>,
    to: GlobalMut<B, f32>,
    origin: PitchLinearCoord,
) {
    fn tiles<P: Pointer, L: Layout<Coord = PitchLinearCoord>, M: ThreadMap<Coord = PitchLinearCoord>>(
        pointer: P,
        origin: PitchLinearCoord,
    ) -> RegularTileIterator<P, L, M, Strided> {
        RegularTileIterator::new(View::packed(pointer, M::tile()), pointer.thread().thread_index(), origin)
    }
    tiles::<_, L, M>(thread.shared(), origin).store(tiles::<_, PitchLinear, M>(from, origin).load());
    thread.barrier();
    tiles::<_, PitchLinear, M>(to, origin).store(tiles::<_, L, Transposed<M>>(thread.shared(), origin).load());
}

warploom::instantiate!(
    blocks = Transpose<LayoutOf<Blocks>, ThreadMapOf<Patches, PitchLinearShape<U32, U32>, U8, U4>>,
    odd = Transpose<LayoutOf<Odd>, ThreadMapOf<Threes, PitchLinearShape<U24, U24>, U3>>,
    longest = Transpose<LayoutOf<Longest>, ThreadMapOf<Scattered, PitchLinearShape<Side, Side>, U3>>,
);
