//! Surface shaders, and what stands in for nodes that are not known.
//!
//! Invariant: colours leave the network's working space here, and nowhere else.

use std::sync::Arc;

use sheaf_scene::{Along, Displacement, Material, Meaning, OpenPbr, Surface, limits};

use super::{Call, Datum, Definition, node};
use crate::formulas::Term;
use crate::network::Port;
use crate::network::datum::Shader;
use crate::surfaces::{Model, Parameters, emission, mix_displacements};

pub const NODES: &[Definition] = &[
    node("surfacematerial", "surfaceshader displacementshader", |call| {
        let mut surface = call.given("surfaceshader");
        if let (Datum::Shader(shader), Some(given)) =
            (&mut surface, displacement(call, "displacementshader"))
        {
            shader.material.displacement = Some(given);
        }
        surface
    }),
    node("displacement", "displacement=0 scale=1", |call| {
        let [amount, scale] = call.quads();
        // A vector is in the frame of the two tangents and the normal.
        let (amount, along) = match amount.width {
            1 => (amount.xyz, Along::Normal),
            _ => (amount.resized(3).xyz, Along::Tangents),
        };
        let offset = amount * scale.part(0);
        if offset.is(0.0) {
            Datum::Nothing
        } else {
            Datum::Displacement(Displacement::new(offset.value, along))
        }
    }),
    node(
        "surface_unlit",
        "emission=1 emission_color=1 transmission=0 transmission_color=1 opacity=1",
        |call| {
            let [strength, colour, transmission, tint, opacity] = call.terms();
            if !transmission.is(0.0) && !tint.is(1.0) {
                call.warn("what surface_unlit transmits is not tinted");
            }
            unlit(call, colour * strength, opacity * (1.0 - transmission))
        },
    ),
];

/// The displacement shader that the input `name` is given.
fn displacement(call: &Call, name: &str) -> Option<Displacement> {
    match call.given(name) {
        Datum::Displacement(displacement) => return Some(displacement),
        Datum::Nothing => {}
        Datum::Uniform(Port::Text(text)) if text.is_empty() => {}
        _ => call.reject(name, "a displacement shader"),
    }
    None
}

fn mixed(call: &Call, both: [Option<Displacement>; 2], amount: Term) -> Option<Displacement> {
    mix_displacements(&mut call.graph.scene(), both, amount.value, |message| call.warn(message))
}

pub fn mix_displacement(call: &Call) -> Datum {
    let both = ["bg", "fg"].map(|name| displacement(call, name));
    mixed(call, both, call.term("mix")).map_or(Datum::Nothing, Datum::Displacement)
}

/// What stands in for a shader that cannot be rendered.
pub fn plain(name: &str) -> Material {
    Material::new(name, OpenPbr::default().into())
}

pub fn surface(call: &Call, model: Model) -> Datum {
    let mut parameters = Parameters::new();
    // Standard Surface 1.0.0 has these two defaults the other way round.
    if call.node.id.ends_with("_100") {
        parameters.extend([("base".into(), 0.8.into()), ("base_color".into(), 1.0.into())]);
    }
    let read = call.kind.inputs(call.node);
    for (name, meaning) in model.names().filter(|(name, _)| read.contains(name)) {
        parameters.extend(parameter(call, name, meaning).map(|term| (name.into(), term.value)));
    }
    let height = parameters.get("displacement").filter(|&&height| height != 0.0.into());
    let displacement = height.map(|&height| Displacement::new(height, Along::Normal));
    let material =
        model.material(call.shared.name, &parameters, &mut call.graph.scene(), call.diagnostics);
    Material { displacement, ..material }.into()
}

fn parameter<'a>(call: &Call<'a, '_>, name: &str, meaning: Meaning) -> Option<Term<'a>> {
    if let ("opacityMode", Datum::Uniform(Port::Text(mode))) = (name, call.given(name)) {
        let index = ["transparent", "presence"].iter().position(|&known| known == mode);
        if index.is_none() {
            call.reject(name, "\"transparent\" or \"presence\"");
        }
        return index.map(|index| call.graph.of(index as f32));
    }
    let given = call.optional(name)?;
    match meaning {
        Meaning::Number => Some(given.part(0)),
        Meaning::Colour => Some(call.shared.space.leave(given.resized(3).xyz)),
        Meaning::Vector if name.ends_with("tangent") && call.is_property(given.xyz, "Tworld") => {
            None
        }
        Meaning::Vector => Some(given.resized(3).xyz),
    }
}

/// A surface that emits `colour` and reflects nothing.
pub fn unlit<'a>(call: &Call<'a, '_>, colour: Term<'a>, opacity: Term<'a>) -> Datum {
    let black = Material::new(call.shared.name, Surface::diffuse(0.0));
    let emission = emission(call.shared.space.leave(colour), true);
    Material { emission, opacity: opacity.value, ..black }.into()
}

/// Each of the two shaders counts by its share and its opacity. One that is absent is clear.
pub fn mix_shaders(call: &Call) -> Datum {
    let [bg, fg] = ["bg", "fg"].map(|name| match call.given(name) {
        Datum::Shader(shader) => *shader,
        _ => Shader {
            material: Material { opacity: 0.0.into(), ..plain(call.shared.name) },
            depth: 0,
        },
    });
    let (graph, amount) = (call.graph, call.term("mix").saturate());
    if amount.is(0.0) || amount.is(1.0) {
        return Datum::Shader(Box::new(if amount.is(0.0) { bg } else { fg }));
    }
    let depth = bg.depth.max(fg.depth) + 1;
    if depth > limits::SHADER_MIXES {
        return call.fail(format_args!("shaders are mixed over {} deep", limits::SHADER_MIXES));
    }
    let [bg, fg] = [bg.material, fg.material];
    let opacity = graph.of(bg.opacity).lerp(fg.opacity, amount);
    let share = match [bg.opacity, fg.opacity] {
        [bg, _] if bg == 0.0.into() => graph.of(1.0),
        [_, fg] => amount * fg / opacity,
    };
    let [from, to] = [&bg, &fg].map(|material| match &material.emission {
        Some(emission) => graph.of(emission.pattern) * emission.radiance,
        None => graph.of(0.0),
    });
    let two_sided = bg.emission.iter().chain(&fg.emission).any(|emission| emission.two_sided);
    let surface = match [bg.surface, fg.surface] {
        [only, _] if share.is(0.0) => only,
        [_, only] if share.is(1.0) => only,
        both => Surface::Mix { amount: share.value, surfaces: both.map(Arc::new) },
    };
    let material = Material {
        medium: None,
        outer_medium: None,
        caustics: false,
        name: bg.name,
        surface,
        emission: emission(from.lerp(to, share), two_sided),
        opacity: opacity.value,
        priority: bg.priority.or(fg.priority),
        displacement: mixed(call, [bg.displacement, fg.displacement], amount),
    };
    Datum::Shader(Box::new(Shader { material, depth }))
}

/// Reports a node that is not known, and gives what stands in for it.
pub fn unknown(call: &Call) -> Datum {
    let (id, name) = (&call.node.id, call.kind.name);
    let lower = name.to_lowercase();
    let is_shader = call.kind.type_name == "surfaceshader"
        || ["surface", "hair", "volume"].iter().any(|word| lower.contains(word));
    if is_shader {
        let what = match name {
            "surface" => "a shader built from BSDF nodes, other than hair's,".to_owned(),
            _ => format!("the shader {id}"),
        };
        call.warn(format_args!("{what} is not supported: a plain surface stands in"));
        return plain(call.shared.name).into();
    }
    let Some(&main) = call.kind.inputs(call.node).first() else {
        call.warn(format_args!("the node {id} is not supported: what reads it takes its default"));
        return Datum::Nothing;
    };
    call.warn(format_args!("the node {id} is not supported: its input \"{main}\" stands in"));
    call.given(main)
}
