//! Accounts, members, devices and tenancy.

mod accounts;
mod browser;
mod devices;
mod members;
mod routes;
mod serving;
mod tokens;

use byleave_tests::{Client, Org, Response, shell_event};
use serde_json::Value;

/// What the plain hook endpoint says to a harmless command.
fn harmless(device: &Client) -> Response {
    device.post("/api/v1/hooks/codex", &shell_event("git status"))
}

fn sign_in(at: &Client, email: &str, password: &str) -> (Client, Response) {
    let browser = at.anonymous();
    let response = browser.form("/sign-in", &[("email", email), ("password", password)]);
    (browser, response)
}

fn is_signed_in(browser: &Client) -> bool {
    browser.get("/settings/account").status == 200
}

/// The actions of the organization's administrative events, oldest first.
fn changes(org: &Org) -> Vec<String> {
    let events = org.api.get("/api/v1/events?kind=change&limit=1000").items();
    events.iter().rev().map(|event| text(&event["action"])).collect()
}

#[track_caller]
fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

#[track_caller]
fn assert_says(response: Response, status: u16, words: &str) {
    let said = response.expect(status).text;
    assert!(said.contains(words), "no `{words}` in: {said}");
}
