//! Gives the curves and particles of some objects one radius.
//!
//! Invariant: what was shared before is shared after, and the originals do not change.

use std::collections::HashMap;
use std::sync::Arc;

use sheaf_scene::{Content, Groom, Group, GroupId, Object, Scene, Shape, ShapeId, Strands};

use crate::assets;

/// A radius, and what has been given it so far.
pub struct Resizer {
    radius: f32,
    shapes: HashMap<ShapeId, ShapeId>,
    groups: HashMap<GroupId, GroupId>,
}

impl Resizer {
    pub fn new(radius: f32) -> Self {
        Self { radius, shapes: HashMap::new(), groups: HashMap::new() }
    }

    /// Changes `objects`, and returns whether they or what they instance have any strands.
    pub fn apply(&mut self, scene: &mut Scene, objects: &mut [Object]) -> bool {
        let mut has_strands = false;
        for object in objects {
            has_strands |= match &mut object.content {
                Content::Surface { shape, .. } => {
                    std::mem::replace(shape, self.shape(scene, *shape)) != *shape
                }
                Content::Group(group) => {
                    std::mem::replace(group, self.group(scene, *group)) != *group
                }
                Content::Volume { .. } => false,
            };
        }
        has_strands
    }

    fn shape(&mut self, scene: &mut Scene, id: ShapeId) -> ShapeId {
        let Shape::Groom(groom) = scene[id].clone() else { return id };
        *self.shapes.entry(id).or_insert_with(|| scene.add_shape(with_radius(&groom, self.radius)))
    }

    fn group(&mut self, scene: &mut Scene, id: GroupId) -> GroupId {
        if let Some(&done) = self.groups.get(&id) {
            return done;
        }
        let mut objects = scene[id].objects.clone();
        let done =
            if self.apply(scene, &mut objects) { scene.add_group(Group { objects }) } else { id };
        self.groups.insert(id, done);
        done
    }
}

/// The same `groom`, with one `radius` throughout.
fn with_radius(groom: &Groom, radius: f32) -> Shape {
    let (size, place) = (groom.form.point_size(), groom.form.radius());
    let change = |piece| {
        assets::derived(
            piece,
            format_args!("radius {radius:?}"),
            1,
            move |strands: Arc<Strands>, _| {
                let mut strands = Arc::unwrap_or_clone(strands);
                strands.points.chunks_mut(size).for_each(|point| point[place] = radius);
                Ok(strands)
            },
        )
    };
    Shape::Groom(Arc::new(Groom {
        pieces: groom.pieces.iter().map(change).collect(),
        ..groom.clone()
    }))
}
