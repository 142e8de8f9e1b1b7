//! Imports run one way, down the table of `docs/architecture.md`.

use std::fs::{read_dir, read_to_string};
use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn stem(path: &Path) -> &str {
    path.file_stem().unwrap().to_str().unwrap()
}

/// From the top.
fn documented_layers() -> Vec<String> {
    let page = read_to_string(root().join("docs/architecture.md")).unwrap();
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `src/")?.split_once('`'));
    rows.map(|(path, _)| stem(Path::new(path)).to_owned()).collect()
}

/// The word after each `crate::`, outside comments and tests.
fn imports(path: &Path) -> Vec<String> {
    if stem(path) == "tests" {
        return Vec::new();
    }
    if path.is_dir() {
        return entries(path).flat_map(|entry| imports(&entry)).collect();
    }
    let text = read_to_string(path).unwrap();
    let code = text.lines().take_while(|line| *line != "mod tests {").filter(|line| !line.trim().starts_with("//"));
    let paths = code.flat_map(|line| line.split("crate::").skip(1));
    paths.map(|path| path.chars().take_while(|&letter| letter.is_alphanumeric() || letter == '_').collect()).collect()
}

#[test]
fn each_layer_is_documented_and_imports_only_those_below_it() {
    let layers = documented_layers();
    let sources: Vec<PathBuf> = entries(&root().join("src")).collect();
    assert!(sources.iter().filter(|path| path.is_file()).count() <= 5);
    assert_eq!(layers.len(), sources.len());
    for path in &sources {
        let rank = layers.iter().position(|layer| layer == stem(path)).unwrap_or_else(|| panic!("{path:?} has no row"));
        // The front ends may use all that the library exports.
        if !["main", "cli", "python", "lib"].contains(&stem(path)) {
            for import in imports(path) {
                assert!(layers[rank..].contains(&import), "{path:?} imports {import:?}");
            }
        }
    }
}
