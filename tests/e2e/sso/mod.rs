//! Single sign-on, against a real provider and against one that lies.

mod forged;

use std::process::{Command, Stdio};

use byleave_tests::{Client, Org, PASSWORD, Process, Response, Server, checkout, eventually, free_port};
use serde_json::{Value, json};

const SECRET: &str = "s3cret: with +odd/ characters";

struct Provider {
    issuer: String,
    _process: Process,
}

fn server() -> Server {
    Server::builder().set("BYLEAVE_PRIVATE_NETWORKS", "127.0.0.1").start()
}

fn provider(orgs: &[&Org]) -> Provider {
    let user = |email: &str, groups: &[&str]| json!({"email": email, "email_verified": true, "groups": groups});
    let users = json!({
        "owner": user("Owner@Acme.example", &[]),
        "ana": user("ana@acme.example", &["platform", "unmapped"]),
        "stranger": user("stranger@acme.example", &[]),
        "namesake": user("owner@acme.example", &["platform"]),
        "unverified": {"email": "owner@acme.example", "email_verified": false},
    });
    let redirects: Vec<_> = orgs.iter().map(|org| format!("{}/sso/{}/callback", org.url, org.id)).collect();
    let port = free_port();
    let given = json!({"port": port, "secret": SECRET, "redirects": redirects, "users": users});
    let mut node = Command::new("node");
    node.arg(checkout().join("tests/browser/provider.js")).env("BYLEAVE_TEST_GIVEN", given.to_string());
    let process = Process::start(node.stdout(Stdio::null()).stderr(Stdio::null()));
    eventually("the provider", || std::net::TcpStream::connect(("127.0.0.1", port)).ok());
    Provider { issuer: format!("http://127.0.0.1:{port}"), _process: process }
}

fn configure(org: &Org, issuer: &str, more: Value) -> Response {
    let mut settings = json!({"issuer": issuer, "client_id": "byleave", "client_secret": SECRET});
    settings.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    org.api.json("PUT", "/api/v1/sso", &settings)
}

/// Goes as far as the provider's redirect back to Byleave, and gives that address.
fn visit_provider(org: &Org, provider: &Provider, user: &str) -> (Client, String) {
    let browser = org.api.anonymous();
    let at_provider = browser.at(&provider.issuer);
    let next =
        |response: Response| response.header("location").unwrap_or_else(|| panic!("{}", response.text)).to_owned();
    let page = next(at_provider.get(&next(browser.get(&format!("/sso/{}", org.id)))));
    let back = next(at_provider.get(&next(at_provider.get(&format!("{page}?user={user}")))));
    (browser, back)
}

fn sign_in(org: &Org, provider: &Provider, user: &str) -> (Client, Response) {
    let (browser, back) = visit_provider(org, provider, user);
    let page = browser.follow(browser.get(&back));
    (browser, page)
}

fn role_and_teams(org: &Org, email: &str) -> Value {
    let members = org.api.get("/api/v1/members").items();
    let member = members.iter().find(|member| member["email"] == email).unwrap();
    json!([member["role"], member["teams"]])
}

#[test]
fn groups_give_and_take_roles_and_teams_and_only_known_people_get_in() {
    let server = server();
    let org = server.org("acme");
    let provider = provider(&[&org]);
    let mapped = |name: &str| json!({"groups": [{"name": name, "role": "admin", "team": "Platform"}]});
    configure(&org, &provider.issuer, mapped("platform")).success();
    assert!(!server.dump().contains("s3cret") && !org.api.get("/api/v1/sso").text.contains("s3cret"));

    sign_in(&org, &provider, "ana").1.expect(200);
    assert_eq!(role_and_teams(&org, "ana@acme.example"), json!(["admin", ["platform"]]));
    configure(&org, &provider.issuer, mapped("another")).success();
    sign_in(&org, &provider, "ana").1.expect(200);
    assert_eq!(role_and_teams(&org, "ana@acme.example"), json!(["developer", []]));

    assert!(sign_in(&org, &provider, "unverified").1.expect(403).text.contains("verified"));
    sign_in(&org, &provider, "owner").1.expect(200);
    assert_eq!(role_and_teams(&org, &org.owner), json!(["owner", []]));
    assert!(sign_in(&org, &provider, "namesake").1.expect(403).text.contains("another user"));
    assert!(sign_in(&org, &provider, "stranger").1.expect(403).text.contains("not a member"));
    configure(&org, &provider.issuer, json!({"open": true})).success();
    sign_in(&org, &provider, "stranger").1.expect(200);
    configure(&org, &provider.issuer, json!({"groups": [{"name": "platform", "role": "owner"}]})).expect(400);
}

#[test]
fn a_provider_signs_no_one_in_to_another_organization() {
    let server = server();
    let (acme, rival) = (server.org("acme"), server.org("rival"));
    let victim = acme.owner();
    let provider = provider(&[&acme, &rival]);
    configure(&acme, &provider.issuer, json!({})).success();
    configure(&rival, &provider.issuer, json!({"open": true})).success();
    // The victim's one account is in both organizations.
    let (_, invitation) = rival.invite(&acme.owner, "developer");
    victim.browser.form(&invitation, &[("password", PASSWORD)]).expect(303);
    victim.browser.form("/switch", &[("org", &acme.id)]).expect(303);

    let (browser, home) = sign_in(&rival, &provider, "owner");
    assert!(!home.expect(200).text.contains(&acme.id));
    browser.form("/switch", &[("org", &acme.id)]).expect(404);
    let change = [("current", PASSWORD), ("password", "chosen by the rival")];
    assert!(browser.form("/settings/account/password", &change).status >= 400);

    let (browser, back) = visit_provider(&rival, &provider, "owner");
    browser.get(&back.replace(&rival.id, &acme.id)).expect(403);
    server.visitor().get(&back).expect(403);
}

#[test]
fn once_required_a_password_opens_nothing_until_it_is_turned_off() {
    let server = server();
    let org = server.org("acme");
    let (by_password, provider) = (org.owner().browser, provider(&[&org]));
    configure(&org, &provider.issuer, json!({"required": true})).expect(400);
    configure(&org, &provider.issuer, json!({})).success();
    let (by_provider, _) = sign_in(&org, &provider, "owner");
    configure(&org, &provider.issuer, json!({"required": true})).success();
    let statuses = || [&by_password, &by_provider].map(|browser| browser.get("/members").status);
    assert_eq!(statuses(), [303, 200]);
    org.api.delete("/api/v1/sso").expect(204);
    assert_eq!(statuses(), [200, 303]);
}

#[test]
fn a_provider_on_a_private_address_needs_the_operators_leave() {
    let server = Server::start();
    let refused = configure(&server.org("acme"), &format!("https://127.0.0.1:{}", free_port()), json!({}));
    assert!(refused.expect(400).text.contains("BYLEAVE_PRIVATE_NETWORKS"));
}

mod browser {
    use super::*;

    #[test]
    fn an_owner_sets_it_up_and_a_colleague_joins() {
        let server = server();
        let org = server.org("acme");
        let (owner, provider) = (org.owner(), provider(&[&org]));
        let given = json!({"url": org.url, "owner": owner.email, "password": PASSWORD, "issuer": provider.issuer, "secret": SECRET});
        byleave_tests::browse("sso.js", &given);
        assert_eq!(role_and_teams(&org, "ana@acme.example"), json!(["admin", ["<marquee>"]]));
    }
}
