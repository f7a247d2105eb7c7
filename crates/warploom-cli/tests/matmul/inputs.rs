//! Operands that are unusual, and operands that are wrong.

use crate::fixture::{Array, Folder, npy, safetensors};

fn model(folder: &Folder) -> Vec<u8> {
    safetensors(&[
        ("flag", "U8", &[1, 1], &[1]),
        ("layer.0:a", "F32", &[3, 4], &folder.a.bytes("<f4")),
        ("b", "F32", &[4, 2], &folder.b.bytes("<f4")),
        ("bias", "F32", &[2], &[0; 8]),
        // 1.5 and -2.
        ("brain", "BF16", &[1, 2], &[0xc0, 0x3f, 0x00, 0xc0]),
    ])
}

#[test]
fn tensors_are_read_from_safetensors_even_at_odd_offsets() {
    let folder = Folder::new();
    folder.write("m.safetensors", model(&folder)).succeeds("m.safetensors:layer.0:a m.safetensors:b -o out.npy");
    folder.assert_holds("out.npy", &folder.a.times(&folder.b), "<f4");
}

#[test]
fn a_product_of_bfloat16_is_written_as_float32() {
    let folder = Folder::new();
    folder.write("m.safetensors", model(&folder));
    for device in ["cpu", "sim"] {
        folder
            .succeeds(&format!("m.safetensors:brain m.safetensors:brain --transpose-b -o {device}.npy --on {device}"));
        let file = std::fs::read(folder.path(&format!("{device}.npy"))).unwrap();
        assert!(file.ends_with(&6.25f32.to_ne_bytes()) && String::from_utf8_lossy(&file).contains("f4'"));
    }
}

#[test]
#[cfg(unix)]
fn a_path_may_hold_colons() {
    let folder = Folder::new();
    folder
        .write("12:00.safetensors:a.npy", folder.a.npy("<f4"))
        .write("v.safetensors:1/m:x.safetensors", model(&folder));
    folder.succeeds("12:00.safetensors:a.npy v.safetensors:1/m:x.safetensors:b -o out:1.npy");
    folder.assert_holds("out:1.npy", &folder.a.times(&folder.b), "<f4");
}

#[test]
#[cfg(unix)]
fn an_operand_may_come_through_a_pipe() {
    let folder = Folder::new();
    let piped = |bytes: &[u8]| {
        let (reader, mut writer) = std::io::pipe().unwrap();
        std::io::Write::write_all(&mut writer, bytes).unwrap();
        let mut command = folder.command("/dev/stdin b.npy -o out.npy");
        command.stdin(reader);
        command
    };
    let file = folder.a.npy("<f4");
    folder.refuses_command(&mut piped(&file[..file.len() - 1]), "A (/dev/stdin): it is truncated");
    assert!(piped(&file).output().unwrap().status.success());
    folder.assert_holds("out.npy", &folder.a.times(&folder.b), "<f4");
}

#[test]
fn a_file_cut_at_any_length_is_refused() {
    let folder = Folder::new();
    folder.write("out.npy", "an earlier result");
    let (array, archive) = (folder.b.npy("<f4"), model(&folder));
    for length in 0..array.len() {
        let cause = if length < 8 { "B (cut.npy): it is not a valid .npy" } else { "B (cut.npy): it is truncated" };
        folder.write("cut.npy", &array[..length]).refuses("a.npy cut.npy -o out.npy", cause);
    }
    for length in (0..archive.len()).rev().step_by(7) {
        folder.write("cut.safetensors", &archive[..length]).refuses("a.npy cut.safetensors:b -o out.npy", "truncated");
    }
}

#[test]
fn an_npy_file_that_holds_no_supported_matrix_is_refused() {
    let folder = Folder::new();
    for (descriptor, shape, cause) in [
        ("'<f4'", "()", "its shape is [], but a matrix has 2 dimensions"),
        ("'<f4'", "(12,)", "its shape is [12], but"),
        ("'<f4'", "(1, 3, 4)", "its shape is [1, 3, 4], but"),
        ("'<f4'", "(-3, 4)", "cannot be negative"),
        ("'<f4'", "(3, 4", "not a valid .npy file"),
        ("'|u1'", "(3, 4)", "its elements are uint8"),
        ("'|b1'", "(3, 4)", "its elements are bool"),
        ("'<c8'", "(3, 4)", "its elements are complex64"),
        ("'|O'", "(3, 4)", "its elements are `|O"),
        ("[('x', '<f4')]", "(3, 4)", "its elements are records"),
        ("'<f3'", "(3, 4)", "not a valid .npy file"),
    ] {
        folder.write("x.npy", npy(descriptor, "False", shape, &[0; 96])).refuses("x.npy b.npy -o out.npy", cause);
    }
    folder.write("x.npy", "1,2,3,4\n5,6,7,8\n").refuses("x.npy b.npy -o out.npy", "not a valid .npy file");
}

#[test]
fn a_safetensors_file_that_lacks_the_matrix_is_refused() {
    let folder = Folder::new();
    folder.write("m.safetensors", model(&folder));
    folder.refuses("a.npy m.safetensors -o out.npy", "name a tensor, as FILE.safetensors:TENSOR (it has b, flag,");
    folder.refuses("a.npy m.safetensors:layer -o out.npy", "it has no tensor `layer` (it has layer.0:a, b,");
    folder.refuses("a.npy m.safetensors:two\nlines -o out.npy", "it has no tensor `two\\nlines`");
    folder.refuses("a.npy m.safetensors:bias -o out.npy", "its shape is [2], but");
    folder.refuses("a.npy m.safetensors:flag -o out.npy", "its elements are U8");

    let wrong_size = safetensors(&[("b", "F32", &[4, 2], &[0; 28])]);
    for bytes in [wrong_size, [model(&folder), vec![0]].concat(), b"\x02\0\0\0\0\0\0\0{]".to_vec(), folder.b.npy("<f4")]
    {
        folder.write("m.safetensors", bytes).refuses("a.npy m.safetensors:b -o out.npy", "safetensors file");
    }
}

#[test]
fn a_path_that_is_no_file_is_named() {
    let folder = Folder::new();
    folder.refuses("absent.npy b.npy -o out.npy", "A (absent.npy): ");
    folder.refuses("a.npy absent.safetensors:b -o out.npy", "B (absent.safetensors:b): ");
    folder.refuses("a.npy b.npy -o out.npy --add absent.npy", "C (absent.npy): ");
    folder.refuses(". b.npy -o out.npy", "A (.): ");
}

#[test]
fn operands_that_do_not_fit_together_are_refused() {
    let folder = Folder::new();
    let square = Array::random(2, 2, 3);
    folder
        .write("half.npy", folder.b.npy("<f2"))
        .write("int.npy", square.npy("<i4"))
        .write("byte.npy", square.npy("|i1"));
    folder.refuses("a.npy half.npy -o out.npy", "A (a.npy) is float32 but B (half.npy) is float16");
    folder.refuses("a.npy a.npy -o out.npy", "is 3 x 4: the inner sizes must match (--transpose-b would fit)");
    folder.refuses("a.npy b.npy -o out.npy --transpose-b", "is 3 x 4 but the transpose of B (b.npy) is 2 x 4");
    folder.refuses("a.npy b.npy -o out.npy --add a.npy", "C (a.npy) is 3 x 4, but the product is 3 x 2");
    folder.refuses("byte.npy byte.npy -o out.npy --on sim --add byte.npy", "is int8, but the product is int32");
    folder.refuses("int.npy int.npy -o out.npy --on sim", "is int32, which is not supported");
}

#[test]
fn a_huge_claimed_shape_is_refused_without_being_allocated() {
    let folder = Folder::new();
    let claiming = |shape: [u64; 2]| npy("'<f4'", "False", &format!("{shape:?}"), &[0; 64]);
    for shape in [[1 << 40, 4], [1 << 62, 4], [u64::MAX, u64::MAX]] {
        folder.write("x.npy", claiming(shape)).refuses("x.npy b.npy -o out.npy", "it is truncated");
    }
    folder.write("x.safetensors", safetensors(&[("a", "F32", &[1 << 62, 4], &[])]));
    folder.refuses("x.safetensors:a b.npy -o out.npy", "not a valid safetensors file");
    folder.write("x.safetensors", [0xff; 64]).refuses("x.safetensors:a b.npy -o out.npy", "truncated");

    // These files are whole, and hold nothing.
    for extent in [1 << 30, 1 << 40] {
        folder.write("x.npy", claiming([extent, 0]));
        folder.refuses("x.npy x.npy --transpose-b -o out.npy", "the product is too large");
    }
    folder.write("x.npy", claiming([0, 1 << 40])).refuses("x.npy x.npy --transpose-b -o out.npy", "the limit is");
}
