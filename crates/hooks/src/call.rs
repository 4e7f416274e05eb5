//! One run of a hook: the agent's event as a report, and the server's outcome as an answer.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use muster_protocol::api::{HookEvent, HookOutcome, HookReport};
use serde_json::{Value, json};

use crate::agents::{Dialect, Hook, Integration, Moment};
use crate::tools;

/// Begins each refusal. Some agents pass a refused stop's reason on as the next prompt, and this
/// tells it from the user's.
const MARK: &str = "[muster] ";
/// A prompt or a reply is cut to this, so that even escaped it fits a request.
const MAX_TEXT_BYTES: usize = 128 << 10;
/// How much of a transcript's end is searched for the last reply.
const TRANSCRIPT_TAIL_BYTES: u64 = 1 << 20;

pub struct Call {
    pub report: HookReport,
    hook: &'static Hook,
    dialect: Dialect,
}

impl Integration {
    /// `None` for an event that the server has no use for.
    pub fn hear(&self, pane_id: String, event: Option<&str>, input: &Value) -> Option<Call> {
        let name = event.or(input["hook_event_name"].as_str())?;
        let hook = self.hooks.iter().find(|hook| hook.event == name)?;
        let report = HookReport {
            pane_id,
            agent: self.id.to_owned(),
            pid: std::process::id(),
            session_id: text(input, &["session_id", "sessionId"]),
            session_path: text(input, &["transcript_path", "transcriptPath"]),
            cwd: text(input, &["cwd"]),
            event: self.event(hook.moment, input)?,
        };
        Some(Call { report, hook, dialect: self.dialect })
    }

    fn event(&self, moment: Moment, input: &Value) -> Option<HookEvent> {
        // A sub-agent's edits are gated like any other, but its turn and its list are its own.
        if text(input, &["agent_id"]).is_some() && moment != Moment::BeforeTool {
            return None;
        }
        let tool = text(input, &["tool_name", "toolName"]).unwrap_or_default();
        let arguments = input.get("tool_input").unwrap_or(&input["toolArgs"]);
        Some(match moment {
            Moment::SessionStart => HookEvent::SessionStart {
                resumed: matches!(input["source"].as_str(), Some("resume" | "compact")),
            },
            Moment::Prompt => {
                let text = text(input, &["prompt"]).filter(|text| !text.starts_with(MARK))?;
                HookEvent::Prompt { text }
            }
            Moment::BeforeTool => {
                let folder = Path::new(input["cwd"].as_str().unwrap_or("."));
                let paths = tools::edited_paths(&tool, arguments, folder);
                (!paths.is_empty()).then_some(HookEvent::BeforeEdit { paths })?
            }
            Moment::AfterTool if tool.starts_with("Task") => {
                let list = std::env::var("CLAUDE_CODE_TASK_LIST_ID").ok();
                let list = list.or_else(|| text(input, &["session_id"]))?;
                let folder = self.folder().ok()?.join("tasks").join(list);
                HookEvent::Todos { items: tools::stored_todos(&folder)? }
            }
            Moment::AfterTool => HookEvent::Todos { items: tools::todos(arguments)? },
            Moment::Stop | Moment::Failure => HookEvent::Stop {
                last_reply: text(input, &["last_assistant_message", "prompt_response"])
                    .or_else(|| reply_in_transcript(input["transcriptPath"].as_str()?)),
                failed: moment == Moment::Failure,
            },
        })
    }
}

impl Call {
    pub fn patience(&self) -> Duration {
        self.hook.moment.patience()
    }

    /// What to print for the agent, if anything. It never approves: that stays with the user.
    pub fn answer(&self, outcome: HookOutcome) -> Option<Value> {
        let refusal = outcome.refusal.map(|reason| format!("{MARK}{reason}"));
        let specific = |mut fields: Value| {
            if self.dialect == Dialect::Copilot {
                return fields;
            }
            fields["hookEventName"] = self.hook.event.into();
            json!({ "hookSpecificOutput": fields })
        };
        Some(match (self.dialect, self.hook.moment) {
            (_, Moment::AfterTool | Moment::Failure) => return None,
            (Dialect::Script(_), _) => json!({ "refusal": refusal, "context": outcome.context }),
            (_, Moment::SessionStart | Moment::Prompt) => {
                specific(json!({ "additionalContext": outcome.context? }))
            }
            (Dialect::Gemini, Moment::BeforeTool) => {
                json!({ "decision": "deny", "reason": refusal? })
            }
            (_, Moment::BeforeTool) => specific(
                json!({ "permissionDecision": "deny", "permissionDecisionReason": refusal? }),
            ),
            (_, Moment::Stop) => json!({ "decision": "block", "reason": refusal? }),
        })
    }
}

/// The first of these fields that holds some text.
fn text(input: &Value, fields: &[&str]) -> Option<String> {
    let mut texts = fields.iter().filter_map(|&field| input[field].as_str());
    let text = texts.find(|text| !text.trim().is_empty())?;
    if text.len() <= MAX_TEXT_BYTES {
        return Some(text.to_owned());
    }
    // A request or a conclusion stands at either end of what was pasted.
    let head = &text[..text.floor_char_boundary(MAX_TEXT_BYTES / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - MAX_TEXT_BYTES / 2)..];
    Some(format!("{head}\n[{} bytes left out]\n{tail}", text.len() - head.len() - tail.len()))
}

/// Copilot's stop event holds no reply, only the path of its event log.
fn reply_in_transcript(path: &str) -> Option<String> {
    let mut file = File::open(path).ok()?;
    let start = file.metadata().ok()?.len().saturating_sub(TRANSCRIPT_TAIL_BYTES);
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut tail = Vec::new();
    file.take(TRANSCRIPT_TAIL_BYTES).read_to_end(&mut tail).ok()?;
    let lines = tail.rsplit(|&byte| byte == b'\n');
    let events = lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    let mut turn = events.take_while(|event| event["type"] != "user.message");
    text(&turn.find(|event| event["type"] == "assistant.message")?["data"], &["content"])
}
