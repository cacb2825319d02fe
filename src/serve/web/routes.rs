//! What is served, and to whom: the sign-in page to anyone, the page's files for the cookie, all else for the token.

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};

use super::{Web, assets, files, socket};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; \
    img-src 'self' blob: data:; connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'";
const COOKIE: &str = "pim=";
const YEAR: u32 = 365 * 24 * 3600;

pub fn router(web: Arc<Web>) -> Router {
    Router::new()
        .route("/api/sign-in", post(sign_in))
        .route("/api/socket", get(socket::upgrade))
        .route("/api/upload", post(files::upload).layer(DefaultBodyLimit::max(files::MOST_UPLOAD_BYTES)))
        .route("/api/file", get(files::download))
        .route("/api/picture", get(files::picture))
        .route_layer(middleware::from_fn_with_state(web.clone(), require_token))
        .fallback(page)
        .layer(middleware::from_fn_with_state(web.clone(), guard))
        .with_state(web)
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// A browser's WebSocket can set no header but its list of protocols.
pub fn offered_token(headers: &HeaderMap) -> &str {
    let bearer = text(headers, header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
    bearer.or_else(|| text(headers, header::SEC_WEBSOCKET_PROTOCOL)?.rsplit(',').next()).unwrap_or_default().trim()
}

async fn guard(State(web): State<Arc<Web>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let admitted = web.names.admit(text(headers, header::HOST).unwrap_or_default(), text(headers, header::ORIGIN));
    let mut response = match admitted {
        Ok(()) => next.run(request).await,
        Err(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn require_token(State(web): State<Arc<Web>>, request: Request, next: Next) -> Response {
    if web.token.is(offered_token(request.headers())) { next.run(request).await } else { unauthorized() }
}

fn unauthorized() -> Response {
    (StatusCode::UNAUTHORIZED, "Sign in first. `pim serve --link` prints the link.").into_response()
}

async fn sign_in(State(web): State<Arc<Web>>, headers: HeaderMap) -> Response {
    let is_secure = text(&headers, header::ORIGIN).is_some_and(|origin| origin.starts_with("https:"));
    let (value, secure) = (web.token.cookie().unwrap_or_default(), if is_secure { "; Secure" } else { "" });
    let cookie = format!("{COOKIE}{value}; Path=/; Max-Age={YEAR}; HttpOnly; SameSite=Strict{secure}");
    (StatusCode::NO_CONTENT, [(header::SET_COOKIE, cookie)]).into_response()
}

async fn page(State(web): State<Arc<Web>>, uri: Uri, headers: HeaderMap) -> Response {
    let mut cookies = text(&headers, header::COOKIE).unwrap_or_default().split(';');
    let is_signed_in = cookies.any(|it| it.trim().strip_prefix(COOKIE).is_some_and(|it| web.token.is_cookie(it)));
    let name = match uri.path().trim_start_matches('/') {
        "" if is_signed_in && uri.query().is_none() => "index.html",
        "" => "sign-in.html",
        name if is_signed_in || assets::OF_SIGN_IN.contains(&name) => name,
        _ => return unauthorized(),
    };
    let Some(content) = assets::get(name) else { return StatusCode::NOT_FOUND.into_response() };
    ([(header::CONTENT_TYPE, mime_guess::from_path(name).first_or_octet_stream().as_ref())], content).into_response()
}
