//! The right answer, for each kernel and option.

use serde_json::Value;

use crate::fixture::{Array, Folder};

/// Each device and kernel, with the types of its operands and of its result.
const KERNELS: [[&str; 4]; 9] = [
    ["cpu", "simd", "f8", "f8"],
    ["cpu", "simd", "f4", "f4"],
    ["cpu", "simd", "f2", "f2"],
    ["cpu", "simd", "i1", "i4"],
    ["sim", "simt", "f4", "f4"],
    ["sim", "hopper", "f2", "f2"],
    ["sim", "ampere", "f2", "f2"],
    ["sim", "volta", "f2", "f2"],
    ["sim", "dp4a", "i1", "i4"],
];

fn check_kernel([device, kernel, operand, result]: [&str; 4]) {
    let (folder, a, b, c) =
        (Folder::new(), Array::random(37, 21, 3), Array::random(21, 19, 4), Array::random(37, 19, 5));
    let ([little, big], result) = (['<', '>'].map(|order| format!("{order}{operand}")), format!("<{result}"));

    folder.write("a.npy", a.npy(&little)).write("b.npy", b.fortran_npy(&big));
    let (stdout, _) = folder.succeeds(&format!("a.npy b.npy -o out.npy --on {device} --json"));
    folder.assert_holds("out.npy", &a.times(&b), &result);
    assert_eq!(
        serde_json::from_str::<Value>(&stdout).unwrap()["kernel"],
        if device == "cpu" || operand == "f4" { kernel } else { "hopper" }
    );

    folder
        .write("a.npy", a.fortran_npy(&big))
        .write("b.npy", b.transposed().npy(&little))
        .write("c.npy", c.fortran_npy(&result));
    let options = "--transpose-b --alpha -2 --beta 3.0 --add c.npy --repeat 2 --threads 2";
    folder.succeeds(&format!("a.npy b.npy -o out.npy --on {device} --kernel {kernel} {options}"));
    folder.assert_holds("out.npy", &a.times(&b).blend(-2, 3, &c), &result);

    for [m, n, k] in [[0, 2, 3], [2, 0, 3], [2, 3, 0], [0, 0, 0]] {
        let (a, b, c) = (Array::random(m, k, 6), Array::random(k, n, 7), Array::random(m, n, 8));
        folder.write("a.npy", a.npy(&little)).write("b.npy", b.npy(&little)).write("c.npy", c.npy(&result));
        folder.succeeds(&format!("a.npy b.npy -o out.npy --on {device} --add c.npy"));
        folder.assert_holds("out.npy", &c, &result);
    }
}

#[test]
fn every_kernel_is_right_in_any_order_and_with_every_option() {
    KERNELS.into_iter().for_each(check_kernel);
}

#[test]
#[cfg(feature = "cuda")]
#[ignore = "needs a Hopper GPU"]
fn every_kernel_is_right_on_a_gpu() {
    KERNELS[4..].iter().for_each(|&[_, kernel, operand, result]| check_kernel(["cuda", kernel, operand, result]));
}

#[test]
fn k_is_split_as_asked() {
    let (folder, a, b) = (Folder::new(), Array::random(5, 400, 3), Array::random(400, 7, 4));
    for (operand, result, kernel) in [("<f4", "<f4", "simt"), ("|i1", "<i4", "ampere"), ("|i1", "<i4", "hopper")] {
        folder.write("a.npy", a.npy(operand)).write("b.npy", b.fortran_npy(operand));
        let (stdout, _) =
            folder.succeeds(&format!("a.npy b.npy -o out.npy --on sim --kernel {kernel} --split-k 2 --json"));
        folder.assert_holds("out.npy", &a.times(&b), result);
        assert_eq!(serde_json::from_str::<Value>(&stdout).unwrap()["split_k"], 2);
    }
    Folder::new().refuses("a.npy b.npy -o out.npy --split-k 2", "it does not split K");
}

#[test]
fn json_is_one_object_with_the_kernel_and_its_time() {
    let (stdout, stderr) = Folder::new().succeeds("a.npy b.npy -o out.npy --json --repeat 3");
    let mut object: Value = serde_json::from_str(&stdout).unwrap();
    assert!(object.as_object_mut().unwrap().remove("seconds").unwrap().as_f64().unwrap() > 0.0);
    let expected = r#"{"device":"cpu","dtype":"float32","k":4,"kernel":"simd","m":3,"n":2,"split_k":1}"#;
    assert_eq!((object, stderr), (serde_json::from_str(expected).unwrap(), String::new()));
}

#[test]
fn the_simulator_prints_its_profile_but_never_among_the_json() {
    let folder = Folder::new();
    let (report, _) = folder.succeeds("a.npy b.npy -o out.npy --on sim");
    assert!(["no findings", "wavefronts", "sectors"].iter().all(|text| report.contains(text)), "{report}");

    let (stdout, stderr) = folder.succeeds("a.npy b.npy -o out.npy --on sim --json");
    assert!(serde_json::from_str::<Value>(&stdout).unwrap()["bank_conflicts"].is_u64());
    assert_eq!(stderr, report);
}

#[test]
fn a_kernel_must_suit_the_device_and_the_type() {
    let folder = Folder::new();
    folder.write("wide.npy", Array::random(2, 2, 3).npy("<f8"));
    folder.refuses("a.npy b.npy -o out.npy --kernel simt", "cpu has no kernel `simt` for float32: it has simd");
    folder.refuses("a.npy b.npy -o out.npy --on sim --kernel volta", "no kernel `volta` for float32: it has simt");
    folder.refuses("wide.npy wide.npy -o out.npy --on sim", "is float64, which no GPU kernel multiplies: use --on cpu");
    #[cfg(not(feature = "cuda"))]
    folder.refuses("a.npy b.npy -o out.npy --on cuda", "--features cuda");
}

#[test]
fn a_scalar_must_be_one_that_the_kernel_can_take() {
    let folder = Folder::new();
    folder.write("i.npy", Array::random(2, 2, 3).npy("|i1"));
    for alpha in ["two", "nan", "1e39", ""] {
        folder.refuses(&format!("a.npy b.npy -o out.npy --alpha={alpha}"), "is not a finite float32");
    }
    for alpha in ["0.5", "2147483648", "nan"] {
        folder
            .refuses(&format!("i.npy i.npy -o out.npy --on sim --alpha {alpha}"), "is not a whole number within int32");
    }
}

#[test]
fn a_meaningless_option_is_a_usage_error() {
    let folder = Folder::new();
    for (option, named) in [
        ("--beta 2", "--add"),
        ("--repeat 0", "--repeat"),
        ("--threads 0", "--threads"),
        ("--split-k 0", "--split-k"),
        ("--on tpu", "cuda"),
    ] {
        let output = folder.command(&format!("a.npy b.npy -o out.npy {option}")).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8(output.stderr).unwrap().contains(named) && !folder.path("out.npy").exists());
    }
}
