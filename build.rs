fn main() {
    // `include_dir!` cannot tell cargo about files that are added to an embedded folder.
    for folder in ["kit", "scenarios", "snapshots"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
