//! What a device uploads from its spool.

use serde_json::json;

use super::*;

fn offline_call(command: &str) -> Value {
    let record = json!({
        "agent": "codex", "stage": "tool", "run": "run-1", "cwd": "/home/dev/project", "tool": "Bash",
        "form": {"shell": "bash"}, "text": command, "facts": {}, "decision": "allow",
    });
    json!({"id": new_id(), "at": 1234, "what": {"call": {"record": record, "policy_version": 1}}})
}

fn notice(kind: &str, detail: &str) -> Value {
    json!({"id": new_id(), "at": 1234, "what": {"notice": {"kind": kind, "agent": "codex", "run": "run-1", "detail": detail}}})
}

fn upload(shop: &Shop, reports: &[Value]) {
    shop.device.post("/api/v1/device/reports", &json!({"reports": reports})).expect(200);
}

#[test]
fn each_report_is_recorded_once_even_if_its_question_got_through() {
    let shop = Shop::new("");
    let answered = question("ls");
    ask(&shop.device, &answered);
    let mut reports: Vec<_> = (0..300).map(|n| offline_call(&format!("echo {n}"))).collect();
    reports.extend([reports[0].clone(), changed(&offline_call("ls"), "/id", answered["id"].clone())]);
    upload(&shop, &[]);
    upload(&shop, &reports[..100]);
    at_once(3, |_| upload(&shop, &reports));
    let calls = shop.events("kind=call");
    assert_eq!((calls.len(), &calls[0]["command"], &calls[0]["offline_at"]), (301, &json!("echo 299"), &json!(1234)));
}

#[test]
fn reports_are_masked_and_bounded_again_and_an_unreadable_one_costs_no_other() {
    let shop = Shop::new("");
    let reports = [
        offline_call(&format!("PGPASSWORD=fake-pw psql {}", "x ".repeat(200_000))),
        json!({"id": new_id(), "what": {"from_the_future": "PGPASSWORD=fake-pw"}}),
        notice("denied_call_ran", &format!("PGPASSWORD=fake-pw psql {}", "y ".repeat(200_000))),
        notice("output_redacted", "1 secret"),
    ];
    upload(&shop, &reports);
    upload(&shop, &reports);
    assert_eq!(shop.actions("alert"), ["report_unreadable", "denied_call_ran"]);
    assert_eq!((shop.actions("notice"), shop.events("kind=call").len()), (vec![json!("output_redacted")], 1));
    let dump = shop.server.dump();
    assert!(dump.len() < 200_000 && !dump.contains("fake-pw"), "{} bytes", dump.len());
}
