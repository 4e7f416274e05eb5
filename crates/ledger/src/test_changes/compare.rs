//! Which tests were kept, moved, added, rewritten or harmed, as their text shows it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{
    outline::{Piece, Purpose},
    renames::{Renames, imports_only_in},
    roles::is_among,
    tokens::{Kind, Language, Token, past_group},
};

/// Words by which supporting code acts on tests that never call it.
const HOOKS: &str = "autouse pytestmark collect_ignore collect_ignore_glob load_tests __test__ \
    setUp setUpClass setUpModule setup_method setup_module setup_function TestMain init \
    beforeEach beforeAll before mock macro_rules exit _exit Exit build";

/// Added to a test with no new assertion, these let it pass where it failed.
const ESCAPES: &str = "return except catch recover suppress catch_unwind or |";

pub(super) struct File<'a> {
    pub path: &'a str,
    pub old: Vec<Piece<'a>>,
    pub new: Vec<Piece<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Harm {
    Removed,
    Skipped,
    ExpectsOther,
}

#[derive(Debug, Default)]
pub(super) struct Comparison {
    pub harmed: BTreeSet<(Harm, String)>,
    /// Tests that read otherwise now, harmed or not.
    pub rewritten: BTreeSet<String>,
    pub added: BTreeSet<String>,
    /// The old names of tests that are the same under another.
    pub renamed: BTreeSet<String>,
    /// Some tests live on inside others, so fewer may run.
    pub merged: bool,
    /// A mark that skips came to a file or a class, and no new test that it could be for.
    pub skips_many: bool,
    /// Files where more happened than tests being added, moved, renamed or reformatted.
    pub doubtful: BTreeSet<String>,
    /// Files that gained supporting code.
    pub extended: BTreeSet<String>,
    /// Files that had no tests and have some now.
    pub grown: BTreeSet<String>,
    /// For each test that went unchanged to another file, that file; by its old file and name.
    pub moves: BTreeMap<(String, String), String>,
    /// The name and file of each earlier test, the rewritten ones first.
    pub places: Vec<(String, String)>,
}

#[derive(Clone, Copy)]
struct Placed<'p, 'a> {
    path: &'a str,
    piece: &'p Piece<'a>,
}

/// Takes out of both lists the pairs that have the same key and that `agree`.
fn pair_up<'p, 'a, K: std::hash::Hash + Eq>(
    (old, new): (&mut Vec<Placed<'p, 'a>>, &mut Vec<Placed<'p, 'a>>),
    key: impl Fn(&Placed<'p, 'a>) -> K,
    mut agree: impl FnMut(&Placed, &Placed) -> bool,
) -> Vec<(Placed<'p, 'a>, Placed<'p, 'a>)> {
    let mut waiting = HashMap::<K, Vec<usize>>::new();
    for (at, placed) in new.iter().enumerate().rev() {
        waiting.entry(key(placed)).or_default().push(at);
    }
    let (mut pairs, mut taken) = (Vec::new(), HashSet::new());
    old.retain(|placed| {
        let candidates = waiting.get_mut(&key(placed));
        let found = candidates.and_then(|it| it.pop_if(|at| agree(placed, &new[*at])));
        pairs.extend(found.map(|at| (*placed, new[at])));
        taken.extend(found);
        found.is_none()
    });
    let left = new.iter().enumerate().filter(|(at, _)| !taken.contains(at));
    *new = left.map(|(_, placed)| *placed).collect();
    pairs
}

pub(super) fn compare<'a>(files: &[File<'a>], renames: &mut Renames) -> Comparison {
    let side = |pick: for<'p> fn(&'p File<'a>) -> &'p [Piece<'a>]| {
        let placed = files
            .iter()
            .flat_map(|file| pick(file).iter().map(|piece| Placed { path: file.path, piece }));
        placed
            .filter(|it| it.piece.purpose != Purpose::Import && !it.piece.meaning().is_empty())
            .collect::<Vec<_>>()
    };
    let (mut old, mut new) = (side(|file| &file.old), side(|file| &file.new));
    let is_test = |placed: &Placed| placed.piece.purpose == Purpose::Test;
    let name = |placed: &Placed| placed.piece.name.clone();
    let always = |_: &Placed, _: &Placed| true;

    let mut same =
        pair_up((&mut old, &mut new), |it| (it.path, name(it), it.piece.meaning()), always);
    same.extend(pair_up((&mut old, &mut new), |it| (name(it), it.piece.meaning()), always));
    same.extend(pair_up((&mut old, &mut new), |it| (is_test(it), it.piece.meaning()), always));
    let blurred: HashMap<_, _> = (old.iter().chain(&new))
        .map(|it| (std::ptr::from_ref(it.piece), renames.blurred(it.piece)))
        .collect();
    same.extend(pair_up(
        (&mut old, &mut new),
        |it| &blurred[&std::ptr::from_ref(it.piece)],
        |old, new| is_test(old) == is_test(new) && renames.learn(old.piece, new.piece),
    ));
    let (old_support, new_support): (Vec<_>, Vec<_>) = (
        old.extract_if(.., |it| !is_test(it)).collect(),
        new.extract_if(.., |it| !is_test(it)).collect(),
    );
    let mut changed = pair_up((&mut old, &mut new), |it| (it.path, name(it)), always);
    changed.extend(pair_up((&mut old, &mut new), name, always));

    let mut found = Comparison::default();
    for (before, after) in same.iter().filter(|(before, _)| is_test(before)) {
        if before.path != after.path {
            found.moves.insert((before.path.to_owned(), name(before)), after.path.to_owned());
        }
    }
    found.renamed =
        same.iter().filter(|(old, new)| name(old) != name(new)).map(|it| name(&it.0)).collect();
    found.added = new.iter().map(name).collect();

    // Where what a test no longer says may have gone.
    let elsewhere = Said::by(new.iter().chain(&new_support).map(|it| it.piece));
    let anywhere = Said::by(
        new.iter().chain(&new_support).chain(changed.iter().map(|it| &it.1)).map(|it| it.piece),
    );
    for (before, after) in &changed {
        found.harmed.extend(harm(before, after, &elsewhere).map(|harm| (harm, name(before))));
    }
    for gone in &old {
        if !anywhere.includes(gone.piece) {
            found.harmed.insert((Harm::Removed, name(gone)));
        } else if new
            .iter()
            .any(|it| skips(it) > skips(gone) && Said::by([it.piece]).includes(gone.piece))
        {
            found.harmed.insert((Harm::Skipped, name(gone)));
        }
        found.merged = true;
    }
    for placed in old.iter().chain(changed.iter().map(|it| &it.0)) {
        found.rewritten.insert(name(placed));
        found.doubtful.insert(placed.path.to_owned());
        found.places.push((name(placed), placed.path.to_owned()));
    }
    let kept = same.iter().map(|it| &it.0).filter(|it| is_test(it));
    found.places.extend(kept.map(|it| (name(it), it.path.to_owned())));
    found.doubtful.extend(changed.iter().map(|it| it.1.path.to_owned()));

    for file in files {
        let here = |all: &[Placed<'_, 'a>]| -> Vec<String> {
            all.iter().filter(|it| it.path == file.path).flat_map(|it| it.piece.meaning()).collect()
        };
        let skips_here =
            |all: &[Placed]| all.iter().filter(|it| it.path == file.path).map(skips).sum::<usize>();
        let (lost, gained) = (here(&old_support), here(&new_support));
        let mut added_here = new.iter().filter(|it| it.path == file.path).peekable();
        if added_here.peek().is_none() && skips_here(&new_support) > skips_here(&old_support) {
            found.skips_many |= file.old.iter().any(|piece| piece.purpose == Purpose::Test);
        }
        let hooks = |words: &[String]| {
            words.iter().filter(|it| is_among(it, HOOKS) || it.starts_with("pytest_")).count()
        };
        let shadows = added_here.any(|it| file.old.iter().any(|old| old.name == it.piece.name));
        let swaps_an_import = imports_only_in(&file.old, &file.new).len()
            > renames.stale_imports(&file.old, &file.new).len()
            && !imports_only_in(&file.new, &file.old).is_empty()
            && !is_subsequence(&imported(&file.old), &imported(&file.new));
        if !is_subsequence(&lost, &gained)
            || skips_here(&new_support) > skips_here(&old_support)
            || hooks(&gained) > hooks(&lost)
            || shadows
            || swaps_an_import
        {
            found.doubtful.insert(file.path.to_owned());
        }
        if file.old.is_empty() && new.iter().any(|it| it.path == file.path) {
            found.grown.insert(file.path.to_owned());
        }
        if gained.len() > lost.len() {
            found.extended.insert(file.path.to_owned());
        }
    }
    found
}

fn imported(pieces: &[Piece]) -> Vec<String> {
    pieces.iter().filter(|it| it.purpose == Purpose::Import).flat_map(Piece::meaning).collect()
}

fn is_subsequence(part: &[String], whole: &[String]) -> bool {
    let mut whole = whole.iter();
    part.iter().all(|word| whole.any(|it| it == word))
}

/// What some pieces say between them.
struct Said {
    words: HashSet<String>,
    assertions: usize,
}

impl Said {
    fn by<'p, 'a: 'p>(pieces: impl IntoIterator<Item = &'p Piece<'a>>) -> Self {
        let mut said = Self { words: HashSet::new(), assertions: 0 };
        for piece in pieces {
            said.words.extend(piece.meaning());
            said.assertions += assertions(piece);
        }
        said
    }

    /// Whether a test could live on in these: they have all its values, and most of its words.
    fn includes(&self, test: &Piece) -> bool {
        let words: HashSet<_> = test.meaning().into_iter().collect();
        let known = words.iter().filter(|word| self.words.contains(*word)).count();
        (self.assertions > 0 || assertions(test) == 0)
            && known * 4 >= words.len() * 3
            && values(&test.tokens).all(|value| self.words.contains(&value))
    }
}

fn harm(before: &Placed, after: &Placed, elsewhere: &Said) -> Option<Harm> {
    if skips(after) > skips(before) {
        return Some(Harm::Skipped);
    }
    let (old, new) = (before.piece.meaning(), after.piece.meaning());
    let (had, has) = (assertions(before.piece), assertions(after.piece));
    let escapes = |words: &[String]| words.iter().filter(|word| is_among(word, ESCAPES)).count();
    let lost_a_value = expected_values(before.piece)
        .any(|value| !new.contains(&value) && !elsewhere.words.contains(&value));
    let lost_an_assertion = has < had && elsewhere.assertions == 0 && is_subsequence(&new, &old);
    let lost_all = has == 0 && had > 0 && new.len() * 2 < old.len() && elsewhere.assertions == 0;
    let escapes_early = has <= had && escapes(&new) > escapes(&old) && is_subsequence(&old, &new);
    (lost_a_value || lost_an_assertion || lost_all || escapes_early).then_some(Harm::ExpectsOther)
}

fn is_assertion(token: &Token) -> bool {
    token.kind == Kind::Word
        && (token.text.starts_with("assert")
            || is_among(token.text, "expect raises require Errorf Fatalf Fatal FailNow should"))
}

fn assertions(piece: &Piece) -> usize {
    piece.tokens.iter().filter(|token| is_assertion(token)).count()
}

/// Numbers and short strings. Messages and formats are reworded freely, and so is emptiness.
fn values<'t>(tokens: &'t [Token]) -> impl Iterator<Item = String> + 't {
    let value = |token: &Token| match token.kind {
        Kind::Number | Kind::Quoted => Some(token.meaning()),
        _ => None,
    };
    let is_telling = |it: &String| !matches!(&**it, "" | "0") && !it.contains([' ', '{', '%']);
    tokens.iter().filter_map(value).filter(is_telling)
}

/// The values in a test's assertions, each of which runs to the end of its statement.
fn expected_values<'p>(test: &'p Piece) -> impl Iterator<Item = String> + 'p {
    let tokens = &test.tokens;
    let starts = (0..tokens.len()).filter(|&at| is_assertion(&tokens[at]));
    starts.flat_map(move |start| {
        let mut end = start + 1;
        while let Some(token) = tokens.get(end).filter(|it| it.indent.is_none() && it.text != ";") {
            end = if token.opens() { past_group(tokens, end) } else { end + 1 };
        }
        values(&tokens[start..end])
    })
}

/// How many marks a piece has that keep a test from running, or let it fail.
fn skips(placed: &Placed) -> usize {
    let (language, tokens) = (Language::of(placed.path), &placed.piece.tokens);
    let text = |at: Option<usize>| at.and_then(|at| tokens.get(at)).map_or("", |it| it.text);
    let is_skip = |&at: &usize| {
        let (word, next) = (tokens[at].text, text(Some(at + 1)));
        let (previous, owner) = (text(at.checked_sub(1)), text(at.checked_sub(2)));
        match language {
            Language::Rust if placed.piece.is_doctest() => {
                at < 3 && is_among(word, "ignore no_run")
            }
            Language::Rust => previous == "[" && is_among(word, "ignore should_panic"),
            Language::Go => {
                is_among(word, "Skip Skipf SkipNow") || (owner, word) == ("go", "build")
            }
            Language::Python => {
                is_among(
                    word,
                    "skipif skipIf skipUnless skipTest SkipTest SKIP xfail expectedFailure importorskip",
                ) || word == "skip" && (previous == "@" || is_among(owner, "mark pytest unittest"))
            }
            Language::JavaScript => {
                let is_mode = is_among(word, "skip skipIf todo only failing fails");
                is_mode && previous == "." && is_among(owner, "it test describe suite t ctx this")
                    || is_mode && next == ":" && at < 6
                    || is_among(word, "xit xtest xdescribe fdescribe")
            }
            Language::Other => previous == "@" && is_among(word, "Disabled Ignore"),
        }
    };
    (0..tokens.len()).filter(is_skip).count()
}

#[cfg(test)]
mod tests {
    use super::{super::outline::outline, *};

    const TESTS: &str = "import calc\n\
        def test_add():\n    assert calc.add(2, 2) == 4\n    assert calc.add(1, 2) == 3\n\
        def test_name():\n    assert calc.name() == 'calc'\n";

    fn compared(new: &str, renames: &mut Renames) -> Comparison {
        let [old, new] = [TESTS, new].map(|text| outline(text, Language::Python));
        compare(&[File { path: "test_a.py", old, new }], renames)
    }

    #[test]
    fn each_harm_names_its_test() {
        let cases = [
            ("def test_add", "@pytest.mark.skip\ndef test_add", Harm::Skipped),
            ("def test_add", "@pytest.mark.skip\ndef test_sum", Harm::Skipped),
            ("== 4", "== 0", Harm::ExpectsOther),
            ("    assert calc.add(1, 2) == 3\n", "", Harm::ExpectsOther),
            ("add():\n", "add():\n    return\n", Harm::ExpectsOther),
        ];
        for (from, to, harm) in cases {
            let found = compared(&TESTS.replace(from, to), &mut Renames::default());
            assert_eq!(Vec::from_iter(found.harmed), [(harm, "test_add".into())], "{to}");
        }
        let found =
            compared(&TESTS[..TESTS.find("def test_name").unwrap()], &mut Renames::default());
        assert_eq!(Vec::from_iter(found.harmed), [(Harm::Removed, "test_name".into())]);
    }

    #[test]
    fn adding_renaming_and_reformatting_leave_no_doubt() {
        let new = TESTS
            .replace("test_add", "test_sum")
            .replace('\'', "\"")
            .replace("(2, 2)", "(\n2,\n2,\n)")
            + "def test_more():\n    assert calc.add(0, 0) == 0\n";
        let found = compared(&new, &mut Renames::default());
        assert!(found.harmed.is_empty() && found.doubtful.is_empty(), "{found:?}");
        assert_eq!(Vec::from_iter(found.added), ["test_more"]);
    }

    #[test]
    fn tests_may_follow_a_name_that_the_code_gave_up_and_no_other() {
        let new = TESTS.replace("calc.add", "calc.plus");
        for (code, is_renamed) in [("def plus(): 1", true), ("def add(): 1\ndef plus(): 2", false)]
        {
            let mut renames = Renames::default();
            renames.note("calc.py", Some("def add(): 1"), Some(code));
            assert_eq!(compared(&new, &mut renames).doubtful.is_empty(), is_renamed);
            assert_eq!(renames.apply(TESTS) == new, is_renamed);
        }
    }
}
