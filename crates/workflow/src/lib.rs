//! The workflow script runtime, its lint and its journal.
