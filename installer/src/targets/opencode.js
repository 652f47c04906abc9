// Byleave's plugin for OpenCode, written by `byleave install`. It passes each event to the shim and obeys the answer.
import { spawn } from "node:child_process";

const SHIM = "@SHIM@";
const REFUSED = 2;
// Above the longest wait for an approval. OpenCode has no limit of its own.
const TIMEOUT_MS = 900_000;

/** @typedef {Record<string, any>} Fields */
/** @typedef {{status: number | null, stdout: string, stderr: string}} Exit */
/** @typedef {{args?: Fields, result?: Fields, context?: string, prompt?: string}} Answer */

/**
 * @param {string} directory
 * @param {Fields} event
 * @returns {Promise<Exit>}
 */
function runShim(directory, event) {
  return new Promise((resolve) => {
    const shim = spawn(SHIM, ["hook", "opencode"], { cwd: directory, timeout: TIMEOUT_MS, windowsHide: true });
    let stdout = "";
    let stderr = "";
    shim.stdout.setEncoding("utf8").on("data", (text) => (stdout += text));
    shim.stderr.setEncoding("utf8").on("data", (text) => (stderr += text));
    shim.on("error", (error) => resolve({ status: null, stdout, stderr: error.message }));
    shim.on("close", (status) => resolve({ status, stdout, stderr }));
    // A shim that exits early closes the pipe; its status tells why.
    shim.stdin.on("error", () => {});
    shim.stdin.end(JSON.stringify(event));
  });
}

/**
 * OpenCode ignores a new object, so the old one is refilled.
 * @param {Fields} old
 * @param {Fields} fields
 * @returns {void}
 */
function refill(old, fields) {
  for (const key of Object.keys(old)) delete old[key];
  Object.assign(old, fields);
}

/**
 * @param {{directory: string}} project
 * @returns {Promise<Record<string, (input: Fields, output: Fields) => Promise<void>>>}
 */
export async function Byleave({ directory }) {
  /** @type {Fields} */
  let settings = {};
  /** @type {Map<string, string>} Each subagent's session, and the session at the top of its tree. */
  const runs = new Map();
  /** @type {Map<string, string | undefined>} Each started session, and what its model is told. */
  const contexts = new Map();

  /**
   * A refusal throws. So does any other failure before a tool; a broken shim never blocks a start or a prompt.
   * @param {string} type
   * @param {string} session
   * @param {Fields} fields
   * @returns {Promise<Answer>}
   */
  async function ask(type, session, fields) {
    const run = runs.get(session) ?? session;
    const event = { type, run, directory, mcp_servers: Object.keys(settings.mcp ?? {}), ...fields };
    const { status, stdout, stderr } = await runShim(directory, event);
    if (status === 0) return stdout ? JSON.parse(stdout) : {};
    if (status === REFUSED) throw new Error(stderr);
    if (type === "tool.execute.before") throw new Error(`Byleave could not decide. Run: byleave doctor\n${stderr}`);
    return {};
  }

  return {
    async config(config) {
      settings = config;
    },
    async event({ event }) {
      const session = event.type === "session.created" ? event.properties.info : {};
      if (session.parentID) runs.set(session.id, runs.get(session.parentID) ?? session.parentID);
    },
    // The start is sent with the first prompt, which a resumed session has too.
    async "chat.message"({ sessionID }, { parts }) {
      if (!contexts.has(sessionID) && !runs.has(sessionID)) {
        contexts.set(sessionID, (await ask("session.created", sessionID, {})).context);
      }
      /** @type {Fields[]} */
      const texts = parts.filter((/** @type {Fields} */ part) => part.type === "text");
      const { prompt } = await ask("chat.message", sessionID, { prompt: texts.map((part) => part.text).join("\n") });
      if (prompt) texts.forEach((part) => (part.text = prompt));
    },
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const context = contexts.get(sessionID);
      if (context) system.push(context);
    },
    async "tool.execute.before"(input, output) {
      const { args } = await ask("tool.execute.before", input.sessionID, { input, output });
      if (args) refill(output.args, args);
    },
    async "tool.execute.after"(input, output) {
      const { result } = await ask("tool.execute.after", input.sessionID, { input, output });
      if (result) refill(output, result);
    },
  };
}
