//! Tracing, through the crate's public interface.
//!
//! Invariant: every ray of every test is traced at every width, with cones and without.

mod brute_force;
mod hits;
mod input;
mod motion;
mod paging;
mod precision;
mod scenes;
mod strands;
mod tiles;

use bytemuck::Zeroable;
use glam::DVec3;
use sheaf_geometry::{Counters, Library, Placing, Tracer, Workshop, World};
use sheaf_kernel::ray::{CAMERA, Hit, NONE, Ray, SHADOW};
use sheaf_kernel::surface::Facet;
use sheaf_math::{Isa, Real, Task, Vec3};
use sheaf_scene::{Diagnostics, Dressing, Result, Scene};
use sheaf_store::Store;

const AT_ORIGIN: Placing =
    Placing { anchor: DVec3::ZERO, eye: DVec3::ZERO, room: 1 << 32, samples: u64::MAX };

/// The world before any ray has reached it, with a cache of its own.
fn outlined(
    scene: &Scene,
    dressings: &[Dressing],
    placing: &Placing,
    diagnostics: &Diagnostics,
) -> Result<World> {
    let mut settings = scene.settings.clone();
    settings.cache.size = Some(0);
    let store = &Store::new(&settings, diagnostics)?;
    let workshop = Workshop { store, dressings, camera: scene.camera.as_ref() };
    World::build(Library::build(scene, workshop, diagnostics)?, scene, placing, diagnostics)
}

fn expanded(mut world: World) -> Result<World> {
    world.expand_each(&Vec::from_iter(0..world.parts()[0] as u32))?;
    world.tighten(AT_ORIGIN.samples).map(|()| world)
}

fn place(scene: &Scene, placing: &Placing, diagnostics: &Diagnostics) -> Result<World> {
    expanded(outlined(scene, &[], placing, diagnostics)?)
}

fn world(scene: &Scene) -> World {
    place(scene, &AT_ORIGIN, &Diagnostics::default()).unwrap()
}

fn narrow(vector: DVec3) -> Vec3 {
    vector.as_vec3().to_array().into()
}

fn widen(vector: Vec3) -> DVec3 {
    vector.to_array().map(f64::from).into()
}

fn ray(origin: impl Into<DVec3>, direction: impl Into<DVec3>) -> Ray {
    Ray::new(narrow(origin.into()), narrow(direction.into()), CAMERA)
}

struct Trace<'a> {
    world: &'a World,
    rays: &'a [Ray],
    cones: bool,
}

impl Task for Trace<'_> {
    type Output = (Vec<Hit>, Counters);

    #[inline(always)]
    fn run<F: Real>(self) -> Self::Output {
        let (mut tracer, mut hits) = (Tracer::default(), vec![Hit::zeroed(); self.rays.len()]);
        tracer.trace::<F, _>(self.world, self.rays, self.cones, &mut hits);
        (hits, tracer.counters)
    }
}

/// The bits of all that a hit promises. Which surface blocks a shadow ray is not among them, nor
/// where its leaf lies, nor anything about a ray that has to wait.
fn promised(ray: &Ray, hit: &Hit) -> [u32; 8] {
    if ray.kind == SHADOW && hit.at.t == 0.0 {
        [0; 8]
    } else if hit.awaits != NONE {
        [NONE; 8]
    } else {
        bytemuck::cast::<_, [u32; 11]>(*hit)[..8].try_into().unwrap()
    }
}

/// The rays' hits, on which all ways of tracing must agree.
fn trace(world: &World, rays: &[Ray]) -> Vec<Hit> {
    let hits = Isa::PORTABLE.run(Trace { world, rays, cones: false }).0;
    for (isa, cones) in Isa::all().flat_map(|isa| [(isa, false), (isa, true)]) {
        let others = isa.run(Trace { world, rays, cones }).0;
        for ((ray, hit), other) in rays.iter().zip(&hits).zip(&others) {
            let way = isa.name();
            assert_eq!(promised(ray, hit), promised(ray, other), "{way}, cones {cones}: {ray:?}");
        }
    }
    hits
}

fn order(hit: &Hit) -> (f32, u32, u32) {
    (hit.at.t, hit.at.instance, hit.at.primitive)
}

/// All the hits along each ray, found by resuming it until it misses.
fn enumerate(world: &World, rays: &[Ray]) -> Vec<Vec<Hit>> {
    let mut found = vec![Vec::<Hit>::new(); rays.len()];
    let mut pending: Vec<(usize, Ray)> = rays.iter().copied().enumerate().collect();
    while !pending.is_empty() {
        let hits = trace(world, &pending.iter().map(|&(_, ray)| ray).collect::<Vec<_>>());
        for ((number, ray), hit) in std::mem::take(&mut pending).into_iter().zip(hits) {
            if !hit.missed() {
                assert!(found[number].last().is_none_or(|last| order(last) < order(&hit)));
                found[number].push(hit);
                pending.push((number, Ray { after: hit.at, ..ray }));
            }
        }
    }
    found
}

fn facet(world: &World, hit: &Hit) -> Facet {
    let mut facet = Facet::zeroed();
    world.view().fetch(hit, None, &mut facet);
    facet
}
