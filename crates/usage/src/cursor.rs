//! Reading what has been added to a conversation since the last look. These shapes are stored.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use muster_os::file;
use muster_protocol::api::{PlanLimit, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::locate::{matching, open_database};
use crate::shape::{field, holds};
use crate::{Conversation, Shape};

/// A longer line is an image or a tool's output, and is passed over.
const MAX_RECORD_BYTES: u64 = 8 << 20;
/// A record is repeated, with newer figures, among the next few.
const REMEMBERED_RECORDS: usize = 16;
const HOUR_MS: i64 = 3_600_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
    pub micro_usd: u64,
}

impl Tally {
    fn joined(self, other: Self, join: fn(u64, u64) -> u64) -> Self {
        Self {
            input: join(self.input, other.input),
            cached: join(self.cached, other.cached),
            output: join(self.output, other.output),
            micro_usd: join(self.micro_usd, other.micro_usd),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        self.joined(other, u64::saturating_add)
    }

    fn beyond(self, other: Self) -> Self {
        self.joined(other, u64::saturating_sub)
    }

    /// An agent that knows no price reports 0.
    pub fn cost_usd(self) -> Option<f64> {
        (self.micro_usd > 0).then(|| self.micro_usd as f64 / 1e6)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    /// For each file, how far it was read; for a database, the time of its newest record.
    places: BTreeMap<PathBuf, u64>,
    recent: VecDeque<(String, Tally)>,
    /// Absent until a record has been understood.
    total: Option<Tally>,
    context: Option<u64>,
    pub window: Option<u64>,
    plans: Vec<PlanLimit>,
}

/// What one reading has added.
#[derive(Debug, Default)]
pub struct News {
    /// By the quarter of an hour in which they were used, in Unix milliseconds, where that is known.
    pub tokens: BTreeMap<Option<i64>, Tally>,
    /// The last request was refused at a usage limit, which may say when it resets.
    pub limit: Option<Option<u64>>,
}

impl Cursor {
    pub fn usage(&self) -> Option<Usage> {
        let total = self.total?;
        Some(Usage {
            input_tokens: total.input,
            cached_tokens: total.cached,
            output_tokens: total.output,
            cost_usd: total.cost_usd(),
            context_tokens: self.context,
            context_window: self.window,
            plan_limits: self.plans.clone(),
        })
    }

    pub fn read(&mut self, shape: &Shape, conversation: &Conversation) -> io::Result<News> {
        let (path, mut news) = (&conversation.path, News::default());
        if let Some(database) = &shape.database {
            self.read_rows(shape, &database.records, conversation, &mut news)
                .map_err(io::Error::other)?;
            return Ok(news);
        }
        // A transcript that was written anew is counted anew, and only what exceeds the old is news.
        let was_cut = self
            .places
            .get(path)
            .is_some_and(|read| path.metadata().is_ok_and(|it| it.len() < *read));
        let before = was_cut.then(|| std::mem::take(self).total.unwrap_or_default());
        for more in shape.more_files.iter().flat_map(|it| matching(&path.with_extension(""), it)) {
            let context = self.context;
            self.read_lines(shape, &more, &mut news)?;
            self.context = context;
        }
        self.read_lines(shape, path, &mut news)?;
        if let Some(before) = before {
            news.tokens = [(None, self.total.unwrap_or_default().beyond(before))].into();
        }
        Ok(news)
    }

    fn read_rows(
        &mut self,
        shape: &Shape,
        query: &str,
        Conversation { path, id }: &Conversation,
        news: &mut News,
    ) -> rusqlite::Result<()> {
        let (database, newest) =
            (open_database(path)?, self.places.get(path).copied().unwrap_or(0));
        let mut statement = database.prepare(query)?;
        let mut rows = statement.query((id, newest as i64))?;
        while let Some(row) = rows.next()? {
            let (id, time, json): (String, i64, String) = (row.get(0)?, row.get(1)?, row.get(2)?);
            self.places.insert(path.clone(), time as u64);
            self.take(
                shape,
                &serde_json::from_str(&json).unwrap_or_default(),
                Some((id, time)),
                news,
            );
        }
        Ok(())
    }

    fn read_lines(&mut self, shape: &Shape, path: &Path, news: &mut News) -> io::Result<()> {
        let conditions = [&shape.when].into_iter().chain(shape.limited.iter().map(|it| &it.when));
        let marks =
            Vec::from_iter(conditions.filter_map(|it| it.values().next()).map(Value::to_string));
        let marks = Vec::from_iter(marks.iter().map(memchr::memmem::Finder::new));
        let (mut place, mut file) =
            (self.places.get(path).copied().unwrap_or(0), file::open(path)?);
        file.seek(SeekFrom::Start(place))?;
        let (mut reader, mut line) = (BufReader::with_capacity(256 << 10, file), Vec::new());
        loop {
            line.clear();
            let length =
                reader.by_ref().take(MAX_RECORD_BYTES).read_until(b'\n', &mut line)? as u64;
            // The agent is in the middle of writing it.
            if !line.ends_with(b"\n") && length < MAX_RECORD_BYTES {
                self.places.insert(path.to_owned(), place);
                return Ok(());
            }
            place += length;
            if marks.iter().any(|mark| mark.find(&line).is_some()) {
                self.take(shape, &serde_json::from_slice(&line).unwrap_or_default(), None, news);
            }
        }
    }

    /// A database's `row` has an id and a time of its own.
    fn take(&mut self, shape: &Shape, record: &Value, row: Option<(String, i64)>, news: &mut News) {
        let number = |path: &String| field(record, path).as_u64();
        if let Some(limited) = shape.limited.as_ref().filter(|it| holds(&it.when, record)) {
            let used_up = self
                .plans
                .iter()
                .filter(|it| it.used_percent >= 100.0)
                .filter_map(|it| it.resets_at_unix_ms);
            news.limit = Some(
                limited
                    .resets
                    .as_ref()
                    .and_then(number)
                    .map(|it| it.saturating_mul(1000))
                    .or(used_up.max()),
            );
        }
        if !holds(&shape.when, record) || holds(&shape.unless, record) {
            return;
        }
        let plans = Vec::from_iter(shape.plans.iter().filter_map(|plan| {
            let resets_at_unix_ms = number(&plan.resets).map(|it| it.saturating_mul(1000));
            Some(PlanLimit {
                used_percent: field(record, &plan.used).as_f64()?,
                window_minutes: number(&plan.minutes),
                resets_at_unix_ms,
            })
        }));
        if !plans.is_empty() {
            self.plans = plans;
        }
        let sum = |paths: &[String]| paths.iter().filter_map(number).reduce(u64::saturating_add);
        let Some((input, output)) = sum(&shape.input).zip(sum(&shape.output)) else { return };
        let dollars = shape.cost.as_ref().and_then(|it| field(record, it).as_f64()).unwrap_or(0.0);
        let tally = Tally {
            input,
            cached: sum(&shape.cached).unwrap_or(0),
            output,
            micro_usd: (dollars * 1e6).round() as u64,
        };
        let (id, time) = row.unzip();
        let own_id = shape.id.as_ref().and_then(|it| field(record, it).as_str()).map(String::from);
        let added = self.not_yet_counted(
            tally,
            id.or(own_id).or(shape.running_sums.then(String::new)),
            shape,
        );
        self.total = Some(self.total.unwrap_or_default().plus(added));
        self.window = shape.window.as_ref().and_then(number).or(self.window);
        if added != Tally::default() {
            self.context = shape.context.as_ref().map_or(Some(input), number);
            let time = time.or_else(|| {
                Some(
                    record["timestamp"].as_str()?.parse::<jiff::Timestamp>().ok()?.as_millisecond(),
                )
            });
            let slot = news.tokens.entry(time.map(|it| it - it % (HOUR_MS / 4))).or_default();
            (*slot, news.limit) = (slot.plus(added), None);
        }
    }

    fn not_yet_counted(&mut self, tally: Tally, id: Option<String>, shape: &Shape) -> Tally {
        let Some(id) = id else { return tally };
        let earlier =
            self.recent.iter().position(|it| it.0 == id).and_then(|at| self.recent.remove(at));
        // Sums that have fallen have started again, as after a resume.
        let earlier = earlier
            .map(|it| it.1)
            .filter(|it| !shape.running_sums || it.input <= tally.input)
            .unwrap_or_default();
        self.recent.push_back((id, tally.joined(earlier, u64::max)));
        self.recent.drain(..self.recent.len().saturating_sub(REMEMBERED_RECORDS));
        tally.beyond(earlier)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use serde_json::json;

    use super::*;

    fn read_in_parts(shape: Value, parts: &[&str]) -> Vec<Option<(u64, u64)>> {
        let (shape, mut file) =
            (Shape::deserialize(shape).unwrap(), tempfile::NamedTempFile::new().unwrap());
        let (conversation, mut cursor) =
            (Conversation { path: file.path().into(), id: None }, Cursor::default());
        let read = |part: &&str| {
            file.write_all(part.as_bytes()).unwrap();
            cursor.read(&shape, &conversation).unwrap();
            cursor.usage().map(|it| (it.input_tokens, it.output_tokens))
        };
        parts.iter().map(read).collect()
    }

    #[test]
    fn a_record_counts_once_and_only_when_it_is_whole_and_understood() {
        let shape =
            json!({ "when": { "t": "reply" }, "id": "id", "input": ["in"], "output": ["out"] });
        let parts = [
            "{\"t\":\"reply\",\"tokens\":7}\nnot json \"reply\"\n",
            "{\"t\":\"reply\",\"id\":\"a\",\"in\":9,\"out\":1}\n{\"t\":\"reply\",\"id\":\"a\",",
            "\"in\":9,\"out\":5}\n{\"t\":\"reply\",\"id\":\"b\",\"in\":1,\"out\":1}\n",
        ];
        assert_eq!(read_in_parts(shape, &parts), [None, Some((9, 1)), Some((10, 6))]);
    }

    #[test]
    fn running_sums_are_not_added_up_unless_they_start_again() {
        let shape = json!({ "when": { "t": "sum" }, "running_sums": true, "input": ["in"], "output": ["out"] });
        let parts = [10, 30, 30, 5].map(|it| format!("{{\"t\":\"sum\",\"in\":{it},\"out\":0}}\n"));
        let totals = read_in_parts(shape, &parts.each_ref().map(String::as_str));
        assert_eq!(totals, [10, 30, 30, 35].map(|it| Some((it, 0))));
    }
}
