//! Subdivision surfaces: from USD, and from any mesh by a shot's `subdivision`.

use std::sync::Arc;

use sheaf_scene::{
    Boundary, Cage, Content, Diagnostics, Linearity, Rate, Rules, Scene, Scheme, Shape, Spread,
};

use crate::{Folder, assert_mentions, surface};

/// Two quads and a triangle in a row. The quads' coordinates differ at the edge between them.
pub const STRIP: &str = "v 0 0 0\nv 1 0 0\nv 2 0 0\nv 0 1 0\nv 1 1 0\nv 2 1 0\nv 3 0 0\n\
    vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 5/3 4/4\nf 2/1 3/2 6/3 5/4\nf 3/2 7/1 6/3\n";

/// A stage whose mesh is two quads.
pub fn stage(more: &str) -> String {
    format!(
        r#"#usda 1.0
        def Mesh "M" {{
        point3f[] points = [(0, 0, 0), (1, 0, 0), (2, 0, 0), (0, 1, 0), (1, 1, 0), (2, 1, 0)]
        int[] faceVertexCounts = [4, 4]
        int[] faceVertexIndices = [0, 1, 4, 3, 1, 2, 5, 4]
        {more}
        }}"#
    )
}

pub fn shape(scene: &Scene, index: usize) -> &Shape {
    let Content::Surface { shape, .. } = scene.objects[index].content else { panic!() };
    &scene[shape]
}

#[track_caller]
pub fn cage(scene: &Scene, index: usize) -> Arc<Cage> {
    let Shape::Subdivision { cage, .. } = shape(scene, index) else { panic!("it is no cage") };
    cage.load(&Diagnostics::default()).unwrap()
}

#[test]
fn a_mesh_is_joined_at_its_seams_and_keeps_its_polygons() {
    let shot = "objects.a = { file = 'a.obj', subdivision = 'catmull-clark' }";
    let folder = Folder::with(&[("a.obj", STRIP), ("a.toml", shot)]);
    let scene = folder.load(&["a.toml"], &[]).unwrap();
    let joined = cage(&scene, 0);
    assert_eq!((joined.positions.len(), &joined.faces.sizes[..]), (7, &[4, 4, 3][..]));
    let Spread::FaceVarying(uvs) = &joined.uvs.as_ref().unwrap().spread else { panic!() };
    assert!(joined.faces.corners[1] == joined.faces.corners[4] && uvs[1] != uvs[4]);
    assert_eq!((uvs[5], joined.rules), (uvs[8], Rules::default()));

    // A later layer changes one key, and an override another.
    let changes = [
        "objects.a.subdivision.edge_length=0.5",
        "overrides.a.subdivision={ boundary = 'edge-only', face_varying = 'corners-plus2' }",
    ];
    let scene = folder.load(&["a.toml"], &changes).unwrap();
    let (boundary, face_varying) = (Boundary::EdgeOnly, Linearity::CornersPlus2);
    assert_eq!(cage(&scene, 0).rules, Rules { boundary, face_varying, ..Rules::default() });
    assert!(matches!(shape(&scene, 0), Shape::Subdivision { rate: Some(Rate::Length(0.5)), .. }));
    let undone = folder.load(&["a.toml"], &["overrides.a.subdivision=none"]).unwrap();
    assert_eq!(surface(&undone, 0).0.triangles.len(), 5);

    let refusal = |change| folder.load(&["a.toml"], &[change]).unwrap_err();
    assert_mentions(refusal("objects.a.subdivision=catmull_clark"), &["\"catmull-clark\""]);
    assert_mentions(refusal("objects.a.subdivision.pixel=1"), &["\"pixels\""]);
    assert_mentions(refusal("objects.a.subdivision.pixels=0"), &["more than 0"]);
}

#[test]
fn the_parts_of_a_model_shape_each_other() {
    let folder = Folder::with(&[("a.obj", &STRIP.replace("f 2/1", "g rest\nf 2/1"))]);
    let scene = folder.load(&["a.obj"], &["overrides.a.subdivision=catmull-clark"]).unwrap();
    let first = cage(&scene, 0);
    assert_eq!((&first.faces.sizes[..], &first.holes[..]), (&[4, 4, 3][..], &[1, 2][..]));
    assert_eq!(first.positions.len(), 7);
    assert!(
        matches!(&first.uvs.as_ref().unwrap().spread, Spread::FaceVarying(all) if all.len() == 11)
    );
    assert_eq!(cage(&scene, 1).holes, [0]);
}

#[test]
fn simple_shapes_become_closed_cages() {
    let shot = "objects.a = { type = 'box', subdivision = 'catmull-clark' }\n\
        objects.b = { type = 'sphere', subdivision = 'bilinear' }";
    let scene = Folder::with(&[("a.toml", shot)]).load(&["a.toml"], &[]).unwrap();
    for cage in [0, 1].map(|index| cage(&scene, index)) {
        let edges = cage.faces.corners.len() / 2;
        assert_eq!(cage.positions.len() + cage.faces.sizes.len(), edges + 2, "Euler's formula");
        assert!(!cage.is_left_handed);
    }
}

#[test]
fn a_usd_mesh_is_a_cage_with_its_tags() {
    let tags = r#"
        token interpolateBoundary = "edgeOnly"
        token faceVaryingLinearInterpolation = "boundaries"
        token triangleSubdivisionRule = "smooth"
        int[] creaseIndices = [0, 1, 2, 1, 4]
        int[] creaseLengths = [3, 2]
        float[] creaseSharpnesses.timeSamples = { 1: [2, 50] }
        int[] cornerIndices = [5]
        float[] cornerSharpnesses = [3]
        float[] primvars:wear = [0, 1, 2, 3, 4, 5] (interpolation = "varying")
        def GeomSubset "S" {
            token familyName = "materialBind"
            int[] indices = [1]
        }"#;
    let load = |more: &str, overrides: &[&str]| {
        let folder = Folder::with(&[("a.usda", &stage(more))]);
        folder.load(&["a.usda"], overrides).map(|scene| (scene, folder.notes()))
    };
    let scene = load(tags, &[]).unwrap().0;
    let [subset, rest] = [0, 1].map(|index| cage(&scene, index));
    assert_eq!((&subset.holes[..], &rest.holes[..]), (&[0][..], &[1][..]));
    let (boundary, face_varying) = (Boundary::EdgeOnly, Linearity::Boundaries);
    let scheme = Scheme::CatmullClark;
    assert_eq!(rest.rules, Rules { scheme, boundary, face_varying, smooth_triangles: true });
    assert_eq!(rest.creases, [([0, 1], 2.0), ([1, 2], 2.0), ([1, 4], 10.0)]);
    assert_eq!(
        (&rest.corners[..], &rest.primvars[0].1.spread),
        (&[(5, 3.0)][..], &Spread::Varying)
    );

    let by_edge = load(&tags.replace("[2, 50]", "[1, 2, 3]"), &[]).unwrap().0;
    assert_eq!(cage(&by_edge, 0).creases[1], ([1, 2], 2.0));
    assert_mentions(load(&tags.replace("[3, 2]", "[3, 9]"), &[]).unwrap().1, &["/M: creases"]);
    assert_mentions(
        load(&tags.replace("[5]", "[6]"), &[]).unwrap_err(),
        &["cornerIndices holds 6"],
    );

    let normals = r#"normal3f[] normals = [(0, 1, 1)] (interpolation = "constant")"#;
    let (scene, notes) = load(normals, &[]).unwrap();
    assert_eq!(surface(&scene, 0).0.normals[0], [0.0, 1.0, 1.0]);
    assert_mentions(notes, &["usd.subdivide = true"]);
    assert!(cage(&load(normals, &["usd.subdivide=true"]).unwrap().0, 0).normals.is_none());
    cage(&load(&normals.replace("constant", "vertex"), &[]).unwrap().0, 0);
}
