fn main() {
    // `sqlx::migrate!` notices an edited file, but not a new one.
    println!("cargo::rerun-if-changed=../migrations");
}
