//! Reads the question and the options of the dialog on screen, and says how to choose one.

use std::hash::{DefaultHasher, Hash, Hasher};

use muster_term::Color;
use muster_text::width;
use serde::Deserialize;

use crate::pattern::{Pattern, matches};
use crate::region::is_divider;
use crate::screen::{Screen, Snapshot, is_filled};

/// Marks the option that Enter would choose.
const POINTERS: [char; 6] = ['❯', '›', '●', '→', '▶', '>'];
pub(crate) const FRAME_SIDES: [char; 3] = ['│', '┃', '█'];
const FREE_TEXT: [&str; 4] = ["Type ", "Other (type", "Enter a custom", "Tell Claude"];
/// Lines above the options that can belong to a dialog.
const MAX_BODY_LINES: usize = 40;

/// A manifest's `[dialog]` table.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DialogShape {
    /// The line above a dialog.
    top: Option<Pattern>,
    /// Picks the question from the dialog's text, where the last one there is not the real one.
    question: Option<Pattern>,
    /// Picks what is being asked about, such as a command, from the dialog's text.
    subject: Option<Pattern>,
    /// It is a box with round corners, and other text shows beside it.
    #[serde(default)]
    is_overlay: bool,
}

impl DialogShape {
    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        [&self.top, &self.question, &self.subject].into_iter().flatten()
    }
}

/// How a dialog's options are laid out and chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Menu {
    /// One under another, with a pointer that the arrow keys move.
    #[default]
    List,
    /// Numbered; typing the number chooses.
    Digits,
    /// Side by side, the current one on a background of its own.
    Buttons,
    /// `(Y)es/(N)o` or `[y/n]`; a letter and Enter choose.
    Letters,
    /// `[y] Approve  [n] Deny` or `Allow? yes  no`; a letter alone chooses.
    Keys,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dialog {
    /// One line: the question, and what it is about.
    pub question: String,
    /// Empty when the answer is typed, or the options can't be read.
    pub options: Vec<String>,
    pub selected: Option<usize>,
    /// Tells this dialog from any that says something else. Moving the pointer keeps it.
    pub id: String,
    menu: Menu,
    keys: Vec<char>,
}

/// The next thing to send in order to choose an option.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Press this key, and look again once the pointer has moved.
    Move(&'static str),
    /// Press these keys; they answer the dialog.
    Choose(Vec<String>),
}

/// Options as found on the screen.
#[derive(Default)]
struct Options {
    first_row: usize,
    labels: Vec<String>,
    selected: Option<usize>,
    keys: Vec<char>,
}

impl Dialog {
    pub(crate) fn read(
        shape: Option<&DialogShape>,
        menu: Menu,
        lines: &Snapshot,
        screen: &dyn Screen,
    ) -> Self {
        let overlay = shape.filter(|it| it.is_overlay).and_then(|_| within_overlay(lines));
        let inner = Vec::from_iter(
            overlay.unwrap_or_else(|| lines.lines().collect()).into_iter().map(unframed),
        );
        let options = match menu {
            Menu::List | Menu::Digits => list(&inner).or_else(|| letters(&inner)),
            Menu::Buttons => buttons(&inner, lines, screen),
            Menu::Keys => hot_keys(&inner),
            Menu::Letters => letters(&inner),
        };
        let is_top = |line: &str| match shape {
            Some(DialogShape { top: top @ Some(_), .. }) => matches(top, line),
            _ => is_divider(line) || line.trim_start().starts_with('╭'),
        };
        // What only looks like a list, above the dialog's top, is the conversation.
        let options = options.filter(|(found, it)| {
            let is_sure = it.selected.is_some() && numbered(entry(inner[it.first_row]).2).is_some();
            let has_top = |end| lines.rows_up(end, is_top).next().is_some();
            let knows_top = shape.is_some_and(|it| it.top.is_some());
            *found != Menu::List
                || is_sure
                || !knows_top
                || has_top(it.first_row)
                || !has_top(lines.len())
        });
        let menu = options
            .as_ref()
            .map_or(menu, |(menu_found, _)| if menu == Menu::Digits { menu } else { *menu_found });
        let options = options.map_or_else(
            // The closing edge of a dialog looks like its top.
            || Options {
                first_row: lines
                    .rows_up(lines.len(), is_top)
                    .nth(1)
                    .and(lines.rows_up(lines.len(), is_top).next())
                    .unwrap_or(lines.len()),
                ..Options::default()
            },
            |(_, options)| options,
        );
        let end = options.first_row + usize::from(menu == Menu::Letters);
        let top = lines.rows_up(options.first_row, is_top).next().map_or(0, |row| row + 1);
        let body: Vec<_> = inner[top.max(end.saturating_sub(MAX_BODY_LINES))..end]
            .iter()
            .map(|line| line.trim())
            .collect();

        let body = body.join("\n");
        let subject = shape.and_then(|shape| shape.subject.as_ref()?.capture(&body));
        // A command may quote a question of its own.
        let words = subject
            .filter(|subject| subject.contains('?'))
            .map_or(body.clone(), |subject| body.replace(subject, ""));
        let words: Vec<_> = words.lines().collect();
        // With no frame and no options, all that is known of a dialog is that it comes last.
        let is_bare = top == 0 && options.labels.is_empty();
        let picked = shape.and_then(|shape| shape.question.as_ref()?.capture(&body));
        let mut question = match words.as_slice() {
            _ if let Some(question) = picked => one_line(question),
            [.., last] if is_bare => {
                asking_sentence(&words[words.len().saturating_sub(3)..]).unwrap_or(one_line(last))
            }
            _ => asking_sentence(&words).unwrap_or_else(|| first_paragraph(&words)),
        };
        if let Some(subject) = subject.map(one_line).filter(|subject| !question.contains(subject)) {
            question = format!("{question} {subject}").trim().to_owned();
        }
        let mut hasher = DefaultHasher::new();
        // Rules and spinners change with the width and the time; the words don't.
        body.chars()
            .filter(|c| c.is_alphanumeric() || c.is_ascii_punctuation())
            .for_each(|c| c.hash(&mut hasher));
        options.labels.len().hash(&mut hasher);
        options.labels.iter().for_each(|label| label.split(' ').next().hash(&mut hasher));
        let id = format!("{:012x}", hasher.finish() >> 16);
        Self {
            question,
            options: options.labels,
            selected: options.selected,
            id,
            menu,
            keys: options.keys,
        }
    }

    /// The option with this number, counted from 1, or this label, or the only one that starts so.
    pub fn find_option(&self, name: &str) -> Option<usize> {
        let name = name.trim().to_lowercase();
        if let Ok(number) = name.parse::<usize>() {
            return number.checked_sub(1).filter(|&index| index < self.options.len());
        }
        let labels: Vec<_> = self.options.iter().map(|label| label.to_lowercase()).collect();
        let mut starting =
            (0..labels.len()).filter(|&index| !name.is_empty() && labels[index].starts_with(&name));
        labels
            .iter()
            .position(|label| *label == name)
            .or_else(|| starting.next().filter(|_| starting.next().is_none()))
    }

    /// The option that takes an answer in the user's own words.
    pub fn free_text_option(&self) -> Option<usize> {
        self.options
            .iter()
            .rposition(|label| FREE_TEXT.iter().any(|start| label.starts_with(start)))
    }

    /// `None` when the screen doesn't show where the pointer is.
    pub fn step_towards(&self, option: usize) -> Option<Step> {
        let (back, forward) = match self.menu {
            Menu::Digits => return Some(Step::Choose(vec![(option + 1).to_string()])),
            Menu::Letters => {
                let letter = self.options.get(option)?.chars().next()?.to_lowercase().to_string();
                return Some(Step::Choose(vec![letter, "enter".into()]));
            }
            Menu::Keys => return Some(Step::Choose(vec![self.keys.get(option)?.to_string()])),
            Menu::List => ("up", "down"),
            Menu::Buttons => ("left", "right"),
        };
        Some(match option.cmp(&self.selected?) {
            std::cmp::Ordering::Less => Step::Move(back),
            std::cmp::Ordering::Greater => Step::Move(forward),
            std::cmp::Ordering::Equal => Step::Choose(vec!["enter".into()]),
        })
    }
}

/// A line without the sides of the boxes and the scrollbar around it.
fn unframed(line: &str) -> &str {
    let is_side = |c| FRAME_SIDES.contains(&c);
    let line = line
        .trim_end_matches(|c: char| is_side(c) || c.is_whitespace() || ('▁'..='▇').contains(&c));
    let indent = line.len() - line.trim_start_matches(|c: char| is_side(c) || c == ' ').len();
    line[..indent]
        .char_indices()
        .rfind(|&(_, c)| is_side(c))
        .map_or(line, |(at, c)| &line[at + c.len_utf8()..])
}

/// Each line's part between the sides of the last box. Those above and below it are empty.
fn within_overlay(lines: &Snapshot) -> Option<Vec<&str>> {
    let top =
        lines.rows_up(lines.len(), |line| line.contains("╭──") && line.contains("──╮")).next()?;
    let (left, right) = lines.line(top).split_once('╭')?;
    let columns = width(left)..width(left) + width(right.split('╮').next()?) + 2;
    let offset = |line: &str, column| {
        line.char_indices()
            .map(|it| it.0)
            .find(|at| width(&line[..*at]) >= column)
            .unwrap_or(line.len())
    };
    let parts =
        lines.lines().map(|line| &line[offset(line, columns.start)..offset(line, columns.end)]);
    Some(
        parts
            .enumerate()
            .map(|(row, part)| if row > top && part.starts_with('│') { part } else { "" })
            .collect(),
    )
}

pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The number and the label of `3. Label` or `[3] Label`.
pub(crate) fn numbered(text: &str) -> Option<(usize, &str)> {
    let (number, label) =
        text.strip_prefix('[').map_or(text.split_once(". "), |it| it.split_once("] "))?;
    Some((number.parse().ok()?, label.trim_start()))
}

/// Whether the line has the pointer, the column where its text starts, and that text.
fn entry(line: &str) -> (bool, usize, &str) {
    let pointed = line.trim_start().strip_prefix(POINTERS).filter(|text| text.starts_with(' '));
    let text = pointed.unwrap_or(line).trim_start();
    (pointed.is_some(), line[..line.len() - text.len()].chars().count(), text)
}

/// Without the description that may stand in a column beside it.
fn label(text: &str) -> String {
    text.split("  ").next().unwrap_or(text).trim_start_matches(['○', '◉', ' ']).to_owned()
}

/// The label of a numbered option, with the lines that it wraps onto. A description below it
/// starts with a capital.
fn unwrapped_label(text: &str, entries: &[(bool, usize, &str)]) -> String {
    let (_, column, with_number) = entries[0];
    let columns = column..=column + with_number.len() - text.len();
    let continues = |&&(_, at, text): &&(bool, usize, &str)| {
        columns.contains(&at)
            && numbered(text).is_none()
            && text.starts_with(|c: char| !c.is_uppercase())
    };
    let rest = entries[1..].iter().take_while(continues).map(|&(.., text)| label(text));
    [label(text)].into_iter().chain(rest).collect::<Vec<_>>().join(" ")
}

fn list(lines: &[&str]) -> Option<(Menu, Options)> {
    let entries: Vec<_> = lines.iter().map(|line| entry(line)).collect();
    let pointer = entries.iter().rposition(|&(pointed, ..)| pointed);
    let number = |row: usize| numbered(entries[row].2);
    let one = (0..entries.len()).rfind(|&row| number(row).is_some_and(|(number, _)| number == 1));
    let mut options = Options::default();
    match (one, pointer) {
        (Some(one), _) if pointer.is_none_or(|row| row < one || number(row).is_some()) => {
            options.first_row = one;
            for (row, &(pointed, ..)) in entries.iter().enumerate().skip(one) {
                if let Some((_, text)) =
                    number(row).filter(|&(number, _)| number == options.labels.len() + 1)
                {
                    options.selected = options.selected.or(pointed.then_some(options.labels.len()));
                    options.labels.push(unwrapped_label(text, &entries[row..]));
                }
            }
        }
        (_, Some(pointer)) => {
            let column = entries[pointer].1;
            let describes = |row: usize| {
                let (_, at, text) = entries[row];
                is_filled(text)
                    && (at > column || at == column && text.ends_with('.') && !text.ends_with(".."))
            };
            let is_option = |row: &usize| {
                *row == pointer
                    || entries[*row].1 == column && is_filled(entries[*row].2) && !describes(*row)
            };
            // A blank line may follow a description.
            let belongs = |row: &usize| {
                is_option(row)
                    || describes(*row)
                    || !is_filled(entries[*row].2) && *row > 0 && describes(row - 1)
            };
            let top = (0..=pointer).rev().take_while(belongs).last()?;
            let rows = Vec::from_iter((top..entries.len()).take_while(belongs).filter(is_option));
            options.first_row = *rows.first()?;
            options.labels = rows.iter().map(|row| label(entries[*row].2)).collect();
            options.selected = rows.iter().position(|row| *row == pointer);
        }
        _ => return None,
    }
    // A list that is followed by a question of its own is the agent's prose.
    let asks_below = letters(lines)
        .is_some_and(|(_, letters)| letters.first_row > options.first_row + options.labels.len());
    (options.labels.len() > 1 && !asks_below).then_some((Menu::List, options))
}

fn buttons(inner: &[&str], lines: &Snapshot, screen: &dyn Screen) -> Option<(Menu, Options)> {
    if let Some(found) = inner.iter().enumerate().rev().find_map(numbered_buttons) {
        return Some((Menu::Digits, found));
    }
    let labels_in = |row: usize| {
        let cells = inner[row].split("  ").map(str::trim).filter(|cell| !cell.is_empty());
        Vec::from_iter(cells.take_while(|cell| cell.starts_with(char::is_uppercase)))
    };
    let row = (0..inner.len()).rfind(|&row| labels_in(row).len() > 1)?;
    let labels = labels_in(row);
    let start_of = |label: &&str| label.as_ptr().addr() - lines.line(row).as_ptr().addr();
    let background = |offset| Some(screen.look(row, offset)?.background);
    let gap = background(start_of(&labels[1]).saturating_sub(3));
    let grounds = Vec::from_iter(labels.iter().map(|label| background(start_of(label))));
    // Where the others have a ground too, theirs is grey.
    let is_vivid = |ground: Option<Color>| match ground {
        Some(Color::Rgb(r, g, b)) => r.max(g).max(b) - r.min(g).min(b) > 60,
        Some(Color::Indexed(index @ 16..232)) => (index - 16) % 43 != 0,
        _ => false,
    };
    let only = |is_lit: &dyn Fn(Option<Color>) -> bool| {
        let mut lit = (0..grounds.len()).filter(|&button| is_lit(grounds[button]));
        lit.next().filter(|_| lit.next().is_none())
    };
    let selected = only(&is_vivid).or_else(|| only(&|ground| ground != gap));
    let labels = labels.into_iter().map(str::to_owned).collect();
    Some((Menu::Buttons, Options { first_row: row, labels, selected, keys: Vec::new() }))
}

/// `1. Trust    2. Leave`
fn numbered_buttons((first_row, line): (usize, &&str)) -> Option<Options> {
    let cells = line.split("  ").map(str::trim).filter(|cell| !cell.is_empty());
    let label =
        |(number, cell): (u8, &str)| Some(cell.strip_prefix(&format!("{number}. "))?.to_owned());
    let labels: Vec<_> = (1..=9).zip(cells).map(label).collect::<Option<_>>()?;
    (labels.len() > 1).then_some(Options { first_row, labels, selected: None, keys: Vec::new() })
}

fn hot_keys(lines: &[&str]) -> Option<(Menu, Options)> {
    let bracketed = |part: &str| {
        let (key, text) = part.split_once("] ")?;
        Some((key.parse::<char>().ok()?, label(text).trim().to_owned()))
    };
    let by_initial = |text: &str| Some((text.chars().next()?, text.to_owned()));
    lines.iter().enumerate().rev().find_map(|(first_row, line)| {
        let (keys, labels): (Vec<char>, Vec<_>) = match line.find("? yes  no") {
            Some(at) => {
                line[at + 2..].split("   ").next()?.split("  ").filter_map(by_initial).unzip()
            }
            None => line.split('[').filter_map(bracketed).unzip(),
        };
        (keys.len() > 1)
            .then_some((Menu::Keys, Options { first_row, labels, selected: None, keys }))
    })
}

fn letters(lines: &[&str]) -> Option<(Menu, Options)> {
    // The terminal may have cut the line anywhere.
    (lines.len().saturating_sub(3)..lines.len()).rev().find_map(|row| {
        let tail = lines[row..].concat();
        let labels = if let Some(at) = tail.rfind("(Y)es/") {
            let choices = tail[at..].split('[').next()?;
            choices
                .split('/')
                .map(|choice| choice.replace(['(', ')'], "").trim().to_owned())
                .collect()
        } else if row + 1 == lines.len() && tail.to_lowercase().contains("y/n") {
            vec!["Yes".to_owned(), "No".to_owned()]
        } else {
            return None;
        };
        Some((Menu::Letters, Options { first_row: row, labels, ..Options::default() }))
    })
}

fn is_prose(line: &&str) -> bool {
    line.contains(char::is_alphanumeric)
}

fn first_paragraph(body: &[&str]) -> String {
    let lines = body.iter().copied().skip_while(|line| !is_prose(line)).take_while(is_prose);
    let paragraph = one_line(&lines.take(3).collect::<Vec<_>>().join(" "));
    paragraph.trim_start_matches(|c: char| !c.is_alphanumeric()).to_owned()
}

/// The last sentence that asks something.
fn asking_sentence(body: &[&str]) -> Option<String> {
    // A command may hold a question mark too, but seldom right after a word and before a space.
    let asks = |line: &str| {
        line.match_indices(['?', '？'])
            .map(|(at, mark)| at + mark.len())
            .find(|&end| end > 1 && line[end..].chars().next().is_none_or(char::is_whitespace))
    };
    let (row, end) =
        body.iter().enumerate().rev().find_map(|(row, line)| Some((row, asks(line)?)))?;
    // A line that starts in lower case continues the one above.
    let continues = |row: usize| {
        row > 0 && is_prose(&body[row - 1]) && !body[row].starts_with(char::is_uppercase)
    };
    let start = (row.saturating_sub(3)..=row).rev().find(|&row| !continues(row)).unwrap_or(row);
    Some(one_line(&format!("{} {}", body[start..row].join(" "), &body[row][..end])))
}
