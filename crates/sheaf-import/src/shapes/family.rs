//! Meshes that are one surface, which a format has cut up to give it several materials.
//!
//! Invariant: a member's cage has, as holes, the other members' faces around its border. A limit
//! surface depends on no more than those, so the members meet smoothly.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use sheaf_scene::{Asset, Cage, Diagnostics, Mesh, Result, Scene, Shape, ShapeId, Spread};

use super::weld::{bits, open_points, weld};
use super::{Faces, Origins};
use crate::{assets, polygon};

pub struct Family {
    members: Vec<Asset<Mesh>>,
    /// A digest of the members' keys.
    key: String,
    /// Found once, when the first cage is asked for.
    borders: OnceLock<Result<Borders>>,
}

/// A point at rest, and then in each pose.
type Track = Vec<[f32; 3]>;

/// The faces that touch an open edge of their member.
#[derive(Default)]
struct Borders {
    /// The member and the corners of each.
    faces: Vec<(usize, Vec<Track>)>,
    /// Those around each end of an open edge.
    around: HashMap<[u32; 3], Vec<usize>>,
}

impl Family {
    /// Notes that `shapes`, which are meshes with keys, are one surface.
    pub fn found(shapes: &[ShapeId], scene: &Scene, origins: &mut Origins) {
        if shapes.len() < 2 {
            return;
        }
        let mesh = |&shape: &ShapeId| match &scene[shape] {
            Shape::Mesh(mesh) => mesh.clone(),
            _ => unreachable!("a family is made of meshes"),
        };
        let members: Vec<_> = shapes.iter().map(mesh).collect();
        let keys: Vec<_> = members.iter().filter_map(Asset::key).collect();
        let key = assets::digest(keys.join("\n"));
        let family = Arc::new(Self { members, key, borders: OnceLock::new() });
        for (member, &shape) in shapes.iter().enumerate() {
            origins.of_mut(shape).faces = Faces::Member(family.clone(), member);
        }
    }

    /// The cage of a `member`.
    pub(super) fn cage(self: Arc<Self>, member: usize) -> Asset<Cage> {
        let (mesh, step) = (self.members[member].clone(), format!("{member} of {}", self.key));
        assets::derived(&mesh, step, 4, move |mesh, _| {
            let borders =
                self.borders.get_or_init(|| self.borders()).as_ref().map_err(Clone::clone)?;
            Ok(borders.surround(weld(&mesh), member))
        })
    }

    fn borders(&self) -> Result<Borders> {
        let mut borders = Borders::default();
        for (member, mesh) in self.members.iter().enumerate() {
            // Each member's diagnostics come with its own cage.
            let cage = weld(&*mesh.load(&Diagnostics::default())?);
            let is_open = open_points(&cage.faces, cage.positions.len());
            let track = |&point: &u32| -> Track {
                [&cage.positions]
                    .into_iter()
                    .chain(&cage.poses)
                    .map(|it| it[point as usize])
                    .collect()
            };
            for corners in polygon::ranges(&cage.faces).map(|range| &cage.faces.corners[range]) {
                let mut open = corners.iter().filter(|&&point| is_open[point as usize]).peekable();
                if open.peek().is_none() {
                    continue;
                }
                for place in open.map(|&point| bits(cage.positions[point as usize])) {
                    borders.around.entry(place).or_default().push(borders.faces.len());
                }
                borders.faces.push((member, corners.iter().map(track).collect()));
            }
        }
        Ok(borders)
    }
}

impl Borders {
    fn surround(&self, mut cage: Cage, member: usize) -> Cage {
        let is_open = open_points(&cage.faces, cage.positions.len());
        let all = cage.positions.iter().zip(0..).filter(|&(_, point)| is_open[point as usize]);
        let mut points: HashMap<_, u32> = all.map(|(&at, point)| (bits(at), point)).collect();
        let near: BTreeSet<_> =
            points.keys().filter_map(|at| self.around.get(at)).flatten().collect();
        for (owner, tracks) in near.into_iter().map(|&face| &self.faces[face]) {
            if *owner == member || tracks[0].len() != 1 + cage.poses.len() {
                continue;
            }
            cage.holes.push(cage.faces.sizes.len() as u32);
            cage.faces.sizes.push(tracks.len() as u32);
            for track in tracks {
                cage.faces.corners.push(*points.entry(bits(track[0])).or_insert_with(|| {
                    let all = [&mut cage.positions].into_iter().chain(&mut cage.poses);
                    all.zip(track).for_each(|(positions, &at)| positions.push(at));
                    cage.positions.len() as u32 - 1
                }));
            }
        }
        // The holes lie beyond a seam, so their values never show.
        let primvars = cage.primvars.iter_mut().map(|(_, field)| field);
        for field in primvars.chain(&mut cage.normals).chain(&mut cage.uvs) {
            let Spread::FaceVarying(indices) = &mut field.spread else { continue };
            let (first, added) = (field.values.len(), cage.faces.corners.len() - indices.len());
            indices.extend((first..first + added).map(|index| index as u32));
            field.values.resize(first + added, [0.0; 3]);
        }
        cage
    }
}
