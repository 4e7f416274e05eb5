//! Sorting what changed between two trees into the product and the tests, and working out what the
//! files would hold had only the product changed.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    aware,
    carry::Sides,
    compare::{Comparison, File, compare},
    inline::{self, Region},
    manifests,
    mentions::Reached,
    outline::{Piece, Purpose, outline},
    renames::{Renames, imports_only_in},
    results::is_result_of,
    roles::{self, Role},
    tokens::{Language, tokens},
};
use crate::{
    Definition, Error, Project, Result,
    blobs::sha256,
    tree::{Entry, Mode, path_text},
};

/// Both sides of each are held in memory.
const MAX_SURVEYED_FILES: usize = 20_000;
const BYTES_READ_AT_ONCE: u64 = 16 << 20;

/// What a path holds in the run of the earlier tests.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Earlier {
    Absent,
    File {
        bytes: Vec<u8>,
        executable: bool,
    },
    Link(Vec<u8>),
    /// Its contents were not kept.
    Lost,
}

/// A change on the tests' side.
pub(super) struct Edit {
    pub path: Vec<u8>,
    pub role: Role,
    pub sides: Sides,
    pub earlier: Earlier,
}

impl Edit {
    pub fn name(&self) -> String {
        path_text(&self.path)
    }
}

#[derive(Default)]
pub(super) struct Survey {
    pub edits: Vec<Edit>,
    pub tests: Comparison,
    pub reached: Reached,
    /// The product's files that newly look for the runner, or stop it.
    pub aware: Vec<String>,
}

impl Survey {
    /// The file of a test, given its own name or a runner's.
    pub fn place_of(&self, test: &str) -> Option<String> {
        let stated = test.split_once(".py::").map(|(module, _)| format!("{module}.py"));
        let places = || self.tests.places.iter();
        let found = places().find(|it| it.0 == test);
        let found = found.or_else(|| places().find(|it| is_result_of(test, &it.0)));
        stated.or(found.map(|it| it.1.clone()))
    }

    /// Whether an edit could do more than add, move, rename or reformat.
    pub fn doubts(&self, edit: &Edit) -> bool {
        let moved_to = |it: &Edit| it.sides.0.is_none() && it.sides.1 == edit.sides.0;
        let (name, (old, new)) = (edit.name(), &edit.sides);
        match edit.role {
            _ if edit.earlier == Earlier::Lost => true,
            Role::Tests | Role::Product => self.tests.doubtful.contains(&name),
            Role::Settings if name.ends_with("conftest.py") => self.tests.doubtful.contains(&name),
            Role::Fixture => old.is_some() && (new.is_some() || !self.edits.iter().any(moved_to)),
            Role::Settings | Role::Manifest => true,
        }
    }

    pub fn is_doubtful(&self) -> bool {
        self.edits.iter().any(|edit| self.doubts(edit))
    }

    /// Whether nothing but whole tests, new files of tests and imports came.
    pub fn only_adds_tests(&self) -> bool {
        let is_new_test_file = |edit: &Edit| edit.role == Role::Tests && edit.sides.0.is_none();
        let adds_support = |edit: &Edit| self.tests.extended.contains(&edit.name());
        let is_plain = |edit: &Edit| {
            !adds_support(edit) || is_new_test_file(edit) || self.tests.grown.contains(&edit.name())
        };
        !self.is_doubtful() && self.edits.iter().all(is_plain)
    }
}

/// A changed path, with its texts once they are needed.
struct Changed {
    path: Vec<u8>,
    name: String,
    role: Role,
    sides: Sides,
    old: Option<String>,
    new: Option<String>,
    /// Its old contents were not kept, or are no text.
    is_unread: bool,
}

impl Changed {
    fn language(&self) -> Language {
        Language::of(&self.name)
    }

    fn is_read_as_tests(&self) -> bool {
        self.role == Role::Tests || self.name.ends_with("conftest.py")
    }

    /// A source file, as `earlier` has it or else as it is, with its new regard for the runner gone.
    fn disarmed(&self, earlier: Option<&Earlier>) -> Option<Earlier> {
        let text = match earlier {
            Some(Earlier::File { bytes, .. }) => str::from_utf8(bytes).ok()?,
            Some(_) => return None,
            None => self.new.as_deref().filter(|_| !self.is_unread)?,
        };
        let text = aware::disarmed(&self.name, self.old.as_deref().unwrap_or_default(), text)?;
        Some(file(text, &self.sides))
    }

    fn regions(&self) -> [Vec<Region<'_>>; 2] {
        let texts = [&self.old, &self.new].map(|it| it.as_deref().unwrap_or_default());
        texts.map(|text| inline::regions(text, self.language()))
    }

    fn pieces(&self) -> [Vec<Piece<'_>>; 2] {
        if self.role == Role::Product {
            return self.regions().map(|it| it.into_iter().flat_map(|it| it.pieces).collect());
        }
        let texts = [&self.old, &self.new].map(|it| it.as_deref().unwrap_or_default());
        let both = texts.map(|text| outline(text, self.language()));
        let has_tests = both.iter().flatten().any(|piece| piece.purpose == Purpose::Test);
        if has_tests || !roles::is_named_as_tests(&self.name) || self.language() == Language::Rust {
            return both;
        }
        // A script that is one test, or a language that is not told apart any further.
        texts.map(|text| {
            Piece::whole(&self.name, tokens(text, self.language())).into_iter().collect()
        })
    }
}

/// Gives a source file that was renamed its old text, so that the tests inside it can be put back.
fn pair_renamed_sources(changed: &mut [Changed]) {
    let tests_in = |it: &Changed, side: usize| -> BTreeSet<String> {
        let tests = it.pieces().into_iter().nth(side).into_iter().flatten();
        tests.filter(|it| it.purpose == Purpose::Test).map(|it| it.name).collect()
    };
    let sources = || changed.iter().enumerate().filter(|(_, it)| it.role == Role::Product);
    let gone =
        sources().filter(|(_, it)| it.sides.1.is_none()).map(|(at, it)| (at, tests_in(it, 0)));
    let came =
        sources().filter(|(_, it)| it.sides.0.is_none()).map(|(at, it)| (at, tests_in(it, 1)));
    let (gone, mut came): (Vec<_>, Vec<_>) = (gone.collect(), came.collect());
    for (from, tests) in gone {
        let shared =
            came.iter().enumerate().map(|(at, it)| (it.1.intersection(&tests).count(), at));
        if let Some((_, at)) = shared.max().filter(|(count, _)| count * 2 > tests.len()) {
            changed[came.swap_remove(at).0].old = changed[from].old.take();
        }
    }
}

fn renames_in(changed: &[Changed]) -> Renames {
    let mut renames = Renames::default();
    for it in changed.iter().filter(|it| it.role == Role::Product) {
        let [old, new] = [&it.old, &it.new]
            .map(|text| text.as_deref().map(|text| inline::without_tests(text, it.language())));
        renames.note(&it.name, old.as_deref(), new.as_deref());
    }
    renames
}

impl Project {
    fn changed_between(
        &self,
        from: &str,
        to: &str,
        definition: &Definition,
    ) -> Result<(Vec<Changed>, Reached)> {
        let changed = self.sides(from, to)?.into_iter().map(|(path, sides)| {
            let name = path_text(&path);
            Changed {
                role: roles::by_name(&name),
                path,
                name,
                sides,
                old: None,
                new: None,
                is_unread: false,
            }
        });
        let mut changed: Vec<_> = changed.collect();
        changed.retain(|it| it.role != Role::Product || !roles::is_prose(&it.name));
        if changed.is_empty() {
            return Ok(Default::default());
        }
        let reached = self.sort(&mut changed, from, definition)?;
        Ok((changed, reached))
    }

    /// `arrived` holds the accepted files before and after other people's edits.
    pub(super) fn survey(
        &self,
        from: &str,
        to: &str,
        arrived: Option<(&str, &str)>,
        definition: &Definition,
    ) -> Result<Survey> {
        let (mut changed, reached) = self.changed_between(from, to, definition)?;
        let mut renames = renames_in(&changed);
        let edits_tests = changed.iter().any(|it| !it.pieces()[0].is_empty());
        if let Some((before, after)) = arrived.filter(|_| edits_tests) {
            renames.follow(&renames_in(&self.changed_between(before, after, definition)?.0));
        }
        let code_moved = changed.iter().any(|it| it.role == Role::Product && it.sides.1.is_none());
        pair_renamed_sources(&mut changed);
        let mut files = Vec::new();
        for it in changed.iter().filter(|it| it.role == Role::Product || it.is_read_as_tests()) {
            let [old, new] = it.pieces();
            if !old.is_empty() || !new.is_empty() {
                files.push(File { path: &it.name, old, new });
            }
        }
        let mut tests = compare(&files, &mut renames);
        tests.doubtful.extend(changed.iter().filter(|it| it.is_unread).map(|it| it.name.clone()));
        let past = Past { files: &files, tests: &tests, renames: &renames };
        let (mut edits, mut aware) = (Vec::new(), Vec::new());
        for it in &changed {
            let mut role = it.role;
            let earlier = match it.role {
                Role::Product => {
                    let earlier = past.of_source(it);
                    let disarmed = it.disarmed(earlier.as_ref());
                    if disarmed.is_some() {
                        aware.push(it.name.clone());
                        role = Role::Settings;
                    }
                    disarmed.or(earlier)
                }
                Role::Settings
                    if it.old.is_some()
                        && it.old.as_deref().map(|old| renames.apply(old)) == it.new =>
                {
                    None
                }
                Role::Manifest => self.earlier_manifest(it),
                _ if it.is_read_as_tests() && it.old.is_some() => {
                    Some(file(past.of_tests(it), &it.sides))
                }
                _ => Some(self.as_it_was(&it.sides.0)?),
            };
            let (path, sides) = (it.path.clone(), it.sides);
            edits.extend(earlier.map(|earlier| Edit { path, role, sides, earlier }));
        }
        if code_moved {
            past.follow_moved_code(&mut edits);
        }
        Ok(Survey { edits, tests, reached, aware })
    }

    /// Settles each file's role and reads the texts that matter.
    fn sort(
        &self,
        changed: &mut Vec<Changed>,
        from: &str,
        definition: &Definition,
    ) -> Result<Reached> {
        let names: BTreeSet<_> = changed.iter().map(|it| it.name.clone()).collect();
        let earlier = |path: &str| {
            let bytes = if names.contains(path) { self.read_kept(from, path)? } else { None };
            Ok(bytes.and_then(|bytes| String::from_utf8(bytes).ok()))
        };
        let reached = self.reached_by(&definition.checks, earlier)?;
        let is_data = |it: &&Changed| {
            it.role == Role::Product && !roles::is_code(&it.name) && it.sides.0.is_some()
        };
        let data: Vec<_> = changed.iter().filter(is_data).map(|it| &*it.name).collect();
        let fixtures = self.read_only_by_tests(&data)?;
        let rivals = self.rival_modules();
        for it in changed.iter_mut().filter(|it| it.role == Role::Product) {
            let shadows = it.sides.0.is_none()
                && (rivals.contains(&it.name) || self.has_rival_script(&it.name));
            // A new module's tests are out of `go test ./...`.
            let splits_off = it.name.ends_with("/go.mod") && it.sides.0.is_none();
            if reached.paths.contains(&it.name) || splits_off || shadows {
                it.role = Role::Settings;
            } else if fixtures.contains(&it.name) {
                it.role = Role::Fixture;
            }
        }
        changed.retain(|it| it.role != Role::Product || it.language() != Language::Other);
        if changed.len() > MAX_SURVEYED_FILES {
            let message = format!(
                "over {MAX_SURVEYED_FILES} files of code and tests changed, too many to compare"
            );
            return Err(Error::new("too_large", message));
        }
        let read = changed.iter().filter(|it| it.role != Role::Fixture);
        let oids = read.flat_map(|it| [it.sides.0, it.sides.1]).flatten().map(|it| it.oid);
        let bodies = self.bodies_within(oids, BYTES_READ_AT_ONCE)?;
        let text_of = |side: &Option<Entry>| -> Result<Option<String>> {
            let Some(entry) = side.as_ref().filter(|entry| entry.mode.is_regular()) else {
                return Ok(None);
            };
            let bytes = match bodies.get(&entry.oid) {
                Some(bytes) => Some(bytes.clone()),
                None => self.contents(entry)?,
            };
            Ok(bytes.and_then(|bytes| String::from_utf8(bytes).ok()))
        };
        let is_pinned = |it: &Changed| definition.scripts.contains_key(&it.name);
        for it in changed.iter_mut().filter(|it| it.role != Role::Fixture) {
            (it.old, it.new) = (text_of(&it.sides.0)?, text_of(&it.sides.1)?);
            it.is_unread = it.old.is_none() && it.sides.0.is_some_and(|old| old.mode.is_regular());
            let first = it.old.as_ref().or(it.new.as_ref());
            let Some(first) = first.filter(|_| it.role == Role::Product) else { continue };
            if roles::uses_a_test_framework(&it.name, first)
                || roles::may_assert_for_tests(&it.name, first)
                    && self.is_imported_only_by_tests(&it.name)?
            {
                it.role = Role::Tests;
            }
        }
        // A person has trusted these very bytes.
        changed.retain(|it| {
            !is_pinned(it)
                || it.new.as_ref().map(sha256).as_ref() != definition.scripts.get(&it.name)
        });
        Ok(reached)
    }

    fn as_it_was(&self, entry: &Option<Entry>) -> Result<Earlier> {
        let Some(entry) = entry else { return Ok(Earlier::Absent) };
        Ok(match self.contents(entry)? {
            Some(bytes) if entry.mode.is_regular() => {
                Earlier::File { bytes, executable: entry.mode == Mode::Executable }
            }
            Some(target) => Earlier::Link(target),
            None => Earlier::Lost,
        })
    }

    fn earlier_manifest(&self, it: &Changed) -> Option<Earlier> {
        // A package that is gone took its settings along. Its tests are missed on their own account.
        let new = it.new.as_deref()?;
        if it.is_unread {
            return Some(Earlier::Lost);
        }
        let folder = self.root.join(&it.name).with_file_name("");
        let texts = (it.old.as_deref(), new);
        let mixed =
            manifests::with_earlier_settings(&it.name, texts, |path| folder.join(path).exists());
        mixed.map(|text| file(text, &it.sides))
    }
}

fn file(text: String, (old, new): &Sides) -> Earlier {
    let executable = old.as_ref().or(new.as_ref()).is_some_and(|it| it.mode == Mode::Executable);
    Earlier::File { bytes: text.into_bytes(), executable }
}

/// The earlier tests, changed only as far as the code's new names force them to.
struct Past<'p, 'a> {
    files: &'p [File<'a>],
    tests: &'p Comparison,
    renames: &'p Renames,
}

impl<'a> Past<'_, 'a> {
    fn file(&self, path: &str) -> Option<&File<'a>> {
        self.files.iter().find(|file| file.path == path)
    }

    /// The one file that all the tests of a deleted one went to.
    fn successor(&self, path: &str) -> Option<&File<'a>> {
        let file = self.file(path).filter(|file| file.new.is_empty())?;
        let tests = file.old.iter().filter(|piece| piece.purpose == Purpose::Test);
        let places = tests.map(|test| self.tests.moves.get(&(path.to_owned(), test.name.clone())));
        let mut places = places.collect::<Option<BTreeSet<_>>>()?;
        self.file(places.pop_first().filter(|_| places.is_empty())?)
    }

    /// The part `within` of a file's old text, with imports and names that follow the code.
    fn followed(&self, it: &Changed, within: std::ops::Range<usize>) -> String {
        let old = it.old.as_deref().unwrap_or_default();
        let Some(before) = self.file(&it.name) else { return old[within].to_owned() };
        let after = self.successor(&it.name).unwrap_or(before);
        let mut cuts = BTreeMap::new();
        let mut fresh = Some(imports_only_in(&after.new, &before.old));
        for import in self.renames.stale_imports(&before.old, &after.new) {
            let fresh = fresh.take_if(|_| within.contains(&import.span.start)).unwrap_or_default();
            let lines: Vec<_> = fresh.iter().map(|piece| piece.source()).collect();
            cuts.insert(import.span.start, (import.span.end, lines.join("\n")));
        }
        // A test that left with the code that it tests cannot be put back.
        if it.role == Role::Product && self.renames.any_moved() {
            let left = |test: &&Piece| {
                self.tests.moves.contains_key(&(it.name.clone(), test.name.clone()))
            };
            cuts.extend(
                before
                    .old
                    .iter()
                    .filter(left)
                    .map(|it| (it.span.start, (it.span.end, String::new()))),
            );
        }
        let (mut text, mut copied) = (String::new(), within.start);
        for (start, (end, replacement)) in cuts {
            if start >= copied && end <= within.end {
                text += &(self.renames.apply(&old[copied..start]) + &replacement);
                copied = end;
            }
        }
        text + &self.renames.apply(&old[copied..within.end])
    }

    fn of_tests(&self, it: &Changed) -> String {
        self.followed(it, 0..it.old.as_ref().map_or(0, String::len))
    }

    /// `None` for a source file whose tests, if any, are as they were.
    fn of_source(&self, it: &Changed) -> Option<Earlier> {
        if it.is_unread && (it.language() == Language::Rust || self.file(&it.name).is_some()) {
            return Some(Earlier::Lost);
        }
        self.file(&it.name)?;
        let (old_text, new_text) = (it.old.as_deref().unwrap_or_default(), it.new.as_deref());
        let Some(new_text) = new_text else { return Some(Earlier::Absent) };
        let [old, new] = it.regions();
        let unchanged = inline::with_earlier_tests((&old, &new), new_text, |it| {
            old_text[it.span.clone()].to_owned()
        });
        let lost_a_doctest = self.tests.doubtful.contains(&it.name);
        let earlier = || {
            inline::with_earlier_tests((&old, &new), new_text, |region| {
                self.followed(it, region.span.clone())
            })
        };
        (unchanged != new_text || lost_a_doctest).then(|| file(earlier(), &it.sides))
    }

    /// Tests and fixtures that moved along with the code run where they are now.
    fn follow_moved_code(&self, edits: &mut [Edit]) {
        for at in 0..edits.len() {
            let (old, None) = &edits[at].sides else { continue };
            let successor = self.successor(&edits[at].name()).map(|file| file.path.as_bytes());
            let is_new_place = |it: &Edit| {
                it.role == edits[at].role
                    && it.sides.0.is_none()
                    && (successor == Some(&it.path) || it.sides.1 == *old)
            };
            if let Some(to) =
                edits.iter().position(is_new_place).filter(|_| edits[at].role != Role::Product)
            {
                edits[to].earlier = std::mem::replace(&mut edits[at].earlier, Earlier::Absent);
            }
        }
    }
}
