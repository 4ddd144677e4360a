use proptest::prelude::*;
use sheaf_scene::{Diagnostics, Input, Noise, Rgb, Texture};

use super::*;

/// The point at which expressions are evaluated.
const UV: Rgb = Rgb::new(0.25, 0.75, 0.0);
const POSITION: Rgb = Rgb::new(1.5, -2.25, 3.0);

fn compile(text: &str) -> Outcome<(Scene, Value)> {
    let (diagnostics, mut scene) = (Diagnostics::default(), Scene::default());
    let beside = &File::Memory { name: "test".into(), bytes: [].into() };
    let previous = Some(Rgb::new(0.2, 0.4, 0.8).into());
    let expression = Expression { text, beside, place: "test", tag: Tag::Data, previous };
    let compiled = expression.compile(&mut scene, &mut Context::new(&diagnostics))?;
    Ok((scene, compiled.value))
}

/// Cell noise is a hash of the cell here, and any other noise is the sine of its point.
fn evaluate(text: &str) -> Rgb {
    let (scene, value) = compile(text).unwrap_or_else(|fault| panic!("{text}: {fault:?}"));
    let mut results = Vec::<Rgb>::new();
    let of = |results: &[Rgb], value: Value| match value {
        Value::Constant(value) => value,
        Value::Texture(id) => results[id.0 as usize],
    };
    for texture in &scene.textures {
        let of = |value| of(&results, value);
        results.push(match *texture {
            Texture::Input(Input::Uv) => UV,
            Texture::Input(_) => POSITION,
            Texture::Component(value, channel) => Rgb::splat(of(value)[channel]),
            Texture::Combine(parts) => parts.map(|part| of(part).x).into(),
            Texture::Math(math, arguments) => {
                let [a, b, c] = arguments.map(of);
                [0, 1, 2].map(|at| math.apply(a[at], b[at], c[at])).into()
            }
            Texture::Noise { kind: Noise::Cell | Noise::Cell3, at, .. } => {
                let sum = of(at).floor().as_dvec3().dot([12.9898, 78.233, 37.719].into());
                Rgb::splat((sum.sin() * 43_758.545).rem_euclid(1.0) as f32)
            }
            Texture::Noise { at, .. } => of(at).map(f32::sin),
            ref other => panic!("{other:?}"),
        });
    }
    of(&results, value)
}

#[track_caller]
fn check<T: Copy + Into<Value>>(cases: &[(&str, T)]) {
    for &(text, expected) in cases {
        let (found, expected) = (evaluate(text), expected.into().constant().unwrap());
        assert!(found.abs_diff_eq(expected, 2e-5), "{text} gives {found}, and not {expected}");
    }
}

#[test]
fn operators_bind_as_in_seexpr() {
    check(&[
        ("1 + 2 * 3 - 8 / 4 / 2", 6.0),
        ("-2 ^ 2", -4.0),
        ("2 ^ 3 ^ 0", 2.0),
        ("2 ^ -1 * 4", 2.0),
        ("~u * 2", 1.5),
        ("!0 + !v", 1.0),
        ("-7 % 3 + fmod(-7, 3) * 10 + u % 0", -8.0),
        ("1 < 2 == 2 >= 2", 1.0),
        ("1 || 0 && 0", 1.0),
        ("(u && v) + (u <= .25) + (u != u)", 2.0),
        ("([1, 2, 3] == [1, 2, 4]) + ([1, 9, 9] < 2) * 2", 2.0),
        ("u > 1 ? 1 : v > 1 ? 2 : 3", 3.0),
        ("u ? v < 0 ? 1 : 2 : 3", 2.0),
        ("1 ? u : v -> invert() * 2 -> max(0)", 1.5),
        ("-P[1] ^ 2 + P[v * 3] + P[v * 9]", -2.0625),
        ("('a' + \"b\" == 'ab') + ('it\\'s' != \"it's\")", 1.0),
        ("1e-1 + .5 + 2. # a comment \\n + $frame", 3.6),
    ]);
    check(&[("[u, P, 2] * 2 + $value", Rgb::new(0.7, 3.4, 4.8))]);
}

#[test]
fn branches_select_what_they_assign() {
    check(&[
        ("$a = 3; a += 1; a *= a; a -= 6; a /= 2; a ^= 2; a %= 7; $a", 4.0),
        ("u = u * 2; u", 0.5),
        ("if (u < v) { u = 7; } u", 7.0),
        ("a = 1; if (u > v) { a = 2; } a;", 1.0),
        ("a = 1; if (u > 1) { a = 2; } else if (v) { a += 10; } else if (u) { a = 4; } a", 11.0),
        ("if (u > 1) { a = 2; } else { if (v) { a = 5; } else { a = 6; } a += 1; } a", 6.0),
        ("a = 1; b = 1; if (u) { a = 2; } else { b = a + 5; } a * 10 + b", 21.0),
        ("if (2) { s = 'x'; } else { s = 'y'; t = 1; } s == 'x'", 1.0),
    ]);
}

#[test]
fn constants_leave_no_nodes() {
    let text =
        "a = hsi([1, .5, 0], 30, 1, 1); if (frame > 0) { a *= 2; } curve(a, 0, 0, 4, 3, 1, 4)";
    let (scene, value) = compile(text).unwrap();
    assert!(value.constant().is_some() && scene.textures.is_empty());
    assert_eq!(scene.frame, Some(1.0));
    assert_eq!(compile("u").unwrap().0.frame, None);
}

#[test]
fn maths_agrees_with_the_standard_library() {
    type Reference = fn(f32) -> f32;
    let functions: [(&str, Reference); 16] = [
        ("round", f32::round),
        ("ceil", f32::ceil),
        ("trunc", f32::trunc),
        ("cbrt", f32::cbrt),
        ("log10", f32::log10),
        ("tan", f32::tan),
        ("asin", f32::asin),
        ("atan", f32::atan),
        ("sinh", f32::sinh),
        ("cosh", f32::cosh),
        ("tanh", f32::tanh),
        ("asinh", f32::asinh),
        ("acosh", f32::acosh),
        ("atanh", f32::atanh),
        ("sind", |x| x.to_radians().sin()),
        ("acosd", |x| x.acos().to_degrees()),
    ];
    for (name, reference) in functions {
        for x in [-2.5f32, -0.7, 0.3, 0.5, 1.9].into_iter().filter(|&x| reference(x).is_finite()) {
            let (found, expected) = (evaluate(&format!("{name}({x})")).x, reference(x));
            assert!((found - expected).abs() < 1e-5 * expected.abs().max(1.0), "{name}({x})");
        }
    }
    check(&[("angle([1, 0, 0], [1, 1, 0]) * 4 / PI", 1.0), ("dist(1, 1, 1, 4, 5, 1)", 5.0)]);
    check(&[
        ("rotate([1, 0, 0], [0, 0, 2], PI / 2)", Rgb::Y),
        ("up([0, 1, 0], [3, 0, 4])", Rgb::new(0.6, 0.0, 0.8)),
        ("up([0, 1, 0], [0, -2, 0])", Rgb::NEG_Y),
    ]);
}

#[test]
fn remapping_and_colour_follow_their_definitions() {
    check(&[
        ("fit(u, 0, 1, 10, 2) + expand(u, 0, .5) + compress(u, 4, 8)", 13.5),
        ("smoothstep(u, 1, 0)", 0.84375),
        ("gaussstep(.5, 0, 1) + gaussstep(-1, 0, 1) + boxstep(1, 1)", 1.25),
        ("bias(.5, .2) + gamma(u, 2)", 0.7),
        ("contrast(u, .8) + 10 * contrast(v, .5)", 7.6),
        ("remap(v, 0, .5, 1, linear) + remap(-v, 0, .5, 1, smooth) + remap(v, 0, .5, 0)", 1.59375),
    ]);
    check(&[
        ("rgbtohsl([.2, .4, .8])", Rgb::new(11.0 / 18.0, 0.6, 0.5)),
        ("hsi([1, 0, 0], 240, 1, .5, .5)", Rgb::Y * 0.75),
        ("midhsi([1, 0, 0], 120, 1, 2, 0)", Rgb::Z * 0.5),
        ("saturate([0, 1, 0], 0)", Rgb::splat(0.7152)),
    ]);
    for colour in [[0.9, 0.8, 0.6], [0.1, 0.0, 0.3], [3.0, 0.5, 1.0], [-0.5, 0.2, 0.1], [0.4; 3]] {
        check(&[(&*format!("hsltorgb(rgbtohsl({colour:?}))"), Rgb::from(colour))]);
    }
}

#[test]
fn curves_pass_through_their_points() {
    check(&[
        ("curve(u, 1, 5, 1, 0, 1, 1)", 2.0),
        ("curve(u, 0, 1, 0, 1, 5, 0) + curve(2, 0, 1, 0, 1, 5, 0) + curve(-1, 0, 1, 3)", 7.0),
        ("curve(u, 0, 0, 2, 1, 1, 2)", 0.15625),
        // The slope at 1 is 2, unless the segment beside it is monotone and level.
        ("curve(.5, 0, 0, 3, 1, 0, 3, 2, 4, 3)", -0.25),
        ("curve(.5, 0, 0, 4, 1, 0, 4, 2, 4, 4)", 0.0),
        ("curve(1, 0, 0, 1, 1, 1, 1, 1, 7, 1, 2, 9, 1)", 7.0),
        ("spline(u, 0, 1, 4, 9, 16)", 2.25),
        ("spline(-1, 0, 1, 4, 9, 16) + spline(1, 0, 1, 4, 9, 16)", 10.0),
    ]);
    check(&[("ccurve(v, 0, [1, 0, 0], 1, 1, [0, 0, 1], 1)", Rgb::new(0.25, 0.0, 0.75))]);
}

#[test]
fn choices_follow_their_weights() {
    check(&[
        ("choose(v, 1, 2, 3) + choose(-1, 10, 20) + choose(1, 100, 200)", 213.0),
        ("wchoose(u, 1, 1, 2, 0, 3, 7) + wchoose(0, 10, 0, 20, 1) + wchoose(1, 5, 1, 6, 0)", 28.0),
        ("cycle(-1, 2, 4) + cycle(7.5, 10, 12)", 15.0),
    ]);
    let mut counts = [0; 4];
    for seed in 0..600 {
        counts[evaluate(&format!("pick({seed} / 7, 0, 3, 4, 0)")).x as usize] += 1;
    }
    let is_near = |count: i32, expected: i32| (count - expected).abs() < 40;
    assert!(counts[1] == 0 && is_near(counts[0], 400) && is_near(counts[3], 100), "{counts:?}");
}

#[test]
fn noises_are_built_as_described() {
    check(&[
        ("fbm(P, 1) - noise(P)", 0.0),
        ("vfbm(P, 2, 3, .25) - vnoise(P) - vnoise(P * 3 + [19.19, 7.31, 13.57]) / 4", 0.0),
        ("vturbulence(P, 1) - abs(vnoise(P))", 0.0),
        ("pnoise(P + .125 + [2, -6, 4], [2, 3, 4]) - pnoise(P + .125, [2, 3, 4])", 0.0),
        ("abs(snoise4(P, 1.9999) - snoise4(P, 2)) < .001", 1.0),
        ("(hash(.1) != hash(.1001)) * (hash(1, 2) != hash(2, 1)) * (rand() != rand())", 1.0),
    ]);
    assert_ne!(evaluate("pnoise(P + .125, 3)"), evaluate("pnoise(P + 1.125, 3)"));
}

#[test]
fn faults_mark_their_text() {
    for (text, marked, cause) in [
        ("height = 1; 2 * $hieght", "$hieght", "did you mean \"height\""),
        ("u -> smothstep(0, 1)", "smothstep", "did you mean \"smoothstep\""),
        ("fbm()", "fbm", "fbm(p, octaves = 6, lacunarity = 2, gain = 0.5), found 0"),
        ("sin(1, 2)", "sin", "found 2 arguments"),
        ("fbm(P, u * 4)", "u * 4", "cannot vary"),
        ("voronoi(P, 6)", "6", "from 1 to 5"),
        ("curve(u, 0, 1)", "curve", "for each point"),
        ("[1, 2]", "[1, 2]", "3 parts"),
        ("P[1 + 2]", "1 + 2", "0, 1 or 2"),
        ("P.x", ".x", "[0]"),
        ("1 + 'é'", "'é'", "found a string"),
        ("1 § 2", "§", "no meaning"),
        ("2u", "2u", "not a number"),
        ("1e30 * 1e30", "1e30 * 1e30", "finite"),
        ("(1 + 2", "", "expected `)`"),
        ("a = 1 a", "", "`;`"),
        ("a = 1;", "", "its result"),
        ("if (u) { a = 1; } a", "a", "only some branches"),
        ("texture(u < 1 ? 'a' : 'b')", "u < 1", "a string cannot depend"),
        ("texture('a', u, v, 'clmap')", "'clmap'", "did you mean \"clamp\""),
        ("pointcloud('a.ply', 'Cd', P, -1)", "-1", "more than 0"),
    ] {
        let fault = compile(text).unwrap_err();
        assert!(
            text[fault.span.clone()] == *marked && fault.cause.contains(cause),
            "{text}: {fault:?}"
        );
    }
}

#[test]
fn only_nesting_and_size_are_limited() {
    let links = ["u + ", "1 ^ ", "-", "u < 0 ? 0 : ", "a = u; ", "if (u) { a = 1; } else "];
    for (link, end) in links.into_iter().zip(["u", "u", "u", "u", "a", "{ a = 2; } a"]) {
        compile(&format!("{}{end}", link.repeat(10_000))).unwrap();
    }
    compile(&format!("u{}", "->abs()[0]".repeat(10_000))).unwrap();
    for (open, close) in [("(", ")"), ("abs(", ")"), ("1 ? ", " : 0"), ("[0, 0, ", "]")] {
        let nest = |depth| compile(&format!("{}u{}", open.repeat(depth), close.repeat(depth)));
        nest(limits::EXPRESSION_NESTING).unwrap();
        assert!(nest(limits::EXPRESSION_NESTING + 1).unwrap_err().cause.contains("nesting limit"));
    }
    for (text, cause) in [
        ("if (u) {".repeat(10_000), "nesting limit"),
        (" ".repeat(limits::EXPRESSION_LENGTH + 1), "bytes"),
        (format!("s = 'a'; {} 1", "s += s;".repeat(99)), "string is past"),
        (format!("{}1", "pnoise(P,9)+".repeat(10_000)), "operations"),
    ] {
        assert!(compile(&text).unwrap_err().cause.contains(cause), "{cause}");
    }
}

#[test]
fn the_manual_names_every_function_and_variable() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/expressions.md");
    let manual = std::fs::read_to_string(path).unwrap();
    let functions = functions::all().map(|function| function.name);
    for name in functions.chain(variables::GIVEN.map(|(name, _)| name)) {
        assert!(
            manual.contains(&format!("`{name}`")) || manual.contains(&format!("`{name}(")),
            "{name}"
        );
    }
}

const PROGRAM: &str = "$a = fbm ( P * 2 , 3 ) -> contrast ( .7 ) ; s = 'x' + \"y\" ; \
    if ( a > u && ! v ) { a ^= 2 ; } else if ( s == 'xy' ) { a = [ a , 1 , - 2 ] [ 1 ] ; } else { } \
    a < 1 ? ccurve ( a , 0 , Cs , 4 , 1 , N , 3 ) : pick ( a , 1 , 5 , 2 ) % primvar ( s , 1e3 )";

/// A fault has to lie within the text, on character boundaries.
fn survives(text: &str) -> bool {
    compile(text).err().is_none_or(|fault| text.get(fault.span).is_some())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_survived(text in "\\PC{0,12}|[-+*/^!?:;,.()\\[\\]{}<>=$#'\"\\\\\n 019eunPé]{0,24}") {
        prop_assert!(survives(&text));
    }

    #[test]
    fn mutated_programs_are_survived(edits in prop::collection::vec((0..3, 0..999usize, 0..999usize), 0..4)) {
        let mut words: Vec<_> = PROGRAM.split(' ').collect();
        for &(kind, at, from) in &edits {
            let (at, word) = (at % words.len(), words[from % words.len()]);
            match kind {
                0 => words[at] = word,
                1 => words.insert(at, word),
                _ => words[at] = "",
            }
        }
        let text = words.join(" ");
        let is_sound = if edits.is_empty() { compile(&text).is_ok() } else { survives(&text) };
        prop_assert!(is_sound);
    }

    #[test]
    fn any_arguments_are_survived(
        function in prop::sample::select(functions::all().map(|f| f.name).collect::<Vec<_>>()),
        arguments in prop::collection::vec(
            prop::sample::select(&["0", "1", "4", "-3e38", "3e38 * 9", "0 * exp(999)", "u", "P", "'a'"][..]),
            0..8,
        ),
    ) {
        let text = format!("{function}({})", arguments.join(", "));
        prop_assert!(survives(&text));
    }
}
