//! The values of inputs.
//!
//! Invariant: every colour and every file carries the colour space that it inherits.

use sheaf_scene::{Diagnostics, Result};

use super::document::Element;
use crate::network::Port;

/// The value of `input`, if it has one. `colour_space` is that of an input which reads it.
pub fn of(input: Element, colour_space: Option<&str>, notes: &Diagnostics) -> Result<Option<Port>> {
    let (Some(text), kind) = (input.get("value"), input.get("type").unwrap_or_default()) else {
        return Ok(None);
    };
    let colour_space = input.get("colorspace").or(colour_space).or(input.inherited("colorspace"));
    let colour_space = colour_space.map(str::to_owned);
    if let Some(unit) = input.get("unit").filter(|&unit| !matches!(unit, "meter" | "degree")) {
        notes.warn(input.place(), format_args!("values in the unit \"{unit}\" are not converted"));
    }
    let count = match kind {
        "float" | "integer" | "boolean" => 1,
        "vector2" => 2,
        "vector3" | "color3" => 3,
        "vector4" | "color4" => 4,
        "matrix33" => 9,
        "matrix44" => 16,
        "filename" => {
            let (beside, written) = (input.file().clone(), path(input, text));
            return Ok(Some(Port::Asset { beside, written, colour_space }));
        }
        _ => return Ok(Some(Port::Text(text.to_owned()))),
    };
    let values = numbers(text).filter(|values| values.len() == count);
    let values = values.ok_or_else(|| input.error(format_args!("\"{text}\" is not a {kind}")))?;
    Ok(Some(Port::Numbers { values, colour_space: colour_space.filter(|_| kind.starts_with('c')) }))
}

fn numbers(text: &str) -> Option<Vec<f64>> {
    let words = text.split([',', ' ', '\t']).filter(|word| !word.is_empty());
    let number = |word: &str| match word {
        "true" => Some(1.0),
        "false" => Some(0.0),
        _ => word.parse().ok(),
    };
    words.map(number).collect()
}

/// `written` after its prefix, with each `[token]` that an element around it defines filled in.
fn path(input: Element, written: &str) -> String {
    let mut path = input.inherited("fileprefix").unwrap_or_default().to_owned();
    for piece in written.split_inclusive(']') {
        let filled = piece.strip_suffix(']').and_then(|piece| {
            let (before, name) = piece.rsplit_once('[')?;
            let mut named = input.ancestors().filter_map(|element| element.child(name));
            let token = named.find(|element| element.tag() == "token")?;
            Some([before, token.get("value").unwrap_or_default()].concat())
        });
        path.push_str(filled.as_deref().unwrap_or(piece));
    }
    path
}
