//! Resolves the patterns of a lighter's controls, once a scene is whole, and gives everything in it a role.
//!
//! While that goes on, an object names a **part** in place of its material or its medium: the original, with the sets that it is in so far.
//! Only the parts that remain become materials, and one that is the only part of its original is that.
//!
//! Invariant: no object is moved or renamed, so a control changes nothing but what it names.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use sheaf_scene::{
    Content, Diagnostics, Error, MaterialId, MediumId, Result, Role, Scene, SetId, Surface, Value,
    limits, suggestion,
};

use crate::shot::overrides::pattern::Pattern;
use crate::shot::overrides::sort_groups;
use crate::shot::overrides::tree::{Change, Tree};

/// What patterns call the medium that fills the scene.
const ATMOSPHERE: &str = "atmosphere";

/// Some objects and lights, by patterns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selection {
    /// In order: each pattern, and whether it adds what it matches or takes that away.
    pub steps: Vec<(String, bool)>,
    /// It starts with everything.
    pub is_full: bool,
    /// What may match.
    pub scope: Scope,
}

/// What a pattern is compared with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Scope {
    #[default]
    All,
    Lights,
    /// It is no pattern, but the name of a light that the shot has added.
    OwnLight,
}

impl Selection {
    /// Everything else.
    pub fn inverse(mut self) -> Self {
        self.steps.iter_mut().for_each(|(_, adds)| *adds ^= true);
        Self { is_full: !self.is_full, ..self }
    }

    /// The light with this `name`, or those that match it.
    pub fn light(name: &str) -> Self {
        Self { steps: vec![(name.into(), true)], is_full: false, scope: Scope::Lights }
    }
}

/// What the readers have asked for.
#[derive(Default)]
pub struct Casting {
    /// Each set, and the place that is told if one of its patterns matches nothing.
    sets: Vec<(Selection, Option<String>)>,
    known: HashMap<(Selection, Option<String>), SetId>,
    /// The names of the shot's own groups.
    pub groups: HashSet<String>,
    /// What is left out; and the only lights that shine.
    pub excluded: Option<SetId>,
    pub shining: Option<SetId>,
    /// The place of each category.
    pub categories: Vec<String>,
    /// The expressions that are written.
    pub values: Vec<(Arc<str>, Value)>,
}

/// An original, and the sets that it is an exception to.
type Part = (u32, BTreeSet<SetId>);

/// The parts of materials, or of media.
struct Parts {
    all: Vec<Part>,
    known: HashMap<Part, u32>,
}

impl Parts {
    /// So many originals, each its own first part.
    fn new(count: usize) -> Self {
        let all: Vec<_> = (0..count as u32).map(|original| (original, BTreeSet::new())).collect();
        Self { known: all.iter().cloned().zip(0..).collect(), all }
    }

    /// Makes a `part` an exception to a `set` if it `adds`, or else no longer one.
    fn change(&mut self, part: &mut u32, (set, adds): (SetId, bool)) {
        if self.all[*part as usize].1.contains(&set) != adds {
            let mut changed = self.all[*part as usize].clone();
            _ = if adds { changed.1.insert(set) } else { changed.1.remove(&set) };
            *part = *self.known.entry(changed).or_insert_with_key(|changed| {
                self.all.push(changed.clone());
                self.all.len() as u32 - 1
            });
        }
    }

    /// Gives each part that is `used` an item of its own in a `table`. Returns each one's, and each item's role.
    fn realise<T: Clone>(
        &self,
        used: &BTreeSet<u32>,
        table: &mut Vec<T>,
    ) -> (HashMap<u32, u32>, Vec<Role>) {
        let (mut items, mut roles, mut taken) =
            (HashMap::new(), vec![Role::default(); table.len()], HashSet::new());
        for &part in used {
            let (mut item, ref sets) = self.all[part as usize];
            if !taken.insert(item) {
                table.push(table[item as usize].clone());
                roles.push(Role::default());
                item = table.len() as u32 - 1;
            }
            roles[item as usize] = Role(sets.iter().copied().collect());
            items.insert(part, item);
        }
        (items, roles)
    }
}

/// All that is being cast, and the step that is being taken.
struct Cast<'a> {
    materials: Parts,
    media: Parts,
    lights: Vec<BTreeSet<SetId>>,
    /// The part of the atmosphere.
    air: Option<u32>,
    area_lights: &'a HashSet<MaterialId>,
    step: (SetId, bool),
    scope: Scope,
}

impl Cast<'_> {
    /// A surface that merely glows is no light.
    fn is_light(&self, scene: &Scene, part: MaterialId) -> bool {
        let id = MaterialId(self.materials.all[part.0 as usize].0);
        scene[id].surface == Surface::Intangible || self.area_lights.contains(&id)
    }

    /// Takes the step wherever the pattern `text` matches, and says whether it does anywhere.
    fn take(&mut self, text: &str, tree: &mut Tree, scene: &mut Scene) -> Result<bool> {
        let ((set, adds), pattern) = (self.step, Pattern::new(text));
        let is_own = self.scope == Scope::OwnLight;
        let mut matches = !is_own && tree.apply(scene, &pattern, self)?;
        for at in (0..scene.objects.len()).filter(|_| is_own) {
            if let Content::Surface { mut material, .. } = scene.objects[at].content
                && *scene.objects[at].name == *text
            {
                self.surface(scene, &mut material, &mut false)?;
                if let Content::Surface { material: part, .. } = &mut scene.objects[at].content {
                    *part = material;
                }
            }
        }
        for (sets, _) in self.lights.iter_mut().zip(&scene.lights).filter(|(_, light)| {
            if is_own { *light.name == *text } else { pattern.start(&light.name).is_none() }
        }) {
            _ = if adds { sets.insert(set) } else { sets.remove(&set) };
            matches = true;
        }
        if let Some(air) = self
            .air
            .as_mut()
            .filter(|_| self.scope == Scope::All && pattern.start(ATMOSPHERE).is_none())
        {
            self.media.change(air, self.step);
            matches = true;
        }
        Ok(matches)
    }
}

impl Change for Cast<'_> {
    fn surface(&mut self, scene: &mut Scene, part: &mut MaterialId, _: &mut bool) -> Result<()> {
        if self.scope == Scope::All || self.is_light(scene, *part) {
            self.materials.change(&mut part.0, self.step);
        }
        Ok(())
    }

    fn volume(&mut self, _: &Scene, part: &mut MediumId, _: &mut bool) {
        if self.scope == Scope::All {
            self.media.change(&mut part.0, self.step);
        }
    }
}

impl Casting {
    /// The set of a `selection`. If it has a `place`, that is told of each pattern which matches nothing.
    pub fn set(&mut self, selection: Selection, place: Option<String>) -> SetId {
        *self.known.entry((selection, place)).or_insert_with_key(|set| {
            self.sets.push(set.clone());
            SetId { number: self.sets.len() as u32 - 1, is_full: set.0.is_full }
        })
    }

    /// Fills in the roles of a `scene`, and leaves out what its pass does. `area_lights` are the materials that are lights.
    pub fn resolve(
        &self,
        scene: &mut Scene,
        area_lights: &HashSet<MaterialId>,
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        if self.sets.is_empty() && self.values.is_empty() && scene.settings.outputs.is_plain() {
            return Ok(());
        }
        let mut tree = Tree::new(scene, |name| self.groups.contains(name));
        tree.note_borrowing(scene);
        scene.art.assets.sort_unstable();
        let (air, lights) =
            (scene.atmosphere.map(|air| air.medium.0), vec![BTreeSet::new(); scene.lights.len()]);
        let mut cast = Cast {
            materials: Parts::new(scene.materials.len()),
            media: Parts::new(scene.media.len()),
            lights,
            air,
            area_lights,
            step: (SetId { number: 0, is_full: false }, true),
            scope: Scope::All,
        };
        for (number, (selection, place)) in (0..).zip(&self.sets) {
            let set = SetId { number, is_full: selection.is_full };
            for (text, adds) in &selection.steps {
                (cast.step, cast.scope) = ((set, *adds != set.is_full), selection.scope);
                if !cast.take(text, &mut tree, scene)?
                    && let Some(place) = place
                {
                    let mut names = tree.paths(
                        scene,
                        if text.starts_with('*') {
                            usize::MAX
                        } else {
                            crate::shot::overrides::pattern::parts(text).count()
                        },
                    );
                    names.extend(scene.lights.iter().map(|light| light.name.to_string()));
                    diagnostics.warn(
                        place,
                        format!(
                            "no object or light matches \"{text}\"{}",
                            suggestion(text, names.iter().map(String::as_str))
                        ),
                    );
                }
            }
        }
        if let Some(plate) = scene.art.plate {
            (cast.step, cast.scope) = ((plate, !plate.is_full), Scope::Lights);
            cast.take("*", &mut tree, scene)?;
        }
        sort_groups(scene);
        let mut roles = realise(scene, cast);
        part_fillings(scene, &mut roles);
        self.check_categories(scene, &roles, diagnostics)?;
        let roles = self.leave_out(scene, roles);
        number(scene, roles)
    }

    /// Refuses a light that is in two categories, and names each category that has none.
    fn check_categories(
        &self,
        scene: &Scene,
        [materials, media, lights]: &[Vec<Role>; 3],
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        let glows = |medium: MediumId| scene[medium].emission != 0.0.into();
        let objects = scene.placed_objects().filter_map(|object| match object.content {
            Content::Surface { material, .. }
                if scene[material].emission.is_some()
                    || scene[material].medium.is_some_and(glows) =>
            {
                Some((&*object.name, &materials[material.0 as usize]))
            }
            Content::Volume { medium, .. } if glows(medium) => {
                Some((&*object.name, &media[medium.0 as usize]))
            }
            _ => None,
        });
        let air = scene
            .atmosphere
            .filter(|air| glows(air.medium))
            .map(|air| (ATMOSPHERE, &media[air.medium.0 as usize]));
        let (names, mut is_lit) =
            (&scene.settings.outputs.categories, vec![false; self.categories.len()]);
        for (name, role) in
            scene.lights.iter().map(|light| &*light.name).zip(lights).chain(objects).chain(air)
        {
            let mut own = (0..is_lit.len()).filter(|&at| role.is_in(scene.art.categories[at]));
            match (own.next(), own.next()) {
                (Some(first), Some(second)) => {
                    return Err(Error::at(
                        &self.categories[second],
                        format!(
                            "the light \"{name}\" is in two categories, \"{}\" and \"{}\"",
                            names[first], names[second]
                        ),
                    ));
                }
                (first, _) => first.into_iter().for_each(|at| is_lit[at] = true),
            }
        }
        for at in (0..is_lit.len()).filter(|&at| !is_lit[at]) {
            diagnostics.warn(
                &self.categories[at],
                format!("nothing in the category \"{}\" gives light", names[at]),
            );
        }
        Ok(())
    }

    /// Removes what is excluded, and puts out the lights that are not to shine.
    fn leave_out(
        &self,
        scene: &mut Scene,
        [materials, media, lights]: [Vec<Role>; 3],
    ) -> [Vec<Role>; 3] {
        let is_excluded = |role: &Role| self.excluded.is_some_and(|set| role.is_in(set));
        let is_dark =
            |role: &Role| is_excluded(role) || self.shining.is_some_and(|set| !role.is_in(set));
        let mut fillings = HashSet::new();
        for objects in
            scene.groups.iter_mut().map(|group| &mut group.objects).chain([&mut scene.objects])
        {
            objects.retain(|object| match object.content {
                Content::Surface { material, .. } => {
                    let role = &materials[material.0 as usize];
                    fillings.extend(
                        scene.materials[material.0 as usize].medium.filter(|_| !is_dark(role)),
                    );
                    !is_excluded(role)
                }
                Content::Volume { medium, .. } => !is_excluded(&media[medium.0 as usize]),
                Content::Group(_) => true,
            });
        }
        scene.atmosphere =
            scene.atmosphere.filter(|air| !is_excluded(&media[air.medium.0 as usize]));
        scene
            .materials
            .iter_mut()
            .zip(&materials)
            .filter(|(_, role)| is_dark(role))
            .for_each(|(material, _)| material.emission = None);
        for ((id, medium), role) in (0..).map(MediumId).zip(&mut scene.media).zip(&media) {
            if is_dark(role) && !fillings.contains(&id) {
                medium.emission = 0.0.into();
            }
        }
        let roles;
        (scene.lights, roles) =
            scene.lights.drain(..).zip(lights).filter(|(_, role)| !is_dark(role)).unzip();
        [materials, media, roles]
    }
}

/// Gives objects materials and media in place of parts. Returns the role of each material, each medium and each light.
fn realise(scene: &mut Scene, cast: Cast) -> [Vec<Role>; 3] {
    let mut used = [BTreeSet::new(), cast.air.into_iter().collect()];
    for object in scene.placed_objects() {
        match object.content {
            Content::Surface { material, .. } => _ = used[0].insert(material.0),
            Content::Volume { medium, .. } => _ = used[1].insert(medium.0),
            Content::Group(_) => {}
        }
    }
    // A medium that fills a surface stays as it is.
    used[1].extend(
        scene
            .materials
            .iter()
            .flat_map(|it| [it.medium, it.outer_medium])
            .flatten()
            .chain(scene.camera_medium)
            .map(|medium| medium.0),
    );
    let (materials, of_materials) = cast.materials.realise(&used[0], &mut scene.materials);
    let (media, of_media) = cast.media.realise(&used[1], &mut scene.media);
    for object in
        scene.groups.iter_mut().flat_map(|group| &mut group.objects).chain(&mut scene.objects)
    {
        match &mut object.content {
            Content::Surface { material, .. } => material.0 = materials[&material.0],
            Content::Volume { medium, .. } => medium.0 = media[&medium.0],
            Content::Group(_) => {}
        }
    }
    if let (Some(atmosphere), Some(part)) = (&mut scene.atmosphere, cast.air) {
        atmosphere.medium.0 = media[&part];
    }
    [
        of_materials,
        of_media,
        cast.lights.into_iter().map(|sets| Role(sets.into_iter().collect())).collect(),
    ]
}

/// Gives the surfaces of each role a copy of the medium that fills them, with that role. A medium that also lies outside
/// something has to stay one.
fn part_fillings(scene: &mut Scene, [materials, media, _]: &mut [Vec<Role>; 3]) {
    let outer = scene.materials.iter().filter_map(|material| material.outer_medium);
    let whole: HashSet<_> =
        outer.chain(scene.camera_medium).chain(scene.atmosphere.map(|air| air.medium)).collect();
    let mut copies = HashMap::new();
    for (material, role) in scene.materials.iter_mut().zip(materials.iter()) {
        if let Some(medium) = material
            .medium
            .as_mut()
            .filter(|medium| !whole.contains(medium) && media[medium.0 as usize] != *role)
        {
            *medium = *copies.entry((*medium, role)).or_insert_with(|| {
                scene.media.push(scene.media[medium.0 as usize].clone());
                media.push(role.clone());
                MediumId(scene.media.len() as u32 - 1)
            });
        }
    }
}

/// Lists the different `roles` of the materials, the media and the lights of a `scene`.
fn number(scene: &mut Scene, roles: [Vec<Role>; 3]) -> Result<()> {
    let (art, mut known) = (&mut scene.art, HashMap::from([(Role::default(), 0)]));
    art.roles = vec![Role::default()];
    let mut number = |role| {
        *known.entry(role).or_insert_with_key(|role| {
            art.roles.push(role.clone());
            art.roles.len() as u32 - 1
        })
    };
    [art.of_materials, art.of_media, art.of_lights] =
        roles.map(|roles| roles.into_iter().map(&mut number).collect());
    match art.roles.len() {
        count if count > limits::ROLES => Err(Error::at(
            "scene",
            format!(
                "its objects and lights have {count} different combinations of controls, and the limit is {}",
                limits::ROLES
            ),
        )),
        _ => Ok(()),
    }
}
