//! One connection to a browser. It routes replies to their commands, and events to their sessions'
//! listeners.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use headless_chrome::protocol::cdp::types::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader},
    sync::{mpsc, oneshot},
};
use tracing::trace;

use super::{
    error::Error,
    reader::{
        MAX_MESSAGE_BYTES, Message, Unreadable, {self},
    },
};
use crate::model::parse_deep;

/// What a session's listener gets: an event, or the news that no more will come.
pub enum Incoming<'a> {
    Event { method: &'a str, params: &'a str },
    Trouble(Error),
}

/// Runs in the reader, so a reply is never seen before the events that preceded it.
type Listener = Arc<dyn Fn(&Session, Incoming<'_>) + Send + Sync>;

struct Waiter {
    session: Option<String>,
    reply: oneshot::Sender<Result<String, Error>>,
}

#[derive(Default)]
struct Routes {
    last_id: u64,
    closed: bool,
    waiters: HashMap<u64, Waiter>,
    listeners: HashMap<Option<String>, Listener>,
}

/// The pipe to one browser, over which all its sessions talk.
#[derive(Clone)]
pub struct Connection {
    routes: Arc<Mutex<Routes>>,
    outbox: mpsc::UnboundedSender<Vec<u8>>,
}

/// One target on the connection, or the browser itself.
#[derive(Clone)]
pub struct Session {
    connection: Connection,
    id: Option<String>,
}

impl Connection {
    pub fn new(
        mut to_browser: impl AsyncWrite + Unpin + Send + 'static,
        from_browser: impl AsyncRead + Unpin + Send + 'static,
    ) -> Self {
        let (outbox, mut queued) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while queued.recv_many(&mut batch, 64).await > 0
                && to_browser.write_all(&batch.concat()).await.is_ok()
            {
                batch.clear();
            }
        });
        let connection = Self {
            routes: Arc::default(),
            outbox,
        };
        tokio::spawn(connection.clone().read(from_browser));
        connection
    }

    pub fn browser(&self) -> Session {
        self.session(None)
    }

    pub fn is_closed(&self) -> bool {
        self.routes().closed
    }

    fn session(&self, id: Option<String>) -> Session {
        Session {
            connection: self.clone(),
            id,
        }
    }

    fn routes(&self) -> MutexGuard<'_, Routes> {
        self.routes
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    async fn read(self, pipe: impl AsyncRead + Unpin) {
        let mut pipe = BufReader::with_capacity(1 << 16, pipe);
        loop {
            let mut bytes = Vec::new();
            let Some(size) = reader::next_frame(&mut pipe, &mut bytes, MAX_MESSAGE_BYTES).await
            else {
                break;
            };
            match reader::decode(&mut bytes, size) {
                Ok(message) => self.deliver(message),
                Err(unreadable) => self.deliver_unreadable(unreadable),
            }
            // A flood of messages from one page must not starve the other runs.
            tokio::task::consume_budget().await;
        }
        self.routes().closed = true;
        self.fail_everyone(&Error::Closed);
        self.routes().listeners.clear();
    }

    fn deliver(&self, message: Message<'_>) {
        let params = message.params.map_or("{}", |params| params.get());
        trace!(
            "← {} {params}",
            message.method.map_or_else(
                || format!("reply {}", message.id.unwrap_or_default()),
                String::from
            )
        );
        if let Some(id) = message.id {
            return self.answer(
                id,
                message.error.map_or_else(
                    || Ok(params.into()),
                    |error| Err(Error::Refused(error.message)),
                ),
            );
        }
        let session = message.session_id.map(String::from);
        let method = message.method.unwrap_or_default();
        self.tell(session.clone(), Incoming::Event { method, params });
        // The browser never answers the commands of a session that crashed or went away.
        match method {
            "Inspector.targetCrashed" => self.fail_waiters(&session, &Error::Crashed),
            "Target.detachedFromTarget" => {
                #[derive(Deserialize)]
                struct Detached {
                    #[serde(rename = "sessionId")]
                    session: Option<String>,
                }
                if let Ok(Detached {
                    session: session @ Some(_),
                }) = parse_deep(params)
                {
                    self.tell(session.clone(), Incoming::Trouble(Error::Detached));
                    self.fail_waiters(&session, &Error::Detached);
                    self.routes().listeners.remove(&session);
                }
            }
            _ => {}
        }
    }

    fn deliver_unreadable(&self, message: Unreadable) {
        let what = message
            .method
            .map_or("a reply".into(), |method| format!("the event {method}"));
        let error = Error::Unreadable(format!("{what} could not be read: {}", message.cause));
        match (message.id, message.session_id) {
            (Some(id), _) => self.answer(id, Err(error)),
            (None, session @ Some(_)) => self.tell(session, Incoming::Trouble(error)),
            (None, None) => self.fail_everyone(&error),
        }
    }

    fn answer(&self, id: u64, reply: Result<String, Error>) {
        if let Some(waiter) = self.routes().waiters.remove(&id) {
            let _ = waiter.reply.send(reply);
        }
    }

    fn tell(&self, session: Option<String>, incoming: Incoming<'_>) {
        let listener = self.routes().listeners.get(&session).cloned();
        if let Some(listener) = listener {
            listener(&self.session(session), incoming);
        }
    }

    fn fail_waiters(&self, session: &Option<String>, error: &Error) {
        for (_, waiter) in self
            .routes()
            .waiters
            .extract_if(|_, waiter| waiter.session == *session)
        {
            let _ = waiter.reply.send(Err(error.clone()));
        }
    }

    fn fail_everyone(&self, error: &Error) {
        let sessions: Vec<_> = self.routes().listeners.keys().cloned().collect();
        for session in sessions {
            self.tell(session, Incoming::Trouble(error.clone()));
        }
        for (_, waiter) in self.routes().waiters.drain() {
            let _ = waiter.reply.send(Err(error.clone()));
        }
    }
}

impl Session {
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or_default()
    }

    pub fn sibling(&self, id: String) -> Self {
        self.connection.session(Some(id))
    }

    pub fn listen(&self, listener: impl Fn(&Session, Incoming<'_>) + Send + Sync + 'static) {
        self.connection
            .routes()
            .listeners
            .insert(self.id.clone(), Arc::new(listener));
    }

    /// Frees what the connection holds for this session.
    pub fn forget(&self) {
        self.connection.fail_waiters(&self.id, &Error::Detached);
        self.connection.routes().listeners.remove(&self.id);
    }

    /// Sends at once, so commands pipeline in the order of the calls. The future is only the reply.
    pub fn send<M: Method + Serialize>(
        &self,
        command: M,
    ) -> impl Future<Output = Result<M::ReturnObject, Error>> + use<M> {
        let (reply, replied) = oneshot::channel();
        let mut routes = self.connection.routes();
        if !routes.closed {
            routes.last_id += 1;
            let params = serde_json::to_value(command)
                .ok()
                .filter(Value::is_object)
                .unwrap_or_else(|| json!({}));
            let mut message = json!({"id": routes.last_id, "method": M::NAME, "params": params});
            if let Some(session) = &self.id {
                message["sessionId"] = session.as_str().into();
            }
            let id = routes.last_id;
            trace!(
                "→ {id} {} {}",
                M::NAME,
                if M::NAME == "Storage.setCookies" {
                    &serde_json::Value::Null
                } else {
                    &message["params"]
                }
            );
            routes.waiters.insert(
                id,
                Waiter {
                    session: self.id.clone(),
                    reply,
                },
            );
            let _ = self
                .connection
                .outbox
                .send(format!("{message}\0").into_bytes());
        }
        async move {
            let json = replied.await.unwrap_or(Err(Error::Closed))?;
            parse_deep(&json).map_err(|error| {
                Error::Unreadable(format!(
                    "the reply to {} could not be read: {error}",
                    M::NAME
                ))
            })
        }
    }

    /// Sends a command whose reply does not matter.
    pub fn post<M: Method + Serialize>(&self, command: M) {
        drop(self.send(command));
    }
}
