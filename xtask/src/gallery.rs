//! Renders the README's pictures.

use std::fs::File;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use image::codecs::jpeg::JpegEncoder;

use crate::shell::{fresh_folder, output, root, sheaf};

/// Each picture's name, which its shot file has too; that one's folder; and its size.
const PICTURES: [(&str, &str, &str); 7] = [
    ("still-life", "still-life", "960x540"),
    ("creatures", "fur", "640x360"),
    ("cloudscape", "volumes", "640x360"),
    ("shore", "lighting", "640x360"),
    ("city", "lighting", "640x360"),
    ("explosion", "volumes", "640x360"),
    ("jade", "translucency", "640x360"),
];
const QUALITY: u8 = 88;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only these pictures
    #[arg(value_parser = PICTURES.map(|(name, ..)| name))]
    names: Vec<String>,
    /// Samples a pixel
    #[arg(long, default_value_t = 64)]
    spp: u32,
    /// An interpreter with numpy, which grows the fur
    #[arg(long, env = "PYTHON", default_value = "python3")]
    python: String,
}

pub fn run(Arguments { names, spp, python }: &Arguments) -> Result<()> {
    let (sheaf, scratch, readme) =
        (sheaf()?, fresh_folder("gallery")?, std::fs::read_to_string(root().join("README.md"))?);
    for (name, folder, size) in PICTURES
        .into_iter()
        .filter(|(name, ..)| names.is_empty() || names.iter().any(|own| own == name))
    {
        let (folder, lossless, path) = (
            root().join("examples").join(folder),
            scratch.join(format!("{name}.png")),
            format!("docs/images/{name}.jpg"),
        );
        ensure!(readme.contains(&path), "the README does not show {path}");
        if folder.join("grow.py").exists() {
            output(Command::new(python).arg(folder.join("grow.py")))?;
        }
        let mut render = Command::new(&sheaf);
        render
            .arg("render")
            .arg(folder.join(format!("{name}.toml")))
            .args(["--res", size, "--spp", &spp.to_string(), "-o"])
            .arg(&lossless);
        output(&mut render)?;
        let picture = image::open(&lossless)?.into_rgb8();
        let file = File::create(root().join(&path)).with_context(|| path.clone())?;
        picture.write_with_encoder(JpegEncoder::new_with_quality(
            std::io::BufWriter::new(file),
            QUALITY,
        ))?;
        println!("{path}");
    }
    Ok(())
}
