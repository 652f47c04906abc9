//! What one organization's worst traffic costs another on the same server.

use std::time::{Duration, Instant};

use byleave_tests::{Org, shell_event};
use serde_json::json;

use crate::load::{self, Connection, request, runtime};
use crate::measure::{peak_megabytes, percentile, timed};
use crate::throughput::{hook_requests, unlimited};

const TIME: Duration = Duration::from_secs(8);

pub fn run() {
    let server = unlimited().start();
    let (quiet, noisy) = (server.org("quiet"), server.org("noisy"));
    let (calls, token) = (hook_requests(&[quiet.device_token("d")]), noisy.device_token("d"));
    let beside = |name: &str, noise: &(dyn Fn() + Sync)| {
        let mut times = std::thread::scope(|scope| {
            scope.spawn(noise);
            one_by_one(&server.url, &calls)
        });
        let (p99, memory) = (percentile(&mut times, 0.99), peak_megabytes(server.process.as_ref().unwrap()));
        println!("beside {name:<44}p99 {p99:5.1} ms   the server's peak so far {memory:.0} MB");
    };
    let flood = |requests: &[String]| _ = load::apply(&server.url, requests.to_vec(), TIME, usize::MAX);
    let only = |command: String| [request("/api/v1/hooks/codex", &token, &shell_event(&command))];

    beside("a flood of ordinary calls", &|| flood(&hook_requests(std::slice::from_ref(&token))));
    beside("replays", &|| replays(&noisy));
    beside("a flood of 1 MB calls", &|| flood(&only(format!("echo {}", "word ".repeat(200_000)))));
    let rule = |n| format!("[[rule]]\nid = \"r{n}\"\ndecision = \"deny\"\nreason = \"No.\"\ntool = '[a-z]+.*{n}$'\n");
    noisy.publish(&(0..200).map(rule).collect::<String>());
    beside("a flood of slow calls under a slow policy", &|| flood(&only("cat a | sort; ".repeat(1000))));
}

fn replays(org: &Org) {
    let started = Instant::now();
    while started.elapsed() < TIME {
        org.api.post("/api/v1/policy/replay", &json!({"draft": "default = \"hold\""})).success();
        std::thread::sleep(Duration::from_secs(1));
    }
}

/// The time of each call, with a short pause between them.
fn one_by_one(url: &str, requests: &[String]) -> Vec<f64> {
    let (runtime, started) = (runtime(), Instant::now());
    let mut connection = runtime.block_on(Connection::open(url));
    let time = |request: &String| {
        std::thread::sleep(Duration::from_millis(5));
        timed(|| runtime.block_on(connection.send(request))).0
    };
    requests.iter().cycle().take_while(|_| started.elapsed() < TIME).map(time).collect()
}
