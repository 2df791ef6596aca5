//! The parts of etcd's v3 messages that are used. A `oneof` is written as optional fields, and an `int64` that is
//! never negative as a `uint64`: both are the same on the wire.

use bytes::Bytes;

macro_rules! messages {
    ($($name:ident { $($tag:literal $field:ident: $type:ty = $($how:meta),+;)* })*) => {$(
        #[derive(Clone, prost::Message)]
        pub struct $name {$(
            #[prost($($how),+, tag = $tag)]
            pub $field: $type,
        )*}
    )*};
}

messages! {
    Empty {}
    Header {
        1 cluster_id: u64 = uint64;
        3 revision: u64 = uint64;
    }
    KeyValue {
        1 key: Bytes = bytes = "bytes";
        3 mod_revision: u64 = uint64;
        5 value: Bytes = bytes = "bytes";
    }
    Range {
        1 key: Bytes = bytes = "bytes";
        2 range_end: Bytes = bytes = "bytes";
        3 limit: u64 = uint64;
        4 revision: u64 = uint64;
    }
    RangeReply {
        1 header: Header = message, required;
        2 kvs: Vec<KeyValue> = message, repeated;
        3 more: bool = bool;
    }
    Put {
        1 key: Bytes = bytes = "bytes";
        2 value: Bytes = bytes = "bytes";
    }
    Delete {
        1 key: Bytes = bytes = "bytes";
        2 range_end: Bytes = bytes = "bytes";
    }
    Operation {
        2 put: Option<Put> = message, optional;
        3 delete: Option<Delete> = message, optional;
    }
    Compare {
        1 result: i32 = int32;
        2 target: i32 = int32;
        3 key: Bytes = bytes = "bytes";
        6 mod_revision: u64 = uint64, required;
        64 range_end: Bytes = bytes = "bytes";
    }
    Txn {
        1 compare: Vec<Compare> = message, repeated;
        2 success: Vec<Operation> = message, repeated;
    }
    TxnReply {
        1 header: Header = message, required;
        2 succeeded: bool = bool;
    }
    Compaction {
        1 revision: u64 = uint64;
    }
    WatchStart {
        1 key: Bytes = bytes = "bytes";
        2 range_end: Bytes = bytes = "bytes";
        3 start_revision: u64 = uint64;
    }
    WatchRequest {
        1 create: Option<WatchStart> = message, optional;
        3 progress: Option<Empty> = message, optional;
    }
    Event {
        1 is_delete: bool = bool;
        2 kv: KeyValue = message, required;
    }
    WatchReply {
        1 header: Header = message, required;
        3 created: bool = bool;
        4 canceled: bool = bool;
        5 compact_revision: u64 = uint64;
        6 cancel_reason: String = string;
        11 events: Vec<Event> = message, repeated;
    }
    StatusReply {
        2 version: String = string;
    }
}

const EQUAL: i32 = 0;
const LESS: i32 = 2;
const MOD_REVISION: i32 = 2;

impl Compare {
    /// An absent key is at revision 0.
    pub fn is_at(key: Bytes, mod_revision: u64) -> Compare {
        Compare { result: EQUAL, target: MOD_REVISION, key, mod_revision, range_end: Bytes::new() }
    }

    pub fn is_unchanged_since(key: Bytes, revision: u64) -> Compare {
        Compare { result: LESS, ..Compare::is_at(key, revision + 1) }
    }

    pub fn is_empty((key, range_end): (Bytes, Bytes)) -> Compare {
        Compare { range_end, ..Compare::is_at(key, 0) }
    }
}

impl Operation {
    pub fn put(key: Bytes, value: Bytes) -> Operation {
        Operation { put: Some(Put { key, value }), delete: None }
    }

    pub fn delete(key: Bytes) -> Operation {
        Operation::delete_all((key, Bytes::new()))
    }

    pub fn delete_all((key, range_end): (Bytes, Bytes)) -> Operation {
        Operation { put: None, delete: Some(Delete { key, range_end }) }
    }
}
