//! The `[mix]` and `[moves."PATTERN"]` tables, which the viewer writes.
//!
//! Invariant: they work alike on the shot's own lights and on those of included files.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3};
use sheaf_scene::{
    self as scene, Content, LightControls, LightKind, MaterialId, Object, Result, Rig, Scene,
    suggestion,
};

use super::key::{Key, Vector, table};
use super::objects::rotation;
use super::outputs::is_reserved;
use super::overrides::pattern::Pattern;
use super::stack::{NOT_NEGATIVE, Stack};
use super::{Shot, entries};
use crate::Context;
use crate::casting::Selection;

/// The most categories that are made up. Each takes 24 bytes a pixel.
const MADE_UP: usize = 12;

table! {
    /// Turns lights, and then shifts them.
    Move {
        /// The point that they turn about; by default, the origin.
        pivot: Vector,
        /// Degrees about the world's X, then Y, then Z.
        rotate: Vector,
        /// The shift.
        translate: Vector,
    }
}

/// Makes the moves of `shot`, in the order written, and then those of whoever is watching.
pub fn shift(stack: &Stack, shot: &Shot, scene: &mut Scene, context: &mut Context) {
    let mut tables = Vec::from_iter(entries(&shot.moves));
    tables.sort_by_key(|(_, table, _)| table.order());
    for (name, table, keys) in tables {
        let vector =
            |key: &Key<Vector>| stack.get(key).map_or(DVec3::ZERO, |vector| vector.0.into());
        let own = scene::Move {
            pivot: vector(&keys.pivot),
            turn: DQuat::from_mat3(&rotation(stack, &keys.rotate)),
            shift: vector(&keys.translate),
        };
        if !make(name, &own, scene, context) {
            let names = names(scene);
            let hint = suggestion(name, names.iter().map(|name| &**name));
            context.diagnostics.warn(
                stack.place(table),
                format!("no light outside an instance matches \"{name}\"{hint}"),
            );
        }
        scene.rig.moves.push((name.into(), own));
    }
    for (name, own) in context.request.moves.clone() {
        make(&name, &own, scene, context);
    }
}

/// Moves the lights that match a `pattern`, and says whether there are any.
fn make(pattern: &str, own: &scene::Move, scene: &mut Scene, context: &mut Context) -> bool {
    let (pattern, transform, mut has_matched) = (Pattern::new(pattern), own.transform(), false);
    for light in scene.lights.iter_mut().filter(|light| pattern.start(&light.name).is_none()) {
        move_light(light, &transform);
        has_matched = true;
    }
    for at in 0..scene.objects.len() {
        let Some(id) = glow(scene, &scene.objects[at])
            .filter(|_| pattern.start(&scene.objects[at].name).is_none())
        else {
            continue;
        };
        let mut material = scene[id].clone();
        material.emission.iter_mut().for_each(|emission| turn(&mut emission.controls, &transform));
        let copy = scene.add_material(material);
        context.area_lights.extend(context.area_lights.contains(&id).then_some(copy));
        let object = &mut scene.objects[at];
        if let Content::Surface { material, .. } = &mut object.content {
            *material = copy;
        }
        (object.transform, object.motion) = (
            transform * object.transform,
            object.motion.as_ref().map(|motion| motion.map(|key| transform * key)),
        );
        has_matched = true;
    }
    has_matched
}

/// What a later file must give as the table `[moves.NAME]`, for that light to make one move `more` than in a `rig`.
pub fn restate_move(rig: &Rig, name: &str, more: &scene::Move) -> scene::Move {
    let Some(at) = rig.moves.iter().position(|(pattern, _)| pattern == name) else { return *more };
    // The table keeps its place in the order.
    let later = rig.moves[at + 1..].iter().filter(|(pattern, _)| covers(pattern, name));
    let after = later.fold(DAffine3::IDENTITY, |all, (_, own)| own.transform() * all);
    let earlier = rig.moves[at].1;
    let whole = after.inverse() * more.transform() * after * earlier.transform();
    scene::Move {
        turn: DQuat::from_mat3(&whole.matrix3),
        shift: whole.transform_point3(earlier.pivot) - earlier.pivot,
        ..earlier
    }
}

fn covers(pattern: &str, name: &str) -> bool {
    Pattern::new(pattern).start(name).is_none()
}

/// The material of an `object` that is a surface and gives light.
fn glow(scene: &Scene, object: &Object) -> Option<MaterialId> {
    let Content::Surface { material, .. } = object.content else { return None };
    scene[material]
        .emission
        .as_ref()
        .filter(|emission| emission.radiance != scene::Rgb::ZERO)
        .map(|_| material)
}

/// Those of the lights, and of the glowing surfaces, that are in no instance.
fn names(scene: &Scene) -> BTreeSet<Arc<str>> {
    let objects = scene
        .objects
        .iter()
        .filter(|object| glow(scene, object).is_some())
        .map(|object| &object.name);
    scene.lights.iter().map(|light| &light.name).chain(objects).cloned().collect()
}

fn move_light(light: &mut scene::Light, transform: &DAffine3) {
    match &mut light.kind {
        LightKind::Point { position } => *position = transform.transform_point3(*position),
        LightKind::Spot { position, direction, .. } => {
            (*position, *direction) =
                (transform.transform_point3(*position), transform.matrix3 * *direction)
        }
        LightKind::Distant { direction, .. } | LightKind::Halo { direction, .. } => {
            *direction = transform.matrix3 * *direction
        }
        LightKind::Dome { image } => image
            .iter_mut()
            .for_each(|image| image.orientation = transform.matrix3 * image.orientation),
    }
    light.motion = light
        .motion
        .as_ref()
        .map(|motion| motion.map(|key| *transform * key * transform.inverse()));
    turn(&mut light.controls, transform);
}

fn turn(controls: &mut LightControls, transform: &DAffine3) {
    controls
        .shaping
        .iter_mut()
        .map(Arc::make_mut)
        .for_each(|shaping| shaping.frame = transform.matrix3 * shaping.frame);
}

/// Reads the gains of `shot`, whose categories are known. If it has none, they are made up for its mix, or for whoever is watching.
pub fn balance(stack: &Stack, shot: &Shot, scene: &mut Scene, context: &mut Context) -> Result<()> {
    let keys = Vec::from_iter(entries(&shot.mix).map(|(name, ..)| name));
    if scene.art.categories.is_empty() && (context.request.is_interactive || !keys.is_empty()) {
        make_up_categories(&keys, scene, context);
    }
    let known = Vec::from_iter(scene.rig.keys(&scene.settings.outputs.categories).cloned());
    for (name, key, _) in entries(&shot.mix) {
        let unknown = || {
            let kind = if scene.rig.made_up.is_empty() { "category" } else { "light" };
            stack.error(
                key,
                format!(
                    "there is no such {kind}{}",
                    suggestion(name, known.iter().map(|name| &**name))
                ),
            )
        };
        let at = known.iter().position(|own| **own == *name).ok_or_else(unknown)?;
        scene.rig.gains.resize(known.len(), 1.0);
        scene.rig.gains[at] = stack.number(key, 1.0, &NOT_NEGATIVE)?;
    }
    Ok(())
}

/// Makes one for each of the `keys` of a mix that matches a light, and then for other lights while there is room.
fn make_up_categories(keys: &[&str], scene: &mut Scene, context: &mut Context) {
    let names = names(scene);
    let matching = keys.iter().filter(|key| names.iter().any(|name| covers(key, name)));
    let mut chosen = BTreeSet::from_iter(matching.map(|&key| Arc::<str>::from(key)));
    for name in names.iter().filter(|name| !name.is_empty() && !name.contains(['*', '?'])) {
        if chosen.len() < MADE_UP
            && !chosen.iter().any(|own| covers(own, name) || covers(name, own))
        {
            chosen.insert(name.clone());
        }
    }
    for name in chosen {
        let last = name.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let word = String::from_iter(
            last.chars().take(32).map(|letter| if letter.is_alphanumeric() { letter } else { '-' }),
        );
        let categories = &mut scene.settings.outputs.categories;
        let mut titles =
            [word.clone()].into_iter().chain((2..).map(|number| format!("{word}-{number}")));
        let title = titles.find(|title| {
            !(title.is_empty()
                || is_reserved(title)
                || categories.iter().any(|own| **own == **title))
        });
        categories.insert(categories.len() - 1, title.expect("numbers do not run out").into());
        scene.art.categories.push(context.casting.set(
            Selection { steps: vec![(name.to_string(), true)], ..Selection::default() },
            None,
        ));
        context.casting.categories.push(name.to_string());
        scene.rig.made_up.push(name);
    }
}

/// Multiplies whatever gives light in a `scene`, whose roles are known, by the gain of its category.
pub fn amplify(scene: &mut Scene) {
    let (art, gains) = (&scene.art, &scene.rig.gains);
    if gains.is_empty() {
        return;
    }
    let of = |roles: &[u32], count: usize| {
        let category = |at: usize| {
            art.categories.iter().position(|&set| {
                roles.get(at).is_some_and(|&role| art.roles[role as usize].is_in(set))
            })
        };
        Vec::from_iter((0..count).map(|at| gains[category(at).unwrap_or(gains.len() - 1)]))
    };
    let [lights, materials, media] = [
        of(&art.of_lights, scene.lights.len()),
        of(&art.of_materials, scene.materials.len()),
        of(&art.of_media, scene.media.len()),
    ];
    scene.lights.iter_mut().zip(lights).for_each(|(light, gain)| light.colour *= gain);
    for (material, gain) in scene.materials.iter_mut().zip(materials) {
        material.emission.iter_mut().for_each(|emission| emission.radiance *= gain);
    }
    for (at, gain) in media.into_iter().enumerate() {
        scene.media[at].emission = scene.multiply(scene.media[at].emission, gain);
    }
}
