//! The process that keeps panes alive when the server dies.
