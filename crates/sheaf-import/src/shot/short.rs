//! Short forms: `subdivision = WORD` and `displacement = VALUE`.
//!
//! Invariant: each becomes its table before the layers are merged, so a later layer can change one
//! of its keys and keep the rest.

use std::sync::LazyLock;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::textures::Texture;

/// The way to each table that has a short form, and the key that its value stands for.
const FORMS: [(&[&str], &str); 5] = [
    (&["objects", "*", "subdivision"], "scheme"),
    (&["groups", "*", "objects", "*", "subdivision"], "scheme"),
    (&["overrides", "*", "subdivision"], "scheme"),
    (&["materials", "*", "displacement"], "height"),
    (&["overrides", "*", "displacement"], "height"),
];

static TEXTURE: LazyLock<schemars::Schema> = LazyLock::new(|| schemars::schema_for!(Texture));

/// Writes out the short forms in `shot`.
pub fn expand(shot: &mut DeTable) {
    FORMS.into_iter().for_each(|(path, main)| follow(shot, path, main));
}

fn follow(table: &mut DeTable, path: &[&str], main: &'static str) {
    let [step, rest @ ..] = path else { return };
    for (_, value) in table.iter_mut().filter(|(key, _)| *step == "*" || key.get_ref() == step) {
        match value.get_mut() {
            _ if rest.is_empty() => write_out(value, main),
            DeValue::Table(inner) => follow(inner, rest, main),
            _ => {}
        }
    }
}

fn write_out(value: &mut Spanned<DeValue>, main: &'static str) {
    let mut table = DeTable::new();
    let short = match std::mem::replace(value.get_mut(), DeValue::Boolean(false)) {
        // The keys of a texture are those of the height.
        DeValue::Table(all) => {
            let takes_texture = main == "height" && !all.contains_key(main);
            let is_texture =
                |key: &str| takes_texture && TEXTURE.as_value()["properties"].get(key).is_some();
            let texture: DeTable;
            (texture, table) = all.into_iter().partition(|(key, _)| is_texture(key.get_ref()));
            (!texture.is_empty()).then_some(DeValue::Table(texture))
        }
        other => Some(other),
    };
    if let Some(short) = short {
        table.insert(Spanned::new(value.span(), main.into()), Spanned::new(value.span(), short));
    }
    *value.get_mut() = DeValue::Table(table);
}
