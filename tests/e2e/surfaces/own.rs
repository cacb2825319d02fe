//! What pim adds: a screen that extensions cannot damage or hold up, and that two terminals can share.

use super::*;

/// Has `/view`, which shows its width and its keys, and ends on Enter.
const VIEW: &str = "pi.registerCommand('view', { handler: async (_, ctx) => {
    let keys = '';
    const result = await ctx.ui.custom((tui, theme, _, done) => ({
        render: (width) => [theme.fg('error', `${width} wide, keys: ${keys}`) + '\\x1b[2J\\x1b[H'],
        invalidate() {},
        handleMouse: ({ type, x, y }) => void (type === 'click' && (keys += `@${x},${y}`)),
        handleInput: (data) => (data === '\\r' ? done(keys) : data === '!' ? block() : (keys += data.replace('\\x03', '^C'))),
    }));
    ctx.ui.notify(`ended with ${result}`);
} });";
/// Holds the host's thread until the file `go` exists.
const BLOCK: &str = "const block = () => require('node:child_process').execSync('touch blocked; until [ -e go ]; do sleep 0.02; done');";

fn start(body: &str) -> Run {
    Run::start(false, &[], |home| _ = home.extension("own.ts", &format!("{BLOCK}\n{body}")))
}

#[test]
#[ignore = "needs Pi and Node"]
fn stray_output_is_logged_and_queries_are_answered() {
    let mut run = start(
        r#"pi.registerCommand('noise', { handler: async (_, ctx) => {
            const script = `printf '\\033[2J\\033[?1049lSMUDGE\\n' | tee /dev/tty; stty raw -echo; printf '\\033]11;?\\007' >/dev/tty; head -c 23 /dev/tty >reply`;
            require('node:child_process').spawnSync('sh', ['-c', script], { stdio: 'inherit' });
            ctx.ui.setWidget('bad', () => ({ render() { throw new Error('cannot draw'); }, invalidate() {} }));
        } });"#,
    );
    run.command("/noise");
    run.pty.wait_for("cannot draw");
    assert!(run.pty.screen().alternate_screen() && !run.pty.wrote("SMUDGE") && run.pty.text().contains(READY));
    assert_eq!(run.home.read("~/.pim/host/output.log"), "SMUDGE\nSMUDGE\n");
    assert_eq!(run.home.read("reply"), "\x1b]11;rgb:0000/0000/0000");
}

#[test]
#[ignore = "needs Pi and Node"]
fn the_keys_can_be_taken_back_from_a_view_that_blocks() {
    let mut run = start(VIEW);
    run.command("/view");
    let row = run.row_of("100 wide");
    assert_eq!(run.pty.screen().cell(row as u16, 0).unwrap().fgcolor(), vt100::Color::Idx(1));
    run.pty.send("a\x03\x03b");
    run.pty.wait_for("keys: a^C^Cb");
    run.pty.send(format!("\x1b[<0;5;{0}M\x1b[<0;5;{0}m", row + 1));
    run.pty.wait_for("keys: a^C^Cb@4,0");
    run.pty.resize(80, 50);
    run.pty.wait_for("80 wide");
    run.pty.send("!");
    wait_until("the host is blocked", || run.home.file("blocked").exists());
    run.pty.send("\x03\x03\x03mine again");
    run.pty.wait_for("mine again");
    run.home.write("go", "");
    run.pty.wait_for("ended with undefined");
}

#[test]
#[ignore = "needs Pi and Node"]
fn a_listener_sees_keys_first_but_cannot_hold_typing_up() {
    let mut run = start(
        "pi.on('session_start', (_, ctx) => void ctx.ui.onTerminalInput((data) => {
            if (data === '!') block();
            if (data === '=') return ctx.ui.setEditorText(ctx.ui.getEditorText().toUpperCase()), { consume: true };
            if (data === '1') return { data: '2' };
        }));",
    );
    // On a loaded machine a key may miss the deadline, and then it is typed as it is.
    wait_until("the listener has changed the draft", || {
        run.pty.send("\x15");
        run.pty.wait_for("Ask anything");
        run.pty.send("ab1=.");
        run.pty.wait_until("the keys are through", |pty| {
            ["=.", "1.", "2."]
                .iter()
                .any(|end| pty.text().contains(&format!("{end}\n")) || pty.text().contains(&format!("{end} ")))
        });
        run.pty.text().contains("AB2.")
    });
    run.pty.send("!and on");
    run.pty.wait_for("AB2.!and on");
    run.home.write("go", "");
}

#[test]
#[ignore = "needs Pi and Node"]
fn a_second_terminal_sees_the_view_and_can_use_it() {
    let mut run = start(&format!(
        "{VIEW} pi.registerEntryRenderer('mark', ({{ data }}) => ({{ render: (width) => [`${{data}} at ${{width}}`], invalidate() {{}} }}));
        pi.registerMarkdownTransformer((text) => text.replace('colour', '**hue**'));
        pi.on('agent_end', () => pi.appendEntry('mark', 'marked'));"
    ));
    run.home.server.then(Reply::text("A colour."));
    run.pty.submit("hello");
    run.pty.wait_for("marked at 98");
    run.pty.wait_for("A hue.");
    run.command("/view");
    run.pty.wait_for("100 wide");

    let mut second = Pty::spawn(&run.home.pim(&["-c"]), 70, 20);
    second.wait_for("marked at 68");
    second.wait_for("70 wide");
    second.send("x");
    run.pty.wait_for("70 wide, keys: x");
    run.pty.send("y");
    second.wait_for("100 wide, keys: xy");
    second.send("\r");
    run.pty.wait_for("ended with xy");
}

#[test]
#[ignore = "needs Pi and Node"]
fn a_reload_clears_the_screen_and_a_theme_can_come_from_an_extension() {
    let mut run = start(
        "pi.on('resources_discover', () => ({ themePaths: [`${process.cwd()}/mine.json`] }));
        pi.registerCommand('dress', { handler: async (_, ctx) => {
            require('node:fs').writeFileSync('mine.json', JSON.stringify({ name: 'mine', colors: { accent: 201 } }));
            ctx.ui.setFooter(() => ({ render: () => ['my footer'], invalidate() {} }));
        } });
        pi.registerCommand('wear', { handler: async (_, ctx) => ctx.ui.setStatus('s', `${ctx.ui.setTheme('mine').success} ${ctx.ui.theme.fg('accent', '§')}`) });",
    );
    run.command("/dress");
    run.pty.wait_for("my footer");
    run.command("/reload");
    run.pty.wait_for_no("my footer");
    run.pty.wait_for(READY);
    run.pty.wait_for_no("starting extensions");
    run.command("/wear");
    let row = run.row_of("true §") as u16;
    // A status comes as plain words first, and in colour with the host's next frame.
    run.pty.wait_until("the status has the theme's accent", |pty| {
        let mut cells = (0..100).filter_map(|column| pty.screen().cell(row, column));
        cells.any(|cell| cell.contents() == "§" && cell.fgcolor() == vt100::Color::Idx(201))
    });
}

#[test]
#[ignore = "needs Pi, Node and Bun"]
fn a_program_that_has_the_terminal_gets_ctrl_c_and_can_be_left() {
    for (name, runtime) in [("node", node()), ("bun", part("bun/bin/bun"))] {
        let mut run = Run::start(false, &[example("interactive-shell.ts")], |home| {
            home.stub("stay", "echo staying >/dev/tty; until [ -e go ]; do sleep 0.02; done");
            for (name, program) in
                [(name, runtime.as_path()), ("sleep", "/bin/sleep".as_ref()), ("bash", "/bin/bash".as_ref())]
            {
                std::os::unix::fs::symlink(program, home.file(&format!("~/bin/{name}"))).unwrap();
            }
            home.env.insert("PATH".into(), home.file("~/bin").display().to_string());
        });
        run.pty.submit("!i stay");
        run.pty.wait_for("staying");
        run.pty.send("\x03");
        run.pty.wait_for("interactive command exited");

        run.pty.submit("!i stay");
        run.pty.wait_until("it has the terminal", |pty| {
            !pty.screen().alternate_screen() && pty.text().contains("staying") && !pty.text().contains("^C")
        });
        run.pty.send("\x1d\x1d\x1d");
        run.pty.wait_for(READY);
        run.home.write("go", "");
        run.pty.wait_for("completed successfully");
    }
}
