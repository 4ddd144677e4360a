//! Limit surfaces, against OpenSubdiv's.

use sheaf_scene::{Boundary, Linearity};

use super::*;
use crate::border::kind_of;
use crate::leaf::{Kind, Leaf, Root};
use crate::patch::Window;
use crate::sample::Sampler;

/// For each of [`cases`], the sums that [`sums`] takes, of values from OpenSubdiv 3.5.0: a
/// `Far::PatchTable` in double precision, isolated to level 10, with smooth face-varying patches.
const EXPECTED: &str = include_str!("opensubdiv.txt");

fn cases() -> Vec<(String, Cage)> {
    use Linearity::{All, Boundaries, CornersOnly, CornersPlus1, CornersPlus2};
    let mut cases = Vec::new();
    for scheme in [Scheme::CatmullClark, Scheme::Loop, Scheme::Bilinear] {
        let mut add = |name: &str, cage: Cage| cases.push((format!("{scheme:?}/{name}"), cage));
        let closed = charted(tower(scheme), |face, _| face / 8);
        add("tower", closed.clone());
        if scheme == Scheme::Bilinear {
            continue;
        }
        let mut creased = closed.clone();
        let ring = (0..5).map(|k| ([5 + k, 5 + (k + 1) % 5], 10.0));
        creased.creases = ring.chain([([5, 10], 10.0), ([2, 7], 1.5), ([7, 12], 2.3)]).collect();
        creased.creases.extend([([12, 17], 0.4), ([17, 20], 3.0), ([0, 1], 0.7), ([1, 2], 0.2)]);
        creased.corners = vec![(20, 1.6), (13, 10.0), (3, 0.5)];
        add("creases", creased);
        if scheme == Scheme::CatmullClark {
            let mut smooth = closed;
            smooth.rules.smooth_triangles = true;
            add("smooth-triangles", smooth);
        }
        // Charts that meet in twos and threes, one of a single square, and a seam that ends.
        let squares = if scheme == Scheme::Loop { 2 } else { 1 };
        let chart = |face: u32, point| match face / squares {
            0 | 1 | 5 | 6 | 10 | 11 => 1,
            2..=4 => 2,
            18 => 3,
            21 => u32::from(point == 31),
            _ => 0,
        };
        let mut open = charted(shaken(grid(scheme, 5), 0.3), chart);
        open.holes = vec![8];
        open.creases = vec![([13, 14], 1.5), ([19, 25], 10.0), ([21, 22], 2.0)];
        for rule in [Linearity::None, CornersOnly, CornersPlus1, CornersPlus2, Boundaries, All] {
            open.rules.face_varying = rule;
            add(&format!("{rule:?}"), open.clone());
        }
        for rule in [Boundary::None, Boundary::EdgeOnly] {
            (open.rules.boundary, open.rules.face_varying) = (rule, CornersOnly);
            add(&format!("boundary-{rule:?}"), open.clone());
        }
        // A fin along two edges, a bow-tie, and a face that is wound the other way.
        let mut positions = grid(scheme, 2).positions;
        positions.extend([0.0, 1.0, 2.0].map(|x| [x, 1.0, 1.0]));
        positions.extend([[3.0, 2.0, 0.0], [3.0, 3.0, 0.0], [0.0, -1.0, 0.0], [1.0, -1.0, 0.0]]);
        let sheet: [&[u32]; 4] = [&[0, 1, 4, 3], &[1, 2, 5, 4], &[3, 4, 7, 6], &[4, 5, 8, 7]];
        let odd: [&[u32]; 4] = [&[3, 4, 10, 9], &[4, 5, 11, 10], &[8, 12, 13], &[0, 1, 15, 14]];
        let tangled = cage(scheme, positions, &[sheet, odd].concat());
        add("non-manifold", charted(shaken(tangled, 0.2), |_, _| 0));
    }
    cases
}

/// The position and the texture coordinates, at four steps across each of Ptex's faces.
fn samples(cage: &Cage) -> Vec<[f32; 5]> {
    let (surface, request) = (surface(cage), even(1.0));
    let topology = &surface.topology;
    let mut sampler = Sampler::new(topology, &request);
    for face in (0..cage.faces.sizes.len() as u32).filter(|&face| topology.shown[face as usize]) {
        let kind = kind_of(topology, face, cage.rules.scheme == Scheme::Loop);
        for corner in topology.corners(face).take(if kind == Kind::Sector { usize::MAX } else { 1 })
        {
            let mut leaf = Leaf::whole(Root { corner, kind });
            leaf.levels = [2; 2];
            sampler.add(leaf, Window::whole(leaf.levels));
        }
    }
    let (values, covered) = (sampler.values(), sampler.covered());
    let shape = sampler.shape(&cage.positions, &values, &covered).unwrap();
    let sample = |k: usize| {
        let ([x, y, z], [u, v, _]) = (shape.rest[k], values.uvs[k]);
        [x, y, z, u, v]
    };
    (0..sampler.count).filter(|&k| covered[k]).map(sample).collect()
}

/// Each channel's sum over the [`samples`], with signs that look random.
fn sums(cage: &Cage) -> [f64; 5] {
    let mut sums = [0.0; 5];
    for (k, values) in (0..).zip(samples(cage)) {
        (0..5).for_each(|channel| sums[channel] += f64::from(noise(k).signum() * values[channel]));
    }
    sums
}

#[test]
fn limits_agree_with_opensubdiv() {
    let cases = cases();
    assert_eq!(cases.len(), EXPECTED.lines().count());
    for ((name, cage), line) in cases.iter().zip(EXPECTED.lines()) {
        let mut words = line.split(' ');
        assert_eq!(words.next(), Some(&**name));
        for sum in sums(cage) {
            let expected: f64 = words.next().unwrap().parse().unwrap();
            assert!((sum - expected).abs() < 5e-5, "{name}: {sum} in place of {expected}");
        }
    }
}
