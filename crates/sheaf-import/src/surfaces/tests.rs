//! Each model's parameters, as constants.

use super::*;
use sheaf_scene::Surface;

const MODELS: [Model; 5] =
    [Model::OpenPbr, Model::StandardSurface, Model::Disney, Model::PreviewSurface, Model::Gltf];

fn made(model: Model, numbers: &[(&str, f32)]) -> (OpenPbr, Material) {
    let parameters = numbers.iter().map(|&(name, number)| (name.into(), number.into())).collect();
    let mut scene = Scene::default();
    let material = model.material("m", &parameters, &mut scene, &Diagnostics::default());
    assert!(scene.textures.is_empty());
    let Surface::OpenPbr(surface) = material.surface.clone() else { panic!("not OpenPBR") };
    (*surface, material)
}

fn number(value: Value) -> f32 {
    value.constant().unwrap().x
}

#[track_caller]
fn check(got: f32, want: f32) {
    assert!((got - want).abs() < 1e-4, "{got} is not {want}");
}

#[test]
fn by_default_there_is_only_a_base() {
    for model in MODELS {
        let (surface, material) = made(model, &[]);
        let OpenPbr { coat_weight, fuzz_weight, transmission_weight, thin_film_weight, .. } =
            surface;
        assert_eq!(
            [coat_weight, fuzz_weight, transmission_weight, thin_film_weight],
            [0.0.into(); 4]
        );
        assert_eq!((material.emission, material.opacity), (None, 1.0.into()));
    }
}

#[test]
fn anisotropy_keeps_both_alphas() {
    for (model, numbers, want) in [
        (Model::Gltf, [("roughness", 0.5), ("anisotropy_strength", 0.5)], [0.4375, 0.25]),
        (
            Model::StandardSurface,
            [("specular_roughness", 0.5), ("specular_anisotropy", 0.75)],
            [0.5, 0.125],
        ),
    ] {
        let surface = made(model, &numbers).0;
        let ratio = 1.0 - number(surface.specular_roughness_anisotropy);
        let along =
            number(surface.specular_roughness).powi(2) * (2.0 / (1.0 + ratio * ratio)).sqrt();
        check(along, want[0]);
        check(along * ratio, want[1]);
    }
}

#[test]
fn preview_opacity_cuts_or_fades_or_keeps_highlights() {
    let with = |other| made(Model::PreviewSurface, &[("opacity", 0.25), other]);
    assert_eq!(with(("opacityThreshold", 0.25)).1.opacity, 1.0.into());
    assert_eq!(with(("opacityThreshold", 0.3)).1.opacity, 0.0.into());
    assert_eq!(with(("opacityMode", 1.0)).1.opacity, 0.25.into());
    let (surface, material) = with(("opacityMode", 0.0));
    let (presence, ior) = (number(material.opacity), number(surface.specular_ior));
    let reflectance = ((ior - 1.0) / (ior + 1.0)).powi(2);
    check(presence * reflectance, 0.04);
    check(presence * (1.0 - reflectance) * number(surface.base_weight), 0.25 * 0.96);
}

#[test]
fn gltf_glass_has_an_inside_only_with_a_thickness() {
    let glass = |thickness| {
        let volume = [("attenuation_color", 0.5), ("attenuation_distance", 2.0)];
        made(Model::Gltf, &[("transmission", 1.0), ("thickness", thickness), volume[0], volume[1]])
            .0
    };
    assert_eq!((glass(0.0).thin_walled, glass(0.0).transmission_depth), (true, 0.0.into()));
    assert_eq!((glass(0.1).thin_walled, glass(0.1).transmission_depth), (false, 2.0.into()));
}

#[test]
fn the_coat_tints_emission() {
    let numbers = [("emission_luminance", 8.0), ("coat_weight", 0.5), ("coat_color", 0.5)];
    let emission = made(Model::OpenPbr, &numbers).1.emission;
    assert_eq!(emission, Some(Emission::new(Rgb::splat(6.0), 1.0, false)));
}
