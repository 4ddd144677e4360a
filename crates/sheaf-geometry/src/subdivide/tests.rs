//! Subdivision against surfaces whose limits are known.

use super::*;

fn subdivide(cage: &Mesh, levels: u32) -> Result<Mesh, String> {
    loop_subdivide(cage, levels, &mut |_| {})
}

fn mesh(positions: &[[f32; 3]], triangles: &[[u32; 3]]) -> Mesh {
    Mesh { positions: positions.to_vec(), triangles: triangles.to_vec(), ..Mesh::default() }
}

/// Counter-clockwise from outside.
fn tetrahedron() -> Mesh {
    let positions = [[1.0, 1.0, 1.0], [1.0, -1.0, -1.0], [-1.0, 1.0, -1.0], [-1.0, -1.0, 1.0]];
    mesh(&positions, &[[0, 1, 2], [0, 3, 1], [0, 2, 3], [1, 3, 2]])
}

/// Counter-clockwise from outside.
fn octahedron() -> Mesh {
    let positions = [Vec3::X, Vec3::Y, Vec3::Z, -Vec3::X, -Vec3::Y, -Vec3::Z].map(Into::into);
    let upper = [[0, 1, 2], [1, 3, 2], [3, 4, 2], [4, 0, 2]];
    mesh(&positions, &[upper, upper.map(|[a, b, _]| [b, a, 5])].concat())
}

/// A height field over -6 to 6 in x and y, counter-clockwise from above.
fn grid(height: impl Fn(f32, f32) -> f32) -> Mesh {
    let point = |i: i16| [f32::from(i % 13 - 6), f32::from(i / 13 - 6)];
    let positions: Vec<_> = (0..169).map(point).map(|[x, y]| [x, y, height(x, y)]).collect();
    let cells = (0..156).filter(|i| i % 13 != 12);
    let triangles: Vec<_> = cells.flat_map(|i| [[i, i + 1, i + 14], [i, i + 14, i + 13]]).collect();
    mesh(&positions, &triangles)
}

fn vertices(mesh: &Mesh) -> impl Iterator<Item = (Vec3, Vec3)> {
    mesh.positions.iter().zip(&mesh.normals).map(|(&p, &n)| (p.into(), n.into()))
}

#[track_caller]
fn normal_at(mesh: &Mesh, position: Vec3) -> Vec3 {
    let found = vertices(mesh).find(|(p, _)| p.abs_diff_eq(position, 1e-6));
    found.unwrap_or_else(|| panic!("no vertex at {position}")).1
}

#[track_caller]
fn assert_same_surface(a: &Mesh, b: &Mesh) {
    assert_eq!(a.triangles.len(), b.triangles.len());
    vertices(a).for_each(|(p, n)| assert!(normal_at(b, p).abs_diff_eq(n, 1e-6)));
}

/// Each ring sums to `-v` or to zero, so `v` ends at `(1 - 4/5) v` or `(1 - 4/8) v`.
#[test]
fn platonic_solids_reach_their_limits_with_normals_on_the_clockwise_side() {
    for (cage, shrinkage) in [(tetrahedron(), 0.2), (octahedron(), 0.5)] {
        for levels in 0..4 {
            let fine = subdivide(&cage, levels).unwrap();
            assert_eq!(fine.triangles.len(), cage.triangles.len() << (2 * levels));
            assert_eq!(fine.positions.len(), fine.triangles.len() / 2 + 2);
            for corner in cage.positions.iter().map(|&p| Vec3::from(p)) {
                let normal = normal_at(&fine, shrinkage * corner);
                assert!(normal.abs_diff_eq(-corner.normalize(), 1e-6));
            }
        }
    }
}

/// On a regular grid the limit is the quartic box spline, whose covariance is `[2 1; 1 2] / 6`: it
/// keeps a quadratic's shape and lifts it by a constant.
#[test]
fn a_regular_grid_reproduces_a_quadratic() {
    let height = |x: f32, y: f32| 0.1 * x * x + 0.2 * x * y;
    let fine = subdivide(&grid(height), 2).unwrap();
    let inside: Vec<_> = vertices(&fine).filter(|(p, _)| p.x.abs().max(p.y.abs()) < 3.1).collect();
    assert_eq!(inside.len(), 25 * 25);
    for (p, n) in inside {
        assert!((p.z - height(p.x, p.y) - 0.1 / 3.0 - 0.2 / 6.0).abs() < 1e-5, "{p}");
        let slope = Vec3::new(0.2 * (p.x + p.y), 0.2 * p.x, -1.0);
        assert!(n.abs_diff_eq(slope.normalize(), 1e-5), "{p}");
    }
}

#[test]
fn boundaries_follow_their_own_curve_and_face_the_same_side_at_every_valence() {
    for faces in 1..8 {
        let rim = (0..=faces).map(|k| Vec2::from_angle(2.0 * k as f32 / faces as f32).extend(0.0));
        let positions: Vec<_> = [Vec3::ZERO].into_iter().chain(rim).map(Into::into).collect();
        let triangles: Vec<_> = (1..=faces).map(|k| [0, k, k + 1]).collect();
        let fine = subdivide(&mesh(&positions, &triangles), 1).unwrap();
        // The hub moves to 1/8 of its two neighbours' sum, and the new points beside it sum to 1/2.
        let ends = Vec3::X + Vec2::from_angle(2.0).extend(0.0);
        assert_eq!(normal_at(&fine, (3.0 / 5.0 / 8.0 + 1.0 / 5.0 / 2.0) * ends), -Vec3::Z);
        assert!(vertices(&fine).all(|(_, n)| n == -Vec3::Z), "{faces}");
    }
}

#[test]
fn uv_seams_leave_the_shape_whole_and_keep_each_chart() {
    let whole = octahedron();
    let mut cut = Mesh::default();
    for (face, triangle) in (0..).zip(&whole.triangles) {
        cut.positions.extend(triangle.map(|vertex| whole.positions[vertex as usize]));
        cut.uvs
            .extend([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]].map(|[u, v]| [u + 2.0 * face as f32, v]));
        cut.triangles.push([0, 1, 2].map(|corner| 3 * face + corner));
    }
    let fine = subdivide(&cut, 2).unwrap();
    assert_same_surface(&fine, &subdivide(&whole, 2).unwrap());
    assert_eq!(fine.uvs.len(), 8 * 15);
    for triangle in &fine.triangles {
        let [a, b, c] = triangle.map(|vertex| Vec2::from(fine.uvs[vertex as usize]));
        assert!(((b - a).perp_dot(c - a) - 1.0 / 16.0).abs() < 1e-6);
    }
}

#[test]
fn a_planar_projection_stays_one_on_an_uneven_grid() {
    let mut cage = grid(|x, y| x * y);
    cage.positions[84][0] += 0.3;
    cage.uvs = cage.positions.iter().map(|&[x, y, _]| [x, y]).collect();
    let fine = subdivide(&cage, 2).unwrap();
    for ((p, _), &uv) in vertices(&fine).zip(&fine.uvs).filter(|((p, _), _)| p.length() < 3.0) {
        assert!(p.truncate().abs_diff_eq(uv.into(), 1e-6));
    }
}

#[test]
fn stray_faces_and_vertices_do_not_disturb_the_rest() {
    let expected = subdivide(&octahedron(), 2).unwrap();
    let mut cage = octahedron();
    cage.triangles[0].swap(0, 1);
    cage.triangles[5].swap(0, 1);
    cage.positions.extend([[9.0; 3], [f32::NAN; 3]]);
    assert_same_surface(&subdivide(&cage, 2).unwrap(), &expected);

    cage.triangles.extend([[0, 0, 1], [0, 1, 7]]);
    let mut fine = subdivide(&cage, 2).unwrap();
    assert!(fine.positions.last().unwrap()[0].is_nan());
    fine.triangles.truncate(fine.triangles.len() - 2);
    fine.positions.truncate(fine.positions.len() - 6);
    assert_same_surface(&fine, &expected);
}

#[test]
fn sheets_that_share_an_edge_stay_joined_along_it() {
    let positions = [Vec3::ZERO, Vec3::Z, Vec3::X, Vec3::Y, -Vec3::X].map(Into::into);
    let fine = subdivide(&mesh(&positions, &[[0, 1, 2], [0, 1, 3], [1, 0, 4]]), 2).unwrap();
    for step in 0..=4 {
        let on_spine = |(p, _): &(Vec3, Vec3)| *p == Vec3::Z * step as f32 / 4.0;
        assert_eq!(vertices(&fine).filter(on_spine).count(), 3);
    }
}

/// Every set of three faces on five points: fins, pillows, bow ties and flat faces among them. The
/// last cage is a Möbius strip.
#[test]
fn any_cage_gives_a_finite_surface_inside_its_bounds() {
    let positions = [Vec3::ZERO, Vec3::X, Vec3::X * 0.5, Vec3::Y, Vec3::ONE].map(Into::into);
    let faces = (0..125).map(|i| [i / 25, i / 5 % 5, i % 5]);
    let faces: Vec<_> = faces.filter(|&[a, b, c]| a < b && a < c && b != c).collect();
    let triples = (0..8000).map(|i| [i / 400, i / 20 % 20, i % 20]).filter(|t| t.is_sorted());
    let strip = (0..5).map(|i| [i, (i + 1) % 5, (i + 2) % 5]).collect();
    for triangles in triples.map(|triple| triple.map(|i| faces[i]).to_vec()).chain([strip]) {
        let fine = subdivide(&mesh(&positions, &triangles), 2).unwrap();
        assert_eq!(fine.triangles.len(), 16 * triangles.len());
        assert!(fine.triangles.as_flattened().iter().all(|&i| (i as usize) < fine.normals.len()));
        let sound = |(p, n): (Vec3, Vec3)| n.is_normalized() && p.clamp(Vec3::ZERO, Vec3::ONE) == p;
        assert!(vertices(&fine).all(sound), "{triangles:?}");
    }
}

#[test]
fn too_much_and_broken_cages_are_refused() {
    for levels in [14, 40, u32::MAX] {
        assert!(subdivide(&tetrahedron(), levels).unwrap_err().contains("limit"));
    }
    assert_eq!(subdivide(&Mesh::default(), u32::MAX), Ok(Mesh::default()));
    assert!(subdivide(&mesh(&[[0.0; 3]], &[[0, 0, 1]]), 1).unwrap_err().contains("vertex 1"));
}

#[test]
fn repairs_are_reported() {
    let warnings = |cage: &Mesh| {
        let mut all = String::new();
        loop_subdivide(cage, 1, &mut |message| all += message).unwrap();
        all
    };
    let mut cage = octahedron();
    assert_eq!(warnings(&cage), "");
    cage.triangles[0].swap(0, 1);
    assert!(warnings(&cage).contains("turned"));
    let positions = [Vec3::ZERO, Vec3::Z, Vec3::X, Vec3::Y, -Vec3::X].map(Into::into);
    assert!(warnings(&mesh(&positions, &[[0, 1, 2], [0, 3, 4]])).contains("not a manifold"));
}
