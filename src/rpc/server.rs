//! Accepts connections and answers their requests. No client can delay another.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::OwnedWriteHalf;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::broadcast::{self, error::RecvError};

use super::body::{self, Body};
use super::envelope::{Reply, Request, parse_params};
use super::error::Error;
use super::lines::{Line, Lines};
use super::methods::NoParams;
use super::notice::Stamped;

const MAX_BATCH: usize = 1000;
const USUAL_REPLY: usize = 1 << 10;
/// A long reply is sent in pieces of this size.
const PIECE: usize = 64 << 10;
/// A client that takes nothing from us for this long is dropped.
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);

pub trait Handler: Send + Sync + 'static {
    fn call(&self, method: &str, params: Value)
    -> impl Future<Output = Result<Body, Error>> + Send;

    fn subscribe(&self) -> broadcast::Receiver<Arc<Stamped>>;
}

pub async fn serve(listener: UnixListener, handler: Arc<impl Handler>) -> ! {
    loop {
        match listener.accept().await {
            Ok((stream, _)) if is_owner(&stream) => {
                tokio::spawn(Connection::new(stream, handler.clone()).run());
            }
            Ok(_) => tracing::warn!("refused a connection from another user"),
            Err(error) => {
                // Most likely out of descriptors, which only time can mend.
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        }
    }
}

/// The socket's mode says the same, unless systemd made the socket with a laxer one.
fn is_owner(stream: &UnixStream) -> bool {
    let owner = crate::platform::process::user_id();
    stream.peer_cred().is_ok_and(|peer| peer.uid() == owner || peer.uid() == 0)
}

struct Connection<H> {
    handler: Arc<H>,
    lines: Lines,
    writer: OwnedWriteHalf,
    subscription: Option<broadcast::Receiver<Arc<Stamped>>>,
}

impl<H: Handler> Connection<H> {
    fn new(stream: UnixStream, handler: Arc<H>) -> Self {
        let (reader, writer) = stream.into_split();
        let lines = Lines::new(reader);
        Self { handler, lines, writer, subscription: None }
    }

    async fn run(mut self) -> io::Result<()> {
        loop {
            tokio::select! {
                line = self.lines.next() => match line? {
                    Line::Whole(line) => self.answer(line).await?,
                    Line::Refused(cause) => self.refuse(Error::request(cause)).await?,
                    Line::End => break,
                },
                notification = next_notification(&mut self.subscription) => {
                    self.send_line(notification.to_string().as_bytes()).await?;
                }
            }
        }
        // A subscriber may close its sending half and go on listening, as `nc` and `socat` do.
        while self.subscription.is_some() && !self.is_closed() {
            let next = next_notification(&mut self.subscription);
            if let Ok(notification) = tokio::time::timeout(Duration::from_secs(5), next).await {
                self.send_line(notification.to_string().as_bytes()).await?;
            }
        }
        Ok(())
    }

    fn is_closed(&self) -> bool {
        self.writer.try_write(&[]).is_err_and(|error| error.kind() != io::ErrorKind::WouldBlock)
    }

    async fn answer(&mut self, line: Vec<u8>) -> io::Result<()> {
        if line.trim_ascii().is_empty() {
            return Ok(());
        }
        let request = serde_json::from_slice(&line);
        drop(line);
        match request {
            Err(cause) => self.refuse(Error::parse(&cause)).await,
            Ok(Value::Array(batch)) if batch.is_empty() || batch.len() > MAX_BATCH => {
                self.refuse(Error::request(format!("a batch must have 1 to {MAX_BATCH} requests")))
                    .await
            }
            Ok(Value::Array(batch)) => {
                let mut replies = Vec::new();
                for request in batch {
                    replies.extend(self.reply_to(request).await);
                }
                self.send_batch(replies).await
            }
            Ok(request) => match self.reply_to(request).await {
                Some(reply) => self.send_line(reply.into_text()).await,
                None => Ok(()),
            },
        }
    }

    async fn reply_to(&mut self, request: Value) -> Option<Reply> {
        // Requests that are already buffered would otherwise be served without a pause.
        tokio::task::coop::consume_budget().await;
        let Request { id, method, params } = match Request::from_value(request) {
            Ok(request) => request,
            Err(refusal) => return Some(*refusal),
        };
        let outcome = match method.as_str() {
            "subscribe" => parse_params(params).and_then(|NoParams {}| {
                self.subscription.get_or_insert_with(|| self.handler.subscribe());
                body::of(&json!({ "subscribed": true }))
            }),
            method => self.handler.call(method, params).await,
        };
        Some(Reply::new(id?, outcome))
    }

    async fn refuse(&mut self, error: Error) -> io::Result<()> {
        self.send_line(Reply::new(Value::Null, Err(error)).into_text()).await
    }

    async fn send_batch(&mut self, replies: Vec<Reply>) -> io::Result<()> {
        if replies.is_empty() {
            return Ok(());
        }
        for (at, reply) in replies.into_iter().enumerate() {
            self.send(if at == 0 { b"[" } else { b"," }.chain(reply.into_text())).await?;
        }
        self.send_line(&b"]"[..]).await
    }

    async fn send_line(&mut self, text: impl Read + Send) -> io::Result<()> {
        self.send(text.chain(&b"\n"[..])).await
    }

    async fn send(&mut self, mut text: impl Read + Send) -> io::Result<()> {
        let mut piece = Vec::with_capacity(USUAL_REPLY);
        loop {
            text.by_ref().take(PIECE as u64).read_to_end(&mut piece)?;
            tokio::time::timeout(WRITE_TIMEOUT, self.writer.write_all(&piece)).await??;
            if piece.len() < PIECE {
                return Ok(());
            }
            piece.clear();
        }
    }
}

async fn next_notification(subscription: &mut Option<broadcast::Receiver<Arc<Stamped>>>) -> Value {
    let notification =
        |method, params| json!({ "jsonrpc": "2.0", "method": method, "params": params });
    if let Some(receiver) = subscription {
        match receiver.recv().await {
            Ok(notice) => return notification("event", json!(notice)),
            Err(RecvError::Lagged(missed)) => {
                return notification("lagged", json!({ "missed": missed }));
            }
            Err(RecvError::Closed) => {}
        }
    }
    std::future::pending().await
}
