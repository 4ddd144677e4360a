//! Scheduling never changes a pixel.

use glam::DAffine3;
use sheaf_math::Isa;
use sheaf_scene::{
    DebugSettings, Diagnostics, Mesh, Motion, Rgb, Scene, Shape, Simd, SubsurfaceMethod,
};

use crate::build::*;
use crate::motion::posed;
use crate::render;
use crate::showcase::plain_showcase;
use crate::varyings::primvar;

#[derive(Clone, Copy, Debug)]
struct Schedule {
    threads: u32,
    batch: u32,
    isa: Isa,
    sort: bool,
    cones: bool,
    entry_points: bool,
    page_faults: bool,
}

impl Schedule {
    const SIMPLEST: Self = Self {
        threads: 1,
        batch: 1024,
        isa: Isa::PORTABLE,
        sort: false,
        cones: false,
        entry_points: false,
        page_faults: false,
    };

    fn applied_to(self, scene: &Scene) -> Scene {
        let simd = match self.isa.width() {
            1 => Simd::Portable,
            8 => Simd::Avx2,
            _ => Simd::Avx512,
        };
        let mut scene = scene.clone();
        (scene.settings.threads, scene.settings.batch) = (Some(self.threads), Some(self.batch));
        scene.settings.debug = DebugSettings {
            sort: Some(self.sort),
            cones: Some(self.cones),
            entry_points: Some(self.entry_points),
            simd: Some(simd),
            page_faults: self.page_faults,
            ..DebugSettings::default()
        };
        scene
    }

    /// Every combination of the switches, at every width, as threads and batch sizes take turns.
    fn all() -> impl Iterator<Item = Self> {
        let cases = Isa::all().flat_map(|isa| (0..16).map(move |switches| (isa, switches)));
        cases.enumerate().map(|(number, (isa, switches))| Self {
            threads: [1, 2, 5][number % 3],
            batch: [1, 7, 300, 1024, 1 << 16][number % 5],
            isa,
            sort: switches & 1 != 0,
            cones: switches & 2 != 0,
            entry_points: switches & 4 != 0,
            page_faults: switches & 8 != 0,
        })
    }
}

#[test]
fn every_schedule_gives_one_digest() {
    let scene = plain_showcase();
    let expected = render(&Schedule::SIMPLEST.applied_to(&scene));
    assert!(expected.mean(1).mean > 0.1);
    assert_eq!(render(&scene).digest, expected.digest);
    let work = expected.statistics.counts;

    for schedule in Schedule::all() {
        let render = render(&schedule.applied_to(&scene));
        assert_eq!(render.digest, expected.digest, "{schedule:?}");

        // Each mechanism ran if, and only if, it was asked for.
        let (statistics, counts) = (&render.statistics, render.statistics.counts);
        assert_eq!(statistics.simd, schedule.isa.name());
        assert_eq!(statistics.threads, schedule.threads as usize);
        assert_eq!(counts.sorted_rays > 0, schedule.sort, "{schedule:?}");
        assert_eq!(counts.sorted_hits > 0, schedule.sort, "{schedule:?}");
        assert!(counts.parked_hits > 0, "texels are read when they are first needed");
        assert_eq!(counts.cone_rays > 0, schedule.cones, "{schedule:?}");
        assert_eq!(counts.parked_rays > 0, schedule.page_faults, "{schedule:?}");
        let opened = statistics.entry_points > expected.statistics.entry_points;
        assert_eq!(opened, schedule.entry_points, "{schedule:?}");
        if schedule.sort || schedule.batch <= 1024 {
            assert_eq!(statistics.batch, schedule.batch as usize);
        }
        // The same paths were followed, however often their rays were traced.
        assert_eq!(
            (counts.camera_samples, counts.shaded_hits),
            (work.camera_samples, work.shaded_hits)
        );
    }
}

#[test]
fn another_seed_changes_nearly_every_pixel() {
    let mut scene = plain_showcase();
    let first = render(&scene);
    scene.settings.seed += 1;
    let second = render(&scene);
    assert_ne!(first.digest, second.digest);
    let same = first.channel(0).zip(second.channel(0)).filter(|(a, b)| a == b).count();
    assert!(same < first.picture.pixels.len() / 20, "{same} pixels are the same");
}

/// The showcase, with motion, priorities and primvars.
pub fn restless_showcase() -> Scene {
    let mut scene = plain_showcase();
    let sway =
        |time: f64| DAffine3::from_rotation_z(0.3 * time) * shift(0.2 * time, 0.0, 0.1 * time);
    let members = scene.groups.iter_mut().flat_map(|group| &mut group.objects);
    for (number, object) in (0..).zip(scene.objects.iter_mut().chain(members)) {
        object.motion =
            Motion::sample(|time| object.transform * sway(time)).filter(|_| number % 2 == 1);
        object.primvars.push(("tone".into(), glam::Vec3::splat(0.2 + 0.1 * (number % 7) as f32)));
    }
    for shape in scene.shapes.iter_mut().step_by(2) {
        if let Shape::Mesh(asset) = shape {
            let still = Mesh::clone(&asset.load(&Diagnostics::default()).unwrap());
            *shape = mesh(posed(still, &[0.0, 0.7, 0.2].map(sway)));
        }
    }
    let tone = primvar(&mut scene, "tone");
    for (number, material) in (0..).zip(&mut scene.materials) {
        material.priority = Some(number % 2);
        if let Some(emission) = &mut material.emission {
            (emission.pattern, emission.controls.specular) = (tone, 0.5);
        } else if material.opacity != 1.0.into() {
            material.opacity = tone;
        }
    }
    scene
}

#[test]
fn nor_does_scheduling_change_what_moves_nests_or_varies() {
    let scene = restless_showcase();
    let expected = render(&Schedule::SIMPLEST.applied_to(&scene)).digest;
    for schedule in Schedule::all().step_by(5) {
        assert_eq!(render(&schedule.applied_to(&scene)).digest, expected, "{schedule:?}");
    }
}

#[test]
fn nor_what_happens_in_media() {
    let mut scene = plain_showcase();
    crate::media::add_weather(&mut scene);
    let expected = render(&Schedule::SIMPLEST.applied_to(&scene));
    assert!(expected.statistics.counts.collisions > expected.statistics.counts.camera_samples / 4);
    for schedule in Schedule::all().step_by(5) {
        assert_eq!(render(&schedule.applied_to(&scene)).digest, expected.digest, "{schedule:?}");
    }
}

#[test]
fn nor_what_goes_under_surfaces_and_through_glass() {
    let mut scene = plain_showcase();
    crate::refraction::add_translucency(&mut scene);
    let expected = render(&Schedule::SIMPLEST.applied_to(&scene));
    let counts = expected.statistics.counts;
    assert!(counts.subsurface_steps > 0 && counts.solver_roots > 0, "{counts:?}");
    for schedule in Schedule::all().step_by(5) {
        assert_eq!(render(&schedule.applied_to(&scene)).digest, expected.digest, "{schedule:?}");
    }
}

#[test]
fn nor_the_shells_that_walks_cross() {
    let mut scene = stage(overhead(3.0, 0.1));
    scene.settings.spp = 4;
    light(&mut scene, DOME);
    let snow =
        crate::subsurface::flesh(SubsurfaceMethod::Snow, Rgb::splat(0.999), Rgb::splat(0.005));
    for place in [shift(0.1, 0.0, 0.0), DAffine3::from_rotation_x(1.0) * shift(-0.1, 0.0, 0.0)] {
        add(&mut scene, mesh(ball(40)), material(snow.clone().into()), place);
    }
    let expected = render(&Schedule::SIMPLEST.applied_to(&scene));
    assert!(expected.statistics.counts.shell_jumps > 1000);
    for schedule in Schedule::all().step_by(5) {
        assert_eq!(render(&schedule.applied_to(&scene)).digest, expected.digest, "{schedule:?}");
    }
}
