//! The words that describe an agent or a workspace, and how a row of them is made to fit.

use muster_config::{Rows, StyledToken, Token};
use muster_session::{AttentionReason, Route, Verdict, Workspace};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::canvas::Canvas;
use super::look::color;
use super::text::{columns, cut, line_columns};
use crate::state::{PaneKey, ServerId, Standing};

const SEPARATOR: &str = " · ";
/// A name is not shortened below this to make room for its neighbours.
const SHORTEST_NAME: u16 = 4;

/// What a row of tokens is about.
#[derive(Clone, Copy)]
pub enum Topic<'a> {
    Agent(PaneKey),
    Workspace(ServerId, &'a Workspace),
}

/// A token that has something to say.
pub struct Word {
    token: Token,
    span: Span<'static>,
}

impl Word {
    pub fn restyle(&mut self, style: Style) {
        self.span.style = style;
    }

    pub fn keep_initial(&mut self) {
        self.span.content = self.span.content.chars().take(1).collect();
    }

    /// States and numbers are never shortened; names are.
    pub fn is_name(&self) -> bool {
        use Token::{Age, GitStatus, Progress, StateIcon, StateText, Verdict};
        !matches!(self.token, StateIcon | StateText | Age | Progress | Verdict | GitStatus)
    }
}

pub fn starts_with_icon(words: &[Word]) -> bool {
    words.first().is_some_and(|word| word.token == Token::StateIcon)
}

/// A far workspace's name starts with its machine's, which the row may show already.
fn naming_machine_once(mut words: Vec<Word>) -> Vec<Word> {
    let machine = words.iter().find(|word| word.token == Token::Machine);
    if let Some(start) = machine.map(|word| format!("{}: ", word.span.content))
        && let Some(workspace) = words.iter_mut().find(|word| word.token == Token::Workspace)
        && let Some(label) = workspace.span.content.strip_prefix(&start)
    {
        workspace.span.content = label.to_owned().into();
    }
    words
}

fn joined(words: &[Word], separator: &'static str, style: Style) -> Line<'static> {
    let mut line = Line::default();
    for (index, word) in words.iter().enumerate() {
        if index > 0 {
            let follows_icon = words[index - 1].token == Token::StateIcon;
            line.push_span(Span::styled(if follows_icon { " " } else { separator }, style));
        }
        line.push_span(word.span.clone());
    }
    line
}

impl Canvas<'_> {
    /// The configured rows, less the tokens and rows that are empty.
    pub fn token_rows(&mut self, rows: &Rows, topic: Topic) -> Vec<Vec<Word>> {
        let rows = rows.0.iter().map(|row| {
            let words = row.iter().filter_map(|token| self.styled_word(token, topic));
            naming_machine_once(words.collect())
        });
        rows.filter(|row: &Vec<Word>| !row.is_empty()).collect()
    }

    pub fn words(&mut self, tokens: &[Token], topic: Topic) -> Vec<Word> {
        tokens.iter().filter_map(|token| self.word(token, topic)).collect()
    }

    /// Their text alone, if they have any.
    pub fn plain_words(&mut self, tokens: &[Token], topic: Topic) -> Option<String> {
        let words = Vec::from_iter(self.words(tokens, topic).into_iter().map(|it| it.span.content));
        Some(words.join(" ")).filter(|it| !it.is_empty())
    }

    /// Joins words into `room` columns: first the separators shrink, then the longest names.
    pub fn fitted(&self, mut words: Vec<Word>, room: u16) -> Line<'static> {
        let roomy = joined(&words, SEPARATOR, self.look.faint);
        if line_columns(&roomy) <= room {
            return roomy;
        }
        let length = |word: &Word| columns(&word.span.content);
        let mut excess = line_columns(&joined(&words, " ", self.look.faint)).saturating_sub(room);
        while excess > 0
            && let Some(word) =
                words.iter_mut().filter(|word| word.is_name()).max_by_key(|w| length(w))
            && length(word) > SHORTEST_NAME
        {
            let before = length(word);
            let shorter = (before - 1).min(room.max(SHORTEST_NAME));
            word.span.content = cut(&word.span.content, shorter).into();
            excess = excess.saturating_sub(before - length(word));
        }
        joined(&words, " ", self.look.faint)
    }

    /// A closing age or count stands at the right, where those of all entries line up.
    pub fn token_row(&mut self, mut row: Rect, mut words: Vec<Word>) {
        let has_others = words.len() > 1;
        let is_figure =
            |word: &mut Word| matches!(word.token, Token::Age | Token::Progress | Token::GitStatus);
        if let Some(figure) = words.pop_if(|word| has_others && is_figure(word)) {
            self.text_right(&mut row, vec![" ".into(), figure.span]);
        }
        self.text(row, self.fitted(words, row.width));
    }

    fn styled_word(&mut self, styled: &StyledToken, topic: Topic) -> Option<Word> {
        let mut word = self.word(&styled.token, topic)?;
        let styled = Some(styled.style_for(&word.span.content)).filter(|style| !style.hide)?;
        let style = &mut word.span.style;
        style.fg = styled.fg.filter(|_| !self.look.monochrome).map(color).or(style.fg);
        *style = styled.bold.map_or(*style, |on| if on { style.bold() } else { style.not_bold() });
        *style = styled.dim.map_or(*style, |on| if on { style.dim() } else { style.not_dim() });
        Some(word)
    }

    fn word(&mut self, token: &Token, topic: Topic) -> Option<Word> {
        let span = match topic {
            Topic::Agent(key) => self.agent_word(token, key),
            Topic::Workspace(server, workspace) => self.workspace_word(token, server, workspace),
        };
        span.filter(|span| !span.content.is_empty()).map(|span| Word { token: token.clone(), span })
    }

    fn agent_word(&mut self, token: &Token, key: PaneKey) -> Option<Span<'static>> {
        let (look, server) = (self.look, self.state.server(key.server));
        let (facts, standing) = (server.panes.get(&key.pane)?, server.standing(key.pane));
        let work = facts.work.as_ref();
        let (text, style) = match token {
            Token::StateIcon => return Some(look.icon(standing)),
            Token::StateText if facts.is_asleep() => ("asleep".to_owned(), look.faint),
            Token::StateText if standing == Standing::Idle && facts.awaits_review() => {
                ("to review".to_owned(), look.fresh)
            }
            Token::StateText => {
                let word = standing.word(facts.status());
                let reported = facts.state_labels.get(word).map_or(word, String::as_str);
                (reported.to_owned(), look.standing(standing))
            }
            Token::Workspace => {
                (server.workspace_label(server.workspace_of(key.pane)?), look.text.bold())
            }
            Token::Tab => (server.tab_label(key.pane)?, look.soft),
            Token::Pane => (server.given_label(key.pane)?.to_owned(), look.soft),
            Token::Agent => (server.agent_label(key.pane)?.to_owned(), look.soft),
            Token::TerminalTitle | Token::TerminalTitleStripped => {
                (facts.terminal_title.clone()?, look.soft)
            }
            Token::Age if standing <= Standing::Idle => {
                (self.age_at_rest(server.since(key.pane)?)?, look.faint)
            }
            Token::Age => (self.age(server.since(key.pane)?), look.faint),
            Token::Attention => {
                let attention =
                    facts.attention.as_ref().filter(|a| a.reason != AttentionReason::Finished)?;
                // The command that follows "Do you want to proceed?" says more than those words.
                let subject = attention
                    .text
                    .split_once("? ")
                    .filter(|_| attention.reason == AttentionReason::Permission);
                (
                    subject.map_or(attention.text.as_str(), |parts| parts.1).to_owned(),
                    look.soft.italic(),
                )
            }
            Token::Route => {
                (work.filter(|work| work.route != Route::Noop)?.route.to_string(), look.faint)
            }
            Token::Progress => {
                let work = work.filter(|work| work.tasks_total > 0)?;
                (format!("{}/{}", work.tasks_done, work.tasks_total), look.soft)
            }
            Token::Verdict if let Some(landing) = &facts.landing => {
                (landing.label().to_owned(), look.landing(landing))
            }
            Token::Verdict => {
                let ruling = Some(&work?.ruling).filter(|it| it.verdict != Verdict::Unchecked)?;
                (ruling.label().to_owned(), look.verdict(ruling.verdict))
            }
            Token::Metadata(name) => (facts.tokens.get(name)?.clone(), look.soft),
            Token::Machine | Token::Branch | Token::GitStatus => {
                return self.workspace_word(token, key.server, server.workspace_of(key.pane)?);
            }
        };
        Some(Span::styled(text, style))
    }

    fn workspace_word(
        &self,
        token: &Token,
        id: ServerId,
        workspace: &Workspace,
    ) -> Option<Span<'static>> {
        let (look, server) = (self.look, self.state.server(id));
        let facts = server.workspace_facts.get(&workspace.id);
        let (text, style) = match token {
            Token::StateIcon => return Some(look.icon(server.rolled_up(workspace.panes()))),
            Token::StateText => {
                let pane = workspace.panes().max_by_key(|pane| server.standing(*pane))?;
                let facts = server.panes.get(&pane)?;
                (
                    Standing::of(facts).word(facts.status()).to_owned(),
                    look.standing(Standing::of(facts)),
                )
            }
            Token::Machine => (server.name.clone()?, look.soft),
            Token::Workspace if server.parent_of(workspace).is_some() => {
                (workspace.label.clone(), look.text)
            }
            Token::Workspace => (server.workspace_label(workspace), look.text.bold()),
            // A worktree is often named after its branch.
            Token::Branch => (
                facts?.branch.clone().filter(|branch| {
                    *branch != workspace.label || server.parent_of(workspace).is_none()
                })?,
                look.branch,
            ),
            Token::GitStatus => {
                let (ahead, behind) = facts?.ahead_behind?;
                let counts = [('↑', ahead), ('↓', behind)].into_iter().filter(|count| count.1 > 0);
                (
                    counts
                        .map(|(arrow, count)| format!("{arrow}{count}"))
                        .collect::<Vec<_>>()
                        .join(" "),
                    look.faint,
                )
            }
            Token::Metadata(name) => (facts?.tokens.get(name)?.clone(), look.soft),
            _ => return None,
        };
        Some(Span::styled(text, style))
    }
}
