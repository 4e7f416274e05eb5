//! A far machine: a sandbox behind a real `sshd`, on a loopback port whose link can be frozen.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::{Arc, Condvar, Mutex};

use muster_testkit::{Ran, Sandbox};

const SSHD: &str = "/usr/sbin/sshd";

#[derive(Clone, Copy, PartialEq)]
pub enum Network {
    Up,
    /// Bytes are held, and arrive once it is up again.
    Frozen,
    /// Connections are closed.
    Down,
}

struct Switch(Mutex<Network>, Condvar);

impl Switch {
    /// Waits while the network is frozen.
    fn is_up(&self) -> bool {
        let frozen = |network: &mut Network| *network == Network::Frozen;
        *self.1.wait_while(self.0.lock().unwrap(), frozen).unwrap() == Network::Up
    }
}

pub struct Host {
    pub far: Sandbox,
    pub port: u16,
    switch: Arc<Switch>,
}

pub fn make_key(sandbox: &Sandbox, path: &str, passphrase: &str) -> String {
    std::fs::remove_file(sandbox.write(path, "")).unwrap();
    let mut keygen = sandbox.program("ssh-keygen");
    Ran::of(keygen.args(["-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", path]), "").ok();
    sandbox.read(format!("{path}.pub"))
}

impl Host {
    /// The laptop knows it by `name`, trusts its key and may log in. Its logins source `~/rc`.
    pub fn new(laptop: &Sandbox, name: &str) -> Self {
        assert!(std::path::Path::new(SSHD).exists(), "these tests need OpenSSH's server");
        // Only root's sshd needs this folder, and only root can make it.
        let _ = std::fs::create_dir("/run/sshd");
        let far = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();

        let known = format!("[127.0.0.1]:{port} {}", make_key(&far, "host_key", ""));
        laptop.write(".ssh/known_hosts", laptop.read(".ssh/known_hosts") + &known);
        let entry = format!("Host {name}\nHostName 127.0.0.1\nPort {port}\nForwardAgent yes\n");
        laptop.write(format!(".ssh/{name}.host"), entry);
        far.write("authorized_keys", laptop.read(".ssh/key.pub"));
        far.write("rc", "");
        // The account's shell has dropped the prompt from the environment.
        let login =
            far.script("login", r#"export PS1='$ '; cd; . ./rc; eval "$SSH_ORIGINAL_COMMAND""#);
        let variables: String = (far.program("").get_envs())
            .map(|(name, value)| format!(" \"{}={}\"", name.display(), value.unwrap().display()))
            .collect();
        let (home, login) = (far.home().display(), login.display());
        let config = format!(
            "HostKey {home}/host_key\nAuthorizedKeysFile {home}/authorized_keys\nStrictModes no\n\
             UsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n\
             PermitUserRC no\nForceCommand {login}\nSetEnv{variables}\n"
        );
        let mut sshd = far.program(SSHD);
        sshd.args(["-i", "-e", "-f"]).arg(far.write("sshd_config", config));

        let switch = Arc::new(Switch(Mutex::new(Network::Up), Condvar::new()));
        let shared = Arc::clone(&switch);
        std::thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| shared.is_up()) {
                serve(client, &mut sshd, &shared);
            }
        });
        Self { far, port, switch }
    }

    pub fn set_network(&self, network: Network) {
        *self.switch.0.lock().unwrap() = network;
        self.switch.1.notify_all();
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.set_network(Network::Down);
    }
}

/// One sshd for each connection, as inetd runs it, so that no test has to guess a free port.
fn serve(client: TcpStream, sshd: &mut Command, switch: &Arc<Switch>) {
    let (server, its_end) = UnixStream::pair().unwrap();
    sshd.stdin(OwnedFd::from(its_end.try_clone().unwrap())).stdout(OwnedFd::from(its_end));
    let mut child = sshd.stderr(Stdio::null()).spawn().unwrap();
    sshd.stdin(Stdio::null()).stdout(Stdio::null());
    client.set_nodelay(true).unwrap();
    let switch = Arc::clone(switch);
    std::thread::spawn(move || {
        std::thread::scope(|threads| {
            threads.spawn(|| {
                relay(&client, &server, &switch);
                server.shutdown(Shutdown::Both)
            });
            relay(&server, &client, &switch);
            let _ = client.shutdown(Shutdown::Both);
        });
        child.wait()
    });
}

fn relay(mut from: impl Read, mut to: impl Write, switch: &Switch) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = from.read(&mut buffer)
        && switch.is_up()
        && to.write_all(&buffer[..count]).is_ok()
    {}
}
