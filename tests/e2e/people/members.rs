//! Invitations, roles, teams and removal.

use byleave_tests::{PASSWORD, Person, Server, shell_event};
use serde_json::{Value, json};

use super::{assert_says, changes, harmless, is_signed_in, text};

#[test]
fn a_pasted_list_invites_each_person_once_or_no_one() {
    let server = Server::start();
    let org = server.org("acme");
    let invite = |people| org.api.post("/api/v1/invitations", &json!({"people": people, "role": "developer"}));
    assert_says(invite("ana@acme.example, bo.acme.example"), 400, "`bo.acme.example` is not a mail address");
    assert_eq!(org.api.get("/api/v1/members").items().len(), 1);

    let invited =
        invite("Ana Silva <Ana@Acme.example>; bo@acme.example\r\nana@acme.example, OWNER@acme.example").items();
    assert_eq!(Vec::from_iter(invited.iter().map(|one| one["link"].is_string())), [true, true, false]);
    let first = org.api.get("/api/v1/members?limit=2").json();
    assert_eq!((&first["items"][0]["name"], &first["next"]), (&json!("Ana Silva"), &json!("bo@acme.example")));
    assert_eq!(org.api.get("/api/v1/members?cursor=bo@acme.example").items()[0]["role"], "owner");

    let renewed = invite("ana@acme.example").items();
    server.visitor().get(&text(&invited[0]["link"])).expect(410);
    server.visitor().get(&text(&renewed[0]["link"])).expect(200);
    server.sql("UPDATE links SET expires_at = 1;");
    server.visitor().form(&text(&renewed[0]["link"]), &[("password", PASSWORD)]).expect(410);
}

#[test]
fn only_owners_make_owners_and_the_last_one_stays() {
    let server = Server::start();
    let org = server.org("acme");
    let (owner, admin) = (org.owner(), org.join("admin", "admin"));
    let path = |person: &Person| format!("/api/v1/members/{}", person.id);
    let set = |by: &Person, whom, role| by.api.json("PATCH", &path(whom), &json!({"role": role})).status;
    let copied =
        admin.api.post("/api/v1/invitations", &json!({"people": "heir@acme.example", "role": "developer"})).items();
    owner
        .api
        .json("PATCH", &format!("/api/v1/members/{}", text(&copied[0]["id"])), &json!({"role": "owner"}))
        .expect(200);
    server.visitor().get(&text(&copied[0]["link"])).expect(410);
    for (people, role) in [("new@acme.example", "owner"), ("heir@acme.example", "developer")] {
        admin.api.post("/api/v1/invitations", &json!({"people": people, "role": role})).expect(403);
    }
    assert_eq!(
        [set(&admin, &admin, "owner"), set(&admin, &owner, "admin"), admin.api.delete(&path(&owner)).status],
        [403; 3]
    );
    assert_eq!([set(&owner, &owner, "admin"), owner.api.delete(&path(&owner)).status], [409; 2]);

    assert_eq!(set(&owner, &admin, "owner"), 200);
    let step_down =
        |person: &Person| person.browser.form(&format!("/members/{}", person.id), &[("role", "admin")]).status;
    let both = std::thread::scope(|scope| {
        [&owner, &admin].map(|person| scope.spawn(move || step_down(person))).map(|done| done.join().unwrap())
    });
    assert!(both == [303, 409] || both == [409, 303], "{both:?}");
}

#[test]
fn removing_a_member_ends_all_that_they_held() {
    let server = Server::start();
    let org = server.org("acme");
    let admin = org.join("admin", "admin");
    let device = admin.device("laptop");
    let copied =
        admin.api.post("/api/v1/invitations", &json!({"people": "friend@acme.example", "role": "admin"})).items();
    harmless(&device).expect(200);
    org.api.delete(&format!("/api/v1/members/{}", admin.id)).expect(204);

    assert_eq!(harmless(&device).expect(401).json()["decision"], "deny");
    admin.api.get("/api/v1/me").expect(401);
    assert!(!is_signed_in(&admin.browser));
    server.visitor().get(&text(&copied[0]["link"])).expect(410);
    assert_eq!(org.api.get("/api/v1/events?kind=call").items().len(), 1);
    let story =
        "organization.created member.invited member.joined token.created device.enrolled member.invited member.removed";
    assert_eq!(changes(&org).join(" "), story);
}

#[test]
fn a_teams_rules_follow_its_members_at_once() {
    let server = Server::start();
    let org = server.org("acme");
    let dev = org.join("dev", "developer");
    let device = dev.device("laptop");
    org.publish(
        "[[rule]]\nid = 'interns'\ndecision = 'deny'\nreason = 'Not yet.'\nprefix = ['ship']\nteams = ['interns']",
    );
    let decision = || -> Value { device.post("/api/v1/hooks/codex", &shell_event("ship")).json()["decision"].take() };
    assert_eq!(decision(), "allow");
    let team = org.team(" Interns", &[&dev]);
    assert_eq!(decision(), "deny");

    assert_says(org.api.post("/api/v1/teams", &json!({"name": "INTERNS"})), 409, "already");
    assert_says(
        org.api.json("PATCH", &format!("/api/v1/members/{}", dev.id), &json!({"teams": ["nope"]})),
        400,
        "no team `nope`",
    );
    assert_eq!(decision(), "deny");
    org.api.delete(&format!("/api/v1/teams/{team}")).expect(204);
    assert_eq!(decision(), "allow");
}
