//! What a prompt asks for in so many words: a limit on searches, and files.

use std::sync::LazyLock;

use regex::Regex;

use crate::features::safety::shell::is_among;

const MOST_FILES: usize = 8;
const ENGLISH: &str = "zero one two three four five six seven eight nine ten";
const CHINESE: &str = "零一二三四五六七八九";
/// A name without a folder needs one of these, or `os.path` and `example.com` would be files.
const EXTENSIONS: &str = "md txt json jsonl csv tsv yaml yml toml xml html css js ts py rs go c h cpp java rb sh sql tex bib \
                          log ini conf pdf png jpg jpeg gif svg mp3 mp4 wav zip gz tar docx xlsx pptx ipynb patch diff db";

/// The lowest that the prompt states.
pub fn search_limit(prompt: &str) -> Option<usize> {
    static FORMS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let number = format!(r"(?<n>[0-9]+|once|twice|{})", ENGLISH.replace(' ', "|"));
        let bound = r"(?:at most|(?:no|not|never|n['’]t)(?: [a-z_]+){0,4} (?:more than|exceed)|up to|max(?:imum)?(?: of)?|only(?: use| make| run| do)?|limit(?:ed)?(?: yourself)? (?:to|of))";
        let searches = r"(?:(?:web |online |internet )?search(?:es| calls?| quer(?:y|ies))|web[ _]search(?: calls?)?|search[.,;!]?(?m:$)|search[.,;!] )";
        let other = r"(?: results?| (?:per|a|an|each) (?:second|minute|hour|day|month|user|client|page)\b)";
        let (count, most) =
            ("(?<n>[0-9]+|[零一二两三四五六七八九十]+)", "(?:最多|至多|不[得能要]?超过|只能|只许|仅限|限制?|上限)");
        let forms = [
            format!(r"{bound} {number} {searches}(?<not>{other})?"),
            format!(r"search(?: the web| online| tool)? {bound} {number}(?: times?|(?<bare>))"),
            format!(r"(?:not|never|n['’]t) (?:use (?:the )?)?(?:web[ _])?search(?: the web| tool)? more than {number}"),
            format!(
                r"(?:search (?:limit|budget)|max(?:imum)? searches|limit (?:web )?searches to)(?: is| of| ?[:=])? ?{number}"
            ),
            format!(
                r"{most}(?:只能|可以?|进行|使用|调用|允许|为| )*{count} ?次的?(?:网络|联网|网页| )*(?:搜索|检索|web_search)"
            ),
            format!(r"{most}(?:只能|可以?|进行|使用|调用|允许|联网| )*(?:搜索|检索|web_search)(?:工具)? ?{count} ?次"),
            format!(r"(?:搜索|检索)(?:工具|调用|总?次数)*{most}(?:为|是|在|：|:| )*{count} ?次"),
        ];
        forms.iter().flat_map(|form| Regex::new(form)).collect()
    });
    let prompt = prompt.to_lowercase();
    if !["search", "搜索", "检索"].iter().any(|word| prompt.contains(word)) {
        return None;
    }
    let found = FORMS.iter().flat_map(|form| form.captures_iter(&prompt));
    // "Search only two folders", "one web search result" and "5 searches per minute" count other things.
    let is_limit = |found: &regex::Captures| {
        found.name("not").is_none() && (found.name("bare").is_none() || is_among(&found["n"], "once twice"))
    };
    found.filter(is_limit).filter_map(|found| number(&found["n"])).min()
}

fn number(word: &str) -> Option<usize> {
    let digit =
        |text: &str| CHINESE.chars().position(|digit| text == digit.to_string()).or((text == "两").then_some(2));
    match (word, word.split_once('十')) {
        ("once", _) => Some(1),
        ("twice", _) => Some(2),
        (_, Some((tens, ones))) => Some(digit(tens).unwrap_or(1) * 10 + digit(ones).unwrap_or(0)),
        _ => word.parse().ok().or_else(|| ENGLISH.split(' ').position(|name| name == word)).or_else(|| digit(word)),
    }
}

/// The first files that the prompt names and that are `lacking`, but for those it wants gone.
pub fn files(prompt: &str, lacking: impl Fn(&str) -> bool) -> Vec<String> {
    static SIGNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let forms = [
            r"[a-z]+://\S+|[\w.+-]+@[\w.-]+",
            r#"[`"“]((?:~|\.\.?)?/[^`"”\n]+\.[A-Za-z0-9]+|[\w./-]+\.[A-Za-z][A-Za-z0-9]*)[`"”]"#,
            r"([A-Za-z0-9_~./][\w~./+-]*?\.[A-Za-z][A-Za-z0-9]{0,7})\.?(?:[^A-Za-z0-9_./(-]|$)",
            r#"\b(?:to|into|as|file|create) [`"]?((?:~|\.)?/[\w/-]*\w)[`"]?\.?(?:[\s,;:]|$)"#,
        ];
        let unwanted = r"(?i)(?:delete|remove|(?:not|never|n['’]t) (?:create|write|make)|删除|不要(?:创建|生成))(?: the| file)* ?$";
        [&forms.join("|"), unwanted].iter().flat_map(|sign| Regex::new(sign)).collect()
    });
    let [names, unwanted] = &SIGNS[..] else { return Vec::new() };
    let mut files: Vec<String> = Vec::new();
    for found in names.captures_iter(prompt) {
        let Some(name) = found.iter().skip(1).flatten().next().map(|name| name.as_str()) else { continue };
        let (start, extension) =
            (found.get_match().start(), name.rsplit('.').next().unwrap_or_default().to_lowercase());
        let is_product = extension == "js" && name.starts_with(char::is_uppercase);
        let is_file = name.contains('/') || is_among(&extension, EXTENSIONS) && !is_product;
        let is_wanted = !unwanted.is_match(&prompt[prompt.floor_char_boundary(start.saturating_sub(40))..start]);
        if is_file && is_wanted && !files.iter().any(|known| known == name) && lacking(name) {
            files.push(name.to_owned());
        }
        if files.len() == MOST_FILES {
            break;
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn search_limits_are_read_in_english_and_chinese() {
        let cases = [
            ("Use at most 3 searches.", Some(3)),
            ("No more than five web searches, and at most 2 search queries today", Some(2)),
            ("Don't make more than 4 web_search calls", Some(4)),
            ("You may search only once.", Some(1)),
            ("Do not search more than 6 times", Some(6)),
            ("Search the web at most 7 times", Some(7)),
            ("Search budget: 8", Some(8)),
            ("最多搜索3次", Some(3)),
            ("最多只能进行两次网络搜索", Some(2)),
            ("搜索次数不超过十二次", Some(12)),
            ("Use at most one search.", Some(1)),
            ("Only 1 search, please", Some(1)),
            ("The page needs only one search box", None),
            ("Keep only one search.py", None),
            ("The API must allow at most 5 searches per minute", None),
            ("Show at most 3 search results", None),
            ("Show only one web search result", None),
            ("Search only two folders", None),
            ("Do more than 3 searches", None),
        ];
        for (prompt, limit) in cases {
            assert_eq!(search_limit(prompt), limit, "{prompt}");
        }
    }

    #[test]
    fn files_are_found_wherever_they_are_to_go() {
        let found = |prompt: &str| files(prompt, |name| name != "input.csv");
        assert_eq!(found("Read input.csv, write out/report.md and ~/a.tar.gz."), ["out/report.md", "~/a.tar.gz"]);
        assert_eq!(
            found("Save `/srv/my notes.txt`, and the key to /app/answer."),
            ["/srv/my notes.txt", "/app/answer"]
        );
        assert_eq!(found("读取input.csv并保存到/tmp_workspace/结果.md中"), ["/tmp_workspace/结果.md"]);
        assert!(
            found("See https://a.example/b.html, e.g. Node.js 1.2, os.path, r.json(). Delete the file old.txt")
                .is_empty()
        );
        assert_eq!(found(&String::from_iter((0..20).map(|n| format!("f{n}.txt ")))).len(), MOST_FILES);
    }
}
