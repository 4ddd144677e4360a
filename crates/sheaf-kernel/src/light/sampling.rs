//! Draws a direction towards a light.
//!
//! Invariant: what each choice leaves of a random number is used for the next, so stratification spans all the lights.

use bytemuck::Zeroable;
use sheaf_math::hash::{combine, mix, unit_float};
use sheaf_math::{Lanes, Mask, Real, SolidAnglePdf, Uint, Vec2, Vec3, select};

use super::distribution::{Alias, alias};
use super::{
    Distant, Draw, Ember, Entry, Extra, Lamp, Leaf, LightSample, Lights, PlacedQuadric, Triangle,
    Vantage, flag,
};
use crate::ray::NONE;

impl Lights<'_> {
    /// Chooses a light, and a direction to it, from two 32-bit fractions.
    #[inline(always)]
    pub fn sample<F: Real>(&self, vantage: &Vantage<F>, bits: [F::Uint; 2]) -> LightSample<F> {
        let noise = combine(bits[0], bits[1]);
        let (number, chance, mut rest) = self.choice.choose(vantage, bits[0], noise);
        let leaf = Leaf::<F>::gather_alike(self.choice.leaves, number);
        let (mut light, is_shared) = (leaf.first, !leaf.count.below(2));
        if is_shared.any() {
            let (member, left) = alias(
                self.choice.members,
                (leaf.first, leaf.count),
                rest,
                noise.times(0x9e37_79b9),
            );
            (light, rest) = (select(is_shared, member, light), select(is_shared, left, rest));
        }
        let mut sample =
            self.draw((light, leaf.part), (vantage.from, vantage.time), rest, [bits[1], noise]);
        (sample.leaf, sample.chance) = (number, sample.chance * chance / leaf.share);
        let density = sample.pdf.per_steradian * sample.chance;
        (sample.pdf, sample.valid) =
            (SolidAnglePdf::new(density), density.gt(0.0) & density.lt(f32::INFINITY));
        sample
    }

    /// The point that `u` draws on an emitter, or in an ember, in the middle of the shutter.
    #[inline(always)]
    pub fn point_on<F: Real>(&self, light: F::Uint, u: Vec2<F>) -> LightSample<F> {
        let across = (u.y * (1 << 24) as f32).to_int() << 8;
        self.draw((light, NONE.into()), (Vec3::all(f32::NAN), 0.5.into()), u.x, [across, across])
    }

    /// A sample of a `light`, or of a `part` of one, by a number from 0 up to 1 and the fraction `across`. Its density
    /// leaves the choice out, and its chance that of the leaf. From a point that is not a number, a sphere is sampled by area.
    #[inline(always)]
    fn draw<F: Real>(
        &self,
        (light, part): (F::Uint, F::Uint),
        (from, time): (Vec3<F>, F),
        first: F,
        [across, noise]: [F::Uint; 2],
    ) -> LightSample<F> {
        let (entry, u) =
            (Entry::<F>::gather(self.entries, light), Vec2::new(first, unit_float(across)));
        let is_plain =
            (entry.flags & (flag::TRIANGLE | flag::MOVES | flag::PATTERNED)).equals(flag::TRIANGLE);
        let mut draw = Draw::zeroed();
        if is_plain.any() {
            draw = Triangle::<F>::gather(self.triangles, entry.slot).draw(&entry, from, u);
        }
        if !is_plain.all() {
            let other = F::outlined(
                #[inline(always)]
                || self.draw_other((light, entry, part), (from, time), u, [across, noise]),
            );
            draw = select(is_plain, draw, other);
        }
        LightSample {
            direction: draw.direction,
            pdf: SolidAnglePdf::new(draw.density),
            radiance: draw.radiance,
            point: draw.point,
            local: draw.local,
            material: draw.material,
            light,
            leaf: entry.leaf,
            chance: entry.probability,
            per_area: draw.per_area,
            valid: F::Mask::splat(false),
            emitter: entry.flags.has(flag::TRIANGLE | flag::QUADRIC),
            ember: entry.flags.has(flag::EMBER),
            infinite: entry.flags.has(flag::DISTANT | flag::DOME),
            exclusive: entry.flags.has(flag::EXCLUSIVE),
        }
    }

    /// Samples the lights that are not still, even triangles. `across` is `u.y` with all its bits.
    #[inline(always)]
    fn draw_other<F: Real>(
        &self,
        (light, mut entry, part): (F::Uint, Entry<F>, F::Uint),
        (from, time): (Vec3<F>, F),
        mut u: Vec2<F>,
        [across, noise]: [F::Uint; 2],
    ) -> Draw<F> {
        let (mut draw, moves) = (Draw::zeroed(), entry.flags.has(flag::MOVES));
        let (key, is_patterned) =
            (self.key(light, &mut entry, time), entry.flags.has(flag::PATTERNED));
        if is_patterned.any() {
            let [first, side] = Extra::<F>::gather(self.extras, light).pattern;
            let (cell, rest) = alias(self.patterns, (first, side.times(side)), u.x, mix(noise));
            let (row, density) = (
                (F::from_int(cell) / F::from_int(side)).floor(),
                Alias::<F>::gather(self.patterns, first.plus(cell)).density,
            );
            let placed =
                Vec2::new(row.mul_add(-F::from_int(side), F::from_int(cell)) + rest, row + u.y)
                    * F::from_int(side).recip();
            (u, entry.per_area) = (
                select(is_patterned, placed, u),
                select(is_patterned, entry.per_area * density, entry.per_area),
            );
        }
        let entry = &entry;
        if ((moves | is_patterned) & entry.flags.has(flag::TRIANGLE)).any() {
            draw = self.triangle(entry, &key).draw(entry, from, u);
        }
        let quadric = entry.flags.has(flag::QUADRIC);
        if quadric.any() {
            let placed = PlacedQuadric::<F>::gather(self.quadrics, entry.slot).at(&key, moves);
            draw = select(quadric, placed.draw(entry, from, u), draw);
        }
        let lamp = entry.flags.has(flag::LAMP);
        if lamp.any() {
            let placed = Lamp::<F>::gather(self.lamps, entry.slot).at(&key, moves);
            draw = select(lamp, placed.draw(from), draw);
        }
        let ember = entry.flags.has(flag::EMBER);
        if ember.any() {
            let u = Vec3::new(u.x, u.y, unit_float(mix(noise)));
            draw = select(
                ember,
                Ember::<F>::gather(self.embers, entry.slot).draw(entry, from, u),
                draw,
            );
        }
        let distant = entry.flags.has(flag::DISTANT);
        if distant.any() {
            draw = select(
                distant,
                Distant::<F>::gather_alike(self.distants, entry.slot).draw(u, part),
                draw,
            );
        }
        for (slot, dome) in self.domes.iter().enumerate() {
            let chosen = entry.flags.has(flag::DOME) & entry.slot.equals(slot as u32);
            if chosen.any() {
                let direction = dome.direction(&self.maps, part, u.x, across, noise);
                let (radiance, density, _) = dome.look(&self.maps, direction);
                draw = select(chosen, Draw::infinite(direction, radiance, density), draw);
            }
        }
        draw
    }

    /// An entry's triangle, where `key` has it if it moves.
    #[inline(always)]
    pub(super) fn triangle<F: Real>(
        &self,
        entry: &Entry<F>,
        key: &sheaf_math::Affine<F>,
    ) -> Triangle<F> {
        let (still, moves) =
            (Triangle::<F>::gather(self.triangles, entry.slot), entry.flags.has(flag::MOVES));
        if moves.any() { select(moves, still.at(key), still) } else { still }
    }
}
