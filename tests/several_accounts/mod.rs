//! Several accounts at one vendor, and undoing mistakes.
