//! The upper levels of the BVH: over each shape's parts, each group's members and the world's.
//!
//! They start over declared bounds, and are built again as parts are expanded (Burley et al. 2018,
//! section 3.3), which gives tighter boxes and entry points within them.
//!
//! Invariant: they lead to every surface exactly once, so rebuilding them changes no hit.

use std::ops::Range;

use bytemuck::Zeroable;
use glam::Vec3A;
use sheaf_math::Affine;
use sheaf_scene::Result;
use sheaf_store::Upper;
use sheaf_trace::records::{Entry, FAN, Kind, Link, Stub};

use crate::bounds::{Bounds, PADDING};
use crate::bvh::{Tree, Wide, sweep_of, write_nodes};
use crate::entry_points::{Chooser, EntryPoint, Member};
use crate::library::{Faces, Inside, Library, Placement};
use crate::sweep::Sweep;

/// A BVH's root, and what bounds it.
type Root = Option<(Link, Sweep)>;

/// How the upper levels are built.
pub(crate) struct Linker<'a> {
    pub upper: &'a mut Upper,
    /// The camera, in the world's space.
    pub eye: Vec3A,
    /// The placements whose leaves name their owner, in order.
    pub direct: &'a [u32],
    /// The most entry points that a group may open its members into.
    pub most_points: usize,
    /// The most of those that only large meshes, or the allowance, call for.
    pub spare_points: usize,
    /// Set if a group would have had more with more to spare.
    pub is_stinted: bool,
}

impl Linker<'_> {
    /// Gives every traceable its root. The last is the world.
    pub fn link(&mut self, library: &mut Library) -> Result<()> {
        self.upper.clear();
        let groups = library
            .traceables
            .iter()
            .filter(|it| matches!(it.inside, Inside::Group { .. }))
            .count();
        for index in 0..library.traceables.len() {
            let is_world = index + 1 == library.traceables.len();
            let (root, points) = match &library.traceables[index].inside {
                Inside::Quadric => continue,
                Inside::Triangles(faces) => (self.shape(library, faces)?, 0),
                Inside::Group { members, .. } => {
                    let allowance = if is_world { 1 << 18 } else { ((1 << 16) / groups).max(64) };
                    self.group(library, members.clone(), (allowance, is_world))?
                }
            };
            let traceable = &mut library.traceables[index];
            traceable.root = root;
            if let Inside::Group { entry_points, .. } = &mut traceable.inside {
                *entry_points = points;
            }
        }
        Ok(())
    }

    fn shape(&mut self, library: &Library, faces: &Faces) -> Result<Root> {
        let mut roots = Vec::new();
        for (part, number) in
            library.parts[faces.parts.clone()].iter().zip(faces.parts.start as u32..)
        {
            roots.extend(match part.expanded.get() {
                Some(expanded) => expanded.root,
                None => Some((
                    self.stub(number, part.bounds, faces.poses > 0)?,
                    Sweep::still(part.bounds),
                )),
            });
        }
        if roots.len() < 2 {
            return Ok(roots.pop());
        }
        let (tree, order) = Tree::over(roots.iter().map(|root| root.1.at(0.5)));
        let sweeps: Vec<_> = order.iter().map(|&at| roots[at].1).collect();
        self.nodes((&tree, &sweeps), &|at| roots[order[at]].0)
    }

    fn stub(&mut self, part: u32, bounds: Bounds, deforms: bool) -> Result<Link> {
        // A node's boxes are padded, and then rounded outwards to a 255th of its size. Those of
        // what deforms go in straight lines, and so may pass all its poses by twice that size.
        let size = (bounds.max - bounds.min).max_element() * if deforms { 2.1 } else { 1.0 / 64.0 };
        let corners = bounds.widened(size + 16.0 * PADDING * bounds.reach()).corners();
        let link = Link::new(self.upper.next_line(), Kind::Stub);
        self.upper.push(&[Stub { corners, part, ..Stub::zeroed() }])?;
        Ok(link)
    }

    fn nodes(
        &mut self,
        (tree, sweeps): (&Tree, &[Sweep]),
        leaf: &impl Fn(usize) -> Link,
    ) -> Result<Root> {
        let root = write_nodes((tree, sweeps), leaf, &mut |wide: Wide| {
            let line = self.upper.next_line();
            self.upper.push(wide.at(line).lines()).map(|()| line)
        })?;
        Ok(Some((root, sweep_of(tree, sweeps))))
    }

    /// A group's root, and its number of entry points.
    fn group(
        &mut self,
        library: &Library,
        range: Range<usize>,
        (allowance, is_world): (usize, bool),
    ) -> Result<(Root, usize)> {
        let (lines, placements) = (library.store.contents(), &library.placements[range.clone()]);
        let member =
            |object: u32| Member { object, direct: self.direct.binary_search(&object).is_ok() };
        let members: Vec<_> = (range.start as u32..range.end as u32).map(member).collect();
        let whole = |(member, placement): (u32, &Placement)| {
            let (root, sweep) = library.traceables[placement.traceable as usize].root?;
            let sweep = library.carried(sweep, std::iter::once(range.start as u32 + member));
            Some(EntryPoint::whole(lines, member, root, sweep))
        };
        let wholes: Vec<_> = (0..).zip(placements).filter_map(whole).collect();
        if wholes.is_empty() {
            return Ok((None, 0));
        }
        let [needed, for_meshes] = proportion(library, placements);
        let [budget, ample] = [self.spare_points, usize::MAX]
            .map(|spare| (needed + (allowance + for_meshes).min(spare)).min(self.most_points));
        let chooser = Chooser {
            lines,
            library,
            members: &members,
            budget,
            eye: is_world.then_some(self.eye),
        };
        let (tree, points) = chooser.choose(wholes);
        self.is_stinted |= budget < ample && points.len() + FAN > budget;
        let links =
            points.iter().map(|point| self.entry(library, &members[point.member as usize], point));
        let links = links.collect::<Result<Vec<_>>>()?;
        let moves = points.iter().any(|point| point.sweep.moves());
        let sweeps: Vec<_> = points.iter().filter(|_| moves).map(|point| point.sweep).collect();
        Ok((self.nodes((&tree, &sweeps), &|at| links[at])?, points.len()))
    }

    /// The way from a group's space to one of its entry points.
    fn entry(
        &mut self,
        library: &Library,
        &Member { object, direct }: &Member,
        point: &EntryPoint,
    ) -> Result<Link> {
        if direct {
            return Ok(point.target);
        }
        let Placement { to_parent, track, first_instance, flags, .. } =
            library.placements[object as usize];
        let to_object = match track.count {
            0 => Affine::from_columns(to_parent.inverse().to_cols_array()),
            _ => Entry::holding(track),
        };
        // Nested entries are copied rather than composed, so that a ray is rounded alike wherever
        // it comes in.
        let first = Link::new(self.upper.next_line(), Kind::Entry);
        let mut entry = Entry { to_object, target: point.target, object, first_instance, flags };
        for &inner in point.route(library.store.contents()) {
            entry.target = Link::new(self.upper.next_line() + 1, Kind::Entry);
            self.upper.push(&[entry])?;
            entry = Entry { target: point.target, ..inner };
        }
        self.upper.push(&[entry])?;
        Ok(first)
    }
}

/// As many entry points as take memory in proportion to what `members` already do: for them and the
/// groups that they place, and for their meshes.
fn proportion(library: &Library, members: &[Placement]) -> [usize; 2] {
    let mut distinct: Vec<_> = members.iter().map(|placement| placement.traceable).collect();
    distinct.sort_unstable();
    distinct.dedup();
    let add = |[groups, meshes]: [usize; 2], index: u32| match &library.traceables[index as usize]
        .inside
    {
        Inside::Quadric => [groups, meshes],
        Inside::Triangles(faces) => [groups, meshes + faces.triangles as usize / 50],
        Inside::Group { entry_points, .. } => [groups + entry_points, meshes],
    };
    distinct.into_iter().fold([2 * members.len(), 0], add)
}
