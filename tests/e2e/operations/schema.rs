//! Schemas: the two folders of migrations, builds of different ages, and the API's document.

use byleave_tests::{Database, Server};

use super::{assert_fails, tables};

/// Each gives a line for every column, key, reference and index.
const SQLITE: &str = "
    SELECT t.name, 'column', c.cid + 1, c.name, lower(c.type), c.\"notnull\", c.dflt_value
    FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table';
    SELECT t.name, 'refers', group_concat(f.\"from\"), f.\"table\", f.on_delete
    FROM sqlite_schema t, pragma_foreign_key_list(t.name) f WHERE t.type = 'table' GROUP BY t.name, f.id;
    SELECT t.name, 'index', (SELECT group_concat(name) FROM pragma_index_info(i.name)), i.\"unique\", i.partial
    FROM sqlite_schema t, pragma_index_list(t.name) i WHERE t.type = 'table';
    SELECT tbl_name, 'trigger', name FROM sqlite_schema WHERE type = 'trigger';";
const POSTGRES: &str = "
    CREATE FUNCTION pg_temp.names(oid, smallint[]) RETURNS text LANGUAGE sql AS $$
        SELECT string_agg(attname, ',' ORDER BY array_position($2, attnum)) FROM pg_attribute
        WHERE attrelid = $1 AND attnum = ANY($2) $$;
    SELECT table_name, 'column', ordinal_position, column_name, data_type, (is_nullable = 'NO')::int,
        replace(column_default, '::text', '')
    FROM information_schema.columns WHERE table_schema = 'public';
    SELECT conrelid::regclass, 'refers', pg_temp.names(conrelid, conkey), confrelid::regclass,
        CASE confdeltype WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' ELSE 'NO ACTION' END
    FROM pg_constraint WHERE contype = 'f';
    SELECT indrelid::regclass, 'index', pg_temp.names(indrelid, indkey::smallint[]), indisunique::int,
        (indpred IS NOT NULL)::int
    FROM pg_index;
    SELECT tgrelid::regclass, 'trigger', tgname FROM pg_trigger WHERE NOT tgisinternal;";

#[test]
fn both_databases_get_the_same_schema_and_a_backup_can_read_all_of_it() {
    let [sqlite, postgres] = [(Database::Sqlite, SQLITE), (Database::Postgres, POSTGRES)].map(|(database, queries)| {
        let server = Server::builder().database(database).start();
        let (ours, described) = (tables(&server), server.sql(queries));
        let lines = described.lines().filter(|line| ours.iter().any(|table| line.starts_with(&format!("{table}|"))));
        lines.map(str::to_owned).collect::<std::collections::BTreeSet<_>>()
    });
    assert_eq!(sqlite.symmetric_difference(&postgres).collect::<Vec<_>>(), [""; 0]);
    let columns: Vec<_> = sqlite.iter().filter(|line| line.contains("|column|")).collect();
    assert!(columns.len() > 100 && columns.iter().all(|line| line.contains("|text|") || line.contains("|bigint|")));

    let keyless = "SELECT name FROM sqlite_schema t WHERE type = 'table'
                   AND NOT EXISTS (SELECT 1 FROM pragma_table_info(t.name) WHERE pk > 0);";
    assert_eq!(Server::builder().database(Database::Sqlite).start().sql(keyless), "");
}

#[test]
fn a_database_from_a_newer_build_is_refused_untouched() {
    let mut server = Server::start();
    server.org("acme");
    server.stop();
    server.sql(
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
         SELECT 9999, 'future', success, checksum, 0 FROM _sqlx_migrations WHERE version = 1;",
    );
    let contents = || (super::everything(&server), std::fs::read(server.data_dir().join("byleave.db")).ok());
    let before = contents();
    for command in [&[][..], &["audit", "verify"], &["rotate-secret"]] {
        assert_fails(&server.run(command), "newer build");
    }
    assert!(contents() == before);
}

#[test]
fn the_api_document_declares_each_path_parameter_and_each_body_that_a_route_needs() {
    let server = Server::start();
    let api = server.org("acme").api;
    for (path, methods) in api.get("/api/v1/openapi.json").json()["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let declared = operation["parameters"].as_array().into_iter().flatten().filter(|it| it["in"] == "path");
            assert_eq!(declared.count(), path.matches('{').count(), "{method} {path}");
            if method != "get" && operation["requestBody"].is_null() {
                let url = path.replace("{id}", "0").replace("{seq}", "0").replace("{version}", "0");
                assert_ne!(api.send(&method.to_uppercase(), &url, "", b"").status, 415, "{method} {path}");
            }
        }
    }
}
