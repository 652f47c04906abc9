// A developer follows their own activity and reports a wrong block, which an admin then closes.

import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { browse, given, inspect, press, sees, signIn } from "./browser.js";

const ask = (command) =>
  fetch(`${given.url}/api/v1/hooks/codex`, {
    method: "POST",
    headers: { authorization: `Bearer ${given.device}` },
    body: JSON.stringify({ ...given.event, tool_input: { command } }),
  });

await browse(async (page, open) => {
  await signIn(page, given.developer, given.password);
  await page.keyboard.press("g");
  await page.keyboard.press("e");
  await sees(page, "No activity in this time");
  await ask("echo '<marquee>arrives live</marquee>'");
  await ask("=1+1; rm -rf ~");
  await sees(page, "<marquee>arrives live</marquee>");

  await page.keyboard.press("/");
  await page.keyboard.type("RM -RF");
  await press(page, "Filter");
  assert.equal(new URL(page.url()).searchParams.get("q"), "RM -RF");
  assert.equal(await page.locator("[data-row]").count(), 1);
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Export CSV" }).click();
  assert.match(await text(await (await download).createReadStream()), /"'=1\+1; rm -rf ~"/);

  await page.keyboard.press("j");
  await page.keyboard.press("Enter");
  await page.getByLabel("Tell the admins why").fill("<marquee>It is a scratch home</marquee>");
  await inspect(page, "developer-event");
  await press(page, "Report a wrong block");
  await page.getByRole("link", { name: "See the whole run" }).click();
  await sees(page, "Codex run");
  assert.match((await page.locator(".timeline li").allTextContents()).join(), /arrives live[^]*rm -rf/);
  await page.goto("/");
  await inspect(page, "developer-overview");

  const admin = await open();
  await signIn(admin, given.admin, given.password);
  await admin.getByRole("link", { name: "It is a scratch home" }).click();
  await press(admin, "Close report");
  await sees(admin, "reviewed by");
});
