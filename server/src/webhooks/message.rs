//! What a receiver is sent. Its one link opens a page, and approves nothing.

use byleave_engine::visible;
use serde_json::{Value, json};

use crate::activity::{Item, gist};
use crate::app::App;
use crate::approvals::status_url;
use crate::clock::now_ms;
use crate::events::{Event, Kind};

pub const APPROVAL_REQUESTED: &str = "approval.requested";
pub const RULE_MATCHED: &str = "rule.matched";

/// Escaped, this many still fit the 3,000 that Slack takes in a section.
const SLACK_CHARS: usize = 500;

pub struct Message {
    kind: String,
    org: String,
    url: String,
    /// `None` in a test.
    event: Option<Event>,
}

impl Message {
    pub fn new(app: &App, org: &str, kind: String, event: Option<Event>) -> Message {
        let url = match &event {
            Some(Event { approval: Some(id), .. }) => status_url(app, id),
            Some(event) => app.url(&format!("/activity/{}", event.seq)),
            None => app.url("/settings/webhooks"),
        };
        Message { kind, org: org.into(), url, event }
    }

    pub fn standard(self) -> Value {
        let timestamp = crate::page::timestamp(self.event.as_ref().map_or_else(now_ms, |event| event.at));
        let data = json!({"org": self.org, "url": self.url, "event": self.event.map(Item::from)});
        json!({"type": self.kind, "timestamp": timestamp.to_string(), "data": data})
    }

    /// What a user or an agent wrote goes only into plain-text blocks, where it can neither mention, link nor format.
    pub fn slack(self) -> Value {
        let (title, label) = match self.event.as_ref().map(|event| event.kind) {
            None => ("A test message from Byleave", "Open the settings"),
            _ if self.kind == APPROVAL_REQUESTED => ("A call is waiting for approval", "Review it"),
            Some(Kind::Call) => ("A call matched a rule", "See the call"),
            Some(Kind::Approval) => ("News of an approval", "See the approval"),
            Some(_) => ("An alert from Byleave", "Look into it"),
        };
        let heading = format!("*{title}*  <{}|{label}>", self.url);
        let mut blocks = vec![json!({"type": "section", "text": {"type": "mrkdwn", "text": heading}})];
        if let Some(event) = &self.event {
            let headline = event.record.as_ref().map(|record| record.headline());
            let said = headline.into_iter().chain([gist(event)]).filter(|text| !text.is_empty());
            blocks.extend(said.map(|text| json!({"type": "section", "text": plain(&text)})));
            let facts = [
                Some(event.by.clone()),
                event.device_name.clone(),
                event.rule.as_ref().map(|rule| format!("Rule: {rule}")),
                event.decision.map(|decision| format!("Decision: {}", decision.name())),
                event.action.clone(),
            ];
            let facts: Vec<_> =
                facts.iter().flatten().filter(|fact| !fact.is_empty()).map(|fact| plain(fact)).collect();
            blocks.push(json!({"type": "context", "elements": facts}));
        }
        json!({"text": format!("{title}: {}", self.url), "blocks": blocks, "unfurl_links": false, "unfurl_media": false})
    }
}

fn plain(text: &str) -> Value {
    let text = visible::line(text);
    let text = visible::shortened(&text, SLACK_CHARS).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    json!({"type": "plain_text", "text": text, "emoji": false})
}
