//! Shapes that a shot makes into subdivision surfaces, or back into what they were.
//!
//! Invariant: what the shot leaves open stays as the shape had it, and a surface keeps its front.

use std::collections::HashMap;
use std::sync::Arc;

use sheaf_scene::{
    Asset, Boundary, Cage, Content, GroupId, Linearity, Rate, Scene, Scheme, Shape, ShapeId,
    Surface,
};

use super::{Origins, is_clockwise};
use crate::assets;

/// Changes to how a surface is refined.
#[derive(Clone, Copy, Debug)]
pub struct Refinement {
    pub scheme: Option<Scheme>,
    pub boundary: Option<Boundary>,
    pub face_varying: Option<Linearity>,
    pub rate: Option<Rate>,
}

impl Refinement {
    /// The rules of [`Shape::Loop`].
    pub(super) const OF_LEVELS: Self = Self {
        scheme: Some(Scheme::Loop),
        boundary: Some(Boundary::EdgeOnly),
        face_varying: None,
        rate: None,
    };

    /// Those of faces that stay as they are.
    pub(super) const FLAT: Self = Self {
        scheme: Some(Scheme::Bilinear),
        boundary: Some(Boundary::EdgeAndCorner),
        face_varying: None,
        rate: None,
    };

    /// `cage` under these rules.
    pub(super) fn ruled(self, cage: &Asset<Cage>) -> Asset<Cage> {
        let Self { scheme, boundary, face_varying, .. } = self;
        assets::derived(
            cage,
            format_args!("{scheme:?} {boundary:?} {face_varying:?}"),
            1,
            move |cage, _| {
                let mut cage = Arc::unwrap_or_clone(cage);
                let rules = &mut cage.rules;
                rules.scheme = scheme.unwrap_or(rules.scheme);
                rules.boundary = boundary.unwrap_or(rules.boundary);
                rules.face_varying = face_varying.unwrap_or(rules.face_varying);
                Ok(cage)
            },
        )
    }
}

/// Makes one change, once to each shape and group.
pub struct Subdivider {
    /// `None` undoes subdivision.
    refinement: Option<Refinement>,
    shapes: HashMap<ShapeId, ShapeId>,
    groups: HashMap<GroupId, GroupId>,
}

impl Subdivider {
    pub fn new(refinement: Option<Refinement>) -> Self {
        Self { refinement, shapes: HashMap::new(), groups: HashMap::new() }
    }

    /// `content`, with every surface changed but those of lights.
    pub fn change(
        &mut self,
        scene: &mut Scene,
        origins: &mut Origins,
        content: Content,
    ) -> Content {
        match content {
            Content::Surface { material, .. } if scene[material].surface == Surface::Intangible => {
                content
            }
            Content::Surface { shape, .. } if matches!(scene[shape], Shape::Groom(_)) => content,
            Content::Surface { shape: old, material, flipped } => {
                let refinement = self.refinement;
                let shape = *self.shapes.entry(old).or_insert_with(|| match refinement {
                    Some(refinement) => refined(scene, origins, old, refinement),
                    None => unrefined(scene, origins, old),
                });
                let turns = is_clockwise(&scene[old]) != is_clockwise(&scene[shape]);
                Content::Surface { shape, material, flipped: flipped ^ turns }
            }
            Content::Volume { .. } => content,
            Content::Group(old) => {
                if !self.groups.contains_key(&old) {
                    let mut group = scene[old].clone();
                    for object in &mut group.objects {
                        object.content = self.change(scene, origins, object.content);
                    }
                    let copy = if group == scene[old] { old } else { scene.add_group(group) };
                    self.groups.insert(old, copy);
                }
                Content::Group(self.groups[&old])
            }
        }
    }
}

fn refined(scene: &mut Scene, origins: &mut Origins, shape: ShapeId, asked: Refinement) -> ShapeId {
    let (scheme, rate) = match scene[shape] {
        Shape::Subdivision { rate, .. } => (None, rate),
        Shape::Loop { .. } => (Some(Scheme::Loop), None),
        _ => (Some(Scheme::CatmullClark), None),
    };
    let cage =
        Refinement { scheme: asked.scheme.or(scheme), ..asked }.ruled(&origins.cage(scene, shape));
    origins.refine(scene, shape, Shape::Subdivision { cage, rate: asked.rate.or(rate) })
}

fn unrefined(scene: &mut Scene, origins: &mut Origins, shape: ShapeId) -> ShapeId {
    let plain = origins.unrefined(shape);
    match scene[plain].clone() {
        Shape::Loop { cage, .. } => origins.add(scene, Shape::Mesh(cage), origins.of(plain)),
        _ => plain,
    }
}
