//! Connections, timeouts, proxies, certificates and redirects.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use pim::llm::Failure;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use tokio_util::sync::CancellationToken;

use super::rig::{CHAT, FORMATS, KEY, Rig, request, user};
use crate::support::*;

/// Puts the home's server behind TLS from a new CA, which is saved as `~/ca.pem`.
fn behind_tls(home: &Home) -> impl Fn(TcpStream, usize) + Clone + Send + 'static {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Test CA");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    home.write("~/ca.pem", authority.pem());
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    let config = builder.with_no_client_auth().with_single_cert(vec![certificate.into()], key).unwrap();
    let (config, server) = (Arc::new(config), home.server.clone());
    move |stream, number| {
        _ = server.serve(StreamOwned::new(ServerConnection::new(Arc::clone(&config)).unwrap(), stream), number)
    }
}

fn ask_at(rig: &Rig, base_url: &str) -> super::rig::Answer {
    rig.ask(&request(&rig.model(CHAT, json!({ "baseUrl": base_url })), &[user("hi")]))
}

#[test]
fn a_private_authority_is_trusted_only_when_named() {
    for variable in ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "UNRELATED"] {
        let home = Home::empty();
        let (port, pem) = (listen(behind_tls(&home)), home.file("~/ca.pem"));
        home.server.then(Reply::text("secure"));
        let answer =
            ask_at(&Rig::in_home(home.with_env(variable, pem.to_str().unwrap())), &format!("https://127.0.0.1:{port}"));
        if variable == "UNRELATED" {
            assert!(answer.failure == Some(Failure::Fatal) && answer.error().contains("SSL_CERT_FILE"), "{answer:#?}");
        } else {
            assert_eq!(answer.text(), "secure");
        }
    }
}

#[test]
fn a_proxy_is_used_unless_the_host_is_excepted() {
    for (variable, exceptions, proxied) in [
        ("HTTP_PROXY", "", true),
        ("all_proxy", "other.test", true),
        ("httpProxy", "", true),
        ("http_proxy", "127.0.0.1", false),
    ] {
        let (proxy, home) = (Server::start(), Home::empty());
        let address = proxy.origin.replace("://", "://me:pass@");
        if variable == "httpProxy" {
            home.set(variable, json!(address));
        }
        proxy.then(Reply::text("proxied"));
        let rig = Rig::in_home(home.with_env(variable, &address).with_env("NO_PROXY", exceptions));
        assert_eq!(rig.hear(CHAT, Reply::text("direct")).text(), if proxied { "proxied" } else { "direct" });
        assert!(proxy.requests().iter().all(|sent| sent.headers["proxy-authorization"] == "Basic bWU6cGFzcw=="));
    }
}

#[test]
fn https_is_tunnelled_through_the_proxy() {
    let home = Home::empty();
    let (serve, pem, unserved) = (behind_tls(&home), home.file("~/ca.pem"), listen(|_, _| {}));
    let proxy = listen(move |mut stream, number| {
        let head = read_head(&mut BufReader::new(&stream));
        assert_eq!(head[0], format!("CONNECT 127.0.0.1:{unserved} HTTP/1.1"));
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        serve(stream, number);
    });
    home.server.then(Reply::text("tunnelled"));
    let home =
        home.with_env("HTTPS_PROXY", &format!("127.0.0.1:{proxy}")).with_env("SSL_CERT_FILE", pem.to_str().unwrap());
    assert_eq!(ask_at(&Rig::in_home(home), &format!("https://127.0.0.1:{unserved}")).text(), "tunnelled");
}

#[test]
fn a_redirect_is_followed_only_within_the_origin() {
    let (rig, elsewhere) = (Rig::new(), Server::start());
    for api in FORMATS {
        for status in [301, 302, 307, 308] {
            let answer = rig.hear(api, Raw::redirect(status, &format!("{}/new?key=1", elsewhere.origin)));
            assert!(answer.error().contains(&format!("{}/new. Put", elsewhere.origin)), "{}", answer.error());
        }
    }
    assert!(elsewhere.requests().is_empty());
    rig.home.server.then(Raw::redirect(307, "/moved/chat/completions"));
    assert_eq!(rig.sent(&rig.request(CHAT, &[user("hi")])).path, "/moved/chat/completions");
}

#[test]
fn turns_share_connections() {
    let rig = Rig::new();
    for api in FORMATS.repeat(10) {
        rig.hear(api, Reply::text("ok")).text();
    }
    // On a busy machine, a body's end may come too late for the very next request.
    let connections = rig.home.server.requests().iter().map(|sent| sent.connection + 1).max().unwrap();
    assert!(connections < 10, "{connections} connections for 40 turns");
}

#[test]
fn a_server_that_lingers_after_the_reply_does_not_hold_the_turn() {
    let lingering = super::rig::chat(&[json!({ "content": "ok" })], "stop").stalled_after(1);
    assert_eq!(Rig::new().hear(CHAT, lingering).text(), "ok");
}

#[test]
fn a_timeout_names_the_setting_to_raise() {
    let silent = listen(|mut stream, _| _ = std::io::copy(&mut stream, &mut std::io::sink()));
    for (setting, value, named) in [
        ("httpIdleTimeoutMs", json!(50), "raise httpIdleTimeoutMs"),
        ("retry", json!({ "provider": { "timeoutMs": 50 } }), "raise retry.provider.timeoutMs"),
    ] {
        let home = Home::empty();
        home.set(setting, value);
        let rig = Rig::in_home(home);
        let mut answers = vec![ask_at(&rig, &format!("http://127.0.0.1:{silent}"))];
        answers.extend((setting != "retry").then(|| rig.hear(CHAT, Reply::text("So far").held_by(&Gate::default()))));
        assert!(answers.iter().all(|answer| answer.is_transient() && answer.error().contains(named)), "{answers:#?}");
    }
}

#[test]
fn with_the_timeout_off_twenty_minutes_of_silence_end_nothing() {
    for (setting, survives) in [(json!(0), true), (json!("disabled"), true), (json!(300_000), false)] {
        for is_midway in [false, true] {
            let (home, gate, silence) = (Home::empty(), Gate::default(), CancellationToken::new());
            home.set("httpIdleTimeoutMs", setting.clone());
            home.server.then(Reply::text("late").held_by(&gate));
            let (server, held, has_arrived) = (home.server.clone(), gate.clone(), silence.clone());
            let port = listen(move |stream, number| {
                if !is_midway && stream.peek(&mut [0]).is_ok() {
                    has_arrived.cancel();
                    held.wait();
                }
                _ = server.serve(stream, number);
            });
            let (rig, has_begun) = (Rig::in_home(home), silence.clone());
            rig.runtime.spawn(async move {
                has_begun.cancelled().await;
                tokio::time::pause();
                tokio::time::sleep(Duration::from_mins(20)).await;
                tokio::time::resume();
                gate.open();
            });
            let model = rig.model(CHAT, json!({ "baseUrl": format!("http://127.0.0.1:{port}") }));
            let answer = rig.ask_until(&request(&model, &[user("hi")]), |_| {
                silence.cancel();
                false
            });
            assert_eq!(answer.failure.is_none(), survives, "{setting}, midway {is_midway}: {answer:#?}");
        }
    }
}

#[test]
fn a_bad_address_is_explained_without_its_secrets() {
    let (rig, hangs_up) = (Rig::new(), listen(|_, _| {}));
    let answer = ask_at(&rig, &format!("http://me:hunter2@127.0.0.1:{hangs_up}/v1?key={KEY}"));
    assert!(
        answer.is_transient() && answer.error().starts_with(&format!("Could not reach http://127.0.0.1:{hangs_up}: "))
    );
    assert!(!answer.error().contains("hunter2") && !answer.error().contains(KEY));
    for address in ["", "localhost:8080", "ftp://127.0.0.1"] {
        assert!(ask_at(&rig, address).error().starts_with("The baseUrl of mock/m is not"), "{address}");
    }
}

#[test]
fn an_endless_error_body_is_cut_short() {
    let endless = Raw::new(500, "text/plain", "word ".repeat(20_000)).stalled_after(1);
    assert!(Rig::new().hear(CHAT, endless).error().len() < 800);
}

#[test]
fn a_discovered_local_server_is_reached_without_the_proxy() {
    let proxy = Server::start();
    let rig = Rig::in_home(Home::empty().with_env("HTTP_PROXY", &proxy.origin));
    rig.sent(&request(&rig.model(CHAT, json!({ "provider": "ollama" })), &[user("hi")]));
    assert!(proxy.requests().is_empty());
}

#[test]
fn a_kept_connection_that_closes_on_use_is_replaced_quietly() {
    let port = listen(|stream, _| {
        let mut stream = BufReader::new(stream);
        let head = read_head(&mut stream);
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        stream.read_exact(&mut vec![0; length.unwrap_or(0)]).unwrap();
        let body = super::samples::stream(CHAT);
        let response = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        stream.get_mut().write_all(response.as_bytes()).unwrap();
        // Hangs up only once the next request has begun to arrive.
        _ = stream.fill_buf();
    });
    let rig = Rig::new();
    for _ in 0..3 {
        assert_eq!(ask_at(&rig, &format!("http://127.0.0.1:{port}")).text(), super::samples::TEXT);
    }
}
