//! What is in memory, and what is in the cache, never change a pixel.

use std::fs;
use std::path::Path;

use glam::DVec3;
use sheaf_engine::Engine;
use sheaf_scene::{
    Along, CacheSettings, Diagnostics, Displacement, Interpolation, LightKind, Material, Rate,
    Scene, Texture,
};

use crate::build::*;
use crate::render;

/// Displaced ground under a bent roof with holes and instanced sails, with several megabytes of pages.
pub fn yard() -> Scene {
    let mut scene = stage(perspective(DVec3::new(0.5, -3.0, 2.0), DVec3::ZERO, 45.0));
    (scene.settings.resolution, scene.settings.spp, scene.settings.max_depth) = ([48, 32], 3, 4);
    scene.settings.reference = true;
    let [grain, holes, hills] = [(512, 7), (256, 5), (16, 3)].map(|(side, step)| {
        let grey = |x, y| 0.2 + ((x * step + y * y) % 13) as f32 / 17.0;
        let picture = image(&mut scene, [side; 2], grey);
        image_texture(&mut scene, picture, Interpolation::Linear)
    });
    let height = scene.add_texture(Texture::Product(hills, 0.1.into())).into();
    let displacement =
        Displacement { rate: Some(Rate::Length(0.01)), ..Displacement::new(height, Along::Normal) };
    let ground = Material { displacement: Some(displacement), ..diffuse(grain) };
    add(&mut scene, mesh(square()), ground, stretch(2.0, 2.0, 1.0));

    let mut bent = sheet(100);
    bent.positions.iter_mut().for_each(|[x, y, z]| *z = 0.2 * (3.0 * *x).sin() * *y);
    add(
        &mut scene,
        mesh(bent.clone()),
        Material { opacity: holes, ..diffuse(grain) },
        shift(0.0, 0.5, 0.9),
    );
    add(&mut scene, mesh(bent), diffuse(0.8), stretch(0.4, 0.4, 1.0));
    instance(&mut scene, 2, &[shift(-1.0, 0.0, 0.4), shift(1.0, -0.3, 0.5)]);
    light(&mut scene, DOME);
    light(&mut scene, LightKind::Point { position: DVec3::new(0.0, -1.0, 2.0) });
    scene
}

pub fn cached_in(folder: &Path, mut scene: Scene) -> Scene {
    scene.settings.cache = CacheSettings { folder: Some(folder.into()), size: None };
    scene
}

#[test]
fn a_pool_of_a_few_pages_gives_the_same_pixels() {
    let cache = tempfile::tempdir().unwrap();
    let mut scene = cached_in(cache.path(), yard());
    let expected = render(&scene);
    assert!(expected.mean(1).mean > 0.1 && expected.statistics.micro_triangles > 100_000);
    for (threads, sort, pool) in
        [(1, None, 0), (3, None, 2 << 20), (2, Some(true), 0), (2, Some(false), 1 << 20)]
    {
        let settings = &mut scene.settings;
        (settings.threads, settings.debug.sort, settings.debug.pool) =
            (Some(threads), sort, Some(pool));
        let paged = render(&scene);
        assert_eq!(paged.digest, expected.digest, "{threads} threads, sort {sort:?}, pool {pool}");
        let traffic = paged.statistics.paging;
        assert!(
            traffic.page_loads > traffic.pages_reached && traffic.pages_dropped > 0,
            "{traffic:?}"
        );
        assert_eq!((traffic.cache_misses, traffic.bytes_written), (0, 0));
    }
}

#[test]
fn a_cache_that_is_damaged_is_built_again() {
    let cache = tempfile::tempdir().unwrap();
    let mut scene = cached_in(cache.path(), yard());
    scene.settings.debug.page_faults = true;
    let expected = render(&scene).digest;
    let damage = |harm: &dyn Fn(&mut Vec<u8>)| {
        for path in fs::read_dir(cache.path()).unwrap().map(|entry| entry.unwrap().path()) {
            let mut bytes = fs::read(&path).unwrap();
            harm(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
    };

    damage(&|bytes| bytes.truncate(bytes.len() / 2));
    let rebuilt = render(&scene);
    assert_eq!(rebuilt.digest, expected);
    assert!(rebuilt.statistics.paging.cache_misses >= 5 && rebuilt.statistics.kept_images == 0);

    // The indices at the ends stay sound, so this shows only when pages are read.
    damage(&|bytes| {
        let half = bytes.len() / 2;
        bytes[..half].iter_mut().step_by(1000).for_each(|byte| *byte ^= 1);
    });
    let repaired = render(&scene);
    assert_eq!(repaired.digest, expected);
    assert!(repaired.statistics.paging.cache_repairs > 0);
}

#[test]
fn a_cache_that_stops_taking_pages_fails_the_render() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("cache");
    let mut scene = cached_in(&folder, yard());
    (scene.settings.debug.page_faults, scene.settings.threads) = (true, Some(2));
    let mut engine = Engine::new(&scene, &Diagnostics::default()).unwrap();
    fs::remove_dir_all(&folder).unwrap();
    fs::write(&folder, "").unwrap();
    let error = engine.iterate(&|_| {}).unwrap_err().to_string();
    assert!(
        error.contains(folder.to_str().unwrap()) && error.contains("cannot write to the cache"),
        "{error}"
    );
}

#[test]
fn two_renders_share_an_empty_cache() {
    let cache = tempfile::tempdir().unwrap();
    let mut scene = cached_in(cache.path(), yard());
    scene.settings.debug.page_faults = true;
    let digests = std::thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(|| render(&scene).digest)).map(|it| it.join().unwrap())
    });
    assert_eq!(digests, [(); 2].map(|()| render(&scene).digest));
}

#[test]
fn walks_wait_for_bricks_and_give_the_same_pixels() {
    let cache = tempfile::tempdir().unwrap();
    let mut scene = cached_in(cache.path(), yard());
    crate::media::add_weather(&mut scene);
    let expected = render(&scene);
    for (threads, pool) in [(1, 0), (2, 1 << 20)] {
        (scene.settings.threads, scene.settings.debug.pool) = (Some(threads), Some(pool));
        let paged = render(&scene);
        assert_eq!(paged.digest, expected.digest, "{threads} threads, pool {pool}");
        assert!(paged.statistics.counts.parked_walks > expected.statistics.counts.parked_walks);
    }
}

#[test]
fn errands_wait_for_geometry_and_give_the_same_pixels() {
    let cache = tempfile::tempdir().unwrap();
    let mut scene = cached_in(cache.path(), yard());
    scene.settings.debug.shells = Some(true);
    crate::refraction::add_translucency(&mut scene);
    let expected = render(&scene);
    for (threads, pool) in [(1, 0), (2, 1 << 20)] {
        (scene.settings.threads, scene.settings.debug.pool) = (Some(threads), Some(pool));
        let paged = render(&scene);
        assert_eq!(paged.digest, expected.digest, "{threads} threads, pool {pool}");
        assert!(paged.statistics.counts.parked_errands > 0);
    }
}
