//! The server of the page.
//!
//! Invariant: it listens on loopback alone; it answers only a request that has this run's token, and that names it as the host and,
//! if it names any, as the origin; and no request names a file.

use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::Value;
use sheaf_render::live::{Board, Command, Darkroom, Look, Session, Status};
use sheaf_scene::Error;

use super::page;
use crate::{Result, warn};

/// How long a request for news waits for any.
const PATIENCE: Duration = Duration::from_secs(20);

pub enum Subject {
    Render(Session),
    /// With its statistics, if it has any.
    File(Option<String>),
}

pub struct Server {
    pub board: Arc<Board>,
    pub darkroom: Darkroom,
    pub changes: tokio::sync::watch::Receiver<()>,
    pub subject: Subject,
    pub token: String,
    pub nonce: String,
}

type Shared = State<Arc<Server>>;

/// Text that nobody can guess.
pub fn secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|cause| format!("the system has no random numbers: {cause}"))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// Prints the page's address, `opens` that in a browser, and serves until the process is ended.
pub fn serve(server: Arc<Server>, port: u16, opens: bool) -> Result {
    let routes = Router::new()
        .route("/", get(front))
        .route("/status", get(status))
        .route("/picture", post(picture))
        .route("/value", post(value))
        .route("/snapshot", post(snapshot))
        .route("/command", post(command))
        .layer(middleware::from_fn_with_state(server.clone(), guard))
        .with_state(server.clone());
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .await
            .map_err(|cause| format!("port {port}: {cause}"))?;
        let address = format!("http://{}/?token={}", listener.local_addr()?, server.token);
        writeln!(io::stdout(), "{address}")?;
        if let Some(cause) =
            opens.then(|| open::that_detached(&address)).and_then(|outcome| outcome.err())
        {
            warn([format!("no browser could be opened: {cause}")]);
        }
        // A picture's last bytes must not wait for more.
        Ok(axum::serve(
            axum::serve::ListenerExt::tap_io(listener, |stream| _ = stream.set_nodelay(true)),
            routes,
        )
        .await?)
    })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    token: String,
    /// The revision that the page has.
    after: Option<u64>,
}

/// Any port will do, since a tunnel may have another.
fn is_from_here(headers: &HeaderMap) -> bool {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let (name, port) = host.split_once(':').unwrap_or((host, "80"));
    ["127.0.0.1", "localhost"].contains(&name)
        && port.parse::<u16>().is_ok()
        && headers.get(header::ORIGIN).is_none_or(|origin| *origin == format!("http://{host}"))
}

async fn guard(State(server): Shared, request: Request, next: Next) -> Response {
    let token =
        Query::<Asked>::try_from_uri(request.uri()).map(|asked| asked.0.token).unwrap_or_default();
    // Hashes are compared in constant time.
    if !is_from_here(request.headers())
        || blake3::hash(token.as_bytes()) != blake3::hash(server.token.as_bytes())
    {
        return (StatusCode::FORBIDDEN, "use the address that `sheaf view` has printed")
            .into_response();
    }
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{}' 'strict-dynamic'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; frame-ancestors 'none'",
        server.nonce
    );
    let headers = [
        (header::CONTENT_SECURITY_POLICY, &*policy),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, next.run(request).await).into_response()
}

async fn front(State(server): Shared) -> Html<String> {
    Html(page::served(&server.nonce))
}

async fn status(State(server): Shared, Query(asked): Query<Asked>) -> Json<Status> {
    let mut changes = server.changes.clone();
    let _ = tokio::time::timeout(
        PATIENCE,
        changes.wait_for(|()| Some(server.board.status().revision) != asked.after),
    )
    .await;
    Json(server.board.status())
}

/// The answer of some `work` that takes a while. An error's is its message, as plain text.
async fn answer<T: IntoResponse + Send + 'static>(
    work: impl FnOnce() -> sheaf_scene::Result<T> + Send + 'static,
) -> Response {
    match tokio::task::spawn_blocking(work).await {
        Ok(outcome) => {
            outcome.map_err(|error| (StatusCode::CONFLICT, error.to_string())).into_response()
        }
        Err(fault) => (StatusCode::INTERNAL_SERVER_ERROR, fault.to_string()).into_response(),
    }
}

/// The width, the height, the step and the generation in 32 bits each, and then RGBA.
async fn picture(State(server): Shared, Json(look): Json<Look>) -> Response {
    if let Subject::Render(session) = &server.subject {
        session.want_denoising(look.denoise);
    }
    answer(move || {
        let generation = server.board.status().generation as u32;
        let ([width, height, step], pixels) = server.darkroom.develop(&look)?;
        Ok([
            [width, height, step, generation].map(u32::to_le_bytes).as_flattened(),
            pixels.as_flattened(),
        ]
        .concat())
    })
    .await
}

async fn value(State(server): Shared, Json((look, pixel)): Json<(Look, [usize; 2])>) -> Response {
    answer(move || server.darkroom.value(&look, pixel).map(Json)).await
}

async fn snapshot(State(server): Shared, Json(look): Json<Look>) -> Response {
    answer(move || server.darkroom.take_snapshot(&look).map(Json)).await
}

async fn command(State(server): Shared, Json(command): Json<Command>) -> Response {
    answer(move || match (&server.subject, command) {
        (Subject::Render(session), command) => session.ask(command).map(Json),
        (Subject::File(json), Command::Statistics) => json
            .clone()
            .map(|json| Json(Value::from(json)))
            .ok_or_else(|| Error::new("this file has no statistics")),
        (Subject::File(_), _) => Err(Error::new("a file cannot be steered")),
    })
    .await
}
