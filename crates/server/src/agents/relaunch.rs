//! The command that brings a saved agent back as it was launched.

use std::path::Path;

use muster_detect::{Catalog, Lasting, Manifest};

use muster_protocol::api::AgentSession;

use super::Saved;
use super::launched::{Launched, base_name};
use super::shell::{join, quote};
use crate::Server;

const MAX_SHOWN_CHARS: usize = 1000;

pub struct Relaunch {
    /// The command as a person would type it.
    pub shown: String,
    /// A POSIX script that runs it in its directory, with its variables.
    pub script: String,
    pub kind: RelaunchKind,
}

#[derive(PartialEq)]
pub enum RelaunchKind {
    Resume,
    /// Its conversation was never written, since it had had no prompt.
    Anew,
    /// It may differ from how it ran, for this reason.
    Doubtful(String),
    /// There is no conversation to go on with, so this is a command like any other.
    Repeat,
}

/// `command` is the line that the pane had in its foreground.
pub fn relaunch(server: &Server, saved: &Saved, command: Option<&str>) -> Option<Relaunch> {
    let catalog = &server.agents.catalog;
    // What muster saw at the launch keeps the agent's restrictions, so that comes first.
    let is_known =
        |it: &AgentSession| catalog.get(&it.agent).is_some_and(|it| it.launch().is_some());
    if !saved.resume_argv.is_empty() && !saved.conversation.as_ref().is_some_and(is_known) {
        return Some(Relaunch::of(
            &saved.launched.clone().unwrap_or_default(),
            &saved.resume_argv,
            RelaunchKind::Resume,
        ));
    }
    let Some(conversation) = &saved.conversation else {
        let manifest = catalog.get(saved.kind.as_ref()?)?;
        // A process that has written a title over its command cannot be run by that.
        let is_title = |line: &str| catalog.resolve(line) == Some(manifest.id());
        if manifest.launch().is_none() && command.is_some_and(is_title) {
            let launched = saved.launched.clone().unwrap_or_default();
            let words = [manifest.command(), launched.arguments.clone().unwrap_or_default()];
            return Some(Relaunch::of(&launched, &words.concat(), RelaunchKind::Repeat));
        }
        manifest.launch()?;
        let launched = saved.launched.as_ref()?;
        let words = [launched.program.clone(), launched.arguments.clone()?].concat();
        return Some(Relaunch::of(launched, &words, RelaunchKind::Repeat));
    };
    let manifest = catalog.get(&conversation.agent)?;
    let resume = manifest.resume_command(&conversation.value)?;
    let mut launched =
        saved.launched.clone().unwrap_or_else(|| from_line(catalog, &manifest, command));
    let arguments = launched.arguments.as_deref().unwrap_or_default();
    let Lasting { mut groups, has_moved, doubt } = manifest.lasting(arguments);
    let mut doubt = doubt.or_else(|| doubt_about(&launched));

    let (program, resuming) = resume.split_first()?;
    // A user's `resume` may name a wrapper of its own, and flags.
    if catalog.resolve(base_name(program)) != Some(manifest.id()) || program.contains('/') {
        (launched.program, launched.wrapper, launched.found_in) = (Vec::new(), None, None);
    }
    if let Some(wrapper) = &launched.wrapper {
        doubt.get_or_insert(format!("it ran through {wrapper}"));
    }
    let is_gone = |path: &Path| path.is_absolute() && path.try_exists().is_ok_and(|exists| !exists);
    if let Some(path) = launched.program.last().filter(|path| is_gone(Path::new(path))) {
        doubt.get_or_insert(format!("{path} is gone"));
        launched.program.clear();
    }
    if has_moved {
        match launched.later_directory.take().filter(|it| Some(it) != launched.directory.as_ref()) {
            Some(folder) => launched.directory = Some(folder),
            None => drop(doubt.get_or_insert("the worktree that it made is not known".to_owned())),
        }
    }
    if let Some(folder) = launched.directory.as_ref().filter(|folder| !folder.is_dir()) {
        doubt.get_or_insert(format!("{} is missing", folder.display()));
    }

    let is_anew = doubt.is_none() && saved.transcript.as_deref().is_some_and(is_gone);
    let mut words = match (&launched.program[..], is_anew) {
        ([], true) => manifest.command(),
        ([], false) => resume.clone(),
        (own, true) => own.to_vec(),
        (own, false) => [own, resuming].concat(),
    };
    groups.retain(|group| !words.windows(group.len()).any(|given| given == group));
    words.extend(groups.concat());
    let sure = if is_anew { RelaunchKind::Anew } else { RelaunchKind::Resume };
    Some(Relaunch::of(&launched, &words, doubt.map_or(sure, RelaunchKind::Doubtful)))
}

fn doubt_about(launched: &Launched) -> Option<String> {
    let Some(arguments) = &launched.arguments else {
        return Some("its arguments could not be read".to_owned());
    };
    if launched.has_hidden_variables {
        return Some("its variables could not be read".to_owned());
    }
    let mut words = arguments.iter().chain(launched.variables.values().flatten());
    let is_lost = |word: &String| {
        word.contains(char::REPLACEMENT_CHARACTER)
            || word.contains("/dev/fd/")
            || word.contains("/proc/self/fd/")
    };
    words.any(is_lost).then(|| "it was given a pipe, or bytes that are not text".to_owned())
}

/// The first release saved no record, only the foreground command.
fn from_line(catalog: &Catalog, manifest: &Manifest, command: Option<&str>) -> Launched {
    let argv = command.and_then(shlex::split).unwrap_or_default();
    let process = muster_detect::Process { argv: &argv, ..Default::default() };
    // That is the title which pi writes over its arguments.
    if argv == ["pi"] || catalog.recognise(&process) != Some(manifest.id()) {
        return Launched::default();
    }
    Launched { program: Vec::new(), ..Launched::of_words(catalog, manifest.id(), &argv) }
}

impl Relaunch {
    fn of(launched: &Launched, words: &[String], kind: RelaunchKind) -> Self {
        let text = |path: &Path| quote(&path.to_string_lossy());
        let (mut script, mut shown) = (Vec::new(), Vec::new());
        for name in launched.secrets.iter().filter(|name| is_name(name)) {
            let advice = format!("muster: the agent had {name}. Export it, then run: sh $0");
            script.push(format!(r#"[ -n "${name}" ] || {{ echo "{advice}" >&2; exit 1; }}"#));
        }
        script.push(r#"rm -f "$0""#.to_owned());
        script
            .extend(launched.directory.iter().map(|folder| format!("cd {} || exit", text(folder))));
        for (name, value) in launched.variables.iter().filter(|(name, _)| is_name(name)) {
            let setting = value.as_ref().map(|value| format!("{name}={}", quote(value)));
            script.push(
                setting.as_ref().map_or(format!("unset {name}"), |it| format!("export {it}")),
            );
            shown.extend(setting);
        }
        if let Some((folder, program)) = launched.found_in.as_ref().zip(words.first()) {
            script.push(format!(
                "command -v {} >/dev/null || PATH={}:$PATH",
                quote(program),
                text(folder)
            ));
        }
        script.push(format!("exec {}\n", join(words)));
        shown.push(join(words));
        let shown = muster_text::shorten(&shown.join(" "), MAX_SHOWN_CHARS);
        Self { shown, script: script.join("\n"), kind }
    }
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
