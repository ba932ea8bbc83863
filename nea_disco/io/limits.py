"""The most that is read. Each limit is far above real use, and is there so that a wrong file is refused quickly."""

ESSAY_CHARACTERS = 500_000
LINE_CHARACTERS = 4_000_000
ROWS = 5_000_000
COLUMNS = 16_384
DOCUMENTS = 500_000
UNPACKED_BYTES = 20 * 10**9
# Prose packs to about a third. A file may pass this ratio only while it is small.
PACKING_RATIO = 400
SMALL_BYTES = 20 * 10**6
# These are held in memory whole.
DOCUMENT_BYTES = 50 * 10**6
JSON_BYTES = WORKBOOK_BYTES = 10**9
# Parquet stores a repeated value once, so real tables pack far better than prose does.
PARQUET_PACKING_RATIO = 20_000
# What a worker may spend on one file. Each allowance grows with the file's size.
WORKER_BYTES = 300 * 10**6
WORKER_BYTES_PER_BYTE = 40
WORKER_SECONDS = 20
WORKER_BYTES_PER_SECOND = 200_000
