//! MaterialX's nodes for hair.
//!
//! Invariant: a BSDF flows as a shader whose material has only that surface.

use std::f32::consts::PI;

use sheaf_scene::{Hair, Material, Surface};

use super::shaders::unknown;
use super::{Call, Datum, Definition, node, vector};
use crate::network::datum::Shader;
use crate::surfaces::hair;

pub const NODES: &[Definition] = &[
    node(
        "chiang_hair_bsdf",
        "tint_R=1 tint_TT=1 tint_TRT=1 roughness_R=0.1,0.1 roughness_TT=0.05,0.05 roughness_TRT=0.2,0.2 ior=1.55 cuticle_angle=0.5 absorption_coefficient=0",
        bsdf,
    ),
    node(
        "chiang_hair_roughness",
        "longitudinal=0.1 azimuthal=0.2 scale_TT=0.5 scale_TRT=2",
        |call| {
            let [along, around, second, third] = call.terms();
            let (variance, deviation) = (hair::variance(along), hair::deviation(around));
            let lobes = [
                ("roughness_R", call.graph.of(1.0)),
                ("roughness_TT", second),
                ("roughness_TRT", third),
            ];
            Datum::Outputs(
                lobes
                    .map(|(name, width)| {
                        (
                            name,
                            vector(
                                2,
                                call.graph.combine([
                                    variance * width * width,
                                    deviation,
                                    call.graph.of(0.0),
                                ]),
                            ),
                        )
                    })
                    .into(),
            )
        },
    ),
    node("chiang_hair_absorption_from_color", "color=1 azimuthal_roughness=0.2", |call| {
        let [colour, roughness] = call.terms();
        vector(
            3,
            hair::absorption(call.shared.space.leave(colour).max(0.001), hair::depth(roughness)),
        )
    }),
    node(
        "deon_hair_absorption_from_melanin",
        "melanin_concentration=0.25 melanin_redness=0.5 eumelanin_color pheomelanin_color",
        |call| {
            let pigment = |name, usual| {
                call.optional(name).map_or(call.graph.of(usual), |colour| {
                    -call.shared.space.leave(colour.xyz).max(1e-6).ln()
                })
            };
            let [amount, redness] = call.terms();
            vector(
                3,
                hair::melanin(
                    amount,
                    redness,
                    [
                        pigment("eumelanin_color", hair::MELANINS[0]),
                        pigment("pheomelanin_color", hair::MELANINS[1]),
                    ],
                ),
            )
        },
    ),
    node("surface", "bsdf opacity=1 thin_walled=0", |call| match call.given("bsdf") {
        Datum::Shader(shader) if matches!(shader.material.surface, Surface::Hair(_)) => {
            Datum::Shader(Box::new(Shader {
                material: Material { opacity: call.term("opacity").value, ..shader.material },
                depth: 0,
            }))
        }
        _ => unknown(call),
    }),
];

fn bsdf(call: &Call) -> Datum {
    let [first, second, third, lobes @ .., ior, cuticle, absorption] = call.terms::<9>();
    let hair = Hair {
        absorption: absorption.value,
        depth: hair::depth(call.graph.of(hair::ROUGHNESS)).value,
        ior: ior.value,
        // The library's GLSL tilts the light's direction, where the model tilts the viewer's the other way.
        tilt: ((0.5 - cuticle) * PI).value,
        variances: lobes.map(|lobe| lobe.part(0).clamp(0.001, 1.0).value),
        scales: lobes.map(|lobe| hair::logistic(lobe.part(1).clamp(0.001, 1.0)).value),
        tints: [first, second, third].map(|tint| call.shared.space.leave(tint).value),
    };
    Material::new(call.shared.name, Surface::Hair(Box::new(hair))).into()
}
