//! What a lighter asks of a scene beyond physics (Burley et al. 2018, section 5.3).
//!
//! Invariant: patterns have been resolved. Every control speaks of numbered sets, and every material, medium and light has
//! the [`Role`] that lists those it is in.

use std::sync::Arc;

use glam::DAffine3;

use crate::{Content, ImageId, MaterialId, Object, Rgb, Scene, Wrap};

/// Some objects and lights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SetId {
    /// Tells it from the others.
    pub number: u32,
    /// It has all but some exceptions.
    pub is_full: bool,
}

/// The sets that something is an exception to, in order: the full ones that it is not in, and the others that it is in.
/// So a light that reaches one object does not lengthen the roles of all the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Role(pub Vec<SetId>);

impl Role {
    /// Whether it is in a `set`.
    pub fn is_in(&self, set: SetId) -> bool {
        self.0.binary_search(&set).is_ok() != set.is_full
    }
}

/// The controls of a scene.
#[derive(Clone, Debug, Default)]
pub struct Art {
    /// Each different role. There are none if no control is used, and else the first is an exception to no set.
    pub roles: Vec<Role>,
    /// The place among those of each material's. What is past the end has the first.
    pub of_materials: Vec<u32>,
    /// The same for each medium.
    pub of_media: Vec<u32>,
    /// The same for each light.
    pub of_lights: Vec<u32>,
    /// Changes to the light between two sets.
    pub modifiers: Vec<Modifier>,
    /// Some lights, and the surfaces that cast no shadow from them.
    pub shadowless: Vec<[SetId; 2]>,
    /// Some lights, and what multiplies them where they arrive.
    pub masks: Vec<(SetId, Mask)>,
    /// The lights of each of the [categories](crate::Outputs::categories) but the last, which has the rest.
    pub categories: Vec<SetId>,
    /// What is in each of the [mattes](crate::Outputs::mattes).
    pub mattes: Vec<SetId>,
    /// What the camera sees as a hole.
    pub held_out: Option<SetId>,
    /// If the picture is of shadows on a plate: the surfaces that are there without the rest.
    pub plate: Option<SetId>,
    /// The names, in order, of the objects that hold whole assets.
    pub assets: Vec<Arc<str>>,
}

/// A transport modifier (section 5.3.1).
#[derive(Clone, Debug)]
pub struct Modifier {
    /// What the light leaves.
    pub from: SetId,
    /// What it next scatters at.
    pub to: SetId,
    /// What multiplies it.
    pub factor: Rgb,
    /// A bit for each [class](crate::PathClass) of path that it applies to.
    pub classes: u32,
    /// It applies to what `from` reflects, and not only to what that emits.
    pub includes_reflections: bool,
}

impl Modifier {
    /// Keeps what some lights emit from some objects.
    pub fn unlinking(from: SetId, to: SetId) -> Self {
        Self { from, to, factor: Rgb::ZERO, classes: !0, includes_reflections: false }
    }
}

/// What multiplies a light, by the place that it lights.
#[derive(Clone, Debug)]
pub enum Mask {
    /// A region grad (section 5.3.2).
    Region(Region),
    /// A projected image (section 5.3.3).
    Cucoloris(Cucoloris),
}

/// A soft shape in the world.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    /// Which.
    pub shape: RegionShape,
    /// From the world to the space in which it spans -1 to 1.
    pub space: DAffine3,
    /// The share of that over which it fades.
    pub softness: f32,
    /// Its value outside, and inside.
    pub values: [Rgb; 2],
}

/// The shape of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionShape {
    /// It fades along each axis.
    Box,
    /// It fades from its centre.
    Sphere,
    /// It fades from its Y axis, and along that.
    Cylinder,
}

/// An image that is projected sharply.
#[derive(Clone, Copy, Debug)]
pub struct Cucoloris {
    /// Its pixels.
    pub image: ImageId,
    /// From the world to the space in which it spans -1 to 1 in X and Y, and is thrown along -Z.
    pub space: DAffine3,
    /// It is thrown from the origin, and has that size at a distance of one.
    pub is_perspective: bool,
    /// What lies beyond its edges.
    pub wrap: Wrap,
    /// How much of its effect it has.
    pub strength: f32,
}

impl Art {
    /// The role of a material.
    pub fn of_material(&self, material: MaterialId) -> Option<&Role> {
        self.roles.get(*self.of_materials.get(material.0 as usize)? as usize)
    }

    /// Whether some light passes a `material` as if it were not there.
    pub fn is_passed(&self, material: MaterialId) -> bool {
        self.of_material(material)
            .is_some_and(|role| self.shadowless.iter().any(|&[_, surfaces]| role.is_in(surfaces)))
    }
}

impl Scene {
    /// If its picture is of shadows on a plate, the scene that the plate shows.
    pub fn plate(&self) -> Option<Self> {
        let (plate, mut bare) = (self.art.plate?, self.clone());
        let stays = |object: &Object| match object.content {
            Content::Surface { material, .. } => {
                self.art.of_material(material).is_some_and(|role| role.is_in(plate))
            }
            Content::Volume { .. } => false,
            Content::Group(_) => true,
        };
        bare.groups
            .iter_mut()
            .map(|group| &mut group.objects)
            .chain([&mut bare.objects])
            .for_each(|objects| objects.retain(stays));
        (bare.art.plate, bare.settings.is_plate) = (None, true);
        Some(bare)
    }
}
