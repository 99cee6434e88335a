//! Limits, fairness and health under load.
