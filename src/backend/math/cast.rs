//! Conversions between any two elements. Every `match` here is on a type, and folds away.

use bytemuck::cast;
use half::{bf16, f16};

use crate::backend::Backend;
use crate::shape::Extent;
use crate::tensor::{Element, ElementType, F8E4M3, F8E5M2, Fragment};

#[inline(always)]
pub(super) fn all<From: Element, To: Element, N: Extent>(
    thread: impl Backend,
    values: Fragment<From, N>,
) -> Fragment<To, N> {
    if const { From::ELEMENT_TYPE as u8 == To::ELEMENT_TYPE as u8 } {
        values.map(cast)
    } else if const { matches!(From::ELEMENT_TYPE, ElementType::F16) } {
        from_primitives(thread, thread.to_f32::<f16, N>(values.map(cast)))
    } else if const { matches!(From::ELEMENT_TYPE, ElementType::Bf16) } {
        from_primitives(thread, thread.to_f32::<bf16, N>(values.map(cast)))
    } else {
        from_primitives(thread, values)
    }
}

#[inline(always)]
fn from_primitives<From: Element, To: Element, N: Extent>(
    thread: impl Backend,
    values: Fragment<From, N>,
) -> Fragment<To, N> {
    if const { matches!(To::ELEMENT_TYPE, ElementType::F16) } {
        thread.round_to::<f16, N>(values.map(round_to_odd)).map(cast)
    } else if const { matches!(To::ELEMENT_TYPE, ElementType::Bf16) } {
        thread.round_to::<bf16, N>(values.map(round_to_odd)).map(cast)
    } else if const { matches!(To::ELEMENT_TYPE, ElementType::E4M3 | ElementType::E5M2) } {
        values.map(round_to_odd).map(convert)
    } else {
        values.map(convert)
    }
}

/// `value as To`, between the types that `as` takes, and FP8 by way of `f32`.
#[inline(always)]
fn convert<From: Element, To: Element>(value: From) -> To {
    macro_rules! as_to {
        ($value:expr) => {{
            let value = $value;
            match To::ELEMENT_TYPE {
                ElementType::E4M3 => cast(F8E4M3::from_f32(value as f32)),
                ElementType::E5M2 => cast(F8E5M2::from_f32(value as f32)),
                ElementType::I8 => cast(value as i8),
                ElementType::U8 => cast(value as u8),
                ElementType::I16 => cast(value as i16),
                ElementType::U16 => cast(value as u16),
                ElementType::I32 => cast(value as i32),
                ElementType::U32 => cast(value as u32),
                ElementType::I64 => cast(value as i64),
                ElementType::U64 => cast(value as u64),
                ElementType::F32 => cast(value as f32),
                ElementType::F64 => cast(value as f64),
                ElementType::F16 | ElementType::Bf16 => unreachable!("the back end rounds to these"),
            }
        }};
    }
    match From::ELEMENT_TYPE {
        ElementType::E4M3 => as_to!(cast::<From, F8E4M3>(value).to_f32()),
        ElementType::E5M2 => as_to!(cast::<From, F8E5M2>(value).to_f32()),
        ElementType::I8 => as_to!(cast::<From, i8>(value)),
        ElementType::U8 => as_to!(cast::<From, u8>(value)),
        ElementType::I16 => as_to!(cast::<From, i16>(value)),
        ElementType::U16 => as_to!(cast::<From, u16>(value)),
        ElementType::I32 => as_to!(cast::<From, i32>(value)),
        ElementType::U32 => as_to!(cast::<From, u32>(value)),
        ElementType::I64 => as_to!(cast::<From, i64>(value)),
        ElementType::U64 => as_to!(cast::<From, u64>(value)),
        ElementType::F32 => as_to!(cast::<From, f32>(value)),
        ElementType::F64 => as_to!(cast::<From, f64>(value)),
        ElementType::F16 | ElementType::Bf16 => unreachable!("the back end widens these"),
    }
}

/// `value` if an `f32` holds it, and otherwise whichever neighbour has an odd significand.
///
/// That is never a tie between two narrower floats, so rounding it gives what rounding `value` would.
#[inline(always)]
fn round_to_odd<T: Element>(value: T) -> f32 {
    let wide = match T::ELEMENT_TYPE {
        ElementType::I32 | ElementType::U32 | ElementType::F64 => convert::<T, f64>(value),
        ElementType::I64 => shorten(cast(value), cast::<T, i64>(value).unsigned_abs()).cast_signed() as f64,
        ElementType::U64 => shorten(cast(value), cast(value)) as f64,
        _ => return convert(value),
    };
    let nearest = wide as f32;
    let truncated = nearest.to_bits() - u32::from(f64::from(nearest).abs() > wide.abs());
    f32::from_bits(truncated | u32::from(f64::from(nearest) != wide))
}

/// The `bits` of an integer of this `magnitude`, rounded to odd if an `f64` may not hold them.
#[inline(always)]
fn shorten(bits: u64, magnitude: u64) -> u64 {
    const SPARE: u32 = u64::BITS - f64::MANTISSA_DIGITS;
    let odd = (bits >> SPARE | u64::from(bits.trailing_zeros() < SPARE)) << SPARE;
    if magnitude >> f64::MANTISSA_DIGITS == 0 { bits } else { odd }
}
