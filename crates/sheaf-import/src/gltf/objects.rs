//! The objects that place the meshes of nodes.
//!
//! Invariant: nodes that show a mesh undeformed share its shapes, and a shape's key names the
//! stances that deform it.

use std::collections::HashMap;
use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3, Vec3};
use sheaf_scene::{
    Asset, Content, Diagnostics, Error, Group, MaterialId, Mesh, Object, Result, Shape, ShapeId,
    limits,
};

use super::deformation::Deformation;
use super::material::{Built, Supplies};
use super::primitive::{Arrays, Primitive};
use super::{Reader, json, mesh, tangents, tree};
use crate::assets;
use crate::shapes::{Family, Origin};

/// Bytes for each number of a primitive, as its mesh is unpacked and given tangents.
const NUMBER_BYTES: u64 = 12;

/// A primitive with its material.
struct Part {
    place: Arc<str>,
    primitive: Arc<Primitive>,
    /// What tells it from the other parts of its mesh.
    label: Arc<str>,
    material: MaterialId,
    /// The texture coordinates to make tangents from, if that is needed.
    tangents: Option<Arc<str>>,
}

/// What the nodes of a file share.
#[derive(Default)]
pub struct Shared {
    /// By mesh.
    parts: HashMap<usize, Arc<[Part]>>,
    /// The undeformed shape of each part, by its place.
    shapes: HashMap<Arc<str>, ShapeId>,
    materials: HashMap<(Option<usize>, Supplies), Built>,
    /// Objects so far, in the world and in groups.
    objects: usize,
}

impl Reader<'_, '_> {
    /// Places the mesh `index` of `node`.
    pub(super) fn add_mesh(&mut self, node: usize, index: usize) -> Result<()> {
        let document = self.document;
        let mesh = document.get(&document.root.meshes, "meshes", index)?;
        let (parts, path) = (self.parts(index, mesh)?, &document.tree.paths[node]);
        self.count_objects(node, parts.len(), 0)?;
        let skin = self.skin(node, &parts);
        let deformation = Arc::new(Deformation::new(document, &self.rig, node, mesh, skin)?);
        let (mut objects, mut shapes) = (Vec::new(), Vec::new());
        let first_new = ShapeId(self.scene.shapes.len() as u32);
        for part in parts.iter() {
            let name = if parts.len() == 1 { path.clone() } else { tree::join(path, &part.label) };
            let shape = self.shape(part, &deformation)?;
            shapes.extend((shape >= first_new).then_some(shape));
            let flipped =
                deformation.mirrors() && !part.primitive.attributes.contains_key("NORMAL");
            let content = Content::Surface { shape, material: part.material, flipped };
            objects.push(Object::new(name, DAffine3::IDENTITY, content));
        }
        Family::found(&shapes, self.scene, &mut self.context.origins);
        let instancing = &document.root.nodes[node].extensions.instancing.attributes;
        if !instancing.is_empty() && !objects.is_empty() {
            if skin.is_some() {
                self.warn(node, "the instances of a skinned mesh are ignored");
            } else {
                objects = vec![self.instances(node, instancing, objects)?];
            }
        }
        let (transform, motion) = match deformation.anchor {
            Some(anchor) => (anchor, None),
            None => (self.rig.transforms[node], self.rig.motion(node, |it| it)),
        };
        if self.is_sound(node, transform, motion.as_ref()) {
            let place = |object| Object { transform, motion: motion.clone(), ..object };
            self.scene.objects.extend(objects.into_iter().map(place));
        }
        Ok(())
    }

    /// The skin of `node`, if its mesh can follow one.
    fn skin(&self, node: usize, parts: &[Part]) -> Option<usize> {
        let skin = self.document.root.nodes[node].skin?;
        let is_bound = parts.iter().any(|part| !part.primitive.influences.is_empty());
        if !is_bound {
            self.warn(node, "the skin of a mesh with no joints is ignored");
        }
        is_bound.then_some(skin)
    }

    fn parts(&mut self, index: usize, mesh: &json::Mesh) -> Result<Arc<[Part]>> {
        if let Some(parts) = self.shared.parts.get(&index) {
            return Ok(parts.clone());
        }
        let (document, mut parts) = (self.document, Vec::new());
        for (at, json) in mesh.primitives.iter().enumerate() {
            let place = document.place(&format!("meshes[{index}].primitives"), at);
            let Some(primitive) = self.primitive(json, &place)? else { continue };
            let mut mappings = json.extensions.variants.mappings.iter();
            let mapping =
                self.variant.and_then(|variant| mappings.find(|it| it.variants.contains(&variant)));
            let key = (mapping.map_or(json.material, |it| it.material), Supplies::of(&primitive));
            if !self.shared.materials.contains_key(&key) {
                let built = self.material(key.0, &key.1)?;
                self.shared.materials.insert(key.clone(), built);
            }
            let Built { material, tangents } = self.shared.materials[&key].clone();
            // The same in every variant, so that a shot's patterns go on matching.
            let own =
                json.material.and_then(|own| document.root.materials.get(own)?["name"].as_str());
            let label = own
                .map_or(format!("primitive{at}"), |name| format!("{name:.200}").replace('/', "_"));
            parts.push(Part {
                place: place.into(),
                primitive,
                label: label.into(),
                material,
                tangents,
            });
        }
        Ok(self.shared.parts.entry(index).or_insert(parts.into()).clone())
    }

    /// Checks a primitive, unless an earlier frame has.
    fn primitive(&mut self, json: &json::Primitive, place: &str) -> Result<Option<Arc<Primitive>>> {
        if let Some(primitive) = self.context.memory.recall(place) {
            return Ok(Some(primitive));
        }
        let primitive =
            Primitive::new(self.document, json, place, self.context.diagnostics)?.map(Arc::new);
        if let Some(primitive) = primitive.as_ref().filter(|_| self.document.is_kept(self.context))
        {
            self.context.memory.keep(place.to_owned(), primitive.clone());
        }
        Ok(primitive)
    }

    fn shape(&mut self, part: &Part, deformation: &Arc<Deformation>) -> Result<ShapeId> {
        let is_shared = deformation.is_none();
        if let Some(&shape) = self.shared.shapes.get(&part.place).filter(|_| is_shared) {
            return Ok(shape);
        }
        let (needed, joints) = (part.primitive.joints, deformation.now.joints.len());
        if deformation.anchor.is_some() && needed > joints {
            let cause = format!("the joint {} is out of range: its skin has {joints}", needed - 1);
            return Err(Error::at(&part.place, cause));
        }
        let numbers = part.primitive.size().saturating_mul(1 + deformation.shutter.len());
        if !is_shared {
            self.document.spend(numbers)?;
        }
        let Deformation { now, shutter, .. } = &**deformation;
        let inputs = format!("{} {:?} {now:?} {shutter:?}", part.place, part.tangents);
        let key = assets::key(format_args!("{} {}", self.document.key, assets::digest(inputs)));
        let mut asset = asset(part, deformation.clone()).weighing(numbers as u64 * NUMBER_BYTES);
        if !self.document.is_held {
            let mesh = Arc::unwrap_or_clone(asset.load(self.context.diagnostics)?);
            asset = self.context.spool.hold(part.place.clone(), mesh);
        }
        let origin = Origin {
            lacks_uvs: !part.primitive.attributes.contains_key(mesh::UV),
            ..Origin::default()
        };
        let shape = self.context.origins.add(self.scene, Shape::Mesh(asset.keyed(key)), origin);
        if is_shared {
            self.shared.shapes.insert(part.place.clone(), shape);
        }
        Ok(shape)
    }

    /// One object that holds `objects` at each place that `EXT_mesh_gpu_instancing` gives.
    fn instances(
        &mut self,
        node: usize,
        attributes: &json::Attributes,
        objects: Vec<Object>,
    ) -> Result<Object> {
        let (document, mut arrays) = (self.document, Arrays::new());
        for (name, &index) in attributes {
            let widths = match name.as_str() {
                "TRANSLATION" | "SCALE" => 3..=3,
                "ROTATION" => 4..=4,
                _ if document.holds_matrices(index) => {
                    self.warn(node, &format!("the attribute {name:.100} is ignored"));
                    continue;
                }
                _ => 1..=4,
            };
            arrays.insert(name.clone(), document.array(index, name, widths)?);
        }
        let count = arrays.values().next().map_or(0, |array| array.count);
        if arrays.values().any(|array| array.count != count) {
            return Err(document.error(
                "nodes",
                node,
                "the attributes of its instances differ in count",
            ));
        }
        self.count_objects(node, count, arrays.len())?;
        let content = match &objects[..] {
            [only] => only.content,
            _ => Content::Group(self.scene.add_group(Group { objects })),
        };
        let [scale, rotation, translation] =
            ["SCALE", "ROTATION", "TRANSLATION"].map(|name| arrays.remove(name));
        let others: Vec<_> =
            arrays.iter().map(|(name, array)| (Arc::<str>::from(name.as_str()), array)).collect();
        let (path, mut instances) = (&document.tree.paths[node], Vec::new());
        for at in 0..count {
            let transform = DAffine3::from_scale_rotation_translation(
                scale.as_ref().map_or(DVec3::ONE, |it| it.get(at).into()),
                rotation
                    .as_ref()
                    .map_or(DQuat::IDENTITY, |it| DQuat::from_array(it.get(at)).normalize()),
                translation.as_ref().map_or(DVec3::ZERO, |it| it.get(at).into()),
            );
            let primvars = others.iter().map(|(name, array)| {
                let value = DVec3::from(array.get(at)).as_vec3();
                (name.clone(), if array.width == 1 { Vec3::splat(value.x) } else { value })
            });
            if self.is_sound(node, transform, None) {
                let object = Object::new(tree::join(path, &at.to_string()), transform, content);
                instances.push(Object { primvars: primvars.collect(), ..object });
            }
        }
        let group = self.scene.add_group(Group { objects: instances });
        Ok(Object::instance(path.clone(), DAffine3::IDENTITY, group))
    }

    /// Counts objects of `node` against the limits, each with its name and its `primvars`.
    fn count_objects(&mut self, node: usize, count: usize, primvars: usize) -> Result<()> {
        let bytes = self.document.tree.paths[node].len() + primvars * size_of::<(Arc<str>, Vec3)>();
        self.document.spend(count.saturating_mul((size_of::<Object>() + bytes) / 4))?;
        self.shared.objects += count;
        if self.shared.objects > limits::GLTF_OBJECTS {
            let cause =
                format!("it places more than the limit of {} objects", limits::GLTF_OBJECTS);
            return Err(Error::at(&self.document.name, cause));
        }
        Ok(())
    }
}

/// The mesh of a part, which is unpacked when the renderer asks for it.
fn asset(part: &Part, deformation: Arc<Deformation>) -> Asset<Mesh> {
    let (place, primitive, set) =
        (part.place.clone(), part.primitive.clone(), part.tangents.clone());
    Asset::lazy(place.clone(), move |diagnostics: &Diagnostics| {
        let mut mesh = mesh::build(&primitive, &deformation);
        if let Some(Err(cause)) = set.as_ref().map(|set| tangents::generate(&mut mesh, set)) {
            diagnostics
                .warn(&place, format!("tangents follow {}, unsmoothed, because {cause}", mesh::UV));
        }
        Ok(mesh)
    })
}
