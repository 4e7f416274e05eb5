const READING_TOOLS = ["read", "grep", "find", "ls"];

export default function (pi) {
  if (!muster) return;

  const tell = (event, ctx, fields) =>
    report("pi", event, {
      session_id: ctx.sessionManager.getSessionId(),
      transcript_path: ctx.sessionManager.getSessionFile(),
      cwd: ctx.cwd,
      ...fields,
    });
  let handoff;

  pi.on("session_start", async (_event, ctx) => {
    const resumed = ctx.sessionManager.getEntries().some((entry) => entry.type === "message");
    handoff = (await tell("SessionStart", ctx, { source: resumed ? "resume" : "startup" })).context;
  });

  pi.on("before_agent_start", async ({ prompt }, ctx) => {
    const { context } = await tell("UserPromptSubmit", ctx, { prompt });
    const content = [handoff, context].filter(Boolean).join("\n\n");
    handoff = undefined;
    if (content) return { message: { customType: "muster", content, display: false } };
  });

  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    if (READING_TOOLS.includes(toolName)) return;
    const { refusal } = await tell("PreToolUse", ctx, { tool_name: toolName, tool_input: input });
    if (refusal) return { block: true, reason: refusal };
  });

  // pi cannot be kept from stopping, so a refusal starts its next run.
  pi.on("agent_end", ({ messages }, ctx) => {
    const last = messages.findLast((message) => message.role === "assistant");
    const reply = (last?.content ?? []).map((part) => part.text ?? "").join("");
    const event = ["error", "aborted"].includes(last?.stopReason) ? "StopFailure" : "Stop";
    tell(event, ctx, { last_assistant_message: reply })
      .then(({ refusal }) => refusal && pi.sendUserMessage(refusal, { deliverAs: "followUp" }))
      .catch(() => {});
  });
}
