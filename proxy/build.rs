//! Rebuilds the crate when a recipe is added or removed, which `include_dir!` does not notice by itself.

fn main() {
    println!("cargo::rerun-if-changed=recipes");
}
