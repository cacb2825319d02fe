//! What the user is shown before files are put back.

use super::journal::{Restore, Step};
use super::recorder::Recorder;
use super::restore::Plan;
use super::show::{self, MOST_COMPARED, MOST_SHOWN_BYTES, Tense};
use crate::protocol::{CardBody, Question};

/// A way to put files back, ready to be chosen.
#[derive(Clone, Default)]
pub struct Offer {
    pub plan: Plan,
    pub restore: Restore,
    /// The same without what changed while only a job ran.
    pub careful: Option<Box<Offer>>,
    pub question: Question,
}

impl Offer {
    pub fn of_steps(recorder: &mut Recorder, back: Vec<Step>, forward: Vec<Step>) -> Self {
        let plan = Plan::between(&mut recorder.store, &back, &forward);
        let marks =
            back.iter().map(|step| (step.id.clone(), true)).chain(forward.iter().map(|step| (step.id.clone(), false)));
        let restore = Restore { steps: marks.collect(), ..Restore::default() };
        let caveats =
            if back.len() + forward.len() > 0 { recorder.caveats(&[&back[..], &forward].concat()) } else { Vec::new() };
        let careful = back.iter().any(|step| step.is_of_job).then(|| {
            let sure = Vec::from_iter(back.into_iter().filter(|step| !step.is_of_job));
            Box::new(Self {
                plan: Plan::between(&mut recorder.store, &sure, &forward),
                restore: restore.clone(),
                ..Self::default()
            })
        });
        Self { restore, careful: careful.filter(|offer| offer.has_files()), ..Self::of_plan(recorder, plan, caveats) }
    }

    pub fn of_plan(recorder: &Recorder, plan: Plan, caveats: Vec<String>) -> Self {
        let (mut files, mut bytes) = (Vec::new(), 0);
        let mut changes = show::worth_naming(&plan.changes).peekable();
        while let Some(change) = changes.next_if(|_| files.len() < MOST_COMPARED && bytes < 4 * MOST_SHOWN_BYTES) {
            let file = recorder.compare(change, Tense::Planned);
            bytes += file.hunks.len();
            files.push(file);
        }
        // The diff alone will not do: a long one hides the files after it, and that of one file has no name.
        let names = files.iter().map(|file| file.path.clone()).chain(changes.map(|change| recorder.name(&change.path)));
        let names = Some(format!("Changes {}", show::listed(names))).filter(|_| !files.is_empty());
        let lines =
            Vec::from_iter(names.into_iter().chain(recorder.left_alone(&plan.left, str::to_owned)).chain(caveats));
        let body = if files.is_empty() { CardBody::Empty } else { CardBody::Changes { files } };
        Self { plan, question: Question { detail: lines.join("\n"), body, ..Question::default() }, ..Self::default() }
    }

    pub fn has_files(&self) -> bool {
        !self.plan.changes.is_empty()
    }
}
