//! Media that scatter nothing, so that Beer's law is the whole answer.

use glam::{DAffine3, DVec3, Vec3};
use sheaf_scene::{
    Atmosphere, LightKind, Material, Medium, Motion, Rgb, Scene, Surface, Texture, Up,
};

use super::*;
use crate::render;

const TINT: Rgb = Rgb::new(0.1, 0.4, 0.8);

fn ink(extinction: Rgb) -> Medium {
    Medium::new("ink", extinction, 0.0)
}

fn beer(extinction: Rgb, length: f64) -> DVec3 {
    (-extinction.as_dvec3() * length).exp()
}

#[test]
fn light_falls_by_beers_law() {
    for (form, extinction) in
        FORMS.into_iter().flat_map(|form| [(form, Rgb::splat(0.5)), (form, TINT)])
    {
        let mut scene = against_the_sky();
        fill(&mut scene, form, ink(extinction), DAffine3::IDENTITY);
        let (render, left) = (render(&scene), beer(extinction, 2.0));
        render.assert_colour(left, &format!("{form:?}"));
        render.mean(3).assert_is(1.0 - left.element_sum() / 3.0, &format!("the alpha of {form:?}"));
    }
}

#[test]
fn so_do_shadows() {
    for form in FORMS {
        let mut scene = floor();
        light(&mut scene, LightKind::Point { position: DVec3::new(0.0, 0.0, 4.0) });
        let clear = render(&scene).mean(0).mean;
        fill(&mut scene, form, ink(TINT), shift(0.1, 0.0, 2.0));
        render(&scene).assert_colour(clear * beer(TINT, 2.0), &format!("{form:?}"));
    }
}

#[test]
fn a_slab_emits_what_it_does_not_absorb() {
    let emission = Rgb::new(3.0, 2.0, 1.0);
    for (form, extinction) in
        FORMS.into_iter().flat_map(|form| [(form, TINT * 3.0), (form, Rgb::ZERO)])
    {
        let mut scene = stage(overhead(3.0, 1e-3));
        fill(
            &mut scene,
            form,
            Medium { emission: emission.into(), ..ink(extinction) },
            DAffine3::IDENTITY,
        );
        let depth = if extinction == Rgb::ZERO {
            DVec3::splat(2.0)
        } else {
            (1.0 - beer(extinction, 2.0)) / extinction.as_dvec3()
        };
        render(&scene)
            .assert_colour(emission.as_dvec3() * depth, &format!("{form:?} of {extinction}"));
    }
}

#[test]
fn a_grid_of_its_own_emits_where_there_is_no_density() {
    let mut scene = stage(overhead(3.0, 1e-3));
    let emission = scene.node(Texture::Primvar {
        name: "flame".into(),
        is_direction: false,
        fallback: 0.0.into(),
    });
    let flame = grid("flame", 1, 4, |at| Vec3::splat(at.z + 2.0));
    let grids = vec![density(|at| f32::from(at.x > 0.5)), flame];
    place(
        &mut scene,
        grids,
        Medium { emission, emits_by_density: false, ..ink(TINT) },
        DAffine3::IDENTITY,
    );
    render(&scene).assert_grey(4.0, "the integral of the flame");
}

#[test]
fn voxels_are_linear_between_their_centres_under_any_affine_transform() {
    let mut scene = against_the_sky();
    let mut sheared = stretch(1.0, -2.0, 0.5);
    sheared.matrix3.z_axis.x = 0.25;
    // The beam runs from x = -0.15 at the top to 0.35 at the bottom.
    place(
        &mut scene,
        vec![density(|at| 2.0 + at.x + 0.5 * at.z)],
        ink(TINT),
        shift(-0.1, 0.0, 0.0) * sheared,
    );
    render(&scene).assert_colour(beer(TINT, 2.1), "a ramp");
}

#[test]
fn media_add_where_they_overlap_and_nest() {
    for (first, second) in
        FORMS.into_iter().zip(FORMS.into_iter().cycle().skip(2)).chain([(Form::Mesh, Form::Mesh)])
    {
        let mut scene = against_the_sky();
        fill(&mut scene, first, ink(TINT * 0.5), DAffine3::IDENTITY);
        fill(&mut scene, second, ink(Rgb::splat(0.2)), shift(0.1, 0.2, -1.5));
        fill(&mut scene, first, ink(Rgb::X), stretch(0.25, 0.25, 0.25));
        let expected = beer(TINT * 0.5 + 0.2, 2.0) * beer(Rgb::X, 0.5);
        render(&scene).assert_colour(expected, &format!("{first:?} and {second:?}"));
    }
}

#[test]
fn the_camera_and_a_surface_can_be_inside() {
    for form in FORMS {
        let mut scene = stage(overhead(0.5, 1e-3));
        add(&mut scene, mesh(square()), lamp(), shift(0.1, 0.0, -0.75) * stretch(0.5, 0.5, 1.0));
        fill(&mut scene, form, ink(TINT), shift(0.2, 0.1, 0.0));
        render(&scene).assert_colour(beer(TINT, 1.25), &format!("{form:?}"));
    }
}

#[test]
fn a_box_of_fog_can_stand_on_the_floor() {
    for form in FORMS {
        let mut scene = stage(overhead(3.0, 1e-3));
        add(&mut scene, mesh(square()), lamp(), shift(0.1, 0.0, -1.0) * stretch(5.0, 5.0, 1.0));
        fill(&mut scene, form, ink(TINT), shift(0.2, 0.1, 0.0));
        render(&scene).assert_colour(beer(TINT, 2.0), &format!("{form:?}"));
    }
}

fn with_air(height: Option<f64>) -> Scene {
    let mut scene = stage(overhead(3.0, 1e-3));
    add(&mut scene, mesh(square()), lamp(), shift(0.1, 0.0, 0.0));
    let medium = scene.add_medium(ink(TINT));
    (scene.up, scene.atmosphere) = (Up::Z, Some(Atmosphere { medium, height, reach: None }));
    scene
}

#[test]
fn the_atmosphere_holds_the_camera_or_ends_at_its_height() {
    render(&with_air(None)).assert_colour(beer(TINT, 3.0), "all the way");
    render(&with_air(Some(1.25))).assert_colour(beer(TINT, 1.25), "a layer");
}

#[test]
fn water_takes_the_place_of_air() {
    let mut scene = with_air(None);
    let medium = Some(scene.add_medium(ink(Rgb::X)));
    let clear =
        Surface::Dielectric { ior: 1.0.into(), roughness: sheaf_scene::Roughness::alpha(0.0) };
    let water = Material { medium, priority: Some(0), ..material(clear) };
    add(&mut scene, mesh(cube()), water, shift(0.1, 0.2, 1.5));
    render(&scene).assert_colour(beer(TINT, 1.0) * beer(Rgb::X, 2.0), "a tank");
}

#[test]
fn velocity_and_motion_blur_a_grid() {
    // At the beam, the density runs from 0.25 to 1.75 while the shutter is open.
    let expected = ((-0.5f64).exp() - (-3.5f64).exp()) / 3.0;
    let ramp = || density(|at| (1.0 + 3.0 * at.x).max(0.0));
    let mut scene = against_the_sky();
    let velocity = grid("vel", 3, 2, |_| Vec3::new(0.25, 0.0, 0.0));
    place(
        &mut scene,
        vec![ramp(), velocity],
        Medium { velocity_scale: 2.0, ..ink(Rgb::ONE) },
        DAffine3::IDENTITY,
    );
    render(&scene).assert_grey(expected, "velocity");

    let mut scene = against_the_sky();
    let moving = |time: f64| shift(0.5 * time - 0.25, 0.0, 0.0);
    place(&mut scene, vec![ramp()], ink(Rgb::ONE), moving(0.0)).motion = Motion::sample(moving);
    render(&scene).assert_grey(expected, "motion");
}

#[test]
fn instances_share_a_grid() {
    let mut scene = against_the_sky();
    place(&mut scene, vec![density(|_| 0.5)], ink(TINT), DAffine3::IDENTITY);
    instance(
        &mut scene,
        0,
        &[
            shift(0.0, 0.0, 1.0),
            shift(0.2, 0.0, -3.0) * stretch(1.0, 1.0, 0.5),
            shift(5.0, 0.0, 0.0),
        ],
    );
    render(&scene).assert_colour(beer(TINT, 1.5), "two of three");
}

#[test]
fn bad_voxels_are_repaired_and_counted() {
    let mut scene = against_the_sky();
    let spoilt = |at: Vec3| [f32::NAN, -1.0, 1.0, 1.0][((at.z + 1.25) * 1.6) as usize];
    place(&mut scene, vec![density(spoilt)], ink(TINT), DAffine3::IDENTITY);
    let render = render(&scene);
    render.assert_colour(beer(TINT, 1.0), "the upper half");
    for fault in ["8192 voxels that are negative", "8192 voxels that are not finite"] {
        assert!(render.notes.iter().any(|note| note.contains(fault)), "{:?}", render.notes);
    }
}

#[test]
fn a_missing_grid_lists_those_present() {
    let mut scene = against_the_sky();
    let grids = vec![density(|_| 1.0), grid("heat", 1, 1, |at| at)];
    place(
        &mut scene,
        grids,
        Medium { density_grid: Some("smoke".into()), ..ink(TINT) },
        DAffine3::IDENTITY,
    );
    let error = sheaf_engine::Engine::new(&scene, &Default::default()).err().unwrap().to_string();
    assert!(error.contains(r#""smoke", and the volume has "density", "heat""#), "{error}");
}

#[test]
fn air_dims_the_sun_above_water_that_casts_no_shadow() {
    for is_murky in [false, true] {
        let mut scene = floor();
        light(&mut scene, LightKind::Point { position: DVec3::Z * 4.0 });
        let clear = render(&scene).mean(0).mean;
        let medium = scene.add_medium(ink(TINT));
        scene.atmosphere = Some(Atmosphere { medium, height: None, reach: None });
        let surface =
            Surface::Dielectric { ior: 1.33.into(), roughness: sheaf_scene::Roughness::alpha(0.0) };
        let water =
            Material { medium: is_murky.then_some(medium), priority: Some(0), ..material(surface) };
        add(&mut scene, mesh(cube()), water, shift(0.1, 0.2, 0.0)).visibility.shadow = false;
        render(&scene).assert_colour(clear * beer(TINT, 4.05), &format!("{is_murky}"));
    }
}

#[test]
fn a_volume_that_casts_no_shadow_takes_nothing_from_either_sample() {
    let mut scene = floor();
    light(&mut scene, DOME);
    place(&mut scene, vec![density(|_| 1.0)], ink(TINT), shift(0.0, 0.0, 1.5)).visibility.shadow =
        false;
    let render = render(&scene);
    render.assert_grey(FLOOR, "the floor");
    assert!(render.notes[0].contains("hidden from both"), "{:?}", render.notes);
}

#[test]
fn a_distant_user_of_a_medium_does_not_coarsen_its_bounds() {
    let mut scene = against_the_sky();
    let position = scene.input(Input::Position);
    let distance = scene.length(position);
    let extinction = scene.math(Math::Less, [distance, 0.5.into()]);
    let medium = scene.add_medium(Medium::new("ball", extinction, 0.0));
    for place in [shift(0.1, 0.2, 0.0), shift(500.0, 500.0, 500.0)] {
        add(&mut scene, mesh(cube()), Material::boundary("edge", Some(medium)), place);
    }
    render(&scene).assert_colour(beer(Rgb::ONE, 1.0), "a ball");
}

#[test]
fn fog_that_is_vastly_denser_out_of_sight_costs_little() {
    let mut scene = with_air(None);
    add(&mut scene, sphere(1.0), diffuse(0.5), shift(0.0, 0.0, -20.0));
    let position = scene.input(Input::Position);
    let depth = scene.dot(position, -Rgb::Z);
    scene.media[0].extinction = scene.math(Math::Exp, [depth]);
    let render = render(&scene);
    render.assert_grey(((-3f64).exp() - 1.0).exp(), "height fog");
    let counts = render.statistics.counts;
    assert!(counts.flight_lookups < 30 * counts.camera_samples, "{counts:?}");
}

#[test]
fn a_surface_that_is_open_or_inside_out_is_named() {
    let notes = |shape, is_flipped| {
        let mut scene = against_the_sky();
        scene.settings.spp = 1;
        let edge = Material::boundary("edge", Some(scene.add_medium(ink(TINT))));
        let object = add(&mut scene, mesh(shape), edge, DAffine3::IDENTITY);
        if is_flipped {
            flip(object);
        }
        render(&scene).notes.concat()
    };
    assert_eq!(notes(cube(), false), "");
    assert!(
        notes(cube(), true).contains("inside out") && notes(square(), false).contains("not closed")
    );
}

#[test]
fn each_instance_has_its_own_random_number() {
    let seen = |name: &str| {
        let mut scene = against_the_sky();
        let random = scene.input(Input::Random);
        place(&mut scene, Vec::new(), Medium::new("ink", random, 0.0), DAffine3::IDENTITY).name =
            name.into();
        render(&scene).mean(0).mean
    };
    assert!((seen("one") - seen("two")).abs() > 0.02);
}
