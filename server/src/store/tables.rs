//! Whole tables, as the database itself describes them, so that a new one is never left out of a backup or an export.

use sqlx::any::AnyRow;
use sqlx::{FromRow, Row as _};

use super::query::Db;
use super::{Dialect, Query, Store, Tenant, Tx, Value};
use crate::error::{Error, Result};

/// The columns that hold what `Keys::encrypt` gave, or are empty.
pub const ENCRYPTED: [(&str, &str); 3] =
    [("outbox", "payload"), ("sso_providers", "client_secret"), ("webhooks", "target")];

const PAGE_ROWS: usize = 200;

/// Each gives table, column, whether it is an integer, and its place in the primary key.
const SQLITE_COLUMNS: &str = "
    SELECT t.name, c.name, CAST(c.type = 'BIGINT' AS INTEGER), c.pk
    FROM sqlite_schema t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY t.name, c.cid";
const POSTGRES_COLUMNS: &str = "
    SELECT t.relname::text, c.attname::text, (c.atttypid = 'bigint'::regtype)::int::bigint,
        COALESCE(array_position(k.conkey, c.attnum), 0)::bigint
    FROM pg_class t JOIN pg_attribute c ON c.attrelid = t.oid AND c.attnum > 0 AND NOT c.attisdropped
        JOIN pg_constraint k ON k.conrelid = t.oid AND k.contype = 'p'
    WHERE t.relnamespace = current_schema()::regnamespace ORDER BY t.relname, c.attnum";

/// Each gives a table and one that it refers to.
const SQLITE_REFERENCES: &str =
    "SELECT t.name, f.\"table\" FROM sqlite_schema t, pragma_foreign_key_list(t.name) f WHERE t.type = 'table'";
const POSTGRES_REFERENCES: &str = "
    SELECT conrelid::regclass::text, confrelid::regclass::text FROM pg_constraint
    WHERE contype = 'f' AND connamespace = current_schema()::regnamespace";

/// Strings, integers and nulls, in the order of the table's columns.
pub type Row = Vec<serde_json::Value>;

#[derive(Clone)]
pub struct Table {
    pub name: String,
    pub columns: Vec<String>,
    integers: Vec<bool>,
    /// Indexes of the primary key's columns.
    key: Vec<usize>,
}

impl Table {
    /// The column that says whose a row is. `None` for a table of the whole server.
    pub fn owner(&self) -> Option<&'static str> {
        if self.name == "organizations" { Some("id") } else { self.columns.contains(&"org".into()).then_some("org") }
    }

    async fn page(&self, db: Db<'_>, owner: Option<&str>, after: Option<&Row>) -> Result<Vec<Row>> {
        let key: Vec<_> = self.key.iter().map(|&index| self.columns[index].as_str()).collect();
        let mut conditions: Vec<_> = owner.iter().map(|column| format!("{column} = $1")).collect();
        let mut values = Vec::new();
        if let Some(row) = after {
            let places: Vec<_> = (1..=key.len()).map(|n| format!("${}", n + conditions.len())).collect();
            conditions.push(format!("({}) > ({})", key.join(", "), places.join(", ")));
            values = self.key.iter().map(|&index| self.value(index, &row[index])).collect::<Result<_>>()?;
        }
        let filter = if conditions.is_empty() { String::new() } else { format!("WHERE {}", conditions.join(" AND ")) };
        let (columns, key) = (self.columns.join(", "), key.join(", "));
        let sql = format!("SELECT {columns} FROM {} {filter} ORDER BY {key} LIMIT {PAGE_ROWS}", self.name);
        Ok(Query::built(sql, values).all(db).await?.into_iter().map(|Cells(row)| row).collect())
    }

    fn value(&self, column: usize, cell: &serde_json::Value) -> Result<Value> {
        match self.integers[column] {
            true if cell.is_i64() || cell.is_null() => Ok(Value::of(&cell.as_i64())),
            false if cell.is_string() || cell.is_null() => Ok(Value::of(&cell.as_str())),
            _ => Err(Error::invalid(format!("a value does not fit `{}.{}`", self.name, self.columns[column]))),
        }
    }
}

struct Cells(Row);

impl FromRow<'_, AnyRow> for Cells {
    fn from_row(row: &AnyRow) -> sqlx::Result<Cells> {
        let cell = |index| match row.try_get::<Option<String>, _>(index) {
            Ok(text) => Ok(text.into()),
            Err(_) => row.try_get::<i64, _>(index).map(Into::into),
        };
        (0..row.len()).map(cell).collect::<sqlx::Result<_>>().map(Cells)
    }
}

impl Store {
    /// Every table of ours, each after those that it refers to.
    pub async fn tables(&self) -> Result<Vec<Table>> {
        let (columns, references) = match self.dialect() {
            Dialect::Sqlite => (SQLITE_COLUMNS, SQLITE_REFERENCES),
            Dialect::Postgres => (POSTGRES_COLUMNS, POSTGRES_REFERENCES),
        };
        let columns: Vec<(String, String, i64, i64)> = query!(columns).all(self).await?;
        let references: Vec<(String, String)> = query!(references).all(self).await?;
        let ours = columns.chunk_by(|a, b| a.0 == b.0).filter(|columns| columns[0].0 != "_sqlx_migrations");
        let mut tables: Vec<_> = ours
            .map(|columns| {
                let mut key: Vec<_> = (0..columns.len()).filter(|&index| columns[index].3 > 0).collect();
                key.sort_by_key(|&index| columns[index].3);
                let (names, integers) = columns.iter().map(|column| (column.1.clone(), column.2 == 1)).unzip();
                Table { name: columns[0].0.clone(), columns: names, integers, key }
            })
            .collect();
        tables.sort_by_cached_key(|table| depth(&table.name, &references));
        Ok(tables)
    }

    pub async fn schema_version(&self) -> Result<i64> {
        query!("SELECT MAX(version) FROM _sqlx_migrations").scalar(self).await
    }

    /// A transaction that reads the database as of one moment, and makes no writer wait.
    pub async fn snapshot(&self) -> Result<Tx> {
        let begin = if self.dialect() == Dialect::Sqlite { "BEGIN" } else { "BEGIN ISOLATION LEVEL REPEATABLE READ" };
        Ok(Tx { inner: self.0.reader.begin_with(begin).await?, tenant: self.tenant(""), signals: Vec::new() })
    }
}

fn depth(table: &str, references: &[(String, String)]) -> usize {
    let parents = references.iter().filter(|(from, to)| from == table && to != table);
    parents.map(|(_, to)| 1 + depth(to, references)).max().unwrap_or(0)
}

impl Tenant {
    /// The organization's next rows after the row `after`. None at the end.
    pub async fn rows(&self, table: &Table, after: Option<&Row>) -> Result<Vec<Row>> {
        table.page(self.into(), Some(table.owner().ok_or_else(Error::not_found)?), after).await
    }
}

impl Tx {
    /// The next rows after the row `after`, of every organization. None at the end.
    pub async fn rows(&mut self, table: &Table, after: Option<&Row>) -> Result<Vec<Row>> {
        table.page(self.unscoped(), None, after).await
    }

    pub async fn clear(&mut self, table: &Table) -> Result<()> {
        Query::built(format!("DELETE FROM {}", table.name), Vec::new()).run(self.unscoped()).await.map(drop)
    }

    /// Takes a page at a time.
    pub async fn insert(&mut self, table: &Table, rows: &[Row]) -> Result<()> {
        let width = table.columns.len();
        if rows.is_empty() || rows.iter().any(|row| row.len() != width) {
            return Err(Error::invalid(format!("a row does not fit `{}`", table.name)));
        }
        let places = self.tenant.store.dialect().placeholders(rows.len(), width);
        let sql = format!("INSERT INTO {} ({}) VALUES {places}", table.name, table.columns.join(", "));
        let cells = rows.iter().flat_map(|row| row.iter().enumerate());
        let values = cells.map(|(column, cell)| table.value(column, cell)).collect::<Result<_>>()?;
        Query::built(sql, values).run(self.unscoped()).await.map(drop)
    }

    /// Passes the organization's encrypted values through `change`. One for which it gives nothing stays.
    pub async fn change_encrypted(&mut self, change: impl Fn(&str) -> Option<String>) -> Result<()> {
        for (table, column) in ENCRYPTED {
            let select = format!("SELECT {column} FROM {table} WHERE org = $1 AND {column} <> ''");
            for (old,) in Query::built(select, Vec::new()).all::<(String,)>(&mut *self).await? {
                let Some(new) = change(&old) else { continue };
                let update = format!("UPDATE {table} SET {column} = $3 WHERE org = $1 AND {column} = $2");
                Query::built(update, vec![Value::of(&old), Value::of(&new)]).run(&mut *self).await?;
            }
        }
        Ok(())
    }
}
