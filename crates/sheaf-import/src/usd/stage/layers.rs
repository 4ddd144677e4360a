//! Finding and opening layers for the crate, by the same rules as any other file.
//!
//! Invariant: a layer has one identifier, however its path is written. Every search is recorded,
//! and repeated on the context of each frame, which so learns of all files, found or missing.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fmt::{Display, Write};
use std::io::{self, Cursor};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use openusd::ar::{self, ResolvedPath};
use sheaf_scene::{Diagnostics, Error, Result, limits};

use super::{binary, text};
use crate::file::{File, Package, Search};
use crate::source::format_of;
use crate::{Context, materialx};

/// On a material that stands for one in a MaterialX document: the document.
pub const DOCUMENT: &str = "sheaf:document";
/// On the same: its name there.
pub const DOCUMENT_MATERIAL: &str = "sheaf:material";

/// Starts the identifier of a layer that is not there.
const MISSING: &str = "missing:";

/// The layers of one stage.
pub struct Layers {
    search: RefCell<Search>,
    /// By identifier.
    files: RefCell<HashMap<String, File>>,
    /// The identifier found for each layer's identifier and a path that it writes.
    searches: RefCell<BTreeMap<(String, String), String>>,
    fault: RefCell<Option<Error>>,
    /// The layer that was opened last, which the crate opens again.
    latest: RefCell<Option<(String, Arc<[u8]>)>>,
}

impl Layers {
    pub fn new(context: &Context) -> Self {
        let mut search = Search::default();
        search.remap = context.search.remap.clone();
        let (files, searches, fault, latest) = Default::default();
        Self { search: search.into(), files, searches, fault, latest }
    }

    /// The identifier of the layer `file`, or of the root layer of the package `file`.
    pub fn add(&self, mut file: File) -> Result<String> {
        if file.format() == "usdz" {
            let package = Package::open(&file)?;
            file = File::Packed { entry: package.first_entry().to_owned(), package };
        }
        if self.files.borrow().len() > limits::INCLUDES {
            let cause = format!("it is past the limit of {} layers", limits::INCLUDES);
            return Err(Error::at(file.name(), cause));
        }
        let identifier = file.key();
        self.files.borrow_mut().entry(identifier.clone()).or_insert(file);
        Ok(identifier)
    }

    /// The layer with this identifier.
    pub fn file(&self, identifier: &str) -> Option<File> {
        self.files.borrow().get(identifier).cloned()
    }

    /// Why a layer could not be read. The crate has given `cause`, which names no line.
    pub fn explain(&self, identifier: &str, cause: &dyn Display) -> Error {
        if let Some(fault) = &*self.fault.borrow() {
            return fault.clone();
        }
        let searches = self.searches.borrow();
        let written = searches.iter().find(|((_, written), _)| written == identifier);
        let Some(file) = self.file(written.map_or(identifier, |(_, found)| found)) else {
            return Error::at(identifier, "it is not a USD or MaterialX layer");
        };
        let bytes = self.contents(&file).ok().filter(|bytes| !bytes.starts_with(binary::MAGIC));
        let located = bytes.and_then(|bytes| text::syntax_error(&file, &bytes));
        located.unwrap_or_else(|| Error::at(file.name(), format_args!("{cause:#}")))
    }

    /// Repeats each search on `context`.
    pub fn report(&self, context: &mut Context) -> Result<()> {
        self.latest.take();
        let mut is_whole = true;
        for (layer, written) in self.searches.borrow().keys() {
            let Some(beside) = self.file(layer) else { continue };
            is_whole &= context.find(&beside, written, beside.name()).is_some();
        }
        match self.fault.borrow().clone() {
            Some(fault) => Err(fault),
            None if is_whole => Ok(()),
            None => Err(Error::new("a stage cannot be composed without all its layers")),
        }
    }

    fn find(&self, layer: &str, written: &str) -> Option<String> {
        let found = self.search.borrow_mut().file(&self.file(layer)?, written).ok()?;
        self.noting(self.add(found.file))
    }

    fn noting<T>(&self, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|error| self.fault.borrow_mut().get_or_insert(error).clone()).ok()
    }

    fn contents(&self, file: &File) -> Result<Arc<[u8]>> {
        if file.format() == "mtlx" {
            return self.stand_in(file).map(|text| text.into_bytes().into());
        }
        let bytes = file.bytes()?;
        if !bytes.starts_with(binary::MAGIC) {
            return text::prepare(file, &bytes).map(Arc::from);
        }
        let corrupt = || Error::at(file.name(), "it is cut short or corrupt");
        binary::is_plausible(&bytes).then_some(bytes).ok_or_else(corrupt)
    }

    /// A layer with the materials of a MaterialX document where UsdMtlx puts them. Each holds only
    /// what leads back to the document.
    fn stand_in(&self, document: &File) -> Result<String> {
        // The document is read again, with its diagnostics, if one of its materials is used.
        let unheard = Diagnostics::default();
        let mut context = Context::new(&unheard);
        context.search.remap = self.search.borrow().remap.clone();
        let materials = materialx::read(document, &mut context);
        let path = document.name();
        let own = path.trim_end_matches(']').rsplit(['/', '\\', '[']).next().unwrap_or_default();
        let mut text = String::from("#usda 1.0\n(defaultPrim = \"MaterialX\")\n");
        text.push_str("def \"MaterialX\" {\ndef \"Materials\" {\n");
        for (name, ..) in context.finish(materials)? {
            let prim = name.replace(|letter: char| !letter.is_alphanumeric(), "_");
            let _ = writeln!(text, "def Material {prim:?} {{\nasset {DOCUMENT} = @./{own}@");
            let _ = writeln!(text, "string {DOCUMENT_MATERIAL} = {name:?}\n}}");
        }
        Ok(text + "}\n}\n")
    }
}

/// The crate's view of [`Layers`].
pub struct Resolver(pub Rc<Layers>);

/// Ends every resolved path, so that the crate tells text from binary by the contents alone.
const ENDING: &str = ".usd";

fn identifier_of(resolved: &ResolvedPath) -> String {
    let path = resolved.to_string();
    path.strip_suffix(ENDING).unwrap_or(&path).to_owned()
}

impl ar::Resolver for Resolver {
    fn create_identifier(&self, written: &str, anchor: Option<&ResolvedPath>) -> String {
        let format = format_of(Path::new(written.trim_end_matches(']')));
        // The crate asks about textures too. Those are looked for only if they are used.
        let is_layer = matches!(format.as_str(), "usd" | "usda" | "usdc" | "usdz" | "mtlx");
        let is_identifier = written.starts_with(MISSING) || self.0.file(written).is_some();
        let Some(anchor) = anchor.filter(|_| is_layer && !is_identifier) else {
            return written.to_owned();
        };
        // Value clips are anchored to a layer's identifier, and all else to its resolved path.
        let layer = Some(identifier_of(anchor)).filter(|layer| self.0.file(layer).is_some());
        let key = (layer.unwrap_or_else(|| anchor.to_string()), written.to_owned());
        let mut searches = self.0.searches.borrow_mut();
        let found = searches.entry(key).or_insert_with_key(|(layer, written)| {
            self.0.find(layer, written).unwrap_or_else(|| format!("{MISSING}{written}"))
        });
        found.clone()
    }

    fn resolve(&self, identifier: &str) -> Option<ResolvedPath> {
        self.0.file(identifier).map(|_| ResolvedPath::new(format!("{identifier}{ENDING}")))
    }

    fn resolve_for_new_asset(&self, _identifier: &str) -> Option<ResolvedPath> {
        None
    }

    fn open_asset(&self, resolved: &ResolvedPath) -> io::Result<Box<dyn ar::Asset>> {
        let identifier = identifier_of(resolved);
        let file = self.0.file(&identifier).ok_or(io::ErrorKind::NotFound)?;
        let known = self.0.latest.take().filter(|(latest, _)| *latest == identifier);
        let bytes = known.map(|(_, bytes)| bytes).or_else(|| self.0.noting(self.0.contents(&file)));
        let bytes = bytes.ok_or(io::ErrorKind::InvalidData)?;
        self.0.latest.replace(Some((identifier, bytes.clone())));
        Ok(Box::new(Cursor::new(bytes.to_vec())))
    }
}
