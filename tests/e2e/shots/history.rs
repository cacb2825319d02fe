//! Images once they are in a session: which are sent again, and how they come back to the draft.

use super::*;

#[test]
fn only_the_newest_images_of_the_user_are_sent_and_the_session_keeps_all() {
    for is_on in [true, false] {
        let (home, files) = (Home::new(), [png(8, 8), png(9, 9), png(10, 10), png(11, 11)]);
        (0..4).for_each(|index| _ = home.write(&format!("{index}.png"), &files[index]));
        if !is_on {
            home.toggle("image-pruner", false);
        }
        home.server.then(Reply::call("read", json!({"path": "3.png"})));
        home.server.script(["One.", "Two.", "Three."].map(Reply::text));
        home.run(&["-p", "@0.png", "first"]).success();
        home.run(&["-p", "-c", "@1.png", "@2.png", "second", "third"]).success();

        let request = home.server.last_request();
        let first = if is_on { &[] } else { &files[..1] };
        // What a tool read follows its result, as a message of its own.
        assert_eq!(images(&request), [first, &files[3..], &files[1..3], &[]]);
        assert_eq!(request.texts_of("user")[0].contains("an earlier image"), is_on);
        let saved = std::fs::read_to_string(&home.session_files()[0]).unwrap();
        assert!(files.iter().all(|file| saved.contains(&STANDARD.encode(file))) && !saved.contains("an earlier image"));
    }
}

#[test]
fn a_large_file_is_shrunk_and_known_by_its_content() {
    let home = Home::new();
    home.server.then(Reply::text("Seen."));
    home.write("my shots/wide.jpg", png(4000, 10));
    let mut pty = home.open_terminal(&[]);
    pty.submit("/ss \"my shots/wide.jpg\" why");
    let request = home.server.request(0);
    assert!(request.text.contains("data:image/png") && request.texts_of("user") == ["why"]);
    assert_eq!(image::load_from_memory(&images(&request)[0][0]).unwrap().width(), 2000);
}

#[test]
fn an_image_comes_back_from_the_queue_the_tree_and_a_fork() {
    let (home, gate, file) = (Home::new(), Gate::default(), png(8, 8));
    home.write("shot.png", &file);
    home.set("branchSummary", json!({"skipPrompt": true}));
    home.server.then(Reply::text("Hello.").held_by(&gate));
    let mut pty = home.open_terminal(&[]);
    let send_again = |pty: &mut Pty, reply: &str| {
        pty.wait_for_draft("why");
        pty.wait_for("▣ shot.png  8×8");
        home.server.then(Reply::text(reply));
        pty.send("\r");
        pty.wait_for_answer(reply);
        assert_sent(&home.server.last_request(), "why", &file);
    };
    pty.submit("hi");
    home.server.request(0);
    pty.submit("/ss shot.png why");
    pty.wait_for("when done: why");
    pty.send("\x1b[1;3A");
    pty.wait_for_draft("why");
    gate.open();
    pty.wait_for_answer("Hello.");
    send_again(&mut pty, "From the queue.");

    for (command, reply) in [("/tree", "From the tree."), ("/fork", "From the fork.")] {
        pty.submit(command);
        pty.wait_for("Type to search");
        pty.pick("why", "why");
        send_again(&mut pty, reply);
    }
}

#[test]
fn a_path_from_the_users_own_machine_stays_text_and_says_what_to_do() {
    let home = Home::new().with_env("SSH_CONNECTION", "1");
    let mut pty = home.open_terminal(&[]);
    pty.send("\x1b[200~/Users/me/shot.png\x1b[201~");
    pty.wait_for("copy the image and press ctrl+v");
    assert_eq!(pty.draft().trim(), "/Users/me/shot.png");
}

#[test]
fn blocked_images_name_the_setting() {
    let home = Home::new();
    home.set("images", json!({"blockImages": true}));
    let mut pty = home.open_terminal(&[]);
    pty.submit("/ss why");
    pty.wait_for("images.blockImages");
    assert_eq!(pty.draft().trim(), "/ss why");
}
