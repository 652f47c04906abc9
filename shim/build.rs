//! The shim starts before every tool call, so it is linked to give the system's loader as little to do as possible.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name| std::env::var(name).unwrap_or_default();
    if setting("TARGET").ends_with("linux-gnu") && !setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        // At a fixed address, its 20,000 pointers need no adjusting, and their pages are never touched.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // With the unwinder linked in, libc is the only library to load.
        println!("cargo::rustc-link-lib=static:+whole-archive,-bundle=gcc_eh");
    }
}
