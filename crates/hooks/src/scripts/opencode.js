const EDITING_TOOLS = ["write", "edit", "multiedit", "patch", "apply_patch"];

export const Muster = async ({ client, directory }) => {
  if (!muster) return {};

  const tell = (event, session, fields) =>
    report("opencode", event, {
      session_id: session,
      agent_id: subAgents.has(session) ? session : undefined,
      cwd: directory,
      ...fields,
    });
  const subAgents = new Set();
  const created = new Set();
  let current;
  let running = false;

  // opencode cannot be kept from stopping, so a refusal starts its next turn.
  async function stop(session) {
    const { data = [] } = await client.session.messages({ path: { id: session }, query: { limit: 1 } });
    const last = data.findLast(({ info }) => info.role === "assistant");
    const reply = (last?.parts ?? []).filter(({ type }) => type === "text").map(({ text }) => text);
    // After an error, an interrupt or a denied tool, the user has the word.
    const event = last && !last.info.error && last.info.finish !== "tool-calls" ? "Stop" : "StopFailure";
    const { refusal } = await tell(event, session, { last_assistant_message: reply.join("\n") });
    if (!refusal) return;
    await client.session.promptAsync({ path: { id: session }, body: { parts: [{ type: "text", text: refusal }] } });
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (subAgents.has(sessionID)) return;
      const source = created.has(sessionID) ? "startup" : "resume";
      const start = sessionID === current ? {} : await tell("SessionStart", sessionID, { source });
      current = sessionID;
      running = true;
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const turn = await tell("UserPromptSubmit", sessionID, { prompt: typed.map(({ text }) => text).join("\n") });
      const text = [start.context, turn.context].filter(Boolean).join("\n\n");
      const id = `${parts.at(-1)?.id ?? "prt"}_muster`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (!EDITING_TOOLS.includes(tool)) return;
      const { refusal } = await tell("PreToolUse", current ?? sessionID, { tool_name: tool, tool_input: args });
      if (refusal) throw new Error(refusal);
    },

    event: async ({ event: { type, properties } }) => {
      if (type === "session.created") {
        (properties.info.parentID ? subAgents : created).add(properties.info.id);
      } else if (type === "todo.updated") {
        await tell("PostToolUse", properties.sessionID, { tool_input: { todos: properties.todos } });
      } else if (type === "session.idle" && properties.sessionID === current && running) {
        running = false;
        stop(current).catch(() => {});
      }
    },
  };
};
