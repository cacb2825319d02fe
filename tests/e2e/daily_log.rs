//! The `daily_log` tool.

use std::fs;

use crate::support::*;

fn set_up() -> Home {
    Home::new().with_env("DAILY_LOG_DIR", "~/notes/days")
}

/// What the model is told, and whether it is flagged as an error.
fn log(home: &Home, entry: &str) -> (String, bool) {
    home.server.script([Reply::call("daily_log", json!({"entry": entry})), Reply::text("Done.")]);
    home.run(&["-p", "log it"]).success();
    let is_error = home.session().iter().any(|entry| entry["message"]["isError"] == true);
    (home.server.last_request().tool_results().remove(0), is_error)
}

/// The only file in `folder`, with its date as `DATE` and each time as `TIME`.
fn note(home: &Home, folder: &str) -> String {
    let files: Vec<_> = fs::read_dir(home.file(folder)).unwrap().map(|entry| entry.unwrap().path()).collect();
    let [file] = &files[..] else { panic!("{files:?}") };
    let date = file.file_name().unwrap().to_str().unwrap().strip_suffix(".md").unwrap();
    let text = String::from_utf8_lossy(&fs::read(file).unwrap()).replace(date, "DATE");
    regex::Regex::new(r"\d\d:\d\d").unwrap().replace_all(&text, "TIME").into_owned()
}

#[test]
fn the_tool_is_offered_only_to_those_who_ask_for_it() {
    let switched = |home: Home, on: bool| {
        home.toggle("daily-log", on);
        (home, on)
    };
    let variables = ["DIR", "SECTION", "CREATE_CMD", "TEMPLATE"];
    let set = variables.map(|name| (Home::new().with_env(&format!("DAILY_LOG_{name}"), "x"), true));
    for (home, expected) in
        [(Home::new(), false), switched(Home::new(), true), switched(set_up(), false)].into_iter().chain(set)
    {
        home.server.script([Reply::call("tool_search", json!({})), Reply::text("Hello.")]);
        home.run(&["-p", "hi"]).success();
        assert_eq!(home.server.last_request().text.contains("daily_log"), expected, "{:?}", home.env);
    }
}

#[test]
fn entries_gather_under_the_heading_of_a_new_note() {
    let home = Home::new().with_env("DAILY_LOG_SECTION", "### Work");
    let (result, is_error) = log(&home, "Fixed the cart\n## and more");
    assert!(result.contains("daily-notes/20") && result.contains("— Fixed the cart") && !is_error, "{result}");
    log(&home, "Shipped");
    let expected = "# DATE\n\n### Work\n\n- DATE TIME — Fixed the cart\n  ## and more\n- DATE TIME — Shipped\n";
    assert_eq!(note(&home, "~/daily-notes"), expected);
    assert!(log(&home, " ").1);
    assert_eq!(note(&home, "~/daily-notes"), expected);
}

#[test]
fn the_date_is_the_local_one() {
    let home = set_up();
    // These two zones never share a date.
    let home = home.with_env("TZ", "<+14>-14");
    log(&home, "east");
    let home = home.with_env("TZ", "<-12>12");
    log(&home, "west");
    assert_eq!(fs::read_dir(home.file("~/notes/days")).unwrap().count(), 2);
}

#[test]
fn a_new_note_comes_from_the_command_then_the_template_and_failures_are_flagged() {
    let (from_template, plain) =
        ("DATE DATE\n\n## Journal\n\n- DATE TIME — x\n\n# End\n", "# DATE\n\n## Journal\n\n- DATE TIME — x\n");
    let cases = [
        ("echo \"made $DATE\" > ~/notes/days/$DATE.md", "day.md", "made DATE\n\n## Journal\n\n- DATE TIME — x\n", None),
        ("true", "day.md", from_template, None),
        ("echo no vault >&2; exit 3", "day.md", from_template, Some("DAILY_LOG_CREATE_CMD failed: exit 3. no vault")),
        ("sleep 600", "day.md", from_template, Some("stopped after 10 seconds")),
        ("", "gone.md", plain, Some("gone.md cannot be used: there is no such file")),
    ];
    for (command, template, expected, problem) in cases {
        let home = set_up().with_env("DAILY_LOG_CREATE_CMD", command).with_env("DAILY_LOG_TEMPLATE", template);
        home.write("day.md", "{{date}} {{date}}\n\n## Journal\n\n# End\n");
        let (result, is_error) = log(&home, "x");
        assert_eq!((note(&home, "~/notes/days").as_str(), is_error), (expected, problem.is_some()), "{command}");
        assert!(result.contains(problem.unwrap_or("Added to")), "{result}");
    }
}

#[test]
fn a_note_or_folder_that_cannot_be_used_is_an_error_and_is_left_alone() {
    let home = set_up().with_env("DAILY_LOG_CREATE_CMD", "printf 'caf\\351' > ~/notes/days/$DATE.md");
    let (result, is_error) = log(&home, "x");
    assert!(is_error && result.contains("not UTF-8"), "{result}");
    assert_eq!(note(&home, "~/notes/days"), "caf\u{fffd}");

    let home = set_up();
    home.write("~/notes", "a file");
    let (result, is_error) = log(&home, "x");
    assert!(is_error && result.contains("Check DAILY_LOG_DIR"), "{result}");
}

#[test]
fn sessions_that_log_at_once_lose_nothing() {
    let home = set_up();
    home.server.respond(|request| match request.tool_results().is_empty() {
        true => (1..10)
            .fold(Reply::call("daily_log", json!({"entry": "x"})), |reply, number| {
                reply.and_call("daily_log", json!({"entry": format!("x{number}")}))
            })
            .into(),
        false => Reply::text("Done.").into(),
    });
    std::thread::scope(|scope| {
        (0..4).for_each(|_| _ = scope.spawn(|| _ = home.run(&["-p", "log it"]).success()));
    });
    assert_eq!(note(&home, "~/notes/days").matches("— x").count(), 40);
}

#[test]
fn a_program_that_is_reading_the_note_never_sees_it_half_written() {
    let home = set_up();
    log(&home, "first");
    let path = fs::read_dir(home.file("~/notes/days")).unwrap().next().unwrap().unwrap().path();
    let (before, reading) = (fs::read_to_string(&path).unwrap(), fs::File::open(&path).unwrap());
    log(&home, "second");
    assert_eq!(std::io::read_to_string(reading).unwrap(), before);
    assert_has(&fs::read_to_string(path).unwrap(), "second");
}
