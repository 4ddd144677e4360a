//! The production surface under uniform light.

use std::vec::Vec;

use sheaf_math::{Isa, Lanes, Real, Rgb, Task, Uint, Vec2, Vec3, select};
use sheaf_testkit::Random;

use super::looks::{Look, WHITE};
use super::{Bsdf, Material, POINT, Part, Site, SurfacePoint, TABLES, Tables, material};

/// The share of light scattered, undoing the change of radiance across a boundary.
struct Albedo<'a>(&'a Material, Vec3);

impl Task for Albedo<'_> {
    type Output = Rgb;

    #[inline(always)]
    fn run<F: Real>(self) -> Rgb {
        const SAMPLES: u32 = 1 << 14;
        let Self(Material { closures, registers, .. }, wo) = self;
        let registers: Vec<F> = registers.iter().map(|&number| number.into()).collect();
        let (tables, point) = (Tables::new(&TABLES), SurfacePoint::<F>::splat(POINT));
        let site = Site::new(&registers, tables, &point, Vec3::<F>::splat(wo));
        let part = Part::first(closures, &site);
        let bsdf = Bsdf::new(closures, &part, &site);
        let mut sum = Rgb::<F>::all(0.0);
        for first in (0..SAMPLES).step_by(F::WIDTH) {
            // Each lobe gets a run of Roberts's R2 sequence.
            let index = F::Uint::iota().plus(first);
            let (x, y) = (index.times(0xc13f_a9a9_u32) >> 8, index.times(0x91e1_0da5_u32) >> 8);
            let u = (Vec2::new(F::from_int(x), F::from_int(y))) * F::from(1.0 / (1 << 24) as f32);
            let scatter = bsdf.sample((F::from_int(index) + 0.5) / SAMPLES as f32, u);
            sum += select(scatter.valid, scatter.weight * scatter.eta.squared(), Rgb::all(0.0));
        }
        (0..F::WIDTH).fold(Rgb::all(0.0), |total, lane| total + sum.lane(lane)) / SAMPLES as f32
    }
}

pub(super) fn albedo(look: Look, wo: Vec3) -> Rgb {
    Isa::best().run(Albedo(&material().open_pbr(look), wo))
}

/// One of the `special` values half of the time, else any between the first two.
fn among(random: &mut Random, special: &[f32]) -> f32 {
    let at = (random.uniform() * 2.0 * special.len() as f32) as usize;
    special.get(at).copied().unwrap_or(special[0].lerp(special[1], random.uniform()))
}

fn widths(random: &mut Random) -> [f32; 2] {
    let alpha = among(random, &[0.0, 1.0, 0.04, 0.1]).squared();
    let ratio = if random.uniform() < 0.5 { 1.0 } else { among(random, &[0.0, 1.0, 0.1]) };
    let along = alpha * (2.0 / (1.0 + ratio * ratio)).sqrt();
    [along, along * ratio]
}

/// A white surface that has about a third of the layers.
fn any_white(random: &mut Random) -> Look {
    let [dust, metal, clear, film, coat, fuzz, translucency] = [(); 7]
        .map(|()| if random.uniform() < 0.35 { among(random, &[0.0, 1.0, 1.0]) } else { 0.0 });
    let [ior, coat_ior] = [(); 2].map(|()| among(random, &[0.5, 3.0, 1.0, 1.01, 1.5, 1.5, 20.0]));
    Look {
        dust,
        translucency,
        alpha: widths(random),
        ior,
        metal,
        clear,
        thin: random.uniform() < 0.3,
        film: [film, random.uniform() * 1.5, among(random, &[1.0, 2.5, 1.4])],
        coat,
        coat_ior,
        coat_alpha: widths(random),
        fuzz: [fuzz, among(random, &[0.0, 1.0])],
        ..WHITE
    }
}

/// From either side, and often grazing.
fn any_view(random: &mut Random) -> Vec3 {
    let (around, cosine) = (random.direction(), among(random, &[0.03, 1.0, 0.1, 0.3]).squared());
    let level = Vec3::new(around.x, around.y, 0.0).normalized() * (1.0 - cosine * cosine).sqrt();
    Vec3 { z: cosine.times_sign(around.z), ..level }
}

#[test]
fn white_surfaces_vanish() {
    let mut random = Random::new(1);
    for _ in 0..1500 {
        let (look, wo) = (any_white(&mut random), any_view(&mut random));
        let albedo = albedo(look, wo);
        let error = (albedo - Rgb::all(1.0)).abs().max_component();
        assert!(error < 0.01, "{albedo:?} from {wo:?} for {look:?}");
    }
}

#[test]
fn coloured_surfaces_gain_nothing() {
    let mut random = Random::new(2);
    for _ in 0..300 {
        let [colour, tint, coat_depth, eta, k] =
            [(); 5].map(|()| [(); 3].map(|()| among(&mut random, &[0.0, 1.0, 1.0, 2.0])));
        let look =
            Look { colour, tint, coat_depth, metal_index: [eta, k], ..any_white(&mut random) };
        let wo = any_view(&mut random);
        let albedo = albedo(look, wo);
        assert!(albedo.max_component() < 1.01, "{albedo:?} from {wo:?} for {look:?}");
    }
}
