//! Listening, routing, and what every response has in common.

mod client_address;
mod edge;
mod openapi;
mod problem;
mod routes;
mod server;
mod unread;

pub use client_address::ClientAddress;
pub use server::Server;
