//! Finding, starting and waiting for programs.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// One of our programs: from `BYLEAVE_TEST_PROGRAMS`, or else from the build that this test or benchmark belongs to.
pub fn binary(name: &str) -> PathBuf {
    if let Some(folder) = std::env::var_os("BYLEAVE_TEST_PROGRAMS") {
        return Path::new(&folder).join(name);
    }
    let me = std::env::current_exe().unwrap();
    let found = me.ancestors().skip(1).map(|folder| folder.join(name)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{name} is not built; run `cargo build --workspace`"))
}

/// A program that `scripts/setup.sh` installs into the checkout.
pub fn tool(name: &str) -> PathBuf {
    let folders = [".tools/conda/bin", "tests/node_modules/.bin"];
    let found = folders.iter().map(|folder| checkout().join(folder).join(name)).find(|path| path.exists());
    found.unwrap_or_else(|| panic!("{name} is not installed; run scripts/setup.sh"))
}

/// Outside the system's temp folder, which both Codex and the engine treat specially.
pub fn scratch_dir() -> TempDir {
    let parent = checkout().join("target/scratch");
    std::fs::create_dir_all(&parent).unwrap();
    tempfile::Builder::new().prefix("t").tempdir_in(parent).unwrap()
}

/// Taken from below the range of outgoing connections, so that it stays free while a server restarts.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    let first = 10_000 + (std::process::id() % 100) as u16 * 200;
    std::iter::repeat_with(|| first + TAKEN.fetch_add(1, Ordering::Relaxed))
        .find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
        .unwrap()
}

/// Real agents run only where they can reach nothing but our stand-ins.
pub fn assert_loopback_only() {
    let routes = std::fs::read_to_string("/proc/self/net/route").unwrap();
    assert!(routes.lines().count() <= 1, "run this test through scripts/loopback-only.sh, as `make test` does");
}

/// Polls until `probe` gives a value.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A child that is killed when dropped.
pub struct Process(pub Child);

impl Process {
    pub fn start(command: &mut Command) -> Process {
        Process(command.spawn().unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program())))
    }

    /// Sends a signal by name, such as `TERM` or `STOP`.
    pub fn signal(&self, name: &str) {
        Command::new("sh").arg("-c").arg(format!("kill -{name} {}", self.0.id())).status().unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Runs a command that must succeed, and gives its trimmed output.
#[track_caller]
pub(crate) fn output_of(command: &mut Command, input: &str) -> String {
    crate::Ran::of(command, input.as_bytes()).success().stdout.trim_end().to_owned()
}
