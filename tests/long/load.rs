//! The server under heavy load and a memory cap.
