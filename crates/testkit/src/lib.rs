//! Scratch homes and PTYs for tests that drive the real binary.
