//! What clients may do with a connection, where hyper's defaults differ from Go's.

use std::io::Read as _;

use super::*;

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RESET: u8 = 3;
const SETTINGS: u8 = 4;
const GO_AWAY: u8 = 7;
const WHOLE_REQUEST: u8 = 5;

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

/// `GET https://api/livez`.
fn get(stream: u32) -> Vec<u8> {
    frame(HEADERS, WHOLE_REQUEST, stream, b"\x82\x87\x01\x03api\x04\x06/livez")
}

/// The payload of the next frame of this kind and stream.
fn next_frame(connection: &mut Connection, kind: u8, stream: u32) -> Vec<u8> {
    loop {
        let mut head = [0; 9];
        connection.read_exact(&mut head).unwrap();
        let mut payload = vec![0; u32::from_be_bytes([0, head[0], head[1], head[2]]) as usize];
        connection.read_exact(&mut payload).unwrap();
        if head[3] == kind && head[5..] == stream.to_be_bytes() {
            return payload;
        }
        assert_ne!(head[3], GO_AWAY, "{}", String::from_utf8_lossy(&payload));
    }
}

fn bare_lab() -> Lab {
    Lab::of(Cluster::builder().nodes(0).controllers("none"))
}

fn over_http2(lab: &Lab) -> Connection {
    let mut connection = lab.connect("h2");
    connection.write_all(&[b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", &frame(SETTINGS, 0, 0, &[])[..]].concat()).unwrap();
    connection
}

#[test]
fn a_client_that_cancels_many_requests_at_once_keeps_its_connection() {
    let lab = bare_lab();
    let mut connection = over_http2(&lab);
    let streams = (1..200).step_by(2);
    let canceled = streams.clone().map(get).chain(streams.map(|stream| frame(RESET, 0, stream, &[0, 0, 0, 8])));
    connection.write_all(&canceled.chain([get(201)]).collect::<Vec<_>>().concat()).unwrap();
    assert_eq!(next_frame(&mut connection, DATA, 201), b"ok");
}

#[test]
fn one_body_cannot_fill_the_window_of_its_whole_connection() {
    let lab = bare_lab();
    let settings = next_frame(&mut over_http2(&lab), SETTINGS, 0);
    let window = settings.chunks(6).find_map(|setting| setting.strip_prefix(&[0, 4])).unwrap();
    assert!(u32::from_be_bytes(window.try_into().unwrap()) < 1 << 20);
}

#[test]
fn a_user_with_hundreds_of_groups_can_be_impersonated_over_http_1() {
    let groups: String = (0..500).map(|number| format!("Impersonate-Group: team-{number}\r\n")).collect();
    let (head, _) = bare_lab().open("/api", &format!("Impersonate-User: ann\r\n{groups}"));
    assert!(head.starts_with("http/1.1 200"), "{head}");
}

#[test]
fn a_refusal_that_needs_no_body_keeps_the_connection_or_says_that_it_will_not() {
    let (lab, refused) = (bare_lab(), "POST /api/v1/nothing HTTP/1.1\r\nHost: api\r\n");
    let mut connection = BufReader::new(lab.connect("http/1.1"));
    write!(connection.get_mut(), "{refused}Content-Length: 2\r\n\r\n").unwrap();
    // Time for the server to see the head alone.
    lab.open("/livez", "");
    write!(connection.get_mut(), "{{}}{refused}Content-Length: 2\r\nExpect: 100-continue\r\n\r\n").unwrap();
    let [first, second] = [(); 2].map(|()| read_head(&mut connection).to_lowercase());
    assert!(first.starts_with("http/1.1 404") && !first.contains("connection: close"), "{first}");
    assert!(second.contains("http/1.1 404") && second.contains("connection: close"), "{second}");
}

#[test]
fn a_cluster_that_stops_says_so_and_answers_the_write_that_is_under_way() {
    let (lab, body) = (bare_lab(), r#"{"metadata":{"name":"last"}}"#);
    let (_, _watch) = lab.open(&format!("{PODS}?watch=1"), "");
    let (mut idle, mut writer) = (over_http2(&lab), lab.connect("http/1.1"));
    next_frame(&mut idle, SETTINGS, 0);
    let headers = format!("Host: api\r\nExpect: 100-continue\r\nContent-Length: {}", body.len());
    write!(writer, "POST /api/v1/namespaces HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
    assert!(read_head(&mut BufReader::with_capacity(1, &mut writer)).starts_with("HTTP/1.1 100"));

    let stopping = lab.runtime.spawn(lab.cluster.stop());
    next_frame(&mut idle, GO_AWAY, 0);
    writer.write_all(body.as_bytes()).unwrap();
    assert!(read_head(&mut BufReader::new(writer)).starts_with("HTTP/1.1 201"));
    lab.runtime.block_on(stopping).unwrap();
}
