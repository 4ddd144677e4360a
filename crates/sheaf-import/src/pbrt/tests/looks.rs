//! Materials and textures.

use glam::DVec3;
use sheaf_scene::{
    Channel, Coat, Diagnostics, Mapping, Metal, Relief, Rgb, Roughness, Scene, Surface, Texture,
    Value,
};

use super::{Folder, clean, material, noted};

fn surface(scene: &Scene) -> &Surface {
    &material(scene, &scene.objects[0]).surface
}

fn node(scene: &Scene, value: Value) -> &Texture {
    let Value::Texture(id) = value else { panic!("{value:?}") };
    &scene[id]
}

#[test]
fn a_coated_conductor_keeps_its_layers_apart() {
    let scene = clean(
        r#"Material "coatedconductor" "rgb reflectance" [1 0.5 0] "float interface.eta" 1.25
           "float interface.roughness" 0.5 "float conductor.uroughness" 0.25 "float thickness" 2
           Shape "disk""#,
    );
    let rough = |u: f32, v: f32| Roughness { u: u.into(), v: v.into(), exponent: 0.5 };
    let coat = Coat { ior: 1.25.into(), roughness: rough(0.5, 0.5), optical_depth: 2.0.into() };
    let metal = Metal::Reflectance(Rgb::new(1.0, 0.5, 0.0).into());
    let expected = Surface::Conductor { metal, roughness: rough(0.25, 0.0), coat: Some(coat) };
    assert_eq!(*surface(&scene), expected);
}

#[test]
fn the_default_metal_is_copper() {
    let named = r#""spectrum eta" "metal-Cu-eta" "spectrum k" "metal-Cu-k""#;
    let [bare, named] =
        ["", named].map(|list| clean(&format!(r#"Material "conductor" {list} Shape "disk""#)));
    assert_eq!(surface(&bare), surface(&named));
}

/// Schott gives 1.5187 for N-BK7 at 546 nm.
#[test]
fn glass_gets_its_mean_index() {
    let scene =
        noted(r#"Material "dielectric" "spectrum eta" "glass-BK7" Shape "disk""#, "dispersion");
    let Surface::Dielectric { ior: Value::Constant(ior), .. } = surface(&scene) else { panic!() };
    assert!((ior.x - 1.5187).abs() < 1e-3);
}

#[test]
fn a_spectrum_file_equals_its_samples_written_inline() {
    let folder = Folder::new().with("red.spd", "# paint\r\n400 0.1\r\n550 .1 700 9e-1");
    let [file, inline] = ["\"red.spd\"", "[400 .1 550 .1 700 .9]"].map(|value| {
        folder.clean(&format!(r#"Material "diffuse" "spectrum reflectance" {value} Shape "disk""#))
    });
    assert_eq!(surface(&file), surface(&inline));
    assert_ne!(*surface(&file), Surface::diffuse(1.0));
}

#[test]
fn names_may_be_used_before_they_are_defined() {
    let scene = clean(
        r#"NamedMaterial "blend" Shape "disk" "texture alpha" "t"
           MakeNamedMaterial "a" "string type" "diffuse" "texture reflectance" "t"
           MakeNamedMaterial "b" "string type" "diffuse"
           MakeNamedMaterial "blend" "string type" "mix" "string materials" ["a" "b"]
           Texture "t" "spectrum" "constant" "rgb value" [0 1 0]
           Texture "t" "float" "constant" "float value" 0.25"#,
    );
    let surfaces = [Surface::diffuse(Rgb::Y).into(), Surface::diffuse(0.5).into()];
    assert_eq!(*surface(&scene), Surface::Mix { amount: 0.5.into(), surfaces });
    assert_eq!(scene.materials[0].opacity, Value::from(0.25));
}

#[test]
fn equal_materials_are_one() {
    let scene = clean(
        r#"Material "dielectric" Shape "disk" Material "dielectric" "float eta" 1.5 Shape "disk"
           Material "dielectric" "float eta" 1.6 Shape "disk"
           AreaLightSource "diffuse" Shape "disk" Shape "disk""#,
    );
    assert_eq!((scene.objects.len(), scene.materials.len()), (5, 3));
}

#[test]
fn images_are_shared_by_encoding_and_lose_an_opaque_alpha() {
    let folder = Folder::new();
    let grey = image::RgbaImage::from_pixel(1, 1, image::Rgba([51, 51, 51, 255]));
    grey.save(folder.0.path().join("a.png")).unwrap();
    let scene = folder.clean(
        r#"Attribute "texture" "string filename" "a.png"
           Texture "a" "spectrum" "imagemap" Texture "b" "spectrum" "imagemap" "string encoding" "sRGB"
           Texture "c" "float" "imagemap" "string encoding" "gamma 2" "float scale" 2
           Texture "height" "float" "scale" "texture tex" "c" "float scale" 3
           Material "diffuse" "texture displacement" "height" Shape "disk""#,
    );
    assert_eq!(scene.images.len(), 2);
    let Surface::Relief(Relief::Bump(height), _) = surface(&scene) else { panic!() };
    let Texture::Image { image, scale, channel, .. } = *node(&scene, *height) else { panic!() };
    assert_eq!((scale, channel), (6.0, Channel::Mask));
    let image = scene[image].load(&Diagnostics::default()).unwrap();
    assert!(!image.has_alpha && (image.linear(0)[0] - 0.04).abs() < 1e-6);
}

#[test]
fn a_planar_mapping_projects_in_the_textures_space() {
    let scene = clean(
        r#"Translate 0 0 1 Texture "t" "float" "checkerboard" "string mapping" "planar"
           "vector3 v1" [0 0 2] "vector3 v2" [1 1 0] "float udelta" 0.5"#,
    );
    let Texture::Checker { mapping: Mapping::Planar(space), .. } = scene.textures[0] else {
        panic!()
    };
    let st = space.0.transform_point3(DVec3::new(1.0, 2.0, 4.0));
    assert_eq!((st.x, st.y), (6.5, 3.0));
}

#[test]
fn whatever_is_approximated_gets_one_diagnostic() {
    for (text, words) in [
        (r#"Shape "sphere" "float raduis" 2"#, r#""float raduis" of the sphere shape"#),
        (r#"Shape "sphere" "integer radius" 2"#, r#""integer radius""#),
        (r#"Shape "curve" "float width" 1 Shape "curve""#, "curves"),
        (r#"Shape "trianglemesh" "point3 P" [0 0 0 1 0 0 0 1 0] "point2 uv" [0 0]"#, "uv"),
        (r#"MakeNamedMedium "m" "string type" "homogeneous" "string preset" "Tea""#, "Tea"),
        (r#"Material "measured" "string filename" "a.bsdf""#, "measured"),
        (r#"Material "coateddiffuse" "rgb albedo" [1 1 1]"#, "albedo"),
        (r#"Material "diffuse" "rgb reflectance" [2 1 1]"#, "above one"),
        (r#"ColorSpace "rec2020" LightSource "point" "rgb I" [1 0 0]"#, "outside Rec. 709"),
        (r#"LightSource "infinite" "point3 portal" [0 0 0 1 0 0 1 1 0 0 1 0]"#, "portal"),
        (r#"Camera "spherical""#, "spherical"),
        (r#"Film "rgb" "float whitebalance" 5000"#, "white balance"),
        ("AttributeEnd", "AttributeEnd"),
    ] {
        noted(text, words);
    }
}

#[test]
fn subsurface_coefficients_come_back_from_their_colour_and_distance() {
    let scene = clean(
        r#"Material "subsurface" "rgb sigma_a" [0.01 0.1 1] "rgb sigma_s" [4 5 6] "float g" 0.5 "float scale" 10 Shape "sphere""#,
    );
    let Surface::OpenPbr(surface) = &material(&scene, &scene.objects[0]).surface else { panic!() };
    let [colour, distance] = [surface.subsurface_color, surface.subsurface_radius_scale]
        .map(|value| value.constant().unwrap().to_array().into());
    let [extinction, albedo] = sheaf_kernel::subsurface::medium_of::<f32>(colour, distance, 0.5)
        .map(|it| Rgb::from(it.to_array()));
    assert!(extinction.abs_diff_eq(Rgb::new(40.1, 51.0, 70.0), 0.01), "{extinction}");
    assert!((extinction * albedo).abs_diff_eq(Rgb::new(40.0, 50.0, 60.0), 0.01), "{albedo}");
}
