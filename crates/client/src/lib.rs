//! The terminal interface of muster.
