//! What rays meet, in a form that other programs can show: the diced meshes, and the boxes over them.

use std::collections::VecDeque;

use glam::{DAffine3, DVec3};
use sheaf_dice::SIDE;
use sheaf_scene::Result;
use sheaf_trace::records::{Entry, Kind, MOVING, read};

use crate::World;
use crate::bvh::children;
use crate::library::{Inside, Traceable, widened};
use crate::page::Page;

impl World {
    /// Builds each mesh anew, and hands `take` its pieces: the object, some vertices in the world, and faces of those. An object
    /// that has many instances comes once, as the first of them. What moves has its first pose.
    pub fn meshes(
        &self,
        mut take: impl FnMut(u32, &[DVec3], &[&[usize]]) -> Result<()> + Send,
    ) -> Result<()> {
        let mut is_placed = vec![false; self.library.traceables.len()];
        let mut pending =
            Vec::from_iter(self.top().map(|top| (top, DAffine3::from_translation(top.pivot))));
        while let Some((Traceable { inside: Inside::Group { members, .. }, .. }, outer)) =
            pending.pop()
        {
            for (object, placement) in
                (members.start as u32..).zip(&self.library.placements[members.clone()])
            {
                let (traceable, transform) =
                    (self.traceable(placement), outer * placement.to_parent);
                match &traceable.inside {
                    Inside::Group { .. }
                        if !std::mem::replace(
                            &mut is_placed[placement.traceable as usize],
                            true,
                        ) =>
                    {
                        pending.push((traceable, transform))
                    }
                    Inside::Triangles(faces) if faces.strands.is_none() => {
                        for part in &self.library.parts[faces.parts.clone()] {
                            let _claim = self.store().make_room(part.makings.weights[0]);
                            part.makings.build(&mut |page| {
                                pieces(&page, &transform, |vertices, faces| {
                                    take(object, vertices, faces)
                                })
                            })?;
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// The boxes of the BVH, level by level from the top, and into objects as far as those are fixed in memory. Each has its level,
    /// and its corners in the world: the bits of a corner's number say on which side of each axis it lies.
    pub fn boxes(&self) -> impl Iterator<Item = (usize, [DVec3; 8])> {
        let roots = self.top().zip(self.traits.root);
        let mut pending = VecDeque::from_iter(
            roots.map(|(top, root)| (0, root, DAffine3::from_translation(top.pivot))),
        );
        let next = move || {
            let (level, mut link, mut transform) = pending.pop_front()?;
            while link.kind() == Kind::Entry {
                let entry: &Entry = read(self.lines(), link);
                transform *= match entry.flags & MOVING {
                    0 => widened(&entry.to_object).inverse(),
                    _ => self.library.placements[entry.object as usize].to_parent,
                };
                link = entry.target;
            }
            let inner = (link.kind() == Kind::Node)
                .then(|| children(self.lines(), link))
                .into_iter()
                .flatten();
            let boxes = inner.map(|(child, sweep)| {
                pending.push_back((level + 1, child, transform));
                let sides = sweep.start.corners();
                let corner = |number: usize| {
                    DVec3::from([0, 1, 2].map(|axis| f64::from(sides[number >> axis & 1][axis])))
                };
                (level, std::array::from_fn(|number| transform.transform_point3(corner(number))))
            });
            Some(Vec::from_iter(boxes))
        };
        std::iter::from_fn(next).flatten()
    }
}

/// Hands `take` the vertices and the faces of each tile, or each leaf, of a `page`.
fn pieces(
    page: &Page,
    transform: &DAffine3,
    mut take: impl FnMut(&[DVec3], &[&[usize]]) -> Result<()>,
) -> Result<()> {
    let place = |vertex: [f32; 3]| transform.transform_point3(vertex.map(f64::from).into());
    let corners = (0..SIDE * (SIDE - 1)).filter(|at| at % SIDE < SIDE - 1);
    let quads = Vec::from_iter(corners.map(|at| [at, at + 1, at + SIDE + 1, at + SIDE]));
    for tile in page.tiles() {
        let vertices =
            Vec::from_iter((0..SIDE * SIDE).map(|at| place(tile.vertex([at % SIDE, at / SIDE]))));
        take(&vertices, &Vec::from_iter(quads.iter().map(|quad| &quad[..])))?;
    }
    for leaf in page.leaves() {
        let vertices = Vec::from_iter(
            (0..leaf.vertices.into()).map(|at: usize| place(leaf.coordinates.map(|axis| axis[at]))),
        );
        let triangles = Vec::from_iter((0..leaf.count.into()).map(|slot| leaf.vertices_of(slot)));
        take(&vertices, &Vec::from_iter(triangles.iter().map(|triangle| &triangle[..])))?;
    }
    Ok(())
}
