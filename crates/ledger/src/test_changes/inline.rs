//! Tests that live inside source files: Rust's test modules, doctests, and Vitest's in-source tests.

use std::{collections::HashMap, ops::Range};

use super::{
    outline::{
        DOCTEST, Piece, Purpose, marks_a_rust_test, pieces_of, rust_attributes, rust_items,
        rust_module_body,
    },
    tokens::{Kind, Language, Token, past_group, span, tokens},
};

const MAX_NESTING: usize = 16;

/// A stretch of a source file that only tests use.
pub(super) struct Region<'a> {
    /// Names the same region in another version of the file.
    key: String,
    pub span: Range<usize>,
    pub pieces: Vec<Piece<'a>>,
    /// A doctest means something only at its item, so it cannot be put back without that.
    pub is_doctest: bool,
}

/// Whether [`regions`] could find anything, which is far quicker to tell.
fn may_hold_tests(text: &str, language: Language) -> bool {
    let signs: &[_] = match language {
        Language::Rust => &["test", "```"],
        Language::Python => &[">>>"],
        Language::JavaScript => &["import.meta.vitest"],
        Language::Go | Language::Other => &[],
    };
    signs.iter().any(|sign| text.contains(sign))
}

/// In the order of the file.
pub(super) fn regions(text: &str, language: Language) -> Vec<Region<'_>> {
    if !may_hold_tests(text, language) {
        return Vec::new();
    }
    let (tokens, mut found) = (tokens(text, language), Vec::new());
    match language {
        Language::Rust => {
            rust_test_items(&tokens, 0, &mut found);
            rust_doctests(text, &tokens, &mut found);
        }
        Language::Python => python_doctests(text, &tokens, &mut found),
        _ => vitest_blocks(&tokens, &mut found),
    }
    found.sort_by_key(|region| region.span.start);
    found.dedup_by(|inner, outer| inner.span.start < outer.span.end);
    let mut seen = HashMap::<String, usize>::new();
    for region in &mut found {
        let count = seen.entry(region.key.clone()).or_default();
        *count += 1;
        region.key = format!("{} {count}", region.key);
    }
    found
}

/// The `new` text of a source file with the tests of the `old`, each as `earlier` gives it.
pub(super) fn with_earlier_tests(
    (old, new): (&[Region], &[Region]),
    new_text: &str,
    earlier: impl Fn(&Region) -> String,
) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    for region in new {
        text += &new_text[copied..region.span.start];
        copied = region.span.end;
        match old.iter().find(|it| it.key == region.key) {
            Some(old) => text += &earlier(old),
            None if region.is_doctest => text += &new_text[region.span.clone()],
            None => {}
        }
    }
    text += &new_text[copied..];
    let is_gone = |old: &&Region| !old.is_doctest && new.iter().all(|it| it.key != old.key);
    for region in old.iter().filter(is_gone) {
        let earlier = earlier(region);
        text = if earlier.starts_with("#!") { earlier + &text } else { text + "\n" + &earlier };
    }
    text
}

pub(super) fn without_tests(text: &str, language: Language) -> String {
    with_earlier_tests((&[], &regions(text, language)), text, |_| String::new())
}

fn code_region<'a>(key: String, tokens: &[Token<'a>], language: Language) -> Region<'a> {
    Region { key, span: span(tokens), pieces: pieces_of(tokens, language), is_doctest: false }
}

fn rust_test_items<'a>(tokens: &[Token<'a>], depth: usize, found: &mut Vec<Region<'a>>) {
    for item in rust_items(tokens) {
        let (attributes, start) = rust_attributes(item);
        let has = |attribute: &[Token], word| attribute.iter().any(|token| token.text == word);
        let conditions: Vec<_> = (attributes.iter())
            .filter(|it| it.first().is_some_and(|first| first.text == "cfg"))
            .filter(|it| has(it, "test") || has(it, "doctest"))
            .collect();
        let is_for_tests = conditions.iter().any(|it| !has(it, "not") && !has(it, "any"))
            || attributes.iter().any(|it| marks_a_rust_test(it));
        let body = rust_module_body(item).filter(|_| depth < MAX_NESTING);
        let heading =
            item[start..].iter().take_while(|it| !matches!(it.text, "{" | "(" | "=" | ";"));
        let key = heading.map(|token| token.text).collect::<Vec<_>>().join(" ");
        // A module of tests is one whatever its condition says, which may be what was changed.
        let is_test_module = body.is_some() && (key.ends_with("mod tests") || key == "mod test");
        if is_for_tests || is_test_module || !conditions.is_empty() && start == item.len() {
            found.push(code_region(key, item, Language::Rust));
        } else if let Some(body) = body {
            rust_test_items(&item[body], depth + 1, found);
        }
    }
}

fn rust_doctests<'a>(text: &'a str, code: &[Token<'a>], found: &mut Vec<Region<'a>>) {
    let (mut at, mut fence) = (0, None::<(usize, Vec<Token>)>);
    for line in text.split_inclusive('\n') {
        let indent = line.len() - line.trim_start().len();
        let (start, line_end) = (at + indent + 3, at + line.len());
        at = line_end;
        if !["///", "//!"].iter().any(|sign| line[indent..].starts_with(sign)) {
            fence = None;
            continue;
        }
        let content = &text[start..line_end];
        let is_fence = content.trim_start().starts_with("```");
        let mut words = shifted(content, start, Language::Rust);
        words.retain(|token| !matches!(token.text, "`" | "#" | "rust"));
        match fence.take() {
            None if is_fence => fence = Some((start, words)),
            None => {}
            Some((first, body)) if is_fence => {
                let owner = if line[indent..].starts_with("//!") {
                    "the module"
                } else {
                    rust_owner(&code[code.partition_point(|token| token.start < start)..])
                };
                let info = text[first..].lines().next().unwrap_or_default();
                let mut region = doctest(owner, first..line_end, body);
                region.pieces.retain(|_| rustdoc_compiles(info));
                found.push(region);
            }
            Some((first, mut body)) => {
                body.append(&mut words);
                fence = Some((first, body));
            }
        }
    }
}

fn rustdoc_compiles(fence: &str) -> bool {
    let known = ["rust", "no_run", "should_panic", "compile_fail", "edition", "E0", "ignore-"];
    let mut tags = fence.split(['`', ',', ' ', '\r']).filter(|tag| !tag.is_empty());
    tags.all(|tag| known.iter().any(|it| tag.starts_with(it)))
}

/// The name of the item that `code` starts with.
fn rust_owner<'a>(code: &[Token<'a>]) -> &'a str {
    let keywords = ["fn", "struct", "enum", "trait", "type", "mod", "static", "impl", "!"];
    let code = &code[rust_attributes(code).1..];
    let heading = || code.iter().take_while(|token| !matches!(token.text, "{" | ";" | "=" | ","));
    let mut named = heading().skip_while(|token| !keywords.contains(&token.text)).skip(1);
    let is_name = |it: &&Token| it.kind == Kind::Word && !matches!(it.text, "pub" | "const");
    named.find(is_name).or_else(|| heading().find(is_name)).map_or("", |token| token.text)
}

/// One region for each docstring, from its first example to its end.
fn python_doctests<'a>(text: &'a str, code: &[Token<'a>], found: &mut Vec<Region<'a>>) {
    let mut owner = "the module";
    for (at, token) in code.iter().enumerate() {
        if matches!(token.text, "def" | "class") {
            owner = code.get(at + 1).map_or(owner, |name| name.text);
        }
        let is_docstring = token.text.ends_with("\"\"\"") || token.text.ends_with("'''");
        let Some(first) = token.text.find(">>> ").filter(|_| is_docstring) else { continue };
        let range = token.start + first..token.end() - 3;
        let (mut start, mut in_example, mut body) = (range.start, false, Vec::new());
        for line in text[range.clone()].split_inclusive('\n') {
            in_example =
                line.trim_start().starts_with(">>>") || in_example && !line.trim().is_empty();
            if in_example {
                body.append(&mut shifted(line, start, Language::Other));
            }
            start += line.len();
        }
        found.push(doctest(owner, range, body));
    }
}

fn shifted(text: &str, offset: usize, language: Language) -> Vec<Token<'_>> {
    tokens(text, language).into_iter().map(|it| Token { start: it.start + offset, ..it }).collect()
}

fn doctest<'a>(owner: &str, span: Range<usize>, tokens: Vec<Token<'a>>) -> Region<'a> {
    let name = format!("{DOCTEST}{owner}");
    let piece = Piece { purpose: Purpose::Test, name: name.clone(), tokens, span: span.clone() };
    Region { key: name, span, pieces: vec![piece], is_doctest: true }
}

fn vitest_blocks<'a>(tokens: &[Token<'a>], found: &mut Vec<Region<'a>>) {
    let opening = ["if", "(", "import", ".", "meta", ".", "vitest"];
    for (at, window) in tokens.windows(opening.len()).enumerate() {
        if window.iter().map(|token| token.text).eq(opening) {
            let end = past_group(tokens, past_group(tokens, at + 1));
            found.push(code_region("vitest".into(), &tokens[at..end], Language::JavaScript));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn restored(path: &str, old: &str, new: &str) -> String {
        let language = Language::of(path);
        let both = (&*regions(old, language), &*regions(new, language));
        with_earlier_tests(both, new, |region| old[region.span.clone()].to_owned())
    }

    #[test]
    fn the_new_code_gets_the_old_test_module() {
        let old = "fn a() { 1 }\n#[cfg(test)]\nmod tests { #[test] fn t() { old } }\n";
        let new = "fn a() { 2 }\n#[cfg(any())]\nmod tests { #[test] fn t() { new } }\n";
        assert_eq!(restored("a.rs", old, new), old.replace('1', "2"));
        assert_eq!(restored("a.rs", old, "fn a() { 2 }"), old.replace('1', "2").trim_end());
        assert_eq!(restored("a.rs", "fn a() {}", "#![cfg(not(test))]fn a() {}"), "fn a() {}");
    }

    #[test]
    fn doctests_go_back_to_their_items() {
        let rust = "/// Adds.\n/// ```\n/// assert!(old);\n/// ```\n#[inline]\npub fn a() { 1 }\n";
        let new = rust.replace("old", "new").replacen("```", "```ignore", 1).replace('1', "2");
        assert_eq!(restored("a.rs", rust, &new), rust.replace('1', "2"));
        let python = "def a():\n  '''Adds.\n  >>> a()\n  old\n  '''\n  return 1\n";
        let new = python.replace("old", "new").replace('1', "2");
        assert_eq!(restored("a.py", python, &new), python.replace('1', "2"));
    }
}
