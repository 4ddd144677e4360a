//! A scene with every material, texture input, shape and light, among instances that overlap.

use std::f32::consts::TAU;
use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3};
use sheaf_scene::{
    Asset, Coat, DomeImage, DomeLayout, Interpolation, LightKind, Material, Metal, Quadric, Relief,
    Rgb, Roughness, Scene, Settings, Shape, Space, Surface, Texture,
};

use crate::build::*;

/// The scene at this scale, about this point, with its lights this bright. None changes the look.
pub fn showcase(scale: f64, centre: DVec3, brightness: f32) -> Scene {
    let place = DAffine3::from_translation(centre) * stretch(scale, scale, scale);
    let mut camera = perspective(DVec3::new(0.4, -6.0, 4.0), DVec3::ZERO, 45.0);
    (camera.lens_radius, camera.focus_distance) = (0.05, 7.0);
    camera.transform = place * camera.transform;
    let mut scene = stage(camera);
    let filter = Settings::default().filter;
    scene.settings =
        Settings { resolution: [37, 21], spp: 19, max_depth: 8, filter, ..scene.settings };

    let tiles = checker(&mut scene, 9.0, 0.2, Rgb::new(0.8, 0.7, 0.5));
    add(&mut scene, mesh(square()), diffuse(tiles), stretch(6.0, 6.0, 1.0));
    let tube = Quadric::Cylinder { radius: 1.0, z_min: -1.0, z_max: 1.0, sweep: 0.8 * TAU };
    let rounded = Shape::Loop { cage: Asset::ready("cage.ply", cube()), levels: 2 };
    let shapes = [sphere(1.0), rounded, mesh(cube()), Shape::Quadric(tube)];
    for (number, material) in (0u8..).zip(materials(&mut scene, place)) {
        let at = shift(f64::from(number % 5) * 1.3 - 2.6, f64::from(number / 5) * 1.4 - 1.8, 0.55);
        add(
            &mut scene,
            shapes[usize::from(number % 4)].clone(),
            material,
            at * stretch(0.5, 0.5, 0.5),
        );
    }
    scene.objects[2].visibility.shadow = false;
    scene.objects[3].visibility.indirect = false;
    add_confetti(&mut scene);
    add_emitters(&mut scene);
    add_lights(&mut scene, place, scale as f32);

    scene.objects.iter_mut().for_each(|object| object.transform = place * object.transform);
    scene.lights.iter_mut().for_each(|light| light.colour *= brightness);
    let emissions = scene.materials.iter_mut().filter_map(|material| material.emission.as_mut());
    emissions.for_each(|emission| emission.radiance *= brightness);
    scene
}

pub fn plain_showcase() -> Scene {
    showcase(1.0, DVec3::ZERO, 1.0)
}

fn materials(scene: &mut Scene, place: DAffine3) -> Vec<Material> {
    let picture = image(scene, [32, 16], |x, y| 0.1 + ((x * 7 + y * 13) % 16) as f32 / 20.0);
    let picture = image_texture(scene, picture, Interpolation::Linear);
    let space = Space(place.inverse());
    let marble = Texture::Marble { space, octaves: 4, roughness: 0.5, scale: 2.0, variation: 0.3 };
    let marble = scene.add_texture(marble);
    let height = 0.02 * place.x_axis.x as f32;
    let height = scene.add_texture(Texture::Product(picture, height.into()));
    let normals = checker(scene, 4.0, Rgb::new(0.6, 0.5, 0.95), Rgb::new(0.45, 0.35, 0.9));
    let mask = image(scene, [4, 4], |x, y| 0.2 + 0.1 * (x + y) as f32);
    let mask = image_texture(scene, mask, Interpolation::Linear);
    let holes = checker(scene, 5.0, 0.0, 0.7);

    let coat =
        Some(Coat { ior: 1.5.into(), roughness: Roughness::alpha(0.1), optical_depth: 0.1.into() });
    let gold =
        Metal::Index { eta: Rgb::new(0.14, 0.37, 1.44).into(), k: Rgb::new(4.0, 2.4, 1.6).into() };
    let metal = |roughness, coat| Surface::Conductor { metal: gold.clone(), roughness, coat };
    let glass = |alpha| Surface::Dielectric { ior: 1.5.into(), roughness: Roughness::alpha(alpha) };
    let surfaces = [
        glass(0.0),
        Surface::diffuse(marble),
        Surface::Diffuse { reflectance: picture, coat: coat.clone() },
        Surface::Translucent { reflectance: 0.3.into(), transmittance: 0.5.into() },
        metal(Roughness::alpha(0.0), None),
        glass(0.3),
        metal(Roughness { u: 0.2.into(), v: picture, exponent: 2.0 }, None),
        Surface::ThinDielectric { ior: 1.5.into() },
        metal(Roughness::alpha(0.3), coat),
        Surface::Mix {
            amount: picture,
            surfaces: [glass(0.2), Surface::diffuse(0.6)].map(Arc::new),
        },
        Surface::Relief(Relief::NormalMap(normals), Arc::new(Surface::diffuse(0.7))),
        Surface::Relief(Relief::Bump(height.into()), Arc::new(Surface::diffuse(0.7))),
    ];
    let cut_outs = [mask, holes].map(|opacity| Material { opacity, ..diffuse(0.6) });
    surfaces.into_iter().map(material).chain(cut_outs).collect()
}

/// A ring of small things, instanced over itself, and the whole mirrored.
fn add_confetti(scene: &mut Scene) {
    let first = scene.objects.len();
    add(
        scene,
        mesh(square()),
        Material { opacity: 0.6.into(), ..diffuse(0.8) },
        stretch(0.15, 0.1, 1.0),
    );
    add(scene, sphere(0.06), diffuse(0.5), shift(0.0, 0.0, 0.1));
    let turn = |step: u8, angle: f64| DAffine3::from_rotation_z(f64::from(step) * angle);
    let ring: Vec<_> =
        (0..7).map(|step| turn(step, 0.9) * shift(2.0, 0.0, 0.1 * f64::from(step))).collect();
    instance(scene, first, &ring);
    instance(scene, first, &[0, 1, 2].map(|step| turn(step, 0.3)));
    instance(scene, first, &[shift(0.0, 0.0, 1.2), shift(0.1, 0.0, 1.3) * stretch(-0.9, 1.0, 1.0)]);
}

fn add_emitters(scene: &mut Scene) {
    let pattern = checker(scene, 2.0, 3.0, 1.0);
    let panel = Material { opacity: 0.8.into(), ..glowing(diffuse(0.2), pattern) };
    add(scene, mesh(square()), panel, shift(0.0, 1.0, 4.0) * upside_down());
    add(scene, disk(0.7), lamp(), shift(-3.0, 0.0, 2.5) * upside_down()).visibility.indirect =
        false;
    let first = scene.objects.len();
    add(scene, sphere(0.3), lamp(), DAffine3::IDENTITY);
    add(scene, mesh(cube()), lamp(), shift(0.0, 0.8, 0.0) * stretch(0.2, 0.2, 0.2));
    instance(
        scene,
        first,
        &[shift(3.6, 0.0, 0.5), shift(-3.6, 0.0, 0.7) * stretch(-1.0, 1.0, 2.0)],
    );
}

fn add_lights(scene: &mut Scene, place: DAffine3, scale: f32) {
    let position = |x: f64| place.transform_point3(DVec3::new(x, -2.0, 4.0));
    light(scene, LightKind::Point { position: position(2.0) }).colour *= 6.0 * scale * scale;
    let direction = DVec3::new(0.0, 0.6, -0.8);
    let spot = LightKind::Spot {
        position: position(-1.0),
        direction,
        inner_angle: 15.0,
        outer_angle: 30.0,
    };
    light(scene, spot).colour *= 9.0 * scale * scale;
    for angle in [0.0, 20.0] {
        light(scene, LightKind::Distant { direction, angle }).colour *= 0.4;
    }
    let sky = image(scene, [16, 8], |x, y| 0.02 * (x + y) as f32);
    let sky = DomeImage { image: sky, layout: DomeLayout::LatLong, orientation: DMat3::IDENTITY };
    light(scene, LightKind::Dome { image: Some(sky) });
    light(scene, DOME).colour *= 0.1;
}
