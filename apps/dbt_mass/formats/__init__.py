"""One module a format: files to `Scan`, results to files. Each imports its library only when it is used."""
