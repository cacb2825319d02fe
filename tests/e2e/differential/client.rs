//! Pi's own `RpcClient`, with pim at the other end.

use crate::support::*;

#[test]
#[ignore = "needs Pi"]
fn pis_rpc_client_drives_pim() {
    let mut home = Home::new();
    home.put_on_path(node().parent().unwrap());
    home.use_model("openai-completions", json!({ "reasoning": true }));
    home.set("compaction", json!({ "keepRecentTokens": 800 }));
    home.server.then(Reply::bash("true")).always(Reply::text("Hello."));
    // The client always starts `node FILE`, so the file turns itself into pim.
    let launch = format!(
        "process.execve({}, ['pim', ...process.argv.slice(2)], process.env);",
        json!(env!("CARGO_BIN_EXE_pim"))
    );
    let launcher = home.write("~/launch.cjs", launch);
    let mut client = home.command(node(), &[concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/differential/client.mjs")]);
    client.arg(pi_package()).arg(launcher);
    assert_eq!(Finished::run(client, b"").success(), "driven\n");
}
