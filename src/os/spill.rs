//! Files that hold output too long for the model.
