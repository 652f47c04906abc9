// Follows the console's links to one page of every kind, and inspects each.

import assert from "node:assert/strict";
import { browse, given, inspect, signIn } from "./browser.js";

/** Pages that differ only in an id or a query are of one kind. */
const kind = (url) => new URL(url, given.url).pathname.replace(/\/(\d+|[a-z]+_\w+|[\w.-]{30,})(?=\/|$)/g, "/one");

const faults = [];

async function visit(page, url) {
  const status = (await page.goto(url)).status();
  if (status !== 200 && url !== "/nowhere") faults.push(`${url} answers ${status}`);
  await inspect(page, `${given.name}${kind(url).replaceAll("/", "-")}`).catch((error) => faults.push(error.message));
}

await browse(async (page) => {
  for (const url of given.signed_out) await visit(page, url);
  await signIn(page, given.email, given.password);
  const queue = new Map(["/", ...given.unlinked].map((url) => [kind(url), url]));
  for (const url of queue.values()) {
    if (!(await page.request.head(url)).headers()["content-type"].startsWith("text/html")) continue;
    await visit(page, url);
    const links = await page.locator("a[href^='/']").evaluateAll((all) => all.map((a) => a.href));
    for (const link of links) if (!queue.has(kind(link))) queue.set(kind(link), link);
  }
  faults.push(...given.expected.filter((path) => !queue.has(path)).map((path) => `no link leads to ${path}`));
});
assert.ok(faults.length === 0, faults.join("\n"));
