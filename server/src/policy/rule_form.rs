//! The fields of the rule form, and how what is typed in each becomes a value of the policy.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::edit::RuleKeys;

/// What is typed in each field, by key.
pub type Typed = BTreeMap<String, String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    Code,
    Number,
    Flag,
    /// Each choice's value and label.
    Choice(&'static [(&'static str, &'static str)]),
    /// Separated by commas.
    List,
    /// One on each line, for values that may hold commas.
    Lines,
    /// A `name = value` on each line.
    Pairs,
    /// A command's words, with `|` between alternatives.
    Words,
}

pub struct Field {
    pub key: &'static str,
    pub label: &'static str,
    pub kind: Kind,
    pub hint: &'static str,
}

pub struct Section {
    pub title: &'static str,
    /// Shown closed until one of its fields is filled.
    pub optional: bool,
    pub fields: &'static [Field],
}

const fn field(key: &'static str, label: &'static str, kind: Kind, hint: &'static str) -> Field {
    Field { key, label, kind, hint }
}

const DECISIONS: Kind =
    Kind::Choice(&[("hold", "Hold for approval"), ("deny", "Deny"), ("allow", "Allow"), ("rewrite", "Rewrite")]);
const STAGES: Kind =
    Kind::Choice(&[("", "Any"), ("tool", "Before a tool runs"), ("permission", "Leaving the sandbox")]);
const ONLY_OR_NEVER: Kind = Kind::Choice(&[("", "Either way"), ("true", "Only then"), ("false", "Never then")]);

#[rustfmt::skip]
pub const SECTIONS: &[Section] = &[
    Section { title: "The rule", optional: false, fields: &[
        field("id", "Name", Kind::Code, "Short, such as cluster-changes."),
        field("decision", "Decision", DECISIONS, "When rules disagree, the strictest wins."),
        field("reason", "Reason", Kind::Text, "The agent and the approver both read this."),
        field("instead", "What to do instead", Kind::Text, "Optional advice for the agent."),
    ] },
    Section { title: "It matches when all of these do", optional: false, fields: &[
        field("prefix", "Command starts with", Kind::Words, "Such as kubectl apply|delete."),
        field("effect", "Effect", Kind::List, "Whatever the tool, such as git.push or fs.write."),
        field("path", "Paths", Kind::Lines, "One pattern on each line, such as migrations/**."),
        field("host", "Hosts", Kind::Lines, "One on each line, such as *.example.com."),
    ] },
    Section { title: "Examples, checked on every publish", optional: false, fields: &[
        field("match", "Must match", Kind::Lines, "One command on each line."),
        field("not_match", "Must not match", Kind::Lines, "One command on each line."),
    ] },
    Section { title: "Tools and targets", optional: true, fields: &[
        field("tool", "Tool name", Kind::Code, "A regular expression, such as ^mcp__github__merge_."),
        field("mcp_server", "MCP servers", Kind::List, "Separated by commas."),
        field("arguments", "MCP arguments", Kind::Pairs, "A name = regular expression on each line."),
        field("target", "The effect's target", Kind::Lines, "A branch, table or resource on each line."),
        field("stage", "Moment", STAGES, ""),
    ] },
    Section { title: "For whom, where and until when", optional: true, fields: &[
        field("members", "Members", Kind::List, "Addresses, separated by commas."),
        field("teams", "Teams", Kind::List, "Names, separated by commas."),
        field("repositories", "Repositories", Kind::List, "Such as github.com/acme/shop."),
        field("branches", "Branches", Kind::List, "Such as main, release/*."),
        field("agents", "Agents", Kind::List, "codex, claude, gemini, copilot or opencode."),
        field("expires", "Until", Kind::Code, "A last day in UTC, as YYYY-MM-DD, or an exact time."),
        field("subagent", "When a subagent calls", ONLY_OR_NEVER, ""),
        field("ci", "When the device is a CI job", ONLY_OR_NEVER, ""),
    ] },
    Section { title: "Who approves a hold", optional: true, fields: &[
        field("approvers", "Approvers", Kind::List, "developer, role:admin, team:dba or an address."),
        field("quorum", "People needed", Kind::Number, "One, unless you ask for more."),
        field("escalate_after", "Escalate after", Kind::Code, "Such as 10m."),
        field("escalate_to", "Escalate to", Kind::List, "Written like the approvers."),
        field("open_for", "Open for", Kind::Code, "Such as 30m. An hour if left empty."),
        field("sign_in", "Require signing in", Kind::Flag, "The mailed link alone cannot approve."),
    ] },
    Section { title: "Exceptions, rewrites and limits", optional: true, fields: &[
        field("overrides", "Overrides", Kind::List, "The rules and guards that this allow rule lifts."),
        field("limit", "Only past this rate", Kind::Code, "For each member, such as 10/1h."),
        field("replace", "Words to replace", Kind::Pairs, "For a rewrite, such as --force = --force-with-lease."),
        field("notify", "Notify", Kind::List, "desktop, webhook or both."),
        field("shadow", "Shadow mode", Kind::Flag, "Record what it would stop, and stop nothing."),
        field("locked", "Locked", Kind::Flag, "No allow rule can lift it."),
    ] },
];

fn fields() -> impl Iterator<Item = &'static Field> {
    SECTIONS.iter().flat_map(|section| section.fields)
}

/// Where a key stands in a newly written rule.
pub fn position(key: &str) -> usize {
    let examples_last = |index| if key.ends_with("match") { index + 1000 } else { index };
    fields().position(|field| field.key == key).map_or(999, examples_last)
}

pub fn show(keys: &RuleKeys) -> Typed {
    fields().filter_map(|field| Some((field.key.to_owned(), field.kind.show(keys.get(field.key)?)))).collect()
}

/// The keys whose fields no longer say what `before` does. The others keep whatever the form cannot express.
pub fn changes(before: &RuleKeys, typed: &Typed) -> RuleKeys {
    let shown = show(before);
    let text = |typed: &Typed, field: &Field| {
        // Browsers change line ends, and drop them from a field of one line.
        let line_end = if matches!(field.kind, Kind::Lines | Kind::Pairs) { "\n" } else { "" };
        typed.get(field.key).map_or(String::new(), |text| text.trim().lines().collect::<Vec<_>>().join(line_end))
    };
    let changed = fields().filter(|field| text(&shown, field) != text(typed, field));
    changed.map(|field| (field.key.to_owned(), field.kind.read(&text(typed, field)))).collect()
}

impl Kind {
    fn show(self, value: &Json) -> String {
        let join = |items: &[Json], between| items.iter().map(|item| self.show(item)).collect::<Vec<_>>().join(between);
        match (self, value) {
            (Kind::Flag, Json::Bool(false)) => String::new(),
            (Kind::Words, Json::Array(words)) => {
                let alternatives = |word: &Json| word.as_array().map_or_else(|| self.show(word), |any| join(any, "|"));
                words.iter().map(alternatives).collect::<Vec<_>>().join(" ")
            }
            (Kind::Words, Json::String(word)) if word.is_empty() || word.contains(ends_word) => value.to_string(),
            (Kind::Lines, Json::Array(items)) => join(items, "\n"),
            (_, Json::Array(items)) => join(items, ", "),
            (_, Json::Object(pairs)) => {
                pairs.iter().map(|(key, value)| format!("{key} = {}\n", self.show(value))).collect()
            }
            (_, Json::String(text)) => text.clone(),
            _ => value.to_string(),
        }
    }

    /// What makes no sense is passed on as text, for the policy to refuse in its own words.
    fn read(self, text: &str) -> Json {
        let items = |between| text.split(between).map(str::trim).filter(|item| !item.is_empty());
        match self {
            _ if text.is_empty() => Json::Null,
            Kind::Text | Kind::Code => text.into(),
            Kind::Number | Kind::Flag | Kind::Choice(_) => text.parse().unwrap_or_else(|_| text.into()),
            Kind::List => items(',').collect(),
            Kind::Lines => items('\n').collect(),
            Kind::Pairs => {
                let pairs = items('\n').map(|line| line.split_once(" = ").or_else(|| line.split_once('=')));
                let pairs = pairs.map(|pair| pair.map(|(key, value)| (key.trim(), value.trim())));
                pairs.collect::<Option<Json>>().unwrap_or_else(|| text.into())
            }
            Kind::Words => words(text)
                .into_iter()
                .map(|any| if let [one] = &any[..] { one.as_str().into() } else { Json::from(any) })
                .collect(),
        }
    }
}

fn ends_word(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '|' | '"' | '\'')
}

/// Each word's alternatives. Quotes keep spaces and bars inside a word.
fn words(mut text: &str) -> Vec<Vec<String>> {
    let mut words: Vec<Vec<String>> = Vec::new();
    loop {
        let rest = text.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '|');
        if rest.is_empty() {
            return words;
        }
        let is_alternative = text[..text.len() - rest.len()].contains('|');
        let (word, length) = quoted(rest).unwrap_or_else(|| {
            let length = rest.find(|letter: char| letter.is_whitespace() || letter == '|').unwrap_or(rest.len());
            (rest[..length].to_owned(), length)
        });
        match words.last_mut() {
            Some(last) if is_alternative => last.push(word),
            _ => words.push(vec![word]),
        }
        text = &rest[length..];
    }
}

/// The quoted word that `text` starts with, and its length with the quotes.
fn quoted(text: &str) -> Option<(String, usize)> {
    if let Some(inner) = text.strip_prefix('\'') {
        return inner.split_once('\'').map(|(word, _)| (word.to_owned(), word.len() + 2));
    }
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    Some((strings.next()?.ok()?, strings.byte_offset()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Kind, changes, show};

    #[test]
    fn only_fields_that_were_changed_are_written() {
        let before = json!({"reason": "Two\nlines", "match": ["a\nb"], "teams": "dba", "locked": true, "reach": "own"});
        let before = before.as_object().unwrap();
        let mut typed = show(before);
        typed.extend(
            [("reason", "Twolines"), ("match", "a\r\nb"), ("teams", "dba, ops,")].map(|(k, v)| (k.into(), v.into())),
        );
        typed.remove("locked");
        assert_eq!(json!(changes(before, &typed)), json!({"teams": ["dba", "ops"], "locked": null}));
    }

    #[test]
    fn a_prefix_reads_as_people_type_it_and_survives_being_shown() {
        let prefix = json!(["psql", ["-c", "--command"], "select 'a|b'\n", "x y"]);
        assert_eq!(Kind::Words.read(r#"psql  -c | --command "select 'a|b'\n" 'x y'"#), prefix);
        assert_eq!(Kind::Words.read(&Kind::Words.show(&prefix)), prefix);
    }
}
