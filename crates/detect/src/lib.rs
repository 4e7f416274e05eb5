//! Agent manifests, their rules, and the state of one agent over time.
