//! One closure at a shading point: its model chosen, and its frame set up.
//!
//! Invariant: light that a model reflects stays on the viewer's side of the true surface, and light
//! that it transmits crosses it, whatever the shading normal is. Only hair has no sides.

use bytemuck::Zeroable;
use sheaf_math::{Frame, Mask, Real, Rgb, Vec2, Vec3, select};

use super::coated_conductor::CoatedConductor;
use super::coated_diffuse::CoatedDiffuse;
use super::conductor::Conductor;
use super::dielectric::{Dielectric, ThinDielectric};
use super::diffuse::Diffuse;
use super::ggx::Ggx;
use super::hair::Hair;
use super::layers::{ABSENT, Layers};
use super::open_pbr::OpenPbr;
use super::scattering::{Response, Scatter, Scattering};
use super::site::Site;
use super::{Closure, Model, Subsurface, Window, fresnel};

#[derive(Clone, Copy)]
enum Kind<'a, F: Real> {
    Diffuse(Diffuse<F>),
    Conductor(Conductor<F>),
    Dielectric(Dielectric<F>),
    ThinDielectric(ThinDielectric<F>),
    CoatedDiffuse(CoatedDiffuse<'a, F>),
    CoatedConductor(CoatedConductor<'a, F>),
    OpenPbr(OpenPbr<'a, F>),
    Hair(Hair<F>),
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
            Kind::Hair($model) => $body,
            Kind::OpenPbr($surface) => $layered,
        }
    };
}

/// A closure, ready to scatter. Its directions are in the world, and its values are weighted.
pub struct Part<'a, F: Real> {
    weight: F,
    frame: Frame<F>,
    kind: Kind<'a, F>,
}

impl<'a, F: Real> Part<'a, F> {
    /// The part that absorbs everything.
    #[inline(always)]
    fn black() -> Self {
        let kind = Kind::Diffuse(Diffuse { colour: Rgb::all(0.0), side: 1.0 });
        Self { weight: F::zero(), frame: Frame::zeroed(), kind }
    }

    #[inline(always)]
    pub(super) fn new(closure: &'a Closure, site: &Site<'a, F>) -> Self {
        Self::or_black(Some(closure), site)
    }

    /// Where light comes out from under a surface with these `closures`: white, and Lambertian about
    /// their normal.
    #[inline(always)]
    pub fn emerging(closures: &[Closure], site: &Site<'a, F>) -> Self {
        let scatters = |closure: &&Closure| matches!(closure.model, Model::OpenPbr(layers) if layers.subsurface.share != ABSENT);
        let normal = match closures.iter().find(scatters) {
            Some(closure) => site.normal(closure.normal),
            None => site.up,
        };
        Self {
            weight: F::one(),
            frame: Frame::about(normal),
            kind: Kind::Diffuse(Diffuse { colour: Rgb::all(1.0), side: 1.0 }),
        }
    }

    /// What lies under it.
    #[inline(always)]
    pub(super) fn subsurface(&self, site: &Site<F>) -> Subsurface<F> {
        match &self.kind {
            Kind::OpenPbr(surface) => surface.subsurface(site, self.frame.z),
            _ => Subsurface::zeroed(),
        }
    }

    /// What it does to light, where it is a smooth [`Boundary`](super::Boundary).
    #[inline(always)]
    pub fn window(&self, site: &Site<F>) -> Window<F> {
        F::outlined(
            #[inline(always)]
            || {
                let ([passed, reflected], is_pure) = match &self.kind {
                    Kind::Dielectric(Dielectric { eta, facets }) => {
                        let reflected = fresnel::dielectric(facets.wo.z, *eta).reflected;
                        (
                            [Rgb::all(reflected.complement() / eta.squared()), Rgb::all(reflected)],
                            F::Mask::splat(true),
                        )
                    }
                    Kind::OpenPbr(surface) => surface.window(site),
                    _ => ([Rgb::all(0.0); 2], F::Mask::splat(false)),
                };
                Window {
                    passed: passed * self.weight,
                    reflected: reflected * self.weight,
                    is_pure,
                    normal: self.frame.z,
                }
            },
        )
    }

    /// The share of light that its smooth glass lets through, if that goes [straight](Site::straight).
    #[inline(always)]
    pub(super) fn straight(&self, site: &Site<F>) -> Rgb<F> {
        let passed = match &self.kind {
            Kind::Dielectric(Dielectric { eta, facets }) => Rgb::all(select(
                facets.smooth,
                fresnel::dielectric(facets.wo.z, *eta).reflected.complement(),
                F::zero(),
            )),
            Kind::ThinDielectric(pane) => Rgb::all(pane.reflectance().complement()),
            Kind::OpenPbr(surface) => surface.straight(site),
            _ => Rgb::all(0.0),
        };
        passed * self.weight
    }

    /// Its shading normal, on the viewer's side.
    #[inline(always)]
    pub fn normal(&self) -> Vec3<F> {
        self.frame.z
    }

    /// The first of `closures`; without any, one that absorbs everything.
    #[inline(always)]
    pub fn first(closures: &'a [Closure], site: &Site<'a, F>) -> Self {
        Self::or_black(closures.first(), site)
    }

    #[inline(always)]
    fn or_black(closure: Option<&'a Closure>, site: &Site<'a, F>) -> Self {
        F::outlined(
            #[inline(always)]
            || match closure {
                // In a function of its own, so that the simple models do not pay for its stack.
                Some(closure @ Closure { model: Model::OpenPbr(layers), .. }) => F::outlined(
                    #[inline(always)]
                    || Self::read_layers(closure, layers, site),
                ),
                Some(closure @ Closure { model: Model::Hair(fibre), .. }) => F::outlined(
                    #[inline(always)]
                    || {
                        let frame = Site::frame(site.normal(closure.normal), site.dpdu);
                        Self {
                            weight: site.unit(closure.weight),
                            frame,
                            kind: Kind::Hair(Hair::new(fibre, site, site.viewer_in(&frame))),
                        }
                    },
                ),
                Some(closure) => Self::read(closure, site),
                None => Self::black(),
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
        // A Lambertian lobe depends on neither the viewer nor the tangent. It returns early, so as not to be copied as the largest kind.
        if let Model::Diffuse { reflectance: colour }
        | Model::DiffuseTransmission { transmittance: colour } = closure.model
        {
            let side = if matches!(closure.model, Model::Diffuse { .. }) { 1.0 } else { -1.0 };
            return Self {
                weight,
                frame: Frame::about(normal),
                kind: Kind::Diffuse(Diffuse { colour: site.tint(colour), side }),
            };
        }
        let frame = Site::frame(site.lifted(normal), site.dpdu);
        let (wo, opaque) = (site.viewer_in(&frame), F::Mask::splat(false));
        let kind = match closure.model {
            Model::Conductor { eta, k, alpha } => {
                let facets = Ggx::new(site.alpha(alpha, opaque), wo);
                Kind::Conductor(Conductor { metal: site.metal(eta, k), facets })
            }
            Model::Dielectric { ior, alpha } => {
                let alpha = site.alpha(alpha, !opaque);
                Kind::Dielectric(Dielectric::new(site.eta(ior, alpha), alpha, wo))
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
                Kind::CoatedConductor(CoatedConductor::new(metal, site.alpha(alpha, opaque), coat))
            }
            Model::Diffuse { .. }
            | Model::DiffuseTransmission { .. }
            | Model::OpenPbr(_)
            | Model::Hair(_) => Self::black().kind,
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

    /// The part of that which is diffuse.
    #[inline(always)]
    pub(super) fn matt(&self) -> F {
        self.weight * with_model!(self.kind, model => model.matt(), surface => surface.matt())
    }

    /// Its albedo in each channel.
    #[inline(always)]
    pub(super) fn colour(&self, site: &Site<F>) -> Rgb<F> {
        F::outlined(
            #[inline(always)]
            || {
                with_model!(self.kind, model => model.colour(), surface => surface.colour(site))
                    * self.weight
            },
        )
    }

    #[inline(always)]
    pub(super) fn wants_light(&self) -> F::Mask {
        self.weight.gt(0.0)
            & with_model!(self.kind, model => model.wants_light(), surface => surface.wants_light)
    }

    /// Whether the shading normal and the true one agree on which side `wi` is.
    #[inline(always)]
    fn admits(&self, site: &Site<F>, wi: Vec3<F>, cosine: F) -> F::Mask {
        let is_sideless = F::Mask::splat(matches!(self.kind, Kind::Hair(_)));
        self.weight.gt(0.0)
            & (is_sideless | (site.up.dot(wi).max(site.horizon.dot(wi)) * cosine).gt(0.0))
    }

    #[inline(always)]
    pub(super) fn evaluate(&self, site: &Site<F>, wi: Vec3<F>) -> Response<F> {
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
    pub(super) fn sample(&self, site: &Site<F>, pick: F, u: Vec2<F>) -> Scatter<F> {
        F::outlined(
            #[inline(always)]
            || {
                let (local, cosine) = with_model!(self.kind, model => {
                    let local = model.sample(pick, u);
                    (local, local.direction.z)
                }, surface => surface.sample(site, &self.frame, pick, u));
                let direction = self.frame.to_world(local.direction);
                let valid = local.valid & (local.dives | self.admits(site, direction, cosine));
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
