// A new user's way from the set-up link to approving a held call. The Rust test plays their terminal and their agent.

import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { browse, given, inspect, press, sees } from "./browser.js";

async function printed(pattern) {
  for (let tries = 0; tries < 600; tries++, await setTimeout(100)) {
    const found = readFileSync(given.terminal, "utf8").match(pattern);
    if (found) return found[1];
  }
  throw new Error(`the installer never printed ${pattern}:\n${readFileSync(given.terminal, "utf8")}`);
}

await browse(async (page) => {
  await page.goto(given.setup_url);
  await page.locator("[name=organization]").fill("Acme");
  await page.locator("[name=email]").fill("owner@acme.example");
  await page.locator("[name=password]").fill(given.password);
  await inspect(page, "first-set-up");
  await press(page, "Set up");

  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: "Copy" }).first().click();
  await sees(page, "Copied");
  writeFileSync(given.clipboard, await page.evaluate(() => navigator.clipboard.readText()));

  await page.goto(await printed(/(http\S+\/pair\S+)\s/));
  await sees(page, await printed(/the code ([\w-]+)\./));
  await inspect(page, "first-pair");
  await press(page, "Pair this device");
  await printed(/(Script done)/);

  await page.getByRole("link", { name: "Approvals" }).first().click();
  await sees(page, "Mail is off");
  await page.getByRole("link", { name: "git push --force origin main" }).click();
  await sees(page, "The agent is waiting");
  await press(page, "Approve once");
  await sees(page, "The agent used the yes");
  await inspect(page, "first-approval");

  await page.getByRole("link", { name: "Activity" }).first().click();
  await page.getByRole("row", { name: /Hold.*git push --force origin main/ }).waitFor();
  await page.getByRole("row", { name: /Allow.*git push --force origin main/ }).waitFor();
});
