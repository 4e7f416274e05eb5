//! PTYs, descriptors, processes and paths: all that differs between systems.
