//! What shaders ask of the geometry beyond a facet: primvars, and the object's own space.
//!
//! Invariant: a mesh's primvar hides its object's, and an object's hides those of instances around it.

use sheaf_kernel::ray::Hit;
use sheaf_kernel::shader::given;
use sheaf_kernel::surface::Facet;
use sheaf_math::{Vec2, Vec3, hash};

use crate::attributes::Attribute;
use crate::bundle::Bundle;
use crate::fetch::{attribute, positions};
use crate::records::Link;
use crate::{Form, Geometry, Label, Shape};

/// The number of the name of the primvar that says how far along a curve a point is.
pub const ALONG: u32 = 0;

/// A varying that a program reads.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum Wanted {
    /// The primvar whose name has this number.
    Primvar(u32),
    /// The same, as a direction in the world.
    Direction(u32),
    /// The place in the object's own space.
    ObjectPosition,
    /// One of that space's axes or, from 3 on, its origin.
    ObjectAxis(u32),
    /// Three numbers that differ between instances.
    Random,
}

/// Those that each material reads.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Varyings<'a> {
    /// Where each material's start, and where the last's end.
    pub starts: &'a [u32],
    /// Those of all.
    pub wanted: &'a [Wanted],
}

sheaf_kernel::view!(Varyings { starts, wanted });

impl<'a> Varyings<'a> {
    /// Those of a `material`, by slot.
    #[inline(always)]
    pub fn of(self, material: u32) -> &'a [Wanted] {
        &self.wanted
            [self.starts[material as usize] as usize..self.starts[material as usize + 1] as usize]
    }
}

impl Geometry<'_> {
    /// The value of `wanted` at a hit, of which `facet` has been fetched.
    #[inline(always)]
    pub fn varying(&self, wanted: Wanted, hit: &Hit, facet: &Facet) -> given::Varying {
        let [at, first, second] = self.at_corners(wanted, hit, facet);
        let (e1, e2, weights) = (first - at, second - at, facet.weights);
        let (d1, d2) = (facet.uvs[1] - facet.uvs[0], facet.uvs[2] - facet.uvs[0]);
        let inverse = (d1.x * d2.y - d1.y * d2.x).recip();
        let inverse = if inverse.is_finite() && !at.x.is_nan() { inverse } else { 0.0 };
        let slope = |along: Vec2| {
            if inverse == 0.0 {
                Vec3::all(0.0)
            } else {
                e1.mul_add(along.x, e2 * along.y) * inverse
            }
        };
        given::Varying {
            value: e2.mul_add(weights.y, e1.mul_add(weights.x, at)),
            slopes: [slope(Vec2::new(d2.y, -d1.y)), slope(Vec2::new(-d2.x, d1.x))],
        }
    }

    /// Its values at the three corners of the facet; NaN if there are none.
    #[inline(never)]
    pub fn at_corners(&self, wanted: Wanted, hit: &Hit, facet: &Facet) -> [Vec3; 3] {
        let (shape, map) = (self.shape(&self.placements[hit.object as usize]), &facet.transform);
        // Each particle has a space of its own.
        let pivot = if shape.form == Form::Particles { Vec3::all(0.0) } else { shape.pivot };
        match wanted {
            Wanted::Primvar(name) => self.primvar(name, shape, hit, facet),
            Wanted::Direction(name) => self.primvar(name, shape, hit, facet).map(|v| map.vector(v)),
            // That of the first pose, so that a pattern stays on a surface that deforms.
            Wanted::ObjectPosition if shape.form == Form::Mesh => {
                positions(self.lines, hit).map(|corner| corner + pivot)
            }
            Wanted::ObjectPosition => [Vec3::all(0.0), facet.edges[0], facet.edges[1]]
                .map(|edge| facet.corner + pivot + edge),
            Wanted::ObjectAxis(axis @ 0..3) => [[map.x, map.y, map.z][axis as usize]; 3],
            Wanted::ObjectAxis(_) => [map.point(-pivot) + self.anchor; 3],
            Wanted::Random => {
                let mut seed = 0;
                self.labels_over(hit, |label| seed = hash::combine(seed, label.seed));
                let channel = |channel: u32| hash::unit_float(hash::combine(seed, channel));
                [[0, 1, 2].map(channel).into(); 3]
            }
        }
    }

    fn primvar(&self, name: u32, shape: &Shape, hit: &Hit, facet: &Facet) -> [Vec3; 3] {
        let number = self.names[shape.members()].iter().position(|&own| own == name);
        if matches!(shape.form, Form::Curves | Form::Particles) {
            let bundle = Bundle::at(self.lines, Link(hit.leaf));
            let (lane, s) = (bundle.lane_of(hit.at.primitive), hit.uv.x);
            let along = (name == ALONG && shape.form == Form::Curves)
                .then(|| Vec3::all(bundle.along(lane, s)[0]));
            if let Some(value) = along.or_else(|| bundle.primvar(number?, lane, s)) {
                return [value; 3];
            }
        } else if let Some(values) =
            number.and_then(|number| attribute(self.lines, hit, Attribute::Primvar(number)))
        {
            return values;
        }
        if shape.uv_name == name {
            return facet.uvs.map(|uv| Vec3::new(uv.x, uv.y, 0.0));
        }
        let mut value = Vec3::all(f32::NAN);
        self.labels_over(hit, |&Label { primvars: [first, end], .. }| {
            let own = &self.primvars[first as usize..end as usize];
            value = own.iter().find(|own| own.name == name).map_or(value, |own| own.value);
        });
        [value; 3]
    }

    /// Visits the labels of the objects on a hit's path, outermost first.
    fn labels_over(&self, hit: &Hit, mut visit: impl FnMut(&Label)) {
        if !self.labels.is_empty() {
            self.descend(hit, None, |object| visit(&self.labels[object]));
        }
    }
}
