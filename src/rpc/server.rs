//! Accepts connections and answers their requests. No client can delay another.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::OwnedWriteHalf;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::broadcast::{self, error::RecvError};

use super::envelope::{Error, Reply, Request, parse_params};
use super::lines::{Line, Lines};
use super::methods::NoParams;
use super::notice::Stamped;

const MAX_BATCH: usize = 1000;
/// A client that takes nothing from us for this long is dropped.
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);

pub trait Handler: Send + Sync + 'static {
    fn call(
        &self,
        method: &str,
        params: Value,
    ) -> impl Future<Output = Result<Box<RawValue>, Error>> + Send;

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
                    self.send(&notification).await?;
                }
            }
        }
        // A subscriber may close its sending half and go on listening, as `nc` and `socat` do.
        while self.subscription.is_some() && !self.is_closed() {
            let next = next_notification(&mut self.subscription);
            if let Ok(notification) = tokio::time::timeout(Duration::from_secs(5), next).await {
                self.send(&notification).await?;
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
                if replies.is_empty() { Ok(()) } else { self.send(&replies).await }
            }
            Ok(request) => match self.reply_to(request).await {
                Some(reply) => self.send(&reply).await,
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
                to_raw_value(&json!({ "subscribed": true })).map_err(Error::internal)
            }),
            method => self.handler.call(method, params).await,
        };
        Some(Reply::new(id?, outcome))
    }

    async fn refuse(&mut self, error: Error) -> io::Result<()> {
        self.send(&Reply::new(Value::Null, Err(error))).await
    }

    async fn send(&mut self, message: &(impl Serialize + Sync)) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        tokio::time::timeout(WRITE_TIMEOUT, self.writer.write_all(&line)).await?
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
