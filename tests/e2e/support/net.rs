//! Sockets on loopback.

use std::io::BufRead;
use std::net::{TcpListener, TcpStream};

/// Serves each connection, with its number, on a thread of its own. Gives the port.
pub fn listen(serve: impl Fn(TcpStream, usize) + Clone + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for (number, stream) in listener.incoming().flatten().enumerate() {
            let serve = serve.clone();
            std::thread::spawn(move || stream.set_nodelay(true).map(|()| serve(stream, number)));
        }
    });
    port
}

/// Only for a program that cannot be given port 0, since another test may take the port first.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// The first line and the headers of an HTTP message. Empty if the connection has closed.
pub fn read_head(stream: &mut impl BufRead) -> Vec<String> {
    stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect()
}
