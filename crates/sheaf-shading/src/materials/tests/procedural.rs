//! Procedural textures and mappings, against pbrt-v4's formulas in `f64`.

use std::f64::consts::{PI, TAU};

use super::*;

const A: Vec3 = Vec3::new(0.9, 0.1, 0.4);
const B: Vec3 = Vec3::new(0.2, 0.7, 0.6);

fn blend(amount: f64) -> DVec3 {
    A.as_dvec3().lerp(B.as_dvec3(), amount)
}

#[track_caller]
fn check_texture(texture: Texture, footprint: f64, tolerance: f64, want: impl Fn(&Hit) -> DVec3) {
    let mut scene = Scene::default();
    let hits = scatter(paint(&mut scene, texture));
    // Neighbouring lanes get different widths.
    let hits = hits.iter().zip(0..).map(|(hit, i)| hit.wide(footprint * 0.5f64.powi(i % 10)));
    check(&scene, &hits.collect::<Vec<_>>(), tolerance, want);
}

#[test]
fn mappings_follow_their_definitions() {
    let space = tilted();
    let check_mapping = |mapping, want: &dyn Fn(DVec3) -> [f64; 2]| {
        check_texture(coordinates(mapping), 0.0, 2e-5, |hit| {
            DVec2::from(want(space.transform_point3(hit.position))).extend(0.0)
        });
    };
    check_mapping(Mapping::Planar(Space(space)), &|p| [p.x, p.y]);
    check_mapping(Mapping::Cylindrical(Space(space)), &|p| [0.5 + p.y.atan2(p.x) / TAU, p.z]);
    check_mapping(Mapping::Spherical(Space(space)), &|p| {
        [p.normalize().z.acos() / PI, p.y.atan2(p.x).rem_euclid(TAU) / TAU]
    });
}

#[test]
fn products_and_mixes() {
    let mut scene = Scene::default();
    let uv = scene.add_texture(coordinates(Mapping::UV)).into();
    let direction = Vec3::new(0.6, 0.0, -0.8);
    let facing = scene.add_texture(Texture::DirectionMix { a: A.into(), b: B.into(), direction });
    let product = scene.add_texture(Texture::Product(facing.into(), uv)).into();
    let hits = scatter(paint(&mut scene, Texture::Mix { a: product, b: B.into(), amount: uv }));
    check(&scene, &hits, 1e-5, |hit| {
        let facing = blend(1.0 - hit.normal.dot(direction.as_dvec3()).abs());
        (facing * hit.uv.extend(0.0)).lerp(B.as_dvec3(), hit.uv.element_sum() / 3.0)
    });
}

/// The square wave under a tent, by quadrature.
fn filtered_wave(x: f64, width: f64) -> f64 {
    const STEPS: i32 = 20_000;
    let term = |i| {
        let t = (f64::from(i) + 0.5) / f64::from(STEPS);
        (1.0 - t.abs()) * (1.0 - 2.0 * (x + 1.5 * width * t).floor().rem_euclid(2.0))
    };
    (-STEPS..STEPS).map(term).sum::<f64>() / f64::from(STEPS)
}

#[test]
fn checkers_are_convolved_with_a_tent() {
    let (a, b, space) = (A.into(), B.into(), tilted());
    let wave = |hit: &Hit, axis| {
        let width = hit.footprint * space.matrix3.row(axis).reject_from(hit.normal).length();
        filtered_wave(space.transform_point3(hit.position)[axis], width)
    };
    for footprint in [0.0, 1e-4, 3.0] {
        let flat = Texture::Checker { mapping: Mapping::Planar(Space(space)), a, b };
        check_texture(flat, footprint, 1e-4, |hit| blend(0.5 - 0.5 * wave(hit, 0) * wave(hit, 1)));
        check_texture(Texture::Checker3d { space: Space(space), a, b }, footprint, 1e-4, |hit| {
            blend(0.5 - 0.5 * wave(hit, 0) * wave(hit, 1) * wave(hit, 2))
        });
    }
}

/// Perlin's noise as a sum over corners, with his table of gradients.
fn noise(p: DVec3) -> f64 {
    #[rustfmt::skip]
    const GRADIENTS: [[i8; 3]; 16] = [
        [1, 1, 0], [-1, 1, 0], [1, -1, 0], [-1, -1, 0], [1, 0, 1], [-1, 0, 1], [1, 0, -1], [-1, 0, -1],
        [0, 1, 1], [0, -1, 1], [0, 1, -1], [0, -1, -1], [1, 1, 0], [-1, 1, 0], [0, 1, -1], [0, -1, -1],
    ];
    let term = |i: u32| {
        let corner = p.floor() + glam::uvec3(i & 1, i >> 1 & 1, i >> 2).as_dvec3();
        let key = corner.dot(glam::uvec3(0x8da6_b343, 0xd816_3841, 0xcb1a_b31f).as_dvec3()) as i64;
        let gradient = DVec3::from(GRADIENTS[hash::mix(key as u32) as usize >> 28].map(f64::from));
        let fade = |t: f64| 1.0 - 6.0 * t.powi(5) + 15.0 * t.powi(4) - 10.0 * t.powi(3);
        gradient.dot(p - corner) * (p - corner).abs().map(fade).element_product()
    };
    (0..8).map(term).sum()
}

fn fbm(p: DVec3, width: f64, octaves: i32, roughness: f64, turbulent: bool) -> f64 {
    let resolved = (-1.0 - width.log2()).clamp(0.0, octaves.into());
    let whole = resolved as i32;
    let t = ((resolved.fract() - 0.3) / 0.4).clamp(0.0, 1.0);
    let share = t * t * (3.0 - 2.0 * t);
    let octave = |i| noise(p * 1.99f64.powi(i)) * roughness.powi(i);
    if !turbulent {
        return (0..whole).map(octave).sum::<f64>() + share * octave(whole);
    }
    let mean = |i| 0.2 * roughness.powi(i);
    let partial = (1.0 - share) * mean(whole) + share * octave(whole).abs();
    (0..whole).map(|i| octave(i).abs()).chain((whole..octaves).map(mean)).sum::<f64>() + partial
}

#[test]
fn noise_has_the_mean_magnitude_that_stands_in_for_it() {
    let at = |seed| noise(Hit::scattered(MaterialId(0), seed).position * 100.0);
    let mean = |of: fn(f64) -> f64| (0..20_000).map(at).map(of).sum::<f64>() / 20_000.0;
    assert!(mean(|x| x).abs() < 0.01);
    assert!((mean(f64::abs) - 0.2).abs() < 0.03);
}

#[test]
fn octaves_are_limited_by_the_footprint() {
    let space = Space(tilted());
    let local = |hit: &Hit| (space.0.transform_point3(hit.position), 1.5 * hit.footprint);
    for footprint in [0.0, 0.6, 0.9] {
        for turbulent in [false, true] {
            let texture = Texture::Fbm { space, octaves: 5, roughness: 0.6, turbulent };
            check_texture(texture, footprint, 2e-5, |hit| {
                let (p, width) = local(hit);
                DVec3::splat(fbm(p, width, 5, 0.6, turbulent))
            });
        }
        check_texture(Texture::Windy { space }, footprint, 2e-5, |hit| {
            let (p, width) = local(hit);
            let wind = fbm(0.1 * p, 0.1 * width, 3, 0.5, false);
            DVec3::splat(wind.abs() * fbm(p, width, 6, 0.5, false))
        });
    }
}

#[test]
fn marble_follows_its_spline() {
    let space = Space(tilted());
    let texture = Texture::Marble { space, octaves: 4, roughness: 0.5, scale: 2.0, variation: 0.7 };
    check_texture(texture, 0.1, 1e-4, |hit| {
        let p = 2.0 * space.0.transform_point3(hit.position);
        let along = 3.0 + 3.0 * (p.y + 0.7 * fbm(p, 3.0 * hit.footprint, 4, 0.5, false)).sin();
        let mut points = [DVec3::new(0.58, 0.58, 0.6); 9];
        points[3] = DVec3::splat(0.5);
        points[4] = DVec3::new(0.6, 0.59, 0.58);
        points[7] = DVec3::new(0.2, 0.2, 0.33);
        let mut points = points[along as usize..][..4].to_vec();
        while points.len() > 1 {
            points = points.windows(2).map(|pair| pair[0].lerp(pair[1], along.fract())).collect();
        }
        1.5 * points[0]
    });
}

#[test]
fn dots_lie_in_some_cells() {
    let mapping = Mapping::Uv { scale: Vec2::splat(8.0), offset: Vec2::ZERO };
    let is_inside = |hit: &Hit| {
        let cell = (hit.uv * 8.0).round();
        let draw = |s, t| noise(DVec3::new(cell.x + s, cell.y + t, 0.5));
        let centre = cell + 0.15 * DVec2::new(draw(1.5, 2.8), draw(4.5, 9.8));
        draw(0.5, 0.5) > 0.0 && centre.distance(hit.uv * 8.0) < 0.35
    };
    let texture = Texture::Dots { mapping, inside: B.into(), outside: A.into() };
    check_texture(texture, 0.0, 1e-7, |hit| blend(is_inside(hit).into()));
    assert!(scatter(MaterialId(0)).into_iter().filter(is_inside).count() > 5);
}

#[test]
fn textures_keep_their_precision_far_from_the_origin() {
    let anchor = DVec3::new(4e8, -6e8, 2e8);
    let colours = |anchor: DVec3| {
        let mut scene = Scene::default();
        let moved = Space(tilted() * DAffine3::from_translation(-anchor));
        let noise = Texture::Fbm { space: moved, octaves: 3, roughness: 0.5, turbulent: false };
        let a = scene.add_texture(noise).into();
        // The checker stays with the world, whose origin is whole periods away.
        let checker = Texture::Checker3d { space: Space(DAffine3::IDENTITY), a, b: B.into() };
        let hits = scatter(paint(&mut scene, checker));
        shade_with(&compile_at(&scene, &Diagnostics::default(), anchor).unwrap(), &hits)
    };
    for (near, far) in colours(DVec3::ZERO).iter().zip(colours(anchor)) {
        assert!(near.reflectance().abs_diff_eq(far.reflectance(), 1e-5));
    }
}
