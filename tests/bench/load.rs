//! A load generator light enough to share two cores with what it measures.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::measure::percentile;

const CONNECTIONS: usize = 128;

pub fn request(path: &str, token: &str, body: &Value) -> String {
    let body = body.to_string();
    let headers = format!("host: bench\r\nauthorization: Bearer {token}\r\ncontent-type: application/json");
    format!("POST {path} HTTP/1.1\r\n{headers}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub async fn open(url: &str) -> Connection {
        let stream = TcpStream::connect(url.trim_start_matches("http://")).await.unwrap();
        stream.set_nodelay(true).unwrap();
        Connection(BufReader::new(stream))
    }

    /// Gives the body of the answer, which must be a 200.
    pub async fn send(&mut self, request: &str) -> Vec<u8> {
        self.0.write_all(request.as_bytes()).await.unwrap();
        let mut head = String::new();
        while self.0.read_line(&mut head).await.unwrap() > 2 {}
        head.make_ascii_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).expect("a length");
        let mut body = vec![0; length.parse().unwrap()];
        self.0.read_exact(&mut body).await.unwrap();
        assert!(head.starts_with("http/1.1 200"), "{head}{}", String::from_utf8_lossy(&body));
        body
    }
}

pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

pub struct Load {
    pub answered: usize,
    pub per_second: f64,
    pub p99_ms: f64,
}

/// Sends requests drawn at random until `time` is up or `most` are answered.
pub fn apply(url: &str, requests: Vec<String>, time: Duration, most: usize) -> Load {
    let (requests, started) = (Arc::new(requests), Instant::now());
    let client = |seed: usize| {
        let (url, requests, mut random) = (url.to_owned(), requests.clone(), fastrand::Rng::with_seed(seed as u64));
        async move {
            let (mut connection, mut times) = (Connection::open(&url).await, Vec::new());
            while started.elapsed() < time && times.len() < most.div_ceil(CONNECTIONS) {
                let sent = Instant::now();
                connection.send(&requests[random.usize(..requests.len())]).await;
                times.push(sent.elapsed().as_secs_f64() * 1000.0);
            }
            times
        }
    };
    let clients = async { (0..CONNECTIONS).map(client).collect::<JoinSet<_>>().join_all().await };
    let mut times = runtime().block_on(clients).concat();
    let per_second = times.len() as f64 / started.elapsed().as_secs_f64();
    Load { answered: times.len(), per_second, p99_ms: percentile(&mut times, 0.99) }
}
