//! A statement with its values, and where it runs.

use sqlx::any::{AnyArguments, AnyRow};
use sqlx::{Any, AnyConnection, Arguments, AssertSqlSafe, Decode, FromRow, Row, SqlSafeStr, SqlStr, Type};

use super::{Store, Tenant, Tx};
use crate::error::{Error, Result};
use crate::token::TokenHash;

/// On a [`Tenant`] or a [`Tx`], `$1` is the organization and the values start at `$2`.
macro_rules! query {
    ($sql:expr $(, $value:expr)* $(,)?) => {
        $crate::store::Query::new($sql, vec![$($crate::store::Value::of(&$value)),*])
    };
}

#[must_use]
pub struct Query {
    sql: SqlStr,
    values: Vec<Value>,
}

impl Query {
    pub fn new(sql: &'static str, values: Vec<Value>) -> Query {
        Query { sql: sql.into_sql_str(), values }
    }

    /// For SQL put together from fixed pieces. What a user wrote belongs in `values`.
    pub fn built(sql: String, values: Vec<Value>) -> Query {
        Query { sql: AssertSqlSafe(sql).into_sql_str(), values }
    }

    /// Writes, and gives the number of rows changed.
    pub async fn run(self, db: impl Into<Db<'_>>) -> Result<u64> {
        let db = db.into();
        let query = self.bound(&db)?;
        let done = match db {
            Db::Pool(store, _) => query.execute(&store.0.writer).await,
            Db::Transaction(connection, _) => query.execute(connection).await,
        };
        Ok(done?.rows_affected())
    }

    pub async fn all<T: for<'r> FromRow<'r, AnyRow>>(self, db: impl Into<Db<'_>>) -> Result<Vec<T>> {
        self.rows(db.into()).await?.iter().map(|row| Ok(T::from_row(row)?)).collect()
    }

    pub async fn optional<T: for<'r> FromRow<'r, AnyRow>>(self, db: impl Into<Db<'_>>) -> Result<Option<T>> {
        Ok(self.rows(db.into()).await?.first().map(T::from_row).transpose()?)
    }

    /// No row is a 404.
    pub async fn one<T: for<'r> FromRow<'r, AnyRow>>(self, db: impl Into<Db<'_>>) -> Result<T> {
        self.optional(db).await?.ok_or_else(Error::not_found)
    }

    /// The first column of the first row. No row is a 404.
    pub async fn scalar<T: for<'r> Decode<'r, Any> + Type<Any>>(self, db: impl Into<Db<'_>>) -> Result<T> {
        Ok(self.rows(db.into()).await?.first().ok_or_else(Error::not_found)?.try_get(0)?)
    }

    /// Outside a transaction this only reads, so `RETURNING` needs a [`Tx`].
    async fn rows(self, db: Db<'_>) -> Result<Vec<AnyRow>> {
        let query = self.bound(&db)?;
        Ok(match db {
            Db::Pool(store, _) => query.fetch_all(&store.0.reader).await?,
            Db::Transaction(connection, _) => query.fetch_all(connection).await?,
        })
    }

    fn bound(self, db: &Db<'_>) -> Result<sqlx::query::Query<'static, Any, AnyArguments>> {
        let (Db::Pool(_, org) | Db::Transaction(_, org)) = db;
        debug_assert!(org.is_none() || self.sql.as_str().contains("$1"), "no organization in {}", self.sql.as_str());
        let mut arguments = AnyArguments::default();
        for value in org.map(Value::of).into_iter().chain(self.values) {
            let added = match value {
                // PostgreSQL refuses a NUL in text.
                Value::Text(Some(text)) if text.contains('\0') => arguments.add(text.replace('\0', "\u{2400}")),
                Value::Text(text) => arguments.add(text),
                Value::Integer(integer) => arguments.add(integer),
            };
            added.map_err(Error::internal)?;
        }
        Ok(sqlx::query_with(self.sql, arguments))
    }
}

/// Where a query runs, and the organization that it gets as `$1`.
pub enum Db<'a> {
    Pool(&'a Store, Option<&'a str>),
    Transaction(&'a mut AnyConnection, Option<&'a str>),
}

impl<'a> From<&'a Store> for Db<'a> {
    fn from(store: &'a Store) -> Self {
        Db::Pool(store, None)
    }
}

impl<'a> From<&'a Tenant> for Db<'a> {
    fn from(tenant: &'a Tenant) -> Self {
        Db::Pool(&tenant.store, Some(&tenant.org))
    }
}

impl<'a> From<&'a mut Tx> for Db<'a> {
    fn from(tx: &'a mut Tx) -> Self {
        Db::Transaction(&mut tx.inner, Some(&tx.tenant.org))
    }
}

/// Every column is TEXT or BIGINT, which both databases treat alike.
#[derive(Clone)]
pub enum Value {
    Text(Option<String>),
    Integer(Option<i64>),
}

impl Value {
    pub fn of(value: &(impl Storable + ?Sized)) -> Value {
        value.value()
    }
}

pub trait Storable {
    const NULL: Value = Value::Text(None);

    fn value(&self) -> Value;
}

impl Storable for str {
    fn value(&self) -> Value {
        Value::Text(Some(self.into()))
    }
}

impl Storable for String {
    fn value(&self) -> Value {
        self.as_str().value()
    }
}

impl Storable for TokenHash {
    fn value(&self) -> Value {
        Value::Text(Some(self.to_hex()))
    }
}

impl Storable for i64 {
    const NULL: Value = Value::Integer(None);

    fn value(&self) -> Value {
        Value::Integer(Some(*self))
    }
}

impl Storable for bool {
    const NULL: Value = i64::NULL;

    fn value(&self) -> Value {
        i64::from(*self).value()
    }
}

impl<T: Storable + ?Sized> Storable for &T {
    const NULL: Value = T::NULL;

    fn value(&self) -> Value {
        T::value(self)
    }
}

impl<T: Storable> Storable for Option<T> {
    fn value(&self) -> Value {
        self.as_ref().map_or(T::NULL, T::value)
    }
}
