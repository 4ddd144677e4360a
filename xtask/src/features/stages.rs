//! The stages on which features are timed, as USD text.
//!
//! What moves travels about its own radius, and turns 20 degrees, while the shutter is open.

use std::f32::consts::{PI, TAU};
use std::fmt::Write;

/// Where shading and where traversal takes most of the time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Set {
    /// Four eight-sided rocks in a room: 42 triangles.
    Room,
    /// 900 rocks in the same room, each an instance of one of 30: 1.8 million triangles.
    Field,
}

/// What moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Motion {
    None,
    Camera,
    Transforms,
    Vertices,
}

const ROOM: &str = r#"#usda 1.0
(
    metersPerUnit = 1
    upAxis = "Y"
    timeCodesPerSecond = 1
)
def Mesh "room" {
    point3f[] points = [(-5,0,-5), (5,0,-5), (5,0,5), (-5,0,5), (-5,6,-5), (5,6,-5), (5,6,5), (-5,6,5)]
    int[] faceVertexCounts = [4, 4, 4, 4, 4]
    int[] faceVertexIndices = [3,2,1,0, 4,5,6,7, 0,1,5,4, 3,0,4,7, 1,2,6,5]
    texCoord2f[] primvars:st = [(0,0), (1,0), (1,1), (0,1)] (interpolation = "faceVarying")
    int[] primvars:st:indices = [0,1,2,3, 0,1,2,3, 0,1,2,3, 0,1,2,3, 0,1,2,3]
    uniform token subdivisionScheme = "none"
}
def RectLight "lamp" {
    float inputs:intensity = 12
    float inputs:width = 3
    float inputs:height = 3
    double3 xformOp:translate = (0, 5.9, 0)
    float xformOp:rotateX = -90
    uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateX"]
}
"#;

/// A number from -1 to 1 that depends only on `key`.
pub fn scatter(key: u32) -> f32 {
    let bits = (key.wrapping_add(1).wrapping_mul(0x9e37_79b9) >> 7)
        .wrapping_pow(3)
        .wrapping_mul(0x85eb_ca6b);
    (bits >> 8) as f32 / (1 << 23) as f32 - 1.0
}

fn list<T: std::fmt::Debug>(count: u32, item: impl Fn(u32) -> T) -> String {
    format!("{:?}", (0..count).map(item).collect::<Vec<_>>())
}

/// The stage. Its moment is frame 1.
pub fn text(set: Set, motion: Motion) -> String {
    let (side, kinds, rings, radius) =
        if set == Set::Room { (2, 4, 2, 1.0) } else { (30, 30, 22, 0.17) };
    let [count, step] = [side * side, u32::from(motion == Motion::Camera)];
    let place = |at: u32| (at as f32 + 0.5) / side as f32 * 8.0 - 4.0;
    let vector = |key: u32, size: f32| {
        (size * scatter(3 * key), size * scatter(3 * key + 1), size * scatter(3 * key + 2))
    };
    let mut text = format!(
        r#"{ROOM}def Camera "camera" {{
    float focalLength = 24
    float horizontalAperture = 36
    float verticalAperture = 20.25
    double3 xformOp:translate.timeSamples = {{ 1: (0, 3, 7), 2: ({step}, 3, 7) }}
    float xformOp:rotateX = -15
    uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateX"]
}}
def PointInstancer "rocks" {{
    rel prototypes = [{}]
    int[] protoIndices = {}
    point3f[] positions.timeSamples = {{ 1: {} }}
    float3[] scales = {}
    quath[] orientations.timeSamples = {{ 1: {} }}
"#,
        (0..kinds).map(|kind| format!("</rocks/rock{kind}>")).collect::<Vec<_>>().join(", "),
        list(count, |at| (7 * at + at / side) % kinds),
        list(count, |at| (place(at % side), radius * (2.0 + scatter(at + 5000)), place(at / side))),
        list(count, |_| (radius, radius, radius)),
        list(count, |_| (1, 0, 0, 0)),
    );
    if motion == Motion::Transforms {
        let (slides, turns) = (
            list(count, |at| vector(at, 2.0 * radius)),
            list(count, |at| vector(at + count, 40.0)),
        );
        let _ = writeln!(text, "    vector3f[] velocities.timeSamples = {{ 1: {slides} }}");
        let _ = writeln!(text, "    vector3f[] angularVelocities.timeSamples = {{ 1: {turns} }}");
    }
    text.extend((0..kinds).map(|kind| rock(kind, rings, motion == Motion::Vertices)));
    text + "}\n"
}

/// A lumpy ball of about unit radius. If it `deforms`, it twists and slides.
fn rock(kind: u32, rings: u32, deforms: bool) -> String {
    let (spokes, phase) = (2 * rings, kind as f32);
    let (count, faces) = ((spokes + 1) * (rings + 1), spokes * rings);
    let uv = |at: u32| {
        ((at % (spokes + 1)) as f32 / spokes as f32, (at / (spokes + 1)) as f32 / rings as f32)
    };
    let point = |at: u32| {
        let (u, v) = uv(at);
        let ((z, x), (ring, y)) = ((TAU * u.fract()).sin_cos(), (PI * v).sin_cos());
        let (x, y, z) = (x * ring.max(0.0), -y, -z * ring.max(0.0));
        let size = 1.0 + 0.25 * (4.0 * x + phase).sin() * (3.0 * y - phase).cos() * (5.0 * z).cos();
        (size * x, size * y, size * z)
    };
    let speed = |(x, y, z): (f32, f32, f32)| {
        (0.7 * z * y + 2.0 * phase.cos(), 0.0, 2.0 * phase.sin() - 0.7 * x * y)
    };
    let corner =
        |at: u32| at / 4 + at / 4 / spokes + [0, 1, spokes + 2, spokes + 1][at as usize % 4];
    let velocities = format!(
        "vector3f[] velocities.timeSamples = {{ 1: {} }}",
        list(count, |at| speed(point(at)))
    );
    format!(
        r#"    def Mesh "rock{kind}" {{
        point3f[] points.timeSamples = {{ 1: {} }}
        {}
        int[] faceVertexCounts = {}
        int[] faceVertexIndices = {}
        texCoord2f[] primvars:st = {} (interpolation = "vertex")
        uniform token subdivisionScheme = "none"
    }}
"#,
        list(count, point),
        if deforms { &velocities } else { "" },
        list(faces, |_| 4),
        list(4 * faces, corner),
        list(count, uv),
    )
}
