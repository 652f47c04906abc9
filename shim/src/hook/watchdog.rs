//! The hook's one way out. Agents run the tool after a crash or a timeout, so both must end in a refusal.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use byleave_engine::Agent;
use byleave_engine::adapters::{Reply, adapter};

use crate::link::DEADLINE;

/// Room for a decision, a policy fetch and an upload to each use up their deadline.
const PATIENCE: Duration = DEADLINE.saturating_mul(4);

pub struct Watchdog {
    agent: Agent,
    runner: OnceLock<Agent>,
    event: OnceLock<Vec<u8>>,
    blocks: AtomicBool,
    deadline: Mutex<Instant>,
    printing: Mutex<()>,
}

impl Watchdog {
    pub fn start(agent: Agent) -> &'static Watchdog {
        let watchdog: &Watchdog = Box::leak(Box::new(Watchdog {
            agent,
            runner: OnceLock::new(),
            event: OnceLock::new(),
            blocks: AtomicBool::new(true),
            deadline: Mutex::new(Instant::now() + PATIENCE),
            printing: Mutex::new(()),
        }));
        // A panic's message can quote the call, and so a secret.
        std::panic::set_hook(Box::new(|panic| {
            watchdog.fail(&format!("it crashed at {}", panic.location().map_or_default(ToString::to_string)))
        }));
        std::thread::spawn(|| {
            while let Some(left) = watchdog.time_left() {
                std::thread::sleep(left);
            }
            watchdog.fail("it ran out of time")
        });
        watchdog
    }

    /// Some agents' replies depend on the event.
    pub fn keep_event(&self, event: Vec<u8>) -> &[u8] {
        self.event.get_or_init(|| event)
    }

    /// Another agent is running this agent's entry, and reads only its own dialect.
    pub fn answer_as(&self, runner: Agent) {
        let _ = self.runner.set(runner);
    }

    /// A fault must not cost the developer a prompt or a start.
    pub fn never_block(&self) {
        self.blocks.store(false, Ordering::SeqCst);
    }

    pub fn allow_waiting_until(&self, end: Instant) {
        *self.deadline() = end + PATIENCE;
    }

    pub fn fail(&self, cause: &str) -> ! {
        if !self.blocks.load(Ordering::SeqCst) {
            self.finish(&Reply::Silence);
        }
        self.finish(&Reply::Refuse(format!(
            "Byleave stopped this because it could not check it: {cause}. If this keeps happening, ask the user to \
             run `byleave doctor` in a terminal, which gives the fix."
        )))
    }

    pub fn finish(&self, reply: &Reply) -> ! {
        let event = self.event.get().map_or(&[][..], Vec::as_slice);
        let status_is_lost = cfg!(windows) || (*reply != Reply::Silence && started_by_powershell());
        let printed = adapter(*self.runner.get().unwrap_or(&self.agent)).write(event, reply, status_is_lost);
        let _only_reply = self.printing.lock();
        let mut stdout = std::io::stdout();
        let written = stdout.write_all(printed.stdout.as_bytes()).and_then(|()| stdout.flush());
        let _ = std::io::stderr().write_all(printed.stderr.as_bytes());
        std::process::exit(if written.is_ok() { printed.status.into() } else { 2 })
    }

    fn time_left(&self) -> Option<Duration> {
        self.deadline().checked_duration_since(Instant::now())
    }

    fn deadline(&self) -> std::sync::MutexGuard<'_, Instant> {
        self.deadline.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// PowerShell turns a child's exit status 2 into 1, which agents read as permission.
fn started_by_powershell() -> bool {
    let name = super::parent().and_then(|id| std::fs::read_to_string(format!("/proc/{id}/comm")).ok());
    name.is_some_and(|name| name.trim_end() == "pwsh")
}
