//! Carries out a table entry's rules for one command.

use super::pattern::{Match, first_match};
use super::reach;
use super::table::{Entry, Rule};
use super::words::Words;
use crate::languages::inline::{self, Language};
use crate::languages::sql::{self, Flavor};
use crate::lower::{Command, Context, FileOp, Place, Value};
use crate::{EffectKind, Reach};

pub fn apply(cx: &mut Context<'_>, entry: Entry, command: &Command) {
    if !entry.has_rules() {
        return;
    }
    let words = Words { is_fed: command.stdin.is_some(), ..Words::new(command.args, entry.values) };
    if words.does_nothing(entry.values) {
        return;
    }
    let run = Run { entry, command, words: &words };
    for rule in entry.rules() {
        let Some(found) = first_match(cx, rule.patterns, &words) else { continue };
        if !run.hand_on(cx, &rule, &found) {
            return run.conclude(cx, &rule, &words);
        }
    }
}

struct Run<'a> {
    entry: Entry,
    command: &'a Command<'a>,
    words: &'a Words<'a>,
}

impl Run<'_> {
    /// `matched` is the command's words, or a line of its input.
    fn conclude(&self, cx: &mut Context<'_>, rule: &Rule, matched: &Words) {
        let Some(kind) = EffectKind::named(rule.outcome) else { return };
        let subject = matched.subject(self.command.name);
        match kind {
            // An argument with a space in it is a statement, even behind a flag that the table lacks.
            EffectKind::ShellInteractive if matched.is_fed || matched.all.iter().any(is_statement) => {}
            EffectKind::ShellInteractive => cx.interactive(self.command.name),
            EffectKind::SecretRead => {
                let secret = cx.secret(&subject);
                cx.print(secret);
            }
            _ => {
                let reach = reach::of(cx, kind, reach::named(rule.qualifier), self.words);
                cx.effect(kind, &subject, reach);
            }
        }
    }

    /// Returns false if the rule's outcome is not one that hands something on.
    fn hand_on(&self, cx: &mut Context<'_>, rule: &Rule, found: &Match) -> bool {
        let mut each = |act: &dyn Fn(&mut Context<'_>, &Value)| found.captures.iter().for_each(|value| act(cx, value));
        match rule.outcome {
            "sql-file" => each(&|cx, path| {
                let text = cx.script(path);
                self.sql(cx, rule, &[text]);
            }),
            "python" => each(&|cx, code| inline::run(cx, Language::Python, code)),
            "ruby" => each(&|cx, code| inline::run(cx, Language::Ruby, code)),
            "fs.write" => each(&|cx, path| cx.file(FileOp::Write, path)),
            "fs.delete_tree" => each(&|cx, path| cx.file(FileOp::DeleteTree, path)),
            "fs.overwrite" => each(&|cx, path| cx.file(FileOp::Overwrite, path)),
            "everything" => cx.print(Value::new("…*")),
            "show" => each(&|cx, path| {
                let text = cx.read(path);
                cx.print(text);
            }),
            "remote" => {
                let line = Value::join(found.captures.iter().map(listed_commands).collect::<Vec<_>>().iter(), "\n");
                cx.at(Place::Host(self.command.name.into()), |cx| match found.command {
                    [] => cx.shell(&line, None),
                    words => cx.shell(&Value::join(words, " "), None),
                });
            }
            "run" => cx.run(found.command, self.command.stdin),
            "sql" => {
                let statements = self.statements(cx);
                self.sql(cx, rule, &statements);
            }
            "mongo" => self.mongo(cx),
            "lines" => self.lines(cx),
            "schedule" => self.schedule(cx),
            _ => return false,
        }
        true
    }

    /// Clients differ in where they take a statement, and no other argument reads as a destructive one.
    fn statements(&self, cx: &mut Context<'_>) -> Vec<Value> {
        let operands =
            self.words.operands.iter().filter(|operand| !operand.doubtful).map(|operand| operand.value.clone());
        let arguments = self.words.flags.iter().filter_map(|flag| flag.value()).chain(operands);
        let mut statements: Vec<Value> = arguments.collect();
        statements.extend(cx.input(self.command));
        statements
    }

    fn sql(&self, cx: &mut Context<'_>, rule: &Rule, statements: &[Value]) {
        let flavor = Flavor::named(rule.qualifier);
        let reach = match flavor {
            Some(Flavor::Sqlite) => reach::of_database_file(cx, self.words.operand(0)),
            _ => reach::of(cx, EffectKind::DbDestroy, None, self.words),
        };
        if let Some(file) =
            self.words.operand(0).filter(|file| flavor == Some(Flavor::Sqlite) && cx.is_credential(file))
        {
            let rows = cx.read(file);
            cx.print(rows);
        }
        for text in statements {
            sql::lower(cx, text, flavor, reach);
        }
    }

    fn mongo(&self, cx: &mut Context<'_>) {
        let bare_address = self.words.operand(0).and_then(|operand| operand.text.split_once('/'));
        let elsewhere = bare_address.is_some_and(|(host, _)| host.trim_matches('.').contains('.'));
        let usual = if elsewhere { Reach::Shared } else { Reach::Own };
        let reach = reach::of(cx, EffectKind::DbDestroy, Some(usual), self.words);
        for text in self.statements(cx) {
            let is_script = text.text.ends_with("js") && !text.text.contains(['(', ' ']);
            let code = if is_script { cx.script(&text) } else { text };
            inline::run_in_database(cx, &code, reach);
        }
    }

    fn lines(&self, cx: &mut Context<'_>) {
        let Some(input) = cx.input(self.command) else { return };
        for line in input.text.lines() {
            if !cx.spend(8) {
                return;
            }
            let line: Vec<_> = line.split_whitespace().map(|word| Value::new(word.trim_matches(['"', '\'']))).collect();
            let words = Words { is_fed: true, ..Words::new(&line, "") };
            let mut rules = self.entry.rules().filter(|rule| rule.outcome != "lines");
            if let Some(rule) = rules.find(|rule| first_match(cx, rule.patterns, &words).is_some()) {
                self.conclude(cx, &rule, &words);
                if rule.outcome.ends_with("destroy") {
                    return;
                }
            }
        }
    }

    fn schedule(&self, cx: &mut Context<'_>) {
        let Some(table) = cx.input(self.command) else { return };
        // A table that is wholly known cannot have come from `crontab -l`, so it replaces every job.
        if table.is_known() {
            let reach = reach::of(cx, EffectKind::SystemDisrupt, None, self.words);
            cx.effect(EffectKind::SystemDisrupt, "crontab", reach);
        }
        for line in table.text.lines().map(|line| line.trim_start_matches([' ', '…'])) {
            let fields = if line.starts_with('@') { 1 } else { 5 };
            if let Some(job) = line.splitn(fields + 1, ' ').nth(fields).filter(|_| !line.starts_with('#')) {
                cx.shell(&table.with_text(job), Some(&Value::default()));
            }
        }
    }
}

fn is_statement(word: &Value) -> bool {
    word.text.split_once(' ').is_some_and(|(first, _)| !first.starts_with("host=") && !first.starts_with("dbname="))
}

/// Unwraps `commands=["a","b"]` and its JSON form, as AWS Systems Manager takes them.
fn listed_commands(value: &Value) -> Value {
    let Some(list) = ["commands=", "{\"commands\":"].iter().find_map(|start| value.text.strip_prefix(start)) else {
        return value.clone();
    };
    match serde_json::from_str::<Vec<String>>(list.trim_end_matches('}')) {
        Ok(commands) => value.with_text(commands.join("\n")),
        Err(_) => value.with_text(list.trim_matches(['[', ']', '"', '\''])),
    }
}
