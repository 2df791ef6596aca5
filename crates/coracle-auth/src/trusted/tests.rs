use std::time::Duration;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CustomExtension, DnType, ExtendedKeyUsagePurpose,
    GeneralSubtree, IsCa, KeyPair, KeyUsagePurpose, NameConstraints, date_time_ymd,
};

use super::*;

type Change = fn(&mut CertificateParams);

/// In 2030.
const NOW: UnixTime = UnixTime::since_unix_epoch(Duration::from_secs(1_900_000_000));
const AS_IT_IS: Change = |_| {};
const AUTHORITY: Change = |params| params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
const EXPIRED: Change = |params| params.not_after = date_time_ymd(2020, 1, 1);

fn issuer(change: Change) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "issuer");
    [AUTHORITY, change].iter().for_each(|change| change(&mut params));
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// Whether a leaf is accepted when its issuer is trusted, which must be the same for clients and servers.
fn is_accepted(of_issuer: Change, of_leaf: &[Change]) -> bool {
    let (issuer, mut params) = (issuer(of_issuer), CertificateParams::new(["a.example".to_owned()]).unwrap());
    of_leaf.iter().for_each(|change| change(&mut params));
    let leaf = params.signed_by(&KeyPair::generate().unwrap(), &issuer).unwrap();
    let trusted = Trusted::new(vec![issuer.der().clone()]).unwrap();
    let [client, server] =
        [Purpose::Client, Purpose::Server].map(|it| trusted.verify(leaf.der(), &[], it, NOW).is_ok());
    assert_eq!(client, server);
    client
}

#[test]
fn only_a_current_authority_that_may_sign_vouches_for_others() {
    let unfit: [Change; 5] = [
        EXPIRED,
        |params| params.is_ca = IsCa::ExplicitNoCa,
        |params| params.is_ca = IsCa::NoCa,
        |params| params.key_usages = vec![KeyUsagePurpose::DigitalSignature],
        |params| {
            let permitted_subtrees = vec![GeneralSubtree::DnsName("b.example".into())];
            params.name_constraints = Some(NameConstraints { permitted_subtrees, excluded_subtrees: Vec::new() });
        },
    ];
    for leaf in [AS_IT_IS, AUTHORITY] {
        assert!(is_accepted(AS_IT_IS, &[leaf]));
        assert_eq!(unfit.map(|issuer| is_accepted(issuer, &[leaf])), [false; 5]);
    }
}

#[test]
fn a_leaf_may_be_for_any_use_but_not_expired_for_another_use_or_beyond_understanding() {
    assert!(is_accepted(AS_IT_IS, &[|params| params.extended_key_usages = vec![ExtendedKeyUsagePurpose::Any]]));
    let unfit: [Change; 3] = [
        EXPIRED,
        |params| params.extended_key_usages = vec![ExtendedKeyUsagePurpose::EmailProtection],
        |params| {
            params.custom_extensions = vec![CustomExtension::from_oid_content(&[1, 2, 3, 4], vec![5, 0])];
            params.custom_extensions[0].set_criticality(true);
        },
    ];
    assert_eq!(unfit.map(|leaf| is_accepted(AS_IT_IS, &[AUTHORITY, leaf])), [false; 3]);
}

#[test]
fn a_certificate_that_may_not_sign_still_stands_for_itself() {
    let [own, stranger] = [(); 2].map(|()| issuer(|params| params.is_ca = IsCa::ExplicitNoCa));
    let trusted = Trusted::new(vec![own.der().clone()]).unwrap();
    assert_eq!(trusted.verify(own.der(), &[], Purpose::Client, NOW), Ok(()));
    assert_eq!(trusted.verify(stranger.der(), &[], Purpose::Client, NOW), Err(CertificateError::UnknownIssuer.into()));
}

#[test]
fn only_the_authority_that_signed_a_version_1_certificate_vouches_for_it() {
    // A user's, its authority's, and that of another authority of the same name.
    let all = crate::own_certificate::chain(include_str!("test_version_one.pem")).unwrap();
    let start = *lifetime(&parse_x509_certificate(&all[0]).unwrap().1).start();
    let now = UnixTime::since_unix_epoch(Duration::from_secs(start.cast_unsigned()));
    let verify = |from: usize| Trusted::new(all[from..].to_vec()).unwrap().verify(&all[0], &[], Purpose::Client, now);
    assert!(verify(1).is_ok() && verify(2).is_err());
}
