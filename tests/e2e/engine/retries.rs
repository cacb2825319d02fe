//! Waiting, trying again, and moving to another model.

use std::time::Duration;

use crate::support::*;

#[test]
fn the_wait_is_the_one_that_the_server_asks_for() {
    let home = Home::new();
    home.server.then(Raw::error(429, "slow down").header("retry-after", "30"));
    let mut rpc = home.rpc(&[]);
    rpc.begin("go");
    assert_eq!(rpc.wait_for("auto_retry_start")["delayMs"], 30_000);
    rpc.data(json!({ "type": "abort" }));
    assert!(rpc.kinds().ends_with(&["auto_retry_end", "agent_settled", "response"]), "{:?}", rpc.kinds());
    assert_eq!(home.server.requests().len(), 1);
}

#[test]
fn the_retry_comes_no_sooner_than_asked() {
    let home = Home::new();
    home.server.then(Raw::error(429, "slow down").header("retry-after", "1")).then(Reply::text("Done."));
    assert_eq!(home.run(&["-p", "go"]).success(), "Done.\n");
    assert!(home.server.request(1).arrived - home.server.request(0).arrived >= Duration::from_secs(1));
}

#[test]
fn a_wait_past_the_limit_names_the_setting() {
    let home = Home::new();
    home.server.then(Raw::error(429, "slow down").header("retry-after", "3600"));
    let run = home.run(&["-p", "go"]);
    assert!(run.failure().contains("3600 s") && run.stderr.contains("retry.provider.maxRetryDelayMs"), "{run:?}");
}

#[test]
fn waits_double_and_the_count_starts_again_after_a_success() {
    let home = Home::new();
    let down = || Raw::error(503, "down");
    home.server.script([down(), down(), down()]).then(Reply::bash("true")).then(down()).then(Reply::text("Done."));
    let records = home.run(&["--mode", "json", "go"]).records();
    let waits = records.iter().filter(|record| record["type"] == "auto_retry_start").map(|record| &record["delayMs"]);
    assert_eq!(Vec::from_iter(waits), [1, 2, 4, 1]);
}

#[test]
fn exhausted_retries_give_the_reason_once() {
    let home = Home::new();
    home.server.always(Raw::error(503, "the moon is down"));
    let run = home.run(&["-p", "go"]);
    assert_eq!(run.failure().matches("the moon is down").count(), 1, "{run:?}");
    assert_eq!((run.stdout.as_str(), home.server.requests().len()), ("", 4));
}

fn with_fallbacks(patterns: Value) -> Home {
    let home = Home::new();
    home.edit_json("~/.pi/agent/models.json", |models| {
        models["providers"]["spare"] = models["providers"]["mock"].clone();
        models["providers"]["spare"]["models"] = json!([{ "id": "second" }, { "id": "third" }]);
    });
    home.write("~/.pim/settings.json", json!({ "fallbackModels": patterns }).to_string());
    home
}

#[test]
fn fallback_models_take_over_in_order_and_say_so() {
    let home = with_fallbacks(json!(["mock/mock-model", "spare/second", "spare/third"]));
    home.server.respond(|request| match request.body["model"].as_str().unwrap() {
        "mock-model" => Raw::error(503, "down").into(),
        "second" => {
            Raw::new(429, "application/json", r#"{"error":{"message":"No credit.","code":"insufficient_quota"}}"#)
                .into()
        }
        _ => Reply::text("Third here.").into(),
    });
    let run = home.run(&["-p", "go"]);
    assert_eq!(run.success(), "Third here.\n");
    assert!(run.stderr.contains("spare/second takes over from mock/mock-model"), "{run:?}");
    assert!(run.stderr.contains("spare/third takes over from spare/second"), "{run:?}");
    assert_eq!(home.server.requests().len(), 4 + 1 + 1);
    assert_eq!(home.server.last_request().messages().len(), 2);
}

#[test]
fn a_fault_of_the_users_own_goes_to_no_fallback() {
    let home = with_fallbacks(json!(["spare/second"]));
    home.server.then(Raw::error(401, "bad key"));
    assert!(home.run(&["-p", "go"]).failure().contains("401"));
    assert_eq!(home.server.requests().len(), 1);
}

#[test]
fn a_fallback_that_names_no_model_is_reported_when_it_is_needed() {
    let home = with_fallbacks(json!(["spare/fourth"]));
    home.server.always(Raw::error(503, "down"));
    let run = home.run(&["-p", "go"]);
    assert!(run.failure().contains("fallbackModels") && run.stderr.contains("spare/fourth"), "{run:?}");
}
