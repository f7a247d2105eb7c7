//! The two FP8 formats against their definition, and against what PyTorch 2.11 does past their range.

use warploom::tensor::{F8E4M3, F8E5M2};

/// The magnitudes of the codes from 0 up, were none of them special.
fn magnitudes(mantissa_bits: i32, bias: i32) -> Vec<f32> {
    let magnitude = |code: i32| {
        let (exponent, fraction) = (code >> mantissa_bits, code & ((1 << mantissa_bits) - 1));
        let significand = fraction + (i32::from(exponent > 0) << mantissa_bits);
        significand as f32 * 2f32.powi(exponent.max(1) - bias - mantissa_bits)
    };
    (0..128).map(magnitude).collect()
}

fn check(magnitudes: &[f32], finite: usize, decode: fn(u8) -> f32, encode: fn(f32) -> u8) {
    for (code, sign) in (0..finite).flat_map(|code| [(code, 0), (code, 0x80)]) {
        let signed = |magnitude: f32| if sign == 0 { magnitude } else { -magnitude };
        let (bits, middle) = (code as u8 | sign, magnitudes[code].midpoint(magnitudes[code + 1]));
        assert_eq!(decode(bits).to_bits(), signed(magnitudes[code]).to_bits());
        // A tie goes to the even code. Past the last finite one comes NaN or infinity.
        let found = [magnitudes[code], middle.next_down(), middle, middle.next_up()].map(|x| encode(signed(x)));
        assert_eq!(found, [bits, bits, bits + bits % 2, bits + 1]);
    }
    assert_eq!([encode(f32::NAN), encode(f32::MIN_POSITIVE), encode(-1e-40)], [0x7f, 0, 0x80]);
}

#[test]
fn e4m3_has_every_value_and_overflows_to_nan() {
    check(&magnitudes(3, 7), 127, |bits| F8E4M3::from_bits(bits).to_f32(), |x| F8E4M3::from_f32(x).to_bits());
    assert!([0x7f, 0xff].iter().all(|&bits| F8E4M3::from_bits(bits).to_f32().is_nan()));
    let huge = [1e9, f32::INFINITY, f32::NEG_INFINITY];
    assert_eq!(huge.map(|x| F8E4M3::from_f32(x).to_bits()), [0x7f, 0x7f, 0xff]);
    assert_eq!(huge.map(|x| F8E4M3::saturating_from_f32(x).to_f32()), [448.0, 448.0, -448.0]);
}

#[test]
fn e5m2_has_every_value_and_overflows_to_infinity() {
    check(&magnitudes(2, 15), 124, |bits| F8E5M2::from_bits(bits).to_f32(), |x| F8E5M2::from_f32(x).to_bits());
    assert_eq!([0x7c, 0xfc].map(|bits| F8E5M2::from_bits(bits).to_f32()), [f32::INFINITY, f32::NEG_INFINITY]);
    assert!([0x7d, 0x7e, 0x7f, 0xfd, 0xfe, 0xff].iter().all(|&bits| F8E5M2::from_bits(bits).to_f32().is_nan()));
    let huge = [1e9, f32::INFINITY, f32::NEG_INFINITY];
    assert_eq!(huge.map(|x| F8E5M2::from_f32(x).to_bits()), [0x7c, 0x7c, 0xfc]);
    assert_eq!(huge.map(|x| F8E5M2::saturating_from_f32(x).to_f32()), [57344.0, 57344.0, -57344.0]);
}
