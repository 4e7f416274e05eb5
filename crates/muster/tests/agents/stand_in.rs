//! A stand-in for Claude Code, with its input box, its dialog and its weakness: Enter approves.
//!
//! The process in the pane is a script named `claude` that only joins its terminal to two FIFOs.
//! A thread of the test plays the agent, so the test decides when a turn ends or a dialog comes.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex, MutexGuard};

use muster_os::process::{self, Signal};
use muster_testkit::{Ran, Sandbox, wait_until};
use serde_json::{Value, json};

use super::{code, wait_for_field, wait_for_status};

pub const NAME: &str = "worker";
const SCRIPT: &str = r#"
stty -icanon -echo -icrnl
echo $$ > ~/pid; echo "$@" > ~/arguments
exec 3<&0
cat ~/screen &
(printf '\001'; exec cat) <&3 > ~/keys &
while read -r line; do eval "$line"; done < ~/orders"#;
const RULE: &str = "────────────────────────────────────────";
const OPTIONS: [&str; 3] = ["Yes", "Yes, and don't ask again", "No"];
/// Among the keys: the script has started, and the test is over.
const STARTED: char = '\x01';
const OVER: char = '\0';

#[derive(Clone, Default, PartialEq)]
pub enum Mode {
    #[default]
    Idle,
    Working,
    Asking(&'static str),
    /// The whole screen.
    Showing(&'static str),
}

#[derive(Default)]
pub struct Play {
    pub mode: Mode,
    pub transcript: String,
    pub draft: String,
    pub prompts: Vec<String>,
    pub answers: Vec<&'static str>,
    /// Everything that it has read.
    pub keys: String,
    pub enters_to_miss: usize,
    /// What a paste makes it do, before any Enter can follow.
    pub on_paste: Option<Mode>,
    /// What it shows after taking a prompt, instead of going to work.
    pub on_enter: Option<Mode>,
    selected: usize,
    /// How much of `keys` it has acted on.
    taken: usize,
}

impl Play {
    fn screen(&self) -> String {
        let Self { transcript, draft, .. } = self;
        let input_box = |hint| {
            let lines = draft.lines().count();
            let draft = if lines > 3 { format!("[Pasted {lines} lines]") } else { draft.clone() };
            format!("{transcript}\n{RULE}\n❯ {draft}\x1b7\n{RULE}\n  {hint}\x1b8")
        };
        let text = match self.mode {
            Mode::Idle => input_box("? for shortcuts"),
            Mode::Working => input_box("esc to interrupt"),
            Mode::Asking(command) => {
                let option = |(at, label)| {
                    format!(
                        " {} {}. {label}\n",
                        if at == self.selected { '❯' } else { ' ' },
                        at + 1
                    )
                };
                let options: String = OPTIONS.iter().enumerate().map(option).collect();
                format!(
                    "{transcript}\n{RULE}\n Bash command\n╌╌╌\n {command}\n╌╌╌\n \
                     Do you want to proceed?\n{options}\n Esc to cancel"
                )
            }
            Mode::Showing(text) => text.to_owned(),
        };
        format!("\x1b[?2026h\x1b[?2004h\x1b[H\x1b[J{text}\x1b[?2026l")
    }

    /// Acts on the next whole key or paste, and returns its length.
    fn take_key(&mut self) -> Option<usize> {
        let rest = self.keys[self.taken..].to_owned();
        if let Some(paste) = rest.strip_prefix("\x1b[200~") {
            let (text, after) = paste.split_once("\x1b[201~")?;
            self.draft += &text.replace('\r', "\n");
            self.mode = self.on_paste.take().unwrap_or(self.mode.clone());
            return Some(rest.len() - after.len());
        }
        match (rest.chars().next()?, &self.mode) {
            ('\x1b', _) => {
                match rest.get(..3)? {
                    "\x1b[A" => self.selected -= 1,
                    "\x1b[B" => self.selected += 1,
                    _ => return None,
                }
                return Some(3);
            }
            ('\r', Mode::Asking(_)) => {
                self.answers.push(OPTIONS[std::mem::take(&mut self.selected)]);
                self.mode = Mode::Working;
            }
            ('\r', _) if self.enters_to_miss > 0 => self.enters_to_miss -= 1,
            ('\r', _) => {
                let prompt = std::mem::take(&mut self.draft);
                self.transcript = format!("❯ {}\n", prompt.lines().next().unwrap_or_default());
                self.prompts.push(prompt);
                self.mode = self.on_enter.take().unwrap_or(Mode::Working);
            }
            (STARTED, _) => {}
            (key, _) => self.draft.push(key),
        }
        rest.chars().next().map(char::len_utf8)
    }
}

pub struct StandIn {
    pub sandbox: Sandbox,
    pub pane: String,
    play: Arc<Mutex<Play>>,
    screen: File,
    keys: File,
    orders: File,
}

impl StandIn {
    /// Ready for a prompt, under the name [`NAME`].
    pub fn ready() -> Self {
        let agent = Self::installed(Mode::Idle);
        agent.start().ok();
        agent
    }

    /// In the middle of a turn, under the name [`NAME`].
    pub fn working() -> Self {
        let agent = Self::installed(Mode::Working);
        agent.start().ok();
        agent
    }

    /// On the `PATH` of a pane's shell, but not started.
    pub fn installed(mode: Mode) -> Self {
        let sandbox = super::server();
        sandbox.script("claude", SCRIPT);
        let [screen, keys, orders] = ["screen", "keys", "orders"].map(|name| {
            Ran::of(sandbox.program("mkfifo").arg(name), "").ok();
            File::options().read(true).write(true).open(sandbox.home().join(name)).unwrap()
        });
        let play = Arc::new(Mutex::new(Play { mode, ..Play::default() }));
        let (shared, mut source, mut sink) =
            (Arc::clone(&play), keys.try_clone().unwrap(), screen.try_clone().unwrap());
        std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(count) = source.read(&mut buffer) {
                let Ok(mut play) = shared.lock() else { return };
                play.keys += &String::from_utf8_lossy(&buffer[..count]);
                if play.keys.contains(OVER) {
                    return;
                }
                while let Some(length) = play.take_key() {
                    play.taken += length;
                }
                sink.write_all(play.screen().as_bytes()).unwrap();
            }
        });
        let pane = sandbox.open_pane("");
        Self { sandbox, pane, play, screen, keys, orders }
    }

    pub fn start(&self) -> Ran {
        self.sandbox.run(&["agent", "start", NAME, "--kind", "claude", "--pane", &self.pane])
    }

    pub fn play(&self) -> MutexGuard<'_, Play> {
        self.play.lock().unwrap()
    }

    pub fn change(&self, change: impl FnOnce(&mut Play)) {
        let mut play = self.play();
        change(&mut play);
        self.print(&play.screen());
    }

    pub fn print(&self, text: &str) {
        (&self.screen).write_all(text.as_bytes()).unwrap();
    }

    /// Has the agent's own process run a shell command.
    pub fn order(&self, command: &str) {
        writeln!(&self.orders, "{command}").unwrap();
    }

    /// Goes to work by itself.
    pub fn work(&self) {
        self.change(|play| play.mode = Mode::Working);
        self.wait_for("working");
    }

    /// Shows a permission dialog, and returns the agent's record with it.
    pub fn ask(&self, command: &'static str) -> Value {
        self.change(|play| play.mode = Mode::Asking(command));
        self.wait_for_field("/question/text", json!(format!("Do you want to proceed? {command}")))
    }

    pub fn finish(&self, reply: &str) {
        self.change(|play| {
            play.transcript += &format!("\n● {reply}\n");
            play.mode = Mode::Idle;
        });
    }

    pub fn signal(&self, signal: Signal) {
        process::signal_group(self.sandbox.read("pid").trim().parse().unwrap(), signal).unwrap();
    }

    #[track_caller]
    pub fn wait_for(&self, status: &str) -> Value {
        wait_for_status(&self.sandbox, NAME, status)
    }

    #[track_caller]
    pub fn wait_for_field(&self, pointer: &str, value: Value) -> Value {
        wait_for_field(&self.sandbox, NAME, pointer, value)
    }

    #[track_caller]
    pub fn wait_for_prompts(&self, count: usize) {
        wait_until(&format!("{count} prompts"), || self.play().prompts.len() == count);
    }

    /// Calls a method with this agent as its target.
    pub fn call(&self, method: &str, mut params: Value) -> Result<Value, Value> {
        params["target"] = json!(NAME);
        self.sandbox.try_api(method, params)
    }

    /// The code with which a prompt is refused.
    #[track_caller]
    pub fn refusal_of(&self, text: &str) -> String {
        code(self.call("agent.prompt", json!({ "text": text })))
    }

    /// Types as a person would.
    pub fn type_text(&self, text: &str) {
        self.sandbox.api("pane.send_text", json!({ "pane_id": self.pane, "text": text }));
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        let _ = write!(self.keys, "{OVER}");
    }
}
