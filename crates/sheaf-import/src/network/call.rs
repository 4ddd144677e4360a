//! One node being worked out: its inputs, with their defaults.
//!
//! Invariant: an input that cannot be used is reported, and its default stands in.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt::Display;

use sheaf_scene::{Diagnostics, Error, Result, suggestion};

use super::colours::{WorkingSpace, tag};
use super::datum::{Datum, Quad};
use super::kind::{Kind, Role, is_idle};
use super::library::{self, Geometry};
use super::{Node, Port};
use crate::Context;
use crate::formulas::{Graph, Term};

/// What the nodes of one material have in common.
pub struct Shared<'a> {
    pub name: &'a str,
    pub uv_set: &'a str,
    pub space: WorkingSpace,
    pub geometry: Geometry,
    /// Those of the nodes so far.
    pub results: HashMap<usize, Datum>,
}

impl<'a> Shared<'a> {
    pub fn new(name: &'a str, uv_set: &'a str, space: WorkingSpace) -> Self {
        Self { name, uv_set, space, geometry: Geometry::default(), results: HashMap::new() }
    }
}

pub struct Call<'a, 'c> {
    pub node: &'a Node,
    pub kind: &'a Kind<'a>,
    pub graph: Graph<'a>,
    pub shared: &'a Shared<'a>,
    pub diagnostics: &'c Diagnostics,
    pub context: RefCell<&'a mut Context<'c>>,
    fault: Cell<Option<Error>>,
}

impl<'a, 'c> Call<'a, 'c> {
    pub fn new(
        node: &'a Node,
        kind: &'a Kind<'a>,
        graph: Graph<'a>,
        shared: &'a Shared<'a>,
        context: &'a mut Context<'c>,
    ) -> Self {
        let (diagnostics, context) = (context.diagnostics, RefCell::new(context));
        Self { node, kind, graph, shared, diagnostics, context, fault: Cell::new(None) }
    }

    /// The node's result.
    pub fn run(self) -> Result<Datum> {
        let result = match self.kind.role {
            Role::Function(definition) => (definition.run)(&self),
            Role::Surface(model) => library::surface(&self, model),
            Role::Unknown => return Ok(library::unknown(&self)),
        };
        self.report_unread();
        self.fault.take().map_or(Ok(result), Err)
    }

    fn report_unread(&self) {
        let (known, node) = (self.kind.inputs(self.node), self.kind.name);
        for (name, port) in &self.node.inputs {
            if known.contains(&name.as_str()) || is_idle(name, port) {
                continue;
            }
            // An input that is idle when blank is a real one, and no slip of the pen.
            let is_real = is_idle(name, &Port::Text(String::new()));
            let hint = suggestion(name, known.iter().copied().filter(|_| !is_real));
            self.warn(format_args!("the input \"{name}\" of {node} is ignored{hint}"));
        }
    }

    pub fn warn(&self, message: impl Display) {
        self.diagnostics.warn(&self.node.place, message);
    }

    /// Stops the load.
    pub fn fail(&self, cause: impl Display) -> Datum {
        self.fault.set(Some(Error::at(&self.node.place, cause)));
        Datum::Nothing
    }

    /// Reports that the input `name` is not what it should be.
    pub fn reject(&self, name: &str, wanted: &str) {
        let node = self.kind.name;
        self.warn(format_args!("the input \"{name}\" of {node} is not {wanted}, and is ignored"));
    }

    /// What the input `name` is given.
    pub fn given(&self, name: &str) -> Datum {
        match self.node.inputs.get(name) {
            None => Datum::Nothing,
            Some(Port::Link { node, output }) => self.linked(*node, output),
            Some(Port::Numbers { values, colour_space }) if matches!(values.len(), 1..=4) => {
                self.literal(name, values, colour_space.as_deref())
            }
            Some(port) => Datum::Uniform(port.clone()),
        }
    }

    fn linked(&self, node: usize, output: &str) -> Datum {
        let result = self.shared.results[&node].clone();
        if let Datum::Outputs(all) = &result {
            let named = all.iter().find(|(name, _)| *name == output).unwrap_or_else(|| {
                self.warn(format_args!("there is no output \"{output}\": the first stands in"));
                &all[0]
            });
            return named.1.clone();
        }
        let Some(whole) = self.channels(&result) else { return result };
        let selected = whole.output(output).unwrap_or_else(|| {
            self.warn(format_args!("there is no output \"{output}\": the main one stands in"));
            whole
        });
        selected.into()
    }

    fn literal(&self, name: &str, values: &[f64], colour_space: Option<&str>) -> Datum {
        if !values.iter().all(|&value| (value as f32).is_finite()) {
            // That one is infinite by default.
            if name != "attenuation_distance" {
                self.reject(name, "finite");
            }
            return Datum::Nothing;
        }
        let mut quad = Quad::constant(self.graph, values);
        let colour_space = colour_space.filter(|_| quad.width >= 3);
        if let Some(tag) =
            colour_space.and_then(|name| tag(name, &self.node.place, self.diagnostics))
        {
            quad.xyz = self.shared.space.constant(quad.xyz, tag);
        }
        quad.into()
    }

    fn channels(&self, datum: &Datum) -> Option<Quad<'a>> {
        let &Datum::Channels([xyz, w], width) = datum else { return None };
        Some(Quad { xyz: self.graph.of(xyz), w: self.graph.of(w), width })
    }

    /// The numbers that the input `name` is given, if any.
    pub fn optional(&self, name: &str) -> Option<Quad<'a>> {
        let given = self.given(name);
        if matches!(given, Datum::Uniform(_) | Datum::Shader(_) | Datum::Displacement(_)) {
            self.reject(name, "a number, a colour or a vector");
        }
        self.channels(&given)
    }

    fn declared(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let Role::Function(definition) = self.kind.role else { unreachable!("it has no table") };
        definition.inputs()
    }

    fn default(&self, name: &str) -> &'static str {
        self.declared().find(|input| input.0 == name).expect("the input is declared").1
    }

    /// The input `name`, or its default.
    pub fn quad(&self, name: &str) -> Quad<'a> {
        self.optional(name).unwrap_or_else(|| self.default_quad(name))
    }

    fn default_quad(&self, name: &str) -> Quad<'a> {
        let default = self.default(name);
        let numbers: Result<Vec<f64>, _> = default.split(',').map(str::parse).collect();
        numbers
            .map_or_else(|_| self.property(default), |numbers| Quad::constant(self.graph, &numbers))
    }

    /// Its first three channels.
    pub fn term(&self, name: &str) -> Term<'a> {
        self.quad(name).xyz
    }

    /// The first inputs, in the order of their declaration.
    pub fn quads<const N: usize>(&self) -> [Quad<'a>; N] {
        let mut declared = self.declared();
        [(); N].map(|()| self.quad(declared.next().expect("the inputs are declared").0))
    }

    /// Their first three channels.
    pub fn terms<const N: usize>(&self) -> [Term<'a>; N] {
        self.quads().map(|quad| quad.xyz)
    }

    /// An integer or a switch, which cannot vary.
    pub fn choice(&self, name: &str) -> i32 {
        let constant = self.term(name).constant().or_else(|| {
            self.reject(name, "constant");
            self.default_quad(name).xyz.constant()
        });
        constant.map_or(0, |constant| constant.x as i32)
    }

    /// The string `name`, or its default.
    pub fn text(&self, name: &str) -> String {
        match self.given(name) {
            Datum::Uniform(Port::Text(text)) if !text.is_empty() => return text,
            Datum::Uniform(Port::Text(_)) | Datum::Nothing => {}
            _ => self.reject(name, "a string"),
        }
        self.default(name).to_owned()
    }

    /// What the string `name` stands for among `options`, of which its default is one.
    pub fn option<T: Copy>(&self, name: &str, options: &[(&str, T)]) -> T {
        let find = |text: &str| options.iter().find(|option| option.0.eq_ignore_ascii_case(text));
        let text = self.text(name);
        let found = find(&text).or_else(|| {
            let hint = suggestion(&text, options.iter().map(|option| option.0));
            self.warn(format_args!("the unknown {name} \"{text}\" is ignored{hint}"));
            find(self.default(name))
        });
        found.expect("the default is an option").1
    }

    /// `formula` of each channel of the first inputs, as the node's type.
    pub fn each<const N: usize>(&self, formula: impl Fn([Term<'a>; N]) -> Term<'a>) -> Datum {
        let quads = self.quads::<N>();
        let xyz = formula(quads.map(|quad| quad.xyz));
        Quad::new(self.kind.width(), xyz, || formula(quads.map(|quad| quad.w))).into()
    }
}
