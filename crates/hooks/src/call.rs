//! One run of a hook: the agent's event as a report, and the server's outcome as an answer.

use std::path::Path;
use std::time::Duration;

use muster_protocol::api::{HookEvent, HookOutcome, HookReport};
use serde_json::{Value, json};

use crate::agents::{Dialect, Hook, Integration, Moment};
use crate::{copilot, tools};

/// A prompt or a reply is cut to this, so that even escaped it fits a request.
const MAX_TEXT_BYTES: usize = 128 << 10;
const CUT_MARK: &str = " bytes left out]\n";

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
            context_window: input["context_window"]["context_window_size"].as_u64(),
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
            Moment::Prompt => HookEvent::Prompt { text: text(input, &["prompt"])? },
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
                    .or_else(|| text(&copilot::last_message(input)?, &["content"])),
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
        let HookOutcome { refusal, context } = outcome;
        let specific = |mut fields: Value| {
            if self.dialect == Dialect::Copilot {
                return fields;
            }
            fields["hookEventName"] = self.hook.event.into();
            json!({ "hookSpecificOutput": fields })
        };
        Some(match (self.dialect, self.hook.moment) {
            (_, Moment::AfterTool | Moment::Failure) => return None,
            (Dialect::Script(_), _) => json!({ "refusal": refusal, "context": context }),
            (_, Moment::SessionStart | Moment::Prompt) => {
                specific(json!({ "additionalContext": context? }))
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
    let mut texts = fields.iter().filter_map(|&field| Some(input[field].as_str()?.trim()));
    let text = texts.find(|text| !text.is_empty())?;
    if text.len() <= MAX_TEXT_BYTES {
        return Some(text.to_owned());
    }
    // A request or a conclusion stands at either end of what was pasted.
    let head = &text[..text.floor_char_boundary(MAX_TEXT_BYTES / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - MAX_TEXT_BYTES / 2)..];
    Some(format!("{head}\n[{}{CUT_MARK}{tail}", text.len() - head.len() - tail.len()))
}

/// Whether a reported text has lost its middle.
pub fn was_cut(text: &str) -> bool {
    text.len() > MAX_TEXT_BYTES && text.contains(CUT_MARK)
}
