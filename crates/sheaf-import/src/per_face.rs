//! The texture nodes that read Ptex files.
//!
//! Invariant: a file is added once for each encoding, and only the start of its header is read.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use sheaf_scene::{Channel, Encoding, PtexId, Scene, Texture, Value};

use crate::colour::Tag;
use crate::file::File;
use crate::source::format_of;
use crate::{Context, assets, ptex};

/// Those that have been added to a scene.
#[derive(Default)]
pub struct Ptexes {
    known: HashMap<String, PtexId>,
    /// Those whose faces are triangles.
    pub triangular: HashSet<PtexId>,
}

/// Whether the name `written` is that of a Ptex file.
pub fn is_ptex(written: &str) -> bool {
    matches!(format_of(Path::new(written.trim_end_matches(']'))).as_str(), "ptx" | "ptex")
}

impl Context<'_> {
    /// The `channel` of the Ptex `file`, in Rec. 709 unless it is data.
    pub(crate) fn per_face(
        &mut self,
        scene: &mut Scene,
        file: File,
        tag: Tag,
        channel: Channel,
        fallback: Value,
    ) -> Value {
        // The header starts with the words magic, version, mesh type, data type and alpha channel,
        // and then the count of channels. Triangles are type 0, as bytes are (Ptex's `PtexIO.h`).
        let header = file.start(22);
        let is_triangular = header.get(8) == Some(&0);
        let is_narrow_colour =
            header.get(12) == Some(&0) && header.get(20).is_some_and(|&it| it >= 3);
        let encoding = match tag {
            Tag::Colour => Encoding::Srgb,
            Tag::Auto if is_narrow_colour => Encoding::Srgb,
            Tag::Auto | Tag::Data => Encoding::Linear,
            Tag::Space(space) => space.encoding,
        };
        let key = assets::key(format_args!("{} as Ptex in {encoding:?}", file.stamp()));
        let ptex = *self.ptexes.known.entry(key).or_insert_with_key(|key| {
            scene.add_ptex(ptex::in_file(file, Some(encoding)).keyed(key.as_str()))
        });
        self.ptexes.triangular.extend(is_triangular.then_some(ptex));
        let texel = scene.node(Texture::Ptex { ptex, channel, fallback });
        if channel == Channel::Colour {
            scene.transform(tag.matrix_to_rec709(), texel)
        } else {
            texel
        }
    }
}
