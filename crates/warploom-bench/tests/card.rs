//! The tests that need a GPU, some of them a Hopper: `cargo test -p warploom-bench --features cuda -- --ignored`.

#[path = "../../../tests/gemm/case.rs"]
mod case;
#[allow(dead_code)]
#[path = "../../../tests/vocabulary/checks.rs"]
mod checks;
#[allow(dead_code)]
#[path = "../../../examples/complex/main.rs"]
mod complex;
#[allow(dead_code)]
#[path = "../../../tests/vocabulary/kernels.rs"]
mod kernels;
#[allow(dead_code)]
#[path = "../../../tests/gemm/layer.rs"]
mod layer;
#[allow(dead_code)]
#[path = "../../../examples/sliced_k/main.rs"]
mod sliced_k;
#[path = "../../../tests/gemm/split.rs"]
mod split;
#[path = "../../../tests/gemm/stamp.rs"]
mod stamp;
#[path = "../../../tests/gemm/suite.rs"]
mod suite;

use warploom::backend::{Device, Gpu, Simulator};
use warploom::bytemuck::cast_slice;
use warploom::half::{bf16, f16};
use warploom::kernel::{Gemm, Multiply};
use warploom::tensor::{F8E4M3, Matrix, Order};
use warploom_bench::arguments::{Echo, Wide};
use warploom_bench::primitives::run_primitives;
use warploom_bench::product::{Product, Shape};
use warploom_bench::swizzles::check_swizzles;
use warploom_cuda::{Cuda, CudaError};

use crate::case::{Case, ROWS, Storage, Tested};

fn card() -> Cuda {
    Cuda::on_device(0).unwrap()
}

macro_rules! card_with {
    ($module:literal) => {
        card().with_module(include_str!(concat!(env!("OUT_DIR"), "/", $module, ".ptx"))).unwrap()
    };
}

fn check_kernel<T: Tested>(kernel: &'static str)
where
    Cuda: Multiply<T>,
    Simulator: Multiply<T>,
{
    let cuda = card();
    for case in [suite::every_variant(), suite::edges(), suite::random(24, [150, 150, 140])].concat() {
        let case = case.for_kernel::<T>(kernel);
        let (native, simulated) = (case.check::<T, _>(&cuda).0, case.check::<T, _>(&Simulator::new()).0);
        assert!(cast_slice::<_, u8>(&native) == cast_slice(&simulated), "the bits differ in {case:?}");
    }
    let padded = Storage { padding: 7, ..ROWS };
    let ragged = Case { a: padded, b: padded, d: padded, ..Case::plain([1000, 999, 1001]) };
    let many = Case { batches: 65536, ..Case::plain([16, 16, 8]) };
    // These have more tiles than a card has multiprocessors.
    let large = suite::random(12, [3000, 3000, 100]);
    for case in [vec![ragged, many], suite::random(60, [500, 500, 300]), large].concat() {
        case.for_kernel::<T>(kernel).check::<T, _>(&cuda);
    }
}

macro_rules! kernel_tests {
    ($($module:ident: $kernel:literal, $element:ty, $needs:literal;)*) => {$(
        mod $module {
            #[test]
            #[ignore = $needs]
            fn is_right_and_gives_the_simulators_bits() {
                super::check_kernel::<$element>($kernel);
            }
        }
    )*};
}

kernel_tests! {
    simt: "simt", f32, "needs a GPU";
    volta: "volta", super::f16, "needs a GPU";
    dp4a: "dp4a", i8, "needs a GPU";
    ampere_f16: "ampere", super::f16, "needs a GPU";
    ampere_bf16: "ampere", super::bf16, "needs a GPU";
    ampere_i8: "ampere", i8, "needs a GPU";
    hopper_f16: "hopper", super::f16, "needs a Hopper GPU";
    hopper_bf16: "hopper", super::bf16, "needs a Hopper GPU";
    hopper_i8: "hopper", i8, "needs a Hopper GPU";
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn layers_of_every_type_are_right_by_many_plans() {
    let cuda = card();
    layer::check_every_type!(&cuda, 0..20, [300, 400, 700], 12, std::convert::identity);
    // These have more tiles than a card has multiprocessors.
    layer::check_every_type!(&cuda, 20..22, [2000, 3000, 140], 8, std::convert::identity);
}

/// The bound is the one that docs/gemm.md states.
#[test]
#[ignore = "needs a Hopper GPU"]
fn fp8_sums_keep_to_their_stated_error() {
    let (cuda, random) = (card(), &mut fastrand::Rng::with_seed(1));
    for (k, offset) in [(128, 0.5), (16384, 0.5), (16384, 0.0)] {
        let x = Vec::from_iter((0..64 * k).map(|_| F8E4M3::from_f32(8.0 * (random.f32() - offset))));
        let (on_card, mut d) = (cuda.upload(&x).unwrap(), cuda.upload(&[0.0f32; 64 * 64]).unwrap());
        let a = Matrix::row_major(&*on_card, 64, k);
        let gemm = Gemm::<_, f32>::mixed::<F8E4M3, F8E4M3>(&cuda, a, a.transposed()).with_split_k(1);
        gemm.store(Matrix::row_major(&mut *d, 64, 64)).unwrap();
        let errors = cuda.download::<f32>(&d).unwrap().into_iter().enumerate().map(|(at, found)| {
            let terms =
                (0..k).map(|index| f64::from(x[at / 64 * k + index].to_f32() * x[at % 64 * k + index].to_f32()));
            (f64::from(found) - terms.clone().sum::<f64>()).abs() / terms.map(f64::abs).sum::<f64>()
        });
        let worst = errors.fold(0.0, f64::max);
        println!("K of {k}: {worst:e}");
        assert!(worst < 2f64.powi(-9));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn simt_rounds_as_the_simulator_does() {
    fn multiply<D: Multiply<f32>>(device: &D, product: &Product<f32>, slices: u32) -> Vec<f32> {
        let (a, b) = (device.upload(&product.a).unwrap(), device.upload(&product.b).unwrap());
        let mut d = device.upload(&[0.3f32; 130 * 70]).unwrap();
        let (a, b, destination) = product.shape.matrices(&*a, &*b, &mut *d);
        Gemm::<D, f32>::new(device, a, b)
            .alpha(0.7)
            .plus_destination(1.1)
            .gelu()
            .with_split_k(slices)
            .store(destination)
            .unwrap();
        device.download(&d).unwrap()
    }
    let product = Product::random(Shape { size: [130, 70, 301], b_order: Order::RowMajor }, 1.0);
    for slices in [1, 11] {
        assert_eq!(multiply(&card(), &product, slices), multiply(&Simulator::new(), &product, slices));
    }
}

#[test]
#[ignore = "needs a GPU with 18 GB"]
fn addresses_do_not_wrap_at_32_bits() {
    // D has 2^24 + 1 rows of 256, so its offsets pass 2^31 and 2^32 bytes, and 2^32 elements.
    let (cuda, rows) = (card(), (1 << 24) + 1);
    let a = cuda.upload(&Vec::from_iter((0..rows).map(|row| row as f32))).unwrap();
    let b = cuda.upload(&[1.0f32; 256]).unwrap();
    let mut d = cuda.stream().alloc_zeros::<f32>(rows * 256).unwrap();
    let gemm = Gemm::new(&cuda, Matrix::row_major(&a, rows, 1), Matrix::row_major(&b, 1, 256));
    gemm.store(Matrix::row_major(&mut d, rows, 256)).unwrap();

    let mut sums = cuda.upload(&vec![0.0f32; rows]).unwrap();
    let gemm = Gemm::new(&cuda, Matrix::row_major(&d, rows, 256), Matrix::row_major(&b, 256, 1));
    gemm.store(Matrix::row_major(&mut sums, rows, 1)).unwrap();
    let sums = cuda.download(&sums).unwrap();
    for row in [1, 1 << 21, 1 << 22, 1 << 24] {
        assert_eq!(cuda.stream().clone_dtoh(&d.slice(row * 256..(row + 1) * 256)).unwrap(), [row as f32; 256]);
        assert_eq!(sums[row], 256.0 * row as f32);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn launches_go_on_the_callers_stream() {
    let cuda = Cuda::new(card().stream().context().new_stream().unwrap());
    Case::plain([300, 200, 100]).check::<f32, _>(&cuda);
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_with_no_module_is_an_error() {
    assert_eq!(run_primitives(&card()), Err(CudaError::MissingKernel("primitives")));
}

#[test]
#[ignore = "needs a GPU"]
fn every_primitive_gives_the_simulators_bits() {
    let (native, simulated) = (run_primitives(&card_with!("primitives")), run_primitives(&Simulator::new()));
    let pairs = native.unwrap().into_iter().zip(simulated.unwrap());
    let different: Vec<_> = pairs.filter(|(native, simulated)| native != simulated).collect();
    assert!(different.is_empty(), "{different:x?}");
}

#[test]
#[ignore = "needs a GPU"]
fn every_iterator_keeps_to_its_definition() {
    checks::check_every_iterator(&card_with!("kernels"));
}

#[test]
#[ignore = "needs a GPU"]
fn the_examples_are_right() {
    let (complex, sliced_k) = (card_with!("complex"), card_with!("sliced_k"));
    for size in [[1, 1, 1], [64, 64, 64], [65, 129, 7], [200, 150, 1001]] {
        complex::check(&complex, size).unwrap();
        sliced_k::check(&sliced_k, size).unwrap();
    }
}

#[test]
#[ignore = "needs a GPU"]
fn arguments_of_any_alignment_arrive_intact() {
    fn echo(gpu: &impl Gpu) -> Vec<u32> {
        let mut words = gpu.upload(&[0u32; 9]).unwrap();
        // SAFETY: the kernel writes nine words.
        unsafe { Echo::launch(gpu, 1, 1, Wide([2, 3, 4, 5]), 6, &mut *words, 7 << 32 | 8, 9) }.unwrap();
        gpu.download(&words).unwrap()
    }
    assert_eq!(echo(&Simulator::new()), [1, 2, 3, 4, 5, 6, 7, 8, 9]);
    assert_eq!(echo(&card_with!("arguments")), [1, 2, 3, 4, 5, 6, 7, 8, 9]);
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn layouts_copies_and_products_agree_in_every_swizzle() {
    assert_eq!(check_swizzles(&card_with!("swizzles")).unwrap().len(), 6);
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn a_users_epilogue_is_fused() {
    // SAFETY: the build script compiled it from the module that this program includes.
    stamp::check(&unsafe { card().with_epilogues(include_str!(concat!(env!("OUT_DIR"), "/stamp.ptx"))) }.unwrap());
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn a_split_neither_rounds_nor_activates_its_slices() {
    split::check(&card());
}
