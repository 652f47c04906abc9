//! Scopes and expiry.

use byleave_tests::Server;
use serde_json::json;

use super::{assert_says, text};

#[test]
fn a_token_is_bounded_by_its_scopes_its_maker_and_its_members_role() {
    let server = Server::start();
    let org = server.org("acme");
    let admin = org.join("admin", "admin");
    let made = admin
        .api
        .post("/api/v1/tokens", &json!({"name": "bot", "scopes": ["enrol", "audit"], "days": 1}))
        .success()
        .json();
    let bot = server.visitor().with_token(&text(&made["token"]));
    assert_eq!(bot.get("/api/v1/me").json()["permissions"], json!(["read", "audit", "enrol"]));
    assert_says(bot.post("/api/v1/teams", &json!({"name": "a"})), 403, "lacks the scope `manage`");
    bot.post("/api/v1/tokens", &json!({"name": "more", "scopes": ["manage"]})).expect(403);
    assert_eq!(
        bot.post("/api/v1/tokens", &json!({"name": "longer", "days": 300})).json()["expires_at"],
        made["expires_at"]
    );
    for days in [0, 367, i64::MAX] {
        bot.post("/api/v1/tokens", &json!({"name": "odd", "days": days})).expect(400);
    }

    bot.get("/api/v1/members").expect(200);
    org.api.json("PATCH", &format!("/api/v1/members/{}", admin.id), &json!({"role": "developer"})).expect(200);
    bot.get("/api/v1/members").expect(403);
    assert!(
        bot.get("/api/v1/tokens").items().iter().all(|token| token["member"] == admin.id && token["token"].is_null())
    );

    bot.delete(&format!("/api/v1/tokens/{}", text(&made["id"]))).expect(204);
    bot.get("/api/v1/me").expect(401);
    server.sql("UPDATE tokens SET expires_at = 1;");
    assert_says(org.api.get("/api/v1/me"), 401, "expired");
}

#[test]
fn only_admins_make_ci_devices() {
    let server = Server::start();
    let org = server.org("acme");
    let admin = org.join("admin", "admin");
    let ci = json!({"name": "job", "kind": "ci", "ci": true, "platform": ""});
    let earlier = server.visitor().with_token(&text(&admin.api.post("/api/v1/tokens", &ci).json()["token"]));
    let attempts = || {
        [
            admin.api.post("/api/v1/tokens", &ci),
            admin.api.post("/api/v1/devices", &ci),
            earlier.post("/api/v1/device", &ci),
        ]
    };
    assert_eq!(attempts().map(|response| response.status), [200; 3]);
    org.api.json("PATCH", &format!("/api/v1/members/{}", admin.id), &json!({"role": "developer"})).expect(200);
    assert_eq!(attempts().map(|response| response.status), [403; 3]);
}
