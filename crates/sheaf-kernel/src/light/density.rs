//! The densities with which the lights that scattered rays find would have been sampled.
//!
//! Invariant: each is zero in lanes that are not active, and for a light that is never chosen.

use sheaf_math::{Lanes, Mask, Real, Rgb, SolidAnglePdf, Uint, Vec2, Vec3, select};

use super::distribution::Alias;
use super::{Distant, Entry, Extra, Leaf, Lights, PlacedQuadric, Sight, Vantage, distant, flag};
use crate::surface::SurfacePoint;

/// A light at infinity, along a direction.
pub struct Sky<F: Real> {
    /// Its radiance.
    pub radiance: Rgb<F>,
    /// The density with which the light, once chosen, gives the direction.
    pub own: F,
    /// The density with which [`Lights::sample`] gives both.
    pub pdf: SolidAnglePdf<F>,
}

impl Lights<'_> {
    /// That of a point of an emitter. It is infinite where the emitter is seen edge-on.
    #[inline(always)]
    pub fn emitter_pdf<F: Real>(
        &self,
        light: F::Uint,
        vantage: &Vantage<F>,
        point: &SurfacePoint<F>,
        active: F::Mask,
    ) -> SolidAnglePdf<F> {
        let entry = Entry::<F>::gather(self.entries, light);
        let (sight, normal) = (Sight::new(vantage.from, point.position), point.geometric_normal);
        let mut density = sight.density(entry.per_area, normal, entry.flags);
        let is_special = active & entry.flags.has(flag::QUADRIC | flag::MOVES | flag::PATTERNED);
        if is_special.any() {
            let other = F::outlined(
                #[inline(always)]
                || {
                    let (mut entry, is_quadric) = (entry, entry.flags.has(flag::QUADRIC));
                    let (key, is_patterned) = (
                        self.key(light, &mut entry, vantage.time),
                        active & entry.flags.has(flag::PATTERNED),
                    );
                    let placed = PlacedQuadric::<F>::gather(self.quadrics, entry.slot)
                        .at(&key, entry.flags.has(flag::MOVES));
                    if is_patterned.any() {
                        let u = select(
                            is_quadric,
                            placed.quadric.uniform_numbers(point.uv),
                            self.triangle(&entry, &key).numbers(point.position),
                        );
                        entry.per_area *= select(is_patterned, self.pattern(light, u), F::one());
                    }
                    select(
                        is_quadric,
                        placed.density(&entry, vantage.from, &sight, normal),
                        sight.density(entry.per_area, normal, entry.flags),
                    )
                },
            );
            density = select(is_special, other, density);
        }
        self.chosen(&entry, vantage, density, active)
    }

    /// That of a point of an ember, at this `distance`.
    #[inline(always)]
    pub fn ember_pdf<F: Real>(
        &self,
        light: F::Uint,
        vantage: &Vantage<F>,
        distance: F,
        active: F::Mask,
    ) -> SolidAnglePdf<F> {
        let entry = Entry::<F>::gather(self.entries, light);
        self.chosen(&entry, vantage, entry.per_area * distance.squared(), active)
    }

    /// A light's own `density`, times the probability that it is chosen.
    #[inline(always)]
    fn chosen<F: Real>(
        &self,
        entry: &Entry<F>,
        vantage: &Vantage<F>,
        density: F,
        active: F::Mask,
    ) -> SolidAnglePdf<F> {
        let active = active & entry.probability.gt(0.0) & density.gt(0.0);
        if !active.any() {
            return SolidAnglePdf::new(0.0);
        }
        let chance = entry.probability * self.choice.probability(vantage, entry.leaf, active);
        SolidAnglePdf::new(select(active, (density * chance).max(0.0), F::zero()))
    }

    /// What a light's pattern multiplies the density of the numbers `u` by.
    #[inline(always)]
    fn pattern<F: Real>(&self, light: F::Uint, u: Vec2<F>) -> F {
        let [first, side] = Extra::<F>::gather(self.extras, light).pattern;
        let cell =
            (u * F::from_int(side)).max(Vec2::all(0.0)).min(Vec2::all(F::from_int(side) - 1.0));
        Alias::<F>::gather(
            self.patterns,
            cell.y.to_int().times(side).plus(cell.x.to_int()).plus(first),
        )
        .density
    }

    /// How many lights an escaping ray can find: the domes, and the distant lights that have a size.
    #[inline(always)]
    pub fn infinite_count(&self) -> u32 {
        self.escapes.len() as u32
    }

    /// One of those along a unit direction. Only the `active` lanes get a density.
    #[inline(always)]
    pub fn infinite<F: Real>(
        &self,
        which: u32,
        (vantage, direction): (&Vantage<F>, Vec3<F>),
        active: F::Mask,
    ) -> Sky<F> {
        let entry = Entry::<f32>::gather(self.entries, u32::gather(self.escapes, which));
        let is_parted = entry.flags.has(flag::PARTED);
        let (radiance, own, mut part) = match self.domes.get(entry.slot as usize) {
            Some(dome) if entry.flags.has(flag::DOME) => dome.look(&self.maps, direction),
            _ => {
                let cap = Distant::<f32>::gather(self.distants, entry.slot);
                let (radiance, density) = Distant::<F>::splat(cap).look(direction);

                (radiance, density, 0.into())
            }
        };
        let (mut entry, mut share, is_even) =
            (Entry::<F>::splat(entry), F::one(), entry.flags.has(flag::DISTANT));
        if is_parted && active.any() {
            if is_even {
                part = distant::part(direction);
            }
            entry.leaf = F::Uint::gather(self.choice.parts, entry.leaf.plus(part));
            share = Leaf::<F>::gather(self.choice.leaves, entry.leaf).share;
        }
        Sky { radiance, own, pdf: self.chosen(&entry, vantage, own / share, active) }
    }
}
