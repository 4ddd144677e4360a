//! The worst case for a two-level BVH: a thousand kinds of plant, each scattered over the whole of
//! one landscape as its own instance set.

use std::f64::consts::{PI, TAU};

use glam::{DAffine3, DQuat, DVec3};
use sheaf_kernel::ray::{INDIRECT, Ray};
use sheaf_math::hash::{combine, mix, unit_float};
use sheaf_math::{Isa, Vec2, Vec3, warp};
use sheaf_scene::{Asset, Group, Material, Mesh, Object, Scene, Shape, Surface};

use crate::{Result, build, time};

const SETS: u32 = 1000;
const PLANTS_A_SET: u32 = 100;
const LANDSCAPE: DVec3 = DVec3::new(300.0, 300.0, 12.0);
const RAYS: u32 = 1 << 20;

fn random(item: u32, purpose: u32) -> f64 {
    unit_float::<f32>(combine(mix(item), purpose)).into()
}

fn somewhere(item: u32) -> DVec3 {
    DVec3::from([0, 1, 2].map(|axis| random(item, axis))) * LANDSCAPE
}

/// A lumpy ball of 200 triangles.
fn plant(kind: u32) -> Mesh {
    let position = |vertex: u32| {
        let (theta, phi) =
            (f64::from(vertex / 10) * PI / 10.0, f64::from(vertex % 10) * TAU / 10.0);
        let direction = DVec3::new(theta.sin() * phi.cos(), theta.sin() * phi.sin(), theta.cos());
        (direction * (0.5 + 0.3 * random(kind, vertex))).as_vec3().to_array()
    };
    let quad = |a: u32| {
        let b = a - a % 10 + (a + 1) % 10;
        [[a, a + 10, b], [b, a + 10, b + 10]]
    };
    let (positions, triangles) =
        ((0..110).map(position).collect(), (0..100).flat_map(quad).collect());
    Mesh { positions, triangles, ..Mesh::default() }
}

fn placement(kind: u32, number: u32) -> DAffine3 {
    let item = kind * PLANTS_A_SET + number;
    DAffine3::from_rotation_translation(
        DQuat::from_rotation_z(TAU * random(item, 3)),
        somewhere(item),
    )
}

enum Layout {
    Sets,
    OneSet,
    OneMesh,
}

fn landscape(layout: Layout) -> Scene {
    let mut scene = Scene::default();
    let material = scene.add_material(Material::new("grey", Surface::diffuse(0.5)));
    let mut merged = Mesh::default();
    for kind in 0..SETS {
        let mesh = plant(kind);
        let shape = scene.add_shape(Shape::Mesh(Asset::ready("plant", mesh.clone())));
        let transforms = (0..PLANTS_A_SET).map(|number| placement(kind, number));
        let plants =
            transforms.map(|transform| Object::surface("plant", transform, shape, material));
        match layout {
            Layout::Sets => {
                let set = scene.add_group(Group { objects: plants.collect() });
                scene.objects.push(Object::instance("set", DAffine3::IDENTITY, set));
            }
            Layout::OneSet => scene.objects.extend(plants),
            Layout::OneMesh => plants.for_each(|plant| {
                let first = merged.positions.len() as u32;
                let place = |&p| plant.transform.transform_point3(glam::Vec3::from_array(p).into());
                merged
                    .positions
                    .extend(mesh.positions.iter().map(|p| place(p).as_vec3().to_array()));
                merged
                    .triangles
                    .extend(mesh.triangles.iter().map(|t| t.map(|vertex| first + vertex)));
            }),
        }
    }
    if !merged.triangles.is_empty() {
        let shape = scene.add_shape(Shape::Mesh(Asset::ready("all", merged)));
        scene.objects.push(Object::surface("all", DAffine3::IDENTITY, shape, material));
    }
    scene
}

pub fn run() -> Result<()> {
    let ray = |number: u32| {
        let u = Vec2::new(random(!number, 4) as f32, random(!number, 5) as f32);
        Ray::new(Vec3::from(somewhere(!number).as_vec3().to_array()), warp::cap(u, 2.0), INDIRECT)
    };
    let rays: Vec<Ray> = (0..RAYS).map(ray).collect();
    let mut baseline = None;
    println!(
        "| Layout | {} | Speed | Rays that hit | MiB |\n|---|---|---|---|---|---|",
        crate::COLUMNS
    );
    for (name, layout, entry_points, share) in [
        ("1,000 overlapping sets", Layout::Sets, true, 1),
        ("merged into one set", Layout::OneSet, true, 1),
        ("merged into one mesh", Layout::OneMesh, true, 1),
        ("1,000 sets, no entry points", Layout::Sets, false, 64),
    ] {
        let mut scene = landscape(layout);
        scene.settings.debug.entry_points = Some(entry_points);
        let world = build(&scene)?;
        let timing = time(Isa::best(), &world, &rays[..rays.len() / share]);
        let ratio =
            timing.million_rays_a_second / *baseline.get_or_insert(timing.million_rays_a_second);
        let hit = timing.hits.iter().filter(|hit| !hit.missed()).count() as f64
            / timing.hits.len() as f64;
        let megabytes = world.size().bytes >> 20;
        println!("| {name} | {timing} | {ratio:.3} | {:.1}% | {megabytes} |", 100.0 * hit);
    }
    Ok(())
}
