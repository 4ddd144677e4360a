//! A composed stage. This folder holds every use of the `openusd` crate.
//!
//! Invariant: a query never fails. One that meets a fault answers "nothing", and the stage keeps
//! the fault for [`Stage::report`], which the reader calls before it trusts what it has read.

mod attribute;
mod binary;
mod layers;
mod prim;
mod text;
mod variants;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind, set_hook, take_hook};
use std::rc::Rc;
use std::sync::{Arc, Once};

use openusd::{pcp, sdf, usd};
use sheaf_scene::{Diagnostics, Error, Result};

pub use self::attribute::{Attribute, Numbers};
pub use self::layers::{DOCUMENT, DOCUMENT_MATERIAL};
use self::layers::{Layers, Resolver};
pub use self::prim::{Collection, Prim};
pub use self::variants::Variants;
use crate::Context;
use crate::file::File;

/// A stage, and the prims of it that have been looked at.
pub struct Stage {
    shared: Rc<Shared>,
    prims: RefCell<HashMap<Arc<str>, Prim>>,
}

/// What a stage shares with its prims.
struct Shared {
    name: String,
    stage: usd::Stage,
    layers: Rc<Layers>,
    fault: RefCell<Option<Error>>,
    notes: Diagnostics,
    changes: Cell<u64>,
}

/// Runs `read`, and turns a panic, which a corrupt layer can cause in the crate, into an error.
pub fn guarded<T>(name: impl Display, read: impl FnOnce() -> Result<T>) -> Result<T> {
    static QUIETEN: Once = Once::new();
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    QUIETEN.call_once(|| {
        let usual = take_hook();
        set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                usual(panic);
            }
        }));
    });
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(was_guarded);
    outcome.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let cause = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        Err(Error::at(name, format!("it, or a layer that it uses, is corrupt ({cause})")))
    })
}

impl Stage {
    /// Opens the layer or package `file`, with all payloads and these `variants`.
    pub fn open(file: &File, variants: &Variants, context: &Context) -> Result<Self> {
        let layers = Rc::new(Layers::new(context));
        let root = layers.add(file.clone())?;
        let mut builder = usd::Stage::builder().resolver(Resolver(layers.clone()));
        if !variants.is_empty() {
            builder = builder.session_layer(layers.add(variants::layer(file, variants))?);
        }
        let stage = builder.open(&root).map_err(|cause| layers.explain(&root, &cause))?;
        let (fault, notes, changes) = Default::default();
        let shared = Rc::new(Shared { name: file.name(), stage, layers, fault, notes, changes });
        let stage = Self { shared, prims: RefCell::default() };
        variants::check(&stage, variants, context.diagnostics)?;
        Ok(stage)
    }

    /// The parent of the prims at the top.
    pub fn root(&self) -> Prim {
        self.keep(&sdf::Path::abs_root())
    }

    /// The prim at `path`, if there is one and it is active.
    pub fn prim(&self, path: &str) -> Option<Prim> {
        let known = self.prims.borrow().get(path).cloned();
        known.or_else(|| {
            let path =
                sdf::Path::new(path).ok().filter(|at| at.is_abs() && !at.is_property_path())?;
            self.active(&path)
        })
    }

    /// The active children of `prim`. Those of an instance are seen through it.
    pub fn children<'a>(&self, prim: &'a Prim) -> &'a [Prim] {
        prim.children_or(|children| {
            children.iter().filter_map(|at| self.active(at.path())).collect()
        })
    }

    /// The prims from the top down to `prim`, itself included.
    pub fn lineage(&self, prim: &Prim) -> Vec<Prim> {
        let path = prim.path();
        let ends = path.match_indices('/').skip(1).map(|(end, _)| end).chain([path.len()]);
        ends.filter_map(|end| self.prim(&path[..end])).collect()
    }

    fn active(&self, path: &sdf::Path) -> Option<Prim> {
        let is_active = self.shared.answer(path, self.shared.stage.prim(path).is_active());
        is_active.then(|| self.keep(path))
    }

    fn keep(&self, path: &sdf::Path) -> Prim {
        let mut prims = self.prims.borrow_mut();
        let entry = prims.entry(path.as_str().into());
        entry.or_insert_with_key(|name| Prim::new(&self.shared, path, name.clone())).clone()
    }

    fn metadata(&self, key: &str) -> Option<sdf::Value> {
        self.shared.answer("/", self.shared.stage.stage_metadata(key))
    }

    /// A number among the stage's metadata.
    pub fn number(&self, key: &str) -> Option<f64> {
        Numbers::of(&self.metadata(key)?)?.values.first().copied()
    }

    /// A string or token among the stage's metadata.
    pub fn text(&self, key: &str) -> Option<String> {
        attribute::texts(self.metadata(key)?)?.pop()
    }

    /// Time codes in a second.
    pub fn rate(&self) -> f64 {
        self.shared.stage.time_codes_per_second()
    }

    /// How many reads have depended on the time. What leaves it as it was holds for every frame.
    pub fn changes(&self) -> u64 {
        self.shared.changes.get()
    }

    /// Counts a dependence on time that no time samples show, such as a velocity.
    pub fn note_change(&self) {
        self.shared.note_change();
    }

    /// Tells `context` of the layers, found and missing, and fails if anything read was at fault.
    pub fn report(&self, context: &mut Context) -> Result<()> {
        use pcp::Error as Fault;
        let Shared { name, stage, layers, fault, notes, .. } = &*self.shared;
        layers.report(context)?;
        for note in notes.take() {
            context.diagnostics.warn(note.place, note.message);
        }
        for error in stage.composition_errors() {
            match &error {
                Fault::MalformedLayer { asset_path, reason, .. }
                | Fault::MalformedSublayer { asset_path, reason, .. } => {
                    return Err(layers.explain(asset_path, reason));
                }
                // Blender writes one for each curve that has a bevel.
                Fault::ArcCycle(_)
                    if self
                        .text("documentation")
                        .is_some_and(|about| about.starts_with(super::blender::SIGNATURE)) =>
                {
                    context.diagnostics.warn(name, format!("{error}; it is ignored"))
                }
                Fault::ArcCycle(_)
                | Fault::SublayerCycle { .. }
                | Fault::UnresolvedLayer { .. }
                | Fault::UnresolvedSublayer { .. } => return Err(Error::at(name, error)),
                _ => context.diagnostics.warn(name, format!("{error}; it is ignored")),
            }
        }
        fault.borrow().clone().map_or(Ok(()), Err)
    }
}

impl Shared {
    /// The crate's answer about the object at `path`, or nothing if it has failed.
    fn answer<T: Default>(&self, path: impl Display, answer: Result<T, impl Display>) -> T {
        answer.unwrap_or_else(|cause| {
            self.refuse(path, format_args!("{cause:#}"));
            T::default()
        })
    }

    fn refuse(&self, path: impl Display, cause: impl Display) {
        self.fault.borrow_mut().get_or_insert_with(|| Error::at(self.place(path), cause));
    }

    fn place(&self, path: impl Display) -> String {
        format!("{}:{path}", self.name)
    }

    fn note_change(&self) {
        self.changes.set(self.changes.get() + 1);
    }

    /// What one layer alone says of the object at `path`.
    fn field(&self, layer: &str, path: &sdf::Path, key: &str) -> Option<sdf::Value> {
        let layer = self.stage.layer(layer)?;
        self.answer(path, layer.data().try_field(path, key)).map(|value| value.into_owned())
    }

    fn has_field(&self, layer: &str, path: &sdf::Path, key: &str) -> bool {
        self.stage.layer(layer).is_some_and(|layer| layer.data().has_field(path, key))
    }
}
