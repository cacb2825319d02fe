use super::*;
use crate::render::text;

fn update(plan: &Plan, arguments: Value) -> Result<Plan, String> {
    let mut arguments = TOOL.normalize(arguments)?;
    ops::apply(plan, serde_json::from_value(arguments["ops"].take()).unwrap()).map_err(|error| error.to_string())
}

/// Each round on a line, after these calls.
fn after(calls: &[Value]) -> Vec<String> {
    let plan = calls.iter().fold(Plan::default(), |plan, call| update(&plan, call.clone()).unwrap());
    plan.rounds.iter().map(|round| text::one_line(&checklist(round, true))).collect()
}

fn init() -> Value {
    json!({ "ops": [{ "op": "init", "list": [
        { "phase": "Fix", "items": ["Find", "Mend"] },
        { "phase": "Check", "items": ["Test"] },
    ] }] })
}

#[test]
fn each_op_does_what_it_says_and_the_first_pending_task_starts() {
    for (op, expected) in [
        (json!({ "op": "list" }), "Fix: [>] Find [ ] Mend Check: [ ] Test 0/3 done"),
        (json!({ "op": "done" }), "Fix: [x] Find [>] Mend Check: [ ] Test 1/3 done"),
        (json!({ "op": "done", "task": " mend " }), "Fix: [>] Find [x] Mend Check: [ ] Test 1/3 done"),
        (json!({ "op": "done", "phase": "Fix" }), "Fix: [x] Find [x] Mend Check: [>] Test 2/3 done"),
        (json!({ "op": "start", "task": "Test" }), "Fix: [ ] Find [ ] Mend Check: [>] Test 0/3 done"),
        (json!({ "op": "drop", "task": "Find" }), "Fix: [-] Find [>] Mend Check: [ ] Test 0/2 done"),
        (json!({ "op": "rm", "phase": "Fix" }), "Check: [>] Test 0/1 done"),
        (
            json!({ "op": "append", "phase": "Fix", "items": "Tidy" }),
            "Fix: [>] Find [ ] Mend [ ] Tidy Check: [ ] Test 0/4 done",
        ),
        (
            json!({ "op": "note", "text": "In\ncart.py." }),
            "Fix: [>] Find - In cart.py. [ ] Mend Check: [ ] Test 0/3 done",
        ),
    ] {
        assert_eq!(after(&[init(), op.clone()]), [expected], "{op}");
    }
    assert!(after(&[init(), json!({ "op": "rm" })]).is_empty());
}

#[test]
fn a_new_plan_goes_under_the_old_one_whose_notes_and_steps_remain() {
    let progress = json!({ "ops": [{ "op": "note", "text": "Found." }, { "op": "done" }] });
    assert_eq!(
        after(&[init(), progress, json!({ "op": "init", "items": ["Ship"] })]),
        ["Fix: [x] Find - Found. [-] Mend Check: [-] Test 1/1 done", "[>] Ship 0/1 done"]
    );
    let many: Vec<Value> = (0..30).map(|number| json!({ "op": "init", "items": [number] })).collect();
    assert_eq!(after(&many).len(), 10);
}

#[test]
fn a_list_sent_whole_each_time_stays_one_plan() {
    let whole = |first: &str, second: &str| json!({ "explanation": "Why", "plan": [{ "step": "A", "status": first }, { "step": "B", "status": second }] });
    assert_eq!(after(&[whole("in_progress", "pending"), whole("completed", "in_progress")]), ["[x] A [>] B 1/2 done"]);
}

#[test]
fn a_wrong_op_names_its_cause() {
    let plan = update(&Plan::default(), init()).unwrap();
    for (op, cause) in [
        (json!({ "op": "done", "task": "Tset" }), "done: There is no such task. Did you mean \"Test\"?"),
        (json!({ "op": "drop", "phase": "Later" }), "no such phase"),
        (json!({ "op": "append", "items": ["find"] }), "twice"),
        (json!({ "op": "init" }), "Give the tasks as items"),
        (json!({ "op": "init", "items": [" "] }), "blank"),
        (json!({ "op": "init", "items": ["x".repeat(301)] }), "300 characters"),
        (json!({ "op": "init", "items": Vec::from_iter(0..101) }), "100 tasks"),
        (json!({ "op": "note" }), "as text"),
        (json!({ "op": "finish" }), "must be one of"),
        (json!({}), "\"ops\" is required"),
    ] {
        let error = update(&plan, op.clone()).unwrap_err();
        assert!(error.contains(cause), "{op}: {error}");
    }
}
