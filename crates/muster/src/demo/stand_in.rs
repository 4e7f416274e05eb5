//! A script that looks like an agent. muster knows it only by its screen and `stand-in.toml`.

use std::collections::VecDeque;
use std::fs;
use std::time::{Duration, Instant};

use anyhow::Context as _;

use super::page::{Page, Row, Style, blank, paragraph};
use super::shop::{OUT_OF_LINES, ROLES, Step};

const LABEL: &str = "Stand-in agent: a script, with no model";
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const SPIN: Duration = Duration::from_millis(120);
const OPTIONS: [&str; 2] = ["1. Yes", "2. No"];
const MAX_MESSAGE_ROWS: usize = 8;

/// What stands below the transcript.
#[derive(Clone, Copy)]
enum Foot {
    Idle,
    Working(char),
    Asking(&'static str, usize),
}

struct StandIn {
    page: Page,
    /// Each entry's style, the mark in front of it, and its text.
    transcript: Vec<(Style, &'static str, String)>,
    unread: VecDeque<u8>,
    draft: Vec<u8>,
}

pub fn run(name: &str) -> anyhow::Result<()> {
    let role = ROLES.iter().find(|role| role.name == name).map(|role| role.turns);
    let turns = role.with_context(|| format!("the demo has no role {name:?}"))?;
    let page = Page::open()?;
    let mut agent = StandIn { page, transcript: vec![], unread: VecDeque::new(), draft: vec![] };
    for turn in turns.iter().copied().chain(std::iter::repeat(OUT_OF_LINES)) {
        let prompt = agent.read_prompt()?;
        agent.say(Style::CYAN, "» ", &prompt.replace("\n\n", "\n"));
        agent.play(turn)?;
    }
    Ok(())
}

impl StandIn {
    fn play(&mut self, turn: &[Step]) -> anyhow::Result<()> {
        for step in turn {
            match *step {
                Step::Think(ms) => self.think(Duration::from_millis(ms))?,
                Step::Use(tool) => self.say(Style::DIM, "▸ ", tool),
                Step::Say(text) => self.say(Style::BOLD, "● ", text),
                Step::Edit { file, old, new } => {
                    fs::write(file, fs::read_to_string(file)?.replace(old, new))?;
                    self.say(Style::DIM, "▸ ", &format!("Edit {file}"));
                    self.transcript.push((Style::RED, "  - ", old.to_owned()));
                    self.transcript.push((Style::GREEN, "  + ", new.to_owned()));
                }
                Step::Ask(question) if self.ask(question)? => {}
                Step::Ask(_) => {
                    return self.play(&[Step::Think(500), Step::Say("I left it alone.")]);
                }
            }
        }
        Ok(())
    }

    fn say(&mut self, style: Style, mark: &'static str, text: &str) {
        self.transcript.push((style, mark, text.to_owned()));
    }

    fn think(&mut self, time: Duration) -> anyhow::Result<()> {
        let end = Instant::now() + time;
        for glyph in SPINNER.into_iter().cycle().take_while(|_| Instant::now() < end) {
            self.draw(Foot::Working(glyph))?;
            std::thread::sleep(SPIN);
        }
        Ok(())
    }

    fn ask(&mut self, question: &'static str) -> anyhow::Result<bool> {
        let mut chosen = 0;
        loop {
            // The arrow keys end in A and B.
            match self.next_byte(Foot::Asking(question, chosen))? {
                b'A' => chosen = 0,
                b'B' => chosen = 1,
                b'1' | b'y' => return Ok(true),
                b'2' | b'n' => return Ok(false),
                b'\n' => return Ok(chosen == 0),
                _ => {}
            }
        }
    }

    fn read_prompt(&mut self) -> anyhow::Result<String> {
        let mut pasting = false;
        loop {
            match self.next_byte(Foot::Idle)? {
                b'\x1b' => pasting = self.read_sequence()? == b"[200~",
                b'\n' if !pasting && !self.draft.is_empty() => {
                    return Ok(String::from_utf8_lossy(&std::mem::take(&mut self.draft)).into());
                }
                b'\n' if !pasting => {}
                b'\x7f' => drop(self.draft.pop()),
                byte => self.draft.push(byte),
            }
        }
    }

    /// What follows an escape, if that is a control sequence and not the key.
    fn read_sequence(&mut self) -> anyhow::Result<Vec<u8>> {
        let mut sequence = Vec::from_iter(self.unread.pop_front_if(|byte| *byte == b'['));
        while sequence == b"[" || sequence.last().is_some_and(|byte| *byte < b'@') {
            sequence.push(self.next_byte(Foot::Idle)?);
        }
        Ok(sequence)
    }

    fn next_byte(&mut self, foot: Foot) -> anyhow::Result<u8> {
        loop {
            if let Some(byte) = self.unread.pop_front() {
                return Ok(byte);
            }
            self.draw(foot)?;
            self.unread.extend(self.page.keys(None)?);
        }
    }

    fn draw(&self, foot: Foot) -> anyhow::Result<()> {
        let (cols, height) = self.page.size();
        let foot = self.foot(foot, cols);
        let mut body = Vec::new();
        for (style, mark, text) in &self.transcript {
            body.extend((!mark.starts_with(' ')).then(blank));
            body.extend(paragraph(*style, mark, text, cols, MAX_MESSAGE_ROWS));
        }
        body.push(blank());
        let room = height.saturating_sub(foot.len() + 1);
        if body.len() > room {
            body.retain(|(_, text)| !text.is_empty());
            body.drain(..body.len().saturating_sub(room));
        }
        self.page.draw(&[vec![(Style::DIM, LABEL.to_owned())], body, foot].concat())
    }

    fn foot(&self, foot: Foot, cols: u16) -> Vec<Row> {
        let rule = |style| (style, "─".repeat(cols.into()));
        let mut draft = String::from_utf8_lossy(&self.draft);
        // The box has one row, and muster presses Enter only on a text's end or a placeholder.
        if draft.contains('\n') || draft.chars().count() + 2 >= usize::from(cols) {
            draft = format!("[Pasted {} characters]", draft.chars().count()).into();
        }
        let input = [rule(Style::DIM), (Style::PLAIN, format!("> {draft}")), rule(Style::DIM)];
        match foot {
            Foot::Idle => input.into(),
            Foot::Working(glyph) => {
                [(Style::YELLOW, format!("{glyph} Working…"))].into_iter().chain(input).collect()
            }
            Foot::Asking(question, chosen) => {
                let options =
                    OPTIONS.iter().enumerate().map(|(index, label)| match index == chosen {
                        true => (Style::CYAN, format!("❯ {label}")),
                        false => (Style::PLAIN, format!("  {label}")),
                    });
                let head = [rule(Style::YELLOW), (Style::BOLD, question.to_owned())];
                head.into_iter().chain(options).collect()
            }
        }
    }
}
