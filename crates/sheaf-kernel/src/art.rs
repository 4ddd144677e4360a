//! A lighter's controls, as tables over roles. All that the controls treat alike has one role.
//!
//! Invariant: a factor depends only on the two ends of a segment and on the path's class, so every way of finding
//! that segment applies the same one.

use sheaf_math::{Affine, Lanes, Mask, Real, Rgb, Uint, Vec2, Vec3, record, select};

/// The role of the camera, which no control applies to.
pub const CAMERA: u32 = 0;
/// In [`Role::flags`]: the camera sees it as a hole.
pub const HELD_OUT: u32 = 1;
/// In [`Role::flags`]: some surfaces cast no shadow from it.
pub const UNSHADOWED: u32 = 2;
/// The factors of a pair of roles: one for each class of what the first emits, and then of what it reflects.
pub const FACTORS: u32 = 16;
/// In an entry of [`Art::pairs`]: the second role casts no shadow from the first.
pub const PASSES: u32 = 1 << 31;

/// The kinds of [`Stencil`].
pub mod kind {
    /// A region that fades along each axis.
    pub const BOX: u32 = 0;
    /// One that fades from its centre.
    pub const SPHERE: u32 = 1;
    /// One that fades from its Y axis, and along that.
    pub const CYLINDER: u32 = 2;
    /// An image that is thrown along -Z.
    pub const PARALLEL: u32 = 3;
    /// One that is thrown from the origin.
    pub const PERSPECTIVE: u32 = 4;
}

/// What lies beyond the edges of a [`Stencil`]'s image.
pub mod wrap {
    /// Copies of it.
    pub const REPEAT: u32 = 0;
    /// Its nearest edge.
    pub const CLAMP: u32 = 1;
    /// Zero.
    pub const BLACK: u32 = 2;
    /// Copies, every other one mirrored.
    pub const MIRROR: u32 = 3;
}

record! {
    /// What some materials, media and lights have in common.
    pub struct Role<F> {
        /// [`HELD_OUT`] and [`UNSHADOWED`].
        pub flags: F::Uint,
        /// The emission category of its light.
        pub category: F::Uint,
        /// Which [audience](crate::light::Choice::audiences) it chooses lights as.
        pub audience: F::Uint,
        /// Where its part of [`Art::stencils`] starts, and where that ends.
        pub stencils: [F::Uint; 2],
    }
}

/// What multiplies a light, by the place that it lights: a region grad or a cucoloris.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Stencil {
    /// To the space in which it spans -1 to 1.
    pub space: Affine,
    /// See [`kind`].
    pub kind: u32,
    /// The share of a region over which it fades.
    pub softness: f32,
    /// Its value where the region or the image is zero, and where that is one.
    pub values: [Rgb; 2],
    /// Where an image starts in [`Art::texels`], with its top row.
    pub first: u32,
    /// Its width and its height.
    pub size: [u32; 2],
    /// See [`wrap`].
    pub wrap: u32,
}

/// The controls of a scene. All tables are empty if it has none.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Art<'a> {
    /// The roles, from the [`CAMERA`]'s on.
    pub roles: &'a [Role],
    /// The role of each material.
    pub of_materials: &'a [u32],
    /// That of each medium, by its number.
    pub of_media: &'a [u32],
    /// That of each light.
    pub of_lights: &'a [u32],
    /// For each role that light leaves and then each that it reaches: where their [`FACTORS`] start, beside [`PASSES`].
    pub pairs: &'a [u32],
    /// What those refer to. The first are all one.
    pub factors: &'a [Rgb],
    /// What roles refer to.
    pub stencils: &'a [Stencil],
    /// What those refer to.
    pub texels: &'a [Rgb],
}

crate::view!(Art { roles, of_materials, of_media, of_lights, pairs, factors, stencils, texels });

impl Art<'_> {
    /// Whether there is anything to apply.
    #[inline(always)]
    pub fn is_used(&self) -> bool {
        !self.roles.is_empty()
    }

    /// The role with this number.
    #[inline(always)]
    pub fn role<F: Real>(&self, number: F::Uint) -> Role<F> {
        Role::gather_alike(self.roles, number)
    }

    #[inline(always)]
    fn pair<F: Real>(&self, [from, to]: [F::Uint; 2]) -> F::Uint {
        F::Uint::gather_alike(self.pairs, from.times(self.roles.len() as u32).plus(to))
    }

    /// What multiplies the light between two `roles` on a path of this `class`, if the first has emitted it or else if it `reflects` it.
    #[inline(always)]
    pub fn factor<F: Real>(&self, roles: [F::Uint; 2], class: F::Uint, reflects: bool) -> Rgb<F> {
        if self.factors.len() <= FACTORS as usize {
            return Rgb::all(1.0);
        }
        F::outlined(
            #[inline(always)]
            || {
                Rgb::gather_alike(
                    self.factors,
                    (self.pair::<F>(roles) & !PASSES)
                        .plus(class & 7)
                        .plus(u32::from(reflects) * FACTORS / 2),
                )
            },
        )
    }

    /// The lanes in which the second of two `roles` casts no shadow from the first.
    #[inline(always)]
    pub fn passes<F: Real>(&self, roles: [F::Uint; 2]) -> F::Mask {
        self.pair::<F>(roles).has(PASSES)
    }

    /// What multiplies the light of a `role` at a `place`.
    #[inline(always)]
    pub fn stencilled<F: Real>(&self, role: F::Uint, place: Vec3<F>) -> Rgb<F> {
        if self.stencils.is_empty() {
            return Rgb::all(1.0);
        }
        F::outlined(
            #[inline(always)]
            || {
                let ([mut next, end], mut product) = (self.role::<F>(role).stencils, Rgb::all(1.0));
                loop {
                    let number = select(next.below(end), next, u32::MAX.into()).reduce_least();
                    let Some(stencil) = self.stencils.get(number as usize) else { return product };
                    let is_own = next.equals(number) & next.below(end);
                    (product, next) = (
                        select(is_own, product * stencil.at(self.texels, place), product),
                        select(is_own, next.plus(1), next),
                    );
                }
            },
        )
    }
}

impl Stencil {
    #[inline(always)]
    fn at<F: Real>(&self, texels: &[Rgb], place: Vec3<F>) -> Rgb<F> {
        let (Vec3 { x, y, z }, [low, high]) =
            (Affine::<F>::splat(self.space).point(place), <[Rgb<F>; 2]>::splat(self.values));
        let amount = match self.kind {
            kind::BOX => Rgb::all(self.fade(x.abs()) * self.fade(y.abs()) * self.fade(z.abs())),
            kind::SPHERE => Rgb::all(self.fade(Vec3::new(x, y, z).length())),
            kind::CYLINDER => {
                Rgb::all(self.fade(x.mul_add(x, z.squared()).sqrt()) * self.fade(y.abs()))
            }
            _ => {
                let depth = if self.kind == kind::PARALLEL { F::one() } else { -z };
                select(
                    depth.gt(0.0),
                    self.look(texels, Vec2::new(x, -y) * (F::from(0.5) / depth) + F::from(0.5)),
                    Rgb::all(0.0),
                )
            }
        };
        (high - low) * amount + low
    }

    #[inline(always)]
    fn fade<F: Real>(&self, distance: F) -> F {
        crate::light::fall(distance, (1.0 - self.softness).into(), F::one())
    }

    /// Its image at a point of the unit square, counted from the top left.
    #[inline(always)]
    fn look<F: Real>(&self, texels: &[Rgb], at: Vec2<F>) -> Rgb<F> {
        let ((left, right, across), (top, bottom, down)) =
            (self.between(at.x, self.size[0]), self.between(at.y, self.size[1]));
        let mut rows = [Rgb::all(0.0); 2];
        for (row, number) in rows.iter_mut().zip([top, bottom]) {
            let first = number.times(self.size[0]).plus(self.first);
            *row = Rgb::<F>::gather(texels, first.plus(left))
                .lerp(Rgb::gather(texels, first.plus(right)), across);
        }
        let is_dark = !(at - F::from(0.5)).abs().max_component().le(0.5)
            & F::Mask::splat(self.wrap == wrap::BLACK);
        select(is_dark, Rgb::all(0.0), rows[0].lerp(rows[1], down))
    }

    /// The two texels, among so many, that a coordinate lies between; and how far it is from the first.
    #[inline(always)]
    fn between<F: Real>(&self, at: F, count: u32) -> (F::Uint, F::Uint, F) {
        let at = match self.wrap {
            wrap::REPEAT => at - at.floor(),
            wrap::MIRROR => ((at * 0.5).floor().mul_add(-2.0, at) - 1.0).abs().complement(),
            _ => at,
        };
        let (centre, last) = (at.clamp(0.0, 1.0).mul_add(count as f32, -0.5), count as f32 - 1.0);
        let [before, after] = if self.wrap == wrap::REPEAT { [last, 0.0] } else { [0.0, last] };
        let first = centre.floor();
        (
            select(first.lt(0.0), before.into(), first).to_int(),
            select(first.lt(last), first + 1.0, after.into()).to_int(),
            centre - first,
        )
    }
}
