//! The real server as a process, on either database.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::process::output_of;
use crate::{Client, Mailbox, Postgres, Process, Ran, binary, eventually, free_port, scratch_dir};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Database {
    Sqlite,
    Postgres,
}

impl Database {
    /// `make test` runs the suite once for each value of `BYLEAVE_TEST_DATABASE`.
    pub fn under_test() -> Database {
        match std::env::var("BYLEAVE_TEST_DATABASE").as_deref() {
            Ok("postgres") => Database::Postgres,
            Ok("sqlite") | Err(_) => Database::Sqlite,
            Ok(other) => panic!("BYLEAVE_TEST_DATABASE is `{other}`, not sqlite or postgres"),
        }
    }
}

pub struct ServerBuilder {
    database: Database,
    settings: BTreeMap<String, String>,
    mailbox: Option<Arc<Mailbox>>,
}

impl ServerBuilder {
    pub fn database(self, database: Database) -> Self {
        ServerBuilder { database, ..self }
    }

    pub fn set(mut self, variable: &str, value: &str) -> Self {
        self.settings.insert(variable.into(), value.into());
        self
    }

    pub fn with_mail(self) -> Self {
        let mailbox = Mailbox::start();
        let builder = self.set("BYLEAVE_SMTP_URL", &mailbox.smtp_url).set("BYLEAVE_MAIL_FROM", "byleave@example.com");
        ServerBuilder { mailbox: Some(Arc::new(mailbox)), ..builder }
    }

    pub fn start(self) -> Server {
        let mut server = self.prepare();
        server.resume();
        server
    }

    /// A server that has not been started yet.
    pub fn prepare(mut self) -> Server {
        if self.database == Database::Postgres {
            self.settings.entry("BYLEAVE_DATABASE_URL".into()).or_insert_with(|| Postgres::shared().create_database());
            self.settings.entry("BYLEAVE_SECRET".into()).or_insert_with(|| "5e".repeat(32));
        }
        let folder = scratch_dir();
        let listen = format!("127.0.0.1:{}", free_port());
        let url = format!("http://{listen}");
        self.settings.insert("BYLEAVE_LISTEN".into(), listen);
        self.settings.entry("BYLEAVE_PUBLIC_URL".into()).or_insert_with(|| url.clone());
        self.settings.entry("BYLEAVE_DATA_DIR".into()).or_insert_with(|| format!("{}/data", folder.path().display()));
        Server { url, settings: self.settings, mailbox: self.mailbox, process: None, folder }
    }
}

pub struct Server {
    pub url: String,
    /// The variables that the next start, and every command, gets.
    pub settings: BTreeMap<String, String>,
    pub process: Option<Process>,
    mailbox: Option<Arc<Mailbox>>,
    folder: TempDir,
}

impl Server {
    pub fn builder() -> ServerBuilder {
        ServerBuilder { database: Database::under_test(), settings: BTreeMap::new(), mailbox: None }
    }

    pub fn start() -> Server {
        Server::builder().start()
    }

    /// A second server on the same database, with the same public URL, not yet started.
    pub fn replica(&self) -> Server {
        ServerBuilder { database: Database::Sqlite, settings: self.settings.clone(), mailbox: self.mailbox.clone() }
            .prepare()
    }

    /// `byleave-server` with this server's settings.
    pub fn command(&self) -> Command {
        let mut command = Command::new(binary("byleave-server"));
        command.env_clear().envs(&self.settings).current_dir(self.folder.path());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command().args(arguments), &[])
    }

    /// Starts the process, on the same address as before.
    pub fn resume(&mut self) {
        let log = File::options().create(true).append(true).open(self.folder.path().join("log")).unwrap();
        let starts = |server: &Server| server.log().matches("listening on http").count();
        let before = starts(self);
        let mut process = Process::start(self.command().stdout(log.try_clone().unwrap()).stderr(log));
        eventually("the server", || {
            assert!(process.0.try_wait().unwrap().is_none(), "the server ended: {}", self.log());
            (starts(self) > before).then_some(())
        });
        self.process = Some(process);
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// SIGTERM, and waits for the end.
    pub fn stop(&mut self) {
        let mut process = self.process.take().expect("a running server");
        process.signal("TERM");
        eventually("the server to end", || process.0.try_wait().unwrap());
    }

    /// Everything that the server has printed.
    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.settings["BYLEAVE_DATA_DIR"].clone().into()
    }

    pub fn mailbox(&self) -> &Mailbox {
        self.mailbox.as_ref().expect("a server built with_mail")
    }

    /// Someone with no token and no cookies yet.
    pub fn visitor(&self) -> Client {
        Client::new(&self.url)
    }

    /// Creates an organization owned by `owner@NAME.example`.
    pub fn org(&self, name: &str) -> Org {
        let owner = format!("owner@{name}.example");
        let made = self.run(&["org", "create", name, "--owner", &owner, "--json"]).success();
        let made: Value = serde_json::from_str(&made.stdout).unwrap();
        let text = |key: &str| made[key].as_str().unwrap_or_else(|| panic!("no {key} in {made}")).to_owned();
        Org {
            id: text("org"),
            url: self.url.clone(),
            api: self.visitor().with_token(&text("api_token")),
            api_token: text("api_token"),
            enroll_token: text("enroll_token"),
            setup_url: text("setup_url"),
            owner,
        }
    }

    /// Runs SQL behind the server's back, to move time or to tamper. Rows are lines, with `|` between columns.
    pub fn sql(&self, statement: &str) -> String {
        match self.settings.get("BYLEAVE_DATABASE_URL") {
            Some(url) => Postgres::sql(url, statement),
            None => {
                let mut sqlite = Command::new("sqlite3");
                output_of(
                    sqlite.args(["-bail", "-cmd", ".timeout 10000"]).arg(self.data_dir().join("byleave.db")),
                    statement,
                )
            }
        }
    }

    /// The whole database as SQL.
    pub fn dump(&self) -> String {
        match self.settings.get("BYLEAVE_DATABASE_URL") {
            Some(url) => output_of(Postgres::program("pg_dump").args(["--no-owner", "--inserts", url]), ""),
            None => self.sql(".dump"),
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- the server's log ends:\n{}", lines[lines.len().saturating_sub(15)..].join("\n"));
        }
    }
}

/// An organization, as `org create` describes it.
#[derive(Clone)]
pub struct Org {
    pub id: String,
    pub url: String,
    pub owner: String,
    /// Holds the owner's API token.
    pub api: Client,
    pub api_token: String,
    pub enroll_token: String,
    pub setup_url: String,
}

impl Org {
    #[track_caller]
    pub fn publish(&self, policy: &str) {
        self.api.send("PUT", "/api/v1/policy", "application/toml", policy.as_bytes()).success();
    }

    /// A client that holds the token of a new device of the owner's.
    pub fn device(&self, name: &str) -> Client {
        Client::new(&self.url).with_token(&self.device_token(name))
    }

    pub fn device_token(&self, name: &str) -> String {
        let device = self.api.post("/api/v1/devices", &json!({"name": name})).success().json();
        device["token"].as_str().unwrap().to_owned()
    }

    /// Every event, in the API's order.
    pub fn events(&self) -> Vec<Value> {
        let (mut events, mut query) = (Vec::new(), String::new());
        loop {
            let page = self.api.get(&format!("/api/v1/events{query}")).expect(200).json();
            events.extend_from_slice(page["items"].as_array().unwrap());
            let Some(next) = page["next"].as_str() else { return events };
            query = format!("?{}", serde_urlencoded::to_string([("cursor", next)]).unwrap());
        }
    }

    pub fn pending(&self) -> Vec<Value> {
        self.api.get("/api/v1/approvals?state=pending").items()
    }

    /// Waits until an approval is open, and gives its id.
    #[track_caller]
    pub fn wait_for_approval(&self) -> String {
        eventually("an approval", || Some(self.pending().first()?["id"].as_str()?.to_owned()))
    }
}
