//! Questions that wait for an answer. They are part of the state, so a front end that joins late sees them too.

use anyhow::{Context, Result, ensure};
use tokio::sync::oneshot;

use super::core::Core;
use crate::config::Mode;
use crate::protocol::{Answer, Question};

#[derive(Default)]
pub struct Questions(Vec<(Question, oneshot::Sender<Answer>)>);

impl Questions {
    pub fn open(&self) -> Vec<Question> {
        self.0.iter().map(|(question, _)| question.clone()).collect()
    }

    pub fn answer(&mut self, id: &str, answer: Answer) -> Result<()> {
        let at =
            self.0.iter().position(|(question, _)| question.id == id).context("That question is no longer open.")?;
        ensure!(answer.fits(&self.0[at].0.form), "That is not one of this question's answers.");
        _ = self.0.remove(at).1.send(answer);
        Ok(())
    }
}

pub async fn ask(core: &Core, mut question: Question) -> Answer {
    let (sender, answer) = oneshot::channel();
    question.id = format!("{:012x}", fastrand::u64(..1 << 48));
    let id = question.id.clone();
    {
        let mut state = core.state();
        match state.config.options.mode {
            Mode::Terminal | Mode::Served => {}
            Mode::Rpc if question.from_extension => {}
            Mode::Print | Mode::Json | Mode::Rpc => return Answer::NO,
        }
        state.questions.0.push((question, sender));
        state.publish();
    }
    let _asked = Asked { core, id };
    core.closing.run_until_cancelled(answer).await.and_then(Result::ok).unwrap_or(Answer::NO)
}

/// Withdraws the question when nobody waits for it any more.
struct Asked<'a> {
    core: &'a Core,
    id: String,
}

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        let mut state = self.core.state();
        state.questions.0.retain(|(question, _)| question.id != self.id);
        state.publish();
    }
}
