//! What a lighter changes while looking at the picture: the balance of the emission categories, and the places of lights.

use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3};

/// Those changes, as the shot has them.
#[derive(Clone, Debug, Default)]
pub struct Rig {
    /// What each category is multiplied by, in the order of [`Outputs::categories`](crate::Outputs::categories); or none, if all by 1.
    /// In an interactive render, that is left to whatever shows the picture.
    pub gains: Vec<f32>,
    /// The pattern of each category but the last, if the shot has none and they were made up.
    pub made_up: Vec<Arc<str>>,
    /// The moves of the shot, each after its pattern.
    pub moves: Vec<(String, Move)>,
}

impl Rig {
    /// What a mix calls each of its scene's `categories`.
    pub fn keys<'a>(&'a self, categories: &'a [Arc<str>]) -> impl Iterator<Item = &'a Arc<str>> {
        self.made_up.iter().chain(&categories[self.made_up.len()..])
    }
}

/// A turn about a pivot, and then a shift.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the type says what each is")]
pub struct Move {
    pub pivot: DVec3,
    pub turn: DQuat,
    pub shift: DVec3,
}

impl Move {
    /// What it does to points.
    pub fn transform(&self) -> DAffine3 {
        DAffine3::from_rotation_translation(self.turn, self.pivot + self.shift)
            * DAffine3::from_translation(-self.pivot)
    }
}
