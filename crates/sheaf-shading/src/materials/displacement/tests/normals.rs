//! Shading normals against those of the displaced surface itself.

use glam::{DMat3, DVec2};
use sheaf_kernel::closure::Model;
use sheaf_kernel::shader::{REGISTERS, given};
use sheaf_kernel::surface::SurfacePoint;
use sheaf_scene::{Noise, PTEX, REST_NORMAL, REST_POSITION, Relief, Space, Varying};

use super::*;
use crate::Materials;

/// A hit on a coarse facet that has not moved.
#[derive(Clone, Copy)]
struct Hit {
    rest: Rest,
    /// The changes of the normal at rest with u and v.
    curvature: [Vec3; 2],
    to_world: DMat3,
    /// -1 if the surface is flipped.
    side: f64,
    is_diced: bool,
}

impl Hit {
    fn new(rest: Rest, curvature: [Vec3; 2]) -> Self {
        Self { rest, curvature, to_world: DMat3::IDENTITY, side: 1.0, is_diced: true }
    }

    /// `normal`, carried to the world.
    fn carry(&self, normal: DVec3) -> DVec3 {
        (self.to_world.inverse().transpose() * normal).normalize() * self.side
    }

    /// The normal and the reflectance that the last material gives.
    fn shade(&self, materials: &Materials) -> [DVec3; 2] {
        let Rest { position, normal, tangents, uv, spacing, .. } = self.rest;
        let mapped =
            |it: [f32; 3]| (self.to_world * Vec3::from(it).as_dvec3()).as_vec3().to_array();
        let mut registers = [0.0; REGISTERS];
        for (slot, varying) in materials.varyings().last().unwrap().iter().enumerate() {
            let [value, slopes @ ..] = match varying {
                Varying::Primvar(name) if self.is_diced && **name == *REST_POSITION => {
                    [position, tangents[0], tangents[1]]
                }
                Varying::Primvar(name) if self.is_diced && **name == *REST_NORMAL => {
                    [normal, self.curvature[0].into(), self.curvature[1].into()]
                }
                Varying::Primvar(name) if **name == *PTEX => {
                    [[uv[0], uv[1], 1.0], Vec3::X.into(), Vec3::Y.into()]
                }
                Varying::ObjectAxis(axis) => {
                    [mapped(Vec3::AXES[*axis as usize].into()), [0.0; 3], [0.0; 3]]
                }
                Varying::ObjectPosition => [[9.0; 3], tangents[0], tangents[1]],
                _ => [[f32::NAN; 3], [0.0; 3], [0.0; 3]],
            };
            given::Varying { value: value.into(), slopes: slopes.map(Into::into) }
                .give(slot, &mut registers);
        }
        let normal = self.carry(Vec3::from(normal).into()).as_vec3().to_array().into();
        let [position, dpdu, dpdv] =
            [position, tangents[0], tangents[1]].map(|it| mapped(it).into());
        let point = SurfacePoint {
            position,
            error: 0.0,
            geometric_normal: normal,
            normal,
            dpdu,
            dpdv,
            uv: uv.into(),
        };
        let closure = materials.resolve(|shaders| {
            let material = shaders.materials.last().unwrap();
            shaders.surface(material.surface, material, &point, spacing, &mut registers)[0]
        });
        let closure = closure.unwrap();
        let Model::Diffuse { reflectance } = closure.model else { panic!("not diffuse") };
        [closure.normal, reflectance]
            .map(|it| it.map(|at| f64::from(registers[usize::from(at)])).into())
    }
}

fn compile(scene: &Scene) -> Materials {
    Materials::compile(scene, &load(scene), &Diagnostics::default(), DVec3::new(5.0, 6.0, 7.0))
        .unwrap()
}

/// On the unit sphere, whose u is the longitude and v the latitude.
fn on_sphere(uv: DVec2) -> Hit {
    let ((sin_u, cos_u), (sin_v, cos_v)) = (uv.x.sin_cos(), uv.y.sin_cos());
    let position = DVec3::new(cos_u * cos_v, sin_u * cos_v, sin_v).as_vec3().into();
    let tangents =
        [DVec3::new(-sin_u, cos_u, 0.0) * cos_v, DVec3::new(-cos_u * sin_v, -sin_u * sin_v, cos_v)]
            .map(|it| it.as_vec3());
    let uv = uv.as_vec2().into();
    Hit::new(
        Rest {
            position,
            normal: position,
            tangents: tangents.map(Into::into),
            uv,
            spacing: 1e-3,
            face_size: 0.0,
        },
        tangents,
    )
}

/// Checks normals on a sphere, within `latitude` of its equator, against differences of the vertices
/// that dicing would give.
#[track_caller]
fn check_on_sphere(scene: &Scene, latitude: f64, tolerance: f64) {
    let (materials, displace, mut tilt) = (compile(scene), last(scene), 0f64);
    let moved = |uv| {
        let rest = on_sphere(uv).rest;
        (Vec3::from(rest.position).as_dvec3())
            + Vec3::from(displace.offsets(&[rest], &[]).unwrap()[0]).as_dvec3()
    };
    let stretch = DMat3::from_cols_array(&[1.5, 0.2, 0.0, -0.3, 0.8, 0.1, 0.2, 0.0, 1.1]);
    for seed in 0..24 {
        let uv = DVec2::new(
            0.1 + 1.7 * f64::from(random(seed, 0)),
            latitude * f64::from(random(seed, 1)) + 1e-2,
        );
        let [u, v] = DVec2::AXES.map(|axis| moved(uv + axis * 1e-3) - moved(uv - axis * 1e-3));
        let to_world = [DMat3::IDENTITY, stretch, -stretch][seed as usize % 3];
        let hit = Hit { to_world, side: [1.0, -1.0][seed as usize % 2], ..on_sphere(uv) };
        let (got, expected) = (hit.shade(&materials)[0], hit.carry(u.cross(v)));
        assert!(got.distance(expected) < tolerance, "{got} is not {expected} at {uv}");
        tilt = tilt.max(got.distance(hit.carry(Vec3::from(hit.rest.normal).into())));
    }
    assert!(tilt > 20.0 * tolerance, "normals tilt by only {tilt}");
}

#[test]
fn a_sine_height_has_its_exact_normal() {
    let mut scene = Scene::default();
    let height = wave(&mut scene, DVec3::new(30.0, 10.0, 0.0), 0.02);
    displace(&mut scene, height, Along::Normal);
    let materials = compile(&scene);
    for seed in 0..20 {
        let [x, y] = [0, 1].map(|axis| random(seed, axis));
        let slope = 0.02 * f64::from(30.0 * x + 10.0 * y).cos();
        let expected = DVec3::new(-30.0 * slope, -10.0 * slope, 1.0).normalize();
        let hit = Hit::new(flat(x, y), [Vec3::ZERO; 2]);
        assert!(hit.shade(&materials)[0].distance(expected) < 1e-5);
        assert_eq!(Hit { is_diced: false, ..hit }.shade(&materials)[0], DVec3::Z);
    }
}

#[test]
fn normals_follow_curvature_transforms_and_flips() {
    // Tangent space turns about the normal, unseen, except along the equator.
    for (along, latitude) in [(Along::Normal, 1.0), (Along::Axes, 1.0), (Along::Tangents, -0.02)] {
        let mut scene = Scene::default();
        let wave = wave(&mut scene, DVec3::new(3.0, 2.0, -4.0), Vec3::new(0.05, 0.08, 0.12));
        let offset = scene.add(wave, Vec3::new(0.1, 0.1, 0.5));
        displace(&mut scene, offset, along);
        check_on_sphere(&scene, latitude, if along == Along::Tangents { 3e-3 } else { 1e-3 });
    }
}

#[test]
fn normals_follow_images_noises_and_every_function() {
    let sources: [fn(&mut Scene, Value) -> Value; 6] = [
        |scene, at| scene.node(Texture::Noise { kind: Noise::Perlin, at, planar: false }),
        |scene, _| {
            let space = Space(glam::DAffine3::IDENTITY);
            scene.node(Texture::Fbm { space, octaves: 2, roughness: 0.5, turbulent: false })
        },
        |scene, _| {
            let [a, b] = [32.0, 20.0].map(|run| grey_image(scene, 64, |x, y| (x + y) as f32 / run));
            let uv = scene.input(Input::Uv);
            let uv = scene.math(
                Math::MultiplyAdd,
                [uv, Vec3::new(0.4, 0.8, 0.0).into(), Vec3::new(1.1, 0.1, 0.0).into()],
            );
            let texel = look_up(scene, Tiles::Udim([(1001, a), (1002, b)].into()), uv, Wrap::Clamp);
            scene.multiply(texel, 0.4)
        },
        |scene, at| scene.math(Math::Power, [4.0.into(), at]),
        |scene, at| scene.math(Math::Clamp, [(-2.0).into(), at, 2.0.into()]),
        |scene, at| scene.node(Texture::Math(Math::Max, [at, at, 0.0.into()])),
    ];
    for source in sources {
        let mut scene = Scene::default();
        let position = scene.input(Input::Position);
        let value = source(&mut scene, position);
        let first = scene.component(value, 0);
        let height = scene.multiply(first, 0.3);
        displace(&mut scene, height, Along::Normal);
        check_on_sphere(&scene, 1.0, 5e-3);
    }
}

#[test]
fn a_ramp_of_ptex_texels_has_its_normal() {
    let mut scene = Scene::default();
    let height = ptex(&mut scene, |face, x| (face * x) as f32 / 32.0);
    displace(&mut scene, height, Along::Normal);
    let normal = Hit::new(flat(0.4, 0.6), [Vec3::ZERO; 2]).shade(&compile(&scene))[0];
    assert!(normal.distance(DVec3::new(-0.5, 0.0, 1.0).normalize()) < 1e-3, "{normal}");
}

#[test]
fn a_facet_that_spans_a_jump_keeps_its_own_normal() {
    let mut scene = Scene::default();
    let height = wave(&mut scene, DVec3::X, 100.0);
    displace(&mut scene, height, Along::Normal);
    let hit = Hit::new(flat(0.0, 0.0), [Vec3::ZERO; 2]);
    assert_eq!(hit.shade(&compile(&scene))[0], DVec3::Z);
}

#[test]
fn reliefs_lie_on_the_detail_and_patterns_on_the_rest_position() {
    let mut scene = Scene::default();
    let [position, normal] = [Input::ObjectPosition, Input::Normal].map(|it| scene.input(it));
    let ramp = scene.dot(position, Vec3::X);
    let hit = Hit::new(flat(0.25, 0.5), [Vec3::ZERO; 2]);
    let tilted = DVec3::new(-1.0, 0.0, 1.0).normalize();
    let sideways = Relief::NormalMap(Vec3::new(0.5, 1.0, 1.0).into());
    for (surface, expected) in [
        (Surface::diffuse(position), [tilted, DVec3::new(0.25, 0.5, 0.0)]),
        (
            Surface::Relief(sideways, Surface::diffuse(normal).into()),
            [(tilted + DVec3::Y).normalize(), tilted],
        ),
    ] {
        displace(&mut scene, ramp, Along::Normal);
        scene.materials.last_mut().unwrap().surface = surface;
        for (got, expected) in hit.shade(&compile(&scene)).into_iter().zip(expected) {
            assert!(got.distance(expected) < 1e-6, "{got} is not {expected}");
        }
    }
    scene.materials.pop();
    assert_eq!(Hit { is_diced: false, ..hit }.shade(&compile(&scene))[1], DVec3::splat(9.0));
}

#[test]
fn long_graphs_keep_their_detail_and_crowded_ones_say_that_they_lose_it() {
    let mut scene = Scene::default();
    let mut height = Value::from(0.0);
    for _ in 0..300 {
        let term = wave(&mut scene, DVec3::X, 1.0 / 300.0);
        height = scene.add(height, term);
    }
    displace(&mut scene, height, Along::Normal);
    let hit = Hit::new(flat(0.0, 0.0), [Vec3::ZERO; 2]);
    assert!(hit.shade(&compile(&scene))[0].distance(DVec3::new(-1.0, 0.0, 1.0).normalize()) < 1e-4);

    for index in 0..given::MAX_VARYINGS - 4 {
        let mask = primvar(&mut scene, &format!("mask{index}"), 1.0);
        height = scene.multiply(height, mask);
    }
    displace(&mut scene, height, Along::Normal);
    let notes = Diagnostics::default();
    let materials = Materials::compile(&scene, &load(&scene), &notes, DVec3::ZERO).unwrap();
    assert_eq!(hit.shade(&materials)[0], DVec3::Z);
    assert!(matches!(&notes.take()[..], [note] if note.message.contains("detail")));
}
