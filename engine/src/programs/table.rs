//! The tables in `tables/`, packed by `build.rs`. An entry is read in place each time that it is used.
//!
//! ```text
//! program helm helm3                     names; `mkfs*` is a prefix
//! values -n --namespace                  flags that take a value
//! ok: repo                               OUTCOME: PATTERN; PATTERN
//! infra.destroy: uninstall|delete
//! stop helm -n shop uninstall api        examples, which run as tests
//! pass helm list
//! ```
//!
//! An indented line continues the one before. Rules are tried in order, and the first that names an effect, or `ok`,
//! ends the search. An effect may carry the reach that it has unless the command names a host: `db.destroy@own`.
//! The other outcomes hand something on, and the search goes on:
//!
//! | Outcome | What it hands on |
//! |---|---|
//! | `sql`, `sql@FLAVOR`, `mongo` | Every argument, and stdin, as statements |
//! | `lines` | Each line of stdin, as further arguments for this entry |
//! | `schedule` | Stdin, as a crontab |
//! | `sql-file`, `python`, `ruby`, `run`, `remote` | The capture, as a script, code, a command, or a command elsewhere |
//! | `show`, `fs.write`, `fs.overwrite`, `fs.delete_tree` | The capture, as a path |
//! | `everything` | Prints `…*`, by which a later command's pattern knows an unfiltered listing |
//!
//! `pattern.rs` describes the patterns.

const PACKED: &str = include_str!(concat!(env!("OUT_DIR"), "/programs.txt"));
/// Where in `PACKED` each name and its entry start and end, sorted by name.
static INDEX: &[[u32; 4]] = include!(concat!(env!("OUT_DIR"), "/programs.rs"));

fn packed(start: u32, end: u32) -> &'static str {
    PACKED.get(start as usize..end as usize).unwrap_or_default()
}

#[derive(Clone, Copy)]
pub struct Entry {
    /// The flags that take a value, separated by spaces.
    pub values: &'static str,
    rules: &'static str,
}

pub struct Rule {
    pub outcome: &'static str,
    /// What follows `@`.
    pub qualifier: &'static str,
    pub patterns: &'static str,
}

impl Entry {
    /// For a program that no table knows.
    pub const BY_SHAPE: Entry = Entry { values: "", rules: "infra.destroy@unknown: SURE-VERB" };

    pub fn find(program: &str) -> Option<Entry> {
        let launcher = [".cmd", ".bat", ".com", ".jar", ".phar"].iter().find_map(|end| program.strip_suffix(end));
        let program = launcher.unwrap_or(program);
        let names = |row: &[u32; 4]| {
            let name = packed(row[0], row[1]);
            name.strip_suffix('*').map_or(name == program, |prefix| program.starts_with(prefix))
        };
        let after = INDEX.partition_point(|row| packed(row[0], row[1]).trim_end_matches('*') <= program);
        let row = INDEX.get(after.checked_sub(1)?).filter(|row| names(row))?;
        let text = packed(row[2], row[3]);
        let (values, rules) = text.strip_prefix("values ").and_then(|text| text.split_once('\n')).unwrap_or(("", text));
        Some(Entry { values, rules })
    }

    pub fn has_rules(self) -> bool {
        !self.rules.is_empty()
    }

    pub fn rules(self) -> impl Iterator<Item = Rule> {
        self.rules.lines().filter_map(|line| {
            let (head, patterns) = line.split_once(':')?;
            let (outcome, qualifier) = head.split_once('@').unwrap_or((head, ""));
            Some(Rule { outcome, qualifier, patterns })
        })
    }
}
