//! Choice, orientation, repairs, and the same bits at every width.

use sheaf_math::{Isa, Lanes, Mask, Real, Task};

use super::*;

/// Those of the fixed distribution, for lights that are not cut into parts.
fn probabilities(lights: &Lights) -> Vec<f32> {
    let (view, starts) = (lights.view(), lights.view().choice.starts);
    let of_leaf =
        |leaf: u32| (starts[leaf as usize + 1] - starts[leaf as usize]) as f32 / 2f32.powi(31);
    view.entries.iter().map(|entry| entry.probability * of_leaf(entry.leaf)).collect()
}

/// For a scene that has lights with no power.
fn build_dark(scene: &Scene, emitters: &[Emitter]) -> Lights {
    let diagnostics = Diagnostics::default();
    let lights = Lights::build(scene, &diagnostics, emitters, &SETTING).unwrap();
    assert!(
        diagnostics
            .take()
            .iter()
            .all(|note| note.to_string().contains("lamp: the light has no power"))
    );
    lights
}

#[test]
fn only_lights_with_power_are_chosen_and_none_starves() {
    let ([face, _], [sliver, _]) = (square(1.0), square(0.0));
    let shining =
        |level| Emitter { radiance: glam::Vec3::splat(level), material: 1, ..face.clone() };
    let emitters = [sliver.clone(), shining(1e-30), shining(0.0), face, sliver];
    let lights =
        build_dark(&scene([light(1e12, sun(0.5)), light(0.0, point([0.0; 3]))]), &emitters);
    let want = [0.0, 0.0125, 0.0, 0.2375, 0.0, 0.75, 0.0];
    let mut shares = [0.0; 7];
    for bits in (0..4000).map(|i| i * (u32::MAX / 3999)).chain([u32::MAX]) {
        shares[lights.view().sample(&at(ORIGIN), [bits, 0]).light as usize] += 1.0 / 4001.0;
    }
    for ((want, share), claimed) in want.into_iter().zip(shares).zip(probabilities(&lights)) {
        assert!((share - want).abs() <= f32::min(want, 1e-3), "{shares:?}");
        assert!((claimed - want).abs() <= want * 1e-6);
    }
    let point = lights.view().sample(&at(ORIGIN), [1 << 29, 5]).point;
    assert_eq!(lights.view().emitter_pdf(0, &at(ORIGIN), &point, true).per_steradian, 0.0);
}

#[test]
fn darkness_is_empty() {
    let mut black = scene([light(0.0, sun(1.0))]);
    add_dome(&mut black, DomeLayout::LatLong, DMat3::IDENTITY, [2, 2], |_, _| 0.0);
    for lights in [build(&Scene::default(), &[]), build_dark(&black, &square(0.0))] {
        assert!(lights.view().is_empty() && !lights.view().sample(&at(ORIGIN), [1, 2]).valid);
        assert_eq!(lights.level(), 1.0);
    }
}

#[test]
fn what_rays_cannot_find_is_exclusive() {
    let hidden =
        build(&Scene::default(), &square(1.0).map(|face| Emitter { reachable: false, ..face }));
    let [lamp, sharp] =
        [point([0.0, 0.0, 1.0]), sun(0.0)].map(|kind| build(&scene([light(1.0, kind)]), &[]));
    for (lights, infinite) in [(&hidden, false), (&lamp, false), (&sharp, true)] {
        let sample = sample(lights, ORIGIN, &mut Random::new(1)).unwrap();
        assert_eq!((sample.exclusive, sample.infinite), (true, infinite));
        assert_eq!(lights.view().infinite_count(), 0);
    }
    assert_eq!(lamp.view().sample(&at(ORIGIN), [1, 2]).point.position, UP);
    assert!(!lamp.view().sample(&at(UP), [1, 2]).valid);
}

#[test]
fn level_follows_typical_light_and_makes_room_for_the_brightest() {
    let level = |kind| build(&scene([light(8.0, kind)]), &[]).level();
    assert_eq!(level(point([0.0; 3])), 2.0);
    assert_eq!(level(LightKind::Dome { image: None }), 8.0 * std::f64::consts::PI);
    let radiance = 8.0 / (std::f64::consts::PI * 0.25_f64.to_radians().sin().powi(2));
    assert!((level(sun(0.5)) * 1024.0 / radiance - 1.0).abs() < 1e-5);
    assert_eq!(level(sun(0.01)), 8.0 * 1024.0);
}

#[test]
fn domes_face_as_documented() {
    // Where directions land, in texels of a 9 by 9 image.
    let lat_long = [
        ([0.0, 0.0, -1.0], [4.0, 4.0]),
        ([1.0, 0.0, 0.0], [6.25, 4.0]),
        ([-1.0, 0.0, 0.0], [1.75, 4.0]),
        ([0.0, 1.0, -1.0], [4.0, 1.75]),
        ([0.0, -1.0, -0.01], [4.0, 8.0]),
        // The seam blends the last column with the first.
        ([0.0, 0.0, 1.0], [4.0, 4.0]),
    ];
    let equal_area = [
        ([0.0, 0.0, 1.0], [4.0, 4.0]),
        ([1.0, 0.0, 0.0], [8.0, 4.0]),
        ([0.0, 1.0, 0.0], [4.0, 8.0]),
        ([-1.0, 0.0, 1.0], [2.0, 4.0]),
        ([0.01, -0.01, -1.0], [8.0, 0.0]),
    ];
    let turned = DMat3::from_rotation_y(1.0) * DMat3::from_diagonal(DVec3::new(1.0, 1.0, -1.0));
    for (layout, cases) in
        [(DomeLayout::LatLong, &lat_long[..]), (DomeLayout::EqualArea, &equal_area)]
    {
        for orientation in [DMat3::IDENTITY, turned] {
            let mut scene = Scene::default();
            add_dome(&mut scene, layout, orientation, [9, 9], |x, _| x as f32);
            add_dome(&mut scene, layout, orientation, [9, 9], |_, y| y as f32);
            let lights = build(&scene, &[]);
            for &(local, want) in cases {
                let direction = narrow(orientation * DVec3::from(local).normalize());
                let got = [0, 1].map(|which| {
                    lights.view().infinite(which, (&at(ORIGIN), direction), true).radiance.r
                });
                assert!(
                    (Vec2::from(got) - Vec2::from(want)).abs().sum() < 1e-4,
                    "{local:?}: {got:?}"
                );
            }
        }
    }
}

#[test]
fn bad_values_are_repaired_or_refused_by_name() {
    let mut bad =
        scene([Light { colour: glam::Vec3::new(-0.1, 0.0, 2.0), ..light(0.0, sun(1e-9)) }]);
    add_dome(&mut bad, DomeLayout::EqualArea, DMat3::IDENTITY, [1, 1], |_, _| -1.0);
    let emitters = square(1.0).map(|face| Emitter { radiance: glam::Vec3::INFINITY, ..face });
    let diagnostics = Diagnostics::default();
    let lights = Lights::build(&bad, &diagnostics, &emitters, &SETTING).unwrap();
    let places: Vec<_> = diagnostics.take().into_iter().map(|note| note.place).collect();
    assert_eq!(places, ["an emitting surface", "lamp", "lamp", "sky.exr"]);
    assert_eq!(probabilities(&lights), [0.0, 0.0, 1.0, 0.0]);
    assert_eq!(lights.view().sample(&at(ORIGIN), [1, 2]).radiance.to_array(), [0.0, 0.0, 2.0]);
    for kind in [point([1e300; 3]), LightKind::Distant { direction: DVec3::ZERO, angle: 0.0 }] {
        let error = Lights::build(&scene([light(1.0, kind)]), &diagnostics, &[], &SETTING);
        assert!(error.unwrap_err().to_string().starts_with("lamp: "));
    }
}

/// Runs every kernel on each input, and gives the words of the results.
struct Everything<'a>(&'a Lights, &'a [Vec3], &'a [[u32; 2]]);

impl Task for Everything<'_> {
    type Output = Vec<Vec<u32>>;

    #[inline(always)]
    fn run<F: Real>(self) -> Self::Output {
        let (view, mut results) = (self.0.view(), Vec::new());
        for at in (0..self.1.len()).step_by(F::WIDTH) {
            let from = Vec3::<F>::load(&self.1[at..]);
            let from = &Vantage::new(
                from,
                F::zero(),
                sheaf_kernel::light::way::TREE.into(),
                sheaf_kernel::light::facing(from),
            );
            let s = view.sample(from, <[F::Uint; 2]>::load(&self.2[at..]));
            let pdf = view.emitter_pdf(s.light, from, &s.point, s.emitter);
            let which = at as u32 / 16 % view.infinite_count();
            let sheaf_kernel::light::Sky { radiance, pdf: escape, .. } =
                view.infinite(which, (from, s.direction), s.valid);
            let colours = [s.radiance, radiance];
            let (pdfs, numbers) = ([s.pdf, pdf, escape], [s.material, s.light]);
            for lane in 0..F::WIDTH {
                let mut words = Vec::new();
                if s.valid.bits() >> lane & 1 == 1 {
                    words.extend(bytemuck::cast::<_, [u32; 3]>(s.direction.lane(lane)));
                    words.extend(bytemuck::cast::<_, [u32; 6]>(colours.lane(lane)));
                    words.extend(bytemuck::cast::<_, [u32; 3]>(pdfs.lane(lane)));
                    words.extend(bytemuck::cast_slice::<_, u32>(&[s.point.lane(lane)]));
                    words.extend(numbers.lane(lane));
                }
                results.push(words);
            }
        }
        results
    }
}

#[test]
fn every_width_and_thread_count_gives_the_same_bits() {
    let mut all =
        scene([light(1.0, point([0.0, 1.0, 1.0])), light(2.0, sun(0.0)), light(2.0, sun(40.0))]);
    add_dome(&mut all, DomeLayout::LatLong, DMat3::from_rotation_x(1.0), [40, 21], patchy);
    add_dome(&mut all, DomeLayout::EqualArea, DMat3::IDENTITY, [17, 17], patchy);
    let mut emitters = square(2.0).to_vec();
    for shape in [ball(), Quadric::cylinder(1.0, 0.0, 1.0, 4.0), Quadric::disk(1.0, 0.2, 0.0, TAU)]
    {
        emitters.push(Emitter { two_sided: true, ..quadric(shape, placed([1.0; 3], 1.0), false) });
    }
    let [lights, again] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| build(&all, &emitters))
    });
    assert!(lights == again);

    let mut random = Random::new(3);
    let mut points: Vec<_> = (0..4096).map(|_| random.direction()).collect();
    points[5] = Vec3::all(f32::NAN);
    let bits: Vec<_> = (0..4096).map(|_| [bits(&mut random), bits(&mut random)]).collect();
    let want = Isa::PORTABLE.run(Everything(&lights, &points, &bits));
    assert!(want.iter().filter(|words| !words.is_empty()).count() > 3000);
    for isa in Isa::all() {
        assert!(isa.run(Everything(&lights, &points, &bits)) == want, "{}", isa.name());
    }
}
