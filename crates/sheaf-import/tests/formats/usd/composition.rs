//! Layers, variants, purposes, transforms, and files that are broken.

use super::*;
use crate::assert_mentions;
use crate::files::zip;

const BALL: &str = r#"def Sphere "Ball" {}"#;

fn asset() -> String {
    layer(r#"defaultPrim = "Ball""#, BALL)
}

#[test]
fn layers_are_found_like_other_files() {
    let root = r#"
        def "A" (references = @Parts\BÄLL.usda@) {}
        def "B" (payload = @P:/show/bäll.usda@) {}
        def "C" (references = @./c.usdz@) {}"#;
    let root = format!("\u{feff}{}", layer("subLayers = [@sub.usd@]", root).replace('\n', "\r\n"));
    let shot = "include = 'a.usda'\n[remap]\n'P:/show' = 'parts'";
    let folder =
        Folder::with(&[("a.usda", &root), ("parts/bäll.usda", &asset()), ("s.toml", shot)]);
    folder.write("sub.usd", asset());
    let packed = layer(r#"defaultPrim = "P""#, r#"def "P" (references = @in/b.usda@) {}"#);
    folder
        .write("c.usdz", zip(&[("a.usda", packed.as_bytes()), ("in/b.usda", asset().as_bytes())]));
    let scene = folder.load(&["s.toml"], &[]).unwrap();
    assert_eq!(names(&scene), ["/Ball", "/A", "/B", "/C"]);
    for name in ["sub.usd", "parts/bäll.usda", "c.usdz"] {
        assert!(scene.files.iter().any(|path| path.ends_with(name)), "{name}");
    }
    let notes = folder.notes();
    assert_mentions(&notes, &["letter case"]);
    assert!(!notes.contains("no path starts"), "{notes}");
}

#[test]
fn broken_compositions_are_errors() {
    let refer =
        |to: &str| layer(r#"defaultPrim = "A""#, &format!(r#"def "A" (references = @{to}@) {{}}"#));
    let deep = layer("", &format!("{}{}", "def \"A\" {\n".repeat(5000), "}".repeat(5000)));
    let cases = [
        (refer("b.usda"), refer("a.usda"), &["cycle"][..]),
        (layer("subLayers = [@b.usda@]", ""), layer("subLayers = [@./a.usda@]", ""), &["cycle"]),
        (layer("subLayers = [@x.usda@, @y.usda@]", ""), asset(), &["2 files", "x.usda", "y.usda"]),
        (refer("x.usdc"), asset(), &["x.usdc does not exist"]),
        (refer("x.abc"), asset(), &["x.abc"]),
        (refer("b.usda"), layer("", "\ndef Sphere \"A\" { double radius = ] }"), &["b.usda:4"]),
        (layer("", "def Sphere \"A\" {"), asset(), &["a.usda"]),
        ("PXR-USDC and little else".into(), asset(), &["a.usda"]),
        (String::new(), asset(), &["a.usda", "not a USD layer"]),
        (deep, asset(), &["a.usda:131", "limit"]),
        (layer("metersPerUnit = 0", BALL), asset(), &["metersPerUnit"]),
    ];
    for (a, b, words) in cases {
        let folder = Folder::with(&[("a.usda", &a), ("b.usda", &b)]);
        assert_mentions(folder.load(&["a.usda"], &[]).unwrap_err(), words);
    }
    let folder = Folder::with(&[("b.usda", &asset())]);
    folder.write("a.usdz", zip(&[("a.usda", refer("../b.usda").as_bytes())]));
    assert_mentions(folder.load(&["a.usdz"], &[]).unwrap_err(), &["outside its package"]);
}

#[test]
fn variants_are_selected_or_reported() {
    let body = r#"def Xform "Set" { def Xform "Prop" (variants = { string shape = "ball" }
            variantSets = "shape") {
        variantSet "shape" = { "ball" { def Sphere "Ball" {} } "box" { def Cube "Box" {
            double size.timeSamples = { 0: 0, 10: 10 }
        } } } } }"#;
    let with = |key: &str| try_read("timeCodesPerSecond = 30", body, &[key, "frame=4"]);
    assert_eq!(names(&read(body, &[])), ["/Set/Prop/Ball"]);
    let (scene, _) = with("usd.variants.'/Set/Prop'.shape='box'").unwrap();
    assert_eq!(names(&scene), ["/Set/Prop/Box"]);
    assert_near(points(&scene, 0)[0].abs(), [2.0; 3]);
    let error = |key| with(key).map(|_| ()).unwrap_err();
    assert_mentions(error("usd.variants.'/Set/Prop'.shape='bax'"), &["/Set/Prop", "mean \"box\""]);
    assert_mentions(error("usd.variants.'/Set/Prop'.shap='box'"), &["mean \"shape\""]);
    let (_, notes) = with("usd.variants.'/Set/Porp'.shape='box'").unwrap();
    assert_mentions(notes, &["mean \"/Set/Prop\""]);
}

#[test]
fn only_what_is_defined_active_visible_and_wanted_is_drawn() {
    let body = r#"
        def Sphere "Plain" {}
        class "Class" { def Sphere "S" {} }
        over "Over" { def Sphere "S" {} }
        def Sphere "Off" (active = false) {}
        def Xform "Blink" {
            token visibility.timeSamples = { 1: "invisible", 2: "inherited" }
            def Sphere "S" {}
        }
        def Scope "Proxy" {
            uniform token purpose = "proxy"
            def Sphere "S" {}
        }
        def Sphere "Render" { uniform token purpose = "render" }"#;
    assert_eq!(names(&read(body, &[])), ["/Plain", "/Render"]);
    let proxies = read(body, &["frame=2", "usd.purposes=['default', 'proxy']"]);
    assert_eq!(names(&proxies), ["/Plain", "/Blink/S", "/Proxy/S"]);
    assert_mentions(try_read("", body, &["usd.purposes=['prxy']"]).unwrap_err(), &["\"proxy\""]);
}

#[test]
fn operations_apply_from_last_to_first() {
    let body = r#"def Xform "Outer" { AT (100, 0, 0)
        def Mesh "Pivoted" { TRIANGLE
            float3 xformOp:translate:pivot = (0, 1, 0)
            half3 xformOp:rotateZXY = (90, 0, 90)
            float xformOp:scaleX = 2
            token[] xformOpOrder = ["xformOp:translate:pivot", "xformOp:rotateZXY",
                "xformOp:scaleX", "!invert!xformOp:translate:pivot"]
        }
        def Mesh "Reset" { TRIANGLE
            quatf xformOp:orient = (0.70710678, 0, 0, 0.70710678)
            matrix4d xformOp:transform = ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (2, 0, 5, 1))
            token[] xformOpOrder = ["!resetXformStack!", "xformOp:orient", "xformOp:transform"]
        }
        def Sphere "Collapsed" {
            float3 xformOp:scale = (1, 0, 1)
            token[] xformOpOrder = ["xformOp:scale"]
        } }"#;
    let scene = read(body, &[]);
    assert_eq!(names(&scene), ["/Outer/Pivoted", "/Outer/Reset"]);
    assert_near(points(&scene, 0)[1], [101.0, 1.0, 2.0]);
    assert_near(points(&scene, 1)[1], [0.0, 3.0, 5.0]);
}

#[test]
fn a_second_stage_joins_the_world_of_the_first() {
    let second = layer("upAxis = \"Y\"", "def Mesh \"M\" { TRIANGLE }");
    let first = layer("upAxis = \"Z\"\nmetersPerUnit = 1", BALL);
    let folder = Folder::with(&[("a.usda", &first), ("b.usda", &second)]);
    let scene = folder.load(&["a.usda", "b.usda"], &[]).unwrap();
    assert_near(points(&scene, 1)[2], [0.0, 0.0, 0.01]);
    assert_eq!((scene.up, scene.frame), (sheaf_scene::Up::Z, None));
}

#[test]
fn the_strongest_layer_wins_and_offsets_move_time() {
    let moving = r#"def Cube "A" { double size.timeSamples = { 0: 0, 10: 20 } }"#;
    let fixed = r#"def "A" (references = @c.usda@</A>) { double size = 1 }"#;
    let clipped = r#"
        def "Late" (references = @c.usda@</A> (offset = 2; scale = 2)) {}
        def "Fixed" (references = @b.usda@</A>) {}
        def Cube "Clipped" (clips = { dictionary default = {
            asset[] assetPaths = [@./c.usda@]
            string primPath = "/A"
            double2[] active = [(0, 0)]
            double2[] times = [(0, 0), (20, 10)]
        } }) { double size }"#;
    let files = [("a.usda", clipped), ("b.usda", fixed), ("c.usda", moving)];
    let folder = Folder::with(&[]);
    for (name, body) in files {
        folder.write(name, layer("", body));
    }
    let scene = folder.load(&["a.usda"], &["frame=8"]).unwrap();
    for (index, half) in [3.0, 0.5, 4.0].into_iter().enumerate() {
        assert_near(points(&scene, index)[0].abs(), [half; 3]);
    }
}

#[test]
fn old_and_terse_spellings_are_read() {
    let body = r#"def Mesh "Größe" { // An "old" file {
        FACE
        PointFloat[] points = [(.5, 1., 2.e1), (1, 0, 0), (0, 1, 0)]
        uniform uint[] holeIndices = []
        asset note = "a.png"
        asset cache.timeSamples = { 1: @a.vdb@, 2: @b.vdb@ }
    }"#;
    let scene = read(body, &[]);
    assert_eq!(names(&scene), ["/Größe"]);
    assert_near(points(&scene, 0)[0], [0.5, 1.0, 20.0]);
}

#[test]
fn what_is_left_out_is_named() {
    let body = r#"
        def NurbsCurves "A" {}
        def HermiteCurves "B" {}
        def Volume "C" {}
        def NurbsPatch "D" {}
        def Teapot "E" {}
        def PluginLight "F" {}
        def Sphere "H" { double radius.spline = { 1: 2; post held, } }"#;
    let (_, notes) = try_read("", body, &[]).unwrap();
    let words = [
        "/A: Hermite and NURBS curves",
        "1 more like it",
        "/C: a volume without",
        "NURBS",
        "Teapot",
        "PluginLight",
    ];
    assert_mentions(&notes, &words);
    assert_mentions(&notes, &["/H.radius: animation by splines"]);
}
