//! MaterialX documents, of versions 1.38 and 1.39.
//!
//! Invariant: a material's network holds only the nodes that it depends on, with every node graph
//! and every node that the document defines opened out.

mod document;
mod flatten;
#[cfg(test)]
mod tests;
mod value;
mod xml;

use sheaf_scene::Result;

use self::document::{Document, Element};
use crate::Context;
use crate::file::File;
use crate::network::Network;

/// Each material of a document: its name, its network and the index of its surface shader. In a
/// document without materials, each surface shader counts as one.
pub fn read(file: &File, context: &mut Context) -> Result<Vec<(String, Network, usize)>> {
    let document = Document::read(file, context)?;
    if let Some(look) = document.root().children().find(|child| child.tag() == "look") {
        let message = "looks are ignored: the scene says which material goes where";
        context.diagnostics.warn(look.place(), message);
    }
    let mut materials = of_type(&document, "material");
    if materials.is_empty() {
        materials = of_type(&document, "surfaceshader");
    }
    let definitions = flatten::Definitions::of(&document);
    let read = |material: Element| {
        let (network, root) = flatten::material(material, &definitions, context.diagnostics)?;
        Ok((material.name().to_owned(), network, root))
    };
    materials.into_iter().map(read).collect()
}

/// The nodes with this type that lie outside definitions.
fn of_type<'d>(document: &'d Document, wanted: &str) -> Vec<Element<'d>> {
    let is_open = |graph: &Element| graph.tag() == "nodegraph" && graph.get("nodedef").is_none();
    let top = || document.root().children();
    let all = top().chain(top().filter(is_open).flat_map(Element::children));
    let is_node = |child: &Element| !matches!(child.tag(), "input" | "output" | "nodedef");
    all.filter(|child| is_node(child) && child.get("type") == Some(wanted)).collect()
}
