//! MaterialX documents.

use sheaf_scene::{Error, Result};

use crate::Context;
use crate::file::File;
use crate::network::Network;

/// Each material of a document: its name, its network and the index of its surface shader.
pub fn read(file: &File, _context: &mut Context) -> Result<Vec<(String, Network, usize)>> {
    Err(Error::at(file.name(), "MaterialX documents are not read"))
}
