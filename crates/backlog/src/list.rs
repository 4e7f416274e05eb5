//! A Markdown list of tasks.

use muster_protocol::api::{ApiError, NewTask};

/// Each outermost item is a task, with all that is indented under it. A ticked one is left out.
/// Its first line may end in `(name: api; after: db, auth; agent: codex)`.
pub fn parse_list(markdown: &str) -> Result<Vec<NewTask>, ApiError> {
    let (mut items, mut fence) = (Vec::<Item>::new(), None);
    let (mut is_open, mut follows_blank) = (false, false);
    for line in markdown.trim_start_matches('\u{feff}').lines() {
        let text = line.trim_start();
        let indent: usize =
            line[..line.len() - text.len()].chars().map(|c| if c == '\t' { 4 } else { 1 }).sum();
        let is_fenced = fence.is_some();
        if let Some(mark) = ["```", "~~~"].into_iter().find(|mark| text.starts_with(mark)) {
            fence = if fence == Some(mark) { None } else { fence.or(Some(mark)) };
        }
        let marked = after_marker(text).filter(|_| !is_fenced);
        let is_heading = !is_fenced && text.starts_with(['#', '<', '>']);
        match (items.last_mut().filter(|_| is_open), marked) {
            (Some(item), _) if text.is_empty() || indent > item.indent + 1 => {
                let kept = " ".repeat(indent.saturating_sub(item.text_column));
                item.lines.push(kept + text);
            }
            (_, Some(first)) => {
                let text_column = indent + text.len() - first.len();
                items.push(Item { indent, text_column, lines: vec![first.to_owned()] });
                is_open = true;
            }
            // A paragraph may go on without its indent.
            (Some(item), None) if !follows_blank && !is_heading && !is_rule(text) => {
                item.lines.push(text.to_owned())
            }
            _ => is_open = false,
        }
        follows_blank = text.is_empty();
    }
    match Vec::from_iter(items.into_iter().filter_map(Item::task)) {
        tasks if tasks.is_empty() => Err(ApiError::invalid_request(
            "it has no open task: write each as an item of a list, such as `- Fix the login`",
        )),
        tasks => Ok(tasks),
    }
}

struct Item {
    indent: usize,
    text_column: usize,
    lines: Vec<String>,
}

fn is_rule(text: &str) -> bool {
    text.len() >= 3 && text.chars().all(|c| "-*_= ".contains(c))
}

/// What follows `- `, `* `, `+ `, `1. ` or `1) `.
fn after_marker(text: &str) -> Option<&str> {
    let unnumbered = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[char] =
        if unnumbered.len() < text.len() { &['.', ')'] } else { &['-', '*', '+', '•'] };
    let rest = unnumbered.strip_prefix(marks).filter(|_| !is_rule(text))?;
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim_start())
}

impl Item {
    fn task(mut self) -> Option<NewTask> {
        let first = self.lines[0].trim_end();
        if first.starts_with("[x]") || first.starts_with("[X]") {
            return None;
        }
        let first = first.strip_prefix("[ ]").unwrap_or(first).trim_start();
        let noted = first.strip_suffix(')').and_then(|it| it.rsplit_once('('));
        let noted = noted.and_then(|(text, note)| Some((text.trim_end(), options(note)?)));
        let (first, task) = noted.unwrap_or((first, NewTask::default()));
        self.lines[0] = first.to_owned();
        let text = self.lines.join("\n").trim().to_owned();
        (!text.is_empty()).then_some(NewTask { text, ..task })
    }
}

/// `None` for a remark in brackets that is part of the task.
fn options(note: &str) -> Option<NewTask> {
    let mut task = NewTask::default();
    for option in note.split(';') {
        let (key, value) = option.split_once(':')?;
        let bare = |word: &str| word.trim().trim_matches('`').to_owned();
        match key.trim().to_lowercase().as_str() {
            "name" => task.name = Some(bare(value)),
            "agent" => task.agent = Some(bare(value)),
            "after" => task.after.extend(value.split(',').map(bare)),
            _ => return None,
        }
    }
    Some(task)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_reads_as_people_write_it() {
        let markdown = "\u{feff}# Today\r\n\r\nSome prose.\r\n\r\n- [x] Old\r\n  - part\r\n- [ ] Add a table (name: db)\r\n\
            * Add the API (see: docs)\r\n  - with paging\r\n\r\n  ```\r\n  - no item\r\n  ```\r\n---\r\n```\r\n- sample\r\n```\r\n\
            10) Add a page (after: db, `api`; agent: codex)\r\nthat wraps\r\n\r\nThe end.\r\n";
        let tasks = parse_list(markdown).unwrap();
        let texts = Vec::from_iter(tasks.iter().map(|it| it.text.as_str()));
        assert_eq!(
            texts,
            [
                "Add a table",
                "Add the API (see: docs)\n- with paging\n\n```\n- no item\n```",
                "Add a page\nthat wraps"
            ]
        );
        assert_eq!(tasks[0].name.as_deref(), Some("db"));
        assert_eq!(
            (&tasks[2].after[..], tasks[2].agent.as_deref()),
            (&["db".into(), "api".into()][..], Some("codex"))
        );
        assert!(parse_list("Only prose.").is_err());
    }
}
