//! Listening, routing, and what every response has in common.

mod client_address;
mod edge;
mod openapi;
mod problem;
mod routes;
mod server;

pub use client_address::ClientAddress;
pub use server::Server;
