//! `/pim`: every feature, and whether it is on.

use crate::protocol::{Command, FeatureInfo, SessionState};
use crate::tui::picker::{Item, Picker};
use crate::tui::{Action, Context, Flow};

/// Each value is the feature's place in the state.
type List = Picker<usize, Vec<FeatureInfo>>;

pub fn open(cx: &mut Context) {
    let features = cx.state.features.clone();
    cx.push(List::with_state("Features", items(&features), features).on(Action::Confirm, "toggle", toggle));
}

fn items(features: &[FeatureInfo]) -> Vec<Item<usize>> {
    let item = |(place, feature): (usize, &FeatureInfo)| {
        Item::new(place, &feature.name).detail(&feature.description).switch(feature.enabled)
    };
    let mut items: Vec<_> = features.iter().enumerate().map(item).collect();
    items.sort_by(|a, b| a.label.name.cmp(&b.label.name));
    items
}

/// The row turns at once, so that a second press undoes the first. The session then has the last word.
fn toggle(list: &mut List, cx: &mut Context) -> Flow {
    let Some(&place) = list.selected() else { return Flow::Stay };
    let feature = &mut list.state[place];
    feature.enabled = !feature.enabled;
    cx.tell(Command::SetFeature { name: feature.name.clone(), enabled: feature.enabled });
    list.set_items(items(&list.state));
    cx.attempt(cx.session.ask(Command::State), |state: SessionState, cx| {
        cx.change(|list: &mut List, _| {
            list.set_items(items(&state.features));
            list.state = state.features;
        });
    });
    Flow::Stay
}
