//! Mail: its common design, the outbox that it is sent from, and the page where admins see how that goes.

mod log;
pub mod outbox;
mod smtp;

use askama::Template;
use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::error::Result;
use crate::keys::Keys;
use crate::store::Tx;

pub use log::{api, failure, pages};
pub use smtp::Smtp;

#[derive(Serialize, Deserialize)]
pub struct Mail {
    pub to: String,
    pub subject: String,
    pub text: String,
    pub html: String,
}

#[derive(Template)]
#[template(path = "mail/button.html")]
struct WithButton<'a> {
    subject: &'a str,
    paragraph: &'a str,
    label: &'a str,
    url: &'a str,
}

impl Mail {
    pub fn with_button(to: &str, subject: &str, paragraph: &str, label: &str, url: &str) -> Mail {
        Mail {
            to: to.into(),
            subject: subject.into(),
            text: format!("{paragraph}\n\n{label}:\n{url}\n"),
            html: WithButton { subject, paragraph, label, url }.to_string(),
        }
    }
}

/// The mail is sent if `tx` commits.
pub async fn enqueue(tx: &mut Tx, keys: &Keys, mut mail: Mail) -> Result<()> {
    mail.subject = byleave_engine::visible::line(&mail.subject).into_owned();
    outbox::add::<Smtp>(tx, keys, &mail.to, &mail.subject, &mail).await
}

pub fn start(app: &App) {
    if let Some(smtp) = app.smtp.clone() {
        tokio::spawn(outbox::run(app.clone(), smtp));
    }
}
