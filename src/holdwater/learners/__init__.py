"""One adapter per algorithm, each imported when first used."""
