//! Parameters that are expressions, in a string or in a file.
//!
//! Invariant: an error shows the line and the column of the file that holds the text.

use std::path::Path;

use sheaf_scene::{Result, Value};

use super::{Role, Textures};
use crate::expression::{Expression, Fault};
use crate::shot::key::Key;
use crate::shot::wording;
use crate::source::Source;

impl Textures<'_, '_> {
    /// The value of `text`, which is the string at `key`.
    pub(super) fn inline<T>(&mut self, key: &Key<T>, text: &str, role: &Role) -> Result<Value> {
        let stack = self.stack;
        self.compile(text, stack.writer(key).path(), &stack.place(key), role).map_err(|fault| {
            let is_extension = |word: &str| word.len() > 1 && word.chars().all(char::is_alphabetic);
            match text.rsplit_once('.').filter(|(_, extension)| is_extension(extension)) {
                Some((_, extension)) if !text.contains('(') => {
                    let name = if extension == "se" { "expression_file" } else { "file" };
                    let cause = format!("a string is an expression: write {{ {name} = '{text}' }}");
                    stack.error(key, cause)
                }
                _ => stack.error_in(key, text, fault.span, fault.cause),
            }
        })
    }

    /// The value of the expression in the file that `key` names.
    pub(super) fn script(&mut self, key: &Key<String>, role: &Role) -> Result<Value> {
        // A missing file fails the load later, together with any others.
        let Some(path) = self.stack.file(key, self.context) else { return Ok(0.0.into()) };
        let source = Source::read(&path, self.context.diagnostics)?;
        self.compile(&source.text, &path, &path.display().to_string(), role).map_err(|fault| {
            let column = wording::column(&source.text, fault.span.start);
            source.error(fault.span, format!("column {column}: {}", fault.cause))
        })
    }

    /// A constant result is brought within bounds, and is no error: it may be so at only one frame,
    /// or for only one of the materials that an override meets.
    fn compile(
        &mut self,
        text: &str,
        file: &Path,
        place: &str,
        role: &Role,
    ) -> Result<Value, Fault> {
        let (beside, tag, previous) = (&file.into(), role.tag, self.previous);
        let compiled =
            Expression { text, beside, place, tag, previous }.compile(self.scene, self.context)?;
        self.reads_previous |= compiled.reads_previous;
        let Value::Constant(value) = compiled.value else { return Ok(compiled.value) };
        let (range, words) = (&role.bounds.0, role.bounds.1);
        let limited = value.map(|x| f64::from(x).clamp(*range.start(), *range.end()) as f32);
        if limited != value {
            let message = format_args!("an expression's result is limited to {words}");
            self.context.diagnostics.warn(place, message);
        }
        Ok(limited.into())
    }
}
