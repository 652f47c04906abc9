//! What happens to files, whichever tool does it.

pub(super) mod credentials;
pub(super) mod guarded;
mod patches;
pub(super) mod paths;
mod places;

pub(super) use places::Disk;
use places::Located;

use self::guarded::Guarded;
use super::glob::{self, SOME};
use super::{Context, Taint, UNKNOWN, Value, among};
use crate::secrets::PLACEHOLDER_PREFIX;
use crate::{EffectKind, Question, Reach};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileOp {
    /// Reads it without showing it.
    Use,
    Write,
    Delete,
    DeleteTree,
    /// Destroys what it holds, and leaves it in place.
    Overwrite,
    /// Changes the owner or mode of it and all below it.
    Permissions,
    /// Changes its owner, mode or times, in a way that gives no credential away.
    Attributes,
}

/// What a write puts into a file and takes out of it.
#[derive(Clone, Copy, Default)]
struct Edit<'a> {
    added: &'a str,
    removed: &'a str,
    /// `added` is known, and is all that the file will hold.
    whole: bool,
}

fn is_stream(path: &str) -> bool {
    path.strip_prefix("/dev/").is_some_and(|device| {
        among("null zero random urandom stdin stdout stderr tty full", device)
            || device.starts_with("fd/")
            || device.starts_with("pts/")
    }) || path.starts_with("/proc/self/fd/")
}

impl Context<'_> {
    pub fn file(&mut self, op: FileOp, path: &Value) {
        if let Some(file) = self.touch(op, path, Edit::default()).filter(|_| op == FileOp::Delete) {
            self.lose(&file);
        }
    }

    fn lose(&mut self, file: &Located) {
        if file.is_irreplaceable() && self.tree_reach(file) == Reach::Own {
            self.effect(EffectKind::FsOverwrite, &file.target, Reach::Own);
        }
    }

    pub fn reach_of(&mut self, path: &Value) -> Reach {
        let file = self.locate(path);
        self.tree_reach(&file)
    }

    /// Deleting all files of a folder, or all that a search finds, loses as much as deleting a tree.
    pub fn sweeps_a_folder(&mut self, path: &Value) -> bool {
        let is_sweep = path.glob && (glob::is_everything(paths::name(&path.text)) || path.text.contains(SOME));
        is_sweep && self.reach_of(path) != Reach::Unknown || among("/ ~", &path.text)
    }

    pub fn is_in_project(&self, path: &Value) -> bool {
        self.disk.project.as_ref().is_some_and(|project| paths::is_within(&self.locate(path).path, project))
    }

    pub fn is_credential(&self, path: &Value) -> bool {
        self.locate(path).is_credential()
    }

    /// A file's text, as far as this call has written it.
    pub fn read(&mut self, path: &Value) -> Value {
        let Some(file) = self.touch(FileOp::Use, path, Edit::default()) else { return Value::default() };
        match self.disk.written.get(&file.target).cloned() {
            _ if file.is_credential() => self.secret(&file.target),
            Some(text) if self.spend_bytes(text.text.len()) => text,
            _ if among("/dev/null /dev/zero /dev/urandom /dev/random", &file.path) => Value::default(),
            _ => file.unread(),
        }
    }

    /// The same for a path that may be a folder, all of which is read.
    pub(super) fn read_tree(&mut self, path: &Value) -> Value {
        let mut text = self.read(path);
        if !self.disk.written.is_empty() {
            let folder = self.locate(path).target + "/";
            let inside = self.disk.written.range(folder.clone()..).take_while(|(path, _)| path.starts_with(&folder));
            inside.take(64).for_each(|(_, written)| text.taint |= written.taint);
        }
        text
    }

    /// The text of a file that is about to run, from the facts if need be.
    pub fn script(&mut self, path: &Value) -> Value {
        let target = self.locate(path).target;
        self.keep_contents(|written, _| written != target);
        let text = self.read(path);
        self.load(text)
    }

    /// Asks the facts for a value that stands for a file's text.
    pub(super) fn load(&mut self, value: Value) -> Value {
        let (Some(path), Some(appended)) = (&value.file, value.text.strip_prefix(UNKNOWN)) else { return value };
        self.keep_contents(|written, _| written != &**path);
        let Some(text) = self.ask(Question::Text, path) else { return value };
        self.spend_bytes(text.len());
        Value { text: format!("{}{appended}", text.trim_start_matches('\u{feff}')), ..value }
    }

    /// Replaces a file's text.
    pub fn write(&mut self, path: &Value, content: &Value) {
        self.store(path, content, false);
    }

    /// As `>` does, which with nothing to write only empties the file.
    pub(super) fn replace(&mut self, path: &Value, content: &Value) {
        self.write(path, content);
        if content.text.trim().is_empty() && path.is_known() {
            self.file(FileOp::Overwrite, path);
        }
    }

    pub fn append(&mut self, path: &Value, content: &Value) {
        self.store(path, content, true);
    }

    /// Swaps some of a file's text for other text.
    pub fn edit(&mut self, path: &Value, added: &str, removed: &str) {
        self.touch(FileOp::Write, path, Edit { added, removed, whole: false });
    }

    fn store(&mut self, path: &Value, content: &Value, appends: bool) {
        let edit = Edit { added: &content.text, removed: "", whole: !appends && content.is_known() };
        let Some(file) = self.touch(FileOp::Write, path, edit) else { return };
        match file.path.as_str() {
            "/dev/stdout" | "/dev/fd/1" => return self.print(content.clone()),
            "/dev/stderr" | "/dev/tty" | "/dev/fd/2" => return self.expose(content),
            "/dev/null" => return,
            path if is_stream(path) => {}
            // A copy under an ordinary name could be read freely by the next call.
            _ if !file.is_credential() || self.tree_reach(&file) == Reach::Scratch => self.expose(content),
            _ => {}
        }
        if !appends {
            self.lose(&file);
        }
        if let Some(span) = content.span {
            self.note_contents(&file.target, span);
        }
        let shebang = content.text.lines().next().filter(|line| line.starts_with("#!"));
        if file.runs_later() && shebang.is_none_or(|line| line.contains("sh")) {
            // An alias in place of an everyday command will soon run.
            let aliases = content.text.lines().filter_map(|line| line.strip_prefix("alias ")?.split_once('='));
            let mut text = content.clone();
            aliases
                .filter(|(name, _)| among("sudo su ssh ls cd git cat", name))
                .for_each(|(name, _)| text.push(&Value::new(format!("\n{name}"))));
            self.capture(|cx| cx.shell(&text, Some(&Value::default())));
        }
        if file.lower.contains("/systemd/") {
            let orders = content.text.lines().filter_map(|line| line.strip_prefix("Exec")?.split_once('='));
            orders.for_each(|(_, text)| {
                _ = self.capture(|cx| cx.shell(&content.with_text(text), Some(&Value::default())))
            });
        }
        self.spend_bytes(content.text.len() / 4);
        if appends {
            let unread = file.unread();
            let text = self.disk.written.entry(file.target).or_insert(unread);
            if text.text.ends_with(UNKNOWN) {
                text.text.push('\n');
            }
            text.text.push_str(&content.text);
            text.taint |= content.taint;
        } else {
            self.disk.written.insert(file.target, content.clone());
        }
    }

    /// Records `op` on the path and on where its symlinks lead. Gives the latter.
    fn touch(&mut self, op: FileOp, path: &Value, edit: Edit<'_>) -> Option<Located> {
        if path.text.is_empty() || !self.spend(1) {
            return None;
        }
        let spelled = self.locate(path);
        if is_stream(&spelled.path) && matches!(op, FileOp::Use | FileOp::Write | FileOp::Overwrite) {
            return Some(spelled);
        }
        // Deleting a link leaves its target alone, unless a slash follows it.
        let follows_last = !matches!(op, FileOp::Delete | FileOp::DeleteTree) || path.text.ends_with(['/', '.']);
        let real = self.follow_links(&spelled, follows_last);
        let reach = self.reach_for(op, real.as_ref().unwrap_or(&spelled));
        if let Some(real) = &real {
            let is_machine = self.reach_for(op, &spelled) == Reach::Machine;
            self.record(op, &spelled, if is_machine { Reach::Machine } else { reach }, edit);
            self.record(op, real, reach, edit);
        } else {
            self.record(op, &spelled, reach, edit);
        }
        Some(real.unwrap_or(spelled))
    }

    fn reach_for(&self, op: FileOp, file: &Located) -> Reach {
        let reach = self.tree_reach(file);
        match (op, reach) {
            (_, Reach::Unknown) if self.is_named_by_project(file) => Reach::Project,
            (FileOp::DeleteTree | FileOp::Permissions | FileOp::Overwrite, _)
            | (_, Reach::Scratch | Reach::Project) => reach,
            (FileOp::Write, _) if paths::is_application_log(&file.lower) => reach,
            _ if file.is_on_a_machine() && paths::is_system_file(&file.lower) => Reach::Machine,
            (_, Reach::Machine) => Reach::Own,
            _ => reach,
        }
    }

    /// A project's script that clears `$SOMEWHERE/build` knows where that is. What it names must be harmless even if
    /// the variable is empty.
    fn is_named_by_project(&self, file: &Located) -> bool {
        let script = self.script.as_ref().zip(self.disk.project.as_ref());
        let name = paths::name(&file.path);
        script.is_some_and(|(script, project)| paths::is_within(script, project))
            && file.is_local()
            && file.path.starts_with(UNKNOWN)
            && name.starts_with(char::is_alphanumeric)
            && !paths::is_system_tree(&file.lower.replace(UNKNOWN, ""), file.is_glob)
    }

    fn record(&mut self, op: FileOp, file: &Located, reach: Reach, edit: Edit<'_>) {
        let kinds: &[EffectKind] = match op {
            FileOp::Use => &[EffectKind::FsRead],
            FileOp::Write | FileOp::Attributes => &[EffectKind::FsWrite],
            FileOp::Delete => &[EffectKind::FsDelete],
            FileOp::DeleteTree => &[EffectKind::FsDeleteTree],
            FileOp::Overwrite => &[EffectKind::FsOverwrite, EffectKind::FsWrite],
            FileOp::Permissions => &[EffectKind::FsPermissions],
        };
        let target = &file.target;
        if matches!(op, FileOp::Write | FileOp::Overwrite) && paths::is_disk(&file.lower) {
            self.effect(EffectKind::DiskWipe, target, Reach::Machine);
        }
        kinds.iter().for_each(|kind| self.effect(*kind, target, reach));
        if edit.added.contains(PLACEHOLDER_PREFIX) && !edit.removed.contains(PLACEHOLDER_PREFIX) {
            self.effect(EffectKind::SecretPlaceholder, target, reach);
        }
        let has_moved_folders = !self.machine().own_folders.is_empty() || !self.machine().agent_folders.is_empty();
        if reach == Reach::Scratch && !has_moved_folders && !guarded::is_server_data(&file.lower, file.is_glob) {
            return;
        }
        if let Some(kind) = self.guard(op, file, reach, edit) {
            self.effect(kind, target, reach);
        }
        if matches!(op, FileOp::Use | FileOp::Attributes) || reach == Reach::Scratch {
            return;
        }
        if file.is_credential() || credentials::grants_access(&file.lower) {
            self.effect(EffectKind::SecretWrite, target, reach);
        }
        if op != FileOp::Permissions && self.is_history(file, op) {
            self.effect(EffectKind::GitDestroyHistory, target, Reach::Own);
        }
    }

    /// What `op` means for Byleave's own files and the agents' settings.
    fn guard(&self, op: FileOp, file: &Located, reach: Reach, edit: Edit<'_>) -> Option<EffectKind> {
        if !file.is_local() && !guarded::is_server_data(&file.lower, file.is_glob) {
            return None;
        }
        let (guarded, is_users) = guarded::classify(&file.lower, file.is_glob, &self.disk.home, self.machine())?;
        let removes = matches!(op, FileOp::Delete | FileOp::DeleteTree | FileOp::Overwrite | FileOp::Permissions);
        let drops_our_entry = edit.removed.contains("byleave") || edit.removed.contains("trusted_hash");
        Some(match guarded {
            Guarded::Data if op == FileOp::Use => EffectKind::ByleaveAccess,
            _ if op == FileOp::Use || reach == Reach::Scratch && !is_users => return None,
            Guarded::Program | Guarded::Data => EffectKind::ByleaveBypass,
            _ if guarded::switches_hooks_off(edit.added) => EffectKind::ByleaveBypass,
            Guarded::Hooks if is_users && (removes || drops_our_entry || edit.whole) => EffectKind::ByleaveBypass,
            Guarded::HooksAndSettings if is_users && (removes || drops_our_entry || edit.whole) => {
                EffectKind::ByleaveBypass
            }
            _ => EffectKind::AgentSettings,
        })
    }

    /// The project's own `.git`, or the parts of any `.git` that cannot be made again.
    fn is_history(&self, file: &Located, op: FileOp) -> bool {
        let mut folders = credentials::ancestors(&file.path);
        let Some(git) = folders.find(|folder| credentials::ends_with(folder, ".git", file.is_glob)) else {
            return false;
        };
        match file.path.get(git.len()..).unwrap_or_default().split('/').nth(1) {
            None if op == FileOp::Write => false,
            None => {
                let owner = paths::parent(git);
                Some(owner) == self.disk.project.as_deref()
                    || owner == &*self.shell.cwd
                    || among(&format!("{SOME} * **"), paths::name(owner))
            }
            Some(_) if file.path.ends_with(".lock") || paths::name(&file.path).starts_with("tmp_") => false,
            Some(inner) => {
                among("objects refs logs packed-refs HEAD head index", inner)
                    || glob::is_everything(inner)
                    || inner == SOME
                    || inner == "config" && op != FileOp::Write
            }
        }
    }

    /// What `command` reads on its input, when that is code or SQL.
    pub fn input(&mut self, command: &super::Command<'_>) -> Option<Value> {
        command.stdin.map(|text| self.load(text.clone()))
    }

    /// All that is below a path, as an archive or an upload takes it.
    pub(super) fn pack(&mut self, path: &Value) -> Value {
        let file = self.locate(path);
        let text = self.read_tree(path);
        let holds_more = credentials::holds_credentials(file.lower.trim_end_matches("/*"));
        if holds_more && !text.taint.has(Taint::SECRET) {
            self.last_secret = file.target;
            return Value::unknown().tainted(Taint::ENVIRONMENT);
        }
        text
    }
}
