//! Normals, primvars and poses.

use sheaf_scene::{PTEX, REST_NORMAL, REST_POSITION};

use super::*;

fn untiled(request: Request) -> Request {
    Request { tiles: false, ..request }
}

#[test]
fn normals_are_those_of_the_triangles() {
    for (scheme, is_left_handed) in [(Scheme::CatmullClark, true), (Scheme::Loop, false)] {
        let mut cage = Cage { is_left_handed, ..tower(scheme) };
        cage.creases = vec![([15, 16], 10.0), ([16, 17], 10.0), ([16, 20], 10.0)];
        let waves = |point: &Rest| {
            0.08 * (6.0 * point.position[2]).sin() * (0.3 - point.position[2]).clamp(0.0, 1.0)
        };
        for request in [even(0.02), displaced(even(0.04), [-0.1, 0.1], waves)] {
            let (mut sum, mut count, mut worst) = (0.0, 0.0, 1.0f32);
            for Diced { mesh, .. } in dice(&cage, &untiled(request)) {
                for corners in &mesh.triangles {
                    let [a, b, c] = corners.map(|k| Vec3::from(mesh.positions[k as usize]));
                    let cosine = (b - a)
                        .cross(c - a)
                        .normalize()
                        .dot(mesh.normals[corners[0] as usize].into());
                    (sum, count, worst) = (sum + cosine, count + 1.0, worst.min(cosine));
                }
            }
            assert!(sum / count > 0.997 && worst > 0.5, "{scheme:?}: {}, {worst}", sum / count);
        }
    }
}

#[test]
fn displacement_reads_what_it_asks_for() {
    let mut cage = grid(Scheme::CatmullClark, 3);
    let uvs = cage.positions.iter().map(|&[x, y, _]| [0.5 * y, -0.25 * x, 0.0]).collect();
    (cage.uvs, cage.uv_name) =
        (Some(Field { spread: Spread::Vertex, values: uvs }), Some("st".into()));
    let faces = Field { spread: Spread::Uniform, values: (0..9).map(|k| [k as f32; 3]).collect() };
    let places = Field { spread: Spread::Varying, values: cage.positions.clone() };
    cage.primvars = vec![("face".into(), faces), ("place".into(), places)];
    let height = |point: &Rest, read: &[[f32; 3]]| {
        let near =
            |a: [f32; 3], b| assert!(Vec3::from(a).abs_diff_eq(Vec3::from(b), 1e-5), "{a:?}");
        let &[st, ptex, face, place, absent] = read else { unreachable!() };
        near(st, [point.uv[0], point.uv[1], 0.0]);
        near(point.position, [face[0] % 3.0 + ptex[0], (ptex[2] / 3.0).floor() + ptex[1], 0.0]);
        near(place, point.position);
        near(point.tangents[0], [0.0, 2.0, 0.0]);
        near(point.tangents[1], [-4.0, 0.0, 0.0]);
        near([point.spacing, point.face_size, 0.0], [0.125, 1.0, 0.0]);
        assert!(absent[0].is_nan());
        1.0
    };
    let names = ["st", PTEX, "face", "place", "absent"].map(Arc::from).into();
    let displace = Arc::new(Height(height, Some([1.0; 2]), names));
    let request = Request { displace: Some(displace), rest: true, ..even(0.2) };
    let tiles = &dice(&cage, &request)[0].tiles;
    let names: Vec<_> = tiles.primvars.iter().map(|(name, _)| &**name).collect();
    assert_eq!(names, ["face", "place", REST_POSITION, REST_NORMAL]);
    assert!(tiles.normals.is_empty() && tiles.positions.len() == 9);
    let at = |lattices: &[crate::Lattice]| Vec3::from(lattices[4][30]);
    assert_eq!(at(&tiles.positions), at(&tiles.primvars[2].1) + Vec3::Z);
    assert_eq!(at(&tiles.primvars[3].1), Vec3::Z);
}

#[test]
fn poses_are_diced_alike() {
    let mut cage = tower(Scheme::CatmullClark);
    let moved = cage.positions.iter().map(|&[x, y, z]| [5.0 - y, x, z]).collect();
    cage.poses = vec![cage.positions.clone(), moved];
    let Diced { mesh, tiles } = &dice(&cage, &displaced(even(0.1), [0.0, 0.1], |_| 0.1))[0];
    assert!(tiles.positions.is_empty() && mesh.poses[0].positions == mesh.positions);
    for (&[x, y, z], &moved) in mesh.positions.iter().zip(&mesh.poses[1].positions) {
        assert!(Vec3::new(5.0 - y, x, z).abs_diff_eq(moved.into(), 1e-5));
    }
}

#[test]
fn faces_share_the_vertices_that_they_agree_on() {
    let cage = charted(shaken(grid(Scheme::CatmullClark, 20), 0.2), |face, _| face / 200);
    let mesh = &dice(&cage, &even(9.0))[0].mesh;
    assert_eq!(mesh.triangles.len(), 800);
    assert_eq!(mesh.positions.len(), 21 * 22);
}

#[test]
fn a_concave_mesh_keeps_its_shape() {
    let mesh = sheaf_scene::Mesh {
        positions: vec![[0.0; 3], [4.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 4.0, 0.0]],
        triangles: vec![[0, 1, 2], [0, 2, 3]],
        polygons: Polygons { sizes: vec![4], corners: vec![0, 1, 2, 3] },
        ..Default::default()
    };
    let parts = dice(&crate::cage_of(&mesh), &displaced(even(0.3), [0.0; 2], |_| 0.0));
    let area = |[a, b, c]: [Vec3; 3]| 0.5 * (b - a).cross(c - a).length();
    let area: f32 = triangles(&parts).map(|corners| area(corners.map(Vec3::from))).sum();
    assert!((area - 4.0).abs() < 1e-3, "{area}");
    let diagnostics = Diagnostics::default();
    let folded = cage(Scheme::Bilinear, mesh.positions, &[&[0, 1, 2, 3]]);
    Surface::new(Arc::new(folded), "dart", &diagnostics).unwrap();
    assert!(diagnostics.take()[0].message.contains("concave"));
}
