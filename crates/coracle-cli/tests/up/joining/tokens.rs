//! `coracle token`.

use super::*;

#[test]
fn a_token_only_asks_for_certificates_and_ends_with_its_time_or_its_deletion() {
    let site = Site::start(&[]);
    let configs = [&["--ttl=1h", "--description=rack\u{1b}[2J"][..], &["--ttl=0"]]
        .map(|flags| site.run(&[&["token", "create"], flags].concat()));
    let [_, lasting] =
        configs.each_ref().map(|config| yaml::parse(config).unwrap()["users"][0]["user"]["token"].to_str());
    let codes =
        |path| configs.each_ref().map(|config| Client::from_kubeconfig(config).unwrap().get(path).unwrap().code);
    assert_eq!([REQUESTS, "/api/v1/nodes", "/api/v1/secrets"].map(codes), [[200; 2], [403; 2], [403; 2]]);
    let listed = site.run(&["token", "list"]);
    assert!(listed.contains(&format!("{}   never", &lasting[..6])) && listed.contains("rack"), "{listed}");
    assert!(!listed.contains(&lasting[7..]) && !listed.contains('\u{1b}'), "{listed}");

    site.run(&["clock", "advance", "61m"]);
    assert_eq!((codes(REQUESTS), site.run(&["token", "list"]).lines().count()), ([401, 200], 2));
    site.run(&["token", "delete", &lasting]);
    assert_eq!(codes(REQUESTS), [401, 401]);
    let again = site.attempt(&["token", "delete", &lasting]);
    assert!(String::from_utf8_lossy(&again.stderr).starts_with("error: there is no token"));
}

#[test]
fn a_node_is_sent_to_the_advertised_address_as_pods_are() {
    let site = Site::start(&["--advertise-address=192.0.2.7"]);
    let server = |flags: &[&str]| {
        yaml::parse(&site.run(&[&["token", "create"], flags].concat())).unwrap()["clusters"][0]["cluster"]["server"]
            .to_str()
    };
    let path = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes";
    site.up.client.expect(&Request::new("DELETE", path)).unwrap();
    let slice = wait_for(&site.up.client, path, |slice| slice["endpoints"][0]["addresses"][0] == "192.0.2.7");
    assert_eq!(server(&[]), format!("https://192.0.2.7:{}", slice["ports"][0]["port"].int()));
    assert_eq!(server(&["--server=https://api.example.com/"]), "https://api.example.com");
    for bad in ["--server=api.example.com", "--ttl=-1h", "--ttl=soon"] {
        assert_eq!(site.attempt(&["token", "create", bad]).status.code(), Some(2));
    }
}
