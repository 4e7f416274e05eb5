//! The files that differ between two trees, measured and in the order in which to read them.
//!
//! It holds no file's contents. Those are read again for each page that is looked at.

use std::collections::HashMap;

use muster_ledger::{Delta, FileMode, Project, Result, Side, text};
use muster_protocol::api::{FileChange, FileRole, Found, ReviewedFile, Spot, Trees};
use muster_review::{FileDiff, Query, has_too_many_lines, is_binary, is_generated};
use muster_session::DiffSize;

/// About this much of the files is in memory at once.
const BATCH_BYTES: u64 = 16 << 20;
/// One comparison reads this much to count lines. Further files are listed without counts.
const MAX_COUNTED_BYTES: u64 = 128 << 20;
const MAX_REMEMBERED_MEASURES: usize = 20_000;

const NOT_KEPT: &str = "its contents were not kept";

/// What reading a file's two sides has shown.
#[derive(Clone, Default)]
struct Measure {
    added: u64,
    removed: u64,
    is_generated: bool,
    /// Why it has no lines to show.
    obstacle: Option<&'static str>,
}

/// Spares a turn from reading the files that earlier turns changed.
#[derive(Default)]
pub struct Measures(HashMap<Delta, Measure>);

pub struct ComparedFile {
    pub delta: Delta,
    pub listed: ReviewedFile,
    /// What the project said of it when it was arranged.
    given_role: Option<FileRole>,
}

impl ComparedFile {
    fn names(&self) -> impl Iterator<Item = &String> {
        [&self.listed.path].into_iter().chain(&self.listed.old_path)
    }

    fn role_by(&self, role_of: &impl Fn(&str) -> Option<FileRole>) -> Option<FileRole> {
        self.names().filter_map(|it| role_of(it)).min()
    }

    /// What a mark as viewed holds for.
    pub fn fingerprint(&self) -> String {
        self.delta
            .new
            .as_ref()
            .map_or_else(String::new, |it| format!("{:?} {}", it.mode(), it.object()))
    }
}

pub struct Comparison {
    project: Project,
    pub trees: Trees,
    pub files: Vec<ComparedFile>,
}

/// The two sides of a file. One that does not exist is empty.
pub type Texts = [Vec<u8>; 2];

impl Comparison {
    pub fn new(project: &Project, trees: Trees, known: &mut Measures) -> Result<Self> {
        let deltas = project.deltas(&trees.from, &trees.to)?;
        if known.0.len() > MAX_REMEMBERED_MEASURES {
            known.0.clear();
        }
        let mut room = MAX_COUNTED_BYTES;
        let fits =
            |it: &&Delta| room.checked_sub(weight(it)).inspect(|left| room = *left).is_some();
        let unknown =
            Vec::from_iter(deltas.iter().filter(|it| !known.0.contains_key(it)).filter(fits));
        let mut passing = HashMap::new();
        read_each(project, &unknown, |delta, texts| {
            let measure = match &texts {
                Ok([old, new]) => {
                    let diff = FileDiff::new(old, new);
                    let header = if delta.new.is_some() { new } else { old };
                    let is_generated = is_generated(&delta.path(), header);
                    Measure {
                        added: diff.added(),
                        removed: diff.removed(),
                        is_generated,
                        obstacle: None,
                    }
                }
                Err(obstacle) => Measure { obstacle: Some(obstacle), ..Measure::default() },
            };
            let lasting = if texts == Err(NOT_KEPT) { &mut passing } else { &mut known.0 };
            lasting.insert(delta.clone(), measure);
            None::<()>
        })?;
        let file = |delta: Delta| {
            let listed = listed(&delta, known.0.get(&delta).or(passing.get(&delta)));
            ComparedFile { delta, listed, given_role: None }
        };
        Ok(Self { project: project.clone(), trees, files: deltas.into_iter().map(file).collect() })
    }

    pub fn lacks_contents(&self) -> bool {
        self.files.iter().any(|it| it.listed.remark.as_deref() == Some(NOT_KEPT))
    }

    /// Where a file's old side was not kept, shows all of its changes since the tree `commit`.
    pub fn fall_back_to(&mut self, commit: &str, measures: &mut Measures) -> Result<()> {
        let trees = Trees { from: commit.to_owned(), to: self.trees.to.clone() };
        let wider = Self::new(&self.project, trees, measures)?.files.into_iter();
        let mut wider: HashMap<_, _> = wider.map(|it| (it.listed.path.clone(), it)).collect();
        for file in self.files.iter_mut().filter(|it| it.listed.remark.as_deref() == Some(NOT_KEPT))
        {
            if let Some(other) = wider.remove(&file.listed.path) {
                *file = other;
                file.listed.remark.get_or_insert("with its earlier uncommitted changes".into());
            }
        }
        Ok(())
    }

    /// `role_of` knows what the project says of a path.
    pub fn arrange(&mut self, role_of: impl Fn(&str) -> Option<FileRole>) -> Result<()> {
        let marked = self.project.marked_as_generated(self.files.iter().map(|it| &it.delta))?;
        for file in &mut self.files {
            let was_there = file.listed.change != FileChange::Added;
            let is_test = was_there && file.names().any(|it| muster_ledger::is_test_path(it));
            file.given_role = file.role_by(&role_of);
            file.listed.role = (file.given_role)
                .or(is_test.then_some(FileRole::Test))
                .or(marked.contains(&file.listed.path).then_some(FileRole::Generated))
                .unwrap_or(file.listed.role);
        }
        self.files
            .sort_by(|a, b| (a.listed.role, &a.listed.path).cmp(&(b.listed.role, &b.listed.path)));
        Ok(())
    }

    pub fn is_arranged_by(&self, role_of: impl Fn(&str) -> Option<FileRole>) -> bool {
        self.files.iter().all(|it| it.given_role == it.role_by(&role_of))
    }

    pub fn size(&self) -> DiffSize {
        let sum =
            |lines: fn(&ReviewedFile) -> u64| self.files.iter().map(|it| lines(&it.listed)).sum();
        DiffSize {
            file_count: self.files.len(),
            added: sum(|it| it.added),
            removed: sum(|it| it.removed),
        }
    }

    pub fn position(&self, path: &str) -> Option<usize> {
        self.files.iter().position(|it| it.listed.path == path)
    }

    pub fn file(&self, path: &str) -> Result<&ComparedFile> {
        let missing =
            || muster_ledger::Error::new("file_not_found", format!("{path:?} did not change"));
        self.position(path).map(|at| &self.files[at]).ok_or_else(missing)
    }

    /// `None` if it has no lines to show.
    pub fn texts(&self, file: &ComparedFile) -> Result<Option<Texts>> {
        match read_each(&self.project, &[&file.delta], |_, texts| Some(texts))? {
            Some(Err(NOT_KEPT)) if file.listed.remark.as_deref() != Some(NOT_KEPT) => {
                let message = format!("{:?} has changed since this review began", file.listed.path);
                Err(muster_ledger::Error::new("review_outdated", message))
            }
            texts => Ok(texts.and_then(|it| it.ok())),
        }
    }

    /// Goes through the files from `path` on, and around to it again.
    pub fn find(
        &self,
        query: &Query,
        path: &str,
        after: Option<Spot>,
        backward: bool,
    ) -> Result<Option<Found>> {
        let (start, count) = (self.position(path).unwrap_or(0), self.files.len());
        let place = |step| if backward { start + count - step } else { start + step } % count;
        let order = (0..=count).filter(|_| count > 0).map(|step| &self.files[place(step)].delta);
        let mut after = after;
        read_each(&self.project, &Vec::from_iter(order), |delta, texts| {
            let after = after.take();
            let [old, new] = texts.ok().filter(|it| it.iter().any(|text| query.is_in(text)))?;
            let spot = FileDiff::new(&old, &new).find(query, after, backward)?;
            Some(Found { path: delta.path(), spot })
        })
    }
}

fn sides(delta: &Delta) -> impl Iterator<Item = &Side> {
    delta.old.iter().chain(&delta.new)
}

fn weight(delta: &Delta) -> u64 {
    sides(delta).filter(|it| !it.is_too_large()).filter_map(|it| it.bytes).sum()
}

/// Hands each file's texts, or why it has none, to `visit`, until that returns something.
fn read_each<T>(
    project: &Project,
    mut deltas: &[&Delta],
    mut visit: impl FnMut(&Delta, std::result::Result<Texts, &'static str>) -> Option<T>,
) -> Result<Option<T>> {
    while !deltas.is_empty() {
        let mut bytes = 0;
        let has_room = |it: &&&Delta| {
            bytes += weight(it);
            bytes < BATCH_BYTES
        };
        let batch;
        (batch, deltas) = deltas.split_at(deltas.iter().take_while(has_room).count().max(1));
        let wanted = Vec::from_iter(batch.iter().flat_map(|it| [it.old.as_ref(), it.new.as_ref()]));
        let mut contents = project.read_sides(&wanted)?.into_iter();
        for delta in batch {
            let [old, new] = [&delta.old, &delta.new].map(|side| {
                let contents = contents.next().flatten();
                side.as_ref().map_or(Ok(Vec::new()), |side| text_of(side, contents))
            });
            if let Some(found) = visit(delta, new.and_then(|new| Ok([old?, new]))) {
                return Ok(Some(found));
            }
        }
    }
    Ok(None)
}

fn text_of(side: &Side, contents: Option<Vec<u8>>) -> std::result::Result<Vec<u8>, &'static str> {
    match contents {
        _ if side.mode() == FileMode::Submodule => Err("submodule"),
        _ if side.is_too_large() => Err("too large to show"),
        None => Err(NOT_KEPT),
        Some(bytes) if is_binary(&bytes) => Err("binary"),
        Some(bytes) if has_too_many_lines(&bytes) => Err("too large to show"),
        Some(mut target) if side.mode() == FileMode::Symlink => {
            target.push(b'\n');
            Ok(target)
        }
        Some(bytes) => Ok(bytes),
    }
}

fn listed(delta: &Delta, measure: Option<&Measure>) -> ReviewedFile {
    let path = delta.path();
    let old_path = delta.old.as_ref().map(Side::path).filter(|old| *old != path);
    let Measure { added, removed, is_generated: says_so, .. } =
        measure.cloned().unwrap_or_default();
    ReviewedFile {
        change: match (&delta.old, &delta.new) {
            (None, _) => FileChange::Added,
            (_, None) => FileChange::Deleted,
            _ if old_path.is_some() => FileChange::Renamed,
            _ => FileChange::Modified,
        },
        role: if says_so || is_generated(&path, b"") {
            FileRole::Generated
        } else {
            FileRole::Ordinary
        },
        remark: remark(delta, measure),
        viewed: false,
        path,
        old_path,
        added,
        removed,
    }
}

fn remark(delta: &Delta, measure: Option<&Measure>) -> Option<String> {
    let each = |describe: &dyn Fn(&Side) -> String| {
        let mut words = Vec::from_iter(sides(delta).map(describe));
        words.dedup();
        words.join(" → ")
    };
    let kind = |side: &Side| match side.mode() {
        FileMode::Executable => "executable".to_owned(),
        FileMode::Symlink => "link".to_owned(),
        FileMode::Submodule => format!("submodule at {}", text::short(&side.object())),
        FileMode::File | FileMode::Folder => "file".to_owned(),
    };
    let kinds = Some(each(&kind)).filter(|it| it != "file");
    let is_modified = delta.old.is_some() && delta.new.is_some();
    let kinds = kinds.filter(|it| !(is_modified && it == "executable"));
    let contents = match measure.map(|it| it.obstacle) {
        None => Some("lines not counted".to_owned()),
        Some(Some(NOT_KEPT)) => return Some(NOT_KEPT.into()),
        Some(Some("submodule")) => None,
        Some(Some(obstacle)) => Some(format!("{obstacle}, {}", each(&|it| in_units(it.bytes)))),
        Some(None) => sides(delta).all(|it| it.bytes == Some(0)).then(|| "empty".to_owned()),
    };
    kinds.into_iter().chain(contents).reduce(|kinds, contents| format!("{kinds}; {contents}"))
}

fn in_units(bytes: Option<u64>) -> String {
    match bytes.unwrap_or_default() {
        bytes @ ..10_240 => format!("{bytes} bytes"),
        bytes @ ..10_485_760 => format!("{} KiB", bytes >> 10),
        bytes => format!("{} MiB", bytes >> 20),
    }
}
