//! The vocabulary files: word lists by language, and the rules that combine them.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::cost::{self, MAX_FILE_BYTES, MAX_LANGUAGE_BYTES, MAX_LIST_BYTES};
use crate::{Execution, Playbook};

const FORMAT: u32 = 1;
/// Lists may name other lists this deep, which also ends a cycle.
const MAX_NESTING: usize = 8;
/// A list is refused once it expands to more than this many bytes.
const MAX_PATTERN_BYTES: usize = 256 * 1024;
/// Of all files together.
const MAX_LISTS: usize = 2000;
const MAX_RULES: usize = 1000;

/// A clause is read in the first language whose script it has.
const BUNDLED: [(&str, &str); 7] = [
    ("rules.toml", include_str!("../vocabulary/rules.toml")),
    ("ko.toml", include_str!("../vocabulary/ko.toml")),
    ("zh.toml", include_str!("../vocabulary/zh.toml")),
    ("ja.toml", include_str!("../vocabulary/ja.toml")),
    ("ru.toml", include_str!("../vocabulary/ru.toml")),
    ("romance.toml", include_str!("../vocabulary/romance.toml")),
    ("en.toml", include_str!("../vocabulary/en.toml")),
];

/// The language whose terms count in all the others, and the one for text in no known script.
pub(crate) const ENGLISH: &str = "en";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}{}: {reason}", .line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct VocabularyError {
    pub file: String,
    pub line: Option<usize>,
    pub reason: String,
}

type Lists = BTreeMap<String, Vec<String>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: Option<u32>,
    /// Without it, the words are for every language.
    language: Option<String>,
    /// Whether spaces part the words.
    spaced: Option<bool>,
    #[serde(default)]
    spelling: Vec<String>,
    #[serde(default)]
    words: BTreeMap<String, Vec<toml::Spanned<String>>>,
    #[serde(default)]
    planned: Vec<Rule>,
}

/// One way for an order to be planned work. Each field but `unless` needs all of its lists.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    pub reason: String,
    /// Found in the order itself.
    #[serde(default)]
    pub order: Vec<String>,
    /// Found in the order or in the remarks that it refers to.
    #[serde(default)]
    pub about: Vec<String>,
    /// Found in what the request quotes.
    #[serde(default)]
    pub quoted: Vec<String>,
    #[serde(default)]
    pub unless: Vec<String>,
    #[serde(default)]
    pub playbooks: Vec<Playbook>,
    pub execution: Option<Execution>,
    /// The work can do harm, so the plan gate holds its first edit.
    #[serde(default)]
    pub risky: bool,
    /// Counts only if no other rule is met.
    #[serde(default)]
    pub last_resort: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Language {
    pub code: String,
    spaced: bool,
    lists: Lists,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Vocabulary {
    pub languages: Vec<Language>,
    pub rules: Vec<Rule>,
    /// Words that a request's near misses are corrected to.
    pub spelling: Vec<String>,
    shared: Lists,
    /// The compiled size of each entry of a user's file.
    costs: BTreeMap<String, usize>,
}

impl Vocabulary {
    pub fn bundled() -> Vocabulary {
        let mut vocabulary = Vocabulary::default();
        for (name, text) in BUNDLED {
            vocabulary.merge(parse(name, text).expect("the bundled vocabulary is tested"));
        }
        vocabulary
    }

    /// A copy with a user's file added, after checking all that the file could break.
    pub fn extended(&self, name: &str, text: &str) -> Result<Vocabulary, VocabularyError> {
        let fault = |at, reason| VocabularyError::new(name, text, at, reason);
        let mut file = parse(name, text)?;
        // Requests are read in lower case. The bundled lists are written so, to compile faster.
        for entry in file.words.values_mut().flatten().map(toml::Spanned::get_mut) {
            if entry.contains(char::is_uppercase) {
                *entry = format!("(?i:{entry})");
            }
        }
        let (words, rules, code) =
            (file.words.clone(), file.planned.clone(), file.language.clone());
        let mut extended = self.clone();
        extended.merge(file);
        if extended.list_names().count() > MAX_LISTS || extended.rules.len() > MAX_RULES {
            let reason =
                format!("all files together may have {MAX_LISTS} lists and {MAX_RULES} rules");
            return Err(fault(None, reason));
        }

        let (mut costs, mut spent) = (self.costs.clone(), 0);
        let concerned = |language: &&Language| code.as_ref().is_none_or(|it| *it == language.code);
        for language in extended.languages.iter().filter(concerned) {
            if !language.lists.contains_key("script") && language.code != ENGLISH {
                return Err(fault(
                    None,
                    format!("the new language `{}` needs a `script` list", language.code),
                ));
            }
            for (list, entry) in
                words.iter().flat_map(|(list, all)| all.iter().map(move |it| (list, it)))
            {
                let at = Some(entry.span().start);
                let cost = extended.check_entry(language, list, entry.get_ref());
                let cost = cost.map_err(|why| fault(at, why))?;
                costs.insert(entry.get_ref().clone(), cost);
                spent += cost;
                if spent > MAX_FILE_BYTES {
                    return Err(fault(at, too_large("the file's patterns", MAX_FILE_BYTES)));
                }
            }
        }
        extended.costs = costs;
        extended.check_costs().map_err(|why| fault(None, why))?;
        if let Some((list, entries)) =
            words.iter().find(|(list, _)| !self.has_list(list) && !extended.uses(list))
        {
            let at = entries.first().map(|entry| entry.span().start);
            return Err(fault(
                at,
                format!("nothing uses the list `{list}`; is its name misspelt?"),
            ));
        }
        for rule in rules {
            if rule.order.is_empty() && rule.about.is_empty() && rule.quoted.is_empty() {
                return Err(fault(
                    None,
                    format!("the rule {:?} would match every order", rule.reason),
                ));
            }
            if let Some(list) = rule.lists().find(|list| !extended.has_list(list)) {
                return Err(fault(
                    None,
                    format!("the rule {:?} names no list: `{list}`", rule.reason),
                ));
            }
        }
        Ok(extended)
    }

    /// Gives its compiled size.
    fn check_entry(&self, language: &Language, list: &str, entry: &str) -> Result<usize, String> {
        if let Some(cost) = cost::of_plain(entry) {
            return Ok(cost);
        }
        match cost::compile(&language.finish(&self.expand(language, entry, 0)?)) {
            Ok((regex, _)) if regex.is_match("") => {
                Err(format!("an entry of `{list}` matches empty text"))
            }
            Ok((_, cost)) => Ok(cost),
            Err(regex::Error::CompiledTooBig(limit)) => Err(too_large("an entry", limit)),
            Err(error) => {
                let detail = error.to_string();
                let why = detail.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Err(format!("{entry:?} is no valid pattern: {why}"))
            }
        }
    }

    /// An entry is compiled anew in each list that includes its own.
    fn check_costs(&self) -> Result<(), String> {
        for language in &self.languages {
            let mut known = BTreeMap::new();
            for list in language.lists.keys().chain(self.shared.keys()) {
                if self.cost(language, list, &mut known) > MAX_LIST_BYTES {
                    return Err(too_large(&format!("the list `{list}`"), MAX_LIST_BYTES));
                }
            }
            if known.values().sum::<usize>() > MAX_LANGUAGE_BYTES {
                return Err(too_large("the lists together", MAX_LANGUAGE_BYTES));
            }
        }
        Ok(())
    }

    fn cost<'a>(
        &'a self,
        language: &'a Language,
        list: &'a str,
        known: &mut BTreeMap<&'a str, usize>,
    ) -> usize {
        if let Some(cost) = known.get(list) {
            return *cost;
        }
        known.insert(list, 0);
        let mut total: usize = 0;
        for entry in self.entries(language, list) {
            let included = entry.split('{').skip(1).filter_map(|piece| piece.split_once('}'));
            let included = included.map(|(inner, _)| self.cost(language, inner, known));
            let own = self.costs.get(entry).copied().unwrap_or(0);
            total = included.chain([own]).fold(total, usize::saturating_add);
        }
        known.insert(list, total);
        total
    }

    fn entries<'a>(
        &'a self,
        language: &'a Language,
        list: &str,
    ) -> impl Iterator<Item = &'a String> + use<'a> {
        [language.lists.get(list), self.shared.get(list)].into_iter().flatten().flatten()
    }

    fn merge(&mut self, file: File) {
        let lists = match file.language {
            None => &mut self.shared,
            Some(code) => {
                let known = self.languages.iter().position(|language| language.code == code);
                let index = known.unwrap_or_else(|| {
                    let spaced = file.spaced.unwrap_or(true);
                    self.languages.push(Language { code, spaced, lists: Lists::new() });
                    self.languages.len() - 1
                });
                &mut self.languages[index].lists
            }
        };
        for (list, entries) in file.words {
            lists.entry(list).or_default().extend(entries.into_iter().map(|it| it.into_inner()));
        }
        self.rules.extend(file.planned);
        self.spelling.extend(file.spelling);
    }

    fn all_lists(&self) -> impl Iterator<Item = &Lists> {
        self.languages.iter().map(|language| &language.lists).chain([&self.shared])
    }

    pub fn list_names(&self) -> impl Iterator<Item = &String> {
        self.all_lists().flat_map(Lists::keys)
    }

    fn has_list(&self, name: &str) -> bool {
        self.all_lists().any(|lists| lists.contains_key(name))
    }

    fn uses(&self, name: &str) -> bool {
        let mention = format!("{{{name}}}");
        self.rules.iter().flat_map(Rule::lists).any(|list| list == name)
            || self.all_lists().flat_map(Lists::values).flatten().any(|it| it.contains(&mention))
    }

    /// The regular expression that finds any entry of a list.
    pub fn pattern(&self, language: &Language, list: &str) -> Result<String, String> {
        self.alternatives(language, list, 0).map(|pattern| language.finish(&pattern))
    }

    fn alternatives(
        &self,
        language: &Language,
        list: &str,
        depth: usize,
    ) -> Result<String, String> {
        if depth > MAX_NESTING {
            return Err(format!("the list `{list}` includes itself"));
        }
        if !self.has_list(list) {
            return Err(format!("there is no list `{list}`"));
        }
        let (mut patterns, mut bytes) = (Vec::new(), 0);
        for entry in self.entries(language, list) {
            let pattern = self.expand(language, entry, depth)?;
            bytes += pattern.len();
            if bytes > MAX_PATTERN_BYTES {
                return Err(format!(
                    "the list `{list}` expands to more than {MAX_PATTERN_BYTES} bytes"
                ));
            }
            patterns.push(format!("(?:{pattern})"));
        }
        // An empty list matches nothing.
        Ok(if patterns.is_empty() { "[a&&b]".to_owned() } else { patterns.join("|") })
    }

    /// Replaces each `{list}` with that list's entries.
    fn expand(&self, language: &Language, entry: &str, depth: usize) -> Result<String, String> {
        let mut pieces = entry.split('{');
        let mut pattern = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let is_name = |name: &str| name.bytes().all(|it| it.is_ascii_lowercase() || it == b'_');
            pattern += &match piece.split_once('}').filter(|(name, _)| is_name(name)) {
                Some((list, rest)) => {
                    format!("(?:{}){rest}", self.alternatives(language, list, depth + 1)?)
                }
                None => format!("{{{piece}"),
            };
            if pattern.len() > MAX_PATTERN_BYTES {
                return Err(format!("the pattern expands to more than {MAX_PATTERN_BYTES} bytes"));
            }
        }
        Ok(pattern)
    }
}

impl Language {
    /// Word boundaries are ASCII ones, so that a Latin word ends where a particle begins.
    fn finish(&self, pattern: &str) -> String {
        let pattern = pattern.replace(r"\b", r"(?-u:\b)");
        if self.spaced {
            format!(r"(?-u:\b{{start-half}})(?:{pattern})(?-u:\b{{end-half}})")
        } else {
            pattern.replace(' ', " ?")
        }
    }
}

impl Rule {
    fn lists(&self) -> impl Iterator<Item = &String> {
        [&self.order, &self.about, &self.quoted, &self.unless].into_iter().flatten()
    }
}

impl VocabularyError {
    fn new(file: &str, text: &str, offset: Option<usize>, reason: String) -> VocabularyError {
        let line =
            offset.map(|offset| 1 + text.bytes().take(offset).filter(|&it| it == b'\n').count());
        VocabularyError { file: file.to_owned(), line, reason }
    }
}

fn too_large(what: &str, limit: usize) -> String {
    format!("{what} would take more than the limit of {} MiB when compiled", limit >> 20)
}

fn parse(name: &str, text: &str) -> Result<File, VocabularyError> {
    let file: File = toml::from_str(text).map_err(|error| {
        VocabularyError::new(
            name,
            text,
            error.span().map(|at| at.start),
            error.message().to_owned(),
        )
    })?;
    match file.format {
        None | Some(FORMAT) => Ok(file),
        Some(other) => {
            let reason = format!("format {other} is unknown; this muster reads format {FORMAT}");
            Err(VocabularyError::new(name, text, None, reason))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_words_fit_and_patterns_that_are_too_large_together_are_refused() {
        let add = |entries: Vec<String>| {
            let text =
                format!("[words]\nmine = {entries:?}\n[[planned]]\nreason = 'r'\nabout = ['mine']");
            Vocabulary::bundled().extended("mine.toml", &text).map(drop).map_err(|it| it.reason)
        };
        assert_eq!(add((0..5000).map(|n| format!("word{n}")).collect()), Ok(()));
        assert_eq!(add((0..300).map(|n| format!("Word{n}(s|ing)?")).collect()), Ok(()));
        let refusal = add((0..300).map(|n| format!(r"a{n}\w{{20}}")).collect()).unwrap_err();
        assert!(refusal.contains("the file's patterns would take more"), "{refusal}");
    }

    #[test]
    fn every_bundled_list_compiles_and_needs_some_text() {
        let vocabulary = Vocabulary::bundled();
        for language in &vocabulary.languages {
            for list in language.lists.keys().chain(vocabulary.shared.keys()) {
                let pattern = vocabulary.pattern(language, list).unwrap();
                let regex =
                    regex::Regex::new(&pattern).unwrap_or_else(|error| panic!("{list}: {error}"));
                assert!(!regex.is_match(""), "{} {list}", language.code);
            }
        }
        for list in vocabulary.rules.iter().flat_map(Rule::lists) {
            assert!(vocabulary.has_list(list), "{list}");
        }
    }
}
