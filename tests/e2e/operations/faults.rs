//! A killed server, a crashed database and a full disk.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use byleave_tests::{Database, Machine, Postgres, Process, Server, binary, eventually, shell_event};

use super::{HOOK, Tenant, assert_intact, verify_offline};

/// Runs `faults` while six clients call. It is given a wait for more calls to be answered.
fn under_load(tenant: &Tenant, faults: impl FnOnce(&dyn Fn())) {
    let (answered, done) = (Mutex::new(Vec::new()), AtomicBool::new(false));
    let call = || {
        let command = format!("echo {}", fastrand::u64(..));
        match tenant.device.try_send("POST", HOOK, "application/json", shell_event(&command).to_string().as_bytes()) {
            Ok(response) if response.status == 200 => answered.lock().unwrap().push(command),
            other => {
                other.into_iter().for_each(|refusal| assert_eq!(refusal.expect(503).json()["decision"], "deny"));
                std::thread::sleep(std::time::Duration::from_millis(20));
            }
        }
    };
    std::thread::scope(|scope| {
        let _stop_also_on_panic = Stop(&done);
        for _ in 0..6 {
            scope.spawn(|| std::iter::repeat_with(call).find(|()| done.load(Ordering::SeqCst)));
        }
        faults(&|| {
            let enough = answered.lock().unwrap().len() + 30;
            eventually("more answers", || (answered.lock().unwrap().len() >= enough).then_some(()));
        });
    });
    let events = tenant.org.events();
    let commands: Vec<_> =
        events.iter().filter_map(|event| event["command"].as_str()).filter(|it| it.starts_with("echo")).collect();
    let distinct: BTreeSet<_> = commands.iter().copied().collect();
    assert_eq!(distinct.len(), commands.len(), "a call is in the log twice");
    assert_eq!(answered.lock().unwrap().iter().find(|command| !distinct.contains(command.as_str())), None);
}

pub struct Stop<'a>(pub &'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

/// The server refuses to decide, and the shim decides by its cached policy.
fn assert_outage(tenant: &Tenant, machine: &Machine) {
    eventually("a 503", || (tenant.device.post(HOOK, &shell_event("pwd")).status == 503).then_some(()));
    machine.ask("ls in-the-outage").assert_allowed();
    machine.ask("sink it").assert_refused("Nothing is sunk.");
}

fn assert_caught_up(tenant: &Tenant, machine: &Machine) {
    let found = eventually("the spooled call", || {
        machine.ask("pwd").assert_allowed();
        Some(tenant.get("/events?q=in-the-outage").items()).filter(|found| !found.is_empty())
    });
    assert!(found.len() == 1 && found[0]["offline_at"].is_i64(), "{found:?}");
}

#[test]
fn sigkill_under_load_loses_no_answered_call_and_no_open_approval() {
    let mut server = Server::start();
    let acme = Tenant::on(&server, "acme");
    let approval = acme.hold("ship it");
    under_load(&acme, |more_answers| {
        for _ in 0..5 {
            more_answers();
            server.kill();
            server.resume();
        }
    });
    acme.answer(&approval, "approve", "");
    assert_eq!(acme.call("ship it"), "allow");
    assert_intact(&server);
}

#[test]
fn while_postgresql_is_down_no_verdict_goes_unrecorded_and_all_recovers_unaided() {
    let postgres = Postgres::start(false);
    let builder = Server::builder().database(Database::Sqlite).set("BYLEAVE_DATABASE_URL", &postgres.create_database());
    let server = builder.start();
    let acme = Tenant::on(&server, "acme");
    let machine = Machine::enrolled(&acme.org);
    under_load(&acme, |more_answers| {
        more_answers();
        postgres.stop();
        assert_outage(&acme, &machine);
        server.visitor().get("/readyz").expect(503);
        server.visitor().get("/healthz").expect(200);
        postgres.resume();
        more_answers();
    });
    server.visitor().get("/readyz").expect(200);
    assert_caught_up(&acme, &machine);
    assert_intact(&server);
}

#[test]
fn while_the_disk_is_full_no_verdict_goes_unrecorded_and_all_recovers_unaided() {
    let mut server = Server::builder().database(Database::Sqlite).start();
    let acme = Tenant::on(&server, "acme");
    let machine = Machine::enrolled(&acme.org);
    server.stop();

    // The data folder moves to a small disk that only this process sees.
    let on_small_disk = r#"cd "$1" && mount -t tmpfs -o size=24m tmpfs "$1" && cp -a . "$1" && exec "$0""#;
    let mut command = Command::new("unshare");
    command.args(["--mount", "--map-root-user", "sh", "-c", on_small_disk]).arg(binary("byleave-server"));
    command.arg(server.data_dir()).env_clear().env("PATH", "/usr/bin:/bin").envs(&server.settings);
    let process = Process::start(command.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()));
    eventually("the server", || server.visitor().try_send("GET", "/healthz", "", b"").ok());
    let filler = format!("/proc/{}/root{}/filler", process.0.id(), server.data_dir().display());

    under_load(&acme, |more_answers| {
        more_answers();
        assert_eq!(std::fs::write(&filler, vec![1; 25 << 20]).unwrap_err().kind(), std::io::ErrorKind::StorageFull);
        assert_outage(&acme, &machine);
        acme.get("/events").expect(200);
        std::fs::remove_file(&filler).unwrap();
        more_answers();
    });
    assert_caught_up(&acme, &machine);
    verify_offline(&acme.export(), &acme.public_key(), &[]).success();
}
