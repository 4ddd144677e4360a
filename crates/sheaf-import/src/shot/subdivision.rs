//! The `subdivision` key of objects and overrides.

use sheaf_scene::{self as scene, Rate, Result};

use super::key::{Key, table, words};
use super::stack::{POSITIVE, Stack};
use crate::shapes::Refinement;

words!(Scheme in "kebab-case" { CatmullClark, Loop, Bilinear, None });
words!(Boundary in "kebab-case" { None, EdgeOnly, EdgeAndCorner });
words!(Linearity in "kebab-case" { None, CornersOnly, CornersPlus1, CornersPlus2, Boundaries, All });

table! {
    /// How polygons are refined.
    Subdivision {
        /// The limit surface; by default, the shape's own, or else Catmull-Clark.
        scheme: Scheme,
        /// What is sharp where the surface is open. With `none`, faces there are left out.
        boundary: Boundary,
        /// Where texture coordinates and primvars stay linear.
        face_varying: Linearity,
        /// The longest edge after dicing, in pixels.
        pixels: f32,
        /// The same in the shape's own units, wherever the camera is.
        edge_length: f32,
    }
}

impl Subdivision {
    /// What it asks for; `None` for no subdivision.
    pub fn refinement(&self, stack: &Stack) -> Result<Option<Refinement>> {
        let scheme = match stack.get(&self.scheme) {
            Some(Scheme::None) => return Ok(None),
            Some(Scheme::CatmullClark) => Some(scene::Scheme::CatmullClark),
            Some(Scheme::Loop) => Some(scene::Scheme::Loop),
            Some(Scheme::Bilinear) => Some(scene::Scheme::Bilinear),
            None => None,
        };
        let boundary = stack.get(&self.boundary).map(|boundary| match boundary {
            Boundary::None => scene::Boundary::None,
            Boundary::EdgeOnly => scene::Boundary::EdgeOnly,
            Boundary::EdgeAndCorner => scene::Boundary::EdgeAndCorner,
        });
        let face_varying = stack.get(&self.face_varying).map(|linearity| match linearity {
            Linearity::None => scene::Linearity::None,
            Linearity::CornersOnly => scene::Linearity::CornersOnly,
            Linearity::CornersPlus1 => scene::Linearity::CornersPlus1,
            Linearity::CornersPlus2 => scene::Linearity::CornersPlus2,
            Linearity::Boundaries => scene::Linearity::Boundaries,
            Linearity::All => scene::Linearity::All,
        });
        let rate = rate(stack, &self.pixels, &self.edge_length)?;
        Ok(Some(Refinement { scheme, boundary, face_varying, rate }))
    }

    /// Where the latest of the keys of `table` is.
    pub fn order(table: &Key<Self>) -> Option<usize> {
        let Self { scheme, boundary, face_varying, pixels, edge_length } = table.peek()?;
        let keys = [
            scheme.order(),
            boundary.order(),
            face_varying.order(),
            pixels.order(),
            edge_length.order(),
        ];
        keys.into_iter().max().flatten().or(table.order())
    }
}

/// The rate that the later of the two keys gives.
pub fn rate(stack: &Stack, pixels: &Key<f32>, length: &Key<f32>) -> Result<Option<Rate>> {
    Ok(match pixels.order().cmp(&length.order()) {
        std::cmp::Ordering::Greater => Some(Rate::Pixels(stack.number(pixels, 1.0, &POSITIVE)?)),
        std::cmp::Ordering::Less => Some(Rate::Length(stack.number(length, 1.0, &POSITIVE)?)),
        std::cmp::Ordering::Equal => None,
    })
}
