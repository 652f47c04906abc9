//! Every route of the server, as a stranger, as each role and as another tenant. `routes.txt` says what to expect.

use std::collections::BTreeSet;

use byleave_tests::stub::{Reply, Stub};
use byleave_tests::{Client, Org, Person, Response, Server, shell_event};
use serde_json::json;

use super::{changes, text};

struct Route {
    method: &'static str,
    path: &'static str,
    who: &'static str,
    row: Option<&'static str>,
    body: &'static str,
}

fn routes() -> Vec<Route> {
    let lines = include_str!("routes.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let on_line = |line: &'static str| {
        let words: Vec<_> = line.split_whitespace().collect();
        // Without a valid body, a route that lets the caller in changes nothing.
        let (path, who, row, body) = (words[1], words[2], words.get(3).copied(), words.get(4).copied().unwrap_or("?"));
        words[0].split(',').map(move |method| Route { method, path, who, row, body })
    };
    lines.flat_map(on_line).collect()
}

fn filled(path: &str, id: &str) -> String {
    path.split('/').map(|part| if part.starts_with('{') { id } else { part }).collect::<Vec<_>>().join("/")
}

impl Route {
    fn is_api(&self) -> bool {
        self.path.starts_with("/api/")
    }

    fn is_for_members(&self) -> bool {
        !matches!(self.who, "public" | "device" | "enrolment")
    }

    fn send(&self, client: &Client, id: &str) -> Response {
        let kind = if self.is_api() { "application/json" } else { "application/x-www-form-urlencoded" };
        let response = client.send(self.method, &filled(self.path, id), kind, self.body.as_bytes());
        assert!(response.status < 500 && response.header("byleave-version").is_some(), "{self}: {}", response.text);
        response
    }

    fn send_as(&self, person: &Person, id: &str) -> Response {
        self.send(if self.is_api() { &person.api } else { &person.browser }, id)
    }

    fn admits(&self, role: &str) -> bool {
        match self.who.trim_start_matches("own-or-") {
            "read" => true,
            "audit" => role != "developer",
            "approve" => matches!(role, "owner" | "admin" | "approver"),
            "edit_policy" | "manage" => matches!(role, "owner" | "admin"),
            "own" => role == "owner",
            unknown => panic!("{self}: `{unknown}` is no permission"),
        }
    }
}

impl std::fmt::Display for Route {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

fn turned_away(response: &Response) -> bool {
    response.status == 401 || response.header("location").is_some_and(|to| to.starts_with("/sign-in"))
}

/// An organization whose every name holds the word `victim`, and which makes a fresh row of any kind.
struct Victim {
    server: Server,
    org: Org,
    developer: Person,
    receiver: Stub,
}

impl Victim {
    fn new() -> Victim {
        let server = Server::builder().set("BYLEAVE_PRIVATE_NETWORKS", "127.0.0.1").start();
        let org = server.org("victim");
        // Events and versions are numbered in each organization. These numbers are past any that another reaches.
        org.invite(&(0..100).map(|n| format!("p{n}@victim.example\n")).collect::<String>(), "developer");
        for version in 1..=5 {
            let rule = "id = 'victim'\ndecision = 'hold'\nreason = 'Two.'\nprefix = ['ship']\napprovers = ['role:owner', 'role:admin', 'role:approver']";
            org.publish(&format!("# {version}\n[[rule]]\n{rule}"));
        }
        let receiver = Stub::start(|_| Reply { status: 200, content_type: "text/plain", body: String::new() });
        Victim { developer: org.join("maker", "developer"), server, org, receiver }
    }

    fn row(&self, kind: Option<&str>) -> String {
        let name = format!("victim{}", fastrand::u64(..));
        let made = |client: &Client, path: &str, body| text(&client.post(path, &body).success().json()["id"]);
        let hold = || self.developer.device(&name).post("/api/v1/hooks/codex", &shell_event(&format!("ship {name}")));
        let held_call = || {
            hold().expect(200);
            self.org.api.get("/api/v1/events?kind=call&limit=1").items().remove(0)
        };
        match kind {
            None => "0".into(),
            Some("device") => made(&self.developer.api, "/api/v1/devices", json!({"name": name})),
            Some("token") => made(&self.developer.api, "/api/v1/tokens", json!({"name": name})),
            Some("member") => self.org.invite(&format!("{name}@victim.example"), "developer").0,
            Some("team") => self.org.team(&name, &[]),
            Some("version") => "4".into(),
            Some("approval") => text(&held_call()["approval"]),
            Some("frozen-run") => {
                let approval = self.row(Some("approval"));
                made(&self.org.api, &format!("/api/v1/approvals/{approval}/deny"), json!({"freeze_run": true}))
            }
            Some("event") => {
                let seq = held_call()["seq"].to_string();
                self.developer.api.post(&format!("/api/v1/events/{seq}/report"), &json!({"note": name})).success();
                seq
            }
            Some("webhook") => {
                for old in self.org.api.get("/api/v1/webhooks").items() {
                    self.org.api.delete(&format!("/api/v1/webhooks/{}", text(&old["id"]))).success();
                }
                made(&self.org.api, "/api/v1/webhooks", json!({"url": format!("{}/{name}", self.receiver.url)}))
            }
            Some(unknown) => panic!("`{unknown}` is no kind of row"),
        }
    }
}

#[test]
fn the_table_has_every_route_and_the_api_is_described() {
    let server = Server::builder().set("BYLEAVE_LOG_LEVEL", "debug").start();
    let (log, visitor) = (server.log(), server.visitor());
    let router = log.lines().find(|line| line.contains("router=")).expect("the router in the log");
    let paths = router.split('"').filter(|quoted| quoted.starts_with('/') && !quoted.contains("__private__"));
    let mut served = BTreeSet::new();
    for path in paths.filter(|path| !path.starts_with("/static/")) {
        let refused = visitor.send("TRACE", &filled(path, "0"), "", &[]).expect(405);
        let methods = refused.header("allow").unwrap().split(',').filter(|method| *method != "HEAD");
        served.extend(methods.map(|method| format!("{method} {path}")));
    }
    let listed: BTreeSet<_> = routes().iter().map(Route::to_string).collect();
    assert_eq!(Vec::from_iter(served.symmetric_difference(&listed)), [""; 0], "routes.txt and the server differ");

    let document = visitor.get("/api/v1/openapi.json").expect(200).json();
    for route in routes().iter().filter(|route| route.is_api() && route.is_for_members()) {
        assert!(document["paths"][route.path][route.method.to_lowercase()]["summary"].is_string(), "{route}");
    }
    for name in document.to_string().split("#/components/schemas/").skip(1).map(|rest| rest.split('"').next().unwrap())
    {
        assert!(document["components"]["schemas"][name].is_object(), "the schema {name} is missing");
    }
}

#[test]
fn each_route_takes_only_its_own_kind_of_credential() {
    let server = Server::start();
    let org = server.org("acme");
    let (visitor, owner) = (server.visitor(), org.owner());
    let holders = [
        ("nothing", visitor.clone()),
        ("login", owner.browser),
        ("api", owner.api),
        ("device", org.device("laptop")),
        ("enrolment", visitor.with_token(&org.enroll_token)),
    ];
    for route in routes() {
        let right = match route.who {
            "public" => {
                route.send(&visitor, "0");
                continue;
            }
            "device" | "enrolment" => route.who,
            _ if route.is_api() => "api",
            _ => "login",
        };
        for (kind, client) in holders.iter().filter(|(kind, _)| *kind != right) {
            assert!(turned_away(&route.send(client, "0")), "{route} took {kind}");
        }
    }
}

#[test]
fn each_role_reaches_only_what_it_may() {
    let victim = Victim::new();
    let mut people =
        Vec::from(["developer", "auditor", "approver", "admin"].map(|role| (role, victim.org.join(role, role))));
    people.push(("owner", victim.org.owner()));
    let mut wrong = Vec::new();
    for route in routes().iter().filter(|route| route.is_for_members()) {
        let mut row = victim.row(route.row);
        for (role, person) in &people {
            let response = route.send_as(person, &row);
            let hidden = route.row.is_some() && response.status == 404;
            let refused = response.status == 403 || hidden || turned_away(&response);
            if refused == route.admits(role) {
                wrong.push(format!("{route} gave {role} {}", response.status));
            }
            if !refused && route.method != "GET" {
                row = victim.row(route.row);
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_token_with_only_the_read_scope_changes_nothing() {
    let victim = Victim::new();
    let reader = victim.server.visitor().with_token(&victim.org.owner().token(&[]));
    for route in routes().iter().filter(|route| route.is_api() && route.is_for_members() && route.method != "GET") {
        let status = route.send(&reader, &victim.row(route.row)).status;
        assert!(matches!(status, 403 | 404) || route.path == "/api/v1/policy/try", "{route} gave {status}");
    }
}

#[test]
fn another_tenants_owner_finds_nothing() {
    let victim = Victim::new();
    let (owner, outsider) = (victim.org.owner(), victim.server.org("rival").owner());
    for kind in routes().iter().filter_map(|route| route.row).collect::<BTreeSet<_>>() {
        victim.row(Some(kind));
    }
    let (naming, others): (Vec<_>, Vec<_>) =
        routes().into_iter().filter(Route::is_for_members).partition(|route| route.row.is_some());

    let before = changes(&victim.org);
    for route in others {
        assert!(!route.send_as(&outsider, "0").text.contains("victim"), "{route}");
    }
    assert_eq!(outsider.browser.form("/switch", &[("org", &victim.org.id)]).status, 404);
    assert_eq!(changes(&victim.org), before);

    for route in naming {
        let row = victim.row(route.row);
        let (real, missing) = (route.send_as(&outsider, &row), route.send_as(&outsider, "999999"));
        assert_eq!((real.status, real.text), (404, missing.text), "{route}");
        assert_ne!(route.send_as(&owner, &row).status, 404, "{route} finds nothing for its own owner either");
    }
}
