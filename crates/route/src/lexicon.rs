//! Finds the vocabulary's lists in text. A list is compiled when it is first needed.

use std::collections::HashMap;
use std::sync::OnceLock;

use regex::{Match, Regex};

use crate::vocabulary::{ENGLISH, Vocabulary};

pub(crate) struct Lexicon {
    pub vocabulary: Vocabulary,
    /// One map for each of the vocabulary's languages.
    compiled: Vec<HashMap<String, OnceLock<Option<Regex>>>>,
}

/// The lexicon of one language.
#[derive(Clone, Copy)]
pub(crate) struct Words<'a> {
    lexicon: &'a Lexicon,
    language: usize,
}

impl Lexicon {
    pub fn new(vocabulary: Vocabulary) -> Lexicon {
        let lists =
            || vocabulary.list_names().map(|name| (name.clone(), OnceLock::new())).collect();
        let compiled = vocabulary.languages.iter().map(|_| lists()).collect();
        Lexicon { vocabulary, compiled }
    }

    /// The languages that a text may be in, the likeliest first and English last.
    pub fn languages(&self, text: &str) -> Vec<Words<'_>> {
        let all = (0..self.compiled.len()).map(|language| Words { lexicon: self, language });
        let (english, others): (Vec<_>, Vec<_>) = all.partition(|words| words.is_english());
        let fits = |words: &Words| words.has("script", text) && !words.has("foreign_script", text);
        others.into_iter().filter(fits).chain(english).collect()
    }

    /// Whether a list is found in the text's own language or among its English terms.
    pub fn has(&self, list: &str, text: &str) -> bool {
        self.languages(text).iter().any(|words| words.has(list, text))
    }
}

impl<'a> Words<'a> {
    pub fn is_english(self) -> bool {
        self.lexicon.vocabulary.languages[self.language].code == ENGLISH
    }

    pub fn has(self, list: &str, text: &str) -> bool {
        self.regex(list).is_some_and(|regex| regex.is_match(text))
    }

    pub fn find<'t>(
        self,
        list: &str,
        text: &'t str,
    ) -> impl Iterator<Item = Match<'t>> + use<'a, 't> {
        self.regex(list).into_iter().flat_map(move |regex| regex.find_iter(text))
    }

    fn regex(self, list: &str) -> Option<&'a Regex> {
        let vocabulary = &self.lexicon.vocabulary;
        let compile = || {
            Regex::new(&vocabulary.pattern(&vocabulary.languages[self.language], list).ok()?).ok()
        };
        self.lexicon.compiled[self.language].get(list)?.get_or_init(compile).as_ref()
    }
}
