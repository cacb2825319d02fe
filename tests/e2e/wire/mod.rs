//! Requests and streams in each wire format.

mod differences;
mod llama;
mod network;
mod pi_requests;
mod recovery;
mod replay;
mod rig;
mod samples;
mod streams;
