//! Source text as tokens, without its comments and layout. Any text has tokens, however broken.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    Python,
    Rust,
    Go,
    /// TypeScript too.
    JavaScript,
    Other,
}

impl Language {
    pub fn of(path: &str) -> Self {
        match path.rsplit_once('.').map_or("", |(_, extension)| extension) {
            "py" => Self::Python,
            "rs" => Self::Rust,
            "go" => Self::Go,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Self::JavaScript,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    Number,
    /// A string, a character or a regular expression.
    Quoted,
    Mark,
}

#[derive(Clone, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
    /// Its column, if it is the first of its line.
    pub indent: Option<usize>,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn opens(&self) -> bool {
        matches!(self.text, "(" | "[" | "{")
    }

    pub fn closes(&self) -> bool {
        matches!(self.text, ")" | "]" | "}")
    }

    /// Its text, the same whichever quotes or digit groups a formatter chose.
    pub fn meaning(&self) -> String {
        match self.kind {
            Kind::Quoted => self.unquoted(),
            Kind::Number => self.text.replace('_', "").to_lowercase(),
            Kind::Word | Kind::Mark => self.text.to_owned(),
        }
    }

    fn unquoted(&self) -> String {
        let quotes = ['"', '\'', '`'];
        let inner = self.text.trim_start_matches(|c: char| c.is_alphabetic() || c == '#');
        let inner = inner.trim_end_matches('#').trim_matches(quotes);
        inner.split_whitespace().collect::<Vec<_>>().join(" ").replace('\\', "")
    }
}

pub(super) fn tokens(text: &str, language: Language) -> Vec<Token<'_>> {
    let mut found: Vec<Token> = Vec::new();
    let mut at = if text.starts_with('\u{feff}') { 3 } else { 0 };
    let mut line_start = Some(at);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        if let Some(skipped) = comment(rest, language) {
            at += skipped;
        } else if language == Language::Python && first == '\\' {
            at += rest.find('\n').map_or(rest.len(), |end| end + 1);
        } else if first.is_whitespace() {
            at += first.len_utf8();
            line_start = if first == '\n' { Some(at) } else { line_start };
        } else {
            let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
            let (kind, length) = match quoted(rest, word, language, found.last()) {
                Some(length) => (Kind::Quoted, length),
                None if first.is_ascii_digit() => (Kind::Number, word),
                None if word > 0 => (Kind::Word, word),
                None => (Kind::Mark, first.len_utf8()),
            };
            let indent = line_start.take().map(|start| at - start);
            found.push(Token { kind, text: &rest[..length], start: at, indent });
            at += length;
        }
    }
    found
}

/// The length of the comment that `rest` starts with.
fn comment(rest: &str, language: Language) -> Option<usize> {
    let line = || rest.find('\n').unwrap_or(rest.len());
    match language {
        Language::Other => None,
        Language::Python => rest.starts_with('#').then(line),
        // These choose what is built, and what an example must print.
        Language::Go
            if ["//go:build", "// +build", "// Output:"].iter().any(|it| rest.starts_with(it)) =>
        {
            None
        }
        _ if rest.starts_with("//") => Some(line()),
        _ => Some(rest.strip_prefix("/*")?.find("*/").map_or(rest.len(), |end| end + 4)),
    }
}

/// The length of the quoted token that `rest` starts with, whose first `word` bytes are letters.
fn quoted(rest: &str, word: usize, language: Language, previous: Option<&Token>) -> Option<usize> {
    let (prefix, body) = rest.split_at(word);
    let is_prefix = |letters: &str| word <= 2 && prefix.chars().all(|c| letters.contains(c));
    let length = match (language, body.chars().next()?) {
        (Language::Python, '"' | '\'') if is_prefix("rbfutRBFU") => {
            match ["\"\"\"", "'''"].into_iter().find(|triple| body.starts_with(triple)) {
                Some(triple) => delimited(body, triple),
                None => within_line(body),
            }
        }
        (Language::Rust, '"' | '#') if prefix.ends_with('r') && is_prefix("bcr") => {
            let hashes = body.bytes().take_while(|&byte| byte == b'#').count();
            let inner = body[hashes..].strip_prefix('"')?;
            Some(inner.find(&format!("\"{}", &body[..hashes]))? + 2 * hashes + 2)
        }
        (Language::Rust, '"') if is_prefix("bc") => delimited(body, "\""),
        // Anything else after an apostrophe is a lifetime.
        (Language::Rust, '\'') if is_prefix("b") => {
            let is_character = body.starts_with("'\\") || body.chars().nth(2) == Some('\'');
            within_line(body).filter(|_| is_character)
        }
        _ if word > 0 => None,
        (Language::Go, '`') => Some(body[1..].find('`')? + 2),
        (Language::JavaScript, '`') => delimited(body, "`"),
        (Language::JavaScript, '/') => {
            let expects_value =
                |it: &Token| it.text == "return" || "(,=:[!&|?{;>".contains(it.text);
            within_line(body).filter(|_| previous.is_none_or(expects_value))
        }
        (_, '"' | '\'') => within_line(body),
        _ => None,
    };
    Some(word + length?)
}

fn within_line(body: &str) -> Option<usize> {
    delimited(&body[..body.find('\n').unwrap_or(body.len())], &body[..1])
}

fn delimited(body: &str, quote: &str) -> Option<usize> {
    let (bytes, mut at) = (body.as_bytes(), quote.len());
    while !bytes.get(at..)?.starts_with(quote.as_bytes()) {
        at += if bytes.get(at) == Some(&b'\\') { 2 } else { 1 };
    }
    Some(at + quote.len())
}

/// The index just past the bracket that closes the one at `open`.
pub(super) fn past_group(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().skip(open) {
        depth += i32::from(token.opens()) - i32::from(token.closes());
        if depth <= 0 {
            return at + 1;
        }
    }
    tokens.len()
}

/// The bytes that some tokens cover.
pub(super) fn span(tokens: &[Token]) -> Range<usize> {
    tokens.first().zip(tokens.last()).map_or(0..0, |(first, last)| first.start..last.end())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(text: &str, language: Language) -> String {
        tokens(text, language).iter().map(|it| it.text).collect::<Vec<_>>().join("·")
    }

    #[test]
    fn brackets_in_strings_and_comments_are_no_tokens() {
        let rust = "f::<'a>('}', r#\"\"{\"#) /* { */ // (";
        assert_eq!(texts(rust, Language::Rust), "f·:·:·<·'·a·>·(·'}'·,·r#\"\"{\"#·)");
        assert_eq!(texts("x = rb'(' # )\n'''\n['''", Language::Python), "x·=·rb'('·'''\n['''");
        assert_eq!(
            texts("f(/[(]/, a / b / `{`)", Language::JavaScript),
            "f·(·/[(]/·,·a·/·b·/·`{`·)"
        );
    }

    #[test]
    fn a_build_tag_is_no_comment() {
        assert_eq!(texts("//go:build x\n// y", Language::Go), "/·/·go·:·build·x");
    }
}
