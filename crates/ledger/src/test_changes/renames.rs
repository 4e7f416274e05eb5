//! Names that the code gave up or moved, which its tests cannot help following.

use std::collections::{HashMap, HashSet};

use super::{
    outline::{Piece, Purpose},
    roles::is_among,
    tokens::{Kind, Language, tokens},
};

const DECLARING: &str = "def class fn struct enum trait type mod static func function interface";

/// Stands for any name that went or came, so that a test and its renamed form look alike.
const SOME_NAME: &str = "§";

#[derive(Default)]
pub(super) struct Renames {
    before: HashSet<String>,
    after: HashSet<String>,
    /// Names that left a file, perhaps for another.
    moved: HashSet<String>,
    /// Old name to new, as the tests have shown.
    pairs: HashMap<String, String>,
}

impl Renames {
    /// Takes in one changed file of the product, less the tests inside it.
    pub fn note(&mut self, path: &str, old: Option<&str>, new: Option<&str>) {
        let [old, new] =
            [old, new].map(|text| text.map(|it| declared(path, it)).unwrap_or_default());
        self.moved.extend(old.difference(&new).cloned());
        self.before.extend(old);
        self.after.extend(new);
    }

    /// Takes in what happened to the code before the changes that it has noted.
    pub fn follow(&mut self, earlier: &Self) {
        for gone in earlier.before.difference(&earlier.after).filter(|it| !self.after.contains(*it))
        {
            self.before.insert(gone.clone());
            self.moved.insert(gone.clone());
        }
        for came in earlier.after.difference(&earlier.before) {
            if !self.before.contains(came) || self.after.contains(came) {
                self.before.remove(came);
                self.after.insert(came.clone());
            }
        }
    }

    pub fn any_moved(&self) -> bool {
        !self.moved.is_empty()
    }

    /// A piece's meaning, without the names that only one side of the code has.
    pub fn blurred(&self, piece: &Piece) -> Vec<String> {
        let blur = |word: String| {
            let is_one_sided = self.before.contains(&word) != self.after.contains(&word);
            if is_one_sided { SOME_NAME.to_owned() } else { word }
        };
        piece.meaning().into_iter().map(blur).collect()
    }

    /// Learns from two pieces that look alike when blurred. Says whether they differ only by
    /// names that went, each for one that came.
    pub fn learn(&mut self, old: &Piece, new: &Piece) -> bool {
        old.meaning().into_iter().zip(new.meaning()).filter(|(old, new)| old != new).all(
            |(old, new)| {
                let is_rename = self.before.contains(&old) && self.after.contains(&new);
                is_rename && *self.pairs.entry(old).or_insert(new.clone()) == new
            },
        )
    }

    /// The imports among `old` that name something which moved, and that `new` no longer has.
    pub fn stale_imports<'p, 'a>(&self, old: &'p [Piece<'a>], new: &[Piece]) -> Vec<&'p Piece<'a>> {
        let names_a_move = |piece: &&Piece| {
            piece.tokens.iter().flat_map(|it| words(it.text)).any(|it| self.moved.contains(it))
        };
        imports_only_in(old, new).into_iter().filter(names_a_move).collect()
    }

    /// Earlier tests as they would read had they followed the code.
    pub fn apply(&self, text: &str) -> String {
        let parts = text.split_inclusive(|c| !is_word(c)).flat_map(|part| {
            let (word, gap) = part.split_at(part.trim_end_matches(|c| !is_word(c)).len());
            [self.pairs.get(word).map_or(word, String::as_str), gap]
        });
        parts.collect()
    }
}

pub(super) fn imports_only_in<'p, 'a>(
    these: &'p [Piece<'a>],
    those: &[Piece],
) -> Vec<&'p Piece<'a>> {
    let is_import = |piece: &&Piece| piece.purpose == Purpose::Import;
    let known: HashSet<_> = those.iter().filter(is_import).map(Piece::meaning).collect();
    these.iter().filter(is_import).filter(|piece| !known.contains(&piece.meaning())).collect()
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word(c)).filter(|word| !word.is_empty())
}

/// The names that a file gives to other code: its own, its folders', and those that it declares.
fn declared(path: &str, text: &str) -> HashSet<String> {
    let tokens = tokens(text, Language::of(path));
    let module = path.rsplit_once('.').map_or(path, |(module, _)| module);
    let mut names: HashSet<_> = words(module).map(str::to_owned).collect();
    for (at, token) in tokens.iter().enumerate().filter(|(_, it)| it.kind == Kind::Word) {
        let before = at.checked_sub(1).map_or("", |at| tokens[at].text);
        let after = tokens.get(at + 1).map_or("", |it| it.text);
        let is_constant = token.indent == Some(0) && after == "="
            || before == "const" && tokens[at - 1].indent.is_none_or(|column| column == 0);
        // A Go method follows its receiver, and a field its `pub`.
        let is_member = before == ")" && after == "(" || before == "pub" && after == ":";
        if is_among(before, DECLARING) || is_constant || is_member {
            names.insert(token.text.to_owned());
        }
    }
    names
}
