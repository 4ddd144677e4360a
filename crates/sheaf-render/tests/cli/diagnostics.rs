//! Shading faults, layers of costs, override shaders and exports.

use std::fs;

use crate::Folder;
use crate::shot::{SET, assert_alike, render};

/// A wall of two triangles that fills the frame, with `u` from 0 at the left to 1 at the right.
const WALL: &str = r#"
settings = { resolution = [32, 32], spp = 16, filter.type = "box", reference = true }
camera = { position = [0, 0, 3], orthographic = 2 }
lights.sky.type = "dome"
objects.wall = { type = "rect", size = 2, rotate = [90, 0, 0], material = "paint" }
materials.paint.colour = 0.5
"#;

fn wall(flags: &[&str]) -> (Folder, String) {
    let folder = Folder::new();
    folder.write("wall.toml", WALL);
    let output =
        folder.command("render wall.toml -o a.exr --stats s.json").args(flags).output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{stderr}");
    (folder, stderr)
}

#[test]
fn a_fault_names_its_object_and_its_pixel_and_is_marked() {
    let spoiled = "abs(P[0] - 0.28125) < 0.03 && abs(P[1] - 0.53125) < 0.03 ? exp(1000 * u) : 0.5";
    for parameter in ["colour", "emission", "opacity", "bump"] {
        let (folder, stderr) =
            wall(&["--outputs=faults", &format!("--set=materials.paint.{parameter}={spoiled}")]);
        assert!(
            stderr.contains("warning: wall: the material paint")
                && stderr.contains("at pixel 20,7"),
            "{parameter}: {stderr}"
        );
        let layers = folder.layers("a.exr");
        assert!(layers["R"].iter().all(|pixel| pixel.is_finite()));
        for (at, &mark) in (0i32..).zip(&layers["faults.G"]) {
            let [across, down] = [at % 32 - 20, at / 32 - 7].map(i32::abs);
            assert_eq!(
                mark,
                if across == down && across <= 3 { -1.0 } else { 0.0 },
                "{parameter}: {at}"
            );
        }
        assert_eq!(folder.json("s.json")["faults"][0]["pixel"], serde_json::json!([20, 7]));
    }
    assert!(
        !wall(&["--set=materials.paint.colour=sqrt(u - 0.5) / floor(v)"]).1.contains("warning")
    );
}

#[test]
fn costs_follow_the_paths_and_change_no_pixel() {
    // Half of the frame sees the sky. The other half scatters once, with too much weight for roulette.
    let half = ["--set=objects.wall.translate=[1, 0, 0]", "--set=materials.paint.colour=0.9"];
    let (folder, _) = wall(&[&half[..], &["--outputs=time,path_length,traversal"]].concat());
    let layers = folder.layers("a.exr");
    assert_eq!(layers["path_length.Y"][16 * 32..][..32], [[1.0; 16], [2.0; 16]].concat());
    assert_eq!(layers["R"], wall(&half).0.layers("a.exr")["R"]);
    let (total, found) = (layers["time.Y"].iter().sum::<f32>(), folder.json("s.json"));
    let workers = found["wall_seconds"]["render"].as_f64().unwrap()
        * found["engine"]["threads"].as_f64().unwrap();
    assert!(layers["time.Y"].iter().all(|&seconds| seconds > 0.0) && f64::from(total) < workers);

    let rough =
        "--set=materials.paint.displacement={ height = '0.1 * noise(P * 9)', edge_length = 0.02 }";
    let layers = wall(&[half[0], rough, "--outputs=traversal"]).0.layers("a.exr");
    assert!(layers["traversal.Y"][16 * 32 + 28] > 2.0 * layers["traversal.Y"][16 * 32 + 2]);
}

#[test]
fn clay_is_grey_under_the_same_lights() {
    let clay = render(
        "diagnostics.shader = 'clay'\nmaterials.clear.type = 'glass'\nobjects.right.material = 'clear'",
    );
    let folder = Folder::new();
    folder.write("grey.toml", &SET.replace(", material = \"red\"", ""));
    folder.sheaf("render grey.toml -o a.exr", 0);
    assert_alike(&clay["R"], &folder.layers("a.exr")["R"], 1e-5);
}

#[test]
fn normals_and_wires_need_no_light() {
    let layers = wall(&["--set=diagnostics.shader=normals", "--set=lights.sky.intensity=1e-12"])
        .0
        .layers("a.exr");
    for (channel, expected) in [("R", 0.5), ("G", 0.5), ("B", 1.0), ("A", 1.0)] {
        assert_alike(&layers[channel], &[expected; 32 * 32], 1e-5);
    }
    let layers = wall(&["--set=diagnostics.shader=wireframe"]).0.layers("a.exr");
    let is_dark = |x: usize, y: usize| layers["R"][32 * y + x] < 0.5;
    // One diagonal is an edge.
    assert!(
        is_dark(0, 16) && is_dark(16, 31) && !is_dark(16, 4) && is_dark(8, 8) != is_dark(8, 23)
    );
}

/// The vertices of an OBJ file, and how many of its lines start with `kind`.
fn read_obj(folder: &Folder, name: &str, kind: &str) -> (Vec<[f64; 3]>, usize) {
    let text = fs::read_to_string(folder.path(name)).unwrap();
    let vertex = |line: &str| {
        Vec::from_iter(line.strip_prefix("v ")?.split(' ').map(|word| word.parse().unwrap()))
            .try_into()
            .ok()
    };
    (
        text.lines().filter_map(vertex).collect(),
        text.lines().filter(|line| line.starts_with(kind)).count(),
    )
}

#[test]
fn exports_are_in_the_world() {
    let folder = Folder::with_shot(
        r#"
camera = { position = [5000, 2, 5], target = [5000, 0, 0] }
debug.cache_points = true
lights.key.position = [5000, 4, 0]
objects = { left.enabled = false, right.enabled = false, floor = { size = 4, translate = [5000, 0, 0], material = "slope" } }
materials.slope.displacement = { height = "0.25 * u", edge_length = 0.1 }
"#,
    );
    folder.sheaf("render shot.toml -o a.exr --export meshes,boxes,cache_points", 0);
    let is_on_floor = |[x, y, _]: &[f64; 3]| (y - (x - 4998.0) / 16.0).abs() < 2e-3;
    let (vertices, quads) = read_obj(&folder, "a.meshes.obj", "f ");
    assert!(quads >= 40 * 40 && vertices.iter().all(is_on_floor));
    let (points, count) = read_obj(&folder, "a.cache_points.obj", "p ");
    assert!(
        count == points.len()
            && 2 * points.iter().filter(|point| is_on_floor(point)).count() > count
    );
    let (corners, edges) = read_obj(&folder, "a.boxes.obj", "l ");
    assert!(corners.len() > 8 * 16 && 2 * edges == 3 * corners.len());
    assert!(
        corners
            .iter()
            .all(|[x, y, z]| (x - 5000.0).abs() < 2.1 && (-1.1..5.1).contains(y) && z.abs() < 2.1)
    );

    folder.sheaf("render a.meshes.obj -o again.exr --res 8x8 --spp 1 --stats s.json", 0);
    assert_eq!(folder.json("s.json")["engine"]["declared_triangles"], 2 * quads);
}
