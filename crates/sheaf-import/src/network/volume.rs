//! MaterialX's volume shaders.
//!
//! Invariant: their coefficients are whole, and no density multiplies them.

use sheaf_scene::{Medium, Phase, Result, Scene, Value};

use super::datum::Datum;
use super::{Network, Node, Port, run};
use crate::{Context, media};

/// The medium of the node `root`, unless it is not a volume shader made of nodes that are known.
pub(crate) fn medium(
    network: &Network,
    root: usize,
    name: &str,
    scene: &mut Scene,
    context: &mut Context,
) -> Result<Option<Medium>> {
    let source = |node: &Node, input: &str| match node.inputs.get(input) {
        Some(&Port::Link { node, .. }) => Some(&network.nodes[node]),
        _ => None,
    };
    let shader = source(&network.nodes[root], "volumeshader").unwrap_or(&network.nodes[root]);
    let (vdf, edf) = (source(shader, "vdf"), source(shader, "edf"));
    let is_known = shader.id == "ND_volume"
        && vdf.is_none_or(|vdf| ["ND_absorption_vdf", "ND_anisotropic_vdf"].contains(&&*vdf.id))
        && edf.is_none_or(|edf| edf.id == "ND_uniform_edf");
    if !is_known {
        return Ok(None);
    }
    let mut input = |node: Option<&Node>, input: &str, kind: &str, default: f32| -> Result<Value> {
        let Some((node, port)) = node.and_then(|node| Some((node, node.inputs.get(input)?))) else {
            return Ok(default.into());
        };
        let mut extended = network.clone();
        let inputs = [("in".to_owned(), port.clone())].into();
        extended.nodes.push(Node {
            place: node.place.clone(),
            id: format!("ND_dot_{kind}"),
            inputs,
        });
        Ok(match run(&extended, network.nodes.len(), name, "st", scene, context)? {
            Datum::Channels([value, _], _) => value,
            _ => default.into(),
        })
    };
    let (absorption, scattering) =
        (input(vdf, "absorption", "vector3", 0.0)?, input(vdf, "scattering", "vector3", 0.0)?);
    let emission = input(edf, "color", "color3", f32::from(edf.is_some()))?;
    let anisotropy = input(vdf, "anisotropy", "float", 0.0)?.constant().unwrap_or_else(|| {
        context.diagnostics.warn(&shader.place, "an anisotropy that varies is taken as 0");
        Default::default()
    });
    let [extinction, albedo] = media::from_rates(scene, absorption, scattering);
    let plain = Medium::new(name, extinction, albedo);
    Ok(Some(Medium {
        phase: Phase::lobe(anisotropy.x),
        emission,
        emits_by_density: false,
        ..plain
    }))
}
