//! The action table. Keymaps, hints, the key sheet and `docs/keys.md` all come from it.

macro_rules! actions {
    ($($group:ident $title:literal { $($action:ident $id:literal $description:literal,)* })*) => {
        /// Where a set of actions works. One key may mean different things in different groups.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Group {
            $($group,)*
        }

        impl Group {
            pub const ALL: &[Self] = &[$(Self::$group,)*];

            pub fn title(self) -> &'static str {
                match self {
                    $(Self::$group => $title,)*
                }
            }

            pub fn actions(self) -> &'static [Action] {
                match self {
                    $(Self::$group => &[$(Action::$action,)*],)*
                }
            }
        }

        /// Something a key can be bound to.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action {
            $($($action,)*)*
        }

        impl Action {
            pub const ALL: &[Self] = &[$($(Self::$action,)*)*];

            /// Its name in keymaps: Pi's, or one under `pim.` where Pi has no such action.
            pub fn id(self) -> &'static str {
                match self {
                    $($(Self::$action => $id,)*)*
                }
            }

            pub fn description(self) -> &'static str {
                match self {
                    $($(Self::$action => $description,)*)*
                }
            }

            pub fn group(self) -> Group {
                match self {
                    $($(Self::$action => Group::$group,)*)*
                }
            }
        }
    };
}

impl Action {
    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|action| action.id() == id)
    }
}

actions! {
    Composer "Composer" {
        Submit "tui.input.submit" "Send, or steer a run",
        NewLine "tui.input.newLine" "New line",
        FollowUp "app.message.followUp" "Send when the run ends",
        Dequeue "app.message.dequeue" "Edit queued messages",
        Complete "tui.input.tab" "Complete",
        SearchHistory "pim.history.search" "Search earlier prompts",
        HistoryPrevious "tui.editor.historyPrevious" "Previous prompt",
        HistoryNext "tui.editor.historyNext" "Next prompt",
        ExternalEditor "app.editor.external" "Edit in your editor",
        PasteClipboard "app.clipboard.pasteImage" "Paste an image or text",
        CopySelection "tui.input.copy" "Copy the selected text",
    }
    App "Session" {
        Interrupt "app.interrupt" "Stop the run",
        Clear "app.clear" "Clear the draft; twice quits",
        Exit "app.exit" "Quit, if the draft is empty",
        Suspend "app.suspend" "Suspend to the shell",
        Help "pim.help" "List keys, if the draft is empty",
        SelectModel "app.model.select" "Choose a model",
        NextModel "app.model.cycleForward" "Next model",
        PreviousModel "app.model.cycleBackward" "Previous model",
        CycleThinking "app.thinking.cycle" "Next thinking level",
        NewSession "app.session.new" "Start a new session",
        ResumeSession "app.session.resume" "Resume a session",
        SessionTree "app.session.tree" "Open the session tree",
        ForkSession "app.session.fork" "Fork the session",
        ToggleMouse "pim.mouse.toggle" "Turn mouse capture off or on",
        Scrollback "pim.scrollback" "Show the transcript in scrollback",
    }
    Transcript "Transcript" {
        ExpandTools "app.tools.expand" "Open or close all tool output",
        ToggleThinking "app.thinking.toggle" "Show or fold thinking",
        CopyMessage "app.message.copy" "Copy the selection or last reply",
        CopyCode "pim.transcript.copyCode" "Copy a code block",
        Search "tui.altScreen.search" "Search the transcript",
        ScrollPageUp "tui.altScreen.pageUp" "Scroll up a page",
        ScrollPageDown "tui.altScreen.pageDown" "Scroll down a page",
        ScrollHalfPageUp "tui.altScreen.halfPageUp" "Scroll up half a page",
        ScrollHalfPageDown "tui.altScreen.halfPageDown" "Scroll down half a page",
        ScrollLineUp "tui.altScreen.lineUp" "Scroll up a line",
        ScrollLineDown "tui.altScreen.lineDown" "Scroll down a line",
        ScrollTop "tui.altScreen.top" "Go to the start",
        ScrollBottom "tui.altScreen.bottom" "Go to the end and follow",
        PreviousPrompt "tui.altScreen.previousPrompt" "Go to the previous prompt",
        NextPrompt "tui.altScreen.nextPrompt" "Go to the next prompt",
        PreviousRow "pim.transcript.previousRow" "Mark the previous tool row",
        NextRow "pim.transcript.nextRow" "Mark the next tool row",
        ToggleRow "pim.transcript.toggleRow" "Open or close the marked row",
    }
    Editing "Editing" {
        CursorLeft "tui.editor.cursorLeft" "Left",
        CursorRight "tui.editor.cursorRight" "Right",
        CursorUp "tui.editor.cursorUp" "Up, then earlier prompts",
        CursorDown "tui.editor.cursorDown" "Down, then later prompts",
        WordLeft "tui.editor.cursorWordLeft" "Word left",
        WordRight "tui.editor.cursorWordRight" "Word right",
        LineStart "tui.editor.cursorLineStart" "Start of the line",
        LineEnd "tui.editor.cursorLineEnd" "End of the line",
        JumpForward "tui.editor.jumpForward" "Jump to a character",
        JumpBackward "tui.editor.jumpBackward" "Jump back to a character",
        EditorPageUp "tui.editor.pageUp" "Up a page of the draft",
        EditorPageDown "tui.editor.pageDown" "Down a page of the draft",
        DeleteBackward "tui.editor.deleteCharBackward" "Delete backward",
        DeleteForward "tui.editor.deleteCharForward" "Delete forward",
        DeleteWordBackward "tui.editor.deleteWordBackward" "Cut the word before",
        DeleteWordForward "tui.editor.deleteWordForward" "Cut the word after",
        DeleteToLineStart "tui.editor.deleteToLineStart" "Cut to the start of the line",
        DeleteToLineEnd "tui.editor.deleteToLineEnd" "Cut to the end of the line",
        Yank "tui.editor.yank" "Paste what was cut",
        YankPop "tui.editor.yankPop" "Swap it for an earlier cut",
        Undo "tui.editor.undo" "Undo",
        Redo "pim.editor.redo" "Redo",
    }
    Search "Transcript search" {
        SearchNext "tui.altScreen.searchNext" "Earlier match",
        SearchPrevious "tui.altScreen.searchPrevious" "Later match",
        SearchClose "tui.altScreen.searchClose" "Close the search",
    }
    List "Lists" {
        SelectUp "tui.select.up" "Up",
        SelectDown "tui.select.down" "Down",
        SelectPageUp "tui.select.pageUp" "Up a page",
        SelectPageDown "tui.select.pageDown" "Down a page",
        Confirm "tui.select.confirm" "Choose",
        Cancel "tui.select.cancel" "Close",
    }
    Question "Questions" {
        QuestionFocus "pim.question.focus" "Move between draft and question",
        AnswerYes "pim.question.yes" "Yes",
        AnswerAlways "pim.question.always" "Yes, and do not ask this again",
        AnswerNo "pim.question.no" "No",
    }
    Sessions "Session list" {
        SessionTogglePath "app.session.togglePath" "Show or hide paths",
        SessionToggleSort "app.session.toggleSort" "Change the order",
        SessionToggleNamed "app.session.toggleNamedFilter" "Show only named sessions",
        SessionRename "app.session.rename" "Rename",
        SessionDelete "app.session.delete" "Delete",
        SessionDeleteIfNoQuery "app.session.deleteNoninvasive" "Delete, if nothing is typed",
    }
    Models "Model and thinking lists" {
        ModelsSave "app.models.save" "Save the models as the default",
        ThinkingSave "app.thinking.save" "Save the level as the default",
        ModelsEnableAll "app.models.enableAll" "Enable all that match",
        ModelsClearAll "app.models.clearAll" "Disable all that match",
        ModelsToggleProvider "app.models.toggleProvider" "Toggle the whole provider",
        ModelsMoveUp "app.models.reorderUp" "Move the model up",
        ModelsMoveDown "app.models.reorderDown" "Move the model down",
    }
    Tree "Session tree" {
        TreeFoldOrUp "app.tree.foldOrUp" "Fold, or go to the branch above",
        TreeUnfoldOrDown "app.tree.unfoldOrDown" "Unfold, or go to the branch below",
        TreeEditLabel "app.tree.editLabel" "Edit the label",
        TreeToggleLabelTime "app.tree.toggleLabelTimestamp" "Show or hide label times",
        TreeFilterDefault "app.tree.filter.default" "Show the usual entries",
        TreeFilterNoTools "app.tree.filter.noTools" "Hide tool results",
        TreeFilterUserOnly "app.tree.filter.userOnly" "Show only prompts",
        TreeFilterLabeledOnly "app.tree.filter.labeledOnly" "Show only labelled entries",
        TreeFilterAll "app.tree.filter.all" "Show every entry",
        TreeFilterNext "app.tree.filter.cycleForward" "Next filter",
        TreeFilterPrevious "app.tree.filter.cycleBackward" "Previous filter",
    }
}
