//! The `[overrides."PATTERN"]` tables, which change objects wherever they came from.
//!
//! Invariant: where patterns overlap, the one written last wins, and changing one instance of a
//! group leaves the others as they were.

use std::collections::HashMap;

use sheaf_scene::{Content, Diagnostics, GroupId, MaterialId, Object, Result, Scene};
use wildmatch::WildMatch;

use super::key::table;
use super::materials::Materials;
use super::objects::{Visibility, visibility};
use super::stack::Stack;
use super::{Shot, entries, named};

table! {
    /// Changes to objects.
    Override {
        /// The name of the material to give them.
        material: String,
        /// The rays that can meet them.
        visibility: Visibility,
    }
}

/// Applies the overrides of `shot` to `scene`.
pub fn apply(
    stack: &Stack,
    shot: &Shot,
    materials: &Materials,
    scene: &mut Scene,
    diagnostics: &Diagnostics,
) -> Result<()> {
    let mut tables: Vec<_> = entries(&shot.overrides).collect();
    tables.sort_by_key(|(.., keys)| keys.material.order());
    for &(pattern, table, keys) in &tables {
        let material = named::find(stack, materials, "materials", &keys.material)?;
        // Read here too, in case nothing matches.
        visibility(stack, &keys.visibility, sheaf_scene::Visibility::ALL);
        let places = matching(scene, pattern);
        if places.is_empty() {
            diagnostics.warn(stack.place(table), format!("no object matches \"{pattern}\""));
        }
        let Some(material) = material else { continue };
        let mut repainter = Repainter::default();
        // Groups come before their instances, so a copy is made of a group already changed.
        for place in places {
            let content = object(scene, place).content;
            object(scene, place).content = repainter.repaint(scene, content, material);
        }
        sort_groups(scene);
    }

    tables.retain(|(.., keys)| keys.visibility.peek().is_some());
    tables.sort_by_key(|(.., keys)| {
        keys.visibility
            .peek()
            .map(|v| v.camera.order().max(v.indirect.order()).max(v.shadow.order()))
    });
    for (pattern, _, keys) in tables {
        for place in matching(scene, pattern) {
            let object = object(scene, place);
            object.visibility = visibility(stack, &keys.visibility, object.visibility);
        }
    }
    Ok(())
}

/// A group, or the world if it is past the last, and an index into its objects.
type Place = (usize, usize);

/// The objects whose name, or a leading part of it up to a `/`, matches `pattern`.
fn matching(scene: &Scene, pattern: &str) -> Vec<Place> {
    let patterns = [WildMatch::new(pattern), WildMatch::new(&format!("{pattern}/*"))];
    let lists = scene.groups.iter().map(|group| &group.objects).enumerate();
    let mut places = Vec::new();
    for (list, objects) in lists.chain([(usize::MAX, &scene.objects)]) {
        let matches = |index: &usize| patterns.iter().any(|p| p.matches(&objects[*index].name));
        places.extend((0..objects.len()).filter(matches).map(|index| (list, index)));
    }
    places
}

fn object(scene: &mut Scene, (list, index): Place) -> &mut Object {
    &mut scene.groups.get_mut(list).map_or(&mut scene.objects, |group| &mut group.objects)[index]
}

/// Gives whole groups one material, copying each once.
#[derive(Default)]
pub struct Repainter {
    copies: HashMap<(GroupId, MaterialId), GroupId>,
}

impl Repainter {
    /// `content` with `material` on every surface.
    pub fn repaint(
        &mut self,
        scene: &mut Scene,
        content: Content,
        material: MaterialId,
    ) -> Content {
        let original = match content {
            Content::Surface { shape, flipped, .. } => {
                return Content::Surface { shape, material, flipped };
            }
            Content::Group(group) => group,
        };
        if let Some(&copy) = self.copies.get(&(original, material)) {
            return Content::Group(copy);
        }
        let mut group = scene[original].clone();
        for object in &mut group.objects {
            object.content = self.repaint(scene, object.content, material);
        }
        let copy = if group == scene[original] { original } else { scene.add_group(group) };
        self.copies.insert((original, material), copy);
        Content::Group(copy)
    }
}

/// Renumbers the groups so that each refers only to those before it, which a repainted member of a
/// group undoes, and drops those that are no longer placed.
pub fn sort_groups(scene: &mut Scene) {
    fn visit(
        id: GroupId,
        old: &mut [sheaf_scene::Group],
        new: &mut Scene,
        ids: &mut [Option<GroupId>],
    ) -> GroupId {
        if let Some(done) = ids[id.0 as usize] {
            return done;
        }
        let mut group = std::mem::take(&mut old[id.0 as usize]);
        for object in &mut group.objects {
            if let Content::Group(inner) = &mut object.content {
                *inner = visit(*inner, old, new, ids);
            }
        }
        *ids[id.0 as usize].insert(new.add_group(group))
    }
    let mut old = std::mem::take(&mut scene.groups);
    let mut ids = vec![None; old.len()];
    for index in 0..scene.objects.len() {
        if let Content::Group(id) = scene.objects[index].content {
            scene.objects[index].content = Content::Group(visit(id, &mut old, scene, &mut ids));
        }
    }
}
