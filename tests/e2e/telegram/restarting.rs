//! A service that is asked to restart in the middle of a turn.

use rustix::process::{Pid, Signal, kill_process};

use super::rig::Rig;
use crate::support::{Gate, Reply, wait_until};

#[test]
fn a_restart_waits_for_the_running_turn() {
    let (mut rig, gate) = (Rig::new(), Gate::default());
    rig.home.env.insert("PIM_SUPERVISED".into(), "1".into());
    let mut rig = rig.start();
    rig.home.server.then(Reply::bash("echo done > proof").held_by(&gate));
    rig.say("one");
    rig.home.server.request(0);
    kill_process(Pid::from_child(rig.process.as_ref().unwrap()), Signal::USR1).unwrap();
    wait_until("it has heard", || rig.log().contains("Asked to restart"));
    rig.ask("/cd", "Folder: ");
    gate.open();
    let process = rig.process.as_mut().unwrap();
    wait_until("it has ended", || process.try_wait().unwrap().is_some());
    assert!(process.wait().unwrap().success());
    assert_eq!(rig.home.read("proof"), "done\n");
    rig.start().expect("re: one");
}
