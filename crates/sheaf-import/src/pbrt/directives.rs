//! Runs the statements of a file and those it includes, keeping pbrt's graphics state.
//!
//! Invariant: only includes recurse, and both their depth and their number are limited.

use std::collections::HashMap;
use std::mem;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use glam::{DAffine3, DMat4, DVec3, DVec4};
use sheaf_scene::{Error, Result, Scene, Shape};

use super::assemble::{Definition, Placed, Sides, World};
use super::curves::{Grooms, Kinship};
use super::files::Files;
use super::lexer::{Fault, Lexer, Token};
use super::light::{self, AreaLight};
use super::material::MaterialRef;
use super::medium;
use super::motion::Animated;
use super::parameters::{Defaults, Kind, Parameters, Place};
use super::settings::Header;
use super::shape::{self, Geometry};
use super::texture::{Input, TextureKind};
use crate::source::Source;
use crate::spectrum::ColourSpace;

/// Reads `path`. Lights go straight into `scene`; the rest waits for its names.
pub(super) fn parse(path: &Path, files: &mut Files, scene: &mut Scene) -> Result<(Header, World)> {
    let mut parser = Parser {
        header: Header::new(Place { file: path.display().to_string().into(), line: 1 }),
        files,
        scene,
        world: World::default(),
        grooms: Grooms::default(),
        state: State::default(),
        blocks: Vec::new(),
        definition: None,
        systems: HashMap::new(),
        in_world: false,
        statements: 0,
    };
    parser.file(path)?;
    if let Some(block) = parser.blocks.last() {
        let cause = "this block is never closed; the file may be cut short";
        return Err(Error::at(&block.place, cause));
    }
    for groom in parser.grooms.finish(parser.files) {
        let (index, shape) = groom?;
        parser.world.shapes.fill(index, shape);
    }
    parser.world.edge_scale = parser.header.edge_scale;
    Ok((parser.header, parser.world))
}

/// What `AttributeBegin` saves.
#[derive(Clone, Default)]
struct State {
    transform: Animated,
    /// The ends of `transform` that statements leave alone.
    held: [bool; 2],
    reversed: bool,
    space: ColourSpace,
    material: MaterialRef,
    area_light: Option<Rc<AreaLight>>,
    shape_defaults: Defaults,
    light_defaults: Defaults,
    material_defaults: Defaults,
    texture_defaults: Defaults,
    medium_defaults: Defaults,
    media: Sides,
}

/// An open `AttributeBegin` or `ObjectBegin`.
struct Block {
    saved: State,
    is_object: bool,
    place: Place,
}

/// Why a statement failed.
enum Failure {
    /// Still to be shown with the text of its file.
    Text(Fault),
    Other(Error),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Text(fault)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

type Outcome<T = ()> = Result<T, Failure>;

/// A statement whose first word has been read.
struct Statement<'s, 't> {
    directive: Token<'t>,
    lexer: &'s mut Lexer<'t>,
    place: Place,
    space: ColourSpace,
}

impl Statement<'_, '_> {
    fn parameters(&mut self) -> Result<Parameters, Fault> {
        Parameters::parse(self.lexer, self.place.clone(), self.space)
    }

    fn name(&mut self) -> Result<Arc<str>, Fault> {
        Ok(self.lexer.string()?.into())
    }

    fn failure(&self, cause: impl Into<String>) -> Failure {
        self.directive.fault(cause).into()
    }
}

struct Parser<'p, 'c, 'd> {
    files: &'p mut Files<'c, 'd>,
    scene: &'p mut Scene,
    header: Header,
    world: World,
    grooms: Grooms,
    state: State,
    blocks: Vec<Block>,
    /// The object being defined.
    definition: Option<(Arc<str>, Vec<Placed>)>,
    systems: HashMap<Arc<str>, [DAffine3; 2]>,
    in_world: bool,
    statements: usize,
}

impl Parser<'_, '_, '_> {
    fn file(&mut self, path: &Path) -> Result<()> {
        let source = Source::read(path, self.files.diagnostics())?;
        let outcome = self.text(&source.text, path.display().to_string().into());
        outcome.map_err(|failure| match failure {
            Failure::Text(fault) => source.error(fault.span, fault.cause),
            Failure::Other(error) => error,
        })
    }

    fn text(&mut self, text: &str, file: Arc<str>) -> Outcome {
        let lexer = &mut Lexer::new(text);
        while lexer.peek().is_some() {
            let directive = lexer.token()?;
            let place = Place { file: file.clone(), line: directive.line };
            self.statement(&mut Statement { directive, lexer, place, space: self.state.space })?;
            self.statements += 1;
        }
        Ok(())
    }

    fn statement(&mut self, s: &mut Statement) -> Outcome {
        match s.directive.text {
            "Include" => self.include(s)?,
            "Import" => {
                let saved = self.state.clone();
                self.include(s)?;
                self.state = saved;
            }
            "WorldBegin" => self.begin_world(s)?,
            "WorldEnd" => {
                return Err(s.failure("this is a pbrt-v3 file; convert it with `pbrt --upgrade`"));
            }
            "Camera" | "Film" | "PixelFilter" | "Sampler" | "Integrator" | "Accelerator" => {
                self.setting(s)?;
            }
            "Option" => {
                let name = s.lexer.string()?;
                self.header.option(&name, s.lexer.token()?, &s.place, self.files)?;
            }
            "ColorSpace" => self.state.space = colour_space(s.lexer.token()?)?,

            // pbrt-v4 treats the two pairs alike.
            "AttributeBegin" | "TransformBegin" => self.open(s, false),
            "AttributeEnd" | "TransformEnd" => self.close(s, false)?,
            "Attribute" => self.attribute(s)?,
            "ReverseOrientation" => self.state.reversed ^= true,

            "Identity" => self.change_transform(|_| DAffine3::IDENTITY),
            "Transform" => {
                let matrix = self.matrix(s)?;
                self.change_transform(|_| matrix);
            }
            "ConcatTransform" => self.concatenate(self.matrix(s)?),
            "Translate" => self.concatenate(DAffine3::from_translation(s.lexer.numbers()?.into())),
            "Scale" => self.concatenate(DAffine3::from_scale(s.lexer.numbers()?.into())),
            "Rotate" => self.concatenate(rotation(s)?),
            "LookAt" => self.concatenate(look_at(s)?),
            "CoordinateSystem" => {
                self.systems.insert(s.name()?, self.state.transform.ends);
            }
            "CoordSysTransform" => self.restore_system(s)?,
            "ActiveTransform" => self.active_transform(s)?,
            "TransformTimes" => self.state.transform.times = s.lexer.numbers()?,

            "Texture" => self.texture(s)?,
            "Material" => {
                let material = s.parameters()?.or(&self.state.material_defaults);
                self.state.material = self.world.materials.declare(material);
            }
            "MakeNamedMaterial" => {
                let material = s.parameters()?.or(&self.state.material_defaults);
                self.world.materials.declare_named(material)?;
            }
            "NamedMaterial" => self.state.material = MaterialRef::Named(s.name()?),
            "MakeNamedMedium" => {
                let list = s.parameters()?.or(&self.state.medium_defaults);
                let medium =
                    medium::read(&list, self.still_transform(s, "medium"), self.files, self.scene)?;
                self.world.media.declare(&list, self.scene.add_medium(medium))?;
            }
            "MediumInterface" => {
                let inside = s.name()?;
                let outside = if s.lexer.peek() == Some(b'"') { s.name()? } else { inside.clone() };
                self.state.media =
                    [inside, outside].map(|name| Some(name).filter(|name| !name.is_empty()));
            }
            "LightSource" => {
                let list = s.parameters()?.or(&self.state.light_defaults);
                let transform = self.still_transform(s, "light");
                let light = light::read(&list, transform, self.files, self.scene)?;
                self.scene.lights.push(light);
            }
            "AreaLightSource" => {
                let list = s.parameters()?.or(&self.state.light_defaults);
                self.state.area_light =
                    Some(AreaLight::read(&list, self.files, self.scene)?.into());
            }
            "Shape" => self.shape(s)?,
            "ObjectBegin" => self.begin_object(s)?,
            "ObjectEnd" => {
                self.close(s, true)?;
                if let Some((name, shapes)) = self.definition.take() {
                    self.world.definitions.insert(name, Definition::Pending(shapes));
                }
            }
            "ObjectInstance" if self.definition.is_some() => {
                return Err(s.failure("pbrt allows no instance inside ObjectBegin"));
            }
            "ObjectInstance" => {
                let (name, transform) = (s.name()?, self.state.transform);
                self.world.instance(name, transform, s.place.clone());
            }
            _ => return Err(s.failure("expected a directive, such as Shape")),
        }
        Ok(())
    }

    fn include(&mut self, s: &mut Statement) -> Outcome {
        let written = s.lexer.string()?;
        if let Some(path) = self.files.find(&written, &s.place) {
            self.files.context.enter(&path, &s.place)?;
            self.file(&path)?;
            self.files.context.leave();
        }
        Ok(())
    }

    fn begin_world(&mut self, s: &Statement) -> Outcome {
        if mem::replace(&mut self.in_world, true) {
            return Err(s.failure("the world has already begun"));
        }
        self.header.is_present |= self.statements > 0;
        self.state.transform.ends = [DAffine3::IDENTITY; 2];
        self.state.held = [false; 2];
        self.systems.insert("world".into(), self.state.transform.ends);
        Ok(())
    }

    fn setting(&mut self, s: &mut Statement) -> Outcome {
        if self.in_world {
            return Err(s.failure("this must come before WorldBegin"));
        }
        let list = s.parameters()?;
        self.header.is_present = true;
        match s.directive.text {
            "Camera" => {
                let [start, end] = self.state.transform.ends.map(|end| invert(end, &list));
                let ends = [start?, end?];
                self.header.camera_to_world = Animated { ends, ..self.state.transform };
                self.header.camera = list;
                self.header.camera_medium = self.state.media[1].clone();
                self.systems.insert("camera".into(), ends);
            }
            "Film" => self.header.film = list,
            "PixelFilter" => self.header.filter = list,
            "Sampler" => self.header.sampler = list,
            "Integrator" => self.header.integrator = list,
            // The accelerator never changes the picture.
            _ => {}
        }
        Ok(())
    }

    fn open(&mut self, s: &Statement, is_object: bool) {
        self.blocks.push(Block { saved: self.state.clone(), is_object, place: s.place.clone() });
    }

    fn close(&mut self, s: &Statement, is_object: bool) -> Outcome {
        match self.blocks.pop() {
            Some(block) if block.is_object == is_object => self.state = block.saved,
            Some(block) => {
                return Err(s.failure(format!("the block from {} is still open", block.place)));
            }
            None if is_object => return Err(s.failure("there is no ObjectBegin to end")),
            None => self.files.warn(&s.place, "an AttributeEnd that ends nothing is ignored"),
        }
        Ok(())
    }

    fn attribute(&mut self, s: &mut Statement) -> Outcome {
        let list = s.parameters()?;
        let defaults = match &*list.class {
            "shape" => &mut self.state.shape_defaults,
            "light" => &mut self.state.light_defaults,
            "material" => &mut self.state.material_defaults,
            "texture" => &mut self.state.texture_defaults,
            "medium" => &mut self.state.medium_defaults,
            _ => return Err(list.unknown("attribute target").into()),
        };
        Ok(list.store(defaults)?)
    }

    fn change_transform(&mut self, change: impl Fn(DAffine3) -> DAffine3) {
        for (end, is_held) in self.state.transform.ends.iter_mut().zip(self.state.held) {
            if !is_held {
                *end = change(*end);
            }
        }
    }

    /// The transform of `what`, which pbrt does not move.
    fn still_transform(&self, s: &Statement, what: &str) -> DAffine3 {
        if self.state.transform.moves() {
            self.files.warn(&s.place, format_args!("as in pbrt, a {what} stays where it starts"));
        }
        self.state.transform.start()
    }

    fn concatenate(&mut self, transform: DAffine3) {
        self.change_transform(|current| current * transform);
    }

    fn matrix(&self, s: &mut Statement) -> Outcome<DAffine3> {
        let matrix = DMat4::from_cols_array(&s.lexer.numbers()?);
        let w = matrix.w_axis.w;
        if w == 0.0 {
            return Err(s.failure("the last element of this matrix is zero"));
        }
        if !(matrix.row(3) / w).abs_diff_eq(DVec4::W, 1e-6) {
            self.files.warn(&s.place, "the projective part of a transform is ignored");
        }
        Ok(DAffine3::from_mat4(matrix / w))
    }

    fn restore_system(&mut self, s: &mut Statement) -> Outcome {
        let name = s.name()?;
        match self.systems.get(&name) {
            Some(&ends) => self.state.transform.ends = ends,
            None => {
                let message = format_args!("the unknown coordinate system \"{name}\" is ignored");
                self.files.warn(&s.place, message);
            }
        }
        Ok(())
    }

    fn active_transform(&mut self, s: &mut Statement) -> Outcome {
        let time = s.lexer.token()?;
        self.state.held = match time.text {
            "All" => [false, false],
            "StartTime" => [false, true],
            "EndTime" => [true, false],
            _ => return Err(time.fault("expected All, StartTime or EndTime").into()),
        };
        Ok(())
    }

    fn texture(&mut self, s: &mut Statement) -> Outcome {
        let name = s.name()?;
        let token = s.lexer.token()?;
        let kind = match &*token.string()? {
            "float" => TextureKind::Float,
            "spectrum" => TextureKind::Spectrum,
            _ => return Err(token.fault("expected \"float\" or \"spectrum\"").into()),
        };
        let list = s.parameters()?.or(&self.state.texture_defaults);
        let transform = self.still_transform(s, "texture");
        self.world.textures.declare(name, kind, transform, list);
        Ok(())
    }

    fn begin_object(&mut self, s: &mut Statement) -> Outcome {
        let name = s.name()?;
        if self.definition.is_some() {
            return Err(s.failure("pbrt allows no ObjectBegin inside another"));
        }
        if self.world.definitions.contains_key(&name) {
            return Err(s.failure(format!("the object \"{name}\" is defined twice")));
        }
        self.open(s, true);
        self.definition = Some((name, Vec::new()));
        Ok(())
    }

    fn shape(&mut self, s: &mut Statement) -> Outcome {
        let list = s.parameters()?.or(&self.state.shape_defaults);
        if list.class == "curve" {
            return Ok(self.curve(list)?);
        }
        let Some(geometry) = shape::read(&list, self.files, &mut self.world.shapes)? else {
            return Ok(());
        };
        let state = &self.state;
        let emission = state.area_light.as_ref().map(|light| {
            if self.definition.is_some() {
                self.files.warn(&s.place, "instanced area lights shine, though not in pbrt");
            }
            light.emission(|| geometry.emitting_area(state.transform.start(), &list, self.files))
        });
        let (emission, alpha) = (emission.transpose()?, alpha(&list)?);
        let displacement = shape::displacement(&list, state.transform.start())?;
        list.report_unused("shape", self.files.diagnostics());
        let flipped = state.reversed ^ self.is_inside_out(&geometry, &s.place);
        self.place(Placed {
            flipped,
            name: geometry.name,
            emission,
            displacement,
            ..self.placed(geometry.index, alpha, list.place)
        });
        Ok(())
    }

    fn curve(&mut self, list: Parameters) -> Result<()> {
        let (State { transform, material, media, reversed, area_light, .. }, alpha) =
            (&self.state, alpha(&list)?);
        if area_light.is_some() {
            self.files.warn(&list.place, "as in pbrt, a curve cannot be an area light");
        }
        let numbers =
            transform.ends.iter().flat_map(DAffine3::to_cols_array).chain(transform.times);
        let kinship = Kinship {
            transform: numbers.map(f64::to_bits).collect(),
            material: material.clone(),
            media: media.clone(),
            is_reversed: *reversed,
            alpha: format!("{alpha:?}"),
            definition: self.definition.as_ref().map(|(name, _)| name.clone()),
        };
        let started = self
            .grooms
            .add(&list, kinship, self.files, || self.world.shapes.push(None, Default::default()))?;
        list.report_unused("shape", self.files.diagnostics());
        if let Some(shape) = started {
            self.place(self.placed(shape, alpha, list.place));
        }
        Ok(())
    }

    /// A plain `shape`, with the state that is in force.
    fn placed(&self, shape: usize, alpha: Input, place: Place) -> Placed {
        let State { transform, reversed: flipped, material, media, .. } = &self.state;
        Placed {
            name: place.short_name(),
            place,
            shape,
            transform: *transform,
            flipped: *flipped,
            material: material.clone(),
            media: media.clone(),
            emission: None,
            alpha,
            displacement: None,
        }
    }

    fn place(&mut self, placed: Placed) {
        match &mut self.definition {
            Some((_, shapes)) => shapes.push(placed),
            None => self.world.placed.push(placed),
        }
    }

    /// pbrt turns a mirrored quadric inside out where rays hit it (`flipNormal` in shapes.h), but
    /// not where it samples it as a light. A mirrored mesh keeps its front.
    fn is_inside_out(&self, geometry: &Geometry, place: &Place) -> bool {
        let mirrored = self.state.transform.start().matrix3.determinant() < 0.0;
        if !(mirrored && matches!(geometry.shape, Shape::Quadric(_))) {
            return false;
        }
        let emits = self.state.area_light.is_some();
        if emits {
            let message = "pbrt shows a mirrored quadric light on one side and shines it from \
                           the other; here the side that shines does both";
            self.files.warn(place, message);
        }
        !emits
    }
}

fn alpha(list: &Parameters) -> Result<Input> {
    list.find("alpha", &[Kind::Float, Kind::Texture])
        .map_or(Ok(Input::Constant(1.0)), |alpha| Input::number(list, alpha))
}

/// The inverse of the transform that is in force at the statement `list`.
pub(super) fn invert(transform: DAffine3, list: &Parameters) -> Result<DAffine3> {
    let inverse = Some(transform.inverse()).filter(DAffine3::is_finite);
    inverse.ok_or_else(|| list.error("the transform here has no inverse"))
}

fn colour_space(name: Token) -> Result<ColourSpace, Fault> {
    match &*name.string()?.to_ascii_lowercase() {
        "srgb" => Ok(ColourSpace::Rec709),
        "dci-p3" => Ok(ColourSpace::P3),
        "rec2020" => Ok(ColourSpace::Rec2020),
        "aces2065-1" => Ok(ColourSpace::Aces),
        _ => Err(name.fault("expected srgb, dci-p3, rec2020 or aces2065-1")),
    }
}

fn rotation(s: &mut Statement) -> Outcome<DAffine3> {
    let [degrees, x, y, z] = s.lexer.numbers()?;
    match DVec3::new(x, y, z).try_normalize() {
        Some(axis) => Ok(DAffine3::from_axis_angle(axis, degrees.to_radians())),
        None if degrees == 0.0 => Ok(DAffine3::IDENTITY),
        None => Err(s.failure("the axis has no length")),
    }
}

/// From the world to a camera that looks along +Z.
fn look_at(s: &mut Statement) -> Outcome<DAffine3> {
    let numbers: [f64; 9] = s.lexer.numbers()?;
    let [eye, target, up] = [0, 3, 6].map(|at| DVec3::from_slice(&numbers[at..]));
    let forward = (target - eye).normalize_or_zero();
    let Some(right) = up.cross(forward).try_normalize() else {
        return Err(s.failure("the view has no direction, or runs along the up vector"));
    };
    Ok(DAffine3::from_cols(right, forward.cross(right), forward, eye).inverse())
}
