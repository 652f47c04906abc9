#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    for client in ["psql -c", "mysql -e", "sqlite3 a.db", "sqlcmd -Q", "mongosh --eval"] {
        byleave_fuzz::decide_argument(client, text);
    }
});
