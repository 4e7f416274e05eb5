// Written by `muster integration install`, which replaces this file. It does nothing outside muster.

import { execFile } from "node:child_process";

const muster = process.env.MUSTER_PANE_ID && process.env.MUSTER_BIN_PATH;

// Resolves to {refusal, context}. If muster cannot be reached, the agent goes on.
function report(agent, event, fields) {
  return new Promise((resolve) => {
    const hook = execFile(muster, ["hook", agent, event], (_error, answer) => {
      try {
        resolve(JSON.parse(answer));
      } catch {
        resolve({});
      }
    });
    hook.stdin.on("error", () => {});
    hook.stdin.end(JSON.stringify(fields));
  }).catch(() => ({}));
}

