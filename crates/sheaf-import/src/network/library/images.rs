//! Images.
//!
//! Invariant: only an image that is read as a colour is converted, and a node without a file gives
//! its default.

use std::f32::consts::{PI, TAU};

use sheaf_scene::{Channel, Interpolation, Rgb, Texture, Tiles, Wrap};

use super::geometry::unpacked;
use super::maths::place2d;
use super::{Call, Datum, Definition, Quad, node, number, vector};
use crate::colour::{ColourSpace, Tag};
use crate::file::File;
use crate::formulas::Term;
use crate::network::Port;
use crate::network::colours::tag;
use crate::per_face::is_ptex;

/// The inputs of a glTF image: these, after those of its placement.
macro_rules! gltf {
    ($pivot:literal, $own:literal) => {
        concat!(
            "texcoord=UV0 pivot=",
            $pivot,
            " scale=1 rotate=0 offset=0 operationorder=0 file filtertype=linear ",
            "uaddressmode=periodic vaddressmode=periodic ",
            $own
        )
    };
}

pub const NODES: &[Definition] = &[
    node(
        "image",
        "file default=0 texcoord=UV0 uaddressmode=periodic vaddressmode=periodic filtertype=linear",
        |call| addressed(call, call.term("texcoord"), Reading::typed(call)).into(),
    ),
    node(
        "tiledimage",
        "texcoord=UV0 uvtiling=1 uvoffset=0 realworldimagesize=1 realworldtilesize=1 file \
         default=0 filtertype=linear",
        |call| {
            let [at, tiling, offset, image_size, tile_size] = call.terms();
            let at = (at * tiling - offset) * (tile_size / image_size);
            read(call, "file", at, Reading::typed(call)).into()
        },
    ),
    node(
        "triplanarprojection",
        "position=Pobject normal=Nobject blend=1 upaxis=2 filex filey filez default=0 \
         filtertype=linear",
        triplanar,
    ),
    node("latlongimage", "viewdir=0,0,1 rotation=0 file default=0 filtertype=linear", lat_long),
    node(
        "UsdUVTexture",
        "file st=UV0 wrapS=periodic wrapT=periodic fallback=0,0,0,1 scale=1 bias=0 \
         sourceColorSpace=auto",
        usd_texture,
    ),
    node("HwPtexTexture", "file", |call| per_face(call, "file", Tag::Auto)),
    node("PxrPtexture", "filename linearize=0", |call| {
        per_face(
            call,
            "filename",
            if call.choice("linearize") == 0 { Tag::Data } else { Tag::Colour },
        )
    }),
    node("gltf_image", gltf!("0,1", "default=0 factor=1"), |call| {
        gltf_image(call, Reading::typed(call)).zip(call.quad("factor"), |a, b| a * b).into()
    }),
    node("gltf_colorimage", gltf!("0,1", "default=0 color=1 geomcolor=1"), |call| {
        let tint = call.quad("color").zip(call.quad("geomcolor"), |a, b| a * b);
        gltf_image(call, Reading::new(call, 4, Tag::Colour)).zip(tint, |a, b| a * b).into()
    }),
    node("gltf_normalmap", gltf!("0,1", "default=0.5,0.5,1"), |call| {
        let (normal, local) = (call.property("Nworld").xyz.value, unpacked(gltf_data(call)).value);
        vector(3, call.graph.node(Texture::NormalMap { normal, local }))
    }),
    node(
        "gltf_iridescence_thickness",
        gltf!("0", "default=0 thicknessMin=100 thicknessMax=400"),
        |call| {
            // As glTF defines it. The library's graph has the two ends the other way round.
            let share = gltf_data(call).part(1);
            number(call.term("thicknessMin").lerp(call.term("thicknessMax"), share))
        },
    ),
    node(
        "gltf_anisotropy_image",
        gltf!("0,1", "default=1,0.5,1 anisotropy_strength=1 anisotropy_rotation=0"),
        |call| {
            let [x, y, strength] = gltf_data(call).parts();
            let angle = (y - 0.5).atan2(x - 0.5) + call.term("anisotropy_rotation");
            Quad::of_parts(&[strength * call.term("anisotropy_strength"), angle]).into()
        },
    ),
];

/// The names of MaterialX and of USD. No image has the metadata that `useMetadata` asks for.
const WRAPS: &[(&str, Wrap)] = &[
    ("periodic", Wrap::Repeat),
    ("repeat", Wrap::Repeat),
    ("clamp", Wrap::Clamp),
    ("mirror", Wrap::Mirror),
    ("constant", Wrap::Black),
    ("black", Wrap::Black),
    ("useMetadata", Wrap::Black),
];

/// How an image is read.
#[derive(Clone, Copy)]
struct Reading {
    width: usize,
    /// That of a file which has none. Unless it is open, it overrides the file's own too.
    tag: Tag,
    wrap: [Wrap; 2],
    interpolation: Interpolation,
}

impl Reading {
    fn new(call: &Call, width: usize, tag: Tag) -> Self {
        let filters = [
            ("closest", Some(Interpolation::Nearest)),
            ("linear", Some(Interpolation::Linear)),
            ("cubic", None),
        ];
        let interpolation = call.option("filtertype", &filters).unwrap_or_else(|| {
            call.warn("cubic filtering of images is linear");
            Interpolation::Linear
        });
        Self { width, tag, wrap: [Wrap::Repeat; 2], interpolation }
    }

    /// As the node's type.
    fn typed(call: &Call) -> Self {
        let is_colour = call.kind.type_name.starts_with("color");
        Self::new(call, call.kind.width(), if is_colour { Tag::Colour } else { Tag::Data })
    }
}

/// Where texels are.
enum Source {
    Tiles(Tiles),
    /// In a Ptex file.
    Faces(File),
}

/// The Ptex file of the input `name`.
fn per_face(call: &Call, name: &str, tag: Tag) -> Datum {
    let how =
        Reading { width: 4, tag, wrap: [Wrap::Clamp; 2], interpolation: Interpolation::Linear };
    texel(call, name, call.graph.of(0.0), how).map_or(Datum::Nothing, Datum::from)
}

/// The texel `at` a point of the image that the input `name` gives, if there is one.
fn texel<'a>(call: &Call<'a, '_>, name: &str, at: Term<'a>, how: Reading) -> Option<Quad<'a>> {
    let (beside, written, colour_space) = match call.given(name) {
        Datum::Uniform(Port::Asset { beside, written, colour_space }) if !written.is_empty() => {
            (beside, written, colour_space)
        }
        Datum::Nothing | Datum::Uniform(Port::Asset { .. }) => return None,
        _ => {
            call.reject(name, "a file");
            return None;
        }
    };
    let place = &call.node.place;
    let own = colour_space.filter(|_| matches!(how.tag, Tag::Colour | Tag::Auto));
    let tag = own.and_then(|name| tag(&name, place, call.diagnostics)).unwrap_or(how.tag);
    let mut context = call.context.borrow_mut();
    let source = match is_ptex(&written) {
        true => Source::Faces(context.find(&beside, &written, place)?),
        false => {
            Source::Tiles(context.tiles(&mut call.graph.scene(), &beside, &written, tag, place)?)
        }
    };
    drop(context);
    let look_up = |channel| match &source {
        Source::Faces(file) => {
            let fallback = if channel == Channel::Alpha { 1.0 } else { 0.0 }.into();
            let mut context = call.context.borrow_mut();
            let texel =
                context.per_face(&mut call.graph.scene(), file.clone(), tag, channel, fallback);
            call.graph.of(texel)
        }
        Source::Tiles(tiles) => {
            let Reading { wrap, interpolation, .. } = how;
            let tiles = tiles.clone();
            call.graph.node(Texture::Lookup { tiles, at: at.value, wrap, interpolation, channel })
        }
    };
    let colour = match look_up(Channel::Colour) {
        data if how.width == 1 => data.part(0),
        data if matches!(tag, Tag::Data | Tag::Auto) => data,
        colour => call.shared.space.enter(colour),
    };
    Some(Quad::new(how.width, colour, || look_up(Channel::Alpha)))
}

/// The same, or else the node's default.
fn read<'a>(call: &Call<'a, '_>, name: &str, at: Term<'a>, how: Reading) -> Quad<'a> {
    texel(call, name, at, how).unwrap_or_else(|| call.quad("default").resized(how.width))
}

/// The node's image by its address modes, of which `constant` gives the default outside.
fn addressed<'a>(call: &Call<'a, '_>, at: Term<'a>, how: Reading) -> Quad<'a> {
    let modes = ["uaddressmode", "vaddressmode"].map(|name| call.option(name, WRAPS));
    let wrap = modes.map(|mode| if mode == Wrap::Black { Wrap::Clamp } else { mode });
    let bounded = (0..2).filter(|&axis| modes[axis] == Wrap::Black).map(|axis| at.part(axis));
    let outside = bounded.fold(call.graph.of(0.0), |sum, at| sum + at.less(0.0) + at.greater(1.0));
    let default = call.quad("default").resized(how.width);
    let inside = read(call, "file", at, Reading { wrap, ..how });
    inside.zip(default, |inside, default| outside.choose(default, inside))
}

fn triplanar(call: &Call) -> Datum {
    let ([position, normal, blend], how) = (call.terms(), Reading::typed(call));
    let [x, y, z] = position.parts();
    let planes = match call.choice("upaxis") {
        0 => [[z, y], [z, x], [-y, x]],
        1 => [[z, y], [x, z], [x, y]],
        _ => [[y, z], [x, z], [x, y]],
    };
    let shares = |weights| -> Term<'_> { call.graph.of(weights) / call.graph.of(weights).dot(1.0) };
    let weights = shares(shares(normal.abs().value).power(1.0 / blend.clamp(0.03, 1.0)).value);
    let sides = ["filex", "filey", "filez"].into_iter().zip(planes).zip(weights.parts());
    let zero = Quad::number(call.graph.of(0.0));
    let sum = sides.fold(zero, |sum, ((name, plane), weight)| {
        let texel = read(call, name, Quad::of_parts(&plane).xyz, how);
        sum.zip(texel, |sum, texel| sum + texel * weight)
    });
    sum.into()
}

fn lat_long(call: &Call) -> Datum {
    let [x, y, z] = call.term("viewdir").parts();
    let at = [0.5 - x.atan2(z) / TAU + call.term("rotation") / 360.0, 1.0 - y.acos() / PI];
    let how = Reading { wrap: [Wrap::Repeat, Wrap::Mirror], ..Reading::new(call, 3, Tag::Colour) };
    read(call, "file", Quad::of_parts(&at).xyz, how).into()
}

/// Its fallback is neither scaled nor biased.
fn usd_texture(call: &Call) -> Datum {
    let tags = [("auto", Tag::Auto), ("raw", Tag::Data), ("sRGB", Tag::Space(ColourSpace::SRGB))];
    let how = Reading {
        width: 4,
        tag: call.option("sourceColorSpace", &tags),
        wrap: ["wrapS", "wrapT"].map(|name| call.option(name, WRAPS)),
        interpolation: Interpolation::Linear,
    };
    let Some(texel) = texel(call, "file", call.term("st"), how) else {
        return call.quad("fallback").resized(4).into();
    };
    texel.zip(call.quad("scale"), |a, b| a * b).zip(call.quad("bias"), |a, b| a + b).into()
}

/// An image placed by `KHR_texture_transform`, in coordinates whose v runs up.
fn gltf_image<'a>(call: &Call<'a, '_>, how: Reading) -> Quad<'a> {
    let [at, pivot, scale, degrees, offset] = call.terms();
    let placement = [at, pivot, 1.0 / scale, -degrees, offset * Rgb::new(-1.0, 1.0, 0.0)];
    // The library passes the order on for only two nodes, and one type has a default of its own.
    let order = match (call.kind.name, call.kind.type_name) {
        ("gltf_image", "color4") if call.optional("operationorder").is_none() => 1,
        ("gltf_image" | "gltf_normalmap", _) => call.choice("operationorder"),
        _ => 0,
    };
    addressed(call, place2d(placement, order), how)
}

fn gltf_data<'a>(call: &Call<'a, '_>) -> Term<'a> {
    gltf_image(call, Reading::new(call, 3, Tag::Data)).xyz
}
