//! Pages that outlive their frame.
//!
//! Invariant: a page is known by what it was built from, so keeping it never changes a pixel.

use std::collections::HashMap;

use bytemuck::cast_slice;
use sheaf_scene::{Asset, Diagnostics, Mesh, Result, Shape};

use crate::arena::{Arena, Link};
use crate::library::{Inside, Library, Traceable};

/// A digest of all that a page is built from.
pub(crate) type Identity = blake3::Hash;

/// The pages of the frame before. The default has none, and starts a sequence.
#[derive(Default)]
pub struct Pages {
    arena: Option<Arena>,
    pages: HashMap<Identity, Traceable>,
}

impl Pages {
    pub(crate) fn of(library: Library) -> Self {
        let mut traceables: Vec<_> = library.traceables.into_iter().map(Some).collect();
        let take = |(identity, index): (Identity, u32)| {
            Some((identity, traceables[index as usize].take()?))
        };
        Self {
            pages: library.identities.into_iter().filter_map(take).collect(),
            arena: Some(library.arena),
        }
    }

    pub(crate) fn holds(&self, identity: &Identity) -> bool {
        self.pages.contains_key(identity)
    }

    /// Drops all but the `wanted` pages, and closes the gaps between those.
    pub(crate) fn retain<'a>(
        mut self,
        wanted: impl Iterator<Item = &'a Identity>,
    ) -> (Option<Arena>, Vec<(Identity, Traceable)>) {
        let mut kept: Vec<_> =
            wanted.filter_map(|identity| self.pages.remove_entry(identity)).collect();
        kept.sort_unstable_by_key(|(_, page)| page.root.line());
        let Some(mut arena) = self.arena else { return (None, kept) };
        let mut end = 0;
        for (_, Traceable { root, inside, .. }) in &mut kept {
            let Inside::Page { first_line, lines, .. } = inside else { continue };
            arena.shift(*first_line..*first_line + *lines, end);
            *root = Link::new(root.line() - *first_line + end, root.kind());
            *first_line = end;
            end += *lines;
        }
        arena.truncate(end);
        (Some(arena), kept)
    }
}

/// The identity of a shape's page. A mesh that has a key is not read.
pub(crate) fn identity(shape: &Shape) -> Result<Identity> {
    let mut hasher = blake3::Hasher::new();
    let mut add = |bytes: &[u8]| _ = hasher.update(&bytes.len().to_le_bytes()).update(bytes);
    match shape {
        Shape::Mesh(asset) => describe(asset, &mut add)?,
        Shape::Loop { cage, levels } => {
            add(&levels.to_le_bytes());
            describe(cage, &mut add)?;
        }
        other => add(format!("{other:?}").as_bytes()),
    }
    Ok(hasher.finalize())
}

fn describe(asset: &Asset<Mesh>, add: &mut impl FnMut(&[u8])) -> Result<()> {
    if let Some(key) = asset.key() {
        add(key.as_bytes());
        return Ok(());
    }
    let Mesh { positions, normals, uvs, triangles, uv_name, primvars, poses, .. } =
        &*asset.load(&Diagnostics::default())?;
    let name = uv_name.as_deref().unwrap_or_default().as_bytes();
    for part in
        [cast_slice(positions), cast_slice(normals), cast_slice(uvs), cast_slice(triangles), name]
    {
        add(part);
    }
    add(&primvars.len().to_le_bytes());
    for primvar in primvars {
        add(primvar.name.as_bytes());
        add(cast_slice(&primvar.values));
    }
    for pose in poses {
        add(cast_slice(&pose.positions));
        add(cast_slice(&pose.normals));
    }
    Ok(())
}
