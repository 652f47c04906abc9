//! A PostgreSQL cluster of our own on loopback.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use crate::{eventually, free_port};

const NOBODY: u32 = 65534;

/// Runs the cluster until its input closes, so that it ends with the test process however that ends. Each line of
/// input is a `pg_ctl` action.
const SUPERVISOR: &str = r#"
dir=$(mktemp -d) && cd "$dir" || exit 1
"$0/initdb" -D db -U byleave -A trust -E UTF8 --no-sync >/dev/null || exit 1
options="-p $1 -k $dir -c listen_addresses=127.0.0.1 -c max_connections=300 -c fsync=$2"
action=start
while :; do
  "$0/pg_ctl" -s -D db -l log -m immediate -o "$options" "$action"
  read -r action || break
done
"$0/pg_ctl" -s -D db -m immediate stop 2>/dev/null
rm -rf "$dir"
"#;

pub struct Postgres {
    supervisor: Child,
    port: u16,
}

impl Postgres {
    /// The cluster that tests share. One that stops or restarts it starts its own.
    pub fn shared() -> &'static Postgres {
        static SHARED: OnceLock<Postgres> = OnceLock::new();
        SHARED.get_or_init(|| Postgres::start(false))
    }

    pub fn start(fsync: bool) -> Postgres {
        let port = free_port();
        let mut command = Command::new("sh");
        command
            .args(["-c", SUPERVISOR])
            .arg(programs())
            .args([port.to_string().as_str(), if fsync { "on" } else { "off" }]);
        command.env_clear().env("PATH", "/usr/bin:/bin").current_dir("/").process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        if std::os::unix::fs::MetadataExt::uid(&std::fs::metadata("/proc/self").unwrap()) == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        let postgres = Postgres { supervisor: command.spawn().unwrap(), port };
        postgres.wait_until(true);
        postgres
    }

    /// The URL of a new, empty database.
    pub fn create_database(&self) -> String {
        let name = format!("t{}", fastrand::u64(..));
        Postgres::sql(&self.url("postgres"), &format!("CREATE DATABASE {name}"));
        self.url(&name)
    }

    /// Stops at once, as in a crash.
    pub fn stop(&self) {
        self.control("stop\n", false);
    }

    pub fn resume(&self) {
        self.control("start\n", true);
    }

    /// Rows as lines, with `|` between columns.
    pub fn sql(url: &str, statement: &str) -> String {
        crate::process::output_of(Postgres::program("psql").args(["-XAtq", "-v", "ON_ERROR_STOP=1", url]), statement)
    }

    pub fn program(name: &str) -> Command {
        Command::new(programs().join(name))
    }

    fn url(&self, database: &str) -> String {
        format!("postgres://byleave@127.0.0.1:{}/{database}", self.port)
    }

    fn control(&self, action: &str, up: bool) {
        std::io::Write::write_all(&mut self.supervisor.stdin.as_ref().unwrap(), action.as_bytes()).unwrap();
        self.wait_until(up);
    }

    fn wait_until(&self, up: bool) {
        let mut probe = Postgres::program("pg_isready");
        probe.args(["-q", "-d", &self.url("postgres")]);
        // pg_isready exits 0 when connections are accepted, and 2 when nothing answers.
        eventually("PostgreSQL", || (probe.status().unwrap().code() == Some(if up { 0 } else { 2 })).then_some(()));
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.supervisor.wait();
    }
}

fn programs() -> PathBuf {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let found = versions.map(|version| version.path().join("bin")).filter(|bin| bin.join("initdb").exists()).max();
    found.expect("PostgreSQL is not installed; run scripts/setup.sh")
}
