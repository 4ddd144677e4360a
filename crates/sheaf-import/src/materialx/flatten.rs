//! Opens a material's node graphs and defined nodes out into one network.
//!
//! Invariant: there is no recursion, and each use of a definition gets nodes of its own.

use std::collections::{BTreeMap, HashMap};

use sheaf_scene::{Diagnostics, Error, Result, limits, suggestion};

use super::document::{Document, Element};
use super::value;
use crate::network::{self, Network, Node, Port};

/// The nodes that a document defines by graphs: for each category, its `nodedef`s and their graphs.
pub struct Definitions<'d>(HashMap<&'d str, Vec<[Element<'d>; 2]>>);

impl<'d> Definitions<'d> {
    pub fn of(document: &'d Document) -> Self {
        let root = document.root();
        let defined = root.children().filter_map(|element| {
            let graph = match element.tag() {
                "nodegraph" => element,
                "implementation" => root.child(element.get("nodegraph")?)?,
                _ => return None,
            };
            let nodedef = root.child(element.get("nodedef")?)?;
            Some((nodedef.get("node")?, [nodedef, graph]))
        });
        let mut definitions = HashMap::<_, Vec<_>>::new();
        defined.for_each(|(category, both)| definitions.entry(category).or_default().push(both));
        Self(definitions)
    }

    /// The one that `node` names, or that has its types and version. Nodes that are built in go
    /// first, so a document may include the standard library.
    fn find(&self, node: Element) -> Option<[Element<'d>; 2]> {
        let fits = |[nodedef, _]: &&[Element; 2]| {
            if let Some(name) = node.get("nodedef") {
                return name == nodedef.name();
            }
            let has = |port: Element, other: Element| {
                other.get("type").is_none_or(|kind| port.get("type") == Some(kind))
            };
            let outputs: Vec<_> = nodedef.tagged("output").collect();
            let clashes =
                |input: Element| nodedef.child(input.name()).is_some_and(|it| !has(it, input));
            !matches!(outputs[..], [only] if !has(only, node))
                && !node.tagged("input").any(clashes)
                && node.get("version").is_none_or(|version| nodedef.get("version") == Some(version))
        };
        let fitting =
            self.0.get(node.tag()).filter(|_| !network::knows(&id(node)))?.iter().filter(fits);
        fitting.min_by_key(|[nodedef, _]| nodedef.get("isdefaultversion") != Some("true")).copied()
    }
}

/// One use of a definition.
#[derive(Clone, Copy)]
struct Use<'d> {
    /// The node that uses it.
    node: Site<'d>,
    nodedef: Element<'d>,
    depth: usize,
}

/// An element, within this use of a definition or outside any.
type Site<'d> = (Option<usize>, Element<'d>);

/// Where a connection leads.
enum Hop<'d> {
    On(Site<'d>),
    End(Option<Port>),
}

struct Flattener<'a, 'd> {
    definitions: &'a Definitions<'d>,
    diagnostics: &'a Diagnostics,
    nodes: Vec<Node>,
    uses: Vec<Use<'d>>,
    /// For each node that has been met, its index among `uses` if it is defined, else in `nodes`.
    met: HashMap<(Option<usize>, usize), usize>,
    /// The nodes whose inputs are still to be read.
    pending: Vec<(usize, Site<'d>)>,
}

/// The network of a material or a surface shader, and the index of that shader.
pub fn material<'d>(
    material: Element<'d>,
    definitions: &Definitions<'d>,
    diagnostics: &Diagnostics,
) -> Result<(Network, usize)> {
    let (nodes, uses, met, pending) = Default::default();
    let mut flattener = Flattener { definitions, diagnostics, nodes, uses, met, pending };
    let port = match flattener.enter((None, material), None)? {
        Hop::On(output) => flattener.follow(output)?,
        Hop::End(port) => port,
    };
    let Some(Port::Link { node: mut root, .. }) = port else {
        return Err(material.error("it gives no material"));
    };
    while let Some((index, (within, node))) = flattener.pending.pop() {
        for input in node.tagged("input") {
            let port = flattener.follow((within, input))?;
            flattener.nodes[index].inputs.extend(port.map(|port| (input.name().to_owned(), port)));
        }
    }
    let nodes = flattener.nodes;
    // With more than a surface, the material stays the root, which reads or reports the rest.
    let inputs = &nodes[root].inputs;
    if let (1, Some(&Port::Link { node, .. })) = (inputs.len(), inputs.get("surfaceshader")) {
        root = node;
    }
    let working_space = material.root().get("colorspace").map(str::to_owned);
    Ok((Network { nodes, working_space }, root))
}

impl<'d> Flattener<'_, 'd> {
    /// What an input or an output is given, through any number of graphs.
    fn follow(&mut self, start: Site<'d>) -> Result<Option<Port>> {
        let (mut site, mut colour_space, mut swizzles) = (start, None, Vec::new());
        for _ in 0..limits::CONNECTION_HOPS {
            colour_space = site.1.get("colorspace").or(colour_space);
            swizzles.extend(site.1.get("channels").map(|channels| (site.1, channels)));
            match self.hop(site, colour_space)? {
                Hop::On(next) => site = next,
                Hop::End(port) => return Ok(port.map(|port| self.swizzled(port, &swizzles))),
            }
        }
        let limit = limits::CONNECTION_HOPS;
        Err(start.1.error(format_args!("it leads back to itself, or through over {limit} graphs")))
    }

    fn hop(&mut self, (within, port): Site<'d>, colour_space: Option<&str>) -> Result<Hop<'d>> {
        // The input of a graph lies inside it, but connects to what lies outside.
        let graph = match port.ancestors().nth(1) {
            Some(parent) if parent.tag() == "nodegraph" && port.tag() == "input" => parent.graph(),
            _ => port.graph(),
        };
        if let Some(name) = port.get("interfacename") {
            return self.interface((within, port), graph, name);
        }
        if let Some(name) = port.get("nodename") {
            return self.enter((within, named(graph, name, "node", port)?), Some(port));
        }
        if let Some(name) = port.get("nodegraph") {
            let around = if graph.child(name).is_some() { graph } else { port.root() };
            return Ok(Hop::On((within, output(named(around, name, "node graph", port)?, port)?)));
        }
        if let Some(name) = port.get("output") {
            return Ok(Hop::On((within, named(graph, name, "output", port)?)));
        }
        if let Some(property) = port.get("defaultgeomprop") {
            return Ok(Hop::End(self.property(port, property)));
        }
        value::of(port, colour_space, self.diagnostics).map(Hop::End)
    }

    /// The input `name` of `graph`: what the node that uses it gives, or else its default.
    fn interface(
        &self,
        (within, port): Site<'d>,
        graph: Element<'d>,
        name: &str,
    ) -> Result<Hop<'d>> {
        let own = graph.child(name).filter(|child| child.tag() == "input");
        let Some(Use { node: (outside, node), nodedef, .. }) = within.map(|index| self.uses[index])
        else {
            return Ok(Hop::On((
                within,
                own.map_or_else(|| named(graph, name, "input", port), Ok)?,
            )));
        };
        let sources = ["value", "nodename", "nodegraph", "interfacename", "output"];
        let is_given = |input: &Element| sources.iter().any(|source| input.get(source).is_some());
        let parent = |nodedef: &Element<'d>| nodedef.root().child(nodedef.get("inherit")?);
        let mut lineage =
            std::iter::successors(Some(nodedef), parent).take(limits::DEFINITION_DEPTH);
        Ok(Hop::On(match (node.child(name).filter(is_given), own) {
            (Some(given), _) => (outside, given),
            (None, Some(own)) => (within, own),
            (None, None) => {
                let declared = lineage.find_map(|nodedef| nodedef.child(name));
                (None, declared.ok_or_else(|| missing(nodedef, name, "input", port))?)
            }
        }))
    }

    /// The output that `port` reads of a node.
    fn enter(&mut self, (within, node): Site<'d>, port: Option<Element<'d>>) -> Result<Hop<'d>> {
        if self.met.len() >= limits::NETWORK_NODES {
            let limit = limits::NETWORK_NODES;
            return Err(node.error(format_args!("the material has over {limit} nodes")));
        }
        let key = (within, node.index);
        let Some([nodedef, graph]) = self.definitions.find(node) else {
            let index = *self.met.entry(key).or_insert_with(|| {
                self.pending.push((self.nodes.len(), (within, node)));
                self.nodes.push(Node {
                    place: node.place(),
                    id: id(node),
                    inputs: BTreeMap::new(),
                });
                self.nodes.len() - 1
            });
            let output = port.and_then(|port| port.get("output")).unwrap_or("out").to_owned();
            return Ok(Hop::End(Some(Port::Link { node: index, output })));
        };
        let depth = within.map_or(0, |index| self.uses[index].depth + 1);
        if depth >= limits::DEFINITION_DEPTH {
            let (tag, limit) = (node.tag(), limits::DEFINITION_DEPTH);
            return Err(
                node.error(format_args!("{tag} is defined by itself, or over {limit} deep"))
            );
        }
        let index = *self.met.entry(key).or_insert_with(|| {
            self.uses.push(Use { node: (within, node), nodedef, depth });
            self.uses.len() - 1
        });
        Ok(Hop::On((Some(index), output(graph, port.unwrap_or(node))?)))
    }

    /// A node for a geometric property, such as `Nworld`.
    fn property(&mut self, port: Element, name: &str) -> Option<Port> {
        let category = match name.split_at_checked(1) {
            _ if name == "UV0" => return Some(self.add(port, "texcoord_vector2", [])),
            Some(("P", "world" | "object")) => "position_vector3",
            Some(("N", "world" | "object")) => "normal_vector3",
            Some(("T", "world" | "object")) => "tangent_vector3",
            Some(("B", "world" | "object")) => "bitangent_vector3",
            Some(("V", "world")) => "viewdirection_vector3",
            _ => {
                let message = format!("the geometric property \"{name}\" is ignored");
                self.diagnostics.warn(port.place(), message);
                return None;
            }
        };
        Some(self.add(port, category, [("space", Port::Text(name[1..].to_owned()))]))
    }

    /// `port`, with the `channels` of version 1.38 that lie on the way from it.
    fn swizzled(&mut self, port: Port, swizzles: &[(Element, &str)]) -> Port {
        swizzles.iter().rev().fold(port, |port, &(input, channels)| {
            self.add(input, "swizzle", [("in", port), ("channels", Port::Text(channels.into()))])
        })
    }

    fn add<const N: usize>(&mut self, at: Element, name: &str, inputs: [(&str, Port); N]) -> Port {
        let inputs = inputs.into_iter().map(|(name, port)| (name.to_owned(), port)).collect();
        self.nodes.push(Node { place: at.place(), id: format!("ND_{name}"), inputs });
        Port::Link { node: self.nodes.len() - 1, output: "out".into() }
    }
}

/// The identifier of a node: its category and type, which is enough to tell what it does.
fn id(node: Element) -> String {
    let typed = match node.tag() {
        "randomfloat" => node.child("in").unwrap_or(node),
        _ => node,
    };
    match (node.get("nodedef").filter(|name| network::knows(name)), typed.get("type")) {
        (Some(name), _) => name.to_owned(),
        (_, None | Some("multioutput")) => format!("ND_{}", node.tag()),
        (_, Some(_))
            if node.tag() == "standard_surface" && node.get("version") == Some("1.0.0") =>
        {
            "ND_standard_surface_surfaceshader_100".to_owned()
        }
        (_, Some(kind)) => format!("ND_{}_{kind}", node.tag()),
    }
}

/// The output of `graph` that `port` names, or else its first.
fn output<'d>(graph: Element<'d>, port: Element) -> Result<Element<'d>> {
    match port.get("output") {
        Some(name) => named(graph, name, "output", port),
        None => graph.tagged("output").next().ok_or_else(|| graph.error("it has no output")),
    }
}

fn named<'d>(parent: Element<'d>, name: &str, what: &str, user: Element) -> Result<Element<'d>> {
    parent.child(name).ok_or_else(|| missing(parent, name, what, user))
}

fn missing(parent: Element, name: &str, what: &str, user: Element) -> Error {
    let hint = suggestion(name, parent.children().map(Element::name));
    user.error(format_args!("there is no {what} \"{name}\"{hint}"))
}
