//! Limits hold with no clamping, and are not far too wide.

use glam::DAffine3;
use sheaf_scene::{Limits, Mapping, Noise, Space};

use super::super::intervals::GRADIENT_NOISE;
use super::*;

const FUNCTIONS: [Math; 25] = {
    use Math::*;
    [
        Add,
        Subtract,
        Multiply,
        Divide,
        MultiplyAdd,
        Lerp,
        Mean,
        Min,
        Max,
        Clamp,
        Abs,
        Floor,
        Sqrt,
        Power,
        SignedPower,
        Exp,
        Log,
        Sin,
        Cos,
        Acos,
        Atan2,
        Less,
        Equal,
        Select,
        OrElse,
    ]
};

/// One of each kind of thing that a graph starts from.
fn sources(scene: &mut Scene) -> Vec<Value> {
    let [at, uv, normal] = [Input::Position, Input::Uv, Input::Normal].map(|it| scene.input(it));
    let (space, jitter) = (Space(DAffine3::IDENTITY), 1.5.into());
    let [a, b] = [-1.0, 2.0].map(Value::from);
    let mut textures = vec![
        Texture::Fbm { space, octaves: 1, roughness: 0.5, turbulent: false },
        Texture::Fbm { space, octaves: 3, roughness: -0.7, turbulent: true },
        Texture::Marble { space, octaves: 2, roughness: 0.5, scale: 2.0, variation: 1.0 },
        Texture::Checker { mapping: Mapping::UV, a, b },
        Texture::Dots { mapping: Mapping::UV, inside: a, outside: b },
    ];
    for kind in [Noise::Perlin, Noise::Cell3, Noise::Worley { jitter }] {
        textures.extend([false, true].map(|planar| Texture::Noise { kind, at, planar }));
    }
    let mut values: Vec<_> = textures.into_iter().map(|texture| scene.node(texture)).collect();
    let [low, high] = [1.0, 3.0].map(|least| grey_image(scene, 4, |x, y| least + random(x, y)));
    values.push(look_up(scene, Tiles::Single(high), uv, Wrap::Black));
    values.push(look_up(scene, Tiles::Single(low), uv, Wrap::Repeat));
    values.push(look_up(scene, Tiles::Udim([(1001, low), (1012, high)].into()), uv, Wrap::Clamp));
    values.extend([at, normal, a, b, 0.3.into(), 0.0.into()]);
    values
}

#[test]
fn limits_hold_over_random_graphs() {
    let mut scene = Scene::default();
    let sources = sources(&mut scene);
    let unknown = primvar(&mut scene, "unknown", 0.0);
    for seed in 0..400 {
        let mut values = sources.clone();
        for step in 0..seed % 5 {
            let pick =
                |index: u32, count: usize| (random(seed, 4 * step + index) * count as f32) as usize;
            let mut arguments = [1, 2, 3].map(|index| values[pick(index, values.len())]);
            let math = FUNCTIONS[pick(0, FUNCTIONS.len())];
            arguments[pick(99, math.arguments())] =
                values[values.len() - if step == 0 { 1 + pick(98, sources.len()) } else { 1 }];
            values.push(scene.node(Texture::Math(math, arguments)));
        }
        let result = if seed % 5 == 0 {
            sources[seed as usize / 5 % sources.len()]
        } else {
            values[values.len() - 1]
        };
        let height = scene.component(result, seed as usize % 3);
        displace(&mut scene, height, Along::Normal);
        // The same numbers, but with nothing known of them.
        let free = scene.add(height, unknown);
        displace(&mut scene, free, Along::Normal);
    }
    let upright = |seed| Rest { normal: [0.0, 0.0, 1.0], ..scattered(seed) };
    let (points, mut bounded) = ((0..256).map(upright).collect::<Vec<_>>(), 0);
    for (seed, pair) in dress(&scene).chunks(2).enumerate() {
        let limits =
            pair[0].displace.as_ref().map_or(Some(Limits::Height([0.0; 2])), |it| it.limits());
        let Some(Limits::Height([low, high])) = limits else { continue };
        let free = pair[1].displace.as_ref().unwrap();
        assert_eq!(free.limits(), None);
        for [_, _, height] in free.offsets(&points, &[[0.0; 3]; 256]).unwrap() {
            assert!((low..=high).contains(&height), "{seed}: {height} is outside {low} to {high}");
        }
        bounded += 1;
    }
    assert!(bounded > 300, "only {bounded} are bounded");
}

#[test]
fn limits_are_tight_for_images_and_common_formulas() {
    let mut scene = Scene::default();
    let (uv, image) = (scene.input(Input::Uv), grey_image(&mut scene, 2, |x, _| 0.25 + x as f32));
    let texel = look_up(&mut scene, Tiles::Single(image), uv, Wrap::Repeat);
    let centred = scene.math(Math::MultiplyAdd, [texel, 2.0.into(), (-1.0).into()]);
    let square = scene.multiply(centred, centred);
    let whole = scene.math(Math::Floor, [uv]);
    let fraction = scene.subtract(uv, whole);
    let quotient = scene.divide(uv, 3.0);
    let count = scene.math(Math::Floor, [quotient]);
    let whole = scene.multiply(count, 3.0);
    let remainder = scene.subtract(uv, whole);
    let cases = [
        (centred, [-0.5, 1.5]),
        (square, [0.0, 2.25]),
        (fraction, [0.0, 1.0]),
        (remainder, [0.0, 3.0]),
    ];
    for (value, _) in cases {
        let height = scene.component(value, 0);
        displace(&mut scene, height, Along::Normal);
    }
    for (dressing, (_, expected)) in dress(&scene).into_iter().zip(cases) {
        let Some(Limits::Height(got)) = dressing.displace.unwrap().limits() else {
            panic!("unbounded")
        };
        assert!(
            glam::Vec2::from(got).abs_diff_eq(expected.into(), 1e-3),
            "{got:?} is not {expected:?}"
        );
    }
    let vector = wave(&mut scene, DVec3::X, Vec3::new(3.0, 0.0, -4.0));
    displace(&mut scene, vector, Along::Tangents);
    assert!(matches!(last(&scene).limits(), Some(Limits::Length(5.0..5.001))));
}

#[test]
fn no_choice_of_gradients_passes_the_noise_bound() {
    // At best, each corner's gradient takes the two longest components of the offset from it. The
    // cell is symmetric, so an eighth of it is searched. MaterialX scales its noises.
    let fade = |t: f32| t * t * t * (t * (6.0 * t - 15.0) + 10.0);
    let (mut solid, mut planar) = (0f32, 0f32);
    for index in 0..41u32.pow(3) {
        let at = Vec3::from([1, 41, 41 * 41].map(|stride| (index / stride % 41) as f32 / 80.0));
        let (mut in_space, mut in_plane) = (0.0, 0.0);
        for corner in 0..8 {
            let offset = (at - Vec3::from([1, 2, 4].map(|bit| f32::from(corner & bit != 0)))).abs();
            let weight = offset.map(|axis| 1.0 - fade(axis)).element_product();
            in_space += weight * (offset.element_sum() - offset.min_element());
            in_plane += weight * (offset.x + offset.y + offset.x.max(offset.y)) * 0.6616;
        }
        (solid, planar) = (solid.max(in_space), planar.max(in_plane));
    }
    assert!((1.036..GRADIENT_NOISE - 0.003).contains(&solid), "{solid}");
    assert!((0.999..1.001).contains(&planar), "{planar}");
}
