//! Lays a library out as the flat tables that kernels read.
//!
//! Invariant: kernels know a primvar's name only by its number.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use sheaf_kernel::ray::NONE;
use sheaf_scene::Varying;
use sheaf_trace::{ALONG, EMPTY, Form, Geometry, Label, Primvar, Shape, Wanted};

use crate::World;
use crate::library::{Faces, Inside, Library};

/// What a [`Geometry`] has that a library does not.
#[derive(Default)]
pub(crate) struct Tables {
    pub roots: Vec<AtomicU32>,
    shapes: Vec<Shape>,
    names: Vec<u32>,
    labels: Vec<Label>,
    primvars: Vec<Primvar>,
    numbers: HashMap<Arc<str>, u32>,
}

impl Tables {
    pub fn new(library: &Library) -> Self {
        let mut tables = Self {
            roots: library.parts.iter().map(|_| AtomicU32::new(NONE)).collect(),
            numbers: [(sheaf_scene::ALONG.into(), ALONG)].into(),
            ..Self::default()
        };
        for traceable in &library.traceables {
            let (form, members, uv_name) = match &traceable.inside {
                Inside::Quadric => (Form::Quadric, 0..0, NONE),
                Inside::Group { members, .. } => (Form::Group, members.clone(), NONE),
                Inside::Triangles(faces) => tables.add(faces),
            };
            tables.shapes.push(Shape {
                form,
                reach: traceable.reach,
                pivot: traceable.pivot.as_vec3().to_array().into(),
                instances: traceable.instances as u32,
                members: [members.start as u32, members.end as u32],
                uv_name,
            });
        }
        for label in library.labels.iter().flatten() {
            let first = tables.primvars.len() as u32;
            for (name, value) in &label.primvars {
                let name = tables.number(name);
                tables.primvars.push(Primvar { name, value: value.to_array().into() });
            }
            tables
                .labels
                .push(Label { seed: label.seed, primvars: [first, tables.primvars.len() as u32] });
        }
        tables
    }

    /// Adds the names of the primvars of some `faces`. Returns their form, where those names are, and that of their coordinates.
    fn add(&mut self, faces: &Faces) -> (Form, std::ops::Range<usize>, u32) {
        let first = self.names.len();
        for name in &*faces.primvars {
            let number = self.number(name);
            self.names.push(number);
        }
        let form = match faces.strands {
            None => Form::Mesh,
            Some(_) if faces.has_curves() => Form::Curves,
            Some(_) => Form::Particles,
        };
        (
            form,
            first..self.names.len(),
            faces.uv_name.as_ref().map_or(NONE, |name| self.number(name)),
        )
    }

    fn number(&mut self, name: &Arc<str>) -> u32 {
        let next = self.numbers.len() as u32;
        *self.numbers.entry(name.clone()).or_insert(next)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.shapes) + size_of_val(&*self.labels) + size_of_val(&*self.primvars)
    }
}

impl World {
    /// What kernels read of it. If it [can wait](Self::can_wait), they have to hold a lease.
    #[inline(always)]
    pub fn view(&self) -> Geometry<'_> {
        let Tables { roots, shapes, names, labels, primvars, .. } = &self.tables;
        Geometry {
            lines: self.lines(),
            places: self.store().places(),
            marks: self.store().marks(),
            roots,
            shapes,
            placements: &self.library.placements,
            keys: &self.library.keys,
            names,
            labels,
            primvars,
            root: self.traits.root.map_or(EMPTY, |root| root.0),
            shift: 0,
            anchor: self.anchor,
            moves: self.moves(),
        }
    }

    /// How kernels ask for a `varying`.
    pub fn wanted(&self, varying: &Varying) -> Wanted {
        let numbers = &self.tables.numbers;
        let number = |name| numbers.get(name).copied().unwrap_or(numbers.len() as u32);
        match varying {
            Varying::Primvar(name) => Wanted::Primvar(number(name)),
            Varying::Direction(name) => Wanted::Direction(number(name)),
            Varying::ObjectPosition => Wanted::ObjectPosition,
            Varying::ObjectAxis(axis) => Wanted::ObjectAxis((*axis).into()),
            Varying::Random => Wanted::Random,
        }
    }
}
