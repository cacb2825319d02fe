//! Front ends for programs: print, JSON and RPC, in Pi's records.
