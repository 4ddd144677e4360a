//! The `[overrides."PATTERN"]` tables, which change objects wherever they came from.
//!
//! Invariant: changes are made in the order written. Changing an object leaves the other users of
//! its material, and the other instances of its group, as they were.

mod modify;
pub mod pattern;
pub mod tree;

use std::collections::HashMap;

use sheaf_scene::{
    self as scene, Content, GroupId, Material, MaterialId, MediumId, Result, Scene, Surface,
    limits, suggestion,
};

use self::modify::{Edit, Modify};
use self::pattern::{Pattern, parts};
use self::tree::{Change, Tree};
use super::key::{Key, Short, table};
use super::materials::{Displacement, Materials};
use super::media::Media;
use super::objects::{Visibility, visibility};
use super::parameters::{Changes, WithParameters};
use super::stack::Stack;
use super::subdivision::{Scheme, Subdivision};
use super::textures::Parameter;
use super::{Shot, entries, named};
use crate::Context;
use crate::shapes::{Origins, Subdivider};

table! {
    /// Changes to objects. In an expression, `$value` is what the parameter was.
    Override {
        /// The name of the material to give them.
        material: String,
        /// The name of one of the `[media]`, for volumes and for the insides of closed surfaces.
        medium: String,
        /// The rays that can meet them.
        visibility: Visibility,
        /// Photons carry the light that they reflect and refract.
        caustics: bool,
        /// `false` removes them.
        enabled: bool,
        /// Makes them subdivision surfaces: a scheme, or a table.
        #[schemars(with = "Short<Scheme, Subdivision>")]
        subdivision: Subdivision,
        /// Moves their surfaces: a height along the normal, or a table.
        #[schemars(with = "Short<Parameter, Displacement>")]
        displacement: Displacement,
    }
}

/// The table of an override.
pub type Table = WithParameters<Override>;

/// Keys of one table that take effect together.
enum Step<'a> {
    Material(&'a Key<String>),
    Medium(&'a Key<String>),
    Visibility(&'a Key<Visibility>),
    Enabled(&'a Key<bool>),
    Caustics(&'a Key<bool>),
    Subdivision(&'a Subdivision),
    Displacement(&'a Displacement),
    Parameters(Changes<'a>),
}

/// Applies the overrides of `shot` to `scene`.
pub fn apply(
    stack: &Stack,
    shot: &Shot,
    (materials, media): (&Materials, &Media),
    scene: &mut Scene,
    context: &mut Context,
) -> Result<()> {
    let steps = steps(shot);
    if steps.is_empty() {
        return Ok(());
    }
    let is_named = |name: &str| shot.groups.peek().is_some_and(|all| all.contains_key(name));
    let mut tree = Tree::new(scene, is_named);
    let mut matches = HashMap::new();
    for (text, table, step) in &steps {
        if text.chars().count() > limits::PATTERN_LENGTH {
            let limit = limits::PATTERN_LENGTH;
            return Err(stack.error(table, format!("past the limit of {limit} characters")));
        }
        let mut change: Box<dyn Change> = match step {
            Step::Material(key) => {
                Box::new(Repaint(named::find(stack, materials, "materials", key)?))
            }
            Step::Medium(key) => Box::new(Fill {
                medium: named::find(stack, media, "media", key)?,
                context,
                copies: HashMap::new(),
            }),
            Step::Enabled(key) => Box::new(Enable(stack.or(key, true))),
            Step::Caustics(key) => {
                Box::new(Modify::new(stack, Edit::Caustics(stack.or(key, false)), scene, context)?)
            }
            Step::Visibility(key) => Box::new(Show::new(stack, key)),
            Step::Subdivision(keys) => {
                Box::new(Refine(Subdivider::new(keys.refinement(stack)?), &mut context.origins))
            }
            Step::Displacement(keys) => {
                Box::new(Modify::new(stack, Edit::Displacement(keys), scene, context)?)
            }
            Step::Parameters(changes) => {
                Box::new(Modify::new(stack, Edit::Parameters(changes), scene, context)?)
            }
        };
        matches.insert(*text, tree.apply(scene, &Pattern::new(text), &mut *change)?);
    }
    for (text, table, _) in entries(&shot.overrides).filter(|(text, ..)| !matches[text]) {
        let depth = if text.starts_with('*') { usize::MAX } else { parts(text).count() };
        let mut paths = tree.paths(scene, depth);
        paths.extend(tree.paths(scene, usize::MAX).into_iter().filter(|path| path.ends_with(text)));
        let hint = suggestion(text, paths.iter().map(String::as_str));
        context.diagnostics.warn(stack.place(table), format!("no object matches \"{text}\"{hint}"));
    }
    tree.remove(scene);
    sort_groups(scene);
    Ok(())
}

/// What the overrides do, in the order written. A table's parameters follow its `material`.
fn steps(shot: &Shot) -> Vec<(&str, &Key<Table>, Step<'_>)> {
    let mut all = Vec::new();
    for (text, table, keys) in entries(&shot.overrides) {
        let (
            Override { material, medium, visibility, caustics, enabled, subdivision, displacement },
            changes,
        ) = (&keys.own, keys.changes());
        let mut push =
            |order: Option<usize>, step| all.extend(order.map(|at| (at, text, table, step)));
        let rays = visibility.peek().map(|v| [&v.camera, &v.indirect, &v.shadow].map(Key::order));
        // A table with nothing else in it still has its pattern checked.
        let unless_empty = table.order().filter(|_| {
            changes.is_empty()
                && material.order().or(medium.order()).is_none()
                && enabled.peek().is_none()
        });
        push(caustics.order(), Step::Caustics(caustics));
        push(
            rays.into_iter().flatten().flatten().max().or(unless_empty),
            Step::Visibility(visibility),
        );
        push(material.order(), Step::Material(material));
        push(
            medium.order().map(|own| own.max(material.order().unwrap_or(0))),
            Step::Medium(medium),
        );
        push(enabled.order(), Step::Enabled(enabled));
        if let Some(keys) = subdivision.peek() {
            push(Subdivision::order(subdivision), Step::Subdivision(keys));
        }
        if let Some(keys) = displacement.peek() {
            push(Displacement::order(displacement).max(material.order()), Step::Displacement(keys));
        }
        for (&name, &key) in &changes {
            let partner = match name {
                "emission" => "emission_intensity",
                "emission_intensity" => "emission",
                "bump" => "bump_height",
                "bump_height" => "bump",
                _ => name,
            };
            let order = key.order().max(changes.get(partner).and_then(|key| key.order()));
            push(order.max(material.order()), Step::Parameters([(name, key)].into()));
        }
    }
    all.sort_by_key(|(order, ..)| *order);
    all.dedup_by(|(_, text, _, next), (_, same, _, step)| match (step, next) {
        (Step::Parameters(changes), Step::Parameters(more)) if text == same => {
            changes.append(more);
            true
        }
        _ => false,
    });
    all.into_iter().map(|(_, text, table, step)| (text, table, step)).collect()
}

fn is_light(scene: &Scene, material: MaterialId) -> bool {
    scene[material].surface == Surface::Intangible
}

struct Repaint(Option<MaterialId>);

impl Change for Repaint {
    fn surface(
        &mut self,
        scene: &mut Scene,
        material: &mut MaterialId,
        _: &mut bool,
    ) -> Result<()> {
        *material = self.0.filter(|_| !is_light(scene, *material)).unwrap_or(*material);
        Ok(())
    }

    fn volume(&mut self, scene: &Scene, medium: &mut MediumId, _: &mut bool) {
        *medium = self.0.and_then(|material| scene[material].medium).unwrap_or(*medium);
    }
}

/// A copy of `material` that has `medium` behind it.
pub fn fill(
    scene: &mut Scene,
    context: &mut Context,
    material: MaterialId,
    medium: MediumId,
) -> MaterialId {
    let copy = scene.add_material(Material { medium: Some(medium), ..scene[material].clone() });
    if context.mapped.contains(&material) {
        context.mapped.insert(copy);
    }
    copy
}

struct Fill<'a, 'b> {
    medium: Option<MediumId>,
    context: &'a mut Context<'b>,
    copies: HashMap<MaterialId, MaterialId>,
}

impl Change for Fill<'_, '_> {
    fn surface(
        &mut self,
        scene: &mut Scene,
        material: &mut MaterialId,
        _: &mut bool,
    ) -> Result<()> {
        if let Some(medium) = self.medium.filter(|_| !is_light(scene, *material)) {
            *material = *self
                .copies
                .entry(*material)
                .or_insert_with(|| fill(scene, self.context, *material, medium));
        }
        Ok(())
    }

    fn volume(&mut self, _: &Scene, medium: &mut MediumId, _: &mut bool) {
        *medium = self.medium.unwrap_or(*medium);
    }
}

struct Enable(bool);

impl Change for Enable {
    fn surface(&mut self, _: &mut Scene, _: &mut MaterialId, is_removed: &mut bool) -> Result<()> {
        *is_removed = !self.0;
        Ok(())
    }

    fn volume(&mut self, _: &Scene, _: &mut MediumId, is_removed: &mut bool) {
        *is_removed = !self.0;
    }
}

struct Refine<'a>(Subdivider, &'a mut Origins);

impl Change for Refine<'_> {
    fn shape(&mut self, scene: &mut Scene, surface: Content) -> Content {
        self.0.change(scene, self.1, surface)
    }
}

/// What becomes of the rays that could meet an object, and of those that could not.
struct Show([scene::Visibility; 2]);

impl Show {
    fn new(stack: &Stack, key: &Key<Visibility>) -> Self {
        Self(
            [scene::Visibility::ALL, scene::Visibility::NONE]
                .map(|was| visibility(stack, key, was)),
        )
    }
}

impl Change for Show {
    fn visibility(&self, was: scene::Visibility) -> scene::Visibility {
        let from = |was: bool| self.0[usize::from(!was)];
        scene::Visibility {
            camera: from(was.camera).camera,
            indirect: from(was.indirect).indirect,
            shadow: from(was.shadow).shadow,
        }
    }
}

/// Gives whole groups one material, copying each once.
#[derive(Default)]
pub struct Repainter {
    copies: HashMap<(GroupId, MaterialId), GroupId>,
}

impl Repainter {
    /// `content` with `material` on every surface but those of lights.
    pub fn repaint(
        &mut self,
        scene: &mut Scene,
        content: Content,
        material: MaterialId,
    ) -> Content {
        let original = match content {
            Content::Surface { material: own, .. } if is_light(scene, own) => return content,
            Content::Surface { shape, flipped, .. } => {
                return Content::Surface { shape, material, flipped };
            }
            Content::Volume { volume, medium } => {
                return Content::Volume {
                    volume,
                    medium: scene[material].medium.unwrap_or(medium),
                };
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
