//! Resolves names, once the whole file is read, and places objects in the scene.
//!
//! Invariant: only what is placed joins the scene's shapes, materials and groups, each once.

use std::collections::HashMap;
use std::sync::Arc;

use glam::DAffine3;
use sheaf_scene::{
    Along, Content, Displacement, Emission, Error, Group, GroupId, Material, MaterialId, MediumId,
    Object, Rate, Result, Scene, TextureId, Value, Visibility,
};

use super::files::Files;
use super::material::{self, MaterialRef, Surfaces};
use super::motion::{Animated, Shutter};
use super::parameters::{Parameters, Place};
use super::shape::Shapes;
use super::texture::{self, Input, Textures};

/// A `Shape` statement, with the state that was in force.
pub(super) struct Placed {
    pub name: Arc<str>,
    pub place: Place,
    /// Its index in [`Shapes`].
    pub shape: usize,
    /// The whole transform, even within `ObjectBegin`: an instance's own applies on top of it.
    pub transform: Animated,
    pub flipped: bool,
    pub material: MaterialRef,
    pub media: Sides,
    pub emission: Option<Emission>,
    pub alpha: Input,
    /// A height, and the longest edge.
    pub displacement: Option<(Input, f32)>,
}

/// An `ObjectInstance` statement. There may be millions, so it is kept small.
struct Instance {
    name: Arc<str>,
    place: Place,
    start: DAffine3,
    moving: Option<Box<Animated>>,
}

/// What lies between `ObjectBegin` and `ObjectEnd`.
pub(super) enum Definition {
    Pending(Vec<Placed>),
    /// `None` if all of it is left out.
    Built(Option<GroupId>),
}

/// All that a file says about surfaces.
#[derive(Default)]
pub(super) struct World {
    pub textures: texture::Declarations,
    pub materials: material::Declarations,
    pub media: Media,
    pub shapes: Shapes,
    pub placed: Vec<Placed>,
    pub definitions: HashMap<Arc<str>, Definition>,
    /// Multiplies the longest edges of displaced shapes.
    pub edge_scale: f32,
    instances: Vec<Instance>,
}

/// The names of the media inside a shape and outside it.
pub(super) type Sides = [Option<Arc<str>>; 2];

/// The media that have been made, by name.
#[derive(Default)]
pub(super) struct Media(HashMap<String, MediumId>);

impl Media {
    pub fn declare(&mut self, list: &Parameters, medium: MediumId) -> Result<()> {
        match self.0.insert(list.class.clone(), medium) {
            None => Ok(()),
            Some(_) => {
                Err(list.error(format_args!("the medium \"{}\" is defined twice", list.class)))
            }
        }
    }

    pub fn find(&self, name: Option<&Arc<str>>, place: &Place) -> Result<Option<MediumId>> {
        let lack = |name| Error::at(place, format_args!("there is no medium \"{name}\""));
        name.map(|name| self.0.get(&**name).copied().ok_or_else(|| lack(name))).transpose()
    }
}

impl World {
    /// Notes an instance of the object `name`, which may be defined later.
    pub fn instance(&mut self, name: Arc<str>, transform: Animated, place: Place) {
        let name = self.definitions.get_key_value(&name).map_or(name, |(shared, _)| shared.clone());
        let moving = transform.moves().then(|| transform.into());
        self.instances.push(Instance { name, place, start: transform.start(), moving });
    }

    pub fn assemble(
        mut self,
        shutter: Shutter,
        files: &mut Files,
        scene: &mut Scene,
    ) -> Result<()> {
        self.shapes.has_ptex = self.textures.has_ptex();
        let mut textures = self.textures.build(files, scene)?;
        let surfaces = self.materials.build(&mut textures)?;
        let mut assembler = Assembler {
            textures,
            surfaces,
            shutter,
            edge_scale: self.edge_scale,
            shapes: self.shapes,
            media: self.media,
            materials: HashMap::new(),
        };
        let mut objects = assembler.objects(self.placed)?;
        objects.reserve_exact(self.instances.len());
        for Instance { name, place, start, moving } in self.instances {
            let transform =
                moving.map_or(Animated { ends: [start; 2], ..Animated::default() }, |it| *it);
            let Some(definition) = self.definitions.get_mut(&name) else {
                return Err(Error::at(place, format_args!("there is no object \"{name}\"")));
            };
            if let Some(group) = assembler.group(definition)? {
                objects.push(assembler.place(name, transform, Content::Group(group), &place)?);
            }
        }
        // In this order, the new objects are not copied.
        objects.splice(..0, std::mem::take(&mut scene.objects));
        scene.objects = objects;
        Ok(())
    }
}

/// A [`Value`] that can be hashed.
#[derive(PartialEq, Eq, Hash)]
enum Bits {
    Constant([u32; 3]),
    Texture(TextureId),
}

impl From<Value> for Bits {
    fn from(value: Value) -> Self {
        match value {
            Value::Constant(colour) => Self::Constant(colour.to_array().map(f32::to_bits)),
            Value::Texture(id) => Self::Texture(id),
        }
    }
}

/// What makes a material distinct.
#[derive(PartialEq, Eq, Hash)]
struct MaterialKey {
    surface: Option<usize>,
    media: [Option<MediumId>; 2],
    opacity: Bits,
    emission: Option<(Bits, Bits, bool)>,
    displacement: Option<(Bits, u32)>,
}

struct Assembler<'b, 'c, 'd> {
    textures: Textures<'b, 'c, 'd>,
    surfaces: Surfaces,
    shutter: Shutter,
    edge_scale: f32,
    shapes: Shapes,
    media: Media,
    materials: HashMap<MaterialKey, MaterialId>,
}

impl Assembler<'_, '_, '_> {
    fn group(&mut self, definition: &mut Definition) -> Result<Option<GroupId>> {
        let group = match definition {
            Definition::Built(group) => *group,
            Definition::Pending(placed) => {
                let objects = self.objects(std::mem::take(placed))?;
                (!objects.is_empty()).then(|| self.textures.scene.add_group(Group { objects }))
            }
        };
        *definition = Definition::Built(group);
        Ok(group)
    }

    fn objects(&mut self, placed: Vec<Placed>) -> Result<Vec<Object>> {
        placed.into_iter().filter_map(|placed| self.object(placed).transpose()).collect()
    }

    fn object(&mut self, placed: Placed) -> Result<Option<Object>> {
        let Placed {
            name,
            place,
            shape,
            transform,
            flipped,
            material,
            media,
            mut emission,
            alpha,
            displacement,
        } = placed;
        // A shape with one medium on both sides is no boundary.
        let media = [
            self.media.find(media[0].as_ref(), &place)?,
            self.media.find(media[1].as_ref(), &place)?,
        ];
        let media = if media[0] == media[1] { [None; 2] } else { media };
        let surface = self.surfaces.find(&material, &place)?;
        if surface.is_none() {
            if emission.take().is_some() {
                let message = "as in pbrt, an area light with the interface material is left out";
                self.textures.files.warn(&place, message);
            }
            if media == [None; 2] {
                return Ok(None);
            }
        }
        let (opacity, visibility) = match self.textures.resolve(&alpha, &place)? {
            Value::Constant(alpha) if alpha.x > 0.0 => (alpha.x.min(1.0).into(), Visibility::ALL),
            // This is how pbrt hides a light and keeps it shining.
            Value::Constant(_) if emission.is_some() => (1.0.into(), Visibility::NONE),
            Value::Constant(_) => return Ok(None),
            texture => (texture, Visibility::ALL),
        };
        let displacement = match displacement {
            Some((height, length)) => {
                Some((self.textures.resolve(&height, &place)?, length * self.edge_scale))
            }
            None => None,
        };
        let material = self.material((surface, media), emission, opacity, displacement);
        if self.textures.scene[material].emission.is_some() {
            self.textures.files.context.area_lights.insert(material);
        }
        let Some(shape) =
            self.shapes.id(shape, self.textures.scene, &mut self.textures.files.context.origins)
        else {
            return Ok(None);
        };
        let content = Content::Surface { shape, material, flipped };
        Ok(Some(Object { visibility, ..self.place(name, transform, content, &place)? }))
    }

    fn place(
        &self,
        name: Arc<str>,
        transform: Animated,
        content: Content,
        place: &Place,
    ) -> Result<Object> {
        let (transform, motion) = self.shutter.follow(transform, place, self.textures.files)?;
        Ok(Object { motion, ..Object::new(name, transform, content) })
    }

    fn material(
        &mut self,
        (surface, media): (Option<usize>, [Option<MediumId>; 2]),
        emission: Option<Emission>,
        opacity: Value,
        displacement: Option<(Value, f32)>,
    ) -> MaterialId {
        let light = emission.as_ref().map(|light| {
            (Value::from(light.radiance).into(), light.pattern.into(), light.two_sided)
        });
        let moved = displacement.map(|(height, length)| (height.into(), length.to_bits()));
        let key = MaterialKey {
            surface,
            media,
            opacity: opacity.into(),
            emission: light,
            displacement: moved,
        };
        // pbrt shades with the normals of the triangles that it has displaced.
        let displacement = displacement.map(|(height, length)| Displacement {
            rate: Some(Rate::Length(length.clamp(f32::MIN_POSITIVE, f32::MAX))),
            detail: false,
            ..Displacement::new(height, Along::Normal)
        });
        *self.materials.entry(key).or_insert_with(|| {
            let plain = match surface.map(|surface| &self.surfaces.entries[surface]) {
                Some(entry) => Material {
                    opacity,
                    ..Material::new(entry.name.clone(), (*entry.surface).clone())
                },
                None => Material::boundary("interface", None),
            };
            let [medium, outer_medium] = media;
            self.textures.scene.add_material(Material {
                emission,
                displacement,
                medium,
                outer_medium,
                ..plain
            })
        })
    }
}
