//! A file's tests, told apart from its imports and from the code that supports them.

use std::ops::Range;

use super::tokens::{Kind, Language, Token, past_group, span, tokens};

/// Deeper modules and classes are read as one piece.
const MAX_NESTING: usize = 16;

/// How the name of a doctest begins.
pub(super) const DOCTEST: &str = "the doctest of ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Test,
    Import,
    Support,
}

#[derive(Clone, Debug)]
pub(super) struct Piece<'a> {
    pub purpose: Purpose,
    /// A test's name; otherwise empty.
    pub name: String,
    pub tokens: Vec<Token<'a>>,
    pub span: Range<usize>,
}

impl<'a> Piece<'a> {
    fn new(purpose: Purpose, tokens: &[Token<'a>]) -> Self {
        Self { purpose, name: String::new(), tokens: tokens.to_vec(), span: span(tokens) }
    }

    /// The name is no part of what a test does, so its token is left out.
    fn test(tokens: &[Token<'a>], name_at: usize) -> Self {
        let mut piece = Self::new(Purpose::Test, tokens);
        piece.name = piece.tokens.remove(name_at).meaning();
        piece
    }

    /// A whole file as one test.
    pub fn whole(path: &str, tokens: Vec<Token<'a>>) -> Option<Self> {
        let piece = Self { name: path.to_owned(), ..Self::new(Purpose::Test, &tokens) };
        (!tokens.is_empty()).then_some(piece)
    }

    /// Its text again, without comments or indentation.
    pub fn source(&self) -> String {
        let (mut text, mut end) = (String::new(), self.span.start);
        for token in &self.tokens {
            if token.start > end {
                text.push(if token.indent.is_some() { '\n' } else { ' ' });
            }
            text += token.text;
            end = token.end();
        }
        text
    }

    /// What it says, in a form that formatters leave alone.
    pub fn meaning(&self) -> Vec<String> {
        let is_layout = |token: &&Token| matches!(token.text, "," | ";" | "(" | ")" | "{" | "}");
        self.tokens.iter().filter(|token| !is_layout(token)).map(Token::meaning).collect()
    }

    pub fn is_doctest(&self) -> bool {
        self.name.starts_with(DOCTEST)
    }
}

/// All of a file of tests, or of the part of a source file that holds its tests.
pub(super) fn outline(text: &str, language: Language) -> Vec<Piece<'_>> {
    pieces_of(&tokens(text, language), language)
}

pub(super) fn pieces_of<'a>(tokens: &[Token<'a>], language: Language) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    match language {
        Language::Python => python(tokens, 0, &mut pieces),
        Language::Rust => rust(tokens, 0, &mut pieces),
        Language::Go => go(tokens, &mut pieces),
        Language::JavaScript => javascript(tokens, &mut pieces),
        Language::Other => pieces.push(Piece::new(Purpose::Support, tokens)),
    }
    pieces.retain(|piece| !piece.tokens.is_empty());
    pieces
}

/// Splits before each token outside brackets that `starts` a new part, given the part so far.
fn split<'t, 'a>(
    tokens: &'t [Token<'a>],
    starts: impl Fn(&[Token], &Token) -> bool,
) -> Vec<&'t [Token<'a>]> {
    let (mut parts, mut first, mut at) = (Vec::new(), 0, 0);
    while let Some(token) = tokens.get(at) {
        if at > first && starts(&tokens[first..at], token) {
            parts.push(&tokens[first..at]);
            first = at;
        }
        at = if token.opens() { past_group(tokens, at) } else { at + 1 };
    }
    parts.extend(tokens.get(first..).filter(|rest| !rest.is_empty()));
    parts
}

/// The index of the first of `words` outside brackets.
fn find(tokens: &[Token], words: &[&str]) -> Option<usize> {
    let mut at = 0;
    while !words.contains(&tokens.get(at)?.text) {
        at = if tokens[at].opens() { past_group(tokens, at) } else { at + 1 };
    }
    Some(at)
}

fn python<'a>(tokens: &[Token<'a>], depth: usize, pieces: &mut Vec<Piece<'a>>) {
    let column = tokens.first().and_then(|first| first.indent).unwrap_or(0);
    let statements = split(tokens, |so_far, next| {
        let is_decorated = || so_far[0].text == "@" && find(so_far, &["def", "class"]).is_none();
        next.indent.is_some_and(|indent| indent <= column) && !is_decorated()
    });
    for statement in statements {
        let is_definition = matches!(statement[0].text, "@" | "def" | "async" | "class");
        let keyword = find(statement, &["def", "class"]).filter(|_| is_definition);
        let named = keyword.and_then(|at| Some((at, statement[at].text, statement.get(at + 1)?)));
        match named {
            Some((at, "def", name)) if name.text.starts_with("test") => {
                let mut test = Piece::test(statement, at + 1);
                test.tokens.retain(|token| !is_docstring(token));
                pieces.push(test);
            }
            Some((at, "class", _)) if depth < MAX_NESTING => {
                let colon = find(&statement[at..], &[":"]);
                let (header, body) = statement.split_at(colon.map_or(at + 2, |it| at + it + 1));
                pieces.push(Piece::new(Purpose::Support, header));
                python(body, depth + 1, pieces);
            }
            _ if matches!(statement[0].text, "import" | "from") => {
                let lines = split(statement, |so_far, _| so_far[so_far.len() - 1].text == ";");
                for line in lines {
                    let is_import = matches!(line[0].text, "import" | "from");
                    let purpose = if is_import { Purpose::Import } else { Purpose::Support };
                    pieces.push(Piece::new(purpose, line));
                }
            }
            _ => {
                let mut support = Piece::new(Purpose::Support, statement);
                support.tokens.retain(|token| !is_docstring(token));
                pieces.push(support);
            }
        }
    }
}

fn is_docstring(token: &Token) -> bool {
    token.indent.is_some() && token.text.starts_with("\"\"\"") && !token.text.contains(">>>")
}

/// Rust's items, each with its attributes. An inner attribute is an item of its own.
pub(super) fn rust_items<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    split(tokens, |so_far, next| match so_far[so_far.len() - 1].text {
        ";" => true,
        "}" => next.kind == Kind::Word && !matches!(next.text, "else" | "as") || next.text == "#",
        "]" => so_far.get(1).is_some_and(|second| second.text == "!") && so_far[0].text == "#",
        _ => false,
    })
}

/// An item's attributes, each without its brackets, and the index of what follows them.
pub(super) fn rust_attributes<'t, 'a>(item: &'t [Token<'a>]) -> (Vec<&'t [Token<'a>]>, usize) {
    let (mut attributes, mut at) = (Vec::new(), 0);
    while item.get(at).is_some_and(|token| token.text == "#") {
        let open = at + 1 + usize::from(item.get(at + 1).is_some_and(|it| it.text == "!"));
        at = past_group(item, open);
        attributes.extend(item.get(open + 1..at.saturating_sub(1)));
    }
    (attributes, at)
}

/// `#[test]`, `#[tokio::test]`, `#[rstest]`, `#[test_case(..)]` and the like.
pub(super) fn marks_a_rust_test(attribute: &[Token]) -> bool {
    let mut path = attribute.iter().take_while(|token| !token.opens() && token.text != "=");
    path.any(|token| token.text.contains("test") || token.text == "quickcheck")
}

/// The range of the tokens between the braces of a module.
pub(super) fn rust_module_body(item: &[Token]) -> Option<Range<usize>> {
    let open = find(item, &["{"])?;
    let is_module = item.get(open.checked_sub(2)?)?.text == "mod";
    (is_module && item.len() > open + 1).then(|| open + 1..item.len() - 1)
}

fn rust<'a>(tokens: &[Token<'a>], depth: usize, pieces: &mut Vec<Piece<'a>>) {
    for item in rust_items(tokens) {
        let (attributes, start) = rust_attributes(item);
        let is_test = attributes.iter().any(|attribute| marks_a_rust_test(attribute));
        let name = find(item, &["fn"]).map(|at| at + 1).filter(|&at| is_test && at < item.len());
        if let Some(name) = name {
            pieces.push(Piece::test(item, name));
        } else if let Some(body) = rust_module_body(item).filter(|_| depth < MAX_NESTING) {
            pieces.push(Piece::new(Purpose::Support, &item[..body.start]));
            rust(&item[body], depth + 1, pieces);
        } else {
            let is_import = item.get(start).is_some_and(|it| matches!(it.text, "use" | "extern"));
            let purpose = if is_import { Purpose::Import } else { Purpose::Support };
            pieces.push(Piece::new(purpose, item));
        }
    }
}

fn go<'a>(tokens: &[Token<'a>], pieces: &mut Vec<Piece<'a>>) {
    let keywords = ["package", "import", "func", "type", "var", "const"];
    let starts = |_: &[Token], next: &Token| next.indent.is_some() && keywords.contains(&next.text);
    for item in split(tokens, starts) {
        let is_test = |name: &str| {
            name != "TestMain" && ["Test", "Example", "Fuzz"].iter().any(|it| name.starts_with(it))
        };
        pieces.push(match item {
            [first, name, ..] if first.text == "func" && is_test(name.text) => Piece::test(item, 1),
            [first, ..] if matches!(first.text, "import" | "package") => {
                Piece::new(Purpose::Import, item)
            }
            _ => Piece::new(Purpose::Support, item),
        });
    }
}

/// Tests are calls at any depth. All that lies between two of them is one supporting piece.
fn javascript<'a>(tokens: &[Token<'a>], pieces: &mut Vec<Piece<'a>>) {
    let (mut support, mut at) = (0, 0);
    while at < tokens.len() {
        let is_member = at > 0 && tokens[at - 1].text == ".";
        let found = javascript_import(&tokens[at..])
            .or_else(|| javascript_test(&tokens[at..]))
            .filter(|_| !is_member);
        let Some((length, piece)) = found else {
            at += 1;
            continue;
        };
        pieces.extend([Piece::new(Purpose::Support, &tokens[support..at]), piece]);
        at += length;
        support = at;
    }
    pieces.push(Piece::new(Purpose::Support, &tokens[support..]));
}

fn javascript_import<'a>(tokens: &[Token<'a>]) -> Option<(usize, Piece<'a>)> {
    /// An import of more names than this is read as support.
    const MAX_TOKENS: usize = 200;
    let is_start = matches!(tokens[0].text, "import" | "const" | "let" | "var");
    let tokens = tokens.get(..tokens.len().min(MAX_TOKENS)).filter(|_| is_start)?;
    let module = if tokens[0].text == "import" {
        tokens.iter().position(|token| token.kind == Kind::Quoted)?
    } else {
        let equals = find(tokens, &["="])?;
        tokens.get(equals + 1).filter(|it| it.text == "require").map(|_| equals + 3)?
    };
    let rest = tokens.get(module..)?.iter().take_while(|it| it.indent.is_none() && it.text != ";");
    let length = module + rest.count().max(1);
    let length = length + usize::from(tokens.get(length).is_some_and(|it| it.text == ";"));
    Some((length, Piece::new(Purpose::Import, tokens.get(..length)?)))
}

/// Reads `it("name", …)`, `test.skip("name", …)` or `it.each(rows)("name", …)`.
fn javascript_test<'a>(tokens: &[Token<'a>]) -> Option<(usize, Piece<'a>)> {
    if !matches!(tokens[0].text, "it" | "test" | "xit" | "xtest" | "fit" | "specify") {
        return None;
    }
    let mut at = 1;
    loop {
        let (token, next) = (tokens.get(at)?, tokens.get(at + 1)?);
        at = match token.text {
            "." if next.text != "describe" => at + 2,
            "(" if tokens.get(past_group(tokens, at)).is_some_and(|it| it.text == "(") => {
                past_group(tokens, at)
            }
            "(" => {
                let end = past_group(tokens, at).max(at + 2);
                return Some((end, Piece::test(&tokens[..end], at + 1)));
            }
            table if table.starts_with('`') => at + 1,
            _ => return None,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sketch(path: &str, text: &str) -> String {
        let pieces = outline(text, Language::of(path));
        let word = |piece: &Piece| match piece.purpose {
            Purpose::Test => piece.name.clone(),
            other => format!("<{other:?}>"),
        };
        pieces.iter().map(word).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn tests_are_found_in_each_language() {
        let python = "import a\nclass T(B):\n  @x(\n1)\n  def test_a(s): pass\n  def help(s):\n    \
                      def test_inner(): pass\nasync def test_b():\n  pass\n";
        assert_eq!(sketch("t.py", python), "<Import> <Support> test_a <Support> test_b");
        let rust = "#![a] use a::{b}; mod m { #[tokio::test] async fn a() {} fn b() {} } \
                    #[test] #[ignore] fn c() { if a {} }";
        assert_eq!(sketch("t.rs", rust), "<Support> <Import> <Support> a <Support> c");
        let go =
            "//go:build x\npackage a\nfunc TestMain(m *M) {}\nfunc TestA(t *T) {\nvar a int\n}";
        assert_eq!(sketch("t.go", go), "<Support> <Import> <Support> TestA");
        let js = "const {a} = require('a')\ndescribe('d', () => { it.each([1])('b %s', f); \
                  /x/.test('s'); test.skip(`c`, f) })";
        assert_eq!(sketch("t.js", js), "<Import> <Support> b %s <Support> c <Support>");
    }

    #[test]
    fn a_formatter_changes_no_meaning() {
        let meaning = |text| outline(text, Language::JavaScript)[0].meaning();
        assert_eq!(
            meaning("it('a', x => { f('b', [1_000]) })"),
            meaning("it(\"renamed\", (x) => {\r\n  f(\"b\", [1000,]); // why\r\n});")
        );
    }
}
