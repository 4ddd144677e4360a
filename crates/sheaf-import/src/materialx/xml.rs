//! Makes the XML that MaterialX writes fit for a strict parser.
//!
//! Invariant: everything stays on its line.

/// Elements within elements. A document needs four.
pub const DEPTH: usize = 64;

/// What `xi:include` becomes, since files often leave its prefix undeclared.
pub const INCLUDE: &str = "xi-include";

/// `text` with the bare `<` in its attributes escaped, as in `"wood.<UDIM>.png"`. `None` if it is
/// nested past [`DEPTH`], which would overflow the parser's stack.
pub fn strict(mut text: &str) -> Option<String> {
    let (mut strict, mut depth) = (String::with_capacity(text.len()), 0usize);
    while let Some(start) = text.find('<') {
        strict.push_str(&text[..start]);
        text = &text[start..];
        let opaque = [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>")];
        if let Some((open, close)) = opaque.iter().find(|(open, _)| text.starts_with(open)) {
            let inside = text[open.len()..].find(close);
            let end = inside.map_or(text.len(), |length| open.len() + length + close.len());
            strict.push_str(&text[..end]);
            text = &text[end..];
            continue;
        }
        let (tag, rest) = text.split_at(tag_length(text));
        if tag.starts_with("</") {
            depth = depth.saturating_sub(1);
        } else if !tag.ends_with("/>") {
            depth += 1;
        }
        if depth > DEPTH {
            return None;
        }
        strict.push('<');
        strict.push_str(&tag[1..].replace('<', "&lt;").replacen("xi:include", INCLUDE, 1));
        text = rest;
    }
    Some(strict + text)
}

/// The bytes up to and including the first `>` that is not quoted.
fn tag_length(text: &str) -> usize {
    let mut quote = None;
    let end = text.bytes().position(|byte| {
        match quote {
            None if matches!(byte, b'"' | b'\'') => quote = Some(byte),
            Some(open) if open == byte => quote = None,
            _ => {}
        }
        quote.is_none() && byte == b'>'
    });
    end.map_or(text.len(), |end| end + 1)
}
