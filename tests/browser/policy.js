// An admin edits, tries, replays, publishes, merges and rolls back the policy.

import assert from "node:assert/strict";
import { browse, given, inspect, press, sees, signIn } from "./browser.js";

const MARKUP = "<marquee>x</marquee>";

const api = (method, path, body) =>
  fetch(`${given.url}/api/v1${path}`, { method, body, headers: { authorization: `Bearer ${given.token}` } });
const live = async () => (await api("GET", "/policy")).text();

/** Guards, the rule form and an upload all go into one draft, in a browser that runs no scripts. */
async function draftWithoutScripts(page) {
  await page.goto("/policy");
  await press(page, "Deny", page.locator("#package-publish"));
  await sees(page, "Unpublished draft");

  await page.goto("/policy/rules");
  await page.getByRole("link", { name: "New rule" }).click();
  await page.locator("[name=id]").fill("deploys");
  await page.locator("[name=reason]").fill(`Deploys need a yes. ${MARKUP}`);
  await page.locator("[name=prefix]").fill("make deploy|release");
  await page.locator("[name=match]").fill("make test");
  await press(page, "Save to draft");
  await sees(page, "make test");
  await page.locator("[name=match]").fill("sudo make release");
  await press(page, "Save to draft");

  const rules = Buffer.from('\uFEFFprefix_rule(pattern = ["helm", "upgrade"], decision = "prompt")\r\n');
  await page.getByLabel("Codex rules file").setInputFiles({ name: "default.rules", mimeType: "text/plain", buffer: rules });
  await press(page, "Import");
  await sees(page, "rules are added");
}

async function correctTheText(page) {
  await page.goto("/policy/text");
  const editor = page.getByLabel("The policy, in TOML");
  const text = await editor.inputValue();
  for (const piece of ["# Keep me", 'package-publish = "deny"', '["make", ["deploy", "release"]]', "helm"]) {
    assert.ok(text.includes(piece), `${piece} is not in:\n${text}`);
  }
  await editor.fill(text.replace("[guards]", 'offline = "maybe"\n[guards]'));
  await press(page, "Save and review");
  await sees(page, "Line 3");
  assert.equal(await page.locator(".editor .wrong .string").textContent(), '"maybe"');
  await inspect(page, "policy-text-error");
  await editor.fill(text);
  await press(page, "Save draft");
}

async function tryAndReplay(page) {
  await page.goto("/policy/try");
  await page.locator("[name=command]").fill(`echo '${MARKUP}' && npm publish`);
  await press(page, "Try it");
  await page.getByRole("region", { name: "Your draft" }).getByText("Deny, won").waitFor();
  await page.getByRole("region", { name: "Live policy" }).getByText("Hold, won").waitFor();
  await inspect(page, "policy-try-result");

  await press(page, "Review and publish");
  await press(page, "Replay");
  await sees(page, "Who is affected");
  await page.locator("#replay").getByText("make deploy").waitFor();
  await inspect(page, "policy-replay");
}

async function meetAConflict(page) {
  await api("PUT", "/policy", `# Keep me, says another admin\n`);
  await page.getByLabel("Note").fill(MARKUP);
  await press(page, "Publish");
  await sees(page, "Conflict");
  assert.ok(!(await live()).includes("deploys"));
  await inspect(page, "policy-conflict");
  await press(page, "Merge into my draft");
  await page.getByLabel("Note").fill(MARKUP);
  await press(page, "Publish");
  await sees(page, "Version 3 is published");
  assert.match(await live(), /says another admin[^]*deploys/);
}

async function editAndRollBack(page) {
  await page.goto("/policy/rules");
  await page.getByRole("link", { name: "Edit deploys" }).click();
  await page.locator("[name=decision]").selectOption("deny");
  await press(page, "Save to draft");
  await press(page, "Review and publish");
  assert.deepEqual(await page.locator(".diff :is(ins, del)").allTextContents(), ['decision = "hold"', 'decision = "deny"']);
  await press(page, "Discard draft");

  await page.goto("/policy/versions/1");
  await press(page, "Roll back to this version");
  assert.equal(await live(), "# Keep me\n");
}

async function allowFromAnEvent(page) {
  await page.goto("/activity");
  await page.getByRole("link", { name: "git push -f origin main" }).click();
  await press(page, "Allow…");
  await inspect(page, "policy-exception");
  await press(page, "Save to draft");
  await press(page, "Review and publish");
  await press(page, "Publish");
  assert.match(await live(), /overrides = \["git-force-push-main"\]/);
}

await browse(async (page, open) => {
  await signIn(page, given.email, given.password);
  await draftWithoutScripts(await open({ javaScriptEnabled: false, storageState: await page.context().storageState() }));
  for (const step of [correctTheText, tryAndReplay, meetAConflict, editAndRollBack, allowFromAnEvent]) await step(page);
});
