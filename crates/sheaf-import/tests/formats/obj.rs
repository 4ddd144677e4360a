use glam::Vec3;
use sheaf_scene::{Metal, Relief, Rgb, Surface};

use crate::{Folder, areas, assert_mentions, surface};

pub const MODEL: &str = "# C:\\models\\\nmtllib my lib.mtl\no toy\nv 0 0 0\nv 2 0 0\nv 2 1 0\nv 0 1 0\n\
    vt 0.5 0.25\nvn 0 0 1\nusemtl Material #1\nf -4/-1/-1 -3/-1/-1 \\\n -2/-1/-1 -1/-1/-1\n\n\
    v 0 0 5\ng lamp\nusemtl glow\nf -1 1 2 # last\n";
pub const LIBRARY: &str = "newmtl Material #1\nKd 1 1 1\nmap_Kd -s 2 3 1 -clamp on Tex\\é wood.PNG\n\
    newmtl glow\nKe 4 5 6\nTr 0.25\nnewmtl unused\nmap_Kd absent.png\n";

#[test]
fn a_model_reads_alike_however_it_was_saved() {
    for (start, newline) in [("", "\n"), ("\u{feff}", "\r\n"), ("", "\r")] {
        let [model, library] =
            [MODEL, LIBRARY].map(|t| format!("{start}{}", t.replace('\n', newline)));
        let folder =
            Folder::with(&[("a.OBJ", &model), ("my lib.mtl", &library), ("tex/é wood.png", "")]);
        let scene = folder.load(&["a.OBJ"], &[]).unwrap();
        let names: Vec<_> = scene.objects.iter().map(|object| &*object.name).collect();
        assert_eq!(names, ["a/toy/Material #1", "a/toy/lamp/glow"]);
        let (quad, _) = surface(&scene, 0);
        assert_eq!((areas(&quad), &quad.uvs[..]), (vec![Vec3::Z; 2], &[[0.5, 0.25]; 4][..]));
        let (triangle, glow) = surface(&scene, 1);
        assert_eq!(triangle.positions, [[0., 0., 5.], [0., 0., 0.], [2., 0., 0.]]);
        assert_eq!(glow.emission.as_ref().unwrap().radiance, Rgb::new(4.0, 5.0, 6.0));
        assert_eq!(glow.opacity, 0.75.into());
        assert!(scene.lights.is_empty());
        assert!(scene.images[0].name().ends_with("é wood.png"));
        assert_mentions(folder.notes(), &["letter case"]);
    }
}

#[test]
fn smoothing_groups_average_normals_across_parts() {
    let roof = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\ns 1\nf 1 2 3\ng b\nf 1 4 2\ns off\nf 1 3 4\n";
    let scene = Folder::with(&[("a.obj", roof)]).load(&["a.obj"], &[]).unwrap();
    let (first, second) = (surface(&scene, 0).0, surface(&scene, 1).0);
    assert!(Vec3::from(first.normals[0]).abs_diff_eq(Vec3::new(0.0, 1.0, 1.0).normalize(), 1e-6));
    assert_eq!((first.normals[2], second.normals[3]), ([0.0, 0.0, 1.0], [1.0, 0.0, 0.0]));
}

#[test]
fn materials_become_the_nearest_physical_ones() {
    let read = |statements: &str| {
        let model = "mtllib a.mtl\nv 0 0 0\nusemtl m\nf 1 1 1";
        let folder =
            Folder::with(&[("a.obj", model), ("a.mtl", &format!("newmtl m\n{statements}"))]);
        surface(&folder.load(&["a.obj"], &[]).unwrap(), 0).1.surface.clone()
    };
    assert_eq!(read("illum 4\nNi 1\nKd 0.25"), Surface::diffuse(0.25));
    assert!(
        matches!(read("illum 7\nNi 1.25"), Surface::Dielectric { ior, .. } if ior == 1.25.into())
    );
    assert!(
        matches!(read("Ks 0.5\nNs 30"), Surface::Diffuse { coat: Some(coat), .. } if coat.roughness.u == 0.25.into())
    );
    for statements in ["Kd 0.75\nPm 1", "illum 5\nKd 0\nKs 0.75"] {
        assert!(
            matches!(read(statements), Surface::Conductor { metal, .. } if metal == Metal::Reflectance(0.75.into()))
        );
    }
}

#[test]
fn errors_show_the_line_and_stay_short() {
    let long = format!("v 0 0 0\nv 1 {} 3", "é".repeat(2_000_000));
    for (text, cause) in
        [("v 0 0 0\nf 1 1 -2", "f 1 1 -2"), ("v 0 0 0\nf 1 1 0", "out of range"), (&long, "v 1 éé")]
    {
        let error = Folder::with(&[("a.obj", text)]).load(&["a.obj"], &[]).unwrap_err();
        assert!(error.to_string().len() < 1000);
        assert_mentions(error, &["a.obj:2", cause]);
    }
}

#[test]
fn a_file_cut_within_a_statement_is_refused() {
    let load = |last: &str| {
        let text = format!("v 0 0 0\nvt 0 0\nvn 0 0 1\nf 1 1 1\n{last}");
        Folder::with(&[("a.obj", &text)]).load(&["a.obj"], &[])
    };
    let faces = ["f", "f 1 1 ", "f 1/1 1/1 1", "f 1//1 1//1 1//", "f -1 -1 -", "f 1 1 1 \\"];
    for last in faces.into_iter().chain(["v 1 2", "vn 1 2 3e", "vt ", "usem", "usemtl", "s of"]) {
        assert_mentions(load(last).unwrap_err(), &["a.obj:5", "seems truncated"]);
    }
    for last in ["f 1/1/1 1/1/1 1/1/1", "f 1 1\n", "f 1 1 # edge", "v 1 2 3", "g", "# f 1"] {
        assert!(load(last).is_ok(), "{last}");
    }
    assert!(!load("v 1 2\n").unwrap_err().to_string().contains("truncated"));
}

#[test]
fn a_face_that_is_not_finite_is_reported_at_its_line() {
    let folder = Folder::with(&[("a.obj", "v 0 0 0\nv nan 0 0\nf 1 1 1\nf 1 1 2\n")]);
    assert_eq!(surface(&folder.load(&["a.obj"], &[]).unwrap(), 0).0.triangles.len(), 1);
    assert_mentions(folder.notes(), &["a.obj:4: faces with a vertex that is not finite"]);
}

#[test]
fn a_bump_map_is_told_from_a_normal_map_by_its_texels() {
    let model = "mtllib a.mtl\nv 0 0 0\nusemtl m\nf 1 1 1";
    let folder = Folder::with(&[("a.obj", model), ("a.mtl", "newmtl m\nmap_Bump -bm 1.0 n.png")]);
    for (texels, expected) in [
        ([[204, 128, 230], [51, 128, 230], [0; 3]], true),
        ([[128, 218, 218]; 3], true),
        ([[201; 3]; 3], false),
        ([[195, 195, 210], [190, 190, 205], [200, 200, 215]], false),
        ([[60, 90, 230], [200, 160, 150], [128, 128, 255]], false),
        ([[0; 3]; 3], false),
    ] {
        let picture = image::RgbImage::from_raw(3, 1, texels.concat()).unwrap();
        picture.save(folder.path("n.png")).unwrap();
        let scene = folder.load(&["a.obj"], &[]).unwrap();
        let Surface::Relief(relief, _) = &surface(&scene, 0).1.surface else { panic!() };
        assert_eq!(matches!(relief, Relief::NormalMap(_)), expected, "{texels:?}");
        assert_eq!(folder.notes().contains("read as a normal map"), expected);
    }
}
