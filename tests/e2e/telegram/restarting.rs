//! A service that is asked to restart in the middle of a turn.

use rustix::process::Signal;

use super::rig::Rig;
use crate::support::*;

#[test]
fn a_restart_waits_for_the_running_turn() {
    let (mut rig, gate) = (Rig::new(), Gate::default());
    rig.home.env.insert("PIM_SUPERVISED".into(), "1".into());
    let mut rig = rig.start();
    rig.home.server.then(Reply::bash("echo done > proof").held_by(&gate));
    rig.say("one");
    rig.home.server.request(0);
    send_signal(rig.pid(), Signal::USR1);
    wait_until("it has heard", || rig.log().contains("Asked to restart"));
    rig.ask("/cd", "Folder: ");
    gate.open();
    rig.wait_for_exit();
    assert_eq!(rig.home.read("proof"), "done\n");
    rig.start().expect("re: one");
}
