//! Scheduled tasks in a running bot. Their timing is tested beside the scheduler, on a controlled clock.

use jiff::{SignedDuration, Timestamp};

use super::rig::{GROUP, ME, Rig};
use crate::support::*;

/// A task as the Pi package Pim writes it, due `hours` ago.
fn write_task(rig: &Rig, id: &str, chat: i64, hours: i64, is_isolated: bool) {
    let due = Timestamp::now() - SignedDuration::from_hours(hours);
    let task = json!({
        "id": id, "prompt": format!("do {id}"), "chatId": chat, "schedule": { "type": "interval", "every": "30d" },
        "status": "active", "nextRun": due, "createdAt": due, "isolatedSession": is_isolated,
    });
    rig.home.write(&format!("~/.pim/telegram/tasks/{id}.json"), task.to_string());
}

#[test]
fn a_task_made_in_a_topic_runs_there_after_a_restart() {
    let mut rig = Rig::started();
    let create = |schedule| json!({ "action": "create", "prompt": "Water the plants", "schedule": schedule });
    let calls = Reply::call("task", create(json!({ "type": "cron", "expr": "often" })));
    rig.home.server.then(calls.and_call("task", create(json!({ "type": "once", "at": "+1h" }))));
    rig.send(GROUP, ME, json!({ "text": "remind me", "message_thread_id": 5, "is_topic_message": true }));
    rig.expect("re: [Ann] remind me");
    let results = rig.home.server.last_request().tool_results();
    assert!(results[0].contains("no cron expression"), "{results:?}");
    rig.kill();
    let file = format!("~/.pim/telegram/tasks/{}.json", &results[1][..8]);
    let (mut task, soon) = (rig.home.read_json(&file), Timestamp::now() + SignedDuration::from_secs(1));
    (task["nextRun"], task["schedule"]["at"]) = (json!(soon), json!(soon));
    rig.home.write(&file, task.to_string());
    let rig = rig.start();
    assert_eq!(rig.expect("Water the plants").thread, Some(5));
    assert!(rig.history().len() == 2 && !rig.home.file(&file).exists());
}

#[test]
fn late_tasks_run_once_and_none_waits_for_a_slow_one() {
    let rig = Rig::new();
    rig.home.server.respond(|request| {
        let reply = Reply::text(format!("re: {}", request.last_prompt()));
        if reply.text.contains("slow") { reply.held_by(&Gate::default()) } else { reply }.into()
    });
    for (id, chat, hours, is_isolated) in
        [("slow", ME, 3, true), ("late", ME, 2, false), ("stale", ME, 25, false), ("stranger", 666, 1, false)]
    {
        write_task(&rig, id, chat, hours, is_isolated);
    }
    rig.home.write("~/.pim/telegram/tasks/broken.json", "{");
    let before = rig.home.read("~/.pim/telegram/tasks/late.json");
    let mut rig = rig.start();
    rig.expect("Skipped the task “do stale”");
    rig.expect("do late");
    rig.home.server.request(1);
    rig.kill();
    // As if the kill had come before the task's next time was saved.
    rig.home.write("~/.pim/telegram/tasks/late.json", before);
    let rig = rig.start();
    rig.expect("pim stopped while it worked on the task “do slow”");
    rig.ask("hello", "re: hello");
    assert_eq!(rig.prompts().len(), 3);
    assert!(rig.log().contains("stranger was skipped") && rig.log().contains("broken.json.damaged"), "{}", rig.log());
}

#[test]
fn a_task_that_deletes_itself_stays_deleted() {
    let rig = Rig::new();
    write_task(&rig, "last", ME, 0, false);
    rig.home.server.then(Reply::call("task", json!({ "action": "delete", "id": "last" })));
    let rig = rig.start();
    rig.expect("do last");
    assert!(!rig.home.file("~/.pim/telegram/tasks/last.json").exists());
}

#[test]
fn a_task_that_pauses_itself_stays_paused() {
    let rig = Rig::new();
    write_task(&rig, "last", ME, 0, false);
    rig.home.server.then(Reply::call("task", json!({ "action": "pause", "id": "last" })));
    let rig = rig.start();
    rig.expect("do last");
    assert_eq!(rig.home.read_json("~/.pim/telegram/tasks/last.json")["status"], "paused");
}
