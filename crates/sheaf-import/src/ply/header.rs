//! The header of a PLY file.
//!
//! Invariant: the counts of a header that parses fit in the bytes that follow it.

use sheaf_scene::limits;

/// How the body stores numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Ascii,
    LittleEndian,
    BigEndian,
}

/// The type of a number.
#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    F32,
    F64,
}

impl Scalar {
    fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "char" | "int8" => Self::I8,
            "uchar" | "uint8" => Self::U8,
            "short" | "int16" => Self::I16,
            "ushort" | "uint16" => Self::U16,
            "int" | "int32" => Self::I32,
            "uint" | "uint32" => Self::U32,
            "float" | "float32" => Self::F32,
            "double" | "float64" => Self::F64,
            _ => return None,
        })
    }

    /// The fewest bytes that one takes.
    pub fn least_size(self, format: Format) -> u64 {
        match self {
            _ if format == Format::Ascii => 2,
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::F64 => 8,
        }
    }
}

/// One field of a record.
#[derive(Clone)]
pub struct Property {
    pub name: String,
    /// The type of a list's length, if this is a list.
    pub length: Option<Scalar>,
    pub scalar: Scalar,
}

/// A run of records, such as the vertices.
#[derive(Clone)]
pub struct Element {
    pub name: String,
    pub count: usize,
    pub properties: Vec<Property>,
}

/// What a file declares.
pub struct Header {
    pub format: Format,
    pub elements: Vec<Element>,
    /// The offset of the first record.
    pub body: usize,
}

impl Header {
    /// Reads the start of a file. A fault comes with its offset.
    pub fn parse(bytes: &[u8]) -> Result<Self, (usize, String)> {
        Self::parse_start(bytes, bytes.len() as u64)
    }

    /// The same, from the first `bytes` of a file of this `size`.
    pub fn parse_start(bytes: &[u8], size: u64) -> Result<Self, (usize, String)> {
        let mut format = None;
        let mut elements = Vec::<Element>::new();
        let mut end = 0;
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            let start = end;
            end += line.len();
            let fault = |cause: &str| (start, cause.to_owned());
            let scalar = |name| Scalar::parse(name).ok_or_else(|| fault("unknown property type"));
            let line = String::from_utf8_lossy(line);
            let words: Vec<_> = line.split_ascii_whitespace().take(6).collect();
            match words[..] {
                ["ply" | "PLY" | "\u{feff}ply"] if start == 0 => {}
                _ if start == 0 => return Err(fault("not a PLY file: it should start with `ply`")),
                [] | ["comment" | "obj_info", ..] => {}
                ["format", "ascii", _] => format = Some(Format::Ascii),
                ["format", "binary_little_endian", _] => format = Some(Format::LittleEndian),
                ["format", "binary_big_endian", _] => format = Some(Format::BigEndian),
                ["element", name, count] => {
                    let limit = limits::MESH_ELEMENTS;
                    let count = count.parse().ok().filter(|&count| count <= limit);
                    let count = count.ok_or_else(|| {
                        fault(&format!("expected a count within the limit of {limit}"))
                    })?;
                    if elements.last().is_some_and(|last| last.name == name) {
                        return Err(fault("this element is declared twice"));
                    }
                    elements.push(Element { name: name.into(), count, properties: Vec::new() });
                }
                ["property", ref types @ .., name] => {
                    let (length, scalar) = match *types {
                        [item] => (None, scalar(item)?),
                        ["list", length, item] => (Some(scalar(length)?), scalar(item)?),
                        _ => return Err(fault("expected a type and a name")),
                    };
                    let element = elements.last_mut();
                    let element = element.ok_or_else(|| fault("a property needs an element"))?;
                    element.properties.push(Property { name: name.into(), length, scalar });
                }
                ["end_header"] => {
                    let format = format.ok_or_else(|| fault("the header gives no format"))?;
                    let header = Self { format, elements, body: end };
                    // The last number of a text file needs no space after it.
                    if header.least_body() > size.saturating_sub(end as u64).saturating_add(1) {
                        return Err(fault("the file is truncated: it is too short for its counts"));
                    }
                    return Ok(header);
                }
                _ => return Err(fault("not a line of a PLY header")),
            }
        }
        Err((end, "the file is truncated: it has no `end_header`".into()))
    }

    fn least_body(&self) -> u64 {
        let size = |field: &Property| field.length.unwrap_or(field.scalar).least_size(self.format);
        self.elements
            .iter()
            .flat_map(|element| element.properties.iter().map(|p| size(p) * element.count as u64))
            .fold(0, u64::saturating_add)
    }
}
