//! The memory that texels lie in.
//!
//! It is on huge pages where the system has them: a material with many images otherwise spends much
//! of its time on address translation.

use memmap2::MmapMut;
use sheaf_scene::{Error, Result};

/// Words, up to a number that is known beforehand.
#[derive(Debug, Default)]
pub struct Texels {
    memory: Option<MmapMut>,
    len: usize,
}

impl Texels {
    pub fn with_capacity(words: usize) -> Result<Self> {
        let refuse =
            |cause| Error::new(format!("cannot reserve {} bytes for textures: {cause}", 4 * words));
        let memory = MmapMut::map_anon(4 * words).map_err(refuse)?;
        // Only a hint: without it, lookups are slower and nothing else changes.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        Ok(Self { memory: Some(memory), len: 0 })
    }

    pub fn extend(&mut self, words: &[u32]) {
        let all: &mut [u32] =
            bytemuck::cast_slice_mut(self.memory.as_deref_mut().expect("room was reserved"));
        all[self.len..][..words.len()].copy_from_slice(words);
        self.len += words.len();
    }
}

impl std::ops::Deref for Texels {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        self.memory.as_deref().map_or(&[], |memory| &bytemuck::cast_slice(memory)[..self.len])
    }
}
