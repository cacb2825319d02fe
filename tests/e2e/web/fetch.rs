//! `web_fetch`.

use super::*;

fn fetch(home: &Home, web: &Server) -> String {
    home.call("web_fetch", json!({ "url": web.origin }))
}

/// Two pages, of which the second has `last` as its content and may use the form `/Self`, which draws itself.
fn pdf(last: &str) -> Vec<u8> {
    let stream = |keys: &str, data: &str| format!("<<{keys}/Length {}>>\nstream\n{data}\nendstream", data.len());
    let resources = "/Resources<</Font<</F 5 0 R>>/XObject<</Self 8 0 R>>>>";
    let page = |content| format!("<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents {content} 0 R{resources}>>");
    let objects = [
        "<</Type/Catalog/Pages 2 0 R>>".into(),
        "<</Type/Pages/Kids[3 0 R 4 0 R]/Count 2>>".into(),
        page(6),
        page(7),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>".into(),
        stream("", "BT /F 12 Tf 20 100 Td (Annual report) Tj ET"),
        stream("", last),
        stream("/Subtype/Form", "/Self Do"),
    ];
    let (mut file, mut table) = (String::from("%PDF-1.4\n"), String::from("xref\n0 9\n0000000000 65535 f \n"));
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<</Size 9/Root 1 0 R>>\nstartxref\n{}\n%%EOF", file.len()).into()
}

#[test]
fn a_page_comes_as_markdown_or_html_from_where_the_redirects_end() {
    let (home, web) = online(json!({}));
    let html = "<title>Guide</title><h1>Start</h1><p>See <a href=next>more</a>.";
    web.script([Raw::redirect(302, "/docs/"), page(html), page(html)]);
    let origin = &web.origin;
    let expected = format!(
        "title: Guide\nurl: {origin}/docs/\nformat: markdown\ncontent:\n# Start\n\nSee [more]({origin}/docs/next)."
    );
    assert_eq!(fetch(&home, &web), expected);
    let raw = home.call("web_fetch", json!({ "url": origin, "format": "html" }));
    assert!(raw.ends_with(&format!("format: html\ncontent:\n{html}")), "{raw}");
}

#[test]
fn a_host_that_is_not_listed_gets_no_request_even_by_redirect() {
    let (home, web) = online(json!({}));
    let other = Server::start();
    assert!(
        fetch(&home, &other).starts_with("127.0.0.1 is private, so it is not fetched. The user can list \"127.0.0.1:")
    );
    for target in [
        other.origin.clone(),
        other.origin.replace("127.0.0.1", "localhost"),
        other.origin.replace("127.0.0.1", "2130706433"),
    ] {
        web.script([Raw::redirect(302, "/again"), Raw::redirect(302, &target)]);
        let result = fetch(&home, &web);
        assert!(result.starts_with("The page redirects. ") && result.contains("is private"), "{result}");
    }
    web.then(Raw::redirect(302, &format!("file://{}", home.write("notes", "mine").display())));
    assert!(fetch(&home, &web).contains("Only http and https"));
    assert!(paths(&other).is_empty());
}

#[test]
fn failures_name_their_cause_and_a_private_url_goes_to_no_reader() {
    let (home, web) = online(json!({ "browser": "none" }));
    for (response, expected) in [
        (
            Raw::new(404, "application/json", r#"{"message":"No such repo"}"#),
            "Check the URL. {\"message\":\"No such repo\"}",
        ),
        (Raw::new(403, "text/html", "<p>No."), "Direct: HTTP 403 Forbidden\n- Hosted readers: not asked"),
        (page("<div id=app></div><script>go()</script>"), "Chromium: none was found; the user can install it"),
        (page("<p>Hello<script>go()</script>"), "content:\nHello\n\n[The page may have more to show."),
        (
            Raw { cut: true, ..Raw::new(200, "text/plain", "Half") },
            "Half\n\n[Only the start of the page was fetched: the connection broke.]",
        ),
        (Raw::new(200, "text/html", *b"PK\x03\x04\0\0"), "is a binary file of 6 bytes. Open it with a command: "),
    ] {
        web.then(response);
        let result = fetch(&home, &web);
        assert!(result.contains(expected), "{result}");
    }
    web.always(Raw::redirect(302, "/"));
    assert!(fetch(&home, &web).contains("Direct: over 10 redirects"));
    assert!(paths(&web).iter().all(|path| path == "/"));
}

#[test]
fn a_file_may_be_larger_than_a_page_and_is_refused_past_its_own_limit() {
    let (home, web) = online(json!({}));
    web.script([6, 33].map(|mib| Raw::new(200, "application/zip", vec![0; mib << 20])));
    assert_has(&fetch(&home, &web), ".pim/cache/");
    assert_has(&fetch(&home, &web), "it is over 32 MiB. Download it with a command.");
}

#[test]
fn an_endless_page_is_cut_and_read_goes_on_where_the_result_stops() {
    let (home, web) = online(json!({}));
    let one_line: String = (0..900_000).map(|number| format!("{number} ")).collect();
    web.then(Raw::new(200, "text/plain", one_line).stalled_after(1));
    let result = fetch(&home, &web);
    assert!(result.len() < 33 << 10 && result.ends_with("it is over 5 MiB.]"), "{}", &result[result.len() - 300..]);
    let (shown, note) = result.split_once("\n\n[Showing").unwrap();
    let (path, rest) = note.split_once("read ").unwrap().1.split_once(" with offset=").unwrap();
    let offset = rest.split_once('.').unwrap().0;
    let more = home.call("read", json!({ "path": path, "offset": offset }));
    assert!(more.starts_with(&format!("{offset}:{}", shown.lines().last().unwrap())) && !more.contains("line cut"));
}

#[test]
fn a_page_that_never_ends_is_given_up() {
    let (home, web) = online(json!({ "timeoutMs": 1000 }));
    web.then(page("").stalled_after(0));
    assert!(fetch(&home, &web).contains("Direct: no answer within 1s"));
}

#[test]
fn a_pdf_is_text_whatever_its_label_and_cannot_bring_pim_down() {
    let (home, web) = online(json!({}));
    for (file, expected) in [
        (
            pdf("BT /F 12 Tf 20 100 Td (Profit rose) Tj ET"),
            "content:\n[Page 1]\nAnnual report\n\n[Page 2]\nProfit rose",
        ),
        // The library panics on the first of these, and overflows its stack on the second.
        (pdf("BT /Missing 12 Tf (x) Tj ET"), "Annual report\n\n[Page 2 cannot be read]"),
        (pdf("/Self Do"), "PDF: it is damaged"),
        (b"%PDF-1.7\nnonsense".into(), "PDF: it is damaged"),
    ] {
        web.then(Raw::new(200, "text/html", file));
        let result = fetch(&home, &web);
        assert!(result.contains(expected), "{result}");
    }
}

#[test]
fn a_browser_that_crashes_is_reported_and_is_given_no_keys() {
    let (home, web) = online(json!({ "browser": "./chrome" }));
    home.program("chrome", r#"echo "out of memory$EXA_API_KEY" >&2; exit 9"#);
    web.then(page("<script>go()</script>"));
    let result = fetch(&home.with_env("EXA_API_KEY", "secret"), &web);
    assert!(result.contains("Chromium: it crashed: out of memory\n"), "{result}");
}
