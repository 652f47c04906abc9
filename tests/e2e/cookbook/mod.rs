//! Each recipe in the cookbook, taken from the page itself, through the real Codex.

mod imports;
mod recipes;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use byleave_tests::{CodexMode, Machine, Org, Server, Step, checkout};

/// The first code block under the heading that starts with `title`.
fn recipe(title: &str) -> String {
    let page = fs::read_to_string(checkout().join("docs/cookbook.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with(title)).expect("a recipe of that title");
    section.split("```").nth(1).unwrap().split_once('\n').unwrap().1.into()
}

/// An organization with one policy, and a machine enrolled in it.
struct Kitchen {
    machine: Machine,
    org: Org,
    server: Server,
}

impl Kitchen {
    fn with(policy: &str) -> Kitchen {
        let server = Server::start();
        let org = server.org("acme");
        org.publish(policy);
        Kitchen { machine: Machine::enrolled(&org), org, server }
    }

    /// What the model is given for each step.
    fn run(&self, steps: &[Step]) -> Vec<String> {
        let results = self.machine.codex(CodexMode::Direct, steps).results;
        assert_eq!(results.len(), steps.len(), "{results:?}");
        results
    }

    fn has(&self, path: &str) -> bool {
        self.machine.project.join(path).exists()
    }

    /// Puts a script on the machine's PATH.
    fn program(&self, name: &str, script: &str) {
        let path = self.machine.write(self.machine.home.join("bin").join(name), script);
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    }

    /// A git whose `push` only prints its arguments.
    fn harmless_push(&self) {
        self.program("git", "#!/bin/sh\n[ \"$1\" = push ] && exec echo \"pushed: $*\"\nexec /usr/bin/git \"$@\"\n");
    }
}

fn add_file(path: &str, line: &str) -> Step {
    Step::Patch(format!("*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"))
}

#[track_caller]
fn assert_has(text: &str, expected: &str) {
    assert!(text.contains(expected), "no `{expected}` in: {text}");
}
