// What every browser test shares. The Rust end-to-end binary starts the server and runs a script here with Node.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";

/** What the Rust test passed: the server's `url`, and whatever else the script needs. */
export const given = JSON.parse(process.env.BYLEAVE_TEST_GIVEN);

const DESKTOP = { width: 1280, height: 800 };
const PHONE = { width: 390, height: 844 };

/**
 * Runs `flow(page, open)` in headless Chromium. `open(options)` gives a page of another person, with its own cookies.
 * A script error or a breach of the content security policy on any page fails the test.
 */
export async function browse(flow) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser"]).toString().trim();
  const browser = await chromium.launch({ executablePath });
  const faults = [];
  const open = async (options = {}) => {
    const context = await browser.newContext({ baseURL: given.url, viewport: DESKTOP, ...options });
    context.setDefaultTimeout(90_000);
    const page = await context.newPage();
    page.on("pageerror", (error) => faults.push(`${page.url()}: ${error}`));
    page.on("console", (line) => line.text().includes("Content Security Policy") && faults.push(line.text()));
    page.on("dialog", (dialog) => dialog.accept());
    return page;
  };
  try {
    await flow(await open(), open);
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

export async function signIn(page, email, password) {
  await page.goto("/sign-in");
  await page.locator("[name=email]").fill(email);
  await page.locator("[name=password]").fill(password);
  await page.locator("[name=password]").press("Enter");
  await page.getByRole("navigation", { name: "Main" }).waitFor();
}

/** Presses the button with this name, and waits for the page that it leads to. */
export async function press(page, name, within = page) {
  const loaded = page.waitForEvent("load");
  await within.getByRole("button", { name, exact: true }).first().click();
  await loaded;
}

/** Waits until the page's main part shows this text. */
export const sees = (page, text) => page.locator("main").getByText(text).filter({ visible: true }).first().waitFor();

/**
 * Checks the page as a light desktop and as a dark phone: axe finds nothing serious, nothing is wider than the screen,
 * and no sample `<marquee>` became an element. With BYLEAVE_TEST_SCREENSHOTS set to a folder, saves a picture of each.
 */
export async function inspect(page, name) {
  await page.evaluate(axe.source);
  assert.equal(await page.locator("marquee").count(), 0, `${name}: text became markup`);
  for (const [screen, size, colorScheme] of [["phone", PHONE, "dark"], ["desktop", DESKTOP, "light"]]) {
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    const folder = process.env.BYLEAVE_TEST_SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${screen}.png`), fullPage: true });
    const { violations } = await page.evaluate(() => globalThis.axe.run({ resultTypes: ["violations"] }));
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    assert.deepEqual(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`), [], `${name} on a ${screen}`);
    const excess = await page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth);
    assert.ok(excess <= 0, `${name} is ${excess}px wider than a ${screen}`);
  }
}
