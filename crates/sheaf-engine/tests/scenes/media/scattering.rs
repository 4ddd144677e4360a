//! Media that scatter.

use std::f64::consts::PI;

use glam::{DAffine3, DVec3};
use sheaf_scene::{Atmosphere, LightKind, Medium, Phase, Rgb, Scene, Tracking, VolumeDepth};

use super::*;
use crate::{Render, assert_agree, render};

const TWO_LOBES: Phase = Phase { anisotropy: [0.8, -0.3], second_share: 0.25 };

#[test]
fn a_white_furnace_stays_white_at_optical_depth_100() {
    for (form, reference) in FORMS
        .into_iter()
        .zip([true, false].into_iter().cycle())
        .chain([(Form::Grid, false), (Form::Mesh, false)])
    {
        let mut scene = against_the_sky();
        (scene.settings.spp, scene.settings.reference) = (16, reference);
        fill(
            &mut scene,
            form,
            Medium { phase: TWO_LOBES, ..Medium::new("milk", 50.0, 1.0) },
            DAffine3::IDENTITY,
        );
        let render = render(&scene);
        render.assert_grey(1.0, &format!("{form:?}"));
        let counts = render.statistics.counts;
        assert!(counts.collisions > 50 * counts.camera_samples, "{counts:?}");
    }
}

#[test]
fn so_does_a_coloured_or_uneven_one() {
    let tinted =
        Medium { phase: Phase::lobe(0.5), ..Medium::new("tinted", Rgb::new(2.0, 4.0, 8.0), 1.0) };
    for form in [Some(Form::Mesh), Some(Form::Grid), None] {
        let mut scene = against_the_sky();
        scene.settings.reference = true;
        place(&mut scene, vec![billows(4)], tinted.clone(), shift(0.3, 0.0, 0.5));
        form.into_iter()
            .for_each(|form| fill(&mut scene, form, tinted.clone(), DAffine3::IDENTITY));
        add(&mut scene, sphere(0.3), diffuse(1.0), shift(0.1, 0.0, 0.6));
        render(&scene).assert_grey(1.0, &format!("{form:?}"));
    }
}

#[test]
fn a_medium_that_emits_what_it_absorbs_matches_the_sky() {
    let (extinction, albedo) = (Rgb::new(1.0, 2.0, 4.0), Rgb::new(0.9, 0.5, 0.7));
    for form in FORMS {
        let mut scene = against_the_sky();
        let emission = (extinction * (1.0 - albedo)).into();
        fill(
            &mut scene,
            form,
            Medium { emission, ..Medium::new("warm", extinction, albedo) },
            DAffine3::IDENTITY,
        );
        render(&scene).assert_grey(1.0, &format!("{form:?}"));
    }
}

/// Chandrasekhar's H function at a cosine of one, by iterating its integral equation.
fn chandrasekhar(albedo: f64) -> f64 {
    let cosines: Vec<_> = (0..400).map(|step| (f64::from(step) + 0.5) / 400.0).collect();
    let next = |h: &[f64], mu: f64| {
        let integral: f64 = cosines.iter().zip(h).map(|(nu, h)| nu * h / (mu + nu) / 400.0).sum();
        ((1.0 - albedo).sqrt() + 0.5 * albedo * integral).recip()
    };
    let h = (0..60).fold(vec![1.0; 400], |h, _| cosines.iter().map(|&mu| next(&h, mu)).collect());
    next(&h, 1.0)
}

#[test]
fn a_deep_medium_reflects_what_chandrasekhar_says() {
    let albedo = DVec3::new(0.3, 0.8, 0.97);
    for form in [Form::Mesh, Form::Grid, Form::Program] {
        let mut scene = stage(overhead(3.0, 1e-3));
        // From so far, the lamp gives an irradiance of one all over.
        light(&mut scene, LightKind::Point { position: DVec3::new(0.0, 0.0, 1001.0) }).colour =
            Rgb::splat(1e6);
        fill(
            &mut scene,
            form,
            Medium::new("deep", Rgb::new(60.0, 50.0, 40.0), albedo.as_vec3()),
            shift(0.1, 0.0, 0.0),
        );
        let expected = albedo.map(|albedo| albedo / (8.0 * PI) * chandrasekhar(albedo).powi(2));
        render(&scene).assert_colour(expected, &format!("{form:?}"));
    }
}

#[test]
fn a_lamp_in_haze_scatters_once_as_the_integral_says() {
    let (extinction, albedo, g, lamp) = (0.05, 0.9, 0.6, DVec3::new(0.1, 0.0, 1.0));
    let scattered = |step: u32| {
        let travelled = 3.0 * (f64::from(step) + 0.5) / 1e4;
        let way = DVec3::Z * (3.0 - travelled) - lamp;
        let phase =
            (1.0 - g * g) / (4.0 * PI * (1.0f64 + g * g - 2.0 * g * way.normalize().z).powf(1.5));
        albedo * extinction * phase * (-extinction * (travelled + way.length())).exp()
            / way.length_squared()
            * 3e-4
    };
    let mut scene = stage(overhead(3.0, 1e-4));
    (scene.settings.volume_depth, scene.settings.max_depth) = (VolumeDepth::Limited(1), 1);
    add(&mut scene, mesh(square()), diffuse(0.0), shift(0.1, 0.0, 0.0));
    light(&mut scene, LightKind::Point { position: lamp });
    let medium = scene.add_medium(Medium {
        phase: Phase::lobe(g as f32),
        ..Medium::new("haze", extinction as f32, albedo as f32)
    });
    scene.atmosphere = Some(Atmosphere { medium, height: None, reach: None });
    let aimed = render(&scene);
    aimed.assert_grey((0..10_000).map(scattered).sum(), "with equiangular sampling");

    scene.settings.debug.tracking.equiangular = false;
    let plain = render(&scene).mean(0);
    assert_agree(plain, aimed.mean(0), "without it");
    assert!(
        (plain.error / aimed.mean(0).error).powi(2) > 10.0,
        "{plain:?} and {:?}",
        aimed.mean(0)
    );
}

fn cloud(extinction: Rgb) -> Scene {
    let mut scene = against_the_sky();
    scene.settings.reference = true;
    scene.lights[0].colour *= 0.1;
    light(&mut scene, LightKind::Point { position: DVec3::new(2.0, 0.0, 1.5) }).colour *= 10.0;
    let medium = Medium {
        phase: Phase::lobe(0.7),
        ..Medium::new("cloud", extinction, Rgb::new(0.99, 0.95, 0.9))
    };
    place(&mut scene, vec![billows(6)], medium, DAffine3::IDENTITY);
    scene
}

#[test]
fn every_tracker_agrees_with_the_others() {
    let mut scene = cloud(Rgb::new(16.0, 18.0, 20.0));
    let mut with = |off: u32| -> Render {
        let [octree, decomposition, residual, equiangular] = [1, 2, 4, 8].map(|bit| off & bit == 0);
        scene.settings.debug.tracking = Tracking { octree, decomposition, residual, equiangular };
        scene.settings.seed = off;
        render(&scene)
    };
    let renders = [0, 1, 2, 4, 8, 15].map(|off| (off, with(off)));
    let (_, all) = &renders[0];
    for ((off, other), channel) in renders[1..].iter().flat_map(|it| [(it, 0), (it, 2)]) {
        assert_agree(other.mean(channel), all.mean(channel), &format!("without {off:04b}"));
        assert!(
            other.mean(channel).error < 0.015 * all.mean(channel).mean,
            "{:?}",
            other.mean(channel)
        );
    }
    let looks = renders
        .map(|(_, render)| render.statistics.counts)
        .map(|it| [it.flight_lookups, it.shadow_lookups]);
    assert!(looks[0][0] < looks[1][0] && looks[0][1] < looks[3][1], "{looks:?}");
    assert_eq!(looks[0][0] < looks[2][0] * 9 / 10, cfg!(feature = "decomposition"), "{looks:?}");
}

#[test]
fn similarity_saves_collisions_and_keeps_the_look() {
    let mut scene = cloud(Rgb::splat(40.0));
    let exact = render(&scene);
    scene.settings.reference = false;
    let similar = render(&scene);
    assert!(similar.statistics.counts.collisions * 4 < exact.statistics.counts.collisions * 3);
    let (exact, similar) = (exact.mean(0), similar.mean(0));
    assert!((similar.mean / exact.mean - 1.0).abs() < 0.05, "{similar:?} is not {exact:?}");
}

/// Adds media of every kind to a scene that is about 4 across.
pub fn add_weather(scene: &mut Scene) {
    let air = scene.add_medium(Medium::new("air", 0.03, 0.9));
    scene.atmosphere = Some(Atmosphere { medium: air, height: None, reach: None });
    let smoke = Medium { phase: TWO_LOBES, ..Medium::new("smoke", Rgb::new(8.0, 9.0, 12.0), 0.9) };
    let swirl = grid("vel", 3, 2, |at| 0.2 * at.cross(Vec3::Z));
    let small = |x, y| shift(x, y, 0.6) * stretch(0.6, 0.6, 0.6);
    place(scene, vec![billows(12), swirl], smoke.clone(), small(0.0, 0.0));
    for (form, x) in [(Form::Mesh, -0.8), (Form::GridInMesh, 0.9), (Form::Program, 0.3)] {
        let warm = Medium { emission: 0.2.into(), extinction: 1.5.into(), ..smoke.clone() };
        fill(scene, form, warm, small(x, -0.5 * x));
    }
}

#[test]
fn a_spot_light_is_sampled_only_where_it_shines() {
    let aims = [
        DVec3::NEG_X,
        DVec3::new(-1.0, 0.0, 1.5),
        DVec3::new(-1.0, 0.2, -1.5),
        DVec3::new(-0.2, 0.0, -1.0),
    ];
    for direction in aims.map(DVec3::normalize) {
        let mut scene = stage(overhead(3.0, 1e-4));
        (scene.settings.volume_depth, scene.settings.max_depth) = (VolumeDepth::Limited(1), 1);
        add(&mut scene, mesh(square()), diffuse(0.0), shift(0.1, 0.0, 0.0));
        light(
            &mut scene,
            LightKind::Spot {
                position: DVec3::new(0.4, 0.0, 1.5),
                direction,
                inner_angle: 20.0,
                outer_angle: 20.0,
            },
        );
        let medium = scene.add_medium(Medium::new("haze", 0.1, 1.0));
        scene.atmosphere = Some(Atmosphere { medium, height: None, reach: None });
        let aimed = render(&scene).mean(0);
        scene.settings.debug.tracking.equiangular = false;
        let plain = render(&scene).mean(0);
        assert_agree(plain, aimed, &direction.to_string());
        assert!(plain.error > 10.0 * aimed.error, "{direction}: {plain:?} and {aimed:?}");
    }
}
