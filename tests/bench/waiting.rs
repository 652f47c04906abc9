//! Thousands of calls waiting for approval at once.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::load::{Connection, request, runtime};
use crate::measure::{cpu_ms, peak_megabytes, percentile};
use crate::throughput::unlimited;

const CALLS: usize = 5000;
const DEVICES: usize = 250;
const IDLE: Duration = Duration::from_secs(10);

pub fn run() {
    let server = unlimited().start();
    let org = server.org("acme");
    org.publish("[approvals]\nwait = \"10m\"");
    let tokens: Vec<_> = (0..DEVICES).map(|n| org.device_token(&format!("d{n}"))).collect();
    let (held, all_held) = mpsc::channel();
    let (resumed, each_resumed) = mpsc::channel();
    let runtime = runtime();
    let _calls = runtime.block_on(async {
        let mut calls = JoinSet::new();
        for (n, token) in tokens.iter().cycle().take(CALLS).enumerate() {
            let mut connection = Connection::open(&server.url).await;
            let ask = request("/api/v1/device/decide", token, &question(n));
            let answer: Value = serde_json::from_slice(&connection.send(&ask).await).unwrap();
            let approval = answer["outcome"]["hold"]["approval"].as_str().expect("a hold").to_owned();
            let wait = request("/api/v1/device/wait", token, &json!({"approval": approval, "wait_ms": 25_000}));
            held.send(approval).unwrap();
            let resumed = resumed.clone();
            calls.spawn(async move {
                while connection.send(&wait).await != br#"{"settled":true}"# {}
                assert!(connection.send(&ask).await.starts_with(br#"{"outcome":"allow""#));
                resumed.send(Instant::now()).unwrap();
            });
        }
        calls
    });
    let (end, ended) = tokio::sync::oneshot::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(|| runtime.block_on(ended));
        let process = server.process.as_ref().unwrap();
        let before = cpu_ms(process);
        std::thread::sleep(IDLE);
        let (cpu, memory) = ((cpu_ms(process) - before) / IDLE.as_millis() as f64 * 100.0, peak_megabytes(process));
        println!("{CALLS} calls waiting: {memory:.0} MB, {cpu:.1}% of a core");
        let owner = org.owner();
        let resume = |approval: String| {
            let pressed = Instant::now();
            owner.approve(&approval);
            (each_resumed.recv().unwrap() - pressed).as_secs_f64() * 1000.0
        };
        let mut times: Vec<_> = all_held.try_iter().step_by(50).map(resume).collect();
        println!(
            "from a yes to its call's allow: median {:.1} ms, worst {:.1} ms",
            percentile(&mut times, 0.5),
            percentile(&mut times, 1.0)
        );
        drop(end);
    });
}

fn question(n: usize) -> Value {
    let action = json!({"shell": {"command": format!("npm publish --tag t{n}"), "dialect": "bash"}});
    let call = json!({"agent": "codex", "stage": "tool", "run": "r", "cwd": "/home/dev/project", "tool": "Bash", "action": action});
    json!({"id": format!("{n:032x}"), "call": call, "facts": {}})
}
