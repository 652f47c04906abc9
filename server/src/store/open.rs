//! Connecting, and bringing the schema up to date.

use std::fs::OpenOptions;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AnyPool, ConnectOptions, Executor};
use url::Url;

use super::{Dialect, Pools, Store};
use crate::bus::Bus;

static SQLITE: Migrator = sqlx::migrate!("../migrations/sqlite");
static POSTGRES: Migrator = sqlx::migrate!("../migrations/postgres");

/// Under the shim's deadline, so that it hears of a lost database as a 503.
const ACQUIRE_TIMEOUT: Duration = Duration::from_millis(1500);
/// SQLite's writers queue for one connection, and a long queue is no outage.
const SQLITE_WRITER_TIMEOUT: Duration = Duration::from_secs(15);

impl Store {
    pub async fn open(url: Option<&str>, data_dir: &Path) -> anyhow::Result<Store> {
        sqlx::any::install_default_drivers();
        let opened = match (sqlite_file(url, data_dir), url) {
            (Some(file), _) => sqlite(&file).await,
            (_, Some(url)) if url.starts_with("postgres://") || url.starts_with("postgresql://") => postgres(url).await,
            _ => bail!("the database URL must start with `postgres://` or `sqlite:`"),
        };
        opened.context("cannot open the database")
    }

    fn new(dialect: Dialect, url: String, writer: AnyPool, reader: AnyPool) -> Store {
        Store(Arc::new(Pools { dialect, url, writer, reader, bus: Bus::new(), outgoing: Default::default() }))
    }

    /// Lets SQLite fold its write-ahead log into the database file.
    pub async fn close(&self) {
        self.0.reader.close().await;
        self.0.writer.close().await;
    }
}

/// `None` unless the database is SQLite.
pub fn sqlite_file(url: Option<&str>, data_dir: &Path) -> Option<PathBuf> {
    let Some(url) = url else { return Some(data_dir.join("byleave.db")) };
    let options = SqliteConnectOptions::from_str(url).ok().filter(|_| url.starts_with("sqlite:"))?;
    Some(options.get_filename().into())
}

async fn sqlite(path: &Path) -> anyhow::Result<Store> {
    let path = std::path::absolute(path)?;
    let mut private = OpenOptions::new();
    private.append(true).create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut private, 0o600);
    // sqlx does not lock SQLite while it migrates, and a command may start beside the server.
    let lock = private.open(path.with_extension("lock")).with_context(|| format!("`{}`", path.display()))?;
    let lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;
    if !path.exists() {
        private.open(&path)?;
    }

    let file = Url::from_file_path(&path).map_err(|()| anyhow!("`{}` is not a usable path", path.display()))?;
    let url = format!("sqlite://{}", file.path());
    let pool = |size, timeout, pragmas: &'static str| {
        AnyPoolOptions::new()
            .max_connections(size)
            .acquire_timeout(timeout)
            .test_before_acquire(false)
            .after_connect(move |connection, _| Box::pin(async move { connection.execute(pragmas).await.map(drop) }))
    };
    // Without `secure_delete`, erased text would stay in the file's free space.
    // With many organizations, rarer checkpoints copy each one's last index page far less often.
    let pragmas = "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA wal_autocheckpoint = 4000";
    let writer = pool(1, SQLITE_WRITER_TIMEOUT, pragmas).connect_with(options(&url)?).await?;
    migrate(&SQLITE, &writer).await?;
    writer.execute("PRAGMA journal_mode = WAL").await?;
    drop(lock);
    // Every commit empties a reader's cache, so a large one only takes memory.
    let reader =
        pool(8, ACQUIRE_TIMEOUT, "PRAGMA query_only = ON; PRAGMA cache_size = -512").connect_lazy_with(options(&url)?);
    Ok(Store::new(Dialect::Sqlite, url, writer, reader))
}

async fn postgres(url: &str) -> anyhow::Result<Store> {
    let options = options(url)?;
    // A pool would retry, and then report only that it timed out.
    sqlx::Connection::close(options.connect().await?).await?;
    // With two pools, a transaction that also reads never waits for a connection held by another such transaction.
    let pool = || AnyPoolOptions::new().max_connections(8).acquire_timeout(ACQUIRE_TIMEOUT);
    let (writer, reader) = (pool().connect_lazy_with(options.clone()), pool().connect_lazy_with(options));
    migrate(&POSTGRES, &writer).await?;
    Ok(Store::new(Dialect::Postgres, url.into(), writer, reader))
}

fn options(url: &str) -> anyhow::Result<AnyConnectOptions> {
    Ok(AnyConnectOptions::from_str(url)?.disable_statement_logging())
}

async fn migrate(migrator: &Migrator, pool: &AnyPool) -> anyhow::Result<()> {
    match migrator.run(pool).await {
        Err(MigrateError::VersionMissing(version)) => {
            bail!("it is from a newer build of Byleave (schema {version}), and was left untouched; upgrade this server")
        }
        migrated => Ok(migrated?),
    }
}
