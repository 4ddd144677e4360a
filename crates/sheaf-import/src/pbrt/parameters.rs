//! The typed parameter lists of statements.
//!
//! Invariant: a lookup marks what it finds, so whatever nothing looked up can be reported. As in
//! pbrt, a lookup matches the type as well as the name, and the last match wins.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::rc::Rc;
use std::sync::Arc;

use glam::DVec3;
use sheaf_scene::{Diagnostics, Error, Result};

use super::lexer::{Fault, Lexer};
use crate::spectrum::ColourSpace;

/// Parameters in one list. Lookups scan it, so this keeps them quick.
const MOST_PARAMETERS: usize = 256;

/// Where a statement starts.
#[derive(Clone, Debug)]
pub(super) struct Place {
    pub file: Arc<str>,
    pub line: usize,
}

impl Place {
    /// `file.pbrt:LINE`, which names what has no name and stays the same when the scene moves.
    pub fn short_name(&self) -> Arc<str> {
        let file = self.file.rsplit(std::path::is_separator).next().unwrap_or(&self.file);
        format!("{file}:{}", self.line).into()
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// The declared type of a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Bool,
    Integer,
    Float,
    Point2,
    Vector2,
    Point3,
    Vector3,
    Normal,
    Rgb,
    Blackbody,
    Spectrum,
    String,
    Texture,
}

/// Each type's spelling, then older ones.
const KINDS: [(&str, Kind); 17] = [
    ("bool", Kind::Bool),
    ("integer", Kind::Integer),
    ("float", Kind::Float),
    ("point2", Kind::Point2),
    ("vector2", Kind::Vector2),
    ("point3", Kind::Point3),
    ("vector3", Kind::Vector3),
    ("normal", Kind::Normal),
    ("rgb", Kind::Rgb),
    ("blackbody", Kind::Blackbody),
    ("spectrum", Kind::Spectrum),
    ("string", Kind::String),
    ("texture", Kind::Texture),
    ("point", Kind::Point3),
    ("vector", Kind::Vector3),
    ("normal3", Kind::Normal),
    ("color", Kind::Rgb),
];

/// One `"type name" [values]`. Integers and Booleans are held, exactly, as numbers.
#[derive(Debug)]
pub(super) struct Parameter {
    pub kind: Kind,
    pub numbers: Vec<f64>,
    pub strings: Vec<String>,
    /// The colour space in force where it was written.
    pub space: ColourSpace,
    name: Box<str>,
    used: Cell<bool>,
}

impl Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = KINDS.iter().find(|entry| entry.1 == self.kind).map_or("", |entry| entry.0);
        write!(f, "\"{kind} {}\"", self.name)
    }
}

impl Parameter {
    fn parse(lexer: &mut Lexer, space: ColourSpace) -> Result<Self, Fault> {
        let token = lexer.token()?;
        let declaration = token.string()?;
        let mut words = declaration.split_ascii_whitespace();
        let (Some(kind), Some(name)) = (words.next(), words.next()) else {
            return Err(token.fault("expected a type and a name, such as \"float radius\""));
        };
        let Some(&(_, kind)) = KINDS.iter().find(|entry| entry.0 == kind) else {
            return Err(token.fault("unknown parameter type"));
        };
        let (mut numbers, mut strings) = (Vec::new(), Vec::new());
        // A bad vertex costs its own faces, later, and not the scene.
        let per_vertex = matches!(name, "P" | "N" | "S" | "uv");
        let list = lexer.eat(b'[');
        while !(list && lexer.eat(b']')) {
            let value = lexer.token()?;
            match kind {
                Kind::String | Kind::Texture => strings.push(value.string()?.into()),
                Kind::Spectrum if value.is_string() => strings.push(value.string()?.into()),
                Kind::Integer => numbers.push(value.integer()?.into()),
                Kind::Bool => match value.text.trim_matches('"') {
                    "true" => numbers.push(1.0),
                    "false" => numbers.push(0.0),
                    _ => return Err(value.fault("expected true or false")),
                },
                _ if per_vertex => numbers.push(value.number()?),
                _ => numbers.push(value.finite()?),
            }
            if !list {
                break;
            }
        }
        Ok(Self { kind, numbers, strings, space, name: name.into(), used: Cell::new(false) })
    }

    fn same_slot(&self, other: &Self) -> bool {
        self.kind == other.kind && self.name == other.name
    }
}

/// What `Attribute` statements have set for one kind of statement.
pub(super) type Defaults = Rc<Vec<Rc<Parameter>>>;

/// A statement of the form `Directive "class" parameters`.
#[derive(Debug)]
pub(super) struct Parameters {
    pub class: String,
    pub place: Place,
    /// The colour space in force.
    pub space: ColourSpace,
    own: Vec<Parameter>,
    defaults: Option<Defaults>,
}

impl Parameters {
    /// Stands for a statement that the file leaves out.
    pub fn empty(class: &str, place: Place) -> Self {
        let space = ColourSpace::default();
        Self { class: class.into(), place, space, own: Vec::new(), defaults: None }
    }

    /// Reads the class and all that follows it.
    pub fn parse(lexer: &mut Lexer, place: Place, space: ColourSpace) -> Result<Self, Fault> {
        let mut list = Self { space, ..Self::empty(&lexer.string()?, place) };
        while lexer.peek() == Some(b'"') {
            if list.own.len() == MOST_PARAMETERS {
                let cause = format!("over the limit of {MOST_PARAMETERS} parameters");
                return Err(lexer.token()?.fault(cause));
            }
            list.own.push(Parameter::parse(lexer, space)?);
        }
        Ok(list)
    }

    /// Falls back on `defaults`.
    pub fn or(self, defaults: &Defaults) -> Self {
        Self { defaults: Some(defaults.clone()), ..self }
    }

    /// Adds these parameters to `defaults`.
    pub fn store(self, defaults: &mut Defaults) -> Result<()> {
        let defaults = Rc::make_mut(defaults);
        for parameter in self.own {
            defaults.retain(|old| !old.same_slot(&parameter));
            defaults.push(parameter.into());
        }
        if defaults.len() > MOST_PARAMETERS {
            let cause = format!("over the limit of {MOST_PARAMETERS} attributes");
            return Err(Error::at(self.place, cause));
        }
        Ok(())
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error::at(&self.place, cause)
    }

    /// The error for a class that pbrt-v4 does not have.
    pub fn unknown(&self, noun: &str) -> Error {
        self.error(format_args!("pbrt-v4 has no {noun} \"{}\"", self.class))
    }

    /// The parameter of this name and any of these types.
    pub fn find(&self, name: &str, kinds: &[Kind]) -> Option<&Parameter> {
        let defaults = self.defaults.iter().flat_map(|list| list.iter().map(Rc::as_ref));
        let found =
            defaults.chain(&self.own).rfind(|p| *p.name == *name && kinds.contains(&p.kind));
        found.inspect(|parameter| parameter.used.set(true))
    }

    /// Accepts parameters, of any type, that need no diagnostic of their own.
    pub fn accept(&self, names: &[&str]) {
        for parameter in self.own.iter().filter(|parameter| names.contains(&&*parameter.name)) {
            parameter.used.set(true);
        }
    }

    /// Reports what nothing looked up. `noun` is the kind of statement.
    pub fn report_unused(&self, noun: &str, diagnostics: &Diagnostics) {
        for parameter in self.own.iter().filter(|parameter| !parameter.used.get()) {
            let class = &self.class;
            let message = format_args!("{parameter} of the {class} {noun} is not used");
            diagnostics.warn(&self.place, message);
        }
    }

    /// The numbers of `parameter`, of which there must be `N`.
    pub fn exactly<const N: usize>(&self, parameter: &Parameter) -> Result<[f64; N]> {
        let found = parameter.numbers.len();
        let wrong = |_| self.error(format_args!("{parameter} has {found} values, but needs {N}"));
        parameter.numbers.as_slice().try_into().map_err(wrong)
    }

    /// The one string of `parameter`.
    pub fn only_string<'p>(&self, parameter: &'p Parameter) -> Result<&'p str> {
        match (&parameter.strings[..], &parameter.numbers[..]) {
            ([string], []) => Ok(string),
            _ => Err(self.error(format_args!("{parameter} needs exactly one string"))),
        }
    }

    pub fn array<const N: usize>(&self, name: &str, kind: Kind) -> Result<Option<[f64; N]>> {
        self.find(name, &[kind]).map(|parameter| self.exactly(parameter)).transpose()
    }

    /// Any number of groups of `N`; none if the parameter is absent.
    pub fn groups<const N: usize>(&self, name: &str, kind: Kind) -> Result<&[[f64; N]]> {
        let Some(parameter) = self.find(name, &[kind]) else { return Ok(&[]) };
        let (groups, []) = parameter.numbers.as_chunks() else {
            let found = parameter.numbers.len();
            return Err(
                self.error(format!("{parameter} has {found} values, not a multiple of {N}"))
            );
        };
        Ok(groups)
    }

    pub fn double(&self, name: &str, default: f64) -> Result<f64> {
        Ok(self.array(name, Kind::Float)?.map_or(default, |[value]| value))
    }

    pub fn float(&self, name: &str, default: f32) -> Result<f32> {
        Ok(self.double(name, default.into())? as f32)
    }

    /// An integer that may not be negative.
    pub fn count(&self, name: &str, default: u32) -> Result<u32> {
        match self.array(name, Kind::Integer)? {
            None => Ok(default),
            Some([value]) if value >= 0.0 => Ok(value as u32),
            Some(_) => Err(self.error(format_args!("\"integer {name}\" is negative"))),
        }
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.array(name, Kind::Bool)?.map_or(default, |[value]| value != 0.0))
    }

    pub fn point(&self, name: &str, default: DVec3) -> Result<DVec3> {
        Ok(self.array::<3>(name, Kind::Point3)?.map_or(default, DVec3::from))
    }

    pub fn vector(&self, name: &str, default: DVec3) -> Result<DVec3> {
        Ok(self.array::<3>(name, Kind::Vector3)?.map_or(default, DVec3::from))
    }

    /// A string. To pbrt an empty one is absent.
    pub fn string(&self, name: &str) -> Result<Option<&str>> {
        let found = self.find(name, &[Kind::String]).map(|found| self.only_string(found));
        Ok(found.transpose()?.filter(|string| !string.is_empty()))
    }

    /// A string that must be there.
    pub fn required(&self, name: &str) -> Result<&str> {
        self.string(name)?.ok_or_else(|| self.error(format_args!("\"string {name}\" is missing")))
    }
}
