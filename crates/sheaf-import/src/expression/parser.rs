//! Phrases that have a value.
//!
//! Invariant: a chain of operators, of `?:` or of `->` is read in a loop, whatever its length.

use sheaf_scene::limits;

use super::lexer::{Kind, Token, unquote};
use super::operators::{self, POWER, PREFIX};
use super::variables::Variables;
use super::{Datum, Host, Operand, Outcome, Span, fault, functions};

/// An expression that is being read.
pub struct Parser<'s, 'c> {
    tokens: Vec<Token<'s>>,
    /// The index of the next token.
    at: usize,
    depth: usize,
    pub variables: Variables<'s>,
    pub host: Host<'s, 'c>,
}

/// An operator that waits for its right operand.
enum Waiting<'s> {
    Prefix { symbol: &'s str, start: usize },
    Infix { symbol: &'s str, left: Operand<'s> },
}

impl<'s, 'c> Parser<'s, 'c> {
    pub fn new(tokens: Vec<Token<'s>>, host: Host<'s, 'c>) -> Self {
        Self { tokens, at: 0, depth: 0, variables: Variables::default(), host }
    }

    /// The token that is `ahead` after the next.
    pub fn peek(&self, ahead: usize) -> &Token<'s> {
        &self.tokens[(self.at + ahead).min(self.tokens.len() - 1)]
    }

    pub fn take(&mut self) -> Token<'s> {
        let token = self.peek(0).clone();
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    /// Takes the next token if it is `symbol`.
    pub fn accept(&mut self, symbol: &str) -> bool {
        let is_next = self.peek(0).kind == Kind::Symbol(symbol);
        self.at += usize::from(is_next);
        is_next
    }

    pub fn expect(&mut self, symbol: &str) -> Outcome<()> {
        if self.accept(symbol) { Ok(()) } else { self.unexpected(&format!("`{symbol}`")) }
    }

    /// The fault that the next token is not `wanted`.
    pub fn unexpected<T>(&self, wanted: &str) -> Outcome<T> {
        let Token { kind, span } = self.peek(0);
        match (kind, &self.host.expression.text[span.clone()]) {
            (Kind::End, _) => fault(span, format!("expected {wanted}, but the expression ends")),
            (_, found) => fault(span, format!("expected {wanted}, found `{found}`")),
        }
    }

    /// From `start` to the end of the last token that was taken.
    fn since(&self, start: usize) -> Span {
        start..self.tokens[self.at - 1].span.end
    }

    /// What `read` gives, one level further in.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let limit = limits::EXPRESSION_NESTING;
        if self.depth == limit {
            let opening = &self.tokens[self.at - 1].span;
            return fault(opening, format!("past the nesting limit of {limit}"));
        }
        self.depth += 1;
        let outcome = read(self);
        self.depth -= 1;
        outcome
    }

    /// A whole phrase. What `->` gives may be the first operand of further operators.
    pub fn expression(&mut self) -> Outcome<Operand<'s>> {
        let mut value = self.conditional(None)?;
        while self.accept("->") {
            let applied = self.call(vec![value])?;
            value = self.conditional(Some(applied))?;
        }
        Ok(value)
    }

    /// A phrase that has been opened, and ends at `closing`.
    pub fn enclosed(&mut self, closing: &str) -> Outcome<Operand<'s>> {
        let value = self.nested(Self::expression)?;
        self.expect(closing).map(|()| value)
    }

    fn conditional(&mut self, first: Option<Operand<'s>>) -> Outcome<Operand<'s>> {
        let (mut arms, mut value) = (Vec::new(), self.operation(first)?);
        while self.accept("?") {
            arms.push((value, self.enclosed(":")?));
            value = self.operation(None)?;
        }
        arms.into_iter().try_rfold(value, |no, (condition, yes)| {
            let (truth, span) = (condition.term()?.first(), condition.span.start..no.span.end);
            let datum = operators::either(truth, &yes.datum, &no.datum, &condition.span)?;
            Ok(Operand { datum, span })
        })
    }

    /// Operands and their operators, by Dijkstra's shunting yard.
    fn operation(&mut self, mut first: Option<Operand<'s>>) -> Outcome<Operand<'s>> {
        let mut waiting = Vec::new();
        loop {
            while first.is_none()
                && let Kind::Symbol(symbol @ ("-" | "+" | "!" | "~")) = self.peek(0).kind
            {
                waiting.push((PREFIX, Waiting::Prefix { symbol, start: self.take().span.start }));
            }
            let operand = first.take().map_or_else(|| self.primary(), Ok)?;
            let mut value = self.indexed(operand)?;
            let symbol = if let Kind::Symbol(symbol) = self.peek(0).kind { symbol } else { "" };
            let level = operators::precedence(symbol);
            while let Some((_, operator)) =
                waiting.pop_if(|(own, _)| Some(*own) >= level && level != Some(POWER))
            {
                value = self.apply(operator, &value)?;
            }
            self.host.check_size(&value.span)?;
            let Some(level) = level else { return Ok(value) };
            self.take();
            waiting.push((level, Waiting::Infix { symbol, left: value }));
        }
    }

    fn apply(&self, operator: Waiting<'s>, right: &Operand<'s>) -> Outcome<Operand<'s>> {
        match operator {
            Waiting::Prefix { symbol, start } => {
                Ok(Operand::new(operators::prefix(symbol, right.term()?), start..right.span.end))
            }
            Waiting::Infix { symbol, left } => {
                operators::infix(symbol, &left, right, self.host.graph)
            }
        }
    }

    fn indexed(&mut self, mut value: Operand<'s>) -> Outcome<Operand<'s>> {
        while self.accept("[") {
            let part = operators::index(value.term()?, &self.enclosed("]")?)?;
            value = Operand::new(part, self.since(value.span.start));
        }
        Ok(value)
    }

    fn primary(&mut self) -> Outcome<Operand<'s>> {
        let Token { kind, span } = self.peek(0).clone();
        let datum = match kind {
            Kind::Name(_) if self.peek(1).kind == Kind::Symbol("(") => {
                return self.call(Vec::new());
            }
            Kind::Symbol("(") => return self.parenthesis(),
            Kind::Symbol("[") => return self.vector(),
            Kind::Number(number) => Datum::Numbers(self.host.graph.of(number)),
            Kind::Text(quoted) => Datum::Text(unquote(quoted).into()),
            Kind::Name(name) => self.variables.get(name, &span, &mut self.host)?,
            Kind::Symbol(_) | Kind::End => return self.unexpected("a value"),
        };
        self.take();
        Ok(Operand { datum, span })
    }

    fn parenthesis(&mut self) -> Outcome<Operand<'s>> {
        let start = self.take().span.start;
        let datum = self.enclosed(")")?.datum;
        Ok(Operand { datum, span: self.since(start) })
    }

    fn vector(&mut self) -> Outcome<Operand<'s>> {
        let start = self.take().span.start;
        let (parts, span) = (self.list("]")?, self.since(start));
        let [x, y, z] = &parts[..] else {
            return fault(&span, format!("a vector has 3 parts, and this has {}", parts.len()));
        };
        Ok(Operand::new(self.host.graph.combine([x.term()?, y.term()?, z.term()?]), span))
    }

    /// `name(...)`, with `arguments` before those that it lists.
    fn call(&mut self, mut arguments: Vec<Operand<'s>>) -> Outcome<Operand<'s>> {
        let Kind::Name(name) = self.peek(0).kind else { return self.unexpected("a function") };
        let span = self.take().span;
        let function = functions::find(name, &span)?;
        self.expect("(")?;
        arguments.extend(self.list(")")?);
        let start = arguments.first().map_or(span.start, |first| first.span.start.min(span.start));
        Ok(Operand::new(function.call(span, arguments, &mut self.host)?, self.since(start)))
    }

    /// Phrases between commas, up to `closing`.
    fn list(&mut self, closing: &str) -> Outcome<Vec<Operand<'s>>> {
        let mut items = Vec::new();
        while !self.accept(closing) {
            if !items.is_empty() && !self.accept(",") {
                return self.unexpected(&format!("`,` or `{closing}`"));
            }
            items.push(self.nested(Self::expression)?);
        }
        Ok(items)
    }
}
