// Package columnar writes row batches as Parquet files and reads them back, a
// column at a time. It lays out the pages itself over parquet-go's encodings
// and metadata. That library's own writer would box each cell, fix a column's
// encoding in advance, and add megabytes of codecs to the binary.
//
// Columns keep their declared order and are all optional:
//
//	BOOLEAN    BOOLEAN
//	BIGINT     INT64
//	DOUBLE     DOUBLE; a chunk that holds a NaN has no minimum or maximum
//	TEXT       BYTE_ARRAY, STRING
//	TIMESTAMP  INT64, microseconds adjusted to UTC
//	DATE       INT32, DATE
//	INTERVAL   FIXED_LEN_BYTE_ARRAY(12), INTERVAL
//	NULL       INT32
//
// A column chunk is one version 1 data page, perhaps after a dictionary page,
// in whichever of a few encodings is smallest under zstd. Other engines accept
// neither text that is not UTF-8 nor intervals finer than a millisecond, so bad
// bytes become U+FFFD and intervals are rounded down.
//
// A local file (Options.Local) is still Parquet, but loses nothing: text is kept
// as it is, and an INTERVAL is the 16 bytes of a packed row.Span. Since Parquet's
// checksums leave out page headers and the footer, four more bytes follow each
// chunk and precede the footer: the CRC-32C of that part, seeded with the low 32
// bits of its offset, little-endian. Reader reads only local files, and checks
// each part before it parses it.
//
// A Writer is for one goroutine, and a Reader for any number. All of them take turns at one
// set of buffers and zstd state, which becomes garbage once the last of them is dropped.
package columnar
