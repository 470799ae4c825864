"""What users describe: networks, fields, evidence, cases, and their files."""
