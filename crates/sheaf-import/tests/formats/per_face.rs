//! The faces and coordinates at which meshes read Ptex.

use sheaf_scene::{Diagnostics, PTEX, Scene, Scheme, Shape};

use crate::shapes::{STRIP, cage, shape, stage};
use crate::{Folder, areas, assert_mentions, surface};

/// A folder with the starts of two Ptex files: one of quads, and one of triangles.
fn folder(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(files);
    folder.write("quads.ptx", b"Ptex\x01\0\0\0\x01\0\0\0");
    folder.write("triangles.ptx", b"Ptex\x01\0\0\0\0\0\0\0");
    folder
}

/// The values of the primvar at the vertices at `(x, y)`.
fn at(scene: &Scene, index: usize, place: [f32; 2]) -> Vec<[f32; 3]> {
    let mesh = surface(scene, index).0;
    let values = &mesh.primvars.iter().find(|primvar| &*primvar.name == PTEX).unwrap().values;
    let all = mesh.positions.iter().zip(values).filter(|(at, _)| at[..2] == place);
    let mut found: Vec<_> = all.map(|(_, &value)| value).collect();
    found.dedup();
    found
}

#[test]
fn faces_follow_the_conventions_of_ptex() {
    let shot = "objects.a = { file = 'a.obj', material = 'm' }\nobjects.b.file = 'a.obj'\n\
        materials.m.colour.file = 'quads.ptx'";
    let folder = folder(&[("a.obj", &format!("{STRIP}f 1 4 5 6 7")), ("a.toml", shot)]);
    let scene = folder.load(&["a.toml"], &[]).unwrap();
    assert_eq!(at(&scene, 0, [1.0, 0.0]), [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]);
    // The triangle is faces 2 to 4, each from its corner, and the pentagon starts at 5.
    assert_eq!(at(&scene, 0, [2.5, 0.0]), [[1.0, 0.0, 2.0], [0.0, 1.0, 3.0]]);
    assert_eq!(at(&scene, 0, [0.0, 1.0]), [[0.0, 1.0, 0.0], [0.0, 0.0, 6.0]]);
    assert!(surface(&scene, 1).0.primvars.is_empty());

    let displaced = folder.load(&["a.toml"], &["materials.m.displacement=1"]).unwrap();
    assert_eq!(cage(&displaced, 0).rules.scheme, Scheme::Bilinear);

    folder.write("b.toml", "materials.m.colour = \"map('triangles.ptx')\"");
    let scene = folder.load(&["a.toml", "b.toml"], &[]).unwrap();
    let Shape::Mesh(mesh) = shape(&scene, 0) else { panic!() };
    assert_mentions(mesh.load(&Diagnostics::default()).unwrap_err(), &["a.obj", "for triangles"]);
    folder.write("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\nf 1 2 3\nf 4 3 2");
    let scene = folder.load(&["a.toml", "b.toml"], &[]).unwrap();
    assert_eq!(at(&scene, 0, [0.0, 1.0]), [[0.0, 1.0, 0.0], [1.0, 0.0, 1.0]]);
    assert!(!folder.notes().contains("has no texture coordinates"));
}

#[test]
fn a_usd_subset_keeps_the_numbers_of_its_mesh() {
    let look = r#"
        uniform token subdivisionScheme = "none"
        uniform token orientation = "leftHanded"
        def GeomSubset "S" {
            int[] indices = [1]
            rel material:binding = </M/L>
        }
        def Material "L" {
            token outputs:surface.connect = </M/L/P.outputs:surface>
            def Shader "P" {
                uniform token info:id = "UsdPreviewSurface"
                color3f inputs:diffuseColor.connect = </M/L/T.outputs:rgb>
            }
            def Shader "T" {
                uniform token info:id = "UsdUVTexture"
                asset inputs:file = @quads.ptx@
            }
        }"#;
    let pixar = look.replace("UsdUVTexture", "PxrPtexture").replace(":file", ":filename");
    for look in [
        look,
        &look.replace("UsdUVTexture", "HwPtexTexture_1"),
        &pixar.replace(":rgb", ":resultRGB"),
    ] {
        let folder = folder(&[("a.usda", &stage(look))]);
        let scene = folder.load(&["a.usda"], &[]).unwrap();
        assert_eq!(at(&scene, 0, [2.0, 0.0]), [[1.0, 0.0, 1.0]]);
        assert_eq!(areas(&surface(&scene, 0).0), [glam::Vec3::NEG_Z * 0.5; 2]);
        assert!(!folder.notes().contains("a.usda"));
    }
}

#[test]
fn pbrt_reads_its_face_indices_at_its_coordinates() {
    let text = r#"Texture "t" "spectrum" "ptex" "string filename" "quads.ptx" "float scale" 2
        Material "diffuse" "texture reflectance" "t"
        Shape "trianglemesh" "point3 P" [0 0 0 1 0 0 0 1 0] "point2 uv" [0 0 .5 0 0 1] "integer faceIndices" 7
        Shape "trianglemesh" "point3 P" [0 0 0 1 0 0 0 1 0]
        Shape "bilinearmesh" "point3 P" [0 0 0 1 0 0 0 1 0 1 1 1] "integer faceIndices" 3
        Shape "plymesh" "string filename" "a.ply""#;
    let ply = "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\n\
        property float z\nelement face 2\nproperty list uchar int vertex_indices\n\
        property int face_indices\nend_header\n0 0 0\n1 0 0\n1 1 0\n0 1 0\n4 0 1 2 3 9\n3 3 2 0 4\n";
    let folder = folder(&[("a.pbrt", text), ("a.ply", ply)]);
    let scene = folder.load(&["a.pbrt"], &[]).unwrap();
    assert_eq!(at(&scene, 0, [1.0, 0.0]), [[0.5, 0.0, 7.0]]);
    assert_eq!(at(&scene, 1, [0.0, 1.0]), [[1.0, 1.0, 0.0]]);
    assert_eq!(at(&scene, 2, [0.0, 1.0]), [[0.0, 1.0, 3.0]]);
    assert_eq!(at(&scene, 3, [0.0, 1.0]), [[0.0, 1.0, 9.0], [0.0, 0.0, 4.0]]);
    assert!(scene.ptexes[0].key().unwrap().ends_with("Gamma(2.2)"));
}
