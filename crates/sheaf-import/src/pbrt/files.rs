//! The files that a scene names, and the spectra that may be among them.
//!
//! Invariant: as in pbrt, a path is relative to the top file, whichever file it is written in. An
//! image or a spectrum that is named twice is held once.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use sheaf_scene::{Diagnostics, Encoding, ImageId, Result, Rgb, Scene};

use super::lexer::Lexer;
use super::parameters::{Kind, Parameter, Parameters, Place};
use crate::context::Context;
use crate::source::Source;
use crate::spectrum::{self, Spectrum};

/// The types in which a spectrum can be written.
pub(super) const SPECTRA: [Kind; 3] = [Kind::Rgb, Kind::Blackbody, Kind::Spectrum];

pub(super) struct Files<'c, 'd> {
    top: &'c Path,
    pub context: &'c mut Context<'d>,
    images: HashMap<PathBuf, Vec<(Option<Encoding>, ImageId)>>,
    spectra: HashMap<PathBuf, Spectrum>,
}

impl<'c, 'd> Files<'c, 'd> {
    pub fn new(top: &'c Path, context: &'c mut Context<'d>) -> Self {
        Self { top, context, images: HashMap::new(), spectra: HashMap::new() }
    }

    pub fn diagnostics(&self) -> &'d Diagnostics {
        self.context.diagnostics
    }

    pub fn warn(&self, place: &Place, message: impl Display) {
        self.diagnostics().warn(place, message);
    }

    /// `None` if the file is missing, which the context reports with all the others.
    pub fn find(&mut self, written: &str, place: &Place) -> Option<PathBuf> {
        self.context.resolve(self.top, written, place)
    }

    /// The image at `path`, as an entry of the scene.
    pub fn image(
        &mut self,
        path: PathBuf,
        encoding: Option<Encoding>,
        scene: &mut Scene,
    ) -> ImageId {
        let known = self.images.entry(path.clone()).or_default();
        if let Some(&(_, id)) = known.iter().find(|entry| entry.0 == encoding) {
            return id;
        }
        let id = scene.add_image(crate::image::asset(&path, encoding));
        known.push((encoding, id));
        id
    }

    /// Every number in a text file, such as a spectrum or a lens.
    pub fn numbers(&self, path: &Path) -> Result<Vec<f64>> {
        let source = Source::read(path, self.diagnostics())?;
        let mut lexer = Lexer::new(&source.text);
        let mut numbers = Vec::new();
        while lexer.peek().is_some() {
            let number = lexer.token().and_then(|token| token.finite());
            numbers.push(number.map_err(|fault| source.error(fault.span, fault.cause))?);
        }
        Ok(numbers)
    }

    /// The value of `parameter`, whose type is one of [`SPECTRA`].
    pub fn spectrum(&mut self, list: &Parameters, parameter: &Parameter) -> Result<Spectrum> {
        match parameter.kind {
            Kind::Rgb => {
                let colour = Rgb::from(list.exactly::<3>(parameter)?.map(|value| value as f32));
                Ok(Spectrum::Colour(colour, parameter.space))
            }
            Kind::Blackbody => Ok(Spectrum::Blackbody(list.exactly::<1>(parameter)?[0])),
            _ if parameter.strings.is_empty() => Spectrum::interleaved(&parameter.numbers)
                .map_err(|cause| list.error(format_args!("{parameter} {cause}"))),
            _ => {
                let name = list.only_string(parameter)?;
                spectrum::named(name).map_or_else(|| self.spectrum_file(name, list), Ok)
            }
        }
    }

    fn spectrum_file(&mut self, written: &str, list: &Parameters) -> Result<Spectrum> {
        let Some(path) = self.find(written, &list.place) else {
            return Ok(Spectrum::rec709(Rgb::ONE));
        };
        if let Some(spectrum) = self.spectra.get(&path) {
            return Ok(spectrum.clone());
        }
        let spectrum = Spectrum::interleaved(&self.numbers(&path)?)
            .map_err(|cause| list.error(format_args!("{} {cause}", path.display())))?;
        self.spectra.insert(path, spectrum.clone());
        Ok(spectrum)
    }

    /// `colour` without negative channels.
    pub fn in_gamut(&self, colour: Rgb, place: &Place) -> Rgb {
        if colour.min_element() < -1e-3 * colour.max_element().abs() {
            self.warn(place, "a colour outside Rec. 709 has its negative channels set to zero");
        }
        colour.max(Rgb::ZERO)
    }
}
