//! What the closures at a shading point share: their parameters, the viewer and the true surface.
//!
//! Invariant: a parameter is limited, as it is read, to the range in which it makes sense.

use sheaf_math::{Frame, Mask, Real, Rgb, Vec2, Vec3, select};

use super::coat::Layer;
use super::fresnel::{GRAZING, Metal, reflect};
use super::layers::{ABSENT, Facets};
use super::{Coat, Register, Tables};
use crate::surface::SurfacePoint;

/// The range of shares and colours.
const UNIT: [f32; 2] = [0.0, 1.0];
/// The range of a dielectric's index.
const IOR: [f32; 2] = [0.01, 100.0];
/// The range of the real part of a metal's index. The imaginary part may be zero.
const METAL: [f32; 2] = [1e-3, 1e4];
/// The range of the cosine to which a mirror's reflection is lifted off the true surface.
const CLEARANCE: [f32; 2] = [1e-4, 0.01];

/// The width of facets below which a wide ray takes glass for smooth.
const POLISHED: f32 = 0.01;

/// What the closures at a point share.
#[derive(Clone, Copy)]
pub struct Site<'a, F: Real> {
    registers: &'a [F],
    tables: Tables<'a>,
    wo: Vec3<F>,
    pub(super) dpdu: Vec3<F>,
    /// The normal of the true surface, on the viewer's side.
    pub(super) up: Vec3<F>,
    /// A second normal on that side: what lies above either is on the viewer's side, although it
    /// may be below the true surface.
    pub horizon: Vec3<F>,
    /// The least width of facets, other than those of smooth glass.
    pub least_alpha: F,
    /// The lanes in which light crosses smooth glass without bending, and so is never totally reflected.
    pub straight: F::Mask,
    /// For hair on what is not round: how far from a fibre's axis the viewer meets it, from -1 to 1. With NaN, the normal says.
    pub offset: F,
    /// The viewer's cosine with the true surface, which is negative behind it.
    facing: F,
}

impl<'a, F: Real> Site<'a, F> {
    /// The closures' parameters are in `registers`. `wo` is the unit vector towards the viewer.
    #[inline(always)]
    pub fn new(
        registers: &'a [F],
        tables: Tables<'a>,
        point: &SurfacePoint<F>,
        wo: Vec3<F>,
    ) -> Self {
        let facing = point.geometric_normal.dot(wo);
        let up = point.geometric_normal.times_sign(facing);
        Self {
            registers,
            tables,
            wo,
            dpdu: point.dpdu,
            up,
            horizon: up,
            least_alpha: F::zero(),
            straight: F::Mask::splat(false),
            offset: f32::NAN.into(),
            facing,
        }
    }

    #[inline(always)]
    pub(super) fn number(&self, register: Register) -> F {
        match self.registers.get(usize::from(register)) {
            Some(&number) => number,
            None => F::zero(),
        }
    }

    #[inline(always)]
    pub(super) fn pair(&self, [x, y]: [Register; 2]) -> Vec2<F> {
        Vec2::new(self.number(x), self.number(y))
    }

    /// The widths of facets, which in the lanes of `clear` are those of glass.
    #[inline(always)]
    pub(super) fn alpha(&self, registers: [Register; 2], clear: F::Mask) -> Vec2<F> {
        let alpha = self.pair(registers);
        let is_polished = clear & alpha.max_component().lt(POLISHED);
        select(
            is_polished,
            select(self.straight, Vec2::all(0.0), alpha),
            alpha.max(Vec2::all(self.least_alpha)),
        )
    }

    /// The far side's index over the viewer's, at glass with these facets. A ray that goes straight is reflected as it
    /// would have been on entering, which is how much its bent self would be now.
    #[inline(always)]
    pub(super) fn eta(&self, ior: Register, alpha: Vec2<F>) -> F {
        let ior = self.ior(ior);
        let is_straight = self.straight & alpha.max_component().lt(super::ggx::SMOOTH);
        select((is_straight & ior.gt(1.0)) | (!is_straight & self.is_front()), ior, ior.recip())
    }

    #[inline(always)]
    pub(super) fn colour(&self, [r, g, b]: [Register; 3], [low, high]: [f32; 2]) -> Rgb<F> {
        let colour = Rgb::new(self.number(r), self.number(g), self.number(b));
        colour.max(Rgb::all(low)).min(Rgb::all(high))
    }

    /// A number from 0 to 1.
    #[inline(always)]
    pub(super) fn unit(&self, register: Register) -> F {
        self.number(register).clamp(UNIT[0], UNIT[1])
    }

    /// A colour from 0 to 1.
    #[inline(always)]
    pub(super) fn tint(&self, registers: [Register; 3]) -> Rgb<F> {
        self.colour(registers, UNIT)
    }

    #[inline(always)]
    pub(super) fn vector(&self, [x, y, z]: [Register; 3]) -> Vec3<F> {
        Vec3::new(self.number(x), self.number(y), self.number(z))
    }

    /// A normal on the surface's front, turned to the viewer's side.
    #[inline(always)]
    pub(super) fn normal(&self, registers: [Register; 3]) -> Vec3<F> {
        self.vector(registers).times_sign(self.facing)
    }

    /// Where the viewer is in front. The sign bit decides, as it does for the normals.
    #[inline(always)]
    pub(super) fn is_front(&self) -> F::Mask {
        F::one().times_sign(self.facing).gt(0.0)
    }

    /// The direction towards the viewer, kept above the frame's horizon.
    #[inline(always)]
    pub(super) fn viewer_in(&self, frame: &Frame<F>) -> Vec3<F> {
        let wo = frame.to_local(self.wo);
        Vec3 { z: wo.z.max(GRAZING), ..wo }
    }

    #[inline(always)]
    pub(super) fn tables(&self) -> &Tables<'a> {
        &self.tables
    }

    #[inline(always)]
    pub(super) fn ior(&self, register: Register) -> F {
        self.number(register).clamp(IOR[0], IOR[1])
    }

    #[inline(always)]
    pub(super) fn metal(&self, eta: [Register; 3], k: [Register; 3]) -> Metal<F> {
        Metal { eta: self.colour(eta, METAL), k: self.colour(k, [0.0, METAL[1]]) }
    }

    #[inline(always)]
    pub(super) fn coat(&self, coat: Coat, wo: Vec3<F>) -> Layer<'a, F> {
        let (ior, depth) = (self.number(coat.ior), self.number(coat.optical_depth));
        Layer::new(self.tables, ior, self.alpha(coat.alpha, F::Mask::splat(false)), depth, wo)
    }

    /// Turns a normal just enough that its mirror reflection clears the true surface, which also
    /// puts the viewer above it (Keller et al. 2017, "The Iray Light Transport Simulation and
    /// Rendering System", A.3).
    #[inline(always)]
    pub(super) fn lifted(&self, normal: Vec3<F>) -> Vec3<F> {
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
    pub(super) fn frame_of(&self, normal: [Register; 3], facets: &Facets) -> Frame<F> {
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
    pub(super) fn frame(z: Vec3<F>, tangent: Vec3<F>) -> Frame<F> {
        let y = z.cross(tangent.rescaled());
        let usable = y.dot(y).gt(1e-6);
        let mut y = y.normalized();
        if !usable.all() {
            y = select(usable, y, Frame::about(z).y);
        }
        Frame { x: y.cross(z), y, z }
    }
}
