//! Geometry that is broken, empty or very large.

use glam::{DAffine3, DVec3};
use sheaf_geometry::World;
use sheaf_scene::{Diagnostics, Mesh, Object, Quadric, Result, Scene, Shape, limits};

use crate::scenes::{self, add_mesh, instance, shift, solid, square};
use crate::{AT_ORIGIN, enumerate, facet, place, ray, trace, widen, world};

/// The world, and what was said about it.
fn with_notes(scene: &Scene) -> (World, Vec<String>) {
    let diagnostics = Diagnostics::default();
    let world = place(scene, &AT_ORIGIN, &diagnostics).unwrap();
    (world, diagnostics.take().iter().map(ToString::to_string).collect())
}

fn distances(world: &World) -> Vec<f32> {
    trace(world, &scenes::rays()).iter().map(|hit| hit.at.t).collect()
}

#[test]
fn broken_and_collapsed_faces_are_left_out() {
    let (clean, mut broken) = (scenes::ball(8), scenes::ball(8));
    let first = broken.positions.len() as u32;
    broken.positions.extend([[f32::NAN, 0.0, 0.0], [0.0, f32::INFINITY, 0.0], [0.0, 0.0, 1e30]]);
    broken.positions.extend([[2.0; 3], [3.0; 3], [4.0; 3]]);
    let faces = [[20, 30, first], [first + 1, 20, 30], [20, first + 2, 30], [20, 20, 30], [20; 3]];
    broken.triangles.splice(10..10, faces);
    broken.triangles.push([first + 3, first + 4, first + 5]);

    let clean = world(&scenes::of_mesh(clean, DAffine3::IDENTITY));
    let (broken, notes) = with_notes(&scenes::of_mesh(broken, DAffine3::IDENTITY));
    assert_eq!(broken.size().triangles, clean.size().triangles);
    assert_eq!(distances(&broken), distances(&clean));
    assert!(matches!(&notes[..], [note] if note.contains("mesh.ply: 3 triangles")), "{notes:?}");
}

#[test]
fn broken_normals_and_coordinates_give_a_sound_shading_point() {
    let mesh =
        Mesh { normals: vec![[f32::NAN; 3]; 4], uvs: vec![[f32::INFINITY; 2]; 4], ..square(1) };
    let (world, notes) = with_notes(&scenes::of_mesh(mesh, DAffine3::IDENTITY));
    let point = facet(&world, &trace(&world, &[ray([0.3, 0.1, 1.0], [0.0, 0.0, -1.0])])[0]).point();
    assert_eq!(widen(point.normal), DVec3::Z);
    assert!(widen(point.dpdu).cross(widen(point.dpdv)).length().is_normal());
    assert_eq!(notes.len(), 1);
}

#[test]
fn objects_with_singular_transforms_are_absent() {
    let clean = scenes::of_mesh(scenes::ball(8), shift(0.1, 0.0, 0.0));
    let scales =
        [[0.0; 3], [1.0, 0.0, 1.0], [1e-30; 3], [f64::NAN; 3], [f64::INFINITY; 3], [1e30; 3]];
    let singular = scales.map(|scale| DAffine3::from_scale(scale.into()));
    for transform in singular.into_iter().chain([shift(f64::NAN, 0.0, 0.0), shift(1e30, 0.0, 0.0)])
    {
        for nested in [false, true] {
            let mut scene = clean.clone();
            scene
                .objects
                .insert(0, Object { name: "ghost".into(), transform, ..clean.objects[0].clone() });
            if nested {
                let members = std::mem::take(&mut scene.objects);
                scene.objects = vec![instance(&mut scene, DAffine3::IDENTITY, members)];
            }
            let (repaired, notes) = with_notes(&scene);
            assert_eq!(repaired.instances(), 1, "{transform}, nested {nested}: {notes:?}");
            assert_eq!(distances(&repaired), distances(&world(&clean)), "{transform}");
            assert!(matches!(&notes[..], [note] if note.starts_with("ghost")), "{notes:?}");
        }
    }
}

#[test]
fn nothing_is_hit_in_an_empty_world() {
    let mut hollow = scenes::empty();
    let shapes = [
        add_mesh(&mut hollow, Mesh::default()),
        hollow.add_shape(Shape::Quadric(Quadric::sphere(0.0))),
    ];
    let members = shapes.map(|shape| solid(DAffine3::IDENTITY, shape)).to_vec();
    let groups =
        [members, Vec::new()].map(|members| instance(&mut hollow, DAffine3::IDENTITY, members));
    hollow.objects = groups.to_vec();
    for (scene, remarks) in [(Scene::default(), 0), (hollow, 2)] {
        let (world, notes) = with_notes(&scene);
        assert_eq!((world.instances(), world.size().triangles, notes.len()), (0, 0, remarks));
        assert!(trace(&world, &scenes::rays()).iter().all(|hit| hit.missed()));
        assert!(trace(&world, &[]).is_empty());
    }
}

#[test]
fn rays_that_are_not_numbers_end_and_leave_their_packet_alone() {
    let (world, clean) = (world(&scenes::overlapping_sets()), scenes::rays());
    let mut rays = clean.clone();
    for (at, ray) in rays.iter_mut().enumerate().step_by(37) {
        match at % 3 {
            0 => ray.origin.x = f32::NAN,
            1 => ray.direction.y = f32::NAN,
            _ => ray.direction = sheaf_math::Vec3::all(0.0),
        }
    }
    for (at, (hit, clean)) in trace(&world, &rays).iter().zip(trace(&world, &clean)).enumerate() {
        assert_eq!(hit.at.t, if at % 37 == 0 { f32::INFINITY } else { clean.at.t });
    }
}

/// A square in `levels` groups, each of which holds the last at every one of `places(level)`.
fn tower(levels: usize, places: impl Fn(usize) -> Vec<DAffine3>) -> Result<World> {
    let mut scene = scenes::of_mesh(square(1), DAffine3::IDENTITY);
    for level in 0..levels {
        let inner = scene.objects[0].clone();
        let members =
            places(level).into_iter().map(|transform| Object { transform, ..inner.clone() });
        scene.objects = vec![instance(&mut scene, DAffine3::IDENTITY, members.collect())];
    }
    place(&scene, &AT_ORIGIN, &Diagnostics::default())
}

#[test]
fn instances_nest_to_the_limit_and_no_further() {
    let pair = |_| vec![shift(0.0, 0.0, 1.0), shift(100.0, 0.0, 0.0)];
    let world = tower(limits::INSTANCE_DEPTH, pair).unwrap();
    let hits = &enumerate(&world, &[ray([0.3, 0.1, 20.0], [0.0, 0.0, -1.0])])[0];
    assert_eq!(hits.len(), 1);
    assert_eq!(facet(&world, &hits[0]).point().position.z, limits::INSTANCE_DEPTH as f32);

    let error = tower(limits::INSTANCE_DEPTH + 1, pair).err().unwrap().to_string();
    assert!(error.contains(&format!("limit of {} levels", limits::INSTANCE_DEPTH)), "{error}");
}

#[test]
fn billions_of_instances_are_numbered_and_more_are_refused() {
    // Two levels run along x, and two along y.
    let rows = |count: u32| {
        move |level: usize| {
            let step = [DVec3::X, 256.0 * DVec3::X, DVec3::Y, 256.0 * DVec3::Y][level] * 4.0;
            (0..count).map(|at| DAffine3::from_translation(step * f64::from(at))).collect()
        }
    };
    let world = tower(4, rows(255)).unwrap();
    assert_eq!(world.instances(), 255u64.pow(4));
    let last = 4.0 * 257.0 * 254.0;
    let hit = trace(&world, &[ray([last + 0.5, last + 0.25, 1.0], [0.0, 0.0, -1.0])])[0];
    assert_eq!(hit.at.instance, 255u32.pow(4) - 1);
    assert_eq!(
        widen(facet(&world, &hit).point().position),
        DVec3::new(last + 0.5, last + 0.25, 0.0)
    );

    let error = tower(4, rows(256)).err().unwrap().to_string();
    assert!(error.contains(&format!("limit of {} instances", limits::INSTANCES)), "{error}");
}

#[test]
fn a_triangle_takes_under_30_bytes() {
    let size = world(&scenes::of_mesh(scenes::ball(225), DAffine3::IDENTITY)).size();
    assert!(size.triangles > 100_000);
    let each = size.bytes as f64 / size.triangles as f64;
    assert!(each < 30.0, "{each} bytes");
}
