//! No cracks.

use sheaf_scene::{Kin, Mesh};

use super::*;
use crate::cage_of;

/// Jumps about with every bit that it is given, so that no two faces would agree by chance.
fn wild(point: &Rest) -> f32 {
    let [first, second] = point.tangents;
    let all =
        [point.position, point.normal, first, second, [point.uv[0], point.uv[1], point.spacing]];
    assert!(all.as_flattened().iter().all(|x| x.is_finite()), "{point:?}");
    0.02 + 0.03
        * noise(all.as_flattened().iter().fold(0, |sum, x| sum.rotate_left(5) ^ x.to_bits()))
}

fn wildly(request: Request) -> Request {
    displaced(request, [-0.01, 0.05], wild)
}

/// The edges of the triangles that have area, by a hash of the bits of each end and by direction,
/// and the volume within. Asserts that each is run along as often one way as the other.
fn sealed_edges(parts: &[Diced]) -> (Vec<(u64, u64, bool)>, f32) {
    let (mut edges, mut volume) = (Vec::new(), 0.0);
    for corners in triangles(parts) {
        let mix = |sum: u64, x: &f32| {
            (sum.rotate_left(29) ^ u64::from(x.to_bits())).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let [a, b, c] = corners.map(|corner| corner.iter().fold(1, mix));
        if a != b && b != c && c != a {
            edges.extend([(a, b), (b, c), (c, a)].map(|(a, b)| (a.min(b), a.max(b), a < b)));
            let [a, b, c] = corners.map(Vec3::from);
            volume += a.dot(b.cross(c)) / 6.0;
        }
    }
    edges.sort_unstable();
    for edge in edges.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        assert_eq!(2 * edge.iter().filter(|edge| edge.2).count(), edge.len(), "a crack");
    }
    (edges, volume)
}

/// Asserts that the surface is a manifold, and a sphere. Returns the volume within.
fn assert_closed(parts: &[Diced]) -> f32 {
    let (edges, volume) = sealed_edges(parts);
    assert!(edges.is_sorted_by(|a, b| a < b), "an edge has more than two faces");
    let mut points: Vec<_> =
        edges.iter().map(|edge| if edge.2 { edge.0 } else { edge.1 }).collect();
    points.sort_unstable();
    points.dedup();
    assert_eq!(points.len() + edges.len() / 3, edges.len() / 2 + 2, "Euler's formula");
    volume
}

/// A plan in which leaves are dealt out among `count` parts, so that most borders lie between two.
fn scattered(cage: &Cage, request: &Request, count: usize) -> Plan {
    let mut plan = plan(cage, request);
    let leaves = 0..plan.forest.leaves.len() as u32;
    plan.members = (0..count).map(|k| leaves.clone().skip(k).step_by(count).collect()).collect();
    let part =
        crate::Part { bounds: Some([[-9.0; 3], [9.0; 3]]), triangles: u32::MAX, key: [0; 32] };
    plan.parts = vec![part; count];
    plan
}

fn creased(scheme: Scheme) -> Cage {
    let mut cage = charted(tower(scheme), |face, _| face / 3);
    cage.creases = vec![([5, 6], 10.0), ([6, 7], 10.0), ([6, 11], 10.0), ([12, 17], 2.5)];
    cage
}

const SCHEMES: [Scheme; 3] = [Scheme::CatmullClark, Scheme::Loop, Scheme::Bilinear];

#[test]
fn closed_cages_stay_closed() {
    for scheme in SCHEMES {
        let mut cage = creased(scheme);
        cage.is_left_handed = scheme == Scheme::Loop;
        let near = |pixels| seen(Rate::Pixels(pixels), [1.0, 0.3, 0.1], [0.0, 0.0, 0.5]);
        let far = Request { rest: true, ptex: true, ..wildly(even(0.6)) };
        for request in [wildly(near(24.0)), near(3.0), far] {
            let parts = dice_by(&cage, &request, &scattered(&cage, &request, 7));
            let volume = assert_closed(&parts);
            assert!(volume.abs() > 2.0 && (volume < 0.0) == cage.is_left_handed, "{volume}");
            // How leaves are grouped changes nothing.
            let bits = |parts: &[Diced]| {
                let each = |corners: [[f32; 3]; 3]| u64::from(corners[1][0].to_bits());
                triangles(parts).map(each).sum::<u64>()
            };
            assert_eq!(bits(&parts), bits(&dice(&cage, &request)));
        }
    }
}

#[test]
fn members_of_one_surface_meet_whatever_each_asks() {
    let near = |pixels| seen(Rate::Pixels(pixels), [1.0, 0.3, 0.1], [0.0, 0.0, 0.5]);
    let other = displaced(Request { rest: true, ..even(0.07) }, [0.01, 0.03], |it| {
        0.02 + 0.01 * it.normal[0]
    });
    for scheme in SCHEMES {
        for (run, kin) in [
            (1, vec![wildly(near(12.0)), near(3.0), other.clone()]),
            (6, vec![other.clone(), wildly(near(24.0))]),
            (2, Vec::new()),
        ] {
            let (whole, count) = (creased(scheme), kin.len().max(2) as u32);
            let members: Vec<_> =
                (0..whole.faces.sizes.len() as u32).map(|face| face / run % count).collect();
            let member = |own: u32| {
                let holes = (0..).zip(&members).filter(|it| *it.1 != own).map(|it| it.0).collect();
                let cage = Cage {
                    holes,
                    kin: Some(Kin { own, members: members.clone() }),
                    ..whole.clone()
                };
                dice(
                    &cage,
                    &Request {
                        kin: kin.clone(),
                        ..kin.get(own as usize).cloned().unwrap_or(near(2.0))
                    },
                )
            };
            let parts: Vec<_> = (0..count).flat_map(member).collect();
            assert!(sealed_edges(&parts).1 > 2.0, "{scheme:?}");
        }
    }
}

/// Rates that no plan would give, under which corners of leaves have to move too. A leaf may then
/// fold onto its neighbour, which leaves no manifold, but no crack either.
#[test]
fn any_rates_fit_together() {
    for scheme in SCHEMES {
        let cage = creased(scheme);
        let request = wildly(seen(Rate::Pixels(4.0), [0.9, 0.3, 0.1], [0.0; 3]));
        let mut plan = scattered(&cage, &request, 5);
        assert!(plan.forest.leaves.iter().any(|leaf| leaf.depth > 2));
        for least in [1.0, 0.0] {
            for (k, leaf) in (0..).zip(&mut plan.forest.leaves) {
                let other = if leaf.root().kind == crate::leaf::Kind::Triangle { k } else { !k };
                leaf.levels = [k, other].map(|seed| (least + 1.9 * (1.0 + noise(seed))) as u8);
            }
            assert!(sealed_edges(&dice_by(&cage, &request, &plan)).1 > 2.0);
        }
    }
}

#[test]
fn whole_parts_fit_together() {
    let parts =
        dice(&creased(Scheme::CatmullClark), &Request { rest: true, ..wildly(even(0.014)) });
    assert!(parts.len() > 1 && parts.iter().all(|part| part.mesh.triangles.is_empty()));
    assert_closed(&parts);
}

#[test]
fn a_mesh_stays_closed_across_hard_normals() {
    let tower = crate::check::triangulated(&tower(Scheme::Bilinear));
    let mut mesh = Mesh::default();
    for (k, corners) in (0..).zip(tower.faces.corners.chunks(3)) {
        let [a, b, c] = [0, 1, 2].map(|k| Vec3::from(tower.positions[corners[k] as usize]));
        mesh.positions.extend([a, b, c].map(<[f32; 3]>::from));
        mesh.normals.extend([(b - a).cross(c - a).normalize().to_array(); 3]);
        // The normals say which side is the front.
        mesh.triangles.push([3 * k, 3 * k + 2, 3 * k + 1]);
    }
    let cage = cage_of(&mesh);
    assert_eq!(cage.positions.len(), tower.positions.len());
    let parts = dice(&cage, &wildly(even(0.15)));
    assert!(!parts[0].tiles.positions.is_empty());
    assert!(assert_closed(&parts) > 4.0);
}

#[test]
fn tangled_cages_render() {
    for scheme in SCHEMES {
        for seed in 0..12 {
            let pick = |k: u32, n: f32| (0.5 * n * (1.0 + noise(1000 * seed + k))) as u32;
            let mut cage = shaken(grid(scheme, 2), 0.4 * (seed % 2) as f32);
            cage.faces.sizes = (0..9).map(|k| 2 + pick(k, 4.0)).collect();
            let corners = 0..cage.faces.sizes.iter().sum();
            cage.faces.corners = corners.map(|k| pick(k + 50, 8.0)).collect();
            let cage = charted(cage, |face, _| face % 2);
            let diagnostics = Diagnostics::default();
            Surface::new(Arc::new(cage.clone()), "cage", &diagnostics).unwrap();
            let is_told = diagnostics.take().iter().any(|it| it.message.contains("manifold"));
            assert_eq!(is_told, scheme != Scheme::Bilinear);
            let parts = dice(&cage, &wildly(even(0.4)));
            assert!(triangles(&parts).count() > 0);
            let normals = parts[0].mesh.normals.iter().chain(parts[0].tiles.normals.as_flattened());
            assert!(normals.into_iter().all(|&normal| Vec3::from(normal).is_normalized()));
        }
    }
}
