//! The pipes that a server offers a local client, which either side can do without.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};

use muster_os::socket::{receive_with_fds, send_with_fds};
use muster_protocol::wire::{self, Decoder, Hello, Role, ToClient, ToServer};
use muster_testkit::{PATIENCE, Sandbox, Screen, wait_until};

use super::server;

/// Connects and reads the header. Returns the socket, and the ends to read from and to write to.
fn offer(sandbox: &Sandbox) -> (UnixStream, [File; 2]) {
    let socket = UnixStream::connect(sandbox.wire_socket()).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let pipes = receive_with_fds(&socket, &mut wire::header()).unwrap();
    (socket, <[_; 2]>::try_from(pipes).unwrap().map(File::from))
}

fn assert_welcomed(mut read: impl Read, mut write: impl Write) {
    let hello = Hello { role: Role::Interface, viewport: Default::default(), open_in: None };
    let mut greeting = wire::header();
    wire::encode(&ToServer::Hello(hello), &mut greeting).unwrap();
    write.write_all(&greeting).unwrap();
    let mut decoder = Decoder::default();
    decoder.push(&wire::header());
    wait_until("the welcome", || {
        let mut buffer = [0; 4096];
        let count = read.read(&mut buffer).unwrap_or(0);
        decoder.push(&buffer[..count]);
        std::iter::from_fn(|| decoder.decode().unwrap())
            .any(|message| matches!(message, ToClient::Welcome { .. }))
    });
}

/// Moves the wire socket away. Returns a listener in its place and a connection to the server.
fn intercept(sandbox: &Sandbox) -> (UnixListener, UnixStream) {
    let server = UnixStream::connect(sandbox.wire_socket()).unwrap();
    std::fs::remove_file(sandbox.wire_socket()).unwrap();
    (UnixListener::bind(sandbox.wire_socket()).unwrap(), server)
}

fn relay(mut from: UnixStream, mut to: UnixStream) {
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(count @ 1..) = from.read(&mut buffer)
            && to.write_all(&buffer[..count]).is_ok()
        {}
    });
}

fn assert_works(screen: &Screen) {
    screen.wait_for("$");
    screen.send("echo typed-$((6 * 7))\r");
    screen.wait_for("typed-42");
}

#[test]
fn a_server_answers_on_the_pipes_once_the_socket_is_closed_and_else_on_the_socket() {
    let sandbox = server();
    let (socket, [read, write]) = offer(&sandbox);
    drop(socket);
    assert_welcomed(read, write);
    let (socket, _unused) = offer(&sandbox);
    assert_welcomed(&socket, &socket);
}

#[test]
fn a_client_takes_the_pipes_that_it_is_offered() {
    let sandbox = server();
    let (listener, server) = intercept(&sandbox);
    let screen = Screen::attach(&sandbox, 100, 30);
    let (mut client, _) = listener.accept().unwrap();
    let pipes = receive_with_fds(&server, &mut wire::header()).unwrap();
    send_with_fds(&client, &wire::header(), &[pipes[0].as_fd(), pipes[1].as_fd()]).unwrap();
    client.set_read_timeout(Some(PATIENCE)).unwrap();
    assert_eq!(client.read(&mut [0]).unwrap(), 0);
    drop(server);
    assert_works(&screen);
}

#[test]
fn a_client_that_is_offered_no_pipes_stays_on_the_socket() {
    let sandbox = server();
    let (listener, server) = intercept(&sandbox);
    let screen = Screen::attach(&sandbox, 100, 30);
    let (client, _) = listener.accept().unwrap();
    relay(client.try_clone().unwrap(), server.try_clone().unwrap());
    relay(server, client);
    assert_works(&screen);
}
