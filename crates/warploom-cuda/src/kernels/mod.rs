//! The modules that the build script compiles to PTX. Here, on the host, they only check their symbols.

mod ampere_bf16;
mod ampere_f16;
mod ampere_i8;
mod attention_ampere;
mod attention_hopper;
mod dp4a_i8;
mod hopper_bf16;
mod hopper_f16;
mod hopper_fp8;
mod hopper_i8;
mod hopper_int4;
mod layer;
mod layer_bf16;
mod pass_bf16;
mod pass_f16;
mod pass_f32;
mod pass_i8;
mod rows_bf16;
mod rows_f16;
mod rows_f32;
mod rows_hopper;
mod simt_f32;
mod transpose;
mod volta_f16;
