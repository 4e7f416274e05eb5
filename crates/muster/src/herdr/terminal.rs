//! `muster terminal` and `muster notification`: reaching the person who is attached.

use std::process::ExitCode;

use muster_protocol::api::*;

use super::args::word;
use super::{Call, Caller};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Set or clear the title of the terminal that muster runs in
    #[command(subcommand)]
    Title(Title),
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Title {
    /// Show this title
    Set {
        #[arg(allow_hyphen_values = true)]
        title: String,
    },
    /// Show the configured title again
    Clear,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Notification {
    /// Show a notification
    #[command(after_help = "Example:\n  muster notification show Deployed --body 'build 412'")]
    Show {
        title: String,
        /// The text below the title
        #[arg(long, allow_hyphen_values = true)]
        body: Option<String>,
        /// The corner to show it in
        #[arg(long)]
        #[arg(value_parser = word::<Corner>(&["top-left", "top-right", "bottom-left", "bottom-right"]))]
        position: Option<Corner>,
        /// The sound to play
        #[arg(long, default_value = "none")]
        #[arg(value_parser = word::<Sound>(&["none", "done", "request"]))]
        sound: Sound,
    },
}

pub fn run(command: Command, caller: &Caller) -> anyhow::Result<ExitCode> {
    match command {
        Command::Title(Title::Set { title }) => {
            caller.make(Call::Json(Method::ClientWindowTitleSet(ClientWindowTitleSet { title })))
        }
        Command::Title(Title::Clear) => {
            caller.make(Call::Json(Method::ClientWindowTitleClear(Empty {})))
        }
    }
}

pub fn notify(command: Notification, caller: &Caller) -> anyhow::Result<ExitCode> {
    let Notification::Show { title, body, position, sound } = command;
    let params = NotificationShow { title, body, position, sound };
    caller.make(Call::Json(Method::NotificationShow(params)))
}
