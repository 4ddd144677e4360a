//! Sizes past which input is refused. Each lies well above real use.

/// Files included within files.
pub const INCLUDE_DEPTH: usize = 64;
/// Files included in all, counting each time.
pub const INCLUDES: usize = 1 << 16;
/// Packages within packages.
pub const PACKAGE_DEPTH: usize = 16;
/// Bytes in one entry of a package, unpacked.
pub const PACKAGE_ENTRY: u64 = 1 << 33;
/// Corners of one polygon.
pub const POLYGON_CORNERS: usize = 1 << 14;
/// Pixels along one side of a frame or an image.
pub const IMAGE_SIDE: u32 = 65_536;
/// Pixels in a frame or an image.
pub const IMAGE_PIXELS: u64 = 1 << 29;
/// Faces in a Ptex file.
pub const PTEX_FACES: usize = 1 << 24;
/// Texels along one side of a face of one.
pub const PTEX_SIDE: u32 = 1 << 14;
/// Channels in one.
pub const PTEX_CHANNELS: usize = 64;
/// Vertices, or triangles, in one mesh, after subdivision.
pub const MESH_ELEMENTS: usize = 1 << 28;
/// Corners of all the faces of one cage.
pub const CAGE_CORNERS: usize = 1 << 30;
/// Faces along one edge of a cage. If it is smooth, also faces at a point, and sides of a face.
pub const VALENCE: usize = 1024;
/// Triangles that one cage is diced into.
pub const DICED_TRIANGLES: u64 = 1 << 34;
/// Instances within instances.
pub const INSTANCE_DEPTH: usize = 16;
/// Prims within prims, and brackets within brackets, in a USD stage.
pub const PRIM_DEPTH: usize = 128;
/// Lights in a USD stage, counting every instance.
pub const INSTANCED_LIGHTS: usize = 1 << 22;
/// Cameras in a USD stage, counting every instance.
pub const CAMERAS: usize = 1 << 16;
/// Transforms, or poses of a mesh, within one shutter.
pub const MOTION_KEYS: usize = 129;
/// Mixes within mixes, and tables within tables, in a shot file.
pub const SHOT_NESTING: usize = 32;
/// Numbers that one glTF file unpacks to, counting each use of an accessor and each pose.
pub const GLTF_NUMBERS: u64 = 1 << 31;
/// Objects and instances that one glTF file places.
pub const GLTF_OBJECTS: usize = 1 << 24;
/// Elements of a glTF accessor that stores none, in a file with fewer bytes than that.
pub const GLTF_ZEROS: usize = 1 << 20;
/// Triangles around one point of a mesh whose tangents are generated.
pub const TANGENT_FAN: usize = 1024;
/// Layers in one material of a shot file.
pub const LAYERS: usize = 64;
/// Characters in the pattern of an override.
pub const PATTERN_LENGTH: usize = 4096;
/// Bytes in an expression.
pub const EXPRESSION_LENGTH: usize = 1 << 18;
/// Bytes in a string that an expression joins.
pub const EXPRESSION_STRING: usize = 4096;
/// Brackets, calls and blocks within one another, in an expression.
pub const EXPRESSION_NESTING: usize = 64;
/// Texture nodes that one expression builds.
pub const EXPRESSION_NODES: usize = 1 << 18;
/// Points in a scene's clouds, counting each attribute and radius that is looked up.
pub const CLOUD_POINTS: usize = 1 << 28;
/// Nodes in one MaterialX material, counting each use of a definition.
pub const NETWORK_NODES: usize = 1 << 18;
/// MaterialX definitions within definitions.
pub const DEFINITION_DEPTH: usize = 64;
/// Inputs and outputs of graphs that one MaterialX connection passes through.
pub const CONNECTION_HOPS: usize = 1024;
/// Mixes within mixes of surface shaders.
pub const SHADER_MIXES: usize = 32;
/// Octaves of a fractal node.
pub const FRACTAL_OCTAVES: u32 = 32;
/// Surfaces in a scene, counting every instance.
pub const INSTANCES: u64 = u32::MAX as u64 - 1;
/// Emitting triangles in a scene, counting every instance.
pub const EMITTERS: usize = 1 << 26;
/// Vertical, or horizontal, angles in an IES file.
pub const IES_ANGLES: usize = 1 << 13;
/// Grids in one file.
pub const FILE_GRIDS: usize = 4096;
/// Leaves of one grid, counting each channel; and its tiles.
pub const GRID_LEAVES: usize = (1 << 24) - 1;
/// Voxels in the box around one grid.
pub const GRID_BOX: u64 = 1 << 42;
/// Volumes in a scene, counting every instance.
pub const VOLUMES: usize = 1 << 20;
/// Media in a scene.
pub const MEDIA: usize = 16_000;
/// Samples a pixel.
pub const SAMPLES: u32 = 1 << 20;
/// Scattering events on a path.
pub const PATH_DEPTH: u32 = 1 << 20;
/// Rays in a sorted batch.
pub const BATCH: u32 = 1 << 25;
/// Worker threads.
pub const THREADS: u32 = 4096;

/// The different combinations of lighting controls that a scene's objects and lights have.
pub const ROLES: usize = 2047;
/// Emission categories; and flat mattes, and expressions that are written.
pub const NAMED_OUTPUTS: usize = 256;
/// The parts that one frame is split into.
pub const PARTS: u32 = 1024;
