//! Loop subdivision (Loop 1987), with the weights of pbrt-v4's `util/loopsubdiv.cpp`.
//!
//! Invariant: whatever the cage, the rules run on an oriented manifold, so every walk round a
//! vertex ends. Faces are turned to agree with their neighbours, edges that still do not pair off
//! are cut, and a vertex where several fans meet is split and pinned, which keeps the cuts closed.

use std::collections::HashMap;
use std::f64::consts::{PI, TAU};
use std::iter::successors;

use glam::{DVec3, Vec2, Vec3};
use sheaf_scene::{Mesh, limits};

/// The twin of a half-edge on a boundary.
const NONE: u32 = u32::MAX;

/// Refines `cage` `levels` times and moves it to the limit surface, with that surface's normals.
///
/// As in pbrt-v4, the normals are on the side from which the triangles run *clockwise*, and those
/// of the cage are not used. If the cage has uvs, vertices at one position are one vertex; the uvs
/// are smoothed by the same rules, and stay linear along their seams. Triangles that repeat a
/// vertex, or have one that is not finite, come last and unrefined, for the caller to report.
/// Other repairs are told to `warn`.
///
/// # Errors
///
/// If the result would pass [`limits::MESH_ELEMENTS`], or the cage breaks [`Mesh`]'s rules.
pub fn loop_subdivide(
    cage: &Mesh,
    levels: u32,
    warn: &mut dyn FnMut(&str),
) -> Result<Mesh, String> {
    let too_many = |elements: &str| {
        let (count, limit) = (cage.triangles.len(), limits::MESH_ELEMENTS);
        format!("{levels} levels on {count} triangles pass the limit of {limit} {elements}")
    };
    if cage.triangles.len().saturating_mul(4usize.saturating_pow(levels)) > limits::MESH_ELEMENTS {
        return Err(too_many("triangles"));
    }
    let count = cage.positions.len();
    if let Some(index) = cage.triangles.as_flattened().iter().find(|&&i| i as usize >= count) {
        return Err(format!("a triangle uses vertex {index}, and there are only {count}"));
    }
    if !cage.uvs.is_empty() && cage.uvs.len() != count {
        return Err(format!("there are {} uvs for {count} vertices", cage.uvs.len()));
    }

    let welded = weld(cage);
    let (mut sound, unsound): (Vec<_>, Vec<_>) = cage.triangles.iter().partition(|triangle| {
        let [a, b, c] = triangle.map(|vertex| welded[vertex as usize]);
        let finite = |vertex: u32| Vec3::from(cage.positions[vertex as usize]).is_finite();
        a != b && b != c && c != a && finite(a) && finite(b) && finite(c)
    });
    let twins = orient(&mut sound, &welded, warn);
    let corners = sound.as_flattened();
    let mut uvs = (!cage.uvs.is_empty()).then(|| Surface::of_uvs(cage, corners, &twins));
    let mut shape = Surface::of_positions(cage, corners, twins, &welded);
    if shape.vertices.iter().any(|vertex| vertex.pinned) {
        warn("it is not a manifold, so subdivision leaves corners where its sheets meet");
    }

    let levels = if sound.is_empty() { 0 } else { levels };
    let vertices = uvs.as_ref().unwrap_or(&shape).vertices_after(levels);
    if vertices + 3 * unsound.len() > limits::MESH_ELEMENTS {
        return Err(too_many("vertices"));
    }
    for _ in 0..levels {
        shape = shape.refined();
        uvs = uvs.as_ref().map(Surface::refined);
    }

    let mut mesh = limit_mesh(shape, uvs);
    for triangle in unsound {
        let first = mesh.positions.len() as u32;
        mesh.triangles.push([first, first + 1, first + 2]);
        for vertex in triangle {
            mesh.positions.push(cage.positions[vertex as usize]);
            mesh.normals.push([0.0, 0.0, 1.0]);
            mesh.uvs.extend(cage.uvs.get(vertex as usize));
        }
    }
    Ok(mesh)
}

/// For each vertex, the one that stands for it in the surface's topology.
fn weld(cage: &Mesh) -> Vec<u32> {
    let vertices = (0..).zip(&cage.positions);
    if cage.uvs.is_empty() {
        return vertices.map(|(vertex, _)| vertex).collect();
    }
    let mut first_at = HashMap::with_capacity(cage.positions.len());
    // Adding zero turns -0 into 0.
    let key = |position: &[f32; 3]| position.map(|x| (x + 0.0).to_bits());
    vertices.map(|(vertex, position)| *first_at.entry(key(position)).or_insert(vertex)).collect()
}

/// Half-edge `3 * f + k` leaves corner `k` of face `f` for the next corner; it also names that corner.
fn next(edge: u32) -> u32 {
    if edge % 3 == 2 { edge - 2 } else { edge + 1 }
}

fn previous(edge: u32) -> u32 {
    next(next(edge))
}

/// For each half-edge, the other one between the same vertices, if there is exactly one.
fn partners(corners: &[u32], welded: &[u32]) -> Vec<u32> {
    let vertex = |edge: u32| welded[corners[edge as usize] as usize];
    let mut partners = vec![NONE; corners.len()];
    let mut seen = HashMap::with_capacity(corners.len() / 2);
    for edge in 0..corners.len() as u32 {
        let (from, to) = (vertex(edge), vertex(next(edge)));
        let (first, uses) = seen.entry([from.min(to), from.max(to)]).or_insert((edge, 0u32));
        *uses += 1;
        if *uses == 2 {
            partners[edge as usize] = *first;
            partners[*first as usize] = edge;
        } else if *uses == 3 {
            let second = std::mem::replace(&mut partners[*first as usize], NONE);
            partners[second as usize] = NONE;
        }
    }
    partners
}

/// Winds each connected sheet the way that most of it runs, and returns each half-edge's twin.
fn orient(triangles: &mut [[u32; 3]], welded: &[u32], warn: &mut dyn FnMut(&str)) -> Vec<u32> {
    let opposed = |corners: &[u32], a: u32, b: u32| {
        welded[corners[a as usize] as usize] != welded[corners[b as usize] as usize]
    };
    let mut twins = partners(triangles.as_flattened(), welded);
    // Whether each face runs against the first of its sheet.
    let mut contrary = vec![None; triangles.len()];
    let mut to_turn = Vec::new();
    for seed in 0..triangles.len() {
        if contrary[seed].is_some() {
            continue;
        }
        contrary[seed] = Some(false);
        let (mut sheet, mut done) = (vec![(seed, false)], 0);
        while let Some(&(face, against)) = sheet.get(done) {
            done += 1;
            for edge in (3 * face as u32..).take(3) {
                let twin = twins[edge as usize];
                let neighbour = twin as usize / 3;
                if twin != NONE && contrary[neighbour].is_none() {
                    let against = against == opposed(triangles.as_flattened(), edge, twin);
                    contrary[neighbour] = Some(against);
                    sheet.push((neighbour, against));
                }
            }
        }
        let majority = 2 * sheet.iter().filter(|face| face.1).count() > sheet.len();
        to_turn.extend(sheet.iter().filter(|face| face.1 != majority).map(|face| face.0));
    }
    if !to_turn.is_empty() {
        warn("faces that are wound against their neighbours are turned for subdivision");
        to_turn.into_iter().for_each(|face| triangles[face].swap(1, 2));
        twins = partners(triangles.as_flattened(), welded);
    }
    // Only a one-sided sheet, such as a Möbius strip, still disagrees with itself.
    for (edge, twin) in (0..).zip(&mut twins) {
        if *twin != NONE && !opposed(triangles.as_flattened(), edge, *twin) {
            *twin = NONE;
        }
    }
    twins
}

/// An oriented manifold of triangles, with a position or a uv at each vertex.
struct Surface {
    /// The vertex that each half-edge leaves.
    corners: Vec<u32>,
    /// The half-edge that runs the other way, or [`NONE`].
    twins: Vec<u32>,
    vertices: Vec<Vertex>,
}

#[derive(Clone, Copy)]
struct Vertex {
    value: DVec3,
    /// A half-edge that leaves it: the one along the boundary, if it is on one.
    start: u32,
    pinned: bool,
}

impl Surface {
    /// Makes a vertex of each fan of faces. `value` is given one of its corners.
    fn new(twins: Vec<u32>, value: impl Fn(usize) -> DVec3) -> Self {
        let edges = 0..twins.len() as u32;
        let mut corners = vec![NONE; twins.len()];
        let mut surface = Self { corners: Vec::new(), twins, vertices: Vec::new() };
        // Open fans first, each from its boundary; what remains is closed.
        let open = edges.clone().filter(|&edge| surface.twins[edge as usize] == NONE);
        for start in open.chain(edges) {
            if corners[start as usize] == NONE {
                let vertex = surface.vertices.len() as u32;
                surface.fan(start).for_each(|edge| corners[edge as usize] = vertex);
                let value = value(start as usize);
                surface.vertices.push(Vertex { value, start, pinned: false });
            }
        }
        Self { corners, ..surface }
    }

    fn of_positions(cage: &Mesh, corners: &[u32], twins: Vec<u32>, welded: &[u32]) -> Self {
        let position = |corner: usize| Vec3::from(cage.positions[corners[corner] as usize]).into();
        let mut surface = Self::new(twins, position);
        let source = |vertex: &Vertex| welded[corners[vertex.start as usize] as usize] as usize;
        let mut fans = vec![0u32; welded.len()];
        surface.vertices.iter().for_each(|vertex| fans[source(vertex)] += 1);
        surface.vertices.iter_mut().for_each(|vertex| vertex.pinned = fans[source(vertex)] > 1);
        surface
    }

    /// The same faces, cut along the seams.
    fn of_uvs(cage: &Mesh, corners: &[u32], twins: &[u32]) -> Self {
        let uv = |corner: u32| Vec2::from(cage.uvs[corners[corner as usize] as usize]);
        let joined = |a, b| b != NONE && uv(a) == uv(next(b)) && uv(b) == uv(next(a));
        let twins = (0..).zip(twins).map(|(a, &b)| if joined(a, b) { b } else { NONE }).collect();
        let mut surface = Self::new(twins, |corner| uv(corner as u32).extend(0.0).into());
        for vertex in &mut surface.vertices {
            vertex.pinned = surface.twins[vertex.start as usize] == NONE;
        }
        surface
    }

    fn vertices_after(&self, levels: u32) -> usize {
        let faces = self.twins.len() / 3;
        let edges = (3 * faces + self.twins.iter().filter(|&&twin| twin == NONE).count()) / 2;
        let along_edge = (1usize << levels) - 1;
        let inside_face = along_edge * along_edge.saturating_sub(1) / 2;
        self.vertices.len() + edges * along_edge + faces * inside_face
    }

    fn value(&self, corner: u32) -> DVec3 {
        self.vertices[self.corners[corner as usize] as usize].value
    }

    fn on_boundary(&self, vertex: &Vertex) -> bool {
        self.twins[vertex.start as usize] == NONE
    }

    /// The half-edges that leave a vertex, counter-clockwise from `start`.
    fn fan(&self, start: u32) -> impl Iterator<Item = u32> {
        successors(Some(start), move |&edge| {
            Some(self.twins[previous(edge) as usize]).filter(|&edge| edge != NONE && edge != start)
        })
    }

    /// Fills `ring` with the offsets to a vertex's neighbours, counter-clockwise.
    fn gather_ring(&self, vertex: &Vertex, ring: &mut Vec<DVec3>) {
        ring.clear();
        if self.on_boundary(vertex) {
            ring.push(self.value(next(vertex.start)) - vertex.value);
        }
        ring.extend(self.fan(vertex.start).map(|edge| self.value(previous(edge)) - vertex.value));
    }

    /// The vertices, each moved towards its two neighbours on a boundary by `boundary` each, or
    /// towards all its neighbours by `interior(valence)` each.
    fn smoothed(&self, boundary: f64, interior: fn(f64) -> f64) -> impl Iterator<Item = Vertex> {
        let mut ring = Vec::new();
        self.vertices.iter().map(move |vertex| {
            if vertex.pinned {
                return *vertex;
            }
            self.gather_ring(vertex, &mut ring);
            let step = if self.on_boundary(vertex) {
                boundary * (ring[0] + ring[ring.len() - 1])
            } else {
                interior(ring.len() as f64) * ring.iter().sum::<DVec3>()
            };
            Vertex { value: vertex.value + step, ..*vertex }
        })
    }

    /// Face `f` becomes face `4 * f + k` at its corner `k`, and `4 * f + 3` in its middle.
    fn refined(&self) -> Self {
        let child = |face: u32, child: u32, corner: u32| 12 * face + 3 * child + corner;
        let first_half = |edge: u32| child(edge / 3, edge % 3, edge % 3);
        let second_half = |edge: u32| child(edge / 3, next(edge) % 3, edge % 3);

        let mut vertices = Vec::with_capacity(self.vertices_after(1));
        vertices.extend(
            self.smoothed(1.0 / 8.0, beta).map(|v| Vertex { start: first_half(v.start), ..v }),
        );
        let mut corners = vec![NONE; 4 * self.corners.len()];
        let mut twins = vec![NONE; 4 * self.twins.len()];
        for (edge, &twin) in (0..).zip(&self.twins) {
            let middle = if twin < edge {
                corners[second_half(twin) as usize]
            } else {
                let ends = self.value(edge) + self.value(next(edge));
                let value = match twin {
                    NONE => ends / 2.0,
                    _ => {
                        (3.0 * ends + self.value(previous(edge)) + self.value(previous(twin))) / 8.0
                    }
                };
                vertices.push(Vertex { value, start: second_half(edge), pinned: false });
                vertices.len() as u32 - 1
            };
            let (outer, inner) = (next(first_half(edge)), child(edge / 3, 3, edge % 3));
            corners[first_half(edge) as usize] = self.corners[edge as usize];
            for corner in [outer, inner, second_half(edge)] {
                corners[corner as usize] = middle;
            }
            twins[outer as usize] = previous(inner);
            twins[previous(inner) as usize] = outer;
            if twin != NONE {
                twins[first_half(edge) as usize] = second_half(twin);
                twins[second_half(edge) as usize] = first_half(twin);
            }
        }
        Self { corners, twins, vertices }
    }

    fn at_limit(self) -> Self {
        let gamma = |valence| 1.0 / (valence + 3.0 / (8.0 * beta(valence)));
        // The boundary curve's own limit weight is 1/6; pbrt-v4 uses 1/5.
        Self { vertices: self.smoothed(1.0 / 5.0, gamma).collect(), ..self }
    }

    fn normal(&self, vertex: &Vertex, ring: &mut Vec<DVec3>) -> DVec3 {
        self.gather_ring(vertex, ring);
        let tangents = if self.on_boundary(vertex) { boundary_tangents } else { interior_tangents };
        let [s, t] = tangents(ring);
        let normal = s.cross(t);
        // Where the ring has collapsed, the tangents hold nothing but rounding error.
        if normal.length() > 1e-12 * ring.iter().map(|offset| offset.length_squared()).sum::<f64>()
        {
            return normal.normalize_or(DVec3::Z);
        }
        let mut faces = ring.windows(2).map(|pair| pair[1].cross(pair[0]));
        faces.find_map(DVec3::try_normalize).unwrap_or(DVec3::Z)
    }
}

/// The weight of each neighbour of an interior vertex.
fn beta(valence: f64) -> f64 {
    if valence == 3.0 { 3.0 / 16.0 } else { 3.0 / (8.0 * valence) }
}

fn interior_tangents(ring: &[DVec3]) -> [DVec3; 2] {
    let step = -TAU / ring.len() as f64;
    (0..).zip(ring).fold([DVec3::ZERO; 2], |[s, t], (k, &offset)| {
        let (sin, cos) = (f64::from(k) * step).sin_cos();
        [s + cos * offset, t + sin * offset]
    })
}

/// Along the boundary and across it.
fn boundary_tangents(ring: &[DVec3]) -> [DVec3; 2] {
    let last = ring.len() - 1;
    let ends = ring[0] + ring[last];
    let across = match *ring {
        [_, _] => ends,
        [_, middle, _] => middle,
        [_, a, b, _] => 2.0 * (a + b) - ends,
        _ => {
            let theta = PI / last as f64;
            let inner: DVec3 = (1..last).map(|k| (k as f64 * theta).sin() * ring[k]).sum();
            (2.0 - 2.0 * theta.cos()) * inner - theta.sin() * ends
        }
    };
    [ring[last] - ring[0], across]
}

/// `uvs` has the faces of `shape` and more cuts, so its vertices are the ones to keep.
fn limit_mesh(shape: Surface, uvs: Option<Surface>) -> Mesh {
    let (shape, uvs) = (shape.at_limit(), uvs.map(Surface::at_limit));
    let kept = uvs.as_ref().unwrap_or(&shape);
    let mut ring = Vec::new();
    let narrow = |value: DVec3| value.as_vec3().to_array();
    let normals: Vec<_> =
        shape.vertices.iter().map(|v| narrow(shape.normal(v, &mut ring))).collect();
    let sources = || kept.vertices.iter().map(|v| shape.corners[v.start as usize] as usize);
    let uv = |vertex: &Vertex| vertex.value.truncate().as_vec2().to_array();
    Mesh {
        positions: sources().map(|vertex| narrow(shape.vertices[vertex].value)).collect(),
        normals: sources().map(|vertex| normals[vertex]).collect(),
        uvs: uvs.iter().flat_map(|uvs| &uvs.vertices).map(uv).collect(),
        triangles: kept.corners.as_chunks().0.to_vec(),
        ..Mesh::default()
    }
}

#[cfg(test)]
mod tests;
