//! AgX, Troy Sobotka's picture formation, in the version by Eary Chow that Blender bakes into a
//! table. The steps and numbers are those of `AgXBaseRec2020.py` and `AgXBasesRGB.py` in
//! EaryChow/AgX_LUT_Gen.
//!
//! Invariant: greys stay grey, 0.18 stays 0.18, and no channel comes out negative.

use glam::{Mat3, Vec3};
use sheaf_scene::Primaries;

/// Towards white, so that bright colours fade to it. By rows, in Rec. 2020.
const INSET: [[f32; 3]; 3] = [
    [0.856_627_2, 0.095_121_24, 0.048_251_6],
    [0.137_318_97, 0.761_242, 0.101_439_04],
    [0.111_898_21, 0.076_799_42, 0.811_302_4],
];
/// The inverse of this one brings purity back.
const OUTSET: [[f32; 3]; 3] = [
    [0.899_797, 0.087_199_62, 0.013_003_425],
    [0.111_420_99, 0.875_575_6, 0.013_003_425],
    [0.111_420_99, 0.087_199_62, 0.801_379_4],
];
/// Of the Rec. 2020 primaries, for the CIE 2015 observer.
const LUMINANCE: Vec3 = Vec3::new(0.265_818_04, 0.598_469_86, 0.135_712_1);

const GREY: f32 = 0.18;
/// The stops from grey to black, and to white.
const STOPS: [f32; 2] = [-10.0, 6.5];
/// The curve's slope at grey, and the power of its toe and shoulder.
const SLOPE: f32 = 2.4;
const POWER: f32 = 1.5;
/// The curve gives light to the inverse of this power.
const GAMMA: f32 = 2.4;
/// The share that is kept of the curve's shift in hue.
const HUE_SHIFT: f32 = 0.4;

pub struct Agx {
    inset: Mat3,
    /// From the inset primaries to those of Rec. 709.
    outset: Mat3,
    luminance_709: Vec3,
}

impl Agx {
    pub fn new() -> Self {
        let [inset, outset] =
            [INSET, OUTSET].map(|rows| Mat3::from_cols_array_2d(&rows).transpose());
        let to_709 = Primaries::REC_2020.matrix_to(Primaries::REC_709);
        let luminance_709 = to_709.inverse().transpose() * LUMINANCE;
        Self { inset, outset: to_709 * outset.inverse(), luminance_709 }
    }

    /// The display's light in linear Rec. 709, for the scene's in linear Rec. 2020.
    pub fn form(&self, colour: Vec3) -> Vec3 {
        let inset = self.inset * lift(colour, LUMINANCE, |_| 1.0);
        let toned = inset.map(tone);
        // The curve keeps the order of the channels, so hue is where the middle one lies between
        // the others.
        let within = |of: Vec3| {
            (of - of.min_element()) / (of.max_element() - of.min_element()).max(f32::MIN_POSITIVE)
        };
        let hue = within(inset).lerp(within(toned), HUE_SHIFT);
        let formed = toned.min_element() + hue * (toned.max_element() - toned.min_element());
        lift(self.outset * formed, self.luminance_709, |y| 1.0 - y.clamp(0.0, 1.0).powf(0.08))
    }
}

/// Jed Smith's sigmoid, from stops to display light.
fn tone(linear: f32) -> f32 {
    let stops = (linear.max(0.0) / GREY).log2().max(STOPS[0]);
    let pivot = GREY.powf(GAMMA.recip());
    let (end, room) = if stops < 0.0 { (STOPS[0], -pivot) } else { (STOPS[1], 1.0 - pivot) };
    // What a straight line would rise by, in units of the room that is left.
    let rise = |stops: f32| SLOPE * stops / (STOPS[1] - STOPS[0]) / room;
    // It makes the curve reach 0 and 1 at the ends.
    let bend = 1.0 - rise(end).powf(-POWER);
    let share = rise(stops) / (1.0 + bend * rise(stops).powf(POWER)).powf(POWER.recip());
    (pivot + room * share).max(0.0).powf(GAMMA)
}

/// `colour` with white added until no channel is negative, then dimmed to the brightness that it
/// had. To its luminance `y`, brightness adds the share `purity(y)` of what is not white in it.
fn lift(colour: Vec3, luminance: Vec3, purity: impl Fn(f32) -> f32) -> Vec3 {
    let brightness = |colour: Vec3| {
        let y = colour.dot(luminance);
        y + purity(y) * (y - colour.min_element())
    };
    let lifted = colour - colour.min_element().min(0.0);
    let (before, after) = (brightness(colour).max(0.0), brightness(lifted));
    if after > before { lifted * (before / after) } else { lifted }
}
