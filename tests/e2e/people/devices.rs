//! Enrolling, pairing, freezing, and the states of the Devices page.

use byleave_tests::{Client, Server, eventually};
use serde_json::{Value, json};

use super::{assert_says, changes, harmless, text};

fn laptop() -> Value {
    json!({"name": "laptop", "platform": "linux-x86_64"})
}

fn holder(server: &Server, enrolment: &Value) -> Client {
    server.visitor().with_token(&text(&enrolment["token"]))
}

#[test]
fn a_code_confirmed_in_the_browser_enrols_one_device() {
    let server = Server::start();
    let (dev, shim) = (server.org("acme").join("dev", "developer"), server.visitor());
    let start = || shim.post("/api/v1/pairings", &laptop()).expect(200).json();
    let poll =
        |pairing: &Value| shim.post("/api/v1/pairings/token", &json!({"device_code": pairing["device_code"]})).json();
    let (pairing, declined, late) = (start(), start(), start());
    let typed = text(&pairing["user_code"]).to_lowercase().replace('-', "+");
    let page = dev.browser.get(&format!("/pair?code={typed}")).expect(200);
    assert_eq!(poll(&pairing)["error"], "authorization_pending");
    dev.browser.press("/pair", &page, "Pair this device").expect(303);
    dev.browser.press("/pair", &page, "Pair this device").expect(400);
    let enrolment = poll(&pairing);
    assert_eq!(enrolment["member"], dev.email);
    harmless(&holder(&server, &enrolment)).expect(200);
    assert_eq!(poll(&pairing)["error"], "expired_token");

    dev.browser.press("/pair", &dev.browser.get(&text(&declined["verification_uri_complete"])), "Decline").expect(303);
    assert_eq!(poll(&declined)["error"], "access_denied");
    server.sql("UPDATE pairings SET expires_at = 1;");
    assert_eq!(poll(&late)["error"], "expired_token");
    let guesses = [(); 10].map(|()| dev.browser.get(&text(&late["verification_uri_complete"])).status);
    assert_eq!((guesses[0], guesses[9]), (400, 429));
}

#[test]
fn an_enrolment_token_is_reusable_and_a_ci_device_expires() {
    let mut server = Server::start();
    let org = server.org("acme");
    let ci = org.api.post("/api/v1/tokens", &json!({"name": "CI", "kind": "ci"})).json();
    let enrol = |token: &str| {
        holder(&server, &server.visitor().with_token(token).post("/api/v1/device", &laptop()).expect(200).json())
    };
    let [kept, uninstalled, job] =
        [&org.enroll_token, &org.enroll_token, &text(&ci["token"])].map(|token| enrol(token));
    harmless(&job).expect(200);
    uninstalled.delete("/api/v1/device").expect(200);
    server.stop();
    server.sql("UPDATE devices SET expires_at = expires_at - 13 * 3600000;");
    server.resume();

    harmless(&kept).expect(200);
    assert_says(harmless(&uninstalled), 401, "revoked");
    assert_says(harmless(&job), 401, "expired");
    let devices = org.api.get("/api/v1/devices").items();
    assert_eq!([&devices[1]["health"], &devices[2]["health"]], ["revoked", "expired"]);
}

#[test]
fn a_freeze_refuses_calls_on_every_replica_until_it_is_lifted() {
    let server = Server::start();
    let mut replica = server.replica();
    replica.resume();
    let org = server.org("acme");
    let dev = org.join("dev", "developer");
    let devices = [dev.device("first"), dev.device("second"), org.device("the owner's")];
    let first = text(&dev.api.get("/api/v1/devices").items()[0]["id"]);
    let refused = |url: &str| devices.each_ref().map(|device| harmless(&device.at(url)).text.contains("A drill"));
    for (path, expected) in [
        (format!("devices/{first}"), [true, false, false]),
        (format!("members/{}", dev.id), [true, true, false]),
        ("organization".into(), [true; 3]),
    ] {
        for (frozen, expected) in [(true, expected), (false, [false; 3])] {
            org.api
                .json("PUT", &format!("/api/v1/{path}/freeze"), &json!({"frozen": frozen, "reason": "A drill"}))
                .expect(204);
            assert_eq!(refused(&server.url), expected, "{path}");
            eventually("the replica", || (refused(&replica.url) == expected).then_some(()));
        }
    }
    assert_eq!(changes(&org).iter().filter(|action| action.ends_with("frozen")).count(), 6);
}

#[test]
fn a_device_is_protected_only_while_its_hooks_are_seen_to_fire() {
    let server = Server::start();
    let org = server.org("acme");
    let (owner, device) = (org.owner(), org.device("laptop"));
    org.invite("absent@acme.example", "developer");
    let is = |health: &str, label: &str| {
        assert_eq!(org.api.get("/api/v1/devices").items()[0]["health"], health);
        assert_says(owner.browser.get("/devices"), 200, &format!(">{label}</span>"));
    };
    let report = |started: Option<&str>, version: &str, problems: &[&str]| {
        let agents = json!([{"agent": "codex", "problems": problems}]);
        let state = json!({"shim_version": version, "started": started, "agents": agents, "policy_version": 0});
        device.post("/api/v1/device/check-in", &state).expect(200);
    };
    let current = env!("CARGO_PKG_VERSION");

    report(None, current, &[]);
    is("never_fired", "Never seen firing");
    report(Some("codex"), current, &[]);
    is("protected", "Protected");
    report(None, current, &["not trusted"]);
    is("drifted", "Drifted");
    report(None, "0.0.9", &[]);
    is("old_shim", "Old shim");
    report(None, current, &[]);
    org.publish("# newer");
    is("protected", "Protected");
    server.sql("UPDATE policy_versions SET created_at = created_at - 2 * 3600000;");
    is("stale_policy", "Stale policy");
    server.sql("UPDATE devices SET started_at = started_at - 4 * 86400000;");
    is("quiet", "Quiet");
    harmless(&device).expect(200);
    eventually("the call's time", || {
        (org.api.get("/api/v1/devices").items()[0]["health"] == "protected").then_some(())
    });

    let missing = owner.browser.get("/devices?view=missing").text;
    assert!(missing.contains("absent@acme.example") && !missing.contains("laptop"));
}
