//! A small HTTP server on loopback, for standing in as a model, a webhook's receiver or an impostor.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct Request {
    pub method: String,
    pub path: String,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

pub struct Reply {
    pub status: u16,
    pub content_type: &'static str,
    pub body: String,
}

/// Serves until dropped.
pub struct Stub {
    pub url: String,
    ended: Arc<AtomicBool>,
}

impl Stub {
    pub fn start(answer: impl Fn(Request) -> Reply + Send + Sync + 'static) -> Stub {
        Stub::start_at("127.0.0.1:0", answer)
    }

    pub fn start_at(address: &str, answer: impl Fn(Request) -> Reply + Send + Sync + 'static) -> Stub {
        let listener = TcpListener::bind(address).unwrap();
        let stub = Stub { url: format!("http://{}", listener.local_addr().unwrap()), ended: Arc::default() };
        let (ended, answer) = (stub.ended.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !ended.load(Ordering::SeqCst)) {
                let answer = answer.clone();
                std::thread::spawn(move || serve(stream, &*answer));
            }
        });
        stub
    }
}

impl Drop for Stub {
    fn drop(&mut self) {
        self.ended.store(true, Ordering::SeqCst);
        let address = self.url.trim_start_matches("http://");
        // The first connection wakes the listener; the first refused one shows that its port is free again.
        crate::eventually("the stub to end", || TcpStream::connect(address).err());
    }
}

fn serve(mut stream: TcpStream, answer: &dyn Fn(Request) -> Reply) -> io::Result<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some((first, rest)) = head.split_first() else { return Ok(()) };
    let mut words = first.split(' ').map(str::to_owned);
    let pairs = rest.iter().filter_map(|line| line.split_once(':'));
    let headers: BTreeMap<_, _> = pairs.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let (method, path) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let Reply { status, content_type, body } = answer(Request { method, path, headers, body });
    let length = body.len();
    let head =
        format!("HTTP/1.1 {status} -\r\ncontent-type: {content_type}\r\ncontent-length: {length}\r\nconnection: close");
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())
}
