//! Connecting a vendor by its name.
