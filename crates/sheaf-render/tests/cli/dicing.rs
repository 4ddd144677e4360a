//! Subdivision and displacement, from files to pixels.

use crate::Folder;

#[test]
fn a_closed_mesh_of_two_displaced_materials_lets_no_light_in() {
    let folder = Folder::new();
    let points =
        "v -1 -1 -1\nv 1 -1 -1\nv -1 1 -1\nv 1 1 -1\nv -1 -1 1\nv 1 -1 1\nv -1 1 1\nv 1 1 1\n";
    let faces =
        "usemtl a\nf 1 3 4 2\nf 5 6 8 7\nf 1 2 6 5\nusemtl b\nf 3 7 8 4\nf 1 5 7 3\nf 2 4 8 6\n";
    folder.write("cube.mtl", "newmtl a\nmap_Kd grey.png\nnewmtl b\ndisp -mm 0.1 0.2 grey.png\n");
    folder.write("cube.obj", &format!("mtllib cube.mtl\nvt 0 0\n{points}{faces}"));
    folder.write("inside.toml", "camera = { position = [0, 0, 0], target = [1, 1, 1], fov = 120 }\nlights.sky.type = 'dome'");
    folder.sheaf("render scene.pbrt -o grey.png", 0);
    for (scheme, more) in
        [("none", ""), ("none", "--set overrides.cube.displacement=0.1"), ("catmull-clark", "")]
    {
        let line = format!(
            "render cube.obj inside.toml --res 48x48 --spp 4 --stats s.json --set overrides.cube.subdivision={scheme} {more}"
        );
        folder.sheaf(&format!("{line} -o inside.exr"), 0);
        assert!(folder.json("s.json")["engine"]["triangles"].as_u64().unwrap() > 1000, "{line}");
        let image = folder.image("inside.exr");
        assert!((0..48 * 48).all(|at| image.linear(at)[..3] == [0.0; 3]), "{line}");
    }
}
