fn main() {
    // `sqlx::migrate!` cannot tell Cargo that a file was added.
    println!("cargo::rerun-if-changed=migrations");
}
