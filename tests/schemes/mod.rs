//! The ways in which a credential is added, and where it may go.
