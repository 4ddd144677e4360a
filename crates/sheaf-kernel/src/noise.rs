//! Gradient noise, and the patterns that pbrt-v4 builds on it (`util/noise.cpp`, `textures.cpp`).
//!
//! Invariant: any coordinates, NaN included, give a finite result.

use sheaf_math::transcendental::{log2, sin_cos};
use sheaf_math::{Mask, Real, Rgb, Uint, Vec2, Vec3, hash, select};

/// The most octaves that are summed. Later ones are finer than an `f32` resolves.
pub const MAX_OCTAVES: u32 = 32;

/// The mean magnitude of [`noise`], which stands in for octaves that are too fine to see.
pub const MEAN_MAGNITUDE: f32 = 0.2;

/// Odd multipliers that spread a lattice point's coordinates before they are hashed.
const STRIDES: [u32; 3] = [0x8da6_b343, 0xd816_3841, 0xcb1a_b31f];

/// Perlin's improved noise (2002), with a hash in place of his permutation table.
#[inline(always)]
pub fn noise<F: Real>(p: Vec3<F>) -> F {
    let cell = Vec3::new(p.x.floor(), p.y.floor(), p.z.floor());
    let d = (p - cell).max(Vec3::all(0.0));
    let key = cell.x.to_int().times(STRIDES[0]);
    let key = key.plus(cell.y.to_int().times(STRIDES[1])).plus(cell.z.to_int().times(STRIDES[2]));
    let weight = Vec3::new(fade(d.x), fade(d.y), fade(d.z));
    let mut edges = [F::zero(); 4];
    for (edge, value) in edges.iter_mut().enumerate() {
        let (j, k) = (edge as u32 & 1, edge as u32 >> 1);
        let key = key.plus(j * STRIDES[1]).plus(k * STRIDES[2]);
        let (y, z) = (d.y - j as f32, d.z - k as f32);
        let far = gradient(key.plus(STRIDES[0]), d.x - 1.0, y, z);
        *value = gradient(key, d.x, y, z).lerp(far, weight.x);
    }
    edges[0].lerp(edges[1], weight.y).lerp(edges[2].lerp(edges[3], weight.y), weight.z)
}

/// The weight of the far corner of a cell.
#[inline(always)]
pub(crate) fn fade<F: Real>(t: F) -> F {
    t * t * t * t.mul_add(6.0, -15.0).mul_add(t, 10.0)
}

/// The offset's dot product with the direction of one of a cube's twelve edges.
#[inline(always)]
fn gradient<F: Real>(key: F::Uint, x: F, y: F, z: F) -> F {
    let h = hash::mix(key) >> 28;
    let repeated = (h >> 1).equals(6);
    let u = select(h.below(8) | repeated, x, y);
    let v = select(h.below(4) | repeated, y, z);
    signed_sum(h, u, v)
}

/// `u + v`, each negated if its one of the lowest two `bits` is set.
#[inline(always)]
pub(crate) fn signed_sum<F: Real>(bits: F::Uint, u: F, v: F) -> F {
    u.times_sign(F::from_bits(bits << 31)) + v.times_sign(F::from_bits(bits << 30))
}

/// Octaves of noise, each `roughness` times the last; their magnitudes if `turbulent`. Those too
/// fine for a filter of this `width` fade to their mean.
#[inline(always)]
pub fn fbm<F: Real>(p: Vec3<F>, width: F, octaves: F, roughness: F, turbulent: bool) -> F {
    let octaves = octaves.clamp(0.0, MAX_OCTAVES as f32);
    let resolved = (-log2(width) - 1.0).clamp(0.0, octaves);
    let (mut sum, mut amplitude, mut frequency) = (F::zero(), F::one(), 1.0);
    for octave in 0..=MAX_OCTAVES {
        let octave = octave as f32;
        let t = ((resolved - (octave + 0.3)) * 2.5).clamp(0.0, 1.0);
        let share = t * t * t.mul_add(-2.0, 3.0);
        let visible = share.gt(0.0);
        // pbrt counts the mean of a turbulent octave twice where it fades, and once past the last.
        let counted = if turbulent { octaves.ge(octave) } else { visible };
        if !counted.any() {
            break;
        }
        let mut value = F::zero();
        if visible.any() {
            value = select(visible, noise(p * F::from(frequency)), value);
        }
        let term = if turbulent {
            let unresolved = resolved.lt(octave + 1.0) & octaves.gt(octave);
            let mean = F::from(MEAN_MAGNITUDE);
            let faded = select(resolved.ge(octave), mean.lerp(value.abs(), share), F::zero());
            faded + select(unresolved, mean, F::zero())
        } else {
            value * share
        };
        sum = select(counted, amplitude.mul_add(term, sum), sum);
        amplitude *= roughness;
        frequency *= 1.99;
    }
    sum
}

/// 1 inside a polka dot, and 0 outside.
#[inline(always)]
pub fn dots<F: Real>(st: Vec2<F>) -> F {
    const RADIUS: f32 = 0.35;
    let cell = Vec2::new((st.x + 0.5).floor(), (st.y + 0.5).floor());
    let mut draws = [F::zero(); 3];
    for (draw, [s, t]) in draws.iter_mut().zip([[0.5, 0.5], [1.5, 2.8], [4.5, 9.8]]) {
        *draw = noise(Vec3::new(cell.x + s, cell.y + t, 0.5.into()));
    }
    let offset = st - Vec2::new(draws[1], draws[2]).mul_add((0.5 - RADIUS).into(), cell);
    select(draws[0].gt(0.0) & offset.dot(offset).lt(RADIUS * RADIUS), F::one(), F::zero())
}

/// The control points of marble's colour.
const VEINS: [[f32; 3]; 9] = {
    const STONE: [f32; 3] = [0.58, 0.58, 0.6];
    [STONE, STONE, STONE, [0.5; 3], [0.6, 0.59, 0.58], STONE, STONE, [0.2, 0.2, 0.33], STONE]
};

/// The colour of marble whose layers have this `phase`, in radians.
#[inline(always)]
pub fn marble<F: Real>(phase: F) -> Rgb<F> {
    const SEGMENTS: f32 = (VEINS.len() - 3) as f32;
    let along = sin_cos(phase).0.mul_add(0.5, 0.5).clamp(0.0, 1.0) * SEGMENTS;
    let first = along.floor().min(SEGMENTS - 1.0);
    let t = along - first;
    let s = t.complement();
    let bernstein = [s * s * s, s * s * t * 3.0, s * t * t * 3.0, t * t * t];
    let mut colour = [F::zero(); 3];
    for (channel, sum) in colour.iter_mut().enumerate() {
        let mut table = [0; 16];
        for (entry, point) in table.iter_mut().zip(VEINS) {
            *entry = (1.5 * point[channel]).to_bits();
        }
        for (point, weight) in bernstein.iter().enumerate() {
            let control = F::from_bits(first.to_int().plus(point as u32).lookup(&table));
            *sum = control.mul_add(*weight, *sum);
        }
    }
    colour.into()
}
