//! Variables: those that an expression assigns, and those that it is given.
//!
//! Invariant: an assignment hides a given variable of the same name from there on.

use std::collections::{BTreeMap, HashMap};
use std::f32::consts::{E, PI};

use sheaf_scene::{ALONG, Input, STRAND_RANDOM, Texture};

use super::{Datum, Host, Outcome, Span, fault, nearest};
use crate::formulas::Term;

/// Where a given variable comes from.
#[derive(Clone, Copy)]
pub enum Given {
    Vector(Input),
    Part(Input, usize),
    Opposite(Input),
    Number(f32),
    Frame,
    Previous,
    /// A primvar that strands have, or else the first channel of an input.
    OfStrands(&'static str, Input),
}

pub const GIVEN: [(&str, Given); 23] = [
    ("P", Given::Vector(Input::Position)),
    ("Pobj", Given::Vector(Input::ObjectPosition)),
    ("N", Given::Vector(Input::Normal)),
    ("Ng", Given::Vector(Input::GeometricNormal)),
    ("u", Given::Part(Input::Uv, 0)),
    ("v", Given::Part(Input::Uv, 1)),
    ("uv", Given::Vector(Input::Uv)),
    ("dPdu", Given::Vector(Input::Dpdu)),
    ("dPdv", Given::Vector(Input::Dpdv)),
    ("V", Given::Vector(Input::View)),
    ("I", Given::Opposite(Input::View)),
    ("objectRandom", Given::Part(Input::Random, 0)),
    ("objectRandom3", Given::Vector(Input::Random)),
    ("along", Given::OfStrands(ALONG, Input::Uv)),
    ("strandRandom", Given::OfStrands(STRAND_RANDOM, Input::Random)),
    ("frame", Given::Frame),
    ("value", Given::Previous),
    ("Cs", Given::Previous),
    ("PI", Given::Number(PI)),
    ("E", Given::Number(E)),
    ("linear", Given::Number(0.0)),
    ("smooth", Given::Number(1.0)),
    ("gaussian", Given::Number(2.0)),
];

/// What an assigned variable holds.
#[derive(Clone)]
pub enum Binding<'s> {
    Whole(Datum<'s>),
    /// Only some branches of an `if` gave it a value.
    Partial,
}

/// The variables that have been assigned.
#[derive(Default)]
pub struct Variables<'s> {
    bindings: HashMap<&'s str, Binding<'s>>,
    /// Each assignment, with what it replaced.
    log: Vec<(&'s str, Option<Binding<'s>>)>,
}

impl<'s> Variables<'s> {
    pub fn set(&mut self, name: &'s str, binding: Binding<'s>) {
        self.log.push((name, self.bindings.insert(name, binding)));
    }

    /// A moment to [undo](Self::undo) to.
    pub fn mark(&self) -> usize {
        self.log.len()
    }

    /// Takes back the assignments since `mark`, and returns the last to each variable.
    pub fn undo(&mut self, mark: usize) -> BTreeMap<&'s str, Binding<'s>> {
        let mut assigned = BTreeMap::new();
        for (name, old) in self.log.drain(mark..).rev() {
            let new = match old {
                Some(old) => self.bindings.insert(name, old),
                None => self.bindings.remove(name),
            };
            assigned.entry(name).or_insert(new.unwrap_or(Binding::Partial));
        }
        assigned
    }

    /// The variable `name`, if there is one.
    pub fn find(&self, name: &str, host: &mut Host<'s, '_>) -> Option<Binding<'s>> {
        let assigned = self.bindings.get(name).cloned();
        assigned.or_else(|| Some(Binding::Whole(Datum::Numbers(given(name)?.read(host)?))))
    }

    /// The value of the variable `name`, which is written at `span`.
    pub fn get(&self, name: &str, span: &Span, host: &mut Host<'s, '_>) -> Outcome<Datum<'s>> {
        let cause = match self.find(name, host) {
            Some(Binding::Whole(datum)) => return Ok(datum),
            Some(Binding::Partial) => {
                format!("`{name}` has a value in only some branches of an `if`: give it one before")
            }
            None if given(name).is_some() => {
                format!("`{name}` is what a parameter was before, and this one was nothing")
            }
            None => {
                let assigned = self.log.iter().map(|(name, _)| *name);
                let names = assigned.chain(GIVEN.map(|(name, _)| name));
                format!("unknown variable `{name}`{}", nearest(name, names))
            }
        };
        fault(span, cause)
    }
}

fn given(name: &str) -> Option<Given> {
    GIVEN.iter().find(|(known, _)| *known == name).map(|&(_, given)| given)
}

impl Given {
    fn read<'s>(self, host: &mut Host<'s, '_>) -> Option<Term<'s>> {
        Some(match self {
            Self::Vector(input) => host.graph.input(input),
            Self::Part(input, channel) => host.graph.input(input).part(channel),
            Self::Opposite(input) => -host.graph.input(input),
            Self::Number(number) => host.graph.of(number),
            Self::OfStrands(name, input) => {
                let fallback = host.graph.input(input).part(0).value;
                host.graph.node(Texture::Primvar {
                    name: name.into(),
                    is_direction: false,
                    fallback,
                })
            }
            Self::Frame => {
                let frame = host.frame();
                host.graph.of(frame as f32)
            }
            Self::Previous => {
                host.reads_previous = true;
                host.graph.of(host.expression.previous?)
            }
        })
    }
}
