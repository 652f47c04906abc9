//! Requests that are too large, too deep, too slow or too many.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use byleave_tests::{Server, eventually, shell_event};

use super::faults::Stop;
use super::{HOOK, Tenant, assert_intact};

fn connect(server: &Server, start: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    // The server may hang up before it has read all.
    let _ = stream.write_all(start.as_bytes());
    stream
}

/// Goes on sending a byte a second, and gives what the server says before it hangs up.
fn trickle(mut stream: TcpStream) -> String {
    stream.set_read_timeout(Some(Duration::from_secs(1))).unwrap();
    let mut said = Vec::new();
    eventually("the server to hang up", || match stream.read_to_end(&mut said) {
        Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => stream.write_all(b"x").err().map(drop),
        _ => Some(()),
    });
    String::from_utf8_lossy_owned(said)
}

fn head(path: &str, token: &str, length: usize) -> String {
    let headers =
        format!("authorization: Bearer {token}\r\ncontent-type: application/json\r\ncontent-length: {length}");
    format!("POST {path} HTTP/1.1\r\nhost: byleave\r\nconnection: close\r\n{headers}\r\n\r\n")
}

#[test]
fn a_trickled_request_is_cut_off_and_holds_up_no_call() {
    let server = Server::start();
    let acme = Tenant::on(&server, "acme");
    let token = acme.org.owner().device_token("slow");
    let starts = [
        "GET /healthz HTTP/1.1\r\nslow: ".to_owned(),
        head(HOOK, &token, 5000),
        head("/api/v1/webhooks", &acme.org.api_token, 5000),
    ];
    let [headers, call, other] = std::thread::scope(|scope| {
        let trickling = starts.map(|start| connect(&server, &start)).map(|stream| scope.spawn(|| trickle(stream)));
        let _idle: Vec<_> = (0..200).map(|_| connect(&server, "GET /")).collect();
        acme.calls(3);
        trickling.map(|trickling| trickling.join().unwrap())
    });
    assert_eq!(headers, "");
    assert!(call.starts_with("HTTP/1.1 400") && call.contains("did not arrive") && call.contains("\"deny\""), "{call}");
    assert!(other.starts_with("HTTP/1.1 400") && other.contains("timeout"), "{other}");
}

#[test]
fn oversize_and_deeply_nested_requests_are_refused_and_the_server_goes_on() {
    let server = Server::start();
    let acme = Tenant::on(&server, "acme");
    let long_header = format!("GET /healthz HTTP/1.1\r\nlong: {}\r\n\r\n", "x".repeat(500_000));
    assert!(trickle(connect(&server, &long_header)).starts_with("HTTP/1.1 431"));
    let oversize = head("/api/v1/webhooks", &acme.org.api_token, 1 << 40) + &" ".repeat((1 << 20) + 1);
    assert!(trickle(connect(&server, &oversize)).contains("too_large"));

    let nested = |open: &str, close: &str| format!("{}{}", open.repeat(50_000), close.repeat(50_000));
    let event = shell_event("x").to_string();
    for (client, method, path, body) in [
        (&acme.org.api, "POST", "/api/v1/webhooks", format!("{{\"topics\": {}}}", nested("[", "]"))),
        (&acme.org.api, "PUT", "/api/v1/policy", format!("rule = {}", nested("[", "]"))),
        (&acme.org.api, "PUT", "/api/v1/policy", format!("{}a = 1", "a.".repeat(50_000))),
        (&acme.device, "POST", HOOK, event.replace("\"x\"", &nested("[", "]"))),
    ] {
        let refusal = client.send(method, path, "application/json", body.as_bytes());
        assert!((400..500).contains(&refusal.status) && refusal.json()["message"].is_string(), "{path}");
    }
    for command in [nested("$(", ")"), nested("{ ", "; }"), nested("eval ", "")] {
        assert_eq!(acme.call(&command), "deny");
    }
    acme.calls(1);
}

#[test]
fn a_tenant_that_floods_with_slow_calls_costs_another_no_answer() {
    let server = Server::start();
    let (acme, flooder) = (Tenant::on(&server, "acme"), Tenant::on(&server, "flooder"));
    let rule = |n| format!("[[rule]]\nid = \"r{n}\"\ndecision = \"deny\"\nreason = \"No.\"\ntool = '[a-z]+.*{n}$'\n");
    flooder.org.publish(&(0..200).map(rule).collect::<String>());
    let (slow, replayed) = (shell_event(&"cat a | sort; ".repeat(300)), shell_event("ls"));
    let (done, flooded) = (AtomicBool::new(false), AtomicUsize::new(0));
    std::thread::scope(|scope| {
        let _stop = Stop(&done);
        for event in [&slow, &slow, &replayed, &replayed, &replayed, &replayed] {
            scope.spawn(|| {
                while !done.load(Ordering::SeqCst) {
                    let answer = flooder.device.post(HOOK, event);
                    assert!(answer.status == 200 || answer.json()["decision"] == "deny", "{}", answer.text);
                    flooded.fetch_add(1, Ordering::SeqCst);
                }
            });
        }
        eventually("the flood", || (flooded.load(Ordering::SeqCst) > 10).then_some(()));
        acme.calls(30);
    });
    assert_eq!(acme.get("/events?kind=call").items().len(), 30);
    assert_intact(&server);
}

#[test]
fn a_large_request_that_stalls_gives_its_memory_back() {
    let server = Server::start();
    let token = server.org("acme").device_token("slow");
    let stalled = connect(&server, &(head(HOOK, &token, 36 << 20) + &" ".repeat(20_000)));
    assert!(trickle(stalled).contains("too slowly"));
    let large = shell_event(&format!("echo {}", "x".repeat(20_000)));
    assert_eq!(server.visitor().with_token(&token).post(HOOK, &large).json()["decision"], "allow");
}
