package rows

import (
	"bytes"
	"fmt"
)

const saveAsText = "save it as JSONL or CSV in UTF-8, or as Parquet"

// binaryFormats lists files that are given by mistake. Each has its magic bytes at an offset, and may have to hold a further mark.
var binaryFormats = []struct {
	offset            int
	magic, mark, what string
}{
	{0, "PK\x03\x04", "xl/", `an Excel workbook; save the sheet as "CSV UTF-8"`},
	{0, "PK\x03\x04", "opendocument.spreadsheet", "a spreadsheet; save the sheet as CSV in UTF-8"},
	{0, "PK\x03\x04", "", "a zip archive; unpack it with unzip, and give the file or folder inside"},
	{0, "\xd0\xcf\x11\xe0", "", `an Excel workbook or another Office file; save the sheet as "CSV UTF-8"`},
	{257, "ustar", "\x00", "a tar archive; unpack it with tar -xf, and give the file or folder inside"},
	{0, "7z\xbc\xaf\x27\x1c", "", "a 7z archive; unpack it with 7z x, and give the file or folder inside"},
	{0, "Rar!\x1a\x07", "", "a RAR archive; unpack it with unrar x, and give the file or folder inside"},
	{0, "\xfd7zXZ", "", "compressed with xz; unpack it with xz -d, or use gzip or zstd"},
	{0, "BZh", "1AY&SY", "compressed with bzip2; unpack it with bzip2 -d, or use gzip or zstd"},
	{0, "\x04\x22\x4d\x18", "", "compressed with LZ4; unpack it with lz4 -d, or use gzip or zstd"},
	{0, gzipMagic, "", "compressed twice; unpack it once"},
	{0, zstdMagic, "", "compressed twice; unpack it once"},
	{0, "PARE", "\x00", "encrypted Parquet; save it without encryption"},
	{0, "ARROW1\x00", "", "in Arrow's format (Feather); save it as Parquet or JSONL"},
	{0, "\xff\xff\xff\xff", "", "an Arrow stream, it seems; save it as Parquet or JSONL"},
	{0, "Obj\x01", "", "in Avro's format; save it as Parquet or JSONL"},
	{0, "SQLite format 3\x00", "", "an SQLite database; export the table as CSV or JSONL"},
	{0, "\xff\xfe\x00\x00", "", "UTF-32; " + saveAsText},
	{0, "\x00\x00\xfe\xff", "", "UTF-32; " + saveAsText},
}

// refuseBinary says how to save a file that starts with head, if it is of a kind that is known but not read.
func refuseBinary(head []byte) error {
	for _, f := range binaryFormats {
		if bytes.HasPrefix(head[min(f.offset, len(head)):], []byte(f.magic)) && bytes.Contains(head, []byte(f.mark)) {
			return fmt.Errorf("the file is %s", f.what)
		}
	}
	return nil
}
