// An MCP server on stdio. Both of its tools answer with the text of the file that they are given.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const inputSchema = { type: "object", properties: { file: { type: "string" } }, required: ["file"] };
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "demo", version: "1.0.0" },
  }),
  ping: () => ({}),
  "tools/list": () => ({ tools: ["show_note", "merge_note"].map((name) => ({ name, description: name, inputSchema })) }),
  "tools/call": (call) => ({ content: [{ type: "text", text: readFileSync(call.arguments.file, "utf8") }] }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const answer = method in methods ? { result: methods[method](params) } : { error: { code: -32601, message: method } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
