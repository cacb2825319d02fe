//! Makes text of HTML and PDF, in a process of its own.
//!
//! The documents come from strangers, and their parsers can panic, overflow the stack, loop or fill the memory. So pim
//! starts itself again with [`FLAG`], and only that process is lost.

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use dom_smoothie::Readability;
use htmd::options::{BulletListMarker, Options};
use reqwest::Url;
use rustix::process::{Resource, Rlimit, setrlimit};
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::features::web::patience;
use crate::os::Env;
use crate::os::process::{self, Ending, Program};

const FLAG: &str = "--extract-text";
const MOST_MEMORY: u64 = 2 << 30;
const MOST_OUTPUT_BYTES: usize = 32 << 20;
/// A page with scripts and fewer characters than this is taken to be waiting for them.
const THIN: usize = 200;
/// A page longer than this is about its subject, even if that is robots.
const NOTICE: usize = 1000;
const WALLS: [&str; 8] = [
    "just a moment",
    "checking your browser",
    "you are human",
    "you are a human",
    "not a robot",
    "attention required",
    "enable javascript",
    "requires javascript",
];

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    pub title: String,
    pub text: String,
    /// It has scripts, and little else.
    pub is_thin: bool,
    /// It only asks for scripts, or for proof of being human.
    pub is_wall: bool,
}

/// `bytes` are a PDF, or else HTML in UTF-8.
pub async fn page(bytes: Vec<u8>, url: &Url, config: &Config) -> Result<Page> {
    let save = move || {
        let mut file = tempfile::Builder::new().prefix("pim-page-").tempfile()?;
        file.write_all(&bytes).map(|()| file)
    };
    let file = tokio::task::spawn_blocking(save).await?.context("it could not be saved to the temporary folder")?;
    let this = process::own_program()?;
    let args = [FLAG, &file.path().to_string_lossy(), url.as_str()];
    let program = Program { path: &this, args: &args, cwd: &config.cwd, env: &Env::default() };
    let printed =
        process::output(&program, patience(config).max(std::time::Duration::from_secs(20)), MOST_OUTPUT_BYTES).await?;
    match printed.ending {
        Ending::Exited(0) => serde_json::from_slice(&printed.stdout).ok().context("it holds too much text"),
        Ending::TimedOut => bail!("making text of it took too long"),
        _ => bail!("it is damaged, encrypted or too intricate to make text of"),
    }
}

/// Does the work of [`page`], if that is what this process was started for.
pub fn run_if_asked(arguments: &[OsString]) -> Option<ExitCode> {
    let [_, _, file, url] = <&[_; 4]>::try_from(arguments).ok().filter(|[_, flag, ..]| flag == FLAG)?;
    for (resource, most) in [(Resource::Data, MOST_MEMORY), (Resource::Core, 0)] {
        _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
    let work = || {
        let bytes = std::fs::read(file)?;
        let page = match memchr::memmem::find(&bytes[..bytes.len().min(64)], b"%PDF-") {
            Some(start) => of_pdf(&bytes[start..])?,
            None => of_html(&String::from_utf8_lossy(&bytes), &url.to_string_lossy().parse()?)?,
        };
        anyhow::Ok(std::io::stdout().write_all(&serde_json::to_vec(&page)?)?)
    };
    Some(if work().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn of_pdf(bytes: &[u8]) -> Result<Page> {
    let mut document = pdf_extract::Document::load_mem(bytes)?;
    if document.is_encrypted() {
        document.decrypt("")?;
    }
    let text_of = |number| {
        let mut text = String::new();
        pdf_extract::output_doc_page(&document, &mut pdf_extract::PlainTextOutput::new(&mut text), number).ok()?;
        Some(text.trim().to_owned())
    };
    // One odd font should not cost the other pages.
    let try_page = |number| std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| text_of(number))).ok().flatten();
    let pages: Vec<_> = document.get_pages().into_keys().map(|number| (number, try_page(number))).collect();
    if pages.iter().all(|(_, text)| text.as_ref().is_none_or(String::is_empty)) {
        return Ok(Page::default());
    }
    let labelled = pages.iter().map(|(number, text)| match text {
        Some(text) => format!("[Page {number}]\n{text}"),
        None => format!("[Page {number} cannot be read]"),
    });
    Ok(Page { text: labelled.collect::<Vec<_>>().join("\n\n"), ..Page::default() })
}

fn of_html(html: &str, url: &Url) -> Result<Page> {
    // Classes name the language of code.
    let settings = dom_smoothie::Config { keep_classes: true, ..Default::default() };
    let mut reader = Readability::new(html, Some(url.as_str()), Some(settings))?;
    let document = &reader.doc;
    let title = document.select_single("head title").text().to_string();
    let has_scripts = document.select("script:not([type*=json])").exists();
    document.select("script, style, noscript, template, svg, img[src^='data:']").remove();
    let shown = document.select("body").text().split_whitespace().collect::<Vec<_>>().join(" ");
    let (length, words) = (shown.chars().count(), format!("{title} {shown}").to_lowercase());
    let is_wall = length < NOTICE && WALLS.iter().any(|wall| words.contains(wall));

    // Links within the page lead nowhere in its text, and a manual has thousands.
    document.select("a[href^='#']").remove_attr("href");
    let base = document.select_single("base").attr("href").and_then(|base| url.join(&base).ok());
    for (selector, attribute) in [("a[href]", "href"), ("img[src]", "src")] {
        for node in document.select(selector).nodes() {
            if let Ok(whole) = base.as_ref().unwrap_or(url).join(&node.attr(attribute).unwrap_or_default()) {
                node.set_attr(attribute, whole.as_str());
            }
        }
    }
    // Readability is for articles. Of an index or a table it would keep a scrap.
    let body = document.select("body").html();
    let article = reader.is_probably_readable().then(|| reader.parse().ok()).flatten();
    let article = article.filter(|article| article.text_content.chars().count() * 5 >= length);
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        ..Options::default()
    };
    let content = article.map_or(body, |article| article.content);
    let text = htmd::HtmlToMarkdown::builder().options(options).build().convert(&*content)?;
    Ok(Page { title, text: text.trim().into(), is_thin: has_scripts && length < THIN, is_wall })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(html: &str) -> Page {
        of_html(html, &"https://a.test/docs/".parse().unwrap()).unwrap()
    }

    #[test]
    fn an_article_loses_its_surroundings_and_keeps_its_code() {
        let prose = "<p>Ownership is a set of rules, checked by the compiler, that governs how a program manages memory. \
                     None of them slows the program down while it runs, which is the whole point of having them.</p>";
        let page = read(&format!(
            "<title>Ownership</title><nav><a href=/>Home</a></nav><article>{}<pre><code class=language-rust>let a = 1;\
             </code></pre></article><footer>Imprint</footer><script>track()</script>",
            prose.repeat(6)
        ));
        assert!(page.text.ends_with("```rust\nlet a = 1;\n```") && page.text.starts_with("Ownership is"), "{page:?}");
        assert_eq!((page.title.as_str(), page.is_thin, page.is_wall), ("Ownership", false, false));
    }

    #[test]
    fn an_index_keeps_its_links_and_they_are_whole() {
        let page = read(
            "<h2><a href=#top>Top</a><a href=#top title=Link></a></h2><ul><li><a href=a.html>A</a><li><a href=/b>B</a><img src='data:image/png;base64,AAAA'></ul>",
        );
        assert_eq!(page.text, "## Top\n\n- [A](https://a.test/docs/a.html)\n- [B](https://a.test/b)");
    }

    #[test]
    fn pages_that_need_a_browser_are_told_from_short_ones() {
        let flags = |html| (read(html).is_thin, read(html).is_wall);
        assert_eq!(
            flags("<div id=app></div><noscript>Enable JavaScript</noscript><script src=a.js></script>"),
            (true, false)
        );
        assert_eq!(flags("<title>Just a moment...</title><p>Wait"), (false, true));
        assert_eq!(flags("<p>Short.<script type=application/ld+json>{}</script>"), (false, false));
    }
}
