// The demo has traffic to show on the overview, says that it is a sample, and lets its visitor approve a call.

import assert from "node:assert/strict";
import { browse, given, inspect, press, sees, signIn } from "./browser.js";

await browse(async (page) => {
  await signIn(page, given.email, given.password);
  await page.getByText("every person and call here is a sample").waitFor();
  for (const text of ["cluster-changes", "1 to 5 minutes", "Drifted"]) await sees(page, text);
  assert.ok((await page.locator(".chart rect").count()) > 40);
  await inspect(page, "demo-overview");

  await page.goto("/approvals");
  await page.locator("[data-row]").first().click();
  await press(page, "Approve once");
  await sees(page, "approved this call");
});
