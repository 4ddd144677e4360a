//! Closures, emission, opacity, the sharing of programs, and limits.

use sheaf_kernel::closure::MAX_CLOSURES;
use sheaf_kernel::shader::{CUT_OUT, EMITS, Op, PATTERNED, TWO_SIDED};
use sheaf_scene::{Coat, Metal, Roughness};

use super::*;

fn mix(
    amount: impl Into<Value>,
    a: impl Into<Arc<Surface>>,
    b: impl Into<Arc<Surface>>,
) -> Surface {
    Surface::Mix { amount: amount.into(), surfaces: [a.into(), b.into()] }
}

fn conductor(metal: Metal, exponent: f32, coat: Option<Coat>) -> Surface {
    let roughness = Roughness { u: 0.25.into(), v: 0.0.into(), exponent };
    Surface::Conductor { metal, roughness, coat }
}

fn shade_one(scene: &Scene, material: MaterialId) -> Shaded {
    shade(scene, &[Hit::flat(material, 0.3, 0.9)]).remove(0)
}

fn fault(scene: &Scene) -> String {
    try_compile(scene).unwrap_err().to_string()
}

#[track_caller]
fn assert_near(shaded: &Shaded, registers: &[Register], want: &[f64]) {
    let got: Vec<_> = registers.iter().map(|&register| shaded.number(register)).collect();
    let near = |(got, want): (&f64, &f64)| (got - want).abs() < 1e-6;
    assert!(got.len() == want.len() && got.iter().zip(want).all(near), "{got:?} is not {want:?}");
}

#[test]
fn surfaces_become_weighted_closures() {
    let mut scene = Scene::default();
    let uv = scene.add_texture(coordinates(Mapping::UV));
    let coat = Coat { ior: 1.4.into(), roughness: Roughness::alpha(0.1), optical_depth: uv.into() };
    let metal = conductor(Metal::Reflectance(Vec3::new(0.0, 0.5, 0.8).into()), 0.5, Some(coat));
    let leaf = Surface::Translucent { reflectance: 0.2.into(), transmittance: uv.into() };
    let roughness = Roughness { u: uv.into(), v: 0.5.into(), exponent: 2.0 };
    let glass = Surface::Dielectric { ior: 1.33.into(), roughness };
    let pane = Surface::ThinDielectric { ior: 1.6.into() };
    let material = add(&mut scene, mix(0.25, mix(uv, metal, leaf), mix(7.0, glass, pane)));
    assert!(try_compile(&scene).unwrap().needs().unwrap().coats);

    let shaded = shade_one(&scene, material);
    let weights: Vec<_> = shaded.closures.iter().map(|closure| closure.weight).collect();
    assert_near(&shaded, &weights, &[0.45, 0.3, 0.3, 0.0, 0.25]);
    let models: Vec<_> = shaded.closures.iter().map(|closure| closure.model).collect();
    let [
        Model::CoatedConductor { eta, k, alpha, coat },
        Model::Diffuse { reflectance },
        Model::DiffuseTransmission { transmittance },
        Model::Dielectric { ior, alpha: glass_alpha },
        Model::ThinDielectric { ior: thin_ior },
    ] = models[..]
    else {
        panic!("{models:?}")
    };
    // At normal incidence, an index of 1 + i k reflects k^2 / (4 + k^2).
    assert_near(&shaded, &[eta, k].concat(), &[1.0, 1.0, 1.0, 0.0, 2.0, 4.0]);
    assert_near(
        &shaded,
        &[alpha, coat.alpha, glass_alpha].concat(),
        &[0.5, 0., 0.1, 0.1, 0.16, 0.25],
    );
    assert_near(&shaded, &[coat.ior, coat.optical_depth, ior, thin_ior], &[1.4, 0.4, 1.33, 1.6]);
    assert_near(&shaded, &[reflectance, transmittance].concat(), &[0.2, 0.2, 0.2, 0.3, 0.9, 0.0]);
    assert!(shaded.closures.iter().all(|closure| shaded.vector(closure.normal) == DVec3::Z));
}

#[test]
fn materials_that_differ_in_constants_share_a_short_program() {
    let mut scene = Scene::default();
    let colours = [Vec3::ZERO, Vec3::ONE, Vec3::splat(0.5), Vec3::new(0.1, 0.2, 0.3)];
    for colour in colours {
        add(&mut scene, Surface::diffuse(colour));
    }
    paint(&mut scene, Texture::Product(colours[2].into(), colours[3].into()));
    add(&mut scene, conductor(Metal::Reflectance(0.5.into()), 0.5, None));
    add(&mut scene, conductor(Metal::Index { eta: 0.2.into(), k: 3.0.into() }, 2.0, None));
    let materials = try_compile(&scene).unwrap();
    let programs: Vec<_> = materials.view().materials.iter().map(|m| m.surface).collect();
    assert_eq!(programs, [0, 0, 0, 0, 0, 1, 1]);
    // The normal, the weight, and a load for every four constants.
    let lengths = materials.view().programs.iter().map(|p| p.code.end - p.code.start);
    assert_eq!(lengths.collect::<Vec<_>>(), [3, 4]);
    assert_eq!(materials.needs(), None);

    let hits: Vec<_> = (0..40).map(|i| Hit::scattered(MaterialId(i % 5), i)).collect();
    check(&scene, &hits, 0.0, |hit| {
        colours.get(hit.material.0 as usize).unwrap_or(&(colours[3] * 0.5)).as_dvec3()
    });
}

#[test]
fn emission_and_opacity_mix_programs_and_ignore_the_footprint() {
    let mut scene = Scene::default();
    let stripes = floats(2, 1, |x, _| [[-1.0, 3.0][x as usize]; 4]);
    let stripes = image_texture(&mut scene, stripes, Wrap::Clamp);
    let stripes = scene.add_texture(stripes).into();
    let uv = scene.add_texture(coordinates(Mapping::UV)).into();
    let one = scene.add_texture(Texture::Product(2.0.into(), 0.5.into())).into();
    let radiance = Vec3::new(2.0, 4.0, 8.0);
    for (value, two_sided) in [(stripes, false), (uv, true), (one, false), (0.0.into(), true)] {
        let emission = Some(Emission::new(radiance, value, two_sided));
        let plain = Material::new("lamp", Surface::diffuse(0.0));
        scene.add_material(Material { emission, opacity: value, ..plain });
    }
    let materials = try_compile(&scene).unwrap();
    let flags: Vec<_> = materials.view().materials.iter().map(|m| m.flags).collect();
    let textured = EMITS | PATTERNED | CUT_OUT;
    assert_eq!(flags, [textured, textured | TWO_SIDED, EMITS, CUT_OUT]);
    let means = [0, 1, 2, 3].map(|id| materials.mean_emission(MaterialId(id)));
    assert_eq!(means, [radiance, Vec3::new(1.0, 2.0, 0.004), radiance, Vec3::ZERO]);

    let hits: Vec<_> = (0..100).map(|i| Hit::scattered(MaterialId(i % 4), i).wide(50.0)).collect();
    for (hit, shaded) in hits.iter().zip(shade_with(&materials, &hits)) {
        let stripes = DVec3::splat((8.0 * hit.uv.x - 3.0).clamp(-1.0, 3.0));
        let value = [stripes, hit.uv.extend(0.0), DVec3::ONE, DVec3::ZERO][hit.material.0 as usize];
        let emission = (radiance.as_dvec3() * value).max(DVec3::ZERO);
        assert!(Vec3::from(shaded.emission).as_dvec3().abs_diff_eq(emission, 1e-5));
        let opacity = (value.element_sum() / 3.0).clamp(0.0, 1.0);
        assert!((f64::from(shaded.opacity) - opacity).abs() < 1e-6);
    }
}

#[test]
fn a_long_chain_needs_few_registers() {
    const LINKS: u32 = 20_000;
    let mut scene = Scene::default();
    let image = image_texture(&mut scene, floats(1, 1, |_, _| [1.0, 2.0, 3.0, 1.0]), Wrap::Repeat);
    let mut chain = Value::from(0.0);
    for link in 0..LINKS {
        let fresh = scene.add_texture(image.clone()).into();
        let (a, b, amount) =
            if link % 2 == 0 { (fresh, chain, 0.9999) } else { (chain, fresh, 0.0001) };
        chain = scene.add_texture(Texture::Mix { a, b, amount: amount.into() }).into();
    }
    let material = add(&mut scene, Surface::diffuse(chain));
    let shaded = shade_one(&scene, material);
    let want = DVec3::new(1.0, 2.0, 3.0) * (1.0 - 0.9999f64.powi(LINKS as i32));
    assert!(shaded.reflectance().abs_diff_eq(want, 2e-3), "{}", shaded.reflectance());
    assert!(shaded.registers.iter().filter(|value| !value.is_nan()).count() < 32);
}

#[test]
fn doubling_graphs_stay_small() {
    let mut scene = Scene::default();
    let image = image_texture(&mut scene, floats(1, 1, |_, _| [0.5; 4]), Wrap::Repeat);
    let mut colour = Value::from(scene.add_texture(image));
    for _ in 0..100 {
        colour = scene.add_texture(Texture::Mix { a: colour, b: colour, amount: colour }).into();
    }
    let mut surface = Arc::new(Surface::diffuse(colour));
    for _ in 0..100 {
        surface = Arc::new(mix(colour, surface.clone(), surface));
    }
    let material = add(&mut scene, Surface::clone(&surface));
    let code = try_compile(&scene).unwrap().code;
    assert_eq!(code.iter().filter(|step| matches!(step.op, Op::Image(_))).count(), 1);
    let shaded = shade_one(&scene, material);
    assert_eq!((shaded.closures.len(), shaded.reflectance()), (1, DVec3::splat(0.5)));
    assert_near(&shaded, &[shaded.closures[0].weight], &[1.0]);
}

#[test]
fn too_many_closures_are_refused() {
    let mut scene = Scene::default();
    let more = |surface, _| mix(0.5, surface, Surface::diffuse(0.5));
    let full = (1..MAX_CLOSURES).fold(Surface::diffuse(0.5), more);
    let material = add(&mut scene, full.clone());
    assert_eq!(shade_one(&scene, material).closures.len(), MAX_CLOSURES);

    // Each level doubles the number of normals.
    let doubled = (0..60).fold(Arc::new(Surface::diffuse(0.5)), |surface, _| {
        let mapped = Surface::Relief(Relief::NormalMap(0.7.into()), surface.clone());
        Arc::new(mix(0.5, surface, mapped))
    });
    for surface in [more(full, 0), Surface::clone(&doubled)] {
        scene.materials[0] = Material::new("paint", surface);
        let cause = "paint: the material is too complex: it mixes more than 16 closures";
        assert_eq!(fault(&scene), cause);
    }
}

#[test]
fn too_many_registers_or_operations_are_refused() {
    let product = |scene: &mut Scene, factors: &mut dyn Iterator<Item = Value>, first| {
        factors.fold(first, |a, b| scene.add_texture(Texture::Product(a, b)).into())
    };
    // Every factor is needed again after all the others.
    let mut scene = Scene::default();
    let factors: Vec<Value> =
        (0..100).map(|_| scene.add_texture(coordinates(Mapping::UV)).into()).collect();
    let twice = product(&mut scene, &mut factors.iter().chain(&factors).copied(), 1.0.into());
    add(&mut scene, Surface::diffuse(twice));
    let prefix = "subject: the material is too complex: it needs more than";
    assert_eq!(fault(&scene), format!("{prefix} 256 numbers at once"));

    let long = product(&mut scene, &mut std::iter::repeat_n(0.5.into(), 200_000), factors[0]);
    scene.materials[0].surface = Surface::diffuse(long);
    assert_eq!(fault(&scene), format!("{prefix} 1048576 operations"));
}

#[test]
fn a_hundred_thousand_materials_make_two_programs() {
    let mut scene = Scene::default();
    let image = image_texture(&mut scene, floats(1, 1, |_, _| [0.5; 4]), Wrap::Repeat);
    let image = scene.add_texture(image).into();
    for index in 0..50_000 {
        add(&mut scene, Surface::diffuse(index as f32));
        paint(&mut scene, Texture::Product(image, (index as f32).into()));
    }
    let materials = try_compile(&scene).unwrap();
    assert_eq!(materials.view().program_count(), 2);
    assert!((6_000_000..12_000_000).contains(&materials.bytes()), "{}", materials.bytes());
    let hits = [99_998, 99_999].map(|id| Hit::flat(MaterialId(id), 0.0, 0.0));
    let colours: Vec<_> = shade_with(&materials, &hits).iter().map(|s| s.reflectance().x).collect();
    assert_eq!(colours, [49_999.0, 24_999.5]);
}

#[test]
fn surplus_octaves_are_reported() {
    let (mut scene, diagnostics) = (Scene::default(), Diagnostics::default());
    let space = Space(DAffine3::IDENTITY);
    paint(&mut scene, Texture::Fbm { space, octaves: 33, roughness: 0.5, turbulent: false });
    compile_at(&scene, &diagnostics, DVec3::ZERO).unwrap();
    let lines: Vec<_> = diagnostics.take().iter().map(ToString::to_string).collect();
    assert_eq!(lines, ["subject: noise is limited to 32 octaves"]);
}
