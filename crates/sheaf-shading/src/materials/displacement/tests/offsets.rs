//! Offsets against their formulas, and keys.

use sheaf_scene::{CloudPoint, Limits, Noise, PTEX};

use super::*;

#[test]
fn offsets_go_along_the_normal_the_tangents_or_the_axes() {
    let points: Vec<_> = (0..70).map(scattered).collect();
    let (direction, amplitude) = (DVec3::new(1.0, 2.0, -0.5), Vec3::new(0.1, -0.2, 0.7));
    for along in [Along::Normal, Along::Tangents, Along::Axes] {
        let mut scene = Scene::default();
        let offset = wave(&mut scene, direction, amplitude);
        displace(&mut scene, offset, along);
        for (point, got) in points.iter().zip(offsets(&scene, &points, &[])) {
            let local = amplitude * direction.as_vec3().dot(point.position.into()).sin();
            let (normal, [u, v]) = (Vec3::from(point.normal), point.tangents.map(Vec3::from));
            let (u, v) = (u.normalize(), v.reject_from(u).normalize());
            let expected = match along {
                Along::Normal => normal * local.element_sum() / 3.0,
                Along::Tangents => u * local.x + v * local.y + normal * local.z,
                Along::Axes => local,
            };
            assert!(got.abs_diff_eq(expected, 1e-5), "{along:?}: {got} is not {expected}");
        }
    }
}

#[test]
fn a_point_does_not_depend_on_its_company() {
    let mut scene = Scene::default();
    // Many pages of texels, read at places that a noise and a primvar choose.
    let image = grey_image(&mut scene, 512, random);
    let [uv, shift] = [scene.input(Input::Uv), primvar(&mut scene, "shift", 0.25)];
    let noise = scene.node(Texture::Noise { kind: Noise::Perlin3, at: uv, planar: false });
    let at = scene.math(Math::MultiplyAdd, [noise, shift, uv]);
    let height = look_up(&mut scene, Tiles::Single(image), at, Wrap::Repeat);
    displace(&mut scene, height, Along::Normal);

    let points: Vec<_> = (0..1100).map(scattered).collect();
    let value = |seed| [if seed % 3 == 0 { f32::NAN } else { random(seed, 20) }; 3];
    let primvars: Vec<_> = (0..1100).map(value).collect();
    let (together, displace) = (offsets(&scene, &points, &primvars), last(&scene));
    assert_eq!(displace.primvars(), ["shift".into()]);
    for at in (0..points.len()).rev().step_by(7) {
        let alone = displace.offsets(&points[at..=at], &primvars[at..=at]).unwrap();
        assert_eq!(alone, [together[at].to_array()]);
        assert_ne!(together[at], Vec3::ZERO);
    }
}

#[test]
fn images_are_filtered_over_the_spacing() {
    for by_primvar in [false, true] {
        let mut scene = Scene::default();
        let image = grey_image(&mut scene, 16, |x, _| (x % 2) as f32);
        let at = if by_primvar { primvar(&mut scene, "st", 0.0) } else { scene.input(Input::Uv) };
        let height = look_up(&mut scene, Tiles::Single(image), at, Wrap::Repeat);
        displace(&mut scene, height, Along::Normal);
        let sharp = flat(1.5 / 16.0, 0.5);
        let primvars = vec![sharp.position; if by_primvar { 2 } else { 0 }];
        let heights = offsets(&scene, &[sharp, Rest { spacing: 0.125, ..sharp }], &primvars);
        assert_eq!(heights, [Vec3::Z, Vec3::Z * 0.5]);
    }
}

#[test]
fn ptex_is_asked_for_filtered_and_bounded() {
    let mut scene = Scene::default();
    let height = ptex(&mut scene, |face, x| (face + x % 2) as f32);
    displace(&mut scene, 1.0, Along::Normal);
    scene.add_material(Material::new("painted", Surface::diffuse(height)));
    displace(&mut scene, height, Along::Normal);
    assert_eq!(dress(&scene).iter().map(|it| it.ptex).collect::<Vec<_>>(), [false, true, true]);
    assert_eq!(last(&scene).primvars(), [PTEX.into()]);
    assert!(matches!(last(&scene).limits(), Some(Limits::Height([0.0, 2.0..2.001]))));

    let points = [100.0, 4.0].map(|face_size| Rest { spacing: 0.5, face_size, ..flat(0.0, 0.0) });
    let heights = offsets(&scene, &points, &[[5.5 / 16.0, 0.5, 1.0]; 2]);
    assert_eq!(heights, [Vec3::Z * 2.0, Vec3::Z * 1.5]);
}

#[test]
fn offsets_are_finite_and_within_the_bound() {
    for along in [Along::Normal, Along::Tangents, Along::Axes] {
        let mut scene = Scene::default();
        let offset = primvar(&mut scene, "offset", f32::NAN);
        displace(&mut scene, offset, along);
        let values = [f32::NAN, f32::INFINITY, -f32::INFINITY, 0.25, -7.0].map(|it| [it; 3]);
        let points = [flat(0.5, 0.5); 5];
        let free = offsets(&scene, &points, &values);
        assert_eq!(last(&scene).limits(), None);
        assert_eq!(free[..3], [Vec3::ZERO; 3]);
        assert_eq!([free[3].z, free[4].z], [0.25, -7.0]);

        displace(&mut scene, offset, along).bound = Some(2.0);
        let bounded = offsets(&scene, &points, &values);
        let limits =
            if along == Along::Normal { Limits::Height([-2.0, 2.0]) } else { Limits::Length(2.0) };
        assert_eq!(last(&scene).limits(), Some(limits));
        assert_eq!(bounded[..4], free[..4]);
        assert!(bounded[4].length() <= 2.0);
        assert!(bounded[4].abs_diff_eq(free[4].normalize() * 2.0, 1e-5));
    }
}

#[test]
fn what_moves_nothing_is_no_displacement() {
    let mut scene = Scene::default();
    let position = scene.input(Input::Position);
    let nothing = scene.node(Texture::Product(position, 0.0.into()));
    displace(&mut scene, 0.0, Along::Normal);
    displace(&mut scene, nothing, Along::Tangents);
    displace(&mut scene, position, Along::Axes).bound = Some(0.0);
    displace(&mut scene, 0.5, Along::Normal).detail = false;
    displace(&mut scene, 0.5, Along::Normal);
    let got: Vec<_> = dress(&scene).iter().map(|it| (it.displace.is_some(), it.rest)).collect();
    assert_eq!(got, [(false, false), (false, false), (false, false), (true, false), (true, true)]);
}

#[test]
fn the_view_and_random_numbers_are_fixed_and_reported() {
    let mut scene = Scene::default();
    let [view, random] = [Input::View, Input::Random].map(|input| scene.input(input));
    let offset = scene.add(view, random);
    displace(&mut scene, offset, Along::Axes);
    assert_eq!(offsets(&scene, &[flat(0.0, 0.0)], &[]), [Vec3::new(0.5, 0.5, 1.5)]);
    let notes = Diagnostics::default();
    dressings(&scene, &load(&scene), Isa::PORTABLE, &notes).unwrap();
    let notes = notes.take();
    assert!(notes.len() == 2 && notes.iter().all(|it| it.place == "subject" && it.count == 1));
}

/// A displacement that reads one of each kind of table. Each of `changes` alters one thing.
fn reader(scene: &mut Scene, changes: [bool; 9]) {
    let [texel, swapped, tile, point, name, scale, along, bound, face] = changes;
    let either = |is_changed| if is_changed { 0.75 } else { 0.5 };
    let uv = scene.input(Input::Uv);
    // Neither changes the range, so only the contents can tell.
    let first = grey_image(scene, 2, |x, y| if y == 0 { x as f32 } else { either(texel) });
    let second = grey_image(scene, 2, |_, y| y as f32);
    let [a, b] = [first, second].map(|it| look_up(scene, Tiles::Single(it), uv, Wrap::Clamp));
    let tiles = Tiles::Udim([(1001 + u32::from(tile), first), (1003, second)].into());
    let tiled = look_up(scene, tiles, uv, Wrap::Clamp);
    let points = vec![CloudPoint { position: [0.0; 3], value: [either(point); 3] }];
    let cloud = scene.add_cloud(Asset::ready("cloud", points));
    let cloud = scene.node(Texture::PointCloud { cloud, at: uv, radius: 1.0, weight: false });
    let mask = primvar(scene, if name { "other" } else { "mask" }, 1.0);
    let ptex = ptex(scene, if face { |face, _| face as f32 } else { |_, x| (x % 2) as f32 });
    let terms = [a, b, if swapped { a } else { b }, tiled, cloud, mask, ptex];
    let offset =
        terms.into_iter().fold(either(scale).into(), |all, term| scene.multiply(all, term));
    displace(scene, offset, if along { Along::Axes } else { Along::Normal }).bound =
        Some(either(bound));
}

#[test]
fn keys_follow_what_is_read_and_not_where_it_is_kept() {
    let mut crowded = Scene::default();
    for change in 0..=9 {
        reader(&mut crowded, std::array::from_fn(|at| at == change));
    }
    let mut keys: Vec<_> =
        dress(&crowded).into_iter().map(|it| it.displace.unwrap().key()).collect();
    let mut alone = Scene::default();
    reader(&mut alone, [false; 9]);
    assert_eq!(last(&alone).key(), keys[9]);
    keys.sort_unstable();
    keys.dedup();
    assert_eq!(keys.len(), 10);
}
