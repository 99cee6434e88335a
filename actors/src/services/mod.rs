//! Services that are not actors: they have no mailbox, and run in the task of their caller.

pub mod accounts;
