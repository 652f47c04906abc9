//! The policy server. Each feature is a folder with its logic, API routes and pages; all SQL is in `store`.

mod access;
mod app;
mod bus;
mod cli;
mod clock;
mod error;
mod freeze;
mod http;
mod id;
mod input;
mod keys;
mod list;
mod outbound;
mod page;
mod settings;
mod store;
mod token;

mod accounts;
mod activity;
mod approvals;
mod audit;
mod decide;
mod demo;
mod devices;
mod downloads;
mod events;
mod mail;
mod members;
mod operations;
mod organizations;
mod overview;
mod policy;
mod sso;
mod tokens;
mod webhooks;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    match cli::run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("byleave-server: {error:#}");
            ExitCode::FAILURE
        }
    }
}
