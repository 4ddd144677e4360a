//! The shading point, primvars, spaces, time, and perturbed normals.
//!
//! Invariant: what goes to object space and straight back never reads the object's transform,
//! which costs a fetch at every hit.

use std::cell::RefCell;
use std::collections::HashMap;

use sheaf_scene::{Input, Rgb, Texture, TextureId, Value};

use super::{Call, Datum, Definition, Quad, node, number, vector};
use crate::formulas::Term;

const SPACES: &[(&str, Space)] =
    &[("object", Space::Object), ("model", Space::Object), ("world", Space::World)];

pub const NODES: &[Definition] = &[
    node("position", "space=object", |call| placed(call, "Pworld", Quantity::Point)),
    node("normal", "space=object", |call| placed(call, "Nworld", Quantity::Normal)),
    node("tangent", "space=object", |call| placed(call, "Tworld", Quantity::Vector)),
    node("bitangent", "space=object", |call| placed(call, "Bworld", Quantity::Vector)),
    node("viewdirection", "space=world", |call| placed(call, "Vworld", Quantity::Vector)),
    node("transformpoint", "in=0 fromspace tospace", |call| moved(call, Quantity::Point)),
    node("transformvector", "in=0 fromspace tospace", |call| moved(call, Quantity::Vector)),
    node("transformnormal", "in=0,0,1 fromspace tospace", |call| moved(call, Quantity::Normal)),
    node("texcoord", "index=0", |call| match call.choice("index") {
        0 => vector(call.kind.width(), call.property("UV0").xyz),
        index => primvar(call, &format!("st{index}"), call.property("UV0")).into(),
    }),
    node("geomcolor", "", |call| {
        let opacity = call.primvar("displayOpacity", call.graph.of(1.0)).part(0);
        primvar(call, "displayColor", Quad::new(4, call.graph.of(0.0), || opacity)).into()
    }),
    node("geompropvalue", "geomprop default=0", |call| {
        primvar(call, &call.text("geomprop"), call.quad("default")).into()
    }),
    node("UsdPrimvarReader", "varname fallback=0", |call| match call.kind.type_name {
        "string" | "filename" => {
            call.warn("primvars that are strings are not read: their fallbacks stand in");
            call.given("fallback")
        }
        _ => primvar(call, &call.text("varname"), call.quad("fallback")).into(),
    }),
    node("facingratio", "viewdirection=Vworld normal=Nworld faceforward=1 invert=0", |call| {
        let [view, normal, either_side, inverts] = call.terms();
        let cosine = -view.dot(normal);
        let ratio = either_side.choose(cosine.abs(), cosine);
        number(inverts.choose(1.0 - ratio, ratio))
    }),
    node("frame", "", |call| number(call.graph.of(frame(call) as f32))),
    node("time", "fps=24", |call| number(frame(call) as f32 / call.term("fps"))),
    node(
        "normalmap",
        "in=0.5,0.5,1 scale=1 normal=Nworld tangent=Tworld bitangent=Bworld space=tangent",
        normal_map,
    ),
    node("heighttonormal", "in=0 scale=1 texcoord=UV0", |call| {
        let [height, scale, at] = call.terms();
        vector(3, height_normal(call, height * scale, at).mul_add(0.5, 0.5))
    }),
    node("bump", "height=0 scale=1 normal=Nworld tangent=Tworld bitangent=Bworld", |call| {
        let local = height_normal(call, call.term("height"), call.property("UV0").xyz);
        vector(3, perturbed(call, local))
    }),
];

#[derive(Clone, Copy, PartialEq)]
enum Space {
    Object,
    World,
}

/// How three numbers change with the space.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Quantity {
    Point,
    Vector,
    Normal,
}

/// What the nodes of one material have asked about the geometry.
#[derive(Default)]
pub struct Geometry {
    properties: RefCell<HashMap<&'static str, Value>>,
    /// What each thing that has been taken to object space was in the world.
    origins: RefCell<HashMap<(TextureId, Quantity), Value>>,
}

impl<'a> Call<'a, '_> {
    /// One of MaterialX's geometric properties.
    pub fn property(&self, name: &'static str) -> Quad<'a> {
        let known = self.shared.geometry.properties.borrow().get(name).copied();
        let term = known.map_or_else(|| self.derive(name), |value| self.graph.of(value));
        self.shared.geometry.properties.borrow_mut().insert(name, term.value);
        Quad::new(if name == "UV0" { 2 } else { 3 }, term, || term)
    }

    fn derive(&self, name: &str) -> Term<'a> {
        let (graph, of) = (self.graph, |name| self.property(name).xyz);
        match name {
            "UV0" => graph.input(Input::Uv),
            "Pworld" => graph.input(Input::Position),
            "Nworld" => graph.input(Input::Normal),
            "Vworld" => -graph.input(Input::View),
            "Tworld" => {
                let along = graph.input(Input::Dpdu);
                (along - of("Nworld") * of("Nworld").dot(along)).normalize()
            }
            "Bworld" => {
                let across = of("Nworld").cross(of("Tworld"));
                across.dot(graph.input(Input::Dpdv)).less(0.0).choose(-across, across)
            }
            "Pobject" => self.in_object(of("Pworld"), Quantity::Point),
            "Nobject" => self.in_object(of("Nworld"), Quantity::Normal),
            _ => unreachable!("{name} is not a geometric property"),
        }
    }

    /// Whether `term` is the geometric property `name`.
    pub fn is_property(&self, term: Term, name: &str) -> bool {
        self.shared.geometry.properties.borrow().get(name) == Some(&term.value)
    }

    /// Whether it is an axis of the surface's own frame.
    pub fn is_surface_direction(&self, term: Term) -> bool {
        ["Nworld", "Tworld", "Bworld"].iter().any(|name| self.is_property(term, name))
    }

    fn primvar(&self, name: &str, fallback: Term) -> Term<'a> {
        let (name, fallback) = (name.into(), fallback.value);
        self.graph.node(Texture::Primvar { name, is_direction: false, fallback })
    }

    /// The columns of the transform to the world, the rows of its inverse, and its translation.
    fn transform(&self) -> ([Term<'a>; 3], [Term<'a>; 3], Term<'a>) {
        let [x, y, z, origin] = [0, 1, 2, 3].map(|axis| self.graph.input(Input::ObjectAxis(axis)));
        let rows = [y.cross(z), z.cross(x), x.cross(y)];
        let determinant = x.dot(rows[0]);
        ([x, y, z], rows.map(|row| row / determinant), origin)
    }

    fn in_object(&self, world: Term<'a>, quantity: Quantity) -> Term<'a> {
        let (columns, rows, origin) = self.transform();
        let along =
            |axes: [Term; 3], term: Term| self.graph.combine(axes.map(|axis| axis.dot(term).value));
        let object = match quantity {
            Quantity::Point if self.is_property(world, "Pworld") => {
                self.graph.input(Input::ObjectPosition)
            }
            Quantity::Point => along(rows, world - origin),
            Quantity::Vector => along(rows, world),
            Quantity::Normal => along(columns, world).normalize(),
        };
        let entry = object.value.texture().map(|id| ((id, quantity), world.value));
        self.shared.geometry.origins.borrow_mut().extend(entry);
        object
    }

    fn in_world(&self, object: Term<'a>, quantity: Quantity) -> Term<'a> {
        let origins = self.shared.geometry.origins.borrow();
        if let Some(&world) = object.value.texture().and_then(|id| origins.get(&(id, quantity))) {
            return self.graph.of(world);
        }
        let (columns, rows, origin) = self.transform();
        match quantity {
            Quantity::Point => object.weigh(columns) + origin,
            Quantity::Vector => object.weigh(columns),
            Quantity::Normal => object.weigh(rows).normalize(),
        }
    }
}

/// A property of the world, in the node's space.
fn placed(call: &Call, property: &'static str, quantity: Quantity) -> Datum {
    let world = call.property(property).xyz;
    let placed = match (call.option("space", SPACES), quantity) {
        (Space::World, _) => world,
        (Space::Object, Quantity::Vector) => call.in_object(world, quantity).normalize(),
        (Space::Object, _) => call.in_object(world, quantity),
    };
    vector(3, placed)
}

fn moved(call: &Call, quantity: Quantity) -> Datum {
    let spaces = [SPACES, &[("", Space::World)]].concat();
    let term = call.term("in");
    // A space that is not named is the one that the other is in.
    let is_named = ["fromspace", "tospace"].iter().all(|name| !call.text(name).is_empty());
    let moved = match ["fromspace", "tospace"].map(|name| call.option(name, &spaces)) {
        [Space::Object, Space::World] if is_named => call.in_world(term, quantity),
        [Space::World, Space::Object] if is_named => call.in_object(term, quantity),
        _ => term,
    };
    vector(3, moved)
}

/// The primvar `name`, as the node's type. A fourth channel is that of `fallback`.
fn primvar<'a>(call: &Call<'a, '_>, name: &str, fallback: Quad<'a>) -> Quad<'a> {
    let space = &call.shared.space;
    let xyz = match name.strip_prefix("primvars:").unwrap_or(name) {
        "" => fallback.xyz,
        name if name == call.shared.uv_set => call.property("UV0").xyz,
        "points" => call.property("Pobject").xyz,
        "normals" => call.property("Nobject").xyz,
        name if call.kind.type_name.starts_with("color") => {
            space.enter(call.primvar(name, space.leave(fallback.xyz)))
        }
        name => call.primvar(name, fallback.xyz),
    };
    Quad::new(4, xyz, || fallback.w).resized(call.kind.width())
}

fn frame(call: &Call) -> f64 {
    call.context.borrow_mut().frame(&mut call.graph.scene(), None)
}

/// The vector from -1 to 1 that a texel stores. Black, as between UDIM tiles, is straight up.
pub fn unpacked(texel: Term) -> Term {
    texel.greatest().equal(0.0).choose(Rgb::Z, texel.mul_add(2.0, -1.0))
}

fn normal_map(call: &Call) -> Datum {
    let local = unpacked(call.term("in"));
    // Version 1.38 also has maps in object space.
    let is_tangent = call.option("space", &[("tangent", true), ("object", false)]);
    vector(
        3,
        if is_tangent { perturbed(call, local) } else { call.in_world(local, Quantity::Normal) },
    )
}

/// The unit vector that is `local` in the node's frame, with its slopes scaled.
fn perturbed<'a>(call: &Call<'a, '_>, local: Term<'a>) -> Term<'a> {
    let normal = call.term("normal");
    let local = local * call.graph.of(Rgb::Z).choose(1.0, call.term("scale"));
    if local.constant().is_some_and(|local| local.x == 0.0 && local.y == 0.0 && local.z > 0.0) {
        return normal.normalize();
    }
    let custom = |name, own| {
        call.optional(name).map(|given| given.xyz).filter(|&given| !call.is_property(given, own))
    };
    match (custom("tangent", "Tworld"), custom("bitangent", "Bworld")) {
        (None, None) => {
            call.graph.node(Texture::NormalMap { normal: normal.value, local: local.value })
        }
        (_, bitangent) => {
            let tangent = call.term("tangent");
            let bitangent = bitangent.unwrap_or_else(|| normal.cross(tangent));
            local.weigh([tangent, bitangent, normal]).normalize()
        }
    }
}

/// The unit normal of a sixteenth of `height`, as a field over the coordinates `at`.
fn height_normal<'a>(call: &Call<'a, '_>, height: Term<'a>, at: Term<'a>) -> Term<'a> {
    let [s, t] = match call.is_property(at, "UV0") {
        true => [[1.0, 0.0], [0.0, 1.0]].map(|slopes| slopes.map(|slope| call.graph.of(slope))),
        false => [0, 1].map(|axis| slopes(at.part(axis))),
    };
    let h = slopes(height / 16.0);
    let area = s[0] * t[1] - s[1] * t[0];
    let [x, y] = [t[0] * h[1] - t[1] * h[0], h[0] * s[1] - h[1] * s[0]].map(|part| part / area);
    call.graph.combine([x, y, call.graph.of(1.0)]).normalize()
}

/// The change of `field` with u and with v, from how far it tilts the true surface as a bump.
fn slopes(field: Term) -> [Term; 2] {
    /// Keeps a steep field from tilting the normal as far as it can go.
    const FLATTENING: f32 = 1.0 / 64.0;
    let graph = field.graph;
    if field.constant().is_some() {
        return [graph.of(0.0); 2];
    }
    let [normal, dpdu, dpdv] =
        [Input::GeometricNormal, Input::Dpdu, Input::Dpdv].map(|input| graph.input(input));
    let unit = dpdu.length().min(dpdv.length()) * FLATTENING;
    let tilted = graph.node(Texture::Bump { normal: normal.value, height: (field * unit).value });
    let rise = -(tilted.dot(normal) * unit);
    [dpdu, dpdv].map(|tangent| tilted.dot(tangent) / rise)
}
