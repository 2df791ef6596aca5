//! SPDY's header blocks. All of one direction share a zlib stream, and the client's starts from a fixed dictionary.

use std::io::{self, Write as _};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use flate2::{Decompress, FlushDecompress};

/// The dictionary of SPDY/3 is these words, each after its length, and then `REST`.
const WORDS: &str = "options,head,post,put,delete,trace,accept,accept-charset,accept-encoding,accept-language,accept-ranges,age,a\
    llow,authorization,cache-control,connection,content-base,content-encoding,content-language,content-length,co\
    ntent-location,content-md5,content-range,content-type,date,etag,expect,expires,from,host,if-match,if-modifie\
    d-since,if-none-match,if-range,if-unmodified-since,last-modified,location,max-forwards,pragma,proxy-authenti\
    cate,proxy-authorization,range,referer,retry-after,server,te,trailer,transfer-encoding,upgrade,user-agent,va\
    ry,via,warning,www-authenticate,method,get,status,200 OK,version,HTTP/1.1,url,public,set-cookie,keep-alive,o\
    rigin";
const REST: &str = "100101201202205206300302303304305306307402405406407408409410411412413414415416417502504505203 Non-Authoritat\
    ive Information204 No Content301 Moved Permanently400 Bad Request401 Unauthorized403 Forbidden404 Not Found5\
    00 Internal Server Error501 Not Implemented503 Service UnavailableJan Feb Mar Apr May Jun Jul Aug Sept Oct N\
    ov Dec 00:00:00 Mon, Tue, Wed, Thu, Fri, Sat, Sun, GMTchunked,text/html,image/png,image/jpg,image/gif,applic\
    ation/xml,application/xhtml+xml,text/plain,text/javascript,publicprivatemax-age=gzip,deflate,sdchcharset=utf\
    -8charset=iso-8859-1,utf-,*,enq=0.";
/// In a zlib header's second byte.
const HAS_DICTIONARY: u8 = 0x20;
/// Kubernetes sends three short headers at most.
const LARGEST_BLOCK: usize = 16 << 10;

fn dictionary() -> Vec<u8> {
    let words = WORDS.split(',').flat_map(|word| (word.len() as u32).to_be_bytes().into_iter().chain(word.bytes()));
    words.chain(REST.bytes()).collect()
}

pub struct Reader {
    inflater: Decompress,
    has_begun: bool,
}

impl Reader {
    pub fn new() -> Reader {
        Reader { inflater: Decompress::new(false), has_begun: false }
    }

    /// Each name and its value.
    pub fn read(&mut self, mut block: &[u8]) -> Option<Vec<(String, String)>> {
        if !std::mem::replace(&mut self.has_begun, true) {
            block = block.get(if block.get(1)? & HAS_DICTIONARY == 0 { 2 } else { 6 }..)?;
            // flate2's own backend takes no dictionary. Inflating it as a stored block has the same effect.
            let dictionary = dictionary();
            let length = dictionary.len() as u16;
            self.inflate(&[&[0][..], &length.to_le_bytes(), &(!length).to_le_bytes(), &dictionary].concat())?;
        }
        let plain = self.inflate(block)?;
        let (mut rest, mut texts) = (plain.get(4..)?, Vec::new());
        while let Some((length, after)) = rest.split_first_chunk() {
            let (text, after) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
            texts.push(String::from_utf8_lossy(text).into_owned());
            rest = after;
        }
        Some(texts.chunks_exact(2).map(|pair| (pair[0].to_ascii_lowercase(), pair[1].clone())).collect())
    }

    fn inflate(&mut self, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut plain = Vec::with_capacity(LARGEST_BLOCK);
        self.inflater.decompress_vec(bytes, &mut plain, FlushDecompress::Sync).ok()?;
        Some(plain).filter(|plain| plain.len() < LARGEST_BLOCK)
    }
}

/// Writes blocks without headers.
pub struct Writer(ZlibEncoder<Vec<u8>>);

impl Writer {
    pub fn new() -> Writer {
        Writer(ZlibEncoder::new(Vec::new(), Compression::none()))
    }

    pub fn empty_block(&mut self) -> io::Result<Vec<u8>> {
        self.0.write_all(&0_u32.to_be_bytes())?;
        self.0.flush()?;
        Ok(std::mem::take(self.0.get_mut()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_that_refer_to_the_dictionary_and_to_each_other_are_read() {
        assert_eq!(dictionary().len(), 1423);
        // From zlib at level 9, with the dictionary and a flush after each.
        let blocks: [&[u8]; 2] = [
            b"\x78\xf9\xe3\xc6\xa7\xc2\x02\xe5\x0e\x70\x3a\x2b\x29\x4a\x4d\xcc\x85\x16\x25\xac\xa9\xa0\x80\x86\x14\
              \xcb\x45\xe0\x1c\x60\x61\x60\x61\x00\x00\x00\x00\xff\xff",
            b"\xc2\xaa\x14\x54\xea\x24\xa2\xab\x04\x00\x00\x00\xff\xff",
        ];
        let mut reader = Reader::new();
        for (block, kind) in blocks.into_iter().zip(["error", "data"]) {
            let expected = [("streamtype", kind), ("port", "8080")].map(|(name, text)| (name.into(), text.into()));
            assert_eq!(reader.read(block).unwrap(), expected);
        }
        assert_eq!(Reader::new().read(b"\x78\x20\0\0\0\0\xff\xff"), None);
    }
}
