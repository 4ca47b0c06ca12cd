// Package rows turns the bytes of a file into records, however the file was saved. It knows no dataset format.
//
// [Read] calls a function with each [Record], which is a list of named JSON values even if it came from CSV.
// Records reuse their memory, so reading a row of JSON does not allocate.
//
//   - read.go holds the limits, and chooses between JSON, CSV and Parquet.
//   - decode.go undoes encodings and line ends, and compress.go gzip and zstd. binary.go names the files that are not read.
//   - parquet.go reads the columns of a Parquet file, and parquet_json.go turns them into rows of JSON.
//   - json.go splits JSON into objects. csv.go finds the header and the rows, and csv_cell.go gives each cell a type.
//   - record.go finds a field by its key, and value.go walks through arrays and objects.
//   - scalar.go and time.go read strings, numbers and dates as people type them.
//   - errors.go ties an error to its line.
package rows
