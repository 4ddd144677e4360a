//! What artists say of hair, as the parameters of its model.
//!
//! Invariant: the fits are those of Chiang et al. 2016, sections 4.1 and 4.2, and the pigments those of d'Eon et al. 2011.

use sheaf_scene::{Hair, Rgb, Scene, Surface, Value};

use crate::formulas::{Graph, Term, formula};

/// The absorption of a unit of the brown pigment, and of the red one.
pub const MELANINS: [Rgb; 2] = [Rgb::new(0.419, 0.697, 1.37), Rgb::new(0.187, 0.4, 1.05)];
/// The roughness of hair that is given none.
pub const ROUGHNESS: f32 = 0.3;
/// Its index of refraction.
pub const IOR: f32 = 1.55;
/// The degrees of its cuticle.
pub const CUTICLE: f32 = 2.0;
/// The widths of the three lobes along a fibre, over that of the first (Marschner et al. 2003).
pub const WIDTHS: [f32; 3] = [1.0, 0.5, 2.0];

/// The variance along a fibre of this longitudinal roughness.
pub fn variance(roughness: Term) -> Term {
    let r = roughness.clamp(0.0, 1.0);
    let width = r.mul_add(0.812, 0.726) * r + 3.7 * r.power(20.0);
    width * width
}

/// The deviation around a fibre of this azimuthal roughness.
pub fn deviation(roughness: Term) -> Term {
    let r = roughness.clamp(0.0, 1.0);
    r.mul_add(1.194, 0.265) * r + 5.372 * r.power(22.0)
}

/// The scale of the logistic that stands for a Gaussian of that `deviation`.
pub fn logistic(deviation: Term) -> Term {
    deviation * std::f32::consts::FRAC_PI_8.sqrt()
}

/// The [depth](Hair::depth) of a dense groom of this azimuthal roughness.
pub fn depth(roughness: Term) -> Term {
    let r = roughness.clamp(0.0, 1.0);
    [5.574, -10.73, 2.532, -0.215, 5.969]
        .into_iter()
        .fold(r.graph.of(0.245), |sum, term| sum.mul_add(r, term))
}

/// The absorption with which a groom of that `depth` has this `colour`.
pub fn absorption<'g>(colour: Term<'g>, depth: Term<'g>) -> Term<'g> {
    let root = colour.clamp(1e-4, 1.0).ln() / depth;
    root * root
}

/// The reverse.
pub fn colour<'g>(absorption: Term<'g>, depth: Term<'g>) -> Term<'g> {
    (-depth * absorption.max(0.0).sqrt()).exp()
}

/// The absorption of an `amount` of melanin from 0 to 1, of which the share `redness` is the second of two `pigments`.
pub fn melanin<'g>(amount: Term<'g>, redness: Term<'g>, [brown, red]: [Term<'g>; 2]) -> Term<'g> {
    (-(1.0 - amount).max(1e-4).ln() * brown.lerp(red, redness)).max(0.0)
}

/// All but the colour of the model's six controls.
#[derive(Clone, Copy)]
pub struct Controls {
    /// Along a fibre.
    pub roughness: Value,
    /// Around it.
    pub azimuthal_roughness: Value,
    /// The longitudinal roughness of the first lobe alone.
    pub primary_roughness: Value,
    /// The index of refraction.
    pub ior: Value,
    /// In degrees.
    pub cuticle_angle: Value,
}

impl Default for Controls {
    fn default() -> Self {
        let [roughness, ior, cuticle_angle] = [ROUGHNESS, IOR, CUTICLE].map(Value::from);
        Self {
            roughness,
            azimuthal_roughness: roughness,
            primary_roughness: roughness,
            ior,
            cuticle_angle,
        }
    }
}

impl Controls {
    /// Hair that has a `colour`, darkened by a `pigment` that absorbs so much.
    pub fn surface(self, graph: Graph, colour: Value, pigment: Value) -> Surface {
        let azimuthal = graph.of(self.azimuthal_roughness);
        let (depth, [first, others]) = (
            depth(azimuthal),
            [self.primary_roughness, self.roughness].map(|it| variance(graph.of(it))),
        );
        let dye =
            if colour == 1.0.into() { graph.of(0.0) } else { absorption(graph.of(colour), depth) };
        Surface::Hair(Box::new(Hair {
            absorption: (dye + pigment).value,
            depth: depth.value,
            ior: self.ior,
            tilt: (graph.of(self.cuticle_angle) * 1f32.to_radians()).value,
            variances: [first, others * WIDTHS[1].powi(2), others * WIDTHS[2].powi(2)]
                .map(Into::into),
            scales: [logistic(deviation(azimuthal)).value; 3],
            tints: [1.0.into(); 3],
        }))
    }
}

/// The colour of a groom of this `hair`.
pub fn colour_of(scene: &mut Scene, hair: &Hair) -> Value {
    formula(scene, [hair.absorption, hair.depth], |[absorption, depth]| colour(absorption, depth))
}

/// Gives it another.
pub fn dye(scene: &mut Scene, hair: &mut Hair, colour: Value) {
    hair.absorption =
        formula(scene, [colour, hair.depth], |[colour, depth]| absorption(colour, depth));
}
