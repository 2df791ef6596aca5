//! Where each key stands in a text, which the sorted tree forgets.

use std::collections::HashMap;

/// For each path such as `spec.ports[0].name`, the offset of its last mention in well-formed JSON.
pub fn key_places(text: &[u8]) -> HashMap<String, usize> {
    /// Longer paths are left out, so that a long key above many short ones costs no more than its bytes.
    const LONGEST_PATH: usize = 512;
    let (mut places, mut path) = (HashMap::new(), String::new());
    // For each open collection: the length of its own path, and the index that it has reached if it is a list.
    let mut open: Vec<(usize, Option<usize>)> = Vec::new();
    let (mut bytes, mut last_string) = (text.iter().enumerate(), 0..0);
    while let Some((offset, byte)) = bytes.next() {
        match (byte, open.last_mut()) {
            (b'"', _) => {
                let mut escaped = false;
                let end = bytes.find(|(_, byte)| {
                    let closes = **byte == b'"' && !escaped;
                    escaped = **byte == b'\\' && !escaped;
                    closes
                });
                last_string = offset + 1..end.map_or(text.len(), |(end, _)| end);
            }
            (b':', Some((start, _))) => {
                path.truncate(*start);
                path.push_str(if *start == 0 { "" } else { "." });
                path.push_str(&String::from_utf8_lossy(&text[last_string.clone()]));
                if path.len() <= LONGEST_PATH {
                    places.insert(path.clone(), offset);
                }
            }
            (b',', Some((start, Some(index)))) => {
                *index += 1;
                path.truncate(*start);
                path.push_str(&format!("[{index}]"));
            }
            (b'{', _) => open.push((path.len(), None)),
            (b'[', _) => {
                open.push((path.len(), Some(0)));
                path.push_str("[0]");
            }
            (b'}' | b']', _) => drop(open.pop()),
            _ => {}
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_sort_as_they_were_written() {
        let mut places: Vec<_> = key_places(br#"{"z":[{"b":"\":"},{"a":1}],"y":{"x":[]}}"#).into_iter().collect();
        places.sort_by_key(|(_, offset)| *offset);
        assert_eq!(places.iter().map(|(path, _)| path).collect::<Vec<_>>(), ["z", "z[0].b", "z[1].a", "y", "y.x"]);
    }
}
