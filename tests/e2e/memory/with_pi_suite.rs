//! One memory, shared with the real pi-suite under the real Pi.

use super::*;

fn under_pi(home: &Home, calls: impl IntoIterator<Item = Reply>) -> Vec<String> {
    home.server.script(calls).then(Reply::text("Done."));
    let suite = part("third-party/node_modules/@lebronj/pi-suite/vendor/pi-memory/index.ts");
    let mut pi = home.pi(&["-e", suite.to_str().unwrap(), "-p", "go"]);
    pi.env("PI_MEMORY_BENCH", "0").env("PI_MEMORY_FINALIZE", "0");
    Finished::run(pi, b"").success();
    home.server.last_request().tool_results()
}

fn under_pim(home: &Home, calls: impl IntoIterator<Item = Reply>) -> Vec<String> {
    results(home, "go", calls)
}

fn one_reads_what_the_other_wrote(
    writer: fn(&Home, Vec<Reply>) -> Vec<String>,
    reader: fn(&Home, Vec<Reply>) -> Vec<String>,
) {
    let home = Home::new();
    let call = Reply::call;
    writer(
        &home,
        vec![
            write("long_term", "Staging is on port 8123"),
            write("daily", "迁移了数据库"),
            write("user", "Likes tabs"),
            write("user", "Lives in Oslo"),
            call(
                "memory_write",
                json!({ "target": "state", "type": "event", "date": "2020-01-01", "content": "Launch party" }),
            ),
            call("scratchpad", json!({ "action": "add", "text": "Call Ann" })),
        ],
    );
    let start = home.server.requests().len();
    let told = reader(
        &home,
        vec![
            call("memory_search", json!({ "query": "数据库" })),
            call("memory_edit", json!({ "action": "remove", "target": "user", "oldText": "Oslo" })),
            call("scratchpad", json!({ "action": "done", "text": "ann" })),
            call("memory_curate", json!({})),
        ],
    );
    let system = home.server.request(start).system();
    for fact in ["port 8123", "迁移了数据库", "Likes tabs", "Lives in Oslo", "Launch party", "- [ ] Call Ann"] {
        assert!(system.contains(fact), "{fact} is not in {system}");
    }
    assert!(told[0].contains("迁移了数据库"), "{told:?}");
    let read = |target: &str| call("memory_read", json!({ "target": target }));
    let told = writer(&home, vec![read("user"), read("scratchpad"), read("state")]);
    assert!(told[0].contains("[type:fact]\nLikes tabs") && !told[0].contains("Oslo"), "{told:?}");
    assert!(
        told[1].contains("- [x] Call Ann") && told[2].contains("[type:event status:past date:2020-01-01]"),
        "{told:?}"
    );
}

#[test]
#[ignore = "needs Pi and pi-suite"]
fn pim_reads_what_pi_suite_wrote() {
    one_reads_what_the_other_wrote(under_pi, under_pim);
}

#[test]
#[ignore = "needs Pi and pi-suite"]
fn pi_suite_reads_what_pim_wrote() {
    one_reads_what_the_other_wrote(under_pim, under_pi);
}

#[test]
#[ignore = "needs Pi and pi-suite"]
fn each_approves_what_the_other_proposed() {
    let home = Home::new();
    let candidate = "[type:review status:candidate id:rev_1 kind:preference confidence:high]\nSignature: Likes tea";
    home.write(&format!("{MEMORY}/REVIEW.md"), candidate);
    under_pi(&home, [Reply::call("memory_curate", json!({}))]);
    memory(&home, "review approve mem_1");
    assert_eq!(home.read(&format!("{MEMORY}/USER.md")), "[type:preference]\nLikes tea\n");

    let yesterday = (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24)).strftime("%F");
    home.write(&format!("{MEMORY}/daily/{yesterday}.md"), "Remember that builds need Java 21.");
    memory(&home, "curate");
    under_pi(&home, [Reply::call("memory_learning_approve", json!({ "id": first_quoted(&memory(&home, "review")) }))]);
    assert_eq!(home.read(&format!("{MEMORY}/MEMORY.md")), "[type:fact]\nbuilds need Java 21.");
}
