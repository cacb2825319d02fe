//! The names that the server answers to. Any other may be a stranger's page, or a name of theirs pointed at us.

use std::net::IpAddr;

use anyhow::{Context, Result};
use url::{Host, Url};

pub struct Names {
    /// As `--hostname` gave it.
    hostname: String,
    bound: IpAddr,
    /// From `--origin`.
    origins: Vec<Url>,
}

/// What `--origin` was given, as a browser would write it.
pub fn origin(written: &str) -> Result<Url> {
    let is_origin = |url: &Url| matches!(url.scheme(), "http" | "https") && url.path() == "/";
    Url::parse(written).ok().filter(is_origin).with_context(|| {
        format!("--origin takes an address with no path, such as https://desk.example.net, not \"{written}\".")
    })
}

impl Names {
    pub fn new(hostname: &str, bound: IpAddr, origins: &[String]) -> Result<Self> {
        let origins = origins.iter().map(|written| origin(written)).collect::<Result<_>>()?;
        Ok(Self { hostname: hostname.to_ascii_lowercase(), bound, origins })
    }

    /// Takes a request's `Host` and `Origin`.
    pub fn admit(&self, host: &str, origin: Option<&str>) -> Result<(), &'static str> {
        let is_ours = |address: IpAddr| address.is_loopback() || address == self.bound || self.bound.is_unspecified();
        let is_known = |url: Url| match url.host() {
            host if self.origins.iter().any(|listed| listed.host() == host) => true,
            Some(Host::Domain(name)) => name == "localhost" || name == self.hostname,
            Some(Host::Ipv4(address)) => is_ours(address.into()),
            Some(Host::Ipv6(address)) => is_ours(address.into()),
            None => false,
        };
        let own = format!("http://{host}");
        if host.contains(['@', '/']) || !Url::parse(&own).is_ok_and(is_known) {
            return Err("pim does not answer to this name. Start it with --origin and this address.");
        }
        let is_listed = |origin: &str| self.origins.iter().any(|url| url.origin().ascii_serialization() == origin);
        match origin {
            Some(origin) if !origin.eq_ignore_ascii_case(&own) && !is_listed(origin) => {
                Err("pim takes no requests from other sites. If this is your proxy, give its address as --origin.")
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_names_and_our_pages_get_in() {
        let names = Names::new("Desk", [100, 64, 0, 7].into(), &["https://desk.example.net/".into()]).unwrap();
        for (host, origin, admitted) in [
            ("localhost:4319", Some("http://localhost:4319"), true),
            ("[::1]:4319", None, true),
            ("100.64.0.7:4319", None, true),
            ("desk:4319", Some("http://desk:4319"), true),
            ("desk.example.net", Some("https://desk.example.net"), true),
            ("127.0.0.1:4319", Some("https://desk.example.net"), true),
            ("127.0.0.1:4319", Some("http://127.0.0.1:8080"), false),
            ("127.0.0.1:4319", Some("null"), false),
            ("100.64.0.8:4319", None, false),
            ("other.example:4319", Some("http://other.example:4319"), false),
            ("localhost.other.example", None, false),
            ("other.example@localhost", None, false),
            ("", None, false),
        ] {
            assert_eq!(names.admit(host, origin).is_ok(), admitted, "{host} {origin:?}");
        }
    }

    #[test]
    fn an_origin_is_a_scheme_and_a_host() {
        for written in ["desk.example.net", "desk:4319", "https://example.net/pim"] {
            assert!(origin(written).unwrap_err().to_string().contains(written));
        }
    }
}
