//! Assignments and `if` blocks, which come before an expression's result.
//!
//! Invariant: every branch starts from the variables as they were before the `if`, and costs only
//! what it assigns, however long its chain of `else if`.

use std::collections::BTreeMap;

use super::lexer::{Kind, Token};
use super::parser::Parser;
use super::variables::Binding;
use super::{Compiled, Datum, Operand, Outcome, Span, fault, operators};
use crate::formulas::Term;

/// One branch of an `if`.
struct Branch<'s> {
    /// 1 where it is the one that is taken, else 0.
    taken: Term<'s>,
    /// The text that decides that.
    span: Span,
    assigned: BTreeMap<&'s str, Binding<'s>>,
}

impl<'s> Parser<'s, '_> {
    /// Reads all of the text.
    pub fn program(mut self) -> Outcome<Compiled> {
        while self.statement()? {}
        match (self.peek(0), self.peek(1).kind) {
            (Token { kind: Kind::End, span }, _) => {
                return fault(span, "the expression needs to end with its result");
            }
            (Token { kind: Kind::Name("def" | "extern"), span }, Kind::Name(_)) => {
                return fault(span, "an expression cannot define functions");
            }
            _ => {}
        }
        let result = self.expression()?;
        self.accept(";");
        if self.peek(0).kind != Kind::End {
            return self.unexpected("an operator, or the end after the result");
        }
        let value = result.term()?.value;
        if value.constant().is_some_and(|value| !value.is_finite()) {
            return fault(&result.span, "the result is not a finite number");
        }
        Ok(Compiled { value, reads_previous: self.host.reads_previous })
    }

    /// Reads a statement, if one is next.
    fn statement(&mut self) -> Outcome<bool> {
        match (self.peek(0).kind, self.peek(1).kind) {
            (Kind::Symbol("if"), _) => self.branches()?,
            (
                Kind::Name(name),
                Kind::Symbol(s @ ("=" | "+=" | "-=" | "*=" | "/=" | "%=" | "^=")),
            ) => {
                self.assignment(name, s.trim_end_matches('='))?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn assignment(&mut self, name: &'s str, operator: &str) -> Outcome<()> {
        let span = self.take().span;
        self.take();
        let mut value = self.expression()?;
        if !operator.is_empty() {
            let old = Operand { datum: self.variables.get(name, &span, &mut self.host)?, span };
            value = operators::infix(operator, &old, &value, self.host.graph)?;
        }
        if !self.accept(";") {
            // Just after the value: the next token may be lines away.
            return fault(&(value.span.end..value.span.end), "expected `;` after the assignment");
        }
        self.variables.set(name, Binding::Whole(value.datum));
        Ok(())
    }

    /// An `if`, with every `else if` and any `else` after it.
    fn branches(&mut self) -> Outcome<()> {
        let (mut branches, mut left) = (Vec::new(), self.host.graph.of(1.0));
        let mut span = self.peek(0).span.clone();
        loop {
            let (mut taken, has_condition) = (left, self.accept("if"));
            if has_condition {
                self.expect("(")?;
                let condition = self.enclosed(")")?;
                taken = condition.term()?.first().choose(left, 0.0);
                span = condition.span;
            }
            left = taken.choose(0.0, left);
            branches.push(Branch { taken, span: span.clone(), assigned: self.block()? });
            if !has_condition || !self.accept("else") {
                return self.join(&branches, !has_condition);
            }
        }
    }

    /// What the statements between braces assign. The variables are left as they were.
    fn block(&mut self) -> Outcome<BTreeMap<&'s str, Binding<'s>>> {
        self.expect("{")?;
        let mark = self.variables.mark();
        while self.nested(Self::statement)? {}
        if !self.accept("}") {
            return self.unexpected("an assignment, an `if` or `}`");
        }
        Ok(self.variables.undo(mark))
    }

    /// Gives each variable its value from the branch that is taken. With an `else`, one always is.
    fn join(&mut self, branches: &[Branch<'s>], has_else: bool) -> Outcome<()> {
        let is_possible = |branch: &&Branch| branch.taken.number() != Some(0.0);
        let possible: Vec<_> = branches.iter().filter(is_possible).collect();
        let is_complete = has_else || possible.iter().any(|one| one.taken.number().is_some());
        let mut setters = BTreeMap::<_, Vec<_>>::new();
        for &branch in &possible {
            for (&name, binding) in &branch.assigned {
                setters.entry(name).or_default().push((branch, binding));
            }
        }
        for (name, mut setters) in setters {
            let is_always_set = is_complete && setters.len() == possible.len();
            let mut joined = match setters.pop_if(|_| is_always_set) {
                Some((_, binding)) => binding.clone(),
                None => self.variables.find(name, &mut self.host).unwrap_or(Binding::Partial),
            };
            for (branch, binding) in setters {
                joined = match (binding, &joined) {
                    (Binding::Whole(yes), Binding::Whole(no)) => {
                        Binding::Whole(branch.or(yes, no)?)
                    }
                    _ => Binding::Partial,
                };
                self.host.check_size(&branch.span)?;
            }
            self.variables.set(name, joined);
        }
        Ok(())
    }
}

impl<'s> Branch<'s> {
    /// `own` where it is taken, and elsewhere `other`.
    fn or(&self, own: &Datum<'s>, other: &Datum<'s>) -> Outcome<Datum<'s>> {
        operators::either(self.taken, own, other, &self.span)
    }
}
