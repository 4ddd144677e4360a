//! The seven classes of path.

use std::f64::consts::PI;
use std::sync::Arc;

use glam::{DAffine3, DVec3};
use sheaf_scene::PathClass::{self, *};
use sheaf_scene::{LightKind, Metal, Roughness, Scene, Surface};

use crate::build::*;
use crate::showcase::plain_showcase;
use crate::transport::{ALBEDO, PANE, furnace};
use crate::{Render, render};

const CLASSES: [PathClass; 7] = [
    LightSource,
    DirectDiffuse,
    IndirectDiffuse,
    DirectSpecular,
    IndirectSpecular,
    Caustic,
    Volumetric,
];

fn only(class: PathClass, scene: &Scene) -> Render {
    let mut scene = scene.clone();
    scene.settings.debug.class = Some(class);
    render(&scene)
}

/// Checks these classes, and that the others are black.
#[track_caller]
fn assert_classes(scene: &Scene, expected: &[(PathClass, DVec3)]) {
    for class in CLASSES {
        let colour =
            expected.iter().find(|entry| entry.0 == class).map_or(DVec3::ZERO, |entry| entry.1);
        only(class, scene).assert_colour(colour, &format!("{class:?}"));
    }
}

/// A metal that reflects 0.6 at normal incidence.
fn metal(alpha: f32) -> Surface {
    let metal = Metal::Reflectance(0.6.into());
    Surface::Conductor { metal, roughness: Roughness::alpha(alpha), coat: None }
}

#[test]
fn the_classes_add_up_to_the_whole() {
    let mut scene = plain_showcase();
    crate::media::add_weather(&mut scene);
    crate::refraction::add_translucency(&mut scene);
    scene.settings.sampling.is_adaptive = false;
    let (whole, parts) = (render(&scene), CLASSES.map(|class| only(class, &scene)));
    for (class, part) in CLASSES.iter().zip(&parts) {
        assert!(part.mean(0).mean > 0.0, "{class:?}");
    }
    for (at, pixel) in whole.picture.pixels.iter().enumerate() {
        for (channel, &expected) in pixel[..3].iter().enumerate() {
            // They follow the same paths, so they differ by nothing but rounding.
            let sum: f32 = parts.iter().map(|part| part.picture.pixels[at][channel]).sum();
            assert!(
                (sum - expected).abs() <= 16.0 * f32::EPSILON * expected.max(0.1),
                "{sum} is not {expected}"
            );
        }
    }
}

#[test]
fn diffuse_events_are_direct_and_then_indirect() {
    let indirect = ALBEDO.powf(2.0) + ALBEDO.powf(3.0);
    let expected =
        [(LightSource, DVec3::ONE), (DirectDiffuse, ALBEDO), (IndirectDiffuse, indirect)];
    assert_classes(&furnace(sphere(1.0), DAffine3::IDENTITY, 3), &expected);
}

#[test]
fn the_first_event_decides_between_diffuse_and_specular() {
    // Half paint and half mirror, in a furnace of depth 2.
    let surfaces = [Surface::diffuse(0.8), metal(0.0)].map(Arc::new);
    let mut scene = probe();
    scene.settings.max_depth = 2;
    add(
        &mut scene,
        disk(0.002),
        material(Surface::Mix { amount: 0.5.into(), surfaces }),
        DAffine3::IDENTITY,
    );
    flip(add(&mut scene, sphere(4.0), glowing(diffuse(ALBEDO.as_vec3()), 1.0), DAffine3::IDENTITY));
    let expected = [
        (DirectDiffuse, DVec3::splat(0.4)),
        (IndirectDiffuse, 0.4 * ALBEDO),
        (DirectSpecular, DVec3::splat(0.3)),
        (IndirectSpecular, 0.3 * ALBEDO),
    ];
    assert_classes(&scene, &expected);
}

#[test]
fn a_glossy_highlight_is_direct_specular() {
    let mut scene = probe();
    add(&mut scene, disk(1.0), material(metal(0.05)), DAffine3::IDENTITY);
    light(&mut scene, LightKind::Distant { direction: DVec3::NEG_Z, angle: 0.0 });
    // Head on, GGX is F / (4 pi alpha²).
    assert_classes(&scene, &[(DirectSpecular, DVec3::splat(0.6 / (4.0 * PI * 0.05 * 0.05)))]);
}

#[test]
fn light_through_glass_onto_a_floor_is_a_caustic() {
    let mut scene = floor();
    let bubble = material(Surface::ThinDielectric { ior: 1.5.into() });
    add(&mut scene, sphere(4.0), bubble, DAffine3::IDENTITY);
    light(&mut scene, DOME);
    // Going straight through is no event.
    assert_classes(&scene, &[(DirectDiffuse, DVec3::splat(FLOOR * PANE))]);
    (scene.settings.reference, scene.settings.max_depth) = (true, 2);
    assert_classes(&scene, &[(Caustic, DVec3::splat(FLOOR * PANE))]);
}
