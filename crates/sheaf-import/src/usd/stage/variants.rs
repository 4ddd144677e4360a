//! The variants that a shot selects.
//!
//! Invariant: a selection takes effect, or is reported. None leaves a prim empty in silence.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use openusd::sdf;
use sheaf_scene::{Diagnostics, Error, Result, suggestion};

use super::{Prim, Stage, attribute};
use crate::file::File;

/// For each prim's path, the variant of each set.
pub type Variants = BTreeMap<String, BTreeMap<String, String>>;

fn parts(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !part.is_empty()).collect()
}

/// A session layer for the stage `root` that makes these selections.
pub fn layer(root: &File, variants: &Variants) -> File {
    let is_name =
        |part: &&str| part.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    // In this order a prim comes before its descendants, and they before its next sibling.
    let sorted: BTreeMap<_, _> = variants.iter().map(|(path, sets)| (parts(path), sets)).collect();
    let mut text = String::from("#usda 1.0\n");
    let mut open: &[&str] = &[];
    for (path, sets) in sorted.iter().filter(|(path, _)| path.iter().all(is_name)) {
        let shared = open.iter().zip(path).take_while(|(a, b)| a == b).count();
        text.push_str(&"}\n".repeat(open.len() - shared));
        for (depth, name) in path.iter().enumerate().skip(shared) {
            let _ = writeln!(text, "over \"{name}\" (variants = {{");
            for (set, choice) in sets.iter().filter(|_| depth + 1 == path.len()) {
                let _ = writeln!(text, "string {set:?} = {choice:?}");
            }
            text.push_str("}) {\n");
        }
        open = path;
    }
    text.push_str(&"}\n".repeat(open.len()));
    let name = format!("the variants of {}", root.name()).replace(".usdz", "").into();
    File::Memory { name, bytes: text.as_bytes().into() }
}

/// Refuses a set or a variant that its prim lacks. A prim may be in another stage of the shot, so
/// its absence is only a warning.
pub fn check(stage: &Stage, variants: &Variants, diagnostics: &Diagnostics) -> Result<()> {
    for (path, sets) in variants {
        match find(stage, path) {
            Ok(prim) => sets.iter().try_for_each(|(set, choice)| check_one(&prim, set, choice))?,
            Err(cause) => {
                let message = format!("no variant of \"{path}\" is selected: {cause}");
                diagnostics.warn(&stage.shared.name, message);
            }
        }
    }
    Ok(())
}

/// The prim at `path`, or why its variants cannot be selected.
fn find(stage: &Stage, path: &str) -> Result<Prim, String> {
    parts(path).into_iter().try_fold(stage.root(), |prim, name| {
        if prim.prototype().is_some() {
            return Err(format!("it is inside the instance {}", prim.path()));
        }
        let children = stage.children(&prim);
        let child = children.iter().find(|child| child.name() == name);
        child.filter(|child| !child.is_only_selected()).cloned().ok_or_else(|| {
            let real = children.iter().filter(|child| !child.is_only_selected());
            let wanted = format!("{}/{name}", prim.path().trim_end_matches('/'));
            format!(
                "there is no such prim{}",
                suggestion(&wanted, real.map(|child| &**child.path()))
            )
        })
    })
}

fn check_one(prim: &Prim, set: &str, choice: &str) -> Result<()> {
    let names = |suffix: &str, key: &str| -> BTreeSet<String> {
        let lists = prim.specs().into_iter().filter_map(|(layer, path)| {
            let path = sdf::Path::from(format!("{path}{suffix}"));
            attribute::texts(prim.shared().field(&layer, &path, key)?)
        });
        lists.flatten().collect()
    };
    let require = |what: String, given: &str, known: BTreeSet<String>| {
        let nearest = suggestion(given, known.iter().map(String::as_str));
        let absent = || Error::at(prim.place(), format!("there is no {what}{nearest}"));
        known.contains(given).then_some(()).ok_or_else(absent)
    };
    require(format!("variant set \"{set}\""), set, names("", "variantSetChildren"))?;
    let choices = names(&format!("{{{set}=}}"), "variantChildren");
    require(format!("variant \"{choice}\" of \"{set}\""), choice, choices)
}

impl Prim {
    /// Whether only the layer of selections speaks of it.
    fn is_only_selected(&self) -> bool {
        let layers = &self.shared().layers;
        self.specs()
            .iter()
            .all(|(layer, _)| matches!(layers.file(layer), Some(File::Memory { .. })))
    }
}
