//! Shapes, scenes and rays that several tests use.

use std::f64::consts::{PI, TAU};

use glam::{DAffine3, DMat3, DVec3};
use sheaf_kernel::ray::Ray;
use sheaf_scene::{
    Asset, Group, Material, MaterialId, Mesh, Object, Quadric, Scene, Shape, ShapeId, Surface,
};
use sheaf_testkit::Random;

use crate::{ray, widen};

pub const SOLID: MaterialId = MaterialId(0);
pub const CUT_OUT: MaterialId = MaterialId(1);

/// A scene with nothing but the two materials.
pub fn empty() -> Scene {
    let solid = Material::new("solid", Surface::diffuse(0.5));
    let cut_out = Material { opacity: 0.5.into(), ..solid.clone() };
    Scene { materials: vec![solid, cut_out], ..Scene::default() }
}

pub fn add_mesh(scene: &mut Scene, mesh: Mesh) -> ShapeId {
    scene.add_shape(Shape::Mesh(Asset::ready("mesh.ply", mesh)))
}

pub fn solid(transform: DAffine3, shape: ShapeId) -> Object {
    Object::surface("solid", transform, shape, SOLID)
}

pub fn instance(scene: &mut Scene, transform: DAffine3, objects: Vec<Object>) -> Object {
    Object::instance("instance", transform, scene.add_group(Group { objects }))
}

pub fn of_mesh(mesh: Mesh, transform: DAffine3) -> Scene {
    let mut scene = empty();
    let shape = add_mesh(&mut scene, mesh);
    Scene { objects: vec![solid(transform, shape)], ..scene }
}

pub fn shift(x: f64, y: f64, z: f64) -> DAffine3 {
    DAffine3::from_translation(DVec3::new(x, y, z))
}

/// A point with each coordinate between -1 and 1.
pub fn in_cube(random: &mut Random) -> DVec3 {
    DVec3::from([(); 3].map(|()| f64::from(random.uniform()))) * 2.0 - 1.0
}

/// Stretches unevenly, turns, shears and moves; half of the time it mirrors too.
pub fn skew(random: &mut Random) -> DAffine3 {
    let turn = |random: &mut Random| {
        DMat3::from_axis_angle(widen(random.direction()).normalize(), TAU * in_cube(random).x)
    };
    let mirror = DVec3::new(in_cube(random).x.signum(), 1.0, 1.0);
    let stretch = DMat3::from_diagonal((0.7 * in_cube(random)).exp() * mirror);
    DAffine3::from_mat3_translation(turn(random) * stretch * turn(random), in_cube(random))
}

/// Triangles that share nothing, of many sizes.
pub fn soup(count: u32, random: &mut Random) -> Mesh {
    let mut mesh = Mesh::default();
    for first in (0..count).map(|triangle| 3 * triangle) {
        let (centre, size) = (in_cube(random), 0.15 * (1.5 * in_cube(random).x).exp());
        let corners = [(); 3].map(|()| (centre + size * in_cube(random)).as_vec3().to_array());
        mesh.positions.extend(corners);
        mesh.triangles.push([first, first + 1, first + 2]);
    }
    mesh
}

/// A sheet of `side` by `side` cells, through the points that `at` gives for the grid's.
pub fn grid(side: u32, at: impl Fn(u32, u32) -> DVec3) -> Mesh {
    let mut mesh = Mesh::default();
    for (x, y) in (0..=side).flat_map(|y| (0..=side).map(move |x| (x, y))) {
        mesh.positions.push(at(x, y).as_vec3().to_array());
        if x < side && y < side {
            let (low, high) = (y * (side + 1) + x, (y + 1) * (side + 1) + x);
            mesh.triangles.extend([[low, low + 1, high + 1], [low, high + 1, high]]);
        }
    }
    mesh
}

/// The square from -1 to 1 in x and y, facing +Z.
pub fn square(side: u32) -> Mesh {
    let along = |step| 2.0 * f64::from(step) / f64::from(side) - 1.0;
    grid(side, |x, y| DVec3::new(along(x), along(y), 0.0))
}

/// A closed, gently dented sphere of about unit radius.
pub fn ball(side: u32) -> Mesh {
    grid(side, |x, y| {
        let around = TAU * f64::from(x % side) / f64::from(side);
        let (sin, cos) = (PI * f64::from(y) / f64::from(side)).sin_cos();
        let sin = if y == side { 0.0 } else { sin };
        let point = DVec3::new(sin * around.cos(), sin * around.sin(), -cos);
        point * (1.0 + 0.05 * (5.0 * point.x).sin() * (4.0 * point.z).cos())
    })
}

pub const QUADRICS: [Quadric; 4] = [
    Quadric::Sphere { radius: 0.7, z_min: -0.7, z_max: 0.7, sweep: std::f32::consts::TAU },
    Quadric::Sphere { radius: 1.0, z_min: -0.4, z_max: 0.8, sweep: 4.0 },
    Quadric::Cylinder { radius: 0.5, z_min: -1.0, z_max: 0.6, sweep: 5.0 },
    Quadric::Disk { radius: 1.2, inner_radius: 0.3, height: 0.2, sweep: 5.5 },
];

/// Every kind of shape, in groups of unequal sizes that nest three deep and overlap. Two meshes are
/// in the world's own space as well as instanced.
pub fn nested(material: MaterialId) -> Scene {
    let (mut scene, random) = (empty(), &mut Random::new(1));
    let mut shapes = QUADRICS.map(|quadric| scene.add_shape(Shape::Quadric(quadric))).to_vec();
    let meshes = [square(1), soup(150, random), ball(14)];
    shapes.extend(meshes.map(|mesh| add_mesh(&mut scene, mesh)));
    let surface = |shape: usize, to| Object::surface("surface", to, shapes[shape], material);

    let single = instance(&mut scene, skew(random), vec![surface(6, skew(random))]);
    let chain = instance(&mut scene, skew(random), vec![single.clone()]);
    let all = (0..7).map(|shape| surface(shape, skew(random))).collect();
    let all = instance(&mut scene, skew(random), all);
    let mixed =
        vec![surface(2, skew(random)), all.clone(), chain.clone(), surface(5, skew(random))];
    let mixed = instance(&mut scene, skew(random), mixed);
    let again = Object { transform: skew(random), ..mixed.clone() };
    let [ball, soup] = [6, 5].map(|shape| surface(shape, DAffine3::IDENTITY));
    scene.objects = vec![chain, mixed, ball, all, single, soup, again];
    scene
}

/// Few enough leaves to be traced a vector of rays at a time, with solids and cut-outs, some of which coincide or hide from some rays.
pub fn tiny() -> Scene {
    let (mut scene, random) = (empty(), &mut Random::new(8));
    let [ball, soup] = [ball(4), soup(8, random)].map(|mesh| add_mesh(&mut scene, mesh));
    let tube = scene.add_shape(Shape::Quadric(QUADRICS[2]));
    let veil = |shape| Object::surface("veil", DAffine3::IDENTITY, shape, CUT_OUT);
    let inner = instance(&mut scene, skew(random), vec![solid(skew(random), soup), veil(tube)]);
    let outer = instance(&mut scene, skew(random), vec![veil(ball), inner.clone()]);
    scene.objects = vec![veil(ball), inner.clone(), outer, veil(ball), inner];
    scene.objects[0].visibility.indirect = false;
    scene.objects[1].visibility.shadow = false;
    scene
}

/// Instances of two sets of small objects in clumps, all of which spread over the same space.
pub fn overlapping_sets() -> Scene {
    let (mut scene, random) = (empty(), &mut Random::new(2));
    let sets = [ball(4), soup(12, random)].map(|mesh| {
        let shape = add_mesh(&mut scene, mesh);
        let clumps = [(); 10].map(|()| 1.5 * in_cube(random));
        let member = |number: usize| {
            let place = DAffine3::from_translation(clumps[number % 10]);
            solid(place * DAffine3::from_scale(DVec3::splat(0.12)) * skew(random), shape)
        };
        scene.add_group(Group { objects: (0..100).map(member).collect() })
    });
    scene.objects = (0..8).map(|at| Object::instance("set", skew(random), sets[at % 2])).collect();
    scene
}

/// Rays towards the middle of those scenes, from inside and outside, of any length. Half come in
/// bundles that are narrow enough for cones, and the last packet is not full.
pub fn rays() -> Vec<Ray> {
    let (mut rays, random) = (Vec::new(), &mut Random::new(3));
    for packet in 0..24 {
        let (mut from, mut to) = (4.0 * in_cube(random), in_cube(random));
        for _ in 0..32 {
            let mut length = 1.0;
            if packet % 2 == 0 {
                (from, to, length) =
                    (4.0 * in_cube(random), in_cube(random), in_cube(random).x.exp());
            }
            let direction = (to - from).normalize() + 0.08 * in_cube(random);
            rays.push(ray(from + 0.05 * in_cube(random), direction * length));
        }
    }
    rays.truncate(rays.len() - 5);
    rays
}
