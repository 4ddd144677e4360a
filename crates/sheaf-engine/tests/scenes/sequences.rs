//! Frames that keep what the frame before has built.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use glam::{DAffine3, DMat3};
use sheaf_engine::{Engine, Leftovers};
use sheaf_scene::{
    Asset, CacheSettings, Diagnostics, DomeImage, DomeLayout, Interpolation, LightKind, Scene,
    Shape,
};

use crate::build::*;
use crate::motion::posed;
use crate::render;

/// A still set, whose readings are counted, with a prop that changes and a dome that turns.
fn frame(number: u32, readings: &Arc<AtomicUsize>) -> Scene {
    fn counted<T: Clone + Send + Sync + 'static>(
        name: &str,
        asset: Asset<T>,
        readings: Arc<AtomicUsize>,
    ) -> Asset<T> {
        let load = move |notes: &Diagnostics| {
            readings.fetch_add(1, Ordering::Relaxed);
            asset.load(notes).map(Arc::unwrap_or_clone)
        };
        Asset::lazy(name, load).keyed(name)
    }
    let (mut scene, time) = (stage(overhead(5.0, 3.0)), f64::from(number));
    scene.settings.spp = 2;
    let places = [0.0, 0.3].map(|later| shift(time + later - 2.0, 0.0, 1.0));
    add(&mut scene, mesh(posed(cube(), &places)), diffuse(0.8), DAffine3::IDENTITY);
    let [grain, sky] =
        [(); 2].map(|()| image(&mut scene, [8, 4], |x, y| 0.1 * ((x * 3 + y) % 7) as f32));
    for (id, name) in [(grain, "grain"), (sky, "sky")] {
        scene.images[id.0 as usize] = counted(name, scene[id].clone(), readings.clone());
    }
    let grain = image_texture(&mut scene, grain, Interpolation::Linear);
    let set = Shape::Mesh(counted("set", Asset::ready("set", sheet(16)), readings.clone()));
    add(&mut scene, set, diffuse(grain), stretch(3.0, 3.0, 1.0));
    add(
        &mut scene,
        mesh(cube()),
        diffuse(0.3),
        if number == 2 { shift(1.0, 2.0, 0.0) } else { DAffine3::IDENTITY },
    );
    let image = DomeImage {
        image: sky,
        layout: DomeLayout::LatLong,
        orientation: DMat3::from_rotation_z(time),
    };
    light(&mut scene, LightKind::Dome { image: Some(image) });
    scene
}

#[test]
fn what_did_not_change_is_kept_and_changes_no_pixel() {
    let (readings, mut leftovers) = (Arc::<AtomicUsize>::default(), Leftovers::default());
    let cache = tempfile::tempdir().unwrap();
    for number in 1..=3 {
        let mut scene = frame(number, &readings);
        scene.settings.cache = CacheSettings { folder: Some(cache.path().into()), size: None };
        let mut engine = Engine::following(leftovers, &scene, &Diagnostics::default()).unwrap();
        engine.iterate(&|_| {}).unwrap();
        assert_eq!(
            engine.film().digest(),
            render(&frame(number, &Arc::default())).digest,
            "frame {number}"
        );
        let statistics = engine.statistics();
        let kept =
            (statistics.kept_shapes, statistics.kept_images, readings.swap(0, Ordering::Relaxed));
        // The set is read once for its outline, and once for its pages.
        assert_eq!(kept, if number == 1 { (0, 0, 4) } else { (1, 1, 0) });
        leftovers = engine.into_leftovers();
    }
}
