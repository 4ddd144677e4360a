//! Transforms, shapes, instances and includes.

use std::f32::consts::PI;
use std::io::Write;
use std::sync::Arc;

use flate2::write::GzEncoder;
use glam::{DVec3, Vec3};
use sheaf_scene::{Content, Diagnostics, Mesh, Quadric, Scene, Shape};

use super::{Folder, PLY, clean, material};

fn origins(scene: &Scene) -> Vec<[f64; 3]> {
    scene.objects.iter().map(|object| object.transform.translation.to_array()).collect()
}

fn first_mesh(scene: &Scene) -> Arc<Mesh> {
    let Shape::Mesh(mesh) = &scene.shapes[0] else { panic!("{:?}", scene.shapes) };
    mesh.load(&Diagnostics::default()).unwrap()
}

#[test]
fn transforms_apply_to_shapes_from_last_to_first() {
    let scene = clean(
        r#"WorldBegin Translate 100000000.5 0 0 Rotate 90 0 0 2 Scale 2 2 2
           ConcatTransform [1 0 0 0  0 1 0 0  0 0 1 0  1 0 0 1] Shape "disk""#,
    );
    let point = scene.objects[0].transform.transform_point3(DVec3::X);
    assert!(point.abs_diff_eq(DVec3::new(100_000_000.5, 4.0, 0.0), 1e-7), "{point}");
}

#[test]
fn blocks_and_coordinate_systems_restore_the_transform() {
    let scene = clean(
        r#"Translate 0 0 3 Camera "perspective" WorldBegin
           TransformBegin Translate 1 0 0 CoordinateSystem "a" TransformEnd Shape "disk"
           CoordSysTransform "a" Shape "disk" CoordSysTransform "camera" Shape "disk""#,
    );
    assert_eq!(origins(&scene), [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 0.0, -3.0]]);
}

#[test]
fn an_instance_applies_on_top_of_its_definitions_transform() {
    let scene = clean(
        r#"WorldBegin Translate 1 0 0 ObjectInstance "tree" ObjectInstance "tree"
           ObjectBegin "tree" Translate 0 2 0 Shape "disk" ObjectEnd
           ObjectBegin "spare" Shape "sphere" ObjectEnd
           ObjectBegin "empty" ObjectEnd ObjectInstance "empty""#,
    );
    assert_eq!(origins(&scene), [[1.0, 0.0, 0.0]; 2]);
    assert_eq!((scene.groups.len(), scene.shapes.len()), (1, 1));
    assert_eq!(scene.groups[0].objects[0].transform.translation, DVec3::new(1.0, 2.0, 0.0));
    assert_eq!(&*scene.objects[0].name, "tree");
    assert_eq!(&*scene.groups[0].objects[0].name, "scene.pbrt:2");
}

#[test]
fn a_mirror_flips_only_quadrics() {
    let shapes = r#"Shape "trianglemesh" "point3 P" [0 0 0 1 0 0 0 1 0]
        Shape "trianglemesh" "point3 P" [0 0 0 1 0 0 0 1 0] "normal N" [0 0 1 0 0 1 0 0 1]
        Shape "sphere""#;
    for (state, expected) in [
        ("", [false; 3]),
        ("ReverseOrientation", [true; 3]),
        ("Scale -1 1 1", [false, false, true]),
        ("Scale -1 1 1 ReverseOrientation", [true, true, false]),
    ] {
        let scene = clean(&format!("{state} {shapes}"));
        let flipped = |index: usize| {
            matches!(scene.objects[index].content, Content::Surface { flipped: true, .. })
        };
        assert_eq!([0, 1, 2].map(flipped), expected, "{state}");
    }
}

#[test]
fn attributes_are_scoped_defaults_and_quadrics_are_clamped() {
    let scene = clean(
        r#"AttributeBegin Attribute "shape" "float radius" 2
             Shape "sphere" "float zmin" 9 "float zmax" 0 "float phimax" 180
             Shape "disk" "float radius" 3
           AttributeEnd Shape "disk""#,
    );
    let dome = Quadric::Sphere { radius: 2.0, z_min: 0.0, z_max: 2.0, sweep: PI };
    assert_eq!(scene.shapes.len(), 3);
    for (shape, expected) in scene.shapes.iter().zip([dome, Quadric::disk(3.0), Quadric::disk(1.0)])
    {
        assert!(matches!(shape, Shape::Quadric(found) if *found == expected), "{shape:?}");
    }
}

#[test]
fn a_flat_patch_is_two_triangles_and_a_saddle_is_diced() {
    let patch = |z| {
        first_mesh(&clean(&format!(
            r#"Shape "bilinearmesh" "point3 P" [0 0 0 1 0 0 0 1 0 1 1 {z}]"#
        )))
    };
    assert_eq!(patch(0).triangles, [[0, 1, 3], [0, 3, 2]]);
    let saddle = patch(1);
    for triangle in &saddle.triangles {
        let [a, b, c] = triangle.map(|index| Vec3::from(saddle.positions[index as usize]));
        let centre = (a + b + c) / 3.0;
        assert!((centre.z - centre.x * centre.y).abs() < 4e-4, "{centre}");
        assert!((b - a).cross(c - a).z > 0.0);
    }
    assert!(saddle.positions.iter().zip(&saddle.uvs).all(|(point, uv)| point[..2] == *uv));
}

#[test]
fn paths_are_relative_to_the_top_file_and_a_ply_is_shared() {
    let part = r#"Translate 1 0 0 Shape "plymesh" "string filename" "parts\tri.ply""#;
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(part.as_bytes()).unwrap();
    let folder =
        Folder::new().with("parts/tri.ply", PLY).with("parts/a.pbrt.gz", packed.finish().unwrap());
    let scene = folder.clean(
        r#"WorldBegin Import "parts/a.pbrt.gz" Include "parts/a.pbrt.gz" Include "parts\\a.pbrt.gz""#,
    );
    assert_eq!(origins(&scene), [[1.0, 0.0, 0.0], [1.0, 0.0, 0.0], [2.0, 0.0, 0.0]]);
    assert_eq!((scene.shapes.len(), &*scene.objects[0].name), (1, "tri"));
    assert_eq!(first_mesh(&scene).triangles, [[0, 1, 2]]);
}

#[test]
fn windows_line_ends_and_a_byte_order_mark_change_nothing() {
    let text =
        "WorldBegin # é\n\nMaterial \"diffuse\"\n\"rgb reflectance\" [.1 .2 +.3]\nShape \"disk\"\n";
    let (plain, saved) = (clean(text), clean(&format!("\u{feff}{}", text.replace('\n', "\r\n"))));
    assert_eq!(&*saved.objects[0].name, "scene.pbrt:5");
    assert_eq!(material(&plain, &plain.objects[0]), material(&saved, &saved.objects[0]));
}
