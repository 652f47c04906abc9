// An owner sets up single sign-on, tries it and requires it; then a colleague joins through a group.

import { browse, given, inspect, press, sees, signIn } from "./browser.js";

async function atProvider(page, user) {
  await page.getByLabel("User").fill(user);
  await page.getByRole("button", { name: "Continue" }).click();
  await page.getByRole("navigation", { name: "Main" }).waitFor();
}

await browse(async (page, open) => {
  await page.goto("/sso");
  await inspect(page, "sso-choose");
  await signIn(page, given.owner, given.password);
  await page.goto("/settings/sso");
  await inspect(page, "sso-empty");
  await page.getByLabel("Issuer").fill(given.issuer);
  await page.getByLabel("Client id").fill("byleave");
  await page.getByLabel("Client secret").fill(given.secret);
  await page.locator("[name=group]").first().fill("platform");
  await page.locator("[name=role]").first().selectOption("admin");
  await page.locator("[name=team]").first().fill("<marquee>");
  await press(page, "Save");
  await page.getByLabel("Require single sign-on").check();
  await press(page, "Save");
  await sees(page, "before you require it");
  await page.getByRole("link", { name: "Try signing in" }).click();
  await atProvider(page, "owner");
  await page.getByLabel("Require single sign-on").check();
  await press(page, "Save");
  await sees(page, "Single sign-on is saved.");
  await inspect(page, "sso");

  const colleague = await open({ javaScriptEnabled: false });
  await colleague.goto("/members");
  await colleague.getByRole("link", { name: "Use single sign-on" }).click();
  await atProvider(colleague, "ana");
  await sees(colleague, "ana@acme.example");
});
