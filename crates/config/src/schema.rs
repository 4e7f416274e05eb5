//! How settings are declared, so that one declaration gives the type, the default, the reader and
//! the documentation.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::diagnostic::{Diagnostic, Severity};

pub(crate) type Node<'a> = Spanned<DeValue<'a>>;

/// Tracks the key being read and collects diagnostics.
pub(crate) struct Reader<'a> {
    text: &'a str,
    path: String,
    /// Where each accepted setting stands, for checks that span several.
    accepted: BTreeMap<String, usize>,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str) -> Self {
        Reader { text, path: String::new(), accepted: BTreeMap::new(), diagnostics: Vec::new() }
    }

    pub fn line(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    }

    pub fn within<T>(&mut self, key: &str, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.path.len();
        if outer > 0 {
            self.path.push('.');
        }
        self.path.push_str(key);
        let result = read(self);
        self.path.truncate(outer);
        result
    }

    /// Where the file sets this dotted key, if it does.
    pub fn position(&self, path: &str) -> Option<Range<usize>> {
        self.accepted.get(path).map(|&start| start..start)
    }

    pub fn error(&mut self, at: Range<usize>, reason: &str) {
        self.report(Severity::Error, at, reason);
    }

    pub fn ignore(&mut self, at: Range<usize>, reason: &str) {
        self.report(Severity::Warning, at, &format!("ignored: {reason}"));
    }

    pub fn unknown<'k>(&mut self, at: Range<usize>, known: impl IntoIterator<Item = &'k str>) {
        let key = self.path.rsplit('.').next().unwrap_or_default();
        self.ignore(at, &format!("unknown key{}", suggestion(key, known)));
    }

    pub fn table<'n, 'i>(&mut self, node: &'n Node<'i>) -> Option<&'n DeTable<'i>> {
        let table = node.get_ref().as_table();
        if table.is_none() {
            self.error(node.span(), &mismatch("a table", node.get_ref()));
        }
        table
    }

    pub fn value<T: Value>(&mut self, node: &Node) -> Option<T> {
        let value = T::read(node.get_ref()).map_err(|why| self.error(node.span(), &why)).ok()?;
        for why in T::left_out(node.get_ref()) {
            self.ignore(node.span(), &why);
        }
        self.accepted.insert(self.path.clone(), node.span().start);
        Some(value)
    }

    fn report(&mut self, severity: Severity, at: Range<usize>, reason: &str) {
        let line = Some(self.line(at.start));
        let message = format!("{}: {reason}", self.path);
        self.diagnostics.push(Diagnostic { severity, line, message });
    }

    pub fn finish(mut self) -> Vec<Diagnostic> {
        self.diagnostics.sort_by_key(|found| found.line);
        self.diagnostics
    }
}

/// "; did you mean …?" for a likely slip of the fingers, or nothing.
pub(crate) fn suggestion<'k>(typed: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    let closest = known.into_iter().map(|name| (strsim::levenshtein(typed, name), name)).min();
    match closest {
        Some((edits, name)) if edits <= 2 => format!("; did you mean `{name}`?"),
        _ => String::new(),
    }
}

pub(crate) fn mismatch(expected: &str, found: &DeValue) -> String {
    match found {
        DeValue::String(text) => format!("expected {expected}, found {text:?}"),
        DeValue::Integer(number) => format!("expected {expected}, found {number}"),
        other => format!("expected {expected}, found a value of type {}", other.type_str()),
    }
}

/// One documented setting.
pub(crate) struct Entry {
    pub table: String,
    pub key: &'static str,
    pub doc: String,
    pub default: Option<String>,
    pub choices: &'static [&'static str],
}

/// What may stand to the right of `=`.
pub(crate) trait Value: Clone {
    const CHOICES: &'static [&'static str] = &[];
    fn read(value: &DeValue) -> Result<Self, String>;
    /// Why parts of a value that was read are missing from it.
    fn left_out(_value: &DeValue) -> Vec<String> {
        Vec::new()
    }
    /// `None` for a setting that is unset, or that no default has: only defaults are written out.
    fn to_toml(&self) -> Option<String> {
        None
    }
}

/// A value or a table of settings.
pub(crate) trait Setting {
    fn load(&mut self, last_good: &Self, node: &Node, reader: &mut Reader);
    fn describe(&self, table: &str, key: &'static str, doc: &str, entries: &mut Vec<Entry>);
}

pub(crate) trait Table {
    fn load_table(&mut self, last_good: &Self, table: &DeTable, reader: &mut Reader);
    fn describe_table(&self, path: &str, entries: &mut Vec<Entry>);
}

impl<T: Value> Setting for T {
    fn load(&mut self, last_good: &Self, node: &Node, reader: &mut Reader) {
        *self = reader.value(node).unwrap_or_else(|| last_good.clone());
    }

    fn describe(&self, table: &str, key: &'static str, doc: &str, entries: &mut Vec<Entry>) {
        let (table, doc) = (table.to_owned(), doc.trim().to_owned());
        entries.push(Entry { table, key, doc, default: self.to_toml(), choices: T::CHOICES });
    }
}

/// Makes a [`Table`] usable as a field of another.
macro_rules! nested_table {
    ($name:ident) => {
        impl $crate::schema::Setting for $name {
            fn load(
                &mut self,
                last_good: &Self,
                node: &$crate::schema::Node,
                reader: &mut $crate::schema::Reader,
            ) {
                match reader.table(node) {
                    Some(table) => {
                        $crate::schema::Table::load_table(self, last_good, table, reader)
                    }
                    None => *self = last_good.clone(),
                }
            }

            fn describe(
                &self,
                table: &str,
                key: &'static str,
                _doc: &str,
                entries: &mut Vec<$crate::schema::Entry>,
            ) {
                let path = if table.is_empty() { key.to_owned() } else { format!("{table}.{key}") };
                $crate::schema::Table::describe_table(self, &path, entries);
            }
        }
    };
}

/// Declares a table. A field reads `name | "old name": Type = default`, and `ignored` lists the
/// keys of herdr that have no effect here, with the reason.
macro_rules! settings {
    (
        $(#[$meta:meta])*
        $name:ident {
            $($(#[doc = $doc:literal])* $field:ident $(| $alias:literal)*: $type:ty = $default:expr,)*
        }
        $(ignored { $($ignored:pat => $why:literal,)* })?
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            $($(#[doc = $doc])* pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                $name { $($field: $default,)* }
            }
        }

        impl $crate::schema::Table for $name {
            fn load_table(
                &mut self,
                last_good: &Self,
                table: &toml::de::DeTable,
                reader: &mut $crate::schema::Reader,
            ) {
                for (key, node) in table {
                    let name: &str = key.get_ref();
                    reader.within(name, |reader| match name {
                        $(stringify!($field) $(| $alias)* => $crate::schema::Setting::load(
                            &mut self.$field,
                            &last_good.$field,
                            node,
                            reader,
                        ),)*
                        $($($ignored => reader.ignore(key.span(), $why),)*)?
                        _ => reader.unknown(key.span(), [$(stringify!($field)),*]),
                    });
                }
            }

            fn describe_table(&self, path: &str, entries: &mut Vec<$crate::schema::Entry>) {
                $($crate::schema::Setting::describe(
                    &self.$field,
                    path,
                    stringify!($field),
                    concat!($($doc),*),
                    entries,
                );)*
            }
        }

        nested_table!($name);
    };
}

/// Declares settings that are one of a few words: the variant in snake case, or those after `=`.
macro_rules! choices {
    ($($name:ident {
        $($(#[$meta:meta])* $variant:ident $(= $word:literal $(| $alias:literal)*)?),* $(,)?
    })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[derive(strum::EnumString, strum::IntoStaticStr, strum::VariantNames)]
        #[strum(serialize_all = "snake_case")]
        pub enum $name {
            $($(#[$meta])* $(#[strum(to_string = $word $(, serialize = $alias)*)])? $variant,)*
        }

        impl $crate::schema::Value for $name {
            const CHOICES: &'static [&'static str] = <Self as strum::VariantNames>::VARIANTS;

            fn read(value: &toml::de::DeValue) -> Result<Self, String> {
                let switch = value.as_bool().map(|on| if on { "true" } else { "false" });
                value.as_str().or(switch).and_then(|word| word.parse().ok()).ok_or_else(|| {
                    $crate::schema::mismatch(&format!("one of {}", Self::CHOICES.join(", ")), value)
                })
            }

            fn to_toml(&self) -> Option<String> {
                $crate::schema::quoted(self.into())
            }
        }
    )*};
}

pub(crate) fn quoted(text: &str) -> Option<String> {
    Some(toml::Value::from(text).to_string())
}

pub(crate) fn text<'v>(value: &'v DeValue) -> Result<&'v str, String> {
    value.as_str().ok_or_else(|| mismatch("a string", value))
}

pub(crate) fn integer(value: &DeValue, range: RangeInclusive<u64>) -> Result<u64, String> {
    let expected = || format!("a whole number from {} to {}", range.start(), range.end());
    (value.as_integer())
        .and_then(|number| u64::from_str_radix(number.as_str(), number.radix()).ok())
        .filter(|number| range.contains(number))
        .ok_or_else(|| mismatch(&expected(), value))
}

/// The fields of a table that is one value, such as a custom command.
pub(crate) struct Fields<'a, 'i>(&'a DeTable<'i>);

impl<'a, 'i> Fields<'a, 'i> {
    pub fn of(value: &'a DeValue<'i>, known: &[&str]) -> Result<Self, String> {
        let table = value.as_table().ok_or_else(|| mismatch("a table", value))?;
        match table.keys().map(Spanned::get_ref).find(|key| !known.contains(&key.as_ref())) {
            Some(key) => Err(format!("unknown field `{key}`; the fields are {}", known.join(", "))),
            None => Ok(Fields(table)),
        }
    }

    pub fn optional<T: Value>(&self, key: &str) -> Result<Option<T>, String> {
        let value = self.0.get(key).map(|node| T::read(node.get_ref()));
        value.transpose().map_err(|why| format!("`{key}`: {why}"))
    }

    pub fn required<T: Value>(&self, key: &str) -> Result<T, String> {
        self.optional(key)?.ok_or_else(|| format!("`{key}` is missing"))
    }
}

impl Value for bool {
    fn read(value: &DeValue) -> Result<Self, String> {
        value.as_bool().ok_or_else(|| mismatch("true or false", value))
    }

    fn to_toml(&self) -> Option<String> {
        Some(self.to_string())
    }
}

macro_rules! whole_numbers {
    ($($type:ty),*) => {$(
        impl Value for $type {
            fn read(value: &DeValue) -> Result<Self, String> {
                integer(value, 0..=<$type>::MAX as u64).map(|number| number as $type)
            }

            fn to_toml(&self) -> Option<String> {
                Some(self.to_string())
            }
        }
    )*};
}
whole_numbers!(u16, u64, usize);

impl Value for String {
    fn read(value: &DeValue) -> Result<Self, String> {
        text(value).map(str::to_owned)
    }

    fn to_toml(&self) -> Option<String> {
        quoted(self)
    }
}

impl<T: Value> Value for Option<T> {
    const CHOICES: &'static [&'static str] = T::CHOICES;

    fn read(value: &DeValue) -> Result<Self, String> {
        T::read(value).map(Some)
    }

    fn to_toml(&self) -> Option<String> {
        self.as_ref()?.to_toml()
    }
}

impl Value for f64 {
    fn read(value: &DeValue) -> Result<Self, String> {
        let number = match value {
            DeValue::Float(number) => number.as_str().parse().ok(),
            DeValue::Integer(number) => {
                i64::from_str_radix(number.as_str(), number.radix()).ok().map(|it| it as f64)
            }
            _ => None,
        };
        number.ok_or_else(|| mismatch("a number", value))
    }

    fn to_toml(&self) -> Option<String> {
        Some(self.to_string())
    }
}

/// A bad item costs only itself, as long as another is good.
impl<T: Value> Value for Vec<T> {
    fn read(value: &DeValue) -> Result<Self, String> {
        let items = value.as_array().ok_or_else(|| mismatch("an array", value))?;
        let read = || items.iter().map(|item| T::read(item.get_ref()));
        let good: Vec<T> = read().flatten().collect();
        if good.is_empty() { read().collect() } else { Ok(good) }
    }

    fn left_out(value: &DeValue) -> Vec<String> {
        let items = value.as_array().into_iter().flatten().map(Spanned::get_ref);
        items.flat_map(|it| T::read(it).map_or_else(|why| vec![why], |_| T::left_out(it))).collect()
    }

    fn to_toml(&self) -> Option<String> {
        let items: Vec<String> = self.iter().filter_map(T::to_toml).collect();
        Some(format!("[{}]", items.join(", ")))
    }
}

impl<T: Value> Value for BTreeMap<String, T> {
    const CHOICES: &'static [&'static str] = T::CHOICES;

    fn read(value: &DeValue) -> Result<Self, String> {
        let table = value.as_table().ok_or_else(|| mismatch("a table", value))?;
        let entries = table.iter().map(|(key, node)| {
            let key = key.get_ref();
            Ok((key.to_string(), T::read(node.get_ref()).map_err(|why| format!("`{key}`: {why}"))?))
        });
        entries.collect()
    }

    fn left_out(value: &DeValue) -> Vec<String> {
        let entries = value.as_table().into_iter().flatten();
        entries.flat_map(|(_, node)| T::left_out(node.get_ref())).collect()
    }

    fn to_toml(&self) -> Option<String> {
        let pair =
            |(key, value): (&String, &T)| Some(format!("{} = {}", quoted(key)?, value.to_toml()?));
        Some(format!("{{{}}}", self.iter().filter_map(pair).collect::<Vec<_>>().join(", ")))
    }
}
