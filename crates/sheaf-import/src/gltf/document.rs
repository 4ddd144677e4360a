//! A parsed glTF file with its buffers, which is kept from frame to frame if there is room.
//!
//! Invariant: work that a small file could multiply is counted before it is done.

use std::cell::{Cell, OnceCell};
use std::fmt::Display;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use sheaf_scene::{Error, Result, limits};

use super::json::{Header, Root};
use super::tree::Tree;
use super::{container, extensions};
use crate::file::File;
use crate::source::read_bytes;
use crate::{Context, assets};

/// All of a file that is the same at every frame.
pub struct Document {
    /// The file, as messages name it.
    pub name: Arc<str>,
    pub root: Root,
    pub tree: Tree,
    /// Bytes of JSON and buffers.
    pub size: usize,
    /// A digest of the stamps of the file and of its buffers.
    pub key: String,
    /// Its buffers may stay in memory, so that meshes can be unpacked when they are needed.
    pub is_held: bool,
    file: File,
    buffers: Vec<Arc<[u8]>>,
    /// The images that it holds, once they are asked for.
    embedded: Vec<OnceCell<File>>,
    /// The numbers that this frame has asked for.
    spent: Cell<u64>,
}

impl Document {
    /// Reads `path`, or recalls it. On `None` a buffer is missing, and the context says which.
    pub fn open(path: &Path, context: &mut Context) -> Result<Option<Rc<Self>>> {
        let key = format!("{}#document", path.display());
        if let Some(document) = context.memory.recall::<Rc<Self>>(&key) {
            document.spent.set(0);
            context.spool.admits(document.size as u64);
            document.find_all(
                "buffers",
                document.root.buffers.iter().map(|it| &it.uri),
                context,
            )?;
            return Ok(Some(document));
        }
        let document = Self::read(path, context)?.map(Rc::new);
        if let Some(document) = document.as_ref().filter(|it| it.is_kept(context)) {
            context.memory.keep(key, document.clone());
        }
        Ok(document)
    }

    /// Whether later frames will use it.
    pub fn is_kept(&self, context: &Context) -> bool {
        self.is_held && context.memory.is_sequence()
    }

    fn read(path: &Path, context: &mut Context) -> Result<Option<Self>> {
        let name: Arc<str> = path.display().to_string().into();
        let (key, bytes) = (File::from(path).stamp(), read_bytes(path)?);
        let (json, binary) = container::split(&bytes).map_err(|cause| Error::at(&name, cause))?;
        let root = parse(json, &name, context)?;
        let mut document = Self {
            tree: Tree::new(&root.nodes).map_err(|cause| Error::at(&name, cause))?,
            size: json.len(),
            key,
            is_held: false,
            file: File::Disk(path.to_owned()),
            buffers: Vec::new(),
            embedded: vec![OnceCell::new(); root.images.len()],
            spent: Cell::new(0),
            name,
            root,
        };
        let uris = document.root.buffers.iter().map(|buffer| &buffer.uri);
        let Some(files) = document.find_all("buffers", uris, context)? else {
            document.find_all("images", document.root.images.iter().map(|it| &it.uri), context)?;
            return Ok(None);
        };
        for (index, file) in files.iter().enumerate() {
            document.key.extend(file.as_ref().map(File::stamp));
            let buffer = document.buffer(index, file.as_ref(), binary)?;
            document.size += buffer.len();
            document.buffers.push(buffer);
        }
        document.key = assets::digest(&document.key);
        document.is_held = context.spool.admits(document.size as u64);
        Ok(Some(document))
    }

    /// The file, if any, of each of the `uris` of `table`; `None` if one is missing.
    fn find_all<'a>(
        &self,
        table: &str,
        uris: impl Iterator<Item = &'a Option<String>>,
        context: &mut Context,
    ) -> Result<Option<Vec<Option<File>>>> {
        let mut files = Vec::new();
        for (index, uri) in uris.enumerate() {
            files.push(match uri.as_deref().filter(|uri| !container::is_data(uri)) {
                Some(uri) => {
                    container::find(uri, &self.file, &self.place(table, index), context)?.map(Some)
                }
                None => Some(None),
            });
        }
        Ok(files.into_iter().collect())
    }

    fn buffer(&self, index: usize, file: Option<&File>, chunk: Option<&[u8]>) -> Result<Arc<[u8]>> {
        let (buffer, place) = (&self.root.buffers[index], self.place("buffers", index));
        let bytes = match (file, &buffer.uri, chunk) {
            (Some(file), ..) => file.bytes()?,
            (_, Some(uri), _) => container::decode(uri, &place)?.into(),
            (.., Some(chunk)) if index == 0 => chunk.into(),
            _ => return Err(Error::at(place, "it has neither a URI nor a binary chunk")),
        };
        let (found, declared) = (bytes.len(), buffer.byte_length.0);
        if (found as u64) < declared {
            let name = file.map_or("it".into(), File::name);
            let cause = format!("{name} is cut short, to {found} of {declared} bytes");
            return Err(Error::at(place, cause));
        }
        self.spend(found / 4)?;
        Ok(bytes)
    }

    /// `file: table[index]`, for messages.
    pub fn place(&self, table: &str, index: usize) -> String {
        format!("{}: {table}[{index}]", self.name)
    }

    /// A fault in `table[index]`.
    pub fn error(&self, table: &str, index: usize, cause: impl Display) -> Error {
        Error::at(self.place(table, index), cause)
    }

    /// `items[index]`, where the file calls `items` `table`.
    pub fn get<'a, T>(&self, items: &'a [T], table: &str, index: usize) -> Result<&'a T> {
        let cause = || format!("the index is out of range: there are {}", items.len());
        items.get(index).ok_or_else(|| self.error(table, index, cause()))
    }

    /// Counts `numbers` against the limit.
    pub fn spend(&self, numbers: usize) -> Result<()> {
        self.spent.set(self.spent.get().saturating_add(numbers as u64));
        if self.spent.get() > limits::GLTF_NUMBERS {
            let cause =
                format!("it unpacks to more than the limit of {} numbers", limits::GLTF_NUMBERS);
            return Err(Error::at(&self.name, cause));
        }
        Ok(())
    }

    /// The buffer of a view, and the part of it that the view covers.
    pub fn view(&self, index: usize) -> Result<(&Arc<[u8]>, std::ops::Range<usize>)> {
        let view = self.get(&self.root.buffer_views, "bufferViews", index)?;
        let buffer = self.get(&self.buffers, "buffers", view.buffer.value())?;
        let start = view.byte_offset.unwrap_or_default().0;
        match start.checked_add(view.byte_length.0) {
            Some(end) if end <= buffer.len() as u64 => Ok((buffer, start as usize..end as usize)),
            _ => Err(self.error("bufferViews", index, "it runs past the end of its buffer")),
        }
    }

    /// The file of an image. On `None`, the context reports it as missing.
    pub fn image(&self, index: usize, context: &mut Context) -> Result<Option<File>> {
        let image = self.get(&self.root.images, "images", index)?;
        if let Some(file) = self.embedded[index].get() {
            return Ok(Some(file.clone()));
        }
        let place = self.place("images", index);
        let bytes: Arc<[u8]> = match (&image.uri, image.buffer_view) {
            (Some(uri), _) if container::is_data(uri) => container::decode(uri, &place)?.into(),
            (Some(uri), _) => return container::find(uri, &self.file, &place, context),
            (None, Some(view)) => {
                let (buffer, range) = self.view(view.value())?;
                self.spend(range.len() / 4)?;
                buffer[range].into()
            }
            (None, None) => return Err(Error::at(place, "it has neither a URI nor a buffer view")),
        };
        Ok(Some(
            self.embedded[index].get_or_init(|| File::Memory { name: place.into(), bytes }).clone(),
        ))
    }

    /// Whether Blender's exporter wrote it.
    pub fn is_from_blender(&self) -> bool {
        self.root.asset.generator.contains("Blender")
    }
}

fn parse(json: &[u8], name: &str, context: &Context) -> Result<Root> {
    fn from<T: DeserializeOwned>(text: &str, name: &str) -> Result<T> {
        let fault = |cause| Error::at(name, format!("not valid glTF: {:.300}", format!("{cause}")));
        // Some writers pad the chunk with zeros, where the specification asks for spaces.
        serde_json::from_str(text.trim_end_matches('\0')).map_err(fault)
    }
    let (text, encoding, is_repaired) = encoding_rs::UTF_8.decode(json);
    if is_repaired {
        let message = format!("bytes that are not {} text are replaced", encoding.name());
        context.diagnostics.warn(name, message);
    }
    // The header comes first, because the rest of such a file may not parse.
    extensions::check(&from::<Header>(&text, name)?).map_err(|cause| Error::at(name, cause))?;
    from(&text, name)
}
