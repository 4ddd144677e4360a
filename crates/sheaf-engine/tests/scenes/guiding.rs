//! Path guiding changes the noise, and nothing else.

use glam::{DAffine3, DVec3};
use sheaf_scene::{LightKind, Medium, OpenPbr, Rgb, Scene, Simd, SubsurfaceMethod};

use crate::build::*;
use crate::media::{Form, fill};
use crate::{Estimate, Render, render};

/// A closed room, with fog of this `density`, that one spot on its ceiling lights. The camera does not see that.
pub fn uplit_room(density: f32) -> Scene {
    let mut scene =
        stage(perspective(DVec3::new(0.0, -0.9, 0.2), DVec3::new(0.0, 0.5, -1.0), 60.0));
    (scene.settings.max_depth, scene.settings.reference) = (4, true);
    add(&mut scene, mesh(cube()), diffuse(0.5), DAffine3::IDENTITY);
    add(&mut scene, sphere(0.25), diffuse(0.7), shift(0.2, 0.3, -0.75));
    let position = DVec3::new(-0.4, 0.2, 0.65);
    light(
        &mut scene,
        LightKind::Spot { position, direction: DVec3::Z, inner_angle: 28.0, outer_angle: 33.0 },
    )
    .colour *= 20.0;
    if density > 0.0 {
        let fog = Medium::new("fog", density, 0.9);
        fill(&mut scene, Form::Box, fog, stretch(1.1, 1.1, 1.1));
    }
    scene
}

fn guided(scene: &Scene, is_guided: Option<bool>, seed: u32) -> Render {
    let mut scene = scene.clone();
    (scene.settings.debug.lighting.path_guiding, scene.settings.seed) = (is_guided, seed);
    render(&scene)
}

/// The mean square of the differences between two renders.
fn noise([one, other]: &[Render; 2]) -> f64 {
    Estimate::of(one.channel(0).zip(other.channel(0)).map(|(a, b)| (a - b).powi(2))).mean
}

/// Checks that a `scene` has the same mean with a guide as without, and returns its variance without, over that with.
#[track_caller]
fn gain(scene: &Scene, what: &str) -> f64 {
    let [on, off] = [(true, [1, 2]), (false, [3, 4])]
        .map(|(is_guided, seeds)| seeds.map(|seed| guided(scene, Some(is_guided), seed)));
    assert!(
        on[0].statistics.lighting.districts > 0 && off[0].statistics.lighting.guiding_paths == 0
    );
    let differences = on
        .iter()
        .zip(&off)
        .flat_map(|(on, off)| on.channel(0).zip(off.channel(0)).map(|(a, b)| a - b));
    Estimate::of(differences).assert_on_scale(0.0, off[0].mean(0).mean, what);
    noise(&off) / noise(&on)
}

#[test]
fn it_keeps_the_mean_and_cuts_the_noise_of_surfaces_and_of_fog() {
    for (density, spp, least) in [(0.0, 512, 4.0), (1.0, 1536, 1.5)] {
        let mut scene = uplit_room(density);
        scene.settings.spp = spp;
        let gain = gain(&scene, &format!("fog of {density}"));
        assert!(gain > least, "{gain} in fog of {density}");
    }
}

#[test]
fn it_keeps_the_mean_of_every_material_medium_and_light() {
    let mut scene = crate::showcase::plain_showcase();
    (scene.settings.reference, scene.settings.spp) = (true, 128);
    gain(&scene, "the showcase");
    crate::media::add_weather(&mut scene);
    crate::refraction::add_translucency(&mut scene);
    gain(&scene, "the showcase in weather");
}

#[test]
fn it_keeps_the_mean_of_light_that_may_or_may_not_go_under_a_surface() {
    let mut scene = stage(perspective(DVec3::new(0.0, -2.5, 1.2), DVec3::ZERO, 30.0));
    (scene.settings.max_depth, scene.settings.reference, scene.settings.spp) = (3, true, 512);
    let flesh =
        crate::subsurface::flesh(SubsurfaceMethod::Diffusion, Rgb::splat(0.9), Rgb::splat(0.01));
    let half = OpenPbr { subsurface_weight: 0.6.into(), base_color: 0.3.into(), ..flesh };
    add(
        &mut scene,
        mesh(cube()),
        material(half.into()),
        shift(0.0, 0.0, -0.15) * stretch(2.0, 2.0, 0.15),
    );
    add(&mut scene, mesh(cube()), diffuse(0.8), shift(0.0, 2.1, 2.2) * stretch(1.5, 0.1, 1.5));
    let position = DVec3::Z * 2.0;
    light(
        &mut scene,
        LightKind::Spot { position, direction: DVec3::Y, inner_angle: 28.0, outer_angle: 30.0 },
    );
    gain(&scene, "a floor that is partly skin");
}

#[test]
fn a_furnace_stays_even() {
    let mut scene = crate::transport::furnace(sphere(1.0), DAffine3::IDENTITY, 4);
    scene.settings.debug.lighting.path_guiding = Some(true);
    let expected = (0..5).map(|bounces| crate::transport::ALBEDO.powf(bounces.into())).sum();
    render(&scene).assert_colour(expected, "a guided furnace");
}

#[test]
fn it_is_used_where_it_pays_and_given_up_where_it_does_not() {
    let mut room = uplit_room(0.0);
    room.settings.spp = 512;
    let learned = guided(&room, None, 0).statistics.lighting;
    assert!(learned.districts > 0 && learned.guiding_gain > 2.0, "{learned:?}");

    let mut field = floor();
    light(&mut field, LightKind::Point { position: DVec3::Z });
    (field.settings.spp, field.settings.max_depth, field.settings.reference) = (1024, 4, true);
    let (tried, plain) = (guided(&field, None, 0), guided(&field, Some(false), 0));
    assert_eq!(tried.digest, plain.digest);
    assert!(
        (1..tried.statistics.counts.camera_samples / 100)
            .contains(&tried.statistics.lighting.guiding_paths)
    );
}

#[test]
fn neither_a_schedule_nor_a_crop_changes_what_is_learned() {
    let mut scene = uplit_room(0.3);
    scene.settings.spp = 240;
    let expected = guided(&scene, Some(true), 0);
    assert!(expected.statistics.lighting.guiding_paths > 20_000);
    for (threads, batch, simd, page_faults) in
        [(3, 70, None, true), (2, 1 << 16, Some(Simd::Portable), false)]
    {
        let settings = &mut scene.settings;
        (settings.threads, settings.batch, settings.debug.simd, settings.debug.page_faults) =
            (Some(threads), Some(batch), simd, page_faults);
        assert_eq!(guided(&scene, Some(true), 0).digest, expected.digest, "{threads} threads");
    }
    scene.settings.crop = Some([0, 7, 32, 8]);
    assert_eq!(
        guided(&scene, Some(true), 0).picture.pixels,
        expected.picture.pixels[7 * 32..8 * 32]
    );
}
