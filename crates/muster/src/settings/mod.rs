//! Checking and importing settings.

use std::process::ExitCode;

use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(command: Command, _context: &Context) -> anyhow::Result<ExitCode> {
    match command {}
}
