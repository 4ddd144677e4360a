//! Prims.
//!
//! Invariant: only what is authored is seen. The fallbacks of schemas are the callers' to give.

use std::cell::OnceCell;
use std::fmt::Display;
use std::rc::Rc;
use std::sync::Arc;

use openusd::tf::Token;
use openusd::{sdf, usd};
use sheaf_scene::Error;

use super::{Attribute, Numbers, Shared, attribute};

/// A composed prim. It is cheap to clone.
#[derive(Clone)]
pub struct Prim(Rc<Node>);

struct Node {
    shared: Rc<Shared>,
    handle: usd::Prim,
    path: Arc<str>,
    kind: Option<Token>,
    is_concrete: bool,
    /// In order.
    properties: Vec<Token>,
    prototype: OnceCell<Option<sdf::Path>>,
    children: OnceCell<Vec<Prim>>,
}

impl Prim {
    pub(super) fn new(shared: &Rc<Shared>, at: &sdf::Path, path: Arc<str>) -> Self {
        let handle = shared.stage.prim(at);
        let kind = shared.answer(at, handle.type_name());
        let is_concrete = shared.answer(at, handle.specifier()) == Some(sdf::Specifier::Def);
        let mut properties = shared.answer(at, handle.property_names());
        properties.sort_by(|a, b| a.as_str().cmp(b.as_str()));
        let (shared, prototype, children) = (shared.clone(), OnceCell::new(), OnceCell::new());
        let node =
            Node { shared, handle, path, kind, is_concrete, properties, prototype, children };
        Self(Rc::new(node))
    }

    pub(super) fn shared(&self) -> &Rc<Shared> {
        &self.0.shared
    }

    pub(super) fn children_or(&self, keep: impl FnOnce(Vec<usd::Prim>) -> Vec<Self>) -> &[Self] {
        self.0.children.get_or_init(|| keep(self.answer(self.0.handle.children())))
    }

    /// The layers that speak of it, strongest first, each with its path there.
    pub(super) fn specs(&self) -> Vec<(String, sdf::Path)> {
        self.answer(self.0.handle.prim_stack())
    }

    fn answer<T: Default>(&self, answer: Result<T, impl Display>) -> T {
        self.0.shared.answer(&self.0.path, answer)
    }

    /// Its path from the root.
    pub fn path(&self) -> &Arc<str> {
        &self.0.path
    }

    /// The last part of its path.
    pub fn name(&self) -> &str {
        self.0.path.rsplit('/').next().unwrap_or_default()
    }

    /// What messages call it.
    pub fn place(&self) -> String {
        self.0.shared.place(&self.0.path)
    }

    /// A fault in it.
    pub fn error(&self, cause: impl Display) -> Error {
        Error::at(self.place(), cause)
    }

    /// The name of its type, which may be empty.
    pub fn kind(&self) -> &str {
        self.0.kind.as_ref().map_or("", Token::as_str)
    }

    /// Whether it is a `def`, and not an `over` or a `class`.
    pub fn is_concrete(&self) -> bool {
        self.0.is_concrete
    }

    /// The path of its prototype, if it is an instance.
    pub fn prototype(&self) -> Option<&str> {
        let prototype = self.0.prototype.get_or_init(|| self.answer(self.0.handle.prototype()));
        prototype.as_ref().map(sdf::Path::as_str)
    }

    /// Whether any of these API schemas is applied to it.
    pub fn has_api(&self, names: &[&str]) -> bool {
        self.answer(self.0.handle.api_schemas()).iter().any(|api| names.contains(&api.as_str()))
    }

    /// The names of its properties that start with `prefix`, in order.
    pub fn names<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        let first = self.0.properties.partition_point(|name| name.as_str() < prefix);
        let names = self.0.properties[first..].iter().map(Token::as_str);
        names.take_while(move |name| name.starts_with(prefix))
    }

    /// Whether it has this property.
    pub fn has(&self, name: &str) -> bool {
        self.names(name).next() == Some(name)
    }

    /// The attribute of this name.
    pub fn attribute(&self, name: &str) -> Option<Attribute> {
        self.has(name).then(|| Attribute::new(&self.0.shared, self.0.handle.attribute(name)))
    }

    /// The targets of the relationship `name`.
    pub fn targets(&self, name: &str) -> Vec<String> {
        let targets =
            self.has(name).then(|| self.answer(self.0.handle.relationship(name).targets()));
        targets.iter().flatten().map(ToString::to_string).collect()
    }

    /// A string or token among the metadata of the property `name`.
    pub fn metadata(&self, name: &str, key: &str) -> Option<String> {
        attribute::texts(self.answer(self.0.handle.attribute(name).get_metadata(key))?)?.pop()
    }

    /// Whether it is a whole asset.
    pub fn is_component(&self) -> bool {
        self.answer(self.0.handle.kind()).is_some_and(|kind| kind.as_str() == "component")
    }

    /// The instances that its `inactiveIds` metadata removes.
    pub fn inactive_ids(&self) -> Vec<i64> {
        self.specs().iter().rev().fold(Vec::new(), |weaker, (layer, path)| {
            match self.0.shared.field(layer, path, "inactiveIds") {
                Some(sdf::Value::Int64ListOp(edits)) => edits.compose_over(&weaker),
                Some(list) => [weaker, attribute::integers(&list).unwrap_or_default()].concat(),
                None => weaker,
            }
        })
    }

    /// The documentation of the layer that first defines it, and the metres in that layer's unit.
    pub fn origin(&self) -> Option<(String, Option<f64>)> {
        let (layer, _) = self.specs().pop()?;
        let field = |key| self.0.shared.field(&layer, &sdf::Path::abs_root(), key);
        let metres = field("metersPerUnit").and_then(|unit| Numbers::of(&unit)?.values.pop());
        Some((attribute::texts(field("documentation")?)?.pop()?, metres))
    }

    /// Its collection of this name.
    pub fn collection(&self, name: &str) -> Option<Collection> {
        let collection = usd::Collection::new(self.0.handle.path(), name);
        let members = collection.compute_membership_query(&self.0.shared.stage);
        let members = self.answer(members.map(Some))?;
        let mut named: Vec<_> = members.rule_map().keys().map(ToString::to_string).collect();
        named.sort();
        Some(Collection { members, named })
    }

    /// The first number of the attribute `name`.
    pub fn number(&self, name: &str, time: f64) -> Option<f64> {
        self.array(name, time).map(|[number]| number)
    }

    /// The first numbers of the attribute `name`.
    pub fn array<const N: usize>(&self, name: &str, time: f64) -> Option<[f64; N]> {
        self.attribute(name)?.array(time)
    }

    /// Whether the attribute `name` is true.
    pub fn flag(&self, name: &str, time: f64) -> Option<bool> {
        self.number(name, time).map(|number| number != 0.0)
    }

    /// The numbers of the attribute `name`; none if it has no value.
    pub fn numbers(&self, name: &str, time: f64) -> Numbers {
        self.attribute(name).and_then(|attribute| attribute.numbers(time)).unwrap_or_default()
    }

    /// The whole numbers of the attribute `name`; none if it has no value.
    pub fn integers(&self, name: &str, time: f64) -> Vec<i64> {
        self.attribute(name).and_then(|attribute| attribute.integers(time)).unwrap_or_default()
    }

    /// The strings or tokens of the attribute `name`.
    pub fn texts(&self, name: &str, time: f64) -> Option<Vec<String>> {
        self.attribute(name)?.texts(time)
    }

    /// The string or token of the attribute `name`.
    pub fn text(&self, name: &str, time: f64) -> Option<String> {
        self.texts(name, time)?.pop()
    }
}

/// A set of prims.
pub struct Collection {
    members: usd::MembershipQuery,
    /// The paths that it includes or excludes by name, in order.
    named: Vec<String>,
}

impl Collection {
    /// Whether the prim at `path` is in it.
    pub fn contains(&self, path: &str) -> bool {
        self.members.is_path_included(&path.into())
    }

    /// The paths that it includes or excludes by name, each after its ancestors.
    pub fn named(&self) -> impl Iterator<Item = &str> {
        self.named.iter().map(String::as_str)
    }

    /// Whether it tells some descendants of the prim at `path` from others.
    pub fn reaches_into(&self, path: &str) -> bool {
        let inside = format!("{path}/");
        let first = self.named.partition_point(|named| *named < inside);
        self.named.get(first).is_some_and(|named| named.starts_with(&inside))
    }
}
