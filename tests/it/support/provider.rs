//! A judge's provider, on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use super::{Daemon, eventually};

pub const KEY: &str = "a-key-of-no-known-shape";

/// A provider on loopback. The test answers each request when it chooses.
pub struct Provider(TcpListener);

pub struct Request {
    pub head: String,
    pub body: Value,
    stream: Box<dyn Write>,
}

impl Provider {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.local_addr().unwrap())
    }

    pub fn daemon(&self, backend: &str, more: &str) -> Daemon {
        let daemon = Daemon::with(&self.config(backend, more));
        daemon.home.write("key", format!("{KEY}\n"));
        daemon
    }

    pub fn config(&self, backend: &str, more: &str) -> String {
        let url = self.url();
        format!(
            "[judge]\nbackend = '{backend}'\nurl = '{url}'\nmodel = 'm'\nkey_file = '~/key'\n\
             retry = '1ms'\n{more}"
        )
    }

    pub fn accept(&self) -> TcpStream {
        eventually("the judge is asked", || self.0.accept().ok()).0
    }

    pub fn request(&self) -> Request {
        Request::read(self.accept())
    }

    pub fn is_unasked(&self) -> bool {
        self.0.accept().is_err()
    }
}

impl Request {
    pub fn read(stream: impl Read + Write + 'static) -> Self {
        let (mut reader, mut head) = (BufReader::new(stream), String::new());
        while reader.read_line(&mut head).unwrap() > 2 {}
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.unwrap().parse().unwrap()];
        reader.read_exact(&mut body).unwrap();
        let (body, stream) =
            (serde_json::from_slice(&body).unwrap(), Box::new(reader.into_inner()));
        Self { head, body, stream }
    }

    /// Headers may follow the status.
    pub fn answer(mut self, status: &str, body: &str) {
        let length = body.len();
        write!(self.stream, "HTTP/1.1 {status}\r\ncontent-length: {length}\r\n\r\n{body}").unwrap();
    }

    pub fn say(self, text: &str, finish: &str) {
        let choice = json!({ "message": { "content": text }, "finish_reason": finish });
        self.answer("200 OK", &json!({ "choices": [choice] }).to_string());
    }
}
