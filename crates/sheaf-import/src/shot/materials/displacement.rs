//! The `displacement` key of materials and overrides.
//!
//! Invariant: what the table leaves open stays as it was, and an offset of 0 is no displacement.

use sheaf_scene::{self as scene, Along, Result, Value};

use crate::shot::key::{Key, table, words};
use crate::shot::stack::{ANY, POSITIVE};
use crate::shot::subdivision::rate;
use crate::shot::textures::{Parameter, Role, Textures};

words!(Space { Tangent, Object });

table! {
    /// Moves the surface by `(height - midlevel) * scale`, in the shape's own units.
    Displacement {
        /// How far along the normal.
        height: Parameter,
        /// How far along three axes, instead of a height.
        vector: Parameter,
        /// Vector: `tangent` is along u, v and the normal; `object` is along the shape's own axes.
        space: Space,
        /// Multiplies the offset.
        scale: Parameter,
        /// The value that leaves the surface where it is; by default, 0.
        midlevel: Parameter,
        /// The longest offset. By default it is worked out.
        bound: f32,
        /// The longest edge after dicing, in pixels.
        pixels: f32,
        /// The same in the shape's own units, wherever the camera is.
        edge_length: f32,
        /// Shading shows what is finer than the dicing; by default, true.
        detail: bool,
    }
}

impl Displacement {
    /// Whether it says how far to move a surface that did not move before.
    pub fn has_offset(&self) -> bool {
        self.height.peek().is_some() || self.vector.peek().is_some()
    }

    /// Where the latest of the keys of `table` is.
    pub fn order(table: &Key<Self>) -> Option<usize> {
        let keys = table.peek()?;
        let values = [&keys.height, &keys.vector, &keys.scale, &keys.midlevel].map(Key::order);
        let numbers = [&keys.bound, &keys.pixels, &keys.edge_length].map(Key::order);
        let others = [keys.space.order(), keys.detail.order(), table.order()];
        values.into_iter().chain(numbers).chain(others).max().flatten()
    }

    /// What it makes of the displacement that there was `before`.
    pub fn change(
        &self,
        textures: &mut Textures,
        before: Option<scene::Displacement>,
    ) -> Result<Option<scene::Displacement>> {
        let (stack, role) = (textures.stack, &Role::data(ANY));
        let before = before.unwrap_or(scene::Displacement::new(0.0.into(), Along::Normal));
        let is_vector = self.vector.order() > self.height.order();
        let along = match is_vector || !self.has_offset() {
            false => Along::Normal,
            true => match (stack.get(&self.space), before.along) {
                (_, Along::Normal) if !is_vector => Along::Normal,
                (Some(Space::Object), _) | (None, Along::Axes) => Along::Axes,
                _ => Along::Tangents,
            },
        };
        let key = if is_vector { &self.vector } else { &self.height };
        let value = textures.changed(key, Some(before.offset), role)?.unwrap_or(before.offset);
        let midlevel = textures.value(&self.midlevel, 0.0, role)?;
        let scale = textures.value(&self.scale, 1.0, role)?;
        let centred = textures.scene.subtract(value, midlevel);
        let offset = textures.scene.multiply(centred, scale);
        stack.number(&self.bound, 1.0, &POSITIVE)?;
        // A bound was for the offsets that it came with.
        let bound = self.bound.peek().copied().or(before.bound.filter(|_| offset == before.offset));
        let rate = rate(stack, &self.pixels, &self.edge_length)?.or(before.rate);
        let detail = stack.or(&self.detail, before.detail);
        let moves = offset != 0.0.into() && (self.has_offset() || before.offset != 0.0.into());
        Ok(moves.then_some(scene::Displacement { offset, along, bound, rate, detail }))
    }
}

/// The displacement of a blend of two materials. One that is left out is reported at `key`.
pub fn blend<T>(
    textures: &mut Textures,
    key: &Key<T>,
    both: [Option<scene::Displacement>; 2],
    amount: Value,
) -> Option<scene::Displacement> {
    let (diagnostics, place) = (textures.context.diagnostics, textures.stack.place(key));
    crate::surfaces::mix_displacements(textures.scene, both, amount, |it| {
        diagnostics.warn(&place, it)
    })
}
