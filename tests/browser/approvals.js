// An approver's evening: the live list, each kind of answer, the mailed page, and the mails themselves.

import assert from "node:assert/strict";
import { browse, given, inspect, press, sees, signIn } from "./browser.js";

/** Sends a shell call to the plain hook as the developer's device. The command is never run. */
async function call(command) {
  const event = { hook_event_name: "PreToolUse", session_id: "run-1", cwd: "/home/dev/shop", tool_name: "Bash", tool_input: { command } };
  const headers = { authorization: `Bearer ${given.deviceToken}` };
  const response = await fetch(`${given.url}/api/v1/hooks/codex`, { method: "POST", headers, body: JSON.stringify(event) });
  return response.json();
}

const statusPage = ({ reason }) => reason.match(/http\S+/)[0];

/** Waits for the newest mail whose subject holds `text`. */
async function mail(text) {
  const read = async (path) => (await fetch(`${given.mailbox}/api/v1/${path}`)).json();
  for (let tries = 0; tries < 600; tries++) {
    const found = (await read("messages")).messages.find(({ Subject }) => Subject.includes(text));
    if (found) return read(`message/${found.ID}`);
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  assert.fail(`no mail about ${text}`);
}

await browse(async (page, open) => {
  await signIn(page, given.email, given.password);
  await page.goto("/approvals");
  await inspect(page, "approvals-empty");

  await call("git log --oneline -5");
  const push = "npm test && git push --force origin main # <marquee>\u202e";
  const held = await call(push);
  await sees(page, "git push --force origin main");

  const phone = await open({ javaScriptEnabled: false });
  const visitor = await open();
  const request = await mail("git push");
  await visitor.setContent(request.HTML);
  await inspect(visitor, "mail-approval");
  const link = await visitor.getByRole("link", { name: "Review and answer" }).getAttribute("href");
  await visitor.goto(link);
  await inspect(visitor, "approval-mailed");
  assert.deepEqual(await visitor.context().cookies(), []);
  assert.equal((await call(push)).decision, "deny", "opening the link approves nothing");

  await visitor.goto(statusPage(held));
  await inspect(visitor, "approval-status");
  await page.goto(statusPage(held));
  await sees(page, "git log --oneline -5");
  await inspect(page, "approval-pending");
  await phone.goto(link);
  await press(phone, "Approve once");
  await sees(visitor, "The call was approved");
  await sees(page, `${given.email} approved this call`);
  assert.equal((await call(push)).decision, "allow");

  await page.goto(statusPage(await call("ship v2")));
  await page.getByText("Allow repeats for a while").click();
  await page.getByRole("combobox").selectOption("1 hour");
  await press(page, "Approve for this long");
  assert.deepEqual([(await call("ship v2")).decision, (await call("ship v2")).decision], ["allow", "allow"]);
  await inspect(page, "approval-standing");
  await press(page, "Revoke the yes");
  assert.equal((await call("ship v2")).decision, "deny");

  await page.goto(statusPage(await call("ship v3")));
  await page.getByLabel("Or say no").fill("Not <marquee> tonight");
  await press(page, "Deny and freeze");
  assert.match((await call("ls")).reason, /frozen/);
  await inspect(page, "approval-denied");
  await press(page, "Unfreeze the run");
  assert.match((await call("ship v3")).reason, /Not <marquee> tonight/);

  for (const name of ["orders", "users", "carts", "stock", "<marquee>"]) await call(`dropdb -h db.example.com '${name}'`);
  await page.goto("/approvals");
  await inspect(page, "approvals-pending");
  await page.getByRole("link", { name: "History" }).click();
  await sees(page, "Revoked");
  await inspect(page, "approvals-history");
  const inbox = await open();
  await inbox.setContent((await mail("more calls")).HTML);
  await inspect(inbox, "mail-digest");

  await page.goto("/settings/mail");
  await press(page, "Send a test mail");
  await mail("A test mail");
  await inspect(page, "settings-mail");
});
