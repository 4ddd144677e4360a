//! The objects of a scene as a tree of paths, in which a part of one instance can be changed.
//!
//! Invariant: a placed group is never changed. It is copied, once for each distinct change, and
//! after the groups that it holds.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use sheaf_scene::{
    Content, Group, GroupId, MaterialId, MediumId, Object, Result, Scene, Visibility,
};

use super::pattern::{Pattern, Progress, parts};

/// How the names of what USD's native instances share begin.
const NATIVE_PROTOTYPE: &str = "__Prototype_";
/// The most paths that are searched for one like a pattern.
const CANDIDATES: usize = 20_000;

/// What an override does to the objects that it matches.
pub trait Change {
    /// Changes one that the pattern matches itself.
    fn visibility(&self, visibility: Visibility) -> Visibility {
        visibility
    }

    /// Changes the shape of a surface that it matches, or that lies within what it matches.
    fn shape(&mut self, _: &mut Scene, surface: Content) -> Content {
        surface
    }

    /// Changes a surface that it matches, or that lies within what it matches.
    fn surface(&mut self, _: &mut Scene, _: &mut MaterialId, _is_removed: &mut bool) -> Result<()> {
        Ok(())
    }

    /// The same for a volume.
    fn volume(&mut self, _: &Scene, _: &mut MediumId, _is_removed: &mut bool) {}
}

/// What is known of a group, or of the world, besides its objects.
#[derive(Clone, Default)]
struct Facts {
    /// How many parts of its members' names an instance's own name replaces.
    prefix: usize,
    /// Whether a member's own name stands for it in every instance. If not, it means nothing.
    is_shared: bool,
    /// The indices of the surfaces that are not enabled.
    removed: HashSet<usize>,
}

/// The new state of the object at an index.
type Edit = (usize, Content, Visibility, bool);

pub struct Tree {
    world: Facts,
    groups: Vec<Facts>,
}

impl Tree {
    /// `is_named` says which names are those of the shot's own groups.
    pub fn new(scene: &Scene, is_named: impl Fn(&str) -> bool) -> Self {
        let commons: Vec<_> = scene.groups.iter().map(common_path).collect();
        let mut instances = vec![Vec::new(); commons.len()];
        for object in scene.groups.iter().flat_map(|group| &group.objects).chain(&scene.objects) {
            if let Content::Group(GroupId(id)) = object.content {
                instances[id as usize].push(&*object.name);
            }
        }
        let facts = |((group, common), instances): ((&Group, Vec<&str>), Vec<&str>)| {
            let root = common.first().copied().unwrap_or_default();
            // A PointInstancer within a native instance has its prototypes under the same root.
            let is_native = root.starts_with(NATIVE_PROTOTYPE)
                && instances.iter().any(|name| parts(name).all(|part| part != root));
            let first = group.objects.first().map_or("", |object| &object.name);
            let prefix = match is_native || (is_named(root) && !first.starts_with('/')) {
                true => 1,
                false => borrowed(&common, &instances)
                    .unwrap_or(common.len().min(parts(first).count().saturating_sub(1))),
            };
            Facts { prefix, is_shared: !is_native, removed: HashSet::new() }
        };
        let groups = scene.groups.iter().zip(commons).zip(instances).map(facts).collect();
        Self { world: Facts { is_shared: true, ..Facts::default() }, groups }
    }

    /// Makes `change` wherever `pattern` matches, and says whether it does anywhere.
    pub fn apply(
        &mut self,
        scene: &mut Scene,
        pattern: &Pattern,
        change: &mut dyn Change,
    ) -> Result<bool> {
        let (visited, copies) = (HashMap::new(), HashMap::new());
        let mut walk = Walk { tree: self, scene, pattern, change, visited, copies, matches: false };
        let edits = walk.edits(None, &Scope::default())?;
        let matches = walk.matches;
        commit(&edits, &mut scene.objects, &mut self.world);
        Ok(matches)
    }

    /// Tells the members of each group how many parts of their names an instance's own name replaces.
    pub fn note_borrowing(&self, scene: &mut Scene) {
        for (group, facts) in scene.groups.iter_mut().zip(&self.groups) {
            group
                .objects
                .iter_mut()
                .for_each(|object| object.borrowed_parts = facts.prefix.min(u8::MAX.into()) as u8);
        }
    }

    /// Takes out the surfaces that are not enabled, and the instances that they leave empty.
    pub fn remove(self, scene: &mut Scene) {
        let mut emptied = Vec::new();
        let groups = scene.groups.iter_mut().map(|group| &mut group.objects).zip(self.groups);
        for (objects, facts) in groups.chain([(&mut scene.objects, self.world)]) {
            let (count, mut indices) = (objects.len(), 0..);
            objects.retain(|object| match (indices.next(), object.content) {
                (_, Content::Group(GroupId(id))) => emptied.get(id as usize) != Some(&true),
                (index, _) => !index.is_some_and(|index| facts.removed.contains(&index)),
            });
            emptied.push(count > 0 && objects.is_empty());
        }
    }

    /// Paths of objects, shallowest first, cut to `depth` parts.
    pub fn paths(&self, scene: &Scene, depth: usize) -> BTreeSet<String> {
        let cut = |path: &str| {
            let root = if path.starts_with('/') { "/" } else { "" };
            format!("{root}{}", parts(path).take(depth).collect::<Vec<_>>().join("/"))
        };
        let (mut paths, mut seen) = (BTreeSet::new(), HashSet::new());
        let mut pending = VecDeque::from([(String::new(), &scene.objects, &self.world)]);
        let mut budget = CANDIDATES;
        while let Some((parent, objects, facts)) = pending.pop_front() {
            for object in objects.iter().take(budget.div_ceil(2)) {
                let own = parts(&object.name).skip(facts.prefix);
                let path = match parent.as_str() {
                    "" => object.name.to_string(),
                    parent => [parent].into_iter().chain(own).collect::<Vec<_>>().join("/"),
                };
                paths.extend(facts.is_shared.then(|| cut(&object.name)));
                paths.insert(cut(&path));
                budget -= 1;
                if let Content::Group(id) = object.content
                    && (seen.insert(id) || parts(&path).count() < depth)
                {
                    pending.push_back((path, &scene[id].objects, &self.groups[id.0 as usize]));
                }
            }
        }
        paths
    }
}

/// The parts with which the names of all members of `group` start.
fn common_path(group: &Group) -> Vec<&str> {
    let mut names = group.objects.iter().map(|object| parts(&object.name));
    let mut common: Vec<_> = names.next().into_iter().flatten().collect();
    for name in names {
        common.truncate(common.iter().zip(name).take_while(|(a, b)| *a == b).count());
    }
    common
}

/// The most parts of `common` that end the name of one of `instances`, if any do.
fn borrowed(common: &[&str], instances: &[&str]) -> Option<usize> {
    (1..=common.len()).rfind(|&length| {
        instances.iter().any(|name| {
            let mut ending = name.rsplit('/');
            common[..length].iter().rev().all(|&part| ending.next() == Some(part))
        })
    })
}

fn commit(edits: &[Edit], objects: &mut [Object], facts: &mut Facts) {
    for &(index, content, visibility, is_removed) in edits {
        (objects[index].content, objects[index].visibility) = (content, visibility);
        if is_removed {
            facts.removed.insert(index);
        } else {
            facts.removed.remove(&index);
        }
    }
}

/// All about an instance that decides what becomes of its members.
#[derive(Default, PartialEq, Eq, Hash)]
struct Scope {
    /// How far its path gets in the pattern.
    progress: Progress,
    /// Whether it matches, or lies within what does.
    is_within: bool,
    /// The progress and the prefix of the nearest native instance around it.
    /// Shared names in there, such as a PointInstancer's prototypes, belong to it.
    owner: Option<(Progress, usize)>,
}

/// One change, on its way through the tree.
struct Walk<'a> {
    tree: &'a mut Tree,
    scene: &'a mut Scene,
    pattern: &'a Pattern,
    change: &'a mut dyn Change,
    /// What each group becomes in each scope.
    visited: HashMap<(GroupId, Scope), GroupId>,
    copies: HashMap<(GroupId, Vec<Edit>), GroupId>,
    matches: bool,
}

impl Walk<'_> {
    /// The members of `group`, or the world's objects, and the facts about them.
    fn list(&self, group: Option<GroupId>) -> (&[Object], &Facts) {
        group.map_or((&self.scene.objects, &self.tree.world), |id| {
            (&self.scene[id].objects, &self.tree.groups[id.0 as usize])
        })
    }

    fn edits(&mut self, group: Option<GroupId>, scope: &Scope) -> Result<Vec<Edit>> {
        let mut edits = Vec::new();
        for index in 0..self.list(group).0.len() {
            let (objects, facts) = self.list(group);
            let Object { content, visibility, ref name, .. } = objects[index];
            let before = (index, content, visibility, facts.removed.contains(&index));
            let (mut after, progress) = (before, self.progress(name, facts, scope));
            let is_within = scope.is_within || progress.is_none();
            let owner = match facts.is_shared {
                true => scope.owner.clone(),
                false => Some((scope.progress.clone(), facts.prefix)),
            };
            if progress.is_none() {
                (self.matches, after.2) = (true, self.change.visibility(visibility));
            }
            match &mut after.1 {
                Content::Group(id) => {
                    let progress = progress.unwrap_or_default();
                    *id = self.group(*id, Scope { progress, is_within, owner })?;
                }
                Content::Surface { material, .. } if is_within => {
                    self.change.surface(self.scene, material, &mut after.3)?;
                    after.1 = self.change.shape(self.scene, after.1);
                }
                Content::Volume { medium, .. } if is_within => {
                    self.change.volume(self.scene, medium, &mut after.3)
                }
                Content::Surface { .. } | Content::Volume { .. } => {}
            }
            edits.extend((after != before).then_some(after));
        }
        Ok(edits)
    }

    /// How far the member `name` gets in the pattern; `None` if it matches.
    fn progress(&self, name: &str, facts: &Facts, scope: &Scope) -> Option<Progress> {
        let below = |from: &Progress, prefix| match from.is_lost() {
            true => Some(Progress::default()),
            false => self.pattern.descend(from.clone(), parts(name).skip(prefix)),
        };
        let own = match &scope.owner {
            _ if !facts.is_shared => Progress::default(),
            Some((from, prefix)) => below(from, *prefix)?,
            None => self.pattern.start(name)?,
        };
        Some(self.pattern.either(below(&scope.progress, facts.prefix)?, &own))
    }

    fn group(&mut self, id: GroupId, scope: Scope) -> Result<GroupId> {
        let key = (id, scope);
        if let Some(&known) = self.visited.get(&key) {
            return Ok(known);
        }
        let edits = self.edits(Some(id), &key.1)?;
        let result = *self.copies.entry((id, edits)).or_insert_with_key(|(_, edits)| {
            if edits.is_empty() {
                return id;
            }
            let (mut copy, mut facts) =
                (self.scene[id].clone(), self.tree.groups[id.0 as usize].clone());
            commit(edits, &mut copy.objects, &mut facts);
            self.tree.groups.push(facts);
            self.scene.add_group(copy)
        });
        self.visited.insert(key, result);
        Ok(result)
    }
}
