//! The memory that a scene's geometry needs, however much of it is paged.

use std::collections::HashSet;

use sheaf_scene::{Content, Scene, Shape};
use sheaf_trace::records::Entry;

use crate::entry_points::CHOOSING_BYTES;
use crate::library::{Label, Placement};
use crate::shape::controls;

/// What an object takes for good: its records, and its share of a node.
pub const OBJECT_BYTES: u64 =
    (size_of::<Placement>() + size_of::<Label>() + size_of::<Entry>() + 32) as u64;

/// About the most memory that building the BVH over the objects of one group, or the world's, takes.
pub fn linking_bytes(scene: &Scene) -> u64 {
    let members = scene.groups.iter().map(|group| group.objects.len());
    members.fold(scene.objects.len(), usize::max) as u64 * CHOOSING_BYTES
}

/// About the most that building one part takes, as far as that can be told without reading a shape.
pub fn foreseen_bytes(scene: &Scene) -> u64 {
    let objects = scene.groups.iter().flat_map(|group| &group.objects).chain(&scene.objects);
    let surfaces = objects.filter_map(|object| match object.content {
        Content::Surface { shape, material, .. } => {
            Some((shape, scene[material].displacement.is_some()))
        }
        Content::Group(_) | Content::Volume { .. } => None,
    });
    let each = surfaces.collect::<HashSet<_>>().into_iter().flat_map(|(shape, is_displaced)| {
        let is_diced = match scene[shape] {
            Shape::Subdivision { .. } => true,
            Shape::Groom(_) => false,
            _ => is_displaced,
        };
        controls(&scene[shape]).into_iter().map(move |control| control.foreseen_bytes(is_diced))
    });
    each.max().unwrap_or(0)
}
