//! What can stand between a shim and its server: TLS, a proxy, and distance.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::process::output_of;
use crate::{Server, scratch_dir};

/// A private authority, and its certificate for 127.0.0.1.
pub struct Certificates(TempDir);

impl Certificates {
    #[expect(clippy::new_without_default, reason = "it runs openssl")]
    pub fn new() -> Certificates {
        let folder = scratch_dir();
        let common = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        let leaf = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
        for (name, more) in [("ca", ""), ("server", leaf)] {
            let arguments = format!("{common} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}");
            output_of(Command::new("openssl").args(arguments.split_whitespace()).current_dir(&folder), "");
        }
        Certificates(folder)
    }

    pub fn authority(&self) -> PathBuf {
        self.0.path().join("ca.pem")
    }
}

impl Server {
    /// Gives the new URL.
    pub fn restart_with_tls(&mut self, certificates: &Certificates) -> String {
        self.kill();
        let url = self.url.replace("http:", "https:");
        for (variable, file) in [("BYLEAVE_TLS_CERT", "server.pem"), ("BYLEAVE_TLS_KEY", "server.key")] {
            self.settings.insert(variable.into(), certificates.0.path().join(file).display().to_string());
        }
        self.settings.insert("BYLEAVE_PUBLIC_URL".into(), url.clone());
        self.resume();
        url
    }
}

/// Passes connections on, for as long as the process lives.
pub struct Relay {
    pub address: String,
    connections: Arc<AtomicUsize>,
}

impl Relay {
    /// An HTTP proxy that takes CONNECT.
    pub fn proxy() -> Relay {
        Relay::start(Duration::ZERO, |mut client| {
            let lines = BufReader::new(client).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            TcpStream::connect(head[0].split(' ').nth(1).unwrap())
        })
    }

    /// Puts `target` a round trip away. TCP's own handshake is charged before the first byte.
    pub fn distant(target: &str, round_trip: Duration) -> Relay {
        let target = target.to_owned();
        Relay::start(round_trip / 2, move |_| {
            std::thread::sleep(round_trip);
            TcpStream::connect(&target)
        })
    }

    /// Gives each connection to the next of `targets` that accepts it.
    pub fn balancer(targets: Vec<String>) -> Relay {
        let turn = AtomicUsize::new(0);
        Relay::start(Duration::ZERO, move |_| {
            let in_turn = targets.iter().cycle().skip(turn.fetch_add(1, Ordering::SeqCst)).take(targets.len());
            in_turn.flat_map(TcpStream::connect).next().ok_or(io::ErrorKind::ConnectionRefused.into())
        })
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }

    fn start(delay: Duration, connect: impl Fn(&TcpStream) -> io::Result<TcpStream> + Send + 'static) -> Relay {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Relay { address: listener.local_addr().unwrap().to_string(), connections: Arc::default() };
        let connections = relay.connections.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                connections.fetch_add(1, Ordering::SeqCst);
                let Ok(server) = connect(&client) else { continue };
                carry(client.try_clone().unwrap(), server.try_clone().unwrap(), delay);
                carry(server, client, delay);
            }
        });
        relay
    }
}

fn carry(mut from: TcpStream, mut to: TcpStream, delay: Duration) {
    to.set_nodelay(true).unwrap();
    let (sender, in_flight) = mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = [0; 16 * 1024];
        while let Ok(read @ 1..) = from.read(&mut buffer) {
            let _ = sender.send((Instant::now() + delay, buffer[..read].to_vec()));
        }
    });
    std::thread::spawn(move || {
        for (due, bytes) in in_flight {
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let _ = to.write_all(&bytes);
        }
        to.shutdown(Shutdown::Write)
    });
}
