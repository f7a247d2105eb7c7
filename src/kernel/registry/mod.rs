//! The one list of the ready kernels' variants.
//!
//! For a GPU, each variant becomes an entry point. On the host it becomes a check, at compile time, that a launch of
//! that variant asks for that entry point. `warploom-cuda` and [`fuse!`](crate::fuse) expand the list for both.

#[cfg(feature = "std")]
mod symbols;
pub(super) mod words;

pub(super) use words::program_symbols;

/// Lists the variants of one kernel. A GEMM kernel also takes its operand type, and in brackets its prefix and
/// epilogue.
#[doc(hidden)]
#[macro_export]
macro_rules! __variants {
    (transpose) => { $crate::__variants!(@transpose "1" u8 U16 U4, "2" u16 U8 U2, "4" u32 U4 U1, "8" u64 U2 U1); };
    (rows $T:ident) => { $crate::__variants!(@rows "rows" Normalise FindGreatest $T); };
    (layer $T:ident) => { $crate::__variants!(@layer $T "rope" RopeProgram, "swiglu" SwigluProgram, "embedding" EmbeddingProgram); };
    (attention passes) => { $crate::__variants!(@passes f32 f16 bf16); };
    (rows in clusters) => { $crate::__variants!(@rows "cluster_rows" NormaliseInClusters FindGreatestInClusters f32 f16 bf16); };
    (repack $T:ident) => { $crate::__variant!(["warploom_repack_", stringify!($T)] Repack [$T]); };
    (hopper fp8) => {
        $crate::__variants!(@fp8 "e4m3" F8E4M3 "e4m3" F8E4M3: "small" Small, "medium" Medium, "wide" Wide);
        $crate::__variants!(@fp8 "e4m3" F8E4M3 "e5m2" F8E5M2: "medium" Medium);
        $crate::__variants!(@fp8 "e5m2" F8E5M2 "e4m3" F8E4M3: "medium" Medium);
        $crate::__variants!(@fp8 "e5m2" F8E5M2 "e5m2" F8E5M2: "medium" Medium);
    };
    (hopper int4) => {
        $crate::__variants!(@int4 f16 "small" PackedSmall, f16 "medium" PackedMedium, f16 "wide" PackedWide);
        $crate::__variants!(@int4 bf16 "small" PackedSmall, bf16 "medium" PackedMedium, bf16 "wide" PackedWide);
    };
    (attention ampere $T:ident) => {
        $crate::__variants!(@attention ampere ["warploom", ()] $T);
        $crate::__variant!(["warploom_attention_merge_f32_", stringify!($T)] Merge [f32 $T U128]);
    };
    (attention hopper $T:ident) => {
        $crate::__variants!(@attention hopper ["warploom", ()] $T);
        $crate::__variants!(@heads ["warploom", ()] "hopper" HopperAttention $T Unmodified: "64" U64, "96" U96, "128" U128);
        $crate::__variants!(@heads ["warploom", ()] "hopper" HopperAttention $T Unmodified: "160" U160, "192" U192, "256" U256);
        $crate::__variant!(["warploom_attention_hopper_merge_", stringify!($T)] EarlyMerge [$T]);
    };
    ($kernel:ident $T:ident) => { $crate::__variants!(["warploom", $crate::kernel::Activation] $kernel $T); };

    // A pair of kernel and type that does not exist matches no arm, and so does not compile.
    ($with:tt simd $T:ident) => {};
    ($with:tt reduce f64) => {};
    ($with:tt reduce $T:ident) => { $crate::__variants!(@gemm $with pass $T "reduce" = Reduce [$T]); };
    ($with:tt simt f32) => { $crate::__variants!(@orders classic $with simt f32 Simt); };
    ($with:tt volta f16) => { $crate::__variants!(@orders classic $with volta f16 VoltaMma); };
    ($with:tt dp4a i8) => { $crate::__variants!(@orders classic $with dp4a i8 Dp4a); };
    ($with:tt ampere $T:ident) => { $crate::__variants!(@tensor_cores ampere $with $T); };
    ($with:tt hopper $T:ident) => {
        $crate::__variants!(@tensor_cores hopper $with $T);
        $crate::__variants!($with early_reduce $T);
    };
    ($with:tt early_reduce $T:ident) => { $crate::__variants!(@gemm $with hopper $T "reduce" = EarlyReduce [$T]); };

    (@fp8 $a:literal $A:ident $b:literal $B:ident: $($name:literal $C:ident),*) => {$(
        $crate::__variant!(["warploom_hopper_fp8_", $a, "_", $b, "_", $name] HopperGemm [Promoted[$A $B] $C Activation]);
    )*};
    (@int4 $($T:ident $name:literal $C:ident),*) => {$(
        $crate::__variant!(["warploom_hopper_int4_", stringify!($T), "_", $name] HopperGemm [Unpacked[$T] $C Activation]);
    )*};
    (@transpose $($bytes:literal $T:ident $vector:ident $word:ident),*) => {$(
        $crate::__variant!(["warploom_transpose_", $bytes, "_aligned"] ByVector [$T $vector]);
        $crate::__variant!(["warploom_transpose_", $bytes, "_any"] ByElement [$T $word]);
    )*};
    (@rows $family:literal $kernel:ident $argmax:ident $($T:ident)*) => {$(
        $crate::__variants!(@widths $family $kernel $T "softmax" Exponentials, "layer_norm" Variance, "rms_norm" MeanSquare);
        $crate::__variant!(["warploom_", $family, "_", stringify!($T), "_argmax"] $argmax [$T NarrowOddRows]);
    )*};
    (@widths $family:literal $kernel:ident $T:ident $($name:literal $S:ident),*) => {$(
        $crate::__variants!(@row $family $kernel $T $name $S "narrow" NarrowRows, "medium" MediumRows, "wide" WideRows);
        $crate::__variants!(@row $family $kernel $T $name $S "few" FewRows, "narrow_odd" NarrowOddRows, "wide_odd" WideOddRows);
    )*};
    (@row $family:literal $kernel:ident $T:ident $name:literal $S:ident $($width:literal $C:ident),*) => {$(
        $crate::__variant!(["warploom_", $family, "_", stringify!($T), "_", $name, "_", $width] $kernel [$T $S $C]);
    )*};
    (@layer $T:ident $($name:literal $P:ident),*) => {$(
        $crate::__variant!(["warploom_layer_", stringify!($T), "_", $name, "_any"] ProgramEntry [$P[$T] B0]);
        $crate::__variant!(["warploom_layer_", stringify!($T), "_", $name, "_aligned"] ProgramEntry [$P[$T] B1]);
    )*};
    (@passes $($T:ident)*) => {$(
        $crate::__variant!(["warploom_attention_merge_", stringify!($T), "_", stringify!($T)] Merge [$T $T U128]);
        $crate::__variant!(["warploom_attention_append_", stringify!($T)] Append [$T U128]);
    )*};
    (@attention ampere $with:tt $T:ident) => {
        $crate::__variants!(@heads $with "ampere" AmpereAttention $T Decoding: "decoding_64" U64, "decoding_128" U128, "decoding_256" U256);
        $crate::__variants!(@heads $with "ampere" AmpereAttention $T Prompts: "prompts_64" U64, "prompts_128" U128, "prompts_256" U256);
    };
    (@attention hopper $with:tt $T:ident) => {
        $crate::__variants!(@heads $with "hopper" HopperDecoding $T Decoding: "decoding_64" U64, "decoding_128" U128, "decoding_256" U256);
        $crate::__variants!(@heads $with "hopper" HopperAttention $T Modified: "64_modified" U64, "128_modified" U128, "256_modified" U256);
    };
    (@heads [$prefix:expr, $S:ty] $family:literal $kernel:ident $T:ident $C:ident: $($name:literal $H:ident),*) => {$(
        $crate::__variant!([$prefix, "_attention_", $family, "_", stringify!($T), "_", $name] $kernel [$T $C[$H]] $S);
    )*};

    (@tensor_cores $next:ident $with:tt i8) => { $crate::__variants!(@$next $with i8 "rc" RowMajor ColumnMajor); };
    (@tensor_cores $next:ident $with:tt f16) => { $crate::__variants!(@orders $next $with f16); };
    (@tensor_cores $next:ident $with:tt bf16) => { $crate::__variants!(@orders $next $with bf16); };
    (@orders $next:ident $with:tt $($names:ident)*) => {
        $crate::__variants!(@$next $with $($names)* "rr" RowMajor RowMajor);
        $crate::__variants!(@$next $with $($names)* "rc" RowMajor ColumnMajor);
        $crate::__variants!(@$next $with $($names)* "cr" ColumnMajor RowMajor);
        $crate::__variants!(@$next $with $($names)* "cc" ColumnMajor ColumnMajor);
    };
    (@classic $with:tt $kernel:ident $T:ident $F:ident $orders:literal $A:ident $B:ident) => {
        $crate::__variants!(@gemm $with $kernel $T $orders = ClassicVariant [$F $A $B Aligned]);
        $crate::__variants!(@gemm $with $kernel $T $orders "_any" = ClassicVariant [$F $A $B AnyAlignment]);
    };
    (@ampere $with:tt $T:ident $orders:literal $A:ident $B:ident) => {
        $crate::__variants!(@gemm $with ampere $T $orders = AmpereGemm [$T $A $B]);
    };
    (@hopper $with:tt $T:ident $orders:literal $A:ident $B:ident) => {
        $crate::__variants!(@gemm $with hopper $T $orders "_large" = HopperGemm [Plain[$T $A $B] Large]);
        $crate::__variants!(@gemm $with hopper $T $orders "_medium" = HopperGemm [Plain[$T $A $B] Medium]);
        $crate::__variants!(@further $with $T $orders $A $B);
    };
    (@further $with:tt i8 $($rest:tt)*) => {};
    (@further $with:tt $T:ident $orders:literal ColumnMajor $B:ident) => {};
    (@further $with:tt $T:ident $orders:literal $A:ident $B:ident) => {
        $crate::__variants!(@gemm $with hopper $T $orders "_small" = HopperGemm [Plain[$T $A $B] Small]);
        $crate::__variants!(@gemm $with hopper $T $orders "_wide" = HopperGemm [Plain[$T $A $B] Wide]);
        $crate::__variants!(@gemm $with hopper $T $orders "_ping_pong" = HopperGemm [Plain[$T $A $B] PingPong]);
        $crate::__variants!(@gemm $with hopper $T $orders "_tiny" = TinyGemm [$T $A $B]);
    };
    (@gemm [$prefix:expr, $E:ty] $kernel:ident $T:ident $($word:literal)* = $launcher:ident $names:tt) => {
        $crate::__variant!([$prefix, "_", stringify!($kernel), "_", stringify!($T), "_", $($word),*] $launcher $names $E);
    };
}

/// One variant: the parts of its symbol, its launcher, and that type's arguments.
#[doc(hidden)]
#[macro_export]
macro_rules! __variant {
    ([$($part:expr),*] $launcher:ident [$($name:ident $([$($inner:ident)*])?)*] $($epilogue:ty)?) => {
        $crate::__variant!(
            concat!($($part),*) => $crate::kernel::internal::$launcher<
                $($crate::kernel::internal::$name $(<$($crate::kernel::internal::$inner),*>)?,)* $($epilogue)?
            >
        );
    };
    ($symbol:expr => $kernel:ty) => {
        $crate::__ptx_entries!([$symbol] = $kernel);
        $crate::__on_host! {
            const _: () = assert!($crate::kernel::internal::is_named::<$kernel>($symbol), $symbol);
        }
    };
}

#[cfg(feature = "std")]
pub use symbols::is_named;
