//! Set-up, signing in, resetting, and what a link may never do.

use byleave_tests::{Client, PASSWORD, Server};
use serde_json::json;

use super::{assert_says, changes, is_signed_in, sign_in, text};

const OTHER_PASSWORD: &str = "another long password";

fn printed_link(output: &str) -> String {
    output.split_whitespace().rfind(|word| word.contains("byl_inv_")).expect("a link").to_owned()
}

fn accept(server: &Server, link: &str, password: &str) -> Client {
    let browser = server.visitor();
    browser.form(link, &[("password", password)]).expect(303);
    browser
}

fn reaches(browser: &Client, org: &str) -> bool {
    browser.form("/switch", &[("org", org)]).header("location") == Some("/")
}

#[test]
fn the_printed_link_founds_one_organization() {
    let mut server = Server::start();
    let earlier = printed_link(&server.log());
    server.stop();
    server.resume();
    let (link, browser) = (printed_link(&server.log()), server.visitor());
    assert_says(browser.get("/sign-in"), 200, "not set up yet");
    let form = |organization, password| {
        [("organization", organization), ("email", " Ana@Acme.example"), ("password", password)]
    };
    assert_says(browser.form(&link, &form("Acme", "short")), 400, "from 8 to");
    assert_says(browser.form(&link, &form(" ", PASSWORD)), 400, "name is missing");
    assert_says(browser.follow(browser.form(&link, &form("Acme", PASSWORD))), 200, "/install.sh | sh");
    for spent in [link, earlier] {
        server.visitor().form(&spent, &form("Second", PASSWORD)).expect(410);
    }
    sign_in(&browser, "ANA@acme.example", PASSWORD).1.expect(303);
    server.stop();
    server.resume();
    assert_eq!(server.log().matches("/setup/byl_").count(), 2);
}

#[test]
fn a_login_ends_by_signing_out_by_a_new_password_or_by_age() {
    let server = Server::start();
    let owner = server.org("acme").owner();
    let login = |password| sign_in(&owner.browser, &owner.email, password);
    let (browser, signed_in) = login(PASSWORD);
    let cookie = signed_in.header("set-cookie").unwrap();
    assert!(cookie.contains("HttpOnly; SameSite=Lax"));
    let copy = server.visitor().with_header("cookie", cookie.split(';').next().unwrap());
    assert!(is_signed_in(&copy));
    browser.form("/sign-out", &[]).expect(303);
    assert!(!is_signed_in(&copy));

    let elsewhere = login(PASSWORD).0;
    owner.browser.form("/settings/account/sign-out-others", &[]).expect(303);
    assert!(!is_signed_in(&elsewhere));

    let elsewhere = login(PASSWORD).0;
    let change = |current| {
        owner.browser.form("/settings/account/password", &[("current", current), ("password", OTHER_PASSWORD)])
    };
    assert_says(change("not the password"), 400, "current password is wrong");
    change(PASSWORD).expect(303);
    assert!(is_signed_in(&owner.browser) && !is_signed_in(&elsewhere));
    login(PASSWORD).1.expect(400);
    login(OTHER_PASSWORD).1.expect(303);

    server.sql("UPDATE logins SET expires_at = 1;");
    assert!(!is_signed_in(&owner.browser));
}

#[test]
fn signing_in_returns_to_the_page_but_never_to_another_site() {
    let server = Server::start();
    let owner = server.org("acme").owner();
    assert_eq!(server.visitor().get("/pair?code=B").header("location"), Some("/sign-in?next=%2Fpair%3Fcode%3DB"));
    for (next, to) in
        [("/pair?code=B", "/pair?code=B"), ("//a.example", "/"), ("/\\a.example", "/"), ("/\t/a.example", "/")]
    {
        let response =
            server.visitor().form("/sign-in", &[("email", &owner.email), ("password", PASSWORD), ("next", next)]);
        assert_eq!(response.header("location"), Some(to));
    }
}

#[test]
fn guessing_is_throttled_without_locking_the_owner_out() {
    let server = Server::builder().set("BYLEAVE_TRUSTED_PROXIES", "127.0.0.1").start();
    let owner = server.org("acme").owner();
    let from = |address, password| {
        let browser = server.visitor().with_header("x-forwarded-for", address);
        browser.form("/sign-in", &[("email", &owner.email), ("password", password)]).status
    };
    assert_eq!([(); 10].map(|()| from("192.0.2.1", "a guess")), [400; 10]);
    assert_eq!(from("192.0.2.1", PASSWORD), 429);
    assert_eq!([(); 11].map(|()| from("192.0.2.2", PASSWORD)), [303; 11]);
    server.sql("UPDATE attempts SET expires_at = 1;");
    assert_eq!(from("192.0.2.1", PASSWORD), 303);
}

#[test]
fn a_link_never_opens_or_resets_an_existing_account() {
    let server = Server::start();
    let (acme, rival) = (server.org("acme"), server.org("rival"));
    let owner = acme.owner();
    let impostor = accept(&server, &rival.invite(&owner.email, "developer").1, OTHER_PASSWORD);
    assert!(reaches(&impostor, &rival.id) && !reaches(&impostor, &acme.id));
    assert!(!reaches(&sign_in(&impostor, &owner.email, OTHER_PASSWORD).0, &acme.id));
    let real = sign_in(&impostor, &owner.email, PASSWORD).0;
    assert!(reaches(&real, &acme.id) && !reaches(&real, &rival.id));

    // Nor does claiming an address first give what it is invited to later.
    let squatter = accept(&server, &rival.invite("new@acme.example", "developer").1, OTHER_PASSWORD);
    accept(&server, &acme.invite("new@acme.example", "admin").1, PASSWORD);
    assert!(!reaches(&squatter, &acme.id));
}

#[test]
fn one_password_opens_several_organizations() {
    let server = Server::start();
    let (acme, second) = (server.org("acme"), server.org("second"));
    let owner = acme.owner();
    let (id, link) = second.invite(&owner.email, "developer");
    assert_says(accept(&server, &link, PASSWORD).get("/settings/account"), 200, "Leave second");
    owner.browser.get("/members").expect(200);
    assert!(reaches(&owner.browser, &second.id));
    owner.browser.get("/members").expect(403);
    owner.browser.form(&format!("/members/{id}/remove"), &[]).expect(303);
    assert_says(owner.browser.get("/settings/account"), 200, "Leave acme");
}

#[test]
fn a_form_acts_in_the_organization_whose_page_showed_it() {
    let server = Server::start();
    let (acme, second) = (server.org("acme"), server.org("second"));
    let owner = acme.owner();
    accept(&server, &second.invite(&owner.email, "admin").1, PASSWORD);
    let left_open = owner.browser.get("/settings/organization");
    assert!(reaches(&owner.browser, &second.id));
    owner.browser.press("/settings/organization", &left_open, "Freeze").expect(303);
    assert_eq!(
        [&acme, &second].map(|org| org.api.get("/api/v1/organization").json()["frozen"].is_string()),
        [true, false]
    );

    let part = |name, text| format!("--b\r\ncontent-disposition: form-data; name=\"{name}\"\r\n\r\n{text}\r\n");
    let upload = part("shown_org", &*acme.id) + &part("rules", "prefix_rule(pattern = ['helm'])") + "--b--\r\n";
    owner.browser.send("POST", "/policy/import", "multipart/form-data; boundary=b", upload.as_bytes()).expect(303);
    let is_drafted =
        |org: &str| reaches(&owner.browser, org) && owner.browser.get("/policy/text").text.contains("codex-helm");
    assert!(is_drafted(&acme.id) && !is_drafted(&second.id));
    second.owner().browser.press("/settings/organization", &left_open, "Freeze").expect(409);
}

#[test]
fn a_mailed_link_proves_the_address_and_a_reset_joins_no_strangers_organization() {
    let server = Server::builder().with_mail().start();
    let (acme, rival, third, email) =
        (server.org("acme"), server.org("rival"), server.org("third"), "ana@acme.example");
    let squatter = accept(&server, &rival.invite(email, "developer").1, OTHER_PASSWORD);
    let shown = acme.api.post("/api/v1/invitations", &json!({"people": email, "role": "admin"})).items();
    let ana = accept(&server, &server.mailbox().wait_for(email, "invited you").link("/setup/"), PASSWORD);
    server.visitor().get(&text(&shown[0]["link"])).expect(410);
    assert_says(
        server.visitor().form(&third.invite(email, "developer").1, &[("password", "a third password")]),
        400,
        "already has an account",
    );

    let ask = |email| server.visitor().form("/reset", &[("email", email)]);
    assert_eq!(ask(email).expect(200).text, ask("no-one@acme.example").expect(200).text);
    let link = server.mailbox().wait_for(email, "reset your").link("/reset/");
    server.visitor().get(&link).expect(200);
    server.visitor().get(&link.replace("/reset/", "/setup/")).expect(410);
    let renewed = accept(&server, &link, "the newest password");
    assert_says(renewed.get("/settings/account"), 200, "Leave acme");
    assert!(!reaches(&renewed, &rival.id) && !reaches(&squatter, &acme.id) && !is_signed_in(&ana));
    sign_in(&ana, email, PASSWORD).1.expect(400);
    server.visitor().form(&link, &[("password", OTHER_PASSWORD)]).expect(410);
    assert_eq!([(); 3].map(|()| ask(email).status), [200, 200, 429]);
}

#[test]
fn the_operator_recovers_a_locked_out_owner() {
    let server = Server::start();
    let org = server.org("acme");
    let owner = org.owner();
    server.sql(&format!(
        "INSERT INTO sso_providers VALUES ('{}', 'https://id.example', 'id', 'secret', '{{}}', 1);",
        org.id
    ));
    assert!(!is_signed_in(&owner.browser));
    assert_says(sign_in(&owner.browser, &owner.email, PASSWORD).1, 400, "requires single sign-on");

    assert!(server.run(&["org", "list"]).success().stdout.contains(&org.id));
    for email in [owner.email.as_str(), "heir@acme.example"] {
        let link = printed_link(&server.run(&["org", "recover", "Acme", "--owner", email]).success().stdout);
        accept(&server, &link, OTHER_PASSWORD).get("/settings/organization").expect(200);
    }
    accept(&server, &printed_link(&server.run(&["reset-password", &owner.email]).success().stdout), PASSWORD);
    assert!(changes(&org).contains(&"owner.recovered".into()));
    assert!(server.run(&["org", "recover", "nowhere", "--owner", &owner.email]).stderr.contains("no organization"));
}

#[test]
fn sign_up_is_off_unless_the_operator_opens_it() {
    let form = [("organization", "Acme"), ("email", "ana@acme.example")];
    Server::start().visitor().form("/sign-up", &form).expect(404);
    let server = Server::builder().with_mail().set("BYLEAVE_OPEN_SIGN_UP", "1").start();
    assert!(!server.visitor().form("/sign-up", &form).expect(200).text.contains("byl_"));
    let ana = accept(&server, &server.mailbox().wait_for("ana@acme.example", "Set it up").link("/setup/"), PASSWORD);
    assert_says(ana.get("/settings/account"), 200, "Owner");
}
