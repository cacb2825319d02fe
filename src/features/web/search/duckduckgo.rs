//! DuckDuckGo's lite page, as the Markdown that Jina's reader makes of it.

use anyhow::{Context, Result};
use reqwest::Url;

use super::Hit;
use crate::features::web::fetch::through_jina;
use crate::features::web::service::Client;

const PAGE: &str = "https://lite.duckduckgo.com/lite/";

pub async fn search(client: &Client<'_>, query: &str) -> Result<Vec<Hit>> {
    let page = through_jina(client, &Url::parse_with_params(PAGE, [("q", query)])?, true).await?;
    parse(&page.text).context("it asked for proof of being human, or its page has changed")
}

/// A result is a line `1.[title](link)`, then its snippet, then its address for display.
fn parse(page: &str) -> Option<Vec<Hit>> {
    let lines: Vec<&str> = page.lines().map(str::trim).collect();
    let starts: Vec<_> = lines.iter().enumerate().filter_map(|(at, line)| Some((at, heading(line)?))).collect();
    if starts.is_empty() {
        let page = page.to_lowercase();
        return (page.contains("no results") || page.contains("no more results")).then(Vec::new);
    }
    let hit = |(at, (title, link)): &(usize, (&str, Url))| {
        let wrapped = link.query_pairs().find(|(name, _)| name == "uddg").map(|(_, target)| Url::parse(&target));
        let target = wrapped.unwrap_or_else(|| Ok(link.clone())).ok()?;
        // Advertisements lead back to DuckDuckGo.
        let host = target.host_str().filter(|host| *host != "duckduckgo.com")?;
        let is_snippet = |line: &&&str| !line.starts_with(host) && heading(line).is_none();
        let snippet: Vec<&str> = lines[at + 1..].iter().take_while(is_snippet).copied().collect();
        Some(Hit { title: plain(title), url: target.to_string(), snippet: plain(snippet.join(" ").trim()) })
    };
    Some(starts.iter().filter_map(hit).collect())
}

fn heading(line: &str) -> Option<(&str, Url)> {
    let (number, rest) = line.split_once('.')?;
    number.parse::<u8>().ok()?;
    let (title, link) = rest.trim_start().strip_prefix('[')?.split_once("](")?;
    Some((title, link.split(')').next()?.parse().ok()?))
}

/// The words that matched are bold, and two in a row have lost the space between them.
fn plain(text: &str) -> String {
    text.replace("****", " ").replace("**", "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_unwrapped_and_advertisements_dropped() {
        let page = "1.[Buy](https://duckduckgo.com/y.js?ad_domain=shop.test) (Sponsored link)\nCheap\nshop.test\n\n\
                    2.[[PDF] Rust](https://duckduckgo.com/l/?uddg=https%3A%2F%2Fwww.a.test%2Fx%3Fy%3D1&rut=0)\n\
                    The **borrow****checker** at work.\nwww.a.test/x?y=1\n\nNext page";
        let (title, url, snippet) =
            ("[PDF] Rust".into(), "https://www.a.test/x?y=1".into(), "The borrow checker at work.".into());
        assert_eq!(parse(page).unwrap(), [Hit { title, url, snippet }]);
        assert_eq!(parse("No results found for qqq"), Some(Vec::new()));
        assert_eq!(parse("Select all squares containing a duck"), None);
    }
}
