//! Diced and displaced surfaces, as rays meet them.

use std::sync::Arc;

use glam::{DAffine3, DVec3, Vec3};
use sheaf_geometry::{Placing, World};
use sheaf_kernel::ray::Ray;
use sheaf_scene::{
    Along, Asset, Cage, Camera, Diagnostics, Displace, Displacement, Dressing, Limits, Polygons,
    Projection, Rate, Rest, Result, Rules, Scheme, Shape,
};
use sheaf_testkit::Random;

use crate::paging::{PAGED, assert_alike};
use crate::scenes::{self, in_cube, shift, solid};
use crate::{AT_ORIGIN, enumerate, expanded, facet, outlined, ray, trace, widen};

/// Waves of this height along the normal.
struct Waves {
    height: f32,
    has_limits: bool,
}

impl Waves {
    fn at(&self, [x, y, z]: [f32; 3]) -> f32 {
        self.height * (5.0 * x + 1.0).sin() * (4.0 * y).cos() * (3.0 * z + 0.5).cos()
    }
}

impl Displace for Waves {
    fn key(&self) -> [u8; 32] {
        [1; 32]
    }

    fn limits(&self) -> Option<Limits> {
        self.has_limits.then_some(Limits::Height([-self.height, self.height]))
    }

    fn primvars(&self) -> &[Arc<str>] {
        &[]
    }

    fn offsets(&self, points: &[Rest], _: &[[f32; 3]]) -> Result<Vec<[f32; 3]>> {
        Ok(points.iter().map(|it| (Vec3::from(it.normal) * self.at(it.position)).into()).collect())
    }
}

const WAVES: Waves = Waves { height: 0.08, has_limits: true };

/// A cube with one face cut into triangles, and one sharp edge.
fn cube(scheme: Scheme) -> Cage {
    let corner = |number: u32| [1, 2, 4].map(|bit| if number & bit == 0 { -1.0 } else { 1.0 });
    let corners =
        vec![0, 2, 3, 1, 4, 5, 7, 6, 0, 1, 5, 4, 2, 6, 7, 3, 0, 4, 6, 2, 1, 3, 7, 1, 7, 5];
    Cage {
        rules: Rules { scheme, ..Rules::default() },
        positions: (0..8).map(corner).collect(),
        faces: Polygons { sizes: vec![4, 4, 4, 4, 4, 3, 3], corners },
        creases: vec![([0, 1], 10.0), ([6, 7], 1.5)],
        ..Cage::default()
    }
}

/// The camera is so near that rates differ many times over.
fn displaced(cage: Cage, rate: Rate, waves: Waves, placing: &Placing) -> World {
    let mut scene = scenes::empty();
    scene.settings.resolution = [128, 128];
    scene.camera = Some(Camera::new(shift(0.3, 0.2, -1.3), Projection::Perspective { fov: 60.0 }));
    scene.materials[0].displacement = Some(Displacement::new(0.0.into(), Along::Normal));
    let shape =
        scene.add_shape(Shape::Subdivision { cage: Asset::ready("cage", cage), rate: Some(rate) });
    scene.objects.push(solid(DAffine3::IDENTITY, shape));
    let dressing = Dressing { displace: Some(Arc::new(waves)), ..Dressing::default() };
    // As in a render, dicing has a pool to itself.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    pool.install(|| expanded(outlined(&scene, &[dressing], placing, &Diagnostics::default())?))
        .unwrap()
}

#[test]
fn no_ray_leaks_through_a_displaced_closed_surface() {
    let random = &mut Random::new(14);
    for (scheme, has_limits) in
        [(Scheme::CatmullClark, true), (Scheme::Loop, true), (Scheme::Bilinear, false)]
    {
        let world =
            displaced(cube(scheme), Rate::Pixels(1.0), Waves { has_limits, ..WAVES }, &AT_ORIGIN);
        assert!(
            world.parts()[0] > 1 && world.size().micro_triangles > 100_000,
            "{:?}",
            world.size()
        );
        let mut rays: Vec<_> =
            (0..4000).map(|_| ray(0.1 * in_cube(random), widen(random.direction()))).collect();
        // A crack would be along an edge, so the next rays aim at those of the triangles that were hit.
        for _ in 0..3 {
            let hits = trace(&world, &rays);
            for (old, hit) in rays.iter_mut().zip(hits) {
                assert!(!hit.missed(), "{scheme:?}: {old:?} leaks");
                let facet = facet(&world, &hit);
                let [a, b] = facet.edges.map(widen);
                let along = f64::from(random.uniform());
                let offset = [a, b, a * along, b * along, a.lerp(b, along)]
                    [(5.0 * random.uniform()) as usize];
                let from = 0.1 * in_cube(random);
                *old = ray(from, widen(facet.corner) + offset - from);
            }
        }
    }
}

fn sheet() -> Cage {
    Cage {
        rules: Rules { scheme: Scheme::Bilinear, ..Rules::default() },
        positions: vec![[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [1.0, 1.0, 0.0], [-1.0, 1.0, 0.0]],
        faces: Polygons { sizes: vec![4], corners: vec![0, 1, 2, 3] },
        ..Cage::default()
    }
}

#[test]
fn a_displaced_sheet_has_the_heights_and_normals_of_its_formula() {
    let (world, random) =
        (displaced(sheet(), Rate::Length(0.005), WAVES, &AT_ORIGIN), &mut Random::new(15));
    let rays: Vec<Ray> =
        (0..2000).map(|_| ray((0.98 * in_cube(random)).with_z(1.0), DVec3::NEG_Z)).collect();
    for (ray, hits) in rays.iter().zip(enumerate(&world, &rays)) {
        let height =
            |x: f32, y: f32| f64::from(WAVES.at([ray.origin.x + x, ray.origin.y + y, 0.0]));
        let slopes =
            [height(0.01, 0.0) - height(-0.01, 0.0), height(0.0, 0.01) - height(0.0, -0.01)];
        let normal = DVec3::new(-slopes[0], -slopes[1], 0.02).normalize();
        assert_eq!(hits.len(), 1);
        let point = facet(&world, &hits[0]).point();
        // A chord strays by an eighth of its length squared times the curvature, which is under 3.
        assert!((f64::from(point.position.z) - height(0.0, 0.0)).abs() < 2e-5, "{ray:?}");
        assert!(widen(point.normal).distance(normal) < 3e-3, "{ray:?}");
    }
}

#[test]
fn a_micro_triangle_takes_under_12_bytes() {
    let size = displaced(sheet(), Rate::Length(0.005), WAVES, &PAGED).size();
    assert_eq!((size.triangles, size.micro_triangles), (2 << 18, 2 << 18));
    let each = size.bytes as f64 / size.triangles as f64;
    assert!(each < 12.0, "{each} bytes");
}

#[test]
fn tiles_can_be_paged() {
    let [paged, whole] = [PAGED, AT_ORIGIN]
        .map(|placing| displaced(cube(Scheme::CatmullClark), Rate::Pixels(3.0), WAVES, &placing));
    assert!(paged.store().traffic().pages > 8 && !whole.can_wait());
    assert_alike(&paged, &whole, &scenes::rays()[..300]);
}
