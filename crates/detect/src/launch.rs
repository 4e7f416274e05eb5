//! A manifest's `[launch]` table: which of an agent's arguments and variables a resume keeps.

use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LaunchShape {
    /// Variables that choose the agent's profile, provider or limits.
    pub variables: Vec<String>,
    /// Variables without which those would send a request astray. Their values are never saved.
    pub secrets: Vec<String>,
    /// Flags by how many words follow them: none, one, at most one, and all up to the next flag.
    switches: Vec<String>,
    values: Vec<String>,
    optional_values: Vec<String>,
    lists: Vec<String>,
    /// What a word that belongs to no flag is.
    operands: Operands,
    /// Flags that give a first prompt or choose a conversation.
    first_run_only: Vec<String>,
    /// Flags that make a folder and move the agent into it.
    new_folder: Vec<String>,
    /// Flags and subcommands of runs that are no conversation in this terminal.
    not_resumable: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Operands {
    Prompt,
    Kept,
    #[default]
    Unknown,
}

/// The arguments with which an agent goes on as it was.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Lasting {
    /// Each flag with its values.
    pub groups: Vec<Vec<String>>,
    /// The agent has left the folder in which it was started.
    pub has_moved: bool,
    /// Why these may not be right.
    pub doubt: Option<String>,
}

impl LaunchShape {
    /// The arguments less the first prompt and the choice of a conversation.
    pub(crate) fn lasting(&self, arguments: &[String]) -> Lasting {
        let mut lasting = Lasting::default();
        let mut rest = arguments;
        while let Some(word) = rest.first() {
            let is_flag = word.starts_with('-') && word != "--";
            let name = word.split_once('=').filter(|_| is_flag).map_or(&**word, |(name, _)| name);
            let is_in = |names: &[String]| names.iter().any(|other| other == name);
            let offered = rest[1..].iter().take_while(|next| !next.starts_with('-')).count();
            let mut doubt = None;
            let taken = match word.as_str() {
                "--" => rest.len() - 1,
                _ if !is_flag => 0,
                // Some parsers take `--yolo false`, which must not lose its second word.
                _ if is_in(&self.switches) => {
                    usize::from(rest.get(1).is_some_and(|next| next == "true" || next == "false"))
                }
                _ if name != word && (offered == 0 || !is_in(&self.lists)) => 0,
                _ if is_in(&self.values) => usize::from(rest.len() > 1),
                _ if is_in(&self.optional_values) => offered.min(1),
                _ if is_in(&self.lists) && name == word || offered == 0 => offered,
                _ => {
                    doubt = Some(format!("the word after {name} may be a prompt"));
                    1
                }
            };
            let (group, after) = rest.split_at(1 + taken);
            rest = after;
            if !is_flag && self.operands == Operands::Unknown {
                doubt = Some("one of its arguments may be a prompt".to_owned());
            }
            let ends_resuming = is_in(&self.not_resumable);
            if ends_resuming {
                doubt = Some(format!("it was run with {name}"));
            }
            lasting.doubt = lasting.doubt.or(doubt);
            lasting.has_moved |= is_in(&self.new_folder);
            let is_prompt = !is_flag && self.operands == Operands::Prompt;
            let is_spent = is_in(&self.first_run_only) || is_in(&self.new_folder);
            if !(is_prompt || is_spent || ends_resuming) {
                // An alias or a wrapper adds its flags once more at every resume.
                lasting.groups.retain(|earlier| !is_flag || earlier != group);
                lasting.groups.push(group.to_vec());
            }
        }
        lasting
    }
}
