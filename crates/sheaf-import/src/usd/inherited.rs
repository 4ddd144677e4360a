//! What a prim takes from its ancestors.
//!
//! Invariant: it is worked out once on the way down, so no prim looks at all its ancestors.

use std::rc::Rc;
use std::sync::Arc;

use glam::Vec3;
use sheaf_scene::Result;

use super::Reader;
use super::binding::Bindings;
use super::primvar::{COLOUR, OPACITY, Rate};
use super::stage::Prim;
use super::surface::CAMERA_VISIBILITY;
use sheaf_scene::Visibility;

/// Named values that hold all over a prim.
pub type Constants = Vec<(Arc<str>, Vec3)>;

/// The state that a prim hands to its children.
#[derive(Clone)]
pub struct Inherited {
    /// Whether its purpose is among those rendered.
    pub is_wanted: bool,
    pub bindings: Bindings,
    /// The constant primvars, as far up as the nearest instance, whose object holds the rest.
    pub constants: Rc<Constants>,
    /// Whether the instances around it give a display colour, and an opacity.
    pub display: [bool; 2],
    /// `motion:blurScale`.
    pub blur: f64,
    /// `motion:nonlinearSampleCount`.
    pub curved_samples: usize,
    /// It is under a `SkelRoot`.
    pub in_skel_root: bool,
    /// It, or an ancestor, names a skeleton or an animation.
    pub is_rigged: bool,
}

impl Inherited {
    /// Whether a display colour, and an opacity, reach it from anywhere.
    pub fn all_display(&self) -> [bool; 2] {
        let [colour, opacity] = self.display;
        let value = |name| self.constant(name);
        [colour || value(COLOUR).is_some(), value(OPACITY).map_or(opacity, |own| own.x < 1.0)]
    }

    /// The constant primvar of this name.
    pub fn constant(&self, name: &str) -> Option<Vec3> {
        self.constants.iter().find(|(known, _)| &**known == name).map(|&(_, value)| value)
    }

    /// Which rays see it.
    pub fn visibility(&self) -> Visibility {
        let shown = |name: &&str| self.constant(name).is_none_or(|value| value.x != 0.0);
        Visibility { camera: CAMERA_VISIBILITY.iter().all(shown), ..Visibility::ALL }
    }

    /// What the contents of an instance with this state start from.
    pub fn inside(&self) -> Self {
        Self { constants: Rc::default(), display: self.all_display(), ..self.clone() }
    }
}

impl Reader<'_, '_> {
    /// What the prims at the top start from.
    pub(super) fn root_state(&self) -> Inherited {
        Inherited {
            is_wanted: self.settings.renders("default"),
            bindings: Bindings::default(),
            constants: Rc::default(),
            display: [false; 2],
            blur: 1.0,
            curved_samples: 3,
            in_skel_root: false,
            is_rigged: false,
        }
    }

    /// The state of `prim`, whose parent's is `parent`.
    pub(super) fn inherit(&self, parent: &Inherited, prim: &Prim) -> Result<Inherited> {
        let time = self.clock.frame;
        let mut state = parent.clone();
        if let Some(purpose) = prim.text("purpose", time) {
            state.is_wanted = self.settings.renders(&purpose);
        }
        state.bindings = self.bind(&parent.bindings, prim);
        state.blur = prim.number("motion:blurScale", time).unwrap_or(parent.blur);
        if let Some(count) = prim.number("motion:nonlinearSampleCount", time) {
            state.curved_samples = count as usize;
        }
        state.in_skel_root |= prim.kind() == "SkelRoot";
        state.is_rigged |= prim.has("skel:skeleton") || prim.has("skel:animationSource");
        for primvar in self.primvars(prim, time, |rate| rate == Rate::Constant)? {
            let constants = Rc::make_mut(&mut state.constants);
            constants.retain(|(name, _)| *name != primvar.name);
            constants.push((primvar.name, primvar.values[0]));
        }
        Ok(state)
    }
}
