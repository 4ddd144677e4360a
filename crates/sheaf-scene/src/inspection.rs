//! What is asked of a render in order to understand it (Burley et al. 2018, section 5.2).

/// The diagnostics of a render.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Inspection {
    /// What takes the place of every material.
    pub shader: Option<Shader>,
    /// Every node of every material is timed, and not only those that read images.
    pub profiles: bool,
}

/// An override shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shader {
    /// Grey, under the scene's lights.
    Clay,
    /// The smooth normal in the world, as a colour.
    Normals,
    /// The edges of the triangles that rays meet.
    Wireframe,
}

impl Inspection {
    /// Whether camera rays alone make the picture, with no lights.
    pub fn is_unlit(self) -> bool {
        matches!(self.shader, Some(Shader::Normals | Shader::Wireframe))
    }
}
