//! Frames: their sizes, crops, alpha and iterations.

use std::sync::atomic::{AtomicU64, Ordering};

use sheaf_engine::Engine;
use sheaf_scene::{Diagnostics, Filter, FilterKind, Scene};

use crate::build::*;
use crate::showcase::plain_showcase;
use crate::{Estimate, render};

fn under_dome(resolution: [u32; 2], spp: u32) -> Scene {
    let mut scene = probe();
    light(&mut scene, DOME);
    (scene.settings.resolution, scene.settings.spp) = (resolution, spp);
    scene.settings.sampling.is_adaptive = false;
    scene
}

#[test]
fn every_pixel_of_any_frame_gets_every_sample() {
    for ([width, height], spp) in
        [([1, 1], 1), ([1, 1], 37), ([1, 50], 3), ([33, 1], 17), ([35, 19], 2)]
    {
        for sort in [false, true] {
            let mut scene = under_dome([width, height], spp);
            (scene.settings.threads, scene.settings.debug.sort) = (Some(3), Some(sort));
            let render = render(&scene);
            assert_eq!(
                render.picture.pixels,
                vec![[1.0, 1.0, 1.0, 0.0]; (width * height) as usize]
            );
            assert_eq!(render.statistics.counts.camera_samples, u64::from(width * height * spp));
        }
    }
}

#[test]
fn a_crop_holds_the_bits_of_the_whole_frame() {
    let mut scene = plain_showcase();
    scene.settings.sampling.is_adaptive = false;
    let (whole, width) = (render(&scene).picture.pixels, scene.settings.resolution[0]);
    for crop @ [x0, y0, x1, y1] in [[5, 3, 34, 18], [36, 20, 37, 21], [16, 0, 32, 16]] {
        scene.settings.crop = Some(crop);
        let inside = (y0..y1).flat_map(|y| (x0..x1).map(move |x| (y * width + x) as usize));
        assert_eq!(render(&scene).picture.pixels, inside.map(|at| whole[at]).collect::<Vec<_>>());
    }
}

#[test]
fn iterations_start_small_and_double_up_to_256() {
    for (resolution, spp, expected) in [
        ([3, 2], 800, &[16, 32, 64, 128, 256, 256, 48][..]),
        ([3, 2], 5, &[5]),
        ([512, 512], 13, &[4, 8, 1]),
    ] {
        let mut engine =
            Engine::new(&under_dome(resolution, spp), &Diagnostics::default()).unwrap();
        let (pixels, reported) = (u64::from(resolution[0] * resolution[1]), AtomicU64::new(0));
        for &samples in expected {
            assert_eq!(engine.next_iteration(), Some(samples));
            engine.iterate(&|more| _ = reported.fetch_add(more, Ordering::Relaxed)).unwrap();
            assert_eq!(reported.load(Ordering::Relaxed), pixels * u64::from(engine.samples_done()));
        }
        assert_eq!((engine.next_iteration(), engine.samples_done()), (None, spp));
        let recorded: Vec<_> = engine.statistics().iterations.iter().map(|done| done.spp).collect();
        assert_eq!(recorded, expected);
    }
}

/// Catmull and Rom's spline, which is Mitchell's with b = 0 and c = 1/2.
fn catmull_rom(x: f64) -> f64 {
    match x.abs() {
        x if x < 1.0 => 1.5 * x.powi(3) - 2.5 * x * x + 1.0,
        x => -0.5 * x.powi(3) + 2.5 * x * x - 4.0 * x + 2.0,
    }
}

fn lanczos(x: f64) -> f64 {
    let sinc = |x: f64| (std::f64::consts::PI * x).sin() / (std::f64::consts::PI * x);
    sinc(x) * sinc(x / 3.0)
}

#[test]
fn alpha_across_an_edge_is_the_integral_of_the_filter() {
    const COLUMNS: usize = 8;
    // Each filter, its profile, and whether it has negative lobes.
    type Profile = fn(f64) -> f64;
    let filters: [(FilterKind, f32, Profile, bool); 4] = [
        (FilterKind::Box, 1.0, |_| 1.0, false),
        (FilterKind::Triangle, 2.0, |x| 2.0 - x.abs(), false),
        (FilterKind::Mitchell { b: 0.0, c: 0.5 }, 2.0, catmull_rom, true),
        (FilterKind::Lanczos { tau: 3.0 }, 3.0, lanczos, true),
    ];
    for (kind, radius, profile, rings) in filters {
        // A pixel is a unit wide, and a lamp covers all that is left of the fourth one's centre.
        let mut scene = stage(overhead(1.0, COLUMNS as f64 / 2.0));
        (scene.settings.resolution, scene.settings.spp) = ([COLUMNS as u32, 128], 256);
        scene.settings.filter = Filter { kind, radius: [radius; 2] };
        add(
            &mut scene,
            mesh(square()),
            lamp(),
            shift(-100.5, 0.0, 0.0) * stretch(100.0, 100.0, 1.0),
        );
        let render = render(&scene);
        assert!(
            render.channel(0).zip(render.channel(3)).all(|(red, alpha)| (red - alpha).abs() < 1e-6)
        );

        let steps = (-600..600).map(|step| (f64::from(step) + 0.5) / 600.0 * f64::from(radius));
        let up_to = |edge: f64| steps.clone().filter(|&x| x < edge).map(profile).sum::<f64>();
        let mut least = f64::INFINITY;
        for column in 0..COLUMNS {
            let alpha = Estimate::of(render.channel(3).skip(column).step_by(COLUMNS));
            let expected = up_to(3.0 - column as f64) / up_to(f64::INFINITY);
            alpha.assert_on_scale(expected, 1.0, &format!("{kind:?}, column {column}"));
            least = least.min(alpha.mean);
        }
        // Far from the edge the picture is flat, whatever the signs of the weights.
        scene.objects[0].transform = stretch(100.0, 100.0, 1.0);
        scene.settings.spp = 63;
        assert!(crate::render(&scene).channel(0).all(|red| red == 1.0), "{kind:?}");
        assert_eq!(least < 0.0, rings, "{kind:?}");
    }
}
