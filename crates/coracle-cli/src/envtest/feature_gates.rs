//! Coracle behaves as Kubernetes does with its default gates, so a gate is honoured when it is set to its default.

use coracle_object::text::parse_bool;

/// `NAME=DEFAULT` for each of 1.34's alpha and beta gates, as `kube-apiserver --help` lists them.
const DEFAULTS: &str = include_str!("feature_gates.txt");

/// Why an entry of `--feature-gates` is ignored, if it is.
pub fn warning(entry: &str) -> Result<Option<String>, String> {
    let parsed = entry.split_once('=').and_then(|(name, value)| Some((name.trim(), parse_bool(value.trim())?)));
    let (name, wanted) =
        parsed.ok_or_else(|| format!("invalid --feature-gates: {entry:?} is not NAME=true or NAME=false"))?;
    let name = name.strip_prefix("kube:").unwrap_or(name);
    let usual = DEFAULTS.lines().find_map(|line| parse_bool(line.strip_prefix(name)?.strip_prefix('=')?));
    Ok(match usual {
        Some(usual) if usual == wanted => None,
        Some(usual) => Some(format!("the feature gate {name} stays {usual}: Coracle has only the default gates")),
        None => Some(format!("{name:?} is no alpha or beta feature gate of 1.34; a stable feature is always on")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_gate_at_its_default_passes_in_silence() {
        assert_eq!((warning("WatchList=true"), warning("kube:ImageVolume=false")), (Ok(None), Ok(None)));
        assert!(warning("WatchList=false").unwrap().unwrap().contains("stays true"));
        assert!(warning("Watch=true").unwrap().unwrap().contains("no alpha or beta"));
        assert!(warning("WatchList").is_err());
    }
}
