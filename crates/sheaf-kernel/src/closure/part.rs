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
use super::scattering::{Response, Scatter, Scattering};
use super::{Closure, Coat, Model, Register, Tables};
use crate::surface::SurfacePoint;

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
    fn number(&self, register: Register) -> F {
        match self.registers.get(usize::from(register)) {
            Some(&number) => number,
            None => F::zero(),
        }
    }

    #[inline(always)]
    fn pair(&self, [x, y]: [Register; 2]) -> Vec2<F> {
        Vec2::new(self.number(x), self.number(y))
    }

    #[inline(always)]
    fn colour(&self, [r, g, b]: [Register; 3], [low, high]: [f32; 2]) -> Rgb<F> {
        let colour = Rgb::new(self.number(r), self.number(g), self.number(b));
        colour.max(Rgb::all(low)).min(Rgb::all(high))
    }

    #[inline(always)]
    fn ior(&self, register: Register) -> F {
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
    fn lifted(&self, normal: Vec3<F>) -> Vec3<F> {
        let mirrored = reflect(self.wo, normal);
        let clearance = (self.facing.abs() * 0.5).clamp(CLEARANCE[0], CLEARANCE[1]);
        let lack = clearance - mirrored.dot(self.up);
        let sunk = lack.gt(0.0);
        if !sunk.any() {
            return normal;
        }
        select(sunk, (self.up.mul_add(lack, mirrored).normalized() + self.wo).normalized(), normal)
    }

    /// The frame about `z` whose X follows u, unless u runs along `z`.
    #[inline(always)]
    fn frame(&self, z: Vec3<F>) -> Frame<F> {
        let y = z.cross(self.dpdu.rescaled());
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
}

/// Evaluates an expression with whichever model a [`Kind`] holds.
macro_rules! with_model {
    ($kind:expr, $model:ident => $body:expr) => {
        match &$kind {
            Kind::Diffuse($model) => $body,
            Kind::Conductor($model) => $body,
            Kind::Dielectric($model) => $body,
            Kind::ThinDielectric($model) => $body,
            Kind::CoatedDiffuse($model) => $body,
            Kind::CoatedConductor($model) => $body,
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
    pub fn new(closure: &Closure, site: &Site<'a, F>) -> Self {
        F::outlined(
            #[inline(always)]
            || Self::read(closure, site),
        )
    }

    #[inline(always)]
    fn read(closure: &Closure, site: &Site<'a, F>) -> Self {
        const UNIT: [f32; 2] = [0.0, 1.0];
        let weight = site.number(closure.weight).clamp(0.0, 1.0);
        let [x, y, z] = closure.normal;
        let normal = Vec3::new(site.number(x), site.number(y), site.number(z));
        let normal = normal.times_sign(site.facing);
        // A Lambertian lobe depends on neither the viewer nor the tangent.
        let frame = match closure.model {
            Model::Diffuse { .. } | Model::DiffuseTransmission { .. } => Frame::about(normal),
            _ => site.frame(site.lifted(normal)),
        };
        let mut wo = frame.to_local(site.wo);
        wo.z = wo.z.max(GRAZING);
        let kind = match closure.model {
            Model::Diffuse { reflectance } => {
                Kind::Diffuse(Diffuse { colour: site.colour(reflectance, UNIT), side: 1.0 })
            }
            Model::DiffuseTransmission { transmittance } => {
                Kind::Diffuse(Diffuse { colour: site.colour(transmittance, UNIT), side: -1.0 })
            }
            Model::Conductor { eta, k, alpha } => {
                let facets = Ggx::new(site.pair(alpha), wo);
                Kind::Conductor(Conductor { metal: site.metal(eta, k), facets })
            }
            Model::Dielectric { ior, alpha } => {
                // The sign bit decides, as it does for the normals.
                let (ior, front) = (site.ior(ior), F::one().times_sign(site.facing).gt(0.0));
                let eta = select(front, ior, ior.recip());
                Kind::Dielectric(Dielectric::new(eta, site.pair(alpha), wo))
            }
            Model::ThinDielectric { ior } => {
                Kind::ThinDielectric(ThinDielectric { ior: site.ior(ior), wo })
            }
            Model::CoatedDiffuse { reflectance, coat } => {
                let reflectance = site.colour(reflectance, UNIT);
                Kind::CoatedDiffuse(CoatedDiffuse::new(reflectance, site.coat(coat, wo)))
            }
            Model::CoatedConductor { eta, k, alpha, coat } => {
                let (metal, coat) = (site.metal(eta, k), site.coat(coat, wo));
                Kind::CoatedConductor(CoatedConductor::new(metal, site.pair(alpha), coat))
            }
        };
        Self { weight, frame, kind }
    }

    /// An estimate of the share of light that it scatters.
    #[inline(always)]
    pub fn albedo(&self) -> F {
        F::outlined(
            #[inline(always)]
            || self.weight * with_model!(self.kind, model => model.albedo()),
        )
    }

    #[inline(always)]
    pub fn wants_light(&self) -> F::Mask {
        self.weight.gt(0.0) & with_model!(self.kind, model => model.wants_light())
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
                let response = with_model!(self.kind, model => model.evaluate(local));
                let admitted = self.admits(site, wi, local.z);
                select(admitted, response.scaled(self.weight, F::one()), Response::zeroed())
            },
        )
    }

    #[inline(always)]
    pub fn sample(&self, site: &Site<F>, pick: F, u: Vec2<F>) -> Scatter<F> {
        F::outlined(
            #[inline(always)]
            || {
                let local = with_model!(self.kind, model => model.sample(pick, u));
                let direction = self.frame.to_world(local.direction);
                let valid = local.valid & self.admits(site, direction, local.direction.z);
                Scatter { direction, weight: local.weight * self.weight, valid, ..local }
            },
        )
    }
}
