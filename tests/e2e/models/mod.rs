//! Models, keys and local servers, through the real binary.

mod against_pi;
mod auth;
mod catalog;
mod doctor;
mod first_run;
mod local;
mod starting;

use crate::support::*;

/// A server that answers JSON by path, and 404 where `answer` gives null.
fn serve_json(server: &Server, mut answer: impl FnMut(&Request) -> Value + Send + 'static) {
    server.respond(move |request| match answer(request) {
        _ if request.body["stream"] == true => Reply::text("Hello from here.").into(),
        Value::Null => Raw::error(404, "no such page").into(),
        body => Raw::json(200, &body).into(),
    });
}

/// The rows of `--list-models`, with single spaces.
fn listed(home: &Home) -> Vec<String> {
    let rows = home.run(&["--list-models"]).success().to_owned();
    rows.lines().skip(1).map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// An address of ours where connections are refused for as long as the socket lives.
fn closed_address() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = format!("http://{}", socket.local_addr().unwrap());
    (socket, address)
}
