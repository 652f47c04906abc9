//! The console, replay, export and verification over a long log. Every event is in the last week, the worst case.

use std::process::Stdio;
use std::time::Duration;

use byleave_tests::{Client, Org, Process, Server};
use serde_json::json;

use crate::load;
use crate::measure::{median, peak_megabytes, timed};
use crate::throughput::{hook_requests, unlimited};

const PAGES: [&str; 14] = [
    "/",
    "/activity",
    "/activity?decision=deny",
    "/activity?agent=gemini",
    "/activity?rule=none-such",
    "/activity?run=run-7",
    "/approvals",
    "/policy",
    "/policy/shadow",
    "/policy/versions",
    "/devices",
    "/members",
    "/api/v1/events",
    "/api/v1/approvals",
];

pub fn run() {
    let mut server = unlimited().start();
    let org = server.org("acme");
    let tokens: Vec<_> = (0..100).map(|n| org.device_token(&format!("d{n}"))).collect();
    let mut filled = 0;
    for size in [500_000, 1_000_000, 5_000_000] {
        filled += load::apply(&server.url, hook_requests(&tokens), Duration::from_secs(1800), size - filled).answered;
        // So that peak memory is that of reading.
        server.stop();
        server.resume();
        std::thread::sleep(Duration::from_secs(3));
        let disk = std::fs::metadata(server.data_dir().join("byleave.db")).unwrap().len();
        println!("{size} events, {} bytes each on disk", disk / filled as u64);
        if size == 1_000_000 { whole_log(&server, &org) } else { pages(&org) }
    }
}

fn pages(org: &Org) {
    let browser = org.owner().browser;
    let time = |path: &str| {
        let client: &Client = if path.starts_with("/api") { &org.api } else { &browser };
        median((0..5).map(|_| timed(|| client.get(path).expect(200)).0))
    };
    let (slowest, page) = PAGES.map(|path| (time(path), path)).into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    println!("  slowest of {} pages and lists: {slowest:.0} ms ({page})", PAGES.len());
    println!("  a search that finds nothing: {:.0} ms", time("/activity?q=none-such"));
}

fn whole_log(server: &Server, org: &Org) {
    let replay = |draft: &str| {
        org.api.post("/api/v1/policy/replay", &json!({"draft": draft})).success();
        while org.api.get("/api/v1/policy/replay").json()["state"] == "running" {
            std::thread::sleep(Duration::from_millis(200));
        }
    };
    let one_rule = "[[rule]]\nid = 'tests'\ndecision = 'hold'\nreason = 'No.'\nprefix = ['npm', 'test']";
    for (name, draft) in [("one new rule", one_rule), ("a draft that changes every call", "default = 'hold'")] {
        println!("  replay of {name}: {:.1} s", timed(|| replay(draft)).0 / 1000.0);
    }
    for format in ["csv", "jsonl"] {
        let (ms, export) = timed(|| org.api.get(&format!("/api/v1/events/export?format={format}")).expect(200));
        println!("  export as {format}, {} MB: {:.1} s", export.text.len() >> 20, ms / 1000.0);
    }
    println!("  the server's peak during those: {:.0} MB", peak_megabytes(server.process.as_ref().unwrap()));
    let mut verify = Process::start(server.command().args(["audit", "verify"]).stdout(Stdio::null()));
    let (ms, status) = timed(|| verify.0.wait().unwrap());
    assert!(status.success());
    println!("  audit verify: {:.1} s", ms / 1000.0);
}
