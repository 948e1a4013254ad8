"""Every built-in reader, feature family, writer and selection tool."""
