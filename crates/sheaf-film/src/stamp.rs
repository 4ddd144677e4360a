//! What the header of an EXR file says of its frame.
//!
//! Invariant: the display window and the camera's matrices are those of the frame without its overscan.

use exr::compression::Compression;
use exr::math::Vec2;
use exr::meta::BlockDescription;
use exr::meta::attribute::{
    AttributeValue, ChannelDescription, Chromaticities, IntegerBounds, LineOrder, SampleType, Text,
};
use exr::meta::header::Header;
use glam::{DMat4, DVec3};
use sheaf_scene::{self as scene, Camera, Outputs, Primaries, WorkingSpace};

use crate::Picture;
use crate::picture::SOFTWARE;

/// All that a file needs to know beside its pixels.
#[derive(Clone, Debug, Default)]
pub struct Stamp {
    /// The space of its colours.
    pub space: WorkingSpace,
    /// How it is laid out.
    pub outputs: Outputs,
    /// The camera, whose window includes the overscan.
    pub camera: Option<Camera>,
    /// The frame's number.
    pub frame: Option<f64>,
    /// Its statistics, as JSON.
    pub statistics: Option<String>,
}

/// Users' text, as its UTF-8 bytes.
pub(crate) fn text(text: &str) -> Text {
    Text::from_slice_unchecked(text.as_bytes())
}

/// Adds a text attribute to a `header`.
pub(crate) fn note(header: &mut Header, name: &str, value: &str) {
    header.own_attributes.other.insert(text(name), AttributeValue::Text(text(value)));
}

impl Stamp {
    /// The type of colours and mattes.
    pub(crate) fn colour_type(&self) -> SampleType {
        if self.outputs.is_half { SampleType::F16 } else { SampleType::F32 }
    }

    /// The header of a part that has the size of a `picture`, and these `channels` in the order of their names. Unless it
    /// `is_colour`, it is never compressed with loss.
    pub(crate) fn header(
        &self,
        picture: &Picture,
        channels: impl Iterator<Item = (String, SampleType)>,
        is_colour: bool,
    ) -> Header {
        let (size, margin) = (
            |[width, height]: [u32; 2]| Vec2(width as usize, height as usize),
            self.outputs.overscan,
        );
        let compression = match self.outputs.compression {
            lossy if lossy.is_lossy() && !is_colour => Compression::ZIP16,
            scene::Compression::None => Compression::Uncompressed,
            scene::Compression::Rle => Compression::RLE,
            scene::Compression::Zips => Compression::ZIP1,
            scene::Compression::Zip => Compression::ZIP16,
            scene::Compression::Piz => Compression::PIZ,
            scene::Compression::Pxr24 => Compression::PXR24,
            scene::Compression::B44 => Compression::B44,
            scene::Compression::Dwaa => Compression::DWAA(None),
            scene::Compression::Dwab => Compression::DWAB(None),
        };
        let channels = channels.map(|(name, kind)| ChannelDescription::named(text(&name), kind));
        let mut header = Header::new("".into(), size(picture.size()), channels.collect())
            .with_encoding(compression, BlockDescription::ScanLines, LineOrder::Increasing);
        let (shared, own) = (&mut header.shared_attributes, &mut header.own_attributes);
        shared.display_window =
            IntegerBounds::from_dimensions(size(picture.resolution.map(|side| side - 2 * margin)));
        let Primaries { rgb: [red, green, blue], white } = self.space.primaries();
        let [red, green, blue, white] =
            [red, green, blue, white].map(|[x, y]| Vec2(x as f32, y as f32));
        shared.chromaticities = Some(Chromaticities { red, green, blue, white });
        own.layer_name = None;
        own.layer_position = Vec2(
            picture.region[0] as i32 - margin as i32,
            picture.region[1] as i32 - margin as i32,
        );
        if let Some(camera) = &self.camera {
            [own.world_to_camera, own.world_to_normalized_device] =
                matrices(camera, picture.resolution, margin)
                    .map(|matrix| Some(matrix.as_mat4().to_cols_array()));
        }
        note(&mut header, "Software", SOFTWARE);
        note(
            &mut header,
            "colorInteropID",
            if is_colour { self.space.interop_id() } else { "data" },
        );
        self.frame.inspect(|frame| note(&mut header, "Frame", &frame.to_string()));
        header
    }
}

/// OpenEXR's `worldToCamera` and `worldToNDC`. The first has X to the right, Y up and Z ahead, in the world's units. After the
/// second, the display window runs from (0, 0) at its top left to (1, 1), and Z grows with depth.
fn matrices(camera: &Camera, size: [u32; 2], margin: u32) -> [DMat4; 2] {
    let (to_own, axes) = (DMat4::from(camera.transform.inverse()), camera.transform.matrix3);
    [
        DMat4::from_scale(DVec3::new(
            axes.x_axis.length(),
            axes.y_axis.length(),
            axes.z_axis.length(),
        )) * to_own,
        camera.to_frame(size, margin) * to_own,
    ]
}
