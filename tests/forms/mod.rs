//! Forms keep what was typed, pages say what is so, and errors lead on.
