//! One closure at a shading point: its parameters read and limited, and its frame set up.
//!
//! Invariant: light that a model reflects stays on the viewer's side of the true surface, and light
//! that it transmits crosses it, whatever the shading normal is.

use bytemuck::Zeroable;
use sheaf_math::{Frame, Mask, Real, Rgb, Vec2, Vec3, select};

use super::coat::Layer;
use super::coated_conductor::CoatedConductor;
use super::coated_diffuse::CoatedDiffuse;
use super::conductor::Conductor;
use super::dielectric::{Dielectric, ThinDielectric};
use super::diffuse::Diffuse;
use super::fresnel::{GRAZING, Metal, reflect};
use super::ggx::Ggx;
use super::layers::{ABSENT, Facets, Layers};
use super::open_pbr::OpenPbr;
use super::scattering::{Response, Scatter, Scattering};
use super::{Closure, Coat, Model, Register, Tables};
use crate::surface::SurfacePoint;

/// The range of shares and colours.
const UNIT: [f32; 2] = [0.0, 1.0];
/// The range of a dielectric's index.
const IOR: [f32; 2] = [0.01, 100.0];
/// The range of the real part of a metal's index. The imaginary part may be zero.
const METAL: [f32; 2] = [1e-3, 1e4];
/// The range of the cosine to which a mirror's reflection is lifted off the true surface.
const CLEARANCE: [f32; 2] = [1e-4, 0.01];

/// What the closures at a point share.
#[derive(Clone, Copy)]
pub(super) struct Site<'a, F: Real> {
    registers: &'a [F],
    tables: Tables<'a>,
    wo: Vec3<F>,
    dpdu: Vec3<F>,
    /// The normal of the true surface, on the viewer's side.
    up: Vec3<F>,
    /// A second normal on that side: what lies above either is on the viewer's side.
    pub horizon: Vec3<F>,
    /// The viewer's cosine with the true surface, which is negative behind it.
    facing: F,
}

impl<'a, F: Real> Site<'a, F> {
    #[inline(always)]
    pub fn new(
        registers: &'a [F],
        tables: Tables<'a>,
        point: &SurfacePoint<F>,
        wo: Vec3<F>,
    ) -> Self {
        let facing = point.geometric_normal.dot(wo);
        let up = point.geometric_normal.times_sign(facing);
        Self { registers, tables, wo, dpdu: point.dpdu, up, horizon: up, facing }
    }

    #[inline(always)]
    pub fn number(&self, register: Register) -> F {
        match self.registers.get(usize::from(register)) {
            Some(&number) => number,
            None => F::zero(),
        }
    }

    #[inline(always)]
    pub fn pair(&self, [x, y]: [Register; 2]) -> Vec2<F> {
        Vec2::new(self.number(x), self.number(y))
    }

    #[inline(always)]
    pub fn colour(&self, [r, g, b]: [Register; 3], [low, high]: [f32; 2]) -> Rgb<F> {
        let colour = Rgb::new(self.number(r), self.number(g), self.number(b));
        colour.max(Rgb::all(low)).min(Rgb::all(high))
    }

    /// A number from 0 to 1.
    #[inline(always)]
    pub fn unit(&self, register: Register) -> F {
        self.number(register).clamp(UNIT[0], UNIT[1])
    }

    /// A colour from 0 to 1.
    #[inline(always)]
    pub fn tint(&self, registers: [Register; 3]) -> Rgb<F> {
        self.colour(registers, UNIT)
    }

    #[inline(always)]
    fn vector(&self, [x, y, z]: [Register; 3]) -> Vec3<F> {
        Vec3::new(self.number(x), self.number(y), self.number(z))
    }

    /// A normal on the surface's front, turned to the viewer's side.
    #[inline(always)]
    pub fn normal(&self, registers: [Register; 3]) -> Vec3<F> {
        self.vector(registers).times_sign(self.facing)
    }

    /// Where the viewer is in front. The sign bit decides, as it does for the normals.
    #[inline(always)]
    pub fn is_front(&self) -> F::Mask {
        F::one().times_sign(self.facing).gt(0.0)
    }

    /// The direction towards the viewer, kept above the frame's horizon.
    #[inline(always)]
    pub fn viewer_in(&self, frame: &Frame<F>) -> Vec3<F> {
        let wo = frame.to_local(self.wo);
        Vec3 { z: wo.z.max(GRAZING), ..wo }
    }

    #[inline(always)]
    pub fn tables(&self) -> &Tables<'a> {
        &self.tables
    }

    #[inline(always)]
    pub fn ior(&self, register: Register) -> F {
        self.number(register).clamp(IOR[0], IOR[1])
    }

    #[inline(always)]
    fn metal(&self, eta: [Register; 3], k: [Register; 3]) -> Metal<F> {
        Metal { eta: self.colour(eta, METAL), k: self.colour(k, [0.0, METAL[1]]) }
    }

    #[inline(always)]
    fn coat(&self, coat: Coat, wo: Vec3<F>) -> Layer<'a, F> {
        let (ior, depth) = (self.number(coat.ior), self.number(coat.optical_depth));
        Layer::new(self.tables, ior, self.pair(coat.alpha), depth, wo)
    }

    /// Turns a normal just enough that its mirror reflection clears the true surface, which also
    /// puts the viewer above it (Keller et al. 2017, "The Iray Light Transport Simulation and
    /// Rendering System", A.3).
    #[inline(always)]
    pub fn lifted(&self, normal: Vec3<F>) -> Vec3<F> {
        let mirrored = reflect(self.wo, normal);
        let clearance = (self.facing.abs() * 0.5).clamp(CLEARANCE[0], CLEARANCE[1]);
        let lack = clearance - mirrored.dot(self.up);
        let sunk = lack.gt(0.0);
        if !sunk.any() {
            return normal;
        }
        select(sunk, (self.up.mul_add(lack, mirrored).normalized() + self.wo).normalized(), normal)
    }

    /// The frame of `facets` about a normal.
    #[inline(always)]
    pub fn frame_of(&self, normal: [Register; 3], facets: &Facets) -> Frame<F> {
        let z = self.lifted(self.normal(normal));
        if !facets.is_anisotropic() {
            return Frame::about(z);
        }
        Self::frame(
            z,
            if facets.tangent[0] == ABSENT { self.dpdu } else { self.vector(facets.tangent) },
        )
    }

    /// The frame about `z` whose X follows `tangent`, unless that runs along `z`.
    #[inline(always)]
    fn frame(z: Vec3<F>, tangent: Vec3<F>) -> Frame<F> {
        let y = z.cross(tangent.rescaled());
        let usable = y.dot(y).gt(1e-6);
        let mut y = y.normalized();
        if !usable.all() {
            y = select(usable, y, Frame::about(z).y);
        }
        Frame { x: y.cross(z), y, z }
    }
}

#[derive(Clone, Copy)]
enum Kind<'a, F: Real> {
    Diffuse(Diffuse<F>),
    Conductor(Conductor<F>),
    Dielectric(Dielectric<F>),
    ThinDielectric(ThinDielectric<F>),
    CoatedDiffuse(CoatedDiffuse<'a, F>),
    CoatedConductor(CoatedConductor<'a, F>),
    OpenPbr(OpenPbr<'a, F>),
}

/// Evaluates an expression with whichever model a [`Kind`] holds. The production surface has
/// several normals, and so an expression of its own.
macro_rules! with_model {
    ($kind:expr, $model:ident => $body:expr, $surface:ident => $layered:expr) => {
        match &$kind {
            Kind::Diffuse($model) => $body,
            Kind::Conductor($model) => $body,
            Kind::Dielectric($model) => $body,
            Kind::ThinDielectric($model) => $body,
            Kind::CoatedDiffuse($model) => $body,
            Kind::CoatedConductor($model) => $body,
            Kind::OpenPbr($surface) => $layered,
        }
    };
}

/// A closure, ready to scatter. Its directions are in the world, and its values are weighted.
pub(super) struct Part<'a, F: Real> {
    weight: F,
    frame: Frame<F>,
    kind: Kind<'a, F>,
}

impl<'a, F: Real> Part<'a, F> {
    /// The part that absorbs everything.
    #[inline(always)]
    pub fn black() -> Self {
        let kind = Kind::Diffuse(Diffuse { colour: Rgb::all(0.0), side: 1.0 });
        Self { weight: F::zero(), frame: Frame::zeroed(), kind }
    }

    #[inline(always)]
    pub fn new(closure: &'a Closure, site: &Site<'a, F>) -> Self {
        F::outlined(
            #[inline(always)]
            || match &closure.model {
                // In a function of its own, so that the simple models do not pay for its stack.
                Model::OpenPbr(layers) => F::outlined(
                    #[inline(always)]
                    || Self::read_layers(closure, layers, site),
                ),
                _ => Self::read(closure, site),
            },
        )
    }

    #[inline(always)]
    fn read_layers(closure: &Closure, layers: &'a Layers, site: &Site<'a, F>) -> Self {
        let frame = site.frame_of(closure.normal, &layers.facets);
        let surface = OpenPbr::new(layers, site, &frame, site.viewer_in(&frame));
        Self { weight: site.unit(closure.weight), frame, kind: Kind::OpenPbr(surface) }
    }

    #[inline(always)]
    fn read(closure: &Closure, site: &Site<'a, F>) -> Self {
        let (weight, normal) = (site.unit(closure.weight), site.normal(closure.normal));
        // A Lambertian lobe depends on neither the viewer nor the tangent.
        let frame = match closure.model {
            Model::Diffuse { .. } | Model::DiffuseTransmission { .. } => Frame::about(normal),
            _ => Site::frame(site.lifted(normal), site.dpdu),
        };
        let wo = site.viewer_in(&frame);
        let kind = match closure.model {
            Model::Diffuse { reflectance } => {
                Kind::Diffuse(Diffuse { colour: site.tint(reflectance), side: 1.0 })
            }
            Model::DiffuseTransmission { transmittance } => {
                Kind::Diffuse(Diffuse { colour: site.tint(transmittance), side: -1.0 })
            }
            Model::Conductor { eta, k, alpha } => {
                let facets = Ggx::new(site.pair(alpha), wo);
                Kind::Conductor(Conductor { metal: site.metal(eta, k), facets })
            }
            Model::Dielectric { ior, alpha } => {
                let ior = site.ior(ior);
                let eta = select(site.is_front(), ior, ior.recip());
                Kind::Dielectric(Dielectric::new(eta, site.pair(alpha), wo))
            }
            Model::ThinDielectric { ior } => {
                Kind::ThinDielectric(ThinDielectric { ior: site.ior(ior), wo })
            }
            Model::CoatedDiffuse { reflectance, coat } => {
                let reflectance = site.tint(reflectance);
                Kind::CoatedDiffuse(CoatedDiffuse::new(reflectance, site.coat(coat, wo)))
            }
            Model::CoatedConductor { eta, k, alpha, coat } => {
                let (metal, coat) = (site.metal(eta, k), site.coat(coat, wo));
                Kind::CoatedConductor(CoatedConductor::new(metal, site.pair(alpha), coat))
            }
            Model::OpenPbr(_) => Self::black().kind,
        };
        Self { weight, frame, kind }
    }

    /// An estimate of the share of light that it scatters.
    #[inline(always)]
    pub fn albedo(&self) -> F {
        F::outlined(
            #[inline(always)]
            || {
                self.weight
                    * with_model!(self.kind, model => model.albedo(), surface => surface.albedo)
            },
        )
    }

    #[inline(always)]
    pub fn wants_light(&self) -> F::Mask {
        self.weight.gt(0.0)
            & with_model!(self.kind, model => model.wants_light(), surface => surface.wants_light)
    }

    /// Whether the shading normal and the true one agree on which side `wi` is.
    #[inline(always)]
    fn admits(&self, site: &Site<F>, wi: Vec3<F>, cosine: F) -> F::Mask {
        self.weight.gt(0.0) & (site.up.dot(wi).max(site.horizon.dot(wi)) * cosine).gt(0.0)
    }

    #[inline(always)]
    pub fn evaluate(&self, site: &Site<F>, wi: Vec3<F>) -> Response<F> {
        F::outlined(
            #[inline(always)]
            || {
                let local = self.frame.to_local(wi);
                let response = with_model!(self.kind, model => model.evaluate(local),
                    surface => surface.base(site, local));
                let response = self.admitted(site, wi, local.z, response);
                match &self.kind {
                    // Coat and fuzz only reflect, and keep above their own horizons.
                    Kind::OpenPbr(surface) if surface.is_covered() => {
                        let covers = surface.covers(site, &self.frame, wi);
                        response.plus(self.admitted(site, wi, F::one(), covers))
                    }
                    _ => response,
                }
            },
        )
    }

    /// What it passes on of a model's `response` to light from `wi`, at this `cosine`.
    #[inline(always)]
    fn admitted(
        &self,
        site: &Site<F>,
        wi: Vec3<F>,
        cosine: F,
        response: Response<F>,
    ) -> Response<F> {
        let admitted = self.admits(site, wi, cosine);
        select(admitted, response.scaled(self.weight, F::one()), Response::zeroed())
    }

    #[inline(always)]
    pub fn sample(&self, site: &Site<F>, pick: F, u: Vec2<F>) -> Scatter<F> {
        F::outlined(
            #[inline(always)]
            || {
                let (local, cosine) = with_model!(self.kind, model => {
                    let local = model.sample(pick, u);
                    (local, local.direction.z)
                }, surface => surface.sample(site, &self.frame, pick, u));
                let direction = self.frame.to_world(local.direction);
                let valid = local.valid & self.admits(site, direction, cosine);
                let scatter =
                    Scatter { direction, weight: local.weight * self.weight, valid, ..local };
                if matches!(self.kind, Kind::OpenPbr(_)) && scatter.needs_weighing() {
                    return scatter.weighed_by(self.evaluate(site, direction));
                }
                scatter
            },
        )
    }
}
