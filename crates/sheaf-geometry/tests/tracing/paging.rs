//! Rays that wait for parts and pages get the hits that they would have had at once.

use glam::DAffine3;
use sheaf_geometry::{Awaited, Placing, Tracer, World};
use sheaf_kernel::ray::{CAMERA, Hit, INDIRECT, NONE, Ray, SHADOW};
use sheaf_math::{Isa, Real, Task};
use sheaf_scene::{Diagnostics, Object, Scene};
use sheaf_testkit::Random;

use crate::hits::shadow_rays;
use crate::scenes::{self, CUT_OUT, SOLID, add_mesh, shift, skew, solid};
use crate::{AT_ORIGIN, facet, outlined, promised, ray, trace, widen, world};

/// With no room, nothing is fixed.
pub const PAGED: Placing = Placing { room: 0, ..AT_ORIGIN };

fn unexpanded(scene: &Scene, placing: &Placing) -> World {
    outlined(scene, &[], placing, &Diagnostics::default()).unwrap()
}

/// Traces the rays or, if they have hits, resumes them.
struct Step<'a>(&'a World, &'a [Ray], &'a mut Vec<Hit>);

impl Task for Step<'_> {
    type Output = ();

    #[inline(always)]
    fn run<F: Real>(self) {
        let (Self(world, rays, hits), mut tracer) = (self, Tracer::default());
        if hits.is_empty() {
            hits.resize(rays.len(), Hit::MISS);
            tracer.trace::<F, _>(world, rays, true, hits);
        } else {
            tracer.resume::<F, _>(world, rays, hits);
        }
        hits.iter_mut().for_each(|hit| world.detach(hit));
    }
}

/// The rays' detached hits, found with one page in memory at a time, and at each width in turn.
pub fn trace_patiently(world: &World, rays: &[Ray]) -> Vec<Hit> {
    let (mut hits, widths) = (Vec::new(), Vec::from_iter(Isa::all()));
    for isa in widths.iter().cycle() {
        isa.run(Step(world, rays, &mut hits));
        world.store().clear();
        let mut awaited: Vec<_> = hits.iter().filter(|hit| hit.awaits != NONE).collect();
        awaited.sort_by_key(|hit| hit.awaits);
        let longest = awaited.chunk_by(|a, b| a.awaits == b.awaits).max_by_key(|queue| queue.len());
        match longest.and_then(|queue| Awaited::of(queue[0])) {
            Some(Awaited::Part(part)) => assert!(world.expand(part).unwrap()),
            Some(Awaited::Page(page)) => drop(world.store().pin(page).unwrap()),
            None => break,
        }
    }
    hits
}

/// Checks that `paged` gives the hits of `whole`, and that they lead to the same points.
pub fn assert_alike(paged: &World, whole: &World, rays: &[Ray]) {
    let found = trace_patiently(paged, rays).into_iter().zip(trace(whole, rays));
    for (ray, (mut hit, expected)) in rays.iter().zip(found) {
        assert_eq!(promised(ray, &hit), promised(ray, &expected), "{ray:?}");
        if !hit.missed() && hit.at.t > 0.0 {
            let _pin = (hit.page != NONE).then(|| paged.store().pin(hit.page).unwrap());
            assert!(paged.attach(&mut hit));
            let [own, other] = [facet(paged, &hit), facet(whole, &expected)].map(|it| it.point());
            assert_eq!(widen(own.position), widen(other.position));
            assert_eq!(widen(own.normal), widen(other.normal));
        }
    }
}

#[test]
fn one_page_at_a_time_is_enough() {
    let rays = [scenes::rays(), shadow_rays()].concat();
    for material in [SOLID, CUT_OUT] {
        let (mut scene, random) = (scenes::nested(material), &mut Random::new(13));
        let large = add_mesh(&mut scene, scenes::ball(70));
        scene.objects.extend(
            [skew(random), DAffine3::IDENTITY]
                .map(|at| Object::surface("large", at, large, material)),
        );
        let (mut paged, whole) = (unexpanded(&scene, &PAGED), world(&scene));
        assert_eq!(paged.parts(), [4, 0, 0]);
        assert_alike(&paged, &whole, &rays);
        assert_eq!(paged.parts(), [4, 4, 0]);
        assert!(paged.store().traffic().pages_reached > 6);

        let loose = paged.entry_points();
        paged.tighten(PAGED.samples).unwrap();
        assert!(paged.entry_points() > loose);
        assert_alike(&paged, &whole, &rays);
    }
}

#[test]
fn what_no_ray_reaches_is_never_expanded() {
    let mut scene = scenes::empty();
    for place in [shift(0.0, 0.0, 0.0), shift(0.0, 0.0, -5.0), shift(5.0, 0.0, 0.0)] {
        let shape = add_mesh(&mut scene, scenes::ball(30));
        scene.objects.push(solid(place, shape));
    }
    for placing in [AT_ORIGIN, PAGED] {
        // The second is hidden by the first, and the third is off to the side.
        let world = unexpanded(&scene, &placing);
        let hits = trace_patiently(&world, &[ray([0.1, 0.2, 5.0], [0.0, 0.0, -1.0])]);
        assert_eq!((hits[0].object, world.parts()), (0, [3, 1, 0]));
    }
}

#[test]
fn a_tiny_world_gives_the_hits_that_single_rays_find() {
    let scene = scenes::tiny();
    let (tiny, paged) = (world(&scene), unexpanded(&scene, &PAGED));
    assert!(tiny.is_tiny() && !paged.is_tiny());
    for (kind, t_max) in [(CAMERA, f32::INFINITY), (INDIRECT, 3.0), (SHADOW, 3.0)] {
        let mut rays: Vec<_> =
            scenes::rays().iter().map(|&ray| Ray { kind, t_max, ..ray }).collect();
        for _resumed in 0..4 {
            assert_alike(&paged, &tiny, &rays);
            let hits = trace(&tiny, &rays);
            for (ray, hit) in
                rays.iter_mut().zip(hits).filter(|(_, hit)| !hit.missed() && hit.at.t > 0.0)
            {
                ray.after = hit.at;
            }
        }
    }
}
