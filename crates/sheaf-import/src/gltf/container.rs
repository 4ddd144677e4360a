//! Where a glTF file keeps its bytes: the chunks of a GLB, data URIs and other files.
//!
//! Invariant: a URI is data or a path. Nothing is fetched from a network.

use std::fmt::Display;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;
use percent_encoding::percent_decode_str;
use sheaf_scene::{Error, Result};

use crate::Context;
use crate::file::File;

/// The JSON and the binary chunk of a file, whatever its extension (glTF 2.0, section 4.4).
///
/// `gltf::Glb` panics on a short length, and refuses the further chunks that a reader must skip.
pub fn split(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>), String> {
    const CUT: &str = "the file is cut short";
    let word = |bytes: &[u8], at: usize| {
        let word = bytes.get(at..).and_then(<[u8]>::first_chunk).ok_or(CUT)?;
        Ok::<_, &str>(u32::from_le_bytes(*word) as usize)
    };
    if !bytes.starts_with(b"glTF") {
        return Ok((bytes, None));
    }
    let version = word(bytes, 4)?;
    if version != 2 {
        return Err(format!("this is a GLB of version {version}, and only version 2 is read"));
    }
    let mut rest = bytes.get(12..word(bytes, 8)?).ok_or(CUT)?;
    let mut chunk = |kind: &[u8]| {
        if rest.get(4..8) != Some(kind) {
            return Ok::<_, &str>(None);
        }
        let data;
        (data, rest) = rest[8..].split_at_checked(word(rest, 0)?).ok_or(CUT)?;
        Ok(Some(data))
    };
    Ok((chunk(b"JSON")?.ok_or("its first chunk is not JSON")?, chunk(b"BIN\0")?))
}

/// Whether `uri` holds its data.
pub fn is_data(uri: &str) -> bool {
    uri.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:"))
}

/// The bytes of a data URI (RFC 2397).
pub fn decode(uri: &str, place: impl Display) -> Result<Vec<u8>> {
    let (header, data) =
        uri.split_once(',').ok_or_else(|| Error::at(&place, "its data URI has no comma"))?;
    let mut bytes: Vec<u8> = percent_decode_str(data).collect();
    if !header.to_ascii_lowercase().ends_with(";base64") {
        return Ok(bytes);
    }
    bytes.retain(|byte| !byte.is_ascii_whitespace());
    BASE64.decode(bytes).map_err(|cause| Error::at(place, format!("its base64 is bad: {cause}")))
}

/// The file that `uri` names. On `None`, the context reports it as missing.
pub fn find(uri: &str, beside: &File, place: &str, context: &mut Context) -> Result<Option<File>> {
    let path = percent_decode_str(uri).decode_utf8_lossy();
    // A shot may remap an address to a local copy.
    let remapped = context.remapped(&path).replace('\\', "/");
    if remapped.contains("://")
        || (remapped.starts_with("//") && path.replace('\\', "/") == remapped)
    {
        let cause = format!("\"{uri:.200}\" is an address, and only local files are read");
        return Err(Error::at(place, cause));
    }
    Ok(context.find(beside, &path, place))
}
