//! What the production surface lowers to.

use sheaf_kernel::closure::Needs;
use sheaf_kernel::closure::layers::{ABSENT, Layers};
use sheaf_scene::{OpenPbr, Roughness};

use super::*;

const RED: Vec3 = Vec3::new(0.8, 0.3, 0.1);

fn with(numbers: &[(&str, f32)]) -> OpenPbr {
    let mut surface = OpenPbr::default();
    for &(name, number) in numbers {
        *surface.value_mut(name).unwrap() = number.into();
    }
    surface
}

fn shaded_in(material: Material, outer_ior: f32) -> Shaded {
    let mut scene = Scene::default();
    let material = scene.add_material(material);
    shade(&scene, &[Hit { outer_ior, ..Hit::flat(material, 0.5, 0.5) }]).remove(0)
}

fn layers(shaded: &Shaded) -> Layers {
    let [Closure { model: Model::OpenPbr(layers), .. }] = shaded.closures[..] else {
        panic!("not one production surface: {:?}", shaded.closures)
    };
    layers
}

fn lowered(surface: OpenPbr) -> (Layers, Shaded) {
    let shaded = shaded_in(Material::new("subject", surface.into()), 1.0);
    (layers(&shaded), shaded)
}

#[track_caller]
fn check_number(shaded: &Shaded, register: Register, expected: f64) {
    let got = shaded.number(register);
    assert!((got - expected).abs() < 1e-5, "{got} is not {expected}");
}

#[test]
fn layers_of_no_weight_are_dropped() {
    let present = |numbers: &[(&str, f32)]| {
        let (l, _) = lowered(with(numbers));
        let firsts = [
            ("dielectric", l.ior),
            ("diffuse", l.diffuse.colour[0]),
            ("dust", l.diffuse.roughness),
            ("metal", l.metal.share),
            ("glass", l.glass.share),
            ("film", l.film.share),
            ("coat", l.coat.share),
            ("fuzz", l.fuzz.share),
        ];
        let names = firsts.iter().filter(|(_, first)| *first != ABSENT).map(|(name, _)| *name);
        names.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(present(&[]), "dielectric diffuse");
    assert_eq!(present(&[("base_metalness", 0.5)]), "dielectric diffuse metal");
    assert_eq!(present(&[("base_metalness", 1.0), ("transmission_weight", 1.0)]), "metal");
    assert_eq!(present(&[("transmission_weight", 1.0)]), "dielectric glass");
    assert_eq!(
        present(&[("thin_film_weight", 1.0), ("fuzz_weight", 0.1)]),
        "dielectric diffuse film fuzz"
    );
    assert_eq!(present(&[("thin_film_weight", 1.0), ("thin_film_thickness", 0.0)]), present(&[]));
    assert_eq!(
        present(&[("specular_weight", 0.0), ("coat_weight", 1.0)]),
        "dielectric diffuse coat"
    );
    assert_eq!(
        present(&[("specular_weight", 0.0), ("base_diffuse_roughness", 1.0)]),
        "dielectric diffuse dust"
    );

    let matte = OpenPbr {
        base_color: RED.into(),
        ..with(&[("specular_weight", 0.0), ("base_weight", 0.5)])
    };
    assert_eq!(
        shaded_in(Material::new("matte", matte.into()), 1.0).reflectance(),
        (RED * 0.5).as_dvec3()
    );
}

#[test]
fn only_the_tables_in_use_are_asked_for() {
    let needs = |numbers: &[(&str, f32)]| {
        let mut scene = Scene::default();
        add(&mut scene, with(numbers).into());
        try_compile(&scene).unwrap().needs()
    };
    let isotropic = Needs { isotropic: true, ..Needs::default() };
    assert_eq!(needs(&[("specular_weight", 0.0)]), None);
    assert_eq!(needs(&[("coat_weight", 1.0), ("coat_roughness_anisotropy", 0.5)]), Some(isotropic));
    assert_eq!(
        needs(&[("specular_roughness_anisotropy", 0.5)]),
        Some(Needs { anisotropic: true, ..isotropic })
    );
}

#[test]
fn parameters_follow_the_specification() {
    let (l, s) =
        lowered(with(&[("specular_weight", 0.25), ("specular_roughness_anisotropy", 0.5)]));
    check_number(&s, l.ior, 1.1 / 0.9);
    check_number(&s, l.facets.alpha[0], 0.09 * 1.6_f64.sqrt());
    check_number(&s, l.facets.alpha[1], 0.045 * 1.6_f64.sqrt());

    let coated = [
        ("coat_weight", 0.5),
        ("coat_roughness", 0.4),
        ("coat_color", 0.5),
        ("transmission_weight", 0.5),
    ];
    let (l, s) = lowered(with(&coated));
    check_number(&s, l.ior, (1.5 + 1.6 / 1.5) / 2.0);
    check_number(&s, l.glass.ior, 1.5);
    check_number(&s, l.facets.alpha[0], ((0.3 + (0.0081 + 0.0512_f64).powf(0.25)) / 2.0).powi(2));
    check_number(&s, l.coat.facets.alpha[0], 0.16);
    check_number(&s, l.coat.optical_depth[1], 2.0_f64.ln());
    // From within, glass of index 1.5 reflects 59.6% of diffuse light; from outside, 9.2%.
    for (ior, returned) in [(1.5, 0.596), (1.0 / 1.5, 0.092)] {
        let (l, s) = lowered(with(&[("coat_weight", 1.0), ("coat_ior", ior)]));
        assert!((s.number(l.coat.returned) - returned).abs() < 2e-3);
    }
}

#[test]
fn the_metal_under_a_film_has_the_base_colour() {
    let filmed =
        with(&[("base_metalness", 1.0), ("thin_film_weight", 1.0), ("specular_color", 0.7)]);
    let (l, s) = lowered(OpenPbr { base_color: RED.into(), ..filmed });
    let (eta, k) = (s.vector(l.film.eta), s.vector(l.film.k));
    let reflectance = ((eta - 1.0).powf(2.0) + k * k) / ((eta + 1.0).powf(2.0) + k * k);
    assert!(reflectance.abs_diff_eq(RED.as_dvec3(), 1e-5), "{reflectance}");
}

#[test]
fn glass_is_tinted_at_the_surface_only_without_a_depth() {
    let tint = |depth, thin_walled| {
        let glass = with(&[("transmission_weight", 1.0), ("transmission_depth", depth)]);
        let (l, s) = lowered(OpenPbr { transmission_color: RED.into(), thin_walled, ..glass });
        s.vector(if thin_walled { l.pane.colour } else { l.glass.colour }).as_vec3()
    };
    assert_eq!([tint(0.0, false), tint(2.0, false), tint(2.0, true)], [RED, Vec3::ONE, RED]);
}

#[test]
fn thin_subsurface_lets_its_share_through() {
    let paper = with(&[
        ("subsurface_weight", 0.5),
        ("subsurface_scatter_anisotropy", 0.5),
        ("base_color", 0.4),
    ]);
    let (l, s) = lowered(OpenPbr { thin_walled: true, ..paper });
    check_number(&s, l.diffuse.colour[0], 0.6);
    check_number(&s, l.diffuse.transmitted[0], 0.5 * 0.8 * 0.75 / 0.6);
}

#[test]
fn only_what_nests_is_relative_to_its_surroundings() {
    let glass = with(&[("transmission_weight", 1.0)]);
    let in_water = |surface: Surface, priority| {
        let shaded = shaded_in(Material { priority, ..Material::new("subject", surface) }, 1.25);
        match shaded.closures[0].model {
            Model::Dielectric { ior, .. } => shaded.number(ior) as f32,
            _ => shaded.number(layers(&shaded).ior) as f32,
        }
    };
    let plain = Surface::Dielectric { ior: 1.5.into(), roughness: Roughness::alpha(0.0) };
    for surface in [glass.clone().into(), plain] {
        assert_eq!([in_water(surface.clone(), Some(1)), in_water(surface, None)], [1.2, 1.5]);
    }
    assert_eq!(in_water(OpenPbr { thin_walled: true, ..glass }.into(), Some(1)), 1.5);
    assert_eq!(in_water(OpenPbr::default().into(), Some(1)), 1.5);
    let matched = [("transmission_weight", 1.0), ("specular_ior", 1.25), ("specular_weight", 0.7)];
    assert_eq!(in_water(with(&matched).into(), Some(1)), 1.0);
}

#[test]
fn given_normals_are_made_unit_and_leave_the_coat_alone() {
    let tilted = DVec3::new(0.6, 0.0, 0.8);
    let cases = [
        (tilted * 5.0, tilted),
        (-tilted, tilted),
        (DVec3::ZERO, DVec3::Z),
        (DVec3::NAN, DVec3::Z),
    ];
    for (given, expected) in cases {
        let normal = Some(given.as_vec3().into());
        let (l, s) = lowered(OpenPbr { normal, ..with(&[("coat_weight", 1.0)]) });
        assert!(s.normal().abs_diff_eq(expected, 1e-6), "{given}");
        assert_eq!(s.vector(l.coat.normal), DVec3::Z);
    }
    assert_eq!(lowered(with(&[("coat_weight", 1.0)])).0.coat.normal, [ABSENT; 3]);
}

#[test]
fn every_parameter_may_vary_at_once() {
    let (mut scene, mut surface) = (Scene::default(), OpenPbr::default());
    for (at, (_, value)) in surface.values_mut().enumerate() {
        let corners = [0, 1, 2, 3].map(|corner| (RED * random(at as u32, corner) as f32).into());
        *value = scene.add_texture(Texture::Bilinear { mapping: Mapping::UV, corners }).into();
    }
    (surface.normal, surface.tangent) = (Some(surface.base_color), Some(surface.coat_color));
    (surface.coat_normal, surface.coat_tangent) = (surface.tangent, surface.normal);
    let material = add(&mut scene, surface.into());
    for shaded in shade(&scene, &scatter(material)) {
        let mut layers = layers(&shaded);
        for &mut register in layers.registers_mut().iter_mut().filter(|at| **at != ABSENT) {
            assert!(register < 160 && shaded.number(register).is_finite(), "{register}");
        }
    }
}

#[test]
fn what_is_approximated_is_reported_in_order() {
    let (glass, deep) = (("transmission_weight", 1.0), ("transmission_depth", 1.0));
    let (scatter, dispersion) =
        (("transmission_scatter", 0.5), ("transmission_dispersion_scale", 1.0));
    let skin = with(&[("subsurface_weight", 1.0)]);
    let surfaces = [
        ("unused", with(&[deep, scatter, dispersion])),
        ("shallow", with(&[glass, scatter, ("subsurface_weight", 1.0)])),
        ("leaf", OpenPbr { thin_walled: true, ..skin.clone() }),
        ("prism", with(&[glass, dispersion])),
        ("skin", skin.clone()),
        ("juice", with(&[glass, deep, scatter])),
        ("wax", skin),
    ];
    let (mut scene, diagnostics) = (Scene::default(), Diagnostics::default());
    for (name, surface) in surfaces {
        scene.add_material(Material::new(name, surface.into()));
    }
    compile_at(&scene, &diagnostics, DVec3::ZERO).unwrap();
    let reported = diagnostics.take();
    let expected = [("prism", "dispersion", 1)];
    assert_eq!(reported.len(), expected.len(), "{reported:?}");
    for (got, (place, subject, count)) in reported.iter().zip(expected) {
        assert!(
            got.place == place && got.message.starts_with(subject) && got.count == count,
            "{got}"
        );
    }
}
