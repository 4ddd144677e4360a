//! How bright lights are, each and all together.
//!
//! Invariant: a strength is finite and not negative, whatever the colour was.

use glam::Vec3;

/// How strong a light is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Strength {
    /// Its intensity averaged over all directions or, if it is at infinity, its irradiance.
    pub output: f64,
    /// Its greatest radiance; zero if it has no size.
    pub peak: f64,
}

/// The typical irradiance; and that, raised by up to 2^10 to leave room for the brightest thing in view.
pub(super) fn levels(strengths: &[Strength], emitter_count: usize) -> [f64; 2] {
    let sum = |some: &[Strength]| some.iter().map(|strength| strength.output).sum::<f64>();
    let peak = |some: &[Strength]| some.iter().map(|strength| strength.peak).fold(0.0, f64::max);
    let (emitters, others) = strengths.split_at(emitter_count);
    // However large surfaces are, they can do no more than fill the hemisphere.
    let typical = sum(emitters).min(std::f64::consts::PI * peak(emitters)) + sum(others);
    let level = typical.max(peak(strengths).min(typical * f64::from(1 << 20)) / 1024.0);
    if level > 0.0 { [typical, level] } else { [1.0; 2] }
}

/// A light's colour as it is rendered, and what is wrong with it. A channel may be a little negative just because
/// the colour lies outside the working space.
pub(crate) fn vetted(colour: Vec3) -> (Vec3, Option<&'static str>) {
    let (least, most) = (colour.min_element(), colour.max_element());
    match () {
        _ if !colour.is_finite() => {
            (Vec3::ZERO, Some("the light's colour is not finite, so it is left out"))
        }
        _ if least < -0.25 * most => {
            (Vec3::ZERO, Some("the light's colour is negative, so it is left out"))
        }
        _ if least < 0.0 => (
            colour.max(Vec3::ZERO),
            Some("a channel of the light's colour is negative, and is taken as 0"),
        ),
        _ if most == 0.0 => (Vec3::ZERO, Some("the light has no power, so it is left out")),
        _ => (colour, None),
    }
}

/// The colour with zero for each channel that is negative or not finite, if it has any.
pub(super) fn repaired(colour: Vec3) -> Option<Vec3> {
    let sound = colour.cmpge(Vec3::ZERO) & colour.cmplt(Vec3::INFINITY);
    (!sound.all()).then(|| Vec3::select(sound, colour, Vec3::ZERO))
}

pub(super) fn mean(colour: Vec3) -> f64 {
    colour.as_dvec3().element_sum() / 3.0
}
