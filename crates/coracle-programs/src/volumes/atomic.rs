//! Replacing all of a volume's files in one step, in the layout that a kubelet uses and file watchers expect.
//!
//! The files are in a hidden folder, to which the link `..data` leads. Each visible name is a link through `..data`.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use coracle_kubelet::Files;
use coracle_object::time::Timestamp;

const DATA: &str = "..data";
const NEXT_DATA: &str = "..data_tmp";

fn visible_names(files: &Files) -> BTreeSet<&str> {
    files.keys().filter_map(|path| path.split('/').find(|name| !matches!(*name, "" | "."))).collect()
}

pub fn write(volume: &Path, files: &Files, old: Option<&Files>, now: Timestamp) -> io::Result<()> {
    let stamp = now.strftime("..%Y_%m_%d_%H_%M_%S").to_string();
    let mut names = (now.subsec_nanosecond()..).map(|number| format!("{stamp}.{number}"));
    let name = names.find(|name| !volume.join(name).exists()).unwrap_or(stamp.clone());
    fs::create_dir(volume.join(&name))?;
    for (path, file) in files {
        let path = volume.join(&name).join(path);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&path, &file.content)?;
        // The program runs as the files' owner, whatever user and group the mode was meant for.
        fs::set_permissions(&path, Permissions::from_mode(file.mode | 0o400))?;
    }
    let previous = fs::read_link(volume.join(DATA));
    symlink(&name, volume.join(NEXT_DATA))?;
    fs::rename(volume.join(NEXT_DATA), volume.join(DATA))?;

    let (visible, were_visible) = (visible_names(files), old.map(visible_names).unwrap_or_default());
    for added in visible.iter().filter(|name| volume.join(name).symlink_metadata().is_err()) {
        symlink(Path::new(DATA).join(added), volume.join(added))?;
    }
    for removed in were_visible.difference(&visible) {
        _ = fs::remove_file(volume.join(removed));
    }
    if let Ok(previous) = previous {
        _ = fs::remove_dir_all(volume.join(previous));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use coracle_kubelet::File;

    use super::*;

    #[test]
    fn an_update_at_the_same_instant_swaps_one_link_and_leaves_nothing_of_the_old_files() {
        let volume = tempfile::tempdir().unwrap();
        let file = |(path, text): (&str, &str)| (path.to_owned(), File { content: text.into(), mode: 0o440 });
        let (old, new) = (Files::from([("a", "1"), ("b/c", "2")].map(file)), Files::from([("a", "3")].map(file)));
        write(volume.path(), &old, None, Timestamp::UNIX_EPOCH).unwrap();
        assert_eq!(fs::read_to_string(volume.path().join("b/c")).unwrap(), "2");

        write(volume.path(), &new, Some(&old), Timestamp::UNIX_EPOCH).unwrap();
        let names: BTreeSet<_> = fs::read_dir(&volume).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        assert_eq!(Vec::from_iter(names), ["..1970_01_01_00_00_00.1", "..data", "a"]);
        assert_eq!(fs::read_to_string(volume.path().join("a")).unwrap(), "3");
        assert_eq!(volume.path().join("a").metadata().unwrap().permissions().mode() & 0o777, 0o440);
    }
}
