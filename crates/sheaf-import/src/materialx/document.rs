//! The elements of a document and of the files that it includes, as one tree.
//!
//! Invariant: each file is read once, and of two elements with one name the first counts.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use sheaf_scene::{Error, Result, limits};

use super::xml;
use crate::Context;
use crate::file::File;
use crate::source::Source;

#[derive(Default)]
pub struct Document {
    files: Vec<(File, Source)>,
    /// The first is the root.
    entries: Vec<Entry>,
    /// The keys of the files being read, outermost first.
    open: Vec<String>,
    read: HashSet<String>,
}

#[derive(Default)]
struct Entry {
    tag: String,
    attributes: Vec<(String, String)>,
    /// What it inherits from: at the top of an included file, that file's own root.
    parent: Option<usize>,
    children: Vec<usize>,
    by_name: HashMap<String, usize>,
    file: usize,
    offset: usize,
}

impl Document {
    pub fn read(file: &File, context: &mut Context) -> Result<Self> {
        let mut document = Self::default();
        document.add_file(file, &file.name(), context)?;
        Ok(document)
    }

    pub fn root(&self) -> Element<'_> {
        self.element(0)
    }

    fn element(&self, index: usize) -> Element<'_> {
        Element { document: self, index }
    }

    /// Adds the elements of `file`, which `place` names, to the root.
    fn add_file(&mut self, file: &File, place: &str, context: &mut Context) -> Result<()> {
        let (key, name) = (file.key(), file.name());
        if self.open.contains(&key) {
            return Err(Error::at(place, format!("{name} includes itself")));
        }
        if self.open.len() > limits::INCLUDE_DEPTH {
            let limit = limits::INCLUDE_DEPTH;
            return Err(Error::at(
                place,
                format!("{name} is past the include depth limit of {limit}"),
            ));
        }
        if !self.read.insert(key.clone()) {
            return Ok(());
        }
        let source = Source::decode(name.as_ref(), &file.bytes()?, context.diagnostics);
        let text = xml::strict(&source.text).ok_or_else(|| {
            Error::at(&name, format!("its elements are nested over {} deep", xml::DEPTH))
        })?;
        let parsed = roxmltree::Document::parse(&text)
            .map_err(|cause| Error::at(format_args!("{name}:{}", cause.pos().row), cause))?;
        self.files.push((file.clone(), Source::new(name, text.as_str())));
        self.open.push(key);
        self.add_root(parsed.root_element(), context)?;
        self.open.pop();
        Ok(())
    }

    fn add_root(&mut self, root: roxmltree::Node, context: &mut Context) -> Result<()> {
        let file = self.files.len() - 1;
        let own_root = self.add_entry(root, (file > 0).then_some(0), file);
        check_root(self.element(own_root), context)?;
        for child in root.children().filter(roxmltree::Node::is_element) {
            let index = self.add_tree(child, own_root, file);
            let element = self.element(index);
            if element.tag() != xml::INCLUDE {
                self.adopt(0, index);
                continue;
            }
            let href =
                element.get("href").ok_or_else(|| element.error("xi:include has no href"))?;
            let place = element.place();
            if let Some(included) = context.find(element.file(), href, &place) {
                self.add_file(&included, &place, context)?;
            }
        }
        Ok(())
    }

    /// Its depth is limited by [`xml::DEPTH`].
    fn add_tree(&mut self, node: roxmltree::Node, parent: usize, file: usize) -> usize {
        let index = self.add_entry(node, Some(parent), file);
        for child in node.children().filter(roxmltree::Node::is_element) {
            let child = self.add_tree(child, index, file);
            self.adopt(index, child);
        }
        index
    }

    fn add_entry(&mut self, node: roxmltree::Node, parent: Option<usize>, file: usize) -> usize {
        let attributes = node.attributes().map(|one| (one.name().into(), one.value().into()));
        let (tag, attributes) = (node.tag_name().name().to_owned(), attributes.collect());
        let offset = node.range().start;
        self.entries.push(Entry { tag, attributes, parent, file, offset, ..Entry::default() });
        self.entries.len() - 1
    }

    fn adopt(&mut self, parent: usize, child: usize) {
        let name = self.element(child).name().to_owned();
        let parent = &mut self.entries[parent];
        if *parent.by_name.entry(name).or_insert(child) == child {
            parent.children.push(child);
        }
    }
}

fn check_root(root: Element, context: &Context) -> Result<()> {
    if root.tag() != "materialx" {
        return Err(root.error(format_args!("not MaterialX: its root is <{}>", root.tag())));
    }
    let version = root.get("version").unwrap_or("1.39");
    let mut numbers = version.split('.').map(|number| number.trim().parse::<u32>().ok());
    match [(); 2].map(|()| numbers.next().flatten()) {
        [Some(1), Some(38 | 39)] => {}
        [Some(1), Some(..38)] => {
            return Err(root.error(format_args!("MaterialX {version} is too old: save it as 1.39")));
        }
        _ => context.diagnostics.warn(root.place(), format!("MaterialX {version} is read as 1.39")),
    }
    Ok(())
}

#[derive(Clone, Copy)]
pub struct Element<'d> {
    document: &'d Document,
    /// What tells it from the others.
    pub index: usize,
}

impl<'d> Element<'d> {
    fn entry(self) -> &'d Entry {
        &self.document.entries[self.index]
    }

    pub fn tag(self) -> &'d str {
        &self.entry().tag
    }

    pub fn name(self) -> &'d str {
        self.get("name").unwrap_or_default()
    }

    /// An attribute that is not empty.
    pub fn get(self, attribute: &str) -> Option<&'d str> {
        let found = self.entry().attributes.iter().find(|(name, _)| name == attribute);
        found.map(|(_, value)| value.as_str()).filter(|value| !value.is_empty())
    }

    /// It, and then the elements around it.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        let parent = move |child: &Self| Some(self.document.element(child.entry().parent?));
        std::iter::successors(Some(self), parent)
    }

    /// Its attribute, or that of the nearest element around it.
    pub fn inherited(self, attribute: &str) -> Option<&'d str> {
        self.ancestors().find_map(|element| element.get(attribute))
    }

    /// The node graph that it is in, or else the document's root.
    pub fn graph(self) -> Self {
        let graph = self.ancestors().skip(1).find(|element| element.tag() == "nodegraph");
        graph.unwrap_or(self.document.root())
    }

    pub fn root(self) -> Self {
        self.document.root()
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.entry().children.iter().map(move |&index| self.document.element(index))
    }

    pub fn tagged(self, tag: &'static str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.tag() == tag)
    }

    pub fn child(self, name: &str) -> Option<Self> {
        self.entry().by_name.get(name).map(|&index| self.document.element(index))
    }

    pub fn file(self) -> &'d File {
        &self.document.files[self.entry().file].0
    }

    /// `file:line`.
    pub fn place(self) -> String {
        self.document.files[self.entry().file].1.place(self.entry().offset).to_string()
    }

    pub fn error(self, message: impl Display) -> Error {
        let Entry { file, offset, tag, .. } = self.entry();
        self.document.files[*file].1.error(*offset..offset + 1 + tag.len(), message)
    }
}
