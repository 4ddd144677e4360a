//! A GPU's kernels and scheduling, on an emulated card, give the workers' pixels.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use glam::DVec3;
use sheaf_engine::Engine;
use sheaf_scene::{Diagnostics, Filter, FilterKind, LightKind, Output, Scene};

use crate::build::*;
use crate::paging::{cached_in, yard};
use crate::showcase::plain_showcase;
use crate::{Render, render};

/// The bytes of a card that holds any of these scenes.
const ROOMY: u64 = 64 << 20;

fn on_card(scene: &Scene, bytes: u64) -> Scene {
    let mut scene = scene.clone();
    scene.settings.debug.emulated_card = Some(bytes);
    scene
}

/// Renders a `scene` on a card of so many `bytes`, which has to do most of the shading, and has to give the workers' sums.
#[track_caller]
fn assert_same(scene: &Scene, bytes: u64) -> Render {
    let mut scene = scene.clone();
    scene.settings.debug.shells = Some(false);
    let (expected, found) = (render(&scene), render(&on_card(&scene, bytes)));
    assert_eq!(found.digest, expected.digest);
    assert_eq!(found.variances, expected.variances);
    let counts = found.statistics.counts;
    assert!(counts.card_steps > 0 && counts.handed_records < counts.shaded_hits / 2, "{counts:?}");
    let work = expected.statistics.counts;
    assert!(
        work.card_steps == 0 && counts.path_rays.abs_diff(work.path_rays) <= counts.handed_records,
        "{counts:?}"
    );
    found
}

#[test]
fn every_surface_and_light_is_the_same_with_any_number_of_slots() {
    let mut scene = plain_showcase();
    scene.settings.filter = Filter { kind: FilterKind::Lanczos { tau: 3.0 }, radius: [3.0; 2] };
    for (threads, batch) in [(1, None), (3, Some(700)), (2, Some(20))] {
        (scene.settings.threads, scene.settings.batch) = (Some(threads), batch);
        assert_same(&scene, ROOMY);
    }
}

#[test]
fn so_is_what_moves_nests_or_varies() {
    assert_same(&crate::schedules::restless_showcase(), ROOMY);
}

#[test]
fn so_are_media() {
    let mut scene = plain_showcase();
    crate::media::add_weather(&mut scene);
    assert_same(&scene, ROOMY);
}

#[test]
fn so_are_hair_and_particles() {
    assert_same(&crate::hair::wet_fur(), ROOMY);
}

#[test]
fn so_are_photons_and_guided_rays() {
    let mut scene = crate::caustics::sea(3.0);
    light(&mut scene, LightKind::Point { position: DVec3::Z * 3.0 });
    assert!(assert_same(&scene, ROOMY).statistics.lighting.photons > 0);
    let mut scene = crate::guiding::uplit_room(0.3);
    (scene.settings.spp, scene.settings.debug.lighting.path_guiding) = (8, Some(true));
    assert!(assert_same(&scene, ROOMY).statistics.lighting.districts > 0);
}

#[test]
fn the_card_walks_under_surfaces_and_names_the_connections_that_it_hands_over() {
    let mut scene = plain_showcase();
    crate::refraction::add_translucency(&mut scene);
    let Render { statistics, notes, .. } = assert_same(&scene, ROOMY);
    assert!(statistics.counts.solver_roots > 0);
    assert!(notes.iter().any(|note| note.contains("connections through glass")), "{notes:?}");
}

#[test]
fn pages_stream_through_a_card_that_is_smaller_than_the_scene() {
    let cache = tempfile::tempdir().unwrap();
    let mut scene = cached_in(cache.path(), yard());
    crate::media::add_weather(&mut scene);
    scene.settings.debug.page_faults = true;
    scene.settings.batch = Some(1000);
    let once = assert_same(&scene, ROOMY).statistics.counts.card_pages;
    let fits = |&bytes: &u64| {
        Engine::new(&on_card(&scene, bytes), &Diagnostics::default())
            .and_then(|mut engine| engine.iterate(&|_| {}))
            .is_ok()
    };
    let least = (8..64).map(|megabytes| megabytes << 20).find(fits).unwrap();
    for (threads, pool) in [(1, None), (2, Some(0))] {
        (scene.settings.threads, scene.settings.debug.pool) = (Some(threads), pool);
        let often = assert_same(&scene, least).statistics.counts.card_pages;
        assert!(once > 10 && often > 2 * once, "{often} loads, for {once}");
    }
}

#[test]
fn instances_that_nest_too_deeply_for_the_card_are_handed_over() {
    let mut scene = stage(overhead(3.0, 1.0));
    (scene.settings.spp, scene.settings.debug.entry_points) = (4, Some(false));
    add(&mut scene, mesh(cube()), diffuse(0.5), stretch(0.05, 0.05, 0.05));
    (1..9).for_each(|level| {
        instance(&mut scene, 0, &[-0.03, 0.03].map(|x| shift(x, 0.01 * f64::from(level), 0.0)))
    });
    add(&mut scene, mesh(square()), diffuse(0.5), shift(0.0, 0.0, -1.0));
    light(&mut scene, DOME);
    assert!(assert_same(&scene, ROOMY).statistics.counts.handed_records > 100);
}

#[test]
fn a_render_that_is_interrupted_goes_on_to_the_same_pixels() {
    let mut scene = plain_showcase();
    (scene.settings.batch, scene.settings.debug.shells) = (Some(200), Some(false));
    let (stop, mut engine) = (
        Arc::new(AtomicBool::new(false)),
        Engine::new(&on_card(&scene, ROOMY), &Diagnostics::default()).unwrap(),
    );
    engine.interrupt_on(stop.clone());
    let mut calls = 0;
    while engine.next_iteration().is_some() {
        stop.store(false, Relaxed);
        engine.iterate(&|_| stop.store(calls < 3, Relaxed)).unwrap();
        calls += 1;
    }
    assert!(calls > engine.statistics().iterations.len());
    assert_eq!(engine.film().digest(), render(&scene).digest);
}

#[test]
fn what_it_cannot_render_is_named_and_left_to_the_workers() {
    let mut scene = plain_showcase();
    scene.settings.outputs.layers = [Output::Deep].into();
    crate::refraction::add_translucency(&mut scene);
    let found = render(&on_card(&scene, ROOMY));
    assert_eq!((&found.digest, found.statistics.counts.card_steps), (&render(&scene).digest, 0));
    assert!(found.notes.iter().any(|note| note.contains("deep colour")), "{:?}", found.notes);
}

#[test]
fn a_card_that_is_too_small_fails_the_render() {
    let scene = on_card(&yard(), 200 << 10);
    let error = Engine::new(&scene, &Diagnostics::default())
        .and_then(|mut engine| engine.iterate(&|_| {}))
        .unwrap_err();
    assert!(error.to_string().contains("the card has no room"), "{error}");
}
