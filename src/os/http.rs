//! The pooled HTTP client, set up from a session's environment and built on first use.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use ipnet::IpNet;
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Certificate, Client, ClientBuilder, Proxy, Response, StatusCode, Url};

use super::{Env, input};

pub const USER_AGENT: &str = concat!("pim/", env!("CARGO_PKG_VERSION"));

/// The second is what Pi's users have set.
const CERTIFICATE_VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"];
const MAX_REDIRECTS: usize = 5;

/// Hands out clients that have no deadline of their own: how long to wait is the caller's choice.
pub struct Http {
    proxies: Arc<Proxies>,
    certificate_files: Vec<(&'static str, String)>,
    /// Loading the system's roots takes longer than a whole run against a local server, so plain HTTP goes without.
    plain: OnceLock<Client>,
    secure: OnceLock<Client>,
}

impl Http {
    /// `proxy` is the `httpProxy` setting. The proxy variables win over it.
    pub fn new(env: &Env, proxy: Option<&str>) -> Self {
        let files = CERTIFICATE_VARIABLES.into_iter().filter_map(|name| Some((name, env.get(name)?.to_owned())));
        Self {
            proxies: Arc::new(Proxies::new(env, proxy)),
            certificate_files: files.collect(),
            plain: OnceLock::new(),
            secure: OnceLock::new(),
        }
    }

    /// Goes through no proxy.
    pub fn direct() -> Self {
        Self::new(&Env::default(), None)
    }

    /// The client that can reach `url`. It follows a redirect only within the same origin.
    pub fn client(&self, url: &Url) -> Result<&Client> {
        let cell = if self.needs_tls(url)? { &self.secure } else { &self.plain };
        if let Some(client) = cell.get() {
            return Ok(client);
        }
        let client = self.client_with(url, |builder| builder)?;
        Ok(cell.get_or_init(|| client))
    }

    /// The proxy that a request to `url` goes through.
    pub fn proxy_for(&self, url: &Url) -> Result<Option<Url>> {
        self.proxies.route(url)
    }

    fn needs_tls(&self, url: &Url) -> Result<bool> {
        Ok(self.proxy_for(url)?.iter().chain([url]).any(|url| url.scheme() == "https"))
    }

    /// A new client for `url`, outside the pool, as `adjust` leaves it.
    pub fn client_with(&self, url: &Url, adjust: impl FnOnce(ClientBuilder) -> ClientBuilder) -> Result<Client> {
        let needs_tls = self.needs_tls(url)?;
        let proxies = Arc::clone(&self.proxies);
        let builder = Client::builder()
            .user_agent(USER_AGENT)
            .redirect(Policy::custom(within_origin))
            .proxy(Proxy::custom(move |url| proxies.route(url).ok().flatten()));
        // The default drops a connection whose busy server leaves a request unread for 30 seconds.
        #[cfg(target_os = "linux")]
        let builder = builder.tcp_user_timeout(None);
        let builder =
            if needs_tls { builder.tls_certs_merge(self.certificates()?) } else { builder.tls_certs_only([]) };
        adjust(builder)
            .build()
            .context("TLS could not be set up. Install CA certificates, or name a PEM file in SSL_CERT_FILE")
    }

    fn certificates(&self) -> Result<Vec<Certificate>> {
        let mut all = Vec::new();
        for (variable, path) in &self.certificate_files {
            let text = input::read_text(path.as_ref())
                .with_context(|| format!("{variable} names {path}, which cannot be read"))?;
            let found = Certificate::from_pem_bundle(text.as_bytes()).unwrap_or_default();
            ensure!(!found.is_empty(), "{variable} names {path}, which holds no certificate in PEM format");
            all.extend(found);
        }
        Ok(all)
    }
}

/// Adds the body to `body` until that passes `most` bytes, and says whether it was all. What came is kept.
pub async fn read_body(response: &mut Response, body: &mut Vec<u8>, most: usize) -> reqwest::Result<bool> {
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend(chunk);
        if body.len() > most {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Keys travel in headers that no client knows to strip, and 301 to 303 would lose the request's body.
fn within_origin(attempt: Attempt) -> reqwest::redirect::Action {
    let keeps_body = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let stays = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
    if keeps_body && stays && attempt.previous().len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
}

struct Proxies {
    http: Option<String>,
    https: Option<String>,
    exceptions: String,
}

impl Proxies {
    fn new(env: &Env, setting: Option<&str>) -> Self {
        let variable = |name: &str| env.get(name).or_else(|| env.get(&name.to_uppercase()));
        let general = setting.filter(|proxy| !proxy.trim().is_empty()).or(variable("all_proxy"));
        Self {
            http: variable("http_proxy").or(general).map(|proxy| proxy.trim().into()),
            https: variable("https_proxy").or(general).or(variable("http_proxy")).map(|proxy| proxy.trim().into()),
            exceptions: variable("no_proxy").unwrap_or_default().to_lowercase(),
        }
    }

    fn route(&self, url: &Url) -> Result<Option<Url>> {
        let proxy = if url.scheme() == "https" { &self.https } else { &self.http };
        let Some(proxy) = proxy else { return Ok(None) };
        if self.exceptions.split([',', ' ']).any(|exception| covers(exception, url)) {
            return Ok(None);
        }
        let scheme = if proxy.contains("://") { "" } else { "http://" };
        match Url::parse(&format!("{scheme}{proxy}")) {
            Ok(proxy) if matches!(proxy.scheme(), "http" | "https") => Ok(Some(proxy)),
            // The address is not shown, as it may hold a password.
            _ => bail!(
                "The proxy is not an http:// or https:// address. Mend HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or the \
                 httpProxy setting, or list {} in NO_PROXY",
                url.host_str().unwrap_or_default()
            ),
        }
    }
}

/// Whether one entry of `NO_PROXY` takes in `url`. reqwest's own matching knows neither ports nor `*.`.
pub fn covers(exception: &str, url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    if let Some(network) = exception.parse().ok().or_else(|| exception.parse::<IpAddr>().ok().map(IpNet::from)) {
        return address.is_some_and(|address| network.contains(&address));
    }
    let port = format!(":{}", url.port_or_known_default().unwrap_or_default());
    let domain = exception.strip_suffix(&port).unwrap_or(exception).trim_start_matches(['*', '.']);
    let below = |rest: &str| rest.is_empty() || rest.ends_with('.');
    exception == "*" || (!domain.is_empty() && host.strip_suffix(domain).is_some_and(below))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Url {
        text.parse().unwrap()
    }

    #[test]
    fn no_proxy_takes_names_ports_and_networks() {
        for (exception, target, covered) in [
            ("*", "http://10.0.0.1", true),
            ("example.test", "https://example.test", true),
            ("example.test", "https://api.example.test", true),
            (".example.test", "https://api.example.test", true),
            ("*.example.test", "https://api.example.test", true),
            ("example.test", "https://badexample.test", false),
            ("example.test:443", "https://example.test", true),
            ("example.test:8080", "https://example.test", false),
            ("127.0.0.1", "http://127.0.0.1:8080", true),
            ("127.0.0.1:8080", "http://127.0.0.1:8080", true),
            ("127.0.0.1", "http://127.0.0.2", false),
            ("10.0.0.0/8", "http://10.2.3.4", true),
            ("10.0.0.0/8", "http://11.2.3.4", false),
            ("::1", "http://[::1]:8080", true),
            ("[::1]:8080", "http://[::1]:8080", true),
            ("", "http://example.test", false),
        ] {
            assert_eq!(covers(exception, &url(target)), covered, "{exception} and {target}");
        }
    }

    #[test]
    fn variables_choose_the_proxy_before_the_setting() {
        let route = |variables: &[(&str, &str)], setting, target| {
            let http = Http::new(&variables.iter().copied().collect(), setting);
            http.proxy_for(&url(target)).unwrap().map(|proxy| proxy.host_str().unwrap().to_owned())
        };
        let both = [("HTTP_PROXY", "plain:1"), ("https_proxy", "http://secure:1")];
        assert_eq!(route(&both, Some("setting:1"), "http://a.test").unwrap(), "plain");
        assert_eq!(route(&both, Some("setting:1"), "https://a.test").unwrap(), "secure");
        assert_eq!(route(&both[..1], None, "https://a.test").unwrap(), "plain");
        assert_eq!(route(&both[1..], None, "http://a.test"), None);
        assert_eq!(route(&[], Some("setting:1"), "https://a.test").unwrap(), "setting");
        assert_eq!(route(&[("NO_PROXY", "b.test, A.test")], Some("setting:1"), "https://a.test"), None);
    }

    #[test]
    fn an_unusable_proxy_is_refused_without_showing_its_password() {
        let http = Http::new(&[("ALL_PROXY", "socks5://me:hunter2@proxy.test")].into_iter().collect(), None);
        let error = http.client(&url("http://a.test")).unwrap_err().to_string();
        assert!(error.contains("ALL_PROXY") && !error.contains("hunter2"), "{error}");
    }

    #[test]
    fn plain_http_reads_no_certificates() {
        let http = Http::new(&[("SSL_CERT_FILE", "/no/such.pem")].into_iter().collect(), None);
        assert!(http.client(&url("http://a.test")).is_ok());
        let error = http.client(&url("https://a.test")).unwrap_err().to_string();
        assert_eq!(error, "SSL_CERT_FILE names /no/such.pem, which cannot be read");
    }
}
