//! Material bindings, resolved as `UsdShadeMaterialBindingAPI` defines it.
//!
//! Invariant: any binding of an earlier purpose beats all of a later one. Within a purpose the
//! nearest wins, unless one further up is stronger than its descendants; on one prim, a collection
//! beats the direct binding.

use std::rc::Rc;
use std::sync::Arc;

use super::Reader;
use super::stage::{Collection, Prim};

const BINDING: &str = "material:binding";

/// The bindings on a prim and its ancestors, nearest first.
#[derive(Clone, Default)]
pub struct Bindings(Option<Rc<Level>>);

/// Those on one prim, in the order in which they are tried.
struct Level {
    bindings: Vec<Binding>,
    above: Bindings,
}

struct Binding {
    /// Its place among the purposes that are rendered.
    purpose: usize,
    collection: Option<Collection>,
    choice: Choice,
}

/// A material's path, and whether it is stronger than descendants.
pub type Choice = (Arc<str>, bool);

impl Bindings {
    fn levels(&self) -> impl Iterator<Item = &Level> {
        std::iter::successors(self.0.as_deref(), |level| level.above.0.as_deref())
    }

    /// What each of so many `purposes` binds to the prim at `path`.
    pub fn choices(&self, path: &str, purposes: usize) -> Vec<Option<Choice>> {
        let choice = |purpose| {
            let applies = |binding: &&Binding| {
                let is_member = || binding.collection.as_ref().is_none_or(|set| set.contains(path));
                binding.purpose == purpose && is_member()
            };
            let found = self.levels().filter_map(|level| level.bindings.iter().find(applies));
            let choices = found.map(|binding| &binding.choice);
            choices.reduce(|nearer, further| if further.1 { further } else { nearer }).cloned()
        };
        (0..purposes).map(choice).collect()
    }

    /// Whether a collection tells some descendants of the prim at `path` from others.
    pub fn reach_into(&self, path: &str) -> bool {
        let bindings = self.levels().flat_map(|level| &level.bindings);
        bindings.flat_map(|binding| &binding.collection).any(|set| set.reaches_into(path))
    }
}

impl Reader<'_, '_> {
    /// The bindings of `prim`, under those `above` it.
    pub(super) fn bind(&self, above: &Bindings, prim: &Prim) -> Bindings {
        let mut bindings: Vec<_> =
            prim.names(BINDING).filter_map(|name| self.binding(prim, name)).collect();
        if bindings.is_empty() {
            return above.clone();
        }
        bindings.sort_by_key(|binding| binding.collection.is_none());
        Bindings(Some(Rc::new(Level { bindings, above: above.clone() })))
    }

    fn binding(&self, prim: &Prim, name: &str) -> Option<Binding> {
        let (purpose, is_collection) = match name.split(':').skip(2).collect::<Vec<_>>()[..] {
            [] => ("", false),
            ["collection", _] => ("", true),
            ["collection", purpose, _] => (purpose, true),
            [purpose] => (purpose, false),
            _ => return None,
        };
        let purpose = self.settings.binding_purposes.iter().position(|known| known == purpose)?;
        let targets = prim.targets(name);
        let material = targets.iter().find(|target| !target.contains('.'))?;
        let collection = match is_collection {
            true => Some(self.collection(prim, &targets)?),
            false => None,
        };
        let strength = prim.metadata(name, "bindMaterialAs");
        let is_strong = strength.as_deref() == Some("strongerThanDescendants");
        Some(Binding { purpose, collection, choice: (material.as_str().into(), is_strong) })
    }

    /// The collection among the `targets` of a binding on `prim`.
    fn collection(&self, prim: &Prim, targets: &[String]) -> Option<Collection> {
        let named = targets.iter().find_map(|target| target.split_once(".collection:"));
        let Some((owner, name)) = named.and_then(|(at, name)| Some((self.stage.prim(at)?, name)))
        else {
            self.warn(prim, "a material binding whose collection is not there is ignored");
            return None;
        };
        if owner.has(&format!("collection:{name}:membershipExpression")) {
            self.warn(&owner, "the membership expression of a collection is ignored");
        }
        owner.collection(name)
    }

    /// The path of the material that `bindings` give the prim at `path`.
    pub(super) fn bound(&self, bindings: &Bindings, path: &str) -> Option<Arc<str>> {
        let choices = bindings.choices(path, self.settings.binding_purposes.len());
        choices.into_iter().flatten().next().map(|(material, _)| material)
    }
}
