//! What holds for the whole server: headers, errors, secrets at rest, and downloads.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use byleave_tests::{Database, PASSWORD, Server, scratch_dir};
use serde_json::json;

use super::{assert_says, harmless, sign_in};

#[test]
fn every_failure_is_a_problem_in_the_api_and_a_page_elsewhere() {
    let server = Server::start();
    let api = server.org("acme").api;
    let post = |kind, body: &[u8]| api.send("POST", "/api/v1/teams", kind, body);
    for (response, status, code) in [
        (api.get("/api/v1/nothing"), 404, "not_found"),
        (api.delete("/api/v1/teams"), 405, "method_not_allowed"),
        (api.get("/api/v1/teams?limit=many"), 400, "invalid"),
        (post("application/json", b"{"), 400, "invalid"),
        (post("application/json", b"{\"name\": 1}"), 400, "invalid"),
        (post("text/plain", b"{}"), 415, "unsupported_media_type"),
        (post("application/json", &vec![b' '; 1024 * 1024 + 1]), 413, "too_large"),
    ] {
        assert!(response.header("byleave-version").is_some() && response.header("request-id").is_some());
        assert_eq!(response.expect(status).json()["error"], code);
    }
    assert_eq!(api.post("/api/v1/teams", &json!({"name": "a\0b"})).status, 200);
    let page = server.visitor().get("/nothing");
    assert!(page.header("content-security-policy").unwrap().starts_with("default-src 'none'"));
    assert_says(page, 404, "<h1>Page not found");
}

#[test]
fn a_refusal_reaches_a_client_that_is_still_sending() {
    let server = Server::start();
    let stranger = server.visitor().with_token("unknown");
    for _ in 0..3 {
        stranger.send("POST", "/api/v1/device/decide", "application/json", &vec![b' '; 20 << 20]).expect(401);
    }
}

#[test]
fn a_form_from_another_site_is_ignored() {
    let server = Server::start();
    let owner = server.org("acme").owner();
    let create = |header, value| owner.browser.with_header(header, value).form("/teams", &[("name", "a")]).status;
    assert_eq!(
        [create("origin", "https://other.example"), create("origin", "null"), create("sec-fetch-site", "same-site")],
        [403; 3]
    );
    assert_eq!(create("origin", &server.url), 303);
}

#[test]
fn no_token_link_or_password_is_stored_or_logged() {
    let server = Server::builder().set("BYLEAVE_LOG_LEVEL", "debug").with_mail().start();
    let startup = server.log().len();
    let org = server.org("acme");
    harmless(&org.join("dev", "developer").device("laptop")).expect(200);
    org.api.post("/api/v1/invitations", &json!({"people": "ana@acme.example", "role": "admin"})).expect(200);
    sign_in(&org.owner().browser, PASSWORD, PASSWORD).1.expect(400);
    server.visitor().get(&format!("{}/more?token={}", org.setup_url, org.api_token)).expect(404);
    let (log, dump) = (server.log().split_off(startup), server.dump());
    assert!(log.contains("/setup/{token}") && dump.contains("$argon2id$"));
    for kept in [log, dump] {
        assert!(!kept.contains("byl_") && !kept.contains(PASSWORD), "{kept}");
    }
}

#[test]
fn only_the_servers_user_can_read_its_data() {
    let server = Server::builder().database(Database::Sqlite).start();
    for path in ["", "byleave.secret", "byleave.db", "byleave.db-wal"].map(|name| server.data_dir().join(name)) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
}

#[test]
fn the_server_offers_shims_and_says_what_to_do_about_a_missing_one() {
    let folder = scratch_dir();
    fs::create_dir(folder.path().join("macos-aarch64")).unwrap();
    fs::write(folder.path().join("macos-aarch64/byleave"), "abc").unwrap();
    let server = Server::builder().set("BYLEAVE_DOWNLOADS_DIR", folder.path().to_str().unwrap()).start();
    let visitor = server.visitor().with_header("x-forwarded-host", "other.example");
    for script in ["/install.sh", "/install.ps1"] {
        assert_says(visitor.get(script), 200, &format!("'{}'", server.url));
    }
    assert_says(visitor.get("/downloads/macos-aarch64/byleave"), 200, "abc");
    assert_says(visitor.get("/downloads/macos-aarch64/byleave.sha256"), 200, "ba7816bf8f01cfea414140de5dae2223");
    assert_says(visitor.get("/downloads/windows-aarch64/byleave"), 404, "BYLEAVE_DOWNLOADS_DIR");
    visitor.get("/downloads/.%2Fmacos-aarch64/byleave").expect(404);
}
