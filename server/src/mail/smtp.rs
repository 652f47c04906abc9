//! The connection to the mail server.

use anyhow::Context;
use lettre::message::header::{HeaderName, HeaderValue};
use lettre::message::{Mailbox, MultiPart};
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use url::{Host, Url};

use super::Mail;
use super::outbox::Channel;
use crate::settings::Settings;
use crate::store::outbox::Parcel;

#[derive(Clone)]
pub struct Smtp {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    pub from: Mailbox,
}

impl Smtp {
    /// `None` when mail is off.
    pub fn new(settings: &Settings, public_url: &str) -> anyhow::Result<Option<Smtp>> {
        let Some(url) = &settings.smtp_url else { return Ok(None) };
        let unusable = "BYLEAVE_SMTP_URL is not a URL such as smtps://user:password@mail.example.com";
        let url = protected(Url::parse(url).context(unusable)?);
        let transport = AsyncSmtpTransport::<Tokio1Executor>::from_url(url.as_str()).context(unusable)?.build();
        let from = match &settings.mail_from {
            Some(from) => from.clone(),
            None => format!("Byleave <byleave@{}>", Url::parse(public_url)?.domain().unwrap_or("localhost")),
        };
        let from =
            from.parse().context("BYLEAVE_MAIL_FROM is not an address such as `Byleave <byleave@example.com>`")?;
        Ok(Some(Smtp { transport, from }))
    }
}

/// Mail holds links that approve, so it leaves this machine unencrypted only if the URL's `tls` says so.
fn protected(mut url: Url) -> Url {
    let on_loopback = match url.host_str().map(Host::parse) {
        Some(Ok(Host::Domain(name))) => name == "localhost",
        Some(Ok(Host::Ipv4(address))) => address.is_loopback(),
        Some(Ok(Host::Ipv6(address))) => address.is_loopback(),
        _ => false,
    };
    if url.scheme() == "smtp" && url.query().is_none() && !on_loopback {
        url.set_query(Some("tls=required"));
    }
    url
}

impl Channel for Smtp {
    const NAME: &str = "mail";
    type Payload = Mail;

    async fn send(&self, parcel: &Parcel, mail: Mail) -> anyhow::Result<()> {
        let message = Message::builder()
            .from(self.from.clone())
            .to(Mailbox::new(None, mail.to.parse()?))
            .subject(mail.subject)
            // The same for every attempt, so that a mailbox can drop a double.
            .message_id(Some(format!("<{}@{}>", parcel.id, self.from.email.domain())))
            // An out-of-office reply would quote the link.
            .raw_header(HeaderValue::new(HeaderName::new_from_ascii_str("Auto-Submitted"), "auto-generated".into()))
            .multipart(MultiPart::alternative_plain_html(mail.text, mail.html))?;
        self.transport.send(message).await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_smtp_needs_starttls_beyond_loopback() {
        for (url, query) in [
            ("smtp://127.0.0.1:1025", None),
            ("smtp://LOCALHOST", None),
            ("smtp://[::1]:25", None),
            ("smtp://mail.example.com:587", Some("tls=required")),
            ("smtp://mailpit:1025?tls=opportunistic", Some("tls=opportunistic")),
            ("smtps://mail.example.com", None),
        ] {
            assert_eq!(protected(url.parse().unwrap()).query(), query, "{url}");
        }
    }
}
