//! Goals, tasks, evidence, checks and completion packets.
