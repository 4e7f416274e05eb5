//! A list that one picks from by typing.

use muster_config::{THEMES, Theme};
use muster_session::Status;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::{Choice, Context, Dialog, Source};
use crate::state::{Command, State};
use crate::view::canvas::{Canvas, Hint, cut_top, first_row, large, padded};
use crate::view::text::{columns, cut};
use crate::widget::{Field, Key, fuzzy, stepped};

const PICKER_SIZE: (u16, u16) = (76, 30);
const MIN_PICKER_ROWS: usize = 10;

pub struct Picker {
    source: Source,
    query: Field,
    selected: usize,
}

impl Picker {
    pub fn new(source: Source, state: &State) -> Self {
        let current = |theme: &Theme| theme == state.config().theme.name;
        let selected = THEMES.iter().position(current).filter(|_| matches!(source, Source::Themes));
        Self { source, query: Field::default(), selected: selected.unwrap_or(0) }
    }

    /// The choices that match what is typed, best first.
    fn choices(&self, state: &State) -> Vec<Choice> {
        let all = self.source.choices(state);
        let text = |choice: &Choice| format!("{} {} {}", choice.label, choice.detail, choice.group);
        let texts: Vec<_> = all.iter().map(text).collect();
        fuzzy(self.query.text(), &texts).into_iter().map(|index| all[index].clone()).collect()
    }
}

impl Dialog for Picker {
    fn draw(&self, canvas: &mut Canvas) {
        let look = canvas.look;
        let choices = self.choices(canvas.state);
        let selected = self.selected.min(choices.len().saturating_sub(1));
        let verb = match self.source {
            Source::Help | Source::Palette => "run",
            Source::Settings => "change",
            Source::Navigator(_) => "go",
            _ => "choose",
        };
        let mut hints = vec![
            Hint::press(Key::ENTER, verb),
            Hint::press(Key::ESCAPE, "close"),
            Hint::new("↑↓", "move"),
        ];
        if matches!(self.source, Source::Navigator(_)) {
            hints.insert(2, Hint::press(Key::TAB, "filter"));
        }
        // As high as all its choices need, so that it keeps still while one types.
        let all = self.source.choices(canvas.state).len().max(MIN_PICKER_ROWS);
        let place =
            large(canvas.state, (PICKER_SIZE.0, (all + 5).min(PICKER_SIZE.1.into()) as u16));
        let mut inside = canvas.dialog(place, self.source.title(), hints);
        let mut query = padded(cut_top(&mut inside, 1));
        let position = format!(" {}/{}", (selected + 1).min(choices.len()), choices.len());
        canvas.text_right(&mut query, Span::styled(position, look.faint));
        canvas.field(query, "› ", &self.query, "type to search");
        if let Source::Navigator(filter) = self.source {
            filters(canvas, padded(cut_top(&mut inside, 1)), filter);
        }
        canvas.rule(cut_top(&mut inside, 1));
        if choices.is_empty() {
            canvas.text(padded(inside), Span::styled("Nothing matches.", look.faint));
        }
        let rows = rows(self, &choices);
        let at =
            rows.iter().position(|row| matches!(row, Row::Choice(index, _) if *index == selected));
        let first = first_row(at.unwrap_or(0), rows.len(), inside.height.into());
        for (row, place) in rows[first..].iter().zip(inside.rows()) {
            match *row {
                Row::Blank => {}
                Row::Heading(title) => {
                    _ = canvas.text(padded(place), Span::styled(title, look.branch.bold()))
                }
                Row::Choice(index, choice) => {
                    canvas.list_row(place, index, index == selected);
                    draw_choice(canvas, padded(place), choice);
                }
            }
        }
    }

    fn key(&mut self, key: Key, cx: &mut Context) {
        let choices = self.choices(cx.state);
        self.selected = stepped(self.selected, key.step().unwrap_or(0), choices.len());
        match (key, &mut self.source) {
            _ if key.cancels() => cx.close(),
            _ if key.step().is_some() => {}
            (Key::ENTER, source) => {
                let chosen = choices.into_iter().nth(self.selected);
                let Some(command) = chosen.and_then(|choice| choice.command) else { return };
                if !matches!((source, &command), (Source::Settings, Command::Set(..))) {
                    cx.close();
                }
                cx.run(command);
            }
            (Key::TAB | Key::BackTab, Source::Navigator(filter)) => {
                let filters = Source::FILTERS;
                let step = if key == Key::TAB { 1 } else { filters.len() - 1 };
                let position = filters.iter().position(|other| other == filter).unwrap_or(0);
                (*filter, self.selected) = (filters[(position + step) % filters.len()], 0);
            }
            _ => {
                self.query.key(key);
                self.selected = 0;
            }
        }
    }

    fn paste(&mut self, text: &str) {
        self.query.insert(text);
    }

    fn click_row(&mut self, row: usize, cx: &mut Context) {
        self.selected = row;
        self.key(Key::ENTER, cx);
    }

    fn previewed_theme(&self, state: &State) -> Option<&'static Theme> {
        matches!(self.source, Source::Themes)
            .then(|| Theme::named(&self.choices(state).get(self.selected)?.label))?
    }
}

enum Row<'a> {
    Blank,
    Heading(&'static str),
    Choice(usize, &'a Choice),
}

fn rows<'a>(picker: &Picker, choices: &'a [Choice]) -> Vec<Row<'a>> {
    let (mut rows, mut group) = (Vec::new(), "");
    for (index, choice) in choices.iter().enumerate() {
        if picker.query.text().is_empty()
            && std::mem::replace(&mut group, choice.group) != choice.group
        {
            rows.extend((index > 0).then_some(Row::Blank));
            rows.push(Row::Heading(group));
        }
        rows.push(Row::Choice(index, choice));
    }
    rows
}

fn filters(canvas: &mut Canvas, mut row: Rect, current: Option<Status>) {
    for filter in Source::FILTERS {
        let style = if filter == current {
            canvas.look.chip(canvas.look.accent)
        } else {
            canvas.look.faint
        };
        let label = format!(" {} ", filter.map_or("all", Status::word));
        let place = canvas.text_left(&mut row, Span::styled(label, style));
        canvas.on_click(place, move |picker: &mut Picker, _| {
            (picker.source, picker.selected) = (Source::Navigator(filter), 0)
        });
    }
}

fn draw_choice(canvas: &mut Canvas, mut row: Rect, choice: &Choice) {
    let look = canvas.look;
    if let Some(standing) = choice.standing {
        canvas.text_left(&mut row, vec![look.icon(standing), " ".into()]);
    }
    let room = row.width.saturating_sub(columns(&choice.label) + 1).max(row.width / 2);
    let style = choice.standing.map_or(look.accent, |standing| look.standing(standing));
    canvas.text_right(&mut row, Span::styled(format!(" {}", cut(&choice.detail, room)), style));
    canvas.text(row, Span::styled(choice.label.clone(), look.text));
}
