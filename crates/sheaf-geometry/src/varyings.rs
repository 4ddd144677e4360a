//! What shaders ask of the geometry beyond a facet: primvars, and the object's own space.
//!
//! Invariant: a mesh's primvar hides its object's, and an object's hides those of instances around it.

use std::collections::HashSet;

use sheaf_kernel::ray::Hit;
use sheaf_kernel::shader::given;
use sheaf_kernel::surface::Facet;
use sheaf_math::{Vec2, Vec3, hash};
use sheaf_scene::{ALONG, Basis, Varying};

use crate::World;
use crate::bundle::Bundle;
use crate::fetch::{attribute, positions};
use crate::library::{Faces, Inside, Label, Traceable};
use crate::page::Attribute;
use crate::records::Link;

impl World {
    /// The value of `wanted` at a hit, of which `facet` has been fetched.
    #[inline(always)]
    pub fn varying(&self, wanted: &Varying, hit: &Hit, facet: &Facet) -> given::Varying {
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
    pub fn at_corners(&self, wanted: &Varying, hit: &Hit, facet: &Facet) -> [Vec3; 3] {
        let traceable = self.traceable(&self.library.placements[hit.object as usize]);
        // Each particle has a space of its own.
        let is_particle = matches!(
            traceable.inside,
            Inside::Triangles(Faces { strands: Some((Basis::Point, _)), .. })
        );
        let (map, pivot) = (
            &facet.transform,
            Vec3::from(if is_particle { [0.0; 3] } else { traceable.pivot.as_vec3().to_array() }),
        );
        match wanted {
            Varying::Primvar(name) => self.primvar(name, traceable, hit, facet),
            Varying::Direction(name) => {
                self.primvar(name, traceable, hit, facet).map(|v| map.vector(v))
            }
            // That of the first pose, so that a pattern stays on a surface that deforms.
            Varying::ObjectPosition => match traceable.inside {
                Inside::Triangles(Faces { strands: None, .. }) => {
                    positions(self.lines(), hit).map(|corner| corner + pivot)
                }
                _ => [Vec3::all(0.0), facet.edges[0], facet.edges[1]]
                    .map(|edge| facet.corner + pivot + edge),
            },
            Varying::ObjectAxis(axis @ 0..3) => [[map.x, map.y, map.z][usize::from(*axis)]; 3],
            Varying::ObjectAxis(_) => {
                let anchor = self.top().map_or(glam::Vec3::ZERO, |top| top.pivot.as_vec3());
                [map.point(-pivot) + Vec3::from(anchor.to_array()); 3]
            }
            Varying::Random => {
                let mut seed = 0;
                self.labels_over(hit, |label| seed = hash::combine(seed, label.seed));
                [[0u32, 1, 2].map(|channel| hash::unit_float(hash::combine(seed, channel))).into();
                    3]
            }
        }
    }

    /// The names of the primvars that objects have, each with the material of a mesh that has it,
    /// or with none if it may come down from an instance to any.
    pub fn primvar_names(&self) -> HashSet<(Option<u32>, &str)> {
        let labels = self.library.labels.iter().flatten();
        let mut names: HashSet<_> =
            labels.flat_map(|label| &label.primvars).map(|(name, _)| (None, &**name)).collect();
        for placement in &self.library.placements {
            if let Inside::Triangles(faces) = &self.traceable(placement).inside {
                let own = faces.primvars.iter().chain(&faces.uv_name);
                names.extend(own.map(|name| (Some(placement.material), &**name)));
            }
        }
        names
    }

    fn primvar(&self, name: &str, traceable: &Traceable, hit: &Hit, facet: &Facet) -> [Vec3; 3] {
        if let Inside::Triangles(faces) = &traceable.inside {
            let number = faces.primvars.iter().position(|own| **own == *name);
            if faces.strands.is_some() {
                let bundle = Bundle::at(self.lines(), Link(hit.leaf));
                let (lane, s) = (bundle.lane_of(hit.at.primitive), hit.uv.x);
                let along = (name == ALONG && faces.has_curves())
                    .then(|| Vec3::all(bundle.along(lane, s)[0]));
                if let Some(value) = along.or_else(|| bundle.primvar(number?, lane, s)) {
                    return [value; 3];
                }
            } else if let Some(values) =
                number.and_then(|number| attribute(self.lines(), hit, Attribute::Primvar(number)))
            {
                return values;
            }
            if faces.uv_name.as_deref() == Some(name) {
                return facet.uvs.map(|uv| Vec3::new(uv.x, uv.y, 0.0));
            }
        }
        let mut value = Vec3::all(f32::NAN);
        self.labels_over(hit, |label| {
            if let Some((_, own)) = label.primvars.iter().find(|(own, _)| **own == *name) {
                value = own.to_array().into();
            }
        });
        [value; 3]
    }

    /// The path of the object that was hit, through all instances; and the name of its mesh, which those share.
    pub fn names(&self, hit: &Hit) -> [String; 2] {
        let (mut path, mut own) = (String::new(), String::new());
        self.labels_over(hit, |Label { name: (name, borrowed), .. }| {
            if path.is_empty() {
                path = name.to_string();
            } else {
                name.split('/')
                    .filter(|part| !part.is_empty())
                    .skip((*borrowed).into())
                    .for_each(|part| path.extend(["/", part]));
            }
            own = name.rsplit('/').next().unwrap_or_default().into();
        });
        [path, own]
    }

    /// Visits the labels of the objects on a hit's path, outermost first.
    fn labels_over(&self, hit: &Hit, mut visit: impl FnMut(&Label)) {
        if let Some(labels) = &self.library.labels {
            self.descend(hit, None, |object| visit(&labels[object]));
        }
    }
}
