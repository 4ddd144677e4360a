//! Exponentials, logarithms and trigonometry that give the same bits everywhere.
//!
//! Each reduces its argument to a range in which a short Taylor series is as exact as an `f32`.

use core::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, PI, SQRT_2, TAU};

use crate::{Real, Uint, select};

/// The polynomial with these coefficients, constant first.
#[inline(always)]
pub fn polynomial<F: Real, const N: usize>(x: F, coefficients: [f32; N]) -> F {
    let mut sum = F::from(coefficients[N - 1]);
    for i in (0..N - 1).rev() {
        sum = sum.mul_add(x, coefficients[i]);
    }
    sum
}

/// `1 / n!` for `n = first, first + step` and so on, times `sign` for each term after the first.
const fn factorials<const N: usize>(first: u32, step: u32, sign: f64) -> [f32; N] {
    let (mut terms, mut term, mut n, mut i) = ([0.0; N], 1.0, 0, 0);
    while i < N {
        while n < first + step * i as u32 {
            n += 1;
            term /= n as f64;
        }
        terms[i] = term as f32;
        (term, i) = (term * sign, i + 1);
    }
    terms
}

/// The series of `atanh(x) / x` in `x²`; in `-x²`, that of `atan(x) / x`.
const fn odd_reciprocals<const N: usize>() -> [f32; N] {
    let (mut terms, mut i) = ([0.0; N], 0);
    while i < N {
        terms[i] = 1.0 / (2 * i + 1) as f32;
        i += 1;
    }
    terms
}

/// `2^x`. Results under 2^-126.5, and a NaN's, are zero; those over 2^127.5 are infinite.
#[inline(always)]
pub fn exp2<F: Real>(x: F) -> F {
    let x = x.clamp(-127.0, 128.0);
    let whole = (x + 0.5).floor();
    let power = F::from_bits(whole.to_int().plus(127) << 23);
    polynomial((x - whole) * LN_2, const { factorials::<8>(0, 1, 1.0) }) * power
}

/// `e^x`.
#[inline(always)]
pub fn exp<F: Real>(x: F) -> F {
    exp2(x * LOG2_E)
}

/// The base 2 logarithm of a finite number. Anything under 2^-126, NaN too, gives -126.
#[inline(always)]
pub fn log2<F: Real>(x: F) -> F {
    let bits = x.max(f32::MIN_POSITIVE).to_bits();
    // Splits x into 2^exponent and a mantissa between the square roots of 1/2 and 2.
    let biased = bits.plus(1f32.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 23;
    let exponent = biased.minus(127);
    let mantissa = F::from_bits(bits.minus(exponent << 23));
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let atanh = s * polynomial(s * s, const { odd_reciprocals::<5>() });
    atanh.mul_add(2.0 * LOG2_E, F::from_int(exponent))
}

/// The natural logarithm, with the limits of [`log2`].
#[inline(always)]
pub fn ln<F: Real>(x: F) -> F {
    log2(x) * LN_2
}

/// `base^exponent`; zero unless the base is positive.
#[inline(always)]
pub fn pow<F: Real>(base: F, exponent: F) -> F {
    select(base.gt(0.0), exp2(log2(base) * exponent), F::zero())
}

/// The sine and cosine of an angle in turns.
#[inline(always)]
pub fn sin_cos_turns<F: Real>(turns: F) -> (F, F) {
    let quarters = turns.mul_add(4.0, 0.5).floor();
    let x = quarters.mul_add(-0.25, turns) * TAU;
    let sin = x * polynomial(x * x, const { factorials::<5>(1, 2, -1.0) });
    let cos = polynomial(x * x, const { factorials::<6>(0, 2, -1.0) });
    let quadrant = quarters.to_int();
    let odd = quadrant.has(1);
    (
        select(odd, cos, sin).times_sign(F::from_bits(quadrant << 30)),
        select(odd, sin, cos).times_sign(F::from_bits(quadrant.plus(1) << 30)),
    )
}

/// The sine and cosine of an angle in radians.
#[inline(always)]
pub fn sin_cos<F: Real>(radians: F) -> (F, F) {
    sin_cos_turns(radians * (1.0 / TAU))
}

/// The angle of `(x, y)`, from -pi to pi. The origin's is 0.
#[inline(always)]
pub fn atan2<F: Real>(y: F, x: F) -> F {
    let (low, high) = (x.abs().min(y.abs()), x.abs().max(y.abs()));
    // Past an eighth of pi, measure from the diagonal.
    let far = low.gt(high * (SQRT_2 - 1.0));
    let t = select(far, low - high, low) / select(far, low + high, high).max(f32::MIN_POSITIVE);
    let offset = select(far, FRAC_PI_4.into(), F::zero());
    let angle = t.mul_add(polynomial(-(t * t), const { odd_reciprocals::<8>() }), offset);
    let angle = select(y.abs().gt(x.abs()), F::from(FRAC_PI_2) - angle, angle);
    let angle = select(x.lt(0.0), F::from(PI) - angle, angle);
    select(y.lt(0.0), -angle, angle)
}

/// The angle with this cosine, which is limited to -1 to 1.
#[inline(always)]
pub fn acos<F: Real>(cosine: F) -> F {
    atan2((-cosine).mul_add(cosine, 1.0).safe_sqrt(), cosine)
}

/// The correctly rounded square root of an `f64`, which stable `core` lacks.
#[inline(always)]
pub fn sqrt_f64(x: f64) -> f64 {
    #[cfg(target_arch = "nvptx64")]
    return core::f64::math::sqrt(x);
    #[cfg(not(target_arch = "nvptx64"))]
    x.sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The largest error over a range, relative to the larger of the true value and `floor`.
    fn worst(range: [f32; 2], floor: f64, ours: fn(f32) -> f32, exact: fn(f64) -> f64) -> f64 {
        (0..=100_000)
            .map(|i| range[0] + (range[1] - range[0]) * (i as f32 / 1e5))
            .map(|x| (f64::from(ours(x)), exact(x.into())))
            .map(|(got, want)| (got - want).abs() / want.abs().max(floor))
            .fold(0.0, f64::max)
    }

    #[test]
    fn errors_are_a_few_roundings() {
        let tau = core::f64::consts::TAU;
        assert!(worst([-120.0, 120.0], 0.0, exp2, f64::exp2) < 2e-7);
        assert!(worst([-10.0, 10.0], 0.0, exp, f64::exp) < 1e-6);
        assert!(worst([1e-6, 4.0], 1e-9, log2, f64::log2) < 4e-7);
        assert!(worst([1.0, 1e30], 1e-9, ln, f64::ln) < 4e-7);
        assert!(
            worst([-3.0, 3.0], 1.0, |x| sin_cos_turns(x).0, |x| (x * core::f64::consts::TAU).sin())
                < 2e-7
        );
        assert!(worst([0.0, tau as f32], 1.0, |x| sin_cos(x).1, f64::cos) < 1e-6);
        assert!(worst([-9.0, 9.0], 1e-9, |y| atan2(y, 1.0), f64::atan) < 4e-7);
        assert!(worst([-9.0, 9.0], 1e-9, |x| atan2(-1.0, x), |x| (-1f64).atan2(x)) < 4e-7);
        assert!(worst([-1.0, 1.0], 1e-9, acos, f64::acos) < 4e-7);
    }

    #[test]
    fn ends_are_as_documented() {
        assert_eq!([exp2(-200.0), exp2(0.0), exp2(200.0)], [0.0, 1.0, f32::INFINITY]);
        assert_eq!([log2(0.0), log2(1.0), pow(0.0, 2.0), atan2(0.0, 0.0)], [-126.0, 0.0, 0.0, 0.0]);
    }
}
