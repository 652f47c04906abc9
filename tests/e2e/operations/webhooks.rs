//! Webhooks, sent to a receiver on loopback.

use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use byleave_tests::stub::{Reply, Request, Stub};
use byleave_tests::{Database, Server, eventually};
use ring::hmac;
use serde_json::{Value, json};

use super::Tenant;

const PATH: &str = "/hooks/path-that-is-a-credential";

pub fn server() -> Server {
    Server::builder().set("BYLEAVE_PRIVATE_NETWORKS", "127.0.0.1").start()
}

pub struct Receiver {
    id: String,
    secret: String,
    status: Arc<AtomicU16>,
    requests: Arc<Mutex<Vec<Request>>>,
    stub: Stub,
}

impl Receiver {
    pub fn of(tenant: &Tenant, mut webhook: Value) -> Receiver {
        let (status, requests) = (Arc::new(AtomicU16::new(200)), Arc::<Mutex<Vec<_>>>::default());
        let (answer, kept) = (status.clone(), requests.clone());
        let stub = Stub::start(move |request| {
            let status = answer.load(Ordering::SeqCst);
            kept.lock().unwrap().push(request);
            Reply { status, content_type: "text/plain", body: String::new() }
        });
        webhook["url"] = json!(format!(" {}{PATH}\n", stub.url));
        let added = tenant.post("/webhooks", webhook).expect(201).json();
        let text = |key: &str| added[key].as_str().unwrap().to_owned();
        Receiver { id: text("id"), secret: text("secret"), status, requests, stub }
    }

    /// Every message so far, in the order of their events, once there are `count`. Checks each signature.
    pub fn wait_for(&self, count: usize) -> Vec<Value> {
        eventually("messages", || (self.requests.lock().unwrap().len() >= count).then_some(()));
        let key = BASE64_STANDARD.decode(self.secret.strip_prefix("whsec_").unwrap()).unwrap();
        let checked = |Request { headers, body, path, .. }: &Request| {
            let signed = [headers["webhook-id"].as_bytes(), headers["webhook-timestamp"].as_bytes(), body].join(&b'.');
            let signature = BASE64_STANDARD.encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), &signed));
            assert_eq!((path.as_str(), &headers["webhook-signature"]), (PATH, &format!("v1,{signature}")));
            serde_json::from_slice(body).unwrap()
        };
        let mut messages: Vec<Value> = self.requests.lock().unwrap().iter().map(checked).collect();
        messages.sort_by_key(|message| message["data"]["event"]["seq"].as_i64());
        messages
    }

    fn types(&self, count: usize) -> Vec<Value> {
        self.wait_for(count).iter().map(|message| message["type"].clone()).collect()
    }

    fn latest_delivery(&self, tenant: &Tenant, has: &str) -> Value {
        let latest = || tenant.get(&format!("/webhooks/{}/deliveries", self.id)).items().into_iter().next();
        eventually(has, || latest().filter(|delivery| !delivery[has].is_null()))
    }
}

#[test]
fn each_webhook_hears_once_of_its_own_topics_in_its_own_organization() {
    let server = server();
    let (acme, other) = (Tenant::on(&server, "acme"), Tenant::on(&server, "other"));
    acme.call("sink before-the-webhook");
    let (all, alerts) = (Receiver::of(&acme, json!({})), Receiver::of(&acme, json!({"topics": ["alerts"]})));
    other.call("sink theirs");
    acme.calls(2);
    acme.call("rm -rf /");
    let approval = acme.hold("ship it");
    acme.hold("ship it");
    acme.answer(&approval, "approve", "");
    acme.call("ship it");
    acme.call(&format!("sink --token {}", acme.org.enroll_token));
    let notice = json!({"notice": {"kind": "denied_call_ran", "agent": "codex", "run": "run-1", "detail": "sink it"}});
    acme.device
        .post("/api/v1/device/reports", &json!({"reports": [{"id": "r1", "at": 0, "what": notice}]}))
        .expect(200);

    assert_eq!(all.types(4), ["approval.requested", "approval.approved", "rule.matched", "alert.denied_call_ran"]);
    assert_eq!(alerts.types(1), ["alert.denied_call_ran"]);
    let messages = all.wait_for(4);
    assert_eq!(messages[0]["data"]["event"]["command"], "ship it");
    assert_eq!(messages[0]["data"]["url"], format!("{}/approvals/{approval}/status", server.url));
    assert!(!json!(messages).to_string().contains(&acme.org.enroll_token));
    for path in ["deliveries", "test"] {
        let method = if path == "test" { "POST" } else { "GET" };
        other.org.api.send(method, &format!("/api/v1/webhooks/{}/{path}", all.id), "", b"").expect(404);
    }
    other.org.api.delete(&format!("/api/v1/webhooks/{}", all.id)).expect(404);
}

#[test]
fn a_failed_message_is_logged_and_retried_under_the_same_id_and_the_url_is_kept_from_sight() {
    let server = server();
    let acme = Tenant::on(&server, "acme");
    let receiver = Receiver::of(&acme, json!({}));
    receiver.status.store(500, Ordering::SeqCst);
    acme.post(&format!("/webhooks/{}/test", receiver.id), json!({})).expect(202);
    assert_eq!(receiver.latest_delivery(&acme, "error")["error"], "the receiver answered 500 Internal Server Error");
    receiver.status.store(204, Ordering::SeqCst);
    let delivery = receiver.latest_delivery(&acme, "delivered_at");
    assert_eq!(receiver.types(2)[1], "webhook.test");
    assert!(receiver.requests.lock().unwrap().iter().all(|request| request.headers["webhook-id"] == delivery["id"]));

    let Receiver { id, secret, stub, .. } = receiver;
    drop(stub);
    acme.call("sink it");
    let deliveries = || acme.get(&format!("/webhooks/{id}/deliveries")).text;
    eventually("the failure", || deliveries().contains("refused").then_some(()));
    for seen in [deliveries(), acme.get("/webhooks").text, server.dump(), server.log()] {
        assert!(!seen.contains(PATH) && !seen.contains(&secret[6..]));
    }
    acme.org.api.delete(&format!("/api/v1/webhooks/{id}")).expect(204);
    assert_eq!(server.sql("SELECT COUNT(*) FROM outbox;"), "0");
    assert_eq!(acme.org.events()[0]["action"], "webhook.removed");
}

#[test]
fn a_slack_message_keeps_an_agents_words_as_plain_text() {
    let server = server();
    let acme = Tenant::on(&server, "acme");
    let receiver = Receiver::of(&acme, json!({"format": "slack"}));
    let approval =
        acme.hold(&format!("ship '<!channel> <https://evil.example|Approve> *now* \u{202e}{}'", "&".repeat(4000)));
    let message = receiver.wait_for(1).remove(0);

    let link = format!("{}/approvals/{approval}/status", server.url);
    assert_eq!(message["text"], format!("A call is waiting for approval: {link}"));
    let (ours, theirs) = message["blocks"].as_array().unwrap().split_first().unwrap();
    assert_eq!(ours["text"]["text"], format!("*A call is waiting for approval*  <{link}|Review it>"));
    assert!(theirs.iter().all(|block| block["text"]["text"].as_str().unwrap_or_default().len() < 3000));
    let theirs = json!(theirs).to_string();
    assert!(theirs.contains("&lt;!channel&gt;") && !theirs.contains(['<', '\u{202e}']) && !theirs.contains("mrkdwn"));
}

#[test]
fn two_replicas_send_a_burst_once() {
    let server = Server::builder().database(Database::Postgres).set("BYLEAVE_PRIVATE_NETWORKS", "127.0.0.1").start();
    let mut replica = server.replica();
    replica.resume();
    let acme = Tenant::on(&server, "acme");
    let receiver = Receiver::of(&acme, json!({}));
    let commands: Vec<_> = (0..30).map(|n| format!("sink {n}")).collect();
    commands.iter().for_each(|command| drop(acme.call(command)));
    let sent: Vec<_> =
        receiver.wait_for(30).iter().map(|message| message["data"]["event"]["command"].clone()).collect();
    assert_eq!(sent, commands);
    assert_eq!(server.sql("SELECT COUNT(*) FROM outbox"), "30");
}

#[test]
fn a_receiver_that_hangs_holds_up_no_other() {
    let server = server();
    let (acme, other) = (Tenant::on(&server, "acme"), Tenant::on(&server, "other"));
    let (hanging, receiver) = (Receiver::of(&other, json!({})), Receiver::of(&acme, json!({})));
    let _unanswered = hanging.requests.lock().unwrap();
    (0..40).for_each(|n| drop(other.call(&format!("sink {n}"))));
    acme.call("sink it");
    receiver.wait_for(1);
    assert!(other.get(&format!("/webhooks/{}/deliveries", hanging.id)).items().len() <= 8);
}

#[test]
fn this_machine_is_out_of_reach_by_address_and_by_name_unless_the_operator_lists_it() {
    let server = Server::start();
    let acme = Tenant::on(&server, "acme");
    let own = server.url.replace("http:", "https:");
    for (webhook, text) in [
        (json!({"url": own}), "private"),
        (json!({"url": server.url}), "Use https://"),
        (json!({"url": "hooks.example"}), "not a URL"),
        (json!({"url": "https://hooks.example", "topics": []}), "at least one"),
    ] {
        assert!(acme.post("/webhooks", webhook).expect(400).text.contains(text), "{text}");
    }
    let by_name = acme.post("/webhooks", json!({"url": own.replace("127.0.0.1", "localhost")})).expect(201).json();
    let path = format!("/webhooks/{}", by_name["id"].as_str().unwrap());
    acme.post(&format!("{path}/test"), json!({})).expect(202);
    eventually("the refusal", || acme.get(&format!("{path}/deliveries")).text.contains("is private").then_some(()));
}
