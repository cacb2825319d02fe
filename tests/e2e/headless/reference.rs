//! What pim prints about itself: completions, the man page, licences and help.

use crate::support::*;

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
fn zsh_takes_the_first_word_as_the_command_and_offers_files_only_for_paths() {
    let run = Home::new().run(&["completions", "zsh"]);
    let script = run.success();
    assert!(script.contains("case $line[1] in") && !script.contains("case $line[2] in"));
    assert_has_all(script, &[":LEVEL:(off minimal low medium high xhigh max)'", ":PATTERN:'", ":PATH:_files'"]);
}

#[test]
fn the_man_page_names_flags_and_commands() {
    assert_has_all(
        Home::new().run(&["man"]).success(),
        &[".TH pim 1", r"\-\-continue", r"\-\-rotate\-token", "pim auth login"],
    );
}

#[test]
fn the_licences_cover_data_libraries_vendored_code_and_grammars() {
    assert_has_all(
        Home::new().run(&["licenses"]).success(),
        &["models.dev", "\nratatui 0.", "the libgit2 contributors", "Oniguruma", "syntaxes/"],
    );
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
