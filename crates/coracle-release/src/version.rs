//! The minor versions of Kubernetes that Coracle has.

use std::fmt;
use std::str::FromStr;

/// What a release's answers have been compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    RealServer,
    /// Its API modules, OpenAPI, list of gates and release notes.
    PublishedData,
}

/// Each minor version, with the patch version that it reports. They follow one another without a gap.
const VERSIONS: [(u8, u8, Evidence); 7] = [
    (32, 3, Evidence::RealServer),
    (33, 4, Evidence::RealServer),
    (34, 3, Evidence::RealServer),
    (35, 0, Evidence::PublishedData),
    (36, 0, Evidence::PublishedData),
    (37, 0, Evidence::PublishedData),
    (38, 0, Evidence::PublishedData),
];

/// A minor version, which prints as `1.34`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(u8);

impl Version {
    /// The newest that is checked against a real server.
    pub const DEFAULT: Version = Version(34);
    pub const COUNT: usize = VERSIONS.len();
    pub const OLDEST: Version = Version(VERSIONS[0].0);
    pub const NEWEST: Version = Version(VERSIONS[Version::COUNT - 1].0);

    /// The oldest first.
    pub fn all() -> impl DoubleEndedIterator<Item = Version> + Clone {
        VERSIONS.iter().map(|(minor, ..)| Version(*minor))
    }

    /// Its place in [`Version::all`].
    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0 - Version::OLDEST.0)
    }

    pub fn minor(self) -> u8 {
        self.0
    }

    pub fn evidence(self) -> Evidence {
        VERSIONS[self.index()].2
    }

    /// Such as `v1.34.3+coracle`.
    pub fn git_version(self) -> String {
        format!("v{self}.{}+coracle", VERSIONS[self.index()].1)
    }

    /// For a row of a table: `since` is the first release that has it, such as `1.35`, and `until` the first that does not.
    pub fn is_within(self, since: Option<&str>, until: Option<&str>) -> bool {
        let has_come = |release: &str| minor_of(release).is_some_and(|minor| minor <= self.0);
        since.is_none_or(has_come) && !until.is_some_and(has_come)
    }
}

/// Of `1.36`, `v1.36.2`, `1.36.x` or `v1.36.2-eks-1`.
fn minor_of(text: &str) -> Option<u8> {
    let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.")?;
    let (minor, patch) = rest.split_once('.').unwrap_or((rest, "0"));
    let patch = patch.split(['-', '+']).next()?;
    (matches!(patch, "x" | "X" | "*") || patch.parse::<u32>().is_ok()).then(|| minor.parse().ok())?
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Version, String> {
        let (oldest, newest) = (Version::OLDEST, Version::NEWEST);
        match minor_of(text.trim()).map(Version) {
            Some(version) if (oldest..=newest).contains(&version) => Ok(version),
            Some(version) => Err(format!("Coracle has Kubernetes {oldest} to {newest}, and not {version}")),
            None => {
                Err(format!("{text:?} is no Kubernetes version; give one from {oldest} to {newest}, as in {newest}"))
            }
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "1.{}", self.0)
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Evidence::RealServer => "checked against a real server",
            Evidence::PublishedData => "checked against published data only",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_read_as_people_write_it() {
        for text in ["1.36", "v1.36", "v1.36.2", "1.36.x", " 1.36.2 ", "v1.36.2-eks-113cf36", "v1.36.0+k3s1"] {
            assert_eq!(text.parse(), Ok(Version(36)), "{text}");
        }
        assert!("1.31".parse::<Version>().unwrap_err().contains("and not 1.31"));
        for text in ["", "36", "latest", "1.36.", "1.36.2.1", "2.36", "1.36,1.37", "1.300"] {
            assert!(text.parse::<Version>().unwrap_err().contains("no Kubernetes version"), "{text}");
        }
    }

    #[test]
    fn the_versions_have_no_gap() {
        assert!(Version::all().map(Version::index).eq(0..Version::COUNT));
    }
}
