//! `muster bridge`: the far end of ssh, which joins it to the server or runs one command.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context as _;
use muster_os::process::Executable;
use muster_os::{poll, stdio};
use muster_protocol::wire::{self, Decoder, ToClient, WireError};

use super::far::{self, Versions};
use crate::{Context, Outcome, lifecycle, output};

/// A client is never silent for this long. sshd may take hours to notice that a laptop has left,
/// and until then the server would believe that someone is looking.
const SILENCE_LIMIT: Duration = Duration::from_secs(60);
const COPY_BYTES: usize = 64 << 10;

pub fn run(packed: Option<String>, context: &Context) -> Outcome {
    if let Some(packed) = packed {
        let mut command = Executable::current()?.command();
        command.args(far::unpack(&packed)?);
        // On a terminal the two outputs are one, and nobody looks for a greeting.
        if !output::is_terminal() {
            greet(None)?;
        }
        return Err(command.exec().into());
    }

    let paths = context.paths()?;
    let mut server = lifecycle::ensure_server(&paths)?;
    let mut header = wire::header();
    let started = server.read_exact(&mut header);
    started.with_context(|| format!("the server did not start; see {}", paths.log.display()))?;
    greet(Some(version_in(&header)?))?;
    output::print_raw(header)?;

    let (client, to_server) = (File::from(stdio::take_stdin()?), server.try_clone()?);
    std::thread::spawn(move || {
        let _ = forward_input(client, &to_server);
        to_server.shutdown(std::net::Shutdown::Both)
    });
    let mut to_client = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let mut buffer = vec![0; COPY_BYTES];
    // Not `io::copy`, whose `splice` can hold the pipe's lock while it waits for the socket.
    while let Ok(count @ 1..) = server.read(&mut buffer) {
        to_client.write_all(&buffer[..count])?;
    }
    Ok(ExitCode::SUCCESS)
}

fn greet(server_wire: Option<u32>) -> anyhow::Result<()> {
    io::stderr().write_all(&[far::END_OF_NOISE])?;
    output::print_raw(Versions::own(server_wire).greeting()).map(drop)
}

fn version_in(header: &[u8]) -> Result<u32, WireError> {
    let mut decoder = Decoder::default();
    decoder.push(header);
    match decoder.decode::<ToClient>() {
        Err(WireError::Version { theirs }) => Ok(theirs),
        _ if decoder.greeted() => Ok(wire::VERSION),
        _ => Err(WireError::NoHeader),
    }
}

fn forward_input(mut client: File, mut server: &UnixStream) -> io::Result<()> {
    let mut buffer = vec![0; COPY_BYTES];
    while poll::readable(&client, Some(SILENCE_LIMIT))?
        && let count @ 1.. = client.read(&mut buffer)?
    {
        server.write_all(&buffer[..count])?;
    }
    Ok(())
}
