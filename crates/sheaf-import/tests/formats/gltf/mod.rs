//! glTF files, written here with the few numbers that each test needs.

mod animation;
mod faults;
mod geometry;
mod materials;
mod stage;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use glam::{DAffine3, DVec3, Vec3};
use serde_json::{Value as Json, json};
use sheaf_scene::{Content, Diagnostics, Mesh, Object, Result, Scene, Shape};

use crate::Folder;

/// A file in the making. It starts with one node, whose mesh is the triangle (0, X, Y).
#[derive(Clone)]
pub struct Gltf {
    json: Json,
    buffer: Vec<u8>,
}

impl Gltf {
    pub fn triangle() -> Self {
        let json = json!({
            "asset": { "version": "2.0" },
            "scenes": [{ "nodes": [0] }],
            "nodes": [{ "name": "Thing", "mesh": 0 }],
            "meshes": [{ "primitives": [{}] }],
        });
        let mut gltf = Self { json, buffer: Vec::new() };
        gltf.attribute("POSITION", &[[0., 0., 0.], [1., 0., 0.], [0., 1., 0.]]);
        gltf
    }

    /// Appends `item` to a table, and gives its index.
    fn push(&mut self, table: &str, item: Json) -> usize {
        if self.json[table].is_null() {
            self.json[table] = json!([]);
        }
        let items = self.json[table].as_array_mut().unwrap();
        items.push(item);
        items.len() - 1
    }

    fn view(&mut self, bytes: &[u8]) -> usize {
        let view =
            json!({ "buffer": 0, "byteOffset": self.buffer.len(), "byteLength": bytes.len() });
        self.buffer.extend(bytes);
        self.buffer.resize(self.buffer.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    fn accessor<const N: usize>(&mut self, component: u32, count: usize, bytes: &[u8]) -> usize {
        let kind = match N {
            1 => "SCALAR".into(),
            16 => "MAT4".into(),
            _ => format!("VEC{N}"),
        };
        let view = self.view(bytes);
        self.push(
            "accessors",
            json!({ "bufferView": view, "componentType": component, "count": count, "type": kind }),
        )
    }

    fn floats<const N: usize>(&mut self, values: &[[f32; N]]) -> usize {
        let bytes: Vec<_> = values.as_flattened().iter().flat_map(|it| it.to_le_bytes()).collect();
        self.accessor::<N>(5126, values.len(), &bytes)
    }

    fn bytes<const N: usize>(&mut self, values: &[[u8; N]]) -> usize {
        self.accessor::<N>(5121, values.len(), values.as_flattened())
    }

    fn primitive(&mut self) -> &mut Json {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    fn attribute<const N: usize>(&mut self, name: &str, values: &[[f32; N]]) {
        self.primitive()["attributes"][name] = self.floats(values).into();
    }

    /// Gives the triangle `material`, whose texture 0 is a PNG of one pixel.
    fn paint(&mut self, material: Json) {
        let mut png = std::io::Cursor::new(Vec::new());
        let pixel = image::RgbaImage::from_pixel(1, 1, image::Rgba([255, 128, 51, 102]));
        pixel.write_to(&mut png, image::ImageFormat::Png).unwrap();
        let view = self.view(png.get_ref());
        self.json["images"] = json!([{ "bufferView": view, "mimeType": "image/png" }]);
        self.json["textures"] = json!([{ "source": 0 }]);
        self.primitive()["material"] = self.push("materials", material).into();
    }

    /// Adds an animation of one channel.
    fn animate<const N: usize>(
        &mut self,
        (node, path): (usize, &str),
        how: &str,
        times: &[f32],
        values: &[[f32; N]],
    ) {
        let (input, output) = (self.floats(times.as_chunks::<1>().0), self.floats(values));
        let samplers = json!([{ "input": input, "output": output, "interpolation": how }]);
        let channels = json!([{ "sampler": 0, "target": { "node": node, "path": path } }]);
        self.push(
            "animations",
            json!({ "name": format!("{path}{node}"), "samplers": samplers, "channels": channels }),
        );
    }

    /// The JSON, with the buffer at `uri`.
    fn text(&self, uri: Option<&str>) -> String {
        let mut json = self.json.clone();
        json["buffers"] = json!([{ "byteLength": self.buffer.len(), "uri": uri }]);
        json.to_string()
    }

    fn embedded(&self) -> String {
        self.text(Some(&format!(
            "data:application/octet-stream;base64,{}",
            STANDARD.encode(&self.buffer)
        )))
    }

    /// A GLB, which ends with a chunk of an unknown kind.
    pub fn binary(&self) -> Vec<u8> {
        let mut text = self.text(None).into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let length = |count: usize| (count as u32).to_le_bytes();
        let chunks = [(b"JSON", &text), (b"BIN\0", &self.buffer), (b"MORE", &vec![0; 4])]
            .map(|(kind, data)| [&length(data.len()), kind, &data[..]].concat())
            .concat();
        [b"glTF", &length(2), &length(12 + chunks.len()), &chunks[..]].concat()
    }

    /// The scene, and the diagnostics about the file.
    fn try_load(&self, overrides: &[&str]) -> Result<(Scene, String)> {
        let folder = Folder::with(&[]);
        folder.write("a.glb", self.binary());
        let scene = folder.load(&["a.glb"], overrides)?;
        Ok((scene, folder.notes().lines().filter(|line| !line.starts_with("scene:")).collect()))
    }

    /// The scene of a file that deserves no diagnostic.
    #[track_caller]
    fn load(&self, overrides: &[&str]) -> Scene {
        let (scene, notes) = self.try_load(overrides).unwrap();
        assert_eq!(notes, "");
        scene
    }
}

/// Each surface in `objects`, however deep: its name, its transform and its mesh.
fn surfaces(scene: &Scene, objects: &[Object]) -> Vec<(String, DAffine3, Mesh)> {
    let inside = |object: &Object| match object.content {
        Content::Volume { .. } => unreachable!("these scenes have no volumes"),
        Content::Group(group) => surfaces(scene, &scene[group].objects),
        Content::Surface { shape, .. } => {
            let Shape::Mesh(asset) = &scene[shape] else { panic!() };
            let mesh = (*asset.load(&Diagnostics::default()).unwrap()).clone();
            vec![(object.name.to_string(), DAffine3::IDENTITY, mesh)]
        }
    };
    let placed = |object: &Object| {
        let outer = object.transform;
        inside(object).into_iter().map(move |(name, inner, mesh)| (name, outer * inner, mesh))
    };
    objects.iter().flat_map(placed).collect()
}

/// Every vertex, in the world.
fn points(scene: &Scene) -> Vec<DVec3> {
    let placed = |(_, transform, mesh): (String, DAffine3, Mesh)| {
        mesh.positions.into_iter().map(move |it| transform.transform_point3(Vec3::from(it).into()))
    };
    surfaces(scene, &scene.objects).into_iter().flat_map(placed).collect()
}

fn primvar<'a>(mesh: &'a Mesh, name: &str) -> &'a [[f32; 3]] {
    &mesh.primvars.iter().find(|primvar| &*primvar.name == name).expect(name).values
}

#[track_caller]
fn assert_near(got: impl Into<DVec3>, want: [f64; 3]) {
    let got = got.into();
    assert!(got.abs_diff_eq(want.into(), 1e-5), "{got} is not {want:?}");
}
