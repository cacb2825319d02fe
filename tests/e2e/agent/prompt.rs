//! The size of what every request starts with.

use crate::support::*;

const MOST_TOKENS: usize = 2000;

#[test]
fn the_default_prompt_and_its_eleven_tools_fit_in_two_thousand_tokens() {
    let encoding = tiktoken_rs::o200k_base().unwrap();
    for (model, editor) in [("qwen3", "edit"), ("gpt-5.5", "apply_patch")] {
        let home = Home::new();
        home.use_model("openai-completions", json!({ "id": model }));
        home.server.then(Reply::text("Hello."));
        home.run(&["--model", model, "-p", "go"]).success();
        let request = home.server.last_request();
        let mut names = request.tool_names();
        names.sort();
        let mut expected = vec![editor];
        expected.extend("bash read write glob grep web_search web_fetch subagent update_plan tool_search".split(' '));
        expected.sort_unstable();

        let [system, tools] =
            [request.system(), request.body["tools"].to_string()].map(|text| encoding.encode_ordinary(&text).len());
        println!("{editor}: {system} tokens of prompt and {tools} of tools");
        assert_eq!(names, expected);
        assert!(system + tools <= MOST_TOKENS, "with {editor}: {system} + {tools}");
    }
}
