//! A SOCKS5 proxy on loopback that lives for one page, and puts each of Chromium's connections to the guard.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use percent_encoding::percent_decode_str;
use reqwest::Url;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};

use super::guard::{Guard, Private};

const MOST_CONNECTIONS: usize = 128;
const MOST_HEAD_BYTES: usize = 16 << 10;
const VERSION: u8 = 5;
const CONNECT: u8 = 1;

pub struct Relay<'a> {
    listener: TcpListener,
    guard: &'a Guard<'a>,
    refusal: OnceLock<String>,
}

impl<'a> Relay<'a> {
    pub async fn open(guard: &'a Guard<'a>) -> io::Result<Self> {
        Ok(Self { listener: TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?, guard, refusal: OnceLock::new() })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    pub fn refusal(&self) -> Option<String> {
        self.refusal.get().cloned()
    }

    /// Serves until `work` is done, and then drops every connection.
    pub async fn during<T>(&self, work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        let (mut work, mut connections) = (std::pin::pin!(work), FuturesUnordered::new());
        loop {
            tokio::select! {
                outcome = &mut work => return outcome,
                client = self.listener.accept(), if connections.len() < MOST_CONNECTIONS => {
                    connections.push(self.serve(client?.0));
                }
                Some(_) = connections.next() => {}
            }
        }
    }

    /// A connection that is refused or fails is closed without a reply.
    async fn serve(&self, mut client: TcpStream) -> Result<()> {
        let target = read_request(&mut client).await?;
        let scheme = if target.ends_with(":443") { "https" } else { "http" };
        let route = self.guard.route(&format!("{scheme}://{target}").parse()?).await.inspect_err(|error| {
            if error.is::<Private>() {
                self.refusal.get_or_init(|| error.to_string());
            }
        })?;
        let mut server = match &route.proxy {
            Some(proxy) => tunnel(proxy, &target).await?,
            None => TcpStream::connect(route.addresses.as_slice()).await?,
        };
        client.write_all(&[VERSION, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
        copy_bidirectional(&mut client, &mut server).await?;
        Ok(())
    }
}

/// The `host:port` that the client wants (RFC 1928).
async fn read_request(client: &mut TcpStream) -> Result<String> {
    ensure!(client.read_u8().await? == VERSION);
    read_counted(client).await?;
    client.write_all(&[VERSION, 0]).await?;
    let host = match client.read_u32().await?.to_be_bytes() {
        [VERSION, CONNECT, _, 1] => Ipv4Addr::from_bits(client.read_u32().await?).to_string(),
        [VERSION, CONNECT, _, 3] => String::from_utf8(read_counted(client).await?)?,
        [VERSION, CONNECT, _, 4] => Ipv6Addr::from_bits(client.read_u128().await?).to_string(),
        _ => bail!("not a request to connect"),
    };
    // Parsed, so that the name which is checked is the one that a further proxy is given.
    let host = url::Host::parse(&host).or_else(|_| url::Host::parse(&format!("[{host}]")))?;
    Ok(format!("{host}:{}", client.read_u16().await?))
}

async fn read_counted(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}

/// A connection to `target` through the user's own proxy.
async fn tunnel(proxy: &Url, target: &str) -> Result<TcpStream> {
    ensure!(proxy.scheme() == "http", "only an http:// proxy can be chained");
    let (host, port) = proxy.host_str().zip(proxy.port_or_known_default()).context("the proxy has no host")?;
    let mut server = TcpStream::connect(format!("{host}:{port}")).await?;
    let mut request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n");
    if !proxy.username().is_empty() {
        let login = format!("{}:{}", proxy.username(), proxy.password().unwrap_or_default());
        let login = BASE64_STANDARD.encode(percent_decode_str(&login).collect::<Vec<u8>>());
        request += &format!("Proxy-Authorization: Basic {login}\r\n");
    }
    server.write_all(format!("{request}\r\n").as_bytes()).await?;
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && head.len() < MOST_HEAD_BYTES {
        head.push(server.read_u8().await?);
    }
    ensure!(
        head.split(|byte| *byte == b' ').nth(1).is_some_and(|status| status.starts_with(b"2")),
        "the proxy refused"
    );
    Ok(server)
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncBufReadExt, BufReader};

    use super::*;
    use crate::config::Web;
    use crate::os::Env;
    use crate::os::http::Http;

    #[tokio::test]
    async fn a_connection_goes_on_through_the_users_proxy_with_its_login() {
        let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let env = Env::from_iter([("https_proxy", format!("http://me:p%40ss@{}", proxy.local_addr().unwrap()))]);
        let (settings, http) = (Web::default(), Http::new(&env, None));
        let guard = Guard { settings: &settings, http: &http, lookup: |_| Box::pin(async { Ok(Vec::new()) }) };
        let relay = Relay::open(&guard).await.unwrap();
        let exchange = async {
            let mut browser = TcpStream::connect(relay.address()?).await?;
            browser.write_all(b"\x05\x01\x00\x05\x01\x00\x03\x09docs.test\x01\xbb").await?;
            let (mut upstream, mut head, mut heard) = (BufReader::new(proxy.accept().await?.0), String::new(), [0; 14]);
            while upstream.read_line(&mut head).await? > 2 {}
            upstream.write_all(b"HTTP/1.1 200 OK\r\n\r\nhi").await?;
            browser.read_exact(&mut heard).await?;
            Ok((head, heard))
        };
        let (head, heard) = relay.during(exchange).await.unwrap();
        assert!(head.starts_with("CONNECT docs.test:443 ") && head.contains("Basic bWU6cEBzcw==\r\n"), "{head}");
        assert_eq!(&heard, b"\x05\0\x05\0\0\x01\0\0\0\0\0\0hi");
    }
}
