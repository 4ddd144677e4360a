//! The `[objects.NAME]` and `[groups.NAME]` tables.
//!
//! Invariant: a file is read once however often it is placed, and all its placements share its
//! shapes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glam::{DAffine3, DMat3, DVec3};
use sheaf_scene::{
    self as scene, Content, GroupId, Material, MaterialId, MediumId, Result, Scene, Shape, ShapeId,
    limits,
};

use super::key::{Key, Short, Spread, Vector, table, words};
use super::materials::Materials;
use super::media::Media;
use super::overrides::{Repainter, fill};
use super::stack::{ANY, Bounds, POSITIVE, Stack};
use super::subdivision::{Scheme, Subdivision};
use super::{Named, Shot, entries, named, primitives};
use crate::shapes::{Subdivider, is_clockwise};
use crate::source::format_of;
use crate::{Context, defaults, file, groom, media};

/// At 14 levels, one triangle reaches the limit on a mesh.
const LEVELS: Bounds = Bounds(0.0..=14.0, "0 to 14");

words!(ObjectType { Sphere, Box, Rect, Disk, Cylinder });

table! {
    /// A model, a simple shape or an instance of a group.
    Object {
        /// A simple shape.
        r#type: ObjectType,
        /// A model, instead of a type.
        file: String,
        /// The name of a group to instance, instead of a type.
        group: String,
        /// `false` leaves it out.
        enabled: bool,
        /// Sphere, disk, cylinder: the radius. File: that of all its particles and curves.
        radius: f64,
        /// Box, rect: the length along X, Y and Z; a rect has two, along X and Z.
        size: Size,
        /// Cylinder: the length along Y.
        height: f64,
        /// Makes it a subdivision surface: a scheme, or a table.
        #[schemars(with = "Short<Scheme, Subdivision>")]
        subdivision: Subdivision,
        /// File: a fixed number of levels of Loop subdivision, instead of `subdivision`.
        subdivide: u32,
        /// Applied first.
        scale: Spread<3>,
        /// Applied second: about X, then Y, then Z.
        rotate: Vector,
        /// Applied last.
        translate: Vector,
        /// The name of a material, which replaces any that the file or group has.
        material: String,
        /// The name of one of the `[media]`, which fills it. Without a `material`, its surface is unseen.
        medium: String,
        /// The rays that can meet it.
        visibility: Visibility,
    }
}

impl Object {
    /// Whether `subdivide` is there, and later than `subdivision`.
    fn has_levels(&self) -> bool {
        self.subdivide.order() > Subdivision::order(&self.subdivision)
    }
}

/// One length for every axis, or one for each.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "expected a number or a list of numbers")]
pub enum Size {
    Uniform(f64),
    Each(Vec<f64>),
}

table! {
    /// Objects that are instanced together.
    Group {
        /// Its members, by name.
        objects: Named<Object>,
    }
}

table! {
    /// The kinds of ray that can meet an object.
    Visibility {
        /// Rays from the camera.
        camera: bool,
        /// Reflected and refracted rays.
        indirect: bool,
        /// Rays towards lights: `false` casts no shadow.
        shadow: bool,
    }
}

/// `current`, changed as `table` says.
pub fn visibility(
    stack: &Stack,
    table: &Key<Visibility>,
    current: scene::Visibility,
) -> scene::Visibility {
    table.peek().map_or(current, |keys| scene::Visibility {
        camera: stack.or(&keys.camera, current.camera),
        indirect: stack.or(&keys.indirect, current.indirect),
        shadow: stack.or(&keys.shadow, current.shadow),
    })
}

/// The turn about the fixed X, then Y, then Z axes.
pub fn rotation(stack: &Stack, key: &Key<Vector>) -> DMat3 {
    let [x, y, z] = stack.get(key).map_or([0.0; 3], |angles| angles.0.map(f64::to_radians));
    DMat3::from_rotation_z(z) * DMat3::from_rotation_y(y) * DMat3::from_rotation_x(x)
}

/// Appends the groups and objects of `shot` to `scene`.
pub fn add<'a>(
    stack: &'a Stack,
    shot: &'a Shot,
    (materials, media): (&'a Materials, &'a Media),
    scene: &'a mut Scene,
    context: &'a mut Context,
) -> Result<()> {
    let inner = |group: &'a Group| entries(&group.objects).map(|(.., keys)| &keys.group).collect();
    let ordered = named::in_order(stack, &shot.groups, "group", 1..=limits::INSTANCE_DEPTH, inner)?;
    let mut builder = Builder {
        stack,
        materials,
        media,
        filled: HashMap::new(),
        scene,
        context,
        groups: HashMap::new(),
        files: HashMap::new(),
        subdivided: HashMap::new(),
        subdividers: HashMap::new(),
        neutral: None,
        repainter: Repainter::default(),
    };
    for (name, _, group) in ordered {
        let objects = builder.objects(name, &group.objects)?;
        builder.groups.insert(name, builder.scene.add_group(scene::Group { objects }));
    }
    let objects = builder.objects("", &shot.objects)?;
    builder.scene.objects.extend(objects);
    Ok(())
}

struct Builder<'a, 'b> {
    stack: &'a Stack,
    materials: &'a Materials<'a>,
    media: &'a Media<'a>,
    /// The material that stands for each material, or none, around each medium.
    filled: HashMap<(Option<MaterialId>, MediumId), MaterialId>,
    scene: &'a mut Scene,
    context: &'a mut Context<'b>,
    groups: HashMap<&'a str, GroupId>,
    files: HashMap<PathBuf, Vec<scene::Object>>,
    subdivided: HashMap<(ShapeId, u32), ShapeId>,
    /// By what they are asked.
    subdividers: HashMap<String, Subdivider>,
    neutral: Option<MaterialId>,
    repainter: Repainter,
}

impl Builder<'_, '_> {
    /// The objects of `section`, with names under `parent`.
    fn objects(
        &mut self,
        parent: &str,
        section: &Key<Named<Object>>,
    ) -> Result<Vec<scene::Object>> {
        let stack = self.stack;
        let mut objects = Vec::new();
        for (name, table, keys) in entries(section) {
            let name = crate::child_name(parent, name);
            let scale = DMat3::from_diagonal(stack.numbers(&keys.scale, 1.0, &ANY)?.into());
            let translation = stack.get(&keys.translate).map_or(DVec3::ZERO, |to| to.0.into());
            let transform =
                DAffine3::from_mat3_translation(rotation(stack, &keys.rotate) * scale, translation);
            let material = named::find(stack, self.materials, "materials", &keys.material)?;
            let medium = named::find(stack, self.media, "media", &keys.medium)?;
            let material = medium.map(|medium| self.filled(material, medium)).or(material);
            let enabled = stack.or(&keys.enabled, true);
            // Read here too, in case the file is empty.
            visibility(stack, &keys.visibility, scene::Visibility::ALL);
            let subdivision = keys.subdivision.peek().filter(|_| !keys.has_levels());
            let refinement = subdivision.map(|keys| keys.refinement(stack)).transpose()?;
            for mut part in self.parts(&name, table, keys, material)? {
                part.name = crate::child_name(&name, &part.name);
                part.transform = transform * part.transform;
                part.motion = part.motion.take().map(|motion| motion.map(|key| transform * key));
                part.visibility = visibility(stack, &keys.visibility, part.visibility);
                if let Some(refinement) = refinement {
                    let known = self.subdividers.entry(format!("{refinement:?}"));
                    let subdivider = known.or_insert_with(|| Subdivider::new(refinement));
                    part.content =
                        subdivider.change(self.scene, &mut self.context.origins, part.content);
                }
                if let Some(material) = material {
                    part.content = self.repainter.repaint(self.scene, part.content, material);
                }
                objects.extend(enabled.then_some(part));
            }
        }
        Ok(objects)
    }

    /// What the table places, in its own space. The latest of `type`, `file` and `group` decides.
    fn parts(
        &mut self,
        name: &str,
        table: &Key<Object>,
        keys: &Object,
        material: Option<MaterialId>,
    ) -> Result<Vec<scene::Object>> {
        let stack = self.stack;
        if keys.file.order() > keys.r#type.order().max(keys.group.order()) {
            return self.file(keys);
        }
        if keys.group.order() > keys.r#type.order() {
            let group = named::find(stack, &self.groups, "groups", &keys.group)?;
            return Ok(Vec::from_iter(
                group.map(|id| scene::Object::instance("", DAffine3::IDENTITY, id)),
            ));
        }
        let radius = || stack.number(&keys.radius, 0.5, &POSITIVE);
        let pieces = match stack.get(&keys.r#type) {
            None => return Err(stack.lacks(table, "type`, `file` or `group")),
            Some(ObjectType::Sphere) => vec![primitives::sphere(radius()?)],
            Some(ObjectType::Disk) => vec![primitives::disk(radius()?)],
            Some(ObjectType::Box) => vec![primitives::cuboid(name, self.size(&keys.size)?)],
            Some(ObjectType::Rect) => vec![primitives::rect(name, self.size(&keys.size)?)],
            Some(ObjectType::Cylinder) => {
                primitives::cylinder(radius()?, stack.number(&keys.height, 1.0, &POSITIVE)?).into()
            }
        };
        let material = material.unwrap_or_else(|| {
            *self.neutral.get_or_insert_with(|| self.scene.add_material(defaults::material()))
        });
        let place =
            |(shape, turn)| scene::Object::surface("", turn, self.scene.add_shape(shape), material);
        Ok(pieces.into_iter().map(place).collect())
    }

    fn size<const N: usize>(&self, key: &Key<Size>) -> Result<[f64; N]> {
        let size = match self.stack.get(key) {
            None => [1.0; N],
            Some(&Size::Uniform(length)) => [length; N],
            Some(Size::Each(lengths)) => lengths[..]
                .try_into()
                .map_err(|_| self.stack.error(key, format!("expected a number or {N} numbers")))?,
        };
        self.stack.check(key, &size, &POSITIVE).map(|()| size)
    }

    fn file(&mut self, keys: &Object) -> Result<Vec<scene::Object>> {
        let levels =
            if keys.has_levels() { self.stack.number(&keys.subdivide, 0, &LEVELS)? } else { 0 };
        let Some(path) = self.path(&keys.file) else { return Ok(Vec::new()) };
        if format_of(&path) == "toml" {
            return Err(self
                .stack
                .error(&keys.file, "a shot file can be included, but not placed"));
        }
        if !self.files.contains_key(&path) {
            let objects =
                crate::read_objects(&path, self.stack.place(&keys.file), self.scene, self.context)?;
            self.files.insert(path.clone(), objects);
        }
        let mut objects = self.files[&path].clone();
        if keys.radius.peek().is_some() {
            let radius = self.stack.number(&keys.radius, 1.0, &POSITIVE)? as f32;
            if !groom::Resizer::new(radius).apply(self.scene, &mut objects) {
                self.context.diagnostics.warn(
                    self.stack.place(&keys.radius),
                    "`radius` has no effect on a file without curves or particles",
                );
            }
        }
        for object in objects.iter_mut().filter(|_| levels > 0) {
            if let Content::Surface { shape, flipped, .. } = &mut object.content
                && let plain = self.context.origins.unrefined(*shape)
                && let Shape::Mesh(cage) | Shape::Loop { cage, .. } = self.scene[plain].clone()
            {
                *flipped ^= !is_clockwise(&self.scene[*shape]);
                *shape = *self.subdivided.entry((plain, levels)).or_insert_with(|| {
                    self.context.origins.refine(self.scene, plain, Shape::Loop { cage, levels })
                });
            } else {
                let message = "instances, curves and exact shapes within a file are not subdivided";
                self.context.diagnostics.warn(self.stack.place(&keys.subdivide), message);
            }
        }
        Ok(objects)
    }

    /// The file that `key` names. In the name of a file of grids, `####` stands for the frame.
    fn path(&mut self, key: &Key<String>) -> Option<PathBuf> {
        let mut written = self.stack.get(key)?.clone();
        let pattern = Path::new(&written);
        if media::FORMATS.contains(&format_of(pattern).as_str()) && file::has_frame(pattern) {
            let frame = self.context.frame(self.scene, None).floor();
            written = file::numbered(pattern, Some(frame)).display().to_string();
        }
        self.context.resolve(self.stack.writer(key).path(), &written, self.stack.place(key))
    }

    /// `material`, or an unseen surface, around `medium`.
    fn filled(&mut self, material: Option<MaterialId>, medium: MediumId) -> MaterialId {
        *self.filled.entry((material, medium)).or_insert_with(|| match material {
            Some(material) => fill(self.scene, self.context, material, medium),
            None => self
                .scene
                .add_material(Material::boundary(self.scene[medium].name.clone(), Some(medium))),
        })
    }
}
