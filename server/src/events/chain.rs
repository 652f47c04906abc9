//! The stored form of an event, and how it is linked to the one before.

use ring::digest::{Context, SHA256, digest};

/// An event exactly as its row has it.
#[derive(Clone, Debug, Default, sqlx::FromRow, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub seq: i64,
    pub at: i64,
    pub kind: String,
    pub action: Option<String>,
    pub member: Option<String>,
    pub device: Option<String>,
    pub agent: Option<String>,
    pub run: Option<String>,
    pub decision: Option<String>,
    pub shadow: Option<String>,
    pub rule: Option<String>,
    pub approval: Option<String>,
    pub request: Option<String>,
    pub text: String,
    pub detail: String,
    /// Set to [`Entry::digest`] when `text` and `detail` are erased.
    pub erased: Option<String>,
    pub hash: String,
}

/// The last link of an organization's chain: 0 and an empty hash before its first event.
#[derive(Clone, Debug, Default, PartialEq, Eq, sqlx::FromRow)]
pub struct Head {
    pub seq: i64,
    pub hash: String,
}

/// What makes a device's event a repeat of an earlier one: its request, device, decision and approval.
pub type Identity = (Option<String>, Option<String>, Option<String>, Option<String>);

impl Entry {
    /// The SHA-256 of `detail`, a newline and `text`. The chain covers these two only through it.
    pub fn digest(&self) -> String {
        self.erased.clone().unwrap_or_else(|| {
            let mut body = Context::new(&SHA256);
            for piece in [&self.detail, "\n", &self.text] {
                body.update(piece.as_bytes());
            }
            hex::encode(body.finish())
        })
    }

    /// The hash that this entry must have after `previous`: the SHA-256 of a compact JSON array.
    pub fn hash_after(&self, org: &str, previous: &str) -> String {
        let Entry {
            seq, at, kind, action, member, device, agent, run, decision, shadow, rule, approval, request, ..
        } = self;
        let place = (previous, org, seq, at);
        let columns = (kind, action, member, device, agent, run, decision, shadow, rule, approval, request);
        let covered = serde_json::to_vec(&(place, columns, self.digest())).expect("strings and numbers serialize");
        hex::encode(digest(&SHA256, &covered))
    }

    /// Gives the entry its place after `head`, and moves `head` on to it.
    pub fn link(&mut self, org: &str, head: &mut Head) {
        self.seq = head.seq + 1;
        self.hash = self.hash_after(org, &head.hash);
        *head = Head { seq: self.seq, hash: self.hash.clone() };
    }

    pub fn identity(&self) -> Option<Identity> {
        self.request
            .is_some()
            .then(|| (self.request.clone(), self.device.clone(), self.decision.clone(), self.approval.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn linked() -> Entry {
        let mut entry = Entry { kind: "call".into(), text: "ls".into(), detail: "{}".into(), ..Entry::default() };
        entry.link("org", &mut Head { seq: 4, hash: "before".into() });
        entry
    }

    #[test]
    fn the_hash_covers_the_place_the_columns_and_the_body() {
        let edits: [fn(&mut Entry); 5] = [
            |entry| entry.seq += 1,
            |entry| entry.at += 1,
            |entry| entry.decision = Some("deny".into()),
            |entry| entry.text.push('!'),
            |entry| entry.detail.push(' '),
        ];
        for edit in edits {
            let mut entry = linked();
            edit(&mut entry);
            assert_ne!(entry.hash_after("org", "before"), entry.hash);
        }
        assert_ne!(linked().hash_after("other", "before"), linked().hash);
        assert_ne!(linked().hash_after("org", "other"), linked().hash);
    }

    #[test]
    fn an_erased_entry_keeps_its_hash() {
        let entry = linked();
        let erased = Entry { erased: Some(entry.digest()), text: String::new(), detail: String::new(), ..entry };
        assert_eq!(erased.hash_after("org", "before"), erased.hash);
    }
}
