//! Who gets in, and how far.

use super::rig::Served;
use super::socket::Socket;
use crate::support::*;

const UPGRADE: [&str; 4] = [
    "Connection: Upgrade",
    "Upgrade: websocket",
    "Sec-WebSocket-Version: 13",
    "Sec-WebSocket-Key: MDEyMzQ1Njc4OWFiY2RlZg==",
];
const ROUTES: [&str; 5] = [
    "POST /api/sign-in",
    "GET /api/socket",
    "POST /api/upload?name=a",
    "GET /api/file?session=a&path=a",
    "GET /api/picture?session=a&block=0&index=0",
];

#[test]
fn without_the_token_there_is_only_the_sign_in_page() {
    let home = Home::new();
    let served = Served::start(&home, &[]);
    assert!(served.announcement.contains("http://127.0.0.1:") && !served.announcement.contains(&served.token));
    assert_eq!(mode_of(&home.file("~/.pim/web/token")), 0o600);

    let page = served.http("GET /", &[], b"");
    assert!(page.body.contains("sign-in.js") && !page.body.contains("app.js"));
    for header in ["content-security-policy: default-src 'none'", "cache-control: no-store", "nosniff"] {
        assert!(page.head.contains(header), "{}", page.head);
    }
    for request in ROUTES.into_iter().chain(["GET /app.js", "GET /index.html", "GET /manifest.json", "GET /other"]) {
        for headers in
            [&[][..], &["Authorization: Bearer wrong"], &["Authorization: Bearer ", "Cookie: pim="], &UPGRADE]
        {
            assert_eq!(served.http(request, headers, b"").status, 401, "{request} {headers:?}");
        }
    }
}

#[test]
fn the_cookie_opens_the_page_but_gives_no_commands() {
    let home = Home::new();
    let served = Served::start(&home, &[]);
    let head = served.http("POST /api/sign-in", &[&served.bearer()], b"").head;
    assert!(head.contains("HttpOnly; SameSite=Strict") && !head.contains(&served.token), "{head}");
    let value = head.split_once("set-cookie: pim=").unwrap().1.split(';').next().unwrap();
    let (cookie, as_token) = (format!("Cookie: other=1; pim={value}"), format!("Authorization: Bearer {value}"));
    assert!(served.http("GET /", &[&cookie], b"").body.contains("app.js"));
    for request in ROUTES {
        assert_eq!(served.http(request, &[&UPGRADE[..], &[&cookie, &as_token]].concat(), b"").status, 401, "{request}");
    }
}

#[test]
fn a_foreign_origin_or_an_unlisted_host_is_refused_even_with_the_token() {
    let home = Home::new();
    let served = Served::start(&home, &[]);
    let (protocols, own) = (format!("Sec-WebSocket-Protocol: pim, {}", served.token), served.port);
    for (headers, status) in [
        (vec![format!("Origin: http://127.0.0.1:{own}")], 101),
        (vec!["Origin: https://other.test".into()], 403),
        (vec!["Origin: http://127.0.0.1:1".into()], 403),
        (vec![format!("Host: other.test:{own}"), format!("Origin: http://other.test:{own}")], 403),
    ] {
        let headers: Vec<&str> = headers.iter().map(String::as_str).chain([&*protocols]).collect();
        assert_eq!(
            served.http("GET /api/socket", &[&headers[..], &UPGRADE].concat(), b"").status,
            status,
            "{headers:?}"
        );
        for request in ["GET /", "POST /api/upload?name=a"] {
            assert_eq!(served.http(request, &headers, b"").status == 403, status == 403, "{request} {headers:?}");
        }
    }
}

#[tokio::test]
async fn a_new_token_shuts_out_the_old_one_and_its_connections() {
    let home = Home::new();
    let served = Served::start(&home, &[]);
    assert_eq!(home.run(&["serve", "--link"]).success().trim(), served.link());
    let mut socket = Socket::open(&served).await;

    let rotated = home.run(&["serve", "--rotate-token"]);
    let (address, token) = rotated.success().trim().split_once("token=").unwrap();
    assert!(served.link().starts_with(address) && token != served.token);
    while socket.next().await.is_some() {}
    assert_eq!(served.http("POST /api/sign-in", &[&served.bearer()], b"").status, 401);
    assert_eq!(served.http("POST /api/sign-in", &[&format!("Authorization: Bearer {token}")], b"").status, 204);
}

#[test]
fn an_emptied_token_file_admits_nobody() {
    let home = Home::new();
    let served = Served::start(&home, &[]);
    home.write("~/.pim/web/token", "\n");
    assert_eq!(served.http("POST /api/sign-in", &[], b"").status, 401);
    assert!(home.run(&["serve", "--port", "0"]).failure().contains("--rotate-token"));
}

#[tokio::test]
async fn files_stay_in_their_folders_and_within_their_limits() {
    let home = Home::new();
    let served = Served::start(&home, &[]);
    let (mut socket, bearer) = (Socket::open(&served).await, served.bearer());
    let session = socket.start().await;
    home.write("page.html", "<script>inside</script>");
    std::os::unix::fs::symlink(home.write("~/private.txt", "outside"), home.file("link.txt")).unwrap();

    let get = |path: &str| served.http(&format!("GET /api/file?session={session}&path={path}"), &[&bearer], b"");
    let inside = get("page.html");
    assert!(inside.body.contains("inside") && inside.head.contains("disposition: attachment"), "{}", inside.head);
    assert!(inside.head.contains("application/octet-stream"));
    for path in ["../private.txt", "..%2Fprivate.txt", "link.txt", "~/private.txt", "~/.pim/web/token", "."] {
        assert_eq!(get(path).status, 404, "{path}");
    }

    let name = served.http("POST /api/upload?name=..%2F..%2Fa%20b.txt", &[&bearer], b"up").body;
    assert!(name.ends_with("a_b.txt") && home.read(&format!("~/.pim/attachments/{name}")) == "up", "{name}");
    let large = served.http("POST /api/upload?name=film.mp4", &[&bearer], &vec![0; (25 << 20) + 1]);
    assert_eq!((large.status, &*large.body), (413, "film.mp4 is over 25 MB. Send a smaller file."));

    for (text, attachments, refusal) in [
        ("a".into(), vec!["../../private.txt"], "is not a file in"),
        ("a".into(), vec![&*name; 11], "up to 10 files"),
        ("a".repeat((1 << 20) + 1), vec![], "over 1 MB"),
    ] {
        let send = json!({ "type": "send", "session": session, "text": text, "attachments": attachments, "delivery": "steer" });
        assert!(socket.ask(send).await.unwrap_err().contains(refusal));
    }
    assert!(home.server.requests().is_empty());
}

#[test]
fn behind_a_proxy_the_link_has_the_proxys_address() {
    let home = Home::new();
    let served = Served::start(&home, &["--origin", "https://desk.test:8443"]);
    let link = home.run(&["serve", "--link"]);
    assert_eq!(link.success(), format!("https://desk.test:8443/?token={}\n", served.token));
    assert!(home.run(&["serve", "--port", "0", "--origin", "desk.test"]).failure().contains("such as https://"));
}

#[test]
fn a_terminal_gets_the_link_and_its_code() {
    let home = Home::new();
    let mut terminal = home.terminal(&["serve", "--port", "0", "--no-open"]);
    terminal.wait_for("Ctrl+C stops serving");
    assert!(terminal.text().contains(home.run(&["serve", "--link"]).success().trim()));
    assert!(terminal.text().contains("█▀▀▀▀▀█"), "{}", terminal.text());
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_options_it_listens_on_loopback_alone() {
    let home = Home::new();
    let served = Served::start(&home, &[]);
    let sockets = ["tcp", "tcp6"].map(|kind| std::fs::read_to_string(format!("/proc/net/{kind}")).unwrap_or_default());
    let listening = regex::Regex::new(&format!(r": (\w+):{:04X} 0+:0000 0A", served.port)).unwrap();
    let addresses = Vec::from_iter(listening.captures_iter(&sockets.concat()).map(|found| found[1].to_owned()));
    assert_eq!(addresses, [format!("{:08X}", u32::from_ne_bytes([127, 0, 0, 1]))]);
}

#[test]
fn a_second_server_on_the_port_points_to_the_first() {
    let home = Home::new();
    let served = Served::start(&home, &[]);
    let second = home.pim(&["serve", "--port", &served.port.to_string()]).output().unwrap();
    let said = String::from_utf8_lossy(&second.stderr);
    assert!(!second.status.success() && said.contains("already. `pim serve --link`"), "{said}");
}
