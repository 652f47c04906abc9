//! A real SMTP server (mailpit), and what it received.

use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{Client, Process, eventually, free_port, scratch_dir, tool};

pub struct Mailbox {
    pub smtp_url: String,
    pub web_url: String,
    /// Mailpit's own API, which can also make it refuse mail (`/api/v1/chaos`).
    pub api: Client,
    _process: Process,
    _folder: TempDir,
}

#[derive(Clone, Debug)]
pub struct Mail {
    pub to: String,
    pub subject: String,
    pub text: String,
    pub html: String,
}

impl Mailbox {
    pub fn start() -> Mailbox {
        Mailbox::start_on(free_port())
    }

    pub fn start_on(smtp_port: u16) -> Mailbox {
        let (smtp, web) = (format!("127.0.0.1:{smtp_port}"), format!("127.0.0.1:{}", free_port()));
        let folder = scratch_dir();
        let mut command = Command::new(tool("mailpit"));
        command.args(["--smtp", &smtp, "--listen", &web, "--disable-version-check", "--smtp-disable-rdns"]);
        command.args(["--enable-chaos", "--database"]).arg(folder.path().join("mail.db"));
        let process = Process::start(command.env_clear().stdout(Stdio::null()).stderr(Stdio::null()));
        let api = Client::new(&format!("http://{web}"));
        eventually("mailpit", || {
            api.try_send("GET", "/readyz", "", &[]).ok().and(std::net::TcpStream::connect(&smtp).ok())
        });
        Mailbox {
            smtp_url: format!("smtp://{smtp}"),
            web_url: format!("http://{web}"),
            api,
            _process: process,
            _folder: folder,
        }
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Mail> {
        let list = self.api.get("/api/v1/messages?limit=500").json();
        let read = |summary: &serde_json::Value| {
            let mail = self.api.get(&format!("/api/v1/message/{}", summary["ID"].as_str().unwrap())).json();
            let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
            Mail {
                to: text(&mail["To"][0]["Address"]),
                subject: text(&mail["Subject"]),
                text: text(&mail["Text"]),
                html: text(&mail["HTML"]),
            }
        };
        list["messages"].as_array().unwrap().iter().rev().map(read).collect()
    }

    /// Waits for a mail to this address that holds `text`, and gives the newest.
    #[track_caller]
    pub fn wait_for(&self, to: &str, text: &str) -> Mail {
        let wanted = |mail: &Mail| mail.to == to && mail.text.contains(text);
        eventually(&format!("a mail to {to} holding `{text}`"), || self.all().into_iter().rfind(wanted))
    }
}

impl Mail {
    /// The first link in the text part that holds `piece`.
    #[track_caller]
    pub fn link(&self, piece: &str) -> String {
        let link = self.text.split_whitespace().find(|word| word.starts_with("http") && word.contains(piece));
        link.unwrap_or_else(|| panic!("no link with `{piece}` in: {}", self.text)).to_owned()
    }
}
