//! Members, who join as real people do: by a link and a password.

use serde_json::json;

use crate::{Client, Org};

pub const PASSWORD: &str = "correct horse battery";

#[derive(Clone)]
pub struct Person {
    /// The member's id.
    pub id: String,
    pub email: String,
    /// Signed in to the console.
    pub browser: Client,
    /// Holds a token with every scope that the role allows.
    pub api: Client,
}

impl Person {
    /// A client that holds the token of a new device of this person's.
    pub fn device(&self, name: &str) -> Client {
        self.api.anonymous().with_token(&self.device_token(name))
    }

    pub fn device_token(&self, name: &str) -> String {
        self.api.post("/api/v1/devices", &json!({"name": name})).success().json()["token"].as_str().unwrap().to_owned()
    }

    /// Presses Approve in the console, as an API token cannot for its own member's calls.
    #[track_caller]
    pub fn approve(&self, approval: &str) {
        self.browser.form(&format!("/approvals/{approval}"), &[("answer", "approve")]).expect(303);
    }

    /// Gives the secret of a new token, made in the console.
    pub fn token(&self, fields: &[(&str, &str)]) -> String {
        let page = self.browser.form("/settings/tokens", &[&[("name", "test")], fields].concat()).expect(200).text;
        page[page.find("byl_").expect("a token")..][..51].to_owned()
    }
}

impl Org {
    /// The owner, who follows the set-up link the first time and signs in after that.
    pub fn owner(&self) -> Person {
        let browser = self.api.anonymous();
        if browser.form(&self.setup_url, &[("password", PASSWORD)]).status != 303 {
            browser.form("/sign-in", &[("email", &self.owner), ("password", PASSWORD)]).expect(303);
        }
        let id = self.api.get("/api/v1/me").expect(200).json()["member"]["id"].as_str().unwrap().to_owned();
        Person { id, email: self.owner.clone(), browser, api: self.api.clone() }
    }

    /// Invites an address without mail, and gives the member's id and the link.
    pub fn invite(&self, email: &str, role: &str) -> (String, String) {
        let invited =
            self.api.post("/api/v1/invitations", &json!({"people": email, "role": role, "quiet": true})).items();
        (invited[0]["id"].as_str().unwrap().to_owned(), invited[0]["link"].as_str().unwrap().to_owned())
    }

    /// A new member, whose address is `name` at the owner's domain.
    pub fn join(&self, name: &str, role: &str) -> Person {
        let email = self.owner.replacen("owner", name, 1);
        let ((id, link), browser) = (self.invite(&email, role), self.api.anonymous());
        browser.form(&link, &[("password", PASSWORD)]).expect(303);
        let offered = browser.get("/settings/tokens").expect(200).text;
        let scopes =
            offered.split("name=\"scopes\" value=\"").skip(1).map(|rest| ("scopes", rest.split('"').next().unwrap()));
        let person = Person { id, email, api: browser.anonymous(), browser };
        Person { api: person.api.with_token(&person.token(&scopes.collect::<Vec<_>>())), ..person }
    }

    /// Creates a team with these members, and gives its id.
    pub fn team(&self, name: &str, people: &[&Person]) -> String {
        let team = self.api.post("/api/v1/teams", &json!({"name": name})).success().json();
        for person in people {
            let path = format!("/api/v1/members/{}", person.id);
            let mut teams = self.api.get(&path).json()["teams"].take();
            teams.as_array_mut().unwrap().push(json!(name));
            self.api.json("PATCH", &path, &json!({"teams": teams})).success();
        }
        team["id"].as_str().unwrap().to_owned()
    }
}
