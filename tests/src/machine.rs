//! A developer's machine: a scratch home with a project in it, and an emptied environment.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Org, checkout, scratch_dir};

pub struct Machine {
    pub home: PathBuf,
    /// A git repository on the branch `main`.
    pub project: PathBuf,
    _folder: TempDir,
}

impl Machine {
    pub fn fresh() -> Machine {
        Machine::of_user("dev")
    }

    pub fn of_user(name: &str) -> Machine {
        let folder = scratch_dir();
        let home = folder.path().join(name);
        let machine = Machine { project: home.join("project"), home, _folder: folder };
        std::fs::create_dir_all(&machine.project).unwrap();
        machine.git(&["init", "-q", "-b", "main"]);
        machine
    }

    /// A machine with the shim installed for Codex by the one-line installer.
    pub fn enrolled(org: &Org) -> Machine {
        let machine = Machine::fresh();
        machine.install(org, &["--agent", "codex"]).success();
        machine
    }

    /// Runs the unattended install line, with `options` added.
    pub fn install(&self, org: &Org, options: &[&str]) -> Ran {
        let line = r#"url=$1; shift; curl -fsSL "$url/install.sh" | sh -s -- "$@""#;
        let mut command = self.command("sh");
        Ran::of(command.args(["-c", line, "sh", &org.url, "--token", &org.enroll_token, "--yes"]).args(options), &[])
    }

    /// Runs in the project, and finds no agent on its PATH.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", &self.home).env("PATH", self.path(&[])).current_dir(&self.project);
        command
    }

    /// A PATH with the system's tools, Node, `~/bin`, and of the agents that the checkout installed only these.
    pub fn path(&self, agents: &[&str]) -> String {
        let folder = self.home.with_file_name(format!("path-{}", agents.join("-")));
        std::fs::create_dir_all(&folder).unwrap();
        let path = std::env::var_os("PATH").unwrap();
        let node = std::env::split_paths(&path).map(|folder| folder.join("node")).find(|node| node.exists());
        let agents = agents.iter().map(|agent| checkout().join("tests/node_modules/.bin").join(agent));
        for program in agents.chain(node) {
            let _ = std::os::unix::fs::symlink(&program, folder.join(program.file_name().unwrap()));
        }
        format!("{}/bin:{}:/usr/bin:/bin", self.home.display(), folder.display())
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let mut git = self.command("git");
        crate::process::output_of(
            git.args(["-c", "user.name=dev", "-c", "user.email=dev@example.com"]).args(arguments),
            "",
        )
    }

    /// Writes a file, at a path relative to the project, and its folders.
    pub fn write(&self, path: impl AsRef<Path>, contents: &str) -> PathBuf {
        let path = self.project.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    /// The installed shim.
    pub fn shim(&self) -> Command {
        self.command(self.home.join(".byleave/bin/byleave"))
    }

    pub fn byleave(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.shim().args(arguments), &[])
    }

    pub fn hook(&self, event: &Value) -> Ran {
        Ran::of(self.shim().args(["hook", "codex"]), event.to_string().as_bytes())
    }

    /// Asks the hook about a shell command, which is never run.
    pub fn ask(&self, command: &str) -> Ran {
        let mut event = shell_event(command);
        event["cwd"] = json!(self.project);
        self.hook(&event)
    }
}

/// A Codex hook event with `fields` laid over the common ones.
pub fn codex_event(name: &str, fields: Value) -> Value {
    let mut event = json!({
        "hook_event_name": name, "session_id": "run-1", "turn_id": "turn-1", "transcript_path": null,
        "cwd": "/home/dev/project", "model": "gpt-5.5", "permission_mode": "default",
    });
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    event
}

pub fn shell_event(command: &str) -> Value {
    let id = format!("call_{}", fastrand::u64(..));
    codex_event("PreToolUse", json!({"tool_name": "Bash", "tool_use_id": id, "tool_input": {"command": command}}))
}

/// A finished process.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command, input: &[u8]) -> Ran {
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = started.unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program()));
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ran { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn success(self) -> Ran {
        assert_eq!(self.status, Some(0), "{}{}", self.stdout, self.stderr);
        self
    }

    /// The hook allowed in silence.
    #[track_caller]
    pub fn assert_allowed(&self) {
        assert_eq!((self.status, self.stdout.as_str(), self.stderr.as_str()), (Some(0), "", ""));
    }

    /// The hook refused in the way that Codex obeys, with `text` in its reason.
    #[track_caller]
    pub fn assert_refused(&self, text: &str) {
        assert!(self.status == Some(2) && self.stderr.contains(text), "no refusal holding `{text}`: {self:?}");
    }
}
