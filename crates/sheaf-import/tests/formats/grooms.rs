//! Curves, particles and hair, in every format that has them.

use glam::Vec3;
use sheaf_scene::{Basis, Content, Diagnostics, Groom, Hair, Scene, Shape, Strands, Surface};

use crate::{Folder, assert_mentions};

fn load(name: &str, text: &str, overrides: &[&str]) -> (Scene, String) {
    let folder = Folder::with(&[(name, text)]);
    (folder.load(&[name], overrides).unwrap(), folder.notes())
}

fn usd(kind: &str, body: &str, overrides: &[&str]) -> (Scene, String) {
    load(
        "a.usda",
        &format!("#usda 1.0\ndef {kind} \"fur\" {{\n{}\n}}", body.replace(';', "\n")),
        overrides,
    )
}

fn groom(scene: &Scene, index: usize) -> (&Groom, Strands) {
    let Content::Surface { shape, .. } = scene.objects[index].content else { panic!() };
    let Shape::Groom(groom) = &scene[shape] else { panic!("{:?}", scene[shape]) };
    (groom, Strands::clone(&groom.pieces[0].load(&Diagnostics::default()).unwrap()))
}

/// One of the numbers of the first strand of the first object, at so many segments from its start.
fn number(scene: &Scene, number: usize, at: f32) -> f32 {
    let (Groom { form, .. }, strands) = groom(scene, 0);
    let segment = (at as usize).min(form.basis.segments(strands.counts[0] as usize) - 1);
    form.cubic(&strands.points[segment * form.basis.stride() * form.point_size()..], number)
        .at(at - segment as f32)
}

fn place(scene: &Scene, at: f32) -> Vec3 {
    [0, 1, 2].map(|axis| number(scene, axis, at)).into()
}

fn hair(scene: &Scene) -> &Hair {
    let Content::Surface { material, .. } = scene.objects[0].content else { panic!() };
    let Surface::Hair(hair) = &scene[material].surface else { panic!("{:?}", scene[material]) };
    hair
}

#[track_caller]
fn assert_close(found: sheaf_scene::Value, expected: [f32; 3]) {
    assert!(
        found.constant().unwrap().abs_diff_eq(expected.into(), 2e-4),
        "{found:?} is not {expected:?}"
    );
}

const SEVEN: &str = "point3f[] points = [(0,0,0), (1,2,0), (2,1,0), (3,3,0), (4,0,0), (5,2,0), (6,1,0)]; int[] curveVertexCounts = [7]";

#[test]
fn each_basis_and_wrap_has_its_segments_and_its_ends() {
    for (kind, wrap, segments) in [
        ("linear", "nonperiodic", 6),
        ("linear", "periodic", 7),
        ("linear", "pinned", 6),
        ("bezier", "nonperiodic", 2),
        ("bezier", "pinned", 2),
        ("bspline", "nonperiodic", 4),
        ("bspline", "periodic", 7),
        ("bspline", "pinned", 6),
        ("catmullRom", "nonperiodic", 4),
        ("catmullRom", "periodic", 7),
        ("catmullRom", "pinned", 6),
    ] {
        let key = if kind == "linear" { "type" } else { "basis" };
        let (scene, _) = usd(
            "BasisCurves",
            &format!(
                "{SEVEN}; token {key} = \"{kind}\"; token wrap = \"{wrap}\"; float[] widths = [4, 1, 1, 1, 1, 1, 0.2]"
            ),
            &[],
        );
        assert_eq!(groom(&scene, 0).0.segments, segments, "{kind}, {wrap}");
        let [first, last] =
            [0.0, segments as f32].map(|at| place(&scene, at).extend(number(&scene, 3, at)));
        match wrap {
            "periodic" => assert!(first.abs_diff_eq(last, 1e-5), "{kind}"),
            "pinned" => assert!(
                first.abs_diff_eq([0.0, 0.0, 0.0, 2.0].into(), 1e-5)
                    && last.abs_diff_eq([6.0, 1.0, 0.0, 0.1].into(), 1e-5),
                "{kind}"
            ),
            _ => {}
        }
    }
    let (ring, _) = usd(
        "BasisCurves",
        "point3f[] points = [(0,0,0), (1,2,0), (2,1,0), (3,3,0), (4,0,0), (5,2,0)]; int[] curveVertexCounts = [6]; token wrap = \"periodic\"",
        &[],
    );
    assert_eq!((groom(&ring, 0).0.segments, place(&ring, 2.0)), (2, Vec3::ZERO));
}

#[test]
fn what_is_given_at_knots_is_straight_between_them() {
    for (basis, widths, last) in [
        ("bezier", "[3, 2, 1]", 2.0),
        ("bspline", "[3, 2.5, 2, 1.5, 1]", 4.0),
        ("catmullRom", "[3, 2.5, 2, 1.5, 1]", 4.0),
    ] {
        let body = format!(
            "{SEVEN}; token basis = \"{basis}\"; float[] widths = {widths} (interpolation = \"varying\"); normal3f[] normals = [(0, 0, 2)] (interpolation = \"constant\")"
        );
        let (scene, notes) = usd("BasisCurves", &body, &[]);
        assert!(groom(&scene, 0).0.form.is_ribbon && !notes.contains("fur"), "{notes}");
        for share in [0.0, 0.3, 1.0] {
            assert!(
                (number(&scene, 3, share * last) - (1.5 - share)).abs() < 1e-5
                    && (number(&scene, 6, share * last) - 1.0).abs() < 1e-5,
                "{basis}"
            );
        }
    }
}

#[test]
fn faulty_curves_are_repaired_or_left_out_and_counted_under_their_name() {
    let body = "token type = \"linear\"; int[] curveVertexCounts = [4, 1, 0, 2, 2, 2, 2]
        point3f[] points = [(0,0,0), (1,0,0), (1,0,0), (2,0,0), (5,5,5), (1,1,1), (1,1,1), (0,0,0), (0,1,0), (0,0,0), (nan,0,0), (0,0,0), (0,0,1)]
        float[] widths = [1, 1, 1, 1, 1, 1, 1, 0, 0, 1, 1, 1, -1]; float[] primvars:odd = [1, 2] (interpolation = \"vertex\")";
    let (scene, notes) = usd("BasisCurves", body, &[]);
    let (groom, strands) = groom(&scene, 0);
    assert_eq!((groom.segments, &strands.counts[..], place(&scene, 1.5).x), (3, &[3, 2][..], 1.5));
    let faults = [
        "2 of 7 curves with too few points",
        "1 of 7 curves with no length",
        "1 of 7 curves with no width",
        "not a number",
        "repeated points",
        "negative width",
    ];
    assert_mentions(&notes, &faults);
    assert_mentions(&notes, &["/fur: primvars:odd is ignored"]);

    for (body, cause) in [
        ("int[] curveVertexCounts = [9]", "sum to 9, but there are 2"),
        ("int[] curveVertexCounts = [-2]", "holds -2"),
        ("int[] curveVertexCounts = [2]\ntoken basis = \"bspine\"", "bspline"),
    ] {
        let text = format!(
            "#usda 1.0\ndef BasisCurves \"fur\" {{\npoint3f[] points = [(0,0,0), (1,0,0)]\n{body}\n}}"
        );
        assert_mentions(
            Folder::with(&[("a.usda", &text)]).load(&["a.usda"], &[]).unwrap_err(),
            &["/fur", cause],
        );
    }
}

#[test]
fn points_have_their_sizes_colours_velocities_and_ids_in_usd_and_in_ply() {
    let body = "point3f[] points = [(0,0,0), (1,2,3)]; float[] widths = [1, 4]; vector3f[] velocities = [(24,0,0), (0,48,0)]; int64[] ids = [7, 9]
        color3f[] primvars:displayColor = [(1,0,0), (0,0,1)] (interpolation = \"vertex\")";
    let header = ["x", "y", "z", "radius", "vx", "vy", "vz", "id"]
        .map(|name| format!("property float {name}\r\n"))
        .concat();
    let ply = format!(
        "ply\r\nformat ascii 1.0\r\nelement vertex 2\r\n{header}property uchar red\r\nproperty uchar green\r\nproperty uchar blue\r\nelement face 0\r\nend_header\r\n0 0 0 0.5 24 0 0 7 255 0 0\r\n1 2 3 2 0 48 0 9 0 0 255\r\n"
    );
    let randoms = [
        usd("Points", body, &["shutter=[0, 0.5]"]).0,
        load("a.ply", &ply, &["shutter=[0, 0.5]"]).0,
    ]
    .map(|scene| {
        let (Groom { form, segments, .. }, strands) = groom(&scene, 0);
        let [points, values] = strands.each(form).last().unwrap();
        assert_eq!(
            (form.basis, *segments, &*form.at_strands[0].0),
            (Basis::Point, 2, "displayColor")
        );
        assert_eq!(
            (points, &values[..3]),
            (&[1.0, 2.0, 3.0, 1.0, 3.0, 3.0, 2.0][..], &[0.0, 0.0, 1.0][..])
        );
        values[values.len() - 1]
    });
    assert_eq!(randoms[0], randoms[1]);

    let bare = "ply\nformat ascii 1.0\nelement vertex 2\nproperty float x\nproperty float y\nproperty float z\nend_header\n0 0 0\n1 1 1\n";
    let folder = Folder::with(&[
        ("a.ply", bare),
        ("a.toml", "objects.dust = { file = 'a.ply', radius = 0.25 }"),
    ]);
    assert_eq!(number(&folder.load(&["a.toml"], &[]).unwrap(), 3, 0.0), 0.25);
    assert_mentions(folder.notes(), &["a.ply: the points have no `radius`"]);

    let folder = Folder::with(&[
        ("none.ply", &bare.replace("vertex 2", "vertex 0")),
        ("a.toml", "objects.dust.file = 'none.ply'"),
    ]);
    assert!(folder.load(&["a.toml"], &[]).unwrap().objects.is_empty());
    assert_mentions(folder.notes(), &["none.ply: data beyond the counts"]);
    assert_mentions(
        usd("Points", "point3f[] points = [(0,0,0), (1,2,3)]; int64[] ids = [7]", &[]).1,
        &["/fur: ids are ignored"],
    );
}

#[test]
fn a_radius_reaches_the_curves_of_instances() {
    let text = r#"#usda 1.0
def PointInstancer "crowd" {
    rel prototypes = </crowd/fur>
    int[] protoIndices = [0, 0]
    point3f[] positions = [(0,0,0), (1,0,0)]
    def Points "fur" { point3f[] points = [(0,0,0)] }
}"#;
    let folder = Folder::with(&[
        ("a.usda", text),
        ("a.toml", "objects.all = { file = 'a.usda', radius = 0.125 }"),
    ]);
    let scene = folder.load(&["a.toml"], &[]).unwrap();
    let mut content = scene.objects[0].content;
    while let Content::Group(group) = content {
        content = scene[group].objects[0].content;
    }
    let Content::Surface { shape, .. } = content else { panic!("{content:?}") };
    let Shape::Groom(groom) = &scene[shape] else { panic!() };
    assert_eq!(groom.pieces[0].load(&Diagnostics::default()).unwrap().points[3], 0.125);
}

#[test]
fn pbrt_curves_that_share_a_state_are_one_groom() {
    let curve = |more: &str| {
        format!(
            "AttributeBegin Shape \"curve\" \"point3 P\" [0 0 0 1 2 0 2 2 0 3 0 0 4 1 0] {more} AttributeEnd\n"
        )
    };
    let [cubic, quadratic] = ["\"float width0\" 0.4 \"float width1\" 0", "\"integer degree\" 2"]
        .map(|more| curve(&format!("\"string basis\" \"bspline\" {more}")));
    let (scene, notes) = load(
        "a.pbrt",
        &format!("WorldBegin\n{cubic}{quadratic}{cubic}Translate 1 0 0\n{cubic}"),
        &[],
    );
    assert_eq!(
        Vec::from_iter((0..scene.objects.len()).map(|at| groom(&scene, at).0.segments)),
        [4, 3, 2]
    );
    assert!(!notes.contains("curves"), "{notes}");
    assert!(
        [(0.0, 0.2), (0.5, 0.15), (2.0, 0.0)]
            .iter()
            .all(|&(at, radius)| (number(&scene, 3, at) - radius).abs() < 1e-6)
    );
    let (scene, _) = load("a.pbrt", &format!("WorldBegin\n{quadratic}"), &[]);
    assert!(place(&scene, 0.5).abs_diff_eq(Vec3::new(1.0, 1.75, 0.0), 1e-6));
}

#[test]
fn every_format_gives_the_same_hair() {
    let sphere = "objects.a = { type = 'sphere', material = 'a' }\n[materials.a]\n";
    let pbrt = |list: &str| {
        load("a.pbrt", &format!("WorldBegin Material \"hair\" {list} Shape \"sphere\""), &[]).0
    };
    let document = r#"<materialx version="1.39">
        <deon_hair_absorption_from_melanin name="dye" type="vector3"><input name="melanin_concentration" type="float" value="0.75"/></deon_hair_absorption_from_melanin>
        <chiang_hair_roughness name="r" type="multioutput"><input name="longitudinal" type="float" value="0.3"/><input name="azimuthal" type="float" value="0.3"/></chiang_hair_roughness>
        <chiang_hair_bsdf name="b" type="BSDF"><input name="absorption_coefficient" type="vector3" nodename="dye"/><input name="cuticle_angle" type="float" value="0.488889"/>
        <input name="roughness_R" type="vector2" nodename="r" output="roughness_R"/><input name="roughness_TT" type="vector2" nodename="r" output="roughness_TT"/>
        <input name="roughness_TRT" type="vector2" nodename="r" output="roughness_TRT"/></chiang_hair_bsdf>
        <surface name="s" type="surfaceshader"><input name="bsdf" type="BSDF" nodename="b"/></surface>
        <surfacematerial name="m" type="material"><input name="surfaceshader" type="surfaceshader" nodename="s"/></surfacematerial></materialx>"#;
    let folder =
        Folder::with(&[("a.mtlx", document), ("a.toml", &format!("{sphere}file = 'a.mtlx'"))]);
    let shot = load("a.toml", &format!("{sphere}type = 'hair'\nmelanin = 0.75"), &[]).0;
    for scene in [
        pbrt("\"float eumelanin\" 0.693147 \"float pheomelanin\" 0.693147"),
        shot,
        folder.load(&["a.toml"], &[]).unwrap(),
    ] {
        let hair = hair(&scene);
        assert_close(hair.absorption, [0.42005, 0.76038, 1.67742]);
        assert_close(hair.tilt, [0.034_907; 3]);
        hair.variances
            .iter()
            .zip([0.08461, 0.02115, 0.33844])
            .for_each(|(&found, variance)| assert_close(found, [variance; 3]));
        assert_close(hair.scales[2], [0.11716; 3]);
    }
    assert!(!folder.notes().contains("a.mtlx"));
    assert_close(hair(&pbrt("\"rgb reflectance\" [0.5 0.5 0.5]")).absorption, [0.013_856; 3]);
}

#[test]
fn curves_with_no_shader_are_hair_whose_colour_can_be_overridden() {
    let grey = usd("BasisCurves", SEVEN, &[]).0;
    let dyed = usd("BasisCurves", SEVEN, &["overrides.fur.base_color='$value * 2'"]).0;
    assert!(hair(&grey).absorption.constant().unwrap().min_element() > 0.005);
    assert_close(hair(&dyed).absorption, [0.0; 3]);
}

#[test]
fn curves_that_glow_or_have_an_inside_become_closed_meshes() {
    let body = "token type = \"linear\"; point3f[] points = [(0,0,0), (0,3,0)]; int[] curveVertexCounts = [2]; float[] widths = [2, 2]";
    for changes in
        [&["overrides.fur.emission=1"][..], &["overrides.fur.material=a", "materials.a.type=glass"]]
    {
        let (scene, _) = usd("BasisCurves", body, changes);
        let Content::Surface { shape, .. } = scene.objects[0].content else { panic!() };
        let Shape::Pieces(pieces) = &scene[shape] else { panic!() };
        let mesh = pieces[0].load(&Diagnostics::default()).unwrap();
        let cones = mesh
            .triangles
            .iter()
            .map(|it| it.map(|at| Vec3::from(mesh.positions[at as usize]) + 5.0))
            .map(|[a, b, c]| a.dot(b.cross(c)) / 6.0);
        let share = cones.sum::<f32>() / (std::f32::consts::PI * (3.0 + 4.0 / 3.0));
        assert!((0.95..1.0).contains(&share), "{share}");
    }
}
