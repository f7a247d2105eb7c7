//! The variants that a GPU has for each type of GEMM, with those of the fastest kernel first.

use half::{bf16, f16};

use super::classic::Family;
use super::dispatch;
use super::hopper::{
    Fp8, Half, Large, Medium, PackedMedium, PackedSmall, PackedWide, PingPong, Plain, Promoted, Small, Unpacked, Wide,
};
use super::job::{Job, Problem};
use super::tensor_core::{self, TensorCoreGemm};
use super::variant::{Variant, ampere, classic, hopper, tiny};
use super::{Dp4a, Simt, VoltaMma};
use crate::backend::{Gpu, MultipliesWith};
use crate::iterator::{Aligned, AnyAlignment};
use crate::kernel::gemm::job::{GemmOptions, Multiply};
use crate::kernel::gemm::operands::Request;
use crate::kernel::{Activation, Fused, GemmError, Int4, Outcome, Plan};
use crate::layout::{ColumnMajor, RowMajor};
use crate::tensor::{F8E4M3, F8E5M2, Order};

/// Evaluates `$variants` with `$name` as the type for this order.
macro_rules! by_order {
    ($order:expr, |$name:ident| $variants:expr) => {
        if $order == Order::RowMajor {
            type $name = RowMajor;
            $variants
        } else {
            type $name = ColumnMajor;
            $variants
        }
    };
}

macro_rules! classic_variant {
    ($family:ty, $problem:expr) => {
        by_order!($problem.orders[0], |Left| by_order!($problem.orders[1], |Right| {
            if $problem.alignment >= <$family>::ACCESS_BYTES {
                classic::<D, $family, Left, Right, Aligned, E>()
            } else {
                classic::<D, $family, Left, Right, AnyAlignment, E>()
            }
        }))
    };
}

fn of_f32<D: Gpu, E: Fused<f32>>(problem: &Problem) -> Vec<Variant<D, f32, E>> {
    vec![classic_variant!(Simt, problem)]
}

fn of_f16<D: Gpu, E: Fused<f16>>(problem: &Problem) -> Vec<Variant<D, f32, E>> {
    Vec::from_iter(of_halves::<D, f16, E>(problem).into_iter().chain([classic_variant!(VoltaMma, problem)]))
}

fn of_halves<D: Gpu, T: TensorCoreGemm, E: Fused<T>>(problem: &Problem) -> Vec<Variant<D, T::Scalar, E>> {
    fn by_b<D: Gpu, T: TensorCoreGemm, Right: tensor_core::Order, E: Fused<T>>(
        a: Order,
    ) -> Vec<Variant<D, T::Scalar, E>> {
        if a == Order::ColumnMajor {
            return vec![
                hopper::<D, Plain<T, ColumnMajor, Right>, Large, E>(),
                hopper::<D, Plain<T, ColumnMajor, Right>, Medium, E>(),
                ampere::<D, T, ColumnMajor, Right, E>(),
            ];
        }
        vec![
            hopper::<D, Plain<T, RowMajor, Right>, Large, E>(),
            hopper::<D, Plain<T, RowMajor, Right>, PingPong, E>(),
            hopper::<D, Plain<T, RowMajor, Right>, Wide, E>(),
            hopper::<D, Plain<T, RowMajor, Right>, Medium, E>(),
            hopper::<D, Plain<T, RowMajor, Right>, Small, E>(),
            tiny::<D, T, RowMajor, Right, E>(),
            ampere::<D, T, RowMajor, Right, E>(),
        ]
    }
    by_order!(problem.orders[1], |Right| by_b::<D, T, Right, E>(problem.orders[0]))
}

/// `Info::why_unsuitable` rules the tensor cores out for any other orders, here and below.
fn of_i8<D: Gpu, E: Fused<i8>>(problem: &Problem) -> Vec<Variant<D, i32, E>> {
    vec![
        hopper::<D, Plain<i8, RowMajor, ColumnMajor>, Large, E>(),
        hopper::<D, Plain<i8, RowMajor, ColumnMajor>, Medium, E>(),
        ampere::<D, i8, RowMajor, ColumnMajor, E>(),
        classic_variant!(Dp4a, problem),
    ]
}

fn of_e4m3<D: Gpu>(_: &Problem) -> Vec<Variant<D, f32, Activation>> {
    type Both = Promoted<F8E4M3, F8E4M3>;
    vec![hopper::<D, Both, Wide, _>(), hopper::<D, Both, Medium, _>(), hopper::<D, Both, Small, _>()]
}

fn of_fp8<D: Gpu, A: Fp8 + MultipliesWith<B>, B: Fp8 + MultipliesWith<A>>(
    problem: &Problem,
) -> Vec<Variant<D, f32, Activation>> {
    vec![if problem.is_transposed {
        hopper::<D, Promoted<B, A>, Medium, _>()
    } else {
        hopper::<D, Promoted<A, B>, Medium, _>()
    }]
}

fn of_int4<D: Gpu, T: Half>(_: &Problem) -> Vec<Variant<D, f32, Activation>> {
    vec![
        hopper::<D, Unpacked<T>, PackedWide, _>(),
        hopper::<D, Unpacked<T>, PackedMedium, _>(),
        hopper::<D, Unpacked<T>, PackedSmall, _>(),
    ]
}

/// The kernels' epilogue is `$epilogue`. A GEMM of several types can only have an `Activation`, which the cast shows.
macro_rules! multiply {
    ([$($result:ty),*] = $a:ty, $b:ty: $names:expr, $epilogue:ty, $variants:expr) => {$(
        impl<D: Gpu> Multiply<$result, $a, $b> for D {
            const KERNELS: &'static [&'static str] = &$names;

            #[doc(hidden)]
            fn run<E: Fused<$result>>(
                &self,
                request: Request<'_, D, $result, E, $a, $b>,
                options: GemmOptions<'_, D, $result>,
            ) -> Result<Outcome<D::Report>, GemmError<D::Error>> {
                let epilogue: $epilogue = bytemuck::cast(request.epilogue);
                Job::with(request, epilogue, |job| dispatch::run(self, $variants(&job.problem), job, options))
            }

            #[doc(hidden)]
            fn plans<E: Fused<$result>>(
                &self,
                request: Request<'_, D, $result, E, $a, $b>,
                options: GemmOptions<'_, D, $result>,
                are_timed: bool,
            ) -> Result<Vec<Plan>, GemmError<D::Error>> {
                let epilogue: $epilogue = bytemuck::cast(request.epilogue);
                Job::with(request, epilogue, |job| dispatch::plans(self, $variants(&job.problem), job, options, are_timed))
            }
        }
    )*};
}

multiply!([f32] = f32, f32: ["simt"], E, of_f32::<D, E>);
multiply!([f16] = f16, f16: ["hopper", "ampere", "volta"], E, of_f16::<D, E>);
multiply!([bf16] = bf16, bf16: ["hopper", "ampere"], E, of_halves::<D, bf16, E>);
multiply!([i8] = i8, i8: ["hopper", "ampere", "dp4a"], E, of_i8::<D, E>);
multiply!([f32] = f16, f16: ["hopper", "ampere", "volta"], Activation, of_f16::<D, Activation>);
multiply!([f32] = bf16, bf16: ["hopper", "ampere"], Activation, of_halves::<D, bf16, Activation>);
multiply!([f16, bf16, f32] = F8E4M3, F8E4M3: ["hopper"], Activation, of_e4m3::<D>);
multiply!([f16, bf16, f32] = F8E4M3, F8E5M2: ["hopper"], Activation, of_fp8::<D, F8E4M3, F8E5M2>);
multiply!([f16, bf16, f32] = F8E5M2, F8E4M3: ["hopper"], Activation, of_fp8::<D, F8E5M2, F8E4M3>);
multiply!([f16, bf16, f32] = F8E5M2, F8E5M2: ["hopper"], Activation, of_fp8::<D, F8E5M2, F8E5M2>);
multiply!([f16] = f16, Int4: ["hopper"], Activation, of_int4::<D, f16>);
multiply!([bf16] = bf16, Int4: ["hopper"], Activation, of_int4::<D, bf16>);
