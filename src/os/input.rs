//! Reading what comes from outside, up to a limit. `docs/limits.md` states each one.
//!
//! An error reads on from the name of what was read: `Cannot read x: it is larger than 16 MiB`.

use std::fs::{self, File};
use std::io::{self, BufRead, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// Of a text file that pim itself reads, such as its configuration.
pub const MOST_TEXT_BYTES: usize = 16 << 20;
/// Of what is piped in, attached or pasted. It is several times what the largest context window holds.
pub const MOST_PROMPT_BYTES: usize = 32 << 20;
/// Of a record or a cache that pim has written for itself.
pub const MOST_STATE_BYTES: usize = 256 << 20;
/// Of an answer to a question on the command line.
const MOST_ANSWER_BYTES: usize = 1 << 20;

/// `most` is a whole number of MiB.
pub fn too_large(most: usize) -> io::Error {
    io::Error::new(ErrorKind::FileTooLarge, format!("it is larger than {} MiB", most >> 20))
}

/// All of `source`, which need not have an end.
pub fn read(source: impl Read, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(most as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > most { Err(too_large(most)) } else { Ok(bytes) }
}

/// Opens a regular file. Anything else could block for ever, or never end.
pub fn open(path: &Path) -> io::Result<File> {
    open_sized(path).map(|(file, _)| file)
}

fn open_sized(path: &Path) -> io::Result<(File, u64)> {
    let found = fs::metadata(path)?;
    if !found.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    // Some of the kernel's files look regular and still block.
    Ok((File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path)?, found.len()))
}

/// All of a regular file.
pub fn read_file(path: &Path, most: usize) -> io::Result<Vec<u8>> {
    match open_sized(path)? {
        (_, size) if size > most as u64 => Err(too_large(most)),
        (file, _) => read(file, most),
    }
}

/// The start of a regular file.
pub fn read_start(path: &Path, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.take(most as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The end of a regular file.
pub fn read_end(path: &Path, most: usize) -> io::Result<Vec<u8>> {
    let ((mut file, size), mut bytes) = (open_sized(path)?, Vec::new());
    file.seek(SeekFrom::Start(size.saturating_sub(most as u64)))?;
    file.take(most as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The text of a regular file, with `\n` for line ends.
pub fn read_text(path: &Path) -> io::Result<String> {
    decode(&read_file(path, MOST_TEXT_BYTES)?).map(with_line_feeds)
}

/// `text` with `\n` for each CRLF or CR.
pub fn with_line_feeds(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

/// The next line of standard input, with its end. It is empty once there are no more.
pub fn read_answer() -> io::Result<String> {
    let mut line = Vec::new();
    io::stdin().lock().take(MOST_ANSWER_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
    if line.len() > MOST_ANSWER_BYTES { Err(too_large(MOST_ANSWER_BYTES)) } else { decode(&line) }
}

/// UTF-8, or UTF-16 with a byte order mark. Other bytes become U+FFFD.
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(io::Error::new(
            ErrorKind::InvalidData,
            "it is not UTF-8 text; unless it is binary, save it as UTF-8",
        ));
    }
    Ok(text.into_owned())
}

/// Whether [`decode`] loses characters of `bytes`.
pub fn is_lossy(bytes: &[u8]) -> bool {
    encoding_rs::UTF_8.decode(bytes).2
}

/// A source of any size that fails once one line of it is too long.
pub struct ShortLines<R> {
    source: R,
    most: usize,
    /// Of the line that is open.
    length: usize,
}

impl<R> ShortLines<R> {
    pub fn new(source: R, most: usize) -> Self {
        Self { source, most, length: 0 }
    }
}

impl<R: Read> Read for ShortLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.length > self.most {
            let cause = format!("one of its lines is longer than {} MiB", self.most >> 20);
            return Err(io::Error::new(ErrorKind::FileTooLarge, cause));
        }
        let count = self.source.read(buffer)?;
        self.length = memchr::memrchr(b'\n', &buffer[..count]).map_or(self.length + count, |end| count - end - 1);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    #[test]
    fn the_limit_itself_is_read_and_an_endless_source_is_refused() {
        assert_eq!(read(io::repeat(b'a').take(MIB as u64), MIB).unwrap().len(), MIB);
        assert_eq!(read(io::repeat(b'a'), MIB).unwrap_err().to_string(), "it is larger than 1 MiB");
    }

    #[test]
    fn many_lines_pass_and_an_endless_one_is_refused() {
        let lines = format!("{}\n", "a".repeat(MIB)).repeat(3);
        assert_eq!(io::copy(&mut ShortLines::new(lines.as_bytes(), MIB), &mut io::sink()).unwrap(), 3 * (1 << 20) + 3);
        let endless = io::copy(&mut ShortLines::new(b"a\n".chain(io::repeat(0)), MIB), &mut io::sink());
        assert_eq!(endless.unwrap_err().to_string(), "one of its lines is longer than 1 MiB");
    }
}
