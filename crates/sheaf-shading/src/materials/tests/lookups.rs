//! Images read at coordinates that a graph works out.

use sheaf_scene::{Input, Math, Tiles};

use super::*;

fn look_up(scene: &mut Scene, tiles: Tiles, at: Value) -> MaterialId {
    let (interpolation, channel) = (Interpolation::Linear, Channel::Colour);
    paint(scene, Texture::Lookup { tiles, at, wrap: [Wrap::Repeat; 2], interpolation, channel })
}

/// Stripes whose contrast tells which level has been read.
fn stripes(scene: &mut Scene) -> sheaf_scene::ImageId {
    let image = floats(64, 64, |x, _| [0, 1, 2, 3].map(|bit| (x >> (2 * bit) & 1) as f32));
    scene.add_image(Asset::ready("stripes", image))
}

#[test]
fn each_udim_tile_covers_its_own_square() {
    let mut scene = Scene::default();
    let tiles = [1001, 1002, 1010, 1023].map(|number| {
        let image = floats(2, 1, |x, _| [(number - 1000) as f32, x as f32, 1.0, 1.0]);
        (number, scene.add_image(Asset::ready("tile", image)))
    });
    let uv = scene.input(Input::Uv);
    let material = look_up(&mut scene, Tiles::Udim(tiles.into()), uv);
    let places = (-2..24i32).flat_map(|u| {
        (-1..5).map(move |v| (0.5 * f64::from(u) + [0.1, 0.4][u as usize & 1], f64::from(v) + 0.3))
    });
    let hits: Vec<_> = places.map(|(u, v)| Hit::flat(material, u, v)).collect();
    check(&scene, &hits, 1e-6, |hit| match hit.uv.floor().as_ivec2().to_array() {
        [u @ (0 | 1 | 9), v @ 0] | [u @ 2, v @ 2] => {
            DVec3::new((1 + u + 10 * v).into(), (hit.uv.x.fract() > 0.5).into(), 1.0)
        }
        _ => DVec3::ZERO,
    });
}

#[test]
fn a_lookup_is_filtered_by_the_slope_of_its_coordinates() {
    let functions: [(Math, f32); 14] = [
        (Math::Multiply, 3.0),
        (Math::Divide, 0.4),
        (Math::Subtract, 0.2),
        (Math::Min, 0.5),
        (Math::Max, 0.5),
        (Math::Abs, 0.0),
        (Math::Sqrt, 0.0),
        (Math::Power, 2.5),
        (Math::Exp, 0.0),
        (Math::Log, 0.0),
        (Math::Sin, 0.0),
        (Math::Cos, 0.0),
        (Math::Acos, 0.0),
        (Math::Atan2, 0.3),
    ];
    for ((math, other), input) in
        functions.into_iter().zip([Input::Uv, Input::Position].into_iter().cycle())
    {
        for (u, swapped) in
            [(0.31, false), (0.77, false), (0.62, matches!(math, Math::Divide | Math::Atan2))]
        {
            let mut scene = Scene::default();
            let (image, place) = (stripes(&mut scene), scene.input(input));
            let mut arguments = [scene.component(place, 0), other.into()];
            arguments.rotate_left(swapped.into());
            let at = scene.math(math, arguments);
            let computed = look_up(&mut scene, Tiles::Single(image), at);

            // The same, by the straight line that touches the function there.
            let of = |u: f32| {
                if swapped { math.apply(other, u, 0.0) } else { math.apply(u, other, 0.0) }
            };
            let slope = (of(u + 1e-3) - of(u - 1e-3)) / 2e-3;
            let mapping = Mapping::Uv {
                scale: Vec2::new(slope, 0.0),
                offset: Vec2::splat(of(u) - slope * u),
            };
            let (wrap, interpolation, channel) =
                (Wrap::Repeat, Interpolation::Linear, Channel::Colour);
            let linear = paint(
                &mut scene,
                Texture::Image {
                    image,
                    mapping,
                    wrap,
                    interpolation,
                    channel,
                    scale: 1.0,
                    invert: false,
                },
            );
            for footprint in [0.01, 0.05, 0.2] {
                let shaded = shade(
                    &scene,
                    &[computed, linear].map(|id| Hit::flat(id, u.into(), 0.0).wide(footprint)),
                );
                let [got, want] = [0, 1].map(|at| shaded[at].reflectance());
                assert!(
                    got.abs_diff_eq(want, 2e-3),
                    "{math:?} at {u}, {footprint} wide: {got} is not {want}"
                );
            }
        }
    }
}

#[test]
fn a_coordinate_that_wraps_leaves_no_blurred_seam() {
    let mut scene = Scene::default();
    let (image, uv) = (stripes(&mut scene), scene.input(Input::Uv));
    let whole = scene.math(Math::Floor, [uv]);
    let part = scene.subtract(uv, whole);
    let materials = [uv, part].map(|at| look_up(&mut scene, Tiles::Single(image), at));
    let shaded = shade(&scene, &materials.map(|id| Hit::flat(id, 0.99, 0.5).wide(0.03)));
    assert_eq!(shaded[0].reflectance(), shaded[1].reflectance());
}

#[test]
fn a_quick_lookup_is_bilinear_when_magnified_and_otherwise_one_texel() {
    let bytes = (0..37 * 20u32).map(|at| hash::mix(at).to_le_bytes()).collect();
    let image = Image {
        width: 37,
        height: 20,
        has_alpha: false,
        pixels: Pixels::Bytes(bytes, Encoding::Srgb),
    };
    let mut scene = Scene::default();
    let linear = image_texture(&mut scene, image, Wrap::Repeat);
    let mut nearest = linear.clone();
    if let Texture::Image { interpolation, .. } = &mut nearest {
        *interpolation = Interpolation::Nearest;
    }
    let [linear, nearest] = [linear, nearest].map(|texture| paint(&mut scene, texture));
    let texels = |seed: u32| [0.0, 0.49, 0.51, 3.0, 100.0][seed as usize % 5];
    let hit = |id, seed| Hit::flat(id, random(seed, 0), random(seed, 1)).wide(texels(seed) / 37.0);
    let quick = compile_at(&scene, &Diagnostics::default(), DVec3::ZERO).unwrap();
    let got = shade_with(&quick, &(0..200).map(|seed| hit(linear, seed)).collect::<Vec<_>>());
    let like = |seed| hit(if texels(seed) < 0.5 { linear } else { nearest }, seed);
    for (got, want) in got.iter().zip(shade(&scene, &(0..200).map(like).collect::<Vec<_>>())) {
        assert_eq!(got.reflectance(), want.reflectance());
    }
}

#[test]
fn a_stretched_texel_is_not_a_step() {
    let mut scene = Scene::default();
    let ramp = image_texture(&mut scene, floats(2048, 32, |_, y| [y as f32; 4]), Wrap::Clamp);
    let material = paint(&mut scene, ramp);
    let hits: Vec<_> = (20..80)
        .map(|step| Hit::flat(material, 0.5, f64::from(step) / 100.0).wide(8.0 / 2048.0))
        .collect();
    let quick = compile_at(&scene, &Diagnostics::default(), DVec3::ZERO).unwrap();
    for (hit, shaded) in hits.iter().zip(shade_with(&quick, &hits)) {
        assert!((shaded.reflectance().x - (31.5 - 32.0 * hit.uv.y)).abs() < 1e-4, "{hit:?}");
    }
}

#[test]
fn every_srgb_byte_is_decoded_as_the_standard_says() {
    let pixels = Pixels::Bytes((0..=255).map(|byte| [byte; 4]).collect(), Encoding::Srgb);
    let mut scene = Scene::default();
    let texture = image_texture(
        &mut scene,
        Image { width: 256, height: 1, has_alpha: false, pixels },
        Wrap::Clamp,
    );
    let material = paint(&mut scene, texture);
    let hits: Vec<_> =
        (0..256).map(|byte| Hit::flat(material, (f64::from(byte) + 0.5) / 256.0, 0.5)).collect();
    let exact = |hit: &Hit| {
        DVec3::splat(Encoding::Srgb.decode((hit.uv.x * 256.0).floor() as f32 / 255.0).into())
    };
    check(&scene, &hits, 5e-7, exact);
    check(&scene, &[hits[0], hits[255]], 0.0, exact);
}
