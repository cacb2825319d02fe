//! Opens sessions and holds their ownership locks.
