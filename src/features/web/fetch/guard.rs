//! Which hosts may be fetched. Every connection, Chromium's too, goes to the addresses that were checked here.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::BoxFuture;
use ipnet::IpNet;
use regex::Regex;
use url::{Host, Url};

use crate::config::Web;
use crate::os::http::{Http, covers};

const MOST_URL_BYTES: usize = 8192;
const LOCAL_DOMAINS: [&str; 5] = ["localhost", "local", "internal", "lan", "home.arpa"];

/// In a URL, what follows one of these is the id of a commit, which is no secret.
const REVISIONS: [&str; 5] = ["commit", "commits", "blob", "tree", "blame"];
const COMMIT_ID_LENGTH: usize = 40;
/// What follows one of these is a secret even if it is short.
const ONE_TIME: [&str; 8] = ["invite", "join", "reset", "verify", "confirm", "unsubscribe", "share", "token"];
const SHORTEST_RANDOM: usize = 20;

/// A UUID, or a number that is longer than those which sites count with.
static LONG_ID: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|[0-9]{20}").expect("the pattern is valid")
});

/// IANA's special-purpose ranges. Of IPv6, all that lies outside `2000::/3` is special too.
static SPECIAL: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
                  192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
                  2001::/23 2001:db8::/32 2002::/16 3fff::/20";
    ranges.split(' ').map(|range| range.parse().expect("the range is valid")).collect()
});

pub type Lookup = fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>>;

pub const SYSTEM_LOOKUP: Lookup =
    |name| Box::pin(async move { Ok(tokio::net::lookup_host((name, 0)).await?.map(|found| found.ip()).collect()) });

pub struct Guard<'a> {
    pub settings: &'a Web,
    pub http: &'a Http,
    pub lookup: Lookup,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{what} is private, so it is not fetched. The user can list {entry:?} under web.allowHosts in ~/.pim/settings.json."
)]
pub struct Private {
    what: String,
    entry: String,
}

/// How to reach a URL that has passed.
pub struct Route {
    /// Empty if only the proxy can resolve the name.
    pub addresses: Vec<SocketAddr>,
    pub proxy: Option<Url>,
    /// Known to be on the open internet.
    pub is_public: bool,
}

/// A URL that a model gave. One without a scheme is taken as `https`.
pub fn parse(written: &str) -> Result<Url> {
    let written = written.trim();
    ensure!(written.len() <= MOST_URL_BYTES, "The URL is over {MOST_URL_BYTES} bytes. Give a shorter one.");
    let with_scheme = Url::parse(written).ok().filter(|url| !url.path().starts_with(|c: char| c.is_ascii_digit()));
    let url = with_scheme
        .or_else(|| Url::parse(&format!("https://{written}")).ok().filter(|_| !written.starts_with(['/', '.'])));
    url.context("That is not a URL. Give one such as https://example.com/page; for a file, use read.")
}

impl Guard<'_> {
    pub async fn route(&self, url: &Url) -> Result<Route> {
        let is_web = matches!(url.scheme(), "http" | "https");
        ensure!(is_web, "Only http and https URLs are fetched, not {}:. For a file, use read.", url.scheme());
        let has_login = !url.username().is_empty() || url.password().is_some();
        ensure!(!has_login, "A URL with a user name or password is not fetched. Leave them out.");
        let (host, port) = url.host().zip(url.port_or_known_default()).context("The URL has no host.")?;
        let mut bare = url.clone();
        if let Host::Domain(name) = host {
            bare.set_host(Some(name.trim_end_matches('.')))?;
        }
        let is_in = |list: &[String], url: &Url| list.iter().any(|entry| covers(&entry.trim().to_lowercase(), url));
        let at = |address: IpAddr| {
            let mut url = url.clone();
            _ = url.set_ip_host(address);
            url
        };
        let is_listed = is_in(&self.settings.allow_hosts, &bare);
        let is_barred =
            |address: &IpAddr| !is_listed && !is_public(*address) && !is_in(&self.settings.allow_hosts, &at(*address));
        let private = |what: String| Private { what, entry: format!("{host}:{port}") };
        let denied = || format!("{host} is not fetched: the setting web.denyHosts covers it. Use another source.");

        let literal = match host {
            Host::Ipv4(address) => Some(IpAddr::from(address)),
            Host::Ipv6(address) => Some(IpAddr::from(address)),
            Host::Domain(_) => None,
        };
        let is_local = literal.is_none() && is_local_name(bare.host_str().unwrap_or_default());
        ensure!(!(literal.iter().any(is_barred) || is_local && !is_listed), private(host.to_string()));
        ensure!(is_listed || !is_in(&self.settings.deny_hosts, &bare), denied());
        let proxy = self.http.proxy_for(url)?;
        let found = match literal {
            Some(address) => vec![address],
            None => (self.lookup)(host.to_string()).await.unwrap_or_default(),
        };
        ensure!(proxy.is_some() || !found.is_empty(), "The name {host} was not found. Check the URL and the network.");
        if let Some(address) = found.iter().find(|address| is_barred(address)) {
            bail!(private(format!("{host} ({address})")));
        }
        ensure!(is_listed || !found.iter().any(|address| is_in(&self.settings.deny_hosts, &at(*address))), denied());
        let is_public = !is_local && !found.is_empty() && found.iter().copied().all(is_public);
        Ok(Route { addresses: found.into_iter().map(|address| (address, port).into()).collect(), proxy, is_public })
    }
}

fn is_local_name(name: &str) -> bool {
    let is_under = |domain: &&str| name.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'));
    !name.contains('.') || LOCAL_DOMAINS.iter().any(is_under)
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        // NAT64, by which a network with only IPv6 reaches the rest.
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            is_public(Ipv4Addr::from_bits(v6.to_bits() as u32).into())
        }
        IpAddr::V6(v6) if v6.segments()[0] >> 13 != 1 => false,
        address => !SPECIAL.iter().any(|range| range.contains(&address)),
    }
}

/// Whether the URL may hold a secret, as signed links, invitations and password resets do.
pub fn carries_credential(url: &Url) -> bool {
    const WORDS: [&str; 12] =
        ["token", "key", "secret", "pass", "pwd", "sig", "auth", "credential", "session", "jwt", "code", "ticket"];
    let is_named = |name: &str| WORDS.iter().any(|word| name.to_lowercase().contains(word));
    let parts = Vec::from_iter(url[url::Position::BeforeHost..].split(['/', '?', '&', '=']));
    let is_secret = |pair: (&&str, &&str)| match pair {
        (before, part) if REVISIONS.contains(before) && part.len() == COMMIT_ID_LENGTH => false,
        (before, part) if ONE_TIME.contains(before) && mixed_length(part) > 0 => true,
        (_, part) => mixed_length(part) >= SHORTEST_RANDOM || LONG_ID.is_match(part),
    };
    url.query_pairs().any(|(name, value)| is_named(&name) || value.len() >= 32 && !value.contains(' '))
        || [""].iter().chain(&parts).zip(&parts).any(is_secret)
}

/// How much of `text` is in runs that mix letters and digits, and are longer than `utf8` or `2024a`.
fn mixed_length(text: &str) -> usize {
    let is_mixed = |run: &&str| run.len() > 5 && run.contains(char::is_numeric) && run.contains(char::is_alphabetic);
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '%')
        .filter(|run| !run.contains('%'))
        .filter(is_mixed)
        .map(str::len)
        .sum()
}

/// Nothing here opens a connection or asks a name server.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::Env;

    /// `10-0-0-1.and.8-8-8-8.test` has those two addresses.
    const SPELLED: Lookup = |name| {
        Box::pin(async move { Ok(name.split('.').filter_map(|label| label.replace('-', ".").parse().ok()).collect()) })
    };

    async fn verdict(url: &str, allowed: &[&str], denied: &[&str]) -> Result<bool, String> {
        let list = |entries: &[&str]| entries.iter().map(|entry| entry.to_string()).collect();
        let settings = Web { allow_hosts: list(allowed), deny_hosts: list(denied), ..Web::default() };
        let guard = Guard { settings: &settings, http: &Http::new(&Env::default(), None), lookup: SPELLED };
        let route = async { guard.route(&parse(url)?).await };
        route.await.map(|route| route.is_public).map_err(|error| error.to_string())
    }

    #[tokio::test]
    async fn private_hosts_are_refused_however_they_are_spelled() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f.1 017700000001 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 169.254.0.9 \
                     100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255 [::1] [::] [::ffff:10.0.0.1] [64:ff9b::a00:1] \
                     [2002:a00:1::] [fe80::1] [fd00::1] [ff02::1] localhost LOCALHOST. app.localhost nas.local \
                     db.internal intranet 10-0-0-1.test 8-8-8-8.and.10-0-0-1.test";
        for host in hosts.split(' ') {
            let refusal = verdict(&format!("http://{host}/"), &[], &[]).await.unwrap_err();
            assert!(refusal.contains("is private") && refusal.contains("web.allowHosts"), "{host}: {refusal}");
        }
        for host in ["8.8.8.8", "172.32.0.1", "[2606:4700::1]", "[64:ff9b::808:808]", "8-8-8-8.test:8443/x"] {
            assert_eq!(verdict(host, &[], &[]).await, Ok(true), "{host}");
        }
    }

    #[tokio::test]
    async fn the_lists_take_names_ports_and_networks() {
        assert_eq!(verdict("http://10-0-0-1.Corp.test", &["corp.TEST"], &["*"]).await, Ok(false));
        assert_eq!(verdict("http://10-0-0-1.test", &["10.0.0.0/8"], &[]).await, Ok(false));
        assert_eq!(verdict("http://127.0.0.1:3000", &["127.0.0.1:3000"], &[]).await, Ok(false));
        assert!(verdict("http://127.0.0.1:3001", &["127.0.0.1:3000"], &[]).await.is_err());
        for denied in ["*", "ads.test", "8.8.0.0/16"] {
            assert!(verdict("http://8-8-8-8.ads.test./", &[], &[denied]).await.unwrap_err().contains("web.denyHosts"));
        }
    }

    #[tokio::test]
    async fn other_urls_get_their_own_reason() {
        for (url, reason) in [
            ("file:///etc/hosts", "not file:"),
            ("data:text/html,hi", "not data:"),
            ("https://me:hunter2@8.8.8.8/", "password"),
            ("/etc/hosts", "not a URL"),
            ("two words", "not a URL"),
            ("", "not a URL"),
            ("nowhere.test", "was not found"),
        ] {
            assert!(verdict(url, &[], &[]).await.unwrap_err().contains(reason), "{url}");
        }
    }

    #[test]
    fn signed_and_secret_links_are_told_from_plain_ones() {
        for (rest, is_secret) in [
            ("/f.pdf?X-Amz-Signature=1", true),
            ("/?api_key=1", true),
            ("/reset?t=0123456789abcdef0123456789abcdef", true),
            ("/hooks/T0/B0/aB3dE6gH9jK2mN5pQ8sT1vW4", true),
            ("/i/123e4567-e89b-12d3-a456-426614174000", true),
            ("/me/0123456789abcdef0123456789abcdef", true),
            ("/r/0123456789abcdef0123456789abcdef01234567", true),
            ("/me/0123456789abcdef0123456789abcdef/blob/0123456789abcdef0123456789abcdef01234567", true),
            ("/d/1aB3dE6g-H9jK2mN5_pQ8sT1vW4/edit", true),
            ("/k/ABCD2EFGH3IJKL4MNOP5QRST", true),
            ("/k/123456789012345678901234", true),
            ("/invite/aB3dE6gH", true),
            (".0123456789abcdef0123456789abcdef.test/", true),
            ("/docs/reset/v2", false),
            ("/status/1234567890123456789", false),
            ("/2024/05/utf8-and-sha256-on-x86-64-in-10-minutes.html", false),
            ("/api/AbstractSingletonProxyFactoryBean.html", false),
            ("/wiki/解析器/Übersicht_über_Größen", false),
            ("/o/r/blob/0123456789abcdef0123456789abcdef01234567/src/main.rs", false),
            ("/search?q=borrow+checker&page=2", false),
            ("/commit/0123456789abcdef0123456789abcdef01234567", false),
        ] {
            assert_eq!(carries_credential(&parse(&format!("a.test{rest}")).unwrap()), is_secret, "{rest}");
        }
    }
}
