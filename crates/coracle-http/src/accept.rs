//! The Accept header: which format, and which view of the object.

use http::HeaderMap;
use http::header::ACCEPT;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Json,
    Yaml,
    Protobuf,
}

impl Format {
    pub fn named(media_type: &str) -> Option<Format> {
        [Format::Json, Format::Yaml, Format::Protobuf]
            .into_iter()
            .find(|format| format.media_type().eq_ignore_ascii_case(media_type))
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Format::Json => "application/json",
            Format::Yaml => "application/yaml",
            Format::Protobuf => "application/vnd.kubernetes.protobuf",
        }
    }
}

/// What `as=` asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum View {
    Whole,
    Table,
    Metadata,
    MetadataList,
    AggregatedDiscovery,
}

/// A representation that the client takes and that we know.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Offer {
    pub format: Format,
    pub view: View,
    /// The apiVersion of the view.
    pub view_version: &'static str,
    pub pretty: bool,
}

impl Offer {
    pub const JSON: Offer = Offer { format: Format::Json, view: View::Whole, view_version: "", pretty: false };

    /// The client's offers, best first.
    pub fn all(headers: &HeaderMap) -> Vec<Offer> {
        let text = headers.get(ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if text.is_empty() || text == "application/json" {
            return vec![Offer::JSON];
        }
        let mut ranked: Vec<_> = text.split(',').filter_map(Offer::parse).collect();
        ranked.sort_by(|(a, _), (b, _)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        ranked.into_iter().map(|(_, offer)| offer).collect()
    }

    pub fn for_refusal(headers: &HeaderMap) -> Offer {
        Offer::all(headers).into_iter().find(|offer| offer.view == View::Whole).unwrap_or(Offer::JSON)
    }

    /// One clause, with its quality and whether it is a wildcard.
    fn parse(clause: &str) -> Option<((f32, bool), Offer)> {
        let mut parts = clause.split(';').map(str::trim);
        let media_type = parts.next()?;
        let is_wildcard = matches!(media_type, "*" | "*/*" | "application/*");
        let format = if is_wildcard { Format::Json } else { Format::named(media_type)? };
        let mut parameters = [None; 5];
        for (key, value) in parts.filter_map(|part| part.split_once('=')) {
            if let Some(place) = ["as", "g", "v", "q", "pretty"].iter().position(|name| *name == key) {
                parameters[place].get_or_insert(value);
            }
        }
        let [kind, group, version, quality, pretty] = parameters.map(Option::unwrap_or_default);
        let view_version = match (group, version) {
            ("meta.k8s.io", "v1") => "meta.k8s.io/v1",
            ("meta.k8s.io", "v1beta1") => "meta.k8s.io/v1beta1",
            ("apidiscovery.k8s.io", "v2") => "apidiscovery.k8s.io/v2",
            ("", "") => "",
            _ => return None,
        };
        let view = match (kind, group) {
            ("", "") => View::Whole,
            ("Table", "meta.k8s.io") if format != Format::Protobuf => View::Table,
            ("PartialObjectMetadata", "meta.k8s.io") => View::Metadata,
            ("PartialObjectMetadataList", "meta.k8s.io") => View::MetadataList,
            ("APIGroupDiscoveryList", "apidiscovery.k8s.io") => View::AggregatedDiscovery,
            _ => return None,
        };
        let offer = Offer { format, view, view_version, pretty: pretty == "1" };
        Some(((quality.parse().unwrap_or(1.0), is_wildcard), offer))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offers_rank_by_quality_and_then_by_being_specific() {
        let accept = "*/*, text/csv, application/yaml;q=0.5, application/json;as=Table;v=v1;g=meta.k8s.io, application/json;as=Nope";
        let offers = Offer::all(&HeaderMap::from_iter([(ACCEPT, accept.parse().unwrap())]));
        let ranked: Vec<_> = offers.iter().map(|offer| (offer.format, offer.view)).collect();
        assert_eq!(ranked, [(Format::Json, View::Table), (Format::Json, View::Whole), (Format::Yaml, View::Whole)]);
    }
}
