//! `web_fetch`: a page as text, by plain HTTP, else through Chromium, else from a hosted reader.

mod browser;
mod direct;
mod extract;
mod guard;
mod readers;
mod relay;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use reqwest::{StatusCode, Url};
use serde_json::{Value, json};

use crate::config::Config;
use crate::os::http::Http;
use crate::os::spill;
use crate::protocol::{ToolCard, ToolOutput};
use crate::render::text::{clip, one_line};
use crate::tools::Call;
use crate::tools::budget::{LINE_CHARS, RESULT_BYTES, fit, size, with_notes};
pub use browser::find as find_browser;
use direct::{Download, Kind};
use extract::Page;
pub use extract::run_if_asked;
use guard::Guard;
pub use readers::through_jina;

const TITLE_WIDTH: usize = 200;
const URL_WIDTH: usize = 2000;
const SPILL: &str = "web-fetch";

pub async fn run(arguments: &Value, config: &Config, http: &Http) -> Result<ToolOutput> {
    let url = guard::parse(arguments["url"].as_str().unwrap_or_default())?;
    let guard = Guard { settings: &config.settings.web, http, lookup: guard::SYSTEM_LOOKUP };
    Fetch::new(url, arguments["format"] == "html", guard, config).run().await
}

struct Fetch<'a> {
    /// Follows the redirects.
    url: Url,
    wants_html: bool,
    guard: Guard<'a>,
    config: &'a Config,
    /// Why each way has failed so far.
    reasons: Vec<String>,
    notes: Vec<String>,
    /// The little that plain HTTP gave, in case nothing gives more.
    scrap: Option<(Page, &'static str)>,
}

impl<'a> Fetch<'a> {
    fn new(url: Url, wants_html: bool, guard: Guard<'a>, config: &'a Config) -> Self {
        Self { url, wants_html, guard, config, reasons: Vec::new(), notes: Vec::new(), scrap: None }
    }

    async fn run(mut self) -> Result<ToolOutput> {
        let mut asked = self.url.clone();
        asked.set_fragment(None);
        let accept = if self.wants_html { "text/html, */*;q=0.8" } else { "text/markdown, text/html;q=0.9, */*;q=0.8" };
        let attempt = direct::get(&self.url, accept, &self.guard, self.config).await?;
        match attempt.outcome {
            Ok(download) => {
                if let Some(output) = self.take(download).await? {
                    return Ok(output);
                }
            }
            Err(error) => self.failed("Direct", format!("{error:#}")),
        }
        if !attempt.is_public || guard::carries_credential(&asked) {
            self.failed("Hosted readers", "not asked, as the URL is private or may hold a secret");
        } else if self.wants_html {
            self.failed("Hosted readers", "not asked, as they give only Markdown");
        } else {
            for reader in readers::order(self.config) {
                let name = readers::service_of(reader).name;
                match readers::read(reader, &asked, self.config, self.guard.http).await {
                    Ok(page) => return Ok(self.present(&page, "markdown", name)),
                    Err(error) => self.failed(name, format!("{error:#}")),
                }
            }
        }
        let reasons = self.reasons.join("\n- ");
        let Some((page, format)) = self.scrap.take() else {
            bail!("The page could not be read.\n- {reasons}\nTry again later, or use another source.");
        };
        self.notes.push(format!("The page may have more to show. {}.", self.reasons.join(". ")));
        Ok(self.present(&page, format, "direct"))
    }

    fn failed(&mut self, way: &str, reason: impl AsRef<str>) {
        self.reasons.push(format!("{way}: {}", reason.as_ref().trim_end_matches([' ', '.'])));
    }

    /// `None` leaves the page to the hosted readers.
    async fn take(&mut self, download: Download) -> Result<Option<ToolOutput>> {
        let (status, kind) = (download.status, download.kind());
        self.url = download.url.clone();
        let may_be_turned_away = matches!(status.as_u16(), 403 | 406 | 408 | 429 | 500..);
        if !status.is_success() && !may_be_turned_away {
            let advice = if status == StatusCode::UNAUTHORIZED {
                "It needs a login; use another source"
            } else {
                "Check the URL"
            };
            let words = if kind == Kind::Text { one_line(&download.text()) } else { String::new() };
            bail!(format!("HTTP {status} from {}. {advice}. {}", self.url, clip(&words, 300)).trim_end().to_owned());
        }
        if !status.is_success() {
            self.failed("Direct", format!("HTTP {status}"));
        }
        match kind {
            Kind::Html => self.take_html(&download).await,
            _ if !status.is_success() => Ok(None),
            Kind::Text => {
                self.note_cut(&download);
                Ok(Some(self.present(&Page { text: download.text(), ..Page::default() }, "text", "direct")))
            }
            Kind::Pdf | Kind::Binary => self.take_file(download).await,
        }
    }

    fn note_cut(&mut self, download: &Download) {
        self.notes.extend(download.cut.iter().map(|why| format!("Only the start of the page was fetched: {why}.")));
    }

    async fn take_file(&mut self, download: Download) -> Result<Option<ToolOutput>> {
        if let Some(why) = &download.cut {
            bail!("{} is a file that was not fetched whole: {why}. Download it with a command.", self.url);
        }
        if download.kind() == Kind::Pdf {
            match extract::page(download.bytes, &self.url, self.config).await {
                Ok(page) if !page.text.is_empty() => return Ok(Some(self.present(&page, "text", "PDF"))),
                Ok(_) => self.failed("PDF", "it has no text that can be read, and may be a scan"),
                Err(error) => self.failed("PDF", format!("{error:#}")),
            }
            return Ok(None);
        }
        let image = crate::render::image::sniff(&download.bytes).and_then(|kind| kind.strip_prefix("image/"));
        let path = self.save(&download.bytes, image.unwrap_or("bin"))?;
        let (what, how) = if image.is_some() { ("an image", "read") } else { ("a binary file", "a command") };
        let size = size(download.bytes.len() as u64);
        Ok(Some(ToolOutput::text(format!("{} is {what} of {size}. Open it with {how}: {}", self.url, path.display()))))
    }

    async fn take_html(&mut self, download: &Download) -> Result<Option<ToolOutput>> {
        let (html, is_success) = (download.text(), download.status.is_success());
        let page = match extract::page(html.clone().into(), &self.url, self.config).await {
            Ok(page) => page,
            Err(_) if self.wants_html => Page::default(),
            Err(error) => {
                self.failed("Direct", format!("{error:#}; format html gives it as it is"));
                return Ok(None);
            }
        };
        let (needs_scripts, is_wall, plain_text) = (page.is_thin || page.is_wall, page.is_wall, page.text.clone());
        let (page, format) = self.as_wanted(page, html);
        if is_success && !needs_scripts {
            self.note_cut(download);
            return Ok(Some(self.present(&page, format, "direct")));
        }
        if is_success {
            self.failed("Direct", "the page needs its scripts to run");
            self.scrap = (self.wants_html || !is_wall && !page.text.is_empty()).then_some((page, format));
        }
        if needs_scripts {
            // Chromium does not tell the status, so the same words again are the same error.
            match self.render((!is_success).then_some(&plain_text)).await {
                Ok((page, format)) => return Ok(Some(self.present(&page, format, "Chromium"))),
                Err(error) => self.failed("Chromium", format!("{error:#}")),
            }
        }
        Ok(None)
    }

    async fn render(&mut self, error_page: Option<&str>) -> Result<(Page, &'static str)> {
        let browser::Rendered { html, refusal } = browser::render(&self.url, &self.guard, self.config).await?;
        let page = extract::page(html.clone().into(), &self.url, self.config).await?;
        ensure!(!page.is_wall && error_page != Some(&page.text), "the site turned it away");
        ensure!(!page.text.is_empty(), "the page stayed empty. {}", refusal.unwrap_or_default());
        self.notes.extend(refusal.map(|refusal| format!("The page asked for more: {refusal}")));
        Ok(self.as_wanted(page, html))
    }

    fn as_wanted(&self, page: Page, html: String) -> (Page, &'static str) {
        if self.wants_html { (Page { text: html, ..page }, "html") } else { (page, "markdown") }
    }

    fn present(&self, page: &Page, format: &str, via: &str) -> ToolOutput {
        let title = one_line(&page.title);
        let title = if title.is_empty() { title } else { format!("title: {}\n", clip(&title, TITLE_WIDTH)) };
        let mut text = format!("{title}url: {}\nformat: {format}\ncontent:\n", clip(self.url.as_str(), URL_WIDTH));
        if text.len() + page.text.len() <= RESULT_BYTES {
            text += &page.text;
        } else {
            let extension = if format == "markdown" { "md" } else { format };
            text = fit(&(text + &fold_long_lines(&page.text)), &self.config.pim_dir, SPILL, extension);
        }
        ToolOutput::text(with_notes(text, &self.notes)).with_details(json!({ "via": via, "bytes": page.text.len() }))
    }

    fn save(&self, bytes: &[u8], extension: &str) -> Result<PathBuf> {
        spill::save(&self.config.pim_dir, SPILL, extension, bytes)
            .with_context(|| format!("The file could not be saved under {}", self.config.pim_dir.display()))
    }
}

/// `read` clips long lines, and a page may be a single one.
fn fold_long_lines(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for mut line in text.lines() {
        while line.len() > LINE_CHARS {
            let room = line.floor_char_boundary(LINE_CHARS);
            let (head, rest) = line.split_at(line[..room].rfind([' ', '>']).map_or(room, |at| at + 1));
            folded.extend([head, "\n"]);
            line = rest;
        }
        folded.extend([line, "\n"]);
    }
    folded
}

pub fn card(call: &Call) -> ToolCard {
    let note = |output: &ToolOutput| {
        let (size, via) = (size(output.details["bytes"].as_u64()?), output.details["via"].as_str()?);
        Some(if via == "direct" { format!("({size})") } else { format!("({size}, {via})") })
    };
    ToolCard { note: call.success().and_then(note).unwrap_or_default(), ..call.card("Fetch", call.text("url").into()) }
}
