//! UsdShade materials, flattened into shader networks.
//!
//! Invariant: a material prim gives one material for each set of texture coordinates, however many
//! prims it is bound to. A surface with no material that can be read shows its display colour.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use sheaf_scene::{Material, MaterialId, Medium, Result, Surface, limits};

use super::Reader;
use super::blender::{Correction, SUBSURFACE};
use super::primvar::{COLOUR, OPACITY};
use super::stage::{Attribute, DOCUMENT, DOCUMENT_MATERIAL, Prim};
use crate::formulas::build;
use crate::network::{self, Network, Node, Port};
use crate::surfaces::hair;
use crate::{defaults, materialx};

/// The outputs that may give a material's surface, most wanted first.
const SURFACES: [&str; 2] = ["outputs:mtlx:surface", "outputs:surface"];

/// The same for its displacement.
const DISPLACEMENTS: [&str; 2] = ["outputs:mtlx:displacement", "outputs:displacement"];

/// The same for a volume shader.
const VOLUMES: [&str; 2] = ["outputs:mtlx:volume", "outputs:volume"];

/// Those that have been added to the scene.
#[derive(Default)]
pub struct Materials {
    /// By path and set of texture coordinates; `None` for one that cannot be read.
    bound: HashMap<(Arc<str>, String), Option<MaterialId>>,
    /// By whether they show a display colour and an opacity, and whether they are hair.
    plain: HashMap<([bool; 2], bool), MaterialId>,
    /// The MaterialX documents that have been read, by their keys: the network and root for each name.
    documents: HashMap<String, HashMap<String, (Network, usize)>>,
}

/// A network in the making.
#[derive(Default)]
struct Flattening {
    /// The prim of each node, read or not.
    shaders: Vec<Prim>,
    indices: HashMap<Arc<str>, usize>,
}

impl Flattening {
    fn index(&mut self, shader: Prim) -> usize {
        *self.indices.entry(shader.path().clone()).or_insert_with(|| {
            self.shaders.push(shader);
            self.shaders.len() - 1
        })
    }
}

impl Reader<'_, '_> {
    /// The material of `prim`: that at the path `bound`, or else one for what it has to `display`.
    pub(super) fn material(
        &mut self,
        prim: &Prim,
        bound: Option<Arc<str>>,
        uv_set: Option<&str>,
        display: [bool; 2],
    ) -> Result<MaterialId> {
        let is_hair = prim.kind() == "BasisCurves";
        let Some(path) = bound else { return Ok(self.plain_material(display, is_hair)) };
        let key = (path, uv_set.unwrap_or("st").to_owned());
        let id = match self.materials.bound.get(&key) {
            Some(&known) => known,
            None => {
                let first = self.scene.textures.len();
                let material = self.read_material(prim, &key.0, &key.1)?;
                let id = material.map(|material| self.scene.add_material(material));
                let is_mapped = crate::coordinates::are_read(&self.scene.textures[first..]);
                self.context.mapped.extend(id.filter(|_| is_mapped));
                *self.materials.bound.entry(key).or_insert(id)
            }
        };
        Ok(id.unwrap_or_else(|| self.plain_material(display, is_hair)))
    }

    fn plain_material(&mut self, display: [bool; 2], is_hair: bool) -> MaterialId {
        let scene = &mut *self.scene;
        *self.materials.plain.entry((display, is_hair)).or_insert_with(|| {
            let colour = defaults::shown(scene, (COLOUR, display[0]), defaults::GREY);
            let surface = match is_hair {
                true => build(scene, |graph| {
                    hair::Controls::default().surface(graph, colour, 0.0.into())
                }),
                false => Surface::diffuse(colour),
            };
            let opacity = defaults::shown(scene, (OPACITY, display[1]), 1.0);
            let name = if display[0] { COLOUR.into() } else { defaults::material().name };
            scene.add_material(Material { opacity, ..Material::new(name, surface) })
        })
    }

    fn read_material(&mut self, user: &Prim, path: &str, uv_set: &str) -> Result<Option<Material>> {
        let Some(material) = self.stage.prim(path).filter(|prim| prim.kind() == "Material") else {
            self.warn(user, format!("the material {path} is not there, so displayColor is used"));
            return Ok(None);
        };
        let mut volumes = material.names("outputs:").filter(|name| name.ends_with(":volume"));
        if volumes.any(|name| self.shader(&material, name).is_some()) {
            self.warn(&material, "a volume shader on a surface is ignored");
        }
        let Some((network, root)) = self.surface_network(&material)? else { return Ok(None) };
        let mut read = network::material(&network, root, path, uv_set, self.scene, self.context)?;
        if let Some((network, root)) = self.displacement_network(&material)? {
            read.displacement =
                network::displacement(&network, root, uv_set, self.scene, self.context)?;
        }
        if let Some(emission) = read.emission.as_mut().filter(|emission| !emission.two_sided) {
            let is_blenders = self.blender_unit(&material).is_some();
            emission.two_sided = self.corrections.make(Correction::Glow, is_blenders);
        }
        if let Surface::OpenPbr(own) = &mut read.surface
            && own.subsurface_weight != 0.0.into()
            && self.corrections.make(Correction::Subsurface, self.blender_unit(&material).is_some())
        {
            own.subsurface_radius = self.scene.multiply(own.subsurface_radius, SUBSURFACE);
        }
        Ok(Some(read))
    }

    /// The medium of the material at `path`, which is bound to the volume `user`.
    pub(super) fn read_medium(&mut self, user: &Prim, path: &str) -> Result<Option<Medium>> {
        let material = self.stage.prim(path);
        let shader = material
            .and_then(|material| VOLUMES.iter().find_map(|output| self.shader(&material, output)));
        if let Some(shader) = shader {
            let mut flat = Flattening::default();
            let root = flat.index(shader);
            let network = self.network(flat, Network::default())?;
            if let Some(medium) = network::medium(&network, root, path, self.scene, self.context)? {
                return Ok(Some(medium));
            }
        }
        self.warn(
            user,
            format!("{path} has no MaterialX volume shader, so the density is the extinction"),
        );
        Ok(None)
    }

    /// The shader that `output` of `material` leads to.
    fn shader(&self, material: &Prim, output: &str) -> Option<Prim> {
        let mut flat = Flattening::default();
        self.port(material, output, &mut flat).ok()?;
        flat.shaders.pop()
    }

    /// The network of the best displacement that `material` has, and the index of that.
    fn displacement_network(&self, material: &Prim) -> Result<Option<(Network, usize)>> {
        let Some(shader) = DISPLACEMENTS.iter().find_map(|output| self.shader(material, output))
        else {
            let mut others =
                material.names("outputs:").filter(|name| name.ends_with(":displacement"));
            if others.any(|name| self.shader(material, name).is_some()) {
                self.warn(material, "another renderer's displacement is ignored");
            }
            return Ok(None);
        };
        let (mut flat, mut network) = (Flattening::default(), Network::default());
        let root = flat.index(shader.clone());
        if self.shader_id(&shader).contains("UsdPreviewSurface") {
            // Only its height is read here: Blender gives the surface in MaterialX.
            let height = self.port(&shader, "inputs:displacement", &mut flat)?;
            let inputs = height.map(|port| ("displacement".to_owned(), port)).into_iter().collect();
            network.nodes.push(Node {
                place: shader.place(),
                id: "ND_displacement_float".into(),
                inputs,
            });
        }
        Ok(Some((self.network(flat, network)?, root)))
    }

    /// The network of the best surface that `material` has, and the index of that.
    fn surface_network(&mut self, material: &Prim) -> Result<Option<(Network, usize)>> {
        let mut unread = None;
        for output in SURFACES {
            let mut flat = Flattening::default();
            let Some(Port::Link { node, .. }) = self.port(material, output, &mut flat)? else {
                continue;
            };
            let id = self.shader_id(&flat.shaders[node]);
            // Of the surfaces that are built from BSDFs, only hair can be rendered.
            let is_hair = || {
                self.shader(&flat.shaders[node], "inputs:bsdf")
                    .is_some_and(|bsdf| self.shader_id(&bsdf).contains("chiang_hair"))
            };
            if network::knows(&id) && (id != "ND_surface" || is_hair()) {
                if let Some(id) = unread {
                    self.warn(
                        material,
                        format!("the shader {id} is not supported, so the preview is used"),
                    );
                }
                return Ok(Some((self.network(flat, Network::default())?, node)));
            }
            unread = Some(id);
        }
        if let Some(network) = self.document_network(material)? {
            return Ok(Some(network));
        }
        let cause = unread
            .map_or("the material has no MaterialX or preview surface".into(), |id| {
                format!("the shader {id} is not supported")
            });
        self.warn(material, format!("{cause}, so displayColor is used"));
        Ok(None)
    }

    /// The network of a `material` that comes from a MaterialX document. Inputs that the stage
    /// gives it replace those of its surface shader.
    fn document_network(&mut self, material: &Prim) -> Result<Option<(Network, usize)>> {
        let time = self.clock.frame;
        let Some((document, _)) = material.attribute(DOCUMENT).and_then(|it| it.asset(time)) else {
            return Ok(None);
        };
        let all = match self.materials.documents.entry(document.key()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(fresh) => {
                let all = materialx::read(&document, self.context)?.into_iter();
                fresh.insert(all.map(|(name, network, root)| (name, (network, root))).collect())
            }
        };
        let name = material.text(DOCUMENT_MATERIAL, time).unwrap_or_default();
        let Some((mut network, root)) = all.get(&name).cloned() else { return Ok(None) };
        // The document's own nodes keep their indices.
        let shaders = vec![material.clone(); network.nodes.len()];
        let mut flat = Flattening { shaders, ..Flattening::default() };
        let surface = match network.nodes[root].inputs.get("surfaceshader") {
            Some(&Port::Link { node, .. }) => node,
            _ => root,
        };
        network.nodes[surface].inputs.extend(self.inputs(material, &mut flat)?);
        Ok(Some((self.network(flat, network)?, root)))
    }

    /// Adds to `network` the shaders of `flat` that it lacks, and all that they depend on.
    fn network(&self, mut flat: Flattening, mut network: Network) -> Result<Network> {
        while let Some(shader) = flat.shaders.get(network.nodes.len()).cloned() {
            let inputs = self.inputs(&shader, &mut flat)?;
            network.nodes.push(Node { place: shader.place(), id: self.shader_id(&shader), inputs });
        }
        Ok(network)
    }

    fn shader_id(&self, shader: &Prim) -> String {
        shader.text("info:id", self.clock.frame).unwrap_or_else(|| "with no info:id".into())
    }

    fn inputs(&self, prim: &Prim, flat: &mut Flattening) -> Result<BTreeMap<String, Port>> {
        let mut inputs = BTreeMap::new();
        for name in prim.names("inputs:") {
            let port = self.port(prim, name, flat)?;
            inputs.extend(port.map(|port| (name["inputs:".len()..].to_owned(), port)));
        }
        Ok(inputs)
    }

    /// What the attribute `name` of `prim` leads to through node graphs and their interfaces: the
    /// output of a shader, or else the last value on the way.
    fn port(&self, prim: &Prim, name: &str, flat: &mut Flattening) -> Result<Option<Port>> {
        let (mut at, mut name, mut value) = (prim.clone(), name.to_owned(), None);
        for _ in 0..limits::PRIM_DEPTH {
            let Some(attribute) = at.attribute(&name) else { return Ok(value) };
            value = self.value(&at, &attribute).or(value);
            let Some(source) = attribute.source() else { return Ok(value) };
            let (path, property) = source.split_once('.').unwrap_or((&source, "outputs:out"));
            let Some(next) = self.stage.prim(path) else {
                self.warn(&at, format!("{name} is connected to {path}, which is not there"));
                return Ok(value);
            };
            if let Some(output) =
                property.strip_prefix("outputs:").filter(|_| next.kind() == "Shader")
            {
                return Ok(Some(Port::Link { node: flat.index(next), output: output.to_owned() }));
            }
            (at, name) = (next, property.to_owned());
        }
        Err(prim.error("its connections run in a circle"))
    }

    fn value(&self, prim: &Prim, attribute: &Attribute) -> Option<Port> {
        let time = self.clock.frame;
        let colour_space = || self.space_name(prim, attribute);
        Some(match attribute.kind().as_str() {
            "asset" => {
                let (beside, written) = attribute.asset(time)?;
                Port::Asset { beside, written, colour_space: colour_space() }
            }
            "string" | "token" => Port::Text(attribute.texts(time)?.pop()?),
            _ => Port::Numbers {
                values: attribute.any_numbers(time)?.values,
                colour_space: colour_space(),
            },
        })
    }
}
