use std::io::Write;

use glam::Vec3;
use sheaf_scene::{Diagnostics, Mesh, Result};

use crate::{Folder, areas, assert_mentions, surface};

/// An L of area 3, which a fan from its first corner would spill out of.
const CORNERS: [[f32; 2]; 6] = [[2., 1.], [1., 1.], [1., 2.], [0., 2.], [0., 0.], [2., 0.]];

fn header(format: &str) -> String {
    format!(
        "ply\nformat {format} 1.0\ncomment é\nelement vertex 6\nproperty double y\nproperty float x\n\
         property short z\nproperty float s\nproperty float t\nelement face 1\n\
         property uchar flags\nproperty list uchar uint vertex_indices\nend_header\n"
    )
}

pub fn text() -> String {
    let rows: String = CORNERS.iter().map(|[x, y]| format!("{y} {x} -3 {x} {y}\n")).collect();
    format!("{}{rows}9 6 0 1 2 3 4 5\n", header("ascii"))
}

pub fn binary(big: bool) -> Vec<u8> {
    let mut bytes =
        header(if big { "binary_big_endian" } else { "binary_little_endian" }).into_bytes();
    let mut put =
        |little: &[u8]| if big { bytes.extend(little.iter().rev()) } else { bytes.extend(little) };
    for [x, y] in CORNERS {
        put(&f64::from(y).to_le_bytes());
        put(&x.to_le_bytes());
        put(&(-3i16).to_le_bytes());
        put(&x.to_le_bytes());
        put(&y.to_le_bytes());
    }
    put(&[9]);
    put(&[6]);
    (0..6u32).for_each(|index| put(&index.to_le_bytes()));
    bytes
}

pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Mesh> {
    sheaf_import::ply::parse("m.ply".as_ref(), bytes.as_ref(), &Diagnostics::default())
}

#[test]
fn a_concave_polygon_is_covered_exactly_in_either_winding() {
    for (corners, area) in [("6 0 1 2 3 4 5", 3.0), ("6 0 5 4 3 2 1", -3.0)] {
        let areas = areas(&parse(text().replace("6 0 1 2 3 4 5", corners)).unwrap());
        assert!(areas.iter().all(|part| part.z * area >= 0.0));
        assert_eq!(areas.iter().sum::<Vec3>(), Vec3::Z * area);
    }
}

#[test]
fn every_encoding_gives_the_same_mesh() {
    let mesh = parse(text()).unwrap();
    assert_eq!(mesh.positions, CORNERS.map(|[x, y]| [x, y, -3.0]));
    assert_eq!(mesh.uvs, CORNERS);
    let windows = format!("\u{feff}{}", text().replace('\n', "\r\n"));
    for bytes in [binary(false), binary(true), windows.into_bytes()] {
        assert_eq!(parse(bytes).unwrap(), mesh);
    }
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&binary(false)).unwrap();
    let folder = Folder::with(&[]);
    folder.write("Pièce.PLY.gz", packed.finish().unwrap());
    let scene = folder.load(&["Pièce.PLY.gz"], &[]).unwrap();
    assert_eq!((&*surface(&scene, 0).0, &*scene.objects[0].name), (&mesh, "Pièce"));
    assert_eq!((scene.lights.len(), scene.camera), (1, None));
    assert_mentions(folder.notes(), &["neutral dome"]);
}

#[test]
fn damage_is_an_error_that_names_the_file() {
    let whole = binary(false);
    for length in 0..whole.len() {
        assert_mentions(parse(&whole[..length]).unwrap_err(), &["m.ply"]);
    }
    for (good, bad, cause) in [
        ("4 5\n", "4 6\n", "m.ply:20: face 0 has index 6"),
        ("4 5\n", "4 -1\n", "out of range"),
        ("2 1 -3", "2 x -3", "m.ply:16: expected a number"),
        ("vertex 6", "vertex 200000000", "truncated"),
        ("vertex 6", "vertex 4000000000", "limit"),
        ("9 6 0", "9 99999 0", "limit"),
    ] {
        assert_mentions(parse(text().replace(good, bad)).unwrap_err(), &[cause]);
    }
}

#[test]
fn data_beyond_the_counts_is_reported() {
    for whole in [binary(false), text().into_bytes()] {
        for (extra, count) in [("", 0), (" \r\n", 0), ("3 0 1 2", 1)] {
            let (bytes, notes) = ([&whole, extra.as_bytes()].concat(), Diagnostics::default());
            sheaf_import::ply::parse("m.ply".as_ref(), &bytes, &notes).unwrap();
            assert_eq!(notes.take().len(), count, "{extra:?}");
        }
    }
}
