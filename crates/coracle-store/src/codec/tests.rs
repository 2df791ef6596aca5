use coracle_object::text::to_base64;
use coracle_object::{GroupResource, Key, Value, value};

use super::Codec;

const SECRETS: GroupResource = GroupResource::of("", "secrets");

fn configured(entries: &str) -> Result<Codec, String> {
    let text = format!("apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources: [{entries}]");
    Codec::from_configuration(text.as_bytes())
}

fn provider(kind: &str, name: &str, secret: &[u8]) -> String {
    format!("{{{kind}: {{keys: [{{name: {name}, secret: '{}'}}]}}}}", to_base64(secret))
}

fn for_secrets(providers: &[&str]) -> Codec {
    configured(&format!("{{resources: [secrets], providers: [{}]}}", providers.join(","))).unwrap()
}

fn secret() -> Value {
    value!({ "metadata": { "name": "a" }, "data": "the password" })
}

fn encode(codec: &Codec) -> Vec<u8> {
    codec.encode(&SECRETS, &Key::parse("n/a"), &secret()).unwrap()
}

fn decode(codec: &Codec, bytes: &[u8]) -> Result<Value, String> {
    codec.decode(&SECRETS, &Key::parse("n/a"), bytes).map_err(|error| error.to_string())
}

#[test]
fn every_provider_hides_the_text_and_reads_it_back_only_whole_and_with_its_own_key() {
    let aes = ["aesgcm", "aescbc"].into_iter().flat_map(|kind| [16, 24, 32].map(|length| (kind, length)));
    for (kind, length) in aes.chain([("secretbox", 32)]) {
        let [codec, other] = [1, 2].map(|byte| for_secrets(&[&provider(kind, "one", &vec![byte; length])]));
        let bytes = encode(&codec);
        assert!(bytes.starts_with(format!("k8s:enc:{kind}:v1:one:").as_bytes()));
        assert!(!String::from_utf8_lossy(&bytes).contains("password"));
        assert_ne!(bytes, encode(&codec));
        assert_eq!(decode(&codec, &bytes), Ok(secret()));
        assert!(decode(&other, &bytes).unwrap_err().contains("another secret"));
        assert!((0..bytes.len()).all(|length| decode(&codec, &bytes[..length]).is_err()));
    }
}

#[test]
fn gcm_refuses_the_bytes_of_another_object() {
    let codec = for_secrets(&[&provider("aesgcm", "one", &[1; 32])]);
    assert!(codec.decode(&SECRETS, &Key::parse("n/b"), &encode(&codec)).is_err());
}

#[test]
fn the_first_key_writes_and_every_key_reads() {
    let (old, new) = (provider("aescbc", "old", &[1; 16]), provider("secretbox", "new", &[2; 32]));
    let (before, after) = (for_secrets(&[&old]), for_secrets(&[&new, &old, "{identity: {}}"]));
    for bytes in [encode(&before), encode(&Codec::default())] {
        assert_eq!(decode(&after, &bytes), Ok(secret()));
        assert!(after.is_outdated(&SECRETS, &bytes));
    }
    assert!(!after.is_outdated(&SECRETS, &encode(&after)));
    assert!(decode(&before, &encode(&after)).unwrap_err().contains("the secretbox key \"new\""));
    assert!(decode(&before, &encode(&Codec::default())).unwrap_err().contains("identity: {}"));
}

#[test]
fn wildcards_cover_what_no_earlier_entry_names() {
    let key = provider("aesgcm", "one", &[1; 32]);
    let plain = "{resources: [events, '*.apps'], providers: [{identity: {}}]}";
    let encrypted = |wildcard: &str| {
        let codec = configured(&format!("{plain}, {{resources: ['{wildcard}'], providers: [{key}]}}")).unwrap();
        ["events", "deployments.apps", "secrets", "things.example.com"]
            .map(|name| codec.encrypts(&GroupResource::parse(name)))
    };
    assert_eq!(encrypted("*.*"), [false, false, true, true]);
    assert_eq!(encrypted("*."), [false, false, true, false]);
    assert_eq!(encrypted("*.example.com"), [false, false, false, true]);
}

#[test]
fn a_bad_configuration_is_refused_with_its_place_and_without_its_keys() {
    let naming = |names: &str| format!("{{resources: [{names}], providers: [{{identity: {{}}}}]}}");
    let using = |provider: &str| format!("{{resources: [secrets], providers: [{provider}]}}");
    let cases = [
        (String::new(), "resources: Required value: at least one resources is required"),
        (naming(""), "at least one resources[0].resources is required"),
        (naming("Secrets"), "resources[0].resources[0]: Invalid value: \"Secrets\": resource name should not"),
        (naming("'*'"), "use '*.' to encrypt"),
        (naming("'secrets.*'"), "across groups is not supported"),
        (naming("events.events.k8s.io"), "Use 'events' instead"),
        (naming("pods, pods"), "multiple times"),
        (naming("deployments.apps, '*.apps'"), "using overlapping resources"),
        (naming("'*.'") + "," + &naming("secrets"), "resource \"secrets\" is masked by earlier rule \"*.\""),
        (using(""), "at least one resources[0].providers is required"),
        (using("{}"), "does not contain any of the expected providers"),
        (using("{identity: {}, aesgcm: {keys: [{name: a, secret: c2VjcmV0}]}}"), "more than one provider"),
        (using("{kms: {name: a}}"), "resources[0].providers[0].kms: KMS is not supported"),
        (using("{aesgcm: {keys: []}}"), "aesgcm.keys: Required value"),
        (using("{aesgcm: {key: []}}"), "unknown field \"resources[0].providers[0].aesgcm.key\""),
        (using("{aesgcm: {keys: [{secret: 'c2VjcmV0!'}]}}"), "secrets must be base64 encoded"),
        (using(&provider("secretbox", "a", b"secret")), "got 6, expected one of [32]"),
    ];
    for (entries, expected) in cases {
        let problem = configured(&entries).unwrap_err();
        assert!(problem.contains(expected) && !problem.contains("c2VjcmV0"), "{entries}: {problem}");
    }
}
