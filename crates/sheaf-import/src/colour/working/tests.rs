//! The conversion to ACEScg, on a scene with a colour in every place.

use glam::DMat3;
use sheaf_scene::{
    DomeImage, DomeLayout, Encoding, Input, Material, OpenPbr, Roughness, Shaping, Texture,
    WorkingSpace,
};

use super::*;

/// Rec. 709's red in ACEScg, from OpenColorIO 2.6.
const RED: Rgb = Rgb::new(0.613_097, 0.070_194, 0.020_616);

fn converted(mut scene: Scene) -> Scene {
    scene.settings.working_space = WorkingSpace::AcesCg;
    convert(&mut scene, &Diagnostics::default());
    scene
}

/// `value`, where every input is `input`.
fn evaluate(scene: &Scene, value: Value, input: Rgb) -> Rgb {
    let Some(id) = value.texture() else { return value.constant().unwrap() };
    match scene[id] {
        Texture::Component(of, channel) => Rgb::splat(evaluate(scene, of, input)[channel]),
        Texture::Math(math, arguments) => {
            let [a, b, c] = arguments.map(|argument| evaluate(scene, argument, input));
            [0, 1, 2].map(|at| math.apply(a[at], b[at], c[at])).into()
        }
        _ => input,
    }
}

#[track_caller]
fn assert_red(colour: Rgb) {
    assert!(colour.abs_diff_eq(RED, 1e-4), "{colour}");
}

#[test]
fn colours_change_and_other_values_do_not() {
    let mut scene = Scene::default();
    let (red, pattern) = (Value::from(Rgb::X), scene.input(Input::Position));
    let parameters =
        OpenPbr { base_color: pattern, fuzz_color: red, coat_weight: red, ..OpenPbr::default() };
    let optical_depth = Rgb::new(0.0, 50.0, 50.0).into();
    let coat = Some(Coat { ior: red, roughness: Roughness::alpha(0.1), optical_depth });
    let metal = Metal::Reflectance(red);
    let conductor = Surface::Conductor { metal, roughness: Roughness::alpha(0.1), coat };
    let surfaces = [parameters.into(), conductor].map(Arc::new);
    scene.add_material(Material::new("mix", Surface::Mix { amount: red, surfaces }));

    let scene = converted(scene);
    let at = |value: Value| evaluate(&scene, value, Rgb::X);
    let Surface::Mix { amount, surfaces } = &scene.materials[0].surface else { panic!() };
    let Surface::OpenPbr(parameters) = &*surfaces[0] else { panic!() };
    let Surface::Conductor { metal: Metal::Reflectance(metal), coat: Some(coat), .. } =
        &*surfaces[1]
    else {
        panic!()
    };
    [parameters.base_color, parameters.fuzz_color, *metal].into_iter().map(at).for_each(assert_red);
    assert_red((-at(coat.optical_depth)).exp());
    assert_eq!([*amount, parameters.coat_weight, coat.ior], [red; 3]);
    assert_eq!(parameters.specular_color, 1.0.into());
    assert_eq!(parameters.subsurface_radius_scale, OpenPbr::default().subsurface_radius_scale);
}

/// Yellow light through a magenta pattern is red.
#[test]
fn a_tint_and_its_pattern_are_converted_as_their_product() {
    let (yellow, magenta) = (Rgb::new(1.0, 1.0, 0.0), Rgb::new(1.0, 0.0, 1.0));
    let mut scene = Scene::default();
    for pattern in [magenta.into(), scene.input(Input::Position)] {
        let emission = Some(Emission::new(yellow, pattern, false));
        scene.add_material(Material { emission, ..Material::new("lamp", Surface::Intangible) });
    }
    let pixels = Pixels::Bytes(vec![[255, 0, 255, 255]], Encoding::Srgb);
    let image = Asset::ready("sky", Image { width: 1, height: 1, has_alpha: false, pixels });
    let image = scene.add_image(image.keyed("sky"));
    let image =
        Some(DomeImage { image, layout: DomeLayout::LatLong, orientation: DMat3::IDENTITY });
    let mut light = Light::new("sky", yellow, LightKind::Dome { image });
    light.controls.shaping =
        Some(Shaping { focus_tint: Rgb::X, ..Shaping::even(DMat3::IDENTITY) }.into());
    scene.lights.push(light);

    let scene = converted(scene);
    for emission in scene.materials.iter().map(|material| material.emission.as_ref().unwrap()) {
        assert_red(emission.radiance * evaluate(&scene, emission.pattern, magenta));
    }
    let Light { colour, kind: LightKind::Dome { image: Some(dome) }, controls, .. } =
        &scene.lights[0]
    else {
        panic!()
    };
    let image = scene[dome.image].load(&Diagnostics::default()).unwrap();
    assert_red(colour * Rgb::from_slice(&image.linear(0)));
    assert!(scene[dome.image].key().is_some_and(|key| key != "sky"));
    assert_red(controls.shaping.as_ref().unwrap().focus_tint);
}

#[test]
fn a_wide_colour_survives_only_in_a_space_that_holds_it() {
    let green = Primaries::AP1.matrix_to(Primaries::REC_709) * Rgb::Y;
    let mut scene = Scene::default();
    scene.lights.push(Light::new("laser", green, LightKind::Dome { image: None }));
    assert!(converted(scene.clone()).lights[0].colour.abs_diff_eq(Rgb::Y, 1e-6));
    let diagnostics = Diagnostics::default();
    convert(&mut scene, &diagnostics);
    assert_eq!(scene.lights[0].colour, green * Rgb::Y);
    assert_eq!(diagnostics.take()[0].place, "laser");
}

#[test]
fn blends_of_blends_stay_shared() {
    let mut surface = Surface::diffuse(Rgb::X);
    for _ in 0..64 {
        let part = Arc::new(surface);
        surface = Surface::Mix { amount: 0.5.into(), surfaces: [part.clone(), part] };
    }
    let mut scene = Scene::default();
    scene.add_material(Material::new("deep", surface));
    let scene = converted(scene);
    let Surface::Mix { surfaces: [a, b], .. } = &scene.materials[0].surface else { panic!() };
    assert!(Arc::ptr_eq(a, b));
}
