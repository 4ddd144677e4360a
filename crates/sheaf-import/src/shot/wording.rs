//! What errors in a shot file say, and where in a string they point.
//!
//! Invariant: a name that is not known is answered with the nearest, and at most a short list.

use sheaf_scene::suggestion;

/// The most choices that are listed.
const SHORT_LIST: usize = 6;

/// serde's `message`, in the manual's terms. `others` are keys that it does not know of.
pub fn reworded(message: &str, others: &[&str]) -> String {
    let kinds = [("unknown field `", "key"), ("unknown variant `", "word")];
    let parts = kinds.into_iter().find_map(|(start, kind)| {
        Some((kind, message.strip_prefix(start)?.rsplit_once("`, expected ")?))
    });
    let Some((kind, (given, expected))) = parts else { return message.to_owned() };
    let names: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
    let list = if names.len() <= SHORT_LIST { format!(", expected {expected}") } else { "".into() };
    let known = || names.iter().chain(others).copied();
    // What the plain materials call these, OpenPBR does not.
    let synonyms = [
        ("colour", "base_color"),
        ("color", "base_color"),
        ("roughness", "specular_roughness"),
        ("ior", "specular_ior"),
    ];
    let synonym = synonyms
        .into_iter()
        .find(|&(plain, own)| plain == given && known().any(|name| name == own));
    let hint = suggestion(
        synonym.filter(|_| known().all(|name| name != "colour")).map_or(given, |(_, own)| own),
        known(),
    );
    format!("unknown {kind} `{given}`{list}{hint}")
}

/// Where the byte at `offset` of `value` lies in `written`, the TOML string that spells it.
pub fn in_string(written: &str, value: &str, offset: usize) -> usize {
    let is_long = written.starts_with("\"\"\"") || written.starts_with("'''");
    let has_escapes = written.starts_with('"');
    let mut rest = written.get(if is_long { 3 } else { 1 }..).unwrap_or_default();
    if is_long {
        rest = rest.strip_prefix("\r\n").or(rest.strip_prefix('\n')).unwrap_or(rest);
    }
    for (at, character) in value.char_indices() {
        // A backslash at the end of a line takes the white space after it along.
        while let Some(after) = rest.strip_prefix('\\')
            && has_escapes
            && after.starts_with(char::is_whitespace)
        {
            rest = after.trim_ascii_start();
        }
        if at >= offset {
            break;
        }
        let length = match rest.as_bytes() {
            [b'\\', b'U', ..] if has_escapes => 10,
            [b'\\', b'u', ..] if has_escapes => 6,
            [b'\\', b'x', ..] if has_escapes => 4,
            [b'\\', ..] if has_escapes => 2,
            [b'\r', b'\n', ..] if character == '\n' => 2,
            _ => character.len_utf8(),
        };
        rest = rest.get(length..).unwrap_or_default();
    }
    written.len() - rest.len()
}

/// The column, counted in characters from 1, of the byte at `offset` of `text`.
pub fn column(text: &str, offset: usize) -> usize {
    text[..text.floor_char_boundary(offset)].chars().rev().take_while(|&c| c != '\n').count() + 1
}
