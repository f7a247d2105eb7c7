//! Which kernel is chosen, how K is split, and what that takes from a workspace.

use warploom::backend::sim::{Architecture, FindingKind, Report};
use warploom::backend::{Cpu, Simulator};
use warploom::half::{bf16, f16};
use warploom::kernel::{Gemm, GemmElement, GemmError, Multiply, Workspace};
use warploom::tensor::{Matrix, Order};

fn chosen<T: GemmElement>(
    architecture: Architecture,
    b_order: Order,
    kernel: Option<&str>,
) -> Result<&'static str, String>
where
    Simulator: Multiply<T, Buffer<T> = [T], Buffer<T::Destination> = [T::Destination]>,
{
    let (simulator, ones, mut d) =
        (Simulator::new().with_architecture(architecture), [T::one(); 4], [num_traits::zero(); 4]);
    let gemm = Gemm::<_, T>::new(&simulator, Matrix::row_major(&ones[..], 2, 2), Matrix::new(&ones[..], 2, 2, b_order));
    let outcome = kernel.into_iter().fold(gemm, Gemm::with_kernel).store(Matrix::row_major(
        &mut d[..] as &mut [T::Destination],
        2,
        2,
    ));
    outcome.map(|outcome| outcome.kernel).map_err(|error| error.to_string())
}

#[test]
fn the_fastest_kernel_that_can_do_a_product_is_chosen() {
    use Architecture::{Sm75, Sm89, Sm90};
    use Order::{ColumnMajor, RowMajor};
    assert_eq!(
        [Sm90, Sm89, Sm75].map(|card| chosen::<f16>(card, RowMajor, None).unwrap()),
        ["hopper", "ampere", "volta"]
    );
    assert_eq!([ColumnMajor, RowMajor].map(|order| chosen::<i8>(Sm90, order, None).unwrap()), ["hopper", "dp4a"]);

    let refusal = |kernel: &str, reason: &str| Err(format!("the kernel `{kernel}` cannot do this product: {reason}"));
    assert_eq!(
        chosen::<bf16>(Sm75, RowMajor, None),
        refusal("ampere", "it needs sm_80 or later, and the GPU is sm_75")
    );
    assert_eq!(
        chosen::<f16>(Sm89, RowMajor, Some("hopper")),
        refusal("hopper", "it needs sm_90, and the GPU is sm_89")
    );
    let orders = "for i8 it needs a row-major A and a column-major B";
    assert_eq!(chosen::<i8>(Sm90, RowMajor, Some("ampere")), refusal("ampere", orders));
}

#[test]
fn a_split_neither_rounds_nor_activates_its_slices() {
    crate::split::check(&Simulator::new());
}

/// Running it all would take minutes, so the simulator only gets as far as accepting the launch.
#[test]
fn a_batch_of_65536_is_within_the_limits_of_a_launch() {
    let (simulator, mut d) = (Simulator::new().with_step_limit(1), vec![f16::ZERO; 65536 * 256]);
    for kernel in ["hopper", "ampere", "volta"] {
        let gemm = Gemm::new(
            &simulator,
            Matrix::row_major(&[f16::ONE; 128], 16, 8),
            Matrix::row_major(&[f16::ONE; 128], 8, 16),
        );
        let result = gemm.with_kernel(kernel).store(Matrix::row_major(&mut d, 16, 16).batched(65536, 256));
        assert!(
            matches!(result, Err(GemmError::Device(report)) if report.findings()[0].kind == FindingKind::StepLimit)
        );
    }
}

#[test]
fn a_split_that_cannot_be_made_is_refused() {
    let (one, cpu, mut d) = (Matrix::row_major(&[1.0f32], 1, 1), Cpu::new(), [5.0]);
    let mut refusal =
        |slices| Gemm::new(&cpu, one, one).with_split_k(slices).store(Matrix::row_major(&mut d, 1, 1)).unwrap_err();
    assert_eq!(refusal(0), GemmError::NoSlices);
    assert!(refusal(2).to_string().ends_with("it does not split K"));
    assert_eq!(d, [5.0]);
}

/// A product of ones, whose A has this leading dimension. Returns its slices and its report.
fn ones(workspace: &mut Workspace<Simulator, f16>, k: usize, stride: usize) -> (u32, Report) {
    let (simulator, ones, mut d) = (Simulator::new(), vec![f16::ONE; 8 * stride], [f16::NAN; 64]);
    let (a, b) = (Matrix::row_major(&ones, 8, k).with_leading_dimension(stride), Matrix::row_major(&ones, k, 8));
    let outcome = Gemm::new(&simulator, a, b).with_workspace(workspace).store(Matrix::row_major(&mut d, 8, 8)).unwrap();
    assert_eq!(d, [f16::from_f32(k as f32); 64]);
    (outcome.slices, outcome.report)
}

#[test]
fn a_workspace_holds_only_what_a_product_needs_and_is_used_again() {
    let workspace = &mut Workspace::new();
    assert_eq!((ones(workspace, 61, 64).0, workspace.bytes()), (1, 0));

    let (_, report) = ones(workspace, 61, 61);
    assert!(report.to_string().starts_with("kernel `repack`, then `hopper_gemm`"), "{report}");
    assert_eq!(workspace.bytes(), 2 * 8 * 64);
    ones(workspace, 35, 35);
    assert_eq!(workspace.bytes(), 2 * 8 * 64);

    let (slices, _) = ones(workspace, 1280, 1280);
    assert!(slices > 1, "a long K with one tile is split unasked");
    assert_eq!(workspace.bytes(), 2 * 8 * 64, "a cluster sums a few slices with no workspace");

    let (slices, _) = ones(workspace, 65504, 65504);
    assert!(slices > 8);
    assert_eq!(workspace.bytes(), 2 * 8 * 64 + 4 * 64 * slices as usize);
}
