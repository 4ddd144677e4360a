//! Dicing one part: its own leaves, and as much of their neighbours as owns their borders.

use std::collections::BTreeMap;

use glam::Vec3A;
use sheaf_scene::{Error, REST_NORMAL, REST_POSITION, Result};

use crate::border::{Borders, Forest};
use crate::emit::{Placed, Vertices};
use crate::patch::Window;
use crate::sample::{Block, Column, Sampler, Shape, unit_cross};
use crate::{Diced, Request, Surface};

/// Normals at rest that are this alike have no crease between them: about two degrees.
const SMOOTH: f32 = 0.9995;

/// Dices the leaves `members`, which are in order.
pub fn dice(
    surface: &Surface,
    request: &Request,
    forest: &Forest,
    members: &[u32],
) -> Result<Diced> {
    let cage = &surface.topology.cage;
    let makes_normals = request.displace.is_some() && !request.rest;
    let mut sampler = Sampler::new(&surface.topology, request);
    let (owners, onto) =
        link(&mut sampler, Borders::new(&surface.topology, forest), forest, members);
    let mut wanted = vec![false; sampler.count];
    if makes_normals {
        wanted = sampler.covered();
    } else {
        let own = sampler.blocks.get(members.len()).map_or(sampler.count, |block| block.start);
        owners[..own].iter().for_each(|&owner| wanted[owner as usize] = true);
    }
    let mut values = sampler.values();
    let mut rest = Vec::new();
    let mut poses = Vec::new();
    for positions in std::iter::once(&cage.positions).chain(&cage.poses) {
        let shape = sampler.shape(positions, &values, &wanted)?;
        if !shape.positions().as_flattened().iter().fold(true, |all, x| all & x.is_finite()) {
            return Err(Error::at(&surface.name, "its diced surface is not finite"));
        }
        let sign = surface.topology.handedness();
        let turned =
            makes_normals.then(|| displaced_normals(&sampler.blocks, &shape, &owners, sign));
        let Shape { rest: unmoved, mut normals, moved } = shape;
        let positions = moved.unwrap_or_else(|| unmoved.clone());
        if request.rest {
            let normals = std::mem::take(&mut normals);
            if poses.is_empty() {
                rest = vec![(REST_POSITION.into(), unmoved), (REST_NORMAL.into(), normals)];
            }
        }
        let normals = turned.unwrap_or(normals);
        poses.push(Placed { positions, normals });
    }
    if !request.ptex {
        values.primvars.truncate(cage.primvars.len());
    }
    values.primvars.extend(rest);
    let vertices = Vertices { owners, onto, poses, uvs: values.uvs, primvars: values.primvars };
    Ok(vertices.emit(&sampler.blocks[..members.len()], cage, surface.may_tile(request)))
}

/// Gives `sampler` the blocks of `members`, and then those of their neighbours. Returns, for each
/// vertex, the one that has its position and the one that has its other values.
fn link(
    sampler: &mut Sampler,
    mut borders: Borders,
    forest: &Forest,
    members: &[u32],
) -> (Vec<u32>, Vec<u32>) {
    for &index in members {
        let leaf = forest.leaves[index as usize];
        sampler.add(leaf, Window::whole(leaf.levels));
    }
    let mut owners: Vec<u32> = (0..sampler.count as u32).collect();
    let mut onto = owners.clone();
    // For each leaf of another part, the vertices that it owns, and which of ours they are.
    let mut borrowed = BTreeMap::<u32, Vec<([u32; 2], usize)>>::new();
    for (at, (&index, block)) in members.iter().zip(&sampler.blocks).enumerate() {
        let mut last = (index, Some(at));
        borders.links(index, |link| {
            let (number, (owner, vertex)) = (block.number(link.vertex), link.owner);
            onto[number] = block.number(link.onto) as u32;
            if last.0 != owner {
                last = (owner, members.binary_search(&owner).ok());
            }
            match last.1 {
                Some(at) => owners[number] = sampler.blocks[at].number(vertex) as u32,
                None => borrowed.entry(owner).or_default().push((vertex, number)),
            }
        });
    }
    for (index, vertices) in borrowed {
        // The window takes in the next vertices too, for the normals of a displaced surface.
        let leaf = forest.leaves[index as usize];
        let along = |axis: usize| vertices.iter().map(move |(vertex, _)| vertex[axis]);
        let first = [0, 1].map(|axis| along(axis).fold(u32::MAX, u32::min).saturating_sub(1));
        let last = [0, 1].map(|a| (along(a).fold(0, u32::max) + 1).min(leaf.segments()[a]));
        let (start, window) = (sampler.count, Window { levels: leaf.levels, first, last });
        sampler.add(leaf, window);
        for (vertex, number) in vertices {
            owners[number] = (start + window.index(vertex)) as u32;
        }
    }
    (owners, onto)
}

/// Each normal at rest, turned as displacement turns its leaf there. Where leaves meet smoothly,
/// all take the owner's.
fn displaced_normals(blocks: &[Block], shape: &Shape, owners: &[u32], handedness: f32) -> Column {
    let mut normals = shape.normals.clone();
    for block in blocks {
        block.vertices().for_each(|[i, j]| {
            let number = block.number([i, j]);
            // Central differences where there is room. At two corners of a triangle, an axis has
            // no neighbour, and the diagonal stands in.
            let ends = |x: u32, y: u32| {
                let ends = [[i.wrapping_sub(x), j.wrapping_sub(y)], [i + x, j + y]];
                let [from, to] =
                    ends.map(|end| if block.has(end) { block.number(end) } else { number });
                (from != to).then_some((from, to))
            };
            let (Some(s), Some(t)) =
                (ends(1, 0).or_else(|| ends(1, 1)), ends(0, 1).or_else(|| ends(1, 1)))
            else {
                return;
            };
            let normal = |points: &Column| {
                let step = |(from, to): (usize, usize)| {
                    Vec3A::from(points[to]) - Vec3A::from(points[from])
                };
                unit_cross(step(s), step(t))
            };
            if let (Some(before), Some(after)) = (normal(&shape.rest), normal(shape.positions())) {
                let rest = Vec3A::from(normals[number]);
                let sign =
                    if rest.dot(before) * handedness < 0.0 { -handedness } else { handedness };
                normals[number] = (rest + sign * (after - before)).normalize_or(rest).into();
            }
        });
    }
    for (number, &owner) in owners.iter().enumerate() {
        let [own, theirs] = [number, owner as usize].map(|at| Vec3A::from(shape.normals[at]));
        if own.dot(theirs) > SMOOTH {
            normals[number] = normals[owner as usize];
        }
    }
    normals
}
