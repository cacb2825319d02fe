//! Images made fit for a model.
