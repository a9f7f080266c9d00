"""Import of records from CSV and JSON, and their export."""

from ego3d_ros.memory.exchange.exporter import export_jsonl
from ego3d_ros.memory.exchange.importer import import_file, read_records

__all__ = ['export_jsonl', 'import_file', 'read_records']
