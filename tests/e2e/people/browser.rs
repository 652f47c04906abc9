//! From the printed link to a team with devices, in Chromium.

use byleave_tests::{Server, browse};
use serde_json::json;

#[test]
fn an_owner_sets_up_invites_pairs_freezes_and_removes() {
    let server = Server::builder().with_mail().start();
    let log = server.log();
    let link = log.split_whitespace().find(|word| word.contains("/setup/")).expect("a set-up link");
    browse("people.js", &json!({"url": server.url, "link": link}));
    server.mailbox().wait_for("ana@acme.example", "invited you");
}
