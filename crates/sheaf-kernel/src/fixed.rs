//! Contributions as integers.
//!
//! Invariant: the quantum is a power of two, so scaling is exact and a contribution is rounded once,
//! to nearest. Scaling a scene's lights by a power of two therefore leaves every sum as it was.

/// Bits below the level.
const FRACTION_BITS: i32 = 30;
/// The largest contribution, in quanta: 2,047 of them fit in an `i64`.
const LIMIT: f64 = (1u64 << 52) as f64;
/// Numbers this large have no fraction, so adding it rounds, and leaves the integer in the low bits.
/// Baseline x86-64 has no rounding instruction, and `as i64` pays for its own range checks.
const SHIFT: f64 = 1.5 * LIMIT;
/// The magnitudes that [`SHIFT`] works for.
const SHIFT_RANGE: f64 = 0.5 * LIMIT;

/// What was wrong with a contribution; of two faults, the later in this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// Nothing.
    None,
    /// A channel passed ±2^52 quanta, and was cut to that.
    Saturated,
    /// A channel was not a number, and became zero.
    Nan,
}

/// The scale at which a film counts light.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FixedPoint {
    quanta_per_unit: f64,
}

impl FixedPoint {
    /// The scale of alpha.
    pub const ALPHA: Self = Self { quanta_per_unit: (1u64 << FRACTION_BITS) as f64 };

    /// The scale for a scene whose typical radiance is `level`: the quantum is the largest power of
    /// two not above `level * 2^-30`. Zero, a negative level or NaN counts as 1.
    pub fn for_level(level: f64) -> Self {
        let level = if level > 0.0 { level } else { 1.0 };
        let level = level.clamp(f32::MIN_POSITIVE.into(), f32::MAX.into());
        let power_of_two = f64::from_bits(level.to_bits() & f64::INFINITY.to_bits());
        Self { quanta_per_unit: Self::ALPHA.quanta_per_unit / power_of_two }
    }

    /// The scale that has this [`quantum`](Self::quantum).
    pub fn with_quantum(quantum: f64) -> Self {
        Self { quanta_per_unit: quantum.recip() }
    }

    /// The radiance that the integer 1 stands for.
    pub fn quantum(self) -> f64 {
        self.quanta_per_unit.recip()
    }

    /// The nearest whole number of quanta to each channel.
    #[inline]
    pub fn quantize(self, rgb: [f32; 3]) -> ([i64; 3], Fault) {
        let [r, g, b] = [self.scale(rgb[0]), self.scale(rgb[1]), self.scale(rgb[2])];
        // One test for all three; NaN fails it.
        if r.abs() + g.abs() + b.abs() < SHIFT_RANGE {
            return ([round(r), round(g), round(b)], Fault::None);
        }
        let [r, g, b] = [r, g, b].map(round_extreme);
        ([r.0, g.0, b.0], r.1.max(g.1).max(b.1))
    }

    #[inline]
    fn scale(self, value: f32) -> f64 {
        f64::from(value) * self.quanta_per_unit
    }
}

/// The nearest whole number of alpha's quanta, which are 2^-30 in every scene. NaN becomes zero.
#[inline]
pub fn quantize_alpha(alpha: f32) -> i64 {
    let quanta = FixedPoint::ALPHA.scale(alpha);
    if quanta.abs() < SHIFT_RANGE { round(quanta) } else { round_extreme(quanta).0 }
}

#[inline]
fn round(quanta: f64) -> i64 {
    (quanta + SHIFT).to_bits() as i64 - SHIFT.to_bits() as i64
}

#[cold]
fn round_extreme(quanta: f64) -> (i64, Fault) {
    if quanta.is_nan() {
        (0, Fault::Nan)
    } else if quanta.abs() > LIMIT {
        (LIMIT.copysign(quanta) as i64, Fault::Saturated)
    } else {
        // Beside so large a number, there is no room for a fraction.
        (((quanta.abs() + LIMIT) - LIMIT).copysign(quanta) as i64, Fault::None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quantum_follows_the_level() {
        for exponent in -30..=30 {
            let level = 10f64.powi(exponent);
            let scale = FixedPoint::for_level(level);
            let steps = level / scale.quantum();
            assert!((2f64.powi(30)..2f64.powi(31)).contains(&steps), "{level}");
            assert_eq!(scale.quantum().to_bits() << 12, 0, "{level}");
            let ([quanta, ..], fault) = scale.quantize([level as f32; 3]);
            assert_eq!(quanta as f64 * scale.quantum(), f64::from(level as f32));
            assert_eq!(fault, Fault::None);
        }
        for level in [0.0, -1.0, f64::NAN] {
            assert_eq!(FixedPoint::for_level(level), FixedPoint::for_level(1.0));
        }
        assert!(FixedPoint::for_level(f64::INFINITY).quantum().is_normal());
    }

    #[test]
    fn rounding_is_to_nearest_at_every_magnitude() {
        let unit = FixedPoint::for_level(2f64.powi(30));
        assert_eq!(unit.quantize([0.5, 1.5, -2.5]), ([0, 2, -2], Fault::None));
        for bits in (0..=(LIMIT as f32).to_bits()).rev().step_by(40_009) {
            let value = f32::from_bits(bits);
            let nearest = value.round_ties_even() as i64;
            assert_eq!(unit.quantize([value, -value, 0.75]), ([nearest, -nearest, 1], Fault::None));
        }
        assert_eq!([1.0, -0.25, f32::NAN].map(quantize_alpha), [1 << 30, -(1 << 28), 0]);
    }

    #[test]
    fn faults_are_named_and_spare_the_other_channels() {
        let scale = FixedPoint::for_level(1.0);
        let (one, most) = (1 << 30, 1 << 52);
        let saturated = scale.quantize([1e7, f32::NEG_INFINITY, 1.0]);
        assert_eq!(saturated, ([most, -most, one], Fault::Saturated));
        assert_eq!(scale.quantize([1.0, f32::NAN, 1e30]), ([one, 0, most], Fault::Nan));
    }
}
