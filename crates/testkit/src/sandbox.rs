//! A scratch home in which the binary runs, and which leaves nothing behind.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt::Debug;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use muster_os::process::{self, Signal};
use serde_json::{Value, json};

use crate::wait::{PATIENCE, poll};

/// Marks every process that a sandbox started, however far it has moved from its parent.
const MARK: &str = "TESTKIT_SANDBOX";
const GIT_CONFIG: &str =
    "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n";
/// How much of the server's log a failed test shows.
const LOG_LINES: usize = 30;

/// What a finished command did. `code` is 128 plus the signal for one that was killed.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Runs a command to its end, with `input` as its standard input.
    #[track_caller]
    pub fn of(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().expect("the command starts");
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        let output = std::thread::scope(|threads| {
            threads.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        Self {
            code: process::exit_code(output.status),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// The output of a command that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{self:#?}");
        self.stdout
    }

    /// The `result` of the JSON that it printed, or all of it if there is no such field.
    #[track_caller]
    pub fn json(self) -> Value {
        let stdout = self.ok();
        let Ok(mut value) = serde_json::from_str::<Value>(&stdout) else {
            panic!("not JSON: {stdout}")
        };
        value.get_mut("result").map(Value::take).unwrap_or(value)
    }
}

/// A home of its own, a clean environment, `/bin/sh` with the prompt `$ `, and `~/bin` on the
/// `PATH` with `muster` in it. Dropping it kills every process that it started.
pub struct Sandbox {
    binary: PathBuf,
    home: PathBuf,
    env: BTreeMap<String, OsString>,
    _folder: tempfile::TempDir,
}

impl Sandbox {
    /// Tests pass `env!("CARGO_BIN_EXE_muster")`.
    pub fn new(binary: impl AsRef<Path>) -> Self {
        // In /tmp, because a long $TMPDIR would move the sockets out of the home.
        let folder = tempfile::Builder::new().prefix("mt").tempdir_in("/tmp").unwrap();
        let home = folder.path().canonicalize().unwrap();
        let bin = home.join("bin");
        fs::create_dir(&bin).unwrap();
        std::os::unix::fs::symlink(&binary, bin.join("muster")).unwrap();
        let mut sandbox = Self {
            binary: binary.as_ref().into(),
            home: home.clone(),
            env: BTreeMap::new(),
            _folder: folder,
        };
        sandbox.set_env("HOME", &home).set_env(MARK, &home);
        sandbox.set_env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", bin.display()));
        sandbox.set_env("SHELL", "/bin/sh").set_env("PS1", "$ ").set_env("LANG", "C.UTF-8");
        sandbox.set_env("TERM", "xterm-256color").set_env("COLORTERM", "truecolor");
        sandbox.set_env("GIT_CONFIG_NOSYSTEM", "1").write(".gitconfig", GIT_CONFIG);
        sandbox.configure("");
        sandbox
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Sets a variable for all that is started from now on.
    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.env.insert(name.to_owned(), value.as_ref().to_owned());
        self
    }

    /// Writes a file, and its folders. A relative path starts in the home.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// A file's text; empty if there is no such file.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.home.join(path)).unwrap_or_default()
    }

    /// Writes `config.toml`, with the first-run screen turned off.
    pub fn configure(&self, toml: &str) {
        self.write(".config/muster/config.toml", format!("onboarding = false\n{toml}"));
    }

    /// Puts a shell script on the `PATH`.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        // Written by a child: were it open here while another test forks, running it would fail.
        let path = self.home.join("bin").join(name);
        Ran::of(self.program("tee").arg(&path), format!("#!/bin/sh\n{body}\n")).ok();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// Makes a git repository in the home, with these files in its first commit on `main`.
    pub fn repository(&self, name: &str, files: &[(&str, &str)]) -> PathBuf {
        let root = self.home.join(name);
        fs::create_dir_all(&root).unwrap();
        for (path, contents) in files {
            self.write(root.join(path), contents);
        }
        self.git(&root, &["init", "-q"]);
        self.git(&root, &["add", "-A"]);
        self.git(&root, &["commit", "-q", "--allow-empty", "-m", "Start"]);
        root
    }

    /// Runs git, which must succeed, and returns its output.
    #[track_caller]
    pub fn git(&self, folder: impl AsRef<Path>, args: &[&str]) -> String {
        Ran::of(self.program("git").current_dir(self.home.join(folder)).args(args), "").ok()
    }

    /// Any program, with the sandbox's environment, in its home.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(&self.home).stdin(Stdio::null());
        command
    }

    /// muster, with the sandbox's environment, in its home.
    pub fn command(&self) -> Command {
        self.program(&self.binary)
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Ran {
        self.run_in("", args)
    }

    #[track_caller]
    pub fn run_in(&self, folder: impl AsRef<Path>, args: &[&str]) -> Ran {
        Ran::of(self.command().current_dir(self.home.join(folder)).args(args), "")
    }

    /// Runs a command that must succeed and print JSON, and returns its `result`.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.run(args).json()
    }

    /// The folder of the default session.
    pub fn session_dir(&self) -> PathBuf {
        self.home.join(".local/state/muster/sessions/default")
    }

    pub fn api_socket(&self) -> PathBuf {
        self.session_dir().join("muster.sock")
    }

    pub fn wire_socket(&self) -> PathBuf {
        self.session_dir().join("muster-client.sock")
    }

    /// Starts the default session without a client, and waits until it answers.
    #[track_caller]
    pub fn start_server(&self) {
        self.run(&["server", "start"]).ok();
    }

    /// Sends a request, and returns the connection with the reply still to be read.
    pub fn request(&self, method: &str, params: Value) -> std::io::Result<BufReader<UnixStream>> {
        let mut stream = UnixStream::connect(self.api_socket())?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let request = json!({ "id": "test", "method": method, "params": params });
        stream.write_all(format!("{request}\n").as_bytes())?;
        Ok(BufReader::new(stream))
    }

    /// The `result`, or else the `error`. A lost connection has the code `no_reply`.
    pub fn try_api(&self, method: &str, params: Value) -> Result<Value, Value> {
        let no_reply =
            |error: &dyn Debug| json!({ "code": "no_reply", "message": format!("{error:?}") });
        let mut line = String::new();
        let read = self.request(method, params).and_then(|mut stream| stream.read_line(&mut line));
        read.map_err(|error| no_reply(&error))?;
        let mut reply: Value = serde_json::from_str(&line).map_err(|error| no_reply(&error))?;
        reply.get_mut("result").map(Value::take).ok_or_else(|| reply["error"].take())
    }

    /// The `result` of a request that must succeed.
    #[track_caller]
    pub fn api(&self, method: &str, params: Value) -> Value {
        match self.try_api(method, params) {
            Ok(result) => result,
            Err(error) => panic!("{method} failed: {error}"),
        }
    }

    /// Opens a workspace with a shell in `folder`, and returns its pane's id.
    #[track_caller]
    pub fn open_pane(&self, folder: impl AsRef<Path>) -> String {
        let created = self.api("workspace.create", json!({ "cwd": self.home.join(folder) }));
        created["root_pane"]["pane_id"].as_str().unwrap().to_owned()
    }

    /// Opens a workspace whose pane runs a shell script, and returns the pane's id.
    #[track_caller]
    pub fn run_in_pane(&self, script: &str) -> String {
        let created = self.api("workspace.create", json!({ "command": ["sh", "-c", script] }));
        created["root_pane"]["pane_id"].as_str().unwrap().to_owned()
    }

    /// Types a line into a pane, with Enter.
    #[track_caller]
    pub fn type_line(&self, pane: &str, line: &str) {
        self.api("pane.send_text", json!({ "pane_id": pane, "text": format!("{line}\r") }));
    }

    /// A pane's scrollback and screen, with wrapped lines joined.
    #[track_caller]
    pub fn pane_text(&self, pane: &str) -> String {
        let params = json!({ "pane_id": pane, "source": "recent_unwrapped", "lines": 100_000 });
        self.api("pane.read", params)["read"]["text"].as_str().unwrap().to_owned()
    }

    /// Waits until a pane has shown `text`, and returns all its text.
    #[track_caller]
    pub fn wait_for_text(&self, pane: &str, text: &str) -> String {
        match poll(|| Some(self.pane_text(pane)).filter(|shown| shown.contains(text))) {
            Some(shown) => shown,
            None => panic!("{pane} never showed {text:?}:\n{}", self.pane_text(pane)),
        }
    }

    /// Every live process that this sandbox started.
    pub fn processes(&self) -> Vec<u32> {
        process::with_variable(MARK, &self.home.to_string_lossy())
    }

    /// Kills every process at once, as a power cut would.
    pub fn kill_all(&self) {
        poll(|| {
            let pids = self.processes();
            // Stopped first, or the keeper and the server would replace each other.
            for signal in [Signal::STOP, Signal::KILL] {
                for &pid in &pids {
                    let _ = process::signal(pid, signal);
                }
            }
            // A process that is exiting has no environment any more, but may still hold its files.
            poll(|| (!pids.iter().any(|&pid| process::is_alive(pid))).then_some(()));
            pids.is_empty().then_some(())
        });
        // So may the last thread of one that counts as ended.
        let lock = self.api_socket().with_added_extension("lock");
        poll(|| (!muster_os::file::Lock::is_held(&lock)).then_some(()));
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.kill_all();
        if std::thread::panicking() {
            let log = self.read(self.session_dir().join("server.log"));
            let lines: Vec<&str> = log.lines().collect();
            eprintln!("server.log:\n{}", lines[lines.len().saturating_sub(LOG_LINES)..].join("\n"));
        }
    }
}
