//! The objects for a mesh, a groom or an intrinsic shape.
//!
//! Invariant: geometry knows nothing of materials, so what does not move is kept between frames
//! whatever happens to its look.

use std::rc::Rc;
use std::sync::Arc;

use glam::DAffine3;
use sheaf_scene::{Asset, Cage, Content, Object, Result, Shape};

use super::inherited::Inherited;
use super::skel::Skin;
use super::stage::Prim;
use super::transform::Place;
use super::{Reader, groom, shapes};
use crate::shapes::Origin;

/// The primvars by which other renderers hide a prim from the camera, or show a light to it.
pub const CAMERA_VISIBILITY: [&str; 2] =
    ["ri:attributes:visibility:camera", "arnold:visibility:camera"];

/// One of the shapes of a prim.
pub struct Part {
    pub shape: Shape,
    pub origin: Origin,
    /// The subdivision surface that takes its place.
    pub cage: Option<Asset<Cage>>,
    /// From its space to the prim's.
    pub transform: DAffine3,
    /// The subset that it is, if it is one.
    pub subset: Option<Prim>,
}

/// All of them.
#[derive(Default)]
pub struct Geometry {
    pub parts: Vec<Part>,
    /// The primvar that their texture coordinates come from.
    pub uv_set: Option<Arc<str>>,
    /// Whether they have a display colour of their own, and an opacity.
    pub display: [bool; 2],
}

impl Reader<'_, '_> {
    /// The objects for `prim`, which is at `place` in the space of the prim `within`.
    pub(super) fn surfaces(
        &mut self,
        prim: &Prim,
        name: &Arc<str>,
        state: &Inherited,
        place: &Place,
        within: Option<&str>,
    ) -> Result<Vec<Object>> {
        let skin = self.skin(prim, state)?;
        let mut place = match skin.as_ref().and_then(|skin| skin.space()) {
            Some(skeleton) => self.place_of(skeleton, within)?,
            None => place.clone(),
        };
        let geometry = if prim.kind() == "Mesh" || groom::KINDS.contains(&prim.kind()) {
            self.kept_mesh(prim, state, skin.as_ref())?
        } else {
            if let Some(skin) = skin {
                place = place.around(&skin.rigid(self.clock.frame)?);
            }
            Rc::new(shapes::read(prim, self.clock.frame)?)
        };

        let visibility = state.visibility();
        let inherited = state.all_display();
        let display = [0, 1].map(|at| inherited[at] || geometry.display[at]);

        let mut objects = Vec::new();
        for Part { shape, origin, cage, transform, subset } in &geometry.parts {
            let (name, bound) = match subset {
                Some(subset) => {
                    let bound = self.bound(&self.bind(&state.bindings, subset), subset.path());
                    (format!("{name}/{}", subset.name()).into(), bound)
                }
                None => (name.clone(), self.bound(&state.bindings, prim.path())),
            };
            let material = self.material(prim, bound, geometry.uv_set.as_deref(), display)?;
            let origins = &mut self.context.origins;
            let mut shape = origins.add(self.scene, shape.clone(), origin.clone());
            if let Some(cage) = cage.clone() {
                shape = origins.refine(self.scene, shape, Shape::Subdivision { cage, rate: None });
            }
            let content = Content::Surface { shape, material, flipped: false };
            let place = place.around(&Place::Still(*transform));
            let object = place.object(name, content, self.clock.blurred(state.blur));
            let primvars = state.constants.to_vec();
            objects.extend(object.map(|object| Object { visibility, primvars, ..object }));
        }
        Ok(objects)
    }

    /// The mesh or the groom `prim`, which is read again only if it changes with time.
    fn kept_mesh(
        &self,
        prim: &Prim,
        state: &Inherited,
        skin: Option<&Skin>,
    ) -> Result<Rc<Geometry>> {
        if let Some(known) = self.kept.meshes.borrow().get(prim.path()) {
            return Ok(known.clone());
        }
        let changes = self.stage.changes();
        let geometry = if prim.kind() == "Mesh" {
            self.mesh(prim, state, skin)
        } else {
            self.groom(prim, state, skin)
        }?;
        if self.stage.changes() != changes || !self.context.memory.is_sequence() {
            return Ok(Rc::new(geometry));
        }
        let geometry = Rc::new(geometry);
        self.kept.meshes.borrow_mut().insert(prim.path().clone(), geometry.clone());
        Ok(geometry)
    }
}
