//! Which hit a ray gets: ties, its reach, shadows and visibility.

use glam::DAffine3;

use sheaf_kernel::ray::{CAMERA, Hit, INDIRECT, Ray, SHADOW};
use sheaf_scene::{Emission, Object, Rgb, Scene, Visibility};

use crate::scenes::{self, CUT_OUT, SOLID, add_mesh, instance, shift, solid, square};
use crate::{enumerate, facet, ray, trace, widen, world};

fn downwards() -> Ray {
    ray([0.31, 0.17, 10.0], [0.0, 0.0, -1.0])
}

fn instances(hits: &[Hit]) -> Vec<u32> {
    hits.iter().map(|hit| hit.at.instance).collect()
}

#[test]
fn of_coincident_surfaces_the_lowest_instance_comes_first() {
    let mut scene = scenes::empty();
    // They differ in size and fineness, so the BVH meets them in no particular order.
    let shapes = [1, 24, 7].map(|side| add_mesh(&mut scene, square(side)));
    for number in 0..40 {
        let size = f64::from(1 + number * 7 % 11);
        let scale = DAffine3::from_scale([size, size, 1.0].into());
        let surface = solid(scale, shapes[number as usize % 3]);
        let nested = instance(&mut scene, DAffine3::IDENTITY, vec![surface.clone()]);
        scene.objects.push(if number % 2 == 0 { nested } else { surface });
    }
    let hits = &enumerate(&world(&scene), &[downwards()])[0];
    assert_eq!(instances(hits), (0..40).collect::<Vec<_>>());
    assert!(hits.iter().all(|hit| hit.at.t == 10.0));
}

#[test]
fn thousands_of_identical_triangles_are_each_hit_once() {
    let mut mesh = square(1);
    mesh.triangles = vec![mesh.triangles[0]; 2000];
    let world = world(&scenes::of_mesh(mesh, DAffine3::IDENTITY));
    let hits = &enumerate(&world, &[downwards()])[0];
    assert_eq!(hits.len(), 2000);
    assert!(hits.iter().all(|hit| hit.at.t == 10.0));
}

#[test]
fn both_ends_of_a_ray_are_open() {
    let world = world(&scenes::of_mesh(square(4), DAffine3::IDENTITY));
    let reaching = |t_max| Ray { t_max, ..downwards() };
    let from = |z| ray([0.31, 0.17, z], [0.0, 0.0, -1.0]);
    let rays = [reaching(10f32.next_up()), reaching(10.0), reaching(0.0), from(1e-20), from(0.0)];
    let missed: Vec<_> = trace(&world, &rays).iter().map(|hit| hit.missed()).collect();
    assert_eq!(missed, [false, true, true, false, true]);
}

pub fn shadow_rays() -> Vec<Ray> {
    scenes::rays().into_iter().map(|ray| Ray { kind: SHADOW, t_max: 2.0, ..ray }).collect()
}

#[test]
fn a_shadow_ray_is_blocked_exactly_when_something_opaque_is_in_reach() {
    let (world, rays) = (world(&scenes::nested(SOLID)), shadow_rays());
    let nearest = trace(&world, &scenes::rays());
    let mut blocked = 0;
    for (shadow, nearest) in trace(&world, &rays).iter().zip(nearest) {
        assert_eq!(shadow.at.t == 0.0, nearest.at.t < 2.0);
        assert_eq!(shadow.missed(), nearest.at.t >= 2.0);
        blocked += usize::from(shadow.at.t == 0.0);
    }
    assert!(blocked > 50 && blocked < rays.len() - 50, "{blocked}");
}

#[test]
fn a_shadow_ray_meets_cut_outs_in_order() {
    let (world, shadows) = (world(&scenes::nested(CUT_OUT)), shadow_rays());
    let others: Vec<_> = shadows.iter().map(|&ray| Ray { kind: INDIRECT, ..ray }).collect();
    let [shadows, others] = [shadows, others].map(|rays| enumerate(&world, &rays).concat());
    assert!(shadows.len() > 100);
    assert_eq!(shadows, others);
}

#[test]
fn a_ray_sees_what_every_object_on_the_path_shows_to_its_kind() {
    let kinds = [CAMERA, INDIRECT, SHADOW];
    let shown = |mask: u32, object| {
        let [camera, indirect, shadow] = kinds.map(|kind| mask & kind != 0);
        Object { visibility: Visibility { camera, indirect, shadow }, ..object }
    };
    let (mut scene, mut masks) = (scenes::empty(), Vec::new());
    for outer in 0..8 {
        // One mesh in the world's own space, then one behind each pair of masks.
        let shape = add_mesh(&mut scene, square(6));
        let sheet = |transform| Object::surface("sheet", transform, shape, CUT_OUT);
        scene.objects.push(shown(outer, sheet(DAffine3::IDENTITY)));
        masks.push(outer);
        for inner in 0..8 {
            let members = vec![shown(inner, sheet(shift(0.0, 0.0, inner.into())))];
            let group = instance(&mut scene, shift(0.1, 0.0, 0.1), members);
            scene.objects.push(shown(outer, group));
            masks.push(outer & inner);
        }
    }
    let rays = kinds.map(|kind| Ray { kind, ..downwards() });
    for (kind, hits) in kinds.into_iter().zip(enumerate(&world(&scene), &rays)) {
        let mut seen = instances(&hits);
        seen.sort_unstable();
        let expected = (0..).zip(&masks).filter(|&(_, mask)| mask & kind != 0).map(|(at, _)| at);
        assert_eq!(seen, expected.collect::<Vec<_>>());
    }
}

#[test]
fn a_hit_on_an_emitter_names_its_place_in_the_list() {
    let mut scene: Scene = scenes::nested(SOLID);
    let emission = Emission::new(Rgb::ONE, 1.0, false);
    scene.materials[SOLID.0 as usize].emission = Some(emission);
    // A surface that does not emit shifts the instances' numbers but not the lights'.
    scene.objects.insert(0, scene.objects[2].clone());
    if let sheaf_scene::Content::Surface { material, .. } = &mut scene.objects[0].content {
        *material = CUT_OUT;
    }
    let (world, mut emitters) = (world(&scene), Vec::new());
    world.emitters(|emitting| emitters.push(emitting));
    let hits = enumerate(&world, &scenes::rays()).concat();
    let facets = hits.iter().map(|hit| facet(&world, hit));
    let lit: Vec<_> = facets.filter(|facet| facet.material == SOLID.0).collect();
    assert!(lit.len() > 1000 && lit.len() < hits.len());
    for facet in lit {
        let listed = &emitters[facet.light as usize];
        let middle = crate::facet(&world, &listed.hit);
        assert_eq!((middle.light, middle.instance), (facet.light, facet.instance));
        if listed.quadric.is_none() {
            assert_eq!(middle.edges.map(widen), facet.edges.map(widen));
        }
    }
}
