//! Images as pages: tiles, eviction, what kernels ask for, and the cache between runs.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use sheaf_scene::{Input, Tiles};

use super::images::{finest, random_image};
use super::*;

fn hits(material: MaterialId, count: u32) -> Vec<Hit> {
    let at = |seed, axis| 1.2 * random(seed, axis) - 0.1;
    (0..count).map(|seed| Hit::flat(material, at(seed, 0), at(seed, 1))).collect()
}

fn painted(scene: &mut Scene, image: Image) -> MaterialId {
    let texture = image_texture(scene, image, Wrap::Repeat);
    paint(scene, texture)
}

#[test]
fn tiles_leave_no_seams() {
    for (size, encoding) in [([130, 65], Some(Encoding::Srgb)), ([64, 128], None), ([1, 70], None)]
    {
        let image = random_image(7, size[0], size[1], encoding);
        for wrap in [Wrap::Repeat, Wrap::Clamp, Wrap::Black, Wrap::Mirror] {
            let mut scene = Scene::default();
            let texture = image_texture(&mut scene, image.clone(), wrap);
            let material = paint(&mut scene, texture);
            // Either side of each tile's edges, and of the image's.
            let near = |side: u32| {
                let edges = (0..side).step_by(64).chain([side]).map(f64::from);
                edges
                    .flat_map(move |at| [-0.7, -0.2, 0.3].map(|step| (at + step) / f64::from(side)))
            };
            let row = |t: f64| near(size[0]).map(move |s| Hit::flat(material, s, 1.0 - t));
            let hits: Vec<_> = near(size[1]).flat_map(row).collect();
            let expected =
                |hit: &Hit| finest(&image, wrap, Interpolation::Linear, hit.uv).truncate();
            check(&scene, &hits, 4e-5, expected);
        }
    }
}

#[test]
fn each_level_is_read_from_its_own_tiles() {
    // The mean of a ramp over a texel is its value at the centre. Odd sizes blur that a little.
    let mut scene = Scene::default();
    let ramp = |x, y| [(x as f32 + 0.5) / 520.0, 1.0 - (y as f32 + 0.5) / 263.0, 0.0, 1.0];
    let material = painted(&mut scene, floats(520, 263, ramp));
    let hit = |seed| {
        let [s, t] = [0, 1].map(|axis| 0.1 + 0.8 * random(seed, axis));
        Hit::flat(material, s, t).wide(f64::from(1 << (seed % 5)) / 520.0)
    };
    check(&scene, &(0..300).map(hit).collect::<Vec<_>>(), 1e-3, |hit| hit.uv.extend(0.0));
}

#[test]
fn what_is_in_memory_changes_nothing() {
    let mut scene = Scene::default();
    let material = painted(&mut scene, random_image(1, 400, 400, None));
    let hits: Vec<_> = (hits(material, 400).into_iter().zip(0..))
        .map(|(hit, i)| hit.wide(random(i, 2) / 200.0))
        .collect();
    let expected = shade(&scene, &hits);
    (scene.settings.debug.pool, scene.settings.debug.trilinear) = (Some(1 << 20), true);
    let (materials, store) =
        compile_in_store(&scene, &Diagnostics::default(), DVec3::ZERO).unwrap();
    let got: Vec<_> = hits.chunks(4).flat_map(|hits| shade_with(&materials, hits)).collect();
    assert!(store.traffic().pages_dropped > 100, "{:?}", store.traffic());
    assert!(got.iter().zip(expected).all(|(got, want)| got.reflectance() == want.reflectance()));
}

#[test]
fn a_hit_asks_for_all_its_layers_at_once_but_for_none_by_guesswork() {
    let mut scene = Scene::default();
    let mut look_up = |seed, at: Option<Value>| {
        let image = scene.add_image(Asset::ready("layer", random_image(seed, 100, 100, None)));
        let (at, tiles) = (at.unwrap_or_else(|| scene.input(Input::Uv)), Tiles::Single(image));
        let (interpolation, channel) = (Interpolation::Linear, Channel::Colour);
        scene.node(Texture::Lookup { tiles, at, wrap: [Wrap::Clamp; 2], interpolation, channel })
    };
    let layers: Vec<_> = (0..5).map(|seed| look_up(seed, None)).collect();
    let warped = look_up(5, Some(layers[0]));
    let product = layers.into_iter().fold(warped, |product, layer| scene.multiply(product, layer));
    let hit = Hit::flat(add(&mut scene, Surface::diffuse(product)), 0.3, 0.3);
    for isa in Isa::all() {
        let (materials, store) =
            compile_in_store(&scene, &Diagnostics::default(), DVec3::ZERO).unwrap();
        let mut rounds = Vec::new();
        let run = |shaders: Shaders| {
            let awaits = isa.run(Shade(shaders, &[hit]))[0].awaits;
            let wanted: Vec<_> = shaders.images.wanted.iter().map(|it| it.load(Relaxed)).collect();
            assert_eq!(awaits, if wanted[0] == 0 { NONE } else { wanted[1] });
            rounds.push(wanted[0]);
        };
        materials.resolve(run).unwrap();
        assert_eq!((rounds, store.traffic().page_loads), (vec![5, 1, 0], 6));

        // A later use keeps a page in memory.
        shade_with(&materials, &[hit]);
        let marked = store.marks().iter().take(100).filter(|mark| mark.load(Relaxed) != 0);
        assert_eq!(marked.count(), 6);
    }
}

#[test]
fn an_image_is_read_again_only_if_its_entry_is_damaged() {
    let (folder, readings) = (tempfile::tempdir().unwrap(), Arc::new(AtomicUsize::new(0)));
    let mut scene = Scene::default();
    scene.settings.cache.folder = Some(folder.path().to_owned());
    let hits = hits(painted(&mut scene, floats(1, 1, |_, _| [0.0; 4])), 50);
    let counter = readings.clone();
    let load = move |diagnostics: &Diagnostics| {
        counter.fetch_add(1, Relaxed);
        diagnostics.warn("a.png", "it is odd");
        Ok(random_image(3, 90, 70, Some(Encoding::Srgb)))
    };
    scene.images[0] = Asset::lazy("a.png", load).keyed("a.png");
    let run = || {
        let diagnostics = Diagnostics::default();
        let materials = compile_at(&scene, &diagnostics, DVec3::ZERO).unwrap();
        assert_eq!(diagnostics.take().len(), 1);
        let colours: Vec<_> =
            shade_with(&materials, &hits).iter().map(Shaded::reflectance).collect();
        (colours, materials.images.kept(), readings.load(Relaxed))
    };
    let (colours, kept, read) = run();
    assert_eq!((kept, read), (0, 1));
    assert_eq!(run(), (colours.clone(), 1, 1));

    let entry = std::fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    let mut bytes = std::fs::read(&entry).unwrap();
    bytes[100] ^= 1;
    std::fs::write(&entry, bytes).unwrap();
    assert_eq!(run(), (colours, 1, 2));
}

#[test]
fn an_image_too_large_for_the_budget_is_refused_unread() {
    let mut scene = Scene::default();
    painted(&mut scene, floats(1, 1, |_, _| [0.0; 4]));
    scene.images[0] = Asset::lazy("vast.exr", |_| unreachable!()).weighing(8 << 30);
    let error = try_compile(&scene).unwrap_err().to_string();
    assert!(error.contains("too little for vast.exr"), "{error}");
}
