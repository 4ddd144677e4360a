//! Networks, worked out at one point of a plane that is stretched along x.

use std::path::Path;

use sheaf_scene::{Channel, Diagnostics, Input, OpenPbr, Rgb, Surface, Texture, Value, Wrap};

use super::*;
use crate::materialx;

/// `value` at `uv`. An image holds its coordinates and 1, with an alpha of a half.
pub fn evaluate(scene: &Scene, value: Value, uv: [f32; 2]) -> Rgb {
    let Value::Texture(id) = value else { return value.constant().unwrap() };
    let of = |value| evaluate(scene, value, uv);
    let (axes, local) = ([2.0 * Rgb::X, Rgb::Y, Rgb::Z, Rgb::ONE], Rgb::new(uv[0], uv[1], 0.0));
    match scene[id] {
        Texture::Math(math, arguments) => {
            let [a, b, c] = arguments.map(of);
            [0, 1, 2].map(|at| math.apply(a[at], b[at], c[at])).into()
        }
        Texture::Component(value, channel) => Rgb::splat(of(value)[channel]),
        Texture::Combine(parts) => parts.map(|part| of(part).x).into(),
        Texture::Input(Input::Uv | Input::ObjectPosition) => local,
        Texture::Input(Input::Position) => local * Rgb::new(2.0, 1.0, 1.0) + axes[3],
        Texture::Input(Input::Dpdu) => axes[0],
        Texture::Input(Input::Dpdv) => axes[1],
        Texture::Input(Input::ObjectAxis(axis)) => axes[usize::from(axis)],
        Texture::Input(_) => Rgb::Z,
        Texture::Primvar { fallback, .. } => of(fallback),
        Texture::Lookup { channel: Channel::Alpha, .. } => Rgb::splat(0.5),
        Texture::Lookup { at, .. } => of(at).with_z(1.0),
        Texture::NormalMap { local, .. } => of(local).normalize(),
        Texture::Bump { height, .. } => {
            let rise = |[u, v]: [f32; 2]| evaluate(scene, height, [u, v]).x - of(height).x;
            let (along_x, along_y) = (rise([uv[0] + 0.05, uv[1]]), rise([uv[0], uv[1] + 0.1]));
            Rgb::new(-along_x, -along_y, 0.1).normalize()
        }
        ref other => panic!("{other:?} has no value here"),
    }
}

/// The first material of a document.
pub struct Loaded {
    pub scene: Scene,
    pub material: Material,
    pub notes: Vec<String>,
}

impl Loaded {
    pub fn file(path: &Path) -> Result<Self> {
        let (diagnostics, mut scene) = (Diagnostics::default(), Scene::default());
        let mut context = Context::new(&diagnostics);
        let outcome = materialx::read(&path.into(), &mut context).and_then(|all| {
            let (name, network, root) = &all[0];
            material(network, *root, name, "st", &mut scene, &mut context)
        });
        let material = context.finish(outcome)?;
        let notes = diagnostics.take().into_iter().map(|note| note.message).collect();
        Ok(Self { scene, material, notes })
    }

    /// A document with these `attributes` and `elements`, beside the file `a.png`.
    pub fn document(attributes: &str, elements: &str) -> Result<Self> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.mtlx");
        std::fs::write(folder.path().join("a.png"), []).unwrap();
        std::fs::write(&path, format!("<materialx {attributes}>\n{elements}</materialx>")).unwrap();
        Self::file(&path)
    }

    fn nodes(lines: &[&str]) -> Self {
        Self::document("", &elements(lines)).unwrap()
    }

    pub fn surface(&self) -> &OpenPbr {
        let Surface::OpenPbr(surface) = &self.material.surface else { panic!("not OpenPBR") };
        surface
    }

    #[track_caller]
    pub fn check(&self, value: Value, want: [f32; 3]) {
        let got = evaluate(&self.scene, value, [0.25, 0.75]);
        assert!(got.abs_diff_eq(want.into(), 1e-3), "{got} is not {want:?}");
    }

    /// The nodes that `value` depends on.
    fn reached(&self, value: Value) -> Vec<&Texture> {
        let Some(texture) = value.texture().map(|id| &self.scene[id]) else { return Vec::new() };
        texture
            .inputs()
            .into_iter()
            .flat_map(|input| self.reached(input))
            .chain([texture])
            .collect()
    }
}

/// A node for each line `name category type input=value ..`. A value `@node.output` is a link.
pub fn elements(lines: &[&str]) -> String {
    let input = |word: &str| {
        let (name, value) = word.split_once('=').unwrap();
        if let Some(link) = value.strip_prefix('@') {
            let (node, output) = link.split_once('.').unwrap_or((link, ""));
            return format!("<input name='{name}' nodename='{node}' output='{output}'/>");
        }
        let kind = match value.matches(',').count() {
            _ if value.ends_with(".png") => "filename",
            _ if value.starts_with(char::is_alphabetic) => "string",
            commas => ["float", "vector2", "color3", "color4"].get(commas).unwrap_or(&"matrix33"),
        };
        format!("<input name='{name}' type='{kind}' value='{value}'/>")
    };
    let node = |line: &&str| {
        let words: Vec<_> = line.split(' ').collect();
        let [name, category, kind, ref inputs @ ..] = words[..] else { panic!("{line}") };
        let inputs: String = inputs.iter().copied().map(input).collect();
        format!("<{category} name='{name}' type='{kind}'>{inputs}</{category}>\n")
    };
    lines.iter().map(node).collect()
}

#[test]
fn nodes_follow_their_definitions() {
    for (node, want) in [
        ("modulo color3 in1=-0.25,1.5,3 in2=2", [1.75, 1.5, 1.0]),
        ("range float in=0.25 gamma=2 outlow=1 outhigh=3", [2.0; 3]),
        ("rgbtohsv color3 in=0.2,0.4,0.8", [0.6111, 0.75, 0.8]),
        ("hsvadjust color3 in=1,0,0 amount=0.5,0.5,2", [1.0, 2.0, 2.0]),
        ("overlay color3 fg=0.25 bg=0.2,0.5,0.8", [0.1, 0.25, 0.7]),
        ("over color4 fg=0.5,0,0,0.5 bg=0,1,0,1", [0.5, 0.5, 0.0]),
        ("switch float which=@u.outx in1=7 in2=8", [7.0; 3]),
        ("ifgreatereq float value1=2 value2=2 in1=3 in2=4", [3.0; 3]),
        ("rotate2d vector2 in=1,0 amount=90", [0.0, -1.0, 0.0]),
        ("rotate3d vector3 in=1,0,0 amount=90 axis=0,0,2", [0.0, -1.0, 0.0]),
        ("UsdTransform2d vector2 in=@u rotation=90 scale=4,4 translation=1,0", [-2.0, 1.0, 0.0]),
        ("transformmatrix vector2 in=1,2 mat=0,1,0,2,0,0,5,6,1", [9.0, 7.0, 0.0]),
        ("transformpoint vector3 in=3,3,3 fromspace=world tospace=object", [1.0, 2.0, 2.0]),
        ("transformnormal vector3 in=6,4,0 fromspace=object tospace=world", [0.6, 0.8, 0.0]),
        ("ramp4 color3 valuetl=1,0,0 valuebr=0,1,0", [0.5625, 0.0625, 0.0]),
        ("ramp color4 interpolation=0 interval2=0.5", [0.5; 3]),
        ("ramp color4 interval2=0.1 interval3=0.2 color3=0,0,0,0", [1.0; 3]),
        ("swizzle color3 in=1,2,3,4 channels=a0g", [4.0, 0.0, 2.0]),
        ("tiledimage color3 file=a.png uvtiling=2,2 uvoffset=1,0", [-0.5, 1.5, 1.0]),
        (
            "image color3 file=a.png texcoord=2,0 uaddressmode=constant default=0,1,0",
            [0.0, 1.0, 0.0],
        ),
        ("UsdUVTexture multioutput file=a.png scale=2,2,2,2 bias=-1,-1,-1,0", [-0.5, 0.5, 1.0]),
        ("UsdUVTexture multioutput fallback=1,2,3,4 scale=2,2,2,2", [1.0, 2.0, 3.0]),
        ("UsdPrimvarReader vector2 varname=st", [0.25, 0.75, 0.0]),
        ("normalmap vector3 in=0.65,0.5,0.9 scale=2", [0.6, 0.0, 0.8]),
        ("heighttonormal vector3 in=@u.outx scale=12", [0.2, 0.5, 0.9]),
    ] {
        let surface = "s open_pbr_surface surfaceshader base_color=@n";
        let loaded = Loaded::nodes(&["u texcoord vector2", &format!("n {node}"), surface]);
        println!("{node}");
        loaded.check(loaded.surface().base_color, want);
        assert_eq!(loaded.notes, [""; 0]);
    }
}

#[test]
fn every_node_runs_on_its_defaults() {
    for (name, _) in library::all() {
        // These give no value that a colour can take, and a `surface` also lacks its BSDF.
        let notes = match name {
            "surface_unlit" | "chiang_hair_bsdf" | "chiang_hair_roughness" => 1,
            "surface" => 2,
            _ => 0,
        };
        for kind in ["float", "vector2", "color4"] {
            let surface = "s open_pbr_surface surfaceshader base_color=@n";
            let loaded = Loaded::nodes(&[&format!("n {name} {kind}"), surface]);
            assert!(loaded.surface().base_color.constant().is_none_or(Rgb::is_finite), "{name}");
            assert_eq!(loaded.notes.len(), notes, "{name}: {:?}", loaded.notes);
        }
    }
}

#[test]
fn what_blender_writes_stays_cheap() {
    let loaded = Loaded::nodes(&[
        "image image vector4 file=a.png vaddressmode=clamp",
        "texel convert vector3 in=@image",
        "map normalmap vector3 in=@texel",
        "u tangent vector3 space=world",
        "turned rotate3d vector3 in=@u amount=-90 axis=@map",
        "own normal vector3",
        "world transformnormal vector3 in=@own fromspace=object tospace=world",
        "s open_pbr_surface surfaceshader geometry_normal=@map geometry_tangent=@turned \
         coat_weight=1 geometry_coat_normal=@world",
    ]);
    let surface = loaded.surface();
    assert_eq!((surface.tangent, surface.coat_normal), (None, None));
    let reached = loaded.reached(surface.normal.unwrap());
    assert!(matches!(reached.last(), Some(Texture::NormalMap { .. })));
    let wraps =
        |node: &&Texture| matches!(node, Texture::Lookup { wrap: [Wrap::Repeat, Wrap::Clamp], .. });
    assert!(reached.iter().any(wraps));
    assert!(!reached.iter().any(|node| matches!(node, Texture::Input(Input::ObjectAxis(_)))));
}

#[test]
fn a_wide_document_computes_in_its_own_space() {
    let nodes = elements(&[
        "n multiply color3 in1=1,1,0 in2=1,0,1",
        "s open_pbr_surface surfaceshader base_color=@n subsurface_radius_scale=1,0,0",
    ]);
    let loaded = Loaded::document("colorspace='acescg'", &nodes).unwrap();
    loaded.check(loaded.surface().base_color, [1.705, -0.1303, -0.024]);
    loaded.check(loaded.surface().subsurface_radius_scale, [1.0, 0.0, 0.0]);
    assert_eq!(loaded.surface().coat_color, 1.0.into());
}

#[test]
fn what_is_not_understood_is_reported_and_what_is_unused_is_not_read() {
    let loaded = Loaded::nodes(&[
        "lost image float file=lost.png",
        "odd sparkle color3 in=1,0,0 mask=@lost",
        "s UsdPreviewSurface surfaceshader diffuseColor=@odd occlusion=@lost \
         rughness=1",
    ]);
    loaded.check(loaded.surface().base_color, [1.0, 0.0, 0.0]);
    let words = ["ND_sparkle_color3", "did you mean \"roughness\""];
    assert_eq!(loaded.notes.len(), words.len(), "{:?}", loaded.notes);
    assert!(loaded.notes.iter().zip(words).all(|(note, word)| note.contains(word)));
}

#[test]
fn a_long_chain_loads_and_a_cycle_does_not() {
    let mut lines: Vec<_> =
        (0..5000).map(|at| format!("n{at} add float in1=@n{} in2=1", at + 1)).collect();
    lines.push("s open_pbr_surface surfaceshader specular_ior=@n0".into());
    let load = |last| {
        let lines: Vec<_> = lines.iter().map(String::as_str).chain([last]).collect();
        Loaded::document("", &elements(&lines))
    };
    assert_eq!(load("n5000 constant float").unwrap().surface().specular_ior, 5000.0.into());
    let error = load("n5000 dot float in=@n1").err().unwrap().to_string();
    assert!(error.ends_with("a.mtlx:3: ND_add_float depends on itself"), "{error}");
}

#[test]
fn mixed_shaders_count_by_their_opacity() {
    let mix = "m mix surfaceshader bg=@a fg=@b mix=0.5";
    let nodes = elements(&[
        mix,
        "a open_pbr_surface surfaceshader",
        "b surface_unlit surfaceshader emission=6 opacity=0.5",
    ]);
    let loaded = Loaded::document("", &nodes).unwrap();
    let Surface::Mix { amount, .. } = loaded.material.surface else { panic!("not a mix") };
    loaded.check(amount, [1.0 / 3.0; 3]);
    loaded.check(loaded.material.opacity, [0.75; 3]);
    loaded.check(loaded.material.emission.as_ref().unwrap().radiance.into(), [2.0; 3]);
}
