//! Spheres, cylinders and disks in their own space, with pbrt-v4's parametrisations (`shapes.h`).
//!
//! Invariant: a crossing is only a distance and a `uv`. The point is rebuilt from `uv` alone, so
//! it lies on the surface however far the ray came.

use core::f32::consts::TAU;

use sheaf_math::transcendental::{atan2, sin_cos_turns, sqrt_f64};
use sheaf_math::{Real, Uint, Vec2, Vec3, record, select};

const SPHERE: u32 = 0;
const CYLINDER: u32 = 1;
const DISK: u32 = 2;

/// As a share of the radius, the least distance from the axis that `dpdu` is worked out for.
const NEAR_AXIS: f32 = 1e-6;

record! {
    /// A surface swept about the Z axis, from +X towards +Y. u follows the sweep.
    pub struct Quadric<F> {
        kind: F::Uint,
        radius: F,
        /// In turns, up to 1.
        sweep: F,
        z_min: F,
        z_max: F,
        /// What v sets, at 0 and at 1: a sphere's latitude in turns, a cylinder's z, or a disk's
        /// distance from the axis.
        profile: [F; 2],
    }
}

record! {
    /// The geometry at a point of a quadric.
    pub struct Patch<F> {
        /// Within four roundings of the radius from the true surface.
        pub position: Vec3<F>,
        /// The unit normal, on the front.
        pub normal: Vec3<F>,
        /// The change of position with u. On the axis it is tiny, but not zero.
        pub dpdu: Vec3<F>,
        /// The change of position with v.
        pub dpdv: Vec3<F>,
    }
}

/// Where a ray meets a quadric.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crossing {
    /// The distance, in lengths of the ray's direction.
    pub t: f32,
    /// The point, with both coordinates in 0 to 1.
    pub uv: Vec2,
}

impl Quadric {
    /// The whole sphere of radius one.
    pub const UNIT_SPHERE: Self = Self {
        kind: SPHERE,
        radius: 1.0,
        sweep: 1.0,
        z_min: -1.0,
        z_max: 1.0,
        profile: [-0.25, 0.25],
    };

    /// A sphere about the origin, cut to `z_min..z_max` and swept through `sweep` radians.
    pub fn sphere(radius: f32, z_min: f32, z_max: f32, sweep: f32) -> Self {
        let cuts = [z_min.min(z_max), z_min.max(z_max)].map(|z| Real::clamp(z, -radius, radius));
        let latitude = |z: f32| {
            let sine = f64::from(z) / f64::from(radius);
            atan2(sine as f32, ((1.0 - sine * sine) as f32).safe_sqrt()) / TAU
        };
        Self::new(SPHERE, radius, sweep, cuts, cuts.map(latitude))
    }

    /// An open tube from `z_min` to `z_max`.
    pub fn cylinder(radius: f32, z_min: f32, z_max: f32, sweep: f32) -> Self {
        let cuts = [z_min.min(z_max), z_min.max(z_max)];
        Self::new(CYLINDER, radius, sweep, cuts, cuts)
    }

    /// A disk or ring at `z = height`, facing +Z.
    pub fn disk(radius: f32, inner_radius: f32, height: f32, sweep: f32) -> Self {
        Self::new(
            DISK,
            radius,
            sweep,
            [height; 2],
            [radius, Real::clamp(inner_radius, 0.0, radius)],
        )
    }

    fn new(
        kind: u32,
        radius: f32,
        sweep: f32,
        [z_min, z_max]: [f32; 2],
        profile: [f32; 2],
    ) -> Self {
        Self { kind, radius, sweep: Real::clamp(sweep / TAU, 0.0, 1.0), z_min, z_max, profile }
    }

    /// The least and greatest corners of a box that holds it.
    pub fn bounds(&self) -> [Vec3; 2] {
        let r = self.radius;
        [Vec3::new(-r, -r, self.z_min), Vec3::new(r, r, self.z_max)]
    }

    /// How fast its unit normal turns with distance, along u and along v.
    pub fn curvatures(&self) -> [f32; 2] {
        [self.kind != DISK, self.kind == SPHERE]
            .map(|bends| if bends { self.radius.recip() } else { 0.0 })
    }

    /// Its radius, if it is a sphere with nothing cut away.
    pub fn whole_sphere(&self) -> Option<f32> {
        let whole = self.sweep == 1.0 && self.z_min == -self.radius && self.z_max == self.radius;
        (self.kind == SPHERE && whole).then_some(self.radius)
    }

    /// Its area.
    pub fn area(&self) -> f64 {
        let [radius, inner] = [self.radius, self.profile[1]].map(f64::from);
        let per_radian = match self.kind {
            DISK => 0.5 * (radius * radius - inner * inner),
            _ => radius * (f64::from(self.z_max) - f64::from(self.z_min)),
        };
        per_radian * f64::from(self.sweep) * core::f64::consts::TAU
    }

    /// The first crossing ahead of `origin` whose distance is `wanted`. The direction may have any
    /// length.
    #[inline(always)]
    pub fn intersect(
        &self,
        origin: Vec3,
        direction: Vec3,
        wanted: impl Fn(f32) -> bool,
    ) -> Option<Crossing> {
        let widen = |v: Vec3| [f64::from(v.x), f64::from(v.y), f64::from(v.z)];
        let (o, d) = (widen(origin), widen(direction));
        for t in self.roots(o, d) {
            if t as f32 > 0.0
                && (t as f32) < f32::INFINITY
                && wanted(t as f32)
                && let Some(uv) = self.uv_at(along(o, d, t))
            {
                return Some(Crossing { t: t as f32, uv });
            }
        }
        None
    }

    /// The distances at which a line meets the uncut surface, in order; NaN for those it lacks.
    #[inline(always)]
    fn roots(&self, o: [f64; 3], d: [f64; 3]) -> [f64; 2] {
        if self.kind == DISK {
            return [(f64::from(self.z_min) - o[2]) / d[2], f64::NAN];
        }
        // Measuring from the point nearest the centre or axis avoids the cancellation in the usual
        // discriminant (Haines et al. 2019, "Precision Improvements for Ray/Sphere Intersection").
        let z_weight = if self.kind == SPHERE { 1.0 } else { 0.0 };
        let dot = |a: [f64; 3], b: [f64; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2] * z_weight;
        let per_speed_squared = 1.0 / dot(d, d);
        let middle = -dot(o, d) * per_speed_squared;
        let (nearest, radius) = (along(o, d, middle), f64::from(self.radius));
        let half_chord_squared = radius * radius - dot(nearest, nearest);
        if half_chord_squared > 0.0 {
            let half = sqrt_f64(half_chord_squared * per_speed_squared);
            [middle - half, middle + half]
        } else {
            [f64::NAN; 2]
        }
    }

    /// The coordinates of a point of the uncut surface, if it survives the cuts.
    #[inline(always)]
    fn uv_at(&self, point: [f64; 3]) -> Option<Vec2> {
        let [x, y, z] = [point[0] as f32, point[1] as f32, point[2] as f32];
        let from_axis = sqrt_f64(point[0] * point[0] + point[1] * point[1]) as f32;
        let [start, end] = self.profile;
        let between_cuts = |z| (self.z_min..=self.z_max).contains(&z);
        let profile = match self.kind {
            // Rounding must not open a hole at an uncut pole.
            SPHERE if between_cuts(Real::clamp(z, -self.radius, self.radius)) => {
                atan2(z, from_axis) / TAU
            }
            CYLINDER if between_cuts(z) => z,
            DISK if (end..=start).contains(&from_axis) => from_axis,
            _ => return None,
        };
        let turns = turns_about_z(x, y);
        let uv = Vec2::new(turns / self.sweep, (profile - start) / (end - start));
        let uv = Vec2::new(Real::clamp(uv.x, 0.0, 1.0), Real::clamp(uv.y, 0.0, 1.0));
        (turns <= self.sweep && self.sweep > 0.0 && start != end).then_some(uv)
    }
}

impl<F: Real> Quadric<F> {
    /// The geometry at `uv`.
    #[inline(always)]
    pub fn patch(&self, uv: Vec2<F>) -> Patch<F> {
        let (sphere, disk) = (self.kind.equals(SPHERE), self.kind.equals(DISK));
        let [start, end] = self.profile;
        let (profile, span) = (start.lerp(end, uv.y), end - start);
        let (sin, cos) = sin_cos_turns(uv.x * self.sweep);

        // A cylinder's normal is a sphere's at the equator, and a disk's is a sphere's at the pole.
        let (up, out) = sin_cos_turns(select(sphere, profile, F::zero()));
        let (up, out) = (select(disk, F::one(), up), select(disk, F::zero(), out));
        let normal = Vec3::new(out * cos, out * sin, up);
        // One Newton step towards unit length takes out the error of the sines.
        let normal = normal.mul_add(normal.dot(normal).complement() * 0.5, normal);

        let on_disk = Vec3::new(profile * cos, profile * sin, self.z_min);
        let mut position = select(disk, on_disk, normal * self.radius);
        position.z = select(sphere | disk, position.z, profile);

        let from_axis = select(disk, profile, out * self.radius).max(self.radius * NEAR_AXIS);
        let dpdu = Vec3::new(-sin, cos, F::zero()) * (from_axis * self.sweep * TAU);
        let speed = select(sphere, span * self.radius * TAU, span.abs());
        Patch { position, normal, dpdu, dpdv: Vec3::new(-up * cos, -up * sin, out) * speed }
    }

    /// Maps the unit square to `uv`, uniformly by area.
    #[inline(always)]
    pub fn uniform_uv(&self, u: Vec2<F>) -> Vec2<F> {
        let [start, end] = self.profile;
        // A sphere's area is uniform in z (Archimedes).
        let sine = self.z_min.lerp(self.z_max, u.y) / self.radius;
        let latitude = atan2(sine, (-sine).mul_add(sine, 1.0).safe_sqrt()) / TAU;
        let from_axis = F::one().lerp((end / start).squared(), u.y).sqrt() * start;
        let profile = select(self.kind.equals(SPHERE), latitude, from_axis);
        let v = ((profile - start) / (end - start)).clamp(0.0, 1.0);
        Vec2::new(u.x, select(self.kind.equals(CYLINDER), u.y, v))
    }

    /// The reverse of [`Self::uniform_uv`].
    #[inline(always)]
    pub fn uniform_numbers(&self, uv: Vec2<F>) -> Vec2<F> {
        let ([start, end], Vec3 { x, y, z }) = (self.profile, self.patch(uv).position);
        let flat = (x.mul_add(x, y * y) - start.squared()) / (end.squared() - start.squared());
        Vec2::new(
            uv.x,
            select(
                self.kind.equals(SPHERE) | self.kind.equals(CYLINDER),
                (z - self.z_min) / (self.z_max - self.z_min),
                flat,
            ),
        )
    }
}

/// The `uv` at which a whole sphere has this normal.
#[inline(always)]
pub fn whole_sphere_uv<F: Real>(normal: Vec3<F>) -> Vec2<F> {
    let from_axis = normal.x.mul_add(normal.x, normal.y.squared()).sqrt();
    let v = atan2(normal.z, from_axis).mul_add(2.0 / TAU, 0.5);
    Vec2::new(turns_about_z(normal.x, normal.y), v.clamp(0.0, 1.0))
}

#[inline(always)]
fn along(origin: [f64; 3], direction: [f64; 3], t: f64) -> [f64; 3] {
    [origin[0] + t * direction[0], origin[1] + t * direction[1], origin[2] + t * direction[2]]
}

/// The angle from +X towards +Y, from 0 to 1.
#[inline(always)]
fn turns_about_z<F: Real>(x: F, y: F) -> F {
    let turns = atan2(y, x) / TAU;
    select(turns.lt(0.0), turns + 1.0, turns)
}

#[cfg(test)]
mod tests;
