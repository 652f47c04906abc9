//! Lists, a page at a time.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::error::{Error, Result};

/// The most people or devices on one console page. A search finds the rest.
pub const PAGE_ROWS: usize = 200;

/// Whether any of `texts` holds `search`, in any letter case.
pub fn matches<const N: usize>(search: &str, texts: [&str; N]) -> bool {
    let search = search.trim().to_lowercase();
    search.is_empty() || texts.iter().any(|text| text.to_lowercase().contains(&search))
}

#[derive(Serialize, ToSchema)]
pub struct List<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page, or null on the last.
    pub next: Option<String>,
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Cursor {
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// Items in a page: 100 unless given, and 1,000 at most.
    #[param(value_type = Option<u64>, maximum = 4294967295_u32)]
    pub limit: Option<u32>,
}

impl Cursor {
    /// Empty on the first page, so that every key comes after it.
    pub fn after(&self) -> &str {
        self.cursor.as_deref().unwrap_or_default()
    }

    /// For a list that counts down: above every number on the first page.
    pub fn before(&self) -> Result<i64> {
        let cursor = self.cursor.as_deref().filter(|cursor| !cursor.is_empty());
        cursor.map_or(Ok(i64::MAX), str::parse).map_err(|_| Error::invalid("`cursor` must be the `next` of a page."))
    }

    /// The rows to ask for: one more than a page, which tells whether another follows.
    pub fn rows(&self) -> i64 {
        i64::from(self.limit.unwrap_or(100).clamp(1, 1000)) + 1
    }

    /// Cuts a page out of a whole list that is in the order of `key`.
    pub fn slice<T>(&self, mut all: Vec<T>, key: impl Fn(&T) -> String) -> List<T> {
        all.retain(|item| key(item).as_str() > self.after());
        self.list(all, key)
    }

    /// Makes a page of rows that were fetched in the order of `key`.
    pub fn list<T>(&self, mut items: Vec<T>, key: impl Fn(&T) -> String) -> List<T> {
        let size = self.rows() as usize - 1;
        let next = (items.len() > size).then(|| key(&items[size - 1]));
        items.truncate(size);
        List { items, next }
    }
}
