//! Per-face textures. Most hold the place of each texel's centre in a plane, so that a lookup
//! which filters correctly across faces gives its own place.

use sheaf_scene::{Ptex, PtexFace};

use super::*;

/// A face in the plane: its corners anticlockwise, its size, and whether it is a subface.
#[derive(Clone)]
struct Patch(Vec<DVec2>, [u8; 2], bool);

impl Patch {
    /// The square from `corner`, whose own first corner is `turns` further round.
    fn square(corner: DVec2, side: f64, turns: usize, logs: [u8; 2]) -> Self {
        let mut corners =
            [DVec2::ZERO, DVec2::X, DVec2::ONE, DVec2::Y].map(|at| corner + at * side);
        corners.rotate_left(turns % 4);
        Self(corners.to_vec(), logs, side < 1.0)
    }

    fn place(&self, uv: DVec2) -> DVec2 {
        self.0[0] + (self.0[1] - self.0[0]) * uv.x + (self.0[self.0.len() - 1] - self.0[0]) * uv.y
    }

    fn edge(&self, edge: usize) -> [DVec2; 2] {
        [self.0[edge], self.0[(edge + 1) % self.0.len()]]
    }

    /// The place of the centre of a texel.
    fn centre(&self, index: u32) -> DVec2 {
        let size = DVec2::from(self.1.map(|log| f64::from(1 << log)));
        let at = DVec2::new((index % size.x as u32).into(), (index / size.x as u32).into());
        self.place(match self.0.len() {
            4 => (at + 0.5) / size,
            _ if at.x + at.y < size.x => (at + 1.0 / 3.0) / size,
            _ => 1.0 - (DVec2::new(at.y, at.x) + 1.0 / 3.0) / size,
        })
    }
}

/// Three by three unit squares, turned every way.
fn grid(logs: impl Fn(usize) -> [u8; 2]) -> Vec<Patch> {
    let corner = |index: usize| DVec2::new((index % 3) as f64, (index / 3) as f64);
    (0..9).map(|index| Patch::square(corner(index), 1.0, index * 3 / 2, logs(index))).collect()
}

fn ptex(
    patches: &[Patch],
    texels: impl Fn(usize, &Patch) -> Pixels + Send + Sync + 'static,
) -> Ptex {
    // The edge that runs against the start of this one.
    let across = |[from, to]: [DVec2; 2]| {
        let start = from.lerp(to, 0.1);
        (0..).zip(patches).find_map(|(face, patch)| {
            let edge = (0..patch.0.len()).find(|&edge| {
                let [a, b] = patch.edge(edge);
                let is_on = start.distance(a) + start.distance(b) < a.distance(b) + 1e-9;
                is_on && (b - a).dot(to - from) < 0.0
            });
            Some((face, edge? as u8))
        })
    };
    let face = |patch: &Patch| PtexFace {
        size_log2: patch.1,
        neighbours: [0, 1, 2, 3]
            .map(|edge| (edge < patch.0.len()).then(|| across(patch.edge(edge)))?),
        is_subface: patch.2,
    };
    let (faces, owned) = (patches.iter().map(face).collect(), patches.to_vec());
    Ptex {
        triangles: patches[0].0.len() == 3,
        has_alpha: false,
        has_tangents: false,
        borders: [Wrap::Clamp; 2],
        faces,
        texels: Box::new(move |face, _| Ok(texels(face as usize, &owned[face as usize]))),
    }
}

fn places(_: usize, patch: &Patch) -> Pixels {
    let texel = |index| patch.centre(index).as_vec2().extend(0.0).extend(1.0).to_array();
    Pixels::Floats((0..1 << (patch.1[0] + patch.1[1])).map(texel).collect())
}

fn node(scene: &mut Scene, ptex: Ptex) -> Value {
    let ptex = scene.add_ptex(Asset::ready("a.ptx", ptex));
    scene.node(Texture::Ptex { ptex, channel: Channel::Colour, fallback: 7.0.into() })
}

fn wearing(ptex: Ptex) -> Scene {
    let mut scene = Scene::default();
    let colour = node(&mut scene, ptex);
    add(&mut scene, Surface::diffuse(colour));
    scene
}

fn on(face: usize, uv: DVec2) -> Hit {
    // The number arrives interpolated.
    Hit { face: face as f32 + [-1e-3, 1e-3][face % 2], ..Hit::flat(MaterialId(0), uv.x, uv.y) }
}

/// Checks that lookups near the edges of faces, and within them, give their own places, as far as
/// those are `margin` inside the three by three squares.
#[track_caller]
fn check_places(patches: &[Patch], footprint: f64, margin: f64, tolerance: f64) {
    let steps = [0.0, 0.004, 0.03, 0.249, 0.4, 0.5, 0.502, 0.97, 0.999, 1.0];
    let mut hits = Vec::new();
    for (face, patch) in patches.iter().enumerate() {
        for uv in steps.iter().flat_map(|&u| steps.map(|v| DVec2::new(u, v))) {
            let is_inside = (patch.place(uv) - 1.5).abs().max_element() < 1.5 - margin;
            if is_inside && (patch.0.len() == 4 || uv.element_sum() <= 1.0) {
                hits.push(on(face, uv).wide(if patch.2 { 2.0 * footprint } else { footprint }));
            }
        }
    }
    let place = |hit: &Hit| patches[hit.face.round() as usize].place(hit.uv).extend(0.0);
    check(&wearing(ptex(patches, places)), &hits, tolerance, place);
}

#[test]
fn lookups_blend_across_edges_and_corners_at_every_level() {
    for (footprint, margin) in [(0.0, 0.1), (0.2, 0.2), (1.0, 0.5)] {
        check_places(&grid(|_| [3, 3]), footprint, margin, 1e-6);
    }
    // With several tiles to a face.
    check_places(&grid(|_| [7, 7]), 0.0, 0.1, 1e-6);
}

#[test]
fn a_finer_neighbour_is_averaged_over_each_border_texel() {
    let patches =
        grid(|face| if face == 4 { [1, 2] } else { [3 + face as u8 % 3, 7 - face as u8 % 5] });
    let hits: Vec<_> =
        (0..121).map(|i| on(4, DVec2::new((i % 11).into(), (i / 11).into()) / 10.0)).collect();
    check(&wearing(ptex(&patches, places)), &hits, 1e-6, |hit| {
        patches[4].place(hit.uv).extend(0.0)
    });
}

#[test]
fn subfaces_meet_whole_faces() {
    let mut patches = grid(|_| [3, 3]);
    let corners = patches.remove(4).0;
    for corner in corners {
        let low = corner.min(DVec2::splat(1.5));
        let subface = (0..4).map(|turns| Patch::square(low, 0.5, turns, [2, 2]));
        patches.extend(subface.filter(|patch| patch.0[0] == corner));
    }
    check_places(&patches, 0.0, 0.1, 1e-6);
    check_places(&patches, 0.25, 0.2, 1e-6);
}

#[test]
fn triangles_blend_across_their_edges() {
    let halves = |Patch(corners, logs, _)| {
        let turn = logs[0].into();
        [[0, 1, 2], [2, 3, 0]].map(|mut picked| {
            picked.rotate_left(turn);
            Patch(picked.map(|at| corners[at]).to_vec(), [4, 4], false)
        })
    };
    let patches: Vec<_> = grid(|face| [face as u8 % 3; 2]).into_iter().flat_map(halves).collect();
    // Within the texel that is read, which is 1/16 wide; and then 1/4.
    check_places(&patches, 0.0, 0.1, 1.0 / 16.0);
    check_places(&patches, 0.25, 0.3, 1.0 / 4.0);

    // A texel's own square has its value. Halfway along an edge, two faces weigh the same.
    let numbered = |face: usize, _: &Patch| {
        Pixels::Floats((0..256).map(|index| [face as f32, index as f32, 0.0, 1.0]).collect())
    };
    let ptex = ptex(&patches, numbered);
    let neighbours = ptex.faces[8].neighbours.map(|it| f64::from(it.unwrap_or_default().0));
    let points = [[2.25, 3.25], [2.75, 3.75], [8.0, 0.0], [8.0, 8.0], [0.0, 8.0]];
    let shaded = shade(&wearing(ptex), &points.map(|at| on(8, DVec2::from(at) / 16.0)));
    assert_eq!([0, 1].map(|at| shaded[at].reflectance().y), [3.0 * 16.0 + 2.0, 13.0 * 16.0 + 12.0]);
    for edge in 0..3 {
        assert_eq!(shaded[2 + edge].reflectance().x, neighbours[edge].midpoint(8.0));
    }
}

#[test]
fn an_edge_without_a_neighbour_follows_its_border_mode() {
    let patches = [Patch::square(DVec2::ONE, 1.0, 0, [1, 1])];
    let ptex = Ptex { borders: [Wrap::Black, Wrap::Clamp], ..ptex(&patches, places) };
    let hits = [[0.0, 0.25], [0.25, 0.0], [0.0, 0.0]].map(|uv| on(0, uv.into()));
    let shaded = shade(&wearing(ptex), &hits);
    assert_eq!([0, 1, 2].map(|at| shaded[at].reflectance().x), [0.625, 1.25, 0.625]);
}

#[test]
fn constant_faces_and_wide_footprints_read_no_page() {
    // A mask that is white but for half of its first face.
    let mask = |face: usize, _: &Patch| {
        let texels =
            (0..if face == 0 { 16 } else { 1 }).map(|x| [if x % 4 < 2 { 255 } else { 0 }; 4]);
        Pixels::Bytes(texels.collect(), Encoding::Linear)
    };
    let scene = wearing(ptex(&grid(|_| [2, 2]), mask));
    let (materials, store) =
        compile_in_store(&scene, &Diagnostics::default(), DVec3::ZERO).unwrap();
    let red = |hit| shade_with(&materials, &[hit])[0].reflectance().x;
    assert_eq!(red(on(8, DVec2::ZERO)), 1.0);
    assert_eq!(red(on(1, DVec2::splat(0.4))), 1.0);
    assert!((red(on(0, DVec2::splat(0.1)).wide(0.8)) - 0.5).abs() < 0.003);
    assert_eq!(store.traffic().page_loads, 0);
    assert_eq!(red(on(1, DVec2::new(0.5, 1.0))), 0.5);
    assert_eq!(store.traffic().page_loads, 1);
}

#[test]
fn a_face_that_is_not_there_gives_the_fallback_and_is_reported() {
    let materials = try_compile(&wearing(ptex(&grid(|_| [7, 1]), places))).unwrap();
    let (diagnostics, hit) = (Diagnostics::default(), on(4, DVec2::ZERO));
    for (face, reports) in [(f32::NAN, 0), (9.0, 1), (-1.0, 1), (1e30, 1)] {
        let shaded = shade_with(&materials, &[Hit { face, ..hit }, hit]);
        assert_eq!(shaded[0].reflectance(), DVec3::splat(7.0));
        materials.images.report_strays(&diagnostics);
        assert_eq!(diagnostics.take().len(), reports);
    }
    let wild = [f64::NAN, f64::INFINITY, -1e38, 3e9, -0.5, 0.0, 1.0, 0.07];
    let at = |i: usize| on(i % 9, DVec2::new(wild[i % 8], wild[i * 3 / 8 % 8])).wide(wild[i / 8]);
    for shaded in shade_with(&materials, &(0..64).map(at).collect::<Vec<_>>()) {
        assert!(shaded.reflectance().abs().max_element() <= 3.0);
    }
}

#[test]
fn a_bump_has_the_slope_of_its_texels() {
    let mut scene = Scene::default();
    let patches = [Patch::square(DVec2::ZERO, 1.0, 0, [4, 4])];
    let height = node(&mut scene, ptex(&patches, places));
    add(&mut scene, Surface::Relief(Relief::Bump(height), Arc::new(Surface::diffuse(0.5))));
    let normal = shade(&scene, &[on(0, DVec2::splat(0.4)).wide(0.1)])[0].normal();
    assert!(normal.abs_diff_eq(DVec3::new(-1.0, -1.0, 3.0).normalize(), 1e-5), "{normal}");
}
