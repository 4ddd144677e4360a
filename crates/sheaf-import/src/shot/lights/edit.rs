//! The `[lights."PATTERN"]` tables with no `type`, which change the lights of included files.
//!
//! Invariant: only what matches changes, so materials and groups are copied and never altered. The
//! shot's own lights come later, so `"*"` can clear the stage for them.

use std::collections::{HashMap, HashSet};

use sheaf_scene::{
    Content, Group, GroupId, LightControls, Material, MaterialId, Object, Result, Rgb, Scene,
    Surface, Visibility, suggestion,
};

use super::Reader;
use crate::Context;
use crate::shot::objects::visibility;
use crate::shot::overrides::pattern::Pattern;
use crate::shot::overrides::sort_groups;
use crate::shot::stack::Stack;
use crate::shot::{Shot, entries};

/// Applies those tables of `shot` to `scene`, in the order in which they were written.
pub fn edit(stack: &Stack, shot: &Shot, scene: &mut Scene, context: &mut Context) -> Result<()> {
    let (mut tables, own): (Vec<_>, Vec<_>) =
        entries(&shot.lights).partition(|(.., keys)| keys.r#type.peek().is_none());
    if tables.is_empty() {
        return Ok(());
    }
    tables.sort_by_key(|(_, table, _)| table.order());
    let names = names(scene, &context.area_lights);
    for (name, table, keys) in tables {
        let reader = Reader { stack, name, table, keys, up: scene.up };
        let mut editor = Editor::new(reader, &mut context.area_lights)?;
        let lights = editor.lights(scene)?;
        if editor.surfaces(scene)? || lights {
            continue;
        }
        // With nothing to try them on, all its keys count as used.
        visibility(stack, &keys.visibility, Visibility::ALL);
        if names.iter().any(|name| editor.matches(name)) {
            // An earlier table has removed it.
            continue;
        }
        let known = names.iter().map(String::as_str);
        let cause = format!("no included light matches \"{name}\"");
        // In an animation, it may name a light that is off at this frame.
        if name.contains(['*', '?']) || context.decorative.has_rig && scene.frame.is_some() {
            context.diagnostics.warn(stack.place(table), cause + &suggestion(name, known));
        } else {
            let nearest = suggestion(name, known.chain(own.iter().map(|(name, ..)| *name)));
            return Err(stack
                .error(table, format!("a new light needs the key `type`, and {cause}{nearest}")));
        }
    }
    Ok(())
}

/// A surface that merely glows, such as a screen, is not a light.
fn is_light(scene: &Scene, id: MaterialId, area_lights: &HashSet<MaterialId>) -> bool {
    let Material { surface, emission, .. } = &scene[id];
    emission.is_some() && (matches!(surface, Surface::Intangible) || area_lights.contains(&id))
}

/// The names of all lights, and of the instances that hold any.
fn names(scene: &Scene, area_lights: &HashSet<MaterialId>) -> Vec<String> {
    let mut names: Vec<_> = scene.lights.iter().map(|light| light.name.to_string()).collect();
    let mut shines = Vec::new();
    for objects in scene.groups.iter().map(|group| &group.objects).chain([&scene.objects]) {
        let lights = objects.iter().filter(|object| match object.content {
            Content::Surface { material, .. } => is_light(scene, material, area_lights),
            Content::Volume { .. } => false,
            Content::Group(group) => shines[group.0 as usize],
        });
        let before = names.len();
        names.extend(lights.map(|object| object.name.to_string()));
        shines.push(names.len() > before);
    }
    names
}

/// What becomes of a thing.
#[derive(Clone, Copy)]
enum Fate<T> {
    Kept,
    Changed(T),
    Removed,
}

/// Applies one table.
struct Editor<'a> {
    reader: Reader<'a>,
    pattern: Pattern,
    gain: Rgb,
    is_enabled: bool,
    area_lights: &'a mut HashSet<MaterialId>,
    materials: HashMap<MaterialId, MaterialId>,
    /// For each group so far: its fate in an instance that does not match, and in one that does.
    groups: Vec<[Fate<GroupId>; 2]>,
}

impl<'a> Editor<'a> {
    fn new(reader: Reader<'a>, area_lights: &'a mut HashSet<MaterialId>) -> Result<Self> {
        // Checked here too, in case nothing matches.
        reader.lobes(LightControls::default())?;
        Ok(Self {
            reader,
            pattern: Pattern::new(reader.name),
            gain: reader.colour()?,
            is_enabled: reader.stack.or(&reader.keys.enabled, true),
            area_lights,
            materials: HashMap::new(),
            groups: Vec::new(),
        })
    }

    fn matches(&self, name: &str) -> bool {
        self.pattern.start(name).is_none()
    }

    /// Changes the lights that are not surfaces, and says whether any matched.
    fn lights(&self, scene: &mut Scene) -> Result<bool> {
        let mut has_matched = false;
        for light in scene.lights.iter_mut().filter(|light| self.matches(&light.name)) {
            light.colour = self.reader.finite(light.colour * self.gain)?;
            light.controls = self.reader.lobes(light.controls.clone())?;
            light.controls.camera = self.reader.camera().unwrap_or(light.controls.camera);
            has_matched = true;
        }
        scene.lights.retain(|light| self.is_enabled || !self.matches(&light.name));
        Ok(has_matched)
    }

    /// Changes the lights that are surfaces, and says whether any matched.
    fn surfaces(&mut self, scene: &mut Scene) -> Result<bool> {
        // A group comes after those that it holds, so their fates are known.
        for index in 0..scene.groups.len() {
            let members = scene.groups[index].objects.clone();
            let mut fates = [Fate::Kept; 2];
            for (fate, is_within_match) in fates.iter_mut().zip([false, true]) {
                *fate = match self.objects(&members, is_within_match, scene)? {
                    None => Fate::Kept,
                    Some(objects) if objects.is_empty() => Fate::Removed,
                    Some(objects) => Fate::Changed(scene.add_group(Group { objects })),
                };
            }
            self.groups.push(fates);
        }
        let objects = std::mem::take(&mut scene.objects);
        let changed = self.objects(&objects, false, scene)?;
        let has_matched = changed.is_some();
        scene.objects = changed.unwrap_or(objects);
        sort_groups(scene);
        Ok(has_matched)
    }

    /// What `objects` become, unless none holds a light that matches.
    fn objects(
        &mut self,
        objects: &[Object],
        is_within_match: bool,
        scene: &mut Scene,
    ) -> Result<Option<Vec<Object>>> {
        let mut changed: Option<Vec<_>> = None;
        for (index, object) in objects.iter().enumerate() {
            let so_far = || objects[..index].to_vec();
            match self.object(object, is_within_match, scene)? {
                Fate::Kept => changed.iter_mut().for_each(|list| list.push(object.clone())),
                Fate::Changed(object) => changed.get_or_insert_with(so_far).push(object),
                Fate::Removed => _ = changed.get_or_insert_with(so_far),
            }
        }
        Ok(changed)
    }

    fn object(
        &mut self,
        object: &Object,
        is_within_match: bool,
        scene: &mut Scene,
    ) -> Result<Fate<Object>> {
        let matches = || is_within_match || self.matches(&object.name);
        Ok(match object.content {
            Content::Volume { .. } => Fate::Kept,
            Content::Group(id) => match self.groups[id.0 as usize][usize::from(matches())] {
                Fate::Kept => Fate::Kept,
                Fate::Changed(id) => {
                    Fate::Changed(Object { content: Content::Group(id), ..object.clone() })
                }
                Fate::Removed => Fate::Removed,
            },
            Content::Surface { shape, material, flipped } => {
                if !(is_light(scene, material, self.area_lights) && matches()) {
                    return Ok(Fate::Kept);
                }
                let visibility =
                    visibility(self.reader.stack, &self.reader.keys.visibility, object.visibility);
                if !self.is_enabled {
                    return Ok(Fate::Removed);
                }
                let content =
                    Content::Surface { shape, material: self.material(material, scene)?, flipped };
                Fate::Changed(Object { content, visibility, ..object.clone() })
            }
        })
    }

    fn material(&mut self, id: MaterialId, scene: &mut Scene) -> Result<MaterialId> {
        if let Some(&copy) = self.materials.get(&id) {
            return Ok(copy);
        }
        let mut material = scene[id].clone();
        if let Some(emission) = &mut material.emission {
            emission.radiance = self.reader.finite(emission.radiance * self.gain)?;
            emission.controls = self.reader.lobes(emission.controls.clone())?;
        }
        let copy = scene.add_material(material);
        self.area_lights.insert(copy);
        self.materials.insert(id, copy);
        Ok(copy)
    }
}
