//! The words that the micro-kernel multiplies, and how each type of element becomes them.

use std::marker::PhantomData;

use half::{bf16, f16};
use typenum::{U1, U2, U4};

use super::tiles::{Core, Side};
use crate::kernel::GemmElement;
use crate::kernel::gemm::element::Sum;
use crate::shape::{Extent, Times};
use crate::tensor::{Element, Fragment};

/// An accumulator type. A *word* has its size, and holds one operand's factors for one multiply-add.
pub trait Word: Sum {
    type Factor: Element;

    /// The factors in a word, which are neighbours along K.
    type Depth: Extent;

    type Lanes<B: Core>: Side;

    /// Adds the products of the words in each lane.
    #[inline(always)]
    fn accumulate<B: Core>(thread: B, words: [Vector<B, Self>; 2], sums: Vector<B, Self>) -> Vector<B, Self> {
        thread.multiply_add_lanes(words, sums)
    }
}

/// A register of words, or of sums.
pub type Vector<B, W> = Fragment<W, <W as Word>::Lanes<B>>;

impl Word for f32 {
    type Factor = f32;
    type Depth = U1;
    type Lanes<B: Core> = B::Singles;
}

impl Word for f64 {
    type Factor = f64;
    type Depth = U1;
    type Lanes<B: Core> = B::Doubles;
}

/// Bytes are widened to `i16`, since x86's byte multiplications either saturate or need one side to be unsigned.
impl Word for i32 {
    type Factor = i16;
    type Depth = U2;
    type Lanes<B: Core> = B::Singles;

    #[inline(always)]
    fn accumulate<B: Core>(thread: B, [a, b]: [Vector<B, i32>; 2], sums: Vector<B, i32>) -> Vector<B, i32> {
        thread.dot2([a.recast(), b.recast()], sums)
    }
}

/// A way to make words from the rows of a matrix.
pub trait Conversion: Copy {
    type From: Element;
    type Word: Word;

    /// The elements of one row that go into a word.
    type Run: Extent;

    /// The rows that go into a word.
    const ROWS: i32 = 1;

    /// Whether a word is the bytes of its elements, as they lie in a row.
    const IS_COPY: bool = Self::Run::VALUE * size_of::<Self::From>() == size_of::<Self::Word>();

    /// Makes a vector of words. `row(index)` loads the elements from each of the `ROWS` rows.
    fn words<B: Core>(thread: B, row: impl Fn(i32) -> Source<B, Self>) -> Vector<B, Self::Word>;
}

/// The elements that one row gives to a vector of words.
pub type Source<B, C> = Fragment<<C as Conversion>::From, SourceLength<B, C>>;
pub type SourceLength<B, C> = Times<<<C as Conversion>::Word as Word>::Lanes<B>, <C as Conversion>::Run>;

/// An element type of A and B. The type is also its own [`Conversion`], for rows that run along K.
pub trait Packable: GemmElement<Scalar: Word> + Conversion<From = Self, Word = <Self as GemmElement>::Scalar> {
    /// The conversion of rows that run across K.
    type Across: Conversion<From = Self, Word = Self::Scalar>;

    /// The two conversions for a dot-product instruction, whose words hold the elements as they are. A type that has no such
    /// instruction names its usual ones.
    type DotAlong: Conversion<From = Self, Word = Self::Scalar>;
    type DotAcross: Conversion<From = Self, Word = Self::Scalar>;

    /// Whether its elements are words already, so that the micro-kernel can read them where they are.
    const IS_WORD: bool = size_of::<Self>() == size_of::<Self::Scalar>();

    /// The elements in a word.
    const DEPTH: i32 = Self::Run::VALUE as i32;
}

macro_rules! floats {
    ($($float:ty: $along:ty, $across:ty;)*) => {$(
        impl Conversion for $float {
            type From = Self;
            type Word = <Self as GemmElement>::Scalar;
            type Run = U1;

            #[inline(always)]
            fn words<B: Core>(thread: B, row: impl Fn(i32) -> Source<B, Self>) -> Vector<B, Self::Word> {
                Self::widen(thread, row(0).recast())
            }
        }

        impl Packable for $float {
            type Across = Self;
            type DotAlong = $along;
            type DotAcross = $across;
        }
    )*};
}

floats! {
    f32: Self, Self;
    f64: Self, Self;
    f16: Self, Self;
    bf16: Copied<Self>, Zipped<Self>;
}

impl Conversion for i8 {
    type From = i8;
    type Word = i32;
    type Run = U2;

    #[inline(always)]
    fn words<B: Core>(thread: B, row: impl Fn(i32) -> Source<B, Self>) -> Vector<B, i32> {
        thread.to_i16(row(0)).recast()
    }
}

impl Packable for i8 {
    type Across = Interleaved;
    type DotAlong = Copied<Self>;
    type DotAcross = Zipped<Self>;
}

/// Pairs each byte with the one below it.
#[derive(Clone, Copy)]
pub struct Interleaved;

impl Conversion for Interleaved {
    type From = i8;
    type Word = i32;
    type Run = U1;
    const ROWS: i32 = 2;

    #[inline(always)]
    fn words<B: Core>(thread: B, row: impl Fn(i32) -> Source<B, Self>) -> Vector<B, i32> {
        thread.to_i16(thread.weave([row(0), row(1)])).recast()
    }
}

/// Takes four bytes of a row as a word.
#[derive(Clone, Copy)]
pub struct Copied<T>(PhantomData<T>);

/// Makes a word of each element and those below it, which is the VNNI layout.
#[derive(Clone, Copy)]
pub struct Zipped<T>(PhantomData<T>);

macro_rules! narrow {
    ($($element:ty: $count:ty => $word:ty),*) => {$(
        impl Conversion for Copied<$element> {
            type From = $element;
            type Word = $word;
            type Run = $count;

            #[inline(always)]
            fn words<B: Core>(_: B, row: impl Fn(i32) -> Source<B, Self>) -> Vector<B, $word> {
                row(0).recast()
            }
        }

        impl Conversion for Zipped<$element> {
            type From = $element;
            type Word = $word;
            type Run = U1;
            const ROWS: i32 = <$count>::VALUE as i32;

            #[inline(always)]
            fn words<B: Core>(thread: B, row: impl Fn(i32) -> Source<B, Self>) -> Vector<B, $word> {
                thread.zip(row).recast()
            }
        }
    )*};
}

narrow!(bf16: U2 => f32, i8: U4 => i32);
