//! A network between a page and its server, which can fail.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};

use super::Served;
use crate::support::listen;

/// Passes connections on to a port, except while it is cut.
pub struct Relay {
    pub port: u16,
    target: Arc<Mutex<(Option<u16>, Vec<TcpStream>)>>,
}

impl Relay {
    /// It starts cut.
    pub fn start() -> Self {
        let relay = Self { port: 0, target: Arc::default() };
        let target = relay.target.clone();
        let pass = move |near: TcpStream| {
            let (port, open) = &mut *target.lock().unwrap();
            let far = TcpStream::connect(("127.0.0.1", (*port)?)).ok()?;
            for (mut from, mut to) in [(&near, &far), (&far, &near)].map(|(a, b)| (clone(a), clone(b))) {
                std::thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
            }
            open.push(near);
            Some(())
        };
        Self { port: listen(move |near, _| _ = pass(near)), ..relay }
    }

    pub fn lead_to(&self, served: &Served) {
        self.target.lock().unwrap().0 = Some(served.port);
    }

    /// The link that signs in to `served` by way of the relay.
    pub fn link(&self, served: &Served) -> String {
        served.link_at(self.port)
    }

    pub fn cut(&self) {
        let (_, open) = std::mem::take(&mut *self.target.lock().unwrap());
        open.iter().for_each(|stream| _ = stream.shutdown(Shutdown::Both));
    }
}

fn clone(stream: &TcpStream) -> TcpStream {
    stream.try_clone().unwrap()
}
