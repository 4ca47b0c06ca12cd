package rows

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const parquetMagic = "PAR1\x15"

func isParquet(head []byte) bool { return bytes.HasPrefix(head, []byte(parquetMagic)) }

// eachParquetRow calls use with each row of a Parquet file, as if it were a line of JSON.
// The file's bytes are those of unpacked, which reads from source.
func eachParquetRow(source, unpacked io.Reader, use func(Record) error) error {
	progress, counted := source.(*CountingReader)
	if counted {
		source = progress.Reader
	}
	file, ok := source.(*os.File)
	if !ok || !startsAsParquet(file) {
		// The index of a Parquet file is at its end, so a stream has to be stored first.
		var err error
		if file, err = os.CreateTemp("", "parley-*.parquet"); err != nil {
			return fmt.Errorf("no temporary copy of the Parquet data can be made (%s); set TMPDIR, or give an unpacked file", err.Error())
		}
		_ = os.Remove(file.Name()) // Where the system allows this, a killed process leaves no copy.
		defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
		if _, err := io.Copy(file, unpacked); err != nil {
			return fmt.Errorf("copying the Parquet data to a temporary file: %s", err.Error())
		}
		counted = false
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	p := parquetReader{size: info.Size()}
	if err := catchDamage(func() error { return p.open(file) }); err != nil {
		return err
	}
	var r Record
	for r.Line = 1; int64(r.Line) <= p.file.NumRows(); r.Line++ {
		if counted { // Bytes are not read in order, so the rows say how far the file has been read.
			progress.N = 1 + int64(float64(p.size)*float64(r.Line)/float64(p.file.NumRows()))
		}
		err := catchDamage(p.readRow)
		if err == nil {
			r.Fields, err = Value(p.row.json).AppendFields(r.Fields[:0], "the row")
		}
		if err == nil {
			err = use(r)
		}
		if err != nil {
			return AtLine(r.Line, err)
		}
	}
	return nil
}

// startsAsParquet is false for a pipe, and for a file that is compressed as a whole.
func startsAsParquet(file io.ReaderAt) bool {
	head := make([]byte, len(parquetMagic))
	_, err := file.ReadAt(head, 0)
	return err == nil && isParquet(head)
}

// catchDamage calls read. The library panics on some damaged files, so a panic becomes an error.
func catchDamage(read func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = damagedParquet(errors.New("its data cannot be decoded"))
		}
	}()
	return read()
}

func damagedParquet(err error) error { return damaged("Parquet", err) }

var errRowCount = damagedParquet(errors.New("its columns do not hold the rows that it states"))

// parquetReader reads a row at a time, and holds one page and one dictionary of each column.
type parquetReader struct {
	file *parquet.File
	size int64
	root *parquetField
	row  parquetRow

	nextGroup int
	rowsLeft  int64 // in the current row group
}

func (p *parquetReader) open(file io.ReaderAt) (err error) {
	if p.file, err = parquet.OpenFile(file, p.size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true)); err != nil {
		return damagedParquet(err)
	}
	p.root = newParquetField(p.file.Root())
	var rows, unpacked int64
	for _, group := range p.file.Metadata().RowGroups {
		rows += group.NumRows
		for _, chunk := range group.Columns {
			size, err := checkPages(file, &chunk.MetaData)
			if err != nil {
				return err
			}
			unpacked += size
		}
	}
	if rows != p.file.NumRows() {
		return errRowCount
	}
	if unpacksTooFar(unpacked, p.size) {
		return fmt.Errorf("the Parquet data unpacks to more than %d MiB and %d times its size; if that is meant, save it with no compression",
			freeUnpackedBytes>>20, maxUnpackedRatio)
	}
	return nil
}

// checkPages returns the unpacked size of a column chunk. It reads the header of each page,
// because the library allocates whatever a header asks for.
func checkPages(file io.ReaderAt, chunk *format.ColumnMetaData) (unpacked int64, err error) {
	at := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		at = chunk.DictionaryPageOffset
	}
	buffer := bufio.NewReaderSize(nil, 512)
	for end := at + chunk.TotalCompressedSize; at < end; {
		in := &CountingReader{Reader: io.NewSectionReader(file, at, end-at)}
		buffer.Reset(in)
		var page format.PageHeader
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffer)).Decode(&page); err != nil {
			return 0, damagedParquet(errors.New("the header of a page cannot be decoded"))
		}
		at += in.N - int64(buffer.Buffered()) + int64(page.CompressedPageSize)
		values := max(page.DataPageHeader.V.NumValues, page.DataPageHeaderV2.V.NumValues, page.DictionaryPageHeader.V.NumValues)
		switch {
		case page.CompressedPageSize < 0 || page.UncompressedPageSize < 0 || at > end:
			return 0, damagedParquet(errors.New("a page does not fit in its column"))
		case page.UncompressedPageSize > maxPageBytes || values > maxPageValues:
			return 0, fmt.Errorf("a Parquet page has more than %d MiB or %d values; save the file with smaller row groups", maxPageBytes>>20, maxPageValues)
		}
		unpacked += int64(page.UncompressedPageSize)
	}
	return unpacked, nil
}

// readRow puts the next row in p.row.
func (p *parquetReader) readRow() error {
	for p.rowsLeft == 0 {
		group := p.file.RowGroups()[p.nextGroup]
		p.nextGroup, p.rowsLeft = p.nextGroup+1, group.NumRows()
		for i, chunk := range group.ColumnChunks() {
			p.root.columns[i].start(chunk)
		}
	}
	p.rowsLeft--
	p.row.json = p.row.json[:0]
	if err := p.row.appendObject(p.root, true); err != nil {
		return err
	}
	for _, c := range p.root.columns {
		switch next, err := c.peek(); {
		case errors.Is(err, errRowCount): // The column has ended. The next row finds out if that is too soon.
		case err != nil:
			return err
		case p.rowsLeft == 0 || next.RepetitionLevel() != 0:
			return errRowCount
		}
	}
	return nil
}

// parquetColumn reads the values of one leaf of the schema, within a row group.
type parquetColumn struct {
	reader parquet.ColumnChunkValueReader
	buffer [64]parquet.Value
	unread []parquet.Value
}

func (c *parquetColumn) start(chunk parquet.ColumnChunk) {
	if c.reader != nil {
		_ = c.reader.Close() // It only gives back buffers.
	}
	c.reader, c.unread = parquet.NewColumnChunkValueReader(chunk), nil
}

// peek returns the next value, or errRowCount if there is none.
func (c *parquetColumn) peek() (parquet.Value, error) {
	if len(c.unread) == 0 {
		n, err := c.reader.ReadValues(c.buffer[:])
		if err != nil && !errors.Is(err, io.EOF) {
			return parquet.Value{}, damagedParquet(err)
		}
		if c.unread = c.buffer[:n]; n == 0 {
			return parquet.Value{}, errRowCount
		}
	}
	return c.unread[0], nil
}

// next takes the next value, which is valid until the column is used again.
func (c *parquetColumn) next() (parquet.Value, error) {
	v, err := c.peek()
	if err == nil {
		c.unread = c.unread[1:]
	}
	return v, err
}
