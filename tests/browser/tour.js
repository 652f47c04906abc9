// Follows the console's links to one page of every kind, and inspects each.

import assert from "node:assert/strict";
import { browse, given, inspect, signIn } from "./browser.js";

/** Pages that differ only in an id or a query are of one kind. */
const kind = (url) => new URL(url, given.url).pathname.replace(/\/(\d+|[a-z]+_\w+|[\w.-]{30,})(?=\/|$)/g, "/one");

async function visit(page, url) {
  const response = await page.goto(url);
  assert.ok(response.status() < 500, `${url} answers ${response.status()}`);
  await inspect(page, `${given.name}${kind(url).replaceAll("/", "-")}`);
  return response.status();
}

await browse(async (page) => {
  for (const url of given.signed_out) await visit(page, url);
  await signIn(page, given.email, given.password);
  const queue = new Map(["/", ...given.unlinked].map((url) => [kind(url), url]));
  for (const url of queue.values()) {
    assert.equal(await visit(page, url), 200, url);
    const links = await page.locator("a[href^='/']:not([download])").evaluateAll((all) => all.map((a) => a.href));
    for (const link of links) if (!queue.has(kind(link))) queue.set(kind(link), link);
  }
  assert.deepEqual(given.expected.filter((path) => !queue.has(path)), [], "pages that no link leads to");
});
