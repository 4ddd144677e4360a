//! Polygons, primvars, subsets and intrinsic shapes.

use std::f32::consts::PI;

use sheaf_scene::Quadric;

use super::*;
use crate::{areas, assert_mentions};

/// Two unit squares side by side, facing +Z.
fn squares(more: &str) -> String {
    format!(
        r#"def Mesh "M" {{
        point3f[] points = [(0, 0, 0), (1, 0, 0), (2, 0, 0), (0, 1, 0), (1, 1, 0), (2, 1, 0)]
        int[] faceVertexCounts = [4, 4]
        int[] faceVertexIndices = [0, 1, 4, 3, 1, 2, 5, 4]
        uniform token subdivisionScheme = "none"
        {more}
        }}"#
    )
}

fn mesh(body: &str) -> Arc<Mesh> {
    let scene = read(body, &[]);
    mesh_of(&scene, &scene.objects[0])
}

#[test]
fn indices_come_first_and_points_split_only_where_values_differ() {
    let cases = [
        ("uniform", "0, 1", 8, [5, 5, 5, 5, 5, 5, 7, 7, 7, 7, 7, 7]),
        ("uniform", "1, 1", 6, [7; 12]),
        ("vertex", "0, 1, 0, 0, 1, 0", 6, [5, 7, 7, 5, 7, 5, 7, 5, 5, 7, 5, 7]),
        ("varying", "1, 0, 0, 0, 0, 0", 6, [7, 5, 5, 7, 5, 5, 5, 5, 5, 5, 5, 5]),
        ("faceVarying", "0, 1, 0, 0, 0, 0, 0, 0", 7, [5, 7, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5]),
    ];
    for (rate, indices, vertices, expected) in cases {
        let mesh = mesh(&squares(&format!(
            r#"float[] primvars:wear = [5, 7] (interpolation = "{rate}")
            int[] primvars:wear:indices = [{indices}]
            normal3f[] normals = [(1, 0, 0)] (interpolation = "constant")
            normal3f[] primvars:normals = [(0, 0, 5), (0, 0, 7)] (interpolation = "{rate}")
            int[] primvars:normals:indices = [{indices}]"#
        )));
        assert_eq!((mesh.positions.len(), &*mesh.primvars[0].name), (vertices, "wear"), "{rate}");
        for (&vertex, value) in mesh.triangles.as_flattened().iter().zip(expected) {
            assert_eq!(mesh.primvars[0].values[vertex as usize], [value as f32; 3], "{rate}");
            assert_eq!(mesh.normals[vertex as usize], [0.0, 0.0, value as f32], "{rate}");
        }
    }
}

#[test]
fn st_is_preferred_and_other_pairs_are_kept() {
    let pair = |name| {
        format!("float2[] primvars:{name} = [(0, 1), (2, 3)] (interpolation = \"uniform\")\n")
    };
    let both = mesh(&squares(&(pair("a") + &pair("st"))));
    assert_eq!((both.uv_name.as_deref(), both.uvs[7]), (Some("st"), [2.0, 3.0]));
    assert_eq!((&*both.primvars[0].name, both.primvars[0].values[7]), ("a", [2.0, 3.0, 0.0]));
    assert_eq!(mesh(&squares(&pair("a"))).uv_name.as_deref(), Some("a"));
}

#[test]
fn holes_and_handedness() {
    let body = squares("int[] holeIndices = [0]\nuniform token orientation = \"leftHanded\"");
    let plain = mesh(&body);
    assert_eq!(areas(&plain), [Vec3::NEG_Z * 0.5; 2]);
    assert!(plain.normals.is_empty() && plain.positions.iter().all(|point| point[0] >= 1.0));
    let smooth = body.replace("none", "catmullClark");
    let coarse = read(&smooth, &["usd.subdivide=false"]);
    assert_eq!(mesh_of(&coarse, &coarse.objects[0]).normals, [[0.0, 0.0, -1.0]; 4]);
    let cage = crate::shapes::cage(&read(&smooth, &[]), 0);
    assert_eq!((cage.is_left_handed, &cage.holes[..]), (true, &[0][..]));
}

#[test]
fn counts_and_indices_that_do_not_fit_are_errors() {
    let subset =
        "def GeomSubset \"S\" { token familyName = \"materialBind\"\nint[] indices = [2] }";
    let cases = [
        (squares("").replace("5, 4]", "6, 4]"), "holds 6, but there are 6 points"),
        (squares("").replace("5, 4]", "-1, 4]"), "holds -1"),
        (squares("").replace("[4, 4]", "[4, 5]"), "sum to 9"),
        (squares("").replace("[4, 4]", "[9, -1]"), "holds -1"),
        (squares("normal3f[] normals = [(0, 0, 1)]"), "1 values for 6 points"),
        (squares("float[] primvars:a = [1]\nint[] primvars:a:indices = [1]"), "a:indices holds 1"),
        (squares("float[] primvars:a = [1] (interpolation = \"uniform\")"), "for 2 faces"),
        (squares("string holeIndices = \"x\""), "expected whole numbers"),
        (squares(subset), "/M/S: indices holds 2"),
    ];
    for (body, cause) in cases {
        assert_mentions(refusal(&body), &["a.usda:/M", cause]);
    }
}

#[test]
fn intrinsic_shapes_are_closed_and_face_outwards() {
    let cases = [
        ("Cube", "double size = 3", 27.0, [1.5; 3]),
        ("Cylinder_1", "double radiusTop = 2", 14.0 * PI / 3.0, [2.0, 2.0, 1.0]),
        ("Cone", "token axis = \"Y\"\ndouble radius = 3", 6.0 * PI, [3.0, 1.0, 3.0]),
        ("Capsule_1", "double radiusTop = 2", 32.0 * PI / 3.0, [2.0, 2.0, 2.5]),
        ("Plane", "token axis = \"X\"\ndouble width = 4", 0.0, [0.0, 1.0, 2.0]),
    ];
    for (kind, body, volume, corner) in cases {
        let scene = read(&format!("def {kind} \"S\" {{\n{body}\n}}"), &[]);
        let mesh = mesh_of(&scene, &scene.objects[0]);
        let first = |triangle: &[u32; 3]| Vec3::from(mesh.positions[triangle[0] as usize]);
        let cones = mesh.triangles.iter().zip(areas(&mesh)).map(|(it, area)| first(it).dot(area));
        let found = cones.sum::<f32>() / 3.0;
        assert!((found - volume).abs() <= 2e-3 * volume, "{kind}: {found}, not {volume}");
        assert_near(points(&scene, 0).into_iter().fold(DVec3::MIN, DVec3::max), corner);
    }
}

#[test]
fn even_cylinders_and_capsules_are_quadrics() {
    let dome = Quadric::Sphere { radius: 2.0, z_min: 0.0, z_max: 2.0, sweep: 2.0 * PI };
    let side = Quadric::Cylinder { radius: 2.0, z_min: -3.0, z_max: 3.0, sweep: 2.0 * PI };
    for (kind, cap) in [("Cylinder", Quadric::disk(2.0)), ("Capsule", dome)] {
        let body = "token axis = \"X\"\ndouble height = 6\ndouble radius = 2";
        let scene = read(&format!("def {kind} \"S\" {{\n{body}\n}}"), &[]);
        for (at, (expected, x)) in [(side, 1.0), (cap, 4.0), (cap, -4.0)].into_iter().enumerate() {
            assert!(matches!(scene.shapes[at], Shape::Quadric(found) if found == expected));
            assert_near(scene.objects[at].transform.transform_point3(DVec3::Z), [x, 0.0, 0.0]);
        }
    }
}
