//! Shot files and `--set` arguments, laid over one another key by key.
//!
//! Invariant: the layers' spans share one space, in the order of the stack, so a merged value still
//! says who wrote it. A key that nothing reads is reported.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt::Display;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sheaf_scene::{Diagnostics, Error, Result, limits};
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::key::{Key, Spread};
use super::{Shot, short, wording};
use crate::Context;
use crate::context::BACKSLASH_HINT;
use crate::source::Source;

/// The values that a number may take, and what to call them.
pub struct Bounds(pub RangeInclusive<f64>, pub &'static str);

pub const POSITIVE: Bounds = Bounds(f32::MIN_POSITIVE as f64..=f64::MAX, "more than 0");
pub const NOT_NEGATIVE: Bounds = Bounds(0.0..=f64::MAX, "0 or more");
pub const FRACTION: Bounds = Bounds(0.0..=1.0, "0 to 1");
pub const ANY: Bounds = Bounds(f64::MIN..=f64::MAX, "a number");

/// What an argument that names no section starts with.
const IMPLIED: &str = "settings.";

/// One shot file, or one `--set` argument.
pub struct Layer {
    source: Source,
    /// The argument, if this is one.
    argument: Option<String>,
    /// Whether an `include` named it, and not the command line.
    pub is_included: bool,
    /// Its own keys, with spans in its own text.
    pub shot: Shot,
}

impl Layer {
    /// Checks the syntax, the keys and their types.
    pub fn new(source: Source, argument: Option<String>) -> Result<Self> {
        let mut layer = Self { source, argument, is_included: false, shot: Shot::default() };
        layer.shot = deserialize(layer.table(0)?, |span, message| {
            // The first key of an argument may be a misspelt section as well as a setting.
            let is_first = layer.argument.is_some() && span.start == IMPLIED.len();
            let is_open = is_first && layer.source.text.starts_with(IMPLIED);
            let others = if is_open { &Shot::SECTIONS[..] } else { &[] };
            layer.error(span, wording::reworded(message, others))
        })?;
        Ok(layer)
    }

    /// The layer that the argument `KEY=VALUE` stands for.
    pub fn from_argument(argument: &str) -> Result<Self> {
        let name = format!("--set {argument}");
        // A quoted key may hold that sign too.
        let mut splits =
            argument.match_indices('=').map(|(at, _)| (&argument[..at], &argument[at + 1..]));
        let whole = splits.find(|(key, _)| DeTable::parse(&format!("{key} = 0")).is_ok());
        let (key, value) = whole
            .or(argument.split_once('='))
            .ok_or_else(|| Error::usage(&name, "expected KEY=VALUE"))?;
        let (key, value) = (key.trim(), value.trim());
        let is_section = Shot::SECTIONS.iter().any(|&name| key.split('.').next() == Some(name));
        let prefix = if is_section { "" } else { IMPLIED };
        let mut forms = [value.to_owned(), with_whole_decimals(value)].into_iter();
        let form = forms.find(|form| DeValue::parse(form).is_ok());
        let value = form.unwrap_or_else(|| toml::Value::from(value).to_string());
        let text = format!("{prefix}{key} = {value}");
        // A path with no folder, so that the argument's paths start at the working directory.
        Self::new(Source::new("--set", text), Some(name))
    }

    /// The file that its paths are relative to.
    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// What messages call the text at `offset`.
    pub fn place(&self, offset: usize) -> String {
        self.argument.clone().unwrap_or_else(|| self.source.place(offset).to_string())
    }

    fn error(&self, span: Range<usize>, cause: impl Display) -> Error {
        match &self.argument {
            Some(argument) => Error::usage(argument, cause),
            None => self.source.error(span, cause),
        }
    }

    /// Its keys, with `base` added to every span.
    fn table(&self, base: usize) -> Result<DeTable<'_>> {
        let text = &self.source.text;
        let table = DeTable::parse(text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            let line = text[..text.floor_char_boundary(span.start)].rsplit('\n').next();
            let is_escaped = line.is_some_and(|line| line.contains('"') && line.contains('\\'));
            let hint = if is_escaped { BACKSLASH_HINT } else { "" };
            self.error(span, format!("{}{hint}", error.message()))
        })?;
        let mut table = self.rebase_table(table.into_inner(), base, 0)?;
        short::expand(&mut table);
        Ok(table)
    }

    fn rebase_table<'a>(
        &self,
        table: DeTable<'a>,
        base: usize,
        depth: usize,
    ) -> Result<DeTable<'a>> {
        let entries = table.into_iter().map(|(key, value)| {
            let key = Spanned::new(shift(key.span(), base), key.into_inner());
            Ok((key, self.rebase(value, base, depth + 1)?))
        });
        entries.collect()
    }

    /// Also refuses what no key accepts: deep nesting, and numbers that are not finite in `f32`.
    fn rebase<'a>(
        &self,
        value: Spanned<DeValue<'a>>,
        base: usize,
        depth: usize,
    ) -> Result<Spanned<DeValue<'a>>> {
        let span = value.span();
        if depth > limits::SHOT_NESTING {
            return Err(
                self.error(span, format!("past the nesting limit of {}", limits::SHOT_NESTING))
            );
        }
        let value = match value.into_inner() {
            DeValue::Table(table) => DeValue::Table(self.rebase_table(table, base, depth)?),
            DeValue::Array(items) => DeValue::Array(
                items
                    .into_iter()
                    .map(|item| self.rebase(item, base, depth + 1))
                    .collect::<Result<_>>()?,
            ),
            DeValue::Float(number) if !number.as_str().parse().is_ok_and(f32::is_finite) => {
                return Err(self.error(span, "expected a finite number"));
            }
            other => other,
        };
        Ok(Spanned::new(shift(span, base), value))
    }
}

/// `value` with the digits that TOML wants on both sides of a point: `[.3, 1.]` is `[0.3, 1.0]`.
fn with_whole_decimals(value: &str) -> String {
    const ENDS: [char; 6] = ['[', ']', '}', ',', '=', ' '];
    let mend = |piece: &str| {
        let word = piece.trim_end_matches(ENDS);
        match word.parse::<f64>() {
            Ok(number) if word.contains('.') => format!("{number:?}{}", &piece[word.len()..]),
            _ => piece.to_owned(),
        }
    };
    value.split_inclusive(ENDS).map(mend).collect()
}

fn shift(span: Range<usize>, base: usize) -> Range<usize> {
    span.start + base..span.end + base
}

fn deserialize(table: DeTable, fault: impl Fn(Range<usize>, &str) -> Error) -> Result<Shot> {
    Shot::deserialize(Deserializer::from(Spanned::new(0..0, table)))
        .map_err(|error| fault(error.span().unwrap_or_default(), error.message()))
}

fn merge<'a>(below: &mut DeTable<'a>, above: DeTable<'a>) {
    for (key, value) in above {
        let span = value.span();
        match (below.get_mut(&key).map(Spanned::get_mut), value.into_inner()) {
            (Some(DeValue::Table(below)), DeValue::Table(above)) => merge(below, above),
            (_, value) => drop(below.insert(key, Spanned::new(span, value))),
        }
    }
}

/// The layers, lowest first, and a record of the keys that have been read.
#[derive(Default)]
pub struct Stack {
    /// Each with the start of its spans.
    layers: Vec<(usize, Layer)>,
    used: RefCell<HashSet<usize>>,
    /// The tables that a key has named, as `section.name`.
    pub named: RefCell<HashSet<String>>,
}

impl Stack {
    /// Lays `layer` over the others.
    pub fn push(&mut self, layer: Layer) {
        let base = self.layers.last().map_or(0, |(base, last)| base + last.source.text.len() + 1);
        self.layers.push((base, layer));
    }

    /// Calls `build` with the merged keys, then reports those that it did not read.
    pub fn read(
        &self,
        diagnostics: &Diagnostics,
        build: impl FnOnce(&Shot, &DeTable) -> Result<()>,
    ) -> Result<()> {
        let (table, shot) = self.merged()?;
        build(&shot, &table)?;
        self.report_unused(&table, 0, diagnostics)
    }

    /// The keys of all layers together.
    pub fn merged(&self) -> Result<(DeTable<'_>, Shot)> {
        let mut table = DeTable::new();
        for (base, layer) in &self.layers {
            merge(&mut table, layer.table(*base)?);
        }
        table.remove("include");
        deserialize(table.clone(), |span, cause| self.error_at(span, cause))
            .map(|shot| (table, shot))
    }

    /// An unused key is a mistake, unless a later layer has changed its table, say to another type.
    fn report_unused(
        &self,
        table: &DeTable,
        changed: usize,
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        let leaves = table.values().filter(|value| !value.get_ref().is_table());
        let changed = leaves.map(|value| self.index(value.span().start)).fold(changed, usize::max);
        for (key, value) in table {
            let span = value.span();
            if let DeValue::Table(inner) = value.get_ref() {
                self.report_unused(inner, changed, diagnostics)?;
            } else if let DeValue::Array(items) = value.get_ref()
                && self.used.borrow().contains(&span.start)
            {
                for inner in items.iter().filter_map(|item| item.get_ref().as_table()) {
                    self.report_unused(inner, changed, diagnostics)?;
                }
            } else if !self.used.borrow().contains(&span.start) {
                let cause = format!("`{key}` has no effect, given the type and the keys beside it");
                if self.index(span.start) == changed {
                    return Err(self.error_at(span, cause));
                }
                diagnostics.warn(self.place_at(span.start), cause);
            }
        }
        Ok(())
    }

    fn index(&self, offset: usize) -> usize {
        self.layers.partition_point(|(base, _)| *base <= offset) - 1
    }

    fn error_at(&self, span: Range<usize>, cause: impl Display) -> Error {
        let (base, layer) = &self.layers[self.index(span.start)];
        layer.error(span.start - base..span.end - base, cause)
    }

    fn place_at(&self, offset: usize) -> String {
        let (base, layer) = &self.layers[self.index(offset)];
        layer.place(offset - base)
    }

    /// An error that shows `key`, which is present.
    pub fn error<T>(&self, key: &Key<T>, cause: impl Display) -> Error {
        self.error_at(key.0.as_ref().map_or(0..0, Spanned::span), cause)
    }

    /// An error that shows the bytes `within` of `text`, which is the string at `key`.
    pub fn error_in<T>(
        &self,
        key: &Key<T>,
        text: &str,
        within: Range<usize>,
        cause: impl Display,
    ) -> Error {
        let span = key.0.as_ref().map_or(0..0, Spanned::span);
        let (base, layer) = &self.layers[self.index(span.start)];
        let (file, first) = (&layer.source.text, span.start - base);
        let [start, end] = [within.start, within.end]
            .map(|offset| first + wording::in_string(&file[first..span.end - base], text, offset));
        match layer.argument {
            Some(_) => {
                let column = wording::column(text, within.start);
                layer.error(start..end, format!("column {column} of the expression: {cause}"))
            }
            None => {
                layer.error(start..end, format!("column {}: {cause}", wording::column(file, start)))
            }
        }
    }

    /// The file and line of `key`, which is present.
    pub fn place<T>(&self, key: &Key<T>) -> String {
        self.place_at(key.order().unwrap_or(0))
    }

    /// The layers that the writer of `key` knew of, its own last. Arguments know of each other.
    pub fn known_to<T>(&self, key: &Key<T>) -> impl DoubleEndedIterator<Item = &Layer> {
        let index = self.index(key.order().unwrap_or(0));
        let count =
            if self.layers[index].1.argument.is_some() { self.layers.len() } else { index + 1 };
        self.layers[..count].iter().map(|(_, layer)| layer)
    }

    /// The layer that wrote `key`, which is present. For a table, it is the lowest.
    pub fn writer<T>(&self, key: &Key<T>) -> &Layer {
        &self.layers[self.index(key.order().unwrap_or(0))].1
    }

    /// Whether `key` is present, and an argument wrote it.
    pub fn is_argument<T>(&self, key: &Key<T>) -> bool {
        key.peek().is_some() && self.writer(key).argument.is_some()
    }

    /// The value of `key`, which now counts as used.
    pub fn get<'a, T>(&self, key: &'a Key<T>) -> Option<&'a T> {
        self.used.borrow_mut().extend(key.order());
        key.peek()
    }

    /// The value of `key`, or `default`.
    pub fn or<T: Copy>(&self, key: &Key<T>, default: T) -> T {
        self.get(key).copied().unwrap_or(default)
    }

    /// The value of `key`, which `table` must have under the name `name`.
    pub fn required<'a, T, U>(&self, table: &Key<U>, name: &str, key: &'a Key<T>) -> Result<&'a T> {
        self.get(key).ok_or_else(|| self.lacks(table, name))
    }

    /// The error for a `table` without the key `name`.
    pub fn lacks<T>(&self, table: &Key<T>, name: &str) -> Error {
        self.error(table, format!("this table needs the key `{name}`"))
    }

    /// Refuses `key` unless its `values` are within `bounds`.
    pub fn check<T>(&self, key: &Key<T>, values: &[f64], bounds: &Bounds) -> Result<()> {
        match values.iter().find(|value| !bounds.0.contains(value)) {
            Some(value) => Err(self.error(key, format!("expected {}, found {value}", bounds.1))),
            None => Ok(()),
        }
    }

    /// A number within `bounds`, or `default`.
    pub fn number<T: Copy + Into<f64>>(
        &self,
        key: &Key<T>,
        default: T,
        bounds: &Bounds,
    ) -> Result<T> {
        self.check(key, self.get(key).map(|&value| value.into()).as_slice(), bounds)?;
        Ok(self.or(key, default))
    }

    /// `N` numbers within `bounds`, or `default`.
    pub fn numbers<const N: usize>(
        &self,
        key: &Key<Spread<N>>,
        default: f64,
        bounds: &Bounds,
    ) -> Result<[f64; N]> {
        self.check(key, self.get(key).map_or(&[], |values| &values.0), bounds)?;
        Ok(self.or(key, Spread([default; N])).0)
    }

    /// The file that `key` names, relative to the file that wrote it, if it exists.
    pub fn file(&self, key: &Key<String>, context: &mut Context) -> Option<PathBuf> {
        let written = self.get(key)?;
        context.resolve(self.writer(key).path(), written, self.place(key))
    }
}
