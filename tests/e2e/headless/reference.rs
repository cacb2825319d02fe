use crate::support::{Finished, Home, Reply};

#[test]
fn bash_completes_commands_and_flags() {
    let home = Home::new();
    home.write("pim.bash", home.run(&["completions", "bash"]).success());
    for (typed, expected) in [("doc", "doctor\n"), ("--sandb", "--sandbox\n")] {
        let script = "source pim.bash; COMP_WORDS=(pim $0) COMP_CWORD=1; _pim pim $0 pim; echo ${COMPREPLY[@]}";
        assert_eq!(Finished::run(home.command("bash", &["-c", script, typed]), b"").success(), expected);
    }
}

#[test]
fn the_man_page_names_flags_and_commands() {
    let finished = Home::new().run(&["man"]);
    for expected in [".TH pim 1", r"\-\-continue", r"\-\-rotate\-token", "pim auth login"] {
        assert!(finished.success().contains(expected), "{expected}");
    }
}

#[test]
fn the_licences_cover_data_libraries_vendored_code_and_grammars() {
    let finished = Home::new().run(&["licenses"]);
    for expected in ["models.dev", "\nratatui 0.", "the libgit2 contributors", "Oniguruma", "syntaxes/"] {
        assert!(finished.success().contains(expected), "{expected}");
    }
}

#[test]
fn a_word_that_was_meant_as_a_command_is_no_prompt() {
    let home = Home::new();
    assert!(home.run(&["help"]).success().contains("Examples:"));
    assert!(home.run(&["help", "serve"]).success().contains("--rotate-token"));
    assert!(home.run(&["docter"]).failure().contains("Did you mean `pim doctor`?"));
    assert!(home.run(&["login"]).failure().contains("Did you mean `pim auth login`?"));
    assert!(home.server.requests().is_empty());
    home.server.script(["One.", "Two.", "Three."].map(Reply::text));
    assert_eq!(home.run(&["--", "docter"]).success(), "One.\n");
    assert_eq!(home.run(&["help", "me"]).success(), "Three.\n");
}
