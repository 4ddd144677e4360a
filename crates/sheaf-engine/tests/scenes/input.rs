//! Ordinary scenes that are hard on a renderer: mirrored, broken, remote, tiny, huge, dim or bright.

use std::sync::Arc;

use glam::{DAffine3, DVec3};
use sheaf_scene::{LightKind, Mapping, Mesh, Relief, Rgb, Scene, Surface, Texture};

use crate::build::*;
use crate::lights::panel;
use crate::showcase::{plain_showcase, showcase};
use crate::{Estimate, ROUNDING, render, render_unchecked};

#[test]
fn relief_on_a_mirrored_instance_shades_like_a_baked_copy() {
    // The height rises with u and v. Once mirrored, the surface leans towards +X and -Y.
    let mut scene = probe();
    let corners = [0.0, 0.6, 0.4, 1.0].map(Into::into);
    let ramp = scene.add_texture(Texture::Bilinear { mapping: Mapping::UV, corners });
    let towards_sun = DVec3::new(0.48, -0.36, 0.8);
    light(&mut scene, LightKind::Distant { direction: -towards_sun, angle: 0.0 });
    let flat = FLOOR / std::f64::consts::PI * towards_sun.z;

    for relief in [Relief::Bump(ramp.into()), Relief::NormalMap(Rgb::new(0.35, 0.4, 0.95).into())] {
        for normals in [Vec::new(), vec![[0.0, 0.0, 1.0]; 4]] {
            let surface = Surface::Relief(relief.clone(), Arc::new(Surface::diffuse(FLOOR as f32)));
            let modelled = Mesh { normals, ..square() };
            let mut mirrored = modelled.clone();
            mirrored.positions.iter_mut().for_each(|position| position[0] *= -1.0);
            mirrored.triangles.iter_mut().for_each(|triangle| triangle.reverse());

            let (mut baked, mut instanced) = (scene.clone(), scene.clone());
            add(&mut baked, mesh(mirrored), material(surface.clone()), DAffine3::IDENTITY);
            add(&mut instanced, mesh(modelled), material(surface), DAffine3::IDENTITY);
            instance(&mut instanced, 0, &[stretch(-1.0, 1.0, 1.0)]);
            let expected = render(&baked).mean(0).mean;
            assert!(expected > 1.1 * flat, "{relief:?} leans away: {expected} against {flat}");
            render(&instanced).assert_grey(expected, &format!("{relief:?}"));
        }
    }
}

#[test]
fn broken_faces_of_a_mesh_light_give_nothing_and_take_nothing() {
    let mut broken = square();
    broken.positions.extend([[f32::NAN; 3], [0.0; 3]]);
    broken.uvs.extend([[0.0; 2]; 2]);
    broken.triangles.splice(1..1, [[0, 1, 4], [0, 5, 2], [3, 3, 1], [4, 4, 4]]);
    let mut scene = floor();
    add(&mut scene, mesh(broken), lamp(), panel());
    let render = render(&scene);
    render.assert_grey(under_square(panel()), "broken light");
    assert_eq!(render.statistics.lights, 2);
    assert!(matches!(&render.notes[..], [note] if note.contains("mesh.ply")), "{:?}", render.notes);
}

#[test]
fn an_object_with_a_singular_transform_is_absent() {
    let mut scene = floor();
    add(&mut scene, mesh(square()), lamp(), panel());
    for size in [[0.0; 3], [1.0, 1.0, 0.0], [1e-30; 3], [f64::NAN; 3]] {
        let (mut scene, transform) =
            (scene.clone(), shift(0.0, 0.0, 0.3) * DAffine3::from_scale(size.into()));
        add(&mut scene, sphere(1.0), lamp(), transform).name = "ghost".into();
        let render = render(&scene);
        render.assert_grey(under_square(panel()), &format!("scale {size:?}"));
        assert!(
            matches!(&render.notes[..], [note] if note.starts_with("ghost")),
            "{:?}",
            render.notes
        );
    }
}

#[test]
fn a_scene_with_nothing_to_see_is_black() {
    let mut nothing = Scene { camera: None, ..probe() };
    nothing.settings.spp = 2;
    for (scene, alpha) in [(nothing, 0.0), (floor(), 1.0)] {
        assert!(render(&scene).picture.pixels.iter().all(|&pixel| pixel == [0.0, 0.0, 0.0, alpha]));
    }
}

/// Checks that a scene looks like the plain showcase times `brightness`. Both draw the same random
/// numbers, so most pixels agree to rounding. In the rest a path took another turn, without bias.
#[track_caller]
fn assert_looks_plain(scene: &Scene, brightness: f64, what: &str) {
    // Rounding moves cache points, and so changes all the noise.
    for learns in [false, true] {
        let [plain, other] = [plain_showcase(), scene.clone()].map(|mut scene| {
            scene.settings.debug.lighting.cache_points = Some(learns);
            // Where samples go depends on the exposure.
            scene.settings.sampling.is_adaptive = false;
            render(&scene)
        });
        let level = plain.mean(1).mean;
        let differences =
            || plain.channel(1).zip(other.channel(1)).map(|(a, b)| b / brightness - a);
        Estimate::of(differences()).assert_on_scale(
            0.0,
            if learns { 2.0 * level } else { level },
            what,
        );
        let changed =
            differences().filter(|difference| difference.abs() > 10.0 * ROUNDING * level).count();
        assert!(
            learns || changed < plain.picture.pixels.len() / 4,
            "{what}: {changed} pixels changed"
        );
    }
}

#[test]
fn moving_the_scene_far_from_the_origin_changes_nothing() {
    assert_looks_plain(&showcase(1.0, DVec3::new(1e7, -0.7e7, 0.3e7), 1.0), 1.0, "moved");
}

#[test]
fn scaling_the_scene_changes_nothing() {
    for scale in [1e-4, 1e4] {
        assert_looks_plain(&showcase(scale, DVec3::ZERO, 1.0), 1.0, &format!("scale {scale}"));
    }
}

#[test]
fn dim_and_bright_lights_keep_their_precision() {
    for brightness in [1e-12, 1e12] {
        let scene = showcase(1.0, DVec3::ZERO, brightness);
        assert_looks_plain(&scene, brightness.into(), &format!("brightness {brightness}"));
    }
}

#[test]
fn samples_too_bright_for_the_film_are_counted() {
    // The film's scale allows for the light that a speck sheds on the floor behind it, but this one
    // fills the middle pixels.
    let mut scene = stage(overhead(1.0, 1e-7));
    add(&mut scene, mesh(square()), lamp(), stretch(5e-8, 5e-8, 1.0));
    add(&mut scene, disk(1.0), diffuse(0.0), shift(0.0, 0.0, -1.0));
    let render = render_unchecked(&scene);
    let counts = render.statistics.counts;
    assert_eq!((counts.saturated_samples, counts.nan_samples), (counts.camera_samples / 4, 0));
    assert_eq!(render.channel(0).filter(|&red| red > 0.0 && red < 1.0).count(), 16 * 16);
}

#[test]
fn a_vast_floor_costs_no_precision_or_range() {
    for (size, x, height) in [(1.0, 0.0, 0.05), (1e5, 0.0, 0.05), (1e5, 1e6, 0.05), (1.0, 0.0, 1e4)]
    {
        let mut scene = stage(overhead(height, 1e-3));
        add(&mut scene, mesh(square()), diffuse(FLOOR as f32), stretch(size, size, 1.0));
        // A ball, hidden under the floor, gives the anchor something to go by.
        add(&mut scene, sphere(0.5), diffuse(0.0), shift(0.0, 0.0, -1.0));
        let away = shift(x, 0.0, 0.0);
        scene.objects.iter_mut().for_each(|object| object.transform = away * object.transform);
        scene.camera.iter_mut().for_each(|camera| camera.transform = away * camera.transform);
        light(&mut scene, LightKind::Point { position: DVec3::new(x + 0.3, 0.0, 0.4) });
        let expected = FLOOR / std::f64::consts::PI * 0.8 / 0.25;
        render(&scene).assert_grey(expected, &format!("size {size} at {x}, from {height}"));
    }
}
