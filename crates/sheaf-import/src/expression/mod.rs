//! Expressions, in a language after SeExpr (Selle et al. 2011), compiled to texture nodes.
//!
//! Invariant: there is no syntax tree. Each phrase becomes its value as it is read, so constants
//! fold at once, and both sides of a condition are built and one is selected. Only brackets and
//! blocks recurse, and to a limited depth.

mod functions;
mod lexer;
mod operators;
mod parser;
mod statements;
#[cfg(test)]
mod tests;
mod variables;

use std::fmt::Display;
use std::ops::Range;
use std::rc::Rc;

use sheaf_scene::{Scene, Value, limits, suggestion};

use self::parser::Parser;
use crate::Context;
use crate::colour::Tag;
use crate::file::File;
use crate::formulas::{Graph, Term, build};

/// Bytes of an expression's text.
type Span = Range<usize>;

/// Why an expression cannot be compiled, and where in its text.
#[derive(Debug)]
pub struct Fault {
    pub span: Span,
    pub cause: String,
}

type Outcome<T> = Result<T, Fault>;

fn fault<T>(span: &Span, cause: impl Display) -> Outcome<T> {
    Err(Fault { span: span.clone(), cause: cause.to_string() })
}

/// A suggestion for `name`. Only its start counts: comparing takes the product of two lengths.
fn nearest<'a>(name: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    suggestion(&name[..name.floor_char_boundary(32)], names)
}

/// The text of an expression, and what it means where it stands.
pub struct Expression<'a> {
    pub text: &'a str,
    /// The file that its paths are relative to.
    pub beside: &'a File,
    /// What messages call it.
    pub place: &'a str,
    /// How to read an image whose colour space it does not give.
    pub tag: Tag,
    /// What `$value` is, if the parameter has a value already.
    pub previous: Option<Value>,
}

/// What an expression comes to.
#[derive(Debug)]
pub struct Compiled {
    pub value: Value,
    /// Whether it would differ for another [`Expression::previous`].
    pub reads_previous: bool,
}

impl Expression<'_> {
    /// Appends its nodes to `scene`.
    pub fn compile(&self, scene: &mut Scene, context: &mut Context) -> Outcome<Compiled> {
        let limit = limits::EXPRESSION_LENGTH;
        if self.text.len() > limit {
            return fault(&(0..0), format!("the expression is past the limit of {limit} bytes"));
        }
        let tokens = lexer::tokens(self.text)?;
        let most_nodes = scene.textures.len() + limits::EXPRESSION_NODES;
        build(scene, |graph| {
            let host = Host { expression: self, graph, context, most_nodes, reads_previous: false };
            Parser::new(tokens, host).program()
        })
    }
}

/// What variables and functions can reach.
struct Host<'s, 'c> {
    expression: &'s Expression<'s>,
    graph: Graph<'s>,
    context: &'s mut Context<'c>,
    /// The count of the scene's nodes at which the expression is too large.
    most_nodes: usize,
    reads_previous: bool,
}

impl Host<'_, '_> {
    /// Makes the scene one that changes from frame to frame.
    fn frame(&mut self) -> f64 {
        self.context.frame(&mut self.graph.scene(), None)
    }

    fn check_size(&self, span: &Span) -> Outcome<()> {
        if self.graph.scene().textures.len() <= self.most_nodes {
            return Ok(());
        }
        let limit = limits::EXPRESSION_NODES;
        fault(span, format!("the expression is past the limit of {limit} operations"))
    }
}

impl Term<'_> {
    /// What it is where a number is wanted.
    fn first(self) -> Self {
        self.part(0)
    }

    /// That number, if it is the same everywhere.
    fn number(self) -> Option<f32> {
        self.first().constant().map(|value| value.x)
    }
}

/// What a phrase or a variable stands for.
#[derive(Clone)]
enum Datum<'s> {
    /// A vector, or a number three times.
    Numbers(Term<'s>),
    Text(Rc<str>),
}

/// A phrase that has been read.
#[derive(Clone)]
struct Operand<'s> {
    datum: Datum<'s>,
    span: Span,
}

impl<'s> Operand<'s> {
    fn new(term: Term<'s>, span: Span) -> Self {
        Self { datum: Datum::Numbers(term), span }
    }

    fn term(&self) -> Outcome<Term<'s>> {
        match self.datum {
            Datum::Numbers(term) => Ok(term),
            Datum::Text(_) => fault(&self.span, "expected a number or a vector, found a string"),
        }
    }

    fn text(&self) -> Outcome<Rc<str>> {
        match &self.datum {
            Datum::Text(text) => Ok(text.clone()),
            Datum::Numbers(_) => fault(&self.span, "expected a string in quotes"),
        }
    }
}
