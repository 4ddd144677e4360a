//! The colour space that a network computes in.
//!
//! Invariant: colours enter it where they are read and leave it at the surface. Greys stay exact.

use std::cell::RefCell;
use std::collections::HashMap;

use glam::Mat3;
use sheaf_scene::{Diagnostics, Primaries, Rgb, TextureId, Value, suggestion};

use crate::colour::Tag;
use crate::formulas::Term;

/// A linear space.
pub struct WorkingSpace {
    primaries: Primaries,
    /// What each colour that has entered was in Rec. 709, for those that leave unchanged.
    entered: RefCell<HashMap<TextureId, Value>>,
}

/// The tag called `name`. One that is not known is reported.
pub fn tag(name: &str, place: &str, diagnostics: &Diagnostics) -> Option<Tag> {
    let tag = Tag::named(name);
    if tag.is_none() && !name.is_empty() {
        let hint = suggestion(name, Tag::names());
        diagnostics.warn(place, format!("the unknown colour space \"{name}\" is ignored{hint}"));
    }
    tag
}

impl WorkingSpace {
    /// The linear space with the primaries of `name`, or else of Rec. 709.
    pub fn named(name: Option<&str>, place: &str, diagnostics: &Diagnostics) -> Self {
        let primaries = match name.and_then(|name| tag(name, place, diagnostics)) {
            Some(Tag::Space(space)) => space.primaries,
            _ => Primaries::REC_709,
        };
        Self { primaries, entered: RefCell::default() }
    }

    /// A constant with this tag.
    pub fn constant<'g>(&self, colour: Term<'g>, tag: Tag) -> Term<'g> {
        let (Tag::Space(space), Some(encoded)) = (tag, colour.constant()) else { return colour };
        converted(colour.graph.of(space.linear(encoded)), space.primaries, self.primaries)
    }

    /// A colour in Rec. 709.
    pub fn enter<'g>(&self, colour: Term<'g>) -> Term<'g> {
        let entered = converted(colour, Primaries::REC_709, self.primaries);
        self.entered.borrow_mut().extend(entered.value.texture().map(|id| (id, colour.value)));
        entered
    }

    /// The reverse.
    pub fn leave<'g>(&self, colour: Term<'g>) -> Term<'g> {
        match colour.value.texture().and_then(|id| self.entered.borrow().get(&id).copied()) {
            Some(original) => colour.graph.of(original),
            None => converted(colour, self.primaries, Primaries::REC_709),
        }
    }
}

fn converted(colour: Term, from: Primaries, to: Primaries) -> Term {
    let is_grey = colour.constant().is_some_and(|colour| colour == Rgb::splat(colour.x));
    colour.transform(if is_grey || from == to { Mat3::IDENTITY } else { from.matrix_to(to) })
}
