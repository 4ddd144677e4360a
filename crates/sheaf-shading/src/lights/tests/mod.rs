//! Lights against analytic answers, and their samples against their densities.

mod choices;
mod densities;
mod irradiance;
mod tables;

use std::f32::consts::TAU;

use glam::{DAffine3, DMat3, DVec3};
use sheaf_kernel::light::{LightSample, Vantage};
use sheaf_kernel::quadric::Quadric;
use sheaf_math::{Vec2, Vec3};
use sheaf_scene::{
    Asset, Diagnostics, DomeImage, DomeLayout, Image, Light, LightKind, Pixels, Scene,
};
use sheaf_testkit::Random;

use super::{Emitter, EmitterShape, Lights, Setting, narrow, widen};

const ORIGIN: Vec3 = Vec3::new(0.0, 0.0, 0.0);
const UP: Vec3 = Vec3::new(0.0, 0.0, 1.0);
/// The tests' points are relative to this anchor.
const SETTING: Setting =
    Setting { anchor: DVec3::new(1e9, 0.0, -5.0), lamp_distance: 2.0, programs: None };

fn build(scene: &Scene, emitters: &[Emitter]) -> Lights {
    let diagnostics = Diagnostics::default();
    let lights = Lights::build(scene, &diagnostics, emitters, &SETTING).unwrap();
    assert_eq!(diagnostics.take(), []);
    lights
}

fn sample(lights: &Lights, from: Vec3, random: &mut Random) -> Option<LightSample> {
    let sample = lights.view().sample(&at(from), [bits(random), bits(random)]);
    sample.valid.then_some(sample)
}

fn at(from: Vec3) -> Vantage {
    Vantage::fixed(from, 0.0)
}

fn bits(random: &mut Random) -> u32 {
    let [high, low] = random.point().to_array().map(|u| (u * 65536.0) as u32);
    high << 16 | low
}

fn light(strength: f32, kind: LightKind) -> Light {
    Light::new("lamp", glam::Vec3::splat(strength), kind)
}

fn scene(lights: impl IntoIterator<Item = Light>) -> Scene {
    Scene { lights: lights.into_iter().collect(), ..Scene::default() }
}

fn point(offset: [f64; 3]) -> LightKind {
    LightKind::Point { position: SETTING.anchor + DVec3::from(offset) }
}

/// A distant light straight above.
fn sun(angle: f64) -> LightKind {
    LightKind::Distant { direction: DVec3::NEG_Z, angle }
}

fn add_dome(
    scene: &mut Scene,
    layout: DomeLayout,
    orientation: DMat3,
    [width, height]: [u32; 2],
    value: impl Fn(u32, u32) -> f32,
) {
    let pixels =
        Pixels::Floats((0..width * height).map(|i| [value(i % width, i / width); 4]).collect());
    let image =
        scene.add_image(Asset::ready("sky.exr", Image { width, height, has_alpha: false, pixels }));
    scene.lights.push(light(
        1.0,
        LightKind::Dome { image: Some(DomeImage { image, layout, orientation }) },
    ));
}

/// An image with black, dim and bright texels.
fn patchy(x: u32, y: u32) -> f32 {
    [2.0, 0.0, 0.3, 20.0, 0.0, 0.0, 1.0][(x + 3 * y) as usize % 7]
}

fn emitter(shape: EmitterShape) -> Emitter {
    let radiance = glam::Vec3::ONE;
    Emitter {
        shape,
        material: 7,
        radiance,
        two_sided: false,
        error: 1e-7,
        reachable: true,
        keys: [].into(),
        varyings: [].into(),
    }
}

/// The square from the origin to `(side, side)`, raised to z = 1 and facing down. `uv` is x and y.
fn square(side: f32) -> [Emitter; 2] {
    [[[0.0, 0.0], [side, 0.0], [side, side]], [[0.0, 0.0], [side, side], [0.0, side]]].map(|uvs| {
        let positions = uvs.map(|[x, y]| Vec3::new(x, y, 1.0));
        emitter(EmitterShape::Triangle { positions, normal: -UP, uvs: uvs.map(Vec2::from) })
    })
}

/// Scales, turns about Z, and then raises.
fn placed(scale: [f64; 3], z: f64) -> DAffine3 {
    DAffine3::from_translation(DVec3::Z * z)
        * DAffine3::from_rotation_z(0.7)
        * DAffine3::from_scale(scale.into())
}

fn quadric(quadric: Quadric, transform: DAffine3, flipped: bool) -> Emitter {
    emitter(EmitterShape::Quadric { quadric, transform, flipped })
}

fn ball() -> Quadric {
    Quadric::sphere(1.0, -1.0, 1.0, TAU)
}
