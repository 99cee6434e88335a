//! What a request does at the vendor, where its method does not tell.
