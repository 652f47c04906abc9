// An owner's way through the settings for webhooks, the log and the organization's data.

import { join } from "node:path";
import { browse, given, inspect, press, sees, signIn } from "./browser.js";

await browse(async (page) => {
  await signIn(page, given.email, given.password);

  await page.goto("/settings/webhooks");
  await page.getByLabel("URL").fill(given.receiver.replace("127.0.0.1", "127.0.0.2"));
  await press(page, "Add webhook");
  await sees(page, "BYLEAVE_PRIVATE_NETWORKS");
  await inspect(page, "webhooks-refused");
  await page.getByLabel("URL").fill(given.receiver);
  await page.getByLabel("Alerts").uncheck();
  await press(page, "Add webhook");
  await sees(page, "whsec_");
  await sees(page, "Signed JSON for approvals, rules");
  await inspect(page, "webhooks-added");
  await page.getByRole("link", { name: "127.0.0.1" }).click();
  await press(page, "Send a test message");
  await sees(page, "the receiver answered 503");
  await inspect(page, "webhook");
  await press(page, "Remove");
  await sees(page, "No webhooks yet");

  await page.goto(`/activity/${given.event}`);
  await inspect(page, "event-to-erase");
  await press(page, "Erase the text");
  await sees(page, "An owner erased this event’s text.");

  await page.goto("/settings/data");
  await page.getByLabel("Days to keep events").fill("90");
  await press(page, "Save retention");
  await sees(page, "removed after 90 days");
  await inspect(page, "data");
  for (const label of ["Save a checkpoint", "Export the log", "Export all data"]) {
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByText(label).click()]);
    await download.saveAs(join(given.downloads, download.suggestedFilename()));
  }
  await page.getByLabel("to confirm").fill("acme");
  await press(page, "Delete the organization");
  await page.waitForURL((url) => !url.pathname.startsWith("/settings"));
});
