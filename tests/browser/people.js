import assert from "node:assert/strict";
import { browse, given, inspect, press, sees, signIn } from "./browser.js";

const PASSWORD = "correct horse battery";

async function post(path, body, token = "") {
  const headers = { "content-type": "application/json", authorization: `Bearer ${token}` };
  return (await fetch(`${given.url}/api/v1${path}`, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

await browse(async (owner, open) => {
  await owner.goto(given.link);
  await inspect(owner, "setup");
  await owner.getByLabel("Organization").fill("Acme <marquee>");
  await owner.getByLabel("Email").fill("owner@acme.example");
  await owner.getByLabel("Password").fill(PASSWORD);
  await owner.getByLabel("Start in shadow mode").check();
  await press(owner, "Set up");
  await sees(owner, "/install.sh | sh");
  await owner.goto("/policy/versions");
  await sees(owner, "Start in shadow mode");

  await owner.goto("/teams");
  await owner.getByLabel("Name").fill("Platform");
  await press(owner, "Create team");
  await owner.goto("/members/invite");
  await owner.getByLabel("Addresses").fill("Ana Silva <Ana@acme.example>, bo@acme.example");
  await owner.getByLabel("platform").check();
  await inspect(owner, "invite");
  await press(owner, "Invite");
  await inspect(owner, "invited");

  const ana = await open({ javaScriptEnabled: false });
  await ana.goto(await owner.locator("pre").first().innerText());
  await ana.getByLabel("Password").fill(PASSWORD);
  await press(ana, "Join");
  await sees(ana, "/install.sh | sh");

  const pairing = await post("/pairings", { name: "<marquee>laptop", platform: "linux-x86_64" });
  await owner.goto(pairing.verification_uri_complete);
  await inspect(owner, "pair");
  await ana.goto(pairing.verification_uri_complete);
  await press(ana, "Pair this device");
  const { token } = await post("/pairings/token", pairing);
  const agents = [{ agent: "codex", problems: ["<marquee>its hooks are not trusted"] }];
  await post("/device/check-in", { shim_version: "0.1.0", started: "codex", agents, policy_version: 1 }, token);
  const event = { hook_event_name: "PreToolUse", session_id: "1", cwd: "/project", tool_name: "Bash", tool_input: { command: "ls" } };
  const decision = async () => (await post("/hooks/codex", event, token)).decision;
  assert.equal(await decision(), "allow");

  await owner.goto("/devices");
  await inspect(owner, "devices");
  await owner.getByRole("link", { name: "<marquee>laptop" }).click();
  await press(owner, "Freeze");
  assert.equal(await decision(), "deny");
  await inspect(owner, "device");
  await press(owner, "Unfreeze");
  await owner.goto("/settings/organization");
  await owner.getByLabel("Reason").fill("<marquee>A drill");
  await press(owner, "Freeze");
  assert.equal(await decision(), "deny");
  await inspect(owner, "organization-frozen");
  await press(owner, "Unfreeze");
  assert.equal(await decision(), "allow");

  await owner.goto("/settings/tokens");
  await owner.getByLabel("Name").fill("<marquee>Reports");
  await owner.getByLabel("audit").check();
  await press(owner, "Create token");
  await sees(owner, "byl_api_");
  await inspect(owner, "token");
  await press(owner, "Revoke <marquee>Reports");
  await sees(owner, "No tokens yet");

  await owner.goto("/members");
  await inspect(owner, "members");
  await owner.getByRole("link", { name: "ana@acme.example" }).click();
  await owner.getByLabel("Approver").check();
  await inspect(owner, "member");
  await press(owner, "Save");
  await signIn(ana, "ana@acme.example", PASSWORD);
  await ana.goto("/members?team=platform");
  await sees(ana, "Approver");
  await owner.getByRole("link", { name: "ana@acme.example" }).click();
  await press(owner, "Remove member");
  assert.equal(await decision(), "deny");
  await ana.reload();
  await sees(ana, "Forgot your password?");

  await owner.goto("/devices/add");
  await inspect(owner, "add-device");
  await owner.goto("/settings/account");
  await inspect(owner, "account");
  await owner.getByLabel("Your account").click();
  await press(owner, "Sign out");
  await inspect(owner, "sign-in");
});
