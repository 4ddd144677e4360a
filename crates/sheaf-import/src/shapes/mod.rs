//! The form in which each shape is rendered, which follows from its material and from the shot.
//!
//! Invariant: no mesh is read for this. Each form is an asset that is made from another on demand.

mod area;
mod family;
mod ptex;
mod quadric;
mod subdivide;
mod weld;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use sheaf_scene::{
    Asset, Basis, Cage, Content, Diagnostics, Material, MaterialId, Object, PtexId, Scene, Shape,
    ShapeId, Texture,
};

pub use self::area::areas;
pub use self::family::{Family, Membership};
pub use self::subdivide::{Refinement, Subdivider};
pub use self::weld::{face_varying, welded};
use crate::{assets, groom, ply, polygon, reach};

/// What a reader knows of a shape besides its data.
#[derive(Clone, Default)]
pub struct Origin {
    /// It is known to have no texture coordinates.
    pub lacks_uvs: bool,
    /// Where its faces come from.
    pub faces: Faces,
    /// Its place among the shapes that make one surface, if there are several.
    pub membership: Option<Membership>,
    /// The Ptex face of each of its faces, or of each equal run of them.
    pub face_ids: Option<Arc<Asset<Vec<u32>>>>,
    /// Without those, Ptex is read as pbrt reads it: all on face 0.
    pub is_one_face: bool,
}

/// Where the faces of a shape come from.
#[derive(Clone, Default)]
pub enum Faces {
    /// There is only the shape.
    #[default]
    Own,
    /// All of this PLY file.
    Ply(Arc<Path>),
    /// One of several meshes that make one surface.
    Member(Arc<Family>, usize),
    /// A mesh that was cut from these polygons. They are its true surface if it `is_bilinear`.
    Cut { cage: Arc<Asset<Cage>>, is_bilinear: bool },
    /// A subdivision surface, which would be this shape without subdivision.
    Refined(ShapeId),
}

/// The origin of each shape of a scene.
#[derive(Default)]
pub struct Origins(Vec<Origin>);

impl Origins {
    /// Appends `shape` to `scene`.
    pub fn add(&mut self, scene: &mut Scene, shape: Shape, origin: Origin) -> ShapeId {
        let id = scene.add_shape(shape);
        *self.of_mut(id) = origin;
        id
    }

    pub fn of(&self, shape: ShapeId) -> Origin {
        self.0.get(shape.0 as usize).cloned().unwrap_or_default()
    }

    fn membership(&self, shape: ShapeId) -> Option<&Membership> {
        self.0.get(shape.0 as usize)?.membership.as_ref()
    }

    pub fn of_mut(&mut self, ShapeId(index): ShapeId) -> &mut Origin {
        self.0.resize(self.0.len().max(index as usize + 1), Origin::default());
        &mut self.0[index as usize]
    }

    /// Appends `form`, which is a subdivision surface made of `plain`.
    pub fn refine(&mut self, scene: &mut Scene, plain: ShapeId, form: Shape) -> ShapeId {
        let plain = self.unrefined(plain);
        self.add(scene, form, Origin { faces: Faces::Refined(plain), ..self.of(plain) })
    }

    /// What `shape` was before it became a subdivision surface.
    pub fn unrefined(&self, shape: ShapeId) -> ShapeId {
        if let Faces::Refined(plain) = self.of(shape).faces { plain } else { shape }
    }

    /// The polygons of `shape`, joined at their points.
    fn cage(&self, scene: &Scene, shape: ShapeId) -> Asset<Cage> {
        match (&scene[shape], self.of(shape).faces) {
            (Shape::Subdivision { cage, .. }, _) => cage.clone(),
            (_, Faces::Refined(plain)) => self.cage(scene, plain),
            (_, Faces::Cut { cage, .. }) => Asset::clone(&cage),
            (_, Faces::Member(family, member)) => family.cage(member),
            (Shape::Mesh(mesh) | Shape::Loop { cage: mesh, .. }, _) => welded(mesh),
            (Shape::Quadric(quadric), _) => welded(&quadric::mesh(*quadric)),
            (Shape::Pieces(_) | Shape::Groom(_), _) => {
                unreachable!("meshes are cut into pieces last, and grooms have no faces")
            }
        }
    }
}

/// What a material asks of the shapes that wear it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Need {
    displaces: bool,
    /// It emits, or has an inside.
    is_solid: bool,
    /// Some member of the shape's family is displaced, so all have to be diced to meet.
    borders_displacement: bool,
    /// If it reads Ptex, whether the faces of that are triangles.
    ptex: Option<bool>,
}

/// Gives every object the form of its shape that its material needs.
/// `triangular` says which Ptex files are for triangles.
pub fn settle(
    scene: &mut Scene,
    origins: &mut Origins,
    triangular: &HashSet<PtexId>,
    diagnostics: &Diagnostics,
) {
    let kinds = reach::of_materials(scene, |texture| match texture {
        Texture::Ptex { ptex, .. } => Some(triangular.contains(ptex)),
        _ => None,
    });
    let need = |(material, ptex): (&Material, _)| Need {
        displaces: material.displacement.is_some(),
        is_solid: material.emission.is_some() || material.has_inside(),
        borders_displacement: false,
        ptex,
    };
    let needs: Vec<_> = scene.materials.iter().zip(kinds).map(need).collect();
    let (mut world, mut groups) = (std::mem::take(&mut scene.objects), scene.groups.split_off(0));
    let mut forms = HashMap::new();
    for objects in groups.iter_mut().map(|group| &mut group.objects).chain([&mut world]) {
        let mut kindred = family::kindred(objects, origins);
        let displaces =
            |&(_, material): &(ShapeId, MaterialId)| needs[material.0 as usize].displaces;
        kindred.retain(|_, members| members.iter().flatten().any(displaces));
        for (at, Object { name, content, .. }) in objects.iter_mut().enumerate() {
            let Content::Surface { shape, material, flipped } = content else { continue };
            let kindred = kindred.remove(&at);
            let mut need =
                Need { borders_displacement: kindred.is_some(), ..needs[material.0 as usize] };
            match &scene[*shape] {
                Shape::Groom(groom) if need.displaces && groom.form.basis == Basis::Point => {
                    diagnostics.warn(name, "particles are not displaced")
                }
                Shape::Groom(_) => {}
                _ => need.is_solid = false,
            }
            let settled = *forms.entry((*shape, need, kindred.clone())).or_insert_with(|| {
                let Some(form) = form(scene, origins, *shape, need) else { return *shape };
                let settled = scene.add_shape(form);
                scene.kindred.extend(kindred.map(|kindred| (settled, kindred)));
                settled
            });
            *flipped ^= is_clockwise(&scene[*shape]) != is_clockwise(&scene[settled]);
            *shape = settled;
        }
    }
    (scene.objects, scene.groups) = (world, groups);
}

/// What takes the place of `shape`, if anything has to.
fn form(scene: &Scene, origins: &Origins, shape: ShapeId, need: Need) -> Option<Shape> {
    let (origin, diced) = (origins.of(shape), |cage| Shape::Subdivision { cage, rate: None });
    Some(match (&scene[shape], &origin.faces, need.ptex) {
        (Shape::Groom(groom), ..) => {
            return (groom.form.basis != Basis::Point && (need.is_solid || need.displaces))
                .then(|| groom::meshes(groom));
        }
        (Shape::Subdivision { .. }, ..) if need.borders_displacement => scene[shape].clone(),
        (Shape::Mesh(_), _, None) if need.borders_displacement => {
            diced(flat(&origins.cage(scene, shape)))
        }
        (Shape::Mesh(_), Faces::Ply(path), None) if !need.displaces => {
            Shape::Pieces(ply::pieces(path)?)
        }
        (_, _, None) if !need.displaces => return None,
        (Shape::Quadric(quadric), _, None) => Shape::Mesh(quadric::mesh(*quadric)),
        (Shape::Quadric(quadric), _, Some(_)) => {
            Shape::Mesh(ptex::numbered(&quadric::mesh(*quadric), None))
        }
        (Shape::Loop { cage, .. }, ..) => diced(Refinement::OF_LEVELS.ruled(&welded(cage))),
        (Shape::Mesh(_), Faces::Cut { cage, is_bilinear: true }, None) => diced(Asset::clone(cage)),
        (Shape::Mesh(mesh), faces, Some(triangles)) => {
            let in_file = if let Faces::Ply(path) = faces { ply::face_ids(path) } else { None };
            let ids = origin.face_ids.as_deref().cloned().or(in_file);
            if ids.is_some() || origin.is_one_face {
                return Some(Shape::Mesh(ptex::numbered(mesh, ids)));
            }
            let cage = origins.cage(scene, shape);
            match need.displaces && !triangles {
                // Dicing follows each face's own coordinates, which triangles only approximate.
                true => diced(Refinement::FLAT.ruled(&cage)),
                false => Shape::Mesh(ptex::by_convention(&cage, triangles)),
            }
        }
        _ => return None,
    })
}

/// The faces of `cage` as they are. Concave ones are cut into triangles, or they would fold over.
fn flat(cage: &Asset<Cage>) -> Asset<Cage> {
    let convex = assets::derived(cage, "convex", 1, |cage, _| {
        let position = |corner: usize| cage.positions[cage.faces.corners[corner] as usize];
        Ok(cage.recut(|corners, keep| {
            let (corners, mut triangles) = (Vec::from_iter(corners), Vec::new());
            if sheaf_scene::is_convex(corners.len(), |at| position(corners[at])) {
                return keep(&corners);
            }
            polygon::triangulate(&corners, position, &mut triangles);
            triangles.iter().for_each(|triangle| keep(triangle));
        }))
    });
    Refinement::FLAT.ruled(&convex)
}

/// A Loop surface of fixed levels, as in pbrt, faces the side from which it runs clockwise.
pub fn is_clockwise(shape: &Shape) -> bool {
    matches!(shape, Shape::Loop { .. })
}
