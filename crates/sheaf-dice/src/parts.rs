//! Grouping leaves into parts, with their bounds and keys.
//!
//! Invariant: space is cut in the same places whatever the camera, so a change of rates in one
//! place leaves the parts elsewhere as they were.

use blake3::Hasher;
use bytemuck::cast_slice;
use glam::Vec3;
use rayon::prelude::*;
use sheaf_scene::{Cage, Diagnostics, Field, Result, Spread};

use crate::border::{Borders, Forest};
use crate::rates::{Room, grow};
use crate::span::Span;
use crate::{Part, Plan, Request, Surface};

/// The most triangles in a part.
pub const PART: u64 = 1 << 18;

/// Changes whenever the same request is diced differently.
const FORMAT: &str = "sheaf-dice 1";

pub fn plan(surface: &Surface, request: &Request, diagnostics: &Diagnostics) -> Result<Plan> {
    let (forest, rooms) = grow(surface, request, diagnostics)?;
    let may_tile = surface.may_tile(request);
    let cutter = Cutter { forest: &forest, rooms: &rooms, may_tile };
    let mut members = Vec::new();
    let is_own = |&leaf: &u32| surface.topology.is_own(forest.leaves[leaf as usize].root().corner);
    cutter.cut((0..rooms.len() as u32).filter(is_own).collect(), surface.hull(), &mut members);
    let mut common = Hasher::new_derive_key(FORMAT);
    digest(&surface.topology.cage, &mut common);
    common.update(&[request.rest, request.ptex, may_tile].map(u8::from));
    for member in request.all() {
        list(&mut common, member.displace.as_ref().map(|displace| displace.key()).as_slice());
    }
    let is_bounded = request
        .all()
        .iter()
        .flat_map(|it| &it.displace)
        .all(|displace| displace.limits().is_some());
    let part = |members: &Vec<u32>| {
        let mut borders = Borders::new(&surface.topology, &forest);
        let (mut bounds, mut key, mut words) = (Span::EMPTY, common.clone(), Vec::new());
        for &index in members {
            let (mut room, mut last) = (rooms[index as usize], index);
            words.extend(forest.leaves[index as usize].words());
            borders.links(index, |link| {
                let (owner, [i, j]) = link.owner;
                let is_new = std::mem::replace(&mut last, owner) != owner;
                words.extend([
                    i | j << 16 | u32::from(is_new) << 31,
                    link.onto[0] | link.onto[1] << 16,
                ]);
                if is_new {
                    words.extend(forest.leaves[owner as usize].words());
                    room.reach = room.reach.union(rooms[owner as usize].reach);
                }
                if link.has_strayed {
                    room.hull = room.hull.union(rooms[owner as usize].hull);
                }
            });
            bounds = bounds.union(room.hull.plus(room.reach));
            if words.len() >= 1 << 14 {
                key.update(cast_slice(&words));
                words.clear();
            }
        }
        Part {
            bounds: is_bounded.then_some([bounds.low.into(), bounds.high.into()]),
            triangles: cutter.triangles(members) as u32,
            key: key.update(cast_slice(&words)).finalize().into(),
        }
    };
    Ok(Plan { parts: members.par_iter().map(part).collect(), forest, members })
}

struct Cutter<'a> {
    forest: &'a Forest,
    rooms: &'a [Room],
    may_tile: bool,
}

impl Cutter<'_> {
    fn triangles(&self, leaves: &[u32]) -> u64 {
        let triangles = |&leaf: &u32| self.forest.leaves[leaf as usize].triangles(self.may_tile);
        leaves.iter().map(triangles).map(u64::from).sum()
    }

    /// Appends the parts of `leaves`, whose middles are in `cell`, by halving that.
    fn cut(&self, mut leaves: Vec<u32>, mut cell: Span, parts: &mut Vec<Vec<u32>>) {
        let middle = |leaf: u32| self.rooms[leaf as usize].hull.middle();
        while self.triangles(&leaves) > PART {
            // Axes along which nothing would be parted are passed over.
            let held = Span::of(leaves.iter().map(|&leaf| middle(leaf)));
            cell = cell.union(held);
            let can_part = held.low.cmplt(cell.middle()) | held.high.cmpgt(cell.middle());
            let can_part = can_part & held.low.cmplt(held.high);
            let axis = Vec3::select(can_part, cell.half(), Vec3::ZERO).max_position();
            let (at, mut lower) = (cell.middle()[axis], cell);
            let upper = if can_part.any() && cell.low[axis] < at && at < cell.high[axis] {
                (lower.high[axis], cell.low[axis]) = (at, at);
                leaves.extract_if(.., |&mut leaf| middle(leaf)[axis] >= at).collect()
            } else {
                leaves.split_off(leaves.len() / 2)
            };
            self.cut(std::mem::replace(&mut leaves, upper), lower, parts);
        }
        if !leaves.is_empty() {
            leaves.shrink_to_fit();
            parts.push(leaves);
        }
    }
}

fn list<T: bytemuck::Pod>(hasher: &mut Hasher, items: &[T]) {
    hasher.update(&(items.len() as u64).to_le_bytes()).update(cast_slice(items));
}

fn digest(cage: &Cage, hasher: &mut Hasher) {
    let Cage { rules, positions, poses, faces, is_left_handed, holes, .. } = cage;
    let Cage { creases, corners, normals, uvs, uv_name, primvars, .. } = cage;
    let names: Vec<_> = primvars.iter().map(|(name, _)| name).collect();
    let outline = (rules, is_left_handed, poses.len(), normals.is_some(), uvs.is_some(), uv_name);
    list(hasher, format!("{outline:?}{names:?}").as_bytes());
    poses.iter().chain([positions]).for_each(|pose| list(hasher, pose));
    [&faces.sizes, &faces.corners, holes].into_iter().for_each(|indices| list(hasher, indices));
    list(hasher, cage.kin.as_ref().map_or(&[], |kin| &kin.members));
    let creases = creases.iter().map(|&([a, b], sharpness)| [a, b, sharpness.to_bits()]);
    list(hasher, &creases.collect::<Vec<_>>());
    let corners = corners.iter().map(|&(point, sharpness)| [point, sharpness.to_bits()]);
    list(hasher, &corners.collect::<Vec<_>>());
    let primvars = primvars.iter().map(|(_, field)| field);
    for Field { spread, values } in normals.iter().chain(uvs).chain(primvars) {
        list(hasher, values);
        match spread {
            Spread::FaceVarying(indices) => list(hasher.update(b"indexed"), indices),
            other => list(hasher, format!("{other:?}").as_bytes()),
        }
    }
}
