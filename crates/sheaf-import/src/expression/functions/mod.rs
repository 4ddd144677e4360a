//! The functions that expressions call.
//!
//! Invariant: each is declared once, and its arity, its defaults and the signature in messages all
//! come from that declaration. Formulas are those of SeExpr 3 (`ExprBuiltins.cpp`).

/// Declares `FUNCTIONS`. A body sees its parameters as terms, and the rest through `$call`. A
/// signature that ends in `; ...` takes any number of further arguments.
macro_rules! functions {
    (|$call:ident| $(
        $name:ident($($parameter:ident $(= $default:literal)?),* $(; $more:tt)?) => $body:expr;
    )*) => {
        pub const FUNCTIONS: &[super::Function] = &[$(super::Function {
            name: stringify!($name),
            parameters: &[$((stringify!($parameter), &[$($default as f32)?])),*],
            further: concat!($(stringify!($more))?),
            body: |$call| {
                let [$($parameter),*] = $call.leading()?;
                Ok($body)
            },
        }),*];
    };
}

mod choice;
mod colour;
mod curve;
mod data;
mod maths;
mod noise;

use std::ops::RangeInclusive;

use super::{Host, Operand, Outcome, Span, fault, nearest};
use crate::formulas::Term;

pub struct Function {
    pub name: &'static str,
    /// Each with its default, if it has one.
    parameters: &'static [(&'static str, &'static [f32])],
    /// What stands for any further arguments; empty if it takes none.
    further: &'static str,
    body: for<'s> fn(&mut Call<'_, 's, '_>) -> Outcome<Term<'s>>,
}

/// Every function.
pub fn all() -> impl Iterator<Item = &'static Function> {
    let shaping = [maths::FUNCTIONS, colour::FUNCTIONS, curve::FUNCTIONS, choice::FUNCTIONS];
    shaping.into_iter().chain([noise::FUNCTIONS, data::FUNCTIONS]).flatten()
}

/// The function `name`, which is written at `span`.
pub fn find(name: &str, span: &Span) -> Outcome<&'static Function> {
    all().find(|function| function.name == name).map_or_else(
        || {
            fault(
                span,
                format!("unknown function `{name}`{}", nearest(name, all().map(|f| f.name))),
            )
        },
        Ok,
    )
}

impl Function {
    /// Its result. `span` is that of its name.
    pub fn call<'s>(
        &self,
        span: Span,
        mut arguments: Vec<Operand<'s>>,
        host: &mut Host<'s, '_>,
    ) -> Outcome<Term<'s>> {
        let given = arguments.len();
        for (_, default) in self.parameters.iter().skip(given) {
            arguments.extend(default.iter().map(|&x| Operand::new(host.graph.of(x), span.clone())));
        }
        let count = self.parameters.len();
        if arguments.len() < count || (given > count && self.further.is_empty()) {
            let plural = if given == 1 { "" } else { "s" };
            let signature = self.signature();
            return fault(&span, format!("expected {signature}, found {given} argument{plural}"));
        }
        (self.body)(&mut Call { span, arguments, count, host })
    }

    fn signature(&self) -> String {
        let parameters = self.parameters.iter().map(|(name, default)| match default {
            [default] => format!("{name} = {default}"),
            _ => (*name).to_owned(),
        });
        let further = (!self.further.is_empty()).then(|| self.further.to_owned());
        format!("{}({})", self.name, parameters.chain(further).collect::<Vec<_>>().join(", "))
    }
}

/// One use of a function.
struct Call<'a, 's, 'c> {
    span: Span,
    /// With the defaults of those that are left out.
    arguments: Vec<Operand<'s>>,
    /// How many of them the signature names.
    count: usize,
    host: &'a mut Host<'s, 'c>,
}

impl<'s> Call<'_, 's, '_> {
    fn leading<const N: usize>(&self) -> Outcome<[Term<'s>; N]> {
        let mut terms = [self.host.graph.of(0.0); N];
        for (term, argument) in terms.iter_mut().zip(&self.arguments) {
            *term = argument.term()?;
        }
        Ok(terms)
    }

    /// The arguments that the signature does not name.
    fn further(&self) -> Outcome<Vec<Term<'s>>> {
        self.arguments[self.count..].iter().map(Operand::term).collect()
    }

    /// A fault in the argument whose value is `term`.
    fn fault<T>(&self, term: Term, cause: impl std::fmt::Display) -> Outcome<T> {
        let is_it = |argument: &&Operand| argument.term().is_ok_and(|it| it.value == term.value);
        fault(self.arguments.iter().rfind(is_it).map_or(&self.span, |it| &it.span), cause)
    }

    /// The number of an argument that shapes the graph, and so cannot vary.
    fn fixed(&self, term: Term, what: &str) -> Outcome<f32> {
        match term.number() {
            Some(number) if number.is_finite() => Ok(number),
            Some(_) => self.fault(term, format_args!("{what} has to be finite")),
            None => self.fault(term, format_args!("{what} cannot vary over the surface")),
        }
    }

    /// The same, for one of a few codes.
    fn code(&self, term: Term, what: &str, codes: RangeInclusive<i32>) -> Outcome<i32> {
        let (code, (least, most)) = (self.fixed(term, what)? as i32, codes.into_inner());
        if (least..=most).contains(&code) {
            return Ok(code);
        }
        self.fault(term, format_args!("{what} is from {least} to {most}, and not {code}"))
    }
}
