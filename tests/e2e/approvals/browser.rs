//! Approvals in Chromium.

use byleave_tests::{PASSWORD, browse};

use super::*;

#[test]
fn an_approver_answers_in_the_console_and_from_the_mail() {
    let shop = Shop::with_mail("");
    let owner = shop.org.owner();
    shop.org.api.delete(&format!("/api/v1/members/{}", shop.approver.id)).success();
    let given = json!({
        "url": shop.server.url, "mailbox": shop.server.mailbox().web_url, "email": owner.email, "password": PASSWORD,
        "deviceToken": shop.dev.device_token("Dev's <marquee> laptop"),
    });
    browse("approvals.js", &given);
}
